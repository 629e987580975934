//! Finds the installation: its roots, release, layout and compiler, each with the reason for the choice.

mod compiler;
pub mod gpus;
mod layout;
mod parts;
pub mod roots;
pub mod version;

use std::cell::OnceCell;
use std::path::PathBuf;

pub use layout::Layout;
use parts::DeviceLibs;
pub use parts::{bitcode_producer, clang_major};
pub use roots::{RootOptions, Roots};

use crate::error::Result;
use crate::flagset::{Platform, Switch, Table};
use crate::os::{env, fs};
use crate::settings::{Chosen, Settings, Source};

pub struct Install {
    pub roots: Roots,
    pub layout: Layout,
    pub clang_dir: Chosen<PathBuf>,
    /// An error here matters only once a compiler is needed; hipconfig answers without one.
    pub clang: Result<PathBuf>,
    pub platform: Chosen<Platform>,
    /// `HIP_ROCCLR_HOME` where the release reads it, else the HIP root.
    pub runtime_home: PathBuf,
    device_libs: OnceCell<Option<DeviceLibs>>,
    resource_dir: OnceCell<Option<PathBuf>>,
}

impl Install {
    pub fn complete(roots: Roots, layout: Layout, settings: &Settings, table: &Table) -> Self {
        let rocclr_home = table
            .is_on(Switch::ReadsRocclrHome)
            .then(|| env::path("HIP_ROCCLR_HOME"))
            .flatten();
        let runtime_home = rocclr_home.unwrap_or_else(|| roots.hip.value.clone());
        let (clang_dir, clang) = compiler::find_clang(&roots, &layout, &runtime_home, table);
        let platform = match settings.platform {
            Some(value) => Chosen {
                value,
                source: Source::Variable("HIP_PLATFORM"),
            },
            None if clang.is_ok() => Chosen::found(Platform::Amd, "clang was found"),
            None if compiler::find_nvcc().is_ok() => {
                Chosen::found(Platform::Nvidia, "nvcc was found, and no clang")
            }
            None => Chosen::found(Platform::Amd, "the default"),
        };
        let (device_libs, resource_dir) = Default::default();
        Self {
            roots,
            layout,
            clang_dir,
            clang,
            platform,
            runtime_home,
            device_libs,
            resource_dir,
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

    pub fn cuda(&self) -> PathBuf {
        compiler::cuda_root().value
    }

    /// One of the programs that come with clang.
    pub fn llvm_tool(&self, name: &str) -> Option<PathBuf> {
        let beside_real = self
            .clang
            .iter()
            .map(|clang| fs::resolved(clang).with_file_name(name));
        [self.clang_dir.value.join(name)]
            .into_iter()
            .chain(beside_real)
            .find(|tool| fs::is_file(tool))
    }

    /// The clang that an `amdclang++` starts, which is beside it or beside the file that it links to.
    pub fn clang_behind(&self) -> Option<PathBuf> {
        let entry = self.clang.as_ref().ok()?;
        let name = fs::name(entry).strip_prefix("amd")?;
        let mut siblings = [
            fs::resolved(entry).with_file_name(name),
            self.clang_dir.value.join(name),
        ]
        .into_iter();
        siblings.find(|sibling| fs::is_file(sibling))
    }
}
