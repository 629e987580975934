//! A prefix's contents as data. No path in it leads through one of its links, so writing it out can never
//! touch the installation.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base::os::fs;

pub enum Content {
    Link(PathBuf),
    /// A copy of this program.
    Program(PathBuf),
    File(Vec<u8>),
    /// A file of the user's, which stays as it is.
    Kept,
}

/// Directories are implied by what is in them.
#[derive(Default)]
pub struct Tree(pub BTreeMap<PathBuf, Content>);

impl Tree {
    /// Whether there is a node at this path or below it.
    pub fn has(&self, path: &Path) -> bool {
        let next = self.0.range(path.to_owned()..).next();
        next.is_some_and(|(other, _)| other.starts_with(path))
    }

    /// Puts a node in place of whatever is there.
    pub fn set(&mut self, path: PathBuf, node: Content) {
        self.open(path.parent().unwrap_or(&path));
        self.0.retain(|other, _| !other.starts_with(&path));
        self.0.insert(path, node);
    }

    /// Links to `target`, unless the place is taken. Two directories are merged, `depth` levels down.
    pub fn offer(&mut self, path: PathBuf, target: &Path, depth: u32) {
        self.open(path.parent().unwrap_or(&path));
        let is_taken = self.has(&path);
        let can_merge = depth > 0
            && fs::is_dir(target)
            && match self.0.get(&path) {
                Some(Content::Link(other)) => fs::is_dir(other) && !fs::same_file(other, target),
                other => other.is_none(),
            };
        if !is_taken && fs::exists(target) {
            self.0.insert(path, Content::Link(fs::absolute(target)));
        } else if can_merge {
            for entry in fs::entries(target) {
                let below = path.join(entry.file_name().unwrap_or_default());
                self.offer(below, &entry, depth - 1);
            }
        }
    }

    /// Makes `directory` and those above it real, with a link for each thing in them.
    pub fn open(&mut self, directory: &Path) {
        for ancestor in directory.ancestors().collect::<Vec<_>>().into_iter().rev() {
            if let Some(Content::Link(target)) = self.0.remove(ancestor) {
                for entry in fs::entries(&target) {
                    let below = ancestor.join(entry.file_name().unwrap_or_default());
                    self.0.insert(below, Content::Link(entry));
                }
            }
        }
    }
}
