//! `hipshim prefix`: a directory that callers take for the ROCm root, and whose hipcc is ours.

mod files;
pub mod health;
mod manifest;
mod mirror;
mod store;
mod tree;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::install::{Install, RootOptions};
use crate::marker::{is_hipshims, is_prefix};
use crate::os::{env, fs, output};
use crate::session::Session;
use crate::settings::config::{self, Config};
use crate::settings::{Settings, Variable};
use crate::source::{Chosen, Source};
use crate::text;
pub use mirror::{LINKER_HELPER, SCANNER};
use tree::Node;

const PROGRAMS: [&str; 3] = ["hipcc", "hipconfig", "hipshim"];

#[derive(clap::Args)]
#[command(next_help_heading = "Settings to store (default: those in force, or stored before)")]
pub struct Options {
    /// The directory to make or bring up to date
    #[arg(value_name = "DIR", help_heading = "Arguments")]
    directory: PathBuf,
    /// The real ROCm root
    #[arg(long, value_name = "ROOT")]
    rocm_path: Option<OsString>,
    /// compat, stock or tensile
    #[arg(long)]
    profile: Option<OsString>,
    /// A release to behave as, or a site's flagset file
    #[arg(long)]
    flagset: Option<OsString>,
    /// Rules to leave out, separated by commas
    #[arg(long, value_name = "RULES")]
    disable: Option<OsString>,
    /// Optimisation level for GPU code in -O0 builds
    #[arg(long, value_name = "LEVEL")]
    device_opt: Option<OsString>,
    /// GPUs to build for when a command names none
    #[arg(long, value_name = "LIST")]
    targets: Option<OsString>,
    /// ccache or sccache
    #[arg(long, value_name = "PROGRAM")]
    launcher: Option<OsString>,
}

pub fn run(options: &Options) -> Result<()> {
    let directory = std::path::absolute(&options.directory)
        .map_err(Error::file("resolve", &options.directory))?;
    let directory: PathBuf = directory.components().collect();
    check_available(&directory)?;
    let stored = directory.join(config::LOCATION);
    let is_rerun = is_prefix(&directory) && fs::exists(&stored);
    let config = if is_rerun {
        Config::read(&stored)?
    } else {
        Config::find(env::executable().as_deref())?
    };
    let session = Session::open(
        Settings::from(|name| options.setting(name), config)?,
        &RootOptions::default(),
    )?;
    session.install.compiler()?;
    session.launcher()?;
    check_apart(&directory, &session.install)?;

    let mut tree = mirror::of(&session.install);
    for name in PROGRAMS {
        tree.set(Path::new("bin").join(name), Node::Copy(own_program(name)?));
    }
    let old_config = if is_rerun {
        fs::read_text(&stored).map_err(Error::file("read", &stored))?
    } else {
        String::new()
    };
    for (path, contents) in files::all(&directory, &session, &old_config)? {
        tree.set(path.into(), Node::File(contents));
    }
    store::put(tree, &directory).map_err(Error::file("make the prefix", &directory))?;

    let shown = |name| text::shown([directory.join(name)]);
    output::stdout(format!(
        "{} stands in for {}. Use it with one of:\n  . {}\n  module use {} && module load hipshim\n  cmake --toolchain {} ...\n",
        directory.display(),
        session.install.roots.rocm.value.display(),
        shown(files::ACTIVATION),
        shown(files::MODULE_DIRECTORY),
        shown(files::TOOLCHAIN),
    ))
}

impl Options {
    fn setting(&self, variable: Variable) -> Option<Chosen<OsString>> {
        let (value, option) = match variable {
            Variable::RocmPath => (&self.rocm_path, "--rocm-path"),
            Variable::Profile => (&self.profile, "--profile"),
            Variable::Flagset => (&self.flagset, "--flagset"),
            Variable::Disable => (&self.disable, "--disable"),
            Variable::DeviceOpt => (&self.device_opt, "--device-opt"),
            Variable::Targets => (&self.targets, "--targets"),
            Variable::Launcher => (&self.launcher, "--launcher"),
            // An activated prefix sets HIP_PATH, which must not outlive a new root.
            Variable::HipPath
                if self.rocm_path.is_some()
                    && variable.path().is_some_and(|path| is_prefix(&path)) =>
            {
                return None;
            }
            _ => (&None, ""),
        };
        value
            .clone()
            .map(|value| Chosen {
                value,
                source: Source::Option(option),
            })
            .or_else(|| variable.chosen())
    }
}

fn check_available(directory: &Path) -> Result<()> {
    let refuse = |fault: &str| {
        Err(Error::new(
            format!("{} {fault}", directory.display()),
            "choose a new or empty directory",
        ))
    };
    if directory
        .as_os_str()
        .as_encoded_bytes()
        .iter()
        .any(|byte| b":\n".contains(byte))
    {
        refuse("has a colon or a newline in its path, so it cannot go on PATH")
    } else if fs::exists(directory) && !fs::is_dir(directory) {
        refuse("is not a directory")
    } else if !is_prefix(directory) && !store::contents(directory).is_empty() {
        refuse("is not empty, and `hipshim prefix` did not make it")
    } else {
        Ok(())
    }
}

/// Nothing may be written into the installation, even by way of a link.
fn check_apart(directory: &Path, install: &Install) -> Result<()> {
    let existing = directory
        .ancestors()
        .find(|ancestor| fs::exists(ancestor))
        .unwrap_or(directory);
    let real = fs::resolved(existing).join(directory.strip_prefix(existing).unwrap_or(directory));
    for root in [&install.roots.rocm.value, &install.roots.hip.value].map(|root| fs::resolved(root))
    {
        let own_parts: &[&str] = if install.layout.is_shared() {
            &["bin", "include", "lib", "lib64", "share"]
        } else {
            &[""]
        };
        if root.starts_with(&real)
            || own_parts
                .iter()
                .any(|part| real.starts_with(root.join(part)))
        {
            let cause = format!(
                "{} overlaps the ROCm in {}",
                directory.display(),
                root.display()
            );
            return Err(Error::new(cause, "choose a directory outside it"));
        }
    }
    Ok(())
}

fn own_program(name: &str) -> Result<PathBuf> {
    let program = env::executable().unwrap_or_default().with_file_name(name);
    if is_hipshims(&program) {
        return Ok(program);
    }
    let cause = format!("{} is missing, or is not hipshim's", program.display());
    Err(Error::new(
        cause,
        "install hipcc, hipconfig and hipshim together in one directory",
    ))
}
