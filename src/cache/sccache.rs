//! Tells sccache about hidden inputs, through variables that its server reads for each compile.

use std::ffi::OsString;

use super::{HiddenInputs, add_files, set_clang_edits};
use crate::args::{Argument, Arguments, OptionKind, Origin};
use crate::os::{Job, fs};
use crate::settings::Variable;
use crate::text;

/// Adds the compiler's arguments and sccache's variables to a job.
pub(super) fn complete(
    job: &mut Job,
    arguments: &[Argument],
    hidden: &HiddenInputs,
) -> Result<(), &'static str> {
    let list = Variable::SccacheExtraFiles;
    add_files(job, list, list.get(), hidden.files.clone())?;
    if arguments.has(OptionKind::Compress) {
        job.variables.push(("SCCACHE_DIRECT", Some("false".into())));
    }

    // sccache caches no command with an -Xclang switch that it does not know. Our own
    // therefore travel in the variable through which clang edits its own command line.
    let may_edit = !Variable::ClangEdits.is_set();
    let mut edits = String::new();
    for argument in arguments {
        match front_end_switch(argument).filter(|_| may_edit) {
            // Each `^` puts one word first.
            Some(switch) => edits = format!(" ^{switch} ^-Xclang{edits}"),
            None => job.arguments.extend(argument.words().map(OsString::from)),
        }
    }
    set_clang_edits(job, &format!("{edits}{}", hidden.clang_edits));

    let clang_stamp = hidden
        .real_clang
        .as_deref()
        .and_then(fs::stamp)
        .unwrap_or_default();
    let key = format!("{clang_stamp}{}{edits}", hidden.key);
    if !key.is_empty() {
        let own = Variable::SccacheKey.get().unwrap_or_default();
        job.variables
            .push((Variable::SccacheKey.name(), Some(text::concat(&key, own))));
    }
    Ok(())
}

/// The value of an `-Xclang` that hipshim has added itself.
fn front_end_switch(argument: &Argument) -> Option<&str> {
    let is_ours = matches!(argument.origin, Origin::Rule(_) | Origin::Rewritten);
    // A word that names a file of the user's must stay where sccache can see it.
    let is_switch = |text: &&str| {
        let without_path = text.strip_suffix(fs::EMPTY_FILE).unwrap_or(text);
        let is_plain = without_path
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-=_".contains(&byte));
        is_plain
            && (without_path.is_empty()
                || ["-f", "-cuid="].iter().any(|start| text.starts_with(start)))
    };
    argument
        .value()
        .to_str()
        .filter(|_| argument.kind == OptionKind::FrontEnd && is_ours)
        .filter(is_switch)
}
