//! What `--verify` has found for each entry, as a row of text and as an exit status.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::Answer;
use crate::migrate::verify::{Outcome, Verified};
use crate::report::{ADDED, NOTICE, REMOVED, Row, row};
use base::text;

pub fn answer_of(outcome: &Outcome) -> Answer {
    match outcome {
        Outcome::Identical { .. } => Answer::Yes,
        Outcome::Different { .. } | Outcome::FailsWithoutHipcc { .. } => Answer::No,
        Outcome::Trouble { .. } => Answer::Trouble,
    }
}

pub fn verified_row(entry: &Verified) -> Row {
    let names = |names: &BTreeSet<String>| names.iter().join("; ");
    let (style, result) = match &entry.outcome {
        Outcome::Identical { has_gpu_code } => match has_gpu_code {
            true => (ADDED, "host and GPU code are identical".into()),
            false => (ADDED, "host code is identical, and there is no GPU code".into()),
        },
        Outcome::FailsWithoutHipcc { error } => (REMOVED, format!("does not compile: {error}")),
        Outcome::Trouble { error } => (NOTICE, format!("does not compile even through hipcc: {error}")),
        Outcome::Different { host_differs, targets, kernels, functions } => {
            let host = if *host_differs { "differs" } else { "is identical" };
            let mut text = match names(targets).as_str() {
                "" => format!("host code {host}, and GPU code is identical"),
                targets => format!("host code {host}, and GPU code differs for {targets}"),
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
    row![&entry.file, &result].styled(style)
}
