//! Lays out reports, with headings and aligned tables.

pub mod cmake_text;
pub mod installation;

use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use itertools::Itertools;

use base::error::{Error, Result};
use base::os::output;

pub const HEADING: Style = Style::new().bold();
pub const ADDED: Style = AnsiColor::Green.on_default();
pub const REMOVED: Style = AnsiColor::Red.on_default();
pub const NOTICE: Style = AnsiColor::Yellow.on_default();

/// A cell wider than this runs into the next rather than widening its whole column.
const WIDEST_COLUMN: usize = 48;
/// The blanks before each column.
const GAP: usize = 2;

#[derive(Clone)]
pub struct Row {
    pub cells: Vec<String>,
    /// The style of the first cell.
    pub style: Style,
}

/// A plain row, from values of any types that can be displayed.
macro_rules! row {
    ($($cell:expr),* $(,)?) => {
        $crate::report::Row { cells: vec![$($cell.to_string()),*], style: anstyle::Style::new() }
    };
}
pub(crate) use row;

impl Row {
    pub fn styled(self, style: Style) -> Self {
        Self { style, ..self }
    }
}

#[derive(Default)]
pub struct Report(String);

impl Report {
    pub fn heading(&mut self, title: impl AsRef<str>) {
        let gap = if self.0.is_empty() { "" } else { "\n" };
        self.0 += &format!("{gap}{HEADING}{}{HEADING:#}\n", printable(title.as_ref()));
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.0 += &format!("  {}\n", printable(text.as_ref()));
    }

    pub fn warnings(&mut self, warnings: impl IntoIterator<Item = impl Display>) {
        let rows = warnings.into_iter().map(|warning| row![warning].styled(NOTICE));
        self.section("Warnings", rows);
    }

    /// A table under a heading. Without rows, neither is shown.
    pub fn section(&mut self, title: impl AsRef<str>, rows: impl IntoIterator<Item = Row>) {
        let rows = Vec::from_iter(rows);
        if !rows.is_empty() {
            self.heading(title);
            self.table(rows);
        }
    }

    /// On a terminal, the last column wraps within itself.
    pub fn table(&mut self, rows: impl IntoIterator<Item = Row>) {
        let rows = Vec::from_iter(rows);
        let columns = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        let width_of = |column: usize| {
            let widths = rows.iter().filter_map(|row| Some(row.cells.get(column)?.chars().count()));
            widths.filter(|&width| width <= WIDEST_COLUMN).max().unwrap_or(0) + GAP
        };
        let widths = (0..columns.saturating_sub(1)).map(width_of).collect_vec();
        let indent = GAP + widths.iter().sum::<usize>();
        let room = output::terminal_width().saturating_sub(indent).max(30);
        for mut row in rows {
            let mut line = " ".repeat(GAP);
            let mut column_start = GAP;
            for (column, cell) in row.cells.iter().enumerate() {
                let style = std::mem::take(&mut row.style);
                let text = printable(cell);
                let Some(&width) = widths.get(column) else {
                    let wrapped = wrap(&text, room).join(&format!("\n{:indent$}", ""));
                    line += &format!("{style}{wrapped}{style:#}");
                    continue;
                };
                line += &format!("{style}{text}{style:#}");
                column_start += width;
                match width.saturating_sub(cell.chars().count()) {
                    padding @ GAP.. => line += &" ".repeat(padding),
                    _ => line += &format!("\n{:column_start$}", ""),
                }
            }
            self.0 += line.trim_end();
            self.0.push('\n');
        }
    }

    pub fn print_to_stderr(&self) {
        output::styled_stderr(&self.0);
    }

    pub fn print(&self) -> Result<()> {
        output::styled(&self.0)
    }
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value);
    output::stdout(json.map_err(|error| Error::new(error.to_string(), "leave out --json"))? + "\n")
}

/// Users' text must not move the cursor or change the colours.
fn printable(text: &str) -> String {
    let escaped = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(escaped).collect()
}

fn wrap(text: &str, room: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for arg in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + arg.len() < room => line.extend([" ", arg]),
            _ => lines.push(arg.into()),
        }
    }
    lines
}
