//! The launcher, and what a cache must be told so that it never returns a stale object.

mod ccache;
pub mod edits;
mod key;
mod on_miss;
mod other_offloading;
mod preprocessed;
mod sccache;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::Refusal;
use crate::driver::{self, DriverJob, Tool, safety};
use crate::task::PassSpeedUps;
use base::os::{Job, env, fs, process};
use base::text;
use edits::Edit;
use key::CacheKey;
pub use on_miss::OnMiss;
use preprocessed::Preprocessed;
pub use sccache::STAY_LOCAL;
use wrapper::args::{self, Argument, Arguments, OptionKind, Origin};
use wrapper::base_dir::BaseDir;
use wrapper::cuid;
use wrapper::install::{ClangConfig, Feature, Llvm, marker};
use wrapper::launcher::Launcher;
use wrapper::outer_cache::Engine;
use wrapper::plan::Plan;
use wrapper::settings::Variable;

/// This changes when what an earlier hipshim has stored in a cache must not be served again.
const KEY_FORMAT: &str = "hipshim key 4";

/// A launcher, with what it must know about one command that `-###` does not show.
pub struct Launch {
    pub launcher: Rc<Launcher>,
    /// Why a cache must not see this command, whatever the driver's jobs are.
    pub obstacle: Option<Refusal>,
    /// Whether statistics are kept, which tell the cache's hits from its misses.
    pub counts_misses: bool,
    takes_sccaches_misses: bool,
    /// What the cache's misses are to get.
    for_passes: Option<PassSpeedUps>,
    compiles_hip: bool,
    /// Whether the compiler may have `#embed`. A cache's direct mode is then safe only if hipshim sees the preprocessed
    /// text.
    may_embed: bool,
    lists_gpu_headers: bool,
    warns_of_line_markers: bool,
    /// The CUID for the commands that compile the source's passes one by one.
    pub cuid: Option<String>,
    /// The CUID for a compile that may run on another machine.
    server_cuid: Option<String>,
    base_dir: Option<BaseDir>,
    /// The output's name, if two objects that differ only in that must not be the same.
    distinct_output: Option<OsString>,
    /// The linker wrapper starts a further driver, which reads clang's config files and runs lld.
    config_files: Vec<PathBuf>,
    gpu_linker: Option<PathBuf>,
}

/// One driver command for the launcher.
pub struct Compile<'a> {
    pub compiler: &'a Path,
    pub arguments: &'a [Argument],
    /// The listed jobs that the command comes to. With none, a cache may not reuse anything.
    pub jobs: &'a [&'a DriverJob],
    /// Whether it is one part of a split command. The driver then logs the jobs that it really runs.
    pub is_part: bool,
    pub edits: Vec<Edit>,
}

impl Launch {
    /// `exports_cuid` says that each HIP object has a global symbol made from its command.
    pub fn new(
        launcher: Rc<Launcher>,
        plan: &Plan,
        llvm: &Llvm,
        for_passes: Option<PassSpeedUps>,
        exports_cuid: bool,
    ) -> Self {
        let compiles_hip = plan.request.compiles_hip;
        let source = plan.request.sources.first().filter(|_| plan.splitting.is_some());
        let may_embed = llvm.major().is_none() || llvm.has(Feature::Embeds);
        Self {
            obstacle: check_command(plan).err(),
            counts_misses: false,
            // A build server would be sent hipshim in place of the compiler.
            takes_sccaches_misses: (for_passes.is_some() || may_embed || plan.lists_gpu_headers)
                && launcher.has_server()
                && !sccache::may_distribute()
                && !Variable::ClangEdits.is_set()
                && stand_in(&launcher).is_some(),
            for_passes,
            compiles_hip,
            may_embed,
            lists_gpu_headers: plan.lists_gpu_headers,
            warns_of_line_markers: llvm.has(Feature::WarnsOfLineMarkers),
            cuid: source.map(|source| cuid::of(source.path.as_ref(), &plan.arguments, llvm, plan.base_dir.as_ref())),
            server_cuid: server_cuid(&launcher, plan),
            base_dir: plan.base_dir.clone(),
            // Two copies of one cached object would define that symbol twice.
            distinct_output: plan.request.output.clone().filter(|_| compiles_hip && exports_cuid),
            config_files: ClangConfig::read(llvm, &plan.arguments).files,
            gpu_linker: llvm.tool("ld.lld"),
            launcher,
        }
    }

    /// The job that runs a compile through the launcher. The error says why the compile must bypass it.
    pub fn job(&self, compile: &Compile) -> Result<Job, Refusal> {
        let mut job = Job::new(&self.launcher.program, [compile.compiler]);
        let preprocessed = Preprocessed::of(compile);
        let hides_gpu_side = self.launcher.is_cache() && preprocessed == Preprocessed::WithoutGpuSide;
        if hides_gpu_side || self.takes_sccaches_misses {
            job.arguments = vec![stand_in(&self.launcher).ok_or(Refusal::GpuCodeUnseen)?.into()];
            job.add_variable(Variable::StandsInFor.name(), compile.compiler);
        }
        match self.launcher.engine {
            Some(Engine::Ccache) => ccache::complete(&mut job, self, compile, preprocessed)?,
            Some(Engine::Sccache) => sccache::complete(&mut job, self, compile, preprocessed)?,
            None => job = compile.behind(job),
        }
        if process::fits(&job) { Ok(job) } else { Err(Refusal::TooLong) }
    }

