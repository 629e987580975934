//! Commands that are split into jobs, with the real clang 15.

use std::os::unix::process::ExitStatusExt;

use crate::support::servers::{Server, sccache_stats, wait_until};
use crate::support::split::{
    LIGHT, PRELUDE, Sources, assert_gpu_headers_are_dependencies, assert_split_equals_whole,
    assert_split_programs_equal_whole, assert_targets_are_cached_apart, with_light_sources,
};
use crate::support::{Sandbox, assert_parts, spawn};

fn light() -> Sandbox {
    with_light_sources(&Sandbox::real()).with("HIPSHIM_JOBS=2")
}

#[test]
fn every_output_equals_the_unsplit_one() {
    assert_split_equals_whole(&Sandbox::real(), "", None, Sources::Sample);
}

#[test]
fn every_output_through_ccache_equals_the_unsplit_one() {
    assert_split_equals_whole(&Sandbox::real(), "", Some("ccache"), Sources::Sample);
}

#[test]
fn programs_equal_the_unsplit_ones() {
    assert_split_programs_equal_whole(&Sandbox::real(), "");
}

#[test]
fn the_dependency_file_lists_headers_of_gpu_code() {
    assert_gpu_headers_are_dependencies(&Sandbox::real(), "");
}

#[test]
fn ccache_compiles_only_the_added_target() {
    assert_targets_are_cached_apart(&Sandbox::real(), "");
}

#[test]
fn sccache_compiles_only_the_added_target() {
    let (_server, sandbox) = Server::sccache(&light());
    let compile = format!("hipcc {LIGHT} -cuid=same -MD -c 'my src/kernel.cpp' -o k.o");
    sandbox.quiet(&compile);
    sandbox.quiet(&format!("{compile} --offload-arch=gfx908"));
    let stats = sccache_stats(&sandbox);
    assert_eq!([&stats["cache_hits"]["counts"]["HIP"], &stats["cache_misses"]["counts"]["HIP"]], [3, 4]);
    let cached = (sandbox.bytes("k.o"), sandbox.text("k.d"));
    sandbox.quiet(&format!("HIPSHIM_JOBS=0 HIP_CLANG_LAUNCHER= {compile} --offload-arch=gfx908"));
    assert!(cached.0 == sandbox.bytes("k.o"));
    assert_parts(&cached.1, &["k.o: ", "prelude.h"], &[]);
}

#[test]
fn a_file_without_gpu_code_is_parsed_only_for_the_first_gpu_unless_asked() {
    let sandbox = light();
    sandbox.write("guarded.cpp", "#ifdef __gfx90a__\n#error on the GPU side\n#endif\nint one = 1;\n");
    let compile = format!("hipcc {LIGHT} -c guarded.cpp");
    assert_parts(
        &sandbox.ok(&format!("HIPSHIM_LOG=debug {compile}")).stderr,
        &["starting step 1"],
        &["-target-cpu gfx90a", "/lld"],
    );
    for line in [
        format!("HIPSHIM_SKIP_EMPTY=0 {compile}"),
        format!("HIPSHIM_JOBS= {compile} -parallel-jobs=2"),
        format!("{compile} -fgpu-rdc"),
    ] {
        assert_parts(&sandbox.run(&line).stderr, &["on the GPU side"], &[]);
    }
}

#[test]
fn each_diagnostic_appears_once_in_a_fixed_order_and_in_colour_on_a_terminal() {
    let sandbox = light();
    let body = "#warning everywhere\n#ifdef __gfx90a__\n#warning on one\n#endif\n__global__ void k() {}\n";
    sandbox.write("warns.cpp", format!("{PRELUDE}{body}"));
    let compile = format!("hipcc {LIGHT} -c warns.cpp -lunused");
    let said = sandbox.ok(&compile).stderr;
    let places = ["input unused", "warning: everywhere", "#warning everywhere", "warning: on one"].map(|part| {
        assert_eq!(said.matches(part).count(), 1, "{said}");
        said.find(part)
    });
    assert!(places.is_sorted() && !said.contains('\x1b'), "{said}");
    assert_eq!(sandbox.ok(&format!("HIPSHIM_JOBS=8 {compile}")).stderr, said);

    let on_terminal = |more: &str| sandbox.quiet(&format!("TERM=xterm script -qec '{compile} {more}' /dev/null"));
    assert!(on_terminal("").contains('\x1b') && on_terminal("").matches("everywhere").count() == 2);
    assert_parts(&on_terminal("-fno-color-diagnostics"), &["everywhere"], &["\x1b"]);
}

