//! What a command asks the compiler to do.

use std::ffi::OsString;

use super::Planner;
use crate::args::{Argument, Arguments, HipSuffixes, Kinds, Language, OptionKind};
use crate::flagset::{Block, Platform, Switch};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// The compiler prints something about itself.
    Query,
    Preprocess,
    /// The sources are read, but no code is generated.
    Check,
    Compile,
    Link,
}

/// An input that the compiler itself reads, as opposed to an object or a library.
#[derive(Debug)]
pub struct SourceFile {
    pub path: OsString,
    pub language: Language,
    /// Whether the user named its language with `-x`.
    pub is_declared: bool,
}

#[derive(Debug)]
pub struct Request {
    pub mode: Mode,
    /// Whether the command gets link flags. As with AMD's hipcc, a query gets them too.
    pub links: bool,
    pub sources: Vec<SourceFile>,
    pub hip_suffixes: HipSuffixes,
    pub compiles_c: bool,
    /// Whether some input is C++ or HIP.
    pub compiles_cxx: bool,
    pub compiles_hip: bool,
    pub rdc: bool,
    pub host_only: bool,
    pub device_only: bool,
    pub opt_zero: bool,
    pub output: Option<OsString>,
    /// The value of `--hipcc-verbose=`.
    pub verbosity: Option<OsString>,
    /// Whether the launcher goes before the compiler.
    pub uses_launcher: bool,
    /// The kinds of all the arguments that were given.
    pub kinds: Kinds,
}

/// The choices of a release and of the settings that affect how a command is read.
#[derive(Clone, Copy)]
pub(super) struct Policy {
    pub cxx_as_hip: bool,
    pub on_amd: bool,
    pub links_without_inputs: bool,
    pub has_launcher: bool,
}

impl Policy {
    /// How clang reads a command.
    pub const CLANGS: Self = Self { cxx_as_hip: false, on_amd: true, links_without_inputs: false, has_launcher: false };

    pub fn of(planner: Planner) -> Self {
        let marks_hip = planner.table.in_block(Block::BeforeHipInput).count() > 0;
        Self {
            cxx_as_hip: planner.settings.cxx_as_hip && marks_hip,
            on_amd: planner.platform == Platform::Amd,
            links_without_inputs: planner.table.is_on(Switch::LinksWithoutInputs),
            has_launcher: planner.settings.launcher.is_some(),
        }
    }
}

impl Request {
    /// What a command asks of any hipcc, or else of clang itself.
    pub fn read(arguments: &[Argument], is_for_hipcc: bool) -> Self {
        Self::of(arguments, Policy { cxx_as_hip: is_for_hipcc, ..Policy::CLANGS }, None)
    }

    /// `asked` is a block that is wanted whether or not the arguments call for it.
    pub(super) fn of(given: &[Argument], policy: Policy, asked: Option<Block>) -> Self {
        use OptionKind::*;
        let kinds = given.kinds();
        let hip_suffixes = HipSuffixes { cuda: policy.cxx_as_hip, cxx: policy.cxx_as_hip && !kinds.has(OpenMpTargets) };
        let (sources, input_count) = sources_in(given, hip_suffixes);
        let count = |language| sources.iter().filter(|source| source.language == language).count();
        let compiles_hip = count(self::Language::Hip) > 0;

        let side = given.last_kind(&[Genco, DeviceOnly, HostOnly, BothSides]);
        let device_only = matches!(side, Some(Genco | DeviceOnly));
        let has_only_headers = input_count > 0 && count(self::Language::Header) == input_count;
        let makes_code_object = policy.on_amd && (kinds.has(Genco) || device_only && compiles_hip);
        let last_step = if kinds.has_any(&[Preprocess, Dependencies]) {
            Mode::Preprocess
        } else if kinds.has(Check) {
            Mode::Check
        } else if kinds.has_any(&[Compile, CompileRdc, CompileNoRdc]) || has_only_headers || makes_code_object {
            Mode::Compile
        } else {
            Mode::Link
        };
        let is_query = kinds.has_any(&[Query, CompilerHelp, Version]);
        let has_work = input_count > 0 || kinds.has_any(&OptionKind::FOR_LINKER) || asked.is_some();
        let only_prints = is_query || !has_work;
        let mode = if only_prints { Mode::Query } else { last_step };
        let gets_link_flags = has_work || is_query || policy.links_without_inputs;
        let runs_compile = mode == Mode::Compile && !kinds.has(DryRun) && asked.is_none();

        Self {
            mode,
            links: last_step == Mode::Link && gets_link_flags || asked == Some(Block::Link),
            hip_suffixes,
            compiles_c: count(self::Language::C) > 0,
            compiles_cxx: compiles_hip || count(self::Language::Cxx) > 0 || asked == Some(Block::Cxx),
            compiles_hip,
            rdc: given
                .of_kinds([Rdc, NoRdc, RdcSwitch, CompileRdc, CompileNoRdc])
                .next_back()
                .is_some_and(asks_for_rdc),
            host_only: side == Some(HostOnly),
            device_only,
            opt_zero: given.last_value(Optimise).is_some_and(|level| level == "0"),
            output: given.last_value(Output).map(OsString::from),
            verbosity: given.last_value(Verbose).map(OsString::from),
            uses_launcher: policy.has_launcher && policy.on_amd && runs_compile,
            sources,
            kinds,
        }
    }

