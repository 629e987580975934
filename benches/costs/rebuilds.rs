//! The CPU time of rebuilds with `HIPSHIM_FAST=1`, beside the plain compiler and ccache alone.

use crate::support::Sandbox;
use crate::support::real::{KERNEL, RDC_LINK};
use crate::{cpu_seconds, median, rounds, seconds, with_chosen_clang};

const WAYS: [&str; 3] = ["", "HIP_CLANG_LAUNCHER=ccache", "HIPSHIM_FAST=1"];
/// These rounds only fill the caches, and are not counted.
const FILLING_ROUNDS: usize = 2;
const COMPILE: &str = "hipcc --offload-arch=gfx90a -std=c++17 -c k.cpp";

/// Its many unrolled instances take most of their time in the back ends.
pub const HEAVY: &str = r#"#include <hip/hip_runtime.h>
#include <utility>
#include "common.h"
template <int N> __global__ void heavy(float *x) {
  float sum = 0;
#pragma unroll
  for (int i = 0; i < 40; i++) sum += sinf(x[i * N + threadIdx.x]) / expf(x[i] + sum);
  x[threadIdx.x] = sum;
}
template <int... N> void all(std::integer_sequence<int, N...>) { ((heavy<N><<<1, 1>>>(nullptr)), ...); }
int main(int count, char **) { if (count > 5) all(std::make_integer_sequence<int, 24>()); }
"#;

pub fn measure() {
    let sandbox = with_chosen_clang(Sandbox::real());
    sandbox.write("k.cpp", HEAVY);
    compare("a heavy file after an unused declaration", &sandbox, |_, round| {
        sandbox.write("common.h", format!("int unused{round}();\n"));
        COMPILE.into()
    });
    compare("the same after a changed, unused -D", &sandbox, |_, round| format!("{COMPILE} -DVERSION={round}"));
    compare("an -fgpu-rdc link after a change to host code", &sandbox, |way, round| {
        sandbox.write("k.cpp", format!("{HEAVY}int host() {{ return {round}; }}\n"));
        way.ok(&format!("{COMPILE} -fgpu-rdc"));
        format!("hipcc --offload-arch=gfx90a {RDC_LINK} k.o -o app")
    });
}

pub fn small_kernels() {
    let sandbox = with_chosen_clang(Sandbox::real());
    compare("a small kernel after an edit", &sandbox, |_, round| {
        sandbox.write("k.cpp", KERNEL.replace("* 3", &format!("* {}", round + 3)));
        COMPILE.into()
    });
    // A JIT or Bazel gives each kernel its own directory, `-D` and `-I`.
    compare("a small kernel in a new directory", &sandbox, |_, round| {
        let directory = format!("$W/jit{round}");
        sandbox.write(format!("jit{round}/k.cpp"), KERNEL.replace("* 3", "* FACTOR"));
        format!(
            "env -C {directory} hipcc --offload-arch=gfx90a --std=c++17 -DFACTOR={round} -I{directory} -MD -c {directory}/k.cpp"
        )
    });
}

/// The wall time of `make -j2` for three targets: a first build, and one after a change to a common header.
pub fn whole_build() {
    for way in ["HIPSHIM_FAST=0", "HIPSHIM_JOBS=auto", "HIPSHIM_FAST=1"] {
        let sandbox = Sandbox::real().with(way);
        let rules = "CXXFLAGS = --offload-arch=gfx906,gfx908,gfx90a -std=c++17\n\
                     all: $(patsubst %.cpp,%.o,$(wildcard many/*.cpp))\n";
        sandbox.write("Makefile", rules);
        sandbox.write("many/heavy.cpp", HEAVY);
        for number in 0..11 {
            let kernel = KERNEL.replace("scale", &format!("kernel{number}"));
            sandbox.write(format!("many/k{number}.cpp"), kernel + "#include \"common.h\"\n");
        }
        let [first, again] = [1, 2].map(|round| {
            sandbox.write("many/common.h", format!("int unused{round}();\n"));
            seconds(&mut sandbox.command("make -B -j2 CXX=hipcc"))
        });
        println!("  {way:18} first {first:6.1} s, again {again:6.1} s");
    }
}

/// `change` makes a round's change, and returns the command to time.
fn compare(name: &str, sandbox: &Sandbox, change: impl Fn(&Sandbox, usize) -> String) {
    let time = |way: &str| {
        sandbox.ok("hipshim cache --clear");
        let way = sandbox.with(way);
        let times = Vec::from_iter(
            (0..FILLING_ROUNDS + rounds(5).len()).map(|round| cpu_seconds(&way, &change(&way, round)).0),
        );
        median(times[FILLING_ROUNDS..].iter().copied())
    };
    report(name, WAYS.map(time));
}

fn report(name: &str, [plain, ccache, fast]: [f64; 3]) {
    println!("  {name:48} plain {plain:6.2} s, ccache {ccache:6.2} s, fast {fast:6.2} s, {:.2} times", plain / fast);
}