#[test]
fn a_failure_leaves_its_status_and_no_output() {
    let sandbox = light();
    let outcome = sandbox.run(&format!("hipcc {LIGHT} -c 'my src/failing.cpp' -o new.o"));
    assert_eq!((outcome.status.code(), outcome.stderr.matches("error: not here").count()), (Some(1), 1));
    assert!(!sandbox.path("new.o").exists() && sandbox.listing("t m p").is_empty());
    sandbox.refused(&format!("hipcc {LIGHT} -c 'my src/kernel.cpp' -o missing/k.o"), &["missing/k.o"]);
}

/// The real clang lists the jobs, but each compile among them is a script that runs `body`.
fn with_scripted_compiles(body: &str) -> Sandbox {
    let sandbox = light().with("HIP_CLANG_PATH=$W/llvm/bin");
    sandbox.link("llvm/lib", "/usr/lib/llvm-15/lib");
    let listing = r#"/usr/bin/clang++-15 "$@" 2>&1 | sed 's,^ "[^"]*" "-cc1", "$W/compile" "-cc1",' >&2"#;
    sandbox.script("llvm/bin/clang++", listing);
    sandbox.script("compile", body);
    sandbox
}

#[test]
fn the_first_failure_stops_the_other_jobs() {
    let sandbox = with_scripted_compiles("case \"$*\" in *gfx90a*) exit 7;; *) exec sleep 600;; esac");
    let outcome = sandbox.run(&format!("HIPSHIM_JOBS=3 hipcc {LIGHT} -c 'my src/kernel.cpp'"));
    assert_eq!(outcome.status.code(), Some(7));
    assert_parts(&outcome.stderr, &["kernel.cpp for gfx90a ended with exit status: 7"], &[]);
}

#[test]
fn a_signal_ends_every_child_and_returns_every_token() {
    let sandbox = with_scripted_compiles("sleep 600 & echo $! >>pids; wait")
        .with("HIPSHIM_JOBS=auto MAKEFLAGS=--jobserver-auth=fifo:$W/tokens");
    sandbox.ok("mkfifo tokens");
    let mut tokens = std::fs::File::options().read(true).write(true).open(sandbox.path("tokens")).unwrap();
    for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGKILL] {
        std::io::Write::write_all(&mut tokens, b"+").unwrap();
        sandbox.write("pids", "");
        let mut hipcc =
            spawn(&mut sandbox.command(&format!("env --default-signal hipcc {LIGHT} -c 'my src/kernel.cpp'")));
        wait_until("two jobs", || sandbox.text("pids").lines().count() == 2);
        sandbox.shell(&format!("kill -{signal} {}", hipcc.id()));
        assert_eq!(hipcc.wait().unwrap().signal(), Some(signal));
        let is_gone = |pid: &str| std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty();
        wait_until("the jobs to end", || {
            sandbox.text("pids").lines().all(is_gone) && sandbox.listing("t m p").is_empty()
        });
        assert_eq!(sandbox.quiet("timeout 60 head -c1 tokens"), "+");
    }
}

