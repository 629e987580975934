//! Builds and starts a test program. If that fails, it looks for the setting that causes the failure.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use itertools::{Itertools, chain};

use super::findings::{Findings, quoted};
use super::hidden_options;
use base::error::{Error, Result};
use base::os::write::{self, Scratch};
use base::os::{Job, env, fs, process};
use speedups::jobs::{Requested, Work};
use wrapper::exec::cannot_run;
use wrapper::install::RUNTIME_LIBRARY;
use wrapper::session::{Invocation, Session};
use wrapper::settings::Variable::{self, *};
use wrapper::settings::{Settings, Source};

/// It launches nothing unless it is given arguments, so it can be started without a GPU.
const KERNEL: &str = "#include <hip/hip_runtime.h>
__global__ void hipshim_doctor(float *x) { x[threadIdx.x] = sinf(x[threadIdx.x]); }
int main(int count, char **) { if (count > 1) hipLaunchKernelGGL(hipshim_doctor, 1, 1, 0, 0, nullptr); }
";

/// Newer C++ libraries check indexes in unoptimised builds, by calling a host function.
const KERNEL_WITH_LIBRARY: &str = "#include <hip/hip_runtime.h>
#include <array>
__global__ void hipshim_doctor(int *x) { const std::array<int, 2> pair{1, 2}; *x = pair[*x]; }
";

/// The settings that can break a compile, the likeliest first.
#[rustfmt::skip]
const SUSPECTS: [Variable; 22] = [
    CompileAppend, LinkAppend, IncludePath, CxxIncludePath, LibraryPath, ClangEdits, Targets, Launcher, Jobs, Pch,
    Reuse, Fast, Gcc, Flagset, Disable, Profile, HccCompat, DeviceLibPath, HipDeviceLibPath, ClangPath, HipPath, RocmPath,
];

/// The hidden command that runs hipcc as if the config file lacked the settings that its first argument lists.
pub const TRIAL_COMMAND: &str = "doctors-trial";

struct TestBuild<'a> {
    /// This program again, which acts as hipcc so that it splits and caches as a build would.
    program: PathBuf,
    directory: &'a Path,
    settings: &'a Settings,
    has_server: bool,
}

impl Findings {
    pub(super) fn try_a_build(&mut self, session: &Session) -> Result<()> {
        let scratch = Scratch::new()?;
        for (name, source) in [("doctor.hip", KERNEL), ("library.hip", KERNEL_WITH_LIBRARY)] {
            let path = scratch.path().join(name);
            write::file(&path, source).map_err(Error::file("write", &path))?;
        }
        let test = TestBuild {
            program: own_program()?,
            directory: scratch.path(),
            settings: &session.settings,
            has_server: session.launcher()?.is_some_and(|launcher| launcher.has_server()),
        };
        test.build(&[])
            .map_err(|said| hidden_options::blame(session, &said).unwrap_or_else(|| test.diagnose(&said)))?;

        let program = scratch.path().join("doctor");
        let is_amd = session.install.is_amd();
        let has_gpu_code =
            |built: fs::Mapped| if is_amd { binary::has_gpu_code(&built) } else { built.contains_str(".nv_fatbin") };
        if !fs::map(&program).is_ok_and(has_gpu_code) {
            return Err(Error::new(
                "the test build gives no program with GPU code",
                "check the compiler; `hipshim explain -- a.hip` shows the command",
            ));
        }
        self.passed("a test kernel compiles and links, and the program holds GPU code");
        if is_amd {
            self.report_speed_ups(session, scratch.path())?;
            self.check_program_loads(session, &program);
            let arguments = ["-std=c++17", "-O0", "-c", "library.hip", "-o", "library.o"];
            let built = test.hipcc(&arguments, &[]);
            built.map_err(|said| hidden_options::blame(session, &said).unwrap_or_else(|| too_new_library(&said)))?;
        }
        Ok(())
    }

    /// Says whether the test kernel was split and cached, where the settings ask for that.
    fn report_speed_ups(&mut self, session: &Session, directory: &Path) -> Result<()> {
        let [source, object] = ["doctor.hip", "doctor.o"].map(|name| directory.join(name).into());
        let invocation = Invocation::here(vec!["-c".into(), source, "-o".into(), object])?;
        let work = Work::of(session, &session.command(invocation)?)?;
        let choice = speedups::run::choose(&work)?;
        match &choice.split {
            Requested::Granted(_) => self.passed("that compile was split into jobs"),
            Requested::Refused(why) => self.warn(format!("that compile was not split, because {why}")),
            Requested::No => {}
        }
        match (&choice.launcher_bypassed, session.launcher()?) {
            (Some(why), _) => self.warn(format!("that compile bypassed the launcher, because {why}")),
            (None, Some(launcher)) => self.passed(format!("that compile went through {}", launcher.program.display())),
            (None, None) => {}
        }
        Ok(())
    }

