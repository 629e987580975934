//! Large inputs.

use crate::start_up::instant_rocm;
use crate::{median, peak_megabytes, seconds};

pub fn response_files() {
    let sandbox = instant_rocm("7.0");
    for (kind, first, word) in [
        ("forwarded", "", "objects/part#.o"),
        ("rewritten", "-c k.cpp ", "-DFEATURE_#=1"),
    ] {
        for count in [10_000, 100_000, 1_000_000] {
            let words: String = (0..count)
                .map(|n| word.replace('#', &n.to_string()) + "\n")
                .collect();
            sandbox.write("words.rsp", format!("{first}{words}"));
            let line = "hipcc --offload-arch=gfx90a @words.rsp";
            let time = median((0..9).map(|_| seconds(&mut sandbox.command(line))));
            println!(
                "  {kind} {count:9} arguments {:7.1} ms {:6.1} MB",
                time * 1e3,
                peak_megabytes(&sandbox, line)
            );
        }
    }
}

pub fn compdb() {
    let sandbox = instant_rocm("7.0");
    let options: String = (0..10)
        .map(|n| format!("-I/project/include/part{n} -DFEATURE_{n}=1 "))
        .collect();
    let entry = |n| {
        let command =
            format!("hipcc {options}--offload-arch=gfx90a -o k{n}.o -c /project/k{n}.cpp");
        serde_json::json!({"directory": "/project/build", "command": command, "file": format!("/project/k{n}.cpp")})
    };
    sandbox.write(
        "in.json",
        serde_json::Value::from_iter((0..50_000).map(entry)).to_string(),
    );
    let line = "hipshim compdb in.json -o out.json";
    let time = median((0..5).map(|_| seconds(&mut sandbox.command(line))));
    println!(
        "  50000 entries {time:.2} s {:.0} MB",
        peak_megabytes(&sandbox, line)
    );
}
