//! One test for each bug of AMD's programs, in the order of `docs/differences.md`.

use std::os::unix::process::ExitStatusExt;

use crate::support::servers::wait_until;
use crate::support::{Sandbox, assert_parts, spawn};

const LINK: &str = "--driver-mode=g++ -O3 --hip-link";

/// The flags for these arguments on 7.0, with the detected gfx90a written as `GPU`.
#[track_caller]
fn flags(arguments: &str) -> String {
    Sandbox::mock("7.0")
        .flags(&format!("hipcc {arguments}"))
        .replace("--offload-arch=gfx90a", "GPU")
        .replace(LINK, "LINK")
}

fn nvidia(release: &str) -> Sandbox {
    Sandbox::mock(release).with("HIP_PLATFORM=nvidia CUDA_PATH=$W/cuda")
}

#[test]
fn a_marker_ends_with_its_source() {
    assert_eq!(flags("a.cpp b.o -o app"), "GPU -O3 LINK -x hip a.cpp -x none b.o -o app");
    assert_eq!(flags("-c a.c b.s"), "-O3 -c -x c a.c -x none b.s");
    let appended = Sandbox::mock("7.0").flags("HIPCC_LINK_FLAGS_APPEND=libm.a hipcc -x hip a.inc -o app");
    assert!(appended.ends_with("a.inc -o app -x none libm.a"), "{appended}");
}

#[test]
fn a_value_is_no_input() {
    assert_eq!(flags("-include p.cuh -MT t.c -MF d.cpp -c a.s"), "-include p.cuh -MT t.c -MF d.cpp -c a.s");
}

#[test]
fn a_value_is_no_option() {
    let pairs = "-Xarch_host -O0 -Xarch_device --offload-arch=gfx906 -Xlinker -c -mllvm --genco";
    assert_eq!(flags(&format!("{pairs} a.cpp")), format!("GPU -O3 LINK {pairs} -x hip a.cpp"));
}

#[test]
fn nothing_is_expanded() {
    assert_eq!(flags("-c a.s -o 'x$y`z`*.o'"), "-c a.s -o x$y`z`*.o");
}

#[test]
fn a_cmake_list_of_targets_is_split() {
    assert_eq!(flags("'--offload-arch=gfx90a;gfx942' -c a.cpp"), "GPU --offload-arch=gfx942 -O3 -c -x hip a.cpp");
    let from_variable = Sandbox::mock("7.0").flags("'HCC_AMDGPU_TARGET=gfx908; gfx942;' hipcc -c a.cpp");
    assert!(from_variable.starts_with("--offload-arch=gfx908 --offload-arch=gfx942 -O3"), "{from_variable}");
}

#[test]
fn empty_arguments_and_newlines_survive() {
    let sandbox = Sandbox::mock("7.0");
    sandbox.ok("hipcc -I '' '-DX=a\nb' -c a.s");
    assert_eq!(sandbox.take_call().unwrap()[1..], ["-I", "", "-DX=a\nb", "-c", "a.s"]);
}

#[test]
fn standard_input_is_an_input() {
    assert_eq!(flags("--offload-arch=gfx908 -x hip -c -"), "--offload-arch=gfx908 -O3 -x hip -c -");
}

#[test]
fn any_hip_input_counts() {
    assert_eq!(
        flags("--offload-arch=gfx908 -c -x hip a.cpp -x c b.c"),
        "-O3 --offload-arch=gfx908 -O3 -c -x hip a.cpp -x c b.c"
    );
}

#[test]
fn openmp_keeps_its_targets() {
    assert_eq!(
        flags("-fopenmp --offload-arch=gfx90a,gfx908 -c a.c"),
        "-O3 -fopenmp GPU --offload-arch=gfx908 -c -x c a.c"
    );
    assert_eq!(flags("-fopenmp=libomp --amdgpu-target=gfx90a a.o"), "LINK -fopenmp=libomp GPU a.o");
}

