//! Turns arguments, settings and a table into the compiler's arguments. Pure: whatever must be known
//! about the machine is asked of a [`Machine`].

mod archives;
mod edits;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fixture;
mod markers;
mod rewrites;
mod rules;
mod shape;
mod targets;
#[cfg(test)]
mod tests;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub use shape::{Mode, Shape};

use crate::args::{CommandLine, Invocation, Meaning};
use crate::error::{Error, Result};
use crate::flagset::{Block, Fact, Placeholder, Platform, Rule, Switch, Table};
use crate::settings::{COMPILE_APPEND, Chosen, LINK_APPEND, Settings};
use crate::text;
use edits::Edits;
use targets::Targets;

/// Questions about the installation and the user's files. Each is asked only when its answer is used.
pub trait Machine {
    fn holds(&self, fact: Fact) -> bool;
    fn value(&self, placeholder: Placeholder) -> Option<OsString>;
    fn unit_id(&self, arguments: &[OsString]) -> OsString;
    fn gpus(&self) -> Result<Chosen<Vec<OsString>>>;
    fn response_files(&self, arguments: Vec<OsString>) -> Result<CommandLine>;
    /// Whether this is a static archive with members that hold unlinked GPU code.
    fn is_gpu_archive(&self, path: &Path) -> bool;
}

#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub settings: &'a Settings,
    pub table: &'a Table,
    pub platform: Platform,
    pub machine: &'a dyn Machine,
}

