//! Precompiles a preamble, once it has shown that this is safe.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;
use itertools::{Itertools, chain};
use serde::{Deserialize, Serialize};

use super::first_header::PLACEHOLDER;
use super::hazards;
use super::lookups::{self, Lookups};
use super::module::{Initialiser, Module};
use super::pass::{self, Pass, Preamble};
use super::spelling::Renamed;
use crate::dependencies::file as dependency_file;
use crate::listing::job::{
    DEPENDENCY_FILE, DEPENDENCY_TARGET, OUTPUT, RESOURCE_DIRECTORY, SYSTEM_DEPENDENCIES,
};
use crate::listing::{Refusal, Role, Tool};
use crate::os::stamp::Stamps;
use crate::os::{Job, children, fs, string, write};
use crate::text::{self, words};

/// The header is not a real file, so its text must be inside the precompiled one.
const PRECOMPILE: [&str; 2] = ["-emit-pch", "-fmodules-embed-all-files"];

const COMPILE_TO_TEXT: [&str; 3] = ["-emit-llvm", "-disable-llvm-passes", "-w"];

/// What is known of a preamble, for as long as its headers stay as they are.
#[derive(Serialize, Deserialize)]
pub struct Record {
    stamps: Stamps,
    lookups: Lookups,
    pub outcome: Result<Precompiled, Refusal>,
}

#[derive(Serialize, Deserialize)]
pub struct Precompiled {
    /// The hash of the file's contents.
    pub hash: String,
    /// About what each use saves.
    pub time_to_parse: Duration,
    /// Its headers as a dependency file lists them, with those of the system and without.
    pub all_headers: Vec<OsString>,
    pub own_headers: Vec<OsString>,
    pub renamed: Renamed,
    pub possible_gpu_variables: BTreeSet<String>,
    /// The initialisers of the headers' variables in their order, or none if clang keeps to it.
    pub order_to_restore: Vec<Initialiser>,
}

impl Record {
    pub fn is_current(&self) -> bool {
        self.stamps.are_current() && self.lookups.are_current()
    }
}

struct Maker<'a> {
    pass: &'a Pass<'a>,
    preamble: &'a Preamble,
    directory: &'a Path,
}

/// The precompiled file is left in `directory`. There is no result if trying again could give another.
pub fn make(pass: &Pass, preamble: &Preamble, directory: &Path) -> Option<(Record, PathBuf)> {
    let start = SystemTime::now();
    let maker = Maker {
        pass,
        preamble,
        directory,
    };
    write::file(&maker.file("h"), &preamble.header).ok()?;
    let is_quiet = maker.run(&maker.job(&["-E", "-dI", SYSTEM_DEPENDENCIES], "ii"))?;
    let preprocessed = fs::map(&maker.file("ii")).ok()?;
    let all_headers = maker.headers_read_for("ii")?;
    let names = all_headers.iter().filter(|name| *name != PLACEHOLDER);
    let paths = Vec::from_iter(names.map(|name| dependency_file::path_of(text::bytes(name))));
    let texts: Vec<_> = paths.iter().map(|path| fs::map(path)).try_collect().ok()?;

    let headers = paths.iter().zip(texts.iter().map(|text| &**text));
    let clangs_own = pass.listed.job.value_after(RESOURCE_DIRECTORY);
    let checked = is_quiet
        .and_then(|()| hazards::check_headers(headers, clangs_own.map(Path::new)))
        .and_then(|()| hazards::check_pragmas(&preprocessed))
        .and_then(|()| match &preamble.first_header {
            Some(first) => first.check_read_once(&preprocessed),
            None => Ok(()),
        });
    let record = Record {
        outcome: match checked {
            Ok(()) => maker.precompile(&preprocessed, all_headers)?,
            Err(why) => Err(why),
        },
        lookups: maker.lookups(&paths, &texts, &preprocessed, start)?,
        stamps: Stamps::of_settled(paths, start)?,
    };
    Some((record, maker.file("pch")))
}

