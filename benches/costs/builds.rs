//! Whole builds with the real clang.

use crate::support::Sandbox;
use crate::support::real::KERNEL;
use crate::support::servers::Server;
use crate::{median, seconds};

pub fn configure() {
    let sandbox = Sandbox::real();
    for (name, hipcc) in [("hipshim", "$BUILT/hipcc"), ("Debian's hipcc", "/usr/bin/hipcc")] {
        let line = |run| format!("cmake -S $SRC/examples -B build{run} --fresh -DCMAKE_CXX_COMPILER={hipcc}");
        println!("  {name:15} {:.2} s", median((0..5).map(|run| seconds(&mut sandbox.command(&line(run))))));
    }
}

pub fn cached_build() {
    let sandbox = Sandbox::real();
    for number in 0..100 {
        sandbox.write(format!("src/k{number}.cpp"), format!("#define NAME kernel{number}\n{KERNEL}"));
    }
    sandbox.write("Makefile", "CXXFLAGS = --offload-arch=gfx90a\nall: $(patsubst %.cpp,%.o,$(wildcard src/*.cpp))\n");
    // Debian's hipcc has no launcher, so ccache stands in for its clang.
    sandbox.link("masquerade/clang++-15", "/usr/bin/ccache");
    let (_server, sccache) = Server::sccache(&sandbox);
    let debians =
        sandbox.with("HIP_CLANG_PATH=$W/masquerade CCACHE_COMPILER=/usr/bin/clang++-15 CCACHE_DIR=$W/debians");
    for (name, sandbox, compiler) in [
        ("hipshim, no cache", sandbox.clone(), "hipcc"),
        ("hipshim, ccache", sandbox.with("HIP_CLANG_LAUNCHER=ccache CCACHE_DIR=$W/ours"), "hipcc"),
        ("hipshim, sccache", sccache, "hipcc"),
        ("Debian's hipcc, ccache behind it", debians, "/usr/bin/hipcc"),
    ] {
        let build = || seconds(&mut sandbox.command(&format!("make -B -j2 CXX={compiler}")));
        print!("  {name:33} cold {:6.2} s", build());
        if name.ends_with("no cache") {
            println!();
        } else {
            println!(", warm {:6.2} s", median([build(), build(), build()]));
        }
    }
}
