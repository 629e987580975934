//! Compiles a test kernel with some options, plainly and through the speed-ups, in a directory of its own.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use base::error::{Error, Result};
use base::os::{Job, env, fs, process, write};
use bstr::ByteSlice;
use speedups::run::stats::StatsLine;
use wrapper::exec::cannot_run;
use wrapper::session::Session;
use wrapper::settings::Variable;

use crate::doctor::test_build::{TRIAL_COMMAND, own_program};

const NO_RUNTIME_HEADERS: &str = "-nogpuinc";
const WITH_RUNTIME: &str = "#include <hip/hip_runtime.h>\n#include \"code.h\"\n";
/// What a kernel needs of the runtime's headers. It compiles in a twentieth of their time.
const WITHOUT_RUNTIME: &str = r#"#include <stddef.h>
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, size_t, void *);
#include "code.h"
"#;
const KERNEL: &str = r#"#ifdef __HIP_DEVICE_COMPILE__
#include "gpu.h"
#else
#define FACTOR 1
#endif
static __device__ __attribute__((noinline)) float scaled(float x) { return x * FACTOR / 3; }
extern "C" __global__ void hipshim_doctor(float *x) { *x = scaled(x[1]) + x[2] * x[3]; }
"#;

/// A header with its new text. The first two make the usual kernel.
pub type Header = (&'static str, &'static str);
pub const USUAL: [Header; 2] = [("code.h", KERNEL), ("gpu.h", "#define FACTOR 5\n")];
pub const GPU_ONLY_CHANGE: [Header; 1] = [("gpu.h", "#define FACTOR 77\n")];
pub const NO_KERNEL: [Header; 1] = [("code.h", "__device__ int twice(int x) { return 2 * x; }\n")];

#[derive(Clone, Copy)]
enum Way {
    Plain,
    Fast,
    Cached,
}

#[derive(Clone)]
pub struct Trial {
    /// This program again, which acts as hipcc.
    pub program: PathBuf,
    pub directory: PathBuf,
    pub options: Vec<OsString>,
    /// Whether the trial itself leaves out the runtime's headers, to save time.
    pub is_light: bool,
    pub cache: Option<PathBuf>,
    /// sccache's server would outlive our temporary directory.
    pub cache_has_server: bool,
    pub flagset: Option<PathBuf>,
}

/// All that a compile shows.
#[derive(PartialEq)]
struct Results {
    has_succeeded: bool,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    files: BTreeMap<PathBuf, Vec<u8>>,
}

pub enum Agreement {
    Same,
    /// The plain compile fails, and says this.
    Rejected(String),
    /// Two plain compiles differ from each other.
    Unsteady,
    /// The speed-ups give another result under this setting.
    Different(&'static str),
}

impl Trial {
    pub fn new(session: &Session, options: Vec<OsString>, directory: &Path) -> Result<Self> {
        let launcher = session.launcher()?.filter(|launcher| launcher.is_cache());
        Ok(Self {
            program: own_program()?,
            directory: directory.into(),
            options,
            is_light: false,
            cache: launcher.map(|launcher| launcher.program.clone()).or_else(|| env::which("ccache")),
            cache_has_server: launcher.is_some_and(|launcher| launcher.has_server()),
            flagset: None,
        })
    }

    pub fn source(&self) -> PathBuf {
        self.directory.join("doctor.hip")
    }

    pub fn arguments(&self) -> Vec<OsString> {
        let mut args = self.options.clone();
        if self.is_light {
            args.push(NO_RUNTIME_HEADERS.into());
        }
        args.extend(base::text::os_strings!["-cuid=doctor", "-c", self.source(), "-o", "doctor.o"]);
        args
    }

    /// Makes some edits, and then compiles in each way. The second time in one way uses what the first has stored.
    pub fn compare(&self, edits: &[Header]) -> Result<Agreement> {
        let lacks_runtime = self.arguments().contains(&NO_RUNTIME_HEADERS.into());
        let source = if lacks_runtime { WITHOUT_RUNTIME } else { WITH_RUNTIME };
        for (name, text) in edits.iter().chain([&("doctor.hip", source)]) {
            let file = self.directory.join(name);
            write::file(&file, text).map_err(Error::file("write", &file))?;
        }
        let plain = self.compile(Way::Plain)?;
        if !plain.has_succeeded {
            let said = plain.stderr.to_str_lossy();
            return Ok(Agreement::Rejected(said.replace(&format!("{}/", self.directory.display()), "")));
        }
        let mut ways = vec![(Way::Fast, "HIPSHIM_FAST=1"); 2];
        if self.cache.is_some() {
            ways.extend([(Way::Cached, "HIPSHIM_FAST=1 and the cache"); 2]);
        }
        for (way, setting) in ways {
            if self.compile(way)? != plain {
                let is_steady = self.compile(Way::Plain)? == plain;
                return Ok(if is_steady { Agreement::Different(setting) } else { Agreement::Unsteady });
            }
        }
        Ok(Agreement::Same)
    }

    /// The statistics that the jobs of all compiles so far have reported.
    pub fn statistics(&self) -> Vec<StatsLine> {
        let text = fs::read_text(&self.directory.join("stats")).unwrap_or_default();
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    fn compile(&self, way: Way) -> Result<Results> {
        let outputs = self.directory.join("outputs");
        write::create_dir(&outputs).map_err(Error::file("make", &outputs))?;
        let mut job = self.job(way);
        job.directory.clone_from(&outputs);
        let ended = process::output(&job).map_err(|error| cannot_run(&job.program, &error))?;
        let mut files = BTreeMap::new();
        for file in fs::entries(&outputs) {
            let bytes = fs::map(&file).map(|bytes| bytes.to_vec()).unwrap_or_default();
            files.insert(file, bytes);
        }
        write::remove_dir_all(&outputs).map_err(Error::file("remove", &outputs))?;
        Ok(Results { has_succeeded: ended.status.success(), stdout: ended.stdout, stderr: ended.stderr, files })
    }

    fn job(&self, way: Way) -> Job {
        let mut job = Job::new(&self.program, [TRIAL_COMMAND, ""]);
        job.add_arguments(self.arguments());
        let is_fast = !matches!(way, Way::Plain);
        for variable in [Variable::Fast, Variable::Jobs, Variable::Pch, Variable::Reuse] {
            job.add_variable(variable.name(), if is_fast { "on" } else { "off" });
        }
        let cache = self.cache.clone().filter(|_| matches!(way, Way::Cached));
        job.add_variable(Variable::Launcher.name(), cache.unwrap_or("none".into()));
        job.add_variable(Variable::Stats.name(), self.directory.join(if is_fast { "stats" } else { "plain-stats" }));
        job.add_variable(Variable::CacheDirectory.name(), self.directory.join("store"));
        job.add_variable(Variable::CcacheDirectory.name(), self.directory.join("ccache"));
        // The headers are brand new, and the test kernel is of no use to anyone else.
        job.add_variable("CCACHE_SLOPPINESS", "include_file_ctime,include_file_mtime");
        job.add_variable("CCACHE_REMOTE_STORAGE", "");
        job.add_variable(Variable::Remote.name(), "none");
        job.variables.push((Variable::Verbose.name(), None));
        if !self.cache_has_server {
            job.add_variable(Variable::TemporaryDirectory.name(), &self.directory);
        }
        if let Some(flagset) = &self.flagset {
            job.add_variable(Variable::Flagset.name(), flagset);
        }
        job
    }
}
