//! An `Argument` is an input, or an option together with its values. An `arg` is one string of `argv`.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::rc::Rc;

use itertools::chain;

use super::lookup::{self, Reading};
use super::{CommandLine, Kinds, OptionKind, ResponseFile, options};
use crate::flagset::{Platform, RuleEdit};
use base::os::string;
use base::text;

mod tables {
    use super::OptionKind::{self, *};
    use super::lookup::{Form::*, OptionRow};

    include!(concat!(env!("OUT_DIR"), "/options.rs"));
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub kind: OptionKind,
    pub origin: Origin,
    /// The response file that all its strings came from.
    pub file: Option<Rc<ResponseFile>>,
    /// The input, or the option with any joined value.
    pub arg: OsString,
    /// The values that are not joined to the option.
    pub separate: Vec<OsString>,
    value_start: u8,
    /// Whether the command line ended before this option had its value.
    pub lacks_value: bool,
}

/// Who put an argument on the compiler's command line.
#[derive(Clone, Copy, Debug)]
pub enum Origin {
    User,
    /// It is the user's argument in another spelling.
    Rewritten,
    /// It is an archive of the user's, whose members are passed in its place.
    GpuArchive,
    Rule(&'static RuleEdit),
    Variable(&'static str),
}

impl Origin {
    /// The name of the rule or the variable that added an argument.
    pub fn added_by(self) -> Option<&'static str> {
        match self {
            Self::Rule(rule) => Some(rule.name),
            Self::Variable(name) => Some(name),
            Self::User | Self::Rewritten | Self::GpuArchive => None,
        }
    }
}

/// Groups options with their values. Everything that reaches the compiler passes through here.
pub fn classify(line: impl Into<CommandLine>, platform: Platform, origin: Origin) -> Vec<Argument> {
    let mut args = line.into().args.into_iter();
    let mut arguments = Vec::with_capacity(args.len());
    let mut options_have_ended = false;
    while let Some((arg, mut file)) = args.next() {
        let reading = if is_empty(&file) {
            Reading::whole_arg(OptionKind::EmptyResponseFile)
        } else if options_have_ended {
            Reading::whole_arg(OptionKind::Input)
        } else {
            read(&arg, platform)
        };
        let wanted = usize::from(reading.further_args);
        let mut separate = Vec::with_capacity(wanted);
        let values = args.by_ref().filter(|(_, file)| !is_empty(file));
        for (value, its_file) in values.take(wanted) {
            separate.push(value);
            file = file.filter(|file| its_file.is_some_and(|its| Rc::ptr_eq(file, &its)));
        }
        options_have_ended |= reading.kind == OptionKind::EndOfOptions;
        arguments.push(Argument {
            kind: reading.kind,
            origin,
            file,
            arg,
            lacks_value: separate.len() < wanted,
            separate,
            value_start: reading.value_start,
        });
    }
    arguments
}

/// What a string would mean to clang where an option or an input is expected.
pub fn kind_of(arg: &OsStr) -> OptionKind {
    read(arg, Platform::Amd).kind
}

fn read(arg: &OsStr, platform: Platform) -> Reading<OptionKind> {
    match (arg.as_encoded_bytes(), platform) {
        (arg @ [b'-', _, ..], Platform::Amd) => lookup::read(tables::CLANG, arg, OptionKind::Other),
        (arg @ [b'-', _, ..], Platform::Nvidia) => lookup::read(tables::NVCC, arg, OptionKind::Other),
        _ => Reading::whole_arg(OptionKind::Input),
    }
}

fn is_empty(file: &Option<Rc<ResponseFile>>) -> bool {
    file.as_ref().is_some_and(|file| file.length == 0)
}

impl Argument {
    /// An option's value. For an input, or an option that is not in the table, it is the whole string.
    pub fn value(&self) -> &OsStr {
        match self.separate.first() {
            Some(value) => value,
            None => string::borrowed(&self.arg.as_encoded_bytes()[self.value_start.into()..]),
        }
    }

    /// An empty response file has no arguments.
    pub fn args(&self) -> impl Iterator<Item = &OsStr> {
        let first = (self.kind != OptionKind::EmptyResponseFile).then_some(&self.arg);
        chain(first, &self.separate).map(OsString::as_os_str)
    }

