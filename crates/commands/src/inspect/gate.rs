//! The limits of `--max` and `--min`.

use std::iter::repeat;

use clap::ValueEnum;
use itertools::{Itertools, chain};
use serde::Serialize;

use super::InspectedFile;
use super::inventory::Code;
use super::selection;
use crate::figures::Column;
use base::error::Error;
use binary::contents::CodeForm;
use binary::demangle;

#[derive(Clone, Copy)]
pub struct Limit {
    column: Column,
    figure: u64,
}

/// A kernel that breaks a limit.
#[derive(Serialize)]
pub struct Violation {
    pub file: String,
    pub target: String,
    pub name: String,
    pub symbol: String,
    pub column: Column,
    pub value: u64,
    pub limit: u64,
    pub why: String,
}

pub struct Gate<'a> {
    pub max: &'a [Limit],
    pub min: &'a [Limit],
}

impl Limit {
    pub fn parse(text: &str) -> Result<Self, String> {
        let read = |(column, figure): (&str, &str)| {
            Some(Self { column: Column::from_str(column.trim(), true).ok()?, figure: figure.trim().parse().ok()? })
        };
        text.split_once('=').and_then(read).ok_or_else(|| {
            let names = Column::all().map(Column::heading).join(", ").to_lowercase();
            format!("write COLUMN=N, such as spills=0, with one of {names}")
        })
    }
}

impl Gate<'_> {
    pub fn is_set(&self) -> bool {
        !self.max.is_empty() || !self.min.is_empty()
    }

    pub fn violations(&self, files: &[InspectedFile]) -> Vec<Violation> {
        let mut violations = Vec::new();
        for located in selection::kernels(files) {
            let kernel = &located.kernel.details;
            let limits = chain(self.max.iter().zip(repeat(true)), self.min.iter().zip(repeat(false)));
            for (&Limit { column, figure }, is_max) in limits {
                let Some(value) = column.of(kernel) else {
                    continue;
                };
                let how = match is_max {
                    true if value > figure => "above",
                    true if column.is_open_ended(kernel) => "a dynamic stack, which may go above",
                    false if value < figure => "below",
                    _ => continue,
                };
                let heading = column.heading();
                let shown = column.shown(kernel);
                violations.push(Violation {
                    file: located.file.into(),
                    target: located.target.into(),
                    name: String::new(),
                    symbol: kernel.symbol.clone(),
                    column,
                    value,
                    limit: figure,
                    why: format!("{heading} {shown}, {how} {figure}"),
                });
            }
        }
        let names = demangle::names(violations.iter().map(|violation| &*violation.symbol));
        for violation in &mut violations {
            violation.name.clone_from(&names[&violation.symbol]);
        }
        violations
    }

    /// A limit that cannot be checked is an error, and never a pass.
    pub fn lack_of_data(&self, files: &[InspectedFile]) -> Option<Error> {
        let is_unfinished = |code: &Code| !matches!(code.form, CodeForm::CodeObject(_));
        for InspectedFile { path, inventory, .. } in files {
            if inventory.is_out_of_reach() || inventory.targets.iter().any(is_unfinished) {
                return Some(Error::new(
                    format!("{path} has GPU code without figures, such as bitcode, so the limits cannot be checked"),
                    "inspect the linked file",
                ));
            }
        }
        if selection::kernels(files).next().is_none() {
            let cause = "there is no kernel to check against the limits";
            return Some(Error::new(cause, "check the files, and any --match"));
        }
        selection::kernels(files).find_map(|located| {
            let mut columns = chain(self.max, self.min).map(|limit| limit.column);
            let column = columns.find(|column| column.of(&located.kernel.details).is_none())?;
            let figure = column.heading();
            let target = located.target;
            let cause = format!("the {figure} of kernels for {target} is not known");
            Some(Error::new(cause, "set limits on other columns"))
        })
    }
}
