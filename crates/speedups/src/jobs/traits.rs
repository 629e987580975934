//! Finds what about a command makes it slow to build, for the advice of `hipshim stats`.

use serde::{Deserialize, Serialize};

use wrapper::args::{Arguments, OptionIndex, OptionKind};
use wrapper::plan::{Mode, Plan, code_settings};
use wrapper::settings::Settings;

const NO_ASSERTIONS: &str = "NDEBUG";
const DEBUG_LEVELS: [&str; 8] = ["-g", "-g0", "-g1", "-g2", "-g3", "-ggdb*", "-gdwarf*", "-gline-tables-only"];
const NO_DEBUG: &str = "-g0";
const WITHOUT_CHECKSUMS: [&str; 3] = ["-gdwarf-2", "-gdwarf-3", "-gdwarf-4"];

/// What about a command makes it slow to build, and can be changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trait {
    /// It optimises GPU code whose assertions are on, and inlines their `printf`.
    InlinedChecks,
    /// It links `-fgpu-rdc` code as one module.
    FullDeviceLink,
    /// Its debug information has a checksum of each source.
    SourceChecksums,
}

pub fn of(plan: &Plan, settings: &Settings) -> Vec<Trait> {
    let request = &plan.request;
    let mut traits = Vec::new();
    let options = OptionIndex::new(&plan.arguments);
    let last_level = options.find(&DEBUG_LEVELS).pop();
    let has_debug_information = last_level.is_some_and(|(position, _)| plan.arguments[position].arg != NO_DEBUG);
    let has_assertions = !plan.arguments.of_kinds([OptionKind::Macro]).any(|option| option.value() == NO_ASSERTIONS);
    if request.compiles_hip && has_debug_information {
        if has_assertions && code_settings::optimises_gpu_code(&plan.arguments) && !settings.outlines_printf {
            traits.push(Trait::InlinedChecks);
        }
        if options.find(&WITHOUT_CHECKSUMS).is_empty() {
            traits.push(Trait::SourceChecksums);
        }
    }
    if request.mode == Mode::Link && request.rdc && !code_settings::asks_for_thin_lto(&plan.arguments) {
        traits.push(Trait::FullDeviceLink);
    }
    traits
}
