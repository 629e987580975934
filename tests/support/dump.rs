//! Checks of reuse from the dump of the IR, which every clang from 18 on must pass.

use super::fast::{assert_as_plain, assert_fails_as_plain, counted, results_of};
use super::split::PRELUDE;
use super::{Sandbox, assert_parts};

const KERNEL: &str = "#include <cstddef>\n#include \"h.h\"\n__global__ void k(int *x) { *x *= FACTOR; }\nvoid run() { k<<<1, 1>>>(0); }\n";
/// The back end warns of this call.
pub const WARNS: &str = "#define FACTOR 3\n__attribute__((warning(\"slow\"))) void slow();\nvoid call() { slow(); }";
const IGNORE: &str = "#pragma clang diagnostic ignored \"-Wattribute-warning\"";

/// Acts on the opening of a dump as `AT_DUMP` says.
const SABOTEUR: &str = r#"#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static int sabotaged(const char *path, int flags, int mode) {
  int (*real)(const char *, int, int) = dlsym(RTLD_NEXT, "open64");
  const char *what = strstr(path, "-before.ll") && flags & 3 ? getenv("AT_DUMP") : 0;
  if (!what) return real(path, flags, mode);
  if (!strcmp(what, "kill-clang")) raise(SIGKILL);
  if (!strcmp(what, "kill-helper")) kill(getppid(), SIGKILL), pause();
  if (!strcmp(what, "kill-all")) kill(0, SIGKILL);
  return real(strcmp(what, "full") ? "/dev/null" : "/dev/full", 1, mode);
}
int open(const char *path, int flags, int mode) { return sabotaged(path, flags, mode); }
int open64(const char *path, int flags, int mode) { return sabotaged(path, flags, mode); }
"#;

pub fn project(sandbox: &Sandbox) -> Sandbox {
    write_header(sandbox, "#define FACTOR 3");
    sandbox.write("k.cpp", KERNEL);
    sandbox.with("HIPSHIM_REUSE=1")
}

pub fn write_header(sandbox: &Sandbox, text: &str) {
    sandbox.write("h.h", format!("{PRELUDE}{text}\n"));
}

pub fn compile(options: &str) -> String {
    format!("hipcc -nogpuinc -nogpulib --offload-arch=gfx90a -cuid=same {options} -c k.cpp")
}

pub fn assert_a_miss_parses_once_and_a_hit_is_plain(given: &Sandbox, driver: &str) {
    let sandbox = project(given);
    for options in ["-g", "-fgpu-rdc", "-ffast-math", "-fsanitize=undefined -w", "-fms-extensions --std=c++17"] {
        let line = compile(&format!("{driver} {options}"));
        assert!(assert_as_plain(&sandbox, &line, 1).misses >= 2, "{line}");
        let again = assert_as_plain(&sandbox, &line, 1);
        assert!(again.hits >= 2 && again.misses == 0, "{line}: {again:?}");
    }
    // Each read of this header takes one line from the pipe, so a third would wait for ever.
    write_header(&sandbox, "#include \"pipe.h\"");
    let writer = "mkfifo pipe.h; (for pass in 1 2; do echo '#define FACTOR 9' >pipe.h; sleep 0.3; done) &";
    sandbox.shell(&format!("{writer} timeout 60 {}; wait", compile(&format!("{driver} -g"))));
}

pub fn assert_a_hit_leaves_the_plain_dependency_file(given: &Sandbox, driver: &str) {
    let sandbox = project(given).with("HIPSHIM_PCH=1");
    for name in ["new one.h", "probed.h", "macros.h"] {
        sandbox.write(name, "");
    }
    let long_targets = format!("-MT {0}/a.o -MT {0}/b.o", "long".repeat(10));
    for options in ["", &format!("-MMD {long_targets}"), "-imacros macros.h"] {
        let line = compile(&format!("{driver} {options}"));
        write_header(&sandbox, "#define FACTOR 3");
        assert_as_plain(&sandbox, &line, 3);
        for text in ["#include \"new one.h\"", "#include <climits>", "#if __has_include(\"probed.h\")\n#endif", ""] {
            write_header(&sandbox, &format!("#define FACTOR 3\n{text}"));
            assert_eq!(assert_as_plain(&sandbox, &line, 1).misses, 0, "{line}: {text}");
        }
    }
}

