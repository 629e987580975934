//! What a command does, read from its arguments.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use super::Planner;
use crate::args::{Input, Invocation, Language, Meaning, Suffixes};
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

#[derive(Debug)]
pub struct Shape {
    pub mode: Mode,
    /// Whether it gets link flags, which a query does too.
    pub links: bool,
    pub inputs: Vec<Input>,
    pub c: bool,
    /// C++ or HIP.
    pub cxx: bool,
    pub hip: bool,
    pub rdc: bool,
    pub host_only: bool,
    pub device_only: bool,
    pub opt_zero: bool,
    pub dry_run: bool,
    pub output: Option<OsString>,
    /// Whether the launcher goes before the compiler.
    pub launched: bool,
    /// Whether standard output is the compiler's result, which nothing may be mixed into.
    pub result_on_stdout: bool,
}

impl Shape {
    /// `asked` is a block that is wanted whether or not the arguments call for it.
    pub(super) fn of(user: &Invocation, planner: Planner, asked: Option<Block>) -> Self {
        let marks_hip = planner
            .table
            .in_block(Block::BeforeHipInput)
            .next()
            .is_some();
        let cuda = planner.settings.cxx_as_hip && marks_hip;
        let inputs = user.inputs(Suffixes {
            cuda,
            cxx: cuda && !user.has(Meaning::OpenMpTargets),
        });
        let has = |language| inputs.iter().any(|input| input.language == language);
        let (c, hip) = (has(Language::C), has(Language::Hip));

        let side = user.last(&[
            Meaning::Genco,
            Meaning::DeviceOnly,
            Meaning::HostOnly,
            Meaning::BothSides,
        ]);
        let device_only = matches!(side, Some(Meaning::Genco | Meaning::DeviceOnly));
        let on_amd = planner.platform == Platform::Amd;
        let only_headers = has(Language::Header)
            && inputs
                .iter()
                .all(|input| input.language == Language::Header);
        let last_step = if user.has(Meaning::Preprocess) || user.has(Meaning::Dependencies) {
            Mode::Preprocess
        } else if user.has(Meaning::Check) {
            Mode::Check
        } else if user.has(Meaning::Compile)
            || only_headers
            || on_amd && (user.has(Meaning::Genco) || device_only && hip)
        {
            Mode::Compile
        } else {
            Mode::Link
        };
        let asks = user.has(Meaning::Query) || user.has(Meaning::Version);
        let is_idle =
            inputs.is_empty() && !user.has(Meaning::LinkerInput) && !asks && asked.is_none();
        let mode = if asks || is_idle {
            Mode::Query
        } else {
            last_step
        };
        let links = last_step == Mode::Link
            && (!is_idle || planner.table.is_on(Switch::LinksWithoutInputs));
        let dry_run = user.has(Meaning::DryRun);
        let output = user.last_value(Meaning::Output);

        Self {
            mode,
            links: links || asked == Some(Block::Link),
            c,
            cxx: hip || has(Language::Cxx) || asked == Some(Block::Cxx),
            hip,
            rdc: user.last(&[Meaning::Rdc, Meaning::NoRdc]) == Some(Meaning::Rdc),
            host_only: side == Some(Meaning::HostOnly),
            device_only,
            opt_zero: user
                .last_value(Meaning::Optimise)
                .is_some_and(|level| level == "0"),
            dry_run,
            output: output.map(OsString::from),
            launched: planner.settings.launcher.is_some()
                && on_amd
                && mode == Mode::Compile
                && !dry_run
                && asked.is_none(),
            result_on_stdout: mode == Mode::Query
                || output.map_or(mode == Mode::Preprocess, |path| {
                    matches!(path.as_bytes(), b"-" | b"/dev/stdout")
                }),
            inputs,
        }
    }

    pub fn has_input(&self, language: Language) -> bool {
        self.inputs.iter().any(|input| input.language == language)
    }
}
