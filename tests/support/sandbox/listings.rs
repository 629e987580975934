//! A mock clang that lists the jobs which a real one listed, and mock programs that run them.

use crate::support::{Sandbox, page};

pub const DRIVERS: [&str; 2] = ["old", "new"];

/// The command that the listings were recorded for.
pub const COMPILE: &str = "hipcc --offload-arch=gfx906,gfx90a -c k.cpp -o k.o";

const TOOLS: [&str; 5] = ["clang", "lld", "clang-offload-bundler", "llvm-offload-binary", "clang-linker-wrapper"];

/// It notes its start and its end in `ran`, runs `$BODY` between them, and writes its outputs. `$pass` is
/// `host`, a GPU's name or the tool's.
const TOOL: &str = r#"
pass=${0##*/} before=
for word; do
  case $before in -target-cpu) pass=$word;; -o) outputs="$outputs $word";; esac
  case $word in -output=*) outputs="$outputs ${word#*=}";; esac
  before=$word
done
[ $pass != x86-64 ] || pass=host
echo "start $pass" >>$W/ran
eval "$BODY"
for output in $outputs; do echo "$pass" >"$output"; done
echo "end $pass" >>$W/ran
"#;

const DRIVER: &str = r#"
[ "$1" = -### ] || { echo whole >>$W/ran; exit; }
echo listed >>$W/listed
eval "$LISTING"
sed "s,@BIN@,$W/tools,g; s,@TMPDIR@,$TMPDIR,g; s,\"-O3\",\"-O3\"$EXTRA," $W/listing.txt >&2
"#;

impl Sandbox {
    /// `EXTRA` adds arguments to each compiler's job, and `LISTING` is run before the jobs are listed.
    pub fn with_driver_jobs(driver: &str) -> Self {
        let sandbox = Self::mock("7.0").with("PATH=/usr/bin:/bin HIPSHIM_JOBS=2");
        sandbox.write("listing.txt", page(&format!("tests/listings/{driver}-driver.txt")));
        sandbox.script("rocm/lib/llvm/bin/amdclang++", DRIVER);
        for name in TOOLS {
            sandbox.script(format!("tools/{name}"), TOOL);
        }
        sandbox.write("k.cpp", "__global__ void k() {}\n");
        sandbox.write("ran", "");
        sandbox
    }

    /// The passes that have started since the last call, in their order.
    pub fn take_passes(&self) -> String {
        let ran = self.text("ran");
        self.write("ran", "");
        let started = ran.lines().filter(|line| !line.starts_with("end "));
        Vec::from_iter(started.map(|line| line.trim_start_matches("start "))).join(" ")
    }

    /// The most passes that have run at once, of those whose names start in a certain way.
    pub fn most_at_once(&self, name: &str) -> usize {
        let mut running = 0;
        let mut most = 0;
        for line in self.text("ran").lines() {
            match line.split_once(' ').filter(|(_, pass)| pass.starts_with(name)) {
                Some(("start", _)) => running += 1,
                Some(_) => running -= 1,
                None => {}
            }
            most = most.max(running);
        }
        most
    }
}
