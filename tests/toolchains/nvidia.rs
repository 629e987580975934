//! The real nvcc.

use crate::support::{Sandbox, assert_parts};

#[test]
fn nvcc_compiles_and_links_a_hip_program() {
    // Debian 13's headers are the only ones at hand that suit CUDA 12.
    let sandbox = Sandbox::real().with("HIP_PLATFORM=nvidia CUDA_PATH=$TOOLS/cuda HIP_PATH=$W/hip");
    sandbox.link("hip/include/hip", "$TOOLS/trixie/usr/include/hip");
    sandbox.link("hip/share/hip", "$TOOLS/trixie/usr/share/hip");
    sandbox.ok("hipcc -arch=sm_90 -fPIC -c $SRC/examples/saxpy.cpp -o saxpy.o");
    sandbox.ok("hipcc -arch=sm_90 saxpy.o -Wl,-rpath,/some/where -o saxpy");
    assert_parts(&sandbox.quiet("$TOOLS/cuda/bin/cuobjdump --list-elf saxpy"), &["sm_90.cubin"], &[]);
    assert!(sandbox.holds("saxpy", "/some/where"));
    sandbox.ok("hipcc --genco -arch=sm_80 k.cpp -o k.ptx");
    assert_parts(&sandbox.text("k.ptx"), &[".target sm_80", ".entry scale"], &[]);
    // CUDA 12.6 is older than this GPU, and it is nvcc that says so.
    assert_parts(&sandbox.run("hipcc -arch=sm_100 -c k.cpp").stderr, &["nvcc fatal", "sm_100"], &["hipcc: error"]);
}
