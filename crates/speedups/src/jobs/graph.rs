//! A command as a graph of steps. The edges are the files that one step writes and another reads.

use std::collections::HashMap;
use std::path::PathBuf;

use itertools::{Itertools, chain};

use super::subject::Subject;
use crate::Refusal;
use crate::driver::expected::Expected;
use crate::task::Task;
use base::os::Job;

#[derive(Debug)]
pub struct Graph {
    /// Each step comes after those that it needs. Diagnostics are shown in this order.
    pub steps: Vec<Step>,
    /// What the driver had to say about the command line.
    pub diagnostics: Vec<u8>,
    pub reporting: Reporting,
    /// The directory for the temporary files of the steps.
    pub directory: PathBuf,
    /// The files that the user asked for.
    pub results: Vec<PathBuf>,
    /// Why the jobs are not changed to save more time.
    pub declined: Vec<Refusal>,
}

/// How the diagnostics of a graph's jobs reach the user.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reporting {
    /// The jobs run in the driver's order, so their diagnostics are the driver's.
    InOrder,
    /// The jobs run in another order, but the diagnostics must still be the driver's.
    Exact,
    /// A diagnostic that several passes print is shown only for the first.
    EachOnce,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub title: String,
    pub subject: Subject,
    pub action: Action,
    /// The files of other steps that it reads.
    pub inputs: Vec<PathBuf>,
    pub outputs: Vec<PathBuf>,
    /// The step is skipped if this host object turns out to need no GPU code.
    pub only_for: Option<PathBuf>,
    /// What hipshim is to do around its job, if anything.
    pub task: Option<Task>,
}

#[derive(Clone, Debug)]
pub enum Action {
    Run(Job),
    /// Runs the linker wrapper, which can itself work on this many targets at once.
    RunWide(Job, usize),
    /// Runs a driver command in place of some listed jobs. If it runs other jobs, the graph is given up.
    RunDriver {
        job: Job,
        expected: Expected,
    },
    Write(Vec<u8>),
    /// Puts the second input into a section of the first. If that cannot be done, the job compiles the host
    /// side again.
    Embed {
        section: Option<&'static str>,
        otherwise: Job,
    },
    /// Takes the code object out of an object whose bundle has these entries, the host's and one target's.
    TakeCodeObject {
        ids: [String; 2],
    },
    /// Joins dependency files. The first input's form is kept.
    MergeDependencies {
        has_phony_targets: bool,
        /// The inputs whose passes would write the file under the driver too.
        from_driver: Vec<PathBuf>,
    },
}

impl Step {
    pub fn new(title: &str, action: Action, inputs: Vec<PathBuf>, outputs: Vec<PathBuf>) -> Self {
        Self { title: title.into(), subject: Subject::default(), action, inputs, outputs, only_for: None, task: None }
    }

    pub fn job(&self) -> Option<&Job> {
        match &self.action {
            Action::Run(job) | Action::RunWide(job, _) | Action::RunDriver { job, .. } => Some(job),
            _ => None,
        }
    }
}

/// For each step, the numbers of the steps that it must wait for.
pub fn prerequisites(steps: &[Step]) -> Vec<Vec<usize>> {
    let mut writers = HashMap::new();
    for (number, step) in steps.iter().enumerate() {
        writers.extend(step.outputs.iter().map(|file| (file, number)));
    }
    let of_step = |step: &Step| {
        let numbers = chain(&step.inputs, &step.only_for).filter_map(|file| writers.get(file));
        numbers.copied().sorted().dedup().collect()
    };
    steps.iter().map(of_step).collect()
}

/// The numbers of all the steps that lead to a file, the step that writes it included.
pub fn steps_behind(steps: &[Step], file: &PathBuf) -> Vec<usize> {
    let prerequisites = prerequisites(steps);
    let mut is_behind = Vec::from_iter(steps.iter().map(|step| step.outputs.contains(file)));
    for number in (0..steps.len()).rev() {
        if is_behind[number] {
            for &earlier in &prerequisites[number] {
                is_behind[earlier] = true;
            }
        }
    }
    is_behind.into_iter().positions(|is| is).collect()
}
