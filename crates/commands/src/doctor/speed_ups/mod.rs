//! Checks that the speed-ups give identical output with the user's own compiler, for the options that builds use.

mod new_args;
mod trial;

use std::ffi::OsString;

use base::error::Result;
use base::os::fs;
use base::os::write::Scratch;
use base::text;
use itertools::Itertools;
use speedups::Refusal;
use speedups::driver::DriverJobs;
use speedups::driver::unknown::UnknownArgument;
use wrapper::args::{Arguments, OptionKind};
use wrapper::session::{Invocation, Session};

use super::findings::{Findings, TrialResult, quoted};
use trial::{Agreement, Trial, USUAL};

/// Only the first is tried with the runtime's headers, which take most of the time.
const USUAL_OPTIONS: [&str; 5] = ["-O3", "-g", "-fopenmp", "-fgpu-rdc", "--offload-arch=gfx90a --offload-arch=gfx1030"];

impl Findings {
    pub(super) fn try_usual_options(&mut self, session: &Session) -> Result<()> {
        for line in USUAL_OPTIONS {
            let scratch = Scratch::new()?;
            let options = line.split(' ').map(OsString::from).collect();
            let trial = Trial { is_light: line != USUAL_OPTIONS[0], ..Trial::new(session, options, scratch.path())? };
            let result = self.judge(&trial, session, false)?;
            self.trials.push(result);
        }
        Ok(())
    }

    pub(super) fn try_users_options(&mut self, session: &Session, arguments: &[OsString]) -> Result<()> {
        let scratch = Scratch::new()?;
        let trial = Trial::new(session, options_among(arguments)?, scratch.path())?;
        let result = self.judge(&trial, session, true)?;
        self.trials.push(result);
        Ok(())
    }

    fn judge(&mut self, trial: &Trial, session: &Session, is_users: bool) -> Result<TrialResult> {
        let options = text::shown(&trial.options);
        let mut result = TrialResult { options: options.clone(), ..TrialResult::default() };
        match trial.compare(&USUAL)? {
            Agreement::Same => result.same_as_plain = Some(true),
            Agreement::Unsteady => result.notes.push("two plain compiles differ from each other".into()),
            Agreement::Different(setting) => {
                result.same_as_plain = Some(false);
                self.fail(
                    format!("with {options}, {setting} gives another result than the plain compile"),
                    "leave the speed-ups off, and report this with the output of hipshim doctor --json",
                );
            }
            Agreement::Rejected(said) => {
                result.notes.push(format!("the plain compile fails: {}", said.lines().next().unwrap_or_default()));
                if is_users {
                    let cause = format!("the test kernel does not compile with {options}:\n{}", quoted(&said));
                    self.fail(cause, "correct the options; the kernel is compiled in another directory");
                }
                return Ok(result);
            }
        }
        for line in trial.statistics() {
            result.speed_ups.extend(line.speed_ups);
            result.notes.extend(line.not_split.map(|why| format!("not split, because {why}")));
            // The first compile of a trial never has a precompiled header.
            result.notes.extend(line.declined.into_iter().filter(|why| *why != Refusal::pch_not_worth_making_yet()));
        }
        result.notes = result.notes.into_iter().unique().collect();

        let args = unknown_args(trial, session)?;
        if !args.is_empty() {
            result.unknown_args = args.iter().map(|arg| arg.name.clone()).collect();
            let names = result.unknown_args.join(", ");
            match new_args::check(trial, &args, flagset_of(session).as_deref()) {
                Ok(tables) => {
                    result.flagset_tables = tables;
                    self.warn(format!(
                        "with {options}, the jobs have the unknown {names}; the test kernel shows no harm, and the lines \
                         below turn the speed-ups on"
                    ));
                }
                Err(why) => self.warn(format!("with {options}, the jobs have the unknown {names}; {}", why.cause)),
            }
        }
        Ok(result)
    }
}

fn unknown_args(trial: &Trial, session: &Session) -> Result<Vec<UnknownArgument>> {
    speedups::driver::roles::add_site(&session.settings.flagset);
    let command = session.command(Invocation::here(trial.arguments())?)?;
    Ok(DriverJobs::of(command.job(command.args().skip(1)))?.unknown_arguments())
}

/// The flagset that is set, as another file would name it in `extends`.
fn flagset_of(session: &Session) -> Option<String> {
    let flagset = &session.settings.flagset;
    match flagset.files.last() {
        Some(file) => Some(fs::absolute(file.name.as_ref()).display().to_string()),
        None => flagset.pinned.map(|release| release.name.into()),
    }
}

/// People paste whole commands, but a trial has its own files. It also runs in another directory.
fn options_among(args: &[OsString]) -> Result<Vec<OsString>> {
    use OptionKind::{Compile, Cuid, Input, Language, Output};
    let arguments = Invocation::here(args.to_vec())?.arguments;
    let mut options = Vec::new();
    for argument in arguments.without(&[Input, Output, Compile, Language, Cuid]).without(&OptionKind::FOR_DEPENDENCIES)
    {
        options.push(argument.arg);
        for value in argument.separate {
            options.push(if fs::exists(value.as_ref()) { fs::absolute(value.as_ref()).into() } else { value });
        }
    }
    Ok(options)
}
