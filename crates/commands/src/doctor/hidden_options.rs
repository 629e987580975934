//! A script that stands for clang, as on Nix, can add an option that the GPU passes cannot take. hipcc does not see
//! it without starting the compiler, but the compiler can be made to record its whole command line.

use base::error::Error;
use base::text;
use speedups::driver::{DriverJobs, Role};
use wrapper::args::{self, Argument, NEVER_UNUSED, OptionIndex, Origin};
use wrapper::flagset::{Block, Platform, Rule};
use wrapper::session::Session;

use super::findings::quoted;

const FOR_HOST: &str = "-Xarch_host";

/// Names such an option as the cause of a failed build, which has `said` why.
pub(super) fn blame(session: &Session, said: &str) -> Option<Error> {
    let command = session.command_for_empty_file(["-frecord-command-line", "-x", "hip", "-c"]).ok()?;
    let driver_jobs = DriverJobs::of(command.job(command.args().skip(1))).ok()?;
    let record = driver_jobs.jobs.iter().find_map(|listed| listed.values_of(Role::CommandRecord).next())?;
    // The driver escapes blanks with backslashes, and the preprocessor's lists are read as their items.
    let args = text::split_shell_words(text::bytes(record))?;
    let mut hidden = Vec::new();
    for argument in args::classify(args, Platform::Amd, Origin::User) {
        match text::strip_prefix(&argument.arg, args::PREPROCESSOR_LIST) {
            Some(list) => hidden.extend(args::classify(text::split_at_commas(list), Platform::Amd, Origin::User)),
            None => hidden.push(argument),
        }
    }

    let planned = &command.plan.arguments;
    for option in &hidden {
        // hipcc knows the fix for an option on its own command line, so the plan for one shows whether it is needed.
        let args = option.args().chain(["-x", "hip", "-c"].map(AsRef::as_ref));
        let is_triggered =
            |rule: &&Rule| !OptionIndex::new(std::slice::from_ref(option)).find(rule.trigger()).is_empty();
        let candidates = Vec::from_iter(session.table.rules.iter().filter(is_triggered));
        if candidates.is_empty() {
            continue;
        }
        let cured = session.command_for_empty_file(args).ok()?.plan.arguments;
        let is_one_sided =
            |rule: &&Rule| rule.blocks == [Block::AfterOption] || rule.flags().first() == Some(&FOR_HOST);
        let mut one_sided = candidates.iter().copied().filter(is_one_sided);
        let is_needed = one_sided.clone().any(|rule| has_acted(rule, &cured));
        if !is_needed || one_sided.clone().any(|rule| has_acted(rule, planned)) {
            continue;
        }
        let option = text::shown(option.args());
        let remedy = match one_sided.find(|rule| rule.blocks == [Block::AfterOption]) {
            Some(rule) => {
                let flags = text::shown(rule.flags().iter().filter(|flag| !NEVER_UNUSED.contains(flag)));
                format!("set HIPCC_COMPILE_FLAGS_APPEND='{flags}', or add that after the option")
            }
            None => format!("where it is added, write {FOR_HOST} {option}"),
        };
        let compiler = command.compiler.value.display();
        let cause = format!("{compiler} adds {option} by itself, which GPU code cannot have:\n{}", quoted(said));
        return Some(Error::new(cause, remedy));
    }
    None
}

fn has_acted(rule: &Rule, arguments: &[Argument]) -> bool {
    arguments.iter().any(|argument| argument.origin.added_by() == Some(rule.name))
}
