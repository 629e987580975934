//! Sharing generated code between checkouts and machines, with real servers on loopback.

use std::net::TcpListener;

use serde_json::Value;

use crate::support::fast::{assert_as_plain, counted};
use crate::support::servers::{Server, free_port};
use crate::support::split::PRELUDE;
use crate::support::toolchain::NEW_DRIVER;
use crate::support::{Sandbox, assert_parts};

const COMPILE: &str = "hipcc -nogpuinc -nogpulib --offload-arch=gfx90a -cuid=same -c k.cpp";
const SECRET: &str = "hunter2";

fn project() -> Sandbox {
    let sandbox = Sandbox::new().recent().with("HIPSHIM_REUSE=1");
    write_kernel(&sandbox, "k.cpp", 1);
    sandbox
}

fn write_kernel(sandbox: &Sandbox, name: &str, value: u32) {
    sandbox.write(name, format!("#include <cstddef>\n{PRELUDE}__global__ void k(int *x) {{ *x = {value}; }}\n"));
}

/// A machine whose own cache is empty.
fn new_machine(sandbox: &Sandbox, remote: &str) -> Sandbox {
    let cache = tempfile::tempdir_in(&sandbox.root).unwrap().keep();
    sandbox.with_variable("HIPSHIM_CACHE_DIR", cache).with_variable("HIPSHIM_REMOTE", sandbox.expand(remote))
}

#[track_caller]
fn assert_is_shared(sandbox: &Sandbox, remote: &str) {
    assert_eq!(assert_as_plain(&new_machine(sandbox, remote), COMPILE, 1).remote_hits, 0, "{remote}");
    let second = new_machine(sandbox, remote);
    assert_eq!(assert_as_plain(&second, COMPILE, 1).remote_hits, 2, "{remote}");
    let again = assert_as_plain(&second, COMPILE, 1);
    assert_eq!((again.hits, again.remote_hits), (3, 0), "{remote}");
}

#[test]
fn code_is_shared_over_http_in_each_layout() {
    let sandbox = project();
    let (_server, port) = Server::nginx(&sandbox, "");
    for (layout, pattern) in [("subdirs", "??/*"), ("flat", "*"), ("bazel", &*format!("ac/{}", "?".repeat(64)))] {
        assert_is_shared(&sandbox, &format!("http://127.0.0.1:{port}/{layout}|layout={layout}"));
        sandbox.shell(&format!("set -- served/{layout}/{pattern}; test $# = 2; test -f $1"));
    }
}

#[test]
fn https_needs_a_trusted_certificate_and_the_right_password() {
    let sandbox = project();
    sandbox.shell(
        "key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
         openssl req -x509 $key -subj /CN=authority -keyout authority.key -out authority.pem
         openssl req -x509 $key -subj /CN=server -keyout server.key -out server.pem -CA authority.pem -CAkey authority.key \
           -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    );
    sandbox.write("passwords", format!("ci:{{PLAIN}}{SECRET}/\n"));
    let settings = "ssl_certificate $W/server.pem; ssl_certificate_key $W/server.key; auth_basic team; auth_basic_user_file $W/passwords;";
    let (_server, port) = Server::nginx(&sandbox, settings);
    let remote = format!("https://ci:{SECRET}%2F@127.0.0.1:{port}");
    let trusting = sandbox.with("SSL_CERT_FILE=$W/authority.pem");
    assert_is_shared(&trusting, &remote);
    assert_is_told_once(&new_machine(&sandbox, &remote), "certificate");
    assert_is_told_once(&new_machine(&trusting, &remote.replace("%2F", "")), "401");
}

#[test]
fn code_is_shared_through_redis() {
    let sandbox = project();
    let (_server, port) = Server::redis(&sandbox, &format!("--requirepass {SECRET} --unixsocket $W/redis.socket"));
    assert_is_shared(&sandbox, &format!("redis://{SECRET}@127.0.0.1:{port}/1"));
    assert_is_shared(&sandbox, &format!("redis+unix://default:{SECRET}@localhost$W/redis.socket?db=2"));
    assert_is_told_once(&new_machine(&sandbox, &format!("redis://x{SECRET}@127.0.0.1:{port}")), "reading failed");
}

