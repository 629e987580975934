//! The launcher, and what a cache must be told so that it never returns a stale object.

mod ccache;
pub mod edits;
mod key;
mod other_offloading;
mod preprocessed;
mod sccache;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use itertools::Itertools;

use crate::helper::Help;
use crate::listing::{self, ListedJob, Refusal, Tool, safety};
use base::os::stamp::Stamp;
use base::os::{Job, env, fs, process};
use base::text;
use edits::Edit;
use key::CacheKey;
use preprocessed::Preprocessed;
use wrapper::args::{Argument, Arguments, OptionKind, Origin};
use wrapper::base_dir::BaseDir;
use wrapper::cuid;
use wrapper::dependencies::may_embed;
use wrapper::install::{Feature, Llvm, marker};
use wrapper::launcher::Launcher;
use wrapper::outer_cache::Engine;
use wrapper::plan::Plan;
use wrapper::settings::Variable;

/// This changes when what an earlier hipshim has stored in a cache must not be served again.
const KEY_FORMAT: &str = "hipshim key 3";

/// A launcher, with what it must know about one command that no listing shows.
pub struct Launch {
    pub launcher: Rc<Launcher>,
    /// Why a cache must not see this command, whatever the listing says.
    pub obstacle: Option<Refusal>,
    /// What ccache's misses are to get.
    help: Option<Help>,
    compiles_hip: bool,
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

/// What hipshim does when ccache starts it in front of the compiler.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct OnMiss {
    pub logs_jobs: bool,
    pub uses_preamble: bool,
    pub reuses_code: bool,
    pub lists_gpu_headers: bool,
}

impl OnMiss {
    pub fn from_environment() -> Option<Self> {
        let words = Variable::OnMiss.text()?;
        let mut tasks = Self::default();
        for (word, is_wanted) in tasks.by_word() {
            *is_wanted = words.contains(word);
        }
        Some(tasks)
    }

    fn words(mut self) -> String {
        let wanted = self.by_word().into_iter().filter(|(_, is_wanted)| **is_wanted);
        wanted.map(|(word, _)| word).join(",")
    }

    fn by_word(&mut self) -> [(&'static str, &mut bool); 4] {
        [
            ("log-jobs", &mut self.logs_jobs),
            ("use-preamble", &mut self.uses_preamble),
            ("reuse-code", &mut self.reuses_code),
            ("list-gpu-headers", &mut self.lists_gpu_headers),
        ]
    }
}

/// One driver command for the launcher.
pub struct Compile<'a> {
    pub compiler: &'a Path,
    pub arguments: &'a [Argument],
    /// The listed jobs that the command comes to. With none, a cache may not reuse anything.
    pub jobs: &'a [&'a ListedJob],
    /// Whether it is one part of a split command. The driver then logs the jobs that it really runs.
    pub is_part: bool,
    pub edits: Vec<Edit>,
}

impl Launch {
    /// `exports_unit_id` says that each HIP object has a global symbol made from its command.
    pub fn new(
        launcher: Rc<Launcher>,
        plan: &Plan,
        llvm: &Llvm,
        config_files: Vec<PathBuf>,
        help: Option<Help>,
        exports_unit_id: bool,
    ) -> Self {
        let compiles_hip = plan.request.compiles_hip;
        let source = plan.request.sources.first().filter(|_| plan.splitting.is_some());
        Self {
            obstacle: check_command(plan).err(),
            help,
            compiles_hip,
            lists_gpu_headers: plan.lists_gpu_headers,
            warns_of_line_markers: llvm.has(Feature::WarnsOfLineMarkers),
            cuid: source.map(|source| cuid::of(source.path.as_ref(), &plan.arguments, llvm, plan.base_dir.as_ref())),
            server_cuid: server_cuid(&launcher, plan),
            base_dir: plan.base_dir.clone(),
            // Two copies of one cached object would define that symbol twice.
            distinct_output: plan.request.output.clone().filter(|_| compiles_hip && exports_unit_id),
            config_files,
            gpu_linker: llvm.tool("ld.lld"),
            launcher,
        }
    }

    /// The job that runs a compile through the launcher. The error says why the compile must bypass it.
    pub fn job(&self, compile: &Compile) -> Result<Job, Refusal> {
        let mut job = Job::new(&self.launcher.program, [compile.compiler]);
        let preprocessed = Preprocessed::of(compile);
        if self.launcher.is_cache() && preprocessed == Preprocessed::WithoutGpuSide {
            // `stand_in.rs` shows the cache both sides.
            let stand_in = self.stand_in().ok_or("a cache would not see changes to GPU code")?;
            job.arguments = vec![stand_in.into()];
            job.add_variable(Variable::StandsInFor.name(), compile.compiler);
        }
        match self.launcher.engine {
            Some(Engine::Ccache) => ccache::complete(&mut job, self, compile, preprocessed)?,
            Some(Engine::Sccache) => sccache::complete(&mut job, self, compile, preprocessed)?,
            None => job = compile.behind(job),
        }
        if process::fits(&job) { Ok(job) } else { Err("the command is too long to pass through it".into()) }
    }

