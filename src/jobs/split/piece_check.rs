//! Checks that a piece would run the same jobs as the whole command does for that side or target.
//! Some clangs treat a compile of one side differently, which would give a wrong object.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;

use super::{dependencies, host_first};
use crate::jobs::listing::{ListedJob, Tool};
use crate::text;

/// These options differ on purpose, and so do the words after them.
const WITH_OWN_VALUES: [&str; 4] = ["-o", "-MT", dependencies::OPTION, host_first::EMBED_BUNDLE];
/// For these, it matters only whether they are there.
const WITH_OWN_ENDINGS: [&str; 2] = ["-cuid=", host_first::EMBED_PACKAGE];

/// `directory` holds the temporary files, whose names are random.
pub(super) fn are_equivalent(piece: &[&ListedJob], whole: &[&ListedJob], directory: &Path) -> bool {
    let essentials =
        |jobs: &[&ListedJob]| Vec::from_iter(jobs.iter().map(|listed| essence(listed, directory)));
    essentials(piece) == essentials(whole)
}

fn essence(listed: &ListedJob, directory: &Path) -> (Tool, BTreeSet<Vec<u8>>) {
    let words = &listed.job.arguments;
    let has_own_value = |word: &OsStr| WITH_OWN_VALUES.iter().any(|option| word == *option);
    let is_incidental = |index: usize| {
        has_own_value(&words[index]) || index > 0 && has_own_value(&words[index - 1])
    };
    let essential = |word: &OsStr| match WITH_OWN_ENDINGS
        .iter()
        .find(|option| text::starts_with(word, option))
    {
        Some(option) => Some(option.as_bytes().to_vec()),
        None if text::contains(
            word.as_encoded_bytes(),
            directory.as_os_str().as_encoded_bytes(),
        ) =>
        {
            None
        }
        None => Some(word.as_encoded_bytes().to_vec()),
    };
    let kept = (0..words.len()).filter(|&index| !is_incidental(index));
    (
        listed.tool,
        kept.filter_map(|index| essential(&words[index])).collect(),
    )
}
