//! `hipshim stats` shows where the time and the memory of a build have gone.

mod advice;
mod summary;
mod timeline;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use itertools::{Itertools, chain};

use super::report::{self, HEADING, Report, row};
use base::error::{Error, Result};
use base::os::fs;
use base::text;
use speedups::run::stats::{Hit, StatsLine};
use summary::{Cost, Summary, Tally};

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
    if matches!(&options.trace, Some(trace) if fs::same_file(trace, &options.file)) {
        return Err(Error::new("the timeline would replace the statistics", "give --trace another file"));
    }
    let mut tally = Tally::default();
    let mut lines = Vec::new();
    let unreadable = read(&options.file, |line| {
        tally.add(&line);
        lines.extend(options.trace.as_ref().map(|_| line));
    })?;
    let mut summary = tally.summary(unreadable);
    summary.advice = advice::for_build(&summary);
    summary.slowest.truncate(options.top);
    summary.largest.truncate(options.top);
    if summary.jobs == 0 {
        return Err(Error::new(
            format!("{} has no line of statistics", options.file.display()),
            "build with HIPSHIM_STATS set to this file's absolute path",
        ));
    }
    if let Some(file) = &options.trace {
        timeline::write(lines, file).map_err(Error::file("write", file))?;
    }
    if options.json { report::print_json(&summary) } else { print(&summary, options.top) }
}

/// Returns the number of lines that could not be read. A build that was killed may have left one.
fn read(path: &Path, mut each: impl FnMut(StatsLine)) -> Result<usize> {
    let mut reader = BufReader::new(fs::open(path).map_err(Error::file("read", path))?);
    let mut bytes = Vec::new();
    let mut unreadable = 0;
    loop {
        bytes.clear();
        let length = (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut bytes);
        match length.map_err(Error::file("read", path))? as u64 {
            0 => return Ok(unreadable),
            LONGEST_LINE => {
                let path = path.display();
                let limit = text::size(LONGEST_LINE);
                return Err(Error::new(
                    format!("{path} has a line of more than {limit}"),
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

fn hits_by_cache(hits: &BTreeMap<Hit, usize>) -> String {
    hits.iter().map(|(cache, count)| format!("{count} in {}", cache.name())).join(", ")
}

fn print(summary: &Summary, top: usize) -> Result<()> {
    let mut report = Report::default();
    let jobs = text::counted(summary.jobs, "job");
    report.heading(format!("{jobs} for {}", text::counted(summary.files, "file")));
    let [wall, cpu, waited] = [summary.wall, summary.cpu, summary.waited].map(text::duration);
    report.line(format!("{wall} of work, with {cpu} of CPU time; jobs waited for {waited}"));
    if summary.saved != 0.0 {
        let [with_pch, reused] = [summary.with_pch, summary.reused].map(|count| text::counted(count, "job"));
        let outcome = if summary.saved > 0.0 { "saved" } else { "so far cost" };
        let time = text::duration(summary.saved.abs());
        report.line(format!(
            "{with_pch} used a precompiled header and {reused} reused code, which has {outcome} {time} of CPU time"
        ));
    }
    if !summary.hits.is_empty() {
        report.line(format!("hits: {}", hits_by_cache(&summary.hits)));
    }
    if summary.unreadable_lines > 0 {
        let lines = text::counted(summary.unreadable_lines, "line");
        report.line(format!("left out as cut or damaged: {lines}"));
    }
    for (title, name, costs) in [
        ("Slowest files", "file", &summary.slowest),
        ("Largest files", "file", &summary.largest),
        ("Targets", "target", &summary.targets),
    ] {
        let of_cost = |cost: &Cost| {
            let share = format!("{}%", summary.percent(cost.wall));
            let time = text::duration(cost.wall);
            let longest = text::duration(cost.longest);
            let [parse, codegen] =
                [cost.parse, cost.codegen].map(|time| if cost.parse > 0.0 { text::duration(time) } else { "-".into() });
            row![time, share, longest, parse, codegen, text::size(cost.peak), cost.name, hits_by_cache(&cost.hits)]
        };
        let heading =
            row!["time", "share", "longest job", "parsing", "code generation", "memory", name, "hits"].styled(HEADING);
        report.section(title, chain([heading], costs.iter().map(of_cost)));
    }
    let reasons = summary.misses.iter().map(|reason| row![text::counted(reason.files, "file"), reason.why]);
    report.section("Why reuse missed", reasons);
    report.section(
        "Misses, slowest first",
        summary.missed_files.iter().take(top).map(|file| row![file.source, file.why]),
    );
    report.section("What to do", summary.advice.iter().map(|advice| row![advice]));
    report.print()
}