    /// Only then do compiles get preambles and reuse, and only then does the launcher store complete dependencies.
    pub fn leaves_misses_to_us(&self) -> bool {
        self.launcher.engine == Some(Engine::Ccache)
    }

    /// Whether the output's name is in the key of a compile that writes a dependency file.
    pub fn hashes_output_name(&self) -> bool {
        let is_old = |version| version < ccache::WITHOUT_OUTPUT_NAME;
        self.launcher.engine == Some(Engine::Ccache) && self.launcher.ccache_version().is_some_and(is_old)
    }

    /// Any of our programs can stand in for the compiler. sccache remembers what kind of compiler each file is,
    /// and has been told something else of those that it may run in front of.
    fn stand_in(&self) -> Option<PathBuf> {
        let program = env::executable()?;
        if !self.launcher.has_server() {
            return Some(program);
        }
        Some(program.with_file_name("hipconfig")).filter(|other| marker::is_hipshims(other))
    }

    /// A hash that is the same in two checkouts under the base directory.
    fn portable_hash(&self, words: impl IntoIterator<Item = OsString>) -> String {
        match &self.base_dir {
            Some(base) => text::hash(words.into_iter().map(|word| base.without_base(&word))),
            None => text::hash_of_words(words),
        }
    }

    fn key(&self, compile: &Compile) -> CacheKey {
        let mut key = CacheKey::of(compile.jobs, compile.arguments, &env::working_directory());
        key.words.extend(self.distinct_output.clone());
        key.words.push(compile.is_part.to_string().into());
        key.words.push(self.lists_gpu_headers.to_string().into());
        key.words.push(KEY_FORMAT.into());
        key.words.extend(safety::variables_of_tools());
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
        job.add_arguments(self.arguments.words());
        edits::apply(&mut job, &self.edits);
        if self.is_part {
            job.add_variable(listing::LOG_JOBS, "1");
        }
        job
    }

    /// A cache's direct mode does not check a file of `#embed`, but the preprocessed text has its bytes.
    fn may_embed(&self) -> bool {
        let mut sources = self.jobs.iter().filter_map(|listed| listed.source()).dedup();
        sources.any(|source| fs::map(source.as_ref()).is_ok_and(|text| may_embed(&text)))
    }

    /// The bundler then compresses the preprocessed text too, in which a cache finds no headers.
    fn may_compress(&self) -> bool {
        self.jobs.iter().any(|listed| listed.compresses())
            || self.arguments.has(OptionKind::Compress)
            || Variable::BundlerCompresses.is_set()
    }
}

fn server_cuid(launcher: &Launcher, plan: &Plan) -> Option<String> {
    let request = &plan.request;
    let arguments = &plan.arguments;
    if !launcher.has_server() || !request.compiles_hip || request.sources.len() != 1 {
        return None;
    }
    match arguments.last_value(OptionKind::UnitId) {
        Some(given) => given.to_str().map(String::from),
        None if arguments.has(OptionKind::NoUnitId) => None,
        None => cuid::for_build_server(request.sources[0].path.as_ref(), arguments),
    }
}

/// Looks for what a cache would get wrong on the command line itself.
fn check_command(plan: &Plan) -> Result<(), Refusal> {
    if other_offloading::with_openmp(plan) || other_offloading::with_cuda(plan) {
        return Err("a cache could miss a change to the GPU code of OpenMP or CUDA".into());
    }
    let mut forwarded = plan.arguments.of_kinds(OptionKind::FOR_ONE_SIDE);
    // The rules' own are chosen to work with ccache, and are hidden from sccache.
    if !forwarded.all(|option| option.stays_behind_xarch() || matches!(option.origin, Origin::Rule(_))) {
        return Err("a cache would move an option away from the -Xarch_ option before it".into());
    }
    // A cache takes any option that starts with `-o` for the output's name.
    for Argument { kind, word, .. } in &plan.arguments {
        if *kind != OptionKind::Output && text::starts_with(word, listing::job::OUTPUT) {
            return Err(format!("a cache would take {} for the output", word.display()));
        }
    }
    Ok(())
}

/// Each program's size and time, which is how the caches themselves tell compilers apart.
fn identities(programs: &BTreeSet<PathBuf>) -> impl Iterator<Item = OsString> {
    let stamps = programs.iter().filter_map(|program| Stamp::of(program));
    stamps.map(|stamp| format!("{} {:?}", stamp.size, stamp.modified).into())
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
    let list = std::env::join_paths(own.chain(files))
        .map_err(|_| "a file that the cache must check has a colon in its path")?;
    if !list.is_empty() {
        job.add_variable(variable.name(), list);
    }
    Ok(())
}
