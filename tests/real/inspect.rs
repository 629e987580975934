//! `hipshim inspect` and `hipshim diff` on what the real clang builds.

use serde_json::{Value, json};

use crate::support::figures::assert_figures_are_clangs;
use crate::support::split::{LIGHT, PRELUDE};
use crate::support::{Sandbox, assert_parts};

const KERNELS: &str = r#"
template <class... T> __global__ void kp(const T *...a) {}
template <class... T> __global__ void none(int *, T... a) {}
void run() { kp<float, double><<<1, 1>>>(0, 0); kp<int><<<1, 1>>>(0); none<<<1, 1>>>(0); }
extern "C" __global__ void tuned(int *x) { volatile int a[SIZE]; a[*x] = 1; *x = a[x[1]]; }
int host() { return HOST; }
"#;

fn built() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.cpp", [PRELUDE, KERNELS].concat());
    compile(&sandbox, "-DSIZE=100 -DHOST=1 -o k.o");
    sandbox
}

fn compile(sandbox: &Sandbox, options: &str) {
    sandbox.quiet(&format!("hipcc {LIGHT} -fPIC -c k.cpp {options}"));
}

#[track_caller]
fn answer(sandbox: &Sandbox, line: &str, status: i32) -> String {
    let outcome = sandbox.run(&format!("hipshim {line}"));
    assert_eq!(outcome.status.code(), Some(status), "{line}\n{}{}", outcome.stdout, outcome.stderr);
    outcome.stdout + &outcome.stderr
}

#[test]
fn the_figures_are_those_of_clangs_remarks() {
    let targets = [
        "gfx600",
        "gfx803",
        "gfx908",
        "gfx90a",
        "gfx950",
        "gfx1010",
        "gfx1030 -mcumode",
        "gfx1100",
        "gfx1201 -mwavefrontsize64",
    ];
    assert_figures_are_clangs(&Sandbox::new().recent(), &targets);
}

#[test]
fn kernels_are_found_sorted_and_named_as_binutils_names_them() {
    let sandbox = built();
    let all = answer(&sandbox, "inspect --kernels k.o", 0);
    assert_parts(
        &all,
        &["void kp<float, double>(float const*, double const*)", "void none<>(int*)", "4 kernels  kp"],
        &[],
    );
    assert_parts(&answer(&sandbox, "inspect --match kp<f k.o", 0), &["kp<float"], &["kp<int", "tuned"]);
    let top = answer(&sandbox, "inspect --sort scratch --top 1 k.o", 0);
    assert_eq!((top.matches(" tuned\n").count(), top.contains("void ")), (2, false), "{top}");
    let narrow = sandbox.ok("script -qc 'stty cols 60; hipshim inspect --kernels k.o | cat >/dev/null; NO_COLOR=1 hipshim inspect --kernels k.o' /dev/null");
    let mut names = narrow.stdout.lines().filter(|line| line.contains("kp<"));
    assert!(names.clone().count() == 4 && names.all(|line| line.len() <= 61), "{}", narrow.stdout);
}

#[test]
fn code_is_extracted_and_disassembled() {
    let sandbox = built();
    answer(&sandbox, "inspect --extract out k.o", 0);
    assert_eq!(sandbox.quiet("ls out"), "0-gfx906.co\n1-gfx90a.co\n");
    assert_parts(&answer(&sandbox, "inspect --kernels out/1-gfx90a.co", 0), &["tuned"], &["gfx906"]);
    assert_parts(
        &answer(&sandbox, "inspect --match ^tuned --disassemble k.o", 0),
        &["<tuned>:", "s_endpgm", "for gfx90a"],
        &["<_Z"],
    );
    answer(&sandbox, "inspect --match nothing --disassemble k.o", 2);
}

#[test]
fn a_gate_names_what_breaks_it_and_never_passes_for_want_of_data() {
    let sandbox = built();
    answer(&sandbox, "inspect --max spills=0 --min occupancy=4 k.o", 0);
    assert_parts(
        &answer(&sandbox, "inspect --max 'Scratch = 8' k.o", 1),
        &["above 8: tuned, for gfx906 in k.o"],
        &["void kp"],
    );
    answer(&sandbox, "inspect --max scratch=8 --match kp k.o", 0);
    answer(&sandbox, "inspect --min occupancy=9 k.o", 1);
    assert_parts(&answer(&sandbox, "inspect --max spills=0 --match nothing k.o", 2), &["no kernel"], &["within"]);
    compile(&sandbox, "-DSIZE=1 -DHOST=1 -fgpu-rdc -o rdc.o");
    assert_parts(&answer(&sandbox, "inspect --max spills=0 k.o rdc.o", 2), &["rdc.o", "bitcode"], &["within"]);
    answer(&sandbox, "inspect --max speed=1 k.o", 2);

    // No table has this GPU.
    sandbox.shell("sed s/gfx90a/gfx99z/g k.o >unknown.o");
    assert_parts(&answer(&sandbox, "inspect --min occupancy=1 unknown.o", 2), &["gfx99z is not known"], &[]);
}

