//! The program that goes before the compiler.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use itertools::{Itertools, chain};

use crate::args::{Argument, Arguments, INPUT_FILES, OptionIndex, OptionKind, SEARCH_DIRECTORIES};
use crate::outer_cache::Engine;
use crate::settings::{Chosen, OuterCache, Settings, Source, Variable};
use base::error::{Error, Result};
use base::os::{Job, env, fs, process};
use base::text;

pub struct Launcher {
    pub program: PathBuf,
    pub source: Source,
    /// This is `None` for a launcher that is not a cache we know.
    pub engine: Option<Engine>,
    /// The cache in front of hipcc, which has passed this command on.
    pub outer: Option<OuterCache>,
    /// What `ccache --show-config` has printed.
    config: OnceCell<String>,
}

impl Launcher {
    /// The launcher that the settings name.
    pub fn of(settings: &Settings) -> Result<Option<Rc<Self>>> {
        let Some(Chosen { value, source }) = &settings.launcher else {
            return Ok(None);
        };
        let Some(program) = env::which(value) else {
            let place = if text::contains(value, "/") { "an executable file" } else { "a program on PATH" };
            let name = value.display();
            return Err(Error::new(
                format!("{source} names the launcher `{name}`, which is not {place}"),
                format!("install it, or remove {source}; the setting is one program, without arguments"),
            ));
        };
        Ok(Some(Rc::new(Self {
            engine: Engine::named(&program).or_else(|| Engine::named(&fs::resolved(&program))),
            program,
            source: source.clone(),
            outer: settings.outer_cache.clone(),
            config: OnceCell::new(),
        })))
    }

    /// A ccache that is only to be asked for its settings.
    pub fn ccache(program: PathBuf) -> Self {
        let source = Source::Found("the cache in use");
        Self { program, source, engine: Some(Engine::Ccache), outer: None, config: OnceCell::new() }
    }

    pub fn is_cache(&self) -> bool {
        self.engine.is_some()
    }

    /// Whether the compile runs in a server that the launcher starts.
    pub fn has_server(&self) -> bool {
        self.engine == Some(Engine::Sccache)
    }

    /// The one of ccache's `base_dir` directories that the working directory is in.
    pub fn base_directory(&self) -> Option<PathBuf> {
        if self.engine != Some(Engine::Ccache) {
            return None;
        }
        let here = env::working_directory();
        let bases = self.ccache_setting("base_dir", Variable::CcacheBaseDir)?;
        std::env::split_paths(&bases).find(|base| base.is_absolute() && here.starts_with(fs::resolved(base)))
    }

    /// Only ccache knows which of its config files apply here, so it is asked, once for each command.
    pub fn ccache_setting(&self, key: &str, variable: Variable) -> Option<OsString> {
        let mut given = self.outer.iter().flat_map(|outer| &outer.settings).rev();
        if let Some(value) = given.find_map(|setting| text::strip_prefix(setting, &format!("{key}="))) {
            return Some(value.into());
        }
        variable.get().or_else(|| self.in_config(key).map(Into::into))
    }

    /// Version 4 has dropped this setting. Asking for the version itself would cost another process.
    pub fn is_ccache_3(&self) -> bool {
        self.in_config("cache_dir_levels").is_some()
    }

    fn in_config(&self, key: &str) -> Option<&str> {
        let ask = || self.ask("--show-config").unwrap_or_default();
        let (_, rest) = self.config.get_or_init(ask).split_once(&format!(") {key} = "))?;
        Some(rest.lines().next()?.trim()).filter(|value| !value.is_empty())
    }

    pub fn ccache_version(&self) -> Option<(u64, u64)> {
        let banner = self.ask("--version")?;
        let numbers = fs::numbers_in(banner.split_once("version ")?.1);
        numbers.into_iter().next_tuple()
    }

    fn ask(&self, option: &str) -> Option<String> {
        process::answer(&Job::new(&self.program, [option]))
    }
}

/// sccache's direct mode knows a command by its arguments and its source's full path, and not by its directory. So a
/// second build directory would get the first one's object, although `-I.` leads to other headers there.
pub fn reads_other_files_elsewhere(arguments: &[Argument]) -> bool {
    if arguments.of_kinds([OptionKind::Input]).all(|source| Path::new(&source.arg).is_relative()) {
        return false;
    }
    let named = OptionIndex::new(arguments).find(&[&SEARCH_DIRECTORIES[..], &INPUT_FILES].concat());
    let named = named.into_iter().map(|(_, path)| PathBuf::from(path));
    chain!(named, Variable::IncludePath.paths(), Variable::CxxIncludePath.paths()).any(|path| path.is_relative())
}

pub fn end_sccaches_direct_mode(job: &mut Job) {
    job.add_variable("SCCACHE_DIRECT", "false");
}
