//! A site's prefix with the tools that its users build with.

use super::migrate::BEAR_CONFIG;
use crate::support::site::{TOOLCHAIN, assert_cmake_follows_the_site, assert_own_targets_win_over_the_sites};
use crate::support::{Sandbox, assert_parts};

const CLANGD: &str = "clangd-15 --check=k.cpp --check-lines=1";
const MODULES: &str = ". /usr/share/modules/init/sh; module use";

fn with_site() -> Sandbox {
    let sandbox = Sandbox::tiny().with("CCACHE_DIR=$W/cache");
    sandbox.quiet("hipshim prefix site --targets gfx90a --launcher ccache");
    sandbox
}

#[test]
fn cmake_gets_the_sites_settings_and_follows_a_change() {
    assert_cmake_follows_the_site(&Sandbox::tiny());
}

#[test]
fn the_projects_or_the_users_targets_win() {
    assert_own_targets_win_over_the_sites(&Sandbox::tiny());
}

#[test]
fn the_prefix_wins_over_a_projects_default_rocm_path() {
    let sandbox = with_site();
    for version in ["3.16", "3.25"] {
        let project = format!(
            "cmake_minimum_required(VERSION {version})\nproject(p NONE)\n\
             set(ROCM_PATH /opt/rocm CACHE PATH \"\")\nmessage(\"root ${{ROCM_PATH}}\")\n"
        );
        sandbox.write("CMakeLists.txt", project);
        for (build, options, root) in [("a", "", "$W/site"), ("a", "", "$W/site"), ("b", "-DROCM_PATH=/own", "/own")] {
            let said = sandbox.ok(&format!("cmake -B {build}{version} {TOOLCHAIN} {options}")).stderr;
            assert_parts(&said, &[&format!("root {root}\n")], &[]);
        }
    }
}

#[test]
fn a_moved_prefix_works_where_it_is() {
    let sandbox = with_site();
    sandbox.shell("mv site moved");
    let module = format!("{MODULES} $W/moved/modulefiles; module load hipshim");
    for (shell, activation) in [("sh", ". moved/activate.sh"), ("bash", ". moved/activate.sh"), ("sh", &module)] {
        let script = format!("{activation}; echo $ROCM_PATH; hipcc -c k.cpp");
        let said = sandbox.ok(&format!("{shell} -ec '{script}'")).stdout;
        assert_eq!(said, "$W/moved\n");
        sandbox.assert_kernel("k.o", "scale", "gfx90a");
        sandbox.remove("k.o");
    }
}

#[test]
fn the_module_has_a_version_help_and_conflicts() {
    let sandbox = with_site();
    sandbox.write("modules/rocm/6.2", "#%Module1.0\n");
    let module = |commands: &str| {
        let outcome = sandbox.run(&format!("sh -c '{MODULES} site/modulefiles modules; {commands}'"));
        outcome.stdout + &outcome.stderr
    };
    let name = concat!("hipshim/", env!("CARGO_PKG_VERSION"));
    assert_parts(&module("module load hipshim; module list"), &[name], &[]);
    assert_parts(&module("module help hipshim"), &["toolchain.cmake"], &[]);
    assert_parts(&module("module load rocm; module load hipshim"), &["conflict"], &[]);
}

#[test]
fn the_sites_cache_needs_no_path_and_can_be_switched_off() {
    let sandbox = with_site();
    sandbox.quiet("HIP_CLANG_LAUNCHER=none site/bin/hipcc -c k.cpp");
    assert!(!sandbox.path("cache").exists());
    sandbox.quiet("PATH=/nowhere site/bin/hipcc -c k.cpp");
    assert_parts(&sandbox.quiet("ccache --print-stats"), &["\ncache_miss\t1\n"], &[]);
    sandbox.assert_kernel("k.o", "scale", "gfx90a");
}

#[test]
fn doctor_names_what_is_wrong_with_the_site() {
    let sandbox = with_site().with("CPATH PATH=$W/site/bin:/usr/bin ROCM_PATH=$W/site HIP_PATH=$W/site");
    let doctor = |variables: &str| sandbox.run(&format!("{variables} site/bin/hipshim doctor --quick"));
    let healthy = doctor("");
    assert_parts(&healthy.stdout, &["ccache"], &["FAILED", "warning"]);
    sandbox.add_rocm("other", "7.0");
    sandbox.write("headers/hip/hip_runtime.h", "#error stale\n");
    for (variables, parts) in [
        ("CCACHE_DIR=$W/k.cpp/cache", &["FAILED", "CCACHE_DIR"][..]),
        ("ROCM_PATH=$W/other", &["ROCM_PATH", "$W/other"]),
        ("HCC_AMDGPU_TARGET=gfx90z", &["FAILED", "HCC_AMDGPU_TARGET"]),
        ("HIPCC_COMPILE_FLAGS_APPEND=-march=bogus", &["FAILED", "HIPCC_COMPILE_FLAGS_APPEND"]),
        ("CPATH=$W/headers", &["FAILED", "CPATH"]),
    ] {
        assert_parts(&doctor(variables).stdout, &[parts, &["remedy: "]].concat(), &[]);
    }
    sandbox.remove("site/bin/llvm-ar");
    sandbox.link("site/bin/llvm-ar", "/gone");
    assert_parts(&doctor("").stdout, &["llvm-ar", "hipshim prefix $W/site"], &[]);
}

