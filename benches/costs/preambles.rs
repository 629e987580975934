//! The CPU time of builds with `HIPSHIM_PCH=1`, beside the same builds without it.

use crate::median;
use crate::support::Sandbox;
use crate::support::real::KERNEL;

/// Each of these files starts with a header that no other has.
const UNSHARED: [&str; 6] = ["map", "set", "deque", "list", "queue", "bitset"];

pub fn measure() {
    let sandbox = Sandbox::real();
    let edit = |setting: u32, number: u32| {
        sandbox.write("k.cpp", format!("{KERNEL}int edit{number};\n"));
        cpu_seconds(
            &sandbox,
            &format!("HIPSHIM_PCH={setting} hipcc --offload-arch=gfx90a -c k.cpp"),
        )
    };
    let rounds = Vec::from_iter((0..10).map(|number| [0, 1].map(|setting| edit(setting, number))));
    report("a small kernel, the compile that makes them", rounds[1]);
    report(
        "a small kernel after an edit",
        [0, 1].map(|index| median(rounds[3..].iter().map(|times| times[index]))),
    );

    sandbox.write(
        "Makefile",
        "CXXFLAGS = --offload-arch=gfx90a\nall: $(patsubst %.cpp,%.o,$(wildcard $(TREE)/*.cpp))\n",
    );
    for number in 0..100 {
        sandbox.write(
            format!("small/k{number}.cpp"),
            KERNEL.replace("scale", &format!("kernel{number}")),
        );
    }
    for header in UNSHARED {
        sandbox.write(
            format!("unshared/{header}.cpp"),
            format!("#include <{header}>\n{KERNEL}"),
        );
    }
    for (name, tree) in [
        ("100 small kernels, empty store", "small"),
        ("files that share nothing, empty store", "unshared"),
    ] {
        let line = |setting| {
            format!(
                "HIPSHIM_PCH={setting} HIPSHIM_CACHE_DIR=$W/{tree}/store make -sB -j2 CXX=hipcc TREE={tree}"
            )
        };
        report(
            name,
            [0, 1].map(|setting| cpu_seconds(&sandbox, &line(setting))),
        );
    }
}

fn report(name: &str, [plain, precompiled]: [f64; 2]) {
    println!(
        "  {name:45} plain {plain:6.2} s, with preambles {precompiled:6.2} s, {:.2} times",
        plain / precompiled
    );
}

fn cpu_seconds(sandbox: &Sandbox, line: &str) -> f64 {
    let said = sandbox
        .entered_through("/usr/bin/time -f %U+%S")
        .ok(line)
        .stderr;
    said.lines()
        .last()
        .unwrap()
        .split('+')
        .map(|part| part.parse::<f64>().unwrap())
        .sum()
}
