//! Files and directories that other users can reach.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Sandbox, assert_parts};

#[test]
fn a_prefix_in_a_directory_for_everybody_is_not_writable_by_everybody() {
    let sandbox = Sandbox::mock_with_amds_programs("7.0");
    sandbox.shell("mkdir -m 1777 shim");
    sandbox.quiet("hipshim prefix shim");
    for path in ["bin", "bin/hipcc", "bin/hipshim", "etc", "etc/hipshim.toml", "activate.sh"] {
        let mode = sandbox.path("shim").join(path).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o026, 0o004, "{path}");
    }
}

#[test]
fn a_prefixes_lock_is_never_reached_through_a_link() {
    let sandbox = Sandbox::mock_with_amds_programs("7.0");
    sandbox.link("shim/.hipshim-lock", "$W/elsewhere");
    sandbox.refused("hipshim prefix shim", &[".hipshim-lock", "symbolic link"]);
    assert!(!sandbox.path("elsewhere").exists());
}

#[test]
fn the_reports_on_a_database_say_that_they_run_its_programs() {
    for command in ["compdb", "migrate"] {
        let help = Sandbox::new().quiet(&format!("hipshim {command} --help"));
        assert_parts(&help, &["runs programs that the database names"], &[]);
    }
}
