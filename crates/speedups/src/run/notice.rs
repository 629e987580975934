//! hipcc's own notes: that a speed-up is off, or that the remote cache has a problem. Each is printed once.

use std::io::ErrorKind;

use base::os::stamp::Stamp;
use base::os::{env, fs, output, write};
use base::text;
use wrapper::args::{Arguments, OptionKind};
use wrapper::probe;

use crate::Refusal;
use crate::cache::NOTES;
use crate::cache::remote::Health;
use crate::jobs::{Choice, SpeedUps, Work};
use crate::task::PassSpeedUps;

/// A build system's probe may count any output as a failure, or hide it. Its directory or its input has one of these
/// in its name.
const PROBES: [&str; 6] = ["conftest", "CMakeTmp", "CMakeScratch", "CompilerId", "meson-private", fs::EMPTY_FILE];

pub(super) fn speed_up_is_off(choice: &Choice, speed_ups: &SpeedUps) {
    let Some((subject, why, remedy)) = surprising_refusal(choice, speed_ups) else {
        return;
    };
    if may_speak(speed_ups) && is_first_time(subject, speed_ups) {
        output::stderr(format!(
            "hipcc: note: a speed-up is off, because {why}. {remedy}. This note is shown only once.\n"
        ));
    }
}

/// A refusal that the user could not foresee, with what it is about and its remedy.
fn surprising_refusal<'a>(choice: &'a Choice, speed_ups: &'a SpeedUps) -> Option<(&'a str, &'a Refusal, &'static str)> {
    if let Some(why @ Refusal::CacheUnusable(cause)) = &speed_ups.command.cache_obstacle {
        return Some((cause, why, "`hipshim cache` shows the remedy"));
    }
    for why in choice.declined() {
        if let Refusal::NotKnownToBeSafe { argument, .. } = why
            && let Some(unknown) = choice.unknown_arguments.iter().find(|unknown| unknown.shown == *argument)
        {
            return Some((
                &unknown.name,
                why,
                "`hipshim doctor -- OPTIONS`, with this command's options, shows how to turn it on",
            ));
        }
    }
    None
}

/// Only the driver can run some commands, and then nothing checks what ThinLTO has made.
pub(super) fn link_is_unchecked(work: &Work, choice: &Choice) {
    if work.for_passes().is_some_and(|wanted| wanted.incremental_link)
        && !choice.checks_thin_lto()
        && let Some(why) =
            choice.sequence.refusal().filter(|why| !matches!(why, Refusal::NoGpuCode | Refusal::Rejected(_)))
    {
        let risk = "a kernel that calls through a pointer may get too few registers";
        let remedy = "for this command, compile and link without HIPSHIM_INCREMENTAL_LINK";
        output::warn("hipcc", [format!("the ThinLTO link is not checked, because {why}, so {risk}; {remedy}")]);
    }
}

/// The jobs that use the remote cache cannot print a problem, since ccache would cache that text. So hipcc waits for
/// them, and prints it.
pub(super) fn may_have_news(work: &Work) -> bool {
    let has_remote = work.for_passes().is_some_and(|wanted| wanted.remote.is_some());
    has_remote && work.speed_ups.as_ref().is_some_and(|speed_ups| speed_ups.asked.gives_notes)
}

pub(super) fn remote_has_problem(work: &Work) {
    if let Some(PassSpeedUps { cache, remote: Some(remote), .. }) = work.for_passes()
        && work.speed_ups.as_ref().is_some_and(may_speak)
        && let Some(problem) = Health::take_news(cache, remote)
    {
        output::stderr(format!(
            "hipcc: note: the remote cache {remote} has a problem: {problem}. The build goes on, with the same results. \
             `hipshim doctor` checks the server. This note is shown only once.\n"
        ));
    }
}

fn may_speak(speed_ups: &SpeedUps) -> bool {
    speed_ups.asked.gives_notes && !is_probe(speed_ups)
}

fn is_probe(speed_ups: &SpeedUps) -> bool {
    let arguments = &speed_ups.command.arguments;
    let directory = env::working_directory();
    let files = arguments.of_kinds([OptionKind::Input, OptionKind::Output]);
    let mut names = files.map(|file| file.value()).chain([directory.as_os_str()]);
    names.any(|name| PROBES.iter().any(|sign| text::contains(name, sign)))
        || arguments.has(OptionKind::NoWarnings)
        || arguments.paths(OptionKind::Input).iter().all(|input| probe::may_be_probe(input))
}

/// Of many commands that run at once, only one can make the file that remembers it.
fn is_first_time(arg: &str, speed_ups: &SpeedUps) -> bool {
    let clang = fs::resolved(speed_ups.command.toolchain.real_clang.as_ref().unwrap_or(&speed_ups.command.compiler));
    let version = Stamp::of(&clang).map(|stamp| (stamp.size, stamp.modified));
    let name = format!("said-{}", text::hash([format!("{} {clang:?} {version:?} {arg}", env::user())]));
    let in_cache = speed_ups.cache.as_ref().and_then(|cache| cache.path(NOTES, &name));
    let elsewhere = env::temporary_directory().join(format!("hipshim-{name}"));
    for file in in_cache.into_iter().chain([elsewhere]) {
        match write::private_file(&file, b"") {
            Ok(()) => return true,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return false,
            Err(_) => {}
        }
    }
    false
}
