//! A CI runner with empty caches and another path, beside ccache with the same server. `COMMITS` names the commit whose
//! build has filled the server, and then the one to build. The project's build directory must be inside `SOURCE`.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use crate::database::{self, Entry};
use crate::rebuilds::HEAVY;
use crate::support::Sandbox;
use crate::support::real::RDC_LINK;
use crate::support::servers::Server;
use crate::{cpu_seconds, in_parallel, with_chosen_clang};

const LATENCY: Duration = Duration::from_millis(20);

pub fn measure() {
    let sandbox = with_chosen_clang(Sandbox::new());
    let (_server, port) = Server::nginx(&sandbox.outside(), "");
    link(&sandbox, port);
    let entries = database::entries();
    if let [before, after] = &database::commits()[..] {
        let first = checkout(&sandbox, "first", before, &entries);
        let second = checkout(&sandbox, "second", after, &entries);
        let mut times = Vec::new();
        for (settings, launcher) in [("CCACHE_REMOTE_STORAGE", "ccache"), ("HIPSHIM_FAST=1 HIPSHIM_REMOTE", "")] {
            let team = sandbox.with(&format!("{settings}=http://127.0.0.1:{port}/project"));
            build(&runner(&team, "first"), &first, launcher);
            times.push(build(&runner(&team, "second"), &second, launcher).0);
        }
        println!(
            "  after {after}: ccache {:.1} s, fast {:.1} s, {:.2} times less",
            times[0],
            times[1],
            times[0] / times[1]
        );

        let far = format!("http://127.0.0.1:{}", with_latency(port));
        let mut wall = [0.0; 2];
        for (round, has_remote) in [false, true, true, false].into_iter().enumerate() {
            let remote = if has_remote { format!("{far}/{round}") } else { "none".into() };
            let settings = format!("HIPSHIM_FAST=1 HIPSHIM_REMOTE={remote} HIPSHIM_CACHE_DIR=$W/cache{round}");
            wall[usize::from(has_remote)] += build(&runner(&sandbox, "second").with(&settings), &second, "").1;
        }
        println!(
            "  all misses, in wall time: {:.1} s, and {:.1} s with {LATENCY:?} of latency",
            wall[0] / 2.0,
            wall[1] / 2.0
        );
    }
}

fn runner(sandbox: &Sandbox, name: &str) -> Sandbox {
    sandbox.with(&format!(
        "HIPSHIM_CACHE_DIR=$W/{name}-cache HIPSHIM_BASE_DIR=$W/{name} CCACHE_DIR=$W/{name}-ccache CCACHE_BASEDIR=$W/{name}"
    ))
}

/// A copy of the project at a commit, with its commands.
fn checkout(sandbox: &Sandbox, name: &str, commit: &str, entries: &[Entry]) -> Vec<Entry> {
    let source = database::source();
    let place = sandbox.expand(&format!("$W/{name}"));
    sandbox.outside().ok(&format!("cp -a {} {place}", shell_words::quote(&source)));
    database::check_out(sandbox, &place, commit);
    let moved = |text: &str| text.replace(&source, &place);
    entries
        .iter()
        .map(|entry| Entry {
            file: moved(&entry.file),
            directory: moved(&entry.directory),
            command: moved(&entry.command),
        })
        .collect()
}

/// Returns the CPU time and the wall time.
fn build(sandbox: &Sandbox, entries: &[Entry], launcher: &str) -> (f64, f64) {
    let start = Instant::now();
    let times = in_parallel(entries, |number, entry| {
        cpu_seconds(sandbox, &format!("{} -MD -o {number}.o", entry.line(launcher, launcher.is_empty()))).0
    });
    (times.iter().sum(), start.elapsed().as_secs_f64())
}

fn link(sandbox: &Sandbox, port: u16) {
    let team = sandbox.with(&format!("HIPSHIM_FAST=1 HIPSHIM_REMOTE=http://127.0.0.1:{port}/link"));
    let mut times = Vec::new();
    for name in ["linker-one", "linker-two"] {
        sandbox.write(format!("{name}/common.h"), "");
        sandbox.write(format!("{name}/k.cpp"), format!("{HEAVY}const char *host = \"{name}\";\n"));
        let hipcc = format!("env -C {name} hipcc --offload-arch=gfx90a {RDC_LINK}");
        runner(&team, name).ok(&format!("{} -c k.cpp", hipcc.replace(RDC_LINK, "-fgpu-rdc")));
        times = [sandbox, &runner(&team, name)].map(|way| cpu_seconds(way, &format!("{hipcc} k.o -o app")).0).into();
    }
    println!(
        "  an -fgpu-rdc link: plain {:.2} s, fast {:.2} s, {:.1} times less",
        times[0],
        times[1],
        times[0] / times[1]
    );
}

/// Starts a relay to a port that delays each connection and each answer, and returns its own port.
fn with_latency(port: u16) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let own_port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            std::thread::spawn(move || {
                std::thread::sleep(LATENCY);
                let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
                std::thread::scope(|scope| {
                    scope.spawn(|| relay(&client, &server, Duration::ZERO));
                    relay(&server, &client, LATENCY);
                });
            });
        }
    });
    own_port
}

fn relay(mut from: &TcpStream, mut to: &TcpStream, delay: Duration) {
    to.set_nodelay(true).unwrap();
    let mut buffer = vec![0; 1 << 20];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        std::thread::sleep(delay);
        if to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    // The other side may have gone first.
    let _ = to.shutdown(Shutdown::Both);
}
