//! Makes a precompiled header, and checks that it gives the same code as its text.
//!
//! Clang's own header is precompiled by itself, as the base, and the source's lines on top of that. Many precompiled
//! headers share one base, and the definitions of each part stay in their order.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::pass::{self, HEADER_NAME, Pass};
use super::toolchain;
use crate::Refusal;
use crate::driver::Role;
use crate::driver::job::{DEPENDENCY_FILE, DEPENDENCY_TARGET, EMIT_UNOPTIMISED_IR, OUTPUT, SYSTEM_DEPENDENCIES};
use crate::ir::IrHash;
use crate::lookups::Lookups;
use base::os::stamp::Stamps;
use base::os::{Job, fs, process, string, write};
use base::text::{self, os_strings};
use wrapper::dependencies::file as dependency_file;

/// clang then prints its own command, which names the text too.
const CRASH_REPORT: &str = "Stack dump:";
/// The text is not a real file, so it must be inside the precompiled one. The cache changes its files' times.
const PRECOMPILE: [&str; 3] = ["-emit-pch", "-fmodules-embed-all-files", "-fno-pch-timestamp"];

/// What is known of a precompiled header, for as long as its headers stay as they are.
#[derive(Serialize, Deserialize)]
pub struct PchRecord {
    stamps: Stamps,
    lookups: Lookups,
    pub outcome: Result<Precompiled, Refusal>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Precompiled {
    /// The hash of the file's contents.
    pub hash: String,
    /// The same for the base that it loads.
    pub base_hash: Option<String>,
    /// How much less CPU time its load takes than the parse of its text.
    pub saving: Duration,
    /// Its headers as a dependency file lists them, with those of the system and without.
    pub all_headers: Vec<OsString>,
    pub own_headers: Vec<OsString>,
}

impl PchRecord {
    /// A refusal that no header has caused.
    pub fn refused(why: Refusal) -> Self {
        Self { stamps: Stamps::default(), lookups: Lookups::default(), outcome: Err(why) }
    }

    pub fn is_current(&self) -> bool {
        self.stamps.are_current() && self.lookups.are_current()
    }
}

enum Failure {
    /// It lasts for as long as the headers stay as they are.
    Permanent(Refusal),
    /// It may be gone next time, as a crash or a full disk may.
    Transient,
}

impl From<io::Error> for Failure {
    fn from(_: io::Error) -> Self {
        Self::Transient
    }
}

pub struct Maker<'a> {
    pub pass: &'a Pass,
    /// The source's lines, which are none for the base.
    pub lines: &'a [u8],
    pub base: Option<(&'a Path, &'a Precompiled)>,
    pub directory: &'a Path,
}

