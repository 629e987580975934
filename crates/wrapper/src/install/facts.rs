//! What rules can ask about an installation. Each answer is looked up when it is first needed. The planner
//! answers the facts and placeholders of the command itself.

use std::ffi::OsString;

use super::parts::unless_system_include;
use super::{Feature, Install, RUNTIME_LIBRARY};
use crate::flagset::{InstallFact, InstallValue};
use crate::settings::{Source, Variable};
use base::os::fs;

impl Install {
    pub fn has(&self, fact: InstallFact) -> bool {
        self.facts.get(fact, || self.look_up(fact))
    }

    pub fn value_of(&self, value: InstallValue) -> Option<OsString> {
        self.values.get(value, || self.locate(value))
    }

    fn look_up(&self, fact: InstallFact) -> bool {
        let hip = &self.roots.hip;
        match fact {
            InstallFact::GccChosen => matches!(self.gcc(), Ok(Some(_))),
            InstallFact::ClangTakesGccDir => self.llvm.has(Feature::TakesGccInstallDir),
            InstallFact::ClangLinksRuntime => self.llvm.has(Feature::LinksRuntime),
            InstallFact::ClangDropsGpuOptions => self.llvm.has(Feature::DropsGpuOptions),
            InstallFact::ClangInstrumentsGpu => self.llvm.has(Feature::InstrumentsGpu),
            InstallFact::ClangGuardsGpuStack => self.llvm.has(Feature::GuardsGpuStack),
            InstallFact::ClangForwardsLlvmOptions => self.llvm.has(Feature::ForwardsLlvmOptions),
            InstallFact::GpuProfileRuntime => self.has_gpu_runtime("libclang_rt.profile"),
            InstallFact::GpuUbsanRuntime => self.has_gpu_runtime("libclang_rt.ubsan_standalone"),
            InstallFact::GpuAsanRuntime => {
                self.device_libs().is_none_or(|libs| fs::exists(&libs.directory.join("asanrtl.bc")))
            }
            InstallFact::GpuAssertions => self.wrapper_of("bits/c++config.h").is_some_and(|header| fs::exists(&header)),
            InstallFact::PlacementDeleteClash => self.placement_delete_clashes(),
            InstallFact::RuntimeShadowed => self.runtime_is_shadowed(),
            InstallFact::RuntimeMisplaced => {
                self.llvm.has(Feature::NamesRuntimeByPath) && !fs::exists(&hip.value.join("lib").join(RUNTIME_LIBRARY))
            }
            InstallFact::CDriver => matches!(&self.clang, Ok(clang) if !fs::name(clang).contains("++")),
            InstallFact::DistributionClang => self.clang_is_from_distribution(),
            InstallFact::HipPathGiven => hip.source.is_set_by_user(),
            InstallFact::HipLibGiven => {
                Variable::HipLibPath.is_set() || matches!(hip.source, Source::Variable(_) | Source::Config { .. })
            }
            InstallFact::DeviceLibsGiven => self.roots.device_lib_path.is_some(),
            InstallFact::DeviceLibsFound => self.device_libs().is_some(),
            InstallFact::DeviceLibsStandard => self.device_libs().is_some_and(|libs| libs.is_standard),
            InstallFact::BuiltinsByTriple => self.value_of(InstallValue::BuiltinsDir).is_some(),
            InstallFact::HeadersShadowed => self.headers_are_shadowed(),
            InstallFact::RootNamedToClang => {
                matches!(self.roots.rocm.source, Source::Option(_))
                    || Variable::RocmPath.is_set()
                    || self.has(InstallFact::RootUnknownToClang)
            }
            InstallFact::RootUnknownToClang => self.root_is_unknown_to_clang(),
        }
    }

    fn locate(&self, value: InstallValue) -> Option<OsString> {
        let rocm = &self.roots.rocm.value;
        let path = match value {
            InstallValue::Rocm => rocm.clone(),
            InstallValue::Hip => self.roots.hip.value.clone(),
            InstallValue::HipInclude => self.hip_include()?,
            InstallValue::HipLib => self.hip_lib(),
            InstallValue::HipVersion => self.roots.version.numbers().into(),
            InstallValue::Hsa => Variable::HsaPath.path().unwrap_or(rocm.join("hsa")),
            InstallValue::HsaInclude => match Variable::HsaPath.path() {
                Some(root) => unless_system_include(root.join("include"))?,
                None => rocm.join("hsa/include"),
            },
            InstallValue::CudaInclude => unless_system_include(self.cuda().join("include"))?,
            InstallValue::RuntimeDir => fs::absolute(&self.hip_lib()),
            InstallValue::Gcc => self.gcc().ok()??.value.0,
            InstallValue::GccHeaders => self.gcc().ok()??.value.headers()?,
            InstallValue::GccTargetHeaders => self.gcc().ok()??.value.target_headers()?,
            InstallValue::Cuda => self.cuda(),
            InstallValue::ResourceDir => self.llvm.resource_dir()?.to_owned(),
            InstallValue::HipProfileRuntime => self.host_runtime("libclang_rt.profile_rocm")?,
            InstallValue::BuiltinsDir => self.builtins_dir()?,
            InstallValue::DeviceLibs => self.device_libs()?.directory.clone(),
        };
        Some(path.into())
    }
}
