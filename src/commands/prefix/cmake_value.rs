//! The values that a prefix's CMake files ask its `hipshim` for.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::args::{Argument, OptionKind};
use crate::error::Result;
use crate::flagset::{Fact, Kind, Platform, Rule};
use crate::install::RootOptions;
use crate::os::{env, fs, output, string};
use crate::session::{Invocation, Session};
use crate::settings::config::Config;
use crate::settings::{Jobs, Settings, Variable};
use crate::text;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Name {
    /// The site's targets, or the user's.
    Targets,
    /// Whether there is a launcher or a split to give to the HIP language.
    Launches,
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
        Name::Targets => list(
            settings
                .targets
                .into_iter()
                .flat_map(|targets| targets.value),
        ),
        Name::Launches => {
            let splits = settings.jobs.is_some_and(|jobs| jobs.value != Jobs::Off);
            u8::from(splits || settings.launcher.is_some())
                .to_string()
                .into()
        }
        Name::Files => list(files(&settings).into_iter().map(OsString::from)),
        Name::Stamp => stamp()?.into(),
        Name::Compiler => compiler(&Session::open(settings, &RootOptions::default())?).into(),
        Name::Flags => flags(&Session::open(
            settings.for_plain_commands(),
            &RootOptions::default(),
        )?)?,
    };
    output::stdout(value.as_encoded_bytes())
}

fn list(items: impl Iterator<Item = OsString>) -> OsString {
    Vec::from_iter(items).join(";".as_ref())
}

fn files(settings: &Settings) -> Vec<PathBuf> {
    let flagsets = settings
        .flagset
        .files
        .iter()
        .map(|file| PathBuf::from(file.name));
    settings
        .config
        .path
        .iter()
        .cloned()
        .chain(flagsets)
        .map(|path| fs::absolute(&path))
        .collect()
}

/// The user's variables are left out, since a build tool may configure again without them.
fn stamp() -> Result<String> {
    let settings = Settings::from(|_| None, Config::find(env::executable().as_deref())?)?;
    let values = Variable::ALL.iter().map(|&variable| {
        settings
            .config
            .get(variable)
            .map(|set| set.value)
            .unwrap_or_default()
    });
    let flagsets = settings
        .flagset
        .files
        .iter()
        .filter_map(|file| fs::read_text(file.name.as_ref()).ok());
    Ok(text::stable_hash(
        values
            .map(OsString::into_encoded_bytes)
            .chain(flagsets.map(String::into_bytes)),
    ))
}

/// CMake never changes its compiler, so a path through the prefix is best: it follows a new ROCm.
fn compiler(session: &Session) -> PathBuf {
    let install = &session.install;
    let own = install
        .roots
        .prefix
        .as_ref()
        .map(|prefix| prefix.join("llvm/bin"));
    let directory = own.filter(|own| fs::same_file(own, &install.clang_dir.value));
    let clang = directory
        .as_ref()
        .unwrap_or(&install.clang_dir.value)
        .join("clang++");
    match &install.clang {
        Ok(_) if install.platform.value == Platform::Amd && fs::exists(&clang) => clang,
        Ok(other) if install.platform.value == Platform::Amd => other.clone(),
        _ => PathBuf::new(),
    }
}

fn flags(session: &Session) -> Result<OsString> {
    let added = |words: &[&str], is_wanted: fn(&Rule) -> bool| -> Result<Vec<OsString>> {
        let words = words
            .iter()
            .chain(&["--offload-arch=gfx90a", "-x", "hip", fs::EMPTY_FILE]);
        let command = session.command(Invocation::here(words.map(OsString::from).collect())?)?;
        let wanted = command.plan.arguments.iter().filter(|argument| {
            let rule = argument
                .origin
                .added_by()
                .and_then(|name| session.table.rule(name));
            rule.is_some_and(is_wanted) && argument.kind != OptionKind::Target
        });
        Ok(wanted
            .flat_map(Argument::words)
            .map(OsString::from)
            .collect())
    };
    let mut flags = added(&["-c"], |rule| rule.kind == Kind::Toolchain)?;
    // CMake identifies the compiler by linking a program, which this clang could not do by itself.
    flags.extend(added(&[], |rule| {
        rule.when().contains(&Fact::RuntimeMisplaced)
    })?);
    // CMake passes the same flags to the link.
    Ok(if flags.is_empty() {
        OsString::new()
    } else {
        string::owned(text::shell_line(crate::args::never_unused(flags)))
    })
}
