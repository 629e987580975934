//! Lays out reports, with headings and aligned tables.

pub mod cmake_text;
pub mod installation;

use anstyle::{AnsiColor, Style};

use crate::error::{Error, Result};
use crate::os::output;

pub const PLAIN: Style = Style::new();
pub const HEADING: Style = Style::new().bold();
pub const ADDED: Style = AnsiColor::Green.on_default();
pub const REMOVED: Style = AnsiColor::Red.on_default();
pub const NOTICE: Style = AnsiColor::Yellow.on_default();

/// A cell wider than this runs into the next rather than widening its whole column.
const WIDEST_COLUMN: usize = 48;

/// A row's cells, and the style of its first.
pub type Row = (Style, Vec<String>);

#[derive(Default)]
pub struct Report(String);

impl Report {
    pub fn heading(&mut self, title: &str) {
        let gap = if self.0.is_empty() { "" } else { "\n" };
        self.0 += &format!("{gap}{HEADING}{}{HEADING:#}\n", printable(title));
    }

    pub fn line(&mut self, text: &str) {
        self.0 += &format!("  {}\n", printable(text));
    }

    /// A table under a heading. Without rows, neither is shown.
    pub fn section(&mut self, title: &str, rows: impl IntoIterator<Item = Row>) {
        let rows = Vec::from_iter(rows);
        if !rows.is_empty() {
            self.heading(title);
            self.table(&rows);
        }
    }

    /// On a terminal, the last column wraps within itself.
    pub fn table(&mut self, rows: &[Row]) {
        let width_of = |cell: &String| cell.chars().count();
        let columns = rows.iter().map(|(_, cells)| cells.len()).max().unwrap_or(0);
        let widths: Vec<_> = (0..columns.saturating_sub(1))
            .map(|column| {
                let cells = rows.iter().filter_map(|(_, cells)| cells.get(column));
                cells
                    .map(width_of)
                    .filter(|&width| width <= WIDEST_COLUMN)
                    .max()
                    .unwrap_or(0)
                    + 2
            })
            .collect();
        let indent = 2 + widths.iter().sum::<usize>();
        let room = output::terminal_width()
            .map_or(usize::MAX, |width| width.saturating_sub(indent).max(30));
        for (style, cells) in rows {
            let mut line = String::from("  ");
            let mut column_start = 2;
            for (column, cell) in cells.iter().enumerate() {
                let style = if column == 0 { *style } else { PLAIN };
                let Some(&width) = widths.get(column) else {
                    line += &format!(
                        "{style}{}{style:#}",
                        wrap(&printable(cell), room).join(&format!("\n{:indent$}", ""))
                    );
                    continue;
                };
                line += &format!("{style}{}{style:#}", printable(cell));
                column_start += width;
                match width
                    .checked_sub(width_of(cell))
                    .filter(|&padding| padding >= 2)
                {
                    Some(padding) => line += &" ".repeat(padding),
                    None => line += &format!("\n{:column_start$}", ""),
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

pub fn row<const N: usize>(style: Style, cells: [&str; N]) -> Row {
    (style, cells.map(str::to_owned).into())
}

/// Users' text must not move the cursor or change the colours.
fn printable(text: &str) -> String {
    text.chars()
        .flat_map(|c| {
            if c.is_control() {
                c.escape_default().collect()
            } else {
                vec![c]
            }
        })
        .collect()
}

fn wrap(text: &str, room: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < room => line.extend([" ", word]),
            _ => lines.push(word.into()),
        }
    }
    lines
}
