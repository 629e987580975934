//! `HIPSHIM_PCH=1` with the real clang. Each result must be the plain compile's, byte for byte.

use bstr::ByteSlice;

use crate::support::caches::{ccache_count, ccache_hits};
use crate::support::fast::{
    RICH_KERNEL, assert_as_plain, assert_fails_as_plain, assert_headers_precompile, counted, results_of, seed,
    toolchain_headers,
};
use crate::support::split::PRELUDE;
use crate::support::sweep::cases::shuffled;
use crate::support::toolchain::NEW_DRIVER;
use crate::support::{Sandbox, assert_parts};

const COMPILE: &str = "hipcc -nogpuinc -nogpulib --offload-arch=gfx90a -std=c++17 -cuid=same -I$W/first -c $W/k.cpp";
const TOP: &str = "// A comment.\n#include <cstddef>\n#include \"stdint.h\"\n#include \"h.h\"\n";
const KERNEL: &str = "__global__ void k(int32_t *x) { *x = 1; }\n";

const OF_CXX_20: [&str; 7] = ["bit", "compare", "concepts", "format", "numbers", "ranges", "span"];

fn project() -> Sandbox {
    let sandbox = Sandbox::new().with("HIPSHIM_PCH=1 CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime");
    sandbox.write("h.h", PRELUDE);
    sandbox.write("k.cpp", [TOP, KERNEL].concat());
    sandbox.mkdir("first");
    sandbox
}

fn explained(sandbox: &Sandbox, options: &str) -> String {
    sandbox.quiet(&format!("{} {options} -MD -MP", COMPILE.replace("hipcc", "hipshim explain --")))
}

#[test]
fn every_kind_of_compile_uses_a_pch_from_its_second_time() {
    for (sandbox, driver) in [(project(), ""), (project().recent(), NEW_DRIVER)] {
        for (options, passes) in [("-O0", 2), ("-fgpu-rdc", 0), ("-O1 -frecord-command-line", 2), ("-g", 0)] {
            let counted = assert_as_plain(&sandbox, &format!("{COMPILE} {driver} {options}"), 2);
            assert_eq!(counted.pch, passes, "{driver} {options}");
        }
    }
    assert_eq!(assert_as_plain(&project(), &format!("{COMPILE} --genco"), 2).pch, 1);
    assert_eq!(assert_as_plain(&project().with("HIPSHIM_JOBS=1"), COMPILE, 2).pch, 2);
    let launch = COMPILE.replace("hipcc", "hipshim launch clang++-15 --hip-version=5.2.0 -x hip");
    assert_eq!(assert_as_plain(&project().with("HIPSHIM_JOBS=0"), &launch, 2).pch, 2);
}

#[test]
fn a_method_of_evaluation_is_not_lost() {
    let sandbox = project();
    sandbox.write("k.cpp", [TOP, "__global__ void k(float *x) { *x = x[1] / 3 + x[2] * x[3]; }\n"].concat());
    assert_as_plain(&sandbox, &format!("{COMPILE} -ffp-eval-method=double"), 3);
}

#[test]
fn a_kernel_with_the_real_headers_has_the_same_bytes_even_where_nothing_is_optimised_away() {
    let sandbox = Sandbox::real().with("HIPSHIM_PCH=1");
    sandbox.write("own.h", "#define FACTOR 3\n");
    sandbox.write("rich.cpp", RICH_KERNEL);
    let line = "hipcc --offload-arch=gfx90a -std=c++17 -cuid=same -O0 -c rich.cpp";
    assert_eq!(assert_as_plain(&sandbox, line, 2).pch, 2);
}

#[test]
fn a_sample_of_the_toolchains_headers_gives_the_same_bytes() {
    let standard =
        toolchain_headers().into_iter().filter(|name| !name.starts_with("hip/") && !OF_CXX_20.contains(name));
    let headers = shuffled(standard.collect(), seed());
    assert_headers_precompile(&Sandbox::new(), &headers[..2], "-O0 -std=c++17");
}

