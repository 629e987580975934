//! Precompiles the toolchain's headers at the top of a source, so that each pass loads them instead of parsing them.

mod cached;
mod choice;
mod make;
mod pass;
mod setbacks;
mod source;
mod toolchain;
mod usage;
mod vocabulary;

use std::path::Path;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::Refusal;
use crate::cache::{Cache, PCH};
use crate::driver::DriverJob;
use crate::report::JobReport;
use base::os::fs;
use base::os::lock::Lock;
use base::os::write::{self, Scratch};
use base::text;
pub use cached::PRECOMPILED_SUFFIX;
use choice::{Chooser, Selection};
pub use pass::is_own_file;
use setbacks::Setbacks;
pub use usage::Pch;

/// What the passes of one source have agreed on.
#[derive(Serialize, Deserialize)]
struct Agreement {
    selection: Selection,
    /// The key of the record that turns precompiled headers off for this source.
    key_of_veto: String,
    hashes_of_passes: Vec<String>,
}

/// The precompiled header for pass `number` of a source's `passes`. `directory` holds the temporary files of them all.
pub fn choose(
    passes: &[DriverJob],
    number: usize,
    cache: &Cache,
    directory: &Path,
    report: &mut JobReport,
) -> Option<Pch> {
    match agree(passes, cache, directory, report) {
        Ok(Agreement { mut selection, key_of_veto, hashes_of_passes }) => {
            let setbacks = Setbacks::of(&hashes_of_passes[number], cache);
            Some(Pch::new(selection.by_pass.swap_remove(number), selection.start, key_of_veto, setbacks, cache))
        }
        Err(why) => {
            report.declined.push(why.of_pch());
            None
        }
    }
}

/// The first pass to come here decides for all, so that they precompile the same lines of the source, or none does.
fn agree(passes: &[DriverJob], cache: &Cache, directory: &Path, report: &mut JobReport) -> Result<Agreement, Refusal> {
    let file = directory.join(text::hash_of_args(passes[0].source())).with_extension("choice");
    let _lock = Lock::take(&file.with_extension("lock"), || ())?;
    if let Some(agreed) = fs::map(&file).ok().and_then(|bytes| rmp_serde::from_slice(&bytes).ok()) {
        return agreed;
    }
    let agreement = decide(passes, cache, directory, report);
    write::file(&file, rmp_serde::to_vec(&agreement).map_err(std::io::Error::other)?)?;
    agreement
}

fn decide(passes: &[DriverJob], cache: &Cache, directory: &Path, report: &mut JobReport) -> Result<Agreement, Refusal> {
    let mut chooser = Chooser::new(passes, cache)?;
    let key_of_veto = check_veto(&chooser, cache)?;
    let scratch = Scratch::inside(directory)?;
    let found = chooser.find();
    let longer = chooser.make_wanted(found.is_some(), scratch.path(), &mut report.savings.pch);
    match longer.or(found) {
        Some(selection) => Ok(Agreement { selection, key_of_veto, hashes_of_passes: chooser.hashes_of_passes() }),
        None => Err(chooser.refusals.pop().unwrap_or(Refusal::PchNotWorthMakingYet)),
    }
}

/// A source whose compile had to be repeated without its precompiled header gets none until the source is edited.
fn check_veto(chooser: &Chooser, cache: &Cache) -> Result<String, Refusal> {
    let hashes = chooser.hashes_of_passes();
    for hash in &hashes {
        Setbacks::of(hash, cache).check()?;
    }
    let key = format!("{}.veto", text::hash([hashes[0].as_bytes(), &chooser.contents]));
    cache.read(PCH, &key).map_or(Ok(key), Err)
}

/// What the passes of a source would find in the cache now, for `explain`.
pub fn describe(passes: &[DriverJob], cache: &Cache) -> String {
    let checked = Chooser::new(passes, cache).and_then(|chooser| check_veto(&chooser, cache).map(|_| chooser));
    let mut chooser = match checked {
        Ok(chooser) => chooser,
        Err(why) => return format!("none, because {why}"),
    };
    let found = chooser.find().map(|choice| match choice.start.find_iter("\n").count() {
        0 => "clang's own header".to_owned(),
        lines => format!("the first {}", text::counted(lines, "line")),
    });
    match (found, chooser.refusals.pop()) {
        (Some(found), None) => found,
        (Some(found), Some(why)) => format!("only {found}, because {why}"),
        (None, Some(why)) => format!("none, because {why}"),
        (None, None) => "none yet; one is made when a second compile can use it".into(),
    }
}
