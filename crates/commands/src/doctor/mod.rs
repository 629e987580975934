//! `hipshim doctor` shows what was found, and checks what a build would meet.

mod environment;
mod gpus;
mod toolchain;
mod trial;

use std::fmt::Display;

use itertools::chain;

use crate::report::installation::{self, path_row};
use crate::report::{ADDED, NOTICE, REMOVED, Report, Row, row};
use base::error::{Error, Result};
use base::os::output;
use wrapper::session::Session;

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

    let mut checks = findings.checks;
    let failures = findings.failures;
    for failure in &failures {
        let leads = chain(["FAILED"], std::iter::repeat(""));
        let lines = leads.zip(failure.cause.lines());
        checks.extend(lines.map(|(lead, line)| row![lead, line].styled(REMOVED)));
        checks.push(row!["", format!("remedy: {}", failure.remedy)]);
    }
    let mut report = Report::default();
    report.section("Found", findings.found);
    report.section("Installed", findings.installations);
    report.section("Checks", checks);
    report.print()?;
    if !failures.is_empty() {
        output::stderr("hipshim: error: a build would fail; the report gives the cause and the remedy\n");
    }
    Ok(i32::from(!failures.is_empty()))
}

impl Findings {
    fn passed(&mut self, text: impl Display) {
        self.checks.push(row!["ok", text].styled(ADDED));
    }

    fn warn(&mut self, text: impl Display) {
        self.checks.push(row!["warning", text].styled(NOTICE));
    }

    fn fail(&mut self, cause: impl Into<String>, remedy: impl Into<String>) {
        self.failures.push(Error::new(cause, remedy));
    }

    fn examine(&mut self, session: &Session) -> Result<()> {
        self.found = installation::rows(session);
        if let Some(file) = &session.settings.config.path {
            self.found.push(row!["config file", file.display(), ""]);
        }
        for warning in &session.settings.warnings {
            self.warn(warning);
        }
        self.list_installations(session);
        self.check_release(session);
        let compiler = session.install.compiler()?;
        self.found.push(path_row("compiler", &compiler));
        let earlier_failures = self.failures.len();
        if session.install.is_amd() {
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
