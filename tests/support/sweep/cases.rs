//! Asks a real clang what options and variables it has.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::trial::Trial;

/// The values to try where clang suggests none. The first that it accepts is taken.
const ANY_VALUE: [&str; 2] = ["1", "sample.h"];

/// Options whose values are many, and matter. Each is tried besides what clang lists.
const WITH_VALUES: &str = "-O0|-O2|-Os|-Og|-g|-g3|-flto -ffat-lto-objects|-flto=thin -ffat-lto-objects|\
    -flto=auto -ffat-lto-objects|-fsanitize=address|-fsanitize=undefined|-march=native|-mcmodel=large|\
    -mcmodel=medium -mlarge-data-threshold=65536|-mllvm -inline-threshold=100|-mllvm -print-after=inline|\
    -Xclang -fdump-record-layouts|-Xarch_host -O1|-Xarch_device -DONE|-Xarch_device -ffast-math|\
    -Rpass-analysis=kernel-resource-usage|-Rpass=.*|-g -grecord-gcc-switches|-g -gsplit-dwarf|-MD -MP|\
    -MMD -MF deps.d|-Wp,-MD,deps.d|-fgpu-rdc -g -MD|-fgpu-rdc -flto|--cuda-device-only -S|\
    --cuda-device-only -MD|--genco|--offload-arch=gfx906|--offload-arch=amdgcnspirv|-ffile-prefix-map=$W=. -g|\
    --std=c++17|-fms-extensions|-imacros stddef.h|--system-header-prefix=own|-fcrash-diagnostics-dir=/tmp|\
    -mllvm -amdgpu-schedule-metric-bias=100|-mllvm -pragma-unroll-threshold=100|-mllvm -enable-misched=0";

/// Some tools read a variable only while they compress.
const AROUND_VARIABLES: [&str; 2] = ["", "--offload-compress"];
const VARIABLE_VALUES: [&str; 2] = ["1", "2"];
const EDITS: [&str; 3] = ["#+-O0", "#+-flto +-ffat-lto-objects", "#+-fsave-optimization-record"];

const GETENV_LOGGER: &str = r#"
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
char *getenv(const char *name) {
  int log = open("state/getenv.log", O_WRONLY | O_APPEND | O_CREAT, 0600);
  dprintf(log, "%s\n", name);
  close(log);
  return ((char *(*)(const char *))dlsym(RTLD_NEXT, "getenv"))(name);
}
"#;

/// What is added to the compile of the kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Case {
    pub variable: String,
    pub options: String,
}

impl Case {
    pub fn of(options: impl Into<String>) -> Self {
        Self { options: options.into(), ..Self::default() }
    }

    pub fn together(cases: &[Self]) -> Self {
        Self::of(Vec::from_iter(cases.iter().map(|case| &*case.options)).join(" "))
    }
}

impl Trial {
    fn completions(&self, start: &str) -> Vec<String> {
        let listed = self.sandbox.ok(&format!("{} '--autocomplete={start}'", self.clang)).stdout;
        let names = listed.lines().filter_map(|line| line.split_whitespace().next());
        Vec::from_iter(BTreeSet::from_iter(names.map(String::from)))
    }

    pub fn listed_options(&self) -> Vec<String> {
        self.completions("-")
    }

    /// The ways to give an option. Of each list, the first that clang accepts is a case.
    pub fn spellings(&self, option: &str) -> Vec<Vec<Case>> {
        let with = |gap: &str, value: &str| Case::of(format!("'{option}'{gap}'{value}'"));
        let is_joined = option.ends_with(['=', ',']);
        let explain = format!("hipshim explain --command -- k.cpp '{option}'");
        if !is_joined && !self.sandbox.run(&explain).stderr.contains("needs a value") {
            return vec![vec![Case::of(format!("'{option}'"))]];
        }
        let gap = if is_joined { "" } else { " " };
        // Where clang knows no values, it completes the option's name instead.
        let mut values = if is_joined { self.completions(option) } else { Vec::new() };
        values.retain(|value| !value.starts_with('-'));
        match BTreeSet::from_iter(values.first().into_iter().chain(values.last())) {
            ends if ends.is_empty() => vec![ANY_VALUE.map(|value| with(gap, value)).into()],
            ends => ends.into_iter().map(|value| vec![with(gap, value)]).collect(),
        }
    }

    /// The names that clang and its tools pass to `getenv`.
    pub fn variables(&self) -> BTreeSet<String> {
        let sandbox = &self.sandbox;
        sandbox.write("state/logger.c", GETENV_LOGGER);
        sandbox.outside().quiet("cc -shared -fPIC state/logger.c -o state/logger.so");
        for options in AROUND_VARIABLES {
            let command = sandbox.ok(&format!("hipshim explain --command -- {}", self.arguments(options)));
            sandbox.run(&format!("env LD_PRELOAD=$W/state/logger.so {}", command.stdout));
        }
        self.take_files();
        sandbox.text("state/getenv.log").lines().map(String::from).collect()
    }
}

pub fn with_values() -> impl Iterator<Item = Case> {
    WITH_VALUES.split('|').map(Case::of)
}

pub fn for_variables(names: &BTreeSet<String>) -> Vec<Case> {
    let usual = names.iter().flat_map(|name| VARIABLE_VALUES.map(|value| format!("{name}={value}")));
    let settings = usual.chain(EDITS.map(|edits| format!("'CCC_OVERRIDE_OPTIONS={edits}'")));
    let cases = settings.flat_map(|variable| {
        AROUND_VARIABLES.map(|options| Case { variable: variable.clone(), options: options.into() })
    });
    cases.collect()
}

/// The same items in an order that depends only on the seed.
pub fn shuffled<T: Hash>(mut items: Vec<T>, seed: u64) -> Vec<T> {
    items.sort_by_cached_key(|item| {
        let mut hasher = DefaultHasher::new();
        (seed, item).hash(&mut hasher);
        hasher.finish()
    });
    items
}
