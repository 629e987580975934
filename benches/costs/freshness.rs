//! What it costs to keep results from going stale under default settings.

use crate::support::Sandbox;
use crate::support::servers::Server;
use crate::{median, rounds, seconds};

const COMPILE: &str = "$BUILT/hipcc --offload-arch=gfx90a -MD -c k.cpp -o k.o";
const ONLY_PREPROCESS: &str = "-fsyntax-only -Xclang -Eonly";

pub fn measure() {
    let sandbox = Sandbox::real();
    // ccache does not trust a file that was written a moment ago.
    sandbox.quiet("touch -d '1 hour ago' k.cpp");
    let time = |sandbox: &Sandbox, lead: &str| seconds(&mut sandbox.command(&format!("{lead} {COMPILE}")));

    // A whole compile varies by more than this costs, so the cost is taken from compiles that only preprocess.
    let preprocess = |lead: &str| seconds(&mut sandbox.command(&format!("{lead} {COMPILE} {ONLY_PREPROCESS}")));
    let mut costs = Vec::new();
    for _ in rounds(30) {
        let without = || preprocess("HIPSHIM_DISABLE=gpu-dependencies");
        let with = || preprocess("");
        let [first, second, third, fourth] = [without(), with(), with(), without()];
        costs.push((second + third - first - fourth) / 2.0);
    }
    let compile = median(rounds(5).map(|_| time(&sandbox, "")));
    println!("  complete dependencies add {:.1} ms to a compile of {compile:.2} s", median(costs) * 1e3);

    let (_server, with_server) = Server::sccache(&sandbox);
    let with_server = with_server.with("HIP_CLANG_LAUNCHER");
    for (sandbox, cache) in [(&sandbox, "ccache"), (&with_server, "$TOOLS/venv/bin/sccache")] {
        time(sandbox, cache);
        println!("  a hit with {cache} in front: {:.3} s", median(rounds(15).map(|_| time(sandbox, cache))));
    }
}
