//! Builds that must fit in memory, with mock compilers that really allocate.

use crate::support::listings::COMPILE;
use crate::support::{Sandbox, assert_parts};

/// `tail` keeps all its input until that ends.
const ALLOCATE: &str = "(head -c 100M /dev/zero; sleep 0.5) | tail -c 100M >/dev/null";

fn with_heavy_gpu_passes(budget: &str) -> Sandbox {
    let body = format!("'BODY=case $pass in gfx*) {ALLOCATE};; esac'");
    Sandbox::with_driver_jobs("old")
        .with(&format!("HIPSHIM_JOBS=8 HIPSHIM_MEMORY={budget} HIPSHIM_CACHE_DIR=$W/store {body}"))
}

fn build(sandbox: &Sandbox, commands: usize) {
    sandbox.write("ran", "");
    sandbox.shell(&format!("seq {commands} | xargs -P {commands} -I N timeout 100 $BUILT/{COMPILE}"));
}

#[test]
fn heavy_jobs_of_all_commands_stay_within_the_budget_once_their_peaks_are_known() {
    let sandbox = with_heavy_gpu_passes("280M");
    sandbox.with("HIPSHIM_JOBS=1").quiet(COMPILE);
    build(&sandbox, 3);
    assert!(sandbox.most_at_once("gfx") <= 2, "{}", sandbox.text("ran"));
    assert_eq!(sandbox.text("ran").matches("end gfx").count(), 6);
}

#[test]
fn without_a_past_a_build_finishes_and_a_job_above_the_budget_runs_alone() {
    let sandbox = with_heavy_gpu_passes("50M");
    build(&sandbox, 2);
    assert_eq!(sandbox.text("ran").matches("end gfx").count(), 4);
    build(&sandbox, 2);
    assert_eq!(sandbox.most_at_once("gfx"), 1);
}

#[test]
fn light_jobs_use_every_slot_under_a_budget() {
    // No job ends before six have started.
    let sandbox =
        with_heavy_gpu_passes("300M").with("'BODY=until [ $(grep -c start $W/ran) -ge 6 ]; do sleep 0.02; done'");
    build(&sandbox, 2);
    assert!(sandbox.most_at_once("") >= 6);
}

#[test]
fn a_command_that_is_not_split_keeps_to_a_budget_that_is_set() {
    let sandbox = with_heavy_gpu_passes("150M").with("HIPSHIM_JOBS=0");
    sandbox
        .script("rocm/lib/llvm/bin/amdclang++", &format!("echo start all >>$W/ran; {ALLOCATE}; echo end all >>$W/ran"));
    build(&sandbox, 3);
    assert_eq!(sandbox.most_at_once("all"), 1);
}

#[test]
fn a_killed_job_is_tried_once_more_alone() {
    for memory in ["auto", "off"] {
        let wait = "until grep -q start.gfx906 $W/ran; do sleep 0.02; done";
        let once = format!(
            "[ $pass != gfx90a ] || [ -e $W/died ] || {{ touch $W/died; {wait}; kill -9 $$; }}; [ $pass != gfx906 ] || until [ -e $W/died ]; do sleep 0.02; done"
        );
        let sandbox = with_heavy_gpu_passes(memory);
        let sandbox = sandbox.with_variable("BODY", sandbox.expand(&once));
        sandbox.quiet(COMPILE);
        assert_eq!(sandbox.text("k.o"), "host\n");
        let ran = sandbox.text("ran");
        let (before, after) = ran.rsplit_once("start gfx90a\n").unwrap();
        assert!(
            after.starts_with("end gfx90a") && before.matches("start").count() == before.matches("end").count() + 1,
            "{ran}"
        );
    }
}

#[test]
fn a_job_that_is_killed_again_names_the_file_the_target_and_memory() {
    let sandbox = with_heavy_gpu_passes("off").with_variable("BODY", "[ $pass != gfx90a ] || kill -9 $$");
    let outcome = sandbox.run(COMPILE);
    assert_eq!(outcome.status.code(), Some(137));
    assert_parts(&outcome.stderr, &["k.cpp for gfx90a", "ran alone", "memory"], &[]);
    assert_eq!(sandbox.take_passes().matches("gfx90a").count(), 2);
    assert!(!sandbox.path("k.o").exists());
}

#[test]
fn a_budget_that_is_no_size_is_refused() {
    with_heavy_gpu_passes("lots").refused(COMPILE, &["HIPSHIM_MEMORY", "`lots` is not a size"]);
}
