//! `hipshim stats` shows where the time and the memory of a build have gone.

mod advice;
mod summary;
mod timeline;

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::report::{self, HEADING, PLAIN, Report, row};
use crate::error::{Error, Result};
use crate::os::fs;
use crate::run::stats::Line;
use crate::text;
use summary::{Cost, Summary, Tally};
use timeline::Timeline;

const LONGEST_LINE: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct Options {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also write a timeline, which ui.perfetto.dev opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// How many files to list
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// The file that HIPSHIM_STATS has named
    #[arg(value_name = "STATS_FILE")]
    file: PathBuf,
}

pub fn run(options: &Options) -> Result<()> {
    if options
        .trace
        .as_ref()
        .is_some_and(|trace| fs::same_file(trace, &options.file))
    {
        return Err(Error::new(
            "the timeline would replace the statistics",
            "give --trace another file",
        ));
    }
    let (mut tally, mut timeline) = (Tally::default(), Timeline::default());
    let unreadable = read(&options.file, |line| {
        tally.add(&line);
        if options.trace.is_some() {
            timeline.add(line);
        }
    })?;
    let summary = tally.summary(options.top, unreadable);
    if summary.jobs == 0 {
        return Err(Error::new(
            format!("{} has no line of statistics", options.file.display()),
            "build with HIPSHIM_STATS set to this file's absolute path",
        ));
    }
    if let Some(file) = &options.trace {
        timeline.write(file).map_err(Error::file("write", file))?;
    }
    if options.json {
        report::print_json(&summary)
    } else {
        print(&summary)
    }
}

/// Returns the number of lines that could not be read. A build that was killed may have left one.
fn read(path: &Path, mut each: impl FnMut(Line)) -> Result<usize> {
    let mut reader = BufReader::new(fs::open(path).map_err(Error::file("read", path))?);
    let (mut bytes, mut unreadable) = (Vec::new(), 0);
    loop {
        bytes.clear();
        let length = reader
            .by_ref()
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut bytes);
        match length.map_err(Error::file("read", path))? as u64 {
            0 => return Ok(unreadable),
            LONGEST_LINE => {
                return Err(Error::new(
                    format!(
                        "{} has a line of more than {}",
                        path.display(),
                        text::size(LONGEST_LINE)
                    ),
                    "name the file that HIPSHIM_STATS has named",
                ));
            }
            _ => {}
        }
        let line = text::without_bom(&bytes).trim_ascii();
        match serde_json::from_slice(line) {
            Ok(line) => each(line),
            Err(_) => unreadable += usize::from(!line.is_empty()),
        }
    }
}

fn print(summary: &Summary) -> Result<()> {
    let mut report = Report::default();
    report.heading(&format!(
        "{} for {}",
        text::counted(summary.jobs, "job"),
        text::counted(summary.files, "file")
    ));
    report.line(&format!(
        "{} of work, with {} of CPU time; jobs waited for {}",
        text::duration(summary.wall),
        text::duration(summary.cpu),
        text::duration(summary.waited)
    ));
    if summary.unreadable_lines > 0 {
        report.line(&format!(
            "left out as cut or damaged: {}",
            text::counted(summary.unreadable_lines, "line")
        ));
    }
    for (title, name, costs) in [
        ("Slowest files", "file", &summary.slowest),
        ("Largest files", "file", &summary.largest),
        ("Targets", "target", &summary.targets),
    ] {
        let of_cost = |cost: &Cost| {
            let share = format!("{}%", summary.percent(cost.wall));
            let (time, longest) = (text::duration(cost.wall), text::duration(cost.longest));
            row(
                PLAIN,
                [&time, &share, &longest, &text::size(cost.peak), &cost.name],
            )
        };
        let heading = row(HEADING, ["time", "share", "longest job", "memory", name]);
        report.section(
            title,
            [heading].into_iter().chain(costs.iter().map(of_cost)),
        );
    }
    report.section(
        "What to do",
        summary.advice.iter().map(|advice| row(PLAIN, [advice])),
    );
    report.print()
}
