//! Compiles one kernel plainly and through each speed-up, and compares all that a user can see.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;
use serde_json::Value;

use super::cases::Case;
use crate::support::Sandbox;
use crate::support::split::PRELUDE;

/// The kernel is in a header, so that the host pass has to find it. The first line is precompiled.
const SOURCE: &str =
    "#include <stddef.h>\n#include \"prelude.h\"\n#include \"code.h\"\nint last(int unused) { return 1; }\n";
const KERNEL: &str = include_str!("kernel.h");
const NO_KERNEL: &str = "#pragma once\n__device__ int twice(int x) { return 2 * x; }\n";
const INPUTS: [&str; 7] = ["k.cpp", "prelude.h", "code.h", "gpu.h", "sample.h", "state", "topology"];

/// A split counts and introduces its diagnostics in its own way, and hipcc names an unknown argument once.
const NOT_COMPARED: [&str; 3] = [" generated", "In file included from", "hipcc: note: a speed-up is off"];

const SPLIT: &str = "HIPSHIM_JOBS=2";
const CACHED: &str = "HIP_CLANG_LAUNCHER=/usr/bin/ccache";
const BOTH: &str = "HIPSHIM_JOBS=2 HIP_CLANG_LAUNCHER=/usr/bin/ccache";

const FAST: &str = "HIPSHIM_FAST=1";
const REUSED: &str = "HIPSHIM_REUSE=1";
const PRECOMPILED: &str = "HIPSHIM_PCH=1";

pub struct Trial {
    pub sandbox: Sandbox,
    pub clang: String,
    /// It is added to every command.
    driver: String,
    /// What the compile gives with no further option.
    usual: Seen,
    usual_driver_jobs: String,
}

/// All that a compile shows.
#[derive(Default, PartialEq)]
pub struct Seen {
    status: Option<i32>,
    files: BTreeMap<String, Vec<u8>>,
    stdout: String,
    /// A split prints each diagnostic once, so the order and the counts of the lines are left out.
    diagnostics: BTreeSet<String>,
    /// For an object with bitcode, whether a library that is linked from it has the kernel.
    links_with_kernel: Option<bool>,
}

/// The highest level of speed-up that a case was given.
pub type Level = usize;

impl Trial {
    pub fn new(sandbox: Sandbox, driver: &str) -> Self {
        sandbox.remove("tmp");
        sandbox.mkdir("state/tmp");
        let sandbox = sandbox.with(
            "HOME=$W/state HIPSHIM_POOL=$W/state/pool TMPDIR=$W/state/tmp HIPSHIM_CACHE_DIR=$W/state/store CCACHE_DIR=$W/state/ccache \
             CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime CCACHE_NOINODECACHE=1",
        );
        let command = sandbox.quiet("hipshim explain --command -- --version");
        let clang = command.split(' ').next().unwrap().into();
        let mut trial =
            Self { sandbox, clang, driver: driver.into(), usual: Seen::default(), usual_driver_jobs: String::new() };
        trial.write_inputs();
        trial.usual_driver_jobs = trial.listing(&Case::default());
        trial.usual = trial.plain(&Case::default()).expect("the kernel compiles");
        // A case that the key does not show would now be a stale hit.
        assert_eq!(trial.compare(&Case::default(), &trial.usual), Ok(2));
        trial
    }

    pub fn arguments(&self, options: &str) -> String {
        format!("-nogpuinc -nogpulib --offload-arch=gfx90a {} -cuid=same -c $W/k.cpp -o k.o {options}", self.driver)
    }

    fn write_inputs(&self) {
        let prelude = format!("#pragma once\n{PRELUDE}");
        for (name, text) in [
            ("k.cpp", SOURCE),
            ("prelude.h", &prelude),
            ("code.h", KERNEL),
            ("gpu.h", "#define FACTOR 5\n"),
            ("sample.h", "\n"),
        ] {
            self.write_if_changed(name, text);
        }
    }

