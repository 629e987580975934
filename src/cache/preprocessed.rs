//! A cache knows a source only by what the compiler prints under `-E`, and sccache-dist compiles that
//! text in place of the source. A HIP source is read once for the host and once for each target, so
//! how much of it the text holds depends on the command and on the offload driver.

use super::HiddenInputs;
use crate::args::{Argument, Arguments, OptionKind};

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
    pub fn of(arguments: &[Argument], hidden: &HiddenInputs) -> Self {
        if !hidden.compiles_hip {
            Self::Complete
        } else if hidden.has_one_pass {
            Self::OnePass
        } else if is_for_one_side(arguments) {
            Self::OneSide
        } else if hidden.may_use_new_driver {
            Self::WithoutGpuSide
        } else {
            Self::Complete
        }
    }
}

pub(super) fn is_for_one_side(arguments: &[Argument]) -> bool {
    use OptionKind::{BothSides, DeviceOnly, HostOnly};
    let last = arguments.last_kind(&[BothSides, DeviceOnly, HostOnly]);
    last.is_some_and(|kind| kind != BothSides)
}
