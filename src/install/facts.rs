//! What rules can ask about an installation. Each answer is looked up when it is first needed.

use std::ffi::OsString;

use super::parts::unless_system_include;
use super::{Feature, Install, RUNTIME_LIBRARY};
use crate::os::fs;
use crate::settings::{Source, Variable};

/// What can be true of an installation. `flagset::Fact` gives the meanings of those that rules use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Property {
    /// The compiler is AMD's own build of clang.
    AmdsClang,
    ClangCannotCompress,
    GccChosen,
    ClangTakesGccDir,
    ClangLinksRuntime,
    RuntimeShadowed,
    RuntimeMisplaced,
    CDriver,
    DistributionClang,
    HipPathGiven,
    HipLibGiven,
    DeviceLibsGiven,
    DeviceLibsFound,
    DeviceLibsStandard,
    BuiltinsByTriple,
    HeadersShadowed,
    RootNamedToClang,
    RootUnknownToClang,
}

/// The placeholders of `flagset::Placeholder` that belong to the installation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Location {
    Rocm,
    Hip,
    HipInclude,
    HipLib,
    HipVersion,
    Hsa,
    HsaInclude,
    Cuda,
    CudaInclude,
    RuntimeDir,
    Gcc,
    GccHeaders,
    GccTargetHeaders,
    ResourceDir,
    BuiltinsDir,
    DeviceLibs,
}

impl Install {
    pub fn has(&self, property: Property) -> bool {
        self.properties
            .get(property, || self.look_up_property(property))
    }

    pub fn locate(&self, location: Location) -> Option<OsString> {
        self.locations
            .get(location, || self.look_up_location(location))
    }

    fn look_up_property(&self, property: Property) -> bool {
        let hip_source = &self.roots.hip.source;
        match property {
            Property::AmdsClang => self.llvm.is_amds(),
            Property::ClangCannotCompress => {
                self.llvm.major().is_some() && !self.llvm.has(Feature::Compresses)
            }
            Property::GccChosen => matches!(self.gcc(), Ok(Some(_))),
            Property::ClangTakesGccDir => self.llvm.has(Feature::TakesGccInstallDir),
            Property::ClangLinksRuntime => self.llvm.has(Feature::LinksRuntime),
            Property::RuntimeShadowed => self.runtime_is_shadowed(),
            Property::RuntimeMisplaced => {
                self.llvm.has(Feature::NamesRuntimeByPath)
                    && !fs::exists(&self.roots.hip.value.join("lib").join(RUNTIME_LIBRARY))
            }
            Property::CDriver => self
                .clang
                .as_ref()
                .is_ok_and(|clang| !fs::name(clang).contains("++")),
            Property::DistributionClang => self.clang_is_from_distribution(),
            Property::HipPathGiven => hip_source.is_set_by_user(),
            Property::HipLibGiven => {
                Variable::HipLibPath.is_set()
                    || matches!(hip_source, Source::Variable(_) | Source::Config { .. })
            }
            Property::DeviceLibsGiven => self.roots.device_lib_path.is_some(),
            Property::DeviceLibsFound => self.device_libs().is_some(),
            Property::DeviceLibsStandard => self.device_libs().is_some_and(|libs| libs.is_standard),
            Property::BuiltinsByTriple => self.locate(Location::BuiltinsDir).is_some(),
            Property::HeadersShadowed => self.headers_are_shadowed(),
            Property::RootNamedToClang => {
                matches!(self.roots.rocm.source, Source::Option(_))
                    || Variable::RocmPath.is_set()
                    || self.has(Property::RootUnknownToClang)
            }
            Property::RootUnknownToClang => self.root_is_unknown_to_clang(),
        }
    }

    fn look_up_location(&self, location: Location) -> Option<OsString> {
        let path = match location {
            Location::Rocm => self.roots.rocm.value.clone(),
            Location::Hip => self.roots.hip.value.clone(),
            Location::HipInclude => self.hip_include()?,
            Location::HipLib => self.hip_lib(),
            Location::HipVersion => self.roots.version.numbers().into(),
            Location::Hsa => Variable::HsaPath
                .path()
                .unwrap_or_else(|| self.roots.rocm.value.join("hsa")),
            Location::HsaInclude => match Variable::HsaPath.path() {
                Some(root) => unless_system_include(root.join("include"))?,
                None => self.roots.rocm.value.join("hsa/include"),
            },
            Location::CudaInclude => unless_system_include(self.cuda().join("include"))?,
            Location::RuntimeDir => fs::absolute(&self.hip_lib()),
            Location::Gcc => self.gcc().ok()??.value.directory,
            Location::GccHeaders => self.gcc().ok()??.value.headers()?,
            Location::GccTargetHeaders => self.gcc().ok()??.value.target_headers()?,
            Location::Cuda => self.cuda(),
            Location::ResourceDir => self.llvm.resource_dir()?.to_owned(),
            Location::BuiltinsDir => self.builtins_dir()?,
            Location::DeviceLibs => self.device_libs()?.directory.clone(),
        };
        Some(path.into())
    }
}
