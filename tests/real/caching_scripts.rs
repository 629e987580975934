//! A script in the place of clang that runs ccache or sccache.

use crate::support::Sandbox;
use crate::support::assert_parts;
use crate::support::caches::{ccache_count, ccache_hits, write_gpu_only_source};
use crate::support::servers::{Server, sccache_hits};
use crate::support::toolchain::NEW_DRIVER;

const COMPILE: &str = "hipcc -Werror -nogpuinc -nogpulib --offload-arch=gfx90a -c gpu.cpp -o k.o";
const RUN_CCACHE: &str = "exec ccache $CLANG \"$@\"";
const RUN_SCCACHE: &str = "exec $TOOLS/venv/bin/sccache $CLANG \"$@\"";

fn sources() -> Sandbox {
    let sandbox = Sandbox::new().with("CCACHE_SLOPPINESS=include_file_ctime");
    write_gpu_only_source(&sandbox, 3);
    sandbox
}

#[test]
fn a_hit_leaves_a_complete_list_whatever_else_is_asked_for() {
    for (script, hits) in [(RUN_CCACHE, ccache_hits as fn(&Sandbox) -> u64), (RUN_SCCACHE, sccache_hits)] {
        let (_server, client) = Server::sccache(&sources());
        let sandbox = client.with("HIP_CLANG_LAUNCHER").with_clang_script(script);
        for list in ["-MD", "-MMD"] {
            sandbox.quiet(&format!("{COMPILE} {list} -MF k.d"));
            for start in ["", "HIP_CLANG_LAUNCHER=ccache", "HIPSHIM_FAST=1", "ccache"] {
                sandbox.shell("rm k.o k.d");
                let before = hits(&sandbox);
                sandbox.quiet(&format!("{start} {COMPILE} {list} -MF k.d"));
                assert_eq!(hits(&sandbox), before + 1, "{script} {start} {list}");
                assert_parts(&sandbox.text("k.d"), &["gpu.h"], &[]);
            }
        }
        assert_eq!(ccache_count(&sandbox, "cache_miss") > 0, script == RUN_CCACHE);
    }
}

#[test]
fn the_cache_follows_the_gpu_side_of_the_new_driver() {
    for script in [RUN_CCACHE, RUN_SCCACHE] {
        let (_server, client) = Server::sccache(&sources().recent());
        let sandbox = client.with("HIP_CLANG_LAUNCHER").with_clang_script(script);
        let objects = [3, 55, 3].map(|factor| {
            write_gpu_only_source(&sandbox, factor);
            sandbox.quiet(&format!("{COMPILE} {NEW_DRIVER}"));
            sandbox.bytes("k.o")
        });
        assert!(objects[0] != objects[1] && objects[0] == objects[2], "{script}");
        assert_eq!(ccache_hits(&sandbox) + sccache_hits(&sandbox), 1, "{script}");
    }
}

#[test]
fn no_query_names_an_output_or_brings_an_old_one_back() {
    let (_server, client) = Server::sccache(&sources());
    // hipcc cannot see that this script leads to a cache.
    client.script("inner", &RUN_SCCACHE.replace("$CLANG", &client.clang()));
    let sandbox = client.with("HIP_CLANG_LAUNCHER HIPSHIM_FAST=1");
    let sandbox = sandbox.with_clang_script("echo \"$*\" >>$W/calls; exec $W/inner \"$@\"");
    for output in ["-o gpu.o -MF gpu.d", ""] {
        let line = COMPILE.replace("-o k.o", &format!("-MD {output}"));
        for factor in [3, 55] {
            write_gpu_only_source(&sandbox, factor);
            sandbox.ok(&line);
        }
        sandbox.write("gpu.o", "not an object");
        sandbox.ok(&line.replace("hipcc", "hipshim explain --"));
        assert_eq!(sandbox.text("gpu.o"), "not an object");
    }
    for query in sandbox.text("calls").lines().filter(|call| call.contains("-###") || call.contains(" -E ")) {
        assert_parts(query, &[], &[" gpu.o", " gpu.d"]);
    }
}
