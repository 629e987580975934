//! `hipshim doctor`: what was found, and whether a build would work.

use std::ffi::OsString;
use std::path::Path;

use super::installation::{self, path_row, targets_row};
use super::layout::{ADDED, NOTICE, PLAIN, REMOVED, Report, Row, row};
use crate::error::{Error, Result};
use crate::flagset::{Evidence, Platform, builtin};
use crate::install::version::Version;
use crate::install::{bitcode_producer, clang_major};
use crate::marker::is_hipshims;
use crate::os::Job;
use crate::os::{env, fs, output, process, write};
use crate::session::{Invocation, Session};
use crate::settings::{ValueType, Variable};

const KERNEL: &str = "#include <hip/hip_runtime.h>
__global__ void hipshim_doctor(float *x) { x[threadIdx.x] = sinf(x[threadIdx.x]); }
int main() { hipLaunchKernelGGL(hipshim_doctor, 1, 1, 0, 0, nullptr); }
";

#[derive(Default)]
struct Findings {
    found: Vec<Row>,
    checks: Vec<Row>,
    failures: Vec<Error>,
}

pub fn run() -> Result<i32> {
    let mut findings = Findings::default();
    let examined = Session::current().and_then(|session| findings.examine(&session));
    findings.failures.extend(examined.err());
    findings.check_variables();
    findings.check_path();

    let mut report = Report::default();
    if !findings.found.is_empty() {
        report.heading("Found");
        report.table(&findings.found);
    }
    for failure in &findings.failures {
        let lines = failure.cause.lines().enumerate();
        findings.checks.extend(
            lines.map(|(index, line)| row(REMOVED, [if index == 0 { "FAILED" } else { "" }, line])),
        );
        findings
            .checks
            .push(row(PLAIN, ["", &format!("remedy: {}", failure.remedy)]));
    }
    report.heading("Checks");
    report.table(&findings.checks);
    report.print()?;
    if !findings.failures.is_empty() {
        output::stderr(
            "hipshim: error: a build would fail; the report gives the cause and the remedy\n",
        );
    }
    Ok(i32::from(!findings.failures.is_empty()))
}

impl Findings {
    fn passed(&mut self, text: &str) {
        self.checks.push(row(ADDED, ["ok", text]));
    }

    fn warn(&mut self, text: &str) {
        self.checks.push(row(NOTICE, ["warning", text]));
    }

    fn examine(&mut self, session: &Session) -> Result<()> {
        self.found = installation::rows(session);
        if let Some(file) = &session.settings.config.path {
            self.found
                .push(row(PLAIN, ["config file", &file.display().to_string(), ""]));
        }
        session
            .settings
            .warnings
            .iter()
            .for_each(|warning| self.warn(warning));
        self.check_release(session);
        let compiler = session.install.compiler()?;
        self.found.push(path_row("compiler", &compiler));
        if session.install.platform.value == Platform::Amd {
            self.check_device_libs(session, &compiler.value);
            self.check_targets(session)?;
        }
        if let Some(launcher) = session.launcher()? {
            self.passed(&format!("the launcher is {}", launcher.program.display()));
        }
        self.test_compile(session)
    }

    fn check_release(&mut self, session: &Session) {
        let roots = &session.install.roots;
        let (installed, table) = ((roots.version.major, roots.version.minor), roots.release);
        if installed != table.version {
            let is_newest = builtin::RELEASES
                .last()
                .is_some_and(|newest| newest.version == table.version);
            let fault = if is_newest {
                "is newer than the newest table"
            } else {
                "has no table of its own"
            };
            self.warn(&format!(
                "HIP {} {fault}, so it gets that of {}",
                roots.version.numbers(),
                table.name
            ));
        }
        let flagset = session.flagset();
        if flagset.evidence == Some(Evidence::Inferred) {
            self.warn(&format!(
                "the table for {} is inferred, not recorded. {}",
                flagset.name, flagset.note
            ));
        }
        if let Ok(Some((other, file))) = Version::of(&roots.rocm.value)
            && other != roots.version
        {
            let (source, file) = (&roots.hip.source, file.display());
            self.warn(&format!(
                "{source} gives HIP {}, but {file} says {other}; remove the stale one",
                roots.version
            ));
        }
    }

