//! `hipshim prefix` makes a directory that builds take for the ROCm root, and whose hipcc is ours.

pub mod cmake_value;
mod edits;
mod files;
pub mod health;
mod manifest;
mod mirror;
mod store;
mod stored;
mod tree;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::install::marker::{is_hipshims, is_prefix};
use crate::install::{Install, RootOptions};
use crate::os::{env, fs, output, write};
use crate::session::Session;
use crate::settings::config::{self, Config};
use crate::settings::{Chosen, Settings, Source, Variable};
use crate::text;
use manifest::Manifest;
pub use mirror::{LINKER_HELPER, SCANNER};
use stored::Stored;
use tree::{Node, Tree};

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
    /// ccache or sccache, or none
    #[arg(long, value_name = "PROGRAM")]
    launcher: Option<OsString>,
    /// auto, or how many of a command's jobs to run at once; 0 for no splitting
    #[arg(long, value_name = "N")]
    jobs: Option<OsString>,
    /// The GCC whose C++ library is used
    #[arg(long, value_name = "G++")]
    gcc: Option<OsString>,
    /// 1 to make programs find this ROCm's runtime by themselves
    #[arg(long, value_name = "0|1", num_args = 0..=1, default_missing_value = "1")]
    rpath: Option<OsString>,
}

/// A prefix as it is to be.
struct Prepared {
    tree: Tree,
    real_root: PathBuf,
    /// The settings that differ from those of an earlier run.
    changes: Vec<String>,
}

pub fn run(options: &Options) -> Result<()> {
    let directory: PathBuf = fs::absolute(&options.directory).components().collect();
    check_available(&directory)?;
    let missing = Vec::from_iter(directory.ancestors().take_while(|above| !fs::exists(above)));
    // Nothing is made, not even the lock, until the settings are known to be good.
    if !is_prefix(&directory) {
        prepare(options, &directory)?;
    }
    let made = make(options, &directory);
    if made.is_err() && !is_prefix(&directory) {
        write::remove_regular_file(&directory.join(store::LOCK_FILE));
        missing.iter().for_each(|made| _ = write::remove_dir(made));
    }
    output::stdout(made?)
}

/// Returns what there is to tell the user.
fn make(options: &Options, directory: &Path) -> Result<String> {
    let failed = || Error::file("make the prefix", directory);
    let on_wait = || output::stderr("hipshim: waiting for another `hipshim prefix` to finish\n");
    write::create_dir_all(directory).map_err(failed())?;
    let _lock = store::lock(directory, on_wait).map_err(failed())?;

    let Prepared {
        mut tree,
        real_root,
        changes,
    } = prepare(options, directory)?;
    let old = match is_prefix(directory) {
        true => Manifest::read(directory).map_err(failed())?,
        false => Manifest::default(),
    };
    let new = Manifest::of(&tree);
    let mut lines = edits::keep(&mut tree, directory, &old, &new);
    store::put(&tree, &old, &new, directory).map_err(failed())?;

    if !changes.is_empty() {
        lines.push("These settings have changed:".into());
        lines.extend(changes.iter().map(|change| format!("  {change}")));
        lines.push("CMake builds that use toolchain.cmake rebuild by themselves. Any other build needs a clean build.".into());
    }
    let [activation, modules, toolchain] =
        [files::ACTIVATION, files::MODULE_DIRECTORY, files::TOOLCHAIN]
            .map(|name| text::shown([directory.join(name)]));
    let (directory, real_root) = (directory.display(), real_root.display());
    lines.extend([
        format!("{directory} stands in for {real_root}. Use it with one of:"),
        format!("  . {activation}"),
        format!("  module use {modules} && module load hipshim"),
        format!("  cmake --toolchain {toolchain} ...\n"),
    ]);
    Ok(lines.join("\n"))
}

