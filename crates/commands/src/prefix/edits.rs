//! Keeps what people have added to a prefix, or changed in it, when the prefix is made again.

use std::path::{Path, PathBuf};

use super::manifest::{Manifest, hash_of};
use super::placing;
use super::tree::{Content, Tree};
use base::os::fs;
use wrapper::install::marker::PREFIX_FILE;
use wrapper::settings::config;

/// An edited file is saved in this directory if hipshim must replace it.
const SAVED: &str = "edits";

/// Adds the user's files to the tree, and returns a message for each edit that was found.
pub fn keep(tree: &mut Tree, prefix: &Path, old: &Manifest, new: &Manifest) -> Vec<String> {
    let mut messages = Vec::new();
    for entry in files_below(prefix) {
        let path = entry.strip_prefix(prefix).unwrap_or(&entry).to_owned();
        let is_link = fs::link_target(&entry).is_some();
        let was_made = if is_link { &old.links } else { &old.files }.contains(&path);
        match tree.0.get(&path) {
            // The settings have been merged already, and the programs are always replaced.
            _ if path == Path::new(PREFIX_FILE) || path == Path::new(config::LOCATION) => {}
            Some(Content::Program(_)) => {}
            Some(Content::File(_)) if !is_link => messages.extend(keep_edit(tree, prefix, &path, old, new)),
            _ if !was_made => tree.set(path, Content::Kept),
            _ if !is_link => messages.extend(keep_edit(tree, prefix, &path, old, new)),
            _ => {}
        }
    }
    messages
}

fn files_below(directory: &Path) -> Vec<PathBuf> {
    let below = |entry: PathBuf| if fs::is_real_dir(&entry) { files_below(&entry) } else { vec![entry] };
    Vec::from_iter(placing::contents(directory).into_iter().flat_map(below))
}

fn keep_edit(tree: &mut Tree, prefix: &Path, path: &Path, old: &Manifest, new: &Manifest) -> Option<String> {
    let contents = fs::map(&prefix.join(path)).ok()?.to_vec();
    let found = hash_of(&contents);
    let written = old.hashes.get(path);
    let wanted = new.hashes.get(path);
    if [written, wanted].contains(&Some(&found)) {
        return None;
    }
    let name = path.display();
    if written.is_some() && written == wanted {
        tree.set(path.to_owned(), Content::Kept);
        return Some(format!("{name} has been edited, and stays as it is."));
    }
    let copy = format!("{SAVED}/{}.{}", name.to_string().replace('/', "-"), &found[..8]);
    tree.set(copy.clone().into(), Content::File(contents));
    let state = written.map_or("may have been edited", |_| "had been edited");
    Some(format!("{name} {state}, and had to be replaced. The old one is saved as {copy}."))
}