#[test]
fn the_compilers_alive_at_once_never_exceed_the_pool() {
    let sandbox = with_scripted_compiles(
        "echo 1 >>alive; sleep 0.1; /usr/bin/clang-15 \"$@\"; status=$?; echo -1 >>alive; exit $status",
    )
    .with("HIPSHIM_JOBS=auto");
    let compile = format!("hipcc {LIGHT} -c 'my src/kernel.cpp' -o");
    for (name, plus) in [("Makefile", "+"), ("closed.mk", "")] {
        sandbox.write(name, format!(".PHONY: all\nall: 1.o 2.o 3.o 4.o\n%.o:\n\t{plus}{compile} $@\n"));
    }
    sandbox.write(
        "build.ninja",
        format!("rule hip\n  command = {compile} $out\nbuild 1.o: hip\nbuild 2.o: hip\nbuild 3.o: hip\n"),
    );
    let cores = std::thread::available_parallelism().unwrap().get() as i32;
    for (script, pool) in [
        ("make -j2".to_owned(), 2),
        ("make -j3".to_owned(), 3),
        ("HIPSHIM_JOBS=8 make -j2 -f closed.mk".to_owned(), 2),
        ("ninja -j2".to_owned(), cores),
        (format!("for n in 1 2 3 4 5 6; do {compile} $n.o & done; wait"), cores),
        (format!("HIPSHIM_JOBS=1 {compile} 1.o"), 1),
    ] {
        let said = sandbox.shell(&format!("rm -f alive ?.o; {script}")).stderr;
        let changes = sandbox.text("alive");
        let running = changes.lines().scan(0, |alive, change| {
            *alive += change.parse::<i32>().unwrap();
            Some(*alive)
        });
        let most = running.max().unwrap();
        assert!(most <= pool && said.is_empty(), "{script}: {most} at once\n{said}");
        sandbox.assert_kernel("1.o", "scalePi", "gfx906 gfx90a");
    }
}

#[test]
fn explain_shows_the_jobs_or_why_there_are_none() {
    let sandbox = light();
    let explain = |arguments: &str| sandbox.quiet(&format!("hipshim explain -- {LIGHT} {arguments}"));
    assert_parts(
        &explain("-c 'my src/device.cpp'"),
        &["device.cpp for gfx90a", "after 1, if the file has GPU code"],
        &[],
    );
    assert_parts(&explain("-c 'my src/kernel.cpp' -save-temps"), &["not split, because", "-save-temps"], &[]);
    assert_parts(&explain("-c 'my src/kernel.cpp' -fno-integrated-as"), &["not split, because", "does not know"], &[]);
    assert_eq!(sandbox.listing("t m p"), "");
}

#[test]
fn parallel_jobs_works_although_this_clang_rejects_it() {
    let sandbox = light().with("HIPSHIM_JOBS");
    sandbox.quiet(&format!("hipcc -Werror {LIGHT} -parallel-jobs=2 -c 'my src/kernel.cpp' -o k.o"));
    sandbox.assert_kernel("k.o", "scalePi", "gfx906 gfx90a");
    sandbox.quiet("hipcc -Werror -parallel-jobs=2 -c plain.c");
}

#[test]
fn launch_splits_clangs_own_command_and_adds_no_flag() {
    let sandbox = light().with("HIPSHIM_JOBS HIPCC_COMPILE_FLAGS_APPEND=-bogus");
    let compile = format!("clang++-15 {LIGHT} --hip-version=5.2.0 -cuid=same -x hip -c 'my src/kernel.cpp' -o k.o");
    sandbox.quiet(&compile);
    let whole = sandbox.bytes("k.o");
    for launcher in ["", "ccache", "ccache"] {
        sandbox.remove("k.o");
        let log =
            sandbox.ok(&format!("HIP_CLANG_LAUNCHER={launcher} HIPSHIM_LOG=debug hipshim launch {compile}")).stderr;
        assert!(sandbox.bytes("k.o") == whole && log.contains("starting step 2"), "{log}");
    }
    assert_parts(&sandbox.quiet("ccache --print-stats"), &["\ncache_miss\t3\n"], &[]);
    assert_parts(&sandbox.quiet("hipshim launch clang++-15 --version"), &["clang version 15"], &["HIP"]);
}

#[test]
fn a_job_that_crashes_ends_as_it_does_under_the_driver() {
    let sandbox = Sandbox::new().recent();
    sandbox.write("k.cpp", [crate::support::split::PRELUDE, "__global__ void k() {}\n"].concat());
    sandbox.write("crash.h", "#ifdef __gfx90a__\n#pragma clang __debug llvm_fatal_error\n#endif\n");
    let [whole, split] = ["0", "2"].map(|jobs| {
        let outcome = sandbox.run(&format!("HIPSHIM_JOBS={jobs} hipcc {LIGHT} -include crash.h -c k.cpp"));
        let line = outcome.stderr.lines().find(|line| line.contains("command failed")).map(String::from);
        (outcome.status.code(), line)
    });
    assert!(whole.0 == Some(1) && whole.1.is_some(), "{whole:?}");
    assert_eq!(split, whole);
}
