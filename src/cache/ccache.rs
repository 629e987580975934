//! Tells ccache about hidden inputs. Its variables override its config files, so a variable that we
//! set must repeat what those files say.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{HiddenInputs, Preprocessed, add_files, set_clang_edits};
use crate::args::{Argument, Arguments, OptionKind};
use crate::os::{Job, MemoryFile, env, fs, process};
use crate::settings::Variable;

/// The first version that notices a changed header under `--offload-compress`.
const WITH_COMPRESSION: (u32, u32) = (4, 11);

/// ccache hashes the word after this one and passes it on, without reading it as an option.
const SKIP: &str = "--ccache-skip";

pub struct Ccache {
    program: PathBuf,
    config: OnceCell<String>,
}

impl Ccache {
    pub fn new(program: &Path) -> Self {
        Self {
            program: program.to_owned(),
            config: OnceCell::new(),
        }
    }

    /// Adds the compiler's arguments and ccache's variables to a job. It only ever adds to what
    /// ccache checks.
    pub(super) fn complete(
        &self,
        job: &mut Job,
        arguments: &[Argument],
        hidden: HiddenInputs,
        preprocessed: Preprocessed,
    ) -> Result<(), &'static str> {
        if arguments.has(OptionKind::Compress) && self.version() < Some(WITH_COMPRESSION) {
            return Err("this ccache misses changed headers under --offload-compress");
        }
        job.arguments.extend(arguments.iter().flat_map(protected));
        set_clang_edits(job, &hidden.clang_edits);
        if hidden.compiles_hip {
            job.variables.extend([
                // Depend mode trusts clang's -MD list, which lacks the headers that only GPU code includes.
                ("CCACHE_DEPEND", None),
                ("CCACHE_NODEPEND", Some("1".into())),
                // A compile of the preprocessed text, in place of the source, can lose the kernels.
                ("CCACHE_NOCPP2", None),
                ("CCACHE_CPP2", Some("1".into())),
            ]);
        }
        if preprocessed == Preprocessed::WithoutGpuSide {
            // ccache cannot tell this from the name of the stand-in.
            job.variables
                .push(("CCACHE_COMPILERTYPE", Some("clang".into())));
        }
        let (mut files, mut key) = (hidden.files, hidden.key);
        if let Some(clang) = &hidden.real_clang {
            // Whoever has changed ccache's check does not trust file times, so the contents count.
            match self.setting("compiler_check", Variable::CcacheCompilerCheck) {
                Some(check) if check != "mtime" => files.push(fs::absolute(clang)),
                _ => key.extend(fs::stamp(clang)),
            }
        }
        if !key.is_empty() {
            files.push(job.memory_file.insert(MemoryFile::new(key.into())).path());
        }
        let own = (!files.is_empty())
            .then(|| self.setting("extra_files_to_hash", Variable::CcacheExtraFiles));
        add_files(job, Variable::CcacheExtraFiles, own.flatten(), files)
    }

    /// The `base_dir` that the working directory is in.
    pub fn base_directory(&self) -> Option<PathBuf> {
        let (here, bases) = (
            env::working_directory()?,
            self.setting("base_dir", Variable::CcacheBaseDir)?,
        );
        let base = std::env::split_paths(&bases)
            .find(|base| base.is_absolute() && here.starts_with(base))?;
        Some(base.components().collect())
    }

    fn setting(&self, key: &str, variable: Variable) -> Option<OsString> {
        variable.get().or_else(|| {
            let config = self
                .config
                .get_or_init(|| self.ask("--show-config").unwrap_or_default());
            let lead = format!(") {key} = ");
            let value = config
                .lines()
                .find_map(|line| Some(line.split_once(&lead)?.1.trim()))?;
            (!value.is_empty()).then(|| value.into())
        })
    }

    fn version(&self) -> Option<(u32, u32)> {
        let banner = self.ask("--version")?;
        let mut numbers = banner
            .split_once("version ")?
            .1
            .split(|c: char| !c.is_ascii_digit())
            .map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    }

    fn ask(&self, option: &str) -> Option<String> {
        process::answer(&Job::new(&self.program, [option]))
    }
}

/// ccache 4.11 leaves `-Xarch_host` and the option after it out of the command that it runs.
fn protected(argument: &Argument) -> Vec<OsString> {
    let skip = (argument.kind == OptionKind::OneSide).then(|| OsString::from(SKIP));
    let words = argument.words().map(OsString::from);
    words
        .flat_map(|word| skip.clone().into_iter().chain([word]))
        .collect()
}
