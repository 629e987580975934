//! What a cache's key must include besides the command and the preprocessed text. That is worked
//! out from the driver's jobs, which show every option that takes effect.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::driver::job::{EMBED_BUNDLE, EMBED_PACKAGE};
use crate::driver::{DriverJob, JobOption, Role};
use base::os::write::TEMPORARY_NAME;
use base::os::{fs, string};
use base::text;
use wrapper::args::{Argument, Arguments, CUID, OptionKind};

/// A CUID that clang derives has about 16 digits. It changes with every argument of the command.
const SHORTEST_DERIVED_ID: usize = 12;

/// The caches store coloured diagnostics, and strip them when they must.
const COLOUR: &str = "-fcolor-diagnostics";

#[derive(Debug, Default, PartialEq)]
pub struct CacheKey {
    pub args: Vec<OsString>,
    /// The files whose contents count.
    pub files: BTreeSet<PathBuf>,
    pub programs: BTreeSet<PathBuf>,
}

impl CacheKey {
    /// `arguments` is the command that the cache sees, and `here` the working directory.
    pub fn of(jobs: &[&DriverJob], arguments: &[Argument], here: &Path) -> Self {
        let mut key = Self::default();
        for listed in jobs {
            key.programs.insert(listed.job.program.clone());
            key.args.push(format!("{:?}", listed.tool).into());
            key.add_options(listed, arguments, here);
        }
        key
    }

    fn add_options(&mut self, listed: &DriverJob, arguments: &[Argument], here: &Path) {
        // A cache judges the command's own macros and directories by the preprocessed text, so that a
        // change to one that is not used is still a hit.
        let arguments = if listed.is_compiler() { arguments } else { &[] };
        let kinds = [OptionKind::Macro, OptionKind::IncludeDirectory];
        let mut own = kinds.map(|kind| arguments.of_kinds([kind]).peekable());
        for option in listed.options() {
            let is_same = |argument: &&Argument| {
                let [given, listed] = [&argument.arg, &option.args[0]].map(|arg| arg.as_encoded_bytes().get(..2));
                given == listed && argument.value() == option.value
            };
            if own.iter_mut().any(|own| own.next_if(is_same).is_some()) {
                continue;
            }
            match option.role {
                Role::Plumbing if is_users_input(listed, &option) => {
                    self.files.insert(option.value.into());
                }
                Role::Plumbing if !is_chosen_id(&option) => {}
                Role::Diagnostics if option.args == [COLOUR] => {}
                // The caches have their own settings for sharing between directories.
                Role::Directory if option.value == here => {}
                Role::Directory => self.args.push(without_old_prefix(&option)),
                Role::File | Role::BitcodeLibrary | Role::Extension => {
                    self.files.insert(option.value.into());
                    self.args.extend_from_slice(option.args);
                }
                _ => self.args.extend_from_slice(option.args),
            }
        }
        let dropped = own.into_iter().flatten().flat_map(Argument::args);
        self.args.extend(dropped.map(|arg| text::concat("without ", arg)));
    }
}

/// Whether the job reads a file of the user's that the preprocessor does not show, such as GPU code to embed.
fn is_users_input(listed: &DriverJob, option: &JobOption) -> bool {
    let name = &option.args[0];
    let is_input = if listed.is_compiler() {
        EMBED_BUNDLE.iter().any(|embed| name == embed) || text::starts_with(name, EMBED_PACKAGE)
    } else {
        !listed.outputs().contains(&option.value)
    };
    is_input && !text::contains(option.value, TEMPORARY_NAME) && fs::is_file(option.value.as_ref())
}

fn is_chosen_id(option: &JobOption) -> bool {
    let digits = option.value.as_encoded_bytes();
    let is_derived = digits.len() >= SHORTEST_DERIVED_ID && digits.iter().all(u8::is_ascii_hexdigit);
    text::starts_with(&option.args[0], CUID) && !is_derived
}

/// Turns `-fdebug-prefix-map=OLD=NEW` into `-fdebug-prefix-map==NEW`.
fn without_old_prefix(option: &JobOption) -> OsString {
    let arg = text::bytes(&option.args[0]);
    let value = text::bytes(option.value);
    let new = &value[value.find_byte(b'=').unwrap_or(0)..];
    string::owned([&arg[..arg.len() - value.len()], new].concat())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::driver::DriverJobs;
    use wrapper::args::{self, Origin};
    use wrapper::flagset::Platform;

    fn key(given: &str, listed: &str) -> CacheKey {
        let args = listed.split(' ').map(|arg| format!(" \"{arg}\""));
        let text = format!(" \"clang\" \"-cc1\"{} \"k.cpp\"\n", String::from_iter(args));
        let driver_jobs = DriverJobs::parse(text.as_bytes(), "/tmp/own".as_ref());
        let arguments = args::classify(given.split(' '), Platform::Amd, Origin::User);
        CacheKey::of(&[&driver_jobs.jobs[0]], &arguments, "/here".as_ref())
    }

    #[test]
    fn whatever_the_command_does_not_show_changes_the_key() {
        let usual = key("-DA -Ix", "-D A -I x -O3");
        for listed in [
            "-D A -I x -O0",
            "-D A -D B -I x -O3",
            "-I x -O3",
            "-U A -I x -O3",
            "-D A -I y -I x -O3",
            "-D A -I x -O3 -cuid=mine",
        ] {
            assert_ne!(key("-DA -Ix", listed), usual, "{listed}");
        }
    }

    #[test]
    fn what_the_cache_judges_itself_does_not() {
        let usual = key("-DA", "-D A -fdebug-prefix-map=/one=.");
        let other = "-D B -I y -fdebug-prefix-map=/two=. -fdebug-compilation-dir=/here -o k.o -cuid=0123456789abcdef -fcolor-diagnostics";
        assert_eq!(key("-D B -Iy", other), usual);
    }

    #[test]
    fn device_libraries_count_by_their_contents() {
        let files = key("-c", "-mlink-builtin-bitcode /rocm/ocml.bc").files;
        assert_eq!(Vec::from_iter(files), [Path::new("/rocm/ocml.bc")]);
    }
}
