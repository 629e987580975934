//! What list of dependencies a command asks for, as clang's driver reads its options.

use std::path::{Path, PathBuf};

use super::file;
use super::query::STDIN;
use crate::args::{
    Argument, Arguments, DEPENDENCIES_BY_WP, OptionKind, PHONY_TARGETS_BY_WP, QUOTED_TARGET, WITHOUT_SYSTEM_HEADERS,
};
use base::text;

pub struct Wanted {
    pub has_system_headers: bool,
    pub has_phony_targets: bool,
    /// Whether the list is all that the command makes, as with `-M`.
    pub is_only_result: bool,
    named_file: Option<PathBuf>,
    /// The values of `-MT` and `-MQ`, as the list has them.
    named_targets: Vec<Vec<u8>>,
    output: Option<PathBuf>,
}

impl Wanted {
    pub fn by(arguments: &[Argument]) -> Option<Self> {
        let mut instead_of_compile = Vec::new();
        let mut beside_compile = Vec::new();
        let mut named_file = None;
        let mut named_targets = Vec::new();
        for argument in arguments {
            match argument.kind {
                OptionKind::Dependencies => instead_of_compile.push(argument),
                OptionKind::WriteDependencies => beside_compile.push(argument),
                OptionKind::PreprocessorDependencies if text::starts_with_any(&argument.arg, &DEPENDENCIES_BY_WP) => {
                    beside_compile.push(argument);
                    if let [_, _, file] = Vec::from_iter(text::split_at_commas(&argument.arg))[..] {
                        named_file = Some(file);
                    }
                }
                OptionKind::DependencyFile => named_file = Some(argument.value()),
                OptionKind::DependencyTarget if text::starts_with(&argument.arg, QUOTED_TARGET) => {
                    named_targets.push(file::escaped(text::bytes(argument.value())));
                }
                OptionKind::DependencyTarget => named_targets.push(text::bytes(argument.value()).to_vec()),
                _ => {}
            }
        }
        let is_only_result = beside_compile.is_empty();
        let deciding = if instead_of_compile.is_empty() { beside_compile } else { instead_of_compile };
        if deciding.is_empty() {
            return None;
        }
        let omits_system = |option: &&Argument| text::starts_with_any(&option.arg, &WITHOUT_SYSTEM_HEADERS);
        Some(Self {
            has_system_headers: !deciding.iter().any(omits_system),
            has_phony_targets: arguments.has(OptionKind::PhonyTargets)
                || arguments.args().any(|arg| arg == PHONY_TARGETS_BY_WP),
            is_only_result,
            named_file: named_file.map(PathBuf::from),
            named_targets,
            output: arguments.last_value(OptionKind::Output).map(PathBuf::from),
        })
    }

    /// The file that gets a source's list. There is none for standard output.
    pub fn file_for(&self, source: &Path) -> Option<PathBuf> {
        let file = match &self.named_file {
            Some(file) => file.clone(),
            None if self.is_only_result => self.output.clone()?,
            None => self.object_for(source).with_extension("d"),
        };
        Some(file).filter(|file| file != Path::new("-") && file != Path::new("/dev/stdout"))
    }

    /// The list of a source that includes nothing.
    pub(super) fn bare_rule(&self, source: &Path) -> Vec<u8> {
        let targets = if self.named_targets.is_empty() {
            file::escaped(text::bytes(&self.object_for(source)))
        } else {
            bstr::join(" ", &self.named_targets)
        };
        let source = if source == STDIN { Vec::new() } else { file::name_of(source) };
        [&targets[..], b": ", &source, b"\n"].concat()
    }

    fn object_for(&self, source: &Path) -> PathBuf {
        match &self.output {
            Some(output) if !self.is_only_result => output.clone(),
            _ => Path::new(source.file_name().unwrap_or_default()).with_extension("o"),
        }
    }
}
