//! Finds the installation's roots, release, layout and compiler, each with the reason for the
//! choice.

mod compiler;
mod facts;
pub mod gpus;
mod layout;
mod llvm;
mod parts;
pub mod roots;
pub mod version;

use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::PathBuf;

pub use facts::{Location, Property};
pub use layout::Layout;
pub use llvm::Llvm;
use parts::DeviceLibs;
pub use parts::{bitcode_producer, clang_major};
pub use roots::{RootOptions, Roots};

use crate::error::Result;
use crate::flagset::{Platform, Switch, Table};
use crate::memo::Memo;
use crate::settings::Settings;
use crate::settings::Variable;
use crate::source::Chosen;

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
    gpus: OnceCell<Result<Chosen<Vec<OsString>>>>,
    properties: Memo<Property, bool>,
    locations: Memo<Location, Option<OsString>>,
}

impl Install {
    pub fn complete(roots: Roots, layout: Layout, settings: &Settings, table: &Table) -> Self {
        let rocclr_home = table
            .is_on(Switch::ReadsRocclrHome)
            .then(|| Variable::RocclrHome.path())
            .flatten();
        let runtime_home = rocclr_home.unwrap_or_else(|| roots.hip.value.clone());
        let (clang_dir, clang) = compiler::find_clang(&roots, &layout, &runtime_home, table);
        let platform = match settings.platform {
            Some(value) => Chosen {
                value,
                source: Variable::Platform.source(),
            },
            None if clang.is_ok() => Chosen::found(Platform::Amd, "clang was found"),
            None if compiler::find_nvcc().is_ok() => {
                Chosen::found(Platform::Nvidia, "nvcc was found, and no clang")
            }
            None => Chosen::found(Platform::Amd, "the default"),
        };
        let llvm = Llvm::new(clang_dir.value.clone(), clang.clone().ok());
        let (device_libs, gpus, properties, locations) = Default::default();
        Self {
            roots,
            layout,
            clang_dir,
            clang,
            platform,
            runtime_home,
            llvm,
            device_libs,
            gpus,
            properties,
            locations,
        }
    }

    pub fn compiler(&self) -> Result<Chosen<PathBuf>> {
        match self.platform.value {
            Platform::Amd => Ok(Chosen {
                value: self.clang.clone()?,
                source: self.clang_dir.source.clone(),
            }),
            Platform::Nvidia => compiler::find_nvcc(),
        }
    }

    pub fn gpus(&self) -> Result<Chosen<Vec<OsString>>> {
        self.gpus
            .get_or_init(|| gpus::detect(&self.roots.rocm.value))
            .clone()
    }

    pub fn cuda(&self) -> PathBuf {
        compiler::cuda_root().value
    }
}
