//! Puts a prefix on disk: all of it or, after a failure, none.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use super::tree::{Node, Tree};
use crate::marker::PREFIX_FILE;
use crate::os::signals::HeldSignals;
use crate::os::{fs, write};

/// The marker's first line. The rest lists what we made, which tells it from the user's.
const FORMAT: &[u8] = b"hipshim prefix, format 1";

pub fn put(mut tree: Tree, directory: &Path) -> io::Result<()> {
    let made = tree
        .0
        .iter()
        .map(|(path, node)| marker_line(path, matches!(node, Node::Link(_))));
    let marker = [FORMAT.to_vec()]
        .into_iter()
        .chain(made)
        .chain([Vec::new()])
        .collect::<Vec<_>>()
        .join(&b'\n');
    tree.set(PREFIX_FILE.into(), Node::File(marker));
    if fs::exists(&directory.join(PREFIX_FILE)) {
        let old = fs::read(&directory.join(PREFIX_FILE), 1 << 30)?.bytes;
        keep_users_files(
            &mut tree,
            directory,
            directory,
            &old.split(|&byte| byte == b'\n').collect(),
        );
    }

    let _signals = HeldSignals::hold();
    let missing: Vec<_> = directory
        .ancestors()
        .take_while(|ancestor| !fs::exists(ancestor))
        .collect();
    let outcome = write::create_dir_all(directory).and_then(|()| build_and_swap(&tree, directory));
    if outcome.is_err() {
        missing
            .into_iter()
            .for_each(|made| drop(write::remove_dir(made)));
    }
    outcome
}

fn marker_line(path: &Path, is_link: bool) -> Vec<u8> {
    [
        if is_link { b"link " } else { b"file " },
        path.as_os_str().as_encoded_bytes(),
    ]
    .concat()
}

fn keep_users_files(tree: &mut Tree, prefix: &Path, directory: &Path, ours: &HashSet<&[u8]>) {
    for entry in contents(directory) {
        let path = entry.strip_prefix(prefix).unwrap_or(&entry).to_owned();
        let is_link = fs::link_target(&entry).is_some();
        if !is_link && fs::is_dir(&entry) {
            keep_users_files(tree, prefix, &entry, ours);
            continue;
        }
        let is_rewritten = matches!(tree.0.get(&path), Some(Node::Copy(_) | Node::File(_)));
        if !is_rewritten && !ours.contains(&*marker_line(&path, is_link)) {
            tree.set(path, Node::Kept(entry));
        }
    }
}

/// A directory's entries, less any temporary ones of ours.
pub fn contents(directory: &Path) -> Vec<PathBuf> {
    fs::entries(directory)
        .into_iter()
        .filter(|entry| !fs::name(entry).starts_with(write::TEMPORARY_NAME))
        .collect()
}

/// Builds inside `directory`, whose parent may be read-only or another file system.
fn build_and_swap(tree: &Tree, directory: &Path) -> io::Result<()> {
    let staging = write::staging_directory(directory)?;
    let (new, old) = (staging.path().join("new"), staging.path().join("old"));
    write::create_dir_all(&old)?;
    for (path, node) in &tree.0 {
        let path = new.join(path);
        write::create_dir_all(path.parent().unwrap_or(&new))?;
        match node {
            Node::Link(target) => write::symlink(target, &path)?,
            Node::Copy(program) => drop(write::copy(program, &path)?),
            Node::File(bytes) => write::file(&path, bytes)?,
            Node::Kept(file) => write::hard_link(file, &path)?,
        }
    }

    let moves_into = |from: &Path, to: &Path| -> Vec<_> {
        contents(from)
            .into_iter()
            .map(|entry| (to.join(entry.file_name().unwrap_or_default()), entry))
            .collect()
    };
    let moves = [moves_into(directory, &old), moves_into(&new, directory)].concat();
    for (done, (to, from)) in moves.iter().enumerate() {
        if let Err(error) = write::rename(from, to) {
            if moves[..done]
                .iter()
                .rev()
                .any(|(to, from)| write::rename(to, from).is_err())
            {
                // The old prefix is still in there.
                drop(staging.keep());
            }
            return Err(error);
        }
    }
    Ok(())
}
