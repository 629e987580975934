//! What large builds need, with the real clang: memory, size, and the same bytes in any directory.

use object::{Object, ObjectSection};
use serde_json::Value;

use crate::support::real::RDC_LINK;
use crate::support::servers::{Server, sccache_hits};
use crate::support::split::{LIGHT, PRELUDE};
use crate::support::{Sandbox, assert_parts};

const KERNEL: &str =
    "static __device__ int own = 1;\n__global__ void k(int *x) { *x = own++; }\nvoid *address() { return &own; }\n";

fn with_kernel_in(directories: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    for directory in directories {
        sandbox.write(format!("{directory}/k.cpp"), [PRELUDE, KERNEL].concat());
    }
    sandbox
}

#[test]
fn under_a_small_budget_clangs_jobs_run_one_at_a_time_and_give_the_same_object() {
    let sandbox = with_kernel_in(&["."]);
    let line = format!("hipcc {LIGHT} -c k.cpp");
    sandbox.quiet(&line);
    let plain = sandbox.bytes("k.o");
    let governed = format!("HIPSHIM_JOBS=4 HIPSHIM_MEMORY=20M {line}");
    sandbox.quiet(&governed);
    sandbox.quiet(&format!("HIPSHIM_STATS=stats {governed}"));
    assert!(sandbox.bytes("k.o") == plain);
    let lines = Vec::from_iter(sandbox.text("stats").lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let passes = Vec::from_iter(lines.iter().filter(|line| line["pass"] == "gpu" || line["pass"] == "host"));
    assert_eq!(passes.len(), 3);
    for pair in passes.windows(2) {
        let [start, wall, next] =
            [&pair[0]["start"], &pair[0]["wall"], &pair[1]["start"]].map(|time| time.as_f64().unwrap());
        assert!(start + wall <= next + 0.001 && pair[0]["peak"].as_u64() > Some(20 << 20), "{passes:?}");
    }
}

/// Writes an object whose section of this size is a hole in a sparse file.
fn write_large_object(sandbox: &Sandbox, name: &str, section: &str, size: u64) {
    let assembly = format!(
        ".section {section},\"a\"\ncode: .byte 0\n.section .hipFatBinSegment,\"aw\"\n.globl {name}\n{name}: .quad code\n\
         .section .note.GNU-stack,\"\",@progbits\n"
    );
    sandbox.write("large.s", assembly);
    sandbox.quiet(&format!("as large.s -o {name}.o"));
    let mut bytes = sandbox.bytes(&format!("{name}.o"));
    let index = object::File::parse(&*bytes).unwrap().section_by_name(section).unwrap().index().0;
    let header = u64::from_le_bytes(bytes[0x28..0x30].try_into().unwrap()) as usize + 64 * index;
    let start = bytes.len() as u64;
    bytes[header + 24..header + 40].copy_from_slice(&[start.to_le_bytes(), size.to_le_bytes()].concat());
    bytes.extend(name.as_bytes());
    sandbox.write(format!("{name}.o"), bytes);
    sandbox.quiet(&format!("truncate -s {} {name}.o", start + size));
}

#[test]
fn more_than_two_gigabytes_of_gpu_code_link_and_load() {
    let sandbox = Sandbox::new();
    for name in ["one", "two"] {
        write_large_object(&sandbox, name, ".hip_fatbin", 1100 << 20);
    }
    sandbox.write(
        "main.c",
        "#include <stdio.h>\nextern char *one, *two;\nint main(void) { return printf(\"%s %s\", one, two) < 0; }\n",
    );
    sandbox.quiet("hipcc -c main.c");
    assert_parts(&sandbox.quiet("hipshim explain --command -- main.o one.o"), &[], &["--script"]);
    for linker in ["bfd", "lld"] {
        sandbox.quiet(&format!("hipcc -fuse-ld={linker} main.o one.o two.o -o app"));
        assert_eq!(sandbox.quiet("./app"), "one two");
        sandbox.remove("app");
    }
    let said = sandbox.ok("hipcc -### -fuse-ld=gold main.o one.o two.o").stderr;
    assert_parts(&said, &["use -fuse-ld=lld"], &["--script"]);
}

#[test]
fn a_link_whose_host_side_alone_passes_two_gigabytes_says_so() {
    let sandbox = Sandbox::new();
    write_large_object(&sandbox, "gpu", ".hip_fatbin", 300 << 20);
    write_large_object(&sandbox, "host", ".rodata", 2100 << 20);
    let outcome = sandbox.run("hipcc -fuse-ld=lld -shared host.o gpu.o -o libhuge.so");
    assert!(!outcome.status.success() && !sandbox.path("libhuge.so").exists());
    assert_parts(&outcome.stderr, &["the host's own code and data pass 2 GB", "-mcmodel=large"], &[]);
}

#[test]
fn sccache_shares_objects_between_two_copies_of_a_tree() {
    let (_server, sandbox) = Server::sccache(&with_kernel_in(&["one", "another"]).recent());
    for directory in ["one", "another"] {
        sandbox.shell(&format!("cd {directory}; hipcc {LIGHT} -c k.cpp -o k.o"));
    }
    assert_eq!(sccache_hits(&sandbox), 1);
}

#[test]
fn compressed_code_has_the_same_kernels_and_shows_both_sizes() {
    let sandbox = with_kernel_in(&["."]).recent();
    sandbox.add_hip("rocm", "6.4");
    let hipcc = format!("HIP_PATH=$W/rocm hipcc -Werror {LIGHT} -cuid=same -c k.cpp");
    sandbox.quiet(&format!("{hipcc} -o plain.o"));
    sandbox.quiet(&format!("HIPSHIM_COMPRESS=1 {hipcc}"));
    sandbox.quiet("hipshim diff plain.o k.o");
    assert_parts(&sandbox.quiet("hipshim inspect k.o"), &["unpacked bytes", "The compressed code takes"], &[]);
    Sandbox::real().refused("HIPSHIM_COMPRESS=1 hipcc --offload-arch=gfx90a -c k.cpp", &["ROCm 6.2"]);
}

#[test]
fn a_partial_link_gives_an_object_that_gcc_links() {
    let sandbox = Sandbox::real().with("HCC_AMDGPU_TARGET=gfx90a");
    sandbox.quiet("hipcc -fgpu-rdc -c caller.cpp callee.cpp plain.c");
    sandbox.quiet(&format!("hipcc {RDC_LINK} -r caller.o callee.o -o both.o"));
    sandbox.quiet("g++ both.o plain.o -lamdhip64 -o app");
    sandbox.assert_kernel("app", "caller", "gfx90a");
    sandbox.assert_starts("./app");
}

#[test]
fn the_host_side_is_sanitised_under_werror_and_genco_ignores_the_linkers_options() {
    let sandbox = with_kernel_in(&["."]);
    sandbox.ok(&format!("hipcc {LIGHT} -fsanitize=address -Werror -c k.cpp"));
    assert!(sandbox.holds("k.o", "__asan_init"));
    sandbox.quiet(&format!("hipcc {LIGHT} --genco -Wl,-rpath,/x -Xlinker -s -lm k.cpp -o k.co"));
    assert_eq!(sandbox.gpus_in("k.co"), "gfx906 gfx90a");
}
