//! Turns a compile's steps into commands that a launcher can cache: one piece for the host, and one
//! for each target. No piece names any other target, so adding a target leaves the others cached.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::host_first::HostCompile;
use super::{Lister, Refusal, Split, bundling, dependencies, piece_check};
use crate::args::{self, Argument, Arguments, OFFLOAD_ARCH, OptionKind, Origin};
use crate::cache::{HiddenInputs, Launcher};
use crate::flagset::Platform;
use crate::jobs::graph::{self, Action, Step};
use crate::jobs::listing::{ListedJob, Listing, Tool};
use crate::os::Job;
use crate::settings::Variable;
use crate::text;

/// The options that each piece gets anew, or not at all.
const REPLACED: [OptionKind; 9] = [
    OptionKind::Target,
    OptionKind::CudaTarget,
    OptionKind::NoTarget,
    OptionKind::Output,
    OptionKind::DependencyFile,
    OptionKind::DependencyTarget,
    OptionKind::Compress,
    OptionKind::OffloadJobs,
    OptionKind::EmptyResponseFile,
];

const HOST_ONLY: [&str; 1] = ["--cuda-host-only"];
const GPU_ONLY: [&str; 2] = ["--cuda-device-only", "--no-gpu-bundle-output"];

pub(super) struct Pieces<'a> {
    listing: &'a Listing,
    split: &'a Split,
    launcher: &'a Launcher,
    hidden: &'a HiddenInputs,
    list: Lister,
    /// The arguments that every piece has.
    common: Vec<Argument>,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Host,
    Gpu,
    Both,
}

impl<'a> Pieces<'a> {
    pub fn new(
        listing: &'a Listing,
        split: &'a Split,
        launcher: &'a Launcher,
        hidden: &'a HiddenInputs,
        list: Lister,
    ) -> Result<Self, Refusal> {
        let compiles = Vec::from_iter(listing.jobs.iter().filter(|listed| listed.is_compiler()));
        let one_source = compiles.first().filter(|first| {
            compiles
                .iter()
                .all(|other| other.source() == first.source())
        });
        let first = &one_source
            .ok_or("a launcher takes one source at a time")?
            .job;
        let has_comma = text::contains(split.directory.as_os_str().as_encoded_bytes(), ",");
        if Variable::ClangEdits.is_set()
            || has_comma
            || split.arguments.has(OptionKind::PreprocessorDependencies)
        {
            return Err("CCC_OVERRIDE_OPTIONS, -Wp,-MD or a comma in TMPDIR keeps its targets from being cached apart".into());
        }

        let mut common = added(split.colour_option());
        common.extend(
            split
                .arguments
                .iter()
                .filter(|argument| !REPLACED.contains(&argument.kind))
                .cloned(),
        );
        // clang would derive a different ID for each piece from that piece's own command line.
        if first.joined_values("-cuid=").next().is_some() && !common.has(OptionKind::UnitId) {
            let without_targets = split
                .arguments
                .iter()
                .filter(|argument| !OptionKind::TARGETS.contains(&argument.kind));
            let id = launcher.unit_id(&Vec::from_iter(without_targets.flat_map(Argument::words)));
            common.extend(added([format!("-cuid={id}")]));
        }
        common.extend(added(["-Qunused-arguments"]));
        common.extend(added(
            first
                .arguments
                .windows(2)
                .filter(|pair| pair[0] == "-MT")
                .flatten(),
        ));
        Ok(Self {
            listing,
            split,
            launcher,
            hidden,
            list,
            common,
        })
    }

    /// The first steps must be the listing's jobs, in their order.
    pub fn replace(
        &self,
        steps: Vec<Step>,
        host: Option<&HostCompile>,
    ) -> Result<Vec<Step>, Refusal> {
        let jobs = &self.listing.jobs;
        let is_collector =
            |listed: &&ListedJob| matches!(listed.tool, Tool::Bundler | Tool::Packager);
        let [collector] = Vec::from_iter(jobs.iter().filter(is_collector))[..] else {
            return Err(
                "its targets do not end up in one bundle, so they cannot be cached apart".into(),
            );
        };
        let has_wrapper = jobs.iter().any(|listed| listed.tool == Tool::LinkerWrapper);
        let mut images = bundling::images_of(collector);

        let mut replacements = Vec::from_iter(steps.iter().map(|_| None));
        for (index, (target, file)) in images.iter().enumerate() {
            let chain = graph::steps_behind(&steps, file);
            let &first = chain
                .first()
                .ok_or("a bundle has a file that no job writes")?;
            // clang treats all targets alike, so checking one is enough.
            let expected =
                (index == 0).then(|| Vec::from_iter(chain.iter().map(|&number| &jobs[number])));
            chain
                .iter()
                .for_each(|&number| replacements[number] = Some(Vec::new()));
            replacements[first] =
                Some(self.for_target(&steps[first], target, file, has_wrapper, expected)?);
        }
        for (number, listed) in jobs.iter().enumerate() {
            let step = &steps[number];
            replacements[number] = Some(match listed.tool {
                Tool::HostCompiler => vec![self.for_host(step, listed, host)?],
                Tool::Packager if has_wrapper => Vec::new(),
                Tool::LinkerWrapper => vec![bundling::in_place_of_wrapper(
                    listed,
                    &mut images,
                    &step.outputs[0],
                )?],
                Tool::GpuCompiler if replacements[number].is_none() => {
                    return Err(
                        "some of its GPU code is in no bundle, so it cannot be cached apart".into(),
                    );
                }
                _ => continue,
            });
        }
        let replaced = steps
            .into_iter()
            .zip(replacements)
            .flat_map(|(step, new)| new.unwrap_or_else(|| vec![step]));
        Ok(replaced.collect())
    }

