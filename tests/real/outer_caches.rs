//! ccache and sccache in front of hipcc. The result is always that of the command without the cache.

use crate::support::caches::{ccache_count, ccache_hits, write_gpu_only_source};
use crate::support::fast::seed;
use crate::support::servers::{Server, free_port, listens, sccache_hits};
use crate::support::{Sandbox, assert_parts};

const RECENT_CCACHE: &str = "$TOOLS/cmake4/bin/ccache";
const OLD_CCACHE: &str = "$TOOLS/ccache-4.3/bin/ccache";
const OLD_SCCACHE: &str = "$TOOLS/sccache-0.4/usr/bin/sccache";
const SCCACHE: &str = "$TOOLS/venv/bin/sccache";
const OPTIONS: &str = "-Werror -nogpuinc -nogpulib -cuid=same -MD -c gpu.cpp -o k.o";

const PROJECT: &str = r#"cmake_minimum_required(VERSION 3.21)
project(front CXX)
set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "${CACHE}")
add_library(gpu OBJECT gpu.cpp)
target_compile_options(gpu PRIVATE -nogpuinc -nogpulib -cuid=same)
"#;

fn sources() -> Sandbox {
    let sandbox = Sandbox::real().with("HCC_AMDGPU_TARGET=gfx90a CCACHE_SLOPPINESS=include_file_ctime");
    write_gpu_only_source(&sandbox, 3);
    sandbox
}

/// The object and the dependency file, which are the same with `cache` in front, and a hit the second time.
#[track_caller]
fn results(sandbox: &Sandbox, cache: &str, command: &str, hits: fn(&Sandbox) -> u64) -> Vec<u8> {
    let build = |front: &str| {
        sandbox.quiet(&format!("{front}{command} {OPTIONS}"));
        let files = (sandbox.bytes("k.o"), sandbox.text("k.d").contains("gpu.h"));
        sandbox.remove("k.d");
        files
    };
    let plain = build("$BUILT/");
    assert!(build(cache) == plain, "stale with {cache}{command}");
    let before = hits(sandbox);
    assert!(build(cache) == plain, "a wrong hit with {cache}{command}");
    assert!(hits(sandbox) > before, "no hit with {cache}{command}");
    assert_parts(&sandbox.listing("tmp"), &[], &["hipshim"]);
    plain.0
}

fn assert_follows_every_change(sandbox: &Sandbox, cache: &str, hits: fn(&Sandbox) -> u64) {
    write_gpu_only_source(&sandbox, 3);
    sandbox.write("hipshim.toml", "profile = 'stock'\n");
    let first = results(sandbox, cache, "hipcc", hits);
    sandbox.assert_kernel("k.o", "scale", "gfx90a");
    assert_parts(&String::from_utf8_lossy(&first), &["__hip_module_ctor"], &[]);
    for change in
        ["HCC_AMDGPU_TARGET=gfx906", "HIPCC_COMPILE_FLAGS_APPEND=-Dscale=other", "HIPSHIM_CONFIG=$W/hipshim.toml"]
    {
        assert!(results(&sandbox.with(change), cache, "hipcc", hits) != first, "{change} changes nothing");
    }
    assert!(results(&sandbox.with("HIPSHIM_JOBS=2"), cache, "hipcc", hits) == first);
    write_gpu_only_source(&sandbox, 55);
    assert!(results(sandbox, cache, "hipcc", hits) != first);
}

#[test]
fn ccache_in_front_is_never_stale_in_any_mode() {
    let modes = ["CCACHE_DIRECT=1", "CCACHE_NODIRECT=1", "CCACHE_DEPEND=1", "'CCACHE_COMPILERCHECK=%compiler% -v'"];
    for (turn, mode) in (seed()..).zip(modes) {
        // Both versions meet every mode, and take turns at meeting every change in it.
        let mut fronts = ["ccache", RECENT_CCACHE].map(|ccache| format!("{ccache} $BUILT/"));
        fronts.rotate_left(turn as usize % 2);
        assert_follows_every_change(&sources().with(mode), &fronts[0], ccache_hits);
        let sandbox = sources().with(mode);
        let first = results(&sandbox, &fronts[1], "hipcc", ccache_hits);
        assert!(results(&sandbox.with("HCC_AMDGPU_TARGET=gfx906"), &fronts[1], "hipcc", ccache_hits) != first);
    }
}

#[test]
fn ccaches_symlink_directory_is_never_stale() {
    let sandbox = sources().with("PATH=$W/links:$BUILT:/usr/bin:/bin");
    sandbox.link("links/hipcc", "/usr/bin/ccache");
    assert_follows_every_change(&sandbox, "$W/links/", ccache_hits);
}

#[test]
fn sccache_in_front_is_never_stale_and_keeps_the_gpu_code() {
    let (_server, client) = Server::sccache(&sources());
    assert_follows_every_change(&client.with("HIP_CLANG_LAUNCHER"), &format!("{SCCACHE} $BUILT/"), sccache_hits);
}

