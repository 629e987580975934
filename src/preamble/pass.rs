//! The jobs that are derived from one compiler pass, in order to make or use a preamble.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Output;

use bstr::ByteSlice;
use itertools::{Itertools, chain};

use super::first_header::FirstHeader;
use super::source::{Bounds, Directive, Prologue};
use super::spelling;
use crate::dependencies::file as dependency_file;
use crate::listing::job::{EMIT_OBJECT, OUTPUT};
use crate::listing::{ListedJob, ListedOption, Refusal, Role, safety};
use crate::os::stamp::Stamp;
use crate::os::{Job, env, fs, process};
use crate::text::{self, words};

/// The name under which clang sees a preamble's text. No such file is ever there.
pub const HEADER_NAME: &str = ".hipshim-preamble.h";

/// clang's driver makes every HIP pass start with this header.
const CLANGS_HEADER: &str = "__clang_hip_runtime_wrapper.h";

/// The options that say what a pass makes.
const ACTIONS: [&str; 3] = [EMIT_OBJECT, "-emit-llvm-bc", "-emit-llvm-uselists"];

pub struct Pass<'a> {
    pub listed: &'a ListedJob,
    pub source: &'a Path,
    pub prologue: Prologue,
    /// A hash of all but the source that decides what a preamble means.
    setting: String,
}

/// A start of a source that could be precompiled.
#[derive(PartialEq)]
pub struct Preamble {
    pub bounds: Bounds,
    /// If there is one, the preamble is the start of this header, and its bounds hold none of the source.
    pub first_header: Option<FirstHeader>,
    pub header: Vec<u8>,
    /// Where clang is told that the header is.
    pub place: PathBuf,
    /// Sources that have the same key can use the same preamble.
    pub key: String,
}

impl Preamble {
    /// How many of the source's directives the preamble stands for, in whole or in part.
    pub fn reach(&self) -> usize {
        self.bounds.directives + usize::from(self.first_header.is_some())
    }

    fn is_beside_source(&self) -> bool {
        !self.place.starts_with(fs::EMPTY_DIRECTORY)
    }
}

impl<'a> Pass<'a> {
    pub fn new(listed: &'a ListedJob, source: &'a Path, text: &[u8]) -> Self {
        let here = env::working_directory();
        let is_relative = |option: ListedOption| {
            let path = Path::new(option.value);
            match option.role {
                Role::SearchPath => path.is_relative() && !option.value.is_empty(),
                Role::Header => path.is_relative() && fs::exists(path),
                _ => false,
            }
        };
        let mut words = words![format!("{:?}", Stamp::of(&listed.job.program))];
        if listed.options().any(is_relative) {
            words.push(here.clone().into());
        }
        words.extend(safety::variables_of_tools());
        let shared = listed.without(|option| {
            is_of_one_compile(option) || option.role == Role::Directory && option.value == here
        });
        Self {
            listed,
            source,
            prologue: Prologue::of(text),
            setting: text::hash_of_words(chain(words, shared.arguments)),
        }
    }

    /// The longest preamble comes first.
    pub fn candidates(&self) -> Vec<Preamble> {
        let mut candidates = Vec::from_iter(self.prologue.ends.iter().map(|&bounds| {
            let directives = &self.prologue.directives[..bounds.directives];
            self.preamble(bounds, directives, self.prologue.header(bounds))
        }));
        if let Some(first) = FirstHeader::of(self.source, &self.prologue) {
            let include = std::slice::from_ref(&first.include);
            let mut preamble = self.preamble(Bounds::default(), include, first.preamble());
            preamble.first_header = Some(first);
            candidates.insert(1, preamble);
        }
        candidates.reverse();
        candidates
    }

    fn preamble(&self, bounds: Bounds, directives: &[Directive], header: Vec<u8>) -> Preamble {
        // Sources in different directories can share a preamble that takes nothing from beside them.
        let mut names = directives.iter().filter_map(Directive::quoted_name);
        let place = match names.any(|name| fs::exists(&spelling::beside(self.source, name))) {
            true => spelling::beside(self.source, HEADER_NAME.as_bytes()),
            false => Path::new(fs::EMPTY_DIRECTORY).join(HEADER_NAME),
        };
        let absolute = fs::absolute(&place);
        let [spelled, absolute] = [&place, &absolute].map(text::bytes);
        Preamble {
            bounds,
            first_header: None,
            key: text::hash([self.setting.as_bytes(), spelled, absolute, &header]),
            header,
            place,
        }
    }

