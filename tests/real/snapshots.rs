//! What people read from the commands that run Debian 12's clang, held argument for argument.

use crate::support::{Sandbox, assert_snapshot};

#[test]
fn compare_reads_as_before() {
    let lines = [
        "hipshim compare -- --offload-arch=gfx90a -c k.cpp",
        "hipshim compare -- --offload-arch=gfx90a -O2 k.cpp -o app",
    ];
    assert_snapshot("compare", &Sandbox::real().transcript(&lines));
}

#[test]
fn doctor_reads_as_before() {
    let lines =
        ["HCC_AMDGPU_TARGET=gfx90a hipshim doctor --quick", "HCC_AMDGPU_TARGET=gfx90z HSA_PATH=/gone hipshim doctor"];
    assert_snapshot("doctor", &Sandbox::real().transcript(&lines));
}
