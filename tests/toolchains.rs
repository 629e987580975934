//! Every real toolchain that `scripts/test-toolchains` sets up.
#![allow(clippy::disallowed_methods, reason = "the rule is for the product")]

mod support;

use std::collections::BTreeSet;

use support::real::PROFILES;
use support::recordings;
use support::servers::{Server, sccache_stats};
use support::{Sandbox, assert_parts};

const CMAKE_4: &str = "$TOOLS/cmake4/bin/cmake";

/// A clang in a Debian root.
struct Toolchain {
    suite: &'static str,
    clang: u32,
    variables: &'static str,
    gpus: &'static str,
    /// The option that chooses the offload driver which is not this clang's default.
    other_driver: Option<&'static str>,
}

const NEWER_GPUS: &str = "gfx1100 gfx90a gfx942";
const CLANG_15: Toolchain = Toolchain {
    suite: "bookworm",
    clang: 15,
    variables: "",
    gpus: "gfx906 gfx90a",
    other_driver: None,
};
const CLANG_17: Toolchain = Toolchain {
    suite: "trixie",
    clang: 17,
    gpus: NEWER_GPUS,
    ..CLANG_15
};
const CLANG_21: Toolchain = Toolchain {
    suite: "forky",
    clang: 21,
    other_driver: Some("--offload-new-driver"),
    ..CLANG_17
};
const CLANG_22: Toolchain = Toolchain {
    suite: "sid",
    clang: 22,
    ..CLANG_21
};
const CLANG_23: Toolchain = Toolchain {
    clang: 23,
    variables: "HIP_CLANG_PATH=/usr/lib/llvm-23/bin DEVICE_LIB_PATH=/usr/lib/llvm-22/lib/clang/22/amdgcn/bitcode",
    other_driver: Some("--no-offload-new-driver"),
    ..CLANG_22
};

impl Toolchain {
    fn enter(&self) -> Sandbox {
        Sandbox::real()
            .inside(&format!("$TOOLS/{}", self.suite))
            .with(self.variables)
    }

    fn drivers(&self) -> impl Iterator<Item = &str> {
        [""].into_iter().chain(self.other_driver)
    }

    fn builds_everything(&self) {
        let inside = self.enter();
        assert_parts(
            &inside.quiet("hipcc --version"),
            &[&format!("clang version {}.", self.clang)],
            &[],
        );
        for profile in PROFILES {
            inside.assert_builds_everything(profile, self.gpus);
        }
        inside.quiet("ROCM_PATH=/usr HIP_CLANG_HCC_COMPAT_MODE=1 HIPSHIM_DEVICE_OPT=1 hipcc -Werror -O0 --offload-arch=gfx90a -c k.cpp");
        inside.assert_kernel("k.o", "scale", "gfx90a");
        assert_parts(
            &inside.quiet("hipshim doctor"),
            &[&format!("clang {}", self.clang)],
            &["FAILED"],
        );
        inside.shell("hipshim prefix shim; . shim/activate.sh; hipcc -Werror --offload-arch=gfx908 k.cpp -o app");
        inside.assert_kernel("app", "scale", "gfx908");
    }

    fn host_options_stay_on_the_host(&self) {
        self.enter()
            .assert_host_options_stay_on_the_host(self.clang);
    }

    fn nvccs_options_are_translated(&self) {
        self.enter().assert_nvccs_options_are_translated();
    }

    fn no_link_loses_its_kernels(&self) {
        self.drivers()
            .for_each(|driver| self.enter().assert_no_link_loses_its_kernels(driver));
    }

    fn inspect_agrees_with_llvm(&self) {
        self.enter().assert_inspect_agrees_with_llvm(self.clang);
    }

    fn cmake_follows_the_site(&self) {
        self.enter().assert_cmake_follows_the_site();
    }

    fn options_keep_their_values(&self) {
        self.enter().assert_options_keep_their_values();
    }

    fn split_outputs_equal_the_unsplit_ones(&self) {
        self.drivers()
            .for_each(|driver| self.enter().assert_split_equals_whole(driver, None));
    }

    fn split_outputs_through_ccache_equal_the_unsplit_ones(&self) {
        self.drivers().for_each(|driver| {
            self.enter()
                .assert_split_equals_whole(driver, Some("ccache"))
        });
    }

    fn split_programs_equal_the_unsplit_ones(&self) {
        self.drivers()
            .for_each(|driver| self.enter().assert_split_programs_equal_whole(driver));
    }

    fn split_targets_are_cached_apart_with_their_headers(&self) {
        self.enter().assert_targets_are_cached_apart("");
        self.enter().assert_gpu_headers_are_dependencies("");
    }
}