#[test]
fn genco_is_matched_exactly() {
    assert_eq!(flags("--gencode=x -DA=--genco -c a.s"), "--gencode=x -DA=--genco -c a.s");
}

#[test]
fn a_response_file_decides_too() {
    let sandbox = Sandbox::mock("7.0");
    sandbox.write("args", "-c a.cpp -O2 --offload-arch=gfx908");
    assert_eq!(sandbox.flags("hipcc @args"), "--offload-arch=gfx908 -c -x hip a.cpp -O2");
}

#[test]
fn the_runtime_options_never_reach_clang() {
    for release in ["5.2", "5.7", "7.0"] {
        assert_parts(&Sandbox::mock(release).flags("hipcc -use-sharedlib -use-staticlib a.o"), &["a.o"], &["-use-"]);
    }
}

#[test]
fn warnings_go_to_standard_error() {
    let outcome = Sandbox::mock("5.7").ok("hipcc --amdgpu-target=gfx908 -E a.cpp");
    assert_eq!(outcome.stdout, "");
    assert_parts(&outcome.stderr, &["--amdgpu-target is deprecated"], &[]);
    Sandbox::mock("5.3").quiet("hipcc --amdgpu-target=gfx908 -E a.cpp");
}

#[test]
fn hip_path_gives_an_absolute_library_path() {
    let flags = Sandbox::mock("6.2").flags("HIP_PATH=$W/rocm hipcc a.o");
    assert_eq!(flags, "--driver-mode=g++ -O3 -L$W/rocm/lib --hip-link a.o");
}

#[test]
fn appended_arguments_stay_apart_for_nvcc() {
    let sandbox = nvidia("7.0");
    sandbox.ok("'HIPCC_COMPILE_FLAGS_APPEND=-DA -DB' hipcc -c a.cu");
    assert_eq!(sandbox.take_call().unwrap()[1..], ["-Wno-deprecated-gpu-targets", "-c", "a.cu", "-DA", "-DB"]);
}

#[test]
fn output_and_status_are_the_compilers() {
    assert_eq!(nvidia("7.0").run("MOCK_EXIT=7 hipcc --genco a.cu").status.code(), Some(7));
    let sandbox = Sandbox::mock("7.0");
    sandbox.script("rocm/lib/llvm/bin/amdclang++", r"printf 'a\0b'");
    assert_eq!(sandbox.quiet("HIPCC_VERBOSE=yes hipcc -c a.cpp -o -"), "a\0b");
}

#[test]
fn hipconfig_prints_no_strays() {
    let start = " -D__HIP_PLATFORM_HCC__= -D__HIP_PLATFORM_AMD__= -I$W/rocm/include";
    assert_eq!(Sandbox::mock("5.7").quiet("hipconfig -C"), format!("{start} -I$W/rocm/llvm/lib/clang/17.0.0"));
    assert_eq!(Sandbox::mock("7.0").quiet("hipconfig -C"), start);
    assert_eq!(Sandbox::mock("7.0").quiet("hipconfig -n"), "\n");
}

#[test]
fn the_working_directory_gives_no_device_libraries() {
    let sandbox = Sandbox::mock("7.0");
    sandbox.mkdir("lib/bitcode");
    sandbox.shell("cd tmp; $BUILT/hipcc -c a.cpp");
    assert_eq!(sandbox.take_call().unwrap()[1..], ["--offload-arch=gfx90a", "-O3", "-c", "-x", "hip", "a.cpp"]);
}

#[test]
fn compiler_rt_is_found_by_triple() {
    let sandbox = Sandbox::mock("5.2");
    let directory = format!("rocm/llvm/lib/clang/14.0.0/lib/{}-unknown-linux-gnu", std::env::consts::ARCH);
    sandbox.write(format!("{directory}/libclang_rt.builtins.a"), "");
    assert!(sandbox.flags("hipcc a.o").ends_with(&format!("-lamdhip64 -L$W/{directory} -lclang_rt.builtins")));
}