/// What a project's header may hold, each with a source that uses it. clang would not precompile these rightly.
const HAZARDS: [(&str, &str); 6] = [
    (
        "template <class F> __global__ void run(F f, int *p) { *p = f(); }\nstatic auto l1 = [] __device__ () { return 11; };",
        "static auto l2 = [] __device__ () { return 22; };\nstatic auto l3 = [] __device__ () { return 33; };\n\
         void all() { run<<<1, 1>>>(l2, 0); run<<<1, 1>>>(l3, 0); }\nint n = 4;",
    ),
    ("static __device__ int s; inline int *get() { return &s; }", "int *use() { return get(); }"),
    (
        "inline __constant__ int v;\n#ifndef __HIP_DEVICE_COMPILE__\ninline int *get() { return &v; }\n#endif",
        "#ifndef __HIP_DEVICE_COMPILE__\nint *use() { return get(); }\n#endif",
    ),
    ("#define P 1\n#pragma push_macro(\"P\")\n#undef P\n#define P 2", "#pragma pop_macro(\"P\")\nchar use[P];"),
    ("class Unused { int field; };\n#pragma clang diagnostic push", "Unused use;"),
    (
        "int count();\nnamespace inner { static int first = count(); }\nstatic int second = count();",
        "int third = count();",
    ),
];

#[test]
fn a_projects_own_header_is_never_precompiled() {
    let sandbox = project();
    for (header, source) in HAZARDS {
        sandbox.write("h.h", format!("{PRELUDE}{header}\n"));
        sandbox.write("k.cpp", format!("{TOP}{KERNEL}{source}\n"));
        assert_eq!(assert_as_plain(&sandbox, &format!("{COMPILE} -O0 -Wall"), 2).pch, 2, "{header}");
    }
    assert_parts(&explained(&sandbox, "-O0 -Wall"), &["the first 3 lines"], &[]);
}

#[test]
fn a_projects_file_that_shadows_a_toolchain_header_is_seen_now_or_later() {
    let shadow = "printf '#include_next <%s>\\nint shadows;\\n'";
    for change in [
        format!("{shadow} cstddef >first/cstddef"),
        format!("{shadow} stdint.h >stdint.h"),
        format!(
            "rmdir first/stddef.h; {shadow} stddef.h | sed 's/int/__attribute__((used)) inline int/; 2i #pragma once' >first/stddef.h"
        ),
        format!("{shadow} cstddef >later"),
    ] {
        let sandbox = project();
        sandbox.mkdir("first/stddef.h");
        if change.ends_with("later") {
            sandbox.link("first/cstddef", "$W/later");
        }
        let line = format!("{COMPILE} -w");
        assert_eq!(assert_as_plain(&sandbox, &line, 3).pch, 2, "before {change}");
        sandbox.shell(&change);
        assert_as_plain(&sandbox, &line, 4);
        assert_parts(&sandbox.quiet(&format!("{line} -M")), &[], &["hipshim"]);
        assert_parts(&explained(&sandbox, "-w"), &[], &["the first 3 lines"]);
    }
}

#[test]
fn commands_share_a_header_unless_an_option_reaches_into_it() {
    let sandbox = project();
    let source = format!(
        "#include <cassert>\n#include <cstdint>\n{PRELUDE}__global__ void k(int32_t *x) {{ *x = OWN_VALUE; }}\nvoid f() {{ assert(!OWN_VALUE); }}\n"
    );
    let uses_in = |directory: &str, options: &str| {
        sandbox.write(format!("{directory}/k.cpp"), &source);
        let own = format!(
            "-I$W/{directory} -iquote {directory} -ffile-prefix-map=$W/{directory}=. -DOWN_VALUE={}",
            directory.len()
        );
        assert_as_plain(
            &sandbox,
            &format!("{} {own} {options}", COMPILE.replace("$W/k.cpp", &format!("$W/{directory}/k.cpp"))),
            1,
        )
        .pch
    };
    assert_eq!([uses_in("a", ""), uses_in("bb", ""), uses_in("ccc", "-DTORCH_EXTENSION_NAME=c")], [0, 2, 2]);
    // These reach into the headers. Each result is compared with the plain compile's.
    for options in ["-DNDEBUG", "-Dint_fast8_t=own_fast"] {
        uses_in("a", options);
        assert_eq!([uses_in("bb", options), uses_in("a", "")], [2, 2], "{options}");
    }
    // clang warns of a second definition.
    uses_in("a", "-DTWICE=1 -DTWICE=2");
    sandbox.write("shadows/stdint.h", "#include_next <stdint.h>\nint shadows;\n");
    uses_in("shadows", "");
    assert!(
        results_of(&sandbox, &format!("{} -I$W/shadows -DOWN_VALUE=1", COMPILE.replace("k.cpp", "a/k.cpp")))
            .object
            .contains_str("shadows")
    );
}