    fn for_host(
        &self,
        step: &Step,
        listed: &ListedJob,
        host: Option<&HostCompile>,
    ) -> Result<Step, Refusal> {
        let (inputs, outputs) = (step.inputs.clone(), step.outputs.clone());
        // clang 17 gives a compile of the host side alone no ID, unless its front end is told directly.
        let mut for_front_end = Vec::from_iter(
            self.common
                .last_value(OptionKind::UnitId)
                .map(|id| text::concat("-cuid=", id)),
        );
        for_front_end.extend(host.into_iter().flat_map(HostCompile::placeholder));
        let output = match host {
            Some(host) => &host.draft,
            None if inputs.is_empty() => &outputs[0],
            None => {
                return Err(
                    "its host side depends on its GPU code, so they cannot be cached apart".into(),
                );
            }
        };
        let mut own = Vec::from(HOST_ONLY.map(OsString::from));
        own.extend(
            for_front_end
                .into_iter()
                .flat_map(|word| ["-Xclang".into(), word]),
        );
        let job = self.job(
            Side::Host,
            own,
            output,
            dependencies::part_of(step),
            Some(vec![listed]),
        )?;
        Ok(Step::new(
            step.title.clone(),
            Action::Run(job),
            inputs,
            outputs,
        ))
    }

    /// `compile` is the first of the steps that lead to `file`.
    fn for_target(
        &self,
        compile: &Step,
        target: &str,
        file: &Path,
        has_wrapper: bool,
        expected: Option<Vec<&ListedJob>>,
    ) -> Result<Vec<Step>, Refusal> {
        let dependency_file = dependencies::part_of(compile);
        let mut own = vec![text::concat(OFFLOAD_ARCH, target)];
        let piece = |side, own, output: &Path| -> Result<Step, Refusal> {
            let job = self.job(side, own, output, dependency_file, expected)?;
            let outputs = [output.to_owned()]
                .into_iter()
                .chain(dependency_file.cloned())
                .collect();
            Ok(Step::new(
                compile.title.clone(),
                Action::Run(job),
                Vec::new(),
                outputs,
            ))
        };
        if !has_wrapper {
            own.extend(GPU_ONLY.map(OsString::from));
            return Ok(vec![piece(Side::Gpu, own, file)?]);
        }
        // The linker wrapper gives other code than a compile of the GPU side alone does. So the piece
        // is a whole compile for this target, and the code is taken out of its object.
        if self.common.has(OptionKind::HostBitcode) {
            return Err("with -flto, this clang's targets cannot be cached apart".into());
        }
        let object = file.with_extension("whole.o");
        let take = Step::new(
            format!("take out the code for {target}"),
            Action::TakeCodeObject,
            vec![object.clone()],
            vec![file.to_owned()],
        );
        Ok(vec![piece(Side::Both, own, &object)?, take])
    }

    /// If `expected` is given, the compiler is asked whether the piece comes to those jobs.
    fn job(
        &self,
        side: Side,
        mut own: Vec<OsString>,
        output: &Path,
        dependency_file: Option<&PathBuf>,
        expected: Option<Vec<&ListedJob>>,
    ) -> Result<Job, Refusal> {
        own.extend(
            dependency_file
                .into_iter()
                .flat_map(|file| ["-MF".into(), file.into()]),
        );
        own.extend(["-o".into(), output.into()]);
        // A change to an option for the other side should leave this piece cached.
        let is_for_side = |argument: &&Argument| {
            argument.kind != OptionKind::OneSide
                || side == Side::Both
                || (argument.word == OsStr::new("-Xarch_host")) == (side == Side::Host)
        };
        let arguments = Vec::from_iter(
            self.common
                .iter()
                .filter(is_for_side)
                .cloned()
                .chain(added(own)),
        );
        if let Some(expected) = expected {
            let listing = (self.list)(&self.split.probe(arguments.iter()))?;
            let compared = listing
                .jobs
                .iter()
                .filter(|listed| side != Side::Both || listed.tool == Tool::GpuCompiler);
            if !piece_check::are_equivalent(
                &Vec::from_iter(compared),
                &expected,
                &self.split.directory,
            ) {
                return Err("this clang compiles one side alone differently, so its targets cannot be cached apart".into());
            }
        }

        let mut hidden = self.hidden.clone();
        hidden.has_one_pass = side != Side::Both;
        let omits_file = |listed: &ListedJob| {
            listed.tool == Tool::GpuCompiler && !listed.job.has(dependencies::OPTION)
        };
        if side != Side::Host
            && dependency_file.is_some()
            && self.listing.jobs.iter().any(omits_file)
        {
            // Newer clangs write no dependency file for GPU code. The cache must see -MF in order to
            // store one, so clang is made to turn that option into its front end's own.
            hidden.clang_edits = format!(
                " s/^-MF$/-Xarch_device/ s/^.*[.]{}$/-Wp,{},\\0/",
                dependencies::SUFFIX,
                dependencies::OPTION
            );
        }
        let job = self
            .launcher
            .wrap(&self.split.compiler, &arguments, &hidden);
        let job = job.unwrap_or_else(|_| hidden.without_launcher(&self.split.compiler, &arguments));
        // sccache's server would outlive our temporary directory.
        Ok(if self.launcher.has_server() {
            job
        } else {
            self.split.in_directory(job)
        })
    }
}

fn added(words: impl IntoIterator<Item = impl Into<OsString>>) -> Vec<Argument> {
    args::classify(words, Platform::Amd, Origin::Rewritten)
}
