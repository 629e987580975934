//! The CPU time of builds with `HIPSHIM_PCH=1`, beside the same builds without it.

use crate::support::Sandbox;
use crate::support::real::KERNEL;
use crate::{cpu_seconds, median};

pub fn measure() {
    let sandbox = Sandbox::real();
    let edit = |setting: u32, number: u32| {
        sandbox.write("k.cpp", format!("{KERNEL}int edit{number};\n"));
        cpu_seconds(
            &sandbox,
            &format!("HIPSHIM_PCH={setting} hipcc --offload-arch=gfx90a -c k.cpp"),
        )
        .0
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
    // Each of these files starts with a header that no other has. The 32nd makes a preamble of clang's own
    // header, so that number is the worst.
    for count in [6, 32, 64] {
        for number in 0..count {
            let file = format!("unshared{count}/k{number}");
            sandbox.write(format!("{file}.h"), format!("struct Own{number};\n"));
            sandbox.write(
                format!("{file}.cpp"),
                format!("#include \"k{number}.h\"\n{KERNEL}"),
            );
        }
    }
    for (name, tree) in [
        ("100 small kernels, empty store", "small"),
        ("6 files that share nothing, empty store", "unshared6"),
        ("32 files that share nothing, empty store", "unshared32"),
        ("64 files that share nothing, empty store", "unshared64"),
    ] {
        let line = |setting| {
            format!(
                "HIPSHIM_PCH={setting} HIPSHIM_CACHE_DIR=$W/{tree}/store make -sB -j2 CXX=hipcc TREE={tree}"
            )
        };
        report(
            name,
            [0, 1].map(|setting| cpu_seconds(&sandbox, &line(setting)).0),
        );
    }
}

pub fn report(name: &str, [plain, precompiled]: [f64; 2]) {
    println!(
        "  {name:45} plain {plain:6.2} s, with preambles {precompiled:6.2} s, {:.2} times",
        plain / precompiled
    );
}