#[test]
fn a_macro_that_looks_beside_the_source_is_not_precompiled() {
    let sandbox = project();
    sandbox.write("cfg.h", "");
    for (option, condition) in
        [("-DHAS(x)=__has_include(x)", "HAS(\"cfg.h\")"), ("-DHAS=__has_include(\"cfg.h\")", "HAS")]
    {
        let top = format!("#if {condition}\n#define FOUND 1\n#else\n#define FOUND 2\n#endif\n");
        sandbox.write("k.cpp", format!("{top}{TOP}{KERNEL}int found = FOUND;\n"));
        assert_as_plain(&sandbox, &format!("{COMPILE} '{option}'"), 3);
    }
}

#[test]
fn diagnostics_and_errors_are_the_plain_compiles() {
    let sandbox = project();
    assert_as_plain(&sandbox, COMPILE, 2);
    sandbox.write("k.cpp", format!("{TOP}{KERNEL}int whole = 0.5;\n"));
    assert_eq!(assert_as_plain(&sandbox, COMPILE, 1).pch, 2);
    sandbox.write("k.cpp", format!("{TOP}{KERNEL}char narrow = INT32_MAX;\n"));
    assert_eq!(assert_as_plain(&sandbox, COMPILE, 2).pch, 0);
    sandbox.write("k.cpp", format!("{TOP}{KERNEL}typedef char int32_t;\n"));
    assert_fails_as_plain(&sandbox, COMPILE);
    assert_parts(
        &explained(&sandbox, "-fdelayed-template-parsing"),
        &["-fdelayed-template-parsing is not known to be safe for precompiling"],
        &[],
    );
}

#[test]
fn all_passes_go_without_if_one_reads_a_projects_header() {
    let sandbox = project();
    sandbox.write("first/cerrno", "");
    sandbox.write("k.cpp", format!("#ifdef __HIP_DEVICE_COMPILE__\n#include <cerrno>\n#endif\n{TOP}{KERNEL}"));
    assert_eq!(assert_as_plain(&sandbox, COMPILE, 3).pch, 0);
    assert_parts(&explained(&sandbox, ""), &["first/cerrno is not one of the toolchain's"], &[]);
}

#[test]
fn ccaches_misses_use_a_pch_under_the_same_keys() {
    for jobs in [0, 1] {
        let sandbox = project().with(&format!("HIP_CLANG_LAUNCHER=ccache HIPSHIM_JOBS={jobs}"));
        for edit in 0..3 {
            sandbox.write("k.cpp", format!("{TOP}{KERNEL}int edit{edit};\n"));
            assert_as_plain(&sandbox, COMPILE, 1);
        }
        assert_eq!((counted(&sandbox).pch, ccache_count(&sandbox, "cache_miss")), (4, 3 * (jobs + 1)));
        assert_as_plain(&sandbox.with("HIPSHIM_PCH=0"), COMPILE, 1);
        assert_eq!(ccache_hits(&sandbox), jobs + 1);
    }
}

#[test]
fn cmakes_precompiled_headers_are_read_as_text() {
    let sandbox = project().with("HCC_AMDGPU_TARGET=gfx90a");
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(p CXX)\nadd_library(l STATIC 1.cpp)\n\
                 target_compile_options(l PRIVATE -nogpuinc -nogpulib)\ntarget_precompile_headers(l PRIVATE h.h)\n";
    sandbox.write("CMakeLists.txt", lists);
    sandbox.write("1.cpp", "__global__ void k1() {}\n");
    sandbox.ok("cmake -B build -DCMAKE_CXX_COMPILER=$BUILT/hipcc -DCMAKE_CXX_COMPILER_WORKS=1");
    sandbox.ok("cmake --build build");
    sandbox.assert_kernel("build/libl.a", "k1v", "gfx90a");
}

#[test]
fn a_warning_that_every_source_has_makes_only_two_of_them_compile_twice() {
    let sandbox = project().recent().with("HIPSHIM_REUSE=1 HIPSHIM_STATS=$W/stats");
    // The warning's note points into a precompiled header.
    sandbox.write("h.h", format!("{PRELUDE}inline char narrow() {{ return INT32_MAX; }}\n"));
    for number in 0..5 {
        sandbox.write("k.cpp", format!("{TOP}{KERNEL}int number = {number};\n"));
        assert_eq!(assert_as_plain(&sandbox, COMPILE, 1).pch, 0);
    }
    sandbox.write("k.cpp", [TOP, KERNEL].concat());
    assert_parts(&explained(&sandbox, ""), &["a diagnostic points into the precompiled header"], &[]);
}
