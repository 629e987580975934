//! The launcher, and what a cache must be told so that it never returns a stale object.

mod ccache;
pub mod hidden_inputs;
mod other_offloading;
pub mod outer;
mod preprocessed;
mod sccache;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::args::{Argument, Arguments, OptionKind};
use crate::error::{Error, Result};
use crate::install::{ClangConfig, Habit};
use crate::os::{Job, env, fs, process};
use crate::plan::Plan;
use crate::settings::Variable;
use crate::source::{Chosen, Source};
use crate::text;
use ccache::Ccache;
use hidden_inputs::Toolchain;
use preprocessed::Preprocessed;

/// The options that both engines leave directly after an `-Xarch_…`. They sort others, such as `-D`
/// and `-I`, into groups elsewhere on the line, which would change their meaning.
const KEPT_AFTER_XARCH: [&str; 5] = ["-f", "-m", "-O", "--optimize", "-Wno-"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Ccache,
    Sccache,
}

impl Engine {
    pub fn named(program: &OsStr) -> Option<Self> {
        let engines = [("sccache", Self::Sccache), ("ccache", Self::Ccache)];
        engines
            .into_iter()
            .find(|(name, _)| text::starts_with(program, name))
            .map(|(_, engine)| engine)
    }
}

pub struct Launcher {
    pub program: PathBuf,
    pub source: Source,
    /// This is `None` for a launcher that is not a cache we know.
    cache: Option<Cache>,
}

enum Cache {
    Ccache(Ccache),
    Sccache,
}

/// What shapes an object although a cache would not look at it.
#[derive(Clone)]
pub struct HiddenInputs {
    compiles_hip: bool,
    offloads_without_hip: bool,
    may_use_new_driver: bool,
    warns_of_line_markers: bool,
    /// The compile is known to read its source once, for the host or for one target.
    pub has_one_pass: bool,
    /// The ID of the one HIP source, for a compile that may run on another machine.
    unit_id: Option<String>,
    files: Vec<PathBuf>,
    /// The clang that the compiler starts, if the compiler is only a small program in front of it.
    real_clang: Option<PathBuf>,
    /// Whatever is not a file.
    key: String,
    /// Changes that clang is to make to its own command line, in the syntax of `CCC_OVERRIDE_OPTIONS`.
    pub clang_edits: String,
}

impl HiddenInputs {
    /// The job for a compile that must bypass the launcher.
    pub fn without_launcher(&self, compiler: &Path, arguments: &[Argument]) -> Job {
        let mut job = Job::new(compiler, arguments.words());
        set_clang_edits(&mut job, &self.clang_edits);
        job
    }
}

impl Launcher {
    pub fn find(setting: &Chosen<OsString>) -> Result<Self> {
        let Chosen { value, source } = setting;
        let program = env::which(value).ok_or_else(|| {
            let place = if text::contains(value.as_encoded_bytes(), "/") {
                "an executable file"
            } else {
                "a program on PATH"
            };
            let cause = format!(
                "{source} names the launcher `{}`, which is not {place}",
                value.display()
            );
            Error::new(
                cause,
                format!(
                    "install it, or remove {source}; the setting is one program, without arguments"
                ),
            )
        })?;
        let engine = [&program, &fs::resolved(&program)]
            .iter()
            .find_map(|path| Engine::named(path.file_name()?));
        let cache = engine.map(|engine| match engine {
            Engine::Ccache => Cache::Ccache(Ccache::new(&program)),
            Engine::Sccache => Cache::Sccache,
        });
        Ok(Self {
            program,
            source: source.clone(),
            cache,
        })
    }

