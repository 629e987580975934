//! Checks of real machines' troubles that every real clang must pass.

use serde_json::Value;

use super::real::RDC_LINK;
use super::split::{LIGHT, with_light_sources};
use super::{Sandbox, assert_parts};

const HIPCC: &str = "hipcc -Werror --offload-arch=gfx90a";

/// The default flags of Debian and Ubuntu, Fedora, Arch, Gentoo and conda-forge, for clang on x86-64.
const DISTRIBUTION_FLAGS: [&str; 5] = [
    "-g -O2 -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -ffile-prefix-map=/build=. -flto=auto \
     -fstack-protector-strong -fstack-clash-protection -Wformat -Werror=format-security -fcf-protection \
     -Wdate-time -D_FORTIFY_SOURCE=2",
    "-O2 -fexceptions -g -grecord-gcc-switches -pipe -Wall -Werror=format-security \
     -Wp,-U_FORTIFY_SOURCE,-D_FORTIFY_SOURCE=3 -Wp,-D_GLIBCXX_ASSERTIONS -fstack-protector-strong -m64 \
     -march=x86-64 -mtune=generic -fasynchronous-unwind-tables -fstack-clash-protection -fcf-protection \
     -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer",
    "-march=x86-64 -mtune=generic -O2 -pipe -fno-plt -fexceptions -Wp,-D_FORTIFY_SOURCE=3 -Wformat \
     -Werror=format-security -fstack-clash-protection -fcf-protection -Wp,-D_GLIBCXX_ASSERTIONS",
    "-O2 -pipe -march=native -mfpmath=sse -fstack-protector-strong -fstack-clash-protection -fcf-protection=full",
    "-fvisibility-inlines-hidden -fmessage-length=0 -march=nocona -mtune=haswell -ftree-vectorize -fPIC \
     -fstack-protector-strong -fno-plt -O2 -ffunction-sections -pipe",
];

pub fn assert_host_options_stay_on_the_host(sandbox: &Sandbox, clang: u32) {
    let gpu_code = |options: &str| {
        sandbox.quiet(&format!("{HIPCC} -cuid=same {options} -c k.cpp"));
        sandbox.section("k.o", ".hip_fatbin")
    };
    let plain = gpu_code("");
    let newer = if clang >= 21 { "-mtls-dialect=gnu2" } else { "" };
    for options in [
        "--coverage",
        "-mfpmath=sse -mlong-double-128",
        &format!("-fcf-protection -fzero-call-used-regs=used-gpr {newer}"),
    ] {
        assert!(gpu_code(options) == plain, "{options}");
    }
    assert_parts(&sandbox.quiet("objdump -d k.o"), &["endbr64"], &[]);
    sandbox.quiet(&format!("{HIPCC} -fcf-protection --genco k.cpp -o k.co"));
    sandbox.quiet(&format!("{HIPCC} -fcf-protection --coverage k.cpp plain.c -o app"));
    sandbox.assert_starts("app");
    assert_parts(&sandbox.listing("."), &["k.gcda f"], &[]);

    for flags in DISTRIBUTION_FLAGS {
        sandbox.ok(&format!("hipcc --offload-arch=gfx90a {flags} k.cpp -o app"));
        sandbox.assert_kernel("app", "scale", "gfx90a");
        let main = sandbox.quiet("objdump --disassemble=main app");
        assert_eq!(main.contains("endbr64"), flags.contains("-fcf-protection"), "{flags}");
    }
}

