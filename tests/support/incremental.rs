//! Checks of `HIPSHIM_INCREMENTAL_LINK`, which every clang from 21 on must pass. No GPU runs the code, so its kernels
//! are compared with those of the full link.

use serde_json::Value;

use super::real::RDC_LINK;
use super::split::PRELUDE;
use super::{Sandbox, assert_parts};

const CALLER: &str = "__device__ int far(int);\n__global__ void k(int *x) { *x = far(*x); }";
const BY_POINTER: &str = "extern __device__ int (*pointer)(int);\n__global__ void k(int *x) { *x = pointer(*x); }";
const CLASS: &str = "struct Base { __device__ virtual int f(int); };";
/// It needs LDS, a stack and many registers.
const HUNGRY: &str = "{ static __attribute__((shared)) volatile int lds[256]; volatile int own[50]; lds[x] = own[x]; \
                      asm volatile(\"\" ::: \"v100\"); return lds[1]; }";
const NOT_INCREMENTAL: &str = "is not incremental";

struct Project {
    full: Sandbox,
    thin: Sandbox,
    hipcc: String,
}

impl Project {
    fn new(sandbox: &Sandbox, driver: &str, targets: &str) -> Self {
        Self {
            full: sandbox.clone(),
            thin: sandbox.with("HIPSHIM_INCREMENTAL_LINK=1"),
            hipcc: format!("hipcc {driver} --offload-arch={targets} -nogpulib -Qunused-arguments -fPIC"),
        }
    }

    fn compile(&self, way: &Sandbox, name: &str, text: &str) {
        way.write(format!("{name}.cpp"), format!("{PRELUDE}{text}\n"));
        way.quiet(&format!("{} -nogpuinc -fgpu-rdc -c {name}.cpp", self.hipcc));
    }

    /// Returns what the link has printed.
    fn link(&self, way: &Sandbox, inputs: &str) -> String {
        way.ok(&format!("{} {RDC_LINK} -shared {inputs} -o app.so", self.hipcc)).stderr
    }

    /// What each kernel asks of each GPU.
    fn resources(&self) -> Vec<String> {
        let mut found = Vec::new();
        for code in self.full.inspected("--kernels app.so")["targets"].as_array().unwrap() {
            for kernel in code["kernels"].as_array().unwrap() {
                let figures = ["name", "vgprs", "lds_bytes", "scratch_bytes", "dynamic_stack"].map(|key| &kernel[key]);
                assert!(!figures.contains(&&Value::Null), "{kernel}");
                found.push(format!("{} {figures:?}", code["target"]));
            }
        }
        found.sort();
        assert!(!found.is_empty());
        found
    }

    fn cached_modules(&self) -> usize {
        self.full.shell("find .cache -name 'llvmcache-*' | wc -l").stdout.trim().parse().unwrap()
    }
}

pub fn assert_a_relink_generates_only_the_changed_file(sandbox: &Sandbox, driver: &str) {
    let project = Project::new(sandbox, driver, "gfx906,gfx90a");
    let thin = &project.thin;
    project.compile(thin, "caller", CALLER);
    project.compile(thin, "callee", "__device__ int variable = 3;\n__device__ int far(int x) { return x + variable; }");
    project.compile(thin, "other", "__global__ void other(int *x) { *x = 1; }");
    sandbox.shell("ar rcs libcallee.a callee.o");
    let inputs = "caller.o other.o libcallee.a";
    assert_eq!(project.link(thin, inputs), "");
    assert!(sandbox.holds("app.so", "\0variable\0"));
    let first = project.cached_modules();
    assert!(first >= 6, "{first}");

    project.compile(thin, "other", "__global__ void other(int *x) { *x = 2; }");
    project.link(&thin.with("HIPSHIM_JOBS=2"), inputs);
    assert_eq!(project.cached_modules(), first + 2);
    let cached = sandbox.section("app.so", ".hip_fatbin");
    let host_code = sandbox.section("app.so", ".text");
    project.link(&thin.with("HIPSHIM_CACHE_DIR=/dev/null/none"), inputs);
    assert!(sandbox.section("app.so", ".hip_fatbin") == cached && sandbox.section("app.so", ".text") == host_code);

    // lld's files are damaged, and then count against the limit.
    sandbox.shell("find .cache -name 'llvmcache-*' -exec truncate -s 9 {} +");
    project.link(thin, inputs);
    assert!(sandbox.section("app.so", ".hip_fatbin") == cached);
    sandbox.ok("hipshim cache --clear");
    project.link(&thin.with("HIPSHIM_CACHE_SIZE=6K"), inputs);
    assert!(project.cached_modules() < first);

    // A user's own choice of ThinLTO gets the cache from reuse.
    sandbox.ok("hipshim cache --clear");
    project.link(&sandbox.with("HIPSHIM_REUSE=1"), &format!("-foffload-lto=thin {inputs}"));
    assert_eq!(project.cached_modules(), first);

    // A link in which no object has a kernel embeds no GPU code.
    project.compile(thin, "helper", "__device__ int helper(int x) { return x; }");
    assert_eq!(project.link(thin, "helper.o"), "");
}