impl Maker<'_> {
    /// The precompiled file is left at `result`. There is no record if trying again could give another.
    pub fn make(&self) -> Option<PchRecord> {
        let start = SystemTime::now();
        let mut options = EMIT_UNOPTIMISED_IR.to_vec();
        options.push(SYSTEM_DEPENDENCIES);
        let parsed = self.run(&self.job(self.lines, "source", &options, "plain").ok()?);
        let all_headers = self.headers_read_for("plain").ok()?;
        let paths = Vec::from_iter(all_headers.iter().map(|name| dependency_file::path_of(text::bytes(name))));
        let made = match (parsed, toolchain::check_headers(&self.pass.job, &paths)) {
            (Err(Failure::Transient), _) => return None,
            (_, Err(why)) => Err(Failure::Permanent(why)),
            (parsed, Ok(())) => parsed.and_then(|time_to_parse| self.precompile(all_headers, time_to_parse)),
        };
        let outcome = match made {
            Ok(precompiled) => Ok(precompiled),
            Err(Failure::Permanent(why)) => Err(why),
            Err(Failure::Transient) => return None,
        };
        Some(PchRecord { outcome, lookups: self.lookups(&paths, start)?, stamps: Stamps::of_settled(paths, start)? })
    }

    pub fn result(&self) -> PathBuf {
        self.directory.join("precompiled")
    }

    fn precompile(&self, all_headers: Vec<OsString>, time_to_parse: Duration) -> Result<Precompiled, Failure> {
        let job = match (self.base, self.pass.base_text()) {
            (Some((base, _)), _) => {
                pass::with_pch(&self.job(self.lines, "lines", &PRECOMPILE, "precompiled")?, base, 0)
            }
            (None, Some(text)) => {
                pass::without_clangs_header(&self.job(text.as_bytes(), "base", &PRECOMPILE, "precompiled")?)
            }
            (None, None) => self.job(self.lines, "lines", &PRECOMPILE, "precompiled")?,
        };
        self.run(&job)?;
        let loading = pass::with_pch(&self.job(b"", "source", &EMIT_UNOPTIMISED_IR, "loaded")?, &self.result(), 0);
        let time_to_load = self.run(&loading)?;
        let [plain, loaded] = ["plain", "loaded"].map(|name| fs::map(&self.directory.join(name)));
        if IrHash::without_source_locations(&plain?) != IrHash::without_source_locations(&loaded?) {
            return Err(Failure::Permanent(Refusal::PchChangesCode));
        }
        let mut own = BTreeSet::from_iter(self.headers_read_for("precompiled")?);
        own.extend(self.base.iter().flat_map(|(_, base)| base.own_headers.clone()));
        Ok(Precompiled {
            hash: text::hash([&*fs::map(&self.result())?]),
            base_hash: self.base.map(|(_, base)| base.hash.clone()),
            saving: time_to_parse.saturating_sub(time_to_load),
            own_headers: all_headers.iter().filter(|name| own.contains(*name)).cloned().collect(),
            all_headers,
        })
    }

    /// The job that compiles `text` as a `part` of the precompiled header. It writes `output`, and beside it the
    /// headers read.
    fn job(&self, text: &[u8], part: &str, options: &[&str], output: &str) -> io::Result<Job> {
        let output = self.directory.join(output);
        write::file(&output.with_extension("h"), text)?;
        let mut args = options.iter().map(OsString::from).collect_vec();
        args.extend(os_strings![
            OUTPUT,
            &output,
            DEPENDENCY_FILE,
            output.with_extension("d"),
            DEPENDENCY_TARGET,
            "pch"
        ]);
        Ok(self.pass.on_text(&output.with_extension("h"), &pass::place_of(part), args))
    }

    /// Returns the job's CPU time. A diagnostic would not be printed again when the precompiled header is used.
    fn run(&self, job: &Job) -> Result<Duration, Failure> {
        let (ended, time) = process::timed_output(job)?;
        let said = text::without_colours(&ended.stderr);
        let is_about_text = said.contains_str(HEADER_NAME) && !said.contains_str(CRASH_REPORT);
        if !ended.status.success() && !is_about_text {
            return Err(Failure::Transient);
        }
        match said.lines().find(|line| !line.starts_with(b"In file included from")) {
            Some(line) => Err(Failure::Permanent(Refusal::HeadersWarn(line.as_bstr().to_string()))),
            None => Ok(time),
        }
    }

    fn headers_read_for(&self, output: &str) -> io::Result<Vec<OsString>> {
        let listed = fs::map(&self.directory.join(output).with_extension("d"))?;
        let names = dependency_file::prerequisites(&listed).filter(|name| !name.contains_str(HEADER_NAME));
        Ok(names.map(string::owned).collect())
    }

    fn lookups(&self, headers: &[PathBuf], start: SystemTime) -> Option<Lookups> {
        let directories = self.pass.job.values_of(Role::SearchPath).filter(|path| !path.is_empty());
        // The source's own lines look beside the source, and `Chooser` has checked that nothing is there.
        let texts = [self.pass.base_text().unwrap_or_default().as_bytes(), self.lines];
        Lookups::for_files(headers, &texts, &directories.map(PathBuf::from).collect_vec(), start)
    }
}
