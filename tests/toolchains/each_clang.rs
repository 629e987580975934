//! What every clang must pass.

use crate::support::caches::{
    assert_caches_follow_embedded_files, assert_caches_follow_openmps_gpu_side, assert_caches_follow_the_gpu_side,
};
use crate::support::dependencies::{
    assert_dependencies_are_complete, assert_failures_leave_complete_lists, assert_unlogged_files_are_listed,
};
use crate::support::fast::{assert_device_link_is_reused, assert_rebuilds_are_fast_and_plain};
use crate::support::machine_troubles::{
    assert_host_options_stay_on_the_host, assert_inspect_agrees_with_llvm, assert_no_link_loses_its_kernels,
    assert_nvccs_options_are_translated,
};
use crate::support::options::assert_options_keep_their_values;
use crate::support::outlined::assert_printf_stays_out_of_line;
use crate::support::real::PROFILES;
use crate::support::site::assert_cmake_follows_the_site;
use crate::support::split::{
    Sources, assert_gpu_headers_are_dependencies, assert_split_equals_whole, assert_split_programs_equal_whole,
    assert_targets_are_cached_apart,
};
use crate::support::toolchain::{CLANG_15, CLANG_17, CLANG_21, CLANG_22, CLANG_23, Toolchain};
use crate::support::{assert_parts, dump, incremental, one_sided};

impl Toolchain {
    fn builds_everything(&self) {
        let inside = self.enter();
        assert_parts(&inside.quiet("hipcc --version"), &[&format!("clang version {}.", self.clang)], &[]);
        for profile in PROFILES {
            inside.assert_builds_everything(profile, self.gpus);
        }
        inside.quiet("ROCM_PATH=/usr HIP_CLANG_HCC_COMPAT_MODE=1 HIPSHIM_DEVICE_OPT=1 hipcc -Werror -O0 --offload-arch=gfx90a -c k.cpp");
        inside.assert_kernel("k.o", "scale", "gfx90a");
        assert_parts(&inside.quiet("hipshim doctor"), &[&format!("clang {}", self.clang)], &["FAILED"]);
        inside.shell("hipshim prefix shim; . shim/activate.sh; hipcc -Werror --offload-arch=gfx908 k.cpp -o app");
        inside.assert_kernel("app", "scale", "gfx908");
    }

    fn host_options_stay_on_the_host(&self) {
        assert_host_options_stay_on_the_host(&self.enter(), self.clang);
    }

    fn one_sided_options_and_headers_work(&self) {
        one_sided::assert_instrumentation_reaches_the_host(&self.enter());
        one_sided::assert_both_sides_have_the_same_macros(&self.enter());
        one_sided::assert_checks_that_do_not_trap_stay_on_the_host(&self.enter());
        one_sided::assert_the_cxx_library_works_in_kernels(&self.enter());
        one_sided::assert_options_for_the_gpu_alone_reach_it(&self.enter());
    }

    fn dependencies_are_complete(&self) {
        for driver in self.drivers() {
            assert_dependencies_are_complete(&self.enter(), driver);
            assert_unlogged_files_are_listed(&self.enter(), driver);
            assert_failures_leave_complete_lists(&self.enter(), driver);
        }
    }

    fn rebuilds_are_fast_and_plain(&self) {
        for driver in self.drivers() {
            let options = ["-O3", "-O0", "-O1", "-O0 -g", "-ffast-math", "-fopenmp", "-fgpu-rdc"]
                .map(|own| format!("{driver} {own}"));
            assert_rebuilds_are_fast_and_plain(&self.enter(), &options.each_ref().map(String::as_str));
            assert_device_link_is_reused(&self.enter(), driver);
        }
    }

    fn reuse_is_never_stale(&self) {
        for driver in self.drivers() {
            dump::assert_no_pragma_changes_the_exit_status(&self.enter(), driver);
            dump::assert_assembly_that_reads_a_file_is_never_stale(&self.enter(), driver);
        }
    }

    fn printf_stays_out_of_line(&self) {
        assert_printf_stays_out_of_line(&self.enter(), "");
    }

