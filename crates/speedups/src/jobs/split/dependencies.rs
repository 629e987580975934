//! Gives each compile a dependency file of its own, and joins them afterwards. clang's own file
//! lacks the headers that only GPU code includes.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use crate::Refusal;
use crate::driver::job::DEPENDENCY_FILE;
use crate::driver::{DriverJobs, Role, Tool};
use crate::jobs::CommandFacts;
use crate::jobs::graph::{Action, Step};
use base::os::fs;

/// The suffix of each compile's own file.
pub(super) const SUFFIX: &str = "hipshim-d";

/// Redirects the compiles among `steps`, and returns the steps that join their files.
pub(super) fn separate(
    steps: &mut [Step],
    driver_jobs: &DriverJobs,
    command: &CommandFacts,
) -> Result<Vec<Step>, Refusal> {
    let mut by_source = BTreeMap::<_, Vec<usize>>::new();
    for (number, listed) in driver_jobs.jobs.iter().enumerate() {
        if let Some(source) = listed.source() {
            by_source.entry(source).or_default().push(number);
        }
    }
    let mut merges = Vec::new();
    let mut taken = HashSet::new();
    for mut numbers in by_source.into_values() {
        numbers.sort_by_key(|&number| driver_jobs.jobs[number].tool != Tool::HostCompiler);
        let first = &driver_jobs.jobs[numbers[0]];
        let Some(file) = first.dependency_file() else {
            if command.lists_gpu_headers {
                return Err(Refusal::NoGpuDependencyFile);
            }
            continue;
        };
        if !taken.insert(file) {
            return Err(Refusal::SharedDependencyFile);
        }
        let mut parts = Vec::new();
        let mut from_driver = Vec::new();
        for number in numbers {
            if let Some(option) = driver_jobs.jobs[number].options().find(|option| option.role == Role::JobRecord) {
                return Err(Refusal::RecordsDependencyFile(option.to_string()));
            }
            let part = driver_jobs.directory.join(format!("{number}.{SUFFIX}"));
            if let Action::Run(job) = &mut steps[number].action {
                job.set_value(DEPENDENCY_FILE, &part);
            }
            steps[number].outputs.push(part.clone());
            from_driver.extend(driver_jobs.jobs[number].dependency_file().map(|_| part.clone()));
            parts.push(part);
        }
        let action = Action::MergeDependencies { has_phony_targets: first.has_phony_targets(), from_driver };
        let title = "join the dependency files";
        merges.push(Step::new(title, action, parts, vec![file.into()]));
    }
    Ok(merges)
}

/// The dependency file of a step, if it has one.
pub(super) fn part_of(step: &Step) -> Option<&PathBuf> {
    step.outputs.iter().find(|file| fs::has_extension(file, SUFFIX))
}
