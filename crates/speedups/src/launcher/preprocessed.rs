//! A cache knows a source only by what the compiler prints under `-E`, and sccache-dist compiles that
//! text in place of the source. A HIP source is read once for the host and once for each target, so
//! how much of it the text holds depends on the command and on the offload driver.

use super::Compile;
use crate::driver::Tool;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Preprocessed {
    /// clang can compile the text to the same object. For HIP, it is a bundle of all passes.
    Complete,
    /// The compile has one pass, and the text is that pass's. clang would take it for the host's.
    OnePass,
    /// The compile is for one side, and the text may hold several passes with nothing between them.
    OneSide,
    /// The compile is for both sides, but the new offload driver prints only the host's.
    WithoutGpuSide,
}

impl Preprocessed {
    pub fn of(compile: &Compile) -> Self {
        let jobs = || compile.jobs.iter();
        let has_both_sides = compile.has(Tool::HostCompiler) && compile.has(Tool::GpuCompiler);
        if !jobs().any(|listed| listed.compiles_hip()) {
            Self::Complete
        } else if !has_both_sides && compile.is_part {
            Self::OnePass
        } else if !has_both_sides {
            Self::OneSide
        } else if jobs().any(|listed| listed.is_of_new_driver()) {
            Self::WithoutGpuSide
        } else {
            Self::Complete
        }
    }
}
