//! What `--verify` has found for each entry, as a row of text and as an exit status.

use std::collections::BTreeSet;

use crate::commands::Answer;
use crate::commands::migrate::verify::{Outcome, Verified};
use crate::commands::report::{ADDED, NOTICE, REMOVED, Row, row};
use crate::text;

pub fn answer_of(outcome: &Outcome) -> Answer {
    match outcome {
        Outcome::Identical { .. } => Answer::Yes,
        Outcome::Different { .. } | Outcome::FailsWithoutHipcc { .. } => Answer::No,
        Outcome::Trouble { .. } => Answer::Trouble,
    }
}

pub fn verified_row(entry: &Verified) -> Row {
    let names =
        |names: &BTreeSet<String>| Vec::from_iter(names.iter().map(String::as_str)).join("; ");
    let (style, result) = match &entry.outcome {
        Outcome::Identical { has_gpu_code: true } => {
            (ADDED, "host and GPU code are identical".into())
        }
        Outcome::Identical {
            has_gpu_code: false,
        } => (
            ADDED,
            "host code is identical, and there is no GPU code".into(),
        ),
        Outcome::FailsWithoutHipcc { error } => (REMOVED, format!("does not compile: {error}")),
        Outcome::Trouble { error } => (
            NOTICE,
            format!("does not compile even through hipcc: {error}"),
        ),
        Outcome::Different {
            host_differs,
            targets,
            kernels,
            functions,
        } => {
            let mut text = format!(
                "host code {}, and GPU code ",
                if *host_differs {
                    "differs"
                } else {
                    "is identical"
                }
            );
            text += &if targets.is_empty() {
                "is identical".into()
            } else {
                format!("differs for {}", names(targets))
            };
            // Other functions are named only if no kernel differs, since they can be many.
            for (kind, list) in [("kernel", kernels), ("function", functions)] {
                if !list.is_empty() {
                    text += &format!(", in {}: {}", text::counted(list.len(), kind), names(list));
                    break;
                }
            }
            (REMOVED, text)
        }
    };
    row(style, [&entry.file, &result])
}
