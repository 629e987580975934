//! Writes the jobs of a build in the Trace Event format, which Perfetto and Chrome open.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use itertools::{Itertools, chain};
use serde::Serialize;

use base::os::write;
use speedups::jobs::subject::JobKind;
use speedups::run::stats::StatsLine;

/// Times are in microseconds.
#[derive(Serialize)]
struct Event<'a> {
    name: String,
    cat: JobKind,
    /// `X` is an event with a start and a duration.
    ph: char,
    ts: u64,
    dur: u64,
    pid: u32,
    tid: usize,
    args: &'a StatsLine,
}

/// Events on one track must not overlap, so each job goes on a track that is free when it starts.
pub fn write(mut lines: Vec<StatsLine>, path: &Path) -> io::Result<()> {
    lines.sort_by(|one, other| one.start.total_cmp(&other.start));
    let origin = lines.first().map_or(0.0, |line| line.start);
    write::replace_with(path, |file| {
        let mut file = BufWriter::new(file);
        let mut ends = BinaryHeap::new();
        let mut lead = "{\"traceEvents\":[\n";
        for line in &lines {
            let [ts, dur] = [line.start - origin, line.wall].map(|seconds| (seconds * 1e6) as u64);
            let tid = match ends.peek() {
                Some(&Reverse((end, track))) if end <= ts => {
                    ends.pop();
                    track
                }
                _ => ends.len() + 1,
            };
            ends.push(Reverse((ts.saturating_add(dur), tid)));
            let event = Event {
                name: chain(line.source.rsplit('/').next(), line.target.as_deref()).join(" "),
                cat: line.pass,
                ph: 'X',
                ts,
                dur,
                pid: 1,
                tid,
                args: line,
            };
            file.write_all(std::mem::replace(&mut lead, ",\n").as_bytes())?;
            serde_json::to_writer(&mut file, &event)?;
        }
        file.write_all(b"\n]}\n")?;
        file.flush()
    })
}