    fn reuse_takes_the_dump(&self) {
        for driver in self.drivers() {
            dump::assert_a_miss_parses_once_and_a_hit_is_plain(&self.enter(), driver);
            dump::assert_a_hit_leaves_the_plain_dependency_file(&self.enter(), driver);
            dump::assert_warnings_are_replayed_and_errors_are_not_hidden(&self.enter(), driver);
            dump::assert_trouble_at_the_dump_does_no_harm(&self.enter(), driver);
        }
    }

    fn links_are_incremental(&self) {
        for driver in self.drivers() {
            incremental::assert_a_relink_generates_only_the_changed_file(&self.enter(), driver);
            incremental::assert_kernels_get_the_full_links_resources(&self.enter(), driver);
        }
        incremental::assert_cmakes_hip_language_gets_the_settings(&self.enter());
    }

    fn nvccs_options_are_translated(&self) {
        assert_nvccs_options_are_translated(&self.enter());
    }

    fn no_link_loses_its_kernels(&self) {
        for driver in self.drivers() {
            assert_no_link_loses_its_kernels(&self.enter(), driver);
        }
    }

    fn inspect_agrees_with_llvm(&self) {
        assert_inspect_agrees_with_llvm(&self.enter(), self.clang);
    }

    fn cmake_follows_the_site(&self) {
        assert_cmake_follows_the_site(&self.enter());
    }

    fn options_keep_their_values(&self) {
        assert_options_keep_their_values(&self.enter());
    }

    fn split_outputs_equal_the_unsplit_ones(&self) {
        for driver in self.drivers() {
            assert_split_equals_whole(&self.enter(), driver, None, Sources::All);
        }
    }

    fn split_outputs_through_ccache_equal_the_unsplit_ones(&self) {
        for driver in self.drivers() {
            assert_split_equals_whole(&self.enter(), driver, Some("ccache"), Sources::All);
        }
    }

    fn split_programs_equal_the_unsplit_ones(&self) {
        for driver in self.drivers() {
            assert_split_programs_equal_whole(&self.enter(), driver);
        }
    }

    fn split_targets_are_cached_apart_with_their_headers(&self) {
        assert_targets_are_cached_apart(&self.enter(), "");
        assert_gpu_headers_are_dependencies(&self.enter(), "");
    }

    fn caches_follow_the_gpu_side(&self) {
        for driver in self.drivers() {
            assert_caches_follow_the_gpu_side(&self.enter(), driver);
            if self.enter().clang_version() >= 19 {
                assert_caches_follow_embedded_files(&self.enter(), driver);
            }
        }
        assert_caches_follow_openmps_gpu_side(&self.enter(), "--offload-arch=gfx90a");
    }
}

/// Makes a test of each check for each toolchain.
macro_rules! with_each_clang {
    ($($check:ident),* $(,)?) => {$(
        mod $check {
            with_each_clang!(@test $check: clang_15 CLANG_15, clang_17 CLANG_17, clang_21 CLANG_21, clang_22 CLANG_22, clang_23 CLANG_23);
        }
    )*};
    (@test $check:ident: $($name:ident $toolchain:ident),*) => {$(
        #[test]
        fn $name() {
            super::$toolchain.$check();
        }
    )*};
}

with_each_clang!(
    builds_everything,
    host_options_stay_on_the_host,
    one_sided_options_and_headers_work,
    nvccs_options_are_translated,
    no_link_loses_its_kernels,
    inspect_agrees_with_llvm,
    cmake_follows_the_site,
    options_keep_their_values,
    split_outputs_equal_the_unsplit_ones,
    split_outputs_through_ccache_equal_the_unsplit_ones,
    split_programs_equal_the_unsplit_ones,
    split_targets_are_cached_apart_with_their_headers,
    caches_follow_the_gpu_side,
    dependencies_are_complete,
    rebuilds_are_fast_and_plain,
    reuse_is_never_stale,
    printf_stays_out_of_line,
);

mod reuse_takes_the_dump {
    with_each_clang!(@test reuse_takes_the_dump: clang_21 CLANG_21, clang_22 CLANG_22, clang_23 CLANG_23);
}

mod links_are_incremental {
    with_each_clang!(@test links_are_incremental: clang_21 CLANG_21, clang_22 CLANG_22, clang_23 CLANG_23);
}
