//! A prefix's `.hipshim-prefix`, which lists what hipshim made and so tells that from the user's files.
//!
//! The first line gives the format. Each further line is a keyword, a blank and a path. A reader skips
//! lines that it does not know, so new kinds of line do not change the format.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use crate::marker::PREFIX_FILE;
use crate::os::{fs, string};

const FORMAT: &str = "hipshim prefix, format 1";
const MAX_BYTES: u64 = 1 << 30;

#[derive(Clone, Default)]
pub struct Manifest {
    pub links: BTreeSet<PathBuf>,
    pub files: BTreeSet<PathBuf>,
    /// The hash of each text file as it was written, which shows whether someone has edited it.
    pub hashes: BTreeMap<PathBuf, String>,
    /// Where the prefix was when it was last made.
    pub made_at: Option<PathBuf>,
}

impl Manifest {
    pub fn read(prefix: &Path) -> io::Result<Self> {
        let mut manifest = Self::default();
        for line in fs::read(&prefix.join(PREFIX_FILE), MAX_BYTES)?
            .bytes
            .split(|&byte| byte == b'\n')
        {
            let path = |bytes: &[u8]| PathBuf::from(string::owned(bytes));
            match first_word(line) {
                (b"link", rest) => drop(manifest.links.insert(path(rest))),
                (b"file", rest) => drop(manifest.files.insert(path(rest))),
                (b"made-at", rest) => manifest.made_at = Some(path(rest)),
                (b"hash", rest) => {
                    let (hash, file) = first_word(rest);
                    manifest
                        .hashes
                        .insert(path(file), String::from_utf8_lossy(hash).into_owned());
                }
                _ => {}
            }
        }
        Ok(manifest)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let line = |lead: &str, path: &PathBuf| {
            [
                lead.as_bytes(),
                b" ",
                path.as_os_str().as_encoded_bytes(),
                b"\n",
            ]
            .concat()
        };
        let mut bytes = format!("{FORMAT}\n").into_bytes();
        bytes.extend(self.made_at.iter().flat_map(|path| line("made-at", path)));
        bytes.extend(self.files.iter().flat_map(|path| line("file", path)));
        bytes.extend(self.links.iter().flat_map(|path| line("link", path)));
        bytes.extend(
            self.hashes
                .iter()
                .flat_map(|(path, hash)| line(&format!("hash {hash}"), path)),
        );
        bytes
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().chain(&self.links)
    }
}

fn first_word(line: &[u8]) -> (&[u8], &[u8]) {
    memchr::memchr(b' ', line).map_or((line, &[]), |blank| (&line[..blank], &line[blank + 1..]))
}
