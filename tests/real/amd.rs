//! What can be known of AMD's own compiler without it: its recorded jobs, and a stand-in for `amdclang++`.

use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt;

use serde_json::Value;

use crate::support::servers::wait_until;
use crate::support::split::{LIGHT, PRELUDE};
use crate::support::{Sandbox, assert_parts, checkout, spawn};

const UPSTREAM: &str = "/usr/lib/llvm-22/bin";

/// Prints the recorded jobs, with their programs and device libraries in the sandbox. For a link, hipcc also asks for
/// the assembly that embeds the bundle, and the recordings did not; this prints the line of it that counts.
const RECORDED_DRIVER: &str = r#"
sed "1d; s,\"/tmp/,\"$TMPDIR/,g; s,=/tmp/,=$TMPDIR/,g; s,/opt/rocm-6.2.4,$W/rocm,g" $W/listing.txt >$W/jobs.txt
if grep -q llvm-mc $W/jobs.txt; then
  printf '#       HIP Object Generator\n  .incbin "%s"\n' "$(grep -o "$TMPDIR/[^\"]*hipfb" $W/jobs.txt)" >&2
fi
cat $W/jobs.txt >&2"#;

/// Like AMD's, it starts clang as a child, and goes by its own name.
const STAND_IN: &str = r#"#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int count, char **words) {
  char clang[4096];
  int status;
  const char *name = strrchr(words[0], '/') + 1;
  if (strncmp(name, "amd", 3) != 0) return 99;
  snprintf(clang, sizeof clang, "%.*s%s", (int)(name - words[0]), words[0], name + 3);
  words[0] = clang;
  if (fork() == 0) return execv(clang, words);
  wait(&status);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
"#;

/// All that `explain` says a command would get.
fn speed_ups(sandbox: &Sandbox, arguments: &str) -> BTreeSet<String> {
    let explained = sandbox.quiet(&format!("hipshim explain --json -- {arguments}"));
    let explained: Value = serde_json::from_str(&explained).unwrap();
    let mut speed_ups = BTreeSet::new();
    if explained["launcher"].is_string() {
        speed_ups.insert("the cache".into());
    }
    for step in explained["split"]["steps"].as_array().into_iter().flatten() {
        speed_ups.insert("a split".into());
        if step["title"].as_str().unwrap().starts_with("put the GPU code") {
            speed_ups.insert("a placeholder".into());
        }
        if step["only_with_gpu_code"] == true {
            speed_ups.insert("skipping".into());
        }
    }
    for kind in ["preambles", "reuse"] {
        for (job, verdict) in explained[kind].as_object().into_iter().flatten() {
            if !verdict.as_str().unwrap().starts_with("none, because") {
                speed_ups.insert(format!("{kind}, {job}: {verdict}"));
            }
        }
    }
    if explained["declined"].is_null() {
        speed_ups.insert("all that is asked for".into());
    }
    speed_ups
}

