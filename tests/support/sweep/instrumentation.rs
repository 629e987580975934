//! Holds hipcc against the bare compiler for each option of instrumentation or hardening that a clang lists.

use regex::Regex;

use super::cases::Case;
use super::trial::Trial;
use crate::support::split::PRELUDE;

/// What marks such an option, in its name or in clang's line on it.
const SIGNS: &str = "(?i)sanitiz|fuzz|coverage|gcov|profil|instrument|xray|mcount|fentry|protect|harden|guard|\
                     control.flow|cfi|stack|trap|patchable|retpoline|thunk|ptrauth|call-used|auto-var-init|^-pg?\t";

/// clang lists no values for `-fsanitize=`.
const SANITIZERS: &str = "address hwaddress kernel-address memory thread leak dataflow undefined integer \
    implicit-conversion nullability float-divide-by-zero local-bounds bounds vptr function fuzzer fuzzer-no-link \
    safe-stack scudo kcfi type realtime numerical alloc-token address,undefined address,fuzzer";

/// These do something only beside another, or with a value that clang does not suggest.
const TOGETHER: [&str; 8] = [
    "-fprofile-instr-generate -fcoverage-mapping",
    "-fprofile-instr-generate -fcoverage-mapping -fcoverage-mcdc",
    "-fprofile-arcs -ftest-coverage",
    "-fsanitize=undefined -fsanitize-trap=undefined",
    "-fsanitize=undefined -fsanitize-minimal-runtime",
    "-fsanitize-coverage=trace-pc-guard",
    "-fsanitize-coverage=inline-8bit-counters,trace-cmp",
    "-ftrapv -ftrapv-handler=overflowed",
];

const TARGETS: [&str; 2] = ["gfx90a", "gfx90a:xnack+"];

/// A call, an array on the stack and signed arithmetic give each kind of check something to do.
const KERNEL: &str = "__device__ __attribute__((noinline)) int pick(int *x) {\n\
                        volatile int own[16]; own[*x] = x[1] + 1; return own[x[2]] / x[3];\n}\n\
                      extern \"C\" __global__ void scale(int *x) { *x = x[4] ? pick(x) : 0; }\n\
                      int host(int *x) { volatile int own[16]; own[*x] = x[1] + 1; return own[x[2]] / x[3]; }\n";

#[derive(Debug, Default)]
pub struct Findings {
    /// The cases that build without hipcc's help, and those that need it.
    pub unchanged: usize,
    pub cured: usize,
    pub faults: Vec<String>,
}

impl Trial {
    pub fn instrumentation(&self) -> Vec<Case> {
        let signs = Regex::new(SIGNS).unwrap();
        let listed = self.sandbox.ok(&format!("{} --autocomplete=-", self.clang)).stdout;
        let mut cases = Vec::new();
        for line in listed.lines().filter(|line| signs.is_match(line)) {
            let name = line.split('\t').next().unwrap();
            if !["-W", "-fno-", "-mno-"].iter().any(|start| name.starts_with(start)) {
                cases.extend(self.spellings(name).concat());
            }
        }
        cases.extend(SANITIZERS.split_whitespace().map(|name| Case::of(format!("-fsanitize={name}"))));
        cases.extend(TOGETHER.map(Case::of));
        cases
    }

    /// What builds with the bare compiler must keep its bytes. What builds only once it is kept from the GPU side
    /// must give the code that this gives.
    pub fn check_instrumentation(&self, cases: &[Case]) -> Findings {
        let sandbox = &self.sandbox;
        sandbox.write("state/k.cpp", [PRELUDE, KERNEL].concat());
        let builds = |line: String| sandbox.run(&format!("env -C state {line}")).status.success();
        let mut findings = Findings::default();
        for target in TARGETS {
            let arguments = format!("-nogpuinc --offload-arch={target} -cuid=same -c k.cpp");
            let bare = sandbox.quiet(&format!("hipshim explain --command -- {arguments}"));
            for Case { options, .. } in cases {
                let for_host = String::from_iter(options.split(' ').map(|option| format!(" -Xarch_host {option}")));
                let count = if builds(format!("{bare} {options} -o k.o")) {
                    &mut findings.unchanged
                } else if builds(format!("{bare} {for_host} -o k.o")) {
                    &mut findings.cured
                } else {
                    continue;
                };
                *count += 1;
                let Ok(expected) = std::fs::read(sandbox.path("state/k.o")) else {
                    continue;
                };
                sandbox.remove("state/k.o");
                if !builds(format!("hipcc {arguments} {options} -o k.o")) {
                    findings.faults.push(format!("{target} {options}: hipcc fails"));
                } else if sandbox.bytes("state/k.o") != expected {
                    findings.faults.push(format!("{target} {options}: hipcc gives other bytes"));
                }
            }
        }
        findings
    }
}
