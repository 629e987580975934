//! What nvcc's options do to the code that the real clang makes.

use crate::support::split::{LIGHT, PRELUDE};
use crate::support::{Sandbox, assert_parts};

#[test]
fn both_sides_see_what_changes_the_meaning_of_the_source() {
    let sandbox = Sandbox::new();
    sandbox.write("my dir/wide.h", "#define WIDE 1, 2\n");
    sandbox.write("k.cpp", "#if __has_include(<wide.h>)\n#include <wide.h>\n#endif\nconstexpr int both[] = {WIDE};\nstatic_assert(sizeof both == 8, \"\");\n");
    for options in [
        "-Xcompiler -DWIDE=1,2",
        "-Xcompiler=-fPIC,-DWIDE=1,2,-Wall",
        "-Xcompiler '-isystem,my dir'",
        "-Xcompiler -isystem 'my dir'",
        "-Xcompiler -I -Xcompiler 'my dir'",
        "--compiler-options '-include,my dir/wide.h'",
    ] {
        sandbox.quiet(&format!("hipcc -Werror {LIGHT} {options} -x cu -c k.cpp"));
    }
}

#[test]
fn options_for_the_host_and_the_linker_have_their_effect() {
    let sandbox = Sandbox::real();
    sandbox.write("o.cpp", "#if defined(__OPTIMIZE__) != defined(__HIP_DEVICE_COMPILE__)\n#error\n#endif\n");
    sandbox.quiet(&format!("hipcc -Werror all-warnings {LIGHT} -Xcompiler -O0 -dw o.cpp"));
    sandbox.quiet("hipcc -Werror --offload-arch=gfx90a -Xcompiler -Wl,-rpath,/some/where k.cpp -o app");
    assert_parts(&sandbox.quiet("readelf -d app"), &["/some/where"], &[]);
}

#[test]
fn the_last_of_two_opposite_options_wins() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cpp", format!("{PRELUDE}extern \"C\" decltype(hipLaunchKernel) hipLaunchKernel_spt;\n__global__ void k(float *x) {{ *x *= 3; }}\n#ifdef HIP_API_PER_THREAD_DEFAULT_STREAM\nint per_thread;\n#endif\n"));
    let object = |options: &str| {
        sandbox.quiet(&format!("hipcc -Werror {LIGHT} -cuid=same {options} -c k.cpp"));
        sandbox.bytes("k.o")
    };
    let plain = object("");
    for (on, off) in [("-ftz=true", "--ftz false"), ("--default-stream per-thread", "--default-stream=legacy")] {
        assert!(object(&format!("{off} {on}")) != plain, "{on}");
        assert!(object(&format!("{on} {off}")) == plain, "{off}");
    }
}
