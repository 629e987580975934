//! Compiles each entry of the compilation database `PROJECT` without and with `HIPSHIM_PCH=1`, in turn, and
//! compares the results. The store starts empty, and is kept if `ROUNDS` asks for more than one round.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::preambles::report;
use crate::support::Sandbox;
use crate::support::programs::program_of;
use crate::{cpu_seconds, rounds};

struct Compiled {
    seconds: f64,
    object: Vec<u8>,
    /// The diagnostics and the dependency file.
    texts: [String; 2],
}

pub fn measure() {
    let Some(database) = std::env::var_os("PROJECT") else {
        println!(
            "  not measured: set PROJECT to the compile_commands.json of a CMake build for hipcc"
        );
        return;
    };
    let entries: Vec<Value> = serde_json::from_slice(&std::fs::read(database).unwrap()).unwrap();
    let sandbox = Sandbox::new();
    for round in rounds(1) {
        let (mut seconds, mut counts) = ([0.0; 2], BTreeMap::<_, usize>::new());
        for entry in &entries {
            let [plain, precompiled] = [0, 1].map(|setting| compile(&sandbox, entry, setting));
            let likeness = likeness(&plain, &precompiled);
            let times = [plain.seconds, precompiled.seconds];
            println!("    {times:6.2?} {likeness}: {}", entry["file"]);
            seconds = [seconds[0] + times[0], seconds[1] + times[1]];
            *counts.entry(likeness).or_default() += 1;
        }
        report(&format!("round {}", round + 1), seconds);
        println!("  {counts:?}");
    }
}

/// Nothing is written in the project's own directories.
fn compile(sandbox: &Sandbox, entry: &Value, setting: u32) -> Compiled {
    let [directory, command] = ["directory", "command"].map(|key| entry[key].as_str().unwrap());
    let (directory, words) = (
        shell_words::quote(directory),
        shell_words::split(command).unwrap(),
    );
    let (seconds, said) = cpu_seconds(
        sandbox,
        &format!(
            "HIPSHIM_PCH={setting} env -C {directory} hipcc {} -cuid=same -MD -MF $W/k.d -o $W/k.o",
            shell_words::join(&words[1..])
        ),
    );
    Compiled {
        seconds,
        object: sandbox.bytes("k.o"),
        texts: [said, sandbox.text("k.d")],
    }
}

fn likeness(plain: &Compiled, precompiled: &Compiled) -> &'static str {
    if plain.texts != precompiled.texts {
        "OTHER DIAGNOSTICS OR DEPENDENCIES"
    } else if plain.object == precompiled.object {
        "the same bytes"
    } else if program_of(&plain.object) == program_of(&precompiled.object) {
        "the same symbols and sizes"
    } else {
        "ANOTHER PROGRAM"
    }
}