#[test]
fn a_shared_directory_stays_writable_for_its_group_and_a_reader_writes_nothing() {
    let sandbox = project();
    sandbox.shell("mkdir -m 2775 team");
    assert_is_shared(&sandbox, "file:$W/team");
    assert_eq!(sandbox.shell("find team ! -perm -g+rw").stdout, "");
    let before = sandbox.listing("team");
    for reader in [
        new_machine(&sandbox, "file:$W/team").with("HIPSHIM_REMOTE_READ_ONLY=1"),
        new_machine(&sandbox, "file:$W/team|read-only"),
    ] {
        write_kernel(&sandbox, "k.cpp", 1);
        assert_eq!(assert_as_plain(&reader, COMPILE, 1).remote_hits, 2);
        write_kernel(&sandbox, "k.cpp", 2);
        assert_eq!(assert_as_plain(&reader, COMPILE, 1).misses, 3);
    }
    assert_eq!(sandbox.listing("team"), before);
}

/// Builds three files, of which only the first may say that the server has a problem.
#[track_caller]
fn assert_is_told_once(machine: &Sandbox, problem: &str) {
    let mut said = Vec::new();
    for value in 1..=3 {
        write_kernel(machine, "k.cpp", value);
        machine.quiet(&format!("HIPSHIM_REUSE=0 HIP_CLANG_LAUNCHER= {COMPILE} -o plain.o"));
        said.push(machine.ok(COMPILE).stderr);
        assert!(machine.bytes("k.o") == machine.bytes("plain.o"));
    }
    assert_parts(&said[0], &["remote cache", problem], &[SECRET]);
    assert_eq!((said[0].lines().count(), said[1..].concat()), (1, String::new()));
    write_kernel(machine, "k.cpp", 1);
}

#[test]
fn a_server_in_trouble_changes_no_result_and_is_reported_once() {
    let sandbox = project();
    let closed = format!("http://127.0.0.1:{}", free_port());
    assert_is_told_once(&new_machine(&sandbox, &closed), "refused");
    assert_is_told_once(&new_machine(&sandbox, &closed).with("HIP_CLANG_LAUNCHER=ccache"), "refused");

    let (_server, port) = Server::nginx(&sandbox, "location /full { if ($request_method = PUT) { return 507; } }");
    assert_is_told_once(&new_machine(&sandbox, &format!("http://127.0.0.1:{port}/full")), "507");
    for (name, harm) in [("cut", "truncate -s 50 $1 $2"), ("swapped", "mv $1 x; mv $2 $1; mv x $2")] {
        let remote = format!("http://127.0.0.1:{port}/{name}");
        new_machine(&sandbox, &remote).quiet(COMPILE);
        sandbox.shell(&format!("set -- served/{name}/*/*; {harm}"));
        assert_is_told_once(&new_machine(&sandbox, &remote), "damaged");
        // The compile has replaced the damaged entries.
        assert_eq!(assert_as_plain(&new_machine(&sandbox, &remote), COMPILE, 1).remote_hits, 2);
    }
}

#[test]
fn a_server_that_never_answers_is_asked_only_once() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let machine = new_machine(&project(), &format!("http://{}", silent.local_addr().unwrap()));
    machine.quiet(&format!("HIPSHIM_REUSE=0 {COMPILE}"));
    silent.set_nonblocking(true).unwrap();
    assert!(silent.accept().is_err());
    assert_is_told_once(&machine, "in time");
    assert_eq!(silent.incoming().map_while(Result::ok).count(), 1);
    assert_parts(&machine.quiet("hipshim cache"), &["paused"], &[]);
}

