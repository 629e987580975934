//! `-Xarch_device` passes on one argument, so clang rejects `-Xarch_device -mllvm -Xarch_device OPTION`.

use base::text;

use super::rewrites::respelled;
use super::{Planner, Rewrite};
use crate::args::{Argument, LLVM_OPTION, OptionKind};

/// The rule under which the two become one. It has no flags.
pub const JOIN_LLVM_OPTION: &str = "join-llvm-option";

pub(super) fn rewrites(arguments: &[Argument], planner: Planner) -> Vec<Rewrite> {
    let mut rewrites = Vec::new();
    for (position, pair) in arguments.windows(2).enumerate() {
        let is_for_one_side = OptionKind::FOR_ONE_SIDE.contains(&pair[0].kind) && pair[0].arg == pair[1].arg;
        if is_for_one_side
            && pair[0].value() == LLVM_OPTION
            && let Some(rule) = planner.table.rule(JOIN_LLVM_OPTION)
        {
            let joined = [pair[0].arg.clone(), text::concat(&format!("{LLVM_OPTION}="), pair[1].value())];
            let why = rule.definition.why;
            rewrites.push(Rewrite::replace(position, planner.classify(joined, respelled(&pair[0])), why));
            rewrites.push(Rewrite::remove(position + 1, why));
        }
    }
    rewrites
}
