//! A HIP compile on a real sccache-dist scheduler and build server, both on loopback.
#![allow(clippy::disallowed_methods, reason = "the rule is for the product")]

mod support;

use support::Sandbox;
use support::servers::{Server, free_port, listens, sccache_stats, wait_until};

const DIST: &str = "SCCACHE_NO_DAEMON=1 $TOOLS/venv/bin/sccache-dist";

#[test]
fn two_targets_compile_remotely_and_locally_when_the_server_is_gone() {
    let (sandbox, scheduler_port, server_port) = (Sandbox::real(), free_port(), free_port());
    let url = format!("scheduler_url = 'http://127.0.0.1:{scheduler_port}'");
    let token = "type = 'token'\ntoken = 'only-for-this-test'";
    let scheduler = format!(
        "public_addr = '127.0.0.1:{scheduler_port}'\n[client_auth]\n{token}\n[server_auth]\n{token}\n"
    );
    sandbox.write("scheduler.toml", scheduler);
    let server = format!(
        "cache_dir = '$W/toolchains'\npublic_addr = '127.0.0.1:{server_port}'\n{url}\n[scheduler_auth]\n{token}\n\
         [builder]\ntype = 'overlay'\nbuild_dir = '$W/builds'\nbwrap_path = '/usr/bin/bwrap'\n"
    );
    sandbox.write("server.toml", sandbox.expand(&server));
    let toolchain = sandbox.ok("hipshim pack-toolchain hip.tar.gz").stdout;
    let client =
        format!("[dist]\n{url}\ncache_dir = '$W/client'\n[dist.auth]\n{token}\n{toolchain}");
    sandbox.write("sccache.toml", sandbox.expand(&client));

    let _scheduler = Server::start(
        &sandbox,
        &format!("{DIST} scheduler --config scheduler.toml"),
        || listens(scheduler_port),
    );
    let server = Server::start(
        &sandbox,
        &format!("{DIST} server --config server.toml"),
        || listens(server_port),
    );
    let (_sccache, client) = Server::sccache(&sandbox);
    wait_until("the server to join", || {
        client
            .ok("$TOOLS/venv/bin/sccache --dist-status")
            .stdout
            .contains("\"num_servers\":1")
    });

    let assert_equals_local = |variables: &str| {
        let line = format!("{variables} hipcc --offload-arch=gfx906,gfx90a -c k.cpp -o k.o");
        sandbox.quiet(&line);
        let local = sandbox.bytes("k.o");
        sandbox.remove("k.o");
        client.ok(&line);
        sandbox.assert_kernel("k.o", "scale", "gfx906 gfx90a");
        assert!(sandbox.bytes("k.o") == local, "{variables}");
        let stats = sccache_stats(&client);
        (
            stats["dist_compiles"][format!("127.0.0.1:{server_port}")].as_u64(),
            stats["dist_errors"].as_u64(),
        )
    };
    assert_eq!(assert_equals_local(""), (Some(1), Some(0)));
    assert_eq!(
        assert_equals_local("HIPSHIM_PROFILE=tensile"),
        (Some(2), Some(0))
    );
    // The compile travels whole, although splitting is on.
    assert_eq!(
        assert_equals_local("HIPSHIM_JOBS=2 HIPCC_COMPILE_FLAGS_APPEND=-cuid=same"),
        (Some(3), Some(0))
    );
    drop(server);
    assert_eq!(
        assert_equals_local("HIPSHIM_PROFILE=stock"),
        (Some(3), Some(1))
    );
}
