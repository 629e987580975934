//! The slots that builds without a jobserver share. Each test has a pool of its own.

use std::os::unix::process::CommandExt;
use std::process::Child;

use crate::support::listings::COMPILE;
use crate::support::servers::wait_until;
use crate::support::{Sandbox, spawn};

/// make's `-j`, without its jobserver, sets the pool's size.
fn with_slots(count: usize) -> Sandbox {
    Sandbox::with_driver_jobs("new").with(&format!("HIPSHIM_JOBS=auto MAKEFLAGS=-j{count}"))
}

/// A compile whose jobs keep their slots until it is dropped.
struct Holder(Child, Sandbox);

impl Holder {
    fn start(sandbox: &Sandbox, jobs: usize) -> Self {
        let waiting = sandbox.with("'BODY=until [ -e $W/go ] || [ ! -d $W ]; do sleep 0.05; done'");
        let child = spawn(waiting.command(&format!("$BUILT/{COMPILE}")).process_group(0));
        wait_until("the holder's jobs", || sandbox.text("ran").lines().count() == jobs);
        Self(child, sandbox.clone())
    }

    fn signal(&self, name: &str) {
        self.1.shell(&format!("kill -{name} -{}", self.0.id()));
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        self.1.write("go", "");
        self.1.run(&format!("sh -c 'kill -CONT -{}'", self.0.id()));
        self.0.wait().unwrap();
    }
}

#[test]
fn as_many_jobs_run_at_once_as_there_are_slots_and_no_more() {
    // No job ends before three have started, so this would not end with fewer slots.
    let sandbox = with_slots(3).with("'BODY=until [ $(grep -c start $W/ran) -ge 3 ]; do sleep 0.02; done; sleep 0.05'");
    sandbox.shell(&format!(
        "for n in 1 2 3; do timeout 100 $BUILT/{COMPILE} & all=\"$all $!\"; done; for one in $all; do wait $one; done"
    ));
    assert_eq!(sandbox.most_at_once(""), 3);
}

#[test]
fn a_stopped_or_killed_holder_blocks_nobody() {
    for signal in ["STOP", "KILL"] {
        let sandbox = with_slots(2);
        let holder = Holder::start(&sandbox, 2);
        holder.signal(signal);
        sandbox.quiet(&format!("timeout 100 $BUILT/{COMPILE}"));
        assert_eq!(sandbox.text("k.o"), "host\n");
    }
}

#[test]
fn a_signal_to_the_process_group_reaches_the_compilers() {
    let sandbox = with_slots(2);
    let holder = Holder::start(&sandbox, 2);
    let states = || {
        sandbox
            .shell(
                "for job in $(pgrep -f \"$HOME/tools/clang -cc[1]\"); do ps -o state= -p $job || true; done | sort -u",
            )
            .stdout
    };
    assert_ne!(states(), "");
    holder.signal("TSTP");
    wait_until("the compilers to stop", || states() == "T\n");
    holder.signal("KILL");
    wait_until("the compilers to end", || states().is_empty());
}

#[test]
fn closed_standard_descriptors_do_not_damage_the_pool() {
    let sandbox = with_slots(2).with("'BODY=echo a warning >&2 || true'");
    sandbox.shell(&format!("$BUILT/{COMPILE} <&- >&- 2>&-"));
    assert!(!sandbox.holds(".pool", "a warning"));
    sandbox.ok(COMPILE);
}

#[test]
fn a_job_that_is_hipshim_runs_in_its_parents_slot() {
    let inner = format!("[ $pass != host ] || BODY= timeout 100 $BUILT/{COMPILE} || exit 9");
    with_slots(1).with(&format!("'BODY={inner}'")).quiet(COMPILE);
}

#[test]
fn a_users_file_or_directory_is_never_made_the_pool() {
    let sandbox = with_slots(2);
    sandbox.write("notes.txt", "These are mine.");
    sandbox.mkdir("folder");
    for name in ["notes.txt", "folder"] {
        sandbox.refused(&format!("HIPSHIM_POOL=$W/{name} {COMPILE}"), &[name, "cannot be the pool"]);
    }
    assert_eq!([sandbox.text("notes.txt"), sandbox.listing("folder")], ["These are mine.", ""]);
}
