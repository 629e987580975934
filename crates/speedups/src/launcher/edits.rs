//! Changes that clang makes to its own command line when `CCC_OVERRIDE_OPTIONS` asks for them. They reach
//! clang without the cache seeing them.

use std::fmt;

use base::os::Job;
use wrapper::settings::Variable;

/// No argument may have a blank in it.
#[derive(Clone, Debug)]
pub enum Edit {
    Prepend(String),
    Append(String),
    Remove(&'static str),
    /// Replaces each argument that is wholly matched by a regular expression. `\0` stands for the argument.
    Replace(String, String),
}

impl Edit {
    pub fn replace(pattern: &str, replacement: &str) -> Self {
        Self::Replace(pattern.into(), replacement.into())
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Prepend(arg) => write!(formatter, "^{arg}"),
            Self::Append(arg) => write!(formatter, "+{arg}"),
            Self::Remove(arg) => write!(formatter, "x{arg}"),
            Self::Replace(pattern, replacement) => {
                write!(formatter, "s/^{pattern}$/{replacement}/")
            }
        }
    }
}

pub fn spelled(edits: &[Edit]) -> String {
    edits.iter().map(|edit| format!(" {edit}")).collect()
}

pub fn apply(job: &mut Job, edits: &[Edit]) {
    if !edits.is_empty() {
        // The `#` keeps clang from reporting the edits.
        job.add_variable(Variable::ClangEdits.name(), format!("#{}", spelled(edits)));
    }
}
