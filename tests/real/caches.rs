//! The real ccache, sccache and Redis. After each change, the cached object must equal an uncached one.

use crate::support::caches::{
    assert_caches_follow_embedded_files, assert_caches_follow_openmps_gpu_side, assert_caches_follow_the_gpu_side,
    ccache_count, ccache_hits,
};
use crate::support::real::{self, RDC_LINK};
use crate::support::servers::{Server, free_port, listens, sccache_hits};
use crate::support::split::PRELUDE;
use crate::support::toolchain::NEW_DRIVER;
use crate::support::{Sandbox, assert_parts};

const COMPILE: &str = "hipcc -Werror -c k.cpp -o k.o -MD";

/// It calls the device libraries.
const KERNEL: &str = r#"#ifdef __HIP_DEVICE_COMPILE__
#include "device.h"
#else
#define FACTOR 0
#endif
#ifndef NAME
#define NAME scale
#endif
extern "C" __device__ float __ocml_sin_f32(float);
__device__ __attribute__((noinline)) float helper(float x) { return __ocml_sin_f32(x) * FACTOR; }
extern "C" __global__ void NAME(float *x) { *x = helper(*x); }
"#;

struct Cached {
    sandbox: Sandbox,
    sccache: Option<Server>,
}

impl Cached {
    /// A kernel that takes `FACTOR` from a header which only GPU code includes.
    fn sources() -> Sandbox {
        let sandbox = Sandbox::tiny().with("HCC_AMDGPU_TARGET=gfx90a HIPCC_COMPILE_FLAGS_APPEND=-nogpuinc");
        sandbox.write("k.cpp", [PRELUDE, KERNEL].concat());
        sandbox.write("device.h", "#define FACTOR 3\n");
        // A cache's direct mode ignores files that were written a moment ago.
        sandbox.shell("touch -d '1 hour ago' k.cpp device.h");
        sandbox
    }

    fn ccache() -> Self {
        let sandbox =
            Self::sources().with("HIP_CLANG_LAUNCHER=ccache CCACHE_DIR=$W/ccache CCACHE_SLOPPINESS=include_file_ctime");
        sandbox.write("ccache/ccache.conf", "depend_mode = true\n");
        Self { sandbox, sccache: None }
    }

    fn sccache() -> Self {
        let (server, sandbox) = Server::sccache(&Self::sources());
        Self { sandbox, sccache: Some(server) }
    }

    fn hits(&self) -> u64 {
        match self.sccache {
            Some(_) => sccache_hits(&self.sandbox),
            None => ccache_hits(&self.sandbox),
        }
    }

    /// The object under these variables, which equals the uncached one and is a hit the second time.
    #[track_caller]
    fn object(&self, variables: &str) -> Vec<u8> {
        let sandbox = self.sandbox.with(variables);
        let build = |sandbox: &Sandbox| {
            sandbox.quiet(COMPILE);
            let object = sandbox.bytes("k.o");
            sandbox.remove("k.o");
            object
        };
        let uncached = build(&sandbox.with("HIP_CLANG_LAUNCHER"));
        let first = build(&sandbox);
        let hits = self.hits();
        assert!(first == uncached && build(&sandbox) == uncached, "stale with {variables:?}");
        assert_eq!(self.hits(), hits + 1, "no hit with {variables:?}");
        uncached
    }

    fn assert_follows_every_change(&self) {
        let sandbox = &self.sandbox;
        sandbox.write(
            "site.toml",
            "[[rule]]\nname = 'rename'\nflags = ['-DNAME=other']\nwhen = ['compiles-hip']\nwhy = 'A test.'\n",
        );
        let first = self.object("");
        for change in [
            "HCC_AMDGPU_TARGET=gfx906",
            "HIPSHIM_PROFILE=stock",
            "HIPSHIM_PROFILE=tensile",
            "HIPSHIM_FLAGSET=$W/site.toml",
        ] {
            assert!(self.object(change) != first, "{change} changes nothing");
        }
        sandbox.write("device.h", "#define FACTOR 55\n");
        assert!(self.object("") != first);

        sandbox.shell("cp -RL /usr/lib/*-linux-gnu/amdgcn/bitcode bitcode");
        let before = self.object("DEVICE_LIB_PATH=$W/bitcode");
        sandbox.shell("cp bitcode/oclc_finite_only_on.bc bitcode/oclc_finite_only_off.bc");
        sandbox.shell("cp bitcode/oclc_isa_version_803.bc bitcode/oclc_isa_version_90a.bc");
        assert!(self.object("DEVICE_LIB_PATH=$W/bitcode") != before);
    }

