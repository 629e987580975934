//! Precompiles a preamble, once it has shown that this is safe.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::first_header::PLACEHOLDER;
use super::hazards;
use super::lookups::{self, Lookups};
use super::module::{Initialiser, Module};
use super::pass::{self, Division, Pass};
use super::spelling::Renamed;
use crate::listing::job::{
    DEPENDENCY_FILE, DEPENDENCY_TARGET, OUTPUT, RESOURCE_DIRECTORY, SYSTEM_DEPENDENCIES,
};
use crate::listing::{Refusal, Tool, dependency_file};
use crate::os::stamp::Stamps;
use crate::os::{Job, children, fs, string, write};
use crate::text;

/// The header is not a real file, so its text must be inside the precompiled one.
const PRECOMPILE: [&str; 2] = ["-emit-pch", "-fmodules-embed-all-files"];

const COMPILE_TO_TEXT: [&str; 3] = ["-emit-llvm", "-disable-llvm-passes", "-w"];

/// What is known of a preamble, for as long as its headers stay as they are.
#[derive(Serialize, Deserialize)]
pub struct Made {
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

impl Made {
    pub fn is_current(&self) -> bool {
        self.stamps.are_current() && self.lookups.are_current()
    }
}

struct Maker<'a> {
    pass: &'a Pass<'a>,
    division: &'a Division,
    directory: &'a Path,
}

/// The precompiled file is left in `directory`. There is no result if trying again could give another.
pub fn make(pass: &Pass, division: &Division, directory: &Path) -> Option<(Made, PathBuf)> {
    let (maker, start) = (
        Maker {
            pass,
            division,
            directory,
        },
        SystemTime::now(),
    );
    write::file(&maker.file("h"), &division.header).ok()?;
    let said = maker
        .run(&maker.job(&["-E", "-dI", SYSTEM_DEPENDENCIES], "ii"))
        .ok()?;
    let preprocessed = fs::map(&maker.file("ii")).ok()?;
    let all_headers = maker.headers_read_for("ii")?;
    let paths = Vec::from_iter(
        all_headers
            .iter()
            .filter(|name| *name != PLACEHOLDER)
            .map(|name| dependency_file::path_of(name)),
    );
    let texts = paths
        .iter()
        .map(|path| fs::map(path).ok())
        .collect::<Option<Vec<_>>>()?;

    let named_texts = paths.iter().zip(texts.iter().map(|text| &**text));
    let clangs_own = pass
        .listed
        .job
        .value_after(RESOURCE_DIRECTORY)
        .map(Path::new);
    let checked = said
        .and_then(|()| hazards::check_headers(named_texts, clangs_own))
        .and_then(|()| hazards::check_pragmas(&preprocessed))
        .and_then(|()| match &division.first_header {
            Some(first) => first.check_read_once(&preprocessed),
            None => Ok(()),
        });
    let outcome = match checked {
        Ok(()) => maker.precompile(&preprocessed, all_headers)?,
        Err(why) => Err(why),
    };
    let lookups = maker.lookups(&paths, &texts, &preprocessed, start)?;
    let made = Made {
        stamps: Stamps::of_settled(paths, start)?,
        lookups,
        outcome,
    };
    Some((made, maker.file("pch")))
}

impl Maker<'_> {
    fn file(&self, suffix: &str) -> PathBuf {
        self.directory.join("preamble").with_extension(suffix)
    }

    /// The job that writes the file with a suffix, and beside it the headers that it has read.
    fn job(&self, options: &[&str], suffix: &str) -> Job {
        let (output, headers) = (self.file(suffix), self.file(&format!("{suffix}.d")));
        let mut words = Vec::from_iter(options.iter().map(OsStr::new));
        words.extend([
            OUTPUT.as_ref(),
            output.as_os_str(),
            DEPENDENCY_FILE.as_ref(),
            headers.as_os_str(),
        ]);
        words.extend([DEPENDENCY_TARGET, "preamble"].map(OsStr::new));
        self.pass.on_header(self.division, &self.file("h"), &words)
    }

    /// A diagnostic would not be printed again when the preamble is used, so the inner result refuses it.
    fn run(&self, job: &Job) -> Result<Result<(), Refusal>, ()> {
        let printed = pass::run(job).map_err(drop)?.stderr;
        let said = String::from_utf8_lossy(&anstream::adapter::strip_bytes(&printed).into_vec())
            .into_owned();
        Ok(
            match said
                .lines()
                .find(|line| !line.starts_with("In file included from"))
            {
                Some(line) => Err(format!("its headers draw a diagnostic: {line}")),
                None => Ok(()),
            },
        )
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
        if let Err(why) = self.run(&self.job(&PRECOMPILE, "pch")).ok()? {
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
            possible_gpu_variables: if is_for_gpu {
                BTreeSet::new()
            } else {
                hazards::possible_gpu_variables(preprocessed)
            },
        }))
    }

    /// Compiles the preamble alone in both ways, and returns the order that is to be restored.
    fn compare_modules(&self, is_for_gpu: bool) -> Option<Result<Vec<Initialiser>, Refusal>> {
        let module_of = |job: &Job| {
            self.run(job).ok()?.ok()?;
            Some(Module::parse(&String::from_utf8_lossy(
                &fs::map(&self.file("ll")).ok()?,
            )))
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
        let symbols = if is_for_gpu {
            precompiled.check_symbols(&plain)
        } else {
            Ok(())
        };
        Some(symbols.and_then(|()| precompiled.order_to_restore(plain, !is_for_gpu)))
    }

    fn lookups(
        &self,
        paths: &[PathBuf],
        texts: &[fs::Mapped],
        preprocessed: &[u8],
        start: SystemTime,
    ) -> Option<Lookups> {
        let directory_of = |path: &Path| Path::new(".").join(path.with_file_name(""));
        let texts = texts
            .iter()
            .map(|text| &**text)
            .chain([&self.division.header[..]]);
        let directories = paths
            .iter()
            .chain([&self.division.place])
            .map(|path| directory_of(path));
        let mut beside = Vec::from_iter(directories.zip(texts.map(lookups::names_in)));
        beside.push((
            ".".into(),
            self.pass
                .forced_headers()
                .map(OsStr::as_encoded_bytes)
                .collect(),
        ));
        // These are the names after macros have been expanded.
        let included = preprocessed
            .split(|&byte| byte == b'\n')
            .filter(|line| line.starts_with(b"#include"));
        let mut everywhere = BTreeSet::from_iter(included.flat_map(lookups::names_in));
        let written =
            BTreeSet::from_iter(beside.iter().flat_map(|(_, names)| names.iter().copied()));
        let computed = Vec::from_iter(everywhere.difference(&written).copied());
        beside
            .iter_mut()
            .for_each(|(_, names)| names.extend(&computed));
        everywhere.extend(written);

        let search_path = BTreeSet::from_iter(self.pass.search_path());
        let searched = search_path
            .iter()
            .flat_map(|directory| everywhere.iter().map(move |name| (*directory, *name)));
        let beside = beside.iter().flat_map(|(directory, names)| {
            names.iter().map(move |name| (directory.as_path(), *name))
        });
        Lookups::of(searched.chain(beside), start)
    }
}
