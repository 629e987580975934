//! The launcher, and the settings that keep ccache and sccache from returning a stale object.

use std::cell::OnceCell;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::hidden_inputs;
use crate::error::{Error, Result};
use crate::flagset::Switch;
use crate::os::{env, fs, process, write};
use crate::plan::{Origin, Plan, Word};
use crate::session::Session;
use crate::settings::Chosen;
use crate::text;

/// The first ccache that notices a changed header under `--offload-compress`.
const CCACHE_WITH_COMPRESSION: (u32, u32) = (4, 11);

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
    engine: Option<Engine>,
    ccache_config: OnceCell<String>,
}

impl Launcher {
    pub fn find(setting: &Chosen<OsString>) -> Result<Self> {
        let Chosen { value, source } = setting;
        let program = env::which(value).ok_or_else(|| {
            let place = if value.as_bytes().contains(&b'/') { "an executable file" } else { "a program on PATH" };
            let cause = format!("{source} names the launcher `{}`, which is not {place}", value.display());
            Error::new(cause, format!("install it, or remove {source}; the setting is one program, without arguments"))
        })?;
        let engine = [&program, &fs::resolved(&program)].iter().find_map(|path| Engine::named(path.file_name()?));
        Ok(Self { program, engine, ccache_config: OnceCell::new() })
    }

    /// Sets the engine's variables, and gives the compiler's arguments. `None` if the compile cannot be cached safely.
    pub fn prepare<'a>(&self, session: &Session, plan: &'a Plan) -> Option<Vec<&'a OsStr>> {
        self.reveal_inputs(session, plan).then(|| match self.engine {
            Some(Engine::Sccache) => without_frontend_switches(&plan.words),
            _ => plan.words.iter().map(|word| word.text.as_os_str()).collect(),
        })
    }

    fn reveal_inputs(&self, session: &Session, plan: &Plan) -> bool {
        let install = &session.install;
        let Some(engine) = self.engine else { return true };
        let compresses = plan.words.iter().any(|word| word.text == "--offload-compress");
        let mut files = hidden_inputs::of(install, plan);
        let entry = install.clang.as_ref().ok();
        let behind = install.clang_behind().filter(|real| entry.is_some_and(|entry| !fs::same_file(entry, real)));
        // Two copies of one cached object would define that symbol twice.
        let output =
            plan.shape.output.as_ref().filter(|_| plan.shape.hip && session.table.is_on(Switch::ExportsUnitId));
        let output = output.map(|name| self.portable_hash([name.as_os_str()]));
        match engine {
            Engine::Ccache => {
                if compresses && self.ccache_version().is_none_or(|version| version < CCACHE_WITH_COMPRESSION) {
                    return false;
                }
                if plan.shape.hip {
                    // Depend mode trusts clang's -MD list, which lacks the headers that only GPU code includes.
                    env::export("CCACHE_DEPEND", None);
                    env::export("CCACHE_NODEPEND", Some("1".as_ref()));
                }
                if let Some(real) = behind {
                    match self.ccache_setting("compiler_check", "CCACHE_COMPILERCHECK").as_deref() {
                        None | Some("mtime") => {
                            let stamps = format!("string:{}", stamps(entry.into_iter().chain([&real])));
                            env::export("CCACHE_COMPILERCHECK", Some(stamps.as_ref()));
                        }
                        // A command that runs the compiler sees the real one already.
                        Some(check) if check.contains("%compiler%") => {}
                        Some(_) => files.push(real),
                    }
                }
                if let Some(output) = output {
                    let Ok(file) = write::inherited_file(output.as_bytes()) else { return false };
                    files.push(file);
                }
                let own = || self.ccache_setting("extra_files_to_hash", "CCACHE_EXTRAFILES").map(OsString::from);
                files.is_empty() || export_list("CCACHE_EXTRAFILES", env::var("CCACHE_EXTRAFILES").or_else(own), &files)
            }
            Engine::Sccache => {
                if compresses {
                    env::export("SCCACHE_DIRECT", Some("false".as_ref()));
                }
                if let Some(real) = behind {
                    add_to_sccache_key(&stamps([&real]));
                }
                if let Some(output) = output {
                    add_to_sccache_key(&output);
                }
                files.is_empty() || export_list("SCCACHE_EXTRAFILES", env::var("SCCACHE_EXTRAFILES"), &files)
            }
        }
    }

    /// Differs between any two objects of one build.
    pub fn unit_id(&self, arguments: &[OsString]) -> String {
        let directory = env::working_directory().unwrap_or_default();
        self.portable_hash([directory.as_os_str()].into_iter().chain(arguments.iter().map(OsString::as_os_str)))
    }

    /// The same in two checkouts under ccache's `base_dir`.
    fn portable_hash<'a>(&self, words: impl IntoIterator<Item = &'a OsStr>) -> String {
        let directory = env::working_directory().unwrap_or_default();
        let bases = self.ccache_setting("base_dir", "CCACHE_BASEDIR").unwrap_or_default();
        let base = std::env::split_paths(&bases).find(|base| base.is_absolute() && directory.starts_with(base));
        let base = base.map(|base| base.components().collect::<PathBuf>());
        let base = base.as_ref().map_or(&b""[..], |base| base.as_os_str().as_bytes());
        text::stable_hash(words.into_iter().map(|word| {
            let word = word.as_bytes();
            memchr::memmem::find(word, base)
                .map_or(word.to_vec(), |at| [&word[..at], &word[at + base.len()..]].concat())
        }))
    }

    /// A setting as ccache would have it. Its variables override its files, so one that we set must repeat theirs.
    fn ccache_setting(&self, key: &str, variable: &str) -> Option<String> {
        if self.engine != Some(Engine::Ccache) {
            return None;
        }
        env::text(variable).or_else(|| {
            let config = self
                .ccache_config
                .get_or_init(|| process::answer(&self.program, ["--show-config"]).unwrap_or_default());
            let lead = format!(") {key} = ");
            let value = config.lines().find_map(|line| Some(line.split_once(&lead)?.1.trim()))?;
            (!value.is_empty()).then(|| value.to_owned())
        })
    }

    fn ccache_version(&self) -> Option<(u32, u32)> {
        let banner = process::answer(&self.program, ["--version"])?;
        let mut numbers = banner.split_once("version ")?.1.split(|c: char| !c.is_ascii_digit()).map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    }
}

