//! The recorded command lines, under other programs than this machine's build.

use crate::support::{self, recordings};

/// Debian's hipcc takes `/usr` for the HIP root whatever it is told, and so its version and its headers too.
fn without_debians_changes(mut result: serde_json::Value) -> String {
    if result["stdout"].as_str().is_some_and(|text| text.contains("7.2.")) {
        result["stdout"].take();
    }
    result.to_string().replace(r#""-isystem","/usr/include","#, "")
}

#[test]
fn stock_runs_what_amds_hipcc_7_2_runs() {
    let sandbox = recordings::installations("7.2");
    // Debian has patched the place where it looks for clang.
    sandbox.link("rocm/lib/llvm-22", "llvm");
    let in_sid = sandbox
        .entered_through("/usr/bin/bwrap --ro-bind $TOOLS/sid / --dev /dev --proc /proc --tmpfs /tmp --bind $W $W");
    let mut differences = Vec::new();
    for case in recordings::cases("7.1").iter().filter(|case| case["tool"] == "hipcc") {
        let amds = recordings::replay(&in_sid, "/usr/bin".as_ref(), case);
        let ours = recordings::replay(&sandbox, support::built(), case);
        if without_debians_changes(amds.clone()) != without_debians_changes(ours.clone()) {
            differences.push(format!("{}\n  AMD's {amds}\n  ours  {ours}", case["id"]));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn the_static_aarch64_build_replays_the_recordings() {
    recordings::assert_all_match(|_, sandbox| {
        (sandbox.entered_through("/usr/bin/qemu-aarch64"), support::tools().join("aarch64/bin"))
    });
}
