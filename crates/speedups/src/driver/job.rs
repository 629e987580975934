//! One of the jobs that clang's driver lists under `-###`.

use std::ffi::OsStr;

use super::triple::{self, is_gpu_triple};
use super::{JobOption, Role};
use base::os::{Job, fs};
use base::text;
use wrapper::args::CUID;

/// The front end's options that hipshim reads or changes.
pub const OUTPUT: &str = "-o";
pub const EMIT_OBJECT: &str = "-emit-obj";
/// The options that say what a pass makes.
pub(super) const ACTIONS: [&str; 3] = [EMIT_OBJECT, "-emit-llvm-bc", "-emit-llvm-uselists"];
/// With the order of each value's uses, a back end makes the same code from this IR as it would in one step.
pub const EMIT_UNOPTIMISED_IR: [&str; 3] = ["-emit-llvm", "-emit-llvm-uselists", "-disable-llvm-passes"];
/// It reads the headers, and makes nothing but a dependency file.
pub const ONLY_PREPROCESS: &str = "-Eonly";
pub const DEPENDENCY_FILE: &str = "-dependency-file";
pub const DEPENDENCY_TARGET: &str = "-MT";
pub const SYSTEM_DEPENDENCIES: &str = "-sys-header-deps";
pub const HEADER_LOG: &str = "-header-include-file";
pub const LOG_SKIPPED_HEADERS: &str = "-fshow-skipped-includes";
pub const FOR_LLVM: &str = "-mllvm";
/// With these options of LLVM's, a pass writes its IR to a file before it runs the first optimisation.
pub const DUMP_BEFORE_OPTIMISING: &str = "-print-before=annotation2metadata";
pub const DUMP_DIRECTORY: &str = "-ir-dump-directory=";
/// The next optimisation reads this file. An empty file changes nothing, and a named pipe makes the pass wait.
pub const PAUSE_AT_FILE: &str = "-forceattrs-csv-path=";
const OPTIMISE: &str = "-O";
const THIN_LTO: [&str; 2] = ["-plugin-opt=thinlto", "-flto=thin"];
pub const RESOURCE_DIRECTORY: &str = "-resource-dir";
/// It embeds finished GPU code. The second is its name from clang 24 on.
pub const EMBED_BUNDLE: [&str; 2] = ["-fcuda-include-gpubinary", "-foffload-include-binary"];
/// It embeds GPU code that is still to be linked.
pub const EMBED_PACKAGE: &str = "-fembed-offload-object=";

const UNBUNDLE: &str = "-unbundle";

/// The programs that the driver runs, by the names that they have without a version.
const TOOLS: [(&str, Tool); 9] = [
    ("clang-offload-bundler", Tool::Bundler),
    ("clang-offload-packager", Tool::Packager),
    ("llvm-offload-binary", Tool::Packager),
    ("clang-linker-wrapper", Tool::LinkerWrapper),
    ("lld", Tool::Linker),
    ("ld.lld", Tool::Linker),
    ("llvm-link", Tool::Linker),
    ("llvm-mc", Tool::Assembler),
    // The driver calls itself to assemble the file that embeds linked GPU code.
    ("clang", Tool::Assembler),
];

const EXTRACT: &str = "--should-extract=";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tool {
    HostCompiler,
    GpuCompiler,
    Assembler,
    Linker,
    Bundler,
    Packager,
    LinkerWrapper,
    /// Any other program. The system's linker is one, since it can have any name.
    Other,
}

impl Tool {
    pub fn is_compiler(self) -> bool {
        matches!(self, Self::HostCompiler | Self::GpuCompiler)
    }
}

#[derive(Clone, Debug)]
pub struct DriverJob {
    pub tool: Tool,
    pub job: Job,
}

impl DriverJob {
    pub fn new(job: Job) -> Self {
        let name = fs::name(&job.program).trim_end_matches(|c: char| c.is_ascii_digit() || c == '-');
        let tool = match job.arguments.first().and_then(|first| first.to_str()) {
            Some("-cc1") if job.value_after("-triple").is_some_and(is_gpu_triple) => Tool::GpuCompiler,
            Some("-cc1") => Tool::HostCompiler,
            Some("-cc1as") => Tool::Assembler,
            _ => TOOLS.iter().find(|(known, _)| *known == name).map_or(Tool::Other, |(_, tool)| *tool),
        };
        Self { tool, job }
    }

    pub fn is_compiler(&self) -> bool {
        self.tool.is_compiler()
    }

    /// A compiler's source file.
    pub fn source(&self) -> Option<&OsStr> {
        let last = self.job.arguments.last()?;
        self.is_compiler().then_some(last)
    }

    pub fn compiles_hip(&self) -> bool {
        self.is_compiler() && self.job.value_after("-x").is_some_and(|name| name == "hip")
    }

    /// Whether this compiler makes an ELF object, and not bitcode or text.
    pub fn emits_object(&self) -> bool {
        self.job.has(EMIT_OBJECT)
    }

    pub fn optimises(&self) -> bool {
        let levels = self.options().filter(|option| option.name() == OPTIMISE);
        levels.last().is_some_and(|level| level.value != "0")
    }

