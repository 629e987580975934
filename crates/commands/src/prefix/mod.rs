//! `hipshim prefix` makes a directory that builds take for the ROCm root, and whose hipcc is ours.

pub mod cmake_value;
mod config_file;
mod edits;
mod files;
pub mod health;
mod manifest;
mod mirror;
mod options;
mod placing;
mod tree;

use std::path::{Path, PathBuf};

use base::error::{Error, Result};
use base::os::{env, fs, output, write};
use base::text;
use config_file::Updated;
use manifest::Manifest;
pub use mirror::{LINKER_HELPER, SCANNER};
pub use options::Options;
use tree::{Content, Tree};
use wrapper::install::marker::{is_hipshims, is_prefix};
use wrapper::install::{Install, RootOptions};
use wrapper::session::Session;
use wrapper::settings::config::{self, Config};
use wrapper::settings::{Settings, Variable};

const PROGRAMS: [&str; 3] = ["hipcc", "hipconfig", "hipshim"];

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
        write::remove_regular_file(&directory.join(placing::LOCK_FILE));
        for made in &missing {
            _ = write::remove_dir(made);
        }
    }
    output::stdout(made?)
}

/// Returns what there is to tell the user.
fn make(options: &Options, directory: &Path) -> Result<String> {
    let failed = || Error::file("make the prefix", directory);
    let on_wait = || output::stderr("hipshim: waiting for another `hipshim prefix` to finish\n");
    write::create_dir_all(directory).map_err(failed())?;
    let _lock = placing::lock(directory, on_wait).map_err(failed())?;

    let Prepared { mut tree, real_root, changes } = prepare(options, directory)?;
    let old = if is_prefix(directory) { Manifest::read(directory).map_err(failed())? } else { Manifest::default() };
    let new = Manifest::of(&tree);
    let mut lines = edits::keep(&mut tree, directory, &old, &new);
    placing::put(&tree, &old, &new, directory).map_err(failed())?;

    if !changes.is_empty() {
        lines.push("These settings have changed:".into());
        lines.extend(changes.iter().map(|change| format!("  {change}")));
        lines.push(
            "CMake builds that use toolchain.cmake rebuild by themselves. Any other build needs a clean build.".into(),
        );
    }
    let [activation, modules, toolchain, hip_language] =
        [files::ACTIVATION, files::MODULE_DIRECTORY, files::TOOLCHAIN, files::HIP_LANGUAGE]
            .map(|name| text::shown([directory.join(name)]));
    let directory = directory.display();
    let real_root = real_root.display();
    lines.extend([
        format!("{directory} stands in for {real_root}. Use it with one of:"),
        format!("  . {activation}"),
        format!("  module use {modules} && module load hipshim"),
        format!("  cmake --toolchain {toolchain} ..."),
        format!("  cmake --toolchain {hip_language} ...   (keeps the C++ compiler)\n"),
    ]);
    Ok(lines.join("\n"))
}

fn prepare(options: &Options, directory: &Path) -> Result<Prepared> {
    let file = directory.join(config::LOCATION);
    let is_rerun = is_prefix(directory) && fs::exists(&file);
    let (config, old_text) = if is_rerun {
        (Config::read(&file)?, fs::read_text(&file).map_err(Error::file("read", &file))?)
    } else {
        (Config::current()?, String::new())
    };
    let emptied = Vec::from_iter(Variable::with_keys().filter(|&variable| options.removes(variable)));
    let settings = Settings::from(|variable| options.setting(variable), config.without(&emptied))?;
    let session = Session::open(settings, &RootOptions::default())?;
    session.install.compiler()?;
    session.install.gcc()?;
    session.launcher()?;
    check_apart(directory, &session.install)?;

    let mut tree = mirror::of(&session.install);
    for name in PROGRAMS {
        let program = Content::Program(own_program(name)?);
        tree.set(Path::new("bin").join(name), program);
    }
    for (path, contents) in files::all(directory, &session)? {
        tree.set(path.into(), Content::File(contents.into()));
    }
    let Updated { text, changes } = config_file::update(&old_text, &session)?;
    tree.set(config::LOCATION.into(), Content::File(text.into()));
    Ok(Prepared {
        tree,
        real_root: session.install.roots.rocm.value,
        changes: if is_rerun { changes } else { Vec::new() },
    })
}

fn check_available(directory: &Path) -> Result<()> {
    let refuse = |problem: &str| {
        let cause = format!("{} {problem}", directory.display());
        Err(Error::new(cause, "choose a new or empty directory"))
    };
    if text::contains(directory, ":") || text::contains(directory, "\n") {
        refuse("has a colon or a newline in its path, so it cannot go on PATH")
    } else if fs::exists(directory) && !fs::is_dir(directory) {
        refuse("is not a directory")
    } else if !placing::contents(directory).is_empty() && !is_prefix(directory) {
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
    let own_parts: &[&str] =
        if install.layout.is_shared() { &["bin", "include", "lib", "lib64", "share"] } else { &[""] };
    for root in [&install.roots.rocm, &install.roots.hip].map(|root| fs::resolved(&root.value)) {
        let is_inside = |part: &&str| real.starts_with(root.join(part));
        if root.starts_with(&real) || own_parts.iter().any(is_inside) {
            let directory = directory.display();
            let root = root.display();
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
    Err(Error::new(cause, "install hipcc, hipconfig and hipshim together in one directory"))
}
