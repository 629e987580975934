//! What it costs to keep results from going stale under default settings.

use crate::support::Sandbox;
use crate::support::servers::Server;
use crate::{median, rounds, seconds};

const COMPILE: &str = "$BUILT/hipcc --offload-arch=gfx90a -MD -c k.cpp -o k.o";

pub fn measure() {
    let sandbox = Sandbox::real();
    // ccache does not trust a file that was written a moment ago.
    sandbox.quiet("touch -d '1 hour ago' k.cpp");
    let time = |sandbox: &Sandbox, lead: &str| seconds(&mut sandbox.command(&format!("{lead} {COMPILE}")));

    let mut ratios = Vec::new();
    for _ in rounds(15) {
        let without = || time(&sandbox, "HIPSHIM_DISABLE=gpu-dependencies");
        let with = || time(&sandbox, "");
        let [first, second, third, fourth] = [without(), with(), with(), without()];
        ratios.push((second + third) / (first + fourth));
    }
    println!("  complete dependencies add {:.2}% to a small compile", (median(ratios) - 1.0) * 100.0);

    let (_server, with_server) = Server::sccache(&sandbox);
    let with_server = with_server.with("HIP_CLANG_LAUNCHER");
    for (sandbox, cache) in [(&sandbox, "ccache"), (&with_server, "$TOOLS/venv/bin/sccache")] {
        time(sandbox, cache);
        println!("  a hit with {cache} in front: {:.3} s", median(rounds(15).map(|_| time(sandbox, cache))));
    }
}
