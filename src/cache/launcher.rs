//! The program that goes before the compiler.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use super::ccache::Ccache;
use crate::error::{Error, Result};
use crate::os::{env, fs};
use crate::settings::{Chosen, Source};
use crate::text;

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
    pub(super) cache: Option<Cache>,
}

pub(super) enum Cache {
    Ccache(Ccache),
    Sccache,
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

    pub fn engine(&self) -> Option<Engine> {
        self.cache.as_ref().map(|cache| match cache {
            Cache::Ccache(_) => Engine::Ccache,
            Cache::Sccache => Engine::Sccache,
        })
    }

    pub fn is_cache(&self) -> bool {
        self.cache.is_some()
    }

    /// Whether the compile runs in a server that the launcher starts.
    pub fn has_server(&self) -> bool {
        self.engine() == Some(Engine::Sccache)
    }

    /// An ID that differs between any two objects of one build.
    pub fn unit_id(&self, words: &[&OsStr]) -> String {
        let directory = env::working_directory().unwrap_or_default();
        text::unit_id(&self.portable_hash([directory.as_os_str()].iter().chain(words)))
    }

    /// A hash that is the same in two checkouts under ccache's `base_dir`.
    pub(super) fn portable_hash(
        &self,
        words: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> String {
        let base = match &self.cache {
            Some(Cache::Ccache(ccache)) => ccache.base_directory(),
            Some(Cache::Sccache) | None => None,
        };
        text::hash(words.into_iter().map(|word| {
            let word = word.as_ref().as_encoded_bytes();
            let base = base
                .as_ref()
                .map(|base| base.as_os_str().as_encoded_bytes());
            match base.and_then(|base| Some((memchr::memmem::find(word, base)?, base.len()))) {
                Some((start, length)) => [&word[..start], &word[start + length..]].concat(),
                None => word.to_vec(),
            }
        }))
    }
}
