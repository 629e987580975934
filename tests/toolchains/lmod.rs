//! A prefix's module under Lmod, which Debian cannot install beside Environment Modules.

use crate::support::{Sandbox, assert_parts};

#[test]
fn a_later_rocm_of_the_family_is_caught() {
    let sandbox = Sandbox::new();
    sandbox.quiet("hipshim prefix site");
    sandbox.write("modules/rocm/6.2", "#%Module1.0\nfamily rocm\n");
    let script = ". $TOOLS/lmod/lmod/lmod/init/bash; module use $W/site/modulefiles $W/modules; \
                  module load hipshim; module load rocm; echo loaded $LOADEDMODULES";
    let outcome = sandbox.ok(&format!("bash -c '{script}'"));
    assert_eq!(outcome.stdout, "loaded rocm/6.2\n");
    assert_parts(&outcome.stderr, &["replacing", "hipshim"], &[]);
}
