//! Says which jobs would get a preamble or reuse code, and why the others would not.

use itertools::Itertools;

use speedups::helper::Task;
use speedups::jobs::graph::{Action, Step};
use speedups::jobs::{Choice, Work};
use speedups::listing::{ListedJob, Shortcut};
use speedups::preamble;

/// A job's title, with what there is to say of it.
pub type Rows = Vec<(String, String)>;

pub fn preambles(work: &Work, choice: &Choice) -> Rows {
    let Some(help) = work.help().filter(|help| help.preambles) else {
        return Vec::new();
    };
    by_job(work, choice, |listed, task| {
        let passes = task.map(Task::listed_passes).unwrap_or_default();
        if !passes.is_empty() {
            return Some(preamble::describe(&passes, &help.store));
        }
        let declined = choice.graph()?.declined.iter().join("; ");
        listed.compiles_hip().then(|| format!("none, because {declined}"))
    })
}

pub fn reuse(work: &Work, choice: &Choice) -> Rows {
    if !work.help().is_some_and(|help| help.reuse) {
        return Vec::new();
    }
    by_job(work, choice, |listed, task| {
        if task.is_some_and(|task| task.reuses) {
            let input = if listed.is_compiler() { "its IR is" } else { "its inputs are" };
            Some(format!("its code is reused if {input} in the store"))
        } else if listed.compiles_hip() || listed.gpu().is_some() {
            Shortcut::Reuse.check([listed]).err().map(|why| format!("none, because {why}"))
        } else {
            None
        }
    })
}

fn by_job(work: &Work, choice: &Choice, describe: impl Fn(&ListedJob, Option<&Task>) -> Option<String>) -> Rows {
    let for_all = |text: &str| vec![("every pass".to_owned(), text.to_owned())];
    if choice.is_launched {
        let launch = work.shortcuts.as_ref().and_then(|shortcuts| shortcuts.launch.as_ref());
        if launch.is_some_and(|launch| launch.leaves_misses_to_us()) {
            return for_all("chosen on each of ccache's misses");
        }
        return for_all("none, because only ccache can leave its misses to hipshim");
    }
    if let Some(why) = choice.sequence.refusal() {
        return for_all(&format!("none, because {why}"));
    }
    let row = |step: &Step| {
        let job = step.job().filter(|_| !matches!(step.action, Action::RunDriver { .. }))?;
        Some((step.title.clone(), describe(&ListedJob::new(job.clone()), step.task.as_ref())?))
    };
    choice.graph().into_iter().flat_map(|graph| &graph.steps).filter_map(row).collect()
}