    /// Whether a preamble that has read `headers` suits this source. Another source may have made it.
    pub fn check_suits(&self, preamble: &Preamble, headers: &[OsString]) -> Result<(), Refusal> {
        let names = headers.iter().map(text::bytes);
        let headers = names.map(dependency_file::path_of).collect_vec();
        if let Some(FirstHeader { path, .. }) = &preamble.first_header
            && headers.iter().any(|header| fs::same_file(header, path))
        {
            let path = path.display();
            return Err(format!(
                "{path} is included again by the header that it starts with"
            ));
        }
        // clang 15 names a directory as it has first met it, and a preamble is made without the source.
        let own = spelling::directory_of(self.source);
        let is_own = |directory: &&OsStr| fs::same_file(directory.as_ref(), own.as_ref());
        let of_headers = headers.iter().map(|header| spelling::directory_of(header));
        let of_headers = of_headers.sorted().dedup().filter(is_own).collect_vec();
        if of_headers.is_empty() && !preamble.is_beside_source() {
            return Ok(());
        }
        let searched = self.search_path().map(spelling::without_last_slashes);
        let mut others = chain(
            searched.filter(|name| is_own(name) && *name != own),
            of_headers
                .into_iter()
                .filter(|name| *name != dependency_file::as_listed(own)),
        );
        others.next().map_or(Ok(()), |other| {
            let (own, other) = (own.display(), other.display());
            Err(format!(
                "the source's directory is spelled both {own} and {other}"
            ))
        })
    }

    /// The directories in which headers are looked for.
    pub fn search_path(&self) -> impl Iterator<Item = &Path> {
        let values = self.listed.values_of(Role::SearchPath);
        values.filter(|value| !value.is_empty()).map(Path::new)
    }

    pub fn has_only_clangs_header(&self, preamble: &Preamble) -> bool {
        let mut forced = self.listed.values_of(Role::Header);
        preamble.reach() == 0 && forced.all(|name| name == CLANGS_HEADER)
    }

    /// The pass with other actions and files. `text` is the file that really holds the header.
    pub fn on_header(&self, preamble: &Preamble, text: &Path, words: Vec<OsString>) -> Job {
        let mut job = self.listed.without(|option| {
            is_of_one_compile(option) || ACTIONS.iter().any(|action| option.words == [*action])
        });
        job.arguments.insert(0, "-cc1".into());
        job.add_arguments(words);
        let remapping = words![&preamble.place, text].join(OsStr::new(";"));
        job.add_arguments(words!["-remap-file", remapping]);
        job.add_arguments(words!["-x", "hip", &preamble.place]);
        job
    }

    pub fn output(&self) -> &Path {
        Path::new(self.listed.job.value_after(OUTPUT).unwrap_or_default())
    }
}

/// A job that loads a precompiled preamble, and skips that many bytes of its source.
pub fn with_preamble(job: &Job, precompiled: &Path, bytes: usize) -> Job {
    let mut job = ListedJob::new(job.clone()).without(|option| option.role == Role::Header);
    let mut own = words!["-include-pch", precompiled];
    own.extend((bytes > 0).then(|| format!("-preamble-bytes={bytes},1").into()));
    job.arguments.splice(1..1, own);
    job
}

/// What a job has printed, if it has succeeded. The pass as it was listed has the right words for any error.
pub fn run(job: &Job) -> Result<Output, Refusal> {
    let ended = process::output(job).map_err(|error| error.to_string())?;
    if !ended.status.success() {
        log::debug!("with a preamble: {}", ended.stderr.as_bstr());
        return Err("the compile has failed".into());
    }
    Ok(ended)
}

/// Whether an option names what one compile reads or writes, which a preamble does not depend on.
fn is_of_one_compile(option: &ListedOption) -> bool {
    matches!(option.role, Role::Plumbing | Role::CommandRecord)
}
