//! A small project that can be edited, and its build files.

use std::collections::BTreeMap;

use crate::support::split::PRELUDE;

/// Each value ends up in the program as text of the form `mark:NAME=VALUE;`.
const SHARED: &str = r#"#define TEXT_OF(x) #x
#define TEXT(x) TEXT_OF(x)
#define MARK(name, value) "mark:" #name "=" TEXT(value) ";"
"#;

const MAIN: &str = r#"#include "shared.h"
#include "config.h"
#ifdef __HIP_DEVICE_COMPILE__
#include "gpu.h"
__device__ const char *gpu_marks = MARK(gpu, GPU) MARK(gpu_flag, FLAG) MARK(gpu_shared, SHARED) MARK(gpu_source, SOURCE);
#include "embeds.h"
#else
__device__ const char *gpu_marks;
#endif
const char *host_marks = MARK(shared, SHARED) MARK(config, CONFIG) MARK(host_source, HOST_SOURCE);
extern "C" __global__ void scale(const char **x) {
  x[0] = gpu_marks;
#ifdef EMBEDS
  x[1] = embedded;
#endif
}
"#;

const EMBEDS: &str = r#"#ifdef __has_embed
#define EMBEDS
__device__ char embedded[] = {
#embed "data.txt"
};
#endif
"#;

/// It is compiled twice. Only a header names the macro that tells the two apart.
const VARIANT: &str = r#"#include "shared.h"
#include "variant.h"
template <class T> static __global__ void own(T *x) { *x = VARIANT_MARK; }
__attribute__((used)) static void run() { own<const char *><<<1, 1>>>(0); }
"#;

/// The objects, each with its source and its own option.
pub const OBJECTS: [(&str, &str, &str); 3] =
    [("main.o", "main.cpp", ""), ("one.o", "variant.cpp", "-DN=1"), ("two.o", "variant.cpp", "-DN=2")];

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Project {
    pub source: u64,
    pub host_source: u64,
    pub shared: u64,
    pub gpu: u64,
    pub embedded: u64,
    pub flag: u64,
    /// The value in a second `gpu.h`, which is found first.
    pub shadow: Option<u64>,
    /// The file that has a typo in it.
    pub typo: Option<&'static str>,
    pub options: &'static str,
    pub targets: &'static str,
    /// The number of the build directory, each of which has its own `config.h`.
    pub directory: u64,
}

impl Project {
    pub fn files(&self) -> BTreeMap<String, String> {
        let Self { source, host_source, shared, gpu, embedded, directory, shadow, .. } = self;
        // No build tool notices a new header by itself, so the source changes with it.
        let main = format!("#define SOURCE {source}\n#define HOST_SOURCE {host_source}\n// {shadow:?}\n{MAIN}");
        let mut files = BTreeMap::from([
            ("src/main.cpp".into(), main),
            ("src/variant.cpp".into(), VARIANT.into()),
            ("include/variant.h".into(), "#define VARIANT_MARK MARK(variant, N)\n".into()),
            ("include/shared.h".into(), format!("{PRELUDE}{SHARED}#define SHARED {shared}\n")),
            ("include/gpu.h".into(), format!("#define GPU {gpu}\n")),
            ("src/embeds.h".into(), EMBEDS.into()),
            ("src/data.txt".into(), format!("mark:embedded={embedded};")),
            (format!("build{directory}/config.h"), format!("#define CONFIG {directory}\n")),
        ]);
        files.extend(shadow.map(|value| ("first/gpu.h".into(), format!("#define GPU shadow{value}\n"))));
        if let Some(file) = self.typo {
            files.get_mut(file).unwrap().push_str("int typo = ;\n");
        }
        files
    }

    /// The options of a compile. `top` is the checkout.
    pub fn flags(&self, top: &str) -> String {
        format!(
            "-nogpuinc -nogpulib -w -fPIC -O1 -I. -I{top}/first -I{top}/include -DFLAG={} {}",
            self.flag, self.options
        )
    }

    pub fn link_flags(&self) -> String {
        let rdc = if self.options.contains("-fgpu-rdc") { "-fgpu-rdc -Wl,-z,noexecstack" } else { "" };
        format!("-shared -nogpulib -w {rdc} main.o one.o two.o -o app.so")
    }

    /// The targets reach hipcc through a variable, which a cache in front does not see.
    fn commands(&self, top: &str, front: &str, hipcc: &str, driver: &str) -> (Vec<String>, String) {
        let start = format!("HCC_AMDGPU_TARGET={}", self.targets);
        let flags = self.flags(top);
        let compile = |(object, source, own): (&str, &str, &str)| {
            let list = if own.is_empty() { "-MD" } else { "-MMD" };
            format!(
                "{start} {front} {hipcc} {driver} {flags} {own} {list} -MP -MF {object}.d -c {top}/src/{source} -o {object}"
            )
        };
        (OBJECTS.map(compile).into(), format!("{start} {hipcc} {driver} {}", self.link_flags()))
    }

    pub fn makefile(&self, top: &str, front: &str, hipcc: &str, driver: &str) -> String {
        let (compiles, link) = self.commands(top, front, hipcc, driver);
        let mut text = format!("app.so: main.o one.o two.o\n\t{link}\n");
        for ((object, source, _), command) in OBJECTS.iter().zip(compiles) {
            text += &format!("{object}: {top}/src/{source} Makefile\n\t{command}\n-include {object}.d\n");
        }
        text
    }

    pub fn ninja_file(&self, top: &str, front: &str, hipcc: &str, driver: &str) -> String {
        let (compiles, link) = self.commands(top, front, hipcc, driver);
        let mut text = format!(
            "rule compile\n command = $line\n depfile = $out.d\n deps = gcc\nrule link\n command = {link}\n\
             build app.so: link main.o one.o two.o\n"
        );
        for ((object, source, _), command) in OBJECTS.iter().zip(compiles) {
            text += &format!("build {object}: compile {top}/src/{source}\n line = {command}\n");
        }
        text
    }
}
