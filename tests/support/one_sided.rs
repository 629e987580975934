//! Checks of options and headers that suit only one side, which every real clang must pass.

use super::split::PRELUDE;
use super::{Sandbox, assert_parts};

const HIPCC: &str = "hipcc --offload-arch=gfx90a";

const CHECKED: &str = "__device__ __attribute__((noinline)) int next(int x) { return x + 1; }\n\
                       extern \"C\" __global__ void scale(int *x) { *x = next(*x); }\nint host(int x) { return x + 1; }\n";

const WITH_LIBRARY: &str = r#"#include <hip/hip_runtime.h>
#include <array>
#include <cmath>
#include <new>
extern "C" __global__ void scale(int *x, int **made) {
  const std::array<int, 4> table{{*x, 2, 3, 4}};
  *made = new int(table[x[1]]);
}
#if defined(_GLIBCXX_ASSERTIONS) && !defined(__HIP_DEVICE_COMPILE__)
int host_has_assertions;
#endif
"#;

/// Each option, with a sign of it in the host's code.
const INSTRUMENTATION: [(&str, &str); 6] = [
    ("-fsanitize=undefined", "__ubsan_handle"),
    ("-fprofile-instr-generate", "__llvm_prf_cnts"),
    ("-fprofile-instr-generate -fcoverage-mapping", "__llvm_covmap"),
    ("-fprofile-generate", "__llvm_prf_cnts"),
    ("-fstack-protector-all", "__stack_chk_fail"),
    ("-fcf-protection=full", ".note.gnu.property"),
];

/// The option comes from the command, from each of two variables, and from clang's config file.
pub fn assert_instrumentation_reaches_the_host(sandbox: &Sandbox) {
    sandbox.write("checked.cpp", [PRELUDE, CHECKED].concat());
    let compile = format!("{HIPCC} -nogpuinc -c checked.cpp");
    for (option, sign) in INSTRUMENTATION {
        sandbox.write("own.cfg", option);
        for line in [
            format!("{compile} {option}"),
            format!("'HIPCC_COMPILE_FLAGS_APPEND={option}' {compile}"),
            format!("'CCC_OVERRIDE_OPTIONS=#+{}' {compile}", option.replace(' ', " +")),
            format!("{compile} --config $W/own.cfg"),
        ] {
            sandbox.ok(&line);
            sandbox.assert_kernel("checked.o", "scale", "gfx90a");
            assert!(sandbox.holds("checked.o", sign), "{line}");
        }
        sandbox.ok(&format!("{compile} -fPIC -fgpu-rdc {option}"));
        sandbox.ok(&format!("{HIPCC} -fgpu-rdc {option} -shared checked.o -o libchecked.so"));
        sandbox.assert_kernel("libchecked.so", "scale", "gfx90a");
    }

    sandbox.ok(&format!("{HIPCC} -fprofile-instr-generate -fcoverage-mapping -fsanitize=undefined k.cpp -o app"));
    sandbox.assert_starts("app");
    assert!(!sandbox.bytes("default.profraw").is_empty());
}

pub fn assert_the_cxx_library_works_in_kernels(sandbox: &Sandbox) {
    sandbox.write("library.cpp", WITH_LIBRARY);
    let compile = format!("{HIPCC} -std=c++17 -c library.cpp");
    for assertions in ["-Wp,-D_GLIBCXX_ASSERTIONS", "-D _GLIBCXX_ASSERTIONS=1"] {
        sandbox.quiet(&format!("{compile} -Werror {assertions}"));
        assert!(sandbox.holds("library.o", "host_has_assertions"), "{assertions}");
    }

    let searched = sandbox.ok("g++ -v -E -x c++ /dev/null").stderr;
    let of_library = searched.lines().filter(|line| line.starts_with(" /") && line.contains("/c++/"));
    let of_library = Vec::from_iter(of_library.map(str::trim));
    for line in [
        format!("{compile} -isystem /usr/include"),
        format!("{compile} -isystem {}", of_library.join(" -isystem ")),
        format!("CPLUS_INCLUDE_PATH=/usr/include/:{} {compile}", of_library.join(":")),
    ] {
        sandbox.quiet(&line);
        sandbox.assert_kernel("library.o", "scale", "gfx90a");
    }
}

pub fn assert_options_for_the_gpu_alone_reach_it(sandbox: &Sandbox) {
    let option = "-amdgpu-early-ifcvt=1";
    for spelling in [format!("-mllvm -Xarch_device {option}"), format!("-mllvm={option}")] {
        let jobs = sandbox.ok(&format!("{HIPCC} -### -Xarch_device {spelling} -c k.cpp")).stderr;
        assert_parts(jobs.lines().find(|job| job.contains("-fcuda-is-device")).unwrap(), &[option], &[]);
    }

    sandbox.write("checked.cpp", [PRELUDE, CHECKED].concat());
    sandbox.quiet(&format!("{HIPCC} -nogpuinc --cuda-device-only -emit-llvm -c checked.cpp -o k.bc"));
    sandbox.ok("hipcc -target amdgcn-amd-amdhsa -mcpu=gfx90a -c k.bc -o k.co");
    assert!(sandbox.holds("k.co", "scale.kd"));
}

pub fn assert_both_sides_have_the_same_macros(sandbox: &Sandbox) {
    sandbox.write("empty.cpp", "");
    for options in [
        "-Wp,-D_GLIBCXX_ASSERTIONS -fstack-protector-strong",
        "-D_LIBCPP_ENABLE_ASSERTIONS=1 -fstack-protector-all -fstack-protector",
        "-D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_DEBUG -fstack-protector-all -fno-stack-protector",
        "-fprofile-generate",
    ] {
        let [host, gpu] = ["host", "device"].map(|side| {
            let line = format!("{HIPCC} -nogpuinc {options} --cuda-{side}-only -dM -E empty.cpp");
            let macros = sandbox.ok(&line).stdout;
            let is_watched =
                |line: &&str| ["_GLIBCXX_A", "_LIBCPP_", "__SSP", "_PROFILE_"].iter().any(|part| line.contains(part));
            let is_users = |line: &&str| !line.contains("VERBOSE_ABORT");
            Vec::from_iter(macros.lines().filter(is_watched).filter(is_users).map(String::from))
        });
        assert_eq!(host, gpu, "{options}");
    }
}

pub fn assert_checks_that_do_not_trap_stay_on_the_host(sandbox: &Sandbox) {
    sandbox.write("checked.cpp", [PRELUDE, "__global__ void k(unsigned *x) { *x += x[1]; }\n"].concat());
    for options in ["-fsanitize=undefined,integer", "-fsanitize=undefined -fno-sanitize-trap=null"] {
        sandbox.ok(&format!("{HIPCC} -nogpuinc -fsanitize-trap=undefined {options} -c checked.cpp"));
    }
}
