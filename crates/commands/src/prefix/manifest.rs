//! A prefix's `.hipshim-prefix`, which lists what hipshim made and so tells that from the user's files.
//!
//! The first line gives the format. Each further line is a keyword, a blank and a path. A reader skips
//! lines that it does not know, so new kinds of line do not change the format.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;

use super::tree::{Content, Tree};
use base::os::{fs, string};
use base::text;
use wrapper::install::marker::PREFIX_FILE;

const FORMAT: &str = "hipshim prefix, format 1";
const MAX_BYTES: u64 = 1 << 30;

#[derive(Clone, Default)]
pub struct Manifest {
    pub links: BTreeSet<PathBuf>,
    pub files: BTreeSet<PathBuf>,
    /// The hash of each text file as it was written, which shows whether someone has edited it.
    pub hashes: BTreeMap<PathBuf, String>,
}

impl Manifest {
    pub fn of(tree: &Tree) -> Self {
        let mut manifest = Self::default();
        for (path, node) in &tree.0 {
            match node {
                Content::Link(_) => manifest.links.insert(path.clone()),
                _ => manifest.files.insert(path.clone()),
            };
            if let Content::File(contents) = node {
                manifest.hashes.insert(path.clone(), hash_of(contents));
            }
        }
        manifest
    }

    /// The paths of both, with this one's hashes.
    pub fn merged_with(&self, other: &Self) -> Self {
        Self { links: &self.links | &other.links, files: &self.files | &other.files, hashes: self.hashes.clone() }
    }

    pub fn read(prefix: &Path) -> io::Result<Self> {
        let mut manifest = Self::default();
        let file = fs::read(&prefix.join(PREFIX_FILE), MAX_BYTES)?;
        for line in file.bytes.split_str("\n") {
            let path = |bytes: &[u8]| PathBuf::from(string::owned(bytes));
            match first_arg(line) {
                (b"link", rest) => drop(manifest.links.insert(path(rest))),
                (b"file", rest) => drop(manifest.files.insert(path(rest))),

                (b"hash", rest) => {
                    let (hash, file) = first_arg(rest);
                    manifest.hashes.insert(path(file), hash.to_str_lossy().into());
                }
                _ => {}
            }
        }
        // A path that leads out of the prefix is not one that hipshim wrote.
        let is_inside = |path: &PathBuf| path.components().all(|part| matches!(part, Component::Normal(_)));
        manifest.links.retain(is_inside);
        manifest.files.retain(is_inside);
        Ok(manifest)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let line = |lead: &str, path| [lead.as_bytes(), b" ", text::bytes(path), b"\n"].concat();
        let mut bytes = format!("{FORMAT}\n").into_bytes();
        bytes.extend(self.files.iter().flat_map(|path| line("file", path)));
        bytes.extend(self.links.iter().flat_map(|path| line("link", path)));
        for (path, hash) in &self.hashes {
            bytes.extend(line(&format!("hash {hash}"), path));
        }
        bytes
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().chain(&self.links)
    }
}

pub fn hash_of(contents: &[u8]) -> String {
    text::stable_hash([contents])
}

fn first_arg(line: &[u8]) -> (&[u8], &[u8]) {
    line.split_once_str(" ").unwrap_or((line, &[]))
}
