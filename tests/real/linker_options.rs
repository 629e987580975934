//! Links whose options for the linker could be misread.

use crate::support::Sandbox;
use crate::support::real::RDC_LINK;

fn with_rdc_objects() -> Sandbox {
    let sandbox = Sandbox::real();
    sandbox.shell("hipcc --offload-arch=gfx90a -fgpu-rdc -fPIC -c caller.cpp callee.cpp; hipcc -fPIC -c plain.c");
    sandbox
}

#[test]
fn the_value_of_a_linker_option_is_never_an_input() {
    let sandbox = with_rdc_objects();
    sandbox.shell("ar rcs liby.a callee.o plain.o");
    for option in ["-Wl,--exclude-libs,liby.a", "-Xlinker --exclude-libs -Xlinker liby.a", "-Wl,-soname -Wl,liby.a"] {
        sandbox.quiet(&format!(
            "hipcc --offload-arch=gfx90a {RDC_LINK} -shared -Wl,-z,defs caller.o {option} liby.a -o lib.so"
        ));
        sandbox.assert_kernel("lib.so", "caller", "gfx90a");
    }
}