fn prepare(options: &Options, directory: &Path) -> Result<Prepared> {
    let file = directory.join(config::LOCATION);
    let is_rerun = is_prefix(directory) && fs::exists(&file);
    let (config, old_text) = match is_rerun {
        true => (
            Config::read(&file)?,
            fs::read_text(&file).map_err(Error::file("read", &file))?,
        ),
        false => (Config::current()?, String::new()),
    };
    let mut emptied = Variable::ALL.to_vec();
    emptied.retain(|&variable| {
        options
            .value(variable)
            .is_some_and(|(value, _)| value.is_empty())
    });
    let settings = Settings::from(
        |variable| options.setting(variable),
        config.without(&emptied),
    )?;
    let session = Session::open(settings, &RootOptions::default())?;
    session.install.compiler()?;
    session.install.gcc()?;
    session.launcher()?;
    check_apart(directory, &session.install)?;

    let mut tree = mirror::of(&session.install);
    for name in PROGRAMS {
        let program = Node::Program(own_program(name)?);
        tree.set(Path::new("bin").join(name), program);
    }
    for (path, contents) in files::all(directory, &session)? {
        tree.set(path.into(), Node::File(contents.into()));
    }
    let Stored { text, changes } = stored::update(&old_text, &session)?;
    tree.set(config::LOCATION.into(), Node::File(text.into()));
    Ok(Prepared {
        tree,
        real_root: session.install.roots.rocm.value,
        changes: if is_rerun { changes } else { Vec::new() },
    })
}

impl Options {
    /// The value of the option that sets the same as a variable, and that option's name.
    fn value(&self, variable: Variable) -> Option<(&OsString, &'static str)> {
        let options = [
            (Variable::RocmPath, &self.rocm_path, "--rocm-path"),
            (Variable::Profile, &self.profile, "--profile"),
            (Variable::Flagset, &self.flagset, "--flagset"),
            (Variable::Disable, &self.disable, "--disable"),
            (Variable::DeviceOpt, &self.device_opt, "--device-opt"),
            (Variable::Targets, &self.targets, "--targets"),
            (Variable::Launcher, &self.launcher, "--launcher"),
            (Variable::Jobs, &self.jobs, "--jobs"),
            (Variable::Gcc, &self.gcc, "--gcc"),
            (Variable::Rpath, &self.rpath, "--rpath"),
        ];
        let (_, value, name) = options.into_iter().find(|(known, ..)| *known == variable)?;
        Some((value.as_ref()?, name))
    }

    /// An option with an empty value removes the setting.
    fn setting(&self, variable: Variable) -> Option<Chosen<OsString>> {
        // An activated prefix sets HIP_PATH, which must not outlive a new root.
        let is_outdated = variable == Variable::HipPath
            && self.rocm_path.is_some()
            && variable.path().is_some_and(|path| is_prefix(&path));
        match self.value(variable) {
            Some((value, name)) => {
                (!value.is_empty()).then(|| Chosen::new(value.clone(), Source::Option(name)))
            }
            None => variable.chosen().filter(|_| !is_outdated),
        }
    }
}

fn check_available(directory: &Path) -> Result<()> {
    let refuse = |fault: &str| {
        let cause = format!("{} {fault}", directory.display());
        Err(Error::new(cause, "choose a new or empty directory"))
    };
    if text::contains(directory, ":") || text::contains(directory, "\n") {
        refuse("has a colon or a newline in its path, so it cannot go on PATH")
    } else if fs::exists(directory) && !fs::is_dir(directory) {
        refuse("is not a directory")
    } else if !store::contents(directory).is_empty() && !is_prefix(directory) {
        refuse("is not empty, and `hipshim prefix` did not make it")
    } else {
        Ok(())
    }
}

/// Nothing may be written into the installation, even by way of a link.
fn check_apart(directory: &Path, install: &Install) -> Result<()> {
    let existing = directory.ancestors().find(|ancestor| fs::exists(ancestor));
    let existing = existing.unwrap_or(directory);
    let real = fs::resolved(existing).join(directory.strip_prefix(existing).unwrap_or(directory));
    let own_parts: &[&str] = match install.layout.is_shared() {
        true => &["bin", "include", "lib", "lib64", "share"],
        false => &[""],
    };
    for root in [&install.roots.rocm, &install.roots.hip].map(|root| fs::resolved(&root.value)) {
        let is_inside = |part: &&str| real.starts_with(root.join(part));
        if root.starts_with(&real) || own_parts.iter().any(is_inside) {
            let (directory, root) = (directory.display(), root.display());
            let cause = format!("{directory} overlaps the ROCm in {root}");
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
