//! Debug builds and `-fgpu-rdc` links of a real project, whose commands run hipcc.

use crate::database::{self, Entry};
use crate::support::Sandbox;
use crate::{cpu_seconds, in_parallel, timed, with_chosen_clang};

/// The objects are only some of the project's, so their host code may lack symbols.
const LINK: &str = "hipcc -fgpu-rdc -shared";
/// The flags of AMD's hipcc, and nothing more.
const AS_AMD: &str = "HIPSHIM_PROFILE=stock";

/// Compiles and links each file alone: at `-O0`, with the GPU side at `-O1` as AMD's hipcc would, and with hipshim's
/// setting. `LIMIT` is the most seconds that a command may take, and a time that has reached it is a lower bound.
pub fn compiles() {
    let sandbox = with_chosen_clang(Sandbox::new());
    let limit = std::env::var("LIMIT").unwrap_or("600".into());
    let ways = [(AS_AMD, ""), (AS_AMD, "-Xarch_device -O1"), ("HIPSHIM_DEVICE_OPT=1", "")];
    let entries = database::entries();
    let cases = Vec::from_iter(entries.iter().flat_map(|entry| ways.map(|way| (entry, way))));
    let times = in_parallel(&cases, |number, (entry, (settings, flags))| {
        // The kernel ends a process when its own CPU time reaches the limit.
        let run = |line: String| timed(&sandbox.with(settings), &format!("prlimit --cpu={limit} {line}"));
        let (compile, status, _) = run(format!("{} -fPIC {flags} -o $W/{number}.o", entry.line("", true)));
        let (link, status, _) =
            if status == 0 { run(format!("{LINK} {number}.o -o {number}.so")) } else { (0.0, status, String::new()) };
        let text = format!("{compile:.0} + {link:.0}{}", if status == 0 { "" } else { ", unfinished" });
        println!("    {text:24} {settings} {flags} {}", entry.file);
        compile + link
    });
    for (place, (settings, flags)) in ways.iter().enumerate().filter(|_| !entries.is_empty()) {
        println!("  {:.0} s with {settings} {flags}", times.iter().skip(place).step_by(ways.len()).sum::<f64>());
    }
}

/// Links the project's objects and one small kernel, edits that kernel, and links again.
pub fn relink() {
    let entries = database::entries();
    let Some(first) = entries.first() else {
        return;
    };
    let sandbox = with_chosen_clang(Sandbox::new());
    for settings in [AS_AMD, "HIPSHIM_INCREMENTAL_LINK=1"] {
        let way = sandbox.with(settings);
        let compile =
            |number, entry: &Entry| cpu_seconds(&way, &format!("{} -fPIC -o $W/{number}.o", entry.line("", true))).0;
        let compiles: f64 = in_parallel(&entries, compile).iter().sum();
        let objects = String::from_iter((0..=entries.len()).map(|number| format!(" {number}.o")));
        let source = sandbox.expand("$W/edited.cpp");
        let edited = Entry {
            file: source.clone(),
            directory: first.directory.clone(),
            command: first.command.replace(&first.file, &source),
        };
        let links = [2, 3].map(|factor| {
            sandbox.write(
                "edited.cpp",
                format!("#include <hip/hip_runtime.h>\n__global__ void k(int *x) {{ *x *= {factor}; }}\n"),
            );
            compile(entries.len(), &edited);
            let (seconds, said) = cpu_seconds(&way, &format!("{LINK} -O2 -g{objects} -o program.so"));
            print!("{said}");
            seconds
        });
        println!(
            "  {settings:27} compiles {compiles:.0} s, first link {:.1} s, after the edit {:.1} s",
            links[0], links[1]
        );
    }
}