#[test]
fn a_cache_in_front_follows_the_gpu_side_of_the_new_driver() {
    let (_server, client) = Server::sccache(&sources().recent());
    let client = client.with("HIP_CLANG_LAUNCHER");
    for factor in [3, 55] {
        write_gpu_only_source(&client, factor);
        results(&client, "ccache $BUILT/", "hipcc --offload-new-driver", ccache_hits);
        results(&client, &format!("{SCCACHE} $BUILT/"), "hipcc --offload-new-driver", sccache_hits);
    }
}

#[test]
fn a_cache_in_front_of_hipshim_launch_caches_each_pass() {
    let (_server, client) = Server::sccache(&sources());
    let sandbox = client.with("HIP_CLANG_LAUNCHER");
    for clang in ["/usr/bin/clang++-15", "clang++-15"] {
        let launch = format!("hipshim launch {clang} -x hip --offload-arch=gfx90a");
        for factor in [3, 55] {
            write_gpu_only_source(&sandbox, factor);
            results(&sandbox, "ccache $BUILT/", &launch, ccache_hits);
            results(&sandbox, &format!("{RECENT_CCACHE} $BUILT/"), &launch, ccache_hits);
            results(&sandbox, &format!("{SCCACHE} $BUILT/"), &launch, sccache_hits);
        }
    }
}

#[test]
fn the_users_own_argument_to_ccache_holds() {
    let sandbox = sources();
    for front in ["ccache", "env HIP_CLANG_LAUNCHER=ccache"] {
        sandbox.quiet(&format!("/usr/bin/env CCACHE_DISABLE=1 {front} $BUILT/hipcc {OPTIONS}"));
    }
    assert_eq!(ccache_count(&sandbox, "cache_miss"), 0);
    sandbox.quiet(&format!("{RECENT_CCACHE} cache_dir=$W/other depend_mode=true $BUILT/hipcc {OPTIONS}"));
    assert_eq!(ccache_count(&sandbox.with("CCACHE_DIR=$W/other"), "cache_miss"), 1);
    assert_eq!(ccache_count(&sandbox, "cache_miss"), 0);
}

#[test]
fn an_error_is_reported_once_through_a_cache_in_front() {
    let sandbox = sources();
    sandbox.write("gpu.h", "#error broken\n");
    let plain = sandbox.run(&format!("hipcc {OPTIONS}"));
    for mode in ["CCACHE_DIRECT=1", "CCACHE_DEPEND=1"] {
        let cached = sandbox.run(&format!("{mode} ccache $BUILT/hipcc {OPTIONS}"));
        assert_eq!((cached.status.code(), &cached.stderr), (Some(1), &plain.stderr));
    }
}

#[test]
fn sccache_that_takes_hipcc_for_a_c_compiler_is_refused() {
    let (_server, client) = Server::sccache(&sources());
    client.link("clang++", "$BUILT/hipcc");
    let outcome = client.with("HIP_CLANG_LAUNCHER").run(&format!("{SCCACHE} $W/clang++ {OPTIONS}"));
    assert!(!outcome.status.success() && !client.path("k.o").exists());
    assert_parts(&outcome.stderr, &["HIP_CLANG_LAUNCHER=sccache"], &[]);
}

#[test]
fn ninja_rebuilds_through_a_cache_that_cmake_puts_in_front() {
    for (cache, hits) in
        [("ccache", ccache_hits as fn(&Sandbox) -> u64), (RECENT_CCACHE, ccache_hits), (SCCACHE, sccache_hits)]
    {
        let (_server, client) = Server::sccache(&sources());
        let sandbox = client.with("HIP_CLANG_LAUNCHER");
        sandbox.write("CMakeLists.txt", PROJECT);
        sandbox.ok(&format!("cmake -G Ninja -B build -DCMAKE_CXX_COMPILER=$BUILT/hipcc -DCACHE={cache}"));
        let build = || {
            sandbox.ok("ninja -C build");
            sandbox.assert_kernel("build/CMakeFiles/gpu.dir/gpu.cpp.o", "scale", "gfx90a");
            sandbox.bytes("build/CMakeFiles/gpu.dir/gpu.cpp.o")
        };
        let first = build();
        let before = hits(&sandbox);
        sandbox.ok("ninja -C build clean");
        assert!(build() == first && hits(&sandbox) == before + 1, "{cache}");
        sandbox.write("gpu.h", "#define FACTOR 55\n");
        assert!(build() != first, "{cache}");
    }
}

fn old_ccache_hits(sandbox: &Sandbox) -> u64 {
    let stats = sandbox.quiet(&format!("{OLD_CCACHE} --print-stats"));
    let counters = stats.lines().filter_map(|line| line.split_once("_cache_hit\t"));
    counters.map(|(_, count)| count.parse::<u64>().unwrap()).sum()
}

#[test]
fn an_old_ccache_in_front_hits_and_is_never_stale_even_through_a_script() {
    assert_follows_every_change(&sources(), &format!("{OLD_CCACHE} $BUILT/"), old_ccache_hits);
    let sandbox = sources();
    sandbox.script("scripts/hipcc", "$BUILT/hipcc \"$@\"\nexit $?");
    assert_follows_every_change(&sandbox, &format!("{OLD_CCACHE} $W/scripts/"), old_ccache_hits);
}

