//! The jobs that are derived from one compiler pass, in order to make or use a preamble.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Output;

use super::first_header::FirstHeader;
use super::source::{Cut, Directive, Top};
use super::spelling;
use crate::listing::job::{EMIT_OBJECT, OUTPUT};
use crate::listing::{ListedJob, ListedOption, Refusal, Role, dependency_file, safety};
use crate::os::stamp::Stamp;
use crate::os::{Job, env, fs, process};
use crate::text;

/// The name under which clang sees a preamble's text. No such file is ever there.
pub const HEADER_NAME: &str = ".hipshim-preamble.h";

/// clang's driver makes every HIP pass start with this header.
const CLANGS_HEADER: &str = "__clang_hip_runtime_wrapper.h";

/// The options that say what a pass makes.
const ACTIONS: [&str; 3] = [EMIT_OBJECT, "-emit-llvm-bc", "-emit-llvm-uselists"];

pub struct Pass<'a> {
    pub listed: &'a ListedJob,
    pub source: &'a Path,
    pub top: Top,
    /// A hash of all but the source that decides what a preamble means.
    setting: String,
}

/// One way to divide a source into a preamble and the rest.
#[derive(PartialEq)]
pub struct Division {
    pub cut: Cut,
    /// If there is one, the preamble is the start of this header, and the cut is before all of the source.
    pub first_header: Option<FirstHeader>,
    pub header: Vec<u8>,
    /// Where clang is told that the header is.
    pub place: PathBuf,
    /// Sources that have the same key can use the same preamble.
    pub key: String,
}

impl Division {
    /// How many of the source's directives the preamble stands for, in whole or in part.
    pub fn reach(&self) -> usize {
        self.cut.directives + usize::from(self.first_header.is_some())
    }

    fn is_beside_source(&self) -> bool {
        !self.place.starts_with(fs::EMPTY_DIRECTORY)
    }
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
        let mut divisions = Vec::from_iter(self.top.cuts.iter().map(|&cut| {
            let directives = &self.top.directives[..cut.directives];
            self.division(cut, directives, self.top.header(cut))
        }));
        if let Some(first) = FirstHeader::of(self.source, &self.top) {
            let include = std::slice::from_ref(&first.include);
            let mut division = self.division(Cut::default(), include, first.preamble());
            division.first_header = Some(first);
            divisions.insert(1, division);
        }
        divisions.reverse();
        divisions
    }

    fn division(&self, cut: Cut, directives: &[Directive], header: Vec<u8>) -> Division {
        // Sources in different directories can share a preamble that takes nothing from beside them.
        let mut names = directives.iter().filter_map(Directive::quoted_name);
        let place = match names.any(|name| fs::exists(&spelling::beside(self.source, name))) {
            true => spelling::beside(self.source, HEADER_NAME.as_bytes()),
            false => Path::new(fs::EMPTY_DIRECTORY).join(HEADER_NAME),
        };
        let absolute = fs::absolute(&place);
        let [spelled, absolute] =
            [&place, &absolute].map(|path| path.as_os_str().as_encoded_bytes());
        Division {
            cut,
            first_header: None,
            key: text::hash([self.setting.as_bytes(), spelled, absolute, &header]),
            header,
            place,
        }
    }

    /// Whether a preamble that has read `headers` suits this source. Another source may have made it.
    pub fn check_suits(&self, division: &Division, headers: &[OsString]) -> Result<(), Refusal> {
        let headers = Vec::from_iter(headers.iter().map(|name| dependency_file::path_of(name)));
        if let Some(FirstHeader { path, .. }) = &division.first_header
            && headers.iter().any(|header| fs::same_file(header, path))
        {
            return Err(format!(
                "{} is included again by the header that it starts with",
                path.display()
            ));
        }
        // clang 15 names a directory as it has first met it, and a preamble is made without the source.
        let own = spelling::directory_of(self.source);
        let is_own = |directory: &&OsStr| fs::same_file(directory.as_ref(), own.as_ref());
        let mut of_headers =
            BTreeSet::from_iter(headers.iter().map(|header| spelling::directory_of(header)));
        of_headers.retain(is_own);
        if of_headers.is_empty() && !division.is_beside_source() {
            return Ok(());
        }
        let searched = self.search_path().into_iter();
        let searched = searched.map(|directory| spelling::without_last_slashes(directory.as_ref()));
        let mut others = searched.filter(|name| is_own(name) && *name != own).chain(
            of_headers
                .into_iter()
                .filter(|name| *name != dependency_file::as_listed(own)),
        );
        others.next().map_or(Ok(()), |other| {
            Err(format!(
                "the source's directory is spelled both {} and {}",
                own.display(),
                other.display()
            ))
        })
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

    pub fn has_only_clangs_header(&self, division: &Division) -> bool {
        division.reach() == 0 && self.forced_headers().all(|name| name == CLANGS_HEADER)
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

/// What a job has printed, if it has succeeded. The pass as it was listed has the right words for any error.
pub fn run(job: &Job) -> Result<Output, Refusal> {
    let ended = process::output(job).map_err(|error| error.to_string())?;
    if !ended.status.success() {
        log::debug!(
            "with a preamble: {}",
            String::from_utf8_lossy(&ended.stderr)
        );
        return Err("the compile has failed".into());
    }
    Ok(ended)
}

/// Whether an option names what one compile reads or writes, which a preamble does not depend on.
fn is_of_one_compile(option: &ListedOption) -> bool {
    matches!(option.role, Role::Plumbing | Role::CommandRecord)
}
