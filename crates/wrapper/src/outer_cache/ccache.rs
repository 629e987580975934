//! When ccache cannot get what it needs for its key or its entry, it gives up and execs the original command.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use itertools::chain;

use super::{Caller, Engine, MOST_ANCESTORS, Waiting};
use crate::args::{self, Arguments, OptionKind, Origin};
use crate::dependencies::Wanted;
use crate::flagset::Platform;
use crate::settings::{OuterCache, Variable};
use base::error::{Error, Result};
use base::os::family::Process;
use base::os::{env, fs, string, write};
use base::text;

/// ccache up to version 4.11 may set this after `CCACHE_DISABLE`.
const SET_LAST: &str = "UNCACHED_ERR_FD";

/// Makes a waiting ccache give up.
pub(super) fn step_aside(ccache: &Waiting, words: &[OsString]) -> Result<Caller> {
    let arguments = args::classify(words, Platform::Amd, Origin::User);
    let kinds = arguments.kinds();
    let is_compile = kinds.has_any(&[OptionKind::Compile, OptionKind::Check]);
    if !is_compile || kinds.has(OptionKind::Preprocess) {
        leave_note(ccache);
        return Ok(Caller::Cache(1));
    }
    // In depend mode, and for a source that is not preprocessed, ccache's first call is the compile. It would
    // pass a failure on, so it gets a success without the files that it expects.
    let mut expected = Vec::from_iter(arguments.last_value(OptionKind::Output).map(PathBuf::from));
    if let Some(wanted) = Wanted::by(&arguments) {
        let inputs = arguments.of_kinds([OptionKind::Input]);
        expected.extend(inputs.filter_map(|input| wanted.file_for(input.word.as_ref())));
    }
    expected.retain(|file| !fs::is_stream(file));
    if expected.is_empty() {
        return Ok(Caller::User);
    }
    for file in &expected {
        write::remove_if_there(file).map_err(Error::file("replace", file))?;
    }
    leave_note(ccache);
    Ok(Caller::Cache(0))
}

/// The ccache that this process was before its exec, if it was one.
pub(super) fn before_exec() -> Option<OuterCache> {
    if !Variable::CcacheDisable.is_set() {
        return None;
    }
    let mut processes = chain([Process::this()], Process::ancestors()).take(MOST_ANCESTORS);
    processes.find_map(take_note).or_else(without_note)
}

/// After the exec, nothing else says which ccache it was, or which settings it had on its command line.
fn leave_note(ccache: &Waiting) {
    let arguments = ccache.process.arguments().into_iter();
    let settings = arguments.take_while(|word| text::contains(word, "=") && !text::starts_with(word, "-"));
    let words = chain([ccache.program.clone().into()], settings).map(OsString::into_encoded_bytes);
    if let Some(note) = note_for(ccache.process) {
        // Without the note, the compile is still right.
        let _ = write::private_file(&note, &bstr::join("\0", words));
    }
}

fn take_note(process: Process) -> Option<OuterCache> {
    let note = note_for(process).filter(|note| fs::is_own_file(note))?;
    let contents = fs::read(&note, fs::SMALL_FILE_LIMIT).ok()?.bytes;
    write::remove_regular_file(&note);
    let mut words = contents.split_str("\0").map(string::owned);
    Some(OuterCache { program: words.next()?.into(), settings: words.collect() })
}

fn note_for(ccache: Process) -> Option<PathBuf> {
    let name = format!("{}ccache-{}", write::TEMPORARY_NAME, ccache.identity()?);
    Some(env::temporary_directory().join(name))
}

/// ccache gives up at once on a command that it cannot read, as `hipshim launch CLANG` is. Two traces then tell
/// its `CCACHE_DISABLE` from the user's: the variable was added last, and the process has written statistics.
fn without_note() -> Option<OuterCache> {
    let (last, _) = env::all().filter(|(name, _)| name != SET_LAST).last()?;
    if last != Variable::CcacheDisable.name() || !Process::this().has_written() {
        return None;
    }
    let is_ccache = |program: &PathBuf| Engine::named(Path::new(program)) == Some(Engine::Ccache);
    let started_by_shell = Variable::ShellsProgram.path().filter(is_ccache);
    Some(OuterCache { program: started_by_shell.or_else(|| env::which("ccache"))?, settings: Vec::new() })
}
