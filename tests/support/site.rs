//! CMake projects that get their settings from a site's prefix.

use super::{Sandbox, assert_parts};

const FINDS_HIP: &str = "project(p CXX)\nfind_package(hip REQUIRED)\nadd_executable(app k.cpp)\n\
                         target_link_libraries(app PRIVATE hip::device)";
const HIP_LANGUAGE: &str = "project(p CXX)\nenable_language(HIP)\n\
                            set_source_files_properties(k.cpp PROPERTIES LANGUAGE HIP)\nadd_executable(app k.cpp)";
const PLAIN: &str = "project(p CXX)\nadd_executable(app k.cpp)";

pub const TOOLCHAIN: &str = "--toolchain $W/site/toolchain.cmake";

fn cache_misses(sandbox: &Sandbox) -> u32 {
    let statistics = sandbox.quiet("ccache --print-stats");
    let count = statistics.lines().find_map(|line| line.strip_prefix("cache_miss\t"));
    count.unwrap().parse().unwrap()
}

/// Each way of building gets the site's targets and cache, and follows a change of the targets.
pub fn assert_cmake_follows_the_site(sandbox: &Sandbox) {
    let site = sandbox.with("CCACHE_DIR=$W/cache CMAKE_POLICY_VERSION_MINIMUM=3.5");
    for (build, project) in [("finds", FINDS_HIP), ("language", HIP_LANGUAGE), ("plain", PLAIN)] {
        site.quiet("hipshim prefix site --targets gfx90a --launcher ccache");
        site.write_project(project);
        site.ok(&format!("cmake -B {build} {TOOLCHAIN}"));
        let misses = cache_misses(&site);
        site.assert_builds_for(build, "gfx90a");
        site.assert_starts(&format!("{build}/app"));
        assert!(cache_misses(&site) > misses, "{build} has not used the cache");

        let changed = site.quiet("hipshim prefix site --targets gfx908");
        assert_parts(&changed, &["targets: gfx90a -> gfx908", "clean build"], &[]);
        site.assert_builds_for(build, "gfx908");
    }
    for (build, project) in [("activated-finds", FINDS_HIP), ("activated-language", HIP_LANGUAGE)] {
        site.write_project(project);
        site.shell(&format!(". site/activate.sh; cmake -B {build} -DCMAKE_CXX_COMPILER=hipcc; cmake --build {build}"));
        site.assert_kernel(&format!("{build}/app"), "scale", "gfx908");
    }
}

pub fn assert_own_targets_win_over_the_sites(sandbox: &Sandbox) {
    sandbox.quiet("hipshim prefix site --targets gfx90a");
    let own_default = format!(
        "if(NOT DEFINED CMAKE_HIP_ARCHITECTURES)\nset(CMAKE_HIP_ARCHITECTURES gfx906)\nendif()\n{HIP_LANGUAGE}"
    );
    for (project, options) in [
        (&*own_default, ""),
        (HIP_LANGUAGE, "-DCMAKE_HIP_ARCHITECTURES=gfx906"),
        (FINDS_HIP, "-DAMDGPU_TARGETS=gfx906"),
    ] {
        sandbox.write_project(project);
        sandbox.ok(&format!("cmake -B build {TOOLCHAIN} {options}"));
        sandbox.assert_builds_for("build", "gfx906");
        sandbox.remove("build");
    }
}