    pub fn compiles_source(&self) -> bool {
        self.compiles_c || self.compiles_cxx
    }

    pub fn generates_code(&self) -> bool {
        matches!(self.mode, Mode::Compile | Mode::Link)
    }

    pub fn reads_sources(&self) -> bool {
        self.mode != Mode::Query && !self.kinds.has(OptionKind::DryRun)
    }

    /// Whether the driver would really run jobs that generate code.
    pub fn runs_jobs(&self) -> bool {
        self.generates_code() && !self.kinds.has(OptionKind::DryRun)
    }

    pub fn has_source(&self, language: Language) -> bool {
        self.sources.iter().any(|source| source.language == language)
    }

    /// The inputs that are C, C++ or HIP.
    pub fn compiled_sources(&self) -> impl Iterator<Item = &SourceFile> {
        self.sources.iter().filter(|source| source.language.is_source())
    }

    pub(super) fn language_of(&self, input: &Argument, declared: Option<&Argument>) -> Language {
        Language::of(&input.arg, declared.map(Argument::value), self.hip_suffixes)
    }

    /// Whether standard output carries the compiler's result, so that nothing else may go there.
    pub fn result_is_on_stdout(&self) -> bool {
        match &self.output {
            _ if self.mode == Mode::Query => true,
            Some(path) => path == "-" || path == "/dev/stdout",
            None => self.mode == Mode::Preprocess,
        }
    }
}

fn asks_for_rdc(option: &Argument) -> bool {
    !matches!(option.kind, OptionKind::NoRdc | OptionKind::CompileNoRdc) && option.value() != "false"
}

/// The sources, and the number of all inputs.
fn sources_in(given: &[Argument], hip_suffixes: HipSuffixes) -> (Vec<SourceFile>, usize) {
    let mut sources = Vec::new();
    let mut input_count = 0;
    for (argument, declared) in with_languages(given) {
        if argument.kind == OptionKind::Input {
            let declared = declared.map(Argument::value);
            let language = Language::of(&argument.arg, declared, hip_suffixes);
            if language != Language::Other {
                sources.push(SourceFile { path: argument.arg.clone(), language, is_declared: declared.is_some() });
            }
            input_count += 1;
        }
    }
    (sources, input_count)
}

/// Each argument with the `-x` that applies to it. One on the command line does not reach an input that a
/// variable adds, nor the other way round.
pub(super) fn with_languages(arguments: &[Argument]) -> impl Iterator<Item = (&Argument, Option<&Argument>)> {
    let mut last = None;
    arguments.iter().map(move |argument| {
        if argument.kind == OptionKind::Language {
            last = Some(argument);
        }
        let applies =
            |option: &&Argument| option.origin.added_by() == argument.origin.added_by() && !argument.is_gpu_archive();
        (argument, last.filter(applies))
    })
}
