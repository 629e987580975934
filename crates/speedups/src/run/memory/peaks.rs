//! Remembers how much memory the jobs of each source have needed.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::cache::{Cache, PEAKS};
use crate::jobs::subject::{JobKind, Subject};
use base::os::fs;
use base::text;

const MOST_FOR_ONE_SOURCE: usize = 256;

/// A peak that is within this part of the remembered one is not worth a write.
const TOLERANCE: u64 = 20;

#[derive(Serialize, Deserialize)]
struct Peak {
    /// A hash of the result's name. One source may be compiled into several objects, with other macros.
    variant: String,
    pass: JobKind,
    target: Option<String>,
    bytes: u64,
}

pub struct Peaks<'a> {
    cache: &'a Cache,
    variant: String,
}

impl<'a> Peaks<'a> {
    pub fn new(cache: &'a Cache, result: &Path) -> Self {
        let variant = text::hash_of_args([result.as_os_str()]);
        Self { cache, variant }
    }

    /// Failing the same job, this takes the same target in another variant, and then any other target.
    pub fn expected(&self, subject: &Subject) -> Option<u64> {
        let peaks = self.read(&key(subject)?);
        let of_pass = peaks.iter().filter(|peak| peak.pass == subject.pass);
        let closeness = |peak: &&Peak| {
            let is_same_target = peak.target == subject.target;
            (is_same_target, peak.variant == self.variant, peak.bytes)
        };
        of_pass.max_by_key(closeness).map(|peak| peak.bytes)
    }

    /// With `is_partial`, the job may not have done all its work, so a higher peak from before stands.
    pub fn remember(&self, subject: &Subject, bytes: u64, is_partial: bool) {
        let Some(key) = key(subject) else { return };
        let mut peaks = self.read(&key);
        let new = Peak { variant: self.variant.clone(), pass: subject.pass, target: subject.target.clone(), bytes };
        let is_same = |old: &mut Peak| old.variant == new.variant && old.pass == new.pass && old.target == new.target;
        let before = peaks.extract_if(.., is_same).last().map_or(0, |peak| peak.bytes);
        if bytes.abs_diff(before) < before / TOLERANCE || is_partial && bytes < before {
            return;
        }
        peaks.insert(0, new);
        peaks.truncate(MOST_FOR_ONE_SOURCE);
        self.cache.write(PEAKS, &key, &peaks);
    }

    fn read(&self, key: &str) -> Vec<Peak> {
        self.cache.read(PEAKS, key).unwrap_or_default()
    }
}

fn key(subject: &Subject) -> Option<String> {
    Some(text::hash_of_args([fs::absolute(subject.file.as_ref()?)]))
}
