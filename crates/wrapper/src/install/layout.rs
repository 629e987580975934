//! How a ROCm root is arranged.

use std::env::consts::ARCH;
use std::path::{Path, PathBuf};

use base::os::fs;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// AMD's packages and TheRock: LLVM is inside the root.
    Amd,
    /// Debian 12, whose device libraries are apart from clang.
    Debian12,
    Debian,
    Fedora,
    Conda,
    /// A root with no compiler of its own, as Spack and Nix make them.
    Split,
}

pub fn multiarch_lib(root: &Path) -> PathBuf {
    root.join(format!("lib/{ARCH}-linux-gnu"))
}

impl Layout {
    pub fn of(root: &Path) -> Self {
        let has = |path| fs::exists(&root.join(path));
        if has("lib/llvm/bin") || has("llvm/bin") {
            Self::Amd
        } else if has("conda-meta") {
            Self::Conda
        } else if fs::exists(&multiarch_lib(root).join("amdgcn/bitcode")) {
            Self::Debian12
        } else if has("lib64/rocm") {
            Self::Fedora
        } else if !debian_llvms(root).is_empty() {
            Self::Debian
        } else if has("lib64/libamdhip64.so") && !has("lib/libamdhip64.so") {
            Self::Fedora
        } else {
            Self::Split
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Amd => "AMD's",
            Self::Debian12 => "Debian 12's",
            Self::Debian => "Debian's",
            Self::Fedora => "Fedora's",
            Self::Conda => "conda's",
            Self::Split => "split prefixes",
        }
    }

    /// The name of its file in `flagsets/layouts`.
    pub fn flagset(self) -> Option<&'static str> {
        match self {
            Self::Debian12 => Some("debian-12"),
            Self::Debian | Self::Fedora => Some("distribution"),
            Self::Conda => Some("conda"),
            Self::Amd | Self::Split => None,
        }
    }

    /// Whether the root holds other software too.
    pub fn is_shared(self) -> bool {
        self.flagset().is_some()
    }

    pub fn library_dir(self, root: &Path) -> PathBuf {
        match self {
            Self::Debian12 | Self::Debian => multiarch_lib(root),
            Self::Fedora => root.join("lib64"),
            Self::Amd | Self::Conda | Self::Split => root.join("lib"),
        }
    }
}

/// Debian's `lib/llvm-N` directories with their versions, newest first.
pub fn debian_llvms(root: &Path) -> Vec<(u32, PathBuf)> {
    let versioned = |path: PathBuf| Some((debian_llvm_major(&path)?, path));
    let directories = fs::newest_first(&root.join("lib"));
    directories.filter_map(versioned).collect()
}

/// The N of a directory named `llvm-N`.
pub fn debian_llvm_major(directory: &Path) -> Option<u32> {
    fs::name(directory).strip_prefix("llvm-")?.parse().ok()
}
