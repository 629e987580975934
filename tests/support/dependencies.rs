//! Checks of dependency lists that every real clang must pass.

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