/// sccache caches no command with an `-Xclang` switch that it does not know, so a rule's go through clang's variable.
fn without_frontend_switches<'a>(words: &'a [Word]) -> Vec<&'a OsStr> {
    const EDITS: &str = "CCC_OVERRIDE_OPTIONS";
    let is_switch = |text: &str| text.starts_with("-f") && text.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'-');
    let (mut kept, mut edits) = (Vec::<&OsStr>::new(), String::new());
    for word in words {
        let follows_xclang =
            matches!(word.origin, Origin::Rule(_)) && kept.last().is_some_and(|last| *last == "-Xclang");
        match word.text.to_str().filter(|text| follows_xclang && is_switch(text) && env::var(EDITS).is_none()) {
            Some(switch) => {
                kept.pop();
                // Each `^` puts one word first.
                edits = format!(" ^{switch} ^-Xclang{edits}");
            }
            None => kept.push(&word.text),
        }
    }
    if !edits.is_empty() {
        add_to_sccache_key(&edits);
        // `#` keeps clang from reporting the edits.
        env::export(EDITS, Some(format!("#{edits}").as_ref()));
    }
    kept
}

fn add_to_sccache_key(text: &str) {
    const VARIABLE: &str = "SCCACHE_C_CUSTOM_CACHE_BUSTER";
    env::export(VARIABLE, Some(&text::concat(text, env::var(VARIABLE).unwrap_or_default())));
}

/// Adds files to the user's own list. False if a path has the list's separator in it.
fn export_list(variable: &str, own: Option<OsString>, files: &[PathBuf]) -> bool {
    let own = own.iter().flat_map(std::env::split_paths).filter(|path| path != Path::new(""));
    let joined = std::env::join_paths(own.chain(files.iter().cloned()));
    joined.map(|list| env::export(variable, Some(&list))).is_ok()
}

/// What ccache's default check would note about each program.
fn stamps<'a>(programs: impl IntoIterator<Item = &'a PathBuf>) -> String {
    let stamp = |file: std::fs::Metadata| format!("{}-{}.{};", file.len(), file.mtime(), file.mtime_nsec());
    programs.into_iter().filter_map(|program| fs::metadata(program)).map(stamp).collect()
}