/// Makes a test of each check for each toolchain.
macro_rules! with_each_clang {
    ($($check:ident),* $(,)?) => {$(
        mod $check {
            with_each_clang!(@test $check: clang_15 CLANG_15, clang_17 CLANG_17, clang_21 CLANG_21, clang_22 CLANG_22, clang_23 CLANG_23);
        }
    )*};
    (@test $check:ident: $($name:ident $toolchain:ident),*) => {$(
        #[test]
        fn $name() {
            super::$toolchain.$check();
        }
    )*};
}

with_each_clang!(
    builds_everything,
    host_options_stay_on_the_host,
    nvccs_options_are_translated,
    no_link_loses_its_kernels,
    inspect_agrees_with_llvm,
    cmake_follows_the_site,
    options_keep_their_values,
    split_outputs_equal_the_unsplit_ones,
    split_outputs_through_ccache_equal_the_unsplit_ones,
    split_programs_equal_the_unsplit_ones,
    split_targets_are_cached_apart_with_their_headers,
);

/// Debian's hipcc takes `/usr` for the HIP root whatever it is told, and so its version and its headers too.
fn without_debians_changes(mut result: serde_json::Value) -> String {
    if result["stdout"]
        .as_str()
        .is_some_and(|text| text.contains("7.2."))
    {
        result["stdout"].take();
    }
    result
        .to_string()
        .replace(r#""-isystem","/usr/include","#, "")
}

#[test]
fn stock_runs_what_amds_hipcc_7_2_runs() {
    let sandbox = recordings::installations("7.2");
    // Debian has patched the place where it looks for clang.
    sandbox.link("rocm/lib/llvm-22", "llvm");
    let in_sid = sandbox.entered_through(
        "/usr/bin/bwrap --ro-bind $TOOLS/sid / --dev /dev --proc /proc --tmpfs /tmp --bind $W $W",
    );
    let mut differences = Vec::new();
    for case in recordings::cases("7.1")
        .iter()
        .filter(|case| case["tool"] == "hipcc")
    {
        let amds = recordings::replay(&in_sid, "/usr/bin".as_ref(), case);
        let ours = recordings::replay(&sandbox, support::built(), case);
        if without_debians_changes(amds.clone()) != without_debians_changes(ours.clone()) {
            differences.push(format!("{}\n  AMD's {amds}\n  ours  {ours}", case["id"]));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn the_static_aarch64_build_replays_the_recordings() {
    recordings::assert_all_match(|_, sandbox| {
        (
            sandbox.entered_through("/usr/bin/qemu-aarch64"),
            support::tools().join("aarch64/bin"),
        )
    });
}

#[test]
fn both_caches_give_the_compilers_own_object_with_the_new_offload_driver() {
    let sandbox = CLANG_23.enter();
    let compile = "hipcc --offload-arch=gfx906,gfx90a -cuid=same -c k.cpp";
    sandbox.shell(&format!(
        "touch -d '1 hour ago' k.cpp; {compile} -o plain.o"
    ));
    sandbox.program(
        "sccache",
        sandbox.bytes(&sandbox.expand("$TOOLS/venv/bin/sccache")),
    );
    for (cache, hits) in [
        (
            "ccache",
            "ccache --print-stats | grep -P '^direct_cache_hit\\t1$'",
        ),
        (
            "$W/sccache",
            "$W/sccache --show-stats | grep -E '^Cache hits +1$'",
        ),
    ] {
        // One shell runs all of it, so that sccache's server ends inside the root.
        let twice = format!("for n in 1 2; do rm -f k.o; {compile} -o k.o; cmp k.o plain.o; done");
        sandbox
            .with(&format!(
                "HIP_CLANG_LAUNCHER={cache} SCCACHE_SERVER_UDS=$W/socket"
            ))
            .shell(&format!(
                "trap '$W/sccache --stop-server || :' EXIT; {twice}; {hits}"
            ));
    }
}

#[test]
fn projects_leave_hipcc_on_clang_21() {
    CLANG_21.enter().assert_a_cmake_project_leaves_hipcc();
    CLANG_21.enter().assert_a_make_project_leaves_hipcc();
}

#[test]
fn compare_looks_into_the_linker_wrappers_arguments() {
    let inside = CLANG_23.enter();
    inside.quiet("hipcc --offload-arch=gfx90a -fgpu-rdc -c k.cpp");
    let page = inside.quiet("hipshim compare -- --offload-arch=gfx90a -fgpu-rdc k.o");
    assert_parts(
        &page,
        &["link", "--device-compiler=amdgcn-amd-amdhsa=-O3"],
        &[],
    );
}

#[test]
fn the_newest_complete_gcc_is_taken_in_a_root_with_two() {
    for (suite, complete) in [("bookworm", 11), ("trixie", 13)] {
        let inside = Sandbox::real().inside(&format!("$TOOLS/{suite}-two-gccs"));
        inside.assert_takes_a_complete_gcc(complete);
        let without_any = inside
            .hiding("/usr/include/c++")
            .run("hipshim doctor")
            .stdout;
        assert_parts(
            &without_any,
            &[
                "has no C++ headers",
                &format!("install g++-{}", complete + 1),
            ],
            &["cmath"],
        );
    }
}

#[test]
fn inspect_agrees_with_llvm_on_debians_rocrand() {
    let inside = CLANG_15.enter();
    let library = inside
        .shell("ls /usr/lib/*-linux-gnu/librocrand.so.*.*")
        .stdout;
    inside.write("fatbin", inside.section(library.trim(), ".hip_fatbin"));
    let listed =
        inside.quiet("/usr/lib/llvm-15/bin/clang-offload-bundler --list --type=o --input=fatbin");
    let theirs = BTreeSet::from_iter(listed.lines().filter_map(|id| Some(&id[id.find("gfx")?..])));
    let inspected = inside.inspected(&format!("--kernels {library}"));
    let targets = inspected["targets"].as_array().unwrap();
    assert_eq!(
        BTreeSet::from_iter(targets.iter().map(|code| code["target"].as_str().unwrap())),
        theirs
    );
    assert!(theirs.len() > 5 && targets[0]["kernels"].to_string().contains("rocrand"));
}

#[test]
fn an_empty_word_in_a_response_file_is_read_as_the_compiler_reads_it() {
    for (toolchain, keeps_it) in [(CLANG_22, false), (CLANG_23, true)] {
        let inside = toolchain.enter();
        inside.write("f.rsp", "-c -MD -MT \"\" k.cpp");
        let clang = format!("/usr/lib/llvm-{}/bin/clang++", toolchain.clang);
        assert_eq!(
            inside
                .run(&format!("{clang} -### @f.rsp"))
                .stderr
                .contains("'-MT k.cpp'"),
            !keeps_it
        );
        assert_eq!(
            inside
                .run("hipcc --offload-arch=gfx90a @f.rsp")
                .status
                .success(),
            keeps_it
        );
        assert!(!keeps_it || inside.gpus_in("k.o") == "gfx90a");
    }
}

#[test]
fn the_versioned_roots_under_opt_come_before_the_distributions() {
    let sandbox = Sandbox::real();
    for (root, release) in [
        ("rocm/core-7.14", "7.14"),
        ("rocm-7.2.0", "7.2"),
        ("rocm/core-10.0", "7.15"),
        ("rocm/core-7.9", "7.9"),
    ] {
        sandbox.add_rocm(&format!("opt/{root}"), release);
    }
    sandbox.write("opt/rocm/core-10.0/.info/version", "10.0.0\n");
    let inside = sandbox
        .inside("$TOOLS/trixie")
        .mounting("$W/opt", "/opt")
        .with("MOCK_LOG=$W/log");
    let report = inside.run("hipshim doctor").stdout;
    assert_parts(
        &report,
        &[
            "/opt/rocm/core-10.0  ROCm 10.0, HIP 7.15.1  used: the newest under /opt",
            "/usr  ",
        ],
        &[],
    );
    for root in [
        "rocm/core-10.0",
        "rocm/core-7.14",
        "rocm/core-7.9",
        "rocm-7.2.0",
    ] {
        assert_eq!(inside.quiet("hipconfig --rocmpath"), format!("/opt/{root}"));
        sandbox.remove(&format!("opt/{root}"));
    }
    assert_eq!(inside.quiet("hipconfig --rocmpath"), "/usr");

    sandbox.add_hip("local/lib/python3.13/dist-packages/_rocm_sdk_core", "7.14");
    let with_wheel = inside
        .mounting("$W/local", "/usr/local")
        .with("PATH=/mnt:/usr/local/bin:/usr/bin");
    assert!(
        with_wheel
            .quiet("hipconfig --path")
            .ends_with("dist-packages/_rocm_sdk_core")
    );
}

/// conda's runtime needs conda's C++ library, which is in the tree's `lib`.
fn in_rocm_tree() -> Sandbox {
    Sandbox::real().with(
        "ROCM_PATH=$TOOLS/opt-rocm 'HIPCC_LINK_FLAGS_APPEND=-L$TOOLS/opt-rocm/lib -Wl,-rpath,$TOOLS/conda-rocm/lib'",
    )
}

#[test]
fn a_tree_like_opt_rocm_is_entered_through_amdclang() {
    let sandbox = in_rocm_tree();
    assert_parts(
        &sandbox.quiet("hipshim explain --command -- --version"),
        &["opt-rocm/bin/amdclang++"],
        &[],
    );
    for profile in PROFILES {
        sandbox.assert_builds_everything(profile, "gfx1100 gfx90a gfx942");
    }
}

#[test]
fn the_trees_headers_win_over_the_distributions_outside_stock() {
    let sandbox = in_rocm_tree();
    sandbox.write(
        "which.cpp",
        "#include <hip/hip_version.h>\nmajor HIP_VERSION_MAJOR\n",
    );
    for (profile, major) in [("stock", "major 5"), ("compat", "major 6")] {
        let line = format!(
            "HIPSHIM_PROFILE={profile} hipcc --offload-arch=gfx90a --cuda-host-only -E which.cpp"
        );
        assert_parts(&sandbox.quiet(&line), &[major], &[]);
    }
}

#[test]
fn cxx_20_builds_under_ninja_with_and_without_the_scanner() {
    let sandbox = in_rocm_tree().with("HCC_AMDGPU_TARGET=gfx942");
    let project = "cmake_minimum_required(VERSION 3.28)\nproject(p CXX)\nset(CMAKE_CXX_STANDARD 20)\nadd_executable(app k.cpp)\n";
    sandbox.write("CMakeLists.txt", project);
    // The scanner finds this header only if it gets the flags that hipcc adds.
    sandbox.write(
        "k.cpp",
        format!("#include <injected.h>\n{}", sandbox.text("k.cpp")),
    );
    sandbox.write("headers/injected.h", "");
    let sandbox = sandbox.with("HIPCC_COMPILE_FLAGS_APPEND=-I$W/headers");
    sandbox.quiet("hipshim prefix shim");
    for (build, options, scans) in [
        (
            "plain",
            "-DCMAKE_CXX_COMPILER=$BUILT/hipcc -DCMAKE_CXX_SCAN_FOR_MODULES=OFF",
            false,
        ),
        ("toolchain", "--toolchain $W/shim/toolchain.cmake", false),
        ("scanned", "-DCMAKE_CXX_COMPILER=$W/shim/bin/hipcc", true),
    ] {
        sandbox.ok(&format!("{CMAKE_4} -GNinja -B {build} {options}"));
        assert_eq!(
            sandbox
                .ok(&format!("{CMAKE_4} --build {build}"))
                .stdout
                .contains("Scanning"),
            scans
        );
        sandbox.assert_kernel(&format!("{build}/app"), "scale", "gfx942");
        sandbox.assert_starts(&format!("{build}/app"));
    }
}

#[test]
fn two_cached_objects_from_one_source_link_under_clang_19() {
    let sandbox = in_rocm_tree().with("HCC_AMDGPU_TARGET=gfx90a");
    let (_server, sccache) = Server::sccache(&sandbox);
    let build = "for n in 1 2 1 2; do hipcc -fPIC -c unit.cpp -o $n.o; done; hipcc -shared 1.o 2.o -o both.so";
    sccache.shell(build);
    assert_eq!(sccache_stats(&sccache)["cache_hits"]["counts"]["HIP"], 2);
    for (name, ccache) in [
        ("debians", "/usr/bin/ccache"),
        ("newest", "$TOOLS/cmake4/bin/ccache"),
    ] {
        let cached = sandbox.with(&format!("HIP_CLANG_LAUNCHER={ccache} CCACHE_DIR=$W/{name}"));
        cached.shell(build);
        assert_parts(
            &cached.quiet(&format!("{ccache} --print-stats")),
            &["\ncache_miss\t2\n"],
            &[],
        );
    }
}

#[test]
fn nvcc_compiles_and_links_a_hip_program() {
    // Debian 13's headers are the only ones at hand that suit CUDA 12.
    let sandbox = Sandbox::real().with("HIP_PLATFORM=nvidia CUDA_PATH=$TOOLS/cuda HIP_PATH=$W/hip");
    sandbox.link("hip/include/hip", "$TOOLS/trixie/usr/include/hip");
    sandbox.link("hip/share/hip", "$TOOLS/trixie/usr/share/hip");
    sandbox.ok("hipcc -arch=sm_90 -fPIC -c $SRC/examples/saxpy.cpp -o saxpy.o");
    sandbox.ok("hipcc -arch=sm_90 saxpy.o -Wl,-rpath,/some/where -o saxpy");
    assert_parts(
        &sandbox.quiet("$TOOLS/cuda/bin/cuobjdump --list-elf saxpy"),
        &["sm_90.cubin"],
        &[],
    );
    assert!(sandbox.holds("saxpy", "/some/where"));
    sandbox.ok("hipcc --genco -arch=sm_80 k.cpp -o k.ptx");
    assert_parts(
        &sandbox.text("k.ptx"),
        &[".target sm_80", ".entry scale"],
        &[],
    );
    // CUDA 12.6 is older than this GPU, and it is nvcc that says so.
    assert_parts(
        &sandbox.run("hipcc -arch=sm_100 -c k.cpp").stderr,
        &["nvcc fatal", "sm_100"],
        &["hipcc: error"],
    );
}
