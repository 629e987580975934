//! A launcher other than ccache cannot be made to store a complete dependency file, and on a hit no pass runs that
//! could log its headers. So they are found by preprocessing, and remembered for as long as none of them changes.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use itertools::chain;
use serde::{Deserialize, Serialize};

use crate::listing::remembered;
use crate::store::{LISTINGS, Store};
use base::error::Result;
use base::os::stamp::Stamps;
use wrapper::dependencies::Dependencies;

#[derive(Serialize, Deserialize)]
struct RememberedHeaders {
    headers: Vec<OsString>,
    stamps: Stamps,
}

pub fn of(source: &Path, dependencies: &Dependencies, store: Option<&Store>) -> Result<Vec<PathBuf>> {
    let Some(store) = store else {
        return dependencies.preprocess_for_gpus(source);
    };
    let job = dependencies.gpu_preprocessor(source);
    let key = remembered::key_of(&job);
    if let Some(entry) = store.read::<RememberedHeaders>(LISTINGS, &key)
        && entry.stamps.are_current()
    {
        return Ok(entry.headers.into_iter().map(PathBuf::from).collect());
    }
    let since = SystemTime::now();
    let headers = dependencies.preprocess_for_gpus(source)?;
    let files = chain(headers.clone(), [source.into(), job.program]);
    if let Some(stamps) = Stamps::of_settled(files.collect(), since) {
        let headers = headers.iter().map(OsString::from).collect();
        store.write(LISTINGS, &key, &RememberedHeaders { headers, stamps });
    }
    Ok(headers)
}