#[test]
fn credentials_are_shown_nowhere() {
    let sandbox = Sandbox::real().with("HIPSHIM_FAST=1 HIPSHIM_STATS=$W/stats HCC_AMDGPU_TARGET=gfx90a");
    let (_server, port) =
        Server::nginx(&sandbox, &format!("if ($http_authorization != 'Bearer {SECRET}') {{ return 403; }}"));
    let remote = format!("http://127.0.0.1:{port}|bearer-token={SECRET}");
    let machine = new_machine(&sandbox, &remote).with("HIP_CLANG_LAUNCHER=ccache HIPSHIM_LOG=debug HIPCC_VERBOSE=7");
    write_kernel(&sandbox, "k.cpp", 1);
    let explain = COMPILE.replace("hipcc", "hipshim explain --");
    for line in [
        COMPILE,
        &explain,
        &explain.replace("explain", "explain --json"),
        "hipshim cache",
        "hipconfig",
        "hipshim prefix shim",
    ] {
        let outcome = machine.ok(line);
        assert_parts(&[outcome.stdout, outcome.stderr].concat(), &[], &[SECRET]);
    }
    assert_parts(&machine.ok("hipshim doctor --quick --json").stdout, &["answered a write and a read"], &[SECRET]);
    assert_eq!(sandbox.shell(&format!("grep -rl {SECRET} . | grep -v nginx- || true")).stdout, "");
    assert!(sandbox.listing("served").contains(" f"));
    sandbox.refused(&format!("hipshim prefix other '--remote={remote}'"), &["credentials"]);
    let refused = new_machine(&sandbox, &format!("{remote}x")).run("hipshim doctor --quick");
    assert_eq!(refused.status.code(), Some(1));
    assert_parts(&refused.stdout, &["403"], &[SECRET]);
}

#[test]
fn another_checkout_on_another_machine_hits_and_has_the_same_program() {
    for driver in ["", NEW_DRIVER] {
        let sandbox = project();
        let mut programs = Vec::new();
        for (top, hits) in [("$W/one", 0), ("$W/deeper/two", 3)] {
            let machine = new_machine(&sandbox, "file:$W/team").with(&format!("HIPSHIM_BASE_DIR={top}"));
            let hipcc = format!("env -C {top}/build hipcc {driver} -nogpulib --offload-arch=gfx90a -fgpu-rdc -fPIC");
            sandbox.write(sandbox.expand(&format!("{top}/include/h.h")), PRELUDE);
            sandbox.write(
                sandbox.expand(&format!("{top}/k.cpp")),
                "#include <h.h>\nstatic __global__ void k() {}\nvoid f() { k<<<1, 1>>>(); }",
            );
            sandbox.mkdir(sandbox.expand(&format!("{top}/build")));
            machine.quiet(&format!("{hipcc} -nogpuinc -I{top}/include -MD -c {top}/k.cpp -o {top}/build/k.o"));
            machine.ok(&format!("{hipcc} -L{top}/build -shared k.o -o k.so"));
            assert_eq!(counted(&machine).remote_hits, hits, "{driver}");
            let list = sandbox.text(&sandbox.expand(&format!("{top}/build/k.d")));
            assert_parts(&list, &["/build/k.o:", "../k.cpp", "../include/h.h"], &[]);
            assert_eq!(list.contains("two"), top.contains("two"), "{list}");
            programs.push(sandbox.section(&sandbox.expand(&format!("{top}/build/k.so")), ".hip_fatbin"));
        }
        assert!(programs[0] == programs[1]);
    }
}

#[test]
fn stats_say_why_each_file_missed_and_which_cache_hit() {
    let sandbox = project().with("HIPSHIM_STATS=$W/stats");
    let summary_of = |line: &str| {
        sandbox.quiet(&line.replace(" -cuid=same", ""));
        let summary: Value = serde_json::from_str(&sandbox.quiet("hipshim stats --json stats")).unwrap();
        sandbox.remove("stats");
        summary
    };
    let why = |line: &str| summary_of(line)["missed_files"][0]["why"].as_str().unwrap().to_owned();
    assert_eq!(why(COMPILE), "first seen");
    assert_eq!(summary_of(COMPILE)["hits"]["local"], 3);
    write_kernel(&sandbox, "k.cpp", 2);
    assert_eq!(why(COMPILE), "the code changed");
    assert_eq!(why(&format!("{COMPILE} -O1")), "an option changed: -O3 became -O1");
    assert_eq!(why(&format!("HIP_CLANG_PATH=/usr/lib/llvm-15/bin {COMPILE} -O1")), "another compiler");
    write_kernel(&sandbox, "other/k.cpp", 2);
    assert_eq!(why(&format!("env -C other {COMPILE}")), "another path");

    let cached = format!(
        "HIP_CLANG_LAUNCHER=ccache HIPSHIM_REUSE=0 CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime {COMPILE}"
    );
    assert!(summary_of(&cached)["hits"]["ccache"].is_null());
    assert_eq!(summary_of(&cached)["hits"]["ccache"], 1);
}