    fn check_program_loads(&mut self, session: &Session, program: &Path) {
        let directory = session.install.hip_lib();
        let shown = directory.display();
        let remedy = format!("set HIPSHIM_RPATH=1, or put {shown} on LD_LIBRARY_PATH");
        let run = match process::output(&Job::bare(program)) {
            Ok(run) => run,
            // A temporary directory may forbid running programs, which says nothing about builds.
            Err(error) => {
                return self.warn(format!("the test program could not be tried: {error}"));
            }
        };
        if !run.status.success() {
            let said = format!("{}{}", run.stderr.as_bstr(), run.status);
            let said = quoted(&said.replace(&*program.to_string_lossy(), "doctor"));
            let cause = format!("the program links, but it does not start:\n{said}");
            return self.fail(cause, remedy);
        }
        let mut libraries = process::shared_libraries(program).into_iter();
        let loaded = libraries.find(|library| fs::name(library).starts_with(RUNTIME_LIBRARY));
        let linked = directory.join(RUNTIME_LIBRARY);
        match loaded.filter(|loaded| fs::exists(&linked) && !fs::same_file(loaded, &linked)) {
            Some(other) => {
                self.warn(format!("the program loads {}, which is not this ROCm's runtime; {remedy}", other.display()));
            }
            None => self.passed("the program starts"),
        }
    }
}

impl TestBuild<'_> {
    /// Compiles and links as if some settings were not made. The error is what the compiler said.
    fn build(&self, without: &[Variable]) -> Result<(), String> {
        self.hipcc(&["-c", "doctor.hip", "-o", "doctor.o"], without)?;
        self.hipcc(&["doctor.o", "-o", "doctor"], without)
    }

    /// Arguments with the name of one of the test's files stand for that file.
    fn hipcc(&self, args: &[&str], without: &[Variable]) -> Result<(), String> {
        let ignored = without.iter().map(|variable| variable.name()).join(",");
        let mut job = Job::new(&self.program, [TRIAL_COMMAND, &ignored]);
        job.add_arguments(
            args.iter().map(|arg| if arg.starts_with('-') { arg.into() } else { self.directory.join(arg) }),
        );
        for variable in chain(without, [&Verbose]) {
            job.variables.push((variable.name(), None));
        }
        // sccache's server would outlive our temporary directory.
        if !self.has_server {
            job.add_variable(TemporaryDirectory.name(), self.directory);
        }
        let run = process::output(&job).map_err(|error| cannot_run(&job.program, &error).cause)?;
        let said = run.stderr.to_str_lossy();
        if run.status.success() { Ok(()) } else { Err(said.replace(&format!("{}/", self.directory.display()), "")) }
    }

    fn diagnose(&self, said: &str) -> Error {
        let sources = self.culprits().into_iter();
        let culprits = sources.filter_map(|culprit| self.source_of(culprit)).join(" and ");
        let is_in_cxx_library = |line: &str| line.contains("/c++/") && line.contains(" error: ");
        let quote = quoted(said);
        if !culprits.is_empty() {
            Error::new(
                format!("the test build fails because of {culprits}:\n{quote}"),
                format!("correct or remove {culprits}; without that, the build works"),
            )
        } else if said.lines().any(is_in_cxx_library) {
            too_new_library(said)
        } else {
            Error::new(
                format!("the test build fails, whichever setting is left out:\n{quote}"),
                "install what the compiler says is missing; `hipshim explain -- a.hip` shows the command",
            )
        }
    }

    /// The fewest settings without which the build works.
    fn culprits(&self) -> Vec<Variable> {
        let mut suspects = SUSPECTS.to_vec();
        suspects.retain(|&variable| self.source_of(variable).is_some());
        let works_without = |settings: &[Variable]| self.build(settings).is_ok();
        if let Some(single) = suspects.chunks(1).find(|single| works_without(single)) {
            return single.to_vec();
        }
        // Several settings cause the failure. They are left out one after another until it works, and then those
        // that made no difference are put back.
        let Some(count) = (2..=suspects.len()).find(|&count| works_without(&suspects[..count])) else {
            return Vec::new();
        };
        let mut culprits = suspects[..count].to_vec();
        for suspect in &suspects[..count - 1] {
            let others = Vec::from_iter(culprits.iter().copied().filter(|other| other != suspect));
            if works_without(&others) {
                culprits = others;
            }
        }
        culprits
    }

    fn source_of(&self, variable: Variable) -> Option<Source> {
        let setting = variable.chosen().or(self.settings.config.get(variable));
        setting.map(|setting| setting.source)
    }
}

fn too_new_library(said: &str) -> Error {
    Error::new(
        format!("the C++ library is too new for this clang or this HIP:\n{}", quoted(said)),
        "name an older GCC in HIPSHIM_GCC, or if the assertions of GCC 15 or later are the cause, add \
         -Xarch_device -D_GLIBCXX_NO_ASSERTIONS",
    )
}

pub(super) fn own_program() -> Result<PathBuf> {
    env::executable().ok_or(Error::new("hipshim cannot find its own file", "mount /proc"))
}
