//! Checks of dependency lists that every real clang must pass.

use super::caches::write_gpu_only_source;
use super::split::{LIGHT, PRELUDE};
use super::{Sandbox, assert_parts};

const INCLUDES: &str = r#"#include "both.h"
#ifdef __gfx906__
#include "first $#.h"
#endif
#ifdef __gfx90a__
#include "second.h"
#include <system.h>
#endif
__global__ void k() {}
"#;
const OWN_HEADERS: [&str; 3] = ["both.h", r"first\ $$\#.h", "second.h"];

/// `extra` is added to every command.
pub fn assert_dependencies_are_complete(sandbox: &Sandbox, extra: &str) {
    sandbox.write("d.cpp", [PRELUDE, INCLUDES].concat());
    sandbox.write("e.cpp", "#ifdef __gfx90a__\n#include \"other.h\"\n#endif\n");
    for header in ["both.h", "first $#.h", "second.h", "other.h", "system/system.h"] {
        sandbox.write(header, "");
    }
    let hipcc = format!("hipcc -Werror {LIGHT} {extra} -isystem $W/system");
    for (options, file, target, has_system) in [
        ("-MD -c", "d.d", "d.o", true),
        ("-MMD -MP -c -o x.o", "x.d", "x.o", false),
        ("-MD -MT goal -MF list -fgpu-rdc -c", "list", "goal", true),
        ("-Wp,-MMD,list -c", "list", "d.o", false),
        ("-MMD -fsyntax-only", "d.d", "d.o", false),
        ("-M -MF list", "list", "d.o", true),
        ("-MM -MP -MQ 'a$b' -o list", "list", "a$$b", false),
        ("--genco -MMD -MP -MF list -o d.co", "list", "d.co", false),
        ("--genco -MD -MT goal -o d.co", "d.d", "goal", true),
    ] {
        for variables in ["", "HIPSHIM_JOBS=2", "HIP_CLANG_LAUNCHER=ccache", "HIP_CLANG_LAUNCHER=ccache"] {
            let line = format!("{variables} {hipcc} {options} {}", sandbox.expand("$W/d.cpp"));
            sandbox.quiet(&line);
            let list = sandbox.text(file);
            assert!(list.starts_with(&format!("{target}: ")), "{line}\n{list}");
            let times = if options.contains("-MP") { 2 } else { 1 };
            for header in OWN_HEADERS {
                assert_eq!(list.matches(header).count(), times, "{line}\n{list}");
            }
            assert_eq!(list.contains("system.h"), has_system, "{line}\n{list}");
            sandbox.remove(file);
        }
    }

    let printed = sandbox.quiet(&format!("{hipcc} -MM d.cpp e.cpp"));
    let (first, second) = printed.split_once("e.o: e.cpp").unwrap();
    sandbox.quiet(&format!("{hipcc} -MMD -c d.cpp e.cpp"));
    for (first, second) in [(first, second), (&sandbox.text("d.d"), &sandbox.text("e.d"))] {
        assert_parts(first, &OWN_HEADERS, &["other.h"]);
        assert_parts(second, &["other.h"], &OWN_HEADERS);
    }
}

/// `start` is a command that lacks only its source, the one of `write_gpu_only_source`.
#[track_caller]
pub fn assert_rule_keeps_the_bytes(sandbox: &Sandbox, start: &str) {
    let line = format!("{start} -cuid=same -c gpu.cpp");
    sandbox.quiet(&format!("HIPSHIM_DISABLE=gpu-dependencies {line}"));
    let plain = sandbox.bytes("gpu.o");
    for settings in ["", "HIPSHIM_JOBS=2", "HIPSHIM_REUSE=1", "HIPSHIM_FAST=1 HIP_CLANG_LAUNCHER=ccache"] {
        sandbox.remove("gpu.d");
        sandbox.quiet(&format!("{settings} {line}"));
        assert!(sandbox.bytes("gpu.o") == plain && sandbox.holds("gpu.d", "gpu.h"), "{settings} {line}");
    }
}

const UNLOGGED: &str = r#"#ifdef __HIP_DEVICE_COMPILE__
#include "gpu.h"
#if __has_include("probed.h")
#endif
#ifdef __has_embed
__attribute__((device)) char data[] = {
#embed "data.bin"
};
#endif
#endif
"#;

/// Some files are in clang's own lists, but not in its log of headers; and some commands cannot have that log.
pub fn assert_unlogged_files_are_listed(sandbox: &Sandbox, extra: &str) {
    for name in ["u.cpp", r"back\slash.cpp"] {
        sandbox.write(name, UNLOGGED);
    }
    for name in ["gpu.h", "probed.h", "data.bin"] {
        sandbox.write(name, "\n");
    }
    let mut expected = vec!["gpu.h", "probed.h"];
    expected.extend((sandbox.clang_version() >= 19).then_some("data.bin"));
    let hipcc = format!("hipcc -w -nogpuinc -nogpulib --offload-arch=gfx90a {extra}");
    for command in [
        "-MD -c u.cpp; cat u.d",
        "-MMD --genco u.cpp -o u.co; cat u.d",
        "-Wp,-MMD,ignored.d,-MP -c u.cpp; cat u.d",
        "--generate-dependencies-with-compile --dependency-output list.d -c u.cpp; cat list.d",
        "--generate-nonsystem-dependencies u.cpp",
        "-MD -MF - -c u.cpp",
        r"-MMD -MF list.d -c 'back\slash.cpp'; cat list.d",
        "-MM -x hip - <u.cpp",
        "-MMD -MF list.d --genco -o u.co -x hip - <u.cpp; cat list.d",
    ] {
        let list = sandbox.shell(&format!("rm -f *.d; {hipcc} {command}")).stdout;
        assert!(expected.iter().all(|name| list.contains(name)) && !list.contains("/proc/"), "{command}\n{list}");
    }
    sandbox.remove("gpu.h");
    assert_parts(&sandbox.quiet(&format!("{hipcc} -MM -MG u.cpp")), &["gpu.h"], &[]);
}

/// After a failure, Make must still know of every header that the output which is left was made from.
pub fn assert_failures_leave_complete_lists(sandbox: &Sandbox, extra: &str) {
    sandbox.write("bad.cpp", "int typo = ;\n");
    let hipcc = format!("hipcc {LIGHT} {extra} -MMD -MP");
    for options in ["--genco gpu.cpp -o gpu.o", "-c gpu.cpp"] {
        for (file, typo) in [("gpu.h", "int typo = ;"), ("gpu.h", "#include \"missing.h\""), ("host.h", "int typo = ;")]
        {
            write_gpu_only_source(sandbox, 3);
            sandbox.write("host.h", "");
            let line = format!("{hipcc} -Xarch_host -Wp,-include,host.h -Qunused-arguments {options}");
            sandbox.ok(&line);
            sandbox.write(file, typo);
            sandbox.run(&line);
            assert!(!sandbox.path("gpu.o").exists() || sandbox.holds("gpu.d", "gpu.h"), "{line}: {typo} in {file}");
        }
    }
    write_gpu_only_source(sandbox, 3);
    sandbox.shell("rm -f gpu.d gpu.o");
    assert!(!sandbox.run(&format!("{hipcc} -c gpu.cpp bad.cpp")).status.success());
    assert!(!sandbox.path("gpu.o").exists() || sandbox.holds("gpu.d", "gpu.h"));
}
