//! Large inputs.

use crate::start_up::instant_rocm;
use crate::support::Sandbox;
use crate::support::listings::COMPILE;
use crate::support::split::{LIGHT, PRELUDE};
use crate::{median, peak_megabytes, seconds};

pub fn response_files() {
    let sandbox = instant_rocm("7.0");
    for (kind, first, word) in [("forwarded", "", "objects/part#.o"), ("rewritten", "-c k.cpp ", "-DFEATURE_#=1")] {
        for count in [10_000, 100_000, 1_000_000] {
            let words: String = (0..count).map(|n| word.replace('#', &n.to_string()) + "\n").collect();
            sandbox.write("words.rsp", format!("{first}{words}"));
            let line = "hipcc --offload-arch=gfx90a @words.rsp";
            let time = median((0..9).map(|_| seconds(&mut sandbox.command(line))));
            println!("  {kind} {count:9} arguments {:7.1} ms {:6.1} MB", time * 1e3, peak_megabytes(&sandbox, line));
        }
    }
}

pub fn databases() {
    let sandbox = Sandbox::real();
    let options: String = (0..10).map(|n| format!("-I/project/include/part{n} -DFEATURE_{n}=1 ")).collect();
    let entry = |n| {
        let command = format!("hipcc {options}--offload-arch=gfx90a -o k{n}.o -c /project/k{n}.cpp");
        serde_json::json!({"directory": "/project/build", "command": command, "file": format!("/project/k{n}.cpp")})
    };
    sandbox.write("in.json", serde_json::Value::from_iter((0..50_000).map(entry)).to_string());
    for line in ["hipshim compdb in.json -o out.json", "hipshim migrate in.json"] {
        report(&sandbox, "50000 entries", line);
    }
}

/// A library of 2,000 units, each with a megabyte of GPU code.
pub fn inspect() {
    let sandbox = Sandbox::real();
    sandbox.write("table.cpp", "#include <hip/hip_runtime.h>\n__device__ char table[1 << 19] = {1};\n");
    sandbox.ok("hipcc --offload-arch=gfx906,gfx90a --genco table.cpp -o unit");
    link_units(&sandbox, 2000);
    let bytes = sandbox.path("library.so").metadata().unwrap().len();
    report(&sandbox, &format!("{} MB", bytes >> 20), "hipshim inspect --require gfx90a library.so");
}

/// A library of a gigabyte, made of units with 200 kernels for each of two targets.
pub fn kernels() {
    let sandbox = Sandbox::new();
    let kernel = "template <int N, class T> __global__ void polynomial(T *x) {\n\
                  _Pragma(\"unroll\") for (int i = 0; i < 150; i++) x[i] = x[i + 1] * (N + i) + 1; }\n";
    let instances =
        String::from_iter((0..200).map(|n| format!("template __global__ void polynomial<{n}>(float *);\n")));
    sandbox.write("unit.cpp", [PRELUDE, kernel, &instances].concat());
    sandbox.ok(&format!("hipcc {LIGHT} --genco unit.cpp -o unit"));
    let units = (1 << 30) / sandbox.bytes("unit").len();
    link_units(&sandbox, units);
    let size = format!("1 GB, {} kernels", units * 400);
    for options in ["--sort vgprs --top 10", "--sort vgprs"] {
        report(&sandbox, &size, &format!("hipshim inspect {options} library.so"));
    }
}

pub fn stats() {
    let sandbox = Sandbox::with_driver_jobs("old");
    sandbox.quiet(&format!("HIPSHIM_STATS=$W/stats {COMPILE}"));
    let text = sandbox.text("stats");
    let compiles = 1_000_000 / text.lines().count();
    sandbox.write("stats", String::from_iter((0..compiles).map(|n| text.replace("k.cpp", &format!("k{n}.cpp")))));
    for line in ["hipshim stats stats", "hipshim stats --trace trace.json stats"] {
        report(&sandbox, "a million lines", line);
    }
}

/// Makes `library.so` from copies of the bundle `unit`.
fn link_units(sandbox: &Sandbox, count: usize) {
    sandbox.write(
        "library.s",
        format!(".section .hip_fatbin,\"a\"\n.rept {count}\n.balign 4096\n.incbin \"unit\"\n.endr\n"),
    );
    sandbox.shell("clang-15 -c library.s; ld.lld-15 -shared library.o -o library.so; rm library.o");
}

fn report(sandbox: &Sandbox, size: &str, line: &str) {
    let time = median((0..3).map(|_| seconds(&mut sandbox.command(line))));
    println!("  {size}, {line}: {time:.2} s {:.0} MB", peak_megabytes(sandbox, line));
}
