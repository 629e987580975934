//! The limits of `--max` and `--min`.

use clap::ValueEnum;
use serde::Serialize;

use super::File;
use super::selection::Located;
use crate::binary::contents::Form;
use crate::commands::figures::Column;
use crate::error::Error;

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
            Some(Self {
                column: Column::from_str(column.trim(), true).ok()?,
                figure: figure.trim().parse().ok()?,
            })
        };
        text.split_once('=').and_then(read).ok_or_else(|| {
            let names = Vec::from_iter(Column::all().map(|column| column.heading().to_lowercase()));
            format!(
                "write COLUMN=N, such as spills=0, with one of {}",
                names.join(", ")
            )
        })
    }
}

impl Gate<'_> {
    pub fn is_set(&self) -> bool {
        !self.max.is_empty() || !self.min.is_empty()
    }

    /// The names are left for the caller to fill in.
    pub fn violations<'a>(&self, kernels: impl Iterator<Item = Located<'a>>) -> Vec<Violation> {
        let mut violations = Vec::new();
        for Located {
            file,
            target,
            kernel,
        } in kernels
        {
            let limits = self
                .max
                .iter()
                .map(|limit| (limit, true))
                .chain(self.min.iter().map(|limit| (limit, false)));
            for (&Limit { column, figure }, is_max) in limits {
                let Some(value) = column.of(&kernel.details) else {
                    continue;
                };
                let how = match is_max {
                    true if value > figure => "above",
                    true if column.is_open_ended(&kernel.details) => {
                        "a dynamic stack, which may go above"
                    }
                    false if value < figure => "below",
                    _ => continue,
                };
                violations.push(Violation {
                    file: file.into(),
                    target: target.into(),
                    name: String::new(),
                    symbol: kernel.details.symbol.clone(),
                    column,
                    value,
                    limit: figure,
                    why: format!(
                        "{} {}, {how} {figure}",
                        column.heading(),
                        column.shown(&kernel.details)
                    ),
                });
            }
        }
        violations
    }

    /// A gate never passes for want of data.
    pub fn lack_of_data(&self, files: &[File]) -> Option<Error> {
        let is_unfinished = |file: &&File| {
            file.inventory.is_out_of_reach()
                || file
                    .inventory
                    .targets
                    .iter()
                    .any(|code| !matches!(code.form, Form::CodeObject(_)))
        };
        if let Some(file) = files.iter().find(is_unfinished) {
            return Some(Error::new(
                format!(
                    "{} has GPU code without figures, such as bitcode, so the limits cannot be checked",
                    file.path
                ),
                "inspect the linked file",
            ));
        }
        let columns = || self.max.iter().chain(self.min).map(|limit| limit.column);
        let mut kernels = super::selection::kernels(files).peekable();
        if kernels.peek().is_none() {
            return Some(Error::new(
                "there is no kernel to hold against the limits",
                "check the files, and any --match",
            ));
        }
        kernels.find_map(|located| {
            let column = columns().find(|column| column.of(&located.kernel.details).is_none())?;
            Some(Error::new(
                format!(
                    "the {} of kernels for {} is not known",
                    column.heading(),
                    located.target
                ),
                "set limits on other columns",
            ))
        })
    }
}
