//! Checks hipcc against the bare compiler for each option of instrumentation or hardening that a clang lists.

use std::collections::BTreeSet;

use object::{Object, ObjectSection, ObjectSymbol};
use regex::Regex;

use super::cases::Case;
use super::trial::Trial;
use crate::support::split::PRELUDE;

/// What marks such an option, in its name or in clang's line on it.
const SIGNS: &str = "(?i)sanitiz|fuzz|coverage|gcov|profil|instrument|xray|mcount|fentry|protect(or|ion)|harden|guard|\
                     control.flow|cfi|stack|trap|patchable|retpoline|thunk|ptrauth|call-used|auto-var-init|^-pg?\t";

/// clang lists no values for `-fsanitize=`.
const SANITIZERS: &str = "address hwaddress kernel-address memory thread leak dataflow undefined integer \
    implicit-conversion nullability float-divide-by-zero local-bounds bounds vptr function fuzzer fuzzer-no-link \
    safe-stack scudo kcfi type realtime numerical alloc-token address,undefined address,fuzzer undefined,address";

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
    pub bugs: Vec<String>,
}

impl Trial {
    pub fn instrumentation(&self) -> Vec<Case> {
        let signs = Regex::new(SIGNS).unwrap();
        let listed = self.sandbox.ok(&format!("{} --autocomplete=-", self.clang)).stdout;
        let mut cases = Vec::new();
        for line in listed.lines().filter(|line| signs.is_match(line)) {
            let name = line.split('\t').next().unwrap();
            if !["-W", "-fno-", "-mno-", "--gpu-"].iter().any(|start| name.starts_with(start)) {
                cases.extend(self.spellings(name).concat());
            }
        }
        cases.extend(SANITIZERS.split_whitespace().map(|name| Case::of(format!("-fsanitize={name}"))));
        cases.extend(TOGETHER.map(Case::of));
        cases
    }

    /// What builds with the bare compiler must keep its bytes. What builds only once it is kept from the GPU side
    /// must build, with the same host code.
    pub fn check_instrumentation(&self, cases: &[Case]) -> Findings {
        let sandbox = &self.sandbox;
        sandbox.write("state/k.cpp", [PRELUDE, KERNEL].concat());
        let object = |line: String| {
            let has_built = sandbox.run(&format!("env -C state {line} -o k.o")).status.success();
            let bytes = std::fs::read(sandbox.path("state/k.o")).ok();
            let _ = std::fs::remove_file(sandbox.path("state/k.o"));
            bytes.filter(|_| has_built)
        };
        let mut findings = Findings::default();
        for target in TARGETS {
            let arguments = format!("-nogpuinc --offload-arch={target} -cuid=same -c k.cpp");
            let bare = sandbox.quiet(&format!("hipshim explain --command -- {arguments}"));
            for Case { options, .. } in cases {
                let through_hipcc = || object(format!("hipcc {arguments} {options}"));
                if let Some(expected) = object(format!("{bare} {options}")) {
                    findings.unchanged += 1;
                    if through_hipcc() != Some(expected) {
                        findings.bugs.push(format!("{target} {options} has not kept its bytes"));
                    }
                    continue;
                }
                // clang may pass over an option after -Xarch_host that the host would reject or not get.
                let for_host = String::from_iter(options.split(' ').map(|option| format!(" -Xarch_host {option}")));
                if object(format!("{bare} --cuda-host-only {options}")).is_some()
                    && let Some(expected) = object(format!("{bare} -Werror=unused-command-line-argument {for_host}"))
                {
                    findings.cured += 1;
                    if through_hipcc().map(|object| host_code(&object)) != Some(host_code(&expected)) {
                        findings.bugs.push(format!("{target} {options} is not kept from the GPU side alone"));
                    }
                }
            }
        }
        findings
    }
}

/// The code of the function `host`, and the names of all that the object needs.
fn host_code(bytes: &[u8]) -> (Vec<u8>, BTreeSet<String>) {
    let file = object::File::parse(bytes).unwrap();
    let function = file.symbol_by_name("_Z4hostPi").unwrap();
    let section = file.section_by_index(function.section_index().unwrap()).unwrap();
    let code = section.data_range(function.address(), function.size()).unwrap().unwrap();
    let needed = file.symbols().filter(|symbol| symbol.is_undefined());
    (code.to_vec(), needed.map(|symbol| symbol.name().unwrap().to_owned()).collect())
}