    /// Whether this linker or linker wrapper links GPU code with ThinLTO.
    pub fn uses_thin_lto(&self) -> bool {
        self.job.arguments.iter().any(|argument| THIN_LTO.iter().any(|ending| text::ends_with(argument, ending)))
    }

    /// This pass with other options for what it makes.
    pub fn with_action(&self, action: &[&str]) -> Job {
        let mut job = self.without(|option| option.is_action());
        job.arguments.splice(1..1, action.iter().map(Into::into));
        job
    }

    pub fn dependency_file(&self) -> Option<&OsStr> {
        self.job.value_after(DEPENDENCY_FILE)
    }

    /// Whether its dependency file gives each header a rule of its own.
    pub fn has_phony_targets(&self) -> bool {
        self.job.has("-MP")
    }

    pub fn has_cuid(&self) -> bool {
        self.job.joined_values(CUID).next().is_some()
    }

    /// Whether only the new offload driver lists such a job.
    pub fn is_of_new_driver(&self) -> bool {
        matches!(self.tool, Tool::Packager | Tool::LinkerWrapper) || self.job.has("--offload-new-driver")
    }

    /// Whether this linker wrapper makes a bundle, and leaves the host's code alone.
    pub fn links_only_gpu_code(&self) -> bool {
        self.job.has("--emit-fatbin-only")
    }

    /// How many targets a linker wrapper works on.
    pub fn wrapped_targets(&self) -> usize {
        self.job.joined_values(EXTRACT).count()
    }

    /// A linker wrapper's job as it would be for the one target whose name in a bundle is `id`.
    pub fn without_args_for_other_gpus(&self, id: &str) -> Self {
        let is_for_other = |option: &JobOption| {
            let pair = option.value.to_str().and_then(|text| text.split_once('='));
            pair.is_some_and(|(triple, _)| is_gpu_triple(triple.as_ref()) && !id.contains(&triple::in_bundle(triple)))
        };
        Self::new(self.without(is_for_other))
    }

    /// The job without some of its options.
    pub fn without(&self, is_left_out: impl Fn(&JobOption) -> bool) -> Job {
        let kept = self.options().filter(|option| !is_left_out(option));
        self.job.with_arguments(kept.flat_map(|option| option.args))
    }

    /// The values of the options that have a role.
    pub fn values_of(&self, role: Role) -> impl Iterator<Item = &OsStr> {
        let options = self.options().filter(move |option| option.role == role);
        options.map(|option| option.value)
    }

    pub fn compresses(&self) -> bool {
        self.job.has("-compress") || self.job.has("--compress")
    }

    /// The GPU that a compiler or a linker works for.
    pub fn gpu(&self) -> Option<String> {
        if self.tool != Tool::GpuCompiler {
            let cpu = self.job.joined_values("-plugin-opt=mcpu=").find(|cpu| text::starts_with(cpu, "gfx"))?;
            return Some(cpu.display().to_string());
        }
        match self.job.value_after("-target-cpu") {
            Some(cpu) => Some(cpu.display().to_string()),
            None => triple::gpu_in(self.job.value_after("-triple")?.to_str()?),
        }
    }

    pub fn outputs(&self) -> Vec<&OsStr> {
        match self.tool {
            Tool::Bundler => self.bundlers_files("-output=", "-outputs="),
            _ => Vec::from_iter(self.job.value_after(OUTPUT)),
        }
    }

    /// Whether this bundler takes an `-fgpu-rdc` object apart, into its host code and its GPU code.
    pub fn unbundles_object(&self) -> bool {
        self.tool == Tool::Bundler && self.job.has(UNBUNDLE) && self.job.has("-type=o")
    }

    pub fn bundlers_inputs(&self) -> Vec<&OsStr> {
        self.bundlers_files("-input=", "-inputs=")
    }

    /// The bundler takes an option for each file. Up to clang 14 it took one list.
    fn bundlers_files(&self, single: &'static str, list: &'static str) -> Vec<&OsStr> {
        let listed = self.job.joined_values(list).flat_map(text::split_at_commas);
        self.job.joined_values(single).chain(listed).collect()
    }

    /// All its arguments, grouped and given their roles.
    pub fn options(&self) -> impl Iterator<Item = JobOption<'_>> {
        let mut rest = &self.job.arguments[..];
        std::iter::from_fn(move || {
            let option = JobOption::first_of(rest, self.tool)?;
            rest = &rest[option.args.len()..];
            Some(option)
        })
    }

    /// A short description of the job, for messages.
    pub fn title(&self) -> String {
        let for_gpu = String::from_iter(self.gpu().map(|gpu| format!(" for {gpu}")));
        let source = self.source().unwrap_or_default().display();
        match self.tool {
            Tool::HostCompiler => format!("compile {source} for the host"),
            Tool::GpuCompiler => format!("compile {source}{for_gpu}"),
            Tool::Assembler => "assemble".into(),
            Tool::Bundler if self.job.has(UNBUNDLE) => "unbundle".into(),
            Tool::Bundler | Tool::Packager => "bundle".into(),
            Tool::LinkerWrapper => "link for each GPU".into(),
            Tool::Linker | Tool::Other => format!("link{for_gpu}"),
        }
    }
}