    fn write_if_changed(&self, name: &str, text: &str) {
        if std::fs::read(self.sandbox.path(name)).ok().as_deref() != Some(text.as_bytes()) {
            self.sandbox.write(name, text);
        }
    }

    /// What the plain compile shows, unless it fails.
    pub fn plain(&self, case: &Case) -> Option<Seen> {
        self.write_inputs();
        Some(self.compile("", case)).filter(|seen| seen.status == Some(0))
    }

    /// Whether clang has no use for an option, or it restates a default: the jobs and their results are the usual ones.
    pub fn changes_nothing(&self, case: &Case, plain: &Seen) -> bool {
        plain.files == self.usual.files && plain.stdout.is_empty() && self.listing(case) == self.usual_driver_jobs
    }

    /// clang's jobs, without the random part of each temporary file's name.
    fn listing(&self, case: &Case) -> String {
        static RANDOM: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"-[0-9a-f]{6}\b").unwrap());
        let line = format!("hipcc '-###' {}", self.arguments(&case.options));
        let listed = self.sandbox.run(&line).stderr;
        self.take_files();
        let jobs = String::from_iter(listed.lines().filter(|line| line.starts_with(" \"")));
        RANDOM.replace_all(&jobs, "").into_owned()
    }

    /// The error says which speed-up differs from the plain compile, and in what.
    pub fn compare(&self, case: &Case, plain: &Seen) -> Result<Level, String> {
        let explain = format!("{} {BOTH} hipshim explain --json -- {}", case.variable, self.arguments(&case.options));
        let explained: Value = serde_json::from_str(&self.sandbox.run(&explain).stdout).unwrap_or_default();
        self.take_files();
        let steps = explained["split"]["steps"].as_array();
        let is_cached = explained["launcher"].is_string();
        let is_changed =
            steps.is_some_and(|steps| steps.iter().any(|step| step["title"] == "put the GPU code into the object"));
        // An argument that rules the cache out rules a precompiled header out too, so the other ways would repeat this
        // one or the plain one. A precompiled header is made on the second compile.
        let ways = if is_cached {
            &[BOTH, BOTH, SPLIT, CACHED, CACHED, FAST, FAST, PRECOMPILED, REUSED][..]
        } else {
            &[BOTH, FAST]
        };
        self.check(case, plain, ways)?;
        if is_cached {
            self.write_if_changed("gpu.h", "#define FACTOR 77\n");
            self.check(case, &self.compile("", case), &[CACHED, FAST])
                .map_err(|how| format!("after an edit, {how}"))?;
        }
        if is_cached || is_changed {
            self.write_if_changed("code.h", NO_KERNEL);
            self.check(case, &self.compile("", case), &[SPLIT]).map_err(|how| format!("with no kernel, {how}"))?;
        }
        Ok(if is_cached || is_changed { 2 } else { usize::from(steps.is_some()) })
    }

    fn check(&self, case: &Case, plain: &Seen, ways: &[&str]) -> Result<(), String> {
        for way in ways {
            let seen = self.compile(way, case);
            let mut differences = plain.differences(&seen);
            if !differences.is_empty() {
                // Some options print times, or put the names of temporary files into the object.
                let unsteady = plain.differences(&self.compile("", case));
                differences.retain(|what, _| !unsteady.contains_key(what));
                if !unsteady.is_empty() {
                    eprintln!("{case:?} varies by itself in {:?}", unsteady.keys());
                }
                if unsteady.contains_key("k.o") && !self.has_same_kernels(plain, &seen) {
                    differences.insert("k.o".into(), "kernels".into());
                }
            }
            if !differences.is_empty() {
                return Err(format!("{way} differs: {differences:?}"));
            }
        }
        Ok(())
    }

    /// An object whose bytes vary must still have the same kernels, for the same GPUs.
    fn has_same_kernels(&self, plain: &Seen, other: &Seen) -> bool {
        let [plain, other] = [plain, other].map(|seen| {
            self.sandbox.write("state/varying.o", seen.files.get("k.o").map_or(&[][..], Vec::as_slice));
            let inspected = self.sandbox.run("hipshim inspect --json --kernels state/varying.o").stdout;
            let is_about_code =
                |line: &&str| ["\"target\"", "\"symbol\"", "gprs\""].iter().any(|key| line.contains(key));
            String::from_iter(inspected.lines().filter(is_about_code))
        });
        plain == other
    }

    fn compile(&self, way: &str, case: &Case) -> Seen {
        let outcome = self.sandbox.run(&format!("{} {way} hipcc {}", case.variable, self.arguments(&case.options)));
        let is_said_once = |line: &&str| !NOT_COMPARED.iter().any(|part| line.contains(part));
        let seen = Seen {
            status: outcome.status.code(),
            links_with_kernel: self.link_bitcode(),
            files: self.take_files(),
            stdout: outcome.stdout,
            diagnostics: outcome.stderr.lines().filter(is_said_once).map(String::from).collect(),
        };
        for entry in std::fs::read_dir(self.sandbox.path("state/tmp")).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            assert!(!name.contains("hipshim"), "{way} {case:?} has left {name}");
            self.sandbox.remove(&format!("state/tmp/{name}"));
        }
        seen
    }

    fn link_bitcode(&self) -> Option<bool> {
        let object = std::fs::read(self.sandbox.path("k.o")).ok()?;
        if !object.starts_with(b"BC") && !object.contains_str(".llvm.lto") {
            return None;
        }
        let link = "-fuse-ld=lld -flto -ffat-lto-objects -shared -nostdlib k.o -o state/linked.so";
        let is_linked = self.sandbox.run(&format!("{} {link}", self.clang)).status.success();
        Some(is_linked && self.sandbox.holds("state/linked.so", "scale.kd"))
    }

    /// Removes what a compile has made, and returns it.
    pub fn take_files(&self) -> BTreeMap<String, Vec<u8>> {
        let entries = std::fs::read_dir(&self.sandbox.root).unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let made = Vec::from_iter(names.filter(|name| !INPUTS.contains(&name.as_str())));
        let take = |name: String| {
            let bytes = std::fs::read(self.sandbox.path(&name)).unwrap_or_default();
            self.sandbox.remove(&name);
            (name, bytes)
        };
        made.into_iter().map(take).collect()
    }
}