#[test]
fn directories_wheels_and_tarballs_are_read_in_place() {
    let sandbox = built();
    sandbox.write("tree/pkg/__init__.py", "");
    sandbox.shell("ar rcs tree/pkg/libk.a k.o; cp /bin/true tree; cd tree; zip -qr ../p.whl .; for z in '' .gz .xz .bz2; do tar caf ../p.tar$z .; done");
    let before = sandbox.listing(".");
    for path in ["tree", "p.whl", "p.tar", "p.tar.gz", "p.tar.xz", "p.tar.bz2"] {
        let said = answer(&sandbox, &format!("inspect --require gfx90a {path}"), 0);
        assert_parts(&said, &["pkg/libk.a", "1 file with GPU code, and 2 without", "Largest kernel templates"], &[]);
        answer(&sandbox, &format!("inspect --require gfx1100 {path}"), 1);
        answer(&sandbox, &format!("diff tree {path}"), 0);
    }
    assert_eq!(sandbox.listing("."), before);
    sandbox.shell(
        "tar cf none.tar tree/true; head -c 3000 p.tar.gz >cut.tar.gz; tar cPf up.tar --transform s,^,../../, k.o",
    );
    answer(&sandbox, "inspect --require gfx90a none.tar", 1);
    answer(&sandbox, "inspect cut.tar.gz", 2);
    answer(&sandbox, "inspect --extract out up.tar", 0);
    assert_eq!(sandbox.quiet("ls out"), "0-gfx906.co\n1-gfx90a.co\n");
    sandbox.shell("truncate -s 100G huge; tar cSzf huge.tar.gz huge");
    assert_parts(&answer(&sandbox, "inspect huge.tar.gz", 2), &["expands past the limit"], &[]);
}

#[test]
fn the_unit_that_lacks_a_target_and_the_libraries_of_a_program_are_named() {
    let sandbox = built();
    sandbox.write("other.cpp", [PRELUDE, "__global__ void lonely() {}"].concat());
    sandbox.write("main.c", "int main(void) {}\n");
    sandbox.shell(
        "hipcc -nogpuinc -nogpulib --offload-arch=gfx906 -fPIC -c other.cpp; ar rcs libk.a k.o other.o
         hipcc -shared k.o other.o -o libk.so; cc main.c -Wl,--no-as-needed libk.so -o app",
    );
    assert_parts(&answer(&sandbox, "inspect --require gfx90a libk.a", 1), &["libk.a(other.o)"], &[]);
    assert_parts(&answer(&sandbox, "inspect --require gfx90a libk.so", 1), &["lonely()"], &[]);
    assert_parts(
        &answer(&sandbox, "inspect --require gfx90a app", 1),
        &["no GPU code of its own", "libk.so"],
        &["Does not run"],
    );
}

#[test]
fn an_old_code_object_has_its_gpus_name() {
    let sandbox = built();
    for gpu in ["gfx1013", "gfx1034", "gfx1035", "gfx1036", "gfx1100"] {
        sandbox.quiet(&format!("hipcc -nogpuinc -nogpulib --offload-arch={gpu} --genco --no-gpu-bundle-output -mcode-object-version=3 -DSIZE=1 -DHOST=1 k.cpp -o k.co"));
        assert_parts(&answer(&sandbox, "inspect k.co", 0), &[gpu, "version 3"], &[]);
    }
}

#[test]
fn diff_says_what_has_come_gone_and_changed() {
    let sandbox = built();
    compile(&sandbox, "-DSIZE=200 -DHOST=1 --offload-arch=gfx908 --no-offload-arch=gfx906 -o tuned.o");
    let said = answer(&sandbox, "diff k.o tuned.o", 1);
    assert_parts(
        &said,
        &["host code is the same", "gfx906: removed", "gfx908: added", "changed kernel tuned", "(+400)"],
        &["kp<"],
    );
    compile(&sandbox, "-DSIZE=100 -DHOST=2 -o host.o");
    let report: Value = serde_json::from_str(&answer(&sandbox, "diff --json k.o host.o", 1)).unwrap();
    assert_eq!(report["files"], json!([{"path": "host.o", "change": "changed", "host_differs": true, "targets": []}]));

    for (tree, size) in [("old", 100), ("new", 200)] {
        sandbox.mkdir(tree);
        compile(&sandbox, &format!("-DSIZE={size} -DHOST=1 -fgpu-rdc -o {tree}/rdc.o"));
        sandbox.shell(&format!("cp k.o {tree}/same.o; cp k.o {tree}/{tree}.o; echo {tree} >{tree}/log"));
    }
    let said = answer(&sandbox, "diff old new", 1);
    assert_parts(&said, &["changed kernel tuned", "removed  old.o", "added    new.o", "the same in 1 file"], &["log"]);
    answer(&sandbox, "diff k.o new", 2);
    answer(&sandbox, "diff k.cpp k.cpp", 2);
}

