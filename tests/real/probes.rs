//! Build systems take anything on standard error as the answer to a probe.

use crate::support::split::PRELUDE;
use crate::support::{Sandbox, assert_parts};

#[test]
fn only_a_source_with_gpu_code_hears_that_no_gpu_was_named() {
    let sandbox = Sandbox::new();
    sandbox.write("flag_check.cpp", "int main(void) { return 0; }\n");
    sandbox.write("k.cpp", [PRELUDE, "__global__ void k() {}\n"].concat());
    let hipcc = "hipcc -nogpuinc -nogpulib -c";
    sandbox.quiet(&format!("{hipcc} flag_check.cpp"));
    sandbox.quiet(&format!("HIPSHIM_FAST=1 {hipcc} -mllvm -verify-machineinstrs flag_check.cpp"));
    sandbox.quiet(&format!("HIPSHIM_FAST=1 {hipcc} -mllvm -verify-machineinstrs -w k.cpp"));
    let said = sandbox.ok(&format!("HIPSHIM_FAST=1 {hipcc} -mllvm -verify-machineinstrs k.cpp")).stderr;
    assert_parts(&said, &["no GPU was named", "a speed-up is off"], &[]);
}

#[test]
fn the_drivers_jobs_for_ir_name_the_device_libraries() {
    let probe = "hipcc -x ir --cuda-device-only --cuda-gpu-arch=gfx90a -nogpuinc /dev/null --hip-link -###";
    assert_parts(&Sandbox::new().ok(probe).stderr, &["/ocml.bc"], &["error:"]);
}
