//! Running `hipshim prefix` again, on a prefix that is in use.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Sandbox, assert_parts, spawn};

const MODULEFILE: &str = concat!("site/modulefiles/hipshim/", env!("CARGO_PKG_VERSION"));

fn with_site() -> Sandbox {
    let sandbox = Sandbox::mock_with_amds_programs("7.0");
    sandbox.quiet("hipshim prefix site --targets gfx90a");
    sandbox.with("ROCM_PATH")
}

#[test]
fn each_changed_setting_is_printed_old_and_new() {
    let sandbox = with_site();
    assert_parts(&sandbox.quiet("hipshim prefix site"), &[], &["->"]);
    let said = sandbox.quiet("HCC_AMDGPU_TARGET=gfx1030 hipshim prefix site --jobs auto");
    assert_parts(&said, &["targets: gfx90a -> gfx1030", "jobs: unset -> auto"], &[]);
}

#[test]
fn an_edit_is_not_lost() {
    let sandbox = with_site();
    let edited = sandbox.text(MODULEFILE) + "prereq gcc\n";
    sandbox.write(MODULEFILE, sandbox.expand(&edited));
    sandbox.shell("echo '# Ask the help desk.' >> site/etc/hipshim.toml");
    let outcome = sandbox.ok("hipshim prefix site --targets gfx908");
    let kept = sandbox.shell("grep -rl 'prereq gcc' site").stdout;
    assert!(kept.trim() == MODULEFILE || (outcome.stdout + &outcome.stderr).contains(kept.trim()), "{kept}");
    assert_parts(&sandbox.text("site/etc/hipshim.toml"), &["# Ask the help desk.", "gfx908"], &[]);
}

#[test]
fn modes_are_kept_whatever_the_umask() {
    let sandbox = with_site();
    let modes = || sandbox.shell("find site -printf '%p %m %g\\n' | sort").stdout;
    sandbox.shell("chmod -R a+rX,g+w site");
    let before = modes();
    sandbox.shell("umask 077; $BUILT/hipshim prefix site --targets gfx908");
    assert_eq!(modes(), before);
    let bin = std::fs::metadata(sandbox.path("site/bin")).unwrap();
    assert_eq!(bin.permissions().mode() & 0o775, 0o775);
}

#[test]
fn no_compile_fails_during_a_rerun() {
    let sandbox = with_site();
    let reruns =
        "for n in 1 2 3 4 5 6; do for t in gfx908 gfx90a; do $BUILT/hipshim prefix site --targets $t; done; done";
    let mut rerunning = spawn(&mut sandbox.command(&format!("sh -ec '{reruns}'")));
    while rerunning.try_wait().unwrap().is_none() {
        sandbox.quiet("site/bin/hipcc -c k.cpp");
        let call = format!("{:?}", sandbox.take_call().unwrap());
        assert_eq!(call.matches("--offload-arch=gfx90").count(), 1, "{call}");
    }
    assert!(rerunning.wait().unwrap().success());
}

#[test]
fn reruns_at_once_or_killed_leave_the_prefix_whole() {
    let sandbox = with_site();
    let whole = sandbox.listing("site");
    for round in 0..10 {
        let mut pair = [(); 2].map(|()| spawn(&mut sandbox.command("hipshim prefix site")));
        if round % 2 == 1 {
            std::thread::sleep(std::time::Duration::from_millis(round * 8));
            pair[0].kill().unwrap();
        }
        let [first, second] = pair.map(|rerun| rerun.wait_with_output().unwrap());
        assert!(second.status.success() && (round % 2 == 1 || first.status.success()), "{first:?} {second:?}");
        sandbox.quiet("site/bin/hipcc -c k.cpp");
    }
    sandbox.quiet("hipshim prefix site");
    assert_eq!(sandbox.listing("site"), whole);
}
