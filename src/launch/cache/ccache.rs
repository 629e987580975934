//! ccache's settings. Its variables override its files, so one that we set must repeat what they say.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use super::{Unseen, export_list, stamps};
use crate::os::{env, process, write};

/// The first version that notices a changed header under `--offload-compress`.
const WITH_COMPRESSION: (u32, u32) = (4, 11);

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

    /// `None` if ccache cannot be told.
    pub(super) fn reveal(&self, unseen: Unseen, compiles_hip: bool) -> Option<()> {
        let Unseen {
            mut files,
            compilers,
            key,
            compresses,
        } = unseen;
        if compresses && self.version()? < WITH_COMPRESSION {
            return None;
        }
        if compiles_hip {
            // Depend mode trusts clang's -MD list, which lacks the headers that only GPU code includes.
            env::export("CCACHE_DEPEND", None);
            env::export("CCACHE_NODEPEND", Some("1".as_ref()));
        }
        if let Some(compilers) = compilers {
            match self
                .setting("compiler_check", "CCACHE_COMPILERCHECK")
                .as_deref()
            {
                None | Some("mtime") => {
                    env::export(
                        "CCACHE_COMPILERCHECK",
                        Some(format!("string:{}", stamps(&compilers)).as_ref()),
                    );
                }
                // A command that runs the compiler sees the real one already.
                Some(check) if check.contains("%compiler%") => {}
                Some(_) => files.extend(compilers.into_iter().last()),
            }
        }
        if let Some(key) = key {
            files.push(write::inherited_file(key.as_bytes()).ok()?);
        }
        let own = || {
            self.setting("extra_files_to_hash", "CCACHE_EXTRAFILES")
                .map(Into::into)
        };
        export_list("CCACHE_EXTRAFILES", own, files)
    }

    /// The `base_dir` that the working directory is in.
    pub fn base_directory(&self) -> Option<PathBuf> {
        let (here, bases) = (
            env::working_directory()?,
            self.setting("base_dir", "CCACHE_BASEDIR")?,
        );
        let base = std::env::split_paths(&bases)
            .find(|base| base.is_absolute() && here.starts_with(base))?;
        Some(base.components().collect())
    }

    fn setting(&self, key: &str, variable: &str) -> Option<String> {
        env::text(variable).or_else(|| {
            let config = self.config.get_or_init(|| {
                process::answer(&self.program, ["--show-config"]).unwrap_or_default()
            });
            let lead = format!(") {key} = ");
            let value = config
                .lines()
                .find_map(|line| Some(line.split_once(&lead)?.1.trim()))?;
            (!value.is_empty()).then(|| value.to_owned())
        })
    }

    fn version(&self) -> Option<(u32, u32)> {
        let banner = process::answer(&self.program, ["--version"])?;
        let mut numbers = banner
            .split_once("version ")?
            .1
            .split(|c: char| !c.is_ascii_digit())
            .map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    }
}
