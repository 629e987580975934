//! Finds the installation's roots, release, layout and compiler, each with the reason for the
//! choice.

mod clang_config;
mod compiler;
mod facts;
pub mod gcc;
mod gpu_support;
pub mod gpus;
mod layout;
mod llvm;
pub mod marker;
mod named;
mod parts;
mod roots;
pub mod search;
pub mod version;
mod wrapper_script;

use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::PathBuf;

pub use crate::flagset::Feature;
pub use clang_config::ClangConfig;
pub use layout::Layout;
pub use llvm::Llvm;
pub use named::RootOptions;
use parts::DeviceLibs;
pub use parts::{RUNTIME_LIBRARY, bitcode_producer, clang_major};
pub use roots::Roots;
pub use wrapper_script::CompilerKind;

use crate::args::Argument;
use crate::flagset::{InstallFact, InstallValue, Platform, Switch, Table};
use crate::settings::{Chosen, Settings, Variable};
use base::error::Result;
use base::memo::Memo;
use gcc::Gcc;

pub struct Install {
    pub roots: Roots,
    pub layout: Layout,
    pub clang_dir: Chosen<PathBuf>,
    /// An error here matters only once a compiler is needed, since hipconfig answers without one.
    pub clang: Result<PathBuf>,
    pub llvm: Llvm,
    pub platform: Chosen<Platform>,
    /// `HIP_ROCCLR_HOME` where the release reads it, else the HIP root.
    pub runtime_home: PathBuf,
    device_libs: OnceCell<Option<DeviceLibs>>,
    named_gcc: Option<Chosen<OsString>>,
    gcc: OnceCell<Result<Option<Chosen<Gcc>>>>,
    gpus: OnceCell<Result<Chosen<Vec<OsString>>>>,
    facts: Memo<InstallFact, bool>,
    values: Memo<InstallValue, Option<OsString>>,
}

impl Install {
    pub fn complete(roots: Roots, layout: Layout, settings: &Settings, table: &Table) -> Self {
        let rocclr_home = Variable::RocclrHome.path();
        let rocclr_home = rocclr_home.filter(|_| table.is_on(Switch::ReadsRocclrHome));
        let runtime_home = rocclr_home.unwrap_or_else(|| roots.hip.value.clone());
        let (clang_dir, clang) = compiler::find_clang(&roots, &layout, &runtime_home, table);
        let platform = match settings.platform {
            Some(value) => Chosen::new(value, Variable::Platform.source()),
            None if clang.is_ok() => Chosen::found(Platform::Amd, "clang was found"),
            None if compiler::find_nvcc().is_ok() => Chosen::found(Platform::Nvidia, "nvcc was found, and no clang"),
            None => Chosen::found(Platform::Amd, "the default"),
        };
        let llvm = Llvm::new(clang_dir.value.clone(), clang.clone().ok());
        let (device_libs, gcc, gpus, facts, values) = Default::default();
        Self {
            roots,
            layout,
            clang_dir,
            clang,
            platform,
            runtime_home,
            llvm,
            named_gcc: settings.gcc.clone(),
            device_libs,
            gcc,
            gpus,
            facts,
            values,
        }
    }

    pub fn is_amd(&self) -> bool {
        self.platform.value == Platform::Amd
    }

    pub fn compiler(&self) -> Result<Chosen<PathBuf>> {
        match self.platform.value {
            Platform::Amd => Ok(Chosen::new(self.clang.clone()?, self.clang_dir.source.clone())),
            Platform::Nvidia => compiler::find_nvcc(),
        }
    }

    pub fn gpus(&self) -> Result<Chosen<Vec<OsString>>> {
        let detect = || gpus::detect(&self.roots.rocm.value);
        self.gpus.get_or_init(detect).clone()
    }

    /// The GCC that clang must be told of. There is none if its own choice stands.
    pub fn gcc(&self) -> Result<Option<Chosen<Gcc>>> {
        let choose = || {
            if let Some(setting) = &self.named_gcc {
                return gcc::named(setting).map(|gcc| Some(Chosen::new(gcc, setting.source.clone())));
            }
            let reason = "the newest GCC that has C++ headers; clang's own choice has none";
            let default = gcc::headerless_default(&self.clang_dir.value);
            Ok(default.and_then(|default| Some(Chosen::found(default.replacement?, reason))))
        };
        self.gcc.get_or_init(choose).clone()
    }

    /// `given` may name further config files.
    pub fn config_arguments(&self, given: &[Argument]) -> Vec<Argument> {
        ClangConfig::read(&self.llvm, given).arguments
    }

    pub fn cuda(&self) -> PathBuf {
        compiler::cuda_root().value
    }
}
