//! A CMake project and a Make project that are moved from hipcc to the bare compiler.

use super::{Sandbox, assert_parts};

/// A fixed unit ID keeps the names of clang's own symbols the same from build to build.
const CMAKE_PROJECT: &str = r#"cmake_minimum_required(VERSION 3.19...4.0)
project(moving C CXX)
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fgpu-rdc>)
add_compile_definitions([[GREETING="it's a b"]])
add_library(parts STATIC callee.cpp plain.c)
add_executable(app caller.cpp)
set_property(SOURCE callee.cpp PROPERTY COMPILE_OPTIONS -cuid=callee)
set_property(SOURCE caller.cpp PROPERTY COMPILE_OPTIONS -cuid=caller)
target_link_options(app PRIVATE -fgpu-rdc LINKER:-z,noexecstack)
target_link_libraries(app PRIVATE parts)
"#;

const MAKEFILE: &str = r#"CXX = hipcc
CC = hipcc
CPPFLAGS = "-DGREETING=\"it's a b\""
app: caller.o libparts.a
	$(CXX) $(FLAGS) -fgpu-rdc -Wl,-z,noexecstack $^ -o $@
libparts.a: callee.o plain.o
	$(AR) rcs $@ $^
%.o: %.cpp
	$(CXX) $(FLAGS) $(CPPFLAGS) -fgpu-rdc -cuid=$* -c $< -o $@
%.o: %.c
	$(CC) $(FLAGS) $(CPPFLAGS) -c $< -o $@
clean:
	rm -f app *.o *.a
"#;

/// The second macro comes from hipcc, so the emitted file has to carry it.
const CALLEE: &str = r#"#include <hip/hip_runtime.h>
__device__ int elsewhere(int x) { return GREETING[x] + APPENDED[x]; }
"#;
const APPENDED: &str = r##"-DAPPENDED='"a; $b #c ]] \"d\""'"##;

/// Returns a sandbox in which hipcc has something to add, and one with no hipcc at all.
fn before_and_after_hipcc(sandbox: &Sandbox) -> (Sandbox, Sandbox) {
    sandbox.write("CMakeLists.txt", CMAKE_PROJECT);
    sandbox.write("Makefile", MAKEFILE);
    sandbox.write("callee.cpp", CALLEE);
    sandbox.script("trap/hipcc", "echo hipcc has run >&2; exit 1");
    let before = sandbox.with("HCC_AMDGPU_TARGET=gfx906,gfx90a").with_variable("HIPCC_COMPILE_FLAGS_APPEND", APPENDED);
    (before, sandbox.with("PATH=$W/trap:/usr/bin:/bin"))
}

#[track_caller]
fn gpu_code_of_app(sandbox: &Sandbox, app: &str) -> Vec<u8> {
    sandbox.assert_kernel(app, "caller", "gfx906 gfx90a");
    sandbox.assert_starts(app);
    assert!(sandbox.holds(app, "it's a b") && sandbox.holds(app, "a; $b #c ]] \"d\""));
    sandbox.section(app, ".hip_fatbin")
}

pub fn assert_a_cmake_project_leaves_hipcc(sandbox: &Sandbox) {
    let (before, after) = before_and_after_hipcc(sandbox);
    for kind in ["Debug", "Release"] {
        let build = |sandbox: &Sandbox, options: &str| {
            sandbox
                .ok(&format!("cmake -B build -DCMAKE_BUILD_TYPE={kind} -DCMAKE_EXPORT_COMPILE_COMMANDS=ON {options}"));
            let built = sandbox.ok("cmake --build build");
            assert_parts(&built.stderr, &[], &["warning"]);
            gpu_code_of_app(sandbox, "build/app")
        };
        let expected = build(&before, "-DCMAKE_CXX_COMPILER=hipcc -DCMAKE_C_COMPILER=cc");
        // The file that is made from the Debug build has to serve the Release build too.
        if kind == "Debug" {
            before.ok("hipshim migrate build/compile_commands.json --emit cmake -o 'no hipcc.cmake'");
        }
        sandbox.remove("build");
        assert!(build(&after, "--toolchain '$W/no hipcc.cmake'") == expected, "{kind}");
        sandbox.remove("build");
    }
}

pub fn assert_a_make_project_leaves_hipcc(sandbox: &Sandbox) {
    let (before, after) = before_and_after_hipcc(sandbox);
    for flags in ["-g", "-O2"] {
        let log = before.ok(&format!("make FLAGS={flags}")).stdout;
        let expected = gpu_code_of_app(&before, "app");
        let entries = log.lines().filter(|line| line.contains(" -c ")).map(|line| {
            let file = line.rsplit(' ').nth(2).unwrap();
            serde_json::json!({"directory": sandbox.root, "file": file, "command": line})
        });
        sandbox.write("compile_commands.json", serde_json::Value::from_iter(entries).to_string());
        before.ok("hipshim migrate compile_commands.json --emit make -o no-hipcc.mk");
        before.ok("make clean");
        let built = after.ok(&format!("make -f Makefile -f no-hipcc.mk FLAGS={flags}"));
        assert_parts(&built.stderr, &[], &["warning"]);
        assert!(gpu_code_of_app(&after, "app") == expected, "{flags}");
        before.ok("make clean");
    }
}