#[test]
fn nvcc_loses_and_misreads_nothing() {
    let sandbox = nvidia("6.2");
    assert!(sandbox.flags("hipcc a.o -Wl,-rpath,x -fPIC").ends_with("a.o -Xlinker -rpath,x -Xcompiler -fPIC"));
    assert!(sandbox.flags("hipcc -c a.hip").ends_with("-c -x cu a.hip"));
    assert!(sandbox.flags("hipcc a.cu b.o").ends_with("lib64 a.cu b.o"));
    sandbox.refused("hipcc a.cpp b.o", &["a.cpp", "b.o", "-c"]);
}

#[test]
fn the_nvidia_platform_is_nvcc_throughout() {
    let sandbox = nvidia("5.7");
    sandbox.write("rocm/lib/.hipInfo", "HIP_COMPILER=clang\nHIP_RUNTIME=rocclr\n");
    assert_eq!(sandbox.quiet("hipconfig -c -r"), "nvcccuda");
    assert!(sandbox.flags("hipcc -fPIC -c a.cu").ends_with("include -Xcompiler -fPIC -c a.cu"));
}

#[test]
fn nothing_is_left_in_the_temporary_directory() {
    let sandbox = Sandbox::mock("6.2");
    sandbox.ok("hipcc -c a.cpp");
    sandbox.ok("hipconfig --full");
    assert_eq!(sandbox.listing("tmp"), "");
}

#[test]
fn what_does_not_link_gets_no_link_flags() {
    for option in ["-S", "-fsyntax-only", "--preprocess", "--cuda-device-only"] {
        assert_eq!(flags(&format!("{option} a.cpp")), format!("GPU -O3 {option} -x hip a.cpp"));
    }
    assert_eq!(flags("-MM a.cpp"), "GPU --cuda-host-only -O3 -MM -x hip a.cpp");
}

#[test]
fn any_named_target_turns_detection_off() {
    assert_eq!(flags("--cuda-gpu-arch=gfx908 -c a.cpp"), "-O3 --cuda-gpu-arch=gfx908 -c -x hip a.cpp");
    let sandbox =
        Sandbox::mock("7.0").with("HIPCC_COMPILE_FLAGS_APPEND=--offload-arch=gfx908,gfx906 HCC_AMDGPU_TARGET=gfx942");
    let both = "--offload-arch=gfx908 --offload-arch=gfx906";
    assert_eq!(sandbox.flags("hipcc -c a.cpp"), format!("-O3 -c -x hip a.cpp {both}"));
    assert_eq!(sandbox.flags("hipcc -fgpu-rdc a.o"), format!("{LINK} {both} -fgpu-rdc a.o"));
}

#[test]
fn cancelled_targets_stay_cancelled() {
    for cancel in ["all", "gfx908"] {
        let line = format!("--offload-arch=gfx908 --no-offload-arch={cancel} --offload-arch=gfx90a -c a.cpp");
        assert_eq!(flags(&line), "GPU -O3 -c -x hip a.cpp");
    }
    let last = flags("--offload-arch=gfx90a,gfx908 --no-offload-arch=gfx908 -c a.cpp");
    assert_eq!(last, "GPU --offload-arch=gfx908 -O3 --no-offload-arch=gfx908 -c -x hip a.cpp");
}

#[test]
fn openmp_targets_count_in_either_order() {
    assert_eq!(flags("-c a.cpp -fopenmp-targets=amdgcn"), "-O3 -c a.cpp -fopenmp-targets=amdgcn");
}

#[test]
fn every_cxx_suffix_is_hip() {
    for suffix in ["c++", "cp", "CPP"] {
        assert_eq!(flags(&format!("-c a.{suffix}")), format!("GPU -O3 -c -x hip a.{suffix}"));
    }
}

