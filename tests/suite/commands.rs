//! `hipshim`'s commands that need no real compiler.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_parts};

const ARGUMENTS: &str = "--amdgpu-target=gfx906,gfx90a --genco k.cpp '-DTEXT=a b'";

#[test]
fn explain_gives_rule_release_and_reason_and_runs_nothing() {
    let sandbox = Sandbox::mock("6.0").with("HIPSHIM_PROFILE HIPCC_COMPILE_FLAGS_APPEND=-DMINE");
    let page = sandbox.quiet(&format!("hipshim explain -- {ARGUMENTS}"));
    let row = |start: &str| {
        page.lines().find(|line| line.trim_start().starts_with(start)).unwrap_or_else(|| panic!("{page}"))
    };
    assert_parts(row("-O3"), &["default-opt", "5.0", "hipcc optimises"], &[]);
    assert_parts(row("-D__HIP_HCC"), &["compat-macro"], &[]);
    assert_parts(row("-DMINE"), &["HIPCC_COMPILE_FLAGS_APPEND"], &[]);
    assert_parts(row("--genco"), &["became --cuda-device-only"], &[]);
    assert_parts(row("ROCm root"), &["$W/rocm", "ROCM_PATH"], &[]);
    assert_parts(row("targets"), &["gfx906 gfx90a"], &[]);
    assert!(!page.contains('\x1b') && sandbox.take_call().is_none());
    assert_parts(&sandbox.quiet(&format!("hipcc --hipcc-explain {ARGUMENTS}")), &["default-opt", "became"], &[]);
    assert!(sandbox.take_call().is_none());
}

#[test]
fn every_form_of_explain_has_the_command_that_hipcc_runs() {
    let sandbox = Sandbox::mock("5.2");
    sandbox.ok(&format!("hipcc {ARGUMENTS}"));
    let ran: Vec<_> =
        sandbox.take_call().unwrap().iter().map(|word| sandbox.shorten(word.as_encoded_bytes())).collect();
    assert_eq!(shell_words::split(&sandbox.quiet(&format!("hipshim explain --command -- {ARGUMENTS}"))).unwrap(), ran);

    let plan: Value = serde_json::from_str(&sandbox.quiet(&format!("hipshim explain --json -- {ARGUMENTS}"))).unwrap();
    assert_eq!(plan["command"], json!(ran));
    assert_eq!(plan["targets"]["names"], json!(["gfx906", "gfx90a"]));
    let word = |text: &str| plan["words"].as_array().unwrap().iter().find(|word| word["text"] == text).unwrap();
    assert_eq!(
        [&word("-O3")["rule"], &word("-O3")["release"], &word("k.cpp")["origin"]],
        ["default-opt", "5.0", "user"]
    );
    let keys = Vec::from_iter(plan.as_object().unwrap().keys().map(String::as_str)).join(" ");
    let promised = "command launcher compiler rocm hip hip_version platform release flagset evidence profile targets \
                    words changes inlined warnings job split";
    assert_eq!(keys, promised);
}

#[test]
fn flagsets_are_listed_shown_compared_and_checked() {
    let sandbox = Sandbox::new();
    let list = sandbox.quiet("hipshim flagsets list");
    let row = |name: &str| list.lines().find(|line| line.split_whitespace().next() == Some(name)).unwrap();
    assert!(row("6.0").contains("recorded") && row("6.1").contains("inferred") && row("tensile").contains("Tensile"));
    assert_parts(&sandbox.quiet("hipshim flagsets show 5.2"), &["default-opt", "-std=c++11", "unpacks-archives"], &[]);
    assert_parts(
        &sandbox.quiet("hipshim flagsets diff 6.1 6.2"),
        &["inline-all", "no-func-supp", "compiler-rt"],
        &["default-opt"],
    );
    assert_parts(&sandbox.quiet("hipshim flagsets diff 7.0 7.1"), &["no differences"], &[]);
    sandbox.refused("hipshim flagsets show 4.5", &["4.5", "5.0"]);

    sandbox
        .write("site", "extends = '6.2'\n[[rule]]\nname = 'mine'\nflags = ['-g']\nwhen = ['links']\nwhy = 'Ours.'\n");
    assert_eq!(sandbox.quiet("hipshim flagsets check site"), "site is valid: 1 rule on top of 6.2\n");
    sandbox.write("site", sandbox.text("site").replace("links", "lynx"));
    sandbox.refused("hipshim flagsets check site", &["site:5", "lynx"]);
}

