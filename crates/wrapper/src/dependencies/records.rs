//! Some objects hold the arguments that made them, and so would hold the name of our log of headers.

use binary::target_id::SPIRV;

use super::Wanted;
use crate::args::{self, Arguments, Kinds, OptionKind, clang_edits};
use crate::install::{ClangConfig, Llvm};
use crate::plan::Plan;
use crate::settings::Variable;

pub(super) fn would_show_log(plan: &Plan, llvm: &Llvm, wanted: &Wanted) -> bool {
    let kinds = kinds_from_anywhere(plan, llvm);
    // The driver has every pass for SPIR-V record its arguments.
    let has_spirv = plan.targets.iter().flat_map(|targets| &targets.names).any(|name| name == SPIRV);
    // With the system's headers, a variable names the log, and the driver's command does not.
    let command_names_log = !wanted.has_system_headers;
    has_spirv || kinds.has(OptionKind::RecordsJobs) || kinds.has(OptionKind::RecordsCommand) && command_names_log
}

/// Each word is read by itself, so that one after `-Xclang` counts too. A false alarm only costs time.
fn kinds_from_anywhere(plan: &Plan, llvm: &Llvm) -> Kinds {
    let config = ClangConfig::read(llvm, &plan.arguments);
    let edits = Variable::ClangEdits.get().unwrap_or_default();
    let mut words = Vec::from_iter(plan.arguments.words());
    words.extend(config.arguments.words());
    words.extend(clang_edits::prepended(&edits));
    words.extend(clang_edits::appended(&edits));
    words.into_iter().map(args::kind_of).collect()
}
