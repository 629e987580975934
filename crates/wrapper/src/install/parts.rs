//! Finds the parts of an installation that only some rules need.

use std::env::consts::ARCH;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::search::{self, DEFAULT_ROOT, is_system_root};
use super::{Install, Layout, layout};
use crate::settings::{Source, Variable};
use base::error::{Error, Result};
use base::os::fs;

pub const RUNTIME_LIBRARY: &str = "libamdhip64.so";
/// The directories that every compiler searches for headers, in its order.
const SYSTEM_INCLUDES: [&str; 2] = ["/usr/local/include", "/usr/include"];
const BITCODE: &str = "amdgcn/bitcode";

pub struct DeviceLibs {
    pub directory: PathBuf,
    /// Whether every clang finds them without a flag.
    pub is_standard: bool,
}

impl Install {
    pub fn device_libs(&self) -> Option<&DeviceLibs> {
        let find = || {
            let (directory, is_standard) = self.find_device_libs()?;
            Some(DeviceLibs { directory, is_standard })
        };
        self.device_libs.get_or_init(find).as_ref()
    }

    fn find_device_libs(&self) -> Option<(PathBuf, bool)> {
        let roots = &self.roots;
        let root = &self.roots.rocm.value;
        let usual = root.join(BITCODE);
        let existing = |directory: PathBuf| fs::is_dir(&directory).then_some(directory);
        let named = roots.device_lib_path.clone().map(|path| path.value);
        let home = Variable::RocclrHome.path().unwrap_or(roots.hip.value.clone());
        if let Some(directory) = named.or_else(|| existing(home.join("lib/bitcode"))) {
            return Some((directory.clone(), directory == usual));
        }
        let clangs = Variable::HipDeviceLibPath.paths().into_iter().next();
        if let Some(directory) = clangs.or_else(|| existing(usual)) {
            return Some((directory, true));
        }
        let lib = root.join("lib");
        let multiarch = layout::multiarch_lib(root);
        let in_root = [lib.join("llvm"), lib, multiarch, root.join("lib64")];
        let libs_in = |place: PathBuf| existing(place.join(BITCODE));
        let found = in_root.into_iter().find_map(libs_in).or_else(|| {
            let resources = self.llvm.resource_dir()?;
            libs_in(resources.into()).or_else(|| libs_in(resources.join("lib")))
        });
        Some((found?, false))
    }

    pub fn builtins_dir(&self) -> Option<PathBuf> {
        let triples = fs::entries(&self.llvm.resource_dir()?.join("lib")).into_iter();
        triples
            .filter(|dir| fs::name(dir).starts_with(ARCH))
            .find(|dir| fs::exists(&dir.join("libclang_rt.builtins.a")))
    }

    pub fn hip_include(&self) -> Option<PathBuf> {
        let include = self.runtime_home.join("include");
        let root = &self.roots.rocm.value;
        let is_amds_own = self.layout == Layout::Amd && include.starts_with(root) && !is_system_root(root);
        if is_amds_own { Some(include) } else { unless_system_include(include) }
    }

    pub fn hip_lib(&self) -> PathBuf {
        match Variable::HipLibPath.path() {
            Some(named) => named,
            None if self.runtime_home != self.roots.rocm.value => self.runtime_home.join("lib"),
            None => self.layout.library_dir(&self.runtime_home),
        }
    }

    /// Whether a directory that clang searches early has other HIP headers than the chosen ones.
    pub fn headers_are_shadowed(&self) -> bool {
        let mut system = SYSTEM_INCLUDES.into_iter();
        let first = system.find_map(|directory| fs::id(&Path::new(directory).join("hip")));
        first.is_some() && first != fs::id(&self.runtime_home.join("include/hip"))
    }

    /// Whether the linker would find another HIP runtime before the chosen one.
    pub fn runtime_is_shadowed(&self) -> bool {
        let runtime_in = |directory: PathBuf| fs::id(&directory.join(RUNTIME_LIBRARY));
        let usr = Path::new("/usr");
        let system = [layout::multiarch_lib(usr), usr.join("lib64"), usr.join("lib")];
        let first = system.into_iter().find_map(runtime_in);
        first.is_some() && runtime_in(self.hip_lib()).is_some_and(|own| Some(own) != first)
    }

    /// AMD's hipcc in a wheel unpacks the development files on its first use, but hipshim does not.
    pub fn check_runtime_is_unpacked(&self) -> Result<()> {
        let root = &self.roots.hip.value;
        if search::awaits_unpacking(root) && !fs::exists(&self.hip_lib().join(RUNTIME_LIBRARY)) {
            let cause = format!(
                "{} has no {RUNTIME_LIBRARY}, because rocm[devel] is installed but not unpacked",
                root.display()
            );
            return Err(Error::new(cause, "run `rocm-sdk init`"));
        }
        Ok(())
    }

    /// clang takes its ROCm from `--rocm-path=`, `ROCM_PATH` or the tree that it is in.
    pub fn root_is_unknown_to_clang(&self) -> bool {
        let root = &self.roots.rocm;
        if matches!(root.source, Source::Option(_) | Source::Variable(_)) {
            return false;
        }
        if self.roots.prefix.is_some() || Variable::RocmPath.is_set() {
            return true;
        }
        if is_system_root(&root.value) {
            return fs::exists(Path::new(DEFAULT_ROOT));
        }
        let is_inside = |clang: &PathBuf| fs::resolved(clang).starts_with(fs::resolved(&root.value));
        self.layout != Layout::Amd || !self.clang.as_ref().is_ok_and(is_inside)
    }

    pub fn clang_is_from_distribution(&self) -> bool {
        let is_debians =
            |clang: &PathBuf| fs::resolved(clang).ancestors().any(|part| layout::debian_llvm_major(part).is_some());
        self.layout.is_shared() || self.clang.as_ref().is_ok_and(is_debians)
    }
}

/// Naming one of the system's directories with `-isystem` would move it ahead of the C++ headers,
/// and break their `#include_next`.
pub fn unless_system_include(directory: PathBuf) -> Option<PathBuf> {
    let id = fs::id(&directory);
    let is_system = |system: &&str| directory == Path::new(system) || id.is_some() && id == fs::id(Path::new(system));
    (!SYSTEM_INCLUDES.iter().any(is_system)).then_some(directory)
}

/// The major version of the clang that wrote the device libraries.
pub fn bitcode_producer(directory: &Path) -> Option<u32> {
    clang_major(&fs::read(&directory.join("ocml.bc"), 64 << 20).ok()?.bytes)
}

/// The number after "clang version" in a banner, or in a file that quotes one.
pub fn clang_major(text: &[u8]) -> Option<u32> {
    let (_, rest) = text.split_once_str("clang version ")?;
    let digits = rest.split(|byte| !byte.is_ascii_digit()).next()?;
    digits.to_str().ok()?.parse().ok()
}
