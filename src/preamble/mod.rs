//! Runs one compiler pass with the headers at the top of its source precompiled. Whatever goes wrong, the
//! pass is run again as it was listed.

pub mod cache;
mod first_header;
mod hazards;
mod init_order;
mod lookups;
mod make;
mod module;
mod pass;
mod results;
mod source;
mod spelling;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::error::Result;
use crate::listing::{ListedJob, Refusal, Shortcut, Tool};
use crate::os::write::{self, Scratch};
use crate::os::{Job, env, fs, output};
use crate::store::Store;
use crate::text;
use cache::{PreambleCache, Usable};
use pass::Pass;

/// hipshim's programs run a pass when this is their first argument.
pub const COMMAND: &str = "--hipshim-run-with-preamble";

/// What a pass leaves in its note if it has used a preamble. Any other note says why it has not.
pub const USED: &str = "preamble";
const NOT_WANTED_YET: &str = "no earlier compile has shared its first lines";

/// Whether a pass may be given a preamble at all.
pub fn check(listed: &ListedJob) -> Result<(), Refusal> {
    Shortcut::Preamble.check([listed])?;
    if listed.tool == Tool::HostCompiler && !listed.emits_object() {
        return Err(
            "a host pass that makes bitcode cannot be checked for lost GPU variables".into(),
        );
    }
    Ok(())
}

/// The job that runs a pass through this program. It writes the file `note`.
pub fn job(pass: Job, store: &Store, note: &Path) -> Job {
    // An upgrade may have replaced this program since it has started.
    let Some(program) = env::executable().filter(|program| fs::is_file(program)) else {
        return pass;
    };
    let mut job = pass.with_arguments(text::words![
        COMMAND,
        &store.root,
        store.limit.to_string(),
        note
    ]);
    job.add_arguments(pass.words());
    Job { program, ..job }
}

/// Carries out such a job, given its arguments after `COMMAND`. If it returns a job, that one is to run.
pub fn run(words: &[OsString]) -> Option<Job> {
    let [root, limit, note, program, arguments @ ..] = words else {
        return Some(Job::default());
    };
    let store = Store {
        root: root.into(),
        limit: limit.to_string_lossy().parse().unwrap_or_default(),
    };
    let listed = ListedJob::new(Job::new(program, arguments));
    let outcome = run_with_preamble(&listed, &store);
    log::debug!("{}: {outcome:?}", listed.title());
    // The note is only for the statistics.
    let text = outcome.as_ref().map_or_else(String::as_str, |()| USED);
    let _ = write::file(note.as_ref(), text);
    outcome.is_err().then_some(listed.job)
}

fn run_with_preamble(listed: &ListedJob, store: &Store) -> Result<(), Refusal> {
    let (source, contents) = read_source(listed)?;
    let scratch = Scratch::new().map_err(|error| error.cause)?;
    let pass = Pass::new(listed, &source, &contents);
    let mut cache = PreambleCache::new(store, &pass);
    let usable = cache.find();
    let longer = cache.make_wanted(usable.is_some(), &contents, scratch.path());
    let usable = longer
        .or(usable)
        .ok_or_else(|| cache.refusals.pop().unwrap_or(NOT_WANTED_YET.into()))?;

    let job = pass::with_preamble(&listed.job, &usable.file, usable.preamble.bounds.bytes);
    let ended = match &usable.precompiled.order_to_restore[..] {
        [] => pass::run(&job)?,
        order => init_order::compile(listed, &job, order, scratch.path())?,
    };
    let now = Pass::new(listed, &source, &read_source(listed)?.1);
    if !now.candidates().contains(&usable.preamble) {
        return Err("the source has changed during the compile".into());
    }
    results::check_object(&pass, &usable)
        .and_then(|()| results::complete_dependency_file(&pass, &usable))
        .inspect_err(|why| cache.veto(&usable.preamble, why))?;
    let said = results::diagnostics(&pass, &usable, &ended.stderr)?;
    cache::count(store, |savings| {
        savings.uses += 1;
        savings.saved += usable.precompiled.time_to_parse;
    });
    output::stderr(said);
    output::stdout(ended.stdout).map_err(|error| error.cause)
}

/// What a pass would find in the store now, for `explain`.
pub fn describe(listed: &ListedJob, store: &Store) -> String {
    let (source, contents) = match check(listed).and_then(|()| read_source(listed)) {
        Ok(source) => source,
        Err(why) => return format!("none, because {why}"),
    };
    let pass = Pass::new(listed, &source, &contents);
    let mut cache = PreambleCache::new(store, &pass);
    let usable = cache.find().map(|Usable { preamble, .. }| {
        let lines = contents[..preamble.bounds.bytes].find_iter("\n").count();
        match (preamble.first_header, lines) {
            (Some(first), _) => format!("the first #include of {}", first.path.display()),
            (None, 0) => "the headers that options name".to_owned(),
            (None, lines) => format!("the first {}", text::counted(lines, "line")),
        }
    });
    match (usable, cache.refusals.pop()) {
        (Some(usable), None) => usable,
        (Some(usable), Some(why)) => format!("only {usable}, because {why}"),
        (None, Some(why)) => format!("none, because {why}"),
        (None, None) => "none yet; one is made when a second compile can use it".into(),
    }
}

fn read_source(listed: &ListedJob) -> Result<(PathBuf, Vec<u8>), Refusal> {
    let source = PathBuf::from(listed.source().unwrap_or_default());
    // clang's option for a file that stands in for another takes a `;` between the two.
    if text::contains(&source, ";") {
        return Err("the source's path has a semicolon in it".into());
    }
    let contents = fs::read(&source, u64::MAX - 1).map_err(|error| error.to_string())?;
    Ok((source, contents.bytes))
}