    fn check_device_libs(&mut self, session: &Session, compiler: &Path) {
        let Some(libs) = session.install.device_libs() else {
            return self.warn(
                "no device libraries were found; install rocm-device-libs, or set DEVICE_LIB_PATH",
            );
        };
        let directory = libs.directory.display();
        self.found
            .push(row(PLAIN, ["device libraries", &directory.to_string(), ""]));
        let clang = process::answer(&Job::new(compiler, ["--version"]))
            .and_then(|banner| clang_major(banner.as_bytes()));
        let Some((clang, producer)) = clang.zip(bitcode_producer(&libs.directory)) else {
            return;
        };
        let facts = format!(
            "the compiler is clang {clang}, and the device libraries in {directory} are from clang {producer}"
        );
        let remedy = format!(
            "point HIP_CLANG_PATH at clang {producer}, or DEVICE_LIB_PATH at bitcode from clang {clang}"
        );
        match producer.cmp(&clang) {
            std::cmp::Ordering::Equal => self.passed(&format!(
                "the compiler and the device libraries are both from clang {clang}"
            )),
            std::cmp::Ordering::Less => self.warn(&format!("a mismatch: {facts}; {remedy}")),
            std::cmp::Ordering::Greater => self
                .failures
                .push(Error::new(format!("a mismatch: {facts}"), remedy)),
        }
    }

    fn check_targets(&mut self, session: &Session) -> Result<()> {
        let targets = session
            .settings
            .targets
            .clone()
            .map_or_else(|| session.install.gpus(), Ok)?;
        self.found
            .push(targets_row(&targets.value, &targets.source));
        if targets.value.is_empty() {
            self.warn("no GPU was found; name one with --offload-arch or HCC_AMDGPU_TARGET, or builds are for clang's default");
        }
        Ok(())
    }

    fn test_compile(&mut self, session: &Session) -> Result<()> {
        let scratch = write::Scratch::new()?;
        let (source, program) = (
            scratch.path().join("doctor.hip"),
            scratch.path().join("doctor"),
        );
        write::file(&source, KERNEL).map_err(Error::file("write", &source))?;
        let words: Vec<OsString> = vec![source.into(), "-o".into(), program.clone().into()];
        let command = session.command(Invocation::here(words)?)?;
        let compiler = &command.compiler.value;
        let result = process::output(&command.plain_job().with_variable("TMPDIR", scratch.path()))
            .map_err(Error::file("run", compiler))?;

        let built = fs::read(&program, 1 << 30)
            .map(|file| file.bytes)
            .unwrap_or_default();
        let gpu_code: &[u8] = if session.install.platform.value == Platform::Amd {
            b".hip_fatbin"
        } else {
            b".nv_fatbin"
        };
        if result.status.success() && memchr::memmem::find(&built, gpu_code).is_some() {
            self.passed("a test kernel compiles and links, and the program holds GPU code");
            return Ok(());
        }
        let said = String::from_utf8_lossy(&result.stderr);
        let outcome = if result.status.success() {
            "gives no program with GPU code"
        } else {
            "fails"
        };
        Err(Error::new(
            format!(
                "the test compile {outcome}:\n{}",
                said.lines().take(8).collect::<Vec<_>>().join("\n")
            ),
            "install what the compiler says is missing, or correct the setting; `hipshim explain -- a.hip` shows the command",
        ))
    }

    fn check_variables(&mut self) {
        for variable in Variable::ALL
            .iter()
            .filter(|variable| variable.describe().value_type == ValueType::Path)
        {
            let name = variable.name();
            if let Some(missing) = variable.paths().iter().find(|path| !fs::exists(path)) {
                self.warn(&format!(
                    "{name} is stale: there is no {}; correct or unset it",
                    missing.display()
                ));
            }
        }
        for variable in [Variable::CmakeCxxLauncher, Variable::CmakeCLauncher] {
            let name = variable.name();
            if let Some(cache) = variable.text() {
                self.warn(&format!(
                    "{name} puts {cache} in front of hipcc, where it gives stale objects; use HIP_CLANG_LAUNCHER"
                ));
            }
        }
    }

    fn check_path(&mut self) {
        let own = env::executable().unwrap_or_default().with_file_name("");
        let advice = format!(
            "put {} first on PATH, or use `hipshim prefix`",
            own.display()
        );
        match env::which("hipcc") {
            Some(hipcc) if is_hipshims(&hipcc) => {
                self.passed(&format!("PATH picks hipshim's hipcc, {}", hipcc.display()))
            }
            Some(hipcc) => self.warn(&format!(
                "PATH picks {}, which is not hipshim's hipcc; {advice}",
                hipcc.display()
            )),
            None => self.warn(&format!("there is no hipcc on PATH; {advice}")),
        }
    }
}
