//! Says which jobs would get a precompiled header or reuse code, and why the others would not.

use itertools::Itertools;

use speedups::driver::DriverJob;
use speedups::jobs::graph::{Action, Step};
use speedups::jobs::{Choice, Work};
use speedups::pch;
use speedups::task::Task;

/// A job's title, with what there is to say of it.
pub type Rows = Vec<(String, String)>;

pub fn pch(work: &Work, choice: &Choice) -> Rows {
    let Some(wanted) = work.for_passes().filter(|wanted| wanted.pch) else {
        return Vec::new();
    };
    by_job(work, choice, |job, task| match task.filter(|task| task.speed_ups.pch) {
        Some(task) => Some(pch::describe(&task.all_passes(), &wanted.cache)),
        None => job.compiles_hip().then(|| none_because(choice)),
    })
}

pub fn reuse(work: &Work, choice: &Choice) -> Rows {
    let Some(wanted) = work.for_passes().filter(|wanted| wanted.reuse) else {
        return Vec::new();
    };
    let or_remote = wanted.remote.as_ref().map_or(String::new(), |remote| format!(" or in {remote}"));
    by_job(work, choice, |job, task| {
        if task.is_some_and(|task| task.speed_ups.reuse) {
            let input = if job.is_compiler() { "its IR is" } else { "its inputs are" };
            Some(format!("its code is reused if {input} in hipshim's cache{or_remote}"))
        } else {
            (job.compiles_hip() || job.gpu().is_some()).then(|| none_because(choice))
        }
    })
}

fn none_because(choice: &Choice) -> String {
    format!("none, because {}", choice.declined().join("; "))
}

fn by_job(work: &Work, choice: &Choice, describe: impl Fn(&DriverJob, Option<&Task>) -> Option<String>) -> Rows {
    let for_all = |text: &str| vec![("every pass".to_owned(), text.to_owned())];
    if choice.is_launched {
        if work.launch().is_some_and(|launch| launch.leaves_misses_to_us()) {
            return for_all("chosen on each of the launcher's misses");
        }
        return for_all(
            "none, because only ccache, and sccache without a scheduler, can leave their misses to hipshim",
        );
    }
    if let Some(why) = choice.sequence.refusal() {
        return for_all(&format!("none, because {why}"));
    }
    let row = |step: &Step| {
        let job = step.job().filter(|_| !matches!(step.action, Action::RunDriver { .. }))?;
        Some((step.title.clone(), describe(&DriverJob::new(job.clone()), step.task.as_ref())?))
    };
    choice.graph().into_iter().flat_map(|graph| &graph.steps).filter_map(row).collect()
}
