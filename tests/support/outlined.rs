//! The check of `HIPSHIM_OUTLINE_PRINTF` that every clang must pass.

use super::Sandbox;
use super::real::RDC_LINK;

const CHECKED: &str = r#"#include <hip/hip_runtime.h>
#include <cassert>
__device__ __forceinline__ int at(const int *x, int i) {
  if (i >= x[0]) { printf("index %d is out of bounds\n", i); assert(!"in bounds"); }
  return x[i];
}
__global__ void k(int *x) { *x = at(x, x[1]) + at(x, x[2]) + at(x, x[3]) + at(x, x[4]) + at(x, x[5]) + at(x, x[6]); }
"#;

pub fn assert_printf_stays_out_of_line(sandbox: &Sandbox, driver: &str) {
    sandbox.write("checked.cpp", CHECKED);
    let size_with = |settings: &str, options: &str| {
        let line = format!(
            "{settings} hipcc {driver} --offload-arch=gfx90a {options} -fPIC -shared checked.cpp -o checked.so"
        );
        sandbox.quiet(&line);
        assert!(sandbox.holds("checked.so", "index %d is out of bounds"), "{line}");
        sandbox.inspected("--kernels checked.so")["targets"][0]["kernels"][0]["bytes"].as_u64().unwrap()
    };
    let inlined = size_with("HIPSHIM_FAST=1", "-O2");
    // ROCm 6.1's hipcc asks LLVM to inline everything.
    for (settings, options) in [
        ("HIPSHIM_OUTLINE_PRINTF=1 HIPSHIM_FLAGSET=6.1", "-O3".to_owned()),
        ("HIPSHIM_OUTLINE_PRINTF=1", format!("-O1 {RDC_LINK}")),
        ("HIPSHIM_DEVICE_OPT=1", "-O0".to_owned()),
    ] {
        let outlined = size_with(settings, &options);
        assert!(outlined * 2 < inlined, "{settings} {options}: {outlined} bytes, and {inlined} without");
    }
}
