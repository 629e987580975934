//! `HIPSHIM_STATS` and `hipshim stats`.

use serde_json::{Value, json};

use crate::support::listings::COMPILE;
use crate::support::{Sandbox, assert_parts, assert_snapshot};

fn lines(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.text("stats").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_job_of_a_split_adds_a_line_and_concurrent_lines_never_mix() {
    let sandbox = Sandbox::with_driver_jobs("old").with("HIPSHIM_STATS=$W/stats");
    sandbox.shell(&format!("seq 8 | xargs -P 8 -I N $BUILT/{COMPILE}"));
    let lines = lines(&sandbox);
    assert_eq!(lines.len(), sandbox.text("ran").matches("start").count());
    let of_gpu = Vec::from_iter(lines.iter().filter(|line| line["pass"] == "gpu" && line["target"] == "gfx90a"));
    assert_eq!(of_gpu.len(), 8);
    assert!(
        lines
            .iter()
            .all(|line| line["source"].as_str().unwrap().ends_with("/k.cpp") && line["peak"].as_u64() > Some(0))
    );
    assert_eq!((&of_gpu[0]["shortcuts"], &of_gpu[0]["not_split"]), (&json!(["split"]), &Value::Null));
}

#[test]
fn a_command_that_is_not_split_adds_one_line_that_says_why() {
    let sandbox = Sandbox::with_driver_jobs("old").with("HIPSHIM_STATS=$W/stats");
    sandbox.quiet(&format!("{COMPILE} -save-temps"));
    sandbox.quiet(&format!("HIPSHIM_JOBS=0 {COMPILE}"));
    let [refused, plain] = &lines(&sandbox)[..] else { panic!("{}", sandbox.text("stats")) };
    assert_parts(refused["not_split"].as_str().unwrap(), &["-save-temps"], &[]);
    assert_eq!((&plain["pass"], &plain["target"]), (&json!("whole"), &json!("gfx906,gfx90a")));
    assert_parts(&sandbox.quiet("hipshim stats stats"), &["1 file was not split", "-save-temps"], &[]);
}

#[test]
fn a_file_that_cannot_be_written_never_fails_a_build() {
    for file in ["$W/missing/stats", "/dev/full", "$W"] {
        let sandbox = Sandbox::with_driver_jobs("old");
        let said = sandbox.ok(&format!("HIPSHIM_STATS={file} {COMPILE}")).stderr;
        assert_eq!(said.matches("warning: cannot add to").count(), 1, "{said}");
        assert_eq!(sandbox.text("k.o"), "host\n");
    }
}

#[test]
fn a_cut_line_swallows_no_other() {
    let sandbox = Sandbox::with_driver_jobs("old").with("HIPSHIM_STATS=$W/stats HIPSHIM_JOBS=0");
    sandbox.write("stats", "{\"source\":\"cu");
    sandbox.quiet(COMPILE);
    assert_parts(&sandbox.quiet("hipshim stats stats"), &["1 job for 1 file", "cut or damaged: 1 line"], &[]);
}

#[test]
fn the_report_and_the_timeline() {
    let sandbox = Sandbox::new();
    let jobs = [
        ("a", "gpu", Some("gfx906"), 0, 61, 3u64 << 30),
        ("a", "gpu", Some("gfx90a"), 1, 20, 1 << 30),
        ("a", "host", None, 21, 9, 1 << 28),
        ("b", "whole", Some("gfx90a"), 61, 10, 1 << 29),
    ];
    let text = jobs.map(|(source, pass, target, start, wall, peak)| {
        let line = json!({
            "source": format!("/src/{source}.cpp"), "pass": pass, "target": target, "start": 1000 + start, "wall": wall, "cpu": wall,
            "peak": peak, "waited": 0.5, "status": 0, "shortcuts": [], "declined": [],
            "not_split": (pass == "whole").then_some("-ftime-trace needs the driver"),
        });
        format!("{line}\r\n\r\n")
    });
    sandbox.write("stats", format!("\u{feff}{}{{\"source\":", text.concat()));
    assert_snapshot(
        "stats",
        &sandbox.transcript(&["hipshim stats --trace trace.json stats", "hipshim stats --json --top 1 stats"]),
    );

    let trace: Value = serde_json::from_str(&sandbox.text("trace.json")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap().iter();
    let places =
        Vec::from_iter(events.map(|event| [&event["ts"], &event["tid"]].map(|number| number.as_u64().unwrap())));
    assert_eq!(places, [[0, 1], [1_000_000, 2], [21_000_000, 2], [61_000_000, 2]]);
    sandbox.refused("hipshim stats --trace stats stats", &["would replace"]);
    sandbox.refused("hipshim stats trace.json", &["no line of statistics"]);
}