#[test]
fn compdb_rewrites_both_forms_and_keeps_the_rest() {
    let sandbox = Sandbox::mock("7.0").with("HCC_AMDGPU_TARGET=gfx90a");
    sandbox.write("sub/flags.rsp", "-O1");
    let other = json!({"file": "b.c", "command": "gcc  -c 'b.c'", "directory": "/x", "size": 12345678901234567890u64});
    let database = json!([
        {"directory": sandbox.path("sub"), "command": r#"ccache /gone/hipcc -DA="\"a b\"" @flags.rsp -c a.cpp"#, "file": "a.cpp", "own": [1]},
        {"directory": "/x", "arguments": ["hipcc", "-c", "it's.cpp"], "file": "it's.cpp"},
        other,
    ]);
    sandbox.write("db.json", format!("\u{feff}{database:#}").replace('\n', "\r\n"));
    assert_eq!(sandbox.ok("hipshim compdb db.json -o out.json").stderr, "hipshim: rewrote 2 of 3 entries\n");
    let result: Value = serde_json::from_str(&sandbox.text("out.json")).unwrap();
    let clang = "$W/rocm/lib/llvm/bin/amdclang++";
    assert_eq!(
        result[0]["command"],
        format!(r#"{clang} --offload-arch=gfx90a "-DA=\"a b\"" @flags.rsp -c -x hip a.cpp"#)
    );
    assert_eq!(result[0]["own"], json!([1]));
    assert_eq!(result[1]["arguments"], json!([clang, "--offload-arch=gfx90a", "-O3", "-c", "-x", "hip", "it's.cpp"]));
    assert_eq!(result[2].to_string(), other.to_string());

    for _ in 0..2 {
        sandbox.ok("hipshim compdb db.json");
        assert_eq!(sandbox.text("db.json"), sandbox.text("out.json"));
    }
}

#[test]
fn compdb_leaves_a_bad_database_as_it_was() {
    let sandbox = Sandbox::mock("7.0");
    for (text, part) in [
        ("[\n  {\"file\": \"a.cpp\",}\n]", "line 2 column 20"),
        ("", "line 1"),
        ("{}", "not a JSON list"),
        (&"[".repeat(100_000), "recursion limit"),
        (r#"[{"command": "hipcc -c a.cpp"}, {"command": "hipcc 'a.cpp"}]"#, "entry 2"),
    ] {
        sandbox.write("db.json", text);
        sandbox.refused("hipshim compdb db.json", &["db.json", part]);
        assert_eq!(sandbox.text("db.json"), text);
    }
    sandbox.refused("hipshim compdb missing.json", &["missing.json"]);
}

#[test]
fn pack_toolchain_packs_what_clang_starts_and_reads() {
    let sandbox = Sandbox::mock("7.0").with("PATH=/usr/bin:/bin");
    sandbox.refused("hipshim pack-toolchain hip.tar.gz", &["clang-offload-bundler"]);
    assert!(!sandbox.path("hip.tar.gz").exists());
    sandbox.shell("cd rocm/llvm/bin; cp /bin/true lld; touch clang-20 clang-offload-bundler clang++.cfg");
    let config = sandbox.ok("hipshim pack-toolchain hip.tar.gz").stdout;
    let entry =
        ["path_override", "archive = \"$W/hip.tar.gz\"", "compiler_executable = \"$W/rocm/lib/llvm/bin/amdclang++\""];
    assert_parts(&config, &entry, &[]);
    let members = [
        "/amdclang++\n",
        "/clang++\n",
        "/lld\n",
        "/clang-20\n",
        "bundler\n",
        ".cfg\n",
        "/ocml.bc\n",
        "/libc.so.6\n",
        "/tmp\n",
    ];
    assert_parts(&sandbox.quiet("tar -tf hip.tar.gz"), &members, &[]);
    sandbox.shell(
        "touch rocm/llvm/bin/lld -d yesterday; $BUILT/hipshim pack-toolchain again.tar.gz; cmp hip.tar.gz again.tar.gz",
    );
}

#[test]
fn man_pages_and_completions_cover_the_commands() {
    let sandbox = Sandbox::new();
    sandbox.quiet("hipshim man man1");
    for (page, part) in [("hipcc", "HIPSHIM_PROFILE"), ("hipconfig", "hipclangpath"), ("hipshim-prefix", "launcher")] {
        assert_parts(&sandbox.text(&format!("man1/{page}.1")), &[".TH", part], &[]);
    }
    sandbox.write("completion", sandbox.quiet("hipshim completions bash"));
    let complete =
        ". ./completion; COMP_WORDS=(hipshim pack); COMP_CWORD=1; _hipshim hipshim pack hipshim; echo $COMPREPLY";
    assert_eq!(sandbox.quiet(&format!("bash -c '{complete}'")), "pack-toolchain\n");
    assert_parts(&sandbox.quiet("hipshim completions zsh --program hipconfig"), &["--rocmpath"], &[]);
}