impl Maker<'_> {
    fn file(&self, suffix: &str) -> PathBuf {
        self.directory.join("preamble").with_extension(suffix)
    }

    /// The job that writes the file with a suffix, and beside it the headers that it has read.
    fn job(&self, options: &[&str], suffix: &str) -> Job {
        let mut words = options.iter().map(OsString::from).collect_vec();
        words.extend(words![OUTPUT, self.file(suffix)]);
        words.extend(words![DEPENDENCY_FILE, self.file(&format!("{suffix}.d"))]);
        words.extend(words![DEPENDENCY_TARGET, "preamble"]);
        self.pass.on_header(self.preamble, &self.file("h"), words)
    }

    /// A diagnostic would not be printed again when the preamble is used, so it refuses the preamble.
    fn run(&self, job: &Job) -> Option<Result<(), Refusal>> {
        let said = text::without_colours(&pass::run(job).ok()?.stderr);
        let line = said
            .lines()
            .find(|line| !line.starts_with(b"In file included from"));
        let refuse = |line: &[u8]| format!("its headers draw a diagnostic: {}", line.as_bstr());
        Some(line.map(refuse).map_or(Ok(()), Err))
    }

    fn headers_read_for(&self, suffix: &str) -> Option<Vec<OsString>> {
        let listed = fs::map(&self.file(&format!("{suffix}.d"))).ok()?;
        let names = dependency_file::prerequisites(&listed)
            .filter(|name| !name.ends_with(pass::HEADER_NAME.as_bytes()));
        Some(names.map(string::owned).collect())
    }

    fn precompile(
        &self,
        preprocessed: &[u8],
        all_headers: Vec<OsString>,
    ) -> Option<Result<Precompiled, Refusal>> {
        let renamed = Renamed::of(preprocessed);
        if let Some(name) = renamed.first().filter(|_| !self.pass.listed.emits_object()) {
            return Some(Err(format!(
                "{} is not reached by its full path, which bitcode could show unnoticed",
                name.display()
            )));
        }
        let before = children::time_used();
        if let Err(why) = self.run(&self.job(&PRECOMPILE, "pch"))? {
            return Some(Err(why));
        }
        let time_to_parse = children::time_used() - before;
        let is_for_gpu = self.pass.listed.tool == Tool::GpuCompiler;
        let order_to_restore = match self.compare_modules(is_for_gpu)? {
            Ok(order) => order,
            Err(why) => return Some(Err(why)),
        };
        Some(Ok(Precompiled {
            hash: text::hash([&*fs::map(&self.file("pch")).ok()?]),
            time_to_parse,
            all_headers,
            own_headers: self.headers_read_for("pch")?,
            renamed,
            order_to_restore,
            possible_gpu_variables: match is_for_gpu {
                true => BTreeSet::new(),
                false => hazards::possible_gpu_variables(preprocessed),
            },
        }))
    }

    /// Compiles the preamble alone in both ways, and returns the order that is to be restored.
    fn compare_modules(&self, is_for_gpu: bool) -> Option<Result<Vec<Initialiser>, Refusal>> {
        let module_of = |job: &Job| {
            self.run(job)?.ok()?;
            let text = fs::map(&self.file("ll")).ok()?;
            Some(Module::parse(&text.to_str_lossy()))
        };
        let plain = self.job(&COMPILE_TO_TEXT, "ll");
        let mut job = pass::with_preamble(&plain, &self.file("pch"), 0);
        *job.arguments.last_mut()? = fs::EMPTY_FILE.into();
        let precompiled = module_of(&job)?;
        if !is_for_gpu && !precompiled.has_order() {
            return Some(Ok(Vec::new()));
        }
        let plain = module_of(&plain)?;
        // The host's variables are checked in each object, since only those that are used show.
        if is_for_gpu && let Err(why) = precompiled.check_symbols(&plain) {
            return Some(Err(why));
        }
        Some(precompiled.order_to_restore(plain, !is_for_gpu))
    }

    fn lookups(
        &self,
        paths: &[PathBuf],
        texts: &[fs::Mapped],
        preprocessed: &[u8],
        start: SystemTime,
    ) -> Option<Lookups> {
        // Each file's directory, with the names that the file has in its directives.
        let texts = chain(texts.iter().map(|text| &**text), [&*self.preamble.header]);
        let files = chain(paths, [&self.preamble.place]);
        let directories = files.map(|file| Path::new(".").join(file.with_file_name("")));
        let mut written = directories.zip(texts.map(lookups::names_in)).collect_vec();
        let forced = self.pass.listed.values_of(Role::Header).map(text::bytes);
        written.push((".".into(), forced.collect()));
        let mut all = BTreeSet::from_iter(written.iter().flat_map(|(_, names)| names).copied());

        // A name that macros have put together could be from any file.
        let includes = preprocessed
            .split_str("\n")
            .filter(|line| line.starts_with(b"#include"));
        let included = includes.flat_map(lookups::names_in);
        let computed = included.filter(|name| all.insert(name)).collect_vec();

        let mut places = Vec::new();
        for directory in BTreeSet::from_iter(self.pass.search_path()) {
            places.extend(all.iter().map(|name| (directory, *name)));
        }
        for (directory, names) in &written {
            places.extend(chain(names, &computed).map(|name| (directory.as_path(), *name)));
        }
        Lookups::of(places.into_iter(), start)
    }
}