#[test]
fn no_target_gives_one_warning() {
    let sandbox = Sandbox::mock("7.0").with("MOCK_GPUS=gfx000");
    let warning = sandbox.ok("hipcc a.cpp b.cpp").stderr;
    assert_eq!(warning.lines().count(), 1);
    assert_parts(&warning, &["warning", "--offload-arch=", "HCC_AMDGPU_TARGET"], &[]);
    sandbox.quiet("hipcc -x hip -E -v /dev/null");
}

#[test]
fn native_is_resolved() {
    assert_eq!(flags("--offload-arch=native -c a.cpp"), "GPU -O3 -c -x hip a.cpp");
    let without_gpu = Sandbox::mock("7.0").flags("MOCK_GPUS= hipcc --offload-arch=native -c a.cpp");
    assert_eq!(without_gpu, "--offload-arch=native -O3 -c -x hip a.cpp");
}

#[test]
fn detection_runs_only_when_used_and_names_each_gpu_once() {
    let sandbox = Sandbox::mock("7.0").with("'MOCK_GPUS=gfx90a gfx908 gfx90a'");
    for arguments in ["--version", "--version a.cpp", "-c a.c", "a.o", "--offload-arch=gfx906 a.cpp", "--cxxflags"] {
        sandbox.ok(&format!("hipcc {arguments}"));
        assert!(!sandbox.path("enumerated").exists(), "{arguments}");
    }
    assert_eq!(sandbox.flags("hipcc -c a.cpp"), "--offload-arch=gfx90a --offload-arch=gfx908 -O3 -c -x hip a.cpp");
}

#[test]
fn an_empty_target_is_an_error() {
    Sandbox::mock("7.0").refused("hipcc --offload-arch= -c a.cpp", &["--offload-arch="]);
    Sandbox::mock("7.0").refused("hipcc --amdgpu-target=, a.o", &["--amdgpu-target="]);
}

#[test]
fn the_compiler_is_the_process_that_was_started() {
    let sandbox = Sandbox::mock("7.0");
    sandbox.script("rocm/lib/llvm/bin/amdclang++", "echo $$ >pid.new; /bin/mv pid.new pid; exec /bin/sleep 600");
    let mut child = spawn(&mut sandbox.command("hipcc -c a.c"));
    wait_until("the compiler", || sandbox.path("pid").exists());
    assert_eq!(sandbox.text("pid").trim(), child.id().to_string());
    sandbox.shell(&format!("kill -TERM {}", child.id()));
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
}

#[test]
fn blanks_and_long_lines_work() {
    let sandbox = Sandbox::mock("5.2");
    sandbox.add_rocm("my 'rocm'", "5.2");
    let words: Vec<_> = (0..6000)
        .map(|n| format!("-Ia/rather/long/directory/{n}"))
        .chain([format!("-D{}", "x".repeat(30_000))])
        .collect();
    let mut command = sandbox.command("\"ROCM_PATH=$W/my 'rocm'\" hipcc -c a.cpp");
    assert!(sandbox.finish(command.args(&words)).status.success());
    let call = sandbox.take_call().unwrap();
    assert_eq!(call[0], sandbox.path("my 'rocm'/llvm/bin/amdclang++"));
    assert!(call[call.len() - words.len()..].iter().eq(words.iter().map(String::as_str)));
}

#[test]
fn a_stale_variable_is_named() {
    let sandbox = Sandbox::mock("7.0").with("CUDA_PATH=$W/cuda");
    for (variable, tried) in
        [("ROCM_PATH", "share/hip/version"), ("HIP_PATH", "share/hip/version"), ("HIP_CLANG_PATH", "clang++")]
    {
        let line = format!("{variable}=$W/gone hipcc --offload-arch=gfx90a -c a.cpp");
        sandbox.refused(&line, &[variable, &format!("$W/gone/{tried}")]);
    }
    sandbox.refused("HIP_CLANG_PATH=$W/gone HCC_AMDGPU_TARGET=gfx90a hipcc -c a.cpp", &["HIP_CLANG_PATH"]);
    assert_eq!(sandbox.take_call(), None);
}

