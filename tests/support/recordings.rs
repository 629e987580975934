//! Replays what AMD's own programs did. `tests/recordings/README.md` gives the format.

use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};

use super::mock::RECORDED;
use super::{Sandbox, page};

const PLACES: [(&str, &str); 4] =
    [("$WORK", "$W/work"), ("$ROCM", "$W/rocm"), ("$SPLIT", "$W/split"), ("$CUDA", "$W/cuda")];

pub fn cases(release: &str) -> Vec<Value> {
    let lines = page(&format!("tests/recordings/{release}.jsonl"));
    let cases = Vec::from_iter(lines.lines().map(|line| serde_json::from_str(line).unwrap()));
    assert!(cases.len() > 100, "{release}");
    cases
}

/// The mock installations that the cases name.
pub fn installations(release: &str) -> Sandbox {
    let sandbox = Sandbox::mock(release);
    sandbox.add_hip("split/hip", release);
    sandbox.add_llvm("split/llvm", release);
    sandbox.write("split/device-libs/amdgcn/bitcode/ocml.bc", "");
    sandbox
}

/// `prepare` gets each release with its installations, and says how to run which directory's programs.
pub fn assert_all_match(prepare: impl Fn(&str, Sandbox) -> (Sandbox, PathBuf)) {
    let mut failures = Vec::new();
    for (release, _) in RECORDED {
        let (sandbox, programs) = prepare(release, installations(release));
        for case in cases(release) {
            let actual = replay(&sandbox, &programs, &case);
            if actual != case["expected"] {
                failures
                    .push(format!("{release} {}\n  expected {}\n  actual   {actual}", case["id"], case["expected"]));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Runs one case with the `hipcc` and `hipconfig` in `programs`, and returns the result as the recordings have it.
pub fn replay(sandbox: &Sandbox, programs: &Path, case: &Value) -> Value {
    let expand = |value: &Value| {
        sandbox.expand(
            &PLACES.iter().fold(value.as_str().unwrap().to_owned(), |text, (name, place)| text.replace(name, place)),
        )
    };
    sandbox.mkdir("work");
    for (name, contents) in case["files"].as_object().unwrap() {
        sandbox.write(format!("work/{name}"), expand(contents).chars().map(|c| c as u8).collect::<Vec<_>>());
    }
    let mut command =
        sandbox.command(&shell_words::quote(programs.join(case["tool"].as_str().unwrap()).to_str().unwrap()));
    command.args(case["args"].as_array().unwrap().iter().map(expand)).current_dir(sandbox.path("work"));
    for (name, value) in case["env"].as_object().unwrap() {
        if value.is_null() {
            command.env_remove(name)
        } else {
            command.env(name, expand(value))
        };
    }
    let outcome = sandbox.finish(&mut command);
    sandbox.remove("work");

    let call = sandbox
        .take_call()
        .map(|words| Vec::from_iter(words.iter().map(|word| tidy(&sandbox.shorten(word.as_encoded_bytes())))));
    let mut actual =
        json!({"success": outcome.status.success(), "commands": Vec::from_iter(call.as_deref().map(comparable))});
    match case["stdout"].as_str() {
        Some("text") => actual["stdout"] = tidy(&outcome.stdout).into(),
        Some(_) => actual["stdout"] = shell_words::split(&tidy(&outcome.stdout)).unwrap().into(),
        None => {}
    }
    actual
}

/// Puts the recordings' names back, and takes detours out of the paths under them.
fn tidy(text: &str) -> String {
    let text = PLACES.iter().rev().fold(text.to_owned(), |text, (name, place)| text.replace(place, name));
    // The recordings are from x86-64, and this library's name has the processor in it.
    let text = text.replace("clang_rt.builtins-aarch64", "clang_rt.builtins-x86_64");
    let tidy_piece = |piece: &str| {
        let Some(start) = PLACES.iter().find_map(|(name, _)| piece.find(name)) else {
            return piece.to_owned();
        };
        let end = piece.trim_end_matches([' ', '\n', ':', ',']).len();
        let mut path = PathBuf::new();
        for component in Path::new(&piece[start..end]).components() {
            if component == Component::ParentDir { _ = path.pop() } else { path.push(component) }
        }
        format!("{}{}{}", &piece[..start], path.display(), &piece[end..])
    };
    text.split_inclusive([' ', '\n', ':', ',']).map(tidy_piece).collect()
}

/// The compiler as `$PLACE:kind`, then its arguments with each input's language in place of the -x options.
fn comparable(call: &[String]) -> Vec<String> {
    let place = call[0].split('/').next().unwrap();
    let kind = call[0].rsplit('/').next().unwrap().trim_start_matches("amd");
    let with_value =
        "-o -I -D -MF -MT -include -isystem -mllvm -Xclang -Xcompiler -Xlinker -Xoffload-linker -arch -gencode";
    let last_marker = call.windows(2).rfind(|pair| pair[0] == "-x").map(|pair| pair[1].as_str());
    let c_is_cxx = kind == "clang++" || call.iter().any(|word| word == "--driver-mode=g++");
    let mut result = vec![format!("{place}:{kind}")];
    let mut marker = "none";
    let mut words = call[1..].iter();
    while let Some(word) = words.next() {
        if let Some(joined) = word.strip_prefix("-x") {
            marker = if joined.is_empty() { words.next().unwrap() } else { joined };
        } else if with_value.split(' ').any(|option| option == word) || word.starts_with("-Xopenmp-target") {
            result.extend([word.clone(), words.next().unwrap().clone()]);
        } else if word.starts_with(['-', '@']) {
            result.push(word.clone());
        } else {
            let in_force = if kind == "nvcc" { last_marker.unwrap_or("none") } else { marker };
            result.push(match (in_force, word.rsplit('.').next().unwrap()) {
                ("cu", _) | ("none", "cu") => format!("[cuda]{word}"),
                ("none", "c") if !c_is_cxx => format!("[c]{word}"),
                ("none", "c" | "cpp" | "cxx" | "cc" | "C") => format!("[c++]{word}"),
                ("none", "hip") => format!("[hip]{word}"),
                ("none", _) => word.clone(),
                (language, _) => format!("[{language}]{word}"),
            });
        }
    }
    result
}