pub fn assert_warnings_are_replayed_and_errors_are_not_hidden(given: &Sandbox, driver: &str) {
    let sandbox = project(given);
    let compile = |options: &str| compile(&format!("{driver} {options}"));
    write_header(&sandbox, WARNS);
    for options in ["", "-Rpass-analysis=kernel-resource-usage", "-w", "-fno-caret-diagnostics"] {
        assert!(assert_as_plain(&sandbox, &compile(options), 2).hits >= 2, "{options}");
    }
    assert_as_plain(&sandbox, &compile(""), 1);
    // The front end's warnings are fresh, and the count covers both kinds.
    sandbox.write("k.cpp", format!("{KERNEL}constexpr int whole = 0.5;\n"));
    assert_eq!(assert_as_plain(&sandbox, &compile(""), 1).misses, 0);
    assert_parts(&results_of(&sandbox, &compile("")).stderr, &["slow", "2 warnings"], &[]);
    assert_fails_as_plain(&sandbox, &compile("-Werror"));
}

/// This holds for a clang that cannot dump too.
pub fn assert_no_pragma_changes_the_exit_status(given: &Sandbox, driver: &str) {
    let sandbox = project(given);
    let compile = |options: &str| compile(&format!("{driver} {options}"));
    let by_macro = r#"#define QUIET _Pragma("clang diagnostic ignored \"-Wattribute-warning\"")"#;
    for (quiet, loud) in [
        (format!("#if 1\n{IGNORE}\n#endif"), format!("#if 0\n{IGNORE}\n#endif")),
        (format!("{by_macro}\nQUIET"), format!("{by_macro}\n")),
        (IGNORE.to_owned(), String::new()),
    ] {
        write_header(&sandbox, &format!("{quiet}\n{WARNS}"));
        assert_as_plain(&sandbox, &compile("-Werror"), 1);
        write_header(&sandbox, &format!("{loud}\n{WARNS}"));
        assert_fails_as_plain(&sandbox, &compile("-Werror"));
    }
    write_header(&sandbox, &format!("#include <system.h>\n{WARNS}"));
    for list in ["", "-MMD -DLISTS_FEWER"] {
        let line = compile(&format!("-isystem system -Wno-attribute-warning {list}"));
        sandbox.write("system/system.h", "");
        assert!(assert_as_plain(&sandbox, &line, 2).hits >= 2);
        sandbox.write("system/system.h", IGNORE.replace("ignored", "error"));
        assert_fails_as_plain(&sandbox, &line);
    }
}

/// This holds for a clang that cannot dump too.
pub fn assert_assembly_that_reads_a_file_is_never_stale(given: &Sandbox, driver: &str) {
    let sandbox = project(given);
    let built = r#".macro take a, b\n.\\a\\b \"data\"\n.endm\ntake in, cbin"#;
    let on_host = |text: &str| {
        format!("#ifndef __HIP_DEVICE_COMPILE__\nasm(\".pushsection .rodata\\n{text}\\n.popsection\");\n#endif")
    };
    let on_gpu = |text: &str| format!("__global__ void reads() {{ asm volatile(\"{text}\"); }}");
    for (text, options) in [
        (on_host(r#".incbin \"data\""#), ""),
        (on_host(built), ""),
        (on_gpu(r#".InCbin \"data\""#), "-fgpu-rdc"),
        (on_gpu(built), "-fgpu-rdc"),
    ] {
        write_header(&sandbox, &format!("#define FACTOR 3\n{text}"));
        for data in ["old data", "new data"] {
            sandbox.write("data", data);
            sandbox.ok(&compile(&format!("{driver} {options} -shared -fPIC -o k.so")).replace(" -c ", " "));
            assert!(sandbox.holds("k.so", data), "{text}");
        }
    }
}

pub fn assert_trouble_at_the_dump_does_no_harm(given: &Sandbox, driver: &str) {
    given.write("saboteur.c", SABOTEUR);
    given.outside().quiet("cc -shared -fPIC saboteur.c -o saboteur.so");
    let sandbox = project(given).with("LD_PRELOAD=$W/saboteur.so");
    let line = compile(driver);
    for trouble in ["full", "nothing-written"] {
        let counts = assert_as_plain(&sandbox.with(&format!("AT_DUMP={trouble}")), &line, 2);
        // Only the GPU link can still be reused.
        assert!(counts.hits <= 1 && counts.misses == 0, "{trouble}: {counts:?}");
    }
    for trouble in ["kill-clang", "kill-helper", "kill-all"] {
        let killed = sandbox.run(&format!("AT_DUMP={trouble} setsid --wait {}", line.replace("hipcc", "env hipcc")));
        assert!(!killed.status.success() && !sandbox.path("k.o").exists(), "{trouble}");
    }
    let before = counted(&sandbox).hits;
    assert_as_plain(&sandbox, &line, 2);
    assert!(counted(&sandbox).hits >= before + 3);
}