#[test]
fn each_recorded_command_gets_what_it_gets_with_upstream_clang() {
    let sandbox = Sandbox::real().with("HIPSHIM_FAST=1");
    sandbox.write("k.cpp", "#include \"code.h\"\n");
    sandbox.write("code.h", "");
    sandbox.write("m.cpp", "");
    sandbox.write("kernel.cpp", [PRELUDE, "__global__ void k() {}\n"].concat());
    // Debian 12's device libraries are too old for this clang's own version of code objects.
    let upstream = sandbox.recent().with("HIPCC_COMPILE_FLAGS_APPEND=-mcode-object-version=4");
    upstream.quiet("hipcc --offload-arch=gfx90a,gfx1030 -nogpuinc -fgpu-rdc -c kernel.cpp -o a.o");

    let amds = sandbox.with("ROCM_PATH=$W/rocm");
    amds.add_rocm("rocm", "6.2");
    amds.script("rocm/lib/llvm/bin/amdclang++", RECORDED_DRIVER);
    amds.link("rocm/lib/llvm/bin/clang-18", &format!("{UPSTREAM}/clang"));
    for tool in ["lld", "ld.lld", "clang-offload-bundler", "llvm-mc"] {
        amds.link(&format!("rocm/lib/llvm/bin/{tool}"), &format!("{UPSTREAM}/{tool}"));
    }
    amds.shell("cp /usr/lib/*-linux-gnu/amdgcn/bitcode/* rocm/amdgcn/bitcode; touch rocm/amdgcn/bitcode/asanrtl.bc");

    let files = Vec::from_iter(std::fs::read_dir(checkout().join("tests/listings/amd")).unwrap());
    assert_eq!(files.len(), 16);
    let mut seen = BTreeSet::new();
    for file in files {
        let listing = std::fs::read_to_string(file.unwrap().path()).unwrap();
        let arguments = listing.lines().next().unwrap().strip_prefix("$ amdclang++ -### ").unwrap();
        sandbox.write("listing.txt", &listing);
        for cache in ["none", "ccache"] {
            let settings = format!("HIP_CLANG_LAUNCHER={cache} HIP_COMPILE_CXX_AS_HIP=0");
            let expected = speed_ups(&upstream.with(&settings), arguments);
            let found = speed_ups(&amds.with(&settings), arguments);
            assert!(found.is_superset(&expected), "{cache}: {arguments}\n{found:#?}\n{expected:#?}");
            seen.extend(expected);
        }
    }
    let seen = Vec::from_iter(seen).join("\n");
    assert_parts(&seen, &["the cache", "a split", "a placeholder", "skipping", "preambles, ", "reuse, "], &[]);
}

fn behind_a_stand_in() -> Sandbox {
    let sandbox = Sandbox::new().recent().with("HIP_CLANG_PATH=$W/llvm/bin");
    sandbox.write("amdllvm.c", STAND_IN);
    sandbox.link("llvm/bin/clang++", &format!("{UPSTREAM}/clang++"));
    sandbox.link("llvm/bin/amdclang++", "amdllvm");
    sandbox.link("llvm/lib", &format!("{UPSTREAM}/../lib"));
    sandbox.quiet("cc amdllvm.c -o llvm/bin/amdllvm");
    sandbox.write("k.cpp", [PRELUDE, "extern \"C\" __global__ void scale(int *x) { *x *= 3; }\n"].concat());
    sandbox
}

#[test]
fn the_speed_ups_and_peaks_of_memory_reach_through_amdclang() {
    let sandbox = behind_a_stand_in();
    let compile = format!("hipcc {LIGHT} -g -cuid=same -MD -c k.cpp");
    sandbox.quiet(&format!("HIPSHIM_STATS=whole {compile}"));
    let plain = sandbox.bytes("k.o");
    let line: Value = serde_json::from_str(&sandbox.text("whole")).unwrap();
    assert!(line["peak"].as_u64() > Some(20 << 20), "{line}");

    for cache in ["none", "none", "ccache", "ccache"] {
        sandbox.remove("k.o");
        sandbox.quiet(&format!("HIPSHIM_FAST=1 HIPSHIM_STATS=stats HIP_CLANG_LAUNCHER={cache} {compile}"));
        assert!(sandbox.bytes("k.o") == plain, "{cache}");
    }
    assert_parts(&sandbox.text("stats"), &["\"split\"", "\"reuse\"", "\"launcher\""], &[]);
}

#[test]
fn a_signal_ends_the_clang_behind_amdclang() {
    for settings in ["HIPSHIM_MEMORY=1G", "HIPSHIM_JOBS=2 HIP_CLANG_LAUNCHER=/usr/bin/env"] {
        let sandbox = behind_a_stand_in().with(settings);
        sandbox.quiet("mkfifo endless.h");
        sandbox.write("k.cpp", "#include \"endless.h\"\n");
        let has_compiler = || sandbox.run("pgrep -f -- 'bin/clang.*$W/k[.]cpp'").status.success();
        let mut hipcc = spawn(&mut sandbox.command(&format!("env --default-signal $BUILT/hipcc {LIGHT} -c $W/k.cpp")));
        wait_until("the compiler", has_compiler);
        sandbox.shell(&format!("kill -TERM {}", hipcc.id()));
        assert_eq!(hipcc.wait().unwrap().signal(), Some(libc::SIGTERM));
        wait_until("the compiler's end", || !has_compiler());
    }
}
