//! `HIPSHIM_PCH=1` with the real clang. Each result must be the plain compile's.

use std::collections::BTreeSet;

use crate::support::caches::{ccache_count, ccache_hits};
use crate::support::split::PRELUDE;
use crate::support::sweep::cases::shuffled;
use crate::support::toolchain::NEW_DRIVER;
use crate::support::{Sandbox, assert_parts};

const COMPILE: &str = "hipcc -nogpuinc -nogpulib --offload-arch=gfx90a -std=c++17 -cuid=same -I$W/first -I$W/second -c $W/k.cpp -o k.o";
const SOURCE: &str = "// A comment.\n#include <prelude.h>\n#include \"a.h\"\n__global__ void k(int *x) { *x = VALUE; }\n";

fn project() -> Sandbox {
    let sandbox = Sandbox::new().with("HIPSHIM_PCH=1 HIPSHIM_CACHE_DIR=$W/store CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime");
    sandbox.write("second/prelude.h", PRELUDE);
    sandbox.write("second/a.h", "#define VALUE 1\n");
    sandbox.write("k.cpp", SOURCE);
    sandbox.mkdir("first");
    sandbox
}

/// The object, the diagnostics and the dependency file of a compile.
fn result(sandbox: &Sandbox, line: &str) -> (BTreeSet<String>, String, String) {
    let said = sandbox.ok(&format!("{line} -MD -MP")).stderr;
    (sandbox.program_in("k.o"), said, sandbox.text("k.d"))
}