pub fn assert_nvccs_options_are_translated(sandbox: &Sandbox) {
    let ported = "--expt-relaxed-constexpr --extended-lambda -Xcompiler=-fPIC -Xcompiler -fPIC,-Wall";
    sandbox.quiet(&format!("{HIPCC} {ported} -dc caller.cpp"));
    sandbox.quiet(&format!("{HIPCC} {ported} -rdc=true --default-stream per-thread -ftz=true -c callee.cpp"));
    sandbox.quiet("hipcc -Werror -Xcompiler -fPIC -c plain.c");
    sandbox.quiet(&format!(
        "{HIPCC} {ported} -rdc true -Wl,-z,noexecstack caller.o callee.o plain.o -shared -o libboth.so"
    ));
    sandbox.assert_kernel("libboth.so", "caller", "gfx90a");
    let said = sandbox.ok(&format!("{HIPCC} -use_fast_math -lineinfo -arch=sm_80 k.cpp -o app")).stderr;
    assert_eq!(said.lines().count(), 3, "{said}");
    assert!(!sandbox.holds("app", "se_fast_math"));
}

/// `extra` is added to every command.
pub fn assert_no_link_loses_its_kernels(sandbox: &Sandbox, extra: &str) {
    let hipcc = format!("hipcc {extra}");
    sandbox.quiet(&format!("{hipcc} --offload-arch=gfx90a -fPIC -fgpu-rdc -c caller.cpp callee.cpp"));
    sandbox.shell("hipcc -fPIC -c plain.c; mkdir -p lib; ar rcs lib/libgpu.a caller.o callee.o");
    for inputs in ["caller.o callee.o", "lib/libgpu.a", "-Llib -lgpu"] {
        sandbox.quiet(&format!("{hipcc} {RDC_LINK} {inputs} plain.o -o app"));
        sandbox.assert_kernel("app", "caller", "gfx90a");
        sandbox.assert_starts("app");
        sandbox.remove("app");
        let other = format!("{hipcc} {RDC_LINK} --offload-arch=gfx906 {inputs} plain.o -o app");
        sandbox.refused(&other, &["caller.o", "is for gfx906", "only for gfx90a"]);
        for kind in ["", "-shared"] {
            sandbox.refused(&format!("{hipcc} {kind} {inputs} plain.o -o app"), &["caller.o", "-fgpu-rdc"]);
        }
    }
    // The linker takes nothing out of this archive, so nothing is lost.
    sandbox.quiet(&format!("{hipcc} --offload-arch=gfx908 -c k.cpp"));
    sandbox.quiet(&format!("{hipcc} k.o -Llib -lgpu -o app"));
    sandbox.assert_kernel("app", "scale", "gfx908");
}

