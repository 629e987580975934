//! An ID for a compilation unit that is the same wherever the tree is built.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::os::{fs, string};
use crate::settings::Variable;
use crate::text;

/// clang hashes the source's real path and the command. This hashes both with the `maps` applied, which are
/// the values of `-ffile-prefix-map=`. Two sources may then have one path, so their text counts too.
pub(super) fn mapped(source: &Path, words: &[&OsStr], maps: &[&OsStr]) -> Option<String> {
    let text = fs::map(source).ok()?;
    let mut maps = Vec::from_iter(maps.iter().filter_map(|map| {
        let map = map.as_encoded_bytes();
        let (old, new) = map.split_at(memchr::memchr(b'=', map)?);
        (!old.is_empty()).then_some((old, &new[1..]))
    }));
    maps.sort_by_key(|(old, _)| std::cmp::Reverse(old.len()));
    let apply = |word: &OsStr| {
        let replace =
            |word: Vec<u8>, (old, new): &(&[u8], &[u8])| text::split_at(&word, old).join(*new);
        string::owned(maps.iter().fold(word.as_encoded_bytes().to_vec(), replace))
    };
    // A map is often made from `$PWD`, which may lead through a symlink.
    let shells = Variable::WorkingDirectory
        .path()
        .filter(|directory| fs::same_file(directory, ".".as_ref()));
    let paths = shells
        .map(|directory| directory.join(source))
        .into_iter()
        .chain([fs::absolute(source)]);
    let mut paths = paths.map(|path| PathBuf::from_iter(path.components()).into_os_string());
    let path = paths
        .find(|path| apply(path) != *path)
        .unwrap_or_else(|| fs::absolute(source).into());
    let words = [&*path]
        .into_iter()
        .chain(words.iter().copied())
        .map(|word| apply(word).into_encoded_bytes());
    Some(text::unit_id(&text::hash(words.chain([text.to_vec()]))))
}