    /// The job that runs a compile through the launcher. The error says why the compile must
    /// bypass it.
    #[cold]
    pub fn wrap(
        &self,
        compiler: &Path,
        arguments: &[Argument],
        hidden: &HiddenInputs,
    ) -> Result<Job, &'static str> {
        let mut job = Job::new(&self.program, [compiler]);
        match &self.cache {
            Some(cache) => cache.complete(&mut job, compiler, arguments, hidden.clone())?,
            None => {
                job.arguments.extend(arguments.words().map(OsString::from));
                set_clang_edits(&mut job, &hidden.clang_edits);
            }
        }
        if process::fits(&job) {
            Ok(job)
        } else {
            Err("the command is too long to pass through it")
        }
    }

    /// `exports_unit_id` says that each HIP object has a global symbol made from its command.
    #[cold]
    pub fn hidden_inputs(
        &self,
        toolchain: &Toolchain,
        plan: &Plan,
        exports_unit_id: bool,
    ) -> HiddenInputs {
        let compiles_hip = plan.request.compiles_hip;
        // Two copies of one cached object would define that symbol twice.
        let output = plan
            .request
            .output
            .as_deref()
            .filter(|_| compiles_hip && exports_unit_id);
        // clang finds HIP's headers through these, and a cache would go on checking the old ones.
        let roots =
            [Variable::RocmPath, Variable::HipPath].map(|root| root.get().filter(|_| compiles_hip));
        let facts = Vec::from_iter(
            roots
                .iter()
                .flatten()
                .map(OsString::as_os_str)
                .chain(output),
        );
        let (llvm, arguments) = (toolchain.llvm, &plan.arguments);
        let config = ClangConfig::read(llvm, arguments);
        HiddenInputs {
            compiles_hip,
            offloads_without_hip: other_offloading::with_openmp(plan)
                || other_offloading::with_cuda(plan),
            may_use_new_driver: hidden_inputs::may_use_new_driver(llvm, &config, arguments),
            warns_of_line_markers: llvm.has(Habit::WarnsOfLineMarkers),
            has_one_pass: false,
            unit_id: self.remote_unit_id(plan),
            files: hidden_inputs::files(toolchain, config, arguments, compiles_hip),
            real_clang: llvm.real_clang(),
            clang_edits: String::new(),
            key: if facts.is_empty() {
                String::new()
            } else {
                self.portable_hash(&facts)
            },
        }
    }

    pub fn engine(&self) -> Option<Engine> {
        self.cache.as_ref().map(|cache| match cache {
            Cache::Ccache(_) => Engine::Ccache,
            Cache::Sccache => Engine::Sccache,
        })
    }

    /// Whether the compile runs in a server that the launcher starts.
    pub fn has_server(&self) -> bool {
        self.engine() == Some(Engine::Sccache)
    }

    /// An ID that differs between any two objects of one build.
    pub fn unit_id(&self, words: &[&OsStr]) -> String {
        let directory = env::working_directory().unwrap_or_default();
        self.portable_hash(&[&[directory.as_os_str()], words].concat())
    }

    fn remote_unit_id(&self, plan: &Plan) -> Option<String> {
        let (request, arguments) = (&plan.request, &plan.arguments);
        if !self.has_server() || !request.compiles_hip || request.sources.len() != 1 {
            return None;
        }
        match arguments.last_value(OptionKind::UnitId) {
            Some(given) => given.to_str().map(String::from),
            None if arguments.has(OptionKind::NoUnitId) => None,
            None => Some(self.unit_id(&Vec::from_iter(arguments.words()))),
        }
    }

    /// A hash that is the same in two checkouts under ccache's `base_dir`.
    fn portable_hash(&self, words: &[&OsStr]) -> String {
        let base = match &self.cache {
            Some(Cache::Ccache(ccache)) => ccache.base_directory().unwrap_or_default(),
            Some(Cache::Sccache) | None => PathBuf::new(),
        };
        let base = base.as_os_str().as_encoded_bytes();
        text::stable_hash(
            words.iter().map(|word| word.as_encoded_bytes()).map(
                |word| match memchr::memmem::find(word, base) {
                    Some(start) => [&word[..start], &word[start + base.len()..]].concat(),
                    None => word.to_vec(),
                },
            ),
        )
    }
}

impl Cache {
    /// Adds the compiler's arguments and the cache's variables to a job whose one argument is `compiler`.
    fn complete(
        &self,
        job: &mut Job,
        compiler: &Path,
        arguments: &[Argument],
        mut hidden: HiddenInputs,
    ) -> Result<(), &'static str> {
        if hidden.offloads_without_hip {
            return Err("a cache could miss a change to the GPU code of OpenMP or CUDA");
        }
        check_forwarded_options(arguments)?;
        let preprocessed = Preprocessed::of(arguments, &hidden);
        if preprocessed == Preprocessed::WithoutGpuSide {
            // `cli::stand_in` shows the cache both sides. The real compiler then becomes a hidden input.
            let stand_in = env::executable().ok_or("a cache would not see changes to GPU code")?;
            job.arguments = vec![stand_in.into()];
            job.variables
                .push((Variable::StandsInFor.name(), Some(compiler.into())));
            hidden.real_clang.get_or_insert_with(|| compiler.into());
            hidden.key.push_str(fs::name(compiler));
        }
        match self {
            Self::Ccache(ccache) => ccache.complete(job, arguments, hidden, preprocessed),
            Self::Sccache => sccache::complete(job, arguments, hidden, preprocessed),
        }
    }
}

fn check_forwarded_options(arguments: &[Argument]) -> Result<(), &'static str> {
    for option in arguments.of_kinds([OptionKind::OneSide]) {
        let stays = |start: &&str| text::starts_with(option.value(), start);
        if !KEPT_AFTER_XARCH.iter().any(stays) {
            return Err("a cache would move an option away from the -Xarch_ option before it");
        }
        if option.forwarded_kind() == Some(OptionKind::SideFiles) {
            return Err("a cache would not store the files of an option after -Xarch_");
        }
    }
    Ok(())
}

fn set_clang_edits(job: &mut Job, edits: &str) {
    if !edits.is_empty() {
        // The `#` keeps clang from reporting the edits.
        job.variables.push((
            Variable::ClangEdits.name(),
            Some(format!("#{edits}").into()),
        ));
    }
}

/// Sets a variable to the user's own list of files, followed by ours.
fn add_files(
    job: &mut Job,
    variable: Variable,
    own: Option<OsString>,
    files: Vec<PathBuf>,
) -> Result<(), &'static str> {
    if !files.is_empty() {
        let own = own
            .iter()
            .flat_map(std::env::split_paths)
            .filter(|path| path != Path::new(""));
        let list = std::env::join_paths(own.chain(files))
            .map_err(|_| "a file that the cache must check has a colon in its path")?;
        job.variables.push((variable.name(), Some(list)));
    }
    Ok(())
}
