//! Turns a compile's steps into driver commands that a launcher can cache: one for the host, and one for
//! each target. None names any other target, so adding a target leaves the others cached.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use itertools::{Itertools, chain};

use super::bundling::{self, TargetCode};
use super::dependencies;
use super::host_first::HostPass;
use crate::driver::expected::Expected;
use crate::driver::job::{DEPENDENCY_FILE, DEPENDENCY_TARGET};
use crate::driver::{DriverJob, DriverJobs, JobChange, Tool};
use crate::jobs::CommandFacts;
use crate::jobs::graph::{self, Action, Step};
use crate::launcher::edits::Edit;
use crate::launcher::{Compile, Launch};
use crate::refusal::{Inseparable, Refusal};
use base::text;
use wrapper::args::{self, Argument, Arguments, CUID, OFFLOAD_ARCH, OptionKind, Origin};
use wrapper::dependencies::Wanted;
use wrapper::flagset::Platform;
use wrapper::settings::Variable;

/// The options that each command gets anew, or not at all.
const REPLACED: [OptionKind; 8] = [
    OptionKind::Target,
    OptionKind::CudaTarget,
    OptionKind::NoTarget,
    OptionKind::Output,
    OptionKind::DependencyFile,
    OptionKind::DependencyTarget,
    OptionKind::Compress,
    OptionKind::EmptyResponseFile,
];

const HOST_ONLY: &str = "--cuda-host-only";
const GPU_ONLY: [&str; 2] = ["--cuda-device-only", "--no-gpu-bundle-output"];

pub(super) struct CachedPasses<'a> {
    driver_jobs: &'a DriverJobs,
    command: &'a CommandFacts,
    launch: &'a Launch,
    /// The arguments that every command has.
    common: Vec<Argument>,
}

/// One of the commands, while it is made.
#[derive(Default)]
struct PassCommand<'a> {
    /// The listed jobs that it must come to.
    jobs: Vec<&'a DriverJob>,
    /// The further jobs that it runs, which count for the cache's key.
    also: Vec<DriverJob>,
    own: Vec<OsString>,
    /// The kind of the options for the side that it does not compile.
    unused: &'a [OptionKind],
}

impl<'a> CachedPasses<'a> {
    pub fn new(driver_jobs: &'a DriverJobs, command: &'a CommandFacts, launch: &'a Launch) -> Result<Self, Refusal> {
        JobChange::CachePasses.check(&driver_jobs.jobs)?;
        let compiles = || driver_jobs.jobs.iter().filter(|listed| listed.is_compiler());
        let has_one_source = compiles().map(DriverJob::source).all_equal();
        let first = compiles().next().filter(|_| has_one_source);
        let first = first.ok_or(Refusal::SeveralSources)?;
        let arguments = &command.arguments;
        let can_edit = !Variable::ClangEdits.is_set() && !text::contains(&driver_jobs.directory, ",");
        if !can_edit || arguments.has(OptionKind::PreprocessorDependencies) {
            return Err(Inseparable::CannotEdit.into());
        }

        if Wanted::by(arguments).is_some() && launch.hashes_output_name() {
            return Err(Inseparable::OldCcache.into());
        }

        let mut common = added(command.colour_option());
        common.extend(arguments.without(&REPLACED));
        // clang would derive a different CUID for each command from that command's own arguments.
        if first.has_cuid() && !common.has(OptionKind::Cuid) {
            common.extend(added(launch.cuid.iter().map(|id| format!("{CUID}{id}"))));
        }
        common.extend(added(["-Qunused-arguments"]));
        let pairs = first.job.arguments.windows(2);
        let rule_targets = pairs.filter(|pair| pair[0] == DEPENDENCY_TARGET);
        common.extend(added(rule_targets.flatten()));
        Ok(Self { driver_jobs, command, launch, common })
    }

    /// The first steps must be the driver's jobs, in their order.
    pub fn replace(&self, steps: Vec<Step>, host: Option<&HostPass>) -> Result<Vec<Step>, Refusal> {
        let jobs = &self.driver_jobs.jobs;
        let is_collector = |job: &&DriverJob| matches!(job.tool, Tool::Bundler | Tool::Packager);
        let collector = jobs.iter().filter(is_collector).exactly_one();
        let collector = collector.or(Err(Inseparable::NotOneBundle))?;
        let wrapper = jobs.iter().find(|job| job.tool == Tool::LinkerWrapper);
        let images = bundling::images_of(collector);

        // The steps that stand in for some of the listed ones, by the numbers of those.
        let mut new = HashMap::new();
        for image in &images {
            let chain = graph::steps_behind(&steps, &image.file);
            let &first = chain.first().ok_or(Inseparable::NotOneBundle)?;
            new.extend(chain.iter().map(|&number| (number, Vec::new())));
            let chain = chain.iter().map(|&number| &jobs[number]).collect();
            new.insert(first, self.for_target(&steps[first], image, chain, wrapper)?);
        }
        for (number, (listed, step)) in jobs.iter().zip(&steps).enumerate() {
            let replacement = match listed.tool {
                Tool::HostCompiler => vec![self.for_host(step, listed, host)?],
                Tool::Packager if wrapper.is_some() => Vec::new(),
                Tool::LinkerWrapper => vec![bundling::in_place_of_wrapper(listed, &images, step)?],
                Tool::GpuCompiler if !new.contains_key(&number) => Err(Inseparable::NotOneBundle)?,
                _ => continue,
            };
            new.insert(number, replacement);
        }
        let replace = |(number, step)| new.remove(&number).unwrap_or(vec![step]);
        Ok(steps.into_iter().enumerate().flat_map(replace).collect())
    }

