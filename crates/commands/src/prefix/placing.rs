//! Puts a prefix on disk while builds may be using it. Everything new is made aside first, so that a
//! failure changes nothing. Each changed file then takes its place in one step.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::manifest::Manifest;
use super::tree::{Content, Tree};
use base::os::access::Access;
use base::os::lock::Lock;
use base::os::signals::HeldSignals;
use base::os::{fs, write};
use wrapper::install::marker::PREFIX_FILE;
use wrapper::settings::config;

/// Whoever changes a prefix holds a lock on this file.
pub const LOCK_FILE: &str = ".hipshim-lock";

/// The lock's file is for whoever may change the prefix, whatever the umask of the first to take it.
pub fn lock(prefix: &Path, on_wait: impl FnOnce()) -> io::Result<Lock> {
    let file = prefix.join(LOCK_FILE);
    if fs::link_target(&file).is_some() {
        return Err(io::Error::other(format!("its {LOCK_FILE} is a symbolic link, which must be removed")));
    }
    let is_new = !fs::exists(&file);
    let lock = Lock::take(&file, on_wait)?;
    if is_new {
        Access::of(prefix)?.for_file(false).give_to(&file)?;
    }
    Ok(lock)
}

/// A directory's entries, without our lock and our temporary files.
pub fn contents(directory: &Path) -> Vec<PathBuf> {
    let is_content = |entry: &PathBuf| fs::name(entry) != LOCK_FILE && !is_temporary(entry);
    Vec::from_iter(fs::entries(directory).into_iter().filter(is_content))
}

fn is_temporary(entry: &Path) -> bool {
    fs::name(entry).starts_with(write::TEMPORARY_NAME)
}

/// Makes `prefix` hold `tree`. The caller must have the lock.
pub fn put(tree: &Tree, old: &Manifest, new: &Manifest, prefix: &Path) -> io::Result<()> {
    let _signals = HeldSignals::hold();
    for leftover in fs::entries(prefix).iter().filter(|entry| is_temporary(entry)) {
        write::remove_dir_all(leftover)?;
    }
    let staging = write::staging_directory(prefix)?;
    let staged = staging.path().join("new");
    let mut parts = BTreeSet::new();
    for (path, node) in &tree.0 {
        if !is_in_place(prefix, path, node) {
            stage(prefix, path, node, &staged)?;
            parts.insert(first_to_replace(prefix, path));
        }
    }
    // If this process is killed, the list must cover both what it has made and what it has left.
    let [during, after] = ["during", "after"].map(|name| staging.path().join(name));
    for (list, place) in [(&old.merged_with(new), &during), (new, &after)] {
        let list = Content::File(list.to_bytes());
        stage(prefix, PREFIX_FILE.as_ref(), &list, place)?;
    }
    let put_list = |place: &Path| write::rename(place.join(PREFIX_FILE), prefix.join(PREFIX_FILE));

    put_list(&during)?;
    // The settings go last, since the programs that they replace may not know all their keys.
    let is_settings = |part: &&Path| Path::new(config::LOCATION).starts_with(part);
    for part in parts.into_iter().sorted_by_key(is_settings) {
        write::swap_into_place(&staged.join(part), &prefix.join(part))?;
    }
    let is_gone = |path: &&PathBuf| !tree.has(path) && first_to_replace(prefix, path) == **path;
    for path in old.paths().filter(is_gone) {
        write::remove_with_empty_parents(&prefix.join(path), prefix)?;
    }
    put_list(&after)
}

/// The path itself, or the first directory above it that is missing or is a link. Nothing is ever
/// written through a link, since that would change the real ROCm.
fn first_to_replace<'a>(prefix: &Path, path: &'a Path) -> &'a Path {
    let above = path.ancestors().skip(1).filter(|up| *up != Path::new(""));
    let unusable = above.filter(|above| !fs::is_real_dir(&prefix.join(above)));
    unusable.last().unwrap_or(path)
}

/// An unchanged file keeps its time, so that no build runs again for nothing.
fn is_in_place(prefix: &Path, path: &Path, node: &Content) -> bool {
    let place = prefix.join(path);
    let holds = |bytes: &[u8]| {
        fs::link_target(&place).is_none()
            && Access::of(&place).is_ok_and(|access| !access.lets_everybody_write())
            && fs::map(&place).is_ok_and(|found| *found == *bytes)
    };
    first_to_replace(prefix, path) == path
        && match node {
            Content::Link(target) => fs::link_target(&place).as_ref() == Some(target),
            Content::Program(original) => fs::map(original).is_ok_and(|original| holds(&original)),
            Content::File(bytes) => holds(bytes),
            Content::Kept => true,
        }
}

/// A replaced file keeps its mode and its group, and a new one takes those of its directory. The
/// umask of whoever runs this must not lock the site's users out.
fn stage(prefix: &Path, path: &Path, node: &Content, staged: &Path) -> io::Result<()> {
    let part = first_to_replace(prefix, path);
    let of_directory = Access::of(&prefix.join(part.parent().unwrap_or(part)))?.not_for_everybody();
    let place = prefix.join(path);
    let new = staged.join(path);
    write::create_dir_all(new.parent().unwrap_or(staged))?;
    let above = path.ancestors().skip(1);
    for directory in above.take_while(|above| above.starts_with(part)) {
        of_directory.give_to(&staged.join(directory))?;
    }
    match node {
        Content::Link(target) => return write::symlink(target, &new),
        Content::Program(original) => drop(write::copy(original, &new)?),
        Content::File(bytes) => write::file(&new, bytes)?,
        Content::Kept => return Ok(()),
    }
    let replaces_file = part == path && fs::link_target(&place).is_none() && fs::is_file(&place);
    let access = if replaces_file {
        Access::of(&place)?.not_for_everybody()
    } else {
        of_directory.for_file(matches!(node, Content::Program(_)))
    };
    access.give_to(&new)
}
