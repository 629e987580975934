//! `hipshim doctor` shows what was found, and checks what a build would meet.

mod environment;
mod gpus;
mod toolchain;
mod trial;

use crate::commands::report::installation::{self, path_row};
use crate::commands::report::{ADDED, NOTICE, PLAIN, REMOVED, Report, Row, row};
use crate::error::{Error, Result};
use crate::flagset::Platform;
use crate::os::output;
use crate::session::Session;

pub use trial::TRIAL_COMMAND;

#[derive(Default)]
struct Findings {
    found: Vec<Row>,
    /// Every ROCm on the machine, if there are several.
    installations: Vec<Row>,
    checks: Vec<Row>,
    failures: Vec<Error>,
}

pub fn run() -> Result<i32> {
    let mut findings = Findings::default();
    let session = Session::current();
    findings.check_prefixes(session.as_ref().ok());
    let examined = session.and_then(|session| findings.examine(&session));
    findings.failures.extend(examined.err());
    findings.check_variables();
    findings.check_path();

    let Findings {
        found,
        installations,
        mut checks,
        failures,
    } = findings;
    for failure in &failures {
        let lines = failure.cause.lines().enumerate();
        checks.extend(
            lines.map(|(index, line)| row(REMOVED, [if index == 0 { "FAILED" } else { "" }, line])),
        );
        checks.push(row(PLAIN, ["", &format!("remedy: {}", failure.remedy)]));
    }
    let mut report = Report::default();
    report.section("Found", found);
    report.section("Installed", installations);
    report.section("Checks", checks);
    report.print()?;
    if !failures.is_empty() {
        output::stderr(
            "hipshim: error: a build would fail; the report gives the cause and the remedy\n",
        );
    }
    Ok(i32::from(!failures.is_empty()))
}

impl Findings {
    fn passed(&mut self, text: &str) {
        self.checks.push(row(ADDED, ["ok", text]));
    }

    fn warn(&mut self, text: &str) {
        self.checks.push(row(NOTICE, ["warning", text]));
    }

    fn fail(&mut self, cause: impl Into<String>, remedy: impl Into<String>) {
        self.failures.push(Error::new(cause, remedy));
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
        self.list_installations(session);
        self.check_release(session);
        let compiler = session.install.compiler()?;
        self.found.push(path_row("compiler", &compiler));
        let earlier_failures = self.failures.len();
        if session.install.platform.value == Platform::Amd {
            self.check_device_libs(session, &compiler.value);
            self.check_targets(session, &compiler.value)?;
            self.check_cxx_library(session)?;
            self.found.extend(installation::gcc_row(session));
            self.check_runtime(session);
        }
        self.check_include_paths(session);
        self.check_launcher(session)?;
        // After a failure whose cause is known, the compiler's own error would only be noise.
        if self.failures.len() == earlier_failures {
            self.try_a_build(session)?;
        }
        Ok(())
    }
}
