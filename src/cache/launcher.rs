//! The program that goes before the compiler.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::rc::Rc;

use bstr::ByteSlice;

use crate::error::{Error, Result};
use crate::os::{env, fs};
use crate::outer_cache::Engine;
use crate::settings::{Chosen, OuterCache, Settings, Source};
use crate::text;

pub struct Launcher {
    pub program: PathBuf,
    pub source: Source,
    /// This is `None` for a launcher that is not a cache we know.
    pub engine: Option<Engine>,
    /// The cache in front of hipcc, which has passed this command on.
    pub(super) outer: Option<OuterCache>,
    /// What `ccache --show-config` has printed.
    pub(super) config: OnceCell<String>,
}

impl Launcher {
    /// The launcher that the settings name.
    pub fn of(settings: &Settings) -> Result<Option<Rc<Self>>> {
        let Some(Chosen { value, source }) = &settings.launcher else {
            return Ok(None);
        };
        let Some(program) = env::which(value) else {
            let place = match text::contains(value, "/") {
                true => "an executable file",
                false => "a program on PATH",
            };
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

    pub fn is_cache(&self) -> bool {
        self.engine.is_some()
    }

    /// Whether the compile runs in a server that the launcher starts.
    pub fn has_server(&self) -> bool {
        self.engine == Some(Engine::Sccache)
    }

    /// A hash that is the same in two checkouts under ccache's `base_dir`.
    pub(super) fn portable_hash(&self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
        let is_ccache = self.engine == Some(Engine::Ccache);
        let base = is_ccache.then(|| self.base_directory()).flatten();
        let base = base.as_ref().map_or(&[][..], text::bytes);
        let without_base = |word: &OsStr| text::bytes(word).replacen(base, "", 1);
        text::hash(words.into_iter().map(|word| without_base(word.as_ref())))
    }
}

/// An ID that differs between any two objects of one build.
pub fn unit_id(launcher: Option<&Launcher>, words: &[&OsStr]) -> String {
    let directory = env::working_directory();
    let words = [&[directory.as_os_str()], words].concat();
    text::unit_id(&launcher.map_or_else(|| text::hash_of_words(&words), |launcher| launcher.portable_hash(&words)))
}
