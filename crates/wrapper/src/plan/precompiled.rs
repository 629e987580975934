//! Lets CMake's `target_precompile_headers` work. One precompiled header cannot serve the host and
//! the GPUs, so the sources include the header itself, which CMake also tells them to do.

use super::Rewrite;
use crate::args::{Argument, OptionKind};
use base::text;

/// The names that CMake gives to the header's source and to the precompiled file end like this.
const SOURCE: &str = "cmake_pch.hxx.cxx";
const PRECOMPILED: &str = "cmake_pch.hxx.pch";

pub(super) fn rewrites(user: &[Argument]) -> Vec<Rewrite> {
    let is = |argument: &Argument, kind, ending| argument.kind == kind && text::ends_with(argument.value(), ending);
    let mut rewrites = Vec::new();
    for (position, pair) in user.windows(2).enumerate() {
        if is(&pair[0], OptionKind::FrontEnd, "-include-pch") && is(&pair[1], OptionKind::FrontEnd, PRECOMPILED) {
            let why = "one precompiled header cannot serve the host and the GPUs, so the header itself is read";
            rewrites.extend([position, position + 1].map(|at| Rewrite::remove(at, why)));
        } else if is(&pair[0], OptionKind::Language, "c++-header")
            && user.iter().any(|arg| is(arg, OptionKind::Input, SOURCE))
        {
            let why = "the header is for HIP sources, and may have GPU code in it";
            rewrites.push(Rewrite::remove(position, why));
        }
    }
    rewrites
}
