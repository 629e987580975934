//! The settings that change the generated code, with real clangs.

use crate::support::incremental::{
    assert_a_relink_generates_only_the_changed_file, assert_kernels_get_the_full_links_resources,
};
use crate::support::outlined::assert_printf_stays_out_of_line;
use crate::support::split::PRELUDE;
use crate::support::toolchain::NEW_DRIVER;
use crate::support::{Sandbox, assert_parts};

#[test]
fn printf_stays_out_of_line() {
    assert_printf_stays_out_of_line(&Sandbox::new(), "");
}

#[test]
fn a_relink_generates_only_the_changed_file() {
    for driver in ["", NEW_DRIVER] {
        assert_a_relink_generates_only_the_changed_file(&Sandbox::new().recent(), driver);
    }
}

#[test]
fn kernels_get_the_full_links_resources() {
    for driver in ["", NEW_DRIVER] {
        assert_kernels_get_the_full_links_resources(&Sandbox::new().recent(), driver);
    }
}

#[test]
fn explain_says_why_a_setting_has_no_effect() {
    let sandbox = Sandbox::real();
    for (setting, options, why) in [
        ("HIPSHIM_DEVICE_OPT=1", "-O2", "-O0"),
        ("HIPSHIM_OUTLINE_PRINTF=1", "-O0", "not optimised"),
        ("HIPSHIM_INCREMENTAL_LINK=1", "", "-fgpu-rdc"),
        ("HIPSHIM_INCREMENTAL_LINK=1", "-fgpu-rdc", "clang 21 or later"),
    ] {
        let explained =
            sandbox.quiet(&format!("{setting} hipshim explain -- --offload-arch=gfx90a {options} -c k.cpp"));
        let (_, idle) = explained.split_once("Settings with no effect").unwrap();
        assert_parts(idle, &[&setting[..setting.len() - 2], why], &[]);
    }
    let applies = sandbox.quiet("HIPSHIM_DEVICE_OPT=1 hipshim explain -- --offload-arch=gfx90a -O0 -c k.cpp");
    assert_parts(&applies, &["outline-printf"], &["no effect"]);
    let fast =
        sandbox.recent().quiet("HIPSHIM_FAST=1 hipshim explain -- --offload-arch=gfx90a -nogpulib -fgpu-rdc -c k.cpp");
    assert_parts(&fast, &[], &["outline-printf", "offload-lto"]);
}

#[test]
fn launch_knows_each_clang_among_the_links_in_one_directory() {
    let sandbox = Sandbox::new().with("HIPSHIM_INCREMENTAL_LINK=1");
    sandbox.write("k.cpp", format!("{PRELUDE}__global__ void k() {{}}\n"));
    for (version, is_thin) in [(15, false), (22, true)] {
        let options = "-x hip -nogpuinc -nogpulib --offload-arch=gfx90a -fgpu-rdc -c k.cpp";
        let jobs = sandbox.ok(&format!("hipshim launch /usr/bin/clang++-{version} {options} -v")).stderr;
        assert_eq!(jobs.contains("-flto=thin"), is_thin, "{jobs}");
    }
}

#[test]
fn launch_optimises_gpu_code_where_the_command_has_no_level() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cpp", format!("{PRELUDE}__global__ void k(int *x) {{ int own[9] = {{1}}; *x = own[0]; }}\n"));
    let scratch = |setting: &str| {
        sandbox.quiet(&format!(
            "{setting} hipshim launch clang++-15 -x hip -nogpuinc -nogpulib --offload-arch=gfx90a -c k.cpp"
        ));
        sandbox.inspected("--kernels k.o")["targets"][0]["kernels"][0]["scratch_bytes"].as_u64().unwrap()
    };
    assert!(scratch("") > 0);
    assert_eq!(scratch("HIPSHIM_DEVICE_OPT=1"), 0);
}

#[test]
fn stats_name_the_remedy_for_a_slow_build() {
    let sandbox = Sandbox::new().recent().with("HIPSHIM_STATS=$W/stats HIPSHIM_REUSE=1 HIPSHIM_JOBS=1");
    let hipcc = "hipcc -nogpulib --offload-arch=gfx90a -g -O1 -fgpu-rdc -fPIC";
    let stats = || sandbox.quiet("hipshim stats stats");
    for edit in ["", "// A comment."] {
        sandbox.write("k.cpp", format!("{PRELUDE}__global__ void k() {{}}\n{edit}"));
        sandbox.quiet(&format!("{hipcc} -nogpuinc -c k.cpp"));
    }
    assert_parts(
        &stats(),
        &["HIPSHIM_OUTLINE_PRINTF=1", "-gdwarf-4", "code generation"],
        &["HIPSHIM_INCREMENTAL_LINK"],
    );
    sandbox.remove("stats");
    sandbox.ok(&format!("{hipcc} -shared k.o -o k.so"));
    assert_parts(&stats(), &["HIPSHIM_INCREMENTAL_LINK=1"], &["HIPSHIM_OUTLINE_PRINTF", "-gdwarf-4"]);
}
