//! The jobs that are derived from one compiler pass, in order to make or use a precompiled header.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use itertools::chain;

use crate::driver::{DriverJob, JobOption, Role, safety};
use base::os::stamp::Stamp;
use base::os::{Job, env, fs};
use base::text::{self, os_strings};

/// The name under which clang sees a precompiled header's text. No such file is ever there.
pub const HEADER_NAME: &str = ".hipshim-pch";

/// clang's driver makes every HIP pass start with this header.
const CLANGS_HEADER: &str = "__clang_hip_runtime_wrapper.h";

/// That header defines `__cxa_pure_virtual`, and then `__cxa_deleted_virtual`. From a precompiled header, clang emits
/// them in the order of their names. So the second gets a name that sorts after the first, and keeps its symbol.
const CLANGS_HEADER_IN_ORDER: &str = "\
#pragma redefine_extname __cxa_pure_virtual_then_deleted __cxa_deleted_virtual
#define __cxa_deleted_virtual __cxa_pure_virtual_then_deleted
#include \"__clang_hip_runtime_wrapper.h\"
#undef __cxa_deleted_virtual
";

pub struct Pass {
    pub job: DriverJob,
    /// A hash of everything but the source that decides what a precompiled header means.
    pub hash: String,
}

impl Pass {
    pub fn new(job: DriverJob) -> Self {
        // Only this machine can load the header, and only with this very build of clang.
        let mut parts = os_strings![format!("{:?}", Stamp::of(&job.job.program))];
        if job.values_of(Role::SearchPath).any(|path| Path::new(path).is_relative() && !path.is_empty()) {
            parts.push(env::working_directory().into());
        }
        parts.extend(safety::variables_of_tools());
        let hash = text::hash_of_args(chain(parts, job.without(is_of_one_compile).arguments));
        Self { job, hash }
    }

    /// The text that stands for clang's own header. There is none if the pass does not start with that.
    pub fn base_text(&self) -> Option<&'static str> {
        let first = self.job.values_of(Role::Header).next()?;
        (first == CLANGS_HEADER).then_some(CLANGS_HEADER_IN_ORDER)
    }

    /// Such a header is read before the source's first line, and so none of the source's lines can be precompiled.
    pub fn forces_other_header(&self) -> bool {
        self.job.values_of(Role::Header).count() > usize::from(self.base_text().is_some())
    }

    /// The pass with another action and other files. It reads `text` under the name `place`.
    pub fn on_text(&self, text: &Path, place: &Path, args: Vec<OsString>) -> Job {
        let mut job = self.job.without(|option| is_of_one_compile(option) || option.is_action());
        job.arguments.insert(0, "-cc1".into());
        job.add_arguments(args);
        job.add_arguments(os_strings![
            "-remap-file",
            os_strings![place, text].join(OsStr::new(";")),
            "-x",
            "hip",
            place
        ]);
        job
    }
}

/// Whether a path is that of the text which hipshim has precompiled, and not of a real header.
pub fn is_own_file(path: &Path) -> bool {
    text::contains(path, HEADER_NAME)
}

/// Where clang is told that one part of a precompiled header is.
pub fn place_of(part: &str) -> PathBuf {
    Path::new(fs::EMPTY_DIRECTORY).join(format!("{HEADER_NAME}-{part}"))
}

/// A job that no longer reads clang's own header by itself.
pub fn without_clangs_header(job: &Job) -> Job {
    DriverJob::new(job.clone()).without(|option| option.role == Role::Header && option.value == CLANGS_HEADER)
}

/// A job that loads a precompiled header, and skips that many bytes of its source.
pub fn with_pch(job: &Job, precompiled: &Path, bytes: usize) -> Job {
    let mut job = without_clangs_header(job);
    let mut own = os_strings!["-include-pch", precompiled];
    own.extend((bytes > 0).then(|| format!("-preamble-bytes={bytes},1").into()));
    job.arguments.splice(1..1, own);
    job
}

/// Whether an option belongs to one compile, so that a precompiled header does not depend on it.
fn is_of_one_compile(option: &JobOption) -> bool {
    matches!(option.role, Role::Plumbing | Role::CommandRecord)
        || option.role == Role::Header && option.value != CLANGS_HEADER
}