    /// Only then do compiles get precompiled headers and reuse.
    pub fn leaves_misses_to_us(&self) -> bool {
        self.launcher.engine == Some(Engine::Ccache) || self.takes_sccaches_misses
    }

    /// Whether a hit restores a dependency file that has the headers of the GPU passes. ccache 3 takes that file from
    /// the preprocessor, and not from the compile that hipshim completes.
    pub fn stores_gpu_dependencies(&self) -> bool {
        self.launcher.engine == Some(Engine::Ccache) && !self.launcher.is_ccache_3()
    }

    /// Whether the output's name is in the key of a compile that writes a dependency file.
    pub fn hashes_output_name(&self) -> bool {
        let is_old = |version| version < ccache::WITHOUT_OUTPUT_NAME;
        self.launcher.engine == Some(Engine::Ccache) && self.launcher.ccache_version().is_some_and(is_old)
    }

    /// A hash that is the same in two checkouts under the base directory.
    fn portable_hash(&self, args: impl IntoIterator<Item = OsString>) -> String {
        match &self.base_dir {
            Some(base) => text::hash(args.into_iter().map(|arg| base.without_base(&arg))),
            None => text::hash_of_args(args),
        }
    }

    fn key(&self, compile: &Compile) -> CacheKey {
        let mut key = CacheKey::of(compile.jobs, compile.arguments, &env::working_directory());
        key.args.extend(self.distinct_output.clone());
        key.args.push(compile.is_part.to_string().into());
        key.args.push(self.lists_gpu_headers.to_string().into());
        key.args.push(KEY_FORMAT.into());
        key.args.extend(safety::variables_of_tools());
        if compile.has(Tool::LinkerWrapper) {
            let configs = self.config_files.iter().filter(|file| fs::is_file(file));
            key.files.extend(configs.cloned());
            key.programs.extend(self.gpu_linker.clone());
        }
        // sccache's server reads the files from another working directory.
        key.files = key.files.iter().map(|file| fs::absolute(file)).collect();
        key
    }
}

impl Compile<'_> {
    fn has(&self, tool: Tool) -> bool {
        self.jobs.iter().any(|listed| listed.tool == tool)
    }

    /// The job that runs this compile with no launcher.
    pub fn bare(&self) -> Job {
        self.behind(Job::bare(self.compiler))
    }

    fn behind(&self, mut job: Job) -> Job {
        job.add_arguments(self.arguments.args());
        edits::apply(&mut job, &self.edits);
        if self.is_part {
            job.add_variable(driver::LOG_JOBS, "1");
        }
        job
    }

    /// The bundler then compresses the preprocessed text too, in which a cache finds no headers.
    fn may_compress(&self) -> bool {
        self.jobs.iter().any(|listed| listed.compresses())
            || self.arguments.has(OptionKind::Compress)
            || Variable::BundlerCompresses.is_set()
    }
}

/// The program that stands in for the compiler. sccache remembers what kind of compiler each file is, and may have been
/// told that `hipcc` and `hipshim` are rustc. So it is given `hipconfig`, which passes the call on to `hipcc`.
fn stand_in(launcher: &Launcher) -> Option<PathBuf> {
    let program = env::executable()?;
    if !launcher.has_server() {
        return Some(program);
    }
    let [hipconfig, hipcc] = ["hipconfig", "hipcc"].map(|name| program.with_file_name(name));
    (marker::is_hipshims(&hipconfig) && marker::is_hipshims(&hipcc)).then_some(hipconfig)
}

fn server_cuid(launcher: &Launcher, plan: &Plan) -> Option<String> {
    let request = &plan.request;
    let arguments = &plan.arguments;
    if !launcher.has_server() || !request.compiles_hip || request.sources.len() != 1 {
        return None;
    }
    match arguments.last_value(OptionKind::Cuid) {
        Some(given) => given.to_str().map(String::from),
        None if arguments.has(OptionKind::NoCuid) => None,
        None => cuid::for_build_server(request.sources[0].path.as_ref(), arguments),
    }
}

/// Looks for what a cache would get wrong on the command line itself.
fn check_command(plan: &Plan) -> Result<(), Refusal> {
    if other_offloading::with_openmp(plan) || other_offloading::with_cuda(plan) {
        return Err(Refusal::OtherOffloading);
    }
    let mut forwarded = plan.arguments.of_kinds(OptionKind::FOR_ONE_SIDE);
    // The rules' own are chosen to work with ccache, and are hidden from sccache.
    if !forwarded.all(|option| option.stays_behind_xarch() || matches!(option.origin, Origin::Rule(_))) {
        return Err(Refusal::SeparatesXarch);
    }
    for Argument { kind, arg, .. } in &plan.arguments {
        if args::looks_like_output(*kind, arg) {
            return Err(Refusal::MistakenForOutput(arg.display().to_string()));
        }
    }
    Ok(())
}

/// Sets a variable to the user's own list of files, followed by ours.
fn add_files(
    job: &mut Job,
    variable: Variable,
    own: Option<OsString>,
    files: impl IntoIterator<Item = PathBuf>,
) -> Result<(), Refusal> {
    let own = own.iter().flat_map(std::env::split_paths);
    let own = own.filter(|path| path != Path::new(""));
    let list = std::env::join_paths(own.chain(files)).map_err(|_| Refusal::ColonInPath)?;
    if !list.is_empty() {
        job.add_variable(variable.name(), list);
    }
    Ok(())
}
