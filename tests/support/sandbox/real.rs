//! Sources for real compilers, and ways to look inside what they build.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use serde_json::Value;

use crate::support::split::PRELUDE;
use crate::support::{Sandbox, assert_parts};

pub const PROFILES: [&str; 3] = ["stock", "compat", "tensile"];

/// The object in which clang 15 embeds the linked GPU code does not say what stack it needs, and ld would warn.
pub const RDC_LINK: &str = "-fgpu-rdc -Wl,-z,noexecstack";

pub const KERNEL: &str = r#"#include <hip/hip_runtime.h>
#include <cstdio>
#ifndef NAME
#define NAME scale
#endif
__device__ __attribute__((noinline)) float helper(float x) { return sinf(x) * 3; }
extern "C" __global__ void NAME(float *x) { x[threadIdx.x] = helper(x[threadIdx.x]); }
int main(int count, char **) {
  if (count > 5) NAME<<<1, 1>>>(nullptr);
  return std::puts("started") < 0;
}
"#;

/// What `KERNEL` and CMake's own test programs need, besides `PRELUDE`.
const TINY_RUNTIME: &str = r"#define __host__ __attribute__((host))
static constexpr struct { unsigned x; } threadIdx = {};
__device__ inline float sinf(float x) { return x; }
";

/// Has no global symbol of its own, so it can be linked twice.
const UNIT: &str = r"#include <hip/hip_runtime.h>
static __global__ void own() {}
__attribute__((used)) static void run() { own<<<1, 1>>>(); }
";

const RDC_CALLER: &str = r#"#include <hip/hip_runtime.h>
#include <cstdio>
__device__ int elsewhere(int);
extern "C" int plain(void);
extern "C" __global__ void caller(int *x) { *x = elsewhere(*x); }
int main(int count, char **) {
  if (count > 5) caller<<<1, 1>>>(nullptr);
  if (plain() == 7) std::puts("started");
}
"#;

impl Sandbox {
    /// The machine's own toolchain, with `k.cpp`, `unit.cpp`, `plain.c`, and `caller.cpp` and `callee.cpp` for
    /// -fgpu-rdc.
    pub fn real() -> Self {
        let sandbox = Self::new();
        sandbox.write("k.cpp", KERNEL);
        sandbox.write("unit.cpp", UNIT);
        sandbox.write("plain.c", "int plain(void) { int class = 7; return class; }\n");
        sandbox.write("caller.cpp", RDC_CALLER);
        sandbox
            .write("callee.cpp", "#include <hip/hip_runtime.h>\n__device__ int elsewhere(int x) { return x + 41; }\n");
        sandbox
    }

    /// The same for a test that is not about HIP's headers. A few lines stand in for those and for clang's own, so a
    /// compile takes a fifth of the time, with the same command.
    pub fn tiny() -> Self {
        let sandbox = Self::real();
        sandbox.write("tiny/__clang_hip_runtime_wrapper.h", [PRELUDE, TINY_RUNTIME].concat());
        sandbox.write("tiny/hip/hip_runtime.h", "");
        sandbox.with("CPATH=$W/tiny")
    }

    pub fn inspected(&self, arguments: &str) -> Value {
        let json = self.quiet(&format!("hipshim inspect --json {arguments}"));
        serde_json::from_str::<Value>(&json).unwrap()["files"][0].take()
    }

    /// A section of an object, as binutils reads it.
    pub fn section(&self, file: &str, name: &str) -> Vec<u8> {
        self.quiet(&format!("objcopy --dump-section {name}=section.bin {file} /dev/null"));
        self.bytes("section.bin")
    }

    pub fn clang_version(&self) -> u32 {
        let banner = self.quiet("hipcc --version");
        let (_, version) = banner.split_once("clang version ").unwrap();
        version.split('.').next().unwrap().parse().unwrap()
    }

    /// The clang++ that hipcc runs.
    pub fn clang(&self) -> String {
        format!("{}/clang++", self.quiet("hipconfig --hipclangpath").trim())
    }

    /// Puts a script in the place of clang, in which `$CLANG` is the real one.
    pub fn with_clang_script(&self, body: &str) -> Self {
        self.script("wrapped/clang++", &body.replace("$CLANG", &self.clang()));
        let resources = self.quiet(&format!("{} -print-resource-dir", self.clang()));
        if !self.path("lib/clang").is_symlink() {
            self.link("lib/clang", resources.trim().rsplit_once('/').unwrap().0);
        }
        self.with("HIP_CLANG_PATH=$W/wrapped")
    }

    pub fn write_project(&self, body: &str) {
        self.write("CMakeLists.txt", format!("cmake_minimum_required(VERSION 3.21...4.0)\n{body}\n"));
    }

