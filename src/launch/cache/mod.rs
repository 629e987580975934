//! The launcher, and what a cache must be told so that it returns no stale object.

mod ccache;
mod sccache;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::hidden_inputs;
use crate::error::{Error, Result};
use crate::flagset::Switch;
use crate::os::{env, fs};
use crate::plan::{Plan, Word};
use crate::session::Session;
use crate::settings::Chosen;
use crate::text;
use ccache::Ccache;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    Ccache,
    Sccache,
}

impl Engine {
    pub fn named(program: &OsStr) -> Option<Self> {
        match program.as_bytes() {
            name if name.starts_with(b"sccache") => Some(Self::Sccache),
            name if name.starts_with(b"ccache") => Some(Self::Ccache),
            _ => None,
        }
    }
}

pub struct Launcher {
    pub program: PathBuf,
    /// `None` for a launcher that is no cache we know.
    cache: Option<Cache>,
}

enum Cache {
    Ccache(Ccache),
    Sccache,
}

/// What shapes an object although a cache would not look at it.
struct Unseen {
    files: Vec<PathBuf>,
    /// `amdclang++` and the clang that it starts.
    compilers: Option<[PathBuf; 2]>,
    /// A hash of whatever is no file.
    key: Option<String>,
    compresses: bool,
}

impl Launcher {
    pub fn find(setting: &Chosen<OsString>) -> Result<Self> {
        let Chosen { value, source } = setting;
        let program = env::which(value).ok_or_else(|| {
            let place = if value.as_bytes().contains(&b'/') {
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
        Ok(Self { program, cache })
    }

    /// Sets the engine's variables, and gives the compiler's arguments. `None` if the compile cannot be cached safely.
    pub fn prepare<'a>(&self, session: &Session, plan: &'a Plan) -> Option<Vec<&'a OsStr>> {
        let unchanged = || {
            plan.words
                .iter()
                .map(|word| word.text.as_os_str())
                .collect()
        };
        let Some(cache) = &self.cache else {
            return Some(unchanged());
        };
        if plan.words.windows(2).any(would_be_torn) {
            return None;
        }
        let unseen = self.unseen(session, plan);
        match cache {
            Cache::Ccache(ccache) => ccache.reveal(unseen, plan.shape.hip).map(|()| unchanged()),
            Cache::Sccache => sccache::reveal(unseen, &plan.words),
        }
    }

    fn unseen(&self, session: &Session, plan: &Plan) -> Unseen {
        let (install, hip) = (&session.install, plan.shape.hip);
        let compilers = install.clang.clone().ok().zip(install.clang_behind());
        // clang finds HIP's headers through these, and a cache would go on checking the old ones.
        let roots = ["ROCM_PATH", "HIP_PATH"]
            .into_iter()
            .filter(|_| hip)
            .filter_map(env::var);
        // Two copies of one cached object would define the unit's symbol twice.
        let output = plan
            .shape
            .output
            .clone()
            .filter(|_| hip && session.table.is_on(Switch::ExportsUnitId));
        let facts: Vec<_> = roots.chain(output).collect();
        Unseen {
            files: hidden_inputs::of(install, plan),
            compilers: compilers
                .filter(|(entry, real)| !fs::same_file(entry, real))
                .map(Into::into),
            key: (!facts.is_empty()).then(|| self.portable_hash(&facts)),
            compresses: plan
                .words
                .iter()
                .any(|word| word.text == "--offload-compress"),
        }
    }

    /// Differs between any two objects of one build.
    pub fn unit_id(&self, arguments: &[OsString]) -> String {
        self.portable_hash(
            [&env::working_directory().unwrap_or_default().into()]
                .into_iter()
                .chain(arguments),
        )
    }

    /// The same in two checkouts under ccache's `base_dir`.
    fn portable_hash<'a>(&self, words: impl IntoIterator<Item = &'a OsString>) -> String {
        let base = match &self.cache {
            Some(Cache::Ccache(ccache)) => ccache.base_directory().unwrap_or_default(),
            _ => PathBuf::new(),
        };
        let base = base.as_os_str().as_bytes();
        text::stable_hash(words.into_iter().map(|word| word.as_bytes()).map(|word| {
            memchr::memmem::find(word, base).map_or(word.to_vec(), |at| {
                [&word[..at], &word[at + base.len()..]].concat()
            })
        }))
    }
}

/// Both engines sort options such as `-D` and `-I` into groups, away from an `-Xarch_…` that is before them.
fn would_be_torn(pair: &[Word]) -> bool {
    let starts = |word: &Word, prefix: &str| word.text.as_bytes().starts_with(prefix.as_bytes());
    starts(&pair[0], "-Xarch_")
        && !["-f", "-m", "-O", "--optimize", "-Wno-"]
            .iter()
            .any(|kind| starts(&pair[1], kind))
}

/// Adds files to the user's own list. `None` if a path has the list's separator in it.
fn export_list(
    variable: &str,
    own: impl FnOnce() -> Option<OsString>,
    files: Vec<PathBuf>,
) -> Option<()> {
    if !files.is_empty() {
        let own = env::var(variable).or_else(own);
        let own = own
            .iter()
            .flat_map(std::env::split_paths)
            .filter(|path| path != Path::new(""));
        env::export(
            variable,
            Some(&std::env::join_paths(own.chain(files)).ok()?),
        );
    }
    Some(())
}

/// What ccache's default check would note about each program.
fn stamps(programs: &[PathBuf]) -> String {
    let stamp =
        |file: std::fs::Metadata| format!("{}-{}.{};", file.len(), file.mtime(), file.mtime_nsec());
    programs
        .iter()
        .filter_map(|program| fs::metadata(program))
        .map(stamp)
        .collect()
}
