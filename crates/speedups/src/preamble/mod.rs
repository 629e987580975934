//! Precompiles the toolchain's headers at the top of a source, so that each pass loads them instead of parsing them.

mod choice;
mod compiler;
mod make;
mod pass;
mod source;
mod stored;
mod toolchain;

use std::path::Path;

use bstr::ByteSlice;

use crate::listing::{ListedJob, Refusal};
use crate::savings::Note;
use crate::store::{PREAMBLES, Store};
use base::os::fs;
use base::os::lock::Lock;
use base::os::write::{self, Scratch};
use base::text;
pub use choice::NOT_WANTED_YET;
use choice::{Chooser, Selection};
pub use compiler::{Compiler, Preamble};
use pass::Pass;
pub use stored::PRECOMPILED_SUFFIX;

/// What the passes of one source have agreed on, with the key of that source's veto.
type SharedChoice = Result<(Selection, String), Refusal>;

/// The preamble for one of a source's `passes`. `directory` holds the temporary files of them all.
pub fn choose(
    own: &ListedJob,
    passes: &[ListedJob],
    store: &Store,
    directory: &Path,
    note: &mut Note,
) -> Option<Preamble> {
    match agree(passes, store, directory, note) {
        Ok((choice, key_of_veto)) => {
            let setting = Pass::new(own).setting;
            let (_, ready) = choice.by_setting.into_iter().find(|(other, _)| *other == setting)?;
            Some(Preamble { ready, start: choice.start, key_of_veto })
        }
        Err(why) => {
            note.declined.push(format!("no preamble: {why}"));
            None
        }
    }
}

/// The first pass to come here decides for all, so that they use the same run of the source, or none does.
fn agree(passes: &[ListedJob], store: &Store, directory: &Path, note: &mut Note) -> SharedChoice {
    let file = directory.join(text::hash_of_words(passes[0].source())).with_extension("preamble");
    let _lock = Lock::take(&file.with_extension("lock"), || ()).map_err(|error| error.to_string())?;
    if let Some(agreed) = fs::map(&file).ok().and_then(|bytes| rmp_serde::from_slice(&bytes).ok()) {
        return agreed;
    }
    let agreement = decide(passes, store, directory, note);
    let bytes = rmp_serde::to_vec(&agreement).map_err(|error| error.to_string())?;
    write::file(&file, bytes).map_err(|error| error.to_string())?;
    agreement
}

fn decide(passes: &[ListedJob], store: &Store, directory: &Path, note: &mut Note) -> SharedChoice {
    let mut chooser = Chooser::new(passes, store)?;
    let key_of_veto = check_veto(&passes[0], &chooser.contents, store)?;
    let scratch = Scratch::inside(directory).map_err(|error| error.cause)?;
    let found = chooser.find();
    let longer = chooser.make_wanted(found.is_some(), scratch.path(), &mut note.savings.preambles);
    match longer.or(found) {
        Some(choice) => Ok((choice, key_of_veto)),
        None => Err(chooser.refusals.pop().unwrap_or(NOT_WANTED_YET.into())),
    }
}

/// A source whose compile had to be repeated without its preamble gets none until it is edited.
fn check_veto(pass: &ListedJob, contents: &[u8], store: &Store) -> Result<String, Refusal> {
    let key = format!("{}.veto", text::hash([Pass::new(pass).setting.as_bytes(), contents]));
    store.read(PREAMBLES, &key).map_or(Ok(key), Err)
}

/// What the passes of a source would find in the store now, for `explain`.
pub fn describe(passes: &[ListedJob], store: &Store) -> String {
    let checked = Chooser::new(passes, store)
        .and_then(|chooser| check_veto(&passes[0], &chooser.contents, store).map(|_| chooser));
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