    /// Builds a configured directory, and checks the targets of the program.
    #[track_caller]
    pub fn assert_builds_for(&self, build: &str, gpus: &str) {
        self.ok(&format!("cmake --build {build}"));
        self.assert_kernel(&format!("{build}/app"), "scale", gpus);
    }

    /// Debian 12's own clang 22, with its HIP 5.2 and that release's device libraries.
    pub fn recent(&self) -> Self {
        self.with("HIP_CLANG_PATH=/usr/lib/llvm-22/bin 'HIPCC_COMPILE_FLAGS_APPEND=-D__AMDGCN_WAVEFRONT_SIZE=64'")
    }

    /// The GPUs that a file has bundled code for, in order of name.
    pub fn gpus_in(&self, file: &str) -> String {
        let bytes = self.bytes(file);
        // A bundle has the target after the triple, and the new driver's package has it on its own.
        let starts = ["amdgcn-amd-amdhsa-gfx", "amdgcn-amd-amdhsa--gfx", "\0gfx"]
            .map(|lead| Vec::from_iter(bytes.find_iter(lead).map(|at| at + lead.len())));
        let is_package = bytes.contains_str(b"\x10\xFF\x10\xAD");
        let names = starts[..if is_package { 3 } else { 2 }].iter().flatten().filter_map(|&at| {
            let number = bytes.get(at..at + if *bytes.get(at)? == b'1' { 4 } else { 3 })?;
            number.iter().all(u8::is_ascii_hexdigit).then(|| format!("gfx{}", number.escape_ascii()))
        });
        Vec::from_iter(names.collect::<BTreeSet<_>>()).join(" ")
    }

    pub fn holds(&self, file: &str, text: &str) -> bool {
        self.bytes(file).contains_str(text)
    }

    /// Only finished GPU code has a kernel descriptor.
    #[track_caller]
    pub fn assert_kernel(&self, file: &str, kernel: &str, gpus: &str) {
        assert_eq!(self.gpus_in(file), gpus, "{file}");
        assert!(self.holds(file, &format!("{kernel}.kd")), "{file} has no GPU code for {kernel}");
    }

    #[track_caller]
    pub fn assert_starts(&self, program: &str) {
        assert_parts(&self.ok(&shell_words::quote(&format!("$W/{program}"))).stdout, &["started"], &[]);
    }

    /// Every kind of line builds under -Werror, and an appended macro reaches every kind of output.
    pub fn assert_builds_everything(&self, profile: &str, gpus: &str) {
        let sandbox = self.with(&format!("HIPSHIM_PROFILE={profile} HIPCC_COMPILE_FLAGS_APPEND=-DNAME=appended"));
        let first = gpus.split(' ').next().unwrap();
        let for_all =
            |rest: &str| sandbox.quiet(&format!("hipcc -Werror --offload-arch={} {rest}", gpus.replace(' ', ",")));
        let for_one = |rest: &str| sandbox.quiet(&format!("hipcc -Werror --offload-arch={first} {rest}"));

        for_all("-c k.cpp -o k.o");
        sandbox.assert_kernel("k.o", "appended", gpus);
        for_all("k.o -o linked");
        sandbox.assert_kernel("linked", "appended", gpus);
        sandbox.assert_starts("linked");
        for_one("-c plain.c");
        for_one("k.cpp plain.o -o mixed");
        sandbox.assert_kernel("mixed", "appended", first);
        for_one("--genco k.cpp -o k.co");
        sandbox.assert_kernel("k.co", "appended", first);
        for_one("-c -emit-llvm --cuda-device-only k.cpp -o k.bc");
        assert!(sandbox.holds("k.bc", "BC") && sandbox.holds("k.bc", "appended"));
        for_one("-fsyntax-only k.cpp");
        assert_parts(&for_one("-MM k.cpp"), &["k.o: k.cpp"], &[]);
        assert_parts(&for_one("-E k.cpp"), &["void appended("], &[]);

        for_one("-fgpu-rdc -c caller.cpp callee.cpp");
        for_one(&format!("{RDC_LINK} caller.o callee.o plain.o -o rdc"));
        sandbox.assert_kernel("rdc", "caller", first);
        sandbox.assert_starts("rdc");
    }

    /// Configures, into `build`, a project with every kind of target, and builds it.
    pub fn assert_cmake_builds(&self, cmake: &str, options: &str) {
        self.write("CMakeLists.txt", include_str!("../project/CMakeLists.txt"));
        self.ok(&format!("{cmake} -B build -DGPU_TARGETS=gfx90a -DAMDGPU_TARGETS=gfx90a {options}"));
        let built = self.ok(&format!("{cmake} --build build"));
        assert_parts(&(built.stdout + &built.stderr), &[], &["warning"]);
        self.assert_kernel("build/libshared.so", "in_shared", "gfx90a");
        self.assert_kernel("build/app", "caller", "gfx90a");
        self.assert_starts("build/app");
    }
}
