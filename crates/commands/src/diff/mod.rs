//! `hipshim diff` says what differs between two builds, in their host code and kernel by kernel.

mod describe;

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::report::print_json;
use super::{Answer, lowering};
use crate::package;
use base::error::{Error, Result};
use base::os::fs;
use binary::comparison::{Change, Comparison, Fingerprint};
use wrapper::session::Session;

#[derive(clap::Args)]
pub struct Options {
    /// Print JSON, for tools
    #[arg(long)]
    json: bool,
    /// A file, a build tree, a wheel or a tarball
    old: PathBuf,
    /// The same kind of thing, built later or in another way
    new: PathBuf,
}

#[derive(Default, Serialize)]
struct Difference {
    /// How many files both sides have, with the same code.
    same_files: usize,
    files: Vec<FileChange>,
}

#[derive(Serialize)]
struct FileChange {
    path: String,
    change: Change,
    #[serde(flatten)]
    comparison: Comparison,
}

pub fn run(options: &Options) -> Result<Answer> {
    let mut olds = without_top(fingerprints(&options.old)?, &options.old, &options.new);
    let mut news = without_top(fingerprints(&options.new)?, &options.new, &options.old);
    if olds.contains_key("") != news.contains_key("") {
        return Err(Error::new("one side is a file, and the other has many", "name two files, or two directories"));
    }
    // Only -fgpu-rdc objects that differ need the compiler.
    let compiler = LazyCell::new(|| {
        let session = Session::current().ok()?;
        Some(session.install.compiler().ok()?.value)
    });
    let lower = |target: &str, bitcode: &[u8]| lowering::to_object(compiler.as_ref()?, target, bitcode);
    let mut difference = Difference::default();
    for name in BTreeSet::from_iter(olds.keys().chain(news.keys()).cloned()) {
        let old = olds.remove(&name);
        let new = news.remove(&name);
        let change = Change::between(&old, &new);
        let comparison = old.zip(new).map(|(old, new)| old.compare(new, &lower));
        let comparison = comparison.unwrap_or_default();
        if change == Change::Changed && !comparison.host_differs && comparison.targets.is_empty() {
            difference.same_files += 1;
            continue;
        }
        let path = if name.is_empty() { options.new.display().to_string() } else { name };
        difference.files.push(FileChange { path, change, comparison });
    }
    if options.json {
        print_json(&difference)?;
    } else {
        describe::report(&difference).print()?;
    }
    Ok(difference.files.is_empty().into())
}

/// A tarball of a directory may have that directory's name in front of every file's.
fn without_top(files: BTreeMap<String, Fingerprint>, side: &Path, other: &Path) -> BTreeMap<String, Fingerprint> {
    let Some((name, _)) = files.keys().next().and_then(|name| name.split_once('/')) else {
        return files;
    };
    let top = format!("{name}/");
    let is_packed_directory = !fs::is_dir(side) && fs::is_dir(other) && !fs::exists(&other.join(name));
    if !is_packed_directory || !files.keys().all(|name| name.starts_with(&top)) {
        return files;
    }
    files.into_iter().map(|(name, file)| (name[top.len()..].to_owned(), file)).collect()
}

/// By each built file's name in its tree. A file by itself has the empty name.
fn fingerprints(path: &Path) -> Result<BTreeMap<String, Fingerprint>> {
    let mut all = BTreeMap::new();
    let mut trouble = None;
    let mut add = |file: package::File| {
        let is_built = file.is_archive || file.parts.iter().any(|part| binary::is_built(part.bytes));
        if !is_built || is_cmakes(&file.inner_name) {
            return Ok(());
        }
        let mut fingerprint = Fingerprint::default();
        for part in file.parts {
            let added = fingerprint.add(part.bytes, &part.release);
            added.map_err(|error| package::damaged(&part.name, error))?;
        }
        if fingerprint.is_incomplete {
            return Err(Error::new(
                format!("the GPU code of {} was moved to .kpack archives", file.name),
                "compare the files from before packaging",
            ));
        }
        // Of two members with one name, unpacking keeps the later.
        all.insert(file.inner_name, fingerprint);
        Ok(())
    };
    package::visit(path, &mut |file| {
        if trouble.is_none() {
            trouble = file.and_then(&mut add).err();
        }
    });
    match trouble {
        Some(error) => Err(error),
        None if all.is_empty() => Err(Error::new(
            format!("{} has no object, archive, executable, shared library or code object", path.display()),
            "name what a compiler or a linker has made, or a directory that has been built",
        )),
        None => Ok(all),
    }
}

/// CMake keeps the programs with which it tries the compiler in a directory named after its version.
fn is_cmakes(name: &str) -> bool {
    let directory = name.strip_prefix("CMakeFiles/").and_then(|rest| rest.split('/').next());
    directory.is_some_and(|name| name.starts_with(|c: char| c.is_ascii_digit()) && !name.ends_with(".dir"))
}
