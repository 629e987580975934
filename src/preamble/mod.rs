//! Runs one compiler pass with the headers at the top of its source precompiled. Whatever goes wrong, the
//! pass is run again as it was listed.

mod first_header;
mod hazards;
mod lookups;
mod make;
mod module;
mod pass;
mod results;
pub mod shelf;
mod source;
mod spelling;
mod two_steps;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::listing::{ListedJob, Refusal, Shortcut, Tool};
use crate::os::write::{self, Scratch};
use crate::os::{Job, env, fs, output};
use crate::store::Store;
use crate::text;
use pass::Pass;
use shelf::{Found, Preambles};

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
    let own = [
        COMMAND.into(),
        store.root.clone().into(),
        store.limit.to_string().into(),
        note.into(),
    ];
    let arguments = own
        .into_iter()
        .chain(pass.words().map(OsString::from))
        .collect();
    Job {
        program,
        arguments,
        ..pass
    }
}

/// Carries out such a job, given its arguments after `COMMAND`. If it returns a job, that one is to run.
pub fn run(words: &[OsString]) -> Option<Job> {
    let [root, limit, note, program, arguments @ ..] = words else {
        return Some(Job::default());
    };
    let limit = limit
        .to_str()
        .and_then(|limit| limit.parse().ok())
        .unwrap_or_default();
    let (store, listed) = (
        Store {
            root: root.into(),
            limit,
        },
        ListedJob::new(Job::new(program, arguments)),
    );
    let outcome = run_with_preamble(&listed, &store);
    log::debug!("{}: {outcome:?}", listed.title());
    // The note is only for the statistics.
    let _ = write::file(
        note.as_ref(),
        outcome.as_ref().map_or_else(String::as_str, |()| USED),
    );
    outcome.is_err().then_some(listed.job)
}

fn run_with_preamble(listed: &ListedJob, store: &Store) -> Result<(), Refusal> {
    let (source, contents) = read_source(listed)?;
    let scratch = Scratch::new().map_err(|error| error.cause)?;
    let pass = Pass::new(listed, &source, &contents);
    let mut preambles = Preambles::new(store, &pass);
    let found = preambles.find();
    let found = preambles
        .make_wanted(found.is_some(), &contents, scratch.path())
        .or(found);
    let found = found.ok_or_else(|| preambles.refusals.pop().unwrap_or(NOT_WANTED_YET.into()))?;

    let job = pass::with_preamble(&listed.job, &found.file, found.division.cut.bytes);
    let ended = match &found.precompiled.order_to_restore[..] {
        [] => pass::run(&job)?,
        order => two_steps::compile(listed, &job, order, scratch.path())?,
    };
    let now = Pass::new(listed, &source, &read_source(listed)?.1);
    if !now.divisions().contains(&found.division) {
        return Err("the source has changed during the compile".into());
    }
    results::check_object(&pass, &found)
        .and_then(|()| results::complete_dependency_file(&pass, &found))
        .inspect_err(|why| preambles.veto(&found.division, why))?;
    let said = results::diagnostics(&pass, &found, &ended.stderr)?;
    shelf::count(store, |savings| {
        savings.uses += 1;
        savings.saved += found.precompiled.time_to_parse;
    });
    output::stderr(said);
    output::stdout(ended.stdout).map_err(|error| error.cause)
}

/// What a pass would find in the store now, for `explain`.
pub fn describe(listed: &ListedJob, store: &Store) -> String {
    let (source, contents) = match read_source(listed) {
        Ok(source) => source,
        Err(why) => return format!("none, because {why}"),
    };
    let pass = Pass::new(listed, &source, &contents);
    let mut preambles = Preambles::new(store, &pass);
    let found = preambles.find().map(|Found { division, .. }| {
        let lines = memchr::memchr_iter(b'\n', &contents[..division.cut.bytes]).count();
        match (division.first_header, lines) {
            (Some(first), _) => format!("the first #include of {}", first.path.display()),
            (None, 0) => "the headers that options name".to_owned(),
            (None, lines) => format!("the first {}", text::counted(lines, "line")),
        }
    });
    match (found, preambles.refusals.pop()) {
        (Some(found), None) => found,
        (Some(found), Some(why)) => format!("only {found}, because {why}"),
        (None, Some(why)) => format!("none, because {why}"),
        (None, None) => "none yet; one is made when a second compile can use it".into(),
    }
}

fn read_source(listed: &ListedJob) -> Result<(PathBuf, Vec<u8>), Refusal> {
    let source = PathBuf::from(listed.source().unwrap_or_default());
    // clang's option for a file that stands in for another takes a `;` between the two.
    if source.as_os_str().as_encoded_bytes().contains(&b';') {
        return Err("the source's path has a semicolon in it".into());
    }
    let contents = fs::read(&source, u64::MAX - 1).map_err(|error| error.to_string())?;
    Ok((source, contents.bytes))
}
