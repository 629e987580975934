//! Checks of split compiles that every real clang must pass.

use super::fast::seed;
use super::real::RDC_LINK;
use super::{Sandbox, assert_parts};

/// What a HIP source needs of the runtime's headers. It compiles in a twentieth of their time.
pub const PRELUDE: &str = r#"#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((managed))
struct dim3 { unsigned x, y, z; dim3(unsigned x = 1) : x(x), y(1), z(1) {} };
extern "C" int __hipPushCallConfiguration(dim3, dim3, unsigned long = 0, void * = 0);
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
"#;

const SOURCES: [(&str, &str); 7] = [
    ("kernel", "__global__ void scale(int *x) { *x *= 3; }\nvoid run() { scale<<<1, 1>>>(0); }"),
    ("none", "__device__ int unused(int x) { return x; }\nint twice(int x) { return 2 * x; }"),
    ("device", "__device__ int counter = 4;"),
    ("constant", "__constant__ int table[2] = {1, 2};"),
    ("managed", "__managed__ int shared = 5;"),
    ("template", "template <int N> __global__ void add(int *x) { *x += N; }\nvoid run() { add<7><<<1, 1>>>(0); }"),
    ("failing", "__global__ void scale() {}\n#ifdef __gfx90a__\n#error not here\n#endif"),
];

/// Each with whether the command is then split.
const OPTIONS: [(&str, bool); 17] = [
    ("-c", true),
    ("-c -g", true),
    ("-c -O0 -g -ffunction-sections", true),
    ("-c -fPIC", true),
    ("-c -flto", true),
    ("-c -Xarch_host -fsanitize=address", true),
    ("-c --offload-compress", true),
    ("-c --offload-arch=gfx908:xnack+,gfx908:xnack-", true),
    ("-c -MD -MP", true),
    ("@options.rsp", true),
    ("-c -fgpu-rdc", true),
    ("-c -fgpu-rdc -g -MD", true),
    ("--genco", true),
    ("-shared -fPIC", true),
    ("-c -g -gsplit-dwarf", false),
    ("-c -save-temps=obj", false),
    ("-c -g -grecord-command-line", true),
];

const FIRST_WITH_COMPRESSION: u32 = 18;

pub const LIGHT: &str = "-nogpuinc -nogpulib --offload-arch=gfx906,gfx90a";

/// The sources of the matrix, in a directory with a blank in its name.
pub fn with_light_sources(sandbox: &Sandbox) -> Sandbox {
    sandbox.write("my src/prelude.h", PRELUDE);
    for (name, text) in SOURCES {
        sandbox.write(format!("my src/{name}.cpp"), format!("#include \"prelude.h\"\n{text}\n"));
    }
    sandbox.write("options.rsp", "-c '-DTEXT=\"a $b\"' -O1");
    sandbox.mkdir("t m p");
    sandbox.shell("touch -d '1 hour ago' 'my src'/*");
    sandbox.with("'TMPDIR=$W/t m p'")
}