    fn for_host(&self, step: &Step, listed: &'a DriverJob, host: Option<&HostPass>) -> Result<Step, Refusal> {
        let output = match host {
            Some(host) => &host.draft,
            None if step.inputs.is_empty() => &step.outputs[0],
            None => Err(Inseparable::HostNeedsGpuCode)?,
        };
        // clang 17 gives a compile of the host side alone no CUID, unless its front end is told directly.
        let id = self.common.last_value(OptionKind::Cuid);
        let placeholder = host.into_iter().flat_map(HostPass::placeholder);
        let for_front_end = chain(id.map(|id| text::concat(CUID, id)), placeholder);
        let mut own = vec![HOST_ONLY.into()];
        own.extend(for_front_end.flat_map(|arg| ["-Xclang".into(), arg]));
        let part = PassCommand { jobs: vec![listed], own, unused: &[OptionKind::ForGpus], ..PassCommand::default() };
        Ok(Step { action: self.action(part, output, dependencies::part_of(step)), ..step.clone() })
    }

    /// `compile` is the first of the steps that lead to the image, and `jobs` has their jobs.
    fn for_target(
        &self,
        compile: &Step,
        image: &TargetCode,
        jobs: Vec<&'a DriverJob>,
        wrapper: Option<&DriverJob>,
    ) -> Result<Vec<Step>, Refusal> {
        let dependency_file = dependencies::part_of(compile);
        let step_for = |part, output: &Path| Step {
            action: self.action(part, output, dependency_file),
            outputs: chain([output.to_owned()], dependency_file.cloned()).collect(),
            ..compile.clone()
        };
        let mut part =
            PassCommand { jobs, own: vec![text::concat(OFFLOAD_ARCH, &image.target)], ..PassCommand::default() };
        let Some(wrapper) = wrapper else {
            part.own.extend(GPU_ONLY.map(OsString::from));
            part.unused = &[OptionKind::ForHost];
            return Ok(vec![step_for(part, &image.file)]);
        };
        // The linker wrapper gives other code than a compile of the GPU side alone does. So the command
        // is a whole compile for this target, and the code is taken out of its object.
        let host = self.driver_jobs.jobs.iter().find(|job| job.tool == Tool::HostCompiler);
        let host = host.filter(|host| host.emits_object());
        let host = host.ok_or(Inseparable::Lto)?;
        part.also.push(wrapper.without_args_for_other_gpus(&image.id));
        part.also.push(host.clone());
        let object = image.file.with_extension("whole.o");
        let take = Step::new(
            &format!("take out the code for {}", image.target),
            Action::TakeCodeObject { ids: [bundling::host_id(wrapper)?, image.id.clone()] },
            vec![object.clone()],
            vec![image.file.clone()],
        );
        Ok(vec![step_for(part, &object), take])
    }

    fn action(&self, mut part: PassCommand, output: &Path, dependency_file: Option<&PathBuf>) -> Action {
        if let Some(file) = dependency_file {
            part.own.extend(text::os_strings!["-MF", file]);
        }
        part.own.extend(text::os_strings!["-o", output]);
        // A change to an option for the other side should leave this command cached.
        let arguments = [self.common.without(part.unused), added(part.own)].concat();

        // Newer clangs write no dependency file for GPU code. The cache must see -MF in order to store
        // one, so clang is made to turn that option into its front end's own.
        let mut edits = Vec::new();
        if dependency_file.is_some() && part.jobs[0].dependency_file().is_none() {
            edits.push(Edit::replace("-MF", "-Xarch_device"));
            edits.push(Edit::Replace(format!(".*[.]{}", dependencies::SUFFIX), format!("-Wp,{DEPENDENCY_FILE},\\0")));
        }
        let compile = Compile {
            compiler: &self.command.compiler,
            arguments: &arguments,
            jobs: &Vec::from_iter(part.jobs.iter().copied().chain(&part.also)),
            is_part: true,
            edits,
        };
        let mut job = self.launch.job(&compile).unwrap_or_else(|_| compile.bare());
        job.variables.extend_from_slice(&self.command.variables);
        // sccache's server would outlive our temporary directory.
        let has_server = self.launch.launcher.has_server();
        if !has_server {
            job = self.command.in_directory(job);
        }
        Action::RunDriver { job, expected: Expected::of(&part.jobs, has_server) }
    }
}

fn added(args: impl IntoIterator<Item = impl Into<OsString>>) -> Vec<Argument> {
    args::classify(args, Platform::Amd, Origin::Rewritten)
}
