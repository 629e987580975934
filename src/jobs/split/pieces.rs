//! Turns a compile's steps into commands that a launcher can cache: one piece for the host, and one
//! for each target. No piece names any other target, so adding a target leaves the others cached.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::host_first::HostCompile;
use super::{Refusal, Split, dependencies};
use crate::args::{self, Argument, Arguments, OFFLOAD_ARCH, OptionKind, Origin};
use crate::binary::bundle;
use crate::cache::{HiddenInputs, Launcher};
use crate::flagset::Platform;
use crate::jobs::graph::{self, Action, Step};
use crate::jobs::listing::{ListedJob, Listing, Tool};
use crate::os::{Job, fs};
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

struct Pieces<'a> {
    split: &'a Split,
    launcher: &'a Launcher,
    hidden: &'a HiddenInputs,
    /// The arguments that every piece has.
    common: Vec<Argument>,
    /// Whether this clang writes no dependency file for GPU code unless it is made to.
    omits_gpu_dependencies: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Host,
    Gpu,
    Both,
}

/// The first steps must be the listing's jobs, in their order.
pub(super) fn through_launcher(
    steps: Vec<Step>,
    listing: &Listing,
    split: &Split,
    launcher: &Launcher,
    hidden: &HiddenInputs,
    host_compiles: &[HostCompile],
) -> Result<Vec<Step>, Refusal> {
    let pieces = Pieces::new(listing, split, launcher, hidden)?;
    let is_collector = |listed: &&ListedJob| matches!(listed.tool, Tool::Bundler | Tool::Packager);
    let [collector] = Vec::from_iter(listing.jobs.iter().filter(is_collector))[..] else {
        return Err(
            "its targets do not end up in one bundle, so they cannot be cached apart".into(),
        );
    };
    let wrapper = listing
        .jobs
        .iter()
        .find(|listed| listed.tool == Tool::LinkerWrapper);
    let mut images = images_of(collector);

    let mut replacements = Vec::from_iter(steps.iter().map(|_| None));
    for (target, file) in &images {
        let chain = graph::steps_behind(&steps, file);
        let &first = chain
            .first()
            .ok_or("a bundle has a file that no job writes")?;
        chain
            .iter()
            .for_each(|&number| replacements[number] = Some(Vec::new()));
        replacements[first] =
            Some(pieces.for_target(&steps[first], target, file, wrapper.is_some())?);
    }
    for (number, listed) in listing.jobs.iter().enumerate() {
        let step = &steps[number];
        replacements[number] = Some(match (listed.tool, wrapper) {
            (Tool::HostCompiler, _) => vec![pieces.for_host(step, host_compiles.first())?],
            (Tool::Packager, Some(_)) => Vec::new(),
            (Tool::LinkerWrapper, _) => vec![bundling_of(listed, &mut images, &step.outputs[0])?],
            (Tool::GpuCompiler, _) if replacements[number].is_none() => {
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

/// Each target that a bundler or a packager is given, with the file of its code.
fn images_of(collector: &ListedJob) -> Vec<(String, PathBuf)> {
    let ids = collector
        .job
        .joined_values("-targets=")
        .flat_map(text::split_at_commas);
    let bundled = ids
        .zip(collector.bundlers_files("-input"))
        .filter_map(|(id, file)| Some((bundle::target_of(id.to_str()?)?.to_owned(), file.into())));
    let packaged = collector.job.joined_values("--image=").filter_map(|image| {
        let field =
            |name| text::split_at_commas(image).find_map(|field| text::strip_prefix(field, name));
        Some((field("arch=")?.to_str()?.to_owned(), field("file=")?.into()))
    });
    bundled.chain(packaged).collect()
}

/// The bundler's job that the linker wrapper would end with, had it linked the code objects itself.
fn bundling_of(
    wrapper: &ListedJob,
    images: &mut [(String, PathBuf)],
    output: &Path,
) -> Result<Step, Refusal> {
    let wrapper = &wrapper.job;
    let bundler = wrapper
        .joined_values("--linker-path=")
        .next()
        .filter(|_| wrapper.has("--emit-fatbin-only"));
    let bundler = bundler.ok_or(
        "this clang links its GPU code together with the host's, so they cannot be cached apart",
    )?;
    let host = wrapper
        .joined_values("--host-triple=")
        .find(|triple| !text::starts_with(triple, "amdgcn"));
    let mut ids = text::concat(
        "-targets=host-",
        host.unwrap_or("x86_64-unknown-linux-gnu".as_ref()),
    );
    images.sort_by(|one, other| other.cmp(one));
    images
        .iter()
        .for_each(|(target, _)| ids.push(format!(",hip-amdgcn-amd-amdhsa--{target}")));

    let files = Vec::from_iter(images.iter().map(|(_, file)| file.clone()));
    let mut job = Job::new(bundler, ["-type=o", "-bundle-align=4096"]);
    job.arguments
        .extend(wrapper.has("--compress").then(|| "-compress".into()));
    job.arguments.extend(
        wrapper
            .joined_values("--compression-level=")
            .map(|level| text::concat("-compression-level=", level)),
    );
    job.arguments
        .extend([ids, text::concat("-input=", fs::EMPTY_FILE)]);
    job.arguments
        .extend(files.iter().map(|file| text::concat("-input=", file)));
    job.arguments.push(text::concat("-output=", output));
    Ok(Step::new(
        "bundle",
        Action::Run(job),
        files,
        vec![output.to_owned()],
    ))
}

impl<'a> Pieces<'a> {
    fn new(
        listing: &Listing,
        split: &'a Split,
        launcher: &'a Launcher,
        hidden: &'a HiddenInputs,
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
        let dependency_targets = first.arguments.windows(2).filter(|pair| pair[0] == "-MT");
        common.extend(added(dependency_targets.flatten()));
        Ok(Self {
            split,
            launcher,
            hidden,
            common,
            omits_gpu_dependencies: !first.has(dependencies::OPTION),
        })
    }

    fn for_host(&self, step: &Step, host: Option<&HostCompile>) -> Result<Step, Refusal> {
        let (inputs, outputs) = (step.inputs.clone(), step.outputs.clone());
        let mut own = Vec::from(HOST_ONLY.map(OsString::from));
        let output = match host {
            Some(host) => {
                own.extend(
                    host.placeholder()
                        .into_iter()
                        .flat_map(|word| ["-Xclang".into(), word]),
                );
                &host.draft
            }
            None if inputs.is_empty() => &outputs[0],
            None => {
                return Err(
                    "its host side depends on its GPU code, so they cannot be cached apart".into(),
                );
            }
        };
        let job = self.job(Side::Host, own, output, dependencies::part_of(step));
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
        is_linked_by_wrapper: bool,
    ) -> Result<Vec<Step>, Refusal> {
        let dependency_file = dependencies::part_of(compile);
        let mut own = vec![text::concat(OFFLOAD_ARCH, target)];
        let piece = |side, own, output: &Path| {
            let job = self.job(side, own, output, dependency_file);
            let outputs = [output.to_owned()]
                .into_iter()
                .chain(dependency_file.cloned())
                .collect();
            Step::new(compile.title.clone(), Action::Run(job), Vec::new(), outputs)
        };
        if !is_linked_by_wrapper {
            own.extend(GPU_ONLY.map(OsString::from));
            return Ok(vec![piece(Side::Gpu, own, file)]);
        }
        // A compile of the GPU side alone is linked differently, and gives other code. So the piece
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
        Ok(vec![piece(Side::Both, own, &object), take])
    }

    fn job(
        &self,
        side: Side,
        mut own: Vec<OsString>,
        output: &Path,
        dependency_file: Option<&PathBuf>,
    ) -> Job {
        own.extend(
            dependency_file
                .into_iter()
                .flat_map(|file| ["-MF".into(), file.into()]),
        );
        own.extend(["-o".into(), output.into()]);
        // ccache refuses a command that has options for both sides.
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

        let mut hidden = self.hidden.clone();
        if side != Side::Host && dependency_file.is_some() && self.omits_gpu_dependencies {
            // The cache must see -MF in order to store the file, and the GPU's front end must get its
            // own option instead. clang makes that change to its command line itself.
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
        if self.launcher.has_server() {
            job
        } else {
            self.split.in_directory(job)
        }
    }
}

fn added(words: impl IntoIterator<Item = impl Into<OsString>>) -> Vec<Argument> {
    args::classify(words, Platform::Amd, Origin::Rewritten)
}
