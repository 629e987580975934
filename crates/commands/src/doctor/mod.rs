//! `hipshim doctor` shows what was found, and checks what a build would meet.

mod build;
mod environment;
mod findings;
mod gpus;
mod hidden_options;
mod remote;
mod speed_ups;
mod test_build;
mod toolchain;

use std::ffi::OsString;
use std::path::PathBuf;

use base::error::Result;
use base::os::{Job, fs, output, process};
use wrapper::session::Session;

use crate::Answer;
use crate::report::installation::{self, path_row};
use crate::report::row;
use build::Build;
use findings::Findings;

pub use test_build::TRIAL_COMMAND;

#[derive(clap::Args)]
pub struct Options {
    /// Print JSON, as a bug report needs it
    #[arg(long)]
    json: bool,
    /// Skip the checks of the speed-ups with common options, which take most of the time
    #[arg(long)]
    quick: bool,
    /// Say which HIP compiles of this build go through hipshim
    #[arg(value_name = "BUILD_DIR")]
    build: Option<PathBuf>,
    /// Also check the speed-ups with these compiler options
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

pub fn run(options: &Options) -> Result<Answer> {
    let build = options.build.as_ref().map(|directory| Build::read(&fs::absolute(directory))).transpose()?;
    let mut findings = Findings::default();
    let session = Session::current();
    findings.check_prefixes(session.as_ref().ok());
    let remote = session.as_ref().ok().map(|session| remote::check(&session.settings));
    if let Err(error) = session.and_then(|session| findings.examine(&session, options, build.as_ref())) {
        findings.failures.push(error);
    }
    findings.check_variables();
    findings.check_path();
    let would_build = findings.failures.is_empty();
    // A build goes on without its remote cache.
    findings.add_remote(remote.and_then(Result::transpose));
    if let Some(build) = build {
        findings.check_build(&build)?;
    }

    if options.json {
        findings.print_json()?;
    } else {
        findings.print()?;
    }
    if !would_build {
        output::stderr("hipshim: error: a build would fail; the report gives the cause and the remedy\n");
    }
    Ok(findings.failures.is_empty().into())
}

impl Findings {
    fn examine(&mut self, session: &Session, options: &Options, build: Option<&Build>) -> Result<()> {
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
        self.banner = process::answer(&Job::new(&compiler.value, ["--version"]));
        let earlier_failures = self.failures.len();
        if session.install.is_amd() {
            self.check_device_libs(session);
            self.check_targets(session, &compiler.value, build.is_some_and(Build::names_targets))?;
            self.check_cxx_library(session)?;
            self.found.extend(installation::gcc_row(session));
            if build.is_none_or(Build::uses_newest_standard) {
                self.check_newest_standard(session)?;
            }
            self.check_runtime(session);
        }
        self.check_include_paths(session);
        self.check_launcher(session)?;
        // After a failure whose cause is known, the compiler's own error would only be noise.
        if self.failures.len() == earlier_failures {
            self.try_a_build(session)?;
        }
        if self.failures.len() == earlier_failures && session.install.is_amd() {
            // A build's report says what its own commands get.
            let is_about_build = options.build.is_some() && options.arguments.is_empty();
            if !options.quick && !is_about_build {
                self.try_usual_options(session)?;
            }
            if !options.arguments.is_empty() {
                self.try_users_options(session, &options.arguments)?;
            }
        }
        Ok(())
    }
}
