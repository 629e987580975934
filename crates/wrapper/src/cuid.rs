//! The compilation unit ID (CUID), which clang puts into the names of a source's `static` GPU symbols. Two objects with
//! the same CUID cannot be linked together, or have their kernels merged.
//!
//! clang hashes the source's real path and all other arguments, and so does this module. It leaves out the targets, so
//! that a cache can keep each target's code when another is added, and what only hipshim has put on the command.

use std::ffi::OsString;
use std::path::Path;

use itertools::chain;

use crate::args::{Argument, Arguments, OptionKind};
use crate::base_dir::BaseDir;
use crate::install::{ClangConfig, Llvm};
use crate::settings::Variable;
use base::os::fs;
use base::text;

/// clang's own CUIDs have this many hexadecimal digits.
const DIGITS: usize = 16;

/// Under a base directory, each path counts as it is from the working directory.
pub fn of(source: &Path, arguments: &[Argument], llvm: &Llvm, base: Option<&BaseDir>) -> String {
    let real = fs::resolved(source);
    let source = base.and_then(|base| base.identity_of(&real)).unwrap_or(real);

    let arguments = Vec::from_iter(arguments.iter().filter(|argument| counts(argument)).cloned());
    let mut args = Vec::from_iter(arguments.iter().map(|argument| Vec::from_iter(argument.args().map(OsString::from))));
    if let Some(base) = base {
        for (position, rewritten) in chain(base.rewrite_inputs(&arguments), base.rewrite_others(&arguments)) {
            args[position] = rewritten;
        }
    }
    // clang takes further arguments from its config files and from this variable.
    args.push(ClangConfig::read(llvm, &arguments).arguments.args().map(OsString::from).collect());
    args.extend(Variable::ClangEdits.get().map(|edits| vec![edits]));
    text::hash_of_args(chain([source.into()], args.concat()))[..DIGITS].to_owned()
}

/// The CUID for sccache-dist's build server, where clang compiles preprocessed text and makes no CUID of its own.
/// sccache's key includes this value, so the source's text stands in for a path that would keep checkouts from sharing.
pub fn for_build_server(source: &Path, arguments: &[Argument]) -> Option<String> {
    let contents = fs::map(source).ok()?;
    Some(text::hash(chain(arguments.args().map(text::bytes), [&*contents]))[..DIGITS].to_owned())
}

fn counts(argument: &Argument) -> bool {
    use OptionKind::{Explain, Input, OffloadJobs, ParallelJobs, Verbose};
    !OptionKind::TARGETS.contains(&argument.kind)
        && !matches!(argument.kind, Input | Explain | Verbose | ParallelJobs | OffloadJobs)
}
