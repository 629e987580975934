//! Checks the figures of `inspect --kernels` against those that clang reports.

use serde_json::Value;

use super::Sandbox;

/// Kernels whose occupancy is limited by each thing in turn, and some that spill or have a stack.
const KERNELS: &str = r#"
#define KERNEL(...) extern "C" __attribute__((global, ##__VA_ARGS__)) void
#define THREADS(n) amdgpu_flat_work_group_size(1, n)
#define USE(...) asm volatile("" ::: __VA_ARGS__)
#define LDS(n) { __attribute__((shared)) int s[n / 4]; s[*x] = 1; USE("memory"); *x = s[x[1]]; }
KERNEL() empty() {}
KERNEL(THREADS(256)) v41() { USE("v40"); }
KERNEL(THREADS(256)) v97() { USE("v96"); }
KERNEL(THREADS(64)) v250() { USE("v249"); }
KERNEL(THREADS(64)) v255() { USE("v254"); }
KERNEL(THREADS(256)) s70() { USE("s69"); }
KERNEL(THREADS(256)) s95() { USE("s94"); }
KERNEL(THREADS(64)) lds_small_group(int *x) LDS(5000)
KERNEL(THREADS(192)) lds_odd_group(int *x) LDS(9000)
KERNEL(THREADS(256)) lds_much(int *x) LDS(30000)
KERNEL() lds_large_group(int *x) LDS(25000)
KERNEL(THREADS(256), amdgpu_waves_per_eu(1, 3)) few_waves(int *x) { *x = 1; }
// The oldest GPUs have no flat addresses, which these need.
#ifndef __GFX6__
KERNEL(THREADS(256)) lds_most(int *x) LDS(61440)
KERNEL() array(int *x) { volatile int a[100]; a[*x] = 1; *x = a[x[1]]; }
KERNEL(amdgpu_num_vgpr(24)) spills(volatile int *x) {
  int a[48];
  _Pragma("unroll") for (int i = 0; i < 48; i++) a[i] = x[i];
  _Pragma("unroll") for (int i = 0; i < 48; i++) x[i] = a[47 - i];
}
__attribute__((device, noinline)) int deep(int n) { volatile int own = n; return n ? deep(n - 1) + own : 0; }
KERNEL() recurses(int *x) { *x = deep(*x); }
#endif
#if defined __gfx908__ || defined __gfx90a__ || defined __gfx942__ || defined __gfx950__
KERNEL(THREADS(256)) agprs() { USE("v9", "a70"); }
#endif
"#;

/// The label in clang's remark, and the key in the JSON.
const FIGURES: [(&str, &str); 9] = [
    ("TotalSGPRs", "sgprs"),
    ("VGPRs", "arch_vgprs"),
    ("AGPRs", "agprs"),
    ("ScratchSize [bytes/lane]", "scratch_bytes"),
    ("Dynamic Stack", "dynamic_stack"),
    ("Occupancy [waves/SIMD]", "occupancy"),
    ("SGPRs Spill", "sgpr_spills"),
    ("VGPRs Spill", "vgpr_spills"),
    ("LDS Size [bytes/block]", "lds_bytes"),
];

/// Each of the `targets` may have options after it.
pub fn assert_figures_are_clangs(sandbox: &Sandbox, targets: &[&str]) {
    sandbox.write("figures.cpp", KERNELS);
    let clang = sandbox.clang_version();
    let mut differences = Vec::new();
    for target in targets {
        let options = "-w -nogpuinc -nogpulib --genco -Rpass-analysis=kernel-resource-usage -fno-caret-diagnostics";
        let remarks = sandbox.ok(&format!("hipcc {options} --offload-arch={target} figures.cpp -o k.co")).stderr;
        let report: Value = serde_json::from_str(&sandbox.quiet("hipshim inspect --json --kernels k.co")).unwrap();
        let kernels = report["files"][0]["targets"][0]["kernels"].as_array().unwrap();
        assert!(kernels.len() >= 11, "{target}");
        for kernel in kernels {
            let name = kernel["name"].as_str().unwrap();
            let own = remarks.split("Function Name: ").find(|part| part.starts_with(&format!("{name} "))).unwrap();
            for (label, key) in FIGURES {
                let said =
                    own.split_once(&format!("  {label}: ")).map_or("0", |(_, rest)| rest.split(' ').next().unwrap());
                // For a recursive kernel, the remark is made before the callee's needs are known.
                let is_number = !said.contains(['(', '.']);
                let shown = kernel[key].to_string();
                // From clang 23 on, no symbol says how many of the registers are not AGPRs.
                let is_estimate = key == "arch_vgprs" && kernel["agprs"] != 0 && clang >= 23;
                if is_number && !is_estimate && said.to_lowercase() != shown {
                    differences.push(format!("{target} {name}: {label} is {said}, and not {}", kernel[key]));
                }
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
