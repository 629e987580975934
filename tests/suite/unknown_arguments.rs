//! Compilers whose jobs have arguments that the recorded ones lack: AMD's later forks, clang 24, and ones that hipshim
//! does not know.

use serde_json::Value;

use crate::support::listings::COMPILE;
use crate::support::{Sandbox, assert_parts};

const NOTE: &str = "hipcc: note: a speed-up is off";

fn with_unknown_word(word: &str, sandbox: &Sandbox) -> Sandbox {
    sandbox.with(&format!(r#"'EXTRA= "{word}"'"#))
}

fn with_mock_cache(driver: &str) -> Sandbox {
    let sandbox = Sandbox::with_driver_jobs(driver).with("HIPSHIM_JOBS HIP_CLANG_LAUNCHER=$W/ccache");
    sandbox.script("ccache", "[ $1 = --show-config ] || echo cached >>$W/ran");
    sandbox
}

#[test]
fn a_speed_up_that_is_dropped_is_reported_once_for_each_argument() {
    let sandbox = with_mock_cache("old");
    for word in ["-fnew-in-clang-99", "-fnewer-still"] {
        let unknown = with_unknown_word(word, &sandbox);
        assert_parts(&unknown.ok(&format!("{COMPILE} -Werror")).stderr, &[NOTE, word, "hipshim doctor"], &["warning"]);
        unknown.quiet(COMPILE);
    }
}

#[test]
fn a_probe_gets_no_note_and_leaves_it_for_the_build() {
    let sandbox = with_unknown_word("-fnew-in-clang-99", &with_mock_cache("old"));
    sandbox.quiet(&COMPILE.replace("k.o", "conftest.o"));
    sandbox.quiet(&COMPILE.replace("k.o", "CMakeFiles/CMakeScratch/k.o"));
    sandbox.quiet(&format!("HIP_CLANG_LAUNCHER=none {COMPILE}"));
    assert_parts(&sandbox.ok(COMPILE).stderr, &[NOTE], &[]);
}

#[test]
fn a_sites_flagset_gives_an_argument_its_role() {
    let sandbox = with_unknown_word("-fnew-in-clang-99", &with_mock_cache("old")).with("HIPSHIM_FLAGSET=site.toml");
    let table = "[[words]]\nof = 'compiler'\nrole = 'code'\nform = 'flag'\nnames = ['-fnew-in-clang-99']\n";
    sandbox.write("site.toml", table);
    sandbox.quiet(COMPILE);
    assert_eq!(sandbox.take_passes(), "cached");
    sandbox.write("site.toml", table.replace("'code'", "'harmless'"));
    sandbox.refused(COMPILE, &["site.toml", "harmless"]);
}

/// What the source of AMD's driver adds to ordinary commands since ROCm 6.2, each with an argument of the same job.
const OF_LATER_FORKS: [(&str, &str); 7] = [
    ("-emit-obj", "-fopenmp-allow-kernel-io"),
    ("-emit-obj", "-fno-openmp-allow-kernel-io -fopenmp-target-fast -fopenmp-target-ignore-env-vars"),
    (
        "-emit-obj",
        "-fno-openmp-target-multi-device -fno-openmp-target-xteam-scan -fno-openmp-target-xteam-no-loop-scan",
    ),
    ("-emit-obj", "-fopenmp-assume-teams-oversubscription -fopenmp-assume-threads-oversubscription"),
    ("-fcuda-is-device", "-mllvm -amdgpu-spill-cfi-saved-regs -gheterogeneous-dwarf=diexpression"),
    ("--emit-fatbin-only", "--no-lto --device-compiler=amdgcn-amd-amdhsa=-flto-partitions=8"),
    (
        "--emit-fatbin-only",
        "--device-compiler=--rocm-path=/opt/rocm --device-compiler=amdgcn-amd-amdhsa=-fslp-vectorize",
    ),
];

#[test]
fn what_amds_later_forks_add_leaves_the_cache_on() {
    for (neighbour, words) in OF_LATER_FORKS {
        let sandbox = with_mock_cache("new");
        let neighbour = format!(r#""{neighbour}""#);
        let added = format!(r#"{neighbour} "{}""#, words.replace(' ', r#"" ""#));
        let listing = sandbox.text("listing.txt");
        assert_parts(&listing, &[&neighbour], &[]);
        sandbox.write("listing.txt", listing.replace(&neighbour, &added));
        sandbox.quiet(COMPILE);
        assert_eq!(sandbox.take_passes(), "cached", "{words}");
    }
}

#[test]
fn an_option_that_the_linker_wrapper_passes_to_llvm_has_llvms_role() {
    let passed_on = |word: &str| format!(r#""--device-linker=amdgcn-amd-amdhsa={word}""#);
    for (option, passes) in [("--amdgpu-kernarg-preload-count=16", "cached"), ("-O3", "whole"), ("-stats", "whole")] {
        let sandbox = with_mock_cache("new");
        let added = format!(r#""--emit-fatbin-only" {} {}"#, passed_on("-mllvm"), passed_on(option));
        sandbox.write("listing.txt", sandbox.text("listing.txt").replace(r#""--emit-fatbin-only""#, &added));
        sandbox.ok(COMPILE);
        assert_eq!(sandbox.take_passes(), passes, "{option}");
    }
}

/// clang 23's jobs, with the changes that LLVM's own tests show for clang 24.
fn with_clang_24(wrappers_level: &str) -> Sandbox {
    let sandbox = with_mock_cache("new").with("HIPSHIM_JOBS=1");
    let mut listing = String::new();
    for line in sandbox.text("listing.txt").lines() {
        let mut line = line.replace("-fcuda-include-gpubinary", "-foffload-include-binary");
        for (gpu, version) in [("gfx906", "9.06"), ("gfx90a", "9.0a")] {
            let triple = format!("amdgpu{version}-amd-amdhsa");
            let processor = format!(r#""-target-cpu" "{gpu}""#);
            if line.contains(&processor) {
                line = line.replace(&processor, r#""-mno-xnack" "-msramecc""#).replace("amdgcn-amd-amdhsa", &triple);
            }
            line =
                line.replace(&format!("triple=amdgcn-amd-amdhsa,arch={gpu}"), &format!("triple={triple},arch={gpu}"));
        }
        listing +=
            &(line.replace("amdgcn-", "amdgpu-").replace("amdhsa=-O3", &format!("amdhsa={wrappers_level}")) + "\n");
    }
    sandbox.write("listing.txt", listing);
    sandbox
}

fn steps(sandbox: &Sandbox) -> Vec<Value> {
    let explained = sandbox.quiet(&COMPILE.replace("hipcc", "hipshim explain --json --"));
    let explained: Value = serde_json::from_str(&explained).unwrap();
    assert!(explained["launcher"].is_string() && explained["declined"].is_null(), "{explained:#}");
    explained["split"]["steps"].as_array().unwrap().clone()
}

#[test]
fn clang_24_is_split_and_cached_and_its_bundle_has_the_ids_that_the_runtime_knows() {
    let steps = Value::from(steps(&with_clang_24("-O3"))).to_string();
    assert_parts(&steps, &["for gfx906", "amdgcn-amd-amdhsa--gfx90a", "put the GPU code"], &["amdgpu9"]);

    let uncached = with_clang_24("-O3").with("HIP_CLANG_LAUNCHER HIPSHIM_STATS=stats");
    uncached.quiet(COMPILE);
    assert_parts(&uncached.text("stats"), &[r#""pass":"gpu","target":"gfx906""#, r#""target":"gfx90a""#], &[]);
}

#[test]
fn what_clang_24_passes_to_the_linker_wrapper_is_in_each_targets_key() {
    let key = |level: &str| {
        let steps = steps(&with_clang_24(level));
        let step = steps.iter().find(|step| step["title"].as_str().unwrap().contains("gfx906")).unwrap();
        let sandboxes_own = regex::Regex::new(r"hipshim-[\w-]+").unwrap();
        sandboxes_own.replace_all(&step["job"].to_string(), "").into_owned()
    };
    assert_ne!(key("-O3"), key("-O1"));
}