/// No registry has ccache 3, so a script does the two things in which it differs.
#[test]
fn ccache_3_is_not_shown_the_language_and_its_dependency_file_is_completed() {
    let sandbox = sources().with("HIP_CLANG_LAUNCHER=$W/old/ccache");
    sandbox.script(
        "old/ccache",
        r#"[ "$1" != --show-config ] || exec echo '(default) cache_dir_levels = 2'
           case "$*" in *' -x hip '*) exit 9;; esac
           for arg; do shift; [ "$arg" = --ccache-skip ] || set -- "$@" "$arg"; done
           exec "$@""#,
    );
    sandbox.quiet(&format!("hipcc {OPTIONS}"));
    sandbox.assert_kernel("k.o", "scale", "gfx90a");
    assert_parts(&sandbox.text("k.d"), &["gpu.h"], &[]);
}

#[test]
fn a_parent_that_only_has_ccaches_name_gets_its_object() {
    let sandbox = sources();
    sandbox.program("ccache-like", std::fs::read("/usr/bin/timeout").unwrap());
    for variables in ["", "CCACHE_DISABLE=1"] {
        sandbox.quiet(&format!("{variables} $W/ccache-like 60 $BUILT/hipcc {OPTIONS}"));
        sandbox.assert_kernel("k.o", "scale", "gfx90a");
        sandbox.remove("k.o");
    }
}

#[test]
fn a_script_under_a_cache_gets_its_side_products_and_its_answers() {
    for cache in [OLD_CCACHE, "ccache", RECENT_CCACHE, SCCACHE] {
        let (_server, client) = Server::sccache(&sources());
        let sandbox = client.with("HIP_CLANG_LAUNCHER");
        sandbox.write("host.cpp", "const char *version = V;\n");
        sandbox.script(
            "c++",
            "hipcc -nogpuinc -nogpulib -c $W/gpu.cpp -o $W/side.o || exit\n\
             exec clang++-15 \"-DV=\\\"version $(hipcc --short-version)\\\"\" \"$@\"",
        );
        sandbox.quiet(&format!("{cache} $W/c++ -c host.cpp"));
        sandbox.assert_kernel("side.o", "scale", "gfx90a");
        assert!(sandbox.holds("host.o", "version 5.2"), "{cache}");
    }
    let sandbox = sources().with("'CCACHE_COMPILERCHECK=hipcc --version'");
    results(&sandbox, "ccache $BUILT/", "hipcc", ccache_hits);
}

#[test]
fn distcc_as_ccaches_prefix_does_not_run_inside_itself() {
    for ccache in ["ccache", RECENT_CCACHE] {
        let sandbox = sources().with("DISTCC_HOSTS=localhost CCACHE_PREFIX=distcc");
        results(&sandbox, &format!("{ccache} $BUILT/"), "hipcc", ccache_hits);
    }
}

#[test]
fn a_shell_that_has_written_and_disables_ccache_is_not_taken_for_ccache() {
    let sandbox = sources();
    for program in ["hipcc", "hipshim launch clang++-15 -x hip --offload-arch=gfx90a"] {
        sandbox.shell(&format!("echo; exec env CCACHE_DISABLE=1 {program} {OPTIONS}"));
        assert_eq!(ccache_count(&sandbox, "cache_miss"), 0, "{program}");
    }
}

#[test]
fn an_old_sccache_passes_hip_on_and_refuses_the_rest_with_a_remedy_that_works() {
    let port = free_port();
    let sandbox = sources().with(&format!("SCCACHE_SERVER_PORT={port} SCCACHE_DIR=$W/sccache"));
    let line = format!("SCCACHE_START_SERVER=1 SCCACHE_NO_DAEMON=1 {OLD_SCCACHE}");
    let _server = Server::start(&sandbox, &line, || listens(port));
    let refused = sandbox.run(&format!("{OLD_SCCACHE} $BUILT/hipcc {OPTIONS}"));
    assert!(!refused.status.success() && !sandbox.path("k.o").exists());
    assert_parts(&refused.stderr, &["HIP_CLANG_LAUNCHER=sccache"], &["not supported"]);
    for start in [format!("{OLD_SCCACHE} $BUILT/hipcc -x hip"), format!("HIP_CLANG_LAUNCHER={OLD_SCCACHE} hipcc")] {
        sandbox.quiet(&format!("{start} {OPTIONS}"));
        sandbox.assert_kernel("k.o", "scale", "gfx90a");
        assert!(sandbox.holds("k.d", "gpu.h"), "{start}");
        sandbox.remove("k.o");
    }
}

#[test]
fn gpu_code_that_the_user_embeds_is_in_the_key() {
    let sandbox = sources();
    for code in ["the old kernels", "the new kernels"] {
        sandbox.write("kernels", code);
        let embed = "--cuda-host-only -Xclang -fcuda-include-gpubinary -Xclang kernels";
        sandbox.quiet(&format!("ccache $BUILT/hipcc {embed} {OPTIONS}"));
        assert!(sandbox.holds("k.o", code));
    }
}