#[derive(Clone, Copy, Debug)]
pub enum Origin<'a> {
    User,
    /// The user's, respelled.
    Rewritten,
    /// The user's archive, for which its members are passed.
    GpuArchive,
    Rule(&'a Rule),
    Variable(&'static str),
}

impl Origin<'_> {
    /// Whether two words were added by one rule or one variable.
    pub fn is_same_addition(self, other: Self) -> bool {
        match (self, other) {
            (Self::Rule(one), Self::Rule(other)) => one.name == other.name,
            (Self::Variable(one), Self::Variable(other)) => one == other,
            _ => false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Word<'a> {
    pub text: OsString,
    pub origin: Origin<'a>,
}

/// Something of the user's that does not reach the compiler as it was written.
#[derive(Debug)]
pub struct Change {
    pub from: Vec<OsString>,
    pub to: Vec<OsString>,
    pub why: &'static str,
}

#[derive(Debug)]
pub struct Plan<'a> {
    pub words: Vec<Word<'a>>,
    pub shape: Shape,
    /// The GPUs that the command builds for, if it builds for any.
    pub targets: Option<Chosen<Vec<OsString>>>,
    pub changes: Vec<Change>,
    /// The response files whose words are passed instead, each with the reason.
    pub inlined: Vec<(OsString, &'static str)>,
    pub warnings: Vec<String>,
}

/// One command while it is planned.
struct Draft<'a, 'line> {
    planner: Planner<'a>,
    user: &'line Invocation<'line>,
    compile_append: &'line Invocation<'line>,
    link_append: &'line Invocation<'line>,
    shape: Shape,
    targets: Targets,
    /// Whether a rule has passed the targets on.
    targets_placed: bool,
    edits: Edits<'a>,
    changes: Vec<Change>,
    inlined: Vec<(OsString, &'static str)>,
    warnings: Vec<String>,
}

impl<'a> Planner<'a> {
    pub fn plan(self, line: &CommandLine) -> Result<Plan<'a>> {
        self.with_draft(line, None, |mut draft| {
            let words = draft.command()?;
            let targets = draft.targets_in_use();
            let Draft {
                shape,
                changes,
                inlined,
                warnings,
                ..
            } = draft;
            Ok(Plan {
                words,
                shape,
                targets,
                changes,
                inlined,
                warnings,
            })
        })
    }

    /// One block as the arguments shape it, for `--cxxflags`, `--ldflags` and `--cpp_config`.
    pub fn block(self, line: &CommandLine, block: Block) -> Result<Vec<OsString>> {
        self.with_draft(line, Some(block), |mut draft| {
            Ok(draft.block(block)?.into_iter().map(|w| w.text).collect())
        })
    }

    fn with_draft<T>(
        self,
        line: &CommandLine,
        only: Option<Block>,
        finish: impl FnOnce(Draft<'a, '_>) -> Result<T>,
    ) -> Result<T> {
        let appended = |variable, value: &Option<OsString>| match value {
            Some(value) if only != Some(Block::CppConfig) => self.appended(variable, value),
            _ => Ok(CommandLine::default()),
        };
        let compile_append = appended(COMPILE_APPEND, &self.settings.compile_append)?;
        let link_append = appended(LINK_APPEND, &self.settings.link_append)?;
        let [user, compile_append, link_append] =
            [line, &compile_append, &link_append].map(|line| Invocation::new(line, self.platform));
        for (invocation, place) in [
            (&user, "the command"),
            (&compile_append, COMPILE_APPEND),
            (&link_append, LINK_APPEND),
        ] {
            check_readable(invocation, place)?;
        }
        let mut draft = Draft {
            planner: self,
            shape: Shape::of(&user, self, only),
            user: &user,
            compile_append: &compile_append,
            link_append: &link_append,
            targets: Targets::default(),
            targets_placed: false,
            edits: Edits::default(),
            changes: Vec::new(),
            inlined: Vec::new(),
            warnings: self.settings.warnings.clone(),
        };
        if self.platform == Platform::Amd {
            draft.choose_targets()?;
        }
        finish(draft)
    }

    fn appended(self, variable: &str, value: &OsStr) -> Result<CommandLine> {
        let unclosed = || {
            Error::new(
                format!("{variable} has a quote that is not closed"),
                "close it, or escape it with \\",
            )
        };
        self.machine
            .response_files(text::split_shell_words(value.as_bytes()).ok_or_else(unclosed)?)
    }
}

fn check_readable(invocation: &Invocation, place: &str) -> Result<()> {
    if let Some(option) = invocation.unfinished {
        return Err(Error::new(
            format!("{} ends {place}, but needs a value", option.display()),
            "put the value after it",
        ));
    }
    if invocation.has(Meaning::WindowsQuoting) && !invocation.line.files.is_empty() {
        return Err(Error::new(
            "--rsp-quoting=windows is not supported",
            "write the response file with POSIX quoting",
        ));
    }
    Ok(())
}

impl<'a> Draft<'a, '_> {
    fn command(&mut self) -> Result<Vec<Word<'a>>> {
        let Shape { c, cxx, links, .. } = self.shape;
        let mut words = Vec::new();
        for (block, present) in [
            (Block::C, c),
            (Block::Cxx, cxx),
            (Block::Link, links),
            (Block::Head, true),
        ] {
            if present {
                words.extend(self.block(block)?);
            }
        }
        let mut tail = self.block(Block::Tail)?;
        if self.planner.table.is_on(Switch::AppendLast) {
            for (block, present) in [(Block::Cxx, c || cxx), (Block::Link, links)] {
                if present {
                    tail.extend(self.appended_to(block)?);
                }
            }
        }
        self.rewrite_options()?;
        self.mark_languages(&tail)?;
        self.open_gpu_archives()?;
        self.warn_by_rules();
        let edits = std::mem::take(&mut self.edits);
        self.emit(self.user.line, edits, Origin::User, &mut words);
        words.extend(tail);
        Ok(words)
    }

    fn block(&mut self, block: Block) -> Result<Vec<Word<'a>>> {
        let mut words = self.flags_of(block);
        if !self.planner.table.is_on(Switch::AppendLast) {
            words.extend(self.appended_to(block)?);
        }
        Ok(words)
    }

    fn appended_to(&mut self, block: Block) -> Result<Vec<Word<'a>>> {
        let (invocation, origin) = match block {
            Block::C | Block::Cxx => (self.compile_append, Origin::Variable(COMPILE_APPEND)),
            Block::Link => (self.link_append, Origin::Variable(LINK_APPEND)),
            _ => return Ok(Vec::new()),
        };
        let mut edits = Edits::default();
        if self.planner.platform == Platform::Amd {
            for item in invocation.all(&[Meaning::Target, Meaning::CudaTarget]) {
                self.split_targets(invocation, item, origin, &mut edits)?;
            }
        }
        let mut words = Vec::new();
        self.emit(invocation.line, edits, origin, &mut words);
        Ok(words)
    }
}
