//! A cache in any state gives the plain compile's result.

use crate::support::fast::assert_as_plain;
use crate::support::split::PRELUDE;
use crate::support::{Sandbox, assert_parts};

const COMPILE: &str = "hipcc -nogpuinc -nogpulib --offload-arch=gfx90a -cuid=same -c k.cpp";

fn project() -> Sandbox {
    let sandbox = Sandbox::new().with("HIPSHIM_FAST=1 HIPSHIM_CACHE_DIR=$W/store");
    sandbox.write("k.cpp", format!("#include <cstddef>\n{PRELUDE}__global__ void k(int *x) {{ *x = N; }}\n"));
    sandbox
}

#[track_caller]
fn assert_cache_works(sandbox: &Sandbox) {
    let counted = assert_as_plain(&sandbox, &format!("{COMPILE} -DN=1"), 4);
    assert_eq!((counted.pch, counted.hits), (2, 3));
}

#[test]
fn a_cache_recovers_from_any_harm() {
    let sandbox = project();
    assert_cache_works(&sandbox);
    for harm in [
        "for f in store/*/preambles/*.pch store/*/code/*; do printf damage | dd of=$f bs=1 seek=99 conv=notrunc; done",
        "find store -type f -exec truncate -s 40 {} +",
        "hipshim cache --clear; test -z \"$(find store -type f ! -name CACHEDIR.TAG)\"",
        "find store -type f -delete",
        "chmod -R go+rX store",
        "rm -r store",
    ] {
        sandbox.shell(harm);
        assert_cache_works(&sandbox);
    }
}

#[test]
fn a_cache_that_others_can_write_is_not_used_and_the_reason_is_given() {
    let sandbox = project();
    assert_cache_works(&sandbox);
    // The group still cannot enter the directories.
    sandbox.shell("chmod -R g+w store");
    assert_cache_works(&sandbox);
    sandbox.shell("chmod -R g+X store; touch file");
    sandbox.refused("hipshim cache", &["can be written by other users"]);
    let before = sandbox.listing("store");
    for (directory, cause) in [("store", "can be written by other users"), ("file/below", "cannot be written")] {
        assert_is_bypassed(&sandbox.with(&format!("HIPSHIM_CACHE_DIR={directory}")), cause);
    }
    assert_eq!(sandbox.listing("store"), before);
}

/// Only the first compile says why.
#[track_caller]
fn assert_is_bypassed(sandbox: &Sandbox, cause: &str) {
    sandbox.quiet(&format!("HIPSHIM_FAST=0 {COMPILE} -DN=2 -o plain.o"));
    assert_parts(&sandbox.ok(&format!("{COMPILE} -DN=2")).stderr, &[cause], &[]);
    sandbox.quiet(&format!("{COMPILE} -DN=2"));
    assert!(sandbox.bytes("k.o") == sandbox.bytes("plain.o"));
}

#[test]
fn a_hit_never_lists_the_cache() {
    let sandbox = project().with("HIPSHIM_CACHE_SIZE=200M");
    assert_cache_works(&sandbox);
    sandbox.quiet(&format!("{COMPILE} -DN=1"));
    sandbox.ok(&format!("strace -f -y -e trace=getdents64 -o calls $BUILT/{COMPILE} -DN=1"));
    assert_parts(&sandbox.text("calls"), &["getdents64"], &["hipshim-store"]);
}

#[test]
fn a_read_only_cache_still_answers() {
    let sandbox = project();
    assert_cache_works(&sandbox);
    let read_only = sandbox.entered_through("/usr/bin/bwrap --dev-bind / / --ro-bind $W/store $W/store");
    let before = sandbox.listing("store");
    for number in [1, 2] {
        assert_as_plain(&read_only, &format!("{COMPILE} -DN={number}"), 1);
    }
    assert_eq!(sandbox.listing("store"), before);
}

#[test]
fn hipshim_deletes_only_in_a_directory_that_it_has_marked() {
    let sandbox = project().with("HIPSHIM_CACHE_SIZE=1K");
    let name = "0123456789abcdef0123456789abcdef.csv";
    sandbox.write(format!("store/peaks/{name}"), [0; 4096]);
    assert_as_plain(&sandbox, &format!("{COMPILE} -DN=1"), 2);
    sandbox.ok("hipshim cache --clear");
    assert_parts(&sandbox.listing("store"), &[name], &[]);

    let unmarked = sandbox.with("HIPSHIM_CACHE_DIR=$W/other");
    sandbox.write(format!("other/hipshim-store/peaks/{name}"), [0; 4096]);
    assert_is_bypassed(&unmarked, "CACHEDIR.TAG");
    unmarked.refused("hipshim cache --clear", &["CACHEDIR.TAG"]);
    assert_parts(&sandbox.listing("other"), &[name], &[]);
}

#[test]
fn a_kill_at_any_moment_and_a_full_disk_leave_a_cache_that_works() {
    let sandbox = project();
    for step in 1..=12 {
        let delay = f64::from(step) * 0.05;
        sandbox.shell(&format!("setsid {COMPILE} -DN={} & sleep {delay}; kill -KILL -$! || true; wait", step % 3));
    }
    assert_cache_works(&sandbox);

    // A write past this size kills its process, in the middle of a precompiled header. An object fits.
    for trap in ["", "trap '' XFSZ;"] {
        let full = project();
        full.script("cramped", &format!("{trap} ulimit -c 0; ulimit -f 100; exec \"$@\""));
        assert_eq!(assert_as_plain(&full, &format!("$W/cramped $BUILT/{COMPILE} -DN=1"), 3).pch, 0);
        assert_cache_works(&full);
    }
}

#[test]
fn many_compiles_at_once_keep_a_small_cache_within_its_limit_while_it_is_cleared() {
    let sandbox = project().with("HIPSHIM_CACHE_SIZE=800K");
    sandbox.shell(&format!(
        "for n in 0 1 2; do HIPSHIM_FAST=0 {COMPILE} -DN=$n -o plain$n.o; done
         for n in $(seq 32); do
           {COMPILE} -DN=$((n % 3)) -o $n.o &
           sleep 0.05
           case $n in 10) hipshim cache --clear;; 20) rm -rf store || true;; esac
         done
         wait
         for n in $(seq 32); do cmp plain$((n % 3)).o $n.o; done"
    ));
    let sizes = sandbox.shell("find store -mindepth 3 -type f -printf '%s\\n'").stdout;
    assert!(sizes.lines().map(|size| size.parse::<u64>().unwrap()).sum::<u64>() <= 800 << 10);
}
