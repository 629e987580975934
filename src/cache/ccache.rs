//! Tells ccache the key. Its variables override its config files, so a variable that we
//! set must repeat what those files say.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{CacheKey, Compile, Launch, OnMiss, Preprocessed, add_files, edits, identities};
use crate::args::{Argument, OptionKind};
use crate::listing::Refusal;
use crate::os::{Job, MemoryFile, env, process};
use crate::settings::Variable;
use crate::text;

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
        launch: &Launch,
        compile: &Compile,
        preprocessed: Preprocessed,
    ) -> Result<(), Refusal> {
        if compile.may_compress() {
            if self.version() < Some(WITH_COMPRESSION) {
                return Err(
                    "this ccache misses changed headers when GPU code is compressed".into(),
                );
            }
            // ccache does this by itself only if it sees the option.
            switch(job, ("CCACHE_NODIRECT", "CCACHE_DIRECT"));
        }
        job.arguments
            .extend(compile.arguments.iter().flat_map(protected));
        edits::apply(job, &compile.edits);
        if compile.jobs.is_empty() {
            switch(job, ("CCACHE_DISABLE", "CCACHE_NODISABLE"));
        }
        if launch.compiles_hip || compile.jobs.iter().any(|listed| listed.compiles_hip()) {
            // Depend mode trusts clang's -MD list, which lacks the headers that only GPU code includes.
            switch(job, ("CCACHE_NODEPEND", "CCACHE_DEPEND"));
            // A compile of the preprocessed text, in place of the source, can lose the kernels.
            switch(job, ("CCACHE_CPP2", "CCACHE_NOCPP2"));
        }
        if preprocessed == Preprocessed::WithoutGpuSide {
            // ccache cannot tell this from the name of the stand-in.
            job.add_variable("CCACHE_COMPILERTYPE", "clang");
        }
        self.run_misses_through_us(job, launch, compile)?;

        let CacheKey {
            mut words,
            mut files,
            programs,
        } = launch.key(compile);
        // Whoever has changed ccache's check does not trust file times, so the contents count.
        match self.setting("compiler_check", Variable::CcacheCompilerCheck) {
            Some(check) if check != "mtime" => files.extend(programs),
            _ => words.extend(identities(&programs)),
        }
        let hash = MemoryFile::new(launch.launcher.portable_hash(words).into());
        files.insert(job.memory_file.insert(hash).path());
        let own = self.setting("extra_files_to_hash", Variable::CcacheExtraFiles);
        add_files(job, Variable::CcacheExtraFiles, own, files)
    }

    /// ccache puts its `prefix_command` before the compiler on a miss, and leaves it out of the key.
    fn run_misses_through_us(
        &self,
        job: &mut Job,
        launch: &Launch,
        compile: &Compile,
    ) -> Result<(), Refusal> {
        let own = self.setting("prefix_command", Variable::CcachePrefix);
        let has_no_blank = |path: &PathBuf| !path.as_os_str().as_encoded_bytes().contains(&b' ');
        let program = env::executable().filter(has_no_blank);
        let preambles = launch
            .preambles
            .as_ref()
            .filter(|_| own.is_none() && program.is_some());
        // ccache hashes what the preprocessor says, so only the compile itself may log its jobs.
        let tasks = OnMiss {
            logs_jobs: compile.is_part,
            uses_preamble: preambles.is_some(),
        };
        if !tasks.logs_jobs && !tasks.uses_preamble {
            return Ok(());
        }
        let mut prefix = program
            .ok_or("hipshim's own path has a blank in it")?
            .into_os_string();
        prefix.extend(own.map(|own| text::concat(" ", own)));
        job.add_variable(Variable::CcachePrefix.name(), prefix);
        job.add_variable(Variable::OnMiss.name(), tasks.words());
        if let Some(store) = preambles {
            job.add_variable(Variable::CacheDirectory.name(), &store.root);
            job.add_variable(Variable::CacheSize.name(), store.limit.to_string());
        }
        Ok(())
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

/// ccache has one variable that turns a setting on, and another that turns it off.
fn switch(job: &mut Job, (wanted, opposite): (&'static str, &'static str)) {
    job.variables
        .extend([(opposite, None), (wanted, Some("1".into()))]);
}

/// ccache 4.11 leaves `-Xarch_host` and the option after it out of the command that it runs.
fn protected(argument: &Argument) -> Vec<OsString> {
    let skip = OptionKind::FOR_ONE_SIDE
        .contains(&argument.kind)
        .then(|| OsString::from(SKIP));
    let words = argument.words().map(OsString::from);
    words
        .flat_map(|word| skip.clone().into_iter().chain([word]))
        .collect()
}
