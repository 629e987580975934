//! Remembers the last compile of each source for each target. That explains a miss, and lets hipshim suspend reuse
//! where it has only cost time.

use std::ffi::OsString;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::Refusal;
use crate::cache::{Cache, NOTES};
use crate::driver::{DriverJob, Role};
use crate::ir::IrHash;
use crate::program::Program;
use crate::report::Miss;
use base::os::{env, fs};
use base::text::{self, os_strings};
use wrapper::args::CUID;

/// After reuse has been suspended for this many compiles, it is tried again, since the source may have changed.
const COMPILES_BEFORE_RETRY: u32 = 10;

#[derive(Clone, Serialize, Deserialize)]
struct Compile {
    compiler: String,
    options: Vec<String>,
    /// The working directory and the CUID, which stands for the paths of the source and the output.
    directory: OsString,
    cuid: Option<OsString>,
    ir: Option<IrHash>,
    /// Why reuse is suspended, and for how many more compiles.
    stands_back: Option<(Refusal, u32)>,
}

pub struct History<'a> {
    cache: &'a Cache,
    pass: &'a DriverJob,
    key: String,
    this: Compile,
    last: Option<Compile>,
}

impl<'a> History<'a> {
    pub fn of(pass: &'a DriverJob, program: &Program, cache: &'a Cache) -> Self {
        let source = fs::resolved(pass.source().unwrap_or_default().as_ref());
        let key = format!("compile-{}", text::hash_of_args(os_strings![source, pass.gpu().unwrap_or_default()]));
        let options = pass
            .options()
            .filter(|option| !matches!(option.role, Role::Plumbing | Role::Directory | Role::CommandRecord));
        let this = Compile {
            compiler: program.hash.clone(),
            options: options.map(|option| option.as_typed()).collect(),
            directory: env::working_directory().into(),
            cuid: pass.job.joined_values(CUID).last().map(Into::into),
            ir: None,
            stands_back: None,
        };
        Self { cache, pass, last: cache.read(NOTES, &key), key, this }
    }

    pub fn check_worth_trying(&self) -> Result<(), Refusal> {
        let is_alike = |last: &&Compile| last.compiler == self.this.compiler && last.options == self.this.options;
        let Some(last) = self.last.as_ref().filter(is_alike) else {
            return Ok(());
        };
        let Some((why, count @ 1..)) = &last.stands_back else {
            return Ok(());
        };
        self.cache.write(NOTES, &self.key, &Compile { stands_back: Some((why.clone(), count - 1)), ..last.clone() });
        Err(why.clone())
    }

    /// Records this compile, with any reason why the next ones should do without reuse.
    pub fn add(&self, ir: &IrHash, obstacle: Option<Refusal>) {
        let stands_back = obstacle.map(|why| (why, COMPILES_BEFORE_RETRY));
        self.cache.write(NOTES, &self.key, &Compile { ir: Some(ir.clone()), stands_back, ..self.this.clone() });
    }

    pub fn stand_back(&self, why: Refusal) {
        self.cache.write(
            NOTES,
            &self.key,
            &Compile { stands_back: Some((why, COMPILES_BEFORE_RETRY)), ..self.this.clone() },
        );
    }

    pub fn explain_miss(&self, ir: &IrHash) -> Miss {
        let is_known_by_contents = self.remember_contents();
        let Some(last) = &self.last else {
            return if is_known_by_contents { Miss::OtherPath } else { Miss::FirstSeen };
        };
        let has_debug_information = self.pass.values_of(Role::DebugInformation).next().is_some();
        if last.compiler != self.this.compiler {
            Miss::OtherCompiler
        } else if last.directory != self.this.directory && (last.cuid != self.this.cuid || has_debug_information) {
            Miss::OtherPath
        } else if let Some(change) = first_change(&last.options, &self.this.options) {
            Miss::OptionChanged(change)
        } else if last.cuid != self.this.cuid {
            Miss::OtherPath
        } else {
            match &last.ir {
                Some(old) if old == ir => Miss::Evicted,
                Some(old) if old.code == ir.code && has_debug_information => Miss::DebugInformation,
                _ => Miss::CodeChanged,
            }
        }
    }

    /// Returns whether a source with this name and text has been compiled for this target before, in any directory.
    fn remember_contents(&self) -> bool {
        let source = Path::new(self.pass.source().unwrap_or_default());
        let Ok(contents) = fs::map(source) else {
            return false;
        };
        let gpu = self.pass.gpu().unwrap_or_default();
        let key = format!(
            "source-{}",
            text::hash([text::bytes(source.file_name().unwrap_or_default()), gpu.as_bytes(), &contents])
        );
        let is_known = self.cache.read::<()>(NOTES, &key).is_some();
        if !is_known {
            self.cache.write(NOTES, &key, &());
        }
        is_known
    }
}

fn first_change(old: &[String], new: &[String]) -> Option<String> {
    let removed = old.iter().find(|option| !new.contains(option));
    let added = new.iter().find(|option| !old.contains(option));
    match (removed, added) {
        (Some(removed), Some(added)) => Some(format!("{removed} became {added}")),
        (Some(removed), None) => Some(format!("{removed} was removed")),
        (None, Some(added)) => Some(format!("{added} was added")),
        (None, None) => (old != new).then(|| "their order".into()),
    }
}
