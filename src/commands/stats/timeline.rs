//! Writes the jobs of a build in the Trace Event format, which Perfetto and Chrome open.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::Serialize;

use crate::jobs::subject::Pass;
use crate::os::write;
use crate::run::stats::Line;

#[derive(Default)]
pub struct Timeline(Vec<Line>);

/// Times are in microseconds.
#[derive(Serialize)]
struct Event<'a> {
    name: String,
    cat: Pass,
    /// `X` is an event with a start and a duration.
    ph: char,
    ts: u64,
    dur: u64,
    pid: u32,
    tid: usize,
    args: &'a Line,
}

impl Timeline {
    pub fn add(&mut self, line: Line) {
        self.0.push(line);
    }

    /// Events on one track must not overlap, so each job goes on a track that is free when it starts.
    pub fn write(mut self, path: &Path) -> io::Result<()> {
        self.0
            .sort_by(|one, other| one.start.total_cmp(&other.start));
        let origin = self.0.first().map_or(0.0, |line| line.start);
        write::replace(path, |file| {
            let (mut file, mut ends) = (BufWriter::new(file), BinaryHeap::new());
            for (number, line) in self.0.iter().enumerate() {
                let [ts, dur] =
                    [line.start - origin, line.wall].map(|seconds| (seconds * 1e6) as u64);
                let tid = match ends.peek() {
                    Some(&Reverse((end, track))) if end <= ts => {
                        ends.pop();
                        track
                    }
                    _ => ends.len() + 1,
                };
                ends.push(Reverse((ts.saturating_add(dur), tid)));
                let name = line
                    .source
                    .rsplit('/')
                    .take(1)
                    .chain(line.target.as_deref());
                let event = Event {
                    name: Vec::from_iter(name).join(" "),
                    cat: line.pass,
                    ph: 'X',
                    ts,
                    dur,
                    pid: 1,
                    tid,
                    args: line,
                };
                file.write_all(if number == 0 {
                    b"{\"traceEvents\":[\n"
                } else {
                    b",\n"
                })?;
                serde_json::to_writer(&mut file, &event)?;
            }
            file.write_all(b"\n]}\n")?;
            file.flush()
        })
    }
}