#[test]
fn bear_gives_a_database_that_clangd_accepts() {
    let sandbox = with_site();
    sandbox.write("bear.json", sandbox.expand(&BEAR_CONFIG.replace("$BUILT", "$W/site/bin")));
    sandbox.shell(
        ". site/activate.sh; bear --config bear.json -- make CXX=hipcc k.o; hipshim compdb compile_commands.json",
    );
    assert_parts(&sandbox.ok(CLANGD).stderr, &["All checks completed, 0 errors"], &[]);

    // This is all that Bear sees of a static hipcc when it is not told about it.
    let inner = r#"[{"directory": "$W", "file": "k.cpp", "arguments": ["/usr/bin/clang", "-cc1", "k.cpp"]}]"#;
    sandbox.write("compile_commands.json", sandbox.expand(inner));
    let said = sandbox.run("hipshim compdb compile_commands.json");
    assert_parts(&said.stderr, &["compilers_to_recognize"], &[]);
}

#[test]
fn compdb_sees_through_the_mpi_wrappers() {
    for (wrapper, variable) in [("mpicxx.openmpi", "OMPI_CXX"), ("mpicxx.mpich", "MPICH_CXX")] {
        let sandbox = with_site().with(&format!("CPATH {variable}=$W/site/bin/hipcc"));
        sandbox.write("k.cpp", format!("#include <mpi.h>\n{}", sandbox.text("k.cpp")));
        sandbox.ok(&format!("{wrapper} -c k.cpp"));
        sandbox.assert_kernel("k.o", "scale", "gfx90a");
        let entry = format!(r#"[{{"directory": "$W", "file": "k.cpp", "command": "/usr/bin/{wrapper} -c k.cpp"}}]"#);
        sandbox.write("compile_commands.json", sandbox.expand(&entry));
        sandbox.ok("hipshim compdb compile_commands.json");
        assert_parts(&sandbox.text("compile_commands.json"), &["--offload-arch=gfx90a"], &["mpicxx"]);
        assert_parts(&sandbox.ok(CLANGD).stderr, &["All checks completed, 0 errors"], &[]);
    }
}

#[test]
fn a_line_from_a_build_log_is_explained_as_its_hipcc_would_run_it() {
    let sandbox = with_site();
    let expected = sandbox.quiet("site/bin/hipshim explain --command -- -c k.cpp");
    assert_parts(&expected, &["--offload-arch=gfx90a"], &[]);
    for line in ["site/bin/hipcc -c k.cpp", "ccache $W/site/bin/hipcc -c k.cpp", "'cd $W && site/bin/hipcc -c k.cpp'"] {
        assert_eq!(sandbox.quiet(&format!("hipshim explain --command -- {line}")), expected, "{line}");
    }
}

#[test]
fn cmakes_precompiled_headers_build() {
    let sandbox = with_site();
    sandbox.write("common.h", "#include <hip/hip_runtime.h>\n#define FACTOR 3\n");
    sandbox.write("k.cpp", sandbox.text("k.cpp").replace("* 3", "* FACTOR"));
    sandbox.write_project("project(p CXX)\nadd_executable(app k.cpp)\ntarget_precompile_headers(app PRIVATE common.h)");
    sandbox.ok(&format!("cmake -B build {TOOLCHAIN}"));
    sandbox.assert_builds_for("build", "gfx90a");
    sandbox.assert_starts("build/app");
}

#[test]
fn autoconf_and_libtool_build_as_the_manual_says() {
    let sandbox = with_site();
    sandbox.write(
        "configure.ac",
        "AC_INIT([p], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CXX\nLT_INIT([disable-static])\nAC_LANG([C++])\n\
         AC_CHECK_LIB([m], [cos], [], [AC_MSG_ERROR([no libm])])\nAC_OPENMP\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
    );
    sandbox.write("Makefile.am", "lib_LTLIBRARIES = libk.la\nlibk_la_SOURCES = k.cpp\n");
    sandbox.shell(". site/activate.sh; autoreconf -i; HIP_COMPILE_CXX_AS_HIP=0 ./configure CXX=hipcc; make");
    sandbox.assert_kernel(".libs/libk.so", "scale", "gfx90a");
}
