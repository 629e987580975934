//! The jobs that are derived from one compiler pass, in order to make or use a preamble.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::source::{Cut, Top};
use crate::listing::job::OUTPUT;
use crate::listing::{ListedJob, ListedOption, Role, safety};
use crate::os::stamp::Stamp;
use crate::os::{Job, env, fs, string};
use crate::text;

/// The name under which clang sees a preamble's text. No such file is ever there.
pub const HEADER_NAME: &str = ".hipshim-preamble.h";

/// The options that say what a pass makes.
const ACTIONS: [&str; 3] = ["-emit-obj", "-emit-llvm-bc", "-emit-llvm-uselists"];

pub struct Pass<'a> {
    pub listed: &'a ListedJob,
    pub source: &'a Path,
    pub top: Top,
    /// A hash of all but the source that decides what a preamble means.
    setting: String,
}

/// One way to divide a source into a preamble and the rest.
pub struct Division {
    pub cut: Cut,
    pub header: Vec<u8>,
    /// Where clang is told that the header is.
    pub place: PathBuf,
    /// Sources that have the same key can use the same preamble.
    pub key: String,
}

impl<'a> Pass<'a> {
    pub fn new(listed: &'a ListedJob, source: &'a Path, text: &[u8]) -> Self {
        let here = env::working_directory().unwrap_or_default();
        let is_relative = |option: ListedOption| {
            let path = Path::new(option.value);
            match option.role {
                Role::SearchPath => path.is_relative() && !option.value.is_empty(),
                Role::Header => path.is_relative() && fs::exists(path),
                _ => false,
            }
        };
        let mut words = vec![format!("{:?}", Stamp::of(&listed.job.program)).into()];
        words.extend(
            listed
                .options()
                .any(is_relative)
                .then(|| here.clone().into_os_string()),
        );
        words.extend(
            safety::variables_of_tools()
                .into_iter()
                .flat_map(|(name, value)| [name, value]),
        );
        let is_own_directory =
            |option: &ListedOption| option.role == Role::Directory && option.value == here;
        let shared = listed
            .options()
            .filter(|option| !is_of_one_compile(option) && !is_own_directory(option));
        words.extend(shared.flat_map(|option| option.words).cloned());
        Self {
            listed,
            source,
            top: Top::of(text),
            setting: text::hash_of_words(words.iter().map(OsString::as_os_str)),
        }
    }

    /// The longest preamble comes first.
    pub fn divisions(&self) -> Vec<Division> {
        let divide = |&cut: &Cut| {
            // Sources in different directories can share a preamble that takes nothing from beside them.
            let is_beside =
                |name: &[u8]| fs::exists(&self.source.with_file_name(string::borrowed(name)));
            let place = match self.top.quoted_names(cut).any(is_beside) {
                true => self.source.with_file_name(HEADER_NAME),
                false => Path::new(fs::EMPTY_DIRECTORY).join(HEADER_NAME),
            };
            let (header, absolute) = (self.top.header(cut), fs::absolute(&place));
            let [spelled, absolute] =
                [&place, &absolute].map(|path| path.as_os_str().as_encoded_bytes());
            let key = text::hash([self.setting.as_bytes(), spelled, absolute, &header]);
            Division {
                cut,
                header,
                place,
                key,
            }
        };
        self.top.cuts.iter().rev().map(divide).collect()
    }

    /// The directories in which headers are looked for.
    pub fn search_path(&self) -> Vec<&Path> {
        let options = self
            .listed
            .options()
            .filter(|option| option.role == Role::SearchPath && !option.value.is_empty());
        options.map(|option| Path::new(option.value)).collect()
    }

    /// The headers that options name.
    pub fn forced_headers(&self) -> impl Iterator<Item = &OsStr> {
        let options = self
            .listed
            .options()
            .filter(|option| option.role == Role::Header);
        options.map(|option| option.value)
    }

    /// The pass with other actions and files. `text` is the file that really holds the header.
    pub fn on_header(&self, division: &Division, text: &Path, words: &[&OsStr]) -> Job {
        let is_kept = |option: &ListedOption| {
            !is_of_one_compile(option) && !ACTIONS.iter().any(|action| option.words == [*action])
        };
        let mut job = Job::new(&self.listed.job.program, ["-cc1"]);
        job.arguments.extend(
            self.listed
                .options()
                .filter(is_kept)
                .flat_map(|option| option.words)
                .cloned(),
        );
        job.arguments.extend(words.iter().map(OsString::from));
        let remapping = [division.place.as_os_str(), text.as_os_str()].join(OsStr::new(";"));
        job.arguments.extend([
            "-remap-file".into(),
            remapping,
            "-x".into(),
            "hip".into(),
            division.place.clone().into(),
        ]);
        job
    }

    pub fn output(&self) -> &Path {
        self.listed
            .job
            .value_after(OUTPUT)
            .unwrap_or_default()
            .as_ref()
    }
}

/// A job that loads a precompiled preamble, and skips that many bytes of its source.
pub fn with_preamble(job: &Job, precompiled: &Path, bytes: usize) -> Job {
    let listed = ListedJob::new(job.clone());
    let kept = listed
        .options()
        .filter(|option| option.role != Role::Header);
    let mut arguments = Vec::from_iter(kept.flat_map(|option| option.words).cloned());
    let skip = (bytes > 0).then(|| format!("-preamble-bytes={bytes},1").into());
    arguments.splice(
        1..1,
        ["-include-pch".into(), precompiled.into()]
            .into_iter()
            .chain(skip),
    );
    Job {
        arguments,
        ..job.clone()
    }
}

/// Whether an option names what one compile reads or writes, which a preamble does not depend on.
fn is_of_one_compile(option: &ListedOption) -> bool {
    matches!(option.role, Role::Plumbing | Role::CommandRecord)
}