fn uses(sandbox: &Sandbox) -> usize {
    let report = sandbox.quiet("hipshim cache");
    report
        .split_once("  uses")
        .unwrap()
        .1
        .split_whitespace()
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

/// Compiles often enough for a preamble to be made, and returns how many passes have used one the last time.
#[track_caller]
fn assert_as_plain(sandbox: &Sandbox, line: &str, times: usize) -> usize {
    let plain = result(&sandbox.with("HIPSHIM_PCH"), line);
    let mut before = 0;
    for time in 0..times {
        before = uses(sandbox);
        let precompiled = result(sandbox, line);
        assert_eq!(
            precompiled,
            plain,
            "compile {time} of {line}\n{}",
            sandbox.shell("cat second/a.h k.cpp || true").stdout
        );
    }
    uses(sandbox) - before
}

fn explained(sandbox: &Sandbox, options: &str) -> String {
    sandbox.quiet(&format!(
        "{} {options} -MD -MP",
        COMPILE.replace("hipcc", "hipshim explain --")
    ))
}

#[test]
fn every_kind_of_compile_uses_a_preamble_from_its_second_time() {
    for (sandbox, driver) in [(project(), ""), (project().recent(), NEW_DRIVER)] {
        for (options, passes) in [
            ("-g", 2),
            ("-fgpu-rdc", 2),
            ("-O1 -grecord-gcc-switches", 2),
        ] {
            assert_eq!(
                assert_as_plain(&sandbox, &format!("{COMPILE} {driver} {options}"), 2),
                passes,
                "{driver} {options}"
            );
        }
    }
    assert_eq!(
        assert_as_plain(&project(), &format!("{COMPILE} --genco"), 2),
        1
    );
    assert_eq!(
        assert_as_plain(&project().with("HIPSHIM_JOBS=1"), COMPILE, 2),
        2
    );
    let launch = COMPILE.replace(
        "hipcc",
        "hipshim launch clang++-15 --hip-version=5.2.0 -x hip",
    );
    assert_eq!(
        assert_as_plain(&project().with("HIPSHIM_JOBS=0"), &launch, 2),
        2
    );
}

#[test]
fn a_kernel_with_the_real_headers_has_the_same_bytes() {
    let sandbox = Sandbox::real();
    let objects = ["0", "1", "1", "1"].map(|is_on| {
        sandbox.quiet(&format!(
            "HIPSHIM_PCH={is_on} hipcc --offload-arch=gfx90a -c k.cpp"
        ));
        sandbox.bytes("k.o")
    });
    assert!(objects.iter().all(|object| *object == objects[0]));
    assert_eq!(uses(&sandbox), 4);
}

#[test]
fn files_share_a_preamble_and_keep_their_own_names_in_diagnostics() {
    let sandbox = project();
    sandbox.write(
        "second/a.h",
        "#define VALUE 1\ntemplate <class T> T half() { return 0.5; }\n",
    );
    assert_as_plain(&sandbox, COMPILE, 2);
    sandbox.write(
        "other/k.cpp",
        format!("/* More\ncomments. */\r\n{SOURCE}int whole = half<int>();\n"),
    );
    let other = COMPILE.replace("$W/k.cpp", "other/k.cpp");
    assert_eq!(assert_as_plain(&sandbox, &other, 1), 2);
    assert_parts(
        &sandbox.ok(&other).stderr,
        &["In file included from other/k.cpp:5:"],
        &[],
    );
}

#[test]
fn sources_that_share_only_clangs_header_get_a_preamble_once_they_are_many() {
    let sandbox = project();
    // A small header stands in for clang's, so that 32 compiles are quick.
    sandbox.write("second/__clang_hip_runtime_wrapper.h", PRELUDE);
    let line = format!("{COMPILE} -include __clang_hip_runtime_wrapper.h");
    let write_source = |number: usize| {
        let text = format!("#define OWN {number}\n#include <a.h>\n__global__ void k() {{}}\n");
        sandbox.write(format!("{number}.cpp"), text);
        line.replace("k.cpp", &format!("{number}.cpp"))
    };
    for number in 1..32 {
        sandbox.quiet(&format!("{} -MD -MP", write_source(number)));
    }
    assert_eq!(uses(&sandbox), 0);
    assert_eq!(assert_as_plain(&sandbox, &write_source(32), 1), 2);
}

#[test]
fn every_change_that_the_plain_compile_would_see_is_seen() {
    let sandbox = project();
    sandbox.write("second/a.h", "#if __has_include(<sub/new.h>)\n#define VALUE 7\nint asked;\n#else\n#define VALUE 1\nint one;\n#endif\n");
    for change in [
        "cp -p second/a.h old; sed s/one/two/ old >second/a.h; touch -r old second/a.h",
        "mkdir first/sub; touch first/sub/new.h",
        "echo '#define VALUE 3\nint shadows;' >first/a.h",
        "echo '#define VALUE 4\nint beside;' >a.h",
    ] {
        assert_eq!(assert_as_plain(&sandbox, COMPILE, 4), 2, "before {change}");
        assert_parts(&explained(&sandbox, ""), &["the first 3 lines"], &[]);
        let before = sandbox.program_in("k.o");
        sandbox.shell(change);
        assert_as_plain(&sandbox, COMPILE, 1);
        assert_ne!(sandbox.program_in("k.o"), before, "{change}");
    }
}

/// A project whose sources each start with a header of their own, which starts with `common.h`.
fn project_with_own_headers(common: &str) -> Sandbox {
    let sandbox = project();
    sandbox.write("common.h", format!("{common}\n#include <prelude.h>\n"));
    for name in ["one", "two", "k"] {
        let header = format!("// {name}\n#pragma once\n\n#include \"common.h\"\nvoid {name}();\n");
        let source =
            format!("\n#include \"{name}.h\"\n#include <a.h>\n__global__ void in_{name}() {{}}\n");
        sandbox.write(format!("{name}.h"), header);
        sandbox.write(format!("{name}.cpp"), source);
    }
    sandbox
}

/// Compiles the two other sources of such a project, and returns how many passes of `k.cpp` use a preamble.
#[track_caller]
fn assert_as_plain_after_others(sandbox: &Sandbox, line: &str) -> usize {
    for other in ["one.cpp", "two.cpp"] {
        assert_as_plain(sandbox, &line.replace("k.cpp", other), 1);
    }
    assert_as_plain(sandbox, line, 1)
}

#[test]
fn sources_share_what_their_own_headers_start_with() {
    let half = "template <class T> T half() { return 0.5; }";
    let common = format!("#pragma once\n{half}");
    let relative = COMPILE.replace("$W/k.cpp", "k.cpp");
    for (is_recent, line) in [(false, COMPILE), (true, COMPILE), (false, &relative)] {
        let sandbox = project_with_own_headers(&common);
        let sandbox = if is_recent { sandbox.recent() } else { sandbox };
        sandbox.shell("echo 'int whole = half<int>(), cut = 0.5;' >>k.h");
        assert_eq!(assert_as_plain_after_others(&sandbox, line), 2, "{line}");
    }

    let sandbox = project_with_own_headers(&common);
    assert_as_plain_after_others(&sandbox, COMPILE);
    assert_parts(
        &explained(&sandbox, ""),
        &["the first #include of", "k.h"],
        &[],
    );
    let [plain, precompiled] = [0, 1].map(|is_on| {
        for name in ["one.cpp", "two.cpp", "k.cpp"] {
            let line = COMPILE.replace("k.cpp", name);
            sandbox.quiet(&format!("HIPSHIM_PCH={is_on} {line} -MMD"));
        }
        sandbox.text("k.d")
    });
    assert_eq!(precompiled, plain);
}

#[test]
fn a_shared_header_that_would_mean_something_else_is_not_read_ahead() {
    for (common, why) in [
        ("#ifdef SEEN\nint twice;\n#endif\n#define SEEN", "no guard"),
        (
            "#pragma once\nchar level[__INCLUDE_LEVEL__];",
            "__INCLUDE_LEVEL__",
        ),
        (
            "#pragma once\n#define INSIDE\n#include \"k.h\"\n#undef INSIDE",
            "included again",
        ),
    ] {
        let sandbox = project_with_own_headers(common);
        sandbox.shell("printf '#ifdef INSIDE\\nint inside;\\n#endif\\n' >>k.h");
        assert_as_plain_after_others(&sandbox, COMPILE);
        assert_parts(&explained(&sandbox, ""), &[why], &["the first #include"]);
    }
}

#[test]
fn headers_are_named_as_in_the_plain_compile_however_their_directory_is_spelled() {
    let named = |name: &str| format!("const char *{name}() {{ return __FILE__; }}\n");
    for (source, options, top) in [
        ("$W/src/./k.cpp", "", "\"beside.h\""),
        ("$W/src/k.cpp", "-Isrc/../src", "\"beside.h\""),
        ("src/k.cpp", "-I$W/src", "\"beside.h\""),
        ("src/k.cpp", "-I$W", "<src/outer.h>"),
        ("src/k.cpp", "", "\"sub/early.h\""),
    ] {
        let sandbox = project();
        sandbox.write("src/outer.h", "#include \"beside.h\"\n");
        sandbox.write("src/beside.h", named("beside"));
        sandbox.write("src/sub/early.h", "");
        sandbox.write("src/sub/late.h", "#include \"named.h\"\n");
        sandbox.write("src/sub/named.h", named("late"));
        let text = format!(
            "#include <prelude.h>\n#include {top}\n__global__ void k() {{}}\n#include \"sub/late.h\"\n"
        );
        sandbox.write("src/k.cpp", text);
        let line = COMPILE.replace("$W/k.cpp", &format!("{options} {source}"));
        assert_as_plain(&sandbox, &line, 3);
        // Without a dependency file, only the object can show the difference.
        let plain = sandbox.program_in("k.o");
        for _ in 0..3 {
            sandbox.quiet(&format!("HIPSHIM_CACHE_DIR=$W/other {line}"));
            assert_eq!(sandbox.program_in("k.o"), plain, "{line}");
        }
    }
}

/// What a header may hold, each with the source that uses it. `@` stands for a number.
const PARTS: [(&str, &str); 14] = [
    (
        "static __device__ int s@; inline int *get@() { return &s@; }",
        "int *use@() { return get@(); }",
    ),
    (
        "static __constant__ int c@[2]; inline int *get@() { return c@; }",
        "__global__ void use@(int *x) { *x = c@[1]; }",
    ),
    (
        "inline __device__ int i@; inline int *get@() { return &i@; }",
        "int *use@() { return get@(); }",
    ),
    (
        "inline __device__ int h@;\n#ifndef __HIP_DEVICE_COMPILE__\ninline int *get@() { return &h@; }\n#endif",
        "#ifndef __HIP_DEVICE_COMPILE__\nint *use@() { return get@(); }\n#endif",
    ),
    (
        "template <class T> __device__ T t@; inline int *get@() { return &t@<int>; }",
        "int *use@() { return get@(); }",
    ),
    (
        "__device__ int e@ = @; static __device__ int unused@;",
        "int *use@() { return &e@; }",
    ),
    (
        "namespace { __managed__ int m@; } inline int get@() { return m@; }",
        "int use@() { return get@(); }",
    ),
    (
        "template <int N> __global__ void add@(int *x) { *x += N; } inline void run@() { add@<1><<<1, 1>>>(0); }",
        "void use@() { run@(); add@<2><<<1, 1>>>(0); }",
    ),
    (
        "#define M@ __COUNTER__\nconstexpr int first@ = M@;",
        "char use@[first@ + M@ + 1];",
    ),
    (
        "#define P@ 1\n#pragma push_macro(\"P@\")\n#undef P@\n#define P@ 2",
        "#pragma pop_macro(\"P@\")\nchar use@[P@];",
    ),
    (
        "#pragma pack(push, 1)\nstruct S@ { char c; int i; };\n#pragma pack(pop)",
        "S@ use@;",
    ),
    (
        "#pragma GCC visibility push(hidden)",
        "int use@;\n#pragma GCC visibility pop",
    ),
    ("#ifdef SEEN@\nint twice@;\n#endif\n#define SEEN@", ""),
    (
        "inline const char *base@() { return __BASE_FILE__; }",
        "const char *use@() { return base@(); }",
    ),
];

#[test]
fn generated_headers_give_the_same_program() {
    let mut passes_with_preamble = 0;
    for seed in 0..PARTS.len() {
        let (sandbox, driver) = if seed % 4 == 3 {
            (project().recent(), NEW_DRIVER)
        } else {
            (project(), "")
        };
        let other = shuffled(Vec::from_iter([5, 7, 8, 10, 12]), seed as u64)[0];
        let filled = |texts: [&str; 2]| {
            String::from_iter(
                texts
                    .iter()
                    .enumerate()
                    .map(|(number, text)| text.replace('@', &number.to_string()) + "\n"),
            )
        };
        let [one, other] = [PARTS[seed], PARTS[other]];
        sandbox.write(
            "second/a.h",
            format!("#define VALUE 1\n{}", filled([one.0, other.0])),
        );
        sandbox.write("k.cpp", format!("{SOURCE}{}", filled([one.1, other.1])));
        let rdc = if seed % 3 == 2 { "-fgpu-rdc" } else { "" };
        passes_with_preamble += assert_as_plain(&sandbox, &format!("{COMPILE} {driver} {rdc}"), 2);
    }
    assert!(passes_with_preamble > PARTS.len(), "{passes_with_preamble}");
}

/// A program that fails unless its variables, of which two are in a header, get their values in order.
fn project_with_variables(storage: &str) -> Sandbox {
    let sandbox = project();
    sandbox.write("second/a.h", format!("int count();\nnamespace inner {{ {storage} int first = count(); }}\n{storage} int second = count();\n"));
    let rest = "int count() { static int n; return ++n; }\nint third = count();\nint main() { return inner::first > second; }\n";
    sandbox.write(
        "k.cpp",
        format!("#include <prelude.h>\n#include \"a.h\"\n{rest}"),
    );
    sandbox
}

#[test]
fn a_headers_variables_are_initialised_in_their_order() {
    for options in ["", "-O0 -g"] {
        for sandbox in [
            project_with_variables("static"),
            project_with_variables("static").recent(),
        ] {
            assert_eq!(
                assert_as_plain(&sandbox, &format!("{COMPILE} {options}"), 2),
                2
            );
            sandbox.shell("g++ k.o -o app; ./app");
            assert_parts(
                &explained(&sandbox, options),
                &["the first 2 lines"],
                &["because"],
            );
        }
    }
    // The GPU code is embedded by one of the host pass's two steps alone.
    let sandbox = project_with_variables("static").recent();
    let sizes = [0, 1, 1].map(|is_on| {
        sandbox.quiet(&format!(
            "HIPSHIM_PCH={is_on} {COMPILE} {NEW_DRIVER} -fgpu-rdc"
        ));
        sandbox.bytes("k.o").len()
    });
    assert_eq!((sizes, uses(&sandbox)), ([sizes[0]; 3], 2));
}

#[test]
fn an_order_that_cannot_be_restored_ends_the_preamble() {
    for storage in ["inline", "static thread_local"] {
        let sandbox = project_with_variables(storage);
        assert_as_plain(&sandbox, COMPILE, 2);
        sandbox.shell("g++ k.o -o app; ./app");
        assert_parts(
            &explained(&sandbox, ""),
            &["only the first 1 line, because", "another order"],
            &[],
        );
    }
}

#[test]
fn a_warning_in_a_header_is_printed_every_time_and_an_unknown_word_is_named() {
    let sandbox = project();
    sandbox.write("second/a.h", "#define VALUE 1\n#warning here\n");
    assert_as_plain(&sandbox, COMPILE, 3);
    assert_parts(&explained(&sandbox, ""), &["draw a diagnostic"], &[]);
    assert_parts(
        &explained(&sandbox, "-fms-extensions"),
        &["-fms-extensions is not known to be safe for precompiling"],
        &[],
    );
}

#[test]
fn a_store_in_any_state_gives_the_right_object() {
    let sandbox = project();
    for harm in [
        "for f in store/preambles/*.pch; do printf damage | dd of=$f bs=1 seek=9000 conv=notrunc 2>/dev/null; done",
        "for f in store/*/*; do truncate -s 40 $f; done; echo half >store/preambles/.hipshim-tmp-left",
        "hipshim cache --clear; test -z \"$(find store -type f)\"",
        "rm -r store",
    ] {
        assert_eq!(assert_as_plain(&sandbox, COMPILE, 2), 2, "before {harm}");
        sandbox.shell(harm);
    }
    sandbox.shell("mkdir -p -m 777 shared/preambles; chmod 777 shared/preambles; touch file");
    for directory in ["shared", "file/below"] {
        assert_eq!(
            assert_as_plain(
                &sandbox.with(&format!("HIPSHIM_CACHE_DIR={directory}")),
                COMPILE,
                2
            ),
            0
        );
    }
}

#[test]
fn a_kill_at_any_moment_and_a_full_disk_leave_a_store_that_works() {
    let sandbox = project();
    for step in 1..=12 {
        sandbox.write("second/a.h", format!("#define VALUE {step}\n"));
        sandbox.quiet(COMPILE);
        // The jobs have groups of their own, so the whole session is killed.
        sandbox.shell(&format!(
            "setsid {COMPILE} & sleep {}; pkill -KILL -s $! || true; wait",
            f64::from(step) * 0.03
        ));
    }
    assert_eq!(assert_as_plain(&sandbox, COMPILE, 4), 2);

    // There is room for an object, but not for a precompiled header.
    let full = project();
    full.script("cramped", "trap '' XFSZ; ulimit -f 100; exec \"$@\"");
    assert_eq!(
        assert_as_plain(&full, &format!("$W/cramped $BUILT/{COMPILE}"), 3),
        0
    );
}

#[test]
fn many_compiles_at_once_keep_a_small_store_within_its_limit_while_it_is_cleared() {
    let sandbox = project().with("HIPSHIM_CACHE_SIZE=800K");
    sandbox.quiet(&format!("HIPSHIM_PCH=0 {COMPILE}"));
    let compile = COMPILE.replace("-o k.o", "-DN=$((n % 3)) -o $n.o");
    sandbox.shell(&format!("for n in $(seq 64); do {compile} & [ $n != 40 ] || hipshim cache --clear; done; wait; for n in $(seq 64); do cmp k.o $n.o; done"));
    let sizes = sandbox.shell("find store -type f -printf '%s\\n'").stdout;
    assert!(
        sizes
            .lines()
            .map(|size| size.parse::<u64>().unwrap())
            .sum::<u64>()
            <= 800 << 10
    );
}

#[test]
fn ccaches_misses_use_a_preamble_under_the_same_keys() {
    for jobs in [0, 1] {
        let sandbox = project().with(&format!("HIP_CLANG_LAUNCHER=ccache HIPSHIM_JOBS={jobs}"));
        for edit in 0..3 {
            sandbox.write("k.cpp", format!("{SOURCE}int edit{edit};\n"));
            sandbox.quiet(COMPILE);
        }
        let (misses, precompiled) = (ccache_count(&sandbox, "cache_miss"), sandbox.bytes("k.o"));
        assert_eq!((uses(&sandbox), misses), (4, 3 * (jobs + 1)));
        sandbox.quiet(&format!("HIPSHIM_PCH=0 {COMPILE}"));
        assert_eq!(ccache_hits(&sandbox), jobs + 1);
        sandbox.quiet(&format!("HIPSHIM_PCH=0 HIP_CLANG_LAUNCHER= {COMPILE}"));
        assert!(sandbox.bytes("k.o") == precompiled);
    }
}

#[test]
fn cmakes_precompiled_headers_become_a_preamble() {
    let sandbox = project().with("HCC_AMDGPU_TARGET=gfx90a");
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(p CXX)\nadd_library(l STATIC 1.cpp 2.cpp 3.cpp)\n\
                 target_compile_options(l PRIVATE -nogpuinc -nogpulib)\ntarget_precompile_headers(l PRIVATE second/prelude.h)\n";
    sandbox.write("CMakeLists.txt", lists);
    (1..=3).for_each(|number| {
        sandbox.write(
            format!("{number}.cpp"),
            format!("__global__ void k{number}() {{}}\n"),
        )
    });
    sandbox.ok("HIPSHIM_PCH=0 cmake -B build -DCMAKE_CXX_COMPILER=$BUILT/hipcc -DCMAKE_CXX_COMPILER_WORKS=1");
    sandbox.ok("cmake --build build");
    assert_eq!(uses(&sandbox), 4);
    sandbox.assert_kernel("build/libl.a", "k3v", "gfx90a");
}