/// Checks `inspect` against LLVM's own tools of this version.
pub fn assert_inspect_agrees_with_llvm(sandbox: &Sandbox, clang: u32) {
    let sandbox = with_light_sources(sandbox);
    let tools = format!("/usr/lib/llvm-{clang}/bin");
    sandbox.write(
        "lds.cpp",
        "#include <hip/hip_runtime.h>\nnamespace n { template <int N> __global__ void k(int *x) {\n\
            __shared__ int s[N]; volatile int own[99]; s[*x] = own[x[1]]; __syncthreads(); *x = s[x[2]]; }\n\
            template __global__ void k<64>(int *); }\n",
    );
    for compress in ["", "--offload-compress"].into_iter().take(if clang >= 19 { 2 } else { 1 }) {
        sandbox.quiet(&format!("hipcc --offload-arch=gfx906,gfx90a:xnack+ {compress} -fPIC -c lds.cpp"));
        sandbox.write("fatbin", sandbox.section("lds.o", ".hip_fatbin"));
        let inspected = sandbox.inspected("--kernels lds.o");
        let listed = sandbox.quiet(&format!("{tools}/clang-offload-bundler --list --type=o --input=fatbin"));
        let mut ids = Vec::from_iter(listed.lines().filter(|id| id.contains("gfx")));
        ids.sort();
        assert_eq!(ids.len(), inspected["targets"].as_array().unwrap().len());
        for (id, code) in ids.iter().zip(inspected["targets"].as_array().unwrap()) {
            assert!(id.ends_with(&format!("-{}", code["target"].as_str().unwrap())), "{id}: {code}");
            sandbox.quiet(&format!(
                "{tools}/clang-offload-bundler --unbundle --type=o --input=fatbin --targets={id} --output=one.co"
            ));
            assert_eq!(
                (&code["bytes"], &code["compressed"]),
                (&sandbox.bytes("one.co").len().into(), &(!compress.is_empty()).into())
            );
            let notes = sandbox.quiet(&format!("{tools}/llvm-readelf --file-header --notes one.co"));
            let number =
                |key: &str| notes.split_once(key).unwrap().1.split_whitespace().next().unwrap().parse::<u64>().unwrap();
            assert_eq!(code["code_object_version"], number("ABI Version:") + 2);
            let kernel = &code["kernels"][0];
            assert_eq!(kernel["name"], "void n::k<64>(int*)");
            for (ours, theirs) in [
                ("vgprs", ".vgpr_count:"),
                ("sgprs", ".sgpr_count:"),
                ("lds_bytes", ".group_segment_fixed_size:"),
                ("scratch_bytes", ".private_segment_fixed_size:"),
            ] {
                assert!(kernel[ours] == number(theirs) && kernel[ours] != 0, "{ours}: {kernel}");
            }
            assert_eq!(sandbox.inspected("--kernels one.co")["targets"][0]["target"], code["target"]);
        }
        sandbox.quiet(&format!("hipcc {LIGHT} {compress} -fPIC -shared 'my src/kernel.cpp' lds.o -o lib.so"));
        assert_eq!(sandbox.inspected("lib.so")["targets"][0]["count"], 2);
        sandbox.quiet("hipshim inspect --require gfx906 --require gfx90a:xnack+ lib.so");
        assert_parts(
            &sandbox.run("hipshim inspect --require gfx90a:xnack- lib.so").stdout,
            &["1 of its 2 compilation units"],
            &[],
        );
    }
    sandbox.shell(&format!(
        "hipcc {LIGHT} -fgpu-rdc -c 'my src/kernel.cpp'; hipcc -c plain.c; ar rcs both.a plain.o kernel.o"
    ));
    let unlinked = sandbox.inspected("both.a");
    assert_eq!([&unlinked["targets"][1]["target"], &unlinked["targets"][1]["form"]], ["gfx90a", "bitcode"]);
}

/// clang's own choice has no C++ headers here, and the GCC of the version `complete` has.
pub fn assert_takes_a_complete_gcc(given: &Sandbox, complete: u32) {
    given.write("which.cpp", "#include <cmath>\nrelease _GLIBCXX_RELEASE\n");
    let without = given.run(&format!("HIPSHIM_DISABLE=gcc,gcc-headers {HIPCC} -c k.cpp"));
    assert!(!without.status.success() && without.stderr.contains("cmath"), "{}", without.stderr);
    for profile in super::real::PROFILES {
        let sandbox = given.with(&format!("HIPSHIM_PROFILE={profile}"));
        assert_parts(&sandbox.quiet(&format!("{HIPCC} -E which.cpp")), &[&format!("release {complete}\n")], &[]);
        sandbox.quiet(&format!("{HIPCC} -c k.cpp"));
        let linked = sandbox.quiet(&format!("{HIPCC} k.o -o app -Wl,--trace"));
        assert_parts(&linked, &[&format!("/{complete}/libstdc++.so")], &[]);
        sandbox.assert_starts("app");
    }
    let explain = |options: &str| given.quiet(&format!("hipshim explain -- {options} --offload-arch=gfx90a k.cpp"));
    assert_parts(&explain(""), &["the newest GCC that has C++ headers"], &[]);
    given.write("own.cfg", "# The site's choice.\n--gcc-toolchain=/usr\n");
    for own in [
        "--gcc-toolchain=/usr",
        "--gcc-install-dir=/x",
        "--sysroot /",
        "--sysroot=/",
        "-stdlib=libc++",
        "-nostdinc++",
        "--config ./own.cfg",
    ] {
        assert_parts(&explain(own), &[], &[&format!("/{complete} "), "newest GCC"]);
    }
    assert_parts(&given.quiet("HCC_AMDGPU_TARGET=gfx90a hipshim doctor --quick"), &["the program starts"], &["FAILED"]);
}
