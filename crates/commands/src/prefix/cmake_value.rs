//! The values that a prefix's CMake files ask its `hipshim` for.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use itertools::chain;

use base::error::Result;
use base::os::{fs, output, string};
use base::text;
use wrapper::args::{self, Arguments, OptionKind};
use wrapper::flagset::{Fact, InstallFact, Kind, Rule};
use wrapper::install::RootOptions;
use wrapper::session::Session;
use wrapper::settings::config::Config;
use wrapper::settings::{Settings, Variable};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Name {
    /// The site's targets, or the user's.
    Targets,
    /// Whether there is a launcher or a speed-up to give to the HIP language.
    Launches,
    /// Whether the HIP language's links are to go through hipshim too.
    LaunchesLinks,
    /// The files that hold the settings.
    Files,
    /// A hash of the settings.
    Stamp,
    /// The clang for the HIP language. On the NVIDIA platform there is none.
    Compiler,
    /// The flags that lead that clang to the ROCm and the GCC.
    Flags,
}

pub fn print(name: Name) -> Result<()> {
    let settings = Settings::load()?;
    let value = match name {
        Name::Targets => list(settings.targets.into_iter().flat_map(|list| list.value)),
        Name::Launches => {
            let changes_code =
                settings.device_opt.is_some() || settings.outlines_printf || settings.links_incrementally;
            truth(speedups::is_asked_for(&settings) || changes_code)
        }
        Name::LaunchesLinks => truth(settings.links_incrementally || settings.reuses_code),
        Name::Files => list(files(&settings).map(OsString::from)),
        Name::Stamp => stamp()?.into(),
        Name::Compiler => compiler(&Session::current()?).into(),
        Name::Flags => flags(settings)?,
    };
    output::stdout(value.as_encoded_bytes())
}

fn truth(value: bool) -> OsString {
    u8::from(value).to_string().into()
}

fn list(items: impl Iterator<Item = OsString>) -> OsString {
    Vec::from_iter(items).join(";".as_ref())
}

fn files(settings: &Settings) -> impl Iterator<Item = PathBuf> {
    let flagsets = settings.flagset.files.iter().map(|file| Path::new(file.name));
    chain(settings.config.path.as_deref(), flagsets).map(fs::absolute)
}

/// The user's variables are left out, since a build tool may configure again without them.
fn stamp() -> Result<String> {
    let settings = Settings::from(|_| None, Config::current()?)?;
    let mut parts = Vec::new();
    for &variable in Variable::ALL {
        let value = settings.config.get(variable).map(|set| set.value);
        parts.push(value.unwrap_or_default().into_encoded_bytes());
    }
    for file in &settings.flagset.files {
        parts.extend(fs::read_text(file.name.as_ref()).map(String::into_bytes));
    }
    Ok(text::stable_hash(parts))
}

/// CMake never changes its compiler, so a path through the prefix is best: it follows a new ROCm.
fn compiler(session: &Session) -> PathBuf {
    let install = &session.install;
    let real = &session.install.clang_dir.value;
    let own = install.roots.prefix.as_ref().map(|own| own.join("llvm/bin"));
    let own = own.filter(|own| fs::same_file(own, real));
    let clang = own.as_ref().unwrap_or(real).join("clang++");
    match &install.clang {
        Ok(_) if install.is_amd() && fs::exists(&clang) => clang,
        Ok(other) if install.is_amd() => other.clone(),
        _ => PathBuf::new(),
    }
}

fn flags(settings: Settings) -> Result<OsString> {
    let session = Session::open(settings.for_plain_commands(), &RootOptions::default())?;
    let added = |args: &[&str], is_wanted: fn(&Rule) -> bool| -> Result<Vec<OsString>> {
        let args = chain(args, &["--offload-arch=gfx90a", "-x", "hip"]);
        let mut arguments = session.command_for_empty_file(args)?.plan.arguments;
        arguments
            .retain(|argument| session.rule_of(argument).is_some_and(is_wanted) && argument.kind != OptionKind::Target);
        Ok(arguments.args().map(OsString::from).collect())
    };
    let mut flags = added(&["-c"], |rule| rule.kind == Kind::Toolchain)?;
    // CMake identifies the compiler by linking a program, which this clang could not do by itself.
    let finds_runtime = |rule: &Rule| rule.when().contains(&Fact::Install(InstallFact::RuntimeMisplaced));
    flags.extend(added(&[], finds_runtime)?);
    // CMake passes the same flags to the link.
    if !flags.is_empty() {
        flags = args::never_unused(flags);
    }
    Ok(string::owned(text::shell_line(flags)))
}