    /// Its strings, with `new` in place of `old`, which must be the end of the last string.
    pub fn with_value(&self, old: &OsStr, new: &OsStr) -> Vec<OsString> {
        let mut args = Vec::from_iter(self.args().map(OsString::from));
        if let Some(last) = args.last_mut() {
            let start = &text::bytes(last)[..last.len() - old.len()];
            *last = string::owned([start, text::bytes(new)].concat());
        }
        args
    }

    /// The kind of the option that an `-Xarch_…` passes on.
    fn forwarded_kind(&self) -> Option<OptionKind> {
        let forwards = OptionKind::FOR_ONE_SIDE.contains(&self.kind);
        forwards.then(|| kind_of(self.value()))
    }

    pub fn is_gpu_archive(&self) -> bool {
        matches!(self.origin, Origin::GpuArchive)
    }

    /// Whether it is of a kind, or passes on an option that is.
    pub fn is_or_forwards(&self, kind: OptionKind) -> bool {
        self.kind == kind || self.forwarded_kind() == Some(kind)
    }

    /// Whether a cache leaves this `-Xarch_…` and its value together.
    pub fn stays_behind_xarch(&self) -> bool {
        text::starts_with_any(self.value(), &options::KEPT_AFTER_XARCH)
    }

    /// Whether this `-Xclang` passes an option that needs no further argument.
    pub fn forwards_switch(&self) -> bool {
        text::starts_with_any(self.value(), &options::FRONT_END_SWITCHES)
    }

    /// Whether the driver writes a file of the user's for it, even when it only preprocesses or lists its jobs.
    pub fn writes_side_file(&self) -> bool {
        self.kind == OptionKind::NeedsDriver && text::starts_with_any(&self.arg, &options::SIDE_FILES)
    }

    pub fn skips_bundling(&self) -> bool {
        options::UNBUNDLED.iter().any(|arg| self.arg == *arg)
    }

    /// Whether both came from the same response file, or both from none.
    pub fn shares_file_with(&self, other: &Self) -> bool {
        self.file.as_ref().map(Rc::as_ptr) == other.file.as_ref().map(Rc::as_ptr)
    }
}

/// Questions about a list of arguments.
pub trait Arguments {
    fn kinds(&self) -> Kinds;
    fn of_kinds(&self, kinds: impl AsRef<[OptionKind]>) -> impl DoubleEndedIterator<Item = &Argument>;
    /// A copy that lacks the arguments of some kinds.
    fn without(&self, kinds: &[OptionKind]) -> Vec<Argument>;
    /// All the arguments, with the contents of response files in place of their names.
    fn args(&self) -> impl Iterator<Item = &OsStr>;

    fn has(&self, kind: OptionKind) -> bool {
        self.of_kinds([kind]).next().is_some()
    }

    /// Which of several options that override each other is in force.
    fn last_kind(&self, kinds: &[OptionKind]) -> Option<OptionKind> {
        Some(self.of_kinds(kinds).next_back()?.kind)
    }

    fn paths(&self, kind: OptionKind) -> Vec<PathBuf> {
        let options = self.of_kinds([kind]);
        options.map(|option| option.value().into()).collect()
    }

    /// The GPUs that the options name, as they are written.
    fn named_targets(&self) -> Vec<OsString> {
        let options = self.of_kinds(OptionKind::TARGETS);
        options.flat_map(|option| text::list(option.value())).collect()
    }

    fn last_value(&self, kind: OptionKind) -> Option<&OsStr> {
        self.of_kinds([kind]).next_back().map(Argument::value)
    }
}

impl Arguments for [Argument] {
    fn kinds(&self) -> Kinds {
        self.iter().map(|argument| argument.kind).collect()
    }

    fn of_kinds(&self, kinds: impl AsRef<[OptionKind]>) -> impl DoubleEndedIterator<Item = &Argument> {
        let wanted = Kinds::from_iter(kinds.as_ref().iter().copied());
        self.iter().filter(move |argument| wanted.has(argument.kind))
    }

    fn without(&self, kinds: &[OptionKind]) -> Vec<Argument> {
        let kept = self.iter().filter(|argument| !kinds.contains(&argument.kind));
        kept.cloned().collect()
    }

    fn args(&self) -> impl Iterator<Item = &OsStr> {
        self.iter().flat_map(Argument::args)
    }
}
