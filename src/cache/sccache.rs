//! Tells sccache about hidden inputs, through variables that its server reads for each compile.

use std::ffi::OsString;

use super::{HiddenInputs, add_files};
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

    // sccache caches no command with an -Xclang switch that it does not know. Those of our rules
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
    if !edits.is_empty() {
        // The `#` keeps clang from reporting the edits.
        job.variables.push((
            Variable::ClangEdits.name(),
            Some(format!("#{edits}").into()),
        ));
    }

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

/// The value of a rule's `-Xclang -fsomething`.
fn front_end_switch(argument: &Argument) -> Option<&str> {
    let is_from_rule =
        argument.kind == OptionKind::FrontEnd && matches!(argument.origin, Origin::Rule(_));
    let is_switch = |text: &&str| {
        text.starts_with("-f")
            && text
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    argument
        .value()
        .to_str()
        .filter(|_| is_from_rule)
        .filter(is_switch)
}
