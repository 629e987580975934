//! HIP compiles on a real sccache-dist scheduler and build server, both on loopback.
#![allow(clippy::disallowed_methods, reason = "the rule is for the product")]

mod support;

use support::Sandbox;
use support::real::RDC_LINK;
use support::servers::{Server, free_port, listens, sccache_stats, wait_until};
use support::toolchain::{CLANG_22, CLANG_23};

const DIST: &str = "SCCACHE_NO_DAEMON=1 $TOOLS/venv/bin/sccache-dist";
const HIPCC: &str = "hipcc --offload-arch=gfx906,gfx90a";

struct Cluster {
    /// Where compiles run without sccache, and with it.
    local: Sandbox,
    client: Sandbox,
    build_server: Option<Server>,
    _others: [Server; 2],
}

impl Cluster {
    fn start(local: Sandbox) -> Self {
        let sandbox = local.outside();
        let scheduler_port = free_port();
        let server_port = free_port();
        let url = format!("scheduler_url = 'http://127.0.0.1:{scheduler_port}'");
        let token = "type = 'token'\ntoken = 'only-for-this-test'";
        let scheduler =
            format!("public_addr = '127.0.0.1:{scheduler_port}'\n[client_auth]\n{token}\n[server_auth]\n{token}\n");
        sandbox.write("scheduler.toml", scheduler);
        let server = format!(
            "cache_dir = '$W/toolchains'\npublic_addr = '127.0.0.1:{server_port}'\n{url}\n[scheduler_auth]\n{token}\n\
         [builder]\ntype = 'overlay'\nbuild_dir = '$W/builds'\nbwrap_path = '/usr/bin/bwrap'\n"
        );
        sandbox.write("server.toml", sandbox.expand(&server));
        let toolchain = local.ok("hipshim pack-toolchain hip.tar.gz").stdout;
        let client = format!("[dist]\n{url}\ncache_dir = '$W/client'\n[dist.auth]\n{token}\n{toolchain}");
        sandbox.write("sccache.toml", sandbox.expand(&client));

        let start = |role: &str, port| {
            let line = format!("{DIST} {role} --config {role}.toml");
            Server::start(&sandbox, &line, || listens(port))
        };
        let scheduler = start("scheduler", scheduler_port);
        let build_server = Some(start("server", server_port));
        let (sccache, client) = Server::sccache(&local);
        let status = format!("{} --dist-status", client.sccache_program());
        wait_until("the server to join", || client.ok(&status).stdout.contains("\"num_servers\":1"));
        Self { local, client, build_server, _others: [scheduler, sccache] }
    }

    /// How many compiles the build server has done, and how many could not be sent to it.
    fn counts(&self) -> (u64, u64) {
        let stats = sccache_stats(&self.client);
        let by_server = stats["dist_compiles"].as_object().unwrap().values();
        let done = by_server.map(|count| count.as_u64().unwrap()).sum();
        (done, stats["dist_errors"].as_u64().unwrap())
    }

    /// Compiles through sccache, and returns how many compiles the build server did for that.
    #[track_caller]
    fn compile(&self, line: &str) -> u64 {
        let before = self.counts().0;
        self.client.ok(line);
        self.counts().0 - before
    }

    /// The same, for a command whose `k.o` must equal the one made without sccache.
    #[track_caller]
    fn compile_like_local(&self, line: &str) -> u64 {
        self.local.quiet(line);
        let local = self.local.bytes("k.o");
        self.local.remove("k.o");
        let remote_compiles = self.compile(line);
        assert!(self.local.bytes("k.o") == local, "{line}");
        remote_compiles
    }

    /// `plain_pieces` is how many pieces of a compile without `-fgpu-rdc` can travel.
    fn assert_pieces_travel_apart(&self, plain_pieces: u64) {
        let split = format!("HIPSHIM_JOBS=2 {HIPCC} -Werror -pedantic -cuid=same -c k.cpp -o k.o");
        assert_eq!(self.compile_like_local(&format!("{split} -MD")), plain_pieces);
        self.local.assert_kernel("k.o", "scale", "gfx906 gfx90a");
        assert!(self.local.holds("k.d", "hip_runtime.h"));
        let rdc = format!("{split} -fgpu-rdc");
        assert_eq!(self.compile_like_local(&rdc), 3);
        assert_eq!(self.compile_like_local(&format!("{rdc} --offload-arch=gfx908")), 1);
    }

    fn assert_one_side_stays_local(&self) {
        for side in ["--genco", "--cuda-device-only -fgpu-rdc --gpu-bundle-output", "--cuda-host-only"] {
            let line = format!("{HIPCC} {side} -cuid=same -c k.cpp -o k.o");
            assert_eq!(self.compile_like_local(&line), 0, "{side}");
        }
    }
}

#[test]
fn clang_15_compiles_remotely_and_locally_when_the_server_is_gone() {
    let mut cluster = Cluster::start(Sandbox::real());
    let whole = |profile: &str| format!("HIPSHIM_PROFILE={profile} {HIPCC} -c k.cpp -o k.o");
    assert_eq!(cluster.compile_like_local(&whole("compat")), 1);
    assert_eq!(cluster.compile_like_local(&whole("tensile")), 1);
    cluster.local.assert_kernel("k.o", "scale", "gfx906 gfx90a");
    cluster.assert_pieces_travel_apart(3);
    cluster.assert_one_side_stays_local();

    cluster.build_server = None;
    assert_eq!(cluster.compile_like_local(&whole("stock")), 0);
    assert_eq!(cluster.counts().1, 1);
}

#[test]
fn clang_22_compiles_remotely_with_the_old_offload_driver() {
    let cluster = Cluster::start(CLANG_22.enter());
    cluster.assert_pieces_travel_apart(3);
    cluster.assert_one_side_stays_local();

    let whole = format!("{HIPCC} -cuid=same -c k.cpp -o k.o");
    assert_eq!(cluster.compile_like_local(&whole), 1);
    // Objects with the same unit ID, or with none, would not link together.
    for (compile, link) in [("", ""), ("-fgpu-rdc", RDC_LINK)] {
        for (source, object) in [("unit", "1"), ("unit", "2"), ("k", "k")] {
            let line = format!("{HIPCC} {compile} -c {source}.cpp -o {object}.o");
            assert_eq!(cluster.compile(&line), 1);
        }
        let line = format!("{HIPCC} {link} 1.o 2.o k.o -o app");
        cluster.local.quiet(&line);
        cluster.local.assert_kernel("app", "scale", "gfx906 gfx90a");
    }
}

#[test]
fn clang_23_keeps_local_what_the_new_offload_driver_cannot_compile_remotely() {
    let cluster = Cluster::start(CLANG_23.enter());
    assert_eq!(cluster.compile_like_local(&format!("{HIPCC} -cuid=same -c k.cpp -o k.o")), 0);
    cluster.local.assert_kernel("k.o", "scale", "gfx906 gfx90a");
    cluster.assert_pieces_travel_apart(1);
    cluster.assert_one_side_stays_local();
}