#[test]
fn the_trace_stays_out_of_the_result() {
    let sandbox = Sandbox::mock("7.0").with("HIPCC_VERBOSE=1");
    assert!(sandbox.quiet("hipcc -c a.cpp").starts_with("hipcc-cmd: "));
    assert!(sandbox.quiet("hipcc -E a.cpp -o a.ii").starts_with("hipcc-cmd: "));
    for arguments in ["-E a.cpp", "-M a.cpp", "-c a.cpp -o -", "-print-resource-dir"] {
        let outcome = sandbox.ok(&format!("hipcc {arguments}"));
        assert_eq!((&*outcome.stdout, &outcome.stderr[..11]), ("", "hipcc-cmd: "), "{arguments}");
    }
}

#[test]
fn xcompiler_keeps_its_value() {
    assert_eq!(
        nvidia("7.0").flags("hipcc -Xcompiler -fPIC -c a.cu"),
        "-Wno-deprecated-gpu-targets -Xcompiler -fPIC -c a.cu"
    );
}

#[test]
fn no_hash_is_invented() {
    let sandbox = Sandbox::mock("7.0");
    sandbox.write(
        "rocm/share/hip/version",
        "HIP_VERSION_MAJOR=7\nHIP_VERSION_MINOR=0\nHIP_VERSION_PATCH=5\nHIP_VERSION_GITHASH=\n",
    );
    assert_eq!(sandbox.quiet("hipconfig -v"), "7.0.5-0");
}

#[test]
fn mistakes_are_reported() {
    let sandbox = Sandbox::mock("7.0");
    sandbox.refused("hipcc", &["usage"]);
    assert_parts(&sandbox.ok("hipcc --hipcc-typo -c a.c").stderr, &["warning", "--hipcc-typo"], &[]);
    assert!(sandbox.take_call().is_some());
    let outcome = sandbox.run("hipconfig --bogus");
    assert!(!outcome.status.success() && outcome.stdout.is_empty() && outcome.stderr.contains("--bogus"));
}

#[test]
fn the_launcher_runs_compiles_on_every_release() {
    for release in ["5.0", "6.0", "7.1", "7.13"] {
        let sandbox = Sandbox::mock(release).with("HIP_CLANG_LAUNCHER=launch");
        sandbox.add_recorder("bin/launch", "");
        assert!(sandbox.call("hipcc -c a.cpp").starts_with("$W/bin/launch $W/rocm/"));
        for arguments in ["a.o", "a.cpp", "--version", "-E a.cpp", "-print-resource-dir", "-### -c a.cpp"] {
            assert!(sandbox.call(&format!("hipcc {arguments}")).starts_with("$W/rocm/"), "{arguments}");
        }
    }
}

#[test]
fn a_distributions_clang_gets_the_half_flag_that_it_knows() {
    let sandbox = Sandbox::mock("7.0").with("HIP_CLANG_HCC_COMPAT_MODE=1");
    sandbox.add_llvm("usr/lib/llvm-21", "7.0");
    let flags = sandbox.flags("HIP_CLANG_PATH=$W/usr/lib/llvm-21/bin hipcc -c a.cpp");
    assert_parts(&flags, &["-Xclang -fnative-half-arguments-and-returns"], &["-fallow-half"]);
}

#[test]
fn c_sources_get_no_cxx_standard() {
    let sandbox = Sandbox::mock("5.2");
    assert_parts(&sandbox.flags("hipcc a.c b.cpp"), &["-x c a.c -x hip b.cpp"], &["-std="]);
    assert_parts(&sandbox.flags("hipcc b.cpp"), &["-std=c++11"], &[]);
}
