//! Tells sccache about hidden inputs, through variables that its server reads for each compile.

use std::ffi::OsString;

use super::{HiddenInputs, Preprocessed, add_files, set_clang_edits};
use crate::args::{Argument, Arguments, OptionKind, Origin};
use crate::os::{Job, fs};
use crate::settings::Variable;
use crate::text;

/// sccache-dist's server is given `-x hip-cpp-output`, under which clang finds no GPU code in the text
/// of one pass. These edits turn that into `-xhip -nogpuinc`, and leave a local `-x hip` as it was.
const AS_SOURCE: &str = " s/^-x$/-xhip/ s/^hip$/-xhip/ s/^hip-cpp-output$/-nogpuinc/";
const ALLOW_LINE_MARKERS: &str = " +-Wno-gnu-line-marker";

/// From version 0.9, sccache caches a compile with this option but does not distribute it.
const STAY_LOCAL: &str = "--verbose";

/// If an older sccache distributes the compile all the same, clang rejects this language.
const FAIL_ON_SERVER: &str = " s/^hip-cpp-output$/hip-that-sccache-must-not-distribute/";

/// Adds the compiler's arguments and sccache's variables to a job.
pub(super) fn complete(
    job: &mut Job,
    arguments: &[Argument],
    hidden: HiddenInputs,
    preprocessed: Preprocessed,
) -> Result<(), &'static str> {
    let list = Variable::SccacheExtraFiles;
    add_files(job, list, list.get(), hidden.files)?;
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
    if preprocessed != Preprocessed::Complete {
        if !may_edit {
            return Err(
                "CCC_OVERRIDE_OPTIONS is set, and sccache-dist would lose the kernels without ours",
            );
        }
        edits += &guard_distribution(job, arguments, preprocessed);
        if preprocessed == Preprocessed::OnePass && hidden.warns_of_line_markers {
            edits += ALLOW_LINE_MARKERS;
        }
    }
    // From clang 17, preprocessed text gets no unit ID, and two objects from a build server would
    // define the same symbols. Like an ID that clang derives, ours is not part of the key.
    let unit_id = hidden
        .unit_id
        .filter(|id| may_edit && preprocessed == Preprocessed::Complete && !id.contains(' '))
        .map_or(String::new(), |id| format!(" +-Xclang +-cuid={id}"));
    set_clang_edits(job, &format!("{edits}{unit_id}{}", hidden.clang_edits));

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

/// Makes a compile come out right on a build server, or else keeps it on this machine. Only sccache's
/// own server knows whether it distributes, so this is always done. It returns the edits for clang.
fn guard_distribution(job: &mut Job, arguments: &[Argument], preprocessed: Preprocessed) -> String {
    let would_be_edited = arguments
        .iter()
        .filter(|argument| argument.kind != OptionKind::Language)
        .flat_map(Argument::words)
        .any(|word| word == "-x" || word == "hip");
    if preprocessed == Preprocessed::OnePass && !would_be_edited {
        AS_SOURCE.into()
    } else if job.has(STAY_LOCAL) {
        FAIL_ON_SERVER.into()
    } else {
        job.arguments.insert(1, STAY_LOCAL.into());
        // An `x` removes the word again.
        format!(" x{STAY_LOCAL}{FAIL_ON_SERVER}")
    }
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
