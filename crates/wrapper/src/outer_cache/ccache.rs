//! When ccache cannot get what it needs for its key or its entry, it gives up and execs the original command.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bstr::ByteSlice;
use itertools::chain;

use super::{Ancestor, Caller, Engine, MOST_ANCESTORS, read, shared_source};
use crate::args::{Argument, Arguments, OptionKind};
use crate::dependencies::Wanted;
use crate::launcher::Launcher;
use crate::settings::{OuterCache, Variable};
use base::error::{Error, Result};
use base::os::family::Process;
use base::os::stamp::Stamp;
use base::os::{env, fs, string, write};
use base::text;

/// The starts of the names of the temporary files in which ccache collects what a compiler prints.
const CAPTURES: [&str; 4] = ["stderr.", "cpp_stderr.", "tmp.stderr.", "tmp.cpp_stderr."];

/// ccache sets one of these for whatever it runs: the first from version 4.7, and the second up to 4.11.
pub(super) fn has_left_traces() -> bool {
    Variable::CcacheDisable.is_set() || Variable::CcacheStderr.is_set()
}

/// Whether the ancestor behaves as ccache does while it waits for a compiler.
pub(super) fn captures_output(ccache: &Ancestor) -> bool {
    let capture = ccache.child.stderr().unwrap_or_default();
    has_left_traces() && CAPTURES.iter().any(|start| fs::name(&capture).starts_with(start))
}

/// Makes ccache give up, if it is waiting for this very command.
pub(super) fn step_aside(ccache: &Ancestor, args: &[OsString]) -> Result<Caller> {
    let own = read(args);
    let awaited = read(&ccache.child.arguments());
    let Some(source) = shared_source(&own, &awaited) else {
        return Ok(Caller::User);
    };
    if awaited.has(OptionKind::Preprocess) {
        if !own.has(OptionKind::Preprocess) {
            return Ok(Caller::User);
        }
        leave_note(ccache);
        return Ok(Caller::Cache(1));
    }
    // In depend mode, and for a source that is not preprocessed, ccache's first call is the compile. It would
    // pass a failure on, so it gets a success without the files that it expects, and is then sure to start again.
    let expected = outputs(&awaited, source);
    let is_compile = own.kinds().has_any(&[OptionKind::Compile, OptionKind::Check]);
    if !is_compile || own.has(OptionKind::Preprocess) || expected.is_empty() || outputs(&own, source) != expected {
        return Ok(Caller::User);
    }
    for file in &expected {
        write::remove_if_there(file).map_err(Error::file("replace", file))?;
    }
    leave_note(ccache);
    Ok(Caller::Cache(0))
}

fn outputs(arguments: &[Argument], source: &Path) -> Vec<PathBuf> {
    let mut files = Vec::from_iter(arguments.last_value(OptionKind::Output).map(PathBuf::from));
    files.extend(Wanted::by(arguments).and_then(|wanted| wanted.file_for(source)));
    files.retain(|file| !fs::is_stream(file));
    files
}

/// The ccache that this process was before its exec, if it was one.
pub(super) fn before_exec() -> Option<OuterCache> {
    if !has_left_traces() {
        return None;
    }
    let mut processes = chain([Process::this()], Process::ancestors()).take(MOST_ANCESTORS);
    processes.find_map(take_note).or_else(without_note)
}

/// After the exec, nothing else says which ccache it was, or which settings it had on its command line.
fn leave_note(ccache: &Ancestor) {
    let arguments = ccache.process.arguments().into_iter();
    let settings = arguments.take_while(|arg| text::contains(arg, "=") && !text::starts_with(arg, "-"));
    let args = chain([ccache.program.clone().into()], settings).map(OsString::into_encoded_bytes);
    if let Some(note) = note_for(ccache.process) {
        // Without the note, the compile is still right.
        let _ = write::private_file(&note, &bstr::join("\0", args));
    }
}

fn take_note(process: Process) -> Option<OuterCache> {
    let note = note_for(process).filter(|note| fs::is_own_file(note))?;
    let contents = fs::read(&note, fs::SMALL_FILE_LIMIT).ok()?.bytes;
    write::remove_regular_file(&note);
    let mut args = contents.split_str("\0").map(string::owned);
    Some(OuterCache { program: args.next()?.into(), settings: args.collect() })
}

fn note_for(ccache: Process) -> Option<PathBuf> {
    let name = format!("{}ccache-{}", write::TEMPORARY_NAME, ccache.identity()?);
    Some(env::temporary_directory().join(name))
}

/// ccache gives up at once on a command that it cannot read, as `hipshim launch CLANG` is. It counts that in the
/// statistics file for its process ID, which tells its `CCACHE_DISABLE` from the user's.
fn without_note() -> Option<OuterCache> {
    let this = Process::this();
    if !this.has_written() {
        return None;
    }
    let started = SystemTime::now() - this.age()?;
    let is_ccache = |program: &PathBuf| Engine::named(program) == Some(Engine::Ccache);
    let ccache = Launcher::ccache(Variable::ShellsProgram.path().filter(is_ccache).or_else(|| env::which("ccache"))?);
    let cache = PathBuf::from(ccache.ccache_setting("cache_dir", Variable::CcacheDirectory)?);
    let bucket = this.id() % 256;
    let statistics = Stamp::of(&cache.join(format!("{:x}/{:x}/stats", bucket / 16, bucket % 16)))?;
    (!statistics.was_settled_at(started)).then(|| OuterCache { program: ccache.program, settings: Vec::new() })
}
