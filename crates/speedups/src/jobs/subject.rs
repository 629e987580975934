//! What a job works on. Statistics and remembered peaks of memory are kept by this.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::driver::{DriverJob, Tool};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobKind {
    Host,
    Gpu,
    Link,
    /// A job that only packs what others have made.
    #[default]
    Bundle,
    /// A command that is not split.
    Whole,
}

#[derive(Clone, Debug, Default)]
pub struct Subject {
    /// The source, or the result of a job that has no single source.
    pub file: Option<PathBuf>,
    pub pass: JobKind,
    pub target: Option<String>,
}

impl Subject {
    pub fn of(listed: &DriverJob) -> Self {
        Self {
            file: listed.source().map(PathBuf::from),
            pass: match listed.tool {
                Tool::HostCompiler => JobKind::Host,
                Tool::GpuCompiler => JobKind::Gpu,
                Tool::Linker | Tool::LinkerWrapper | Tool::Other => JobKind::Link,
                Tool::Assembler | Tool::Bundler | Tool::Packager => JobKind::Bundle,
            },
            target: listed.gpu(),
        }
    }
}
