//! Servers on loopback that last as long as a test.

use std::net::{TcpListener, TcpStream};
use std::process::Child;
use std::time::Duration;

use super::{Sandbox, spawn};

pub struct Server(Child);

impl Server {
    /// Starts a server in the foreground, with its output in `server-N.log`, and waits for `ready`.
    pub fn start(sandbox: &Sandbox, line: &str, ready: impl Fn() -> bool) -> Self {
        let (log, path) =
            tempfile::Builder::new().prefix("server-").tempfile_in(&sandbox.root).unwrap().keep().unwrap();
        let mut server = Self(spawn(sandbox.command(line).stdout(log.try_clone().unwrap()).stderr(log)));
        wait_until(line, || {
            assert!(
                server.0.try_wait().unwrap().is_none(),
                "{line} ended:\n{}",
                std::fs::read_to_string(&path).unwrap()
            );
            ready()
        });
        server
    }

    /// nginx with WebDAV, which keeps its files in `served`; and its port. `settings` are further lines for its server.
    pub fn nginx(sandbox: &Sandbox, settings: &str) -> (Self, u16) {
        let port = free_port();
        let listen = if settings.contains("ssl_certificate") { "ssl" } else { "" };
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path $W/tmp-of-nginx;"));
        let config = format!(
            "daemon off; master_process off; pid $W/nginx-{port}.pid; events {{}}
             http {{ access_log $W/requests; {} server {{
                 listen 127.0.0.1:{port} {listen}; root $W/served; client_max_body_size 0;
                 dav_methods PUT; create_full_put_path on; {settings}
             }} }}",
            temporary.concat()
        );
        sandbox.mkdir("served");
        sandbox.write(format!("nginx-{port}.conf"), sandbox.expand(&config));
        (Self::start(sandbox, &format!("/usr/sbin/nginx -e stderr -c $W/nginx-{port}.conf"), || listens(port)), port)
    }

    /// Redis, and its port.
    pub fn redis(sandbox: &Sandbox, options: &str) -> (Self, u16) {
        let port = free_port();
        (
            Self::start(sandbox, &format!("redis-server --bind 127.0.0.1 --port {port} --save '' {options}"), || {
                listens(port)
            }),
            port,
        )
    }

    /// sccache's own server, on a socket in the sandbox; and the sandbox for its clients.
    pub fn sccache(sandbox: &Sandbox) -> (Self, Sandbox) {
        let client =
            sandbox.with("SCCACHE_SERVER_UDS=$W/sccache.socket SCCACHE_DIR=$W/sccache SCCACHE_CONF=$W/sccache.toml");
        let program = sandbox.sccache_program();
        let line = format!("SCCACHE_START_SERVER=1 SCCACHE_NO_DAEMON=1 {program}");
        let server = Self::start(&client, &line, || sandbox.path("sccache.socket").exists());
        (server, client.with(&format!("HIP_CLANG_LAUNCHER={program}")))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub fn listens(port: u16) -> bool {
    TcpStream::connect(("127.0.0.1", port)).is_ok()
}

#[track_caller]
pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    for _ in 0..6000 {
        if done() {
            return;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    panic!("gave up waiting for {what}");
}

pub fn sccache_stats(client: &Sandbox) -> serde_json::Value {
    let text = client.ok(&format!("{} --show-stats --stats-format=json", client.sccache_program())).stdout;
    serde_json::from_str::<serde_json::Value>(&text).unwrap()["stats"].take()
}

pub fn sccache_hits(client: &Sandbox) -> u64 {
    let by_language = sccache_stats(client)["cache_hits"]["counts"].take();
    let counts = by_language.as_object().unwrap().values();
    counts.map(|count| count.as_u64().unwrap()).sum()
}
