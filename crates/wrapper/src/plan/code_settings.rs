//! The settings that change the generated code. They are the only rules that `hipshim launch` applies too, and a user
//! is told when one of them has no effect.

use std::ffi::OsString;

use super::{Mode, Request, facts};
use crate::args::{self, Argument, Arguments, OptionIndex, OptionKind, Origin};
use crate::flagset::{CommandValue, Fact, Platform, Rule, Table};
use crate::settings::{Settings, Variable};
use base::text;

const INCREMENTAL_LINK: &str = "incremental-link";
const THIN_LTO_OBJECTS: &str = "thin-lto-objects";
/// Each setting, with the rule that carries it out.
const RULES: [(Variable, &str); 3] = [
    (Variable::DeviceOpt, "device-opt"),
    (Variable::OutlinePrintf, "outline-printf"),
    (Variable::IncrementalLink, INCREMENTAL_LINK),
];
const FOR_GPU_LEVEL: [&str; 2] = ["-Xarch_device -O*", "-Xarch_device --optimize=*"];

/// A setting that is on, but does nothing for a command.
#[derive(Clone, Debug)]
pub struct IdleSetting {
    pub variable: Variable,
    pub why: String,
}

/// The settings that are on, by whether they change a command.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    pub active: Vec<Variable>,
    pub idle: Vec<IdleSetting>,
}

pub(super) struct CodeSettings<'a> {
    pub settings: &'a Settings,
    pub table: &'a Table,
    pub request: &'a Request,
    pub clang_version: &'a dyn Fn() -> Option<u32>,
}

impl CodeSettings<'_> {
    /// The flags of the settings, for a command that is meant for clang itself.
    pub fn flags(&self, given: &[Argument]) -> Vec<Argument> {
        let placeholder = format!("{{{}}}", CommandValue::DeviceOpt.name());
        let level = self.settings.device_opt.as_deref().unwrap_or_default();
        let mut flags = Vec::new();
        for (variable, name) in RULES {
            if self.is_on(variable)
                && let Ok(rule) = self.check(name, given)
            {
                let args = rule.flags().iter().map(|flag| OsString::from(flag.replace(&placeholder, level)));
                flags.extend(args::classify(args, Platform::Amd, Origin::Rule(rule.definition)));
            }
        }
        flags
    }

    /// `planned` is the finished command.
    pub fn effects(&self, planned: &[Argument]) -> Effects {
        let mut effects = Effects::default();
        for (variable, name) in RULES {
            if !self.is_on(variable) || self.settings.given(variable).is_none() {
                continue;
            }
            let why = match self.check(name, planned) {
                Err(why) => why,
                Ok(_) if variable == Variable::OutlinePrintf && !optimises_gpu_code(planned) => {
                    "GPU code is not optimised, so nothing is inlined".into()
                }
                Ok(_) => {
                    effects.active.push(variable);
                    continue;
                }
            };
            effects.idle.push(IdleSetting { variable, why });
        }
        effects
    }

    fn is_on(&self, variable: Variable) -> bool {
        match variable {
            Variable::DeviceOpt => self.settings.device_opt.is_some(),
            Variable::OutlinePrintf => self.settings.outlines_printf,
            _ => self.settings.links_incrementally,
        }
    }

    /// The error says why the rule does not apply.
    fn check(&self, name: &str, arguments: &[Argument]) -> Result<&Rule, String> {
        let rule = self.table.rule(name).ok_or_else(|| format!("the rule {name} is not in force"))?;
        let holds =
            |fact: &&Fact| matches!(fact, Fact::Request(fact) if facts::of_request(*fact, self.request, self.settings));
        if let Some(fact) = rule.when().iter().find(|fact| !holds(fact)) {
            return Err(format!("it applies only where {}", fact.meaning()));
        }
        if let Some(fact) = rule.unless().iter().find(holds) {
            return Err(fact.meaning().into());
        }
        for (position, _) in OptionIndex::new(arguments).find(rule.unless_given()) {
            if arguments[position].origin.added_by() != Some(name) {
                return Err(format!("the command has {}", text::shown(arguments[position].args())));
            }
        }
        if !rule.is_for_clang(self.clang_version) {
            return Err(format!("it needs clang {}", rule.clang_versions()));
        }
        Ok(rule)
    }
}

/// Whether the GPU passes of a finished command optimise.
pub fn optimises_gpu_code(planned: &[Argument]) -> bool {
    let for_gpu = OptionIndex::new(planned).find(&FOR_GPU_LEVEL).pop().map(|(_, level)| level);
    for_gpu.or(planned.last_value(OptionKind::Optimise)).is_some_and(|level| level != "0")
}

/// Whether a command is a link whose use of ThinLTO hipshim has chosen, and so must check.
pub(super) fn is_incremental_link(planned: &[Argument], request: &Request, settings: &Settings) -> bool {
    let is_by_rule =
        |argument: &Argument| matches!(argument.origin.added_by(), Some(INCREMENTAL_LINK | THIN_LTO_OBJECTS));
    let is_by_user = || settings.links_incrementally && asks_for_thin_lto(planned);
    request.mode == Mode::Link && request.rdc && (planned.iter().any(is_by_rule) || is_by_user())
}

pub fn asks_for_thin_lto(planned: &[Argument]) -> bool {
    OptionIndex::new(planned).find(&["-foffload-lto=*"]).pop().is_some_and(|(_, kind)| kind == "thin")
}