pub fn assert_kernels_get_the_full_links_resources(sandbox: &Sandbox, driver: &str) {
    let project = Project::new(sandbox, driver, "gfx90a");
    let far = format!("__device__ __attribute__((noinline)) int far(int x) {HUNGRY}");
    let virtual_call = format!("{CLASS}\n__global__ void k(Base *base, int *x) {{ *x = base->f(*x); }}");
    for (caller, callee, is_incremental) in [
        (CALLER, far.clone(), true),
        (CALLER, far.replace("noinline", "weak"), false),
        (BY_POINTER, format!("{far}\n__device__ int (*pointer)(int) = far;"), false),
        (&virtual_call, format!("{CLASS}\n__device__ int Base::f(int x) {HUNGRY}\n__device__ Base object;"), false),
    ] {
        let build = |way_of_caller: &Sandbox, way_of_callee: &Sandbox, way_of_link: &Sandbox| {
            project.compile(way_of_caller, "caller", caller);
            project.compile(way_of_callee, "callee", &callee);
            let said = project.link(way_of_link, "caller.o callee.o");
            (project.resources(), said)
        };
        let Project { full, thin, .. } = &project;
        let (expected, _) = build(full, full, full);
        let (resources, said) = build(thin, thin, thin);
        assert_eq!((&resources, !said.contains(NOT_INCREMENTAL)), (&expected, is_incremental), "{callee}\n{said}");
        // The setting may be on for only some of a build's commands.
        project.link(full, "caller.o callee.o");
        assert_eq!(project.resources(), expected, "{callee}");
        assert_eq!(build(thin, full, thin).0, expected, "{callee}");
    }
    project.compile(&project.thin, "callee", &format!("{far}\n__device__ int (*pointer)(int) = far;"));
    project.compile(&project.thin, "caller", BY_POINTER);
    sandbox.shell("ar rcs libcallee.a callee.o");
    assert_parts(&project.link(&project.thin, "caller.o libcallee.a"), &[NOT_INCREMENTAL], &[]);
    assert_parts(&project.resources()[0], &["1024"], &[]);
}

pub fn assert_cmakes_hip_language_gets_the_settings(sandbox: &Sandbox) {
    let lists = "cmake_minimum_required(VERSION 3.21)\nproject(p HIP)\nadd_executable(app caller.hip callee.hip)\n\
                 target_compile_options(app PRIVATE -fgpu-rdc)\ntarget_link_options(app PRIVATE -fgpu-rdc -Wl,-z,noexecstack)\n";
    sandbox.write("CMakeLists.txt", lists);
    sandbox.write("caller.hip", format!("#include <hip/hip_runtime.h>\n{CALLER}\nint main() {{}}\n"));
    sandbox.write(
        "callee.hip",
        "#include <hip/hip_runtime.h>\n__device__ int far(int x) { int own[9] = {1}; return own[0] + x; }\n",
    );
    sandbox.ok("hipshim prefix shim --targets gfx90a --incremental-link --device-opt 1");
    sandbox.ok("cmake -B build -G Ninja --toolchain shim/hip-language.cmake -DCMAKE_BUILD_TYPE=Debug");
    sandbox.ok("cmake --build build");
    assert_eq!(sandbox.inspected("--kernels build/app")["targets"][0]["kernels"][0]["scratch_bytes"], 0);
    assert_parts(&sandbox.listing(".cache"), &["llvmcache-"], &[]);
    assert_parts(
        &sandbox.ok("hipshim doctor build").stdout,
        &["HIPSHIM_INCREMENTAL_LINK", "HIPSHIM_DEVICE_OPT"],
        &["no effect"],
    );
}
