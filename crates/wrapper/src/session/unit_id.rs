//! An ID for a compilation unit that is the same wherever the tree is built.

use std::cmp::Reverse;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use itertools::{Itertools, chain};

use crate::settings::Variable;
use base::os::fs;
use base::text;

/// clang hashes the source's real path and the command. This hashes both with the `maps` applied, which are
/// the values of `-ffile-prefix-map=`. Two sources may then have one path, so their text counts too.
pub(super) fn mapped(source: &Path, words: &[&OsStr], maps: &[&OsStr]) -> Option<String> {
    let contents = fs::map(source).ok()?.to_vec();
    let maps = maps
        .iter()
        .filter_map(|map| text::bytes(map).split_once_str("="))
        .filter(|(old, _)| !old.is_empty())
        .sorted_by_key(|(old, _)| Reverse(old.len()));
    let apply = |word: &OsStr| {
        let replace = |word: Vec<u8>, (old, new)| word.replace(old, new);
        maps.clone().fold(text::bytes(word).to_vec(), replace)
    };
    // A map is often made from `$PWD`, which may lead through a symlink.
    let shells = Variable::WorkingDirectory.path();
    let shells = shells.filter(|directory| fs::same_file(directory, ".".as_ref()));
    let real = fs::absolute(source);
    let path = chain(shells.map(|shells| shells.join(source)), [real.clone()])
        .map(|path| PathBuf::from_iter(path.components()))
        .find(|path| apply(path.as_ref()) != text::bytes(path))
        .unwrap_or(real);
    let words = chain([path.as_os_str()], words.iter().copied()).map(apply);
    Some(text::unit_id(&text::hash(words.chain([contents]))))
}