impl Seen {
    /// Each part that differs, with how.
    fn differences(&self, other: &Self) -> BTreeMap<String, String> {
        let mut found = BTreeMap::new();
        let mut note = |what: &str, differs: bool, how: String| found.extend(differs.then(|| (what.to_owned(), how)));
        note("status", self.status != other.status, format!("{:?}", other.status));
        note(
            "names",
            !self.files.keys().eq(other.files.keys()),
            format!("{:?} for {:?}", other.files.keys(), self.files.keys()),
        );
        note("stdout", self.stdout != other.stdout, other.stdout.chars().take(200).collect());
        let lines = Vec::from_iter(self.diagnostics.symmetric_difference(&other.diagnostics).take(3));
        note("diagnostics", !lines.is_empty(), format!("{lines:?}"));
        note("link", self.links_with_kernel != other.links_with_kernel, format!("{:?}", other.links_with_kernel));
        for (name, bytes) in &self.files {
            let differs = other.files.get(name).is_some_and(|others| {
                if name.ends_with(".d") { !words_of(bytes).is_subset(&words_of(others)) } else { bytes != others }
            });
            note(name, differs, "contents".into());
        }
        found
    }
}

fn words_of(bytes: &[u8]) -> BTreeSet<&[u8]> {
    bytes.split(u8::is_ascii_whitespace).filter(|word| !matches!(word, [] | [b'\\'])).collect()
}
