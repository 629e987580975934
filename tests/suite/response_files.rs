//! Response files: what is forwarded and what is refused.

use crate::support::Sandbox;

#[test]
fn a_file_that_needs_no_rewriting_is_forwarded() {
    let sandbox = Sandbox::mock("7.0");
    sandbox.write("outer", "-O1 @inner");
    sandbox.write("inner", "-c");
    sandbox.write("objects", "b.o c.o");
    sandbox.write("sources", "a.cpp b.cpp");
    sandbox.write("empty", "");
    assert_eq!(sandbox.flags("hipcc @outer a.cpp @empty"), "--offload-arch=gfx90a @outer -x hip a.cpp @empty");
    assert!(sandbox.flags("hipcc a.cpp @objects").ends_with("-x hip a.cpp -x none @objects"));
    assert!(sandbox.flags("hipcc @sources @objects @missing").ends_with("-x hip @sources -x none @objects @missing"));
}

#[test]
fn files_as_editors_save_them() {
    let sandbox = Sandbox::mock("7.0");
    let text = "\u{feff}-c\r\n\r\n  a.cpp \r\n-O1\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        sandbox.write("args", bytes);
        assert_eq!(sandbox.flags("hipcc @args"), "--offload-arch=gfx90a -c -x hip a.cpp -O1");
    }
}

#[test]
fn a_pipe_is_not_lost() {
    let sandbox = Sandbox::mock("7.0");
    sandbox.write("outer", "@/dev/stdin");
    for name in ["/dev/stdin", "outer"] {
        sandbox.shell(&format!("echo '-DFROM_PIPE -c' | $BUILT/hipcc @{name} a.s"));
        assert_eq!(sandbox.take_call().unwrap()[1..], ["-DFROM_PIPE", "-c", "a.s"]);
    }
}

#[test]
fn endless_input_is_refused_under_a_cap_on_memory_and_time() {
    let capped = Sandbox::mock("7.0").entered_through("/usr/bin/prlimit --as=1000000000 --cpu=60");
    capped.write("a", "@b");
    capped.write("b", "-DX @a");
    capped.refused("hipcc @a", &["includes itself"]);
    capped.refused("hipcc @/dev/zero", &["/dev/zero", "device"]);
    capped.refused("/bin/sh -c '/usr/bin/yes | $BUILT/hipcc @/dev/stdin'", &["limit"]);
    std::fs::File::create(capped.path("huge")).unwrap().set_len(1 << 40).unwrap();
    capped.refused("hipcc @huge", &["limit of 134217728 bytes"]);
    (0..70).for_each(|n| capped.write(format!("deep{n}"), format!("@deep{}", n + 1)));
    capped.refused("hipcc @deep0", &["limit of 64"]);
    (0..40).for_each(|n| capped.write(format!("wide{n}"), format!("@wide{0} @wide{0}", n + 1)));
    capped.refused("hipcc @wide0", &["65536 response files"]);
}

#[test]
fn an_empty_argument_is_read_as_the_compiler_in_use_reads_it() {
    let sandbox = Sandbox::mock("7.0");
    sandbox.write("f.rsp", "-c -MT \"\" k.cpp");
    let line = "hipcc --offload-arch=gfx90a @f.rsp";
    assert_eq!(sandbox.flags(line), "--offload-arch=gfx90a -c -MT k.cpp");
    sandbox.mkdir("rocm/lib/llvm/lib/clang/23/include");
    assert_eq!(sandbox.flags(line), "--offload-arch=gfx90a -O3 -c -MT  -x hip k.cpp");
}