    /// An `amdclang++` that starts the clang beside it, which reads a config file beside itself.
    fn assert_sees_behind_amdclang(&self) {
        let sandbox = &self.sandbox;
        let clang = |flag: &str| format!("exec /usr/bin/clang++-15 @$W/llvm/clang++.cfg {flag} \"$@\"");
        sandbox.script("llvm/amdclang++", "exec $W/llvm/clang++ \"$@\"");
        sandbox.script("llvm/clang++", &clang(""));
        sandbox.write("llvm/clang++.cfg", sandbox.expand("@$W/llvm/rocm.cfg\n"));
        sandbox.write("llvm/rocm.cfg", "");
        let first = self.object("HIP_CLANG_PATH=$W/llvm");
        sandbox.write("llvm/rocm.cfg", "-fno-ident\n");
        let second = self.object("HIP_CLANG_PATH=$W/llvm");
        sandbox.script("llvm/clang++", &clang("-ffunction-sections"));
        assert!(first != second && self.object("HIP_CLANG_PATH=$W/llvm") != second);
    }

    /// Only clang knows which headers `ROCM_PATH` leads to: the command stays the same.
    fn assert_follows_rocm_path(&self) {
        self.sandbox.write("k.cpp", "#include <hip/which.h>\nint which = WHICH;\n");
        let objects = ["1", "2"].map(|root| {
            self.sandbox.add_hip(root, "6.2");
            self.sandbox.write(format!("{root}/include/hip/which.h"), format!("#define WHICH {root}\n"));
            self.sandbox.shell(&format!(
                "mkdir {root}/amdgcn; ln -s /usr/lib/*-linux-gnu/amdgcn/bitcode {root}/amdgcn
                 mkdir {root}/bin; cp {root}/share/hip/version {root}/bin/.hipVersion
                 touch -d '1 hour ago' k.cpp {root}/include/hip/*"
            ));
            let settings = "HIP_CLANG_PATH=/usr/lib/llvm-15/bin HIPSHIM_PROFILE=stock HIPCC_COMPILE_FLAGS_APPEND";
            self.object(&format!("ROCM_PATH=$W/{root} {settings}"))
        });
        assert!(objects[0] != objects[1]);
    }

    fn assert_keeps_one_sides_options_on_it(&self) {
        let sandbox = self.sandbox.with("HIPSHIM_PROFILE=stock");
        for options in ["-Xarch_device -DNAME=one", "-Xarch_device -DNAME=two -g0", "-Xarch_device -Inowhere"] {
            let build = |sandbox: &Sandbox| {
                sandbox.quiet(&format!("{COMPILE} {options}"));
                sandbox.bytes("k.o")
            };
            assert!(build(&sandbox) == build(&sandbox.with("HIP_CLANG_LAUNCHER")), "{options}");
        }
    }

    /// clang names a unit's private GPU symbols by a hash of its command, output included.
    fn assert_keeps_rdc_objects_apart(&self) {
        let sandbox = self.sandbox.with("HIPCC_COMPILE_FLAGS_APPEND");
        sandbox.write("k.cpp", real::KERNEL);
        let build = || {
            sandbox.quiet("hipcc -fgpu-rdc -c unit.cpp -o one.o");
            sandbox.quiet("hipcc -fgpu-rdc -c unit.cpp -o two.o");
            assert!(sandbox.bytes("one.o") != sandbox.bytes("two.o"));
        };
        build();
        let hits = self.hits();
        build();
        assert_eq!(self.hits(), hits + 2);
        sandbox.quiet("hipcc -fgpu-rdc -c k.cpp");
        sandbox.quiet(&format!("hipcc {RDC_LINK} one.o two.o k.o -o app"));
        sandbox.assert_starts("app");
    }
}

macro_rules! with_each_engine {
    ($($check:ident),*) => {$(
        mod $check {
            #[test]
            fn ccache() {
                super::Cached::ccache().$check();
            }

            #[test]
            fn sccache() {
                super::Cached::sccache().$check();
            }
        }
    )*};
}

with_each_engine!(
    assert_follows_every_change,
    assert_sees_behind_amdclang,
    assert_follows_rocm_path,
    assert_keeps_one_sides_options_on_it,
    assert_keeps_rdc_objects_apart
);

#[test]
fn both_caches_follow_a_file_that_a_header_embeds() {
    for driver in ["", NEW_DRIVER] {
        assert_caches_follow_embedded_files(&Sandbox::new().recent(), driver);
    }
}

#[test]
fn sccache_gives_each_build_directory_its_own_headers() {
    let (_server, launcher) = Server::sccache(&Sandbox::new());
    let script = launcher.with("HIP_CLANG_LAUNCHER").with_clang_script("exec $TOOLS/venv/bin/sccache $CLANG \"$@\"");
    launcher.write("k.cpp", "#include <config.h>\n");
    launcher.write("empty.cpp", "");
    for name in ["first", "second"] {
        launcher.write(format!("{name}/config.h"), format!("char name[] = \"the {name} directory\";\n"));
    }
    // Direct mode ignores files that have changed in this very second.
    std::thread::sleep(std::time::Duration::from_secs(1));
    for sandbox in [&launcher, &script] {
        for rest in ["-I. $W/k.cpp", "-I. ../k.cpp", "-include config.h $W/empty.cpp"] {
            for name in ["first", "second"] {
                sandbox
                    .quiet(&format!("env -C {name} hipcc -nogpuinc -nogpulib --offload-arch=gfx90a -c {rest} -o k.o"));
                assert!(sandbox.holds(&format!("{name}/k.o"), &format!("the {name} directory")), "{rest}");
            }
        }
    }
}

#[test]
fn both_caches_follow_the_gpu_side() {
    assert_caches_follow_the_gpu_side(&Sandbox::tiny(), "");
}

#[test]
fn both_caches_follow_openmps_gpu_side() {
    let by_triple = "-fopenmp-targets=amdgcn-amd-amdhsa -Xopenmp-target -march=gfx90a";
    for targets in ["--offload-arch=gfx90a", by_triple] {
        assert_caches_follow_openmps_gpu_side(&Sandbox::tiny(), targets);
    }
}

#[test]
fn only_compiles_that_offload_without_hip_bypass_the_cache() {
    let sandbox = Cached::ccache().sandbox;
    for (variables, options, is_cached) in [
        ("", "-fopenmp --offload-arch=gfx90a k.cpp", true),
        ("", "-fopenmp a.c", true),
        ("", "a.cu", true),
        ("", "-fopenmp=libomp --offload-arch=gfx90a a.c", false),
        ("", "-fopenmp --offload-targets=amdgcn-amd-amdhsa a.c", false),
        ("", "-fopenmp -fopenmp-targets=amdgcn-amd-amdhsa k.cpp", false),
        ("", "-x cuda k.cpp", false),
        ("HIP_COMPILE_CXX_AS_HIP=0", "a.cu", false),
    ] {
        let line = format!("{variables} hipshim explain -- -c {options}");
        let report = sandbox.ok(&line).stdout;
        assert_eq!(report.contains("/ccache "), is_cached, "{line}: {report}");
        assert_eq!(report.contains("bypassed"), !is_cached, "{line}: {report}");
    }
}

#[test]
fn ccache_never_compiles_the_preprocessed_text() {
    let sandbox = Cached::ccache().sandbox.with("CCACHE_NOCPP2=1");
    sandbox.quiet("hipcc --genco -c k.cpp -o k.co");
    sandbox.assert_kernel("k.co", "scale", "gfx90a");
}

#[test]
fn sccache_gets_the_half_switch_of_tensile_and_tells_it_from_none() {
    let cached = Cached::sccache();
    let sandbox = cached.sandbox.with("HIPSHIM_PROFILE=tensile");
    sandbox.write("k.cpp", "__fp16 same(__fp16 x) { return x; }\n");
    cached.object("HIPSHIM_PROFILE=tensile");
    assert_parts(&sandbox.run(&format!("HIPSHIM_DISABLE=half-arguments {COMPILE}")).stderr, &["__fp16 type"], &[]);
}

#[test]
fn the_users_own_ccache_settings_stay() {
    let cached = Cached::ccache();
    let sandbox = &cached.sandbox;
    sandbox.write("ccache/ccache.conf", sandbox.expand("extra_files_to_hash = $W/mine\n"));
    for (contents, hits) in [("one", 0), ("one", 1), ("two", 1)] {
        sandbox.write("mine", contents);
        sandbox.quiet(COMPILE);
        assert_eq!(cached.hits(), hits);
    }
}

#[test]
fn compression_is_cached_only_where_that_is_safe() {
    let sandbox = Sandbox::mock("7.0");
    let line = "hipcc -c --offload-arch=gfx90a --offload-compress k.cpp";
    for (version, program) in [("4.7.5", "$W/rocm/lib/llvm/bin/amdclang++"), ("4.11.2", "$W/bin/ccache")] {
        sandbox.add_recorder("bin/ccache", &format!("ccache version {version}"));
        assert!(sandbox.call(&format!("HIP_CLANG_LAUNCHER=ccache {line}")).starts_with(program));
    }
    sandbox.script("bin/sccache", "echo $SCCACHE_DIRECT");
    assert_eq!(sandbox.quiet(&format!("HIP_CLANG_LAUNCHER=sccache {line}")), "false\n");
}

#[test]
fn a_second_checkout_hits_in_redis_and_builds_without_it() {
    let sandbox = Cached::sources();
    let port = free_port();
    let line = format!("redis-server --bind 127.0.0.1 --port {port} --save ''");
    let redis = Server::start(&sandbox, &line, || listens(port));
    let sandbox = sandbox.with(&format!("HIP_CLANG_LAUNCHER=ccache CCACHE_REMOTE_STORAGE=redis://127.0.0.1:{port}"));
    let checkout = |name: &str| {
        let own = sandbox.with(&format!("CCACHE_DIR=$W/{name}.cache CCACHE_BASEDIR=$W/{name}"));
        let compile = format!("hipcc -c $W/{name}/k.cpp -o k.o; hipcc -fgpu-rdc -c $W/{name}/k.cpp -o rdc.o");
        own.shell(&format!("mkdir {name}; cp -p k.cpp device.h {name}; cd {name}; {compile}"));
        own.assert_kernel(&format!("{name}/k.o"), "scale", "gfx90a");
        (ccache_count(&own, "cache_miss"), own.bytes(&format!("{name}/k.o")))
    };
    let first = checkout("first");
    let second = checkout("second");
    assert!((first.0, second.0) == (2, 0) && first.1 == second.1, "misses: {} and {}", first.0, second.0);
    drop(redis);
    assert_eq!(checkout("third").0, 2);
}

/// ccache in front of an `amdclang++` that starts `clang++`, which starts `clang-15`, as in a wheel.
fn behind_two_starters() -> Cached {
    let mut cached = Cached::ccache();
    cached.sandbox = cached.sandbox.with("HIP_CLANG_PATH=$W/llvm/bin HIPCC_COMPILE_FLAGS_APPEND");
    cached.sandbox.link("llvm/lib", "/usr/lib/llvm-15/lib");
    cached.sandbox.script("llvm/bin/amdclang++", "exec $W/llvm/bin/clang++ \"$@\"");
    cached.sandbox.script("llvm/bin/clang++", "exec $W/llvm/bin/clang-15 \"$@\"");
    cached.sandbox.script("llvm/bin/clang-15", "exec /usr/bin/clang++-15 \"$@\"");
    cached
}

#[test]
fn a_changed_plugin_is_a_miss_behind_amdclang() {
    let cached = behind_two_starters();
    for age in [1, 2] {
        let plugin =
            format!("echo 'int version = {age};' | cc -shared -x c - -o p.so; touch -d '{age} hours ago' p.so");
        cached.sandbox.shell(&format!("{plugin}; hipcc -fplugin=./p.so -c plain.c; hipcc -fplugin=./p.so -c plain.c"));
        assert_eq!(cached.hits(), age);
    }
}

#[test]
fn a_changed_clang_is_a_miss_under_every_compiler_check() {
    for check in ["mtime", "content", "'sha256sum %compiler%'", "'%compiler% --version'"] {
        let cached = behind_two_starters();
        let sandbox = cached.sandbox.with(&format!("CCACHE_COMPILERCHECK={check}"));
        sandbox.shell("hipcc -c plain.c; hipcc -c plain.c");
        sandbox.script("llvm/bin/clang-15", "exec /usr/bin/clang++-15 -Dplain=changed \"$@\"");
        sandbox.quiet("hipcc -c plain.c");
        assert!(sandbox.holds("plain.o", "changed") && cached.hits() == 1, "{check}");
    }
}
