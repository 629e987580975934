//! What a toolchain has for GPU code, beyond the compiler itself. It is looked for, since builds of one version differ.

use std::env::consts::ARCH;
use std::path::PathBuf;

use base::os::fs;

use super::{Install, gcc};

/// compiler-rt has a directory for each triple, and those of the GPU start like these.
const GPU_TRIPLES: [&str; 2] = ["amdgcn", "amdgpu"];

impl Install {
    /// Whether compiler-rt has a library for the GPU whose name starts like this.
    pub fn has_gpu_runtime(&self, name: &str) -> bool {
        let Some(resources) = self.llvm.resource_dir() else {
            return false;
        };
        let mut directories = fs::entries(&resources.join("lib"));
        directories.retain(|directory| GPU_TRIPLES.iter().any(|start| fs::name(directory).starts_with(start)));
        let mut libraries = directories.iter().flat_map(|directory| fs::entries(directory));
        libraries.any(|library| fs::name(&library).starts_with(name))
    }

    /// A static library of compiler-rt for the host, in either of its layouts.
    pub(super) fn host_runtime(&self, name: &str) -> Option<PathBuf> {
        let by_triple = self.builtins_dir().map(|directory| directory.join(format!("{name}.a")));
        let by_system = self.llvm.resource_dir()?.join(format!("lib/linux/{name}-{ARCH}.a"));
        by_triple.into_iter().chain([by_system]).find(|library| fs::exists(library))
    }

    /// The header with which clang adapts one of the C++ library's to GPU code.
    pub(super) fn wrapper_of(&self, header: &str) -> Option<PathBuf> {
        Some(self.llvm.resource_dir()?.join("include/cuda_wrappers").join(header))
    }

    /// GCC 16 makes placement delete `constexpr`, and so a function of both sides. clang's wrapper leaves out its own
    /// placement new for that reason, but may still have its placement delete.
    pub(super) fn placement_delete_clashes(&self) -> bool {
        let text_of = |header: Option<PathBuf>| header.and_then(|file| fs::read_text(&file).ok()).unwrap_or_default();
        let chosen = self.gcc().ok().flatten().map(|gcc| gcc.value);
        let gcc = chosen.or_else(|| gcc::in_clangs_order(&self.clang_dir.value).next());
        let library = text_of(gcc.and_then(|gcc| Some(gcc.headers()?.join("new"))));
        let wrapper = text_of(self.wrapper_of("new"));
        let guarded_on = wrapper.rsplit_once("__cpp_lib_constexpr_new").map_or("", |(_, rest)| rest);
        let unguarded = guarded_on.split_once("#endif").map_or("", |(_, rest)| rest);
        library.contains("_GLIBCXX_PLACEMENT_CONSTEXPR void operator delete")
            && unguarded.contains("operator delete(void *, void *)")
    }
}
