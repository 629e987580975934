//! A launcher other than ccache cannot be made to store a complete dependency file, and on a hit no pass runs that
//! could log its headers. So the preprocessor is asked, and its answer is kept for as long as it would be the same.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bstr::ByteSlice;
use itertools::chain;
use serde::{Deserialize, Serialize};

use crate::cache::{Cache, DRIVER_JOBS};
use crate::driver::remembered;
use crate::lookups::Lookups;
use base::os::stamp::Stamps;
use base::text;
use wrapper::args::{Argument, INPUT_FILES, MACRO_DEFINITIONS, OptionIndex, SEARCH_DIRECTORIES};
use wrapper::dependencies::GpuPreprocessor;
use wrapper::settings::Variable;

#[derive(Serialize, Deserialize)]
struct RememberedHeaders {
    headers: Vec<OsString>,
    stamps: Stamps,
    lookups: Lookups,
}

pub fn of(source: &Path, preprocessor: &GpuPreprocessor, cache: Option<&Cache>) -> Vec<PathBuf> {
    let Some(cache) = cache else {
        return preprocessor.files_read(source);
    };
    let job = preprocessor.command(source);
    let key = remembered::key_of(&job);
    if let Some(entry) = cache.read::<RememberedHeaders>(DRIVER_JOBS, &key)
        && entry.stamps.are_current()
        && entry.lookups.are_current()
    {
        return entry.headers.into_iter().map(PathBuf::from).collect();
    }
    let since = SystemTime::now();
    let headers = preprocessor.files_read(source);
    let lines = as_directives(&preprocessor.arguments);
    let files = chain(headers.clone(), [job.program]).collect();
    if !headers.is_empty()
        && preprocessor.has_listed_all(source)
        && let Some(stamps) = Stamps::of_settled(files, since)
        && let Some(lookups) = Lookups::for_files(&headers, &[&lines], &search_path(preprocessor), since)
    {
        let headers = headers.iter().map(OsString::from).collect();
        cache.write(DRIVER_JOBS, &key, &RememberedHeaders { headers, stamps, lookups });
    }
    headers
}

/// A header's name may also come from `-D` or `-include`.
fn as_directives(arguments: &[Argument]) -> Vec<u8> {
    let mut lines = Vec::new();
    for (_, value) in OptionIndex::new(arguments).find(&[&INPUT_FILES[..], &MACRO_DEFINITIONS].concat()) {
        lines.extend([b"#include ", &text::bytes(value).replace("=", " ")[..], b"\n"].concat());
    }
    lines
}

fn search_path(preprocessor: &GpuPreprocessor) -> Vec<PathBuf> {
    let named = OptionIndex::new(&preprocessor.arguments).find(&SEARCH_DIRECTORIES);
    let named = named.into_iter().map(|(_, directory)| PathBuf::from(directory));
    chain!(named, Variable::IncludePath.paths(), Variable::CxxIncludePath.paths()).collect()
}