#[test]
fn what_only_names_a_build_is_no_difference_but_data_and_callees_are() {
    let sandbox = Sandbox::new().recent();
    let source = "static __device__ int own = DATA;\n__global__ void k(int *x) { *x = own++; }\nvoid *address() { return &own; }\n\
                  int f(), g();\nint call() { return CALLEE() + 1; }\n";
    sandbox.write("k.cpp", [PRELUDE, source].concat());
    for kind in ["-c", "-c -fgpu-rdc", "-shared"] {
        let build =
            |name: &str, options: &str| sandbox.quiet(&format!("hipcc {LIGHT} -fPIC {kind} {options} k.cpp -o {name}"));
        build("first", "-DDATA=1 -DCALLEE=f -cuid=a");
        for (options, status) in
            [("-DDATA=1 -DCALLEE=f -cuid=b", 0), ("-DDATA=2 -DCALLEE=f -cuid=a", 1), ("-DDATA=1 -DCALLEE=g -cuid=a", 1)]
        {
            build("second", options);
            assert_eq!(sandbox.run("hipshim diff first second").status.code(), Some(status), "{kind} {options}");
        }
    }
}

#[test]
fn a_tarball_is_compared_as_the_tree_that_it_unpacks_to() {
    let sandbox = built();
    compile(&sandbox, "-DSIZE=200 -DHOST=1 -o other.o");
    sandbox.shell(
        r#"mkdir old new; cp k.o old/a.o; cp other.o old/b.o; cp old/* new; ln old/a.o old/c.o; ln new/b.o new/c.o
           for tree in old new; do tar --sort=name -cf $tree.tar $tree; tar --sort=name -cf $tree-flat.tar -C $tree .; done
           mkdir odd odder; cp k.o "odd/$(printf '\376').o"; cp other.o "odd/$(printf '\377').o"; cp odd/* odder
           cp other.o "odder/$(printf '\376').o"; tar -cf odd.tar -C odd .; tar -cf odder.tar -C odder ."#,
    );
    for pair in ["old new", "old-flat.tar new-flat.tar", "old.tar new"] {
        assert_parts(&answer(&sandbox, &format!("diff {pair}"), 1), &["c.o", "in 1 file, and is the same in 2"], &[]);
    }
    for tarball in ["old.tar", "old-flat.tar"] {
        assert_parts(&answer(&sandbox, &format!("diff {tarball} old"), 0), &["the same, in 3 files"], &[]);
    }
    for pair in ["odd odder", "odd.tar odder.tar"] {
        assert_parts(&answer(&sandbox, &format!("diff {pair}"), 1), &["in 1 file, and is the same in 1"], &[]);
    }
}

#[test]
fn each_change_is_said_once_and_a_report_ends_with_its_verdict() {
    let sandbox = built();
    compile(&sandbox, "-DSIZE=200 -DHOST=1 -o tuned.o");
    compile(&sandbox, "-DSIZE=100 -DHOST=2 -o host.o");
    sandbox.shell("mkdir old new; for n in a b c; do cp k.o old/$n.o; cp host.o new/$n.o; done; cp tuned.o new/a.o");
    let said = answer(&sandbox, "diff old new", 1);
    assert_eq!(said.matches("changed kernel tuned").count(), 1, "{said}");
    assert_parts(&said, &["gfx906, gfx90a: changed", "Only the host code differs in 2 files: b.o, c.o."], &[]);
    let said = answer(&sandbox, "inspect --require gfx908 new", 1);
    assert_parts(said.lines().last().unwrap(), &["gfx908"], &[]);
}

#[test]
fn a_thin_archive_names_the_member_that_is_gone() {
    let sandbox = built();
    sandbox.shell("cp k.o lost.o; ar rcsT libthin.a k.o lost.o; rm lost.o");
    assert_parts(&answer(&sandbox, "inspect libthin.a", 2), &["libthin.a", "lost.o"], &[]);
}