/// Whether a command succeeds, and the files that it leaves in `my out`.
fn results(sandbox: &Sandbox, line: &str) -> (bool, Vec<(String, Vec<u8>)>) {
    sandbox.mkdir("my out");
    let succeeded = sandbox.run(line).status.success();
    let names = std::fs::read_dir(sandbox.path("my out"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut files = Vec::from_iter(names.map(|name| (name.clone(), sandbox.bytes(&format!("my out/{name}")))));
    files.sort();
    sandbox.remove("my out");
    (succeeded, files)
}

/// The titles of a command's steps, or why it is not split.
pub fn split_of(sandbox: &Sandbox, arguments: &str) -> Result<Vec<String>, String> {
    let explained = sandbox.quiet(&format!("HIPSHIM_JOBS=2 hipshim explain --json -- {arguments}"));
    let split = &serde_json::from_str::<serde_json::Value>(&explained).unwrap()["split"];
    let titles =
        |steps: &Vec<serde_json::Value>| steps.iter().map(|step| step["title"].as_str().unwrap().to_owned()).collect();
    split["steps"].as_array().map(titles).ok_or_else(|| split["refused_because"].to_string())
}

/// Which sources get each option.
#[derive(Clone, Copy)]
pub enum Sources {
    All,
    /// The one with a kernel, and one other that moves with the seed.
    Sample,
}

impl Sources {
    /// `turn` chooses the sample's other source.
    fn names(self, turn: usize) -> Vec<&'static str> {
        let all = SOURCES.map(|(name, _)| name);
        let [kernel, others @ ..] = all;
        match self {
            Self::All => all.into(),
            Self::Sample => vec![kernel, others[turn % others.len()]],
        }
    }
}

/// `extra` is added to every command. With a launcher, each is run twice, to miss and to hit.
pub fn assert_split_equals_whole(given: &Sandbox, extra: &str, launcher: Option<&str>, sources: Sources) {
    let sandbox = with_light_sources(given);
    let clang = given.clang_version();
    let mut failures = Vec::new();
    for (turn, (options, is_split)) in (seed() as usize..).zip(OPTIONS) {
        let arguments =
            |name: &str| format!("{LIGHT} {extra} -cuid=same {options} 'my src/{name}.cpp' -o 'my out/k.o'");
        let split = split_of(&sandbox, &arguments("kernel"));
        if options.contains("--offload-compress") && clang < FIRST_WITH_COMPRESSION {
            assert!(split.is_err_and(|why| why.contains("rejects")), "{options}");
            continue;
        }
        assert_eq!(split.is_ok(), is_split, "{options}: {split:?}");
        // The driver itself runs the commands that are not split, so one source is enough.
        for name in if is_split { sources.names(turn) } else { vec!["kernel"] } {
            let mut whole = results(&sandbox, &format!("hipcc {}", arguments(name)));
            // With the offload driver that is not its default, clang 21 cannot use these.
            let is_broken =
                clang == 21 && !extra.is_empty() && ["-c -flto", "-c --offload-compress"].contains(&options);
            let should_build = name != "failing" && !is_broken;
            assert_eq!(whole.0, should_build, "{}", arguments(name));
            // The new offload driver names its temporary files in GPU code with split debug information.
            let compare_bytes = is_split || results(&sandbox, &format!("hipcc {}", arguments(name))) == whole;
            // Some clangs leave files of their own after a failure.
            whole.1.retain(|(name, _)| whole.0 || name.ends_with(".d"));
            sandbox.shell("rm -rf \"$TMPDIR\"/*");
            let variables = launcher.map_or(String::new(), |launcher| format!("HIP_CLANG_LAUNCHER={launcher}"));
            for _ in 0..if launcher.is_some() && is_split { 2 } else { 1 } {
                let split = results(&sandbox, &format!("HIPSHIM_JOBS=2 {variables} hipcc {}", arguments(name)));
                if split != whole && (compare_bytes || split.1.len() != whole.1.len()) {
                    failures.push(arguments(name));
                }
                assert!(!is_split || !sandbox.listing("t m p").contains("hipshim"), "{}", arguments(name));
            }
        }
    }
    assert!(failures.is_empty(), "the results differ for:\n{}", failures.join("\n"));
}

/// The same with the real headers and device libraries, and for links.
pub fn assert_split_programs_equal_whole(sandbox: &Sandbox, extra: &str) {
    let hipcc = format!("hipcc -Werror --offload-arch=gfx906,gfx90a {extra}");
    sandbox.quiet(&format!("HIPSHIM_JOBS=2 {hipcc} -fgpu-rdc -c caller.cpp callee.cpp"));
    sandbox.shell("hipcc -c plain.c; ar rcs libgpu.a callee.o plain.o");
    for (arguments, kernel) in [
        ("-cuid=same k.cpp plain.c".to_owned(), "scale"),
        (format!("{RDC_LINK} caller.o callee.o plain.o"), "caller"),
        (format!("{RDC_LINK} -cuid=same caller.cpp libgpu.a"), "caller"),
    ] {
        let split = split_of(sandbox, &format!("{} {arguments} -o app", hipcc.trim_start_matches("hipcc")));
        assert!(split.is_ok(), "{arguments}: {split:?}");
        sandbox.quiet(&format!("{hipcc} {arguments} -o app"));
        let whole = sandbox.bytes("app");
        sandbox.remove("app");
        sandbox.quiet(&format!("HIPSHIM_JOBS=2 {hipcc} {arguments} -o app"));
        assert!(sandbox.bytes("app") == whole, "{arguments}");
        sandbox.assert_kernel("app", kernel, "gfx906 gfx90a");
        sandbox.assert_starts("app");
    }
}

/// A header that only one GPU includes is in the dependency file, with or without a cache.
pub fn assert_gpu_headers_are_dependencies(sandbox: &Sandbox, extra: &str) {
    let sandbox = with_light_sources(sandbox);
    sandbox.write("my src/gpu only.h", "");
    sandbox.write("my src/k.cpp", "#include \"kernel.cpp\"\n#ifdef __gfx906__\n#include \"gpu only.h\"\n#endif\n");
    for launcher in ["", "ccache", "ccache"] {
        for rdc in ["", "-fgpu-rdc"] {
            sandbox.quiet(&format!("HIPSHIM_JOBS=2 HIP_CLANG_LAUNCHER={launcher} hipcc {LIGHT} {extra} {rdc} -MD -MP -MT goal -MF k.d -c 'my src/k.cpp'"));
            let listed = sandbox.text("k.d");
            assert!(listed.starts_with("goal: "), "{listed}");
            assert_eq!(listed.matches("my\\ src/gpu\\ only.h").count(), 2, "{launcher} {rdc}: {listed}");
            assert_parts(&listed, &["gpu\\ only.h:\n"], &["hipshim"]);
            sandbox.remove("k.d");
        }
    }
}

/// Adding a third target to a cached compile is one miss.
pub fn assert_targets_are_cached_apart(sandbox: &Sandbox, extra: &str) {
    let sandbox = with_light_sources(sandbox).with("HIPSHIM_JOBS=2 HIP_CLANG_LAUNCHER=ccache CCACHE_DIR=$W/apart");
    for options in ["-c -MD", "-c -fgpu-rdc", "--genco -c"] {
        let compile = format!("hipcc {LIGHT} {extra} {options} 'my src/kernel.cpp' -o k.o");
        sandbox.quiet(&compile);
        sandbox.quiet("ccache --zero-stats");
        sandbox.quiet(&format!("{compile} --offload-arch=gfx908"));
        let stats = sandbox.quiet("ccache --print-stats");
        assert_parts(
            &stats,
            &["\ncache_miss\t1\n", "\ninternal_error\t0\n", "\nunsupported_compiler_option\t0\n"],
            &[],
        );
        assert_eq!(sandbox.gpus_in("k.o"), "gfx906 gfx908 gfx90a", "{options}");
    }
}
