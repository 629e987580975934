//! An option means the same wherever it came from, and `explain` and the trace show what runs.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_parts};

const COMPILE: &str = "--offload-arch=gfx90a -c k.cpp";

fn with_ccache() -> Sandbox {
    let sandbox = Sandbox::mock("7.0").with("HIP_CLANG_LAUNCHER=ccache");
    sandbox.add_recorder("bin/ccache", "ccache version 4.11");
    sandbox
}

#[test]
fn an_option_in_a_variable_or_a_file_counts_as_on_the_command_line() {
    for release in ["5.7", "7.0"] {
        let sandbox = Sandbox::mock(release).with("HIPSHIM_PROFILE");
        let sorted = |line: &str| {
            let mut words = Vec::from_iter(sandbox.flags(line).split(' ').map(String::from));
            words.sort();
            words
        };
        for option in ["-fgpu-rdc", "-O0", "-O1", "--genco", "--hipcc-no-func-supp", "-fopenmp-targets=x", "-M"] {
            let direct = sorted(&format!("hipcc {COMPILE} {option}"));
            assert_eq!(sorted(&format!("HIPCC_COMPILE_FLAGS_APPEND={option} hipcc {COMPILE}")), direct, "{option}");
        }
        assert_eq!(sorted("HIPCC_LINK_FLAGS_APPEND=-fgpu-rdc hipcc a.o"), sorted("hipcc -fgpu-rdc a.o"));
    }
}

#[test]
fn appended_rdc_gives_each_cached_object_its_own_id() {
    let sandbox = with_ccache();
    sandbox.write("rdc.rsp", "-fgpu-rdc");
    for appended in ["-fgpu-rdc", "@rdc.rsp"] {
        let id = |define: &str| {
            let call = sandbox.call(&format!("HIPCC_COMPILE_FLAGS_APPEND={appended} hipcc {COMPILE} {define}"));
            call.split(' ').find(|word| word.starts_with("-cuid=")).unwrap().to_owned()
        };
        assert_ne!(id("-DA"), id("-DB"));
    }
}

#[test]
fn a_language_on_the_command_line_does_not_reach_an_appended_input() {
    let sandbox = Sandbox::mock("5.7");
    let flags = sandbox.flags("HIPCC_LINK_FLAGS_APPEND=extra.c hipcc a.o");
    assert!(flags.ends_with("-x c extra.c -x none a.o"), "{flags}");
}

#[test]
fn the_trace_and_explain_show_the_job_that_runs() {
    let sandbox = with_ccache();
    for (extra, is_cached) in [("-fgpu-rdc", true), ("-fgpu-rdc -Xarch_device -DX", false)] {
        let ran = sandbox.call(&format!("hipcc {COMPILE} {extra}"));
        assert_eq!(ran.starts_with("$W/bin/ccache"), is_cached);
        let trace = sandbox.quiet(&format!("HIPCC_VERBOSE=1 hipcc {COMPILE} {extra}"));
        assert!(trace.ends_with(&format!("hipcc-cmd: {ran}\n")), "{trace}");
        assert_eq!(trace.contains("CCACHE_NODEPEND=1"), is_cached);

        let explained = sandbox.quiet(&format!("hipshim explain --json -- {COMPILE} {extra}"));
        let explained: Value = serde_json::from_str(&explained).unwrap();
        assert_eq!(explained["job"]["command"], json!(Vec::from_iter(ran.split(' '))));
        assert_eq!(explained["launcher"].is_string(), is_cached);
        assert_eq!(explained["job"]["variables"]["CCACHE_NODEPEND"].is_string(), is_cached);
        assert_parts(&sandbox.quiet(&format!("hipshim explain -- {COMPILE} {extra}")), &[&ran, "-cuid="], &[]);
    }
}

#[test]
fn only_a_target_keeps_a_line_from_a_guessed_nvcc() {
    let sandbox = Sandbox::mock("7.0").with("CUDA_PATH=$W/cuda HIP_CLANG_PATH=$W/gone");
    let call = sandbox.call("HIPCC_COMPILE_FLAGS_APPEND=-I/src/bgfx hipcc -c gfx.cpp");
    assert!(call.starts_with("$W/cuda/bin/nvcc"), "{call}");
    sandbox.refused("HIPCC_COMPILE_FLAGS_APPEND=--offload-arch=gfx90a hipcc -c a.cpp", &["HIP_CLANG_PATH"]);
}

#[test]
fn compdb_reads_an_appended_response_file_in_each_entrys_directory() {
    let sandbox = Sandbox::mock("7.0").with("HIPCC_COMPILE_FLAGS_APPEND=@flags.rsp");
    let entry = |gpu: &str| {
        sandbox.write(format!("{gpu}/flags.rsp"), format!("--offload-arch={gpu},gfx908"));
        json!({"directory": sandbox.path(gpu), "command": "hipcc -c a.cpp", "file": "a.cpp"})
    };
    sandbox.write("db.json", json!([entry("gfx906"), entry("gfx942")]).to_string());
    let rewritten = sandbox.quiet("hipshim compdb db.json -o -");
    assert_parts(&rewritten, &["a.cpp --offload-arch=gfx906 --", "a.cpp --offload-arch=gfx942 --"], &["gfx90a"]);
}

#[test]
fn explain_says_when_no_compiler_runs() {
    let sandbox = Sandbox::mock("7.0");
    for query in ["--short-version", "--cxxflags", "--ldflags", "--hipcc-help"] {
        for tool in ["explain", "explain --command", "explain --json", "compare"] {
            sandbox.refused(&format!("hipshim {tool} -- {query}"), &["no compiler runs", query]);
        }
    }
}

#[test]
fn a_moved_option_is_not_reported_as_dropped() {
    let sandbox = Sandbox::mock("7.0");
    assert_parts(&sandbox.quiet(&format!("hipshim explain -- {COMPILE}")), &[], &["dropped"]);
    assert_parts(
        &sandbox.quiet("hipshim explain -- --offload-arch=a,b -c k.cpp"),
        &["moved, as --offload-arch=a --"],
        &[],
    );
}

#[test]
fn the_compilers_help_comes_with_a_pointer_to_ours_only_on_a_terminal() {
    let sandbox = Sandbox::mock("7.0");
    sandbox.script("rocm/lib/llvm/bin/amdclang++", "echo OVERVIEW");
    assert_eq!(sandbox.quiet("hipcc --help"), "OVERVIEW\n");
    let on_terminal = sandbox.quiet("/usr/bin/script -qec '$BUILT/hipcc --help' /dev/null");
    assert_parts(&on_terminal, &["--hipcc-help", "OVERVIEW"], &[]);
}

#[test]
fn the_gpu_keeps_the_checks_for_undefined_behaviour_only_if_it_has_their_runtime() {
    let sandbox = Sandbox::mock("7.0");
    let libraries = "rocm/lib/llvm/lib/clang/23/lib/amdgcn-amd-amdhsa";
    sandbox.write("rocm/lib/llvm/lib/clang/23/include/stddef.h", "");
    let is_kept = |options: &str| {
        let flags = sandbox.flags(&format!("hipcc --offload-arch=gfx90a -fsanitize=undefined {options} -c a.hip"));
        !flags.contains("-fno-sanitize=undefined")
    };
    sandbox.write(format!("{libraries}/libclang_rt.ubsan_minimal.a"), "");
    assert_eq!((is_kept(""), is_kept("-fsanitize-minimal-runtime")), (false, true));
    sandbox.write(format!("{libraries}/libclang_rt.ubsan_standalone.a"), "");
    assert!(is_kept(""));
}
