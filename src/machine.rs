//! Answers the planner's questions from the real installation.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::Path;

use crate::args::CommandLine;
use crate::error::Result;
use crate::flagset::{Fact, Placeholder};
use crate::install::gpus;
use crate::launch::archives;
use crate::os::{env, fs};
use crate::plan::Machine;
use crate::session::Session;
use crate::settings::{Chosen, Source};

/// What has been looked up so far. compdb plans many commands in one session.
#[derive(Default)]
pub struct Answers {
    facts: [OnceCell<bool>; Fact::ALL.len()],
    values: [OnceCell<Option<OsString>>; Placeholder::ALL.len()],
    gpus: OnceCell<Result<Chosen<Vec<OsString>>>>,
}

impl Machine for Session {
    fn holds(&self, fact: Fact) -> bool {
        *self.answers.facts[fact as usize].get_or_init(|| self.look_up_fact(fact))
    }

    fn value(&self, placeholder: Placeholder) -> Option<OsString> {
        self.answers.values[placeholder as usize]
            .get_or_init(|| self.look_up_value(placeholder))
            .clone()
    }

    fn unit_id(&self, arguments: &[OsString]) -> OsString {
        self.launcher()
            .ok()
            .flatten()
            .map(|launcher| launcher.unit_id(arguments))
            .unwrap_or_default()
            .into()
    }

    fn gpus(&self) -> Result<Chosen<Vec<OsString>>> {
        self.answers
            .gpus
            .get_or_init(|| gpus::detect(&self.install.roots.rocm.value))
            .clone()
    }

    fn response_files(&self, arguments: Vec<OsString>) -> Result<CommandLine> {
        CommandLine::read(arguments, Path::new(""))
    }

    fn is_gpu_archive(&self, path: &Path) -> bool {
        archives::holds_gpu_code(path)
    }
}

impl Session {
    fn look_up_fact(&self, fact: Fact) -> bool {
        let install = &self.install;
        let hip_source = &install.roots.hip.source;
        match fact {
            Fact::CDriver => install
                .clang
                .as_ref()
                .is_ok_and(|clang| !fs::name(clang).contains("++")),
            Fact::DistributionClang => install.clang_is_a_distributions(),
            Fact::HipPathGiven => hip_source.is_the_users(),
            Fact::HipLibGiven => {
                env::var("HIP_LIB_PATH").is_some()
                    || matches!(hip_source, Source::Variable(_) | Source::Config { .. })
            }
            Fact::DeviceLibsGiven => install.roots.device_lib_path.is_some(),
            Fact::DeviceLibsFound => install.device_libs().is_some(),
            Fact::DeviceLibsStandard => install.device_libs().is_some_and(|libs| libs.standard),
            Fact::BuiltinsByTriple => install.builtins_dir().is_some(),
            Fact::HeadersShadowed => install.headers_are_shadowed(),
            Fact::RootNamedToClang => {
                let is_option = matches!(install.roots.rocm.source, Source::Option(_));
                is_option || env::var("ROCM_PATH").is_some() || self.holds(Fact::RootUnknownToClang)
            }
            Fact::RootUnknownToClang => install.root_is_unknown_to_clang(),
            _ => false,
        }
    }

    fn look_up_value(&self, placeholder: Placeholder) -> Option<OsString> {
        let install = &self.install;
        let path = match placeholder {
            Placeholder::Rocm => install.roots.rocm.value.clone(),
            Placeholder::Hip => install.roots.hip.value.clone(),
            Placeholder::HipInclude => install.hip_include()?,
            Placeholder::HipLib => install.hip_lib(),
            Placeholder::HipVersion => install.roots.version.numbers().into(),
            Placeholder::Hsa => {
                env::path("HSA_PATH").unwrap_or_else(|| install.roots.rocm.value.join("hsa"))
            }
            Placeholder::Cuda => install.cuda(),
            Placeholder::ResourceDir => install.resource_dir()?.to_owned(),
            Placeholder::BuiltinsDir => install.builtins_dir()?,
            Placeholder::Cpu => std::env::consts::ARCH.into(),
            Placeholder::DeviceLibs => install.device_libs()?.directory.clone(),
            _ => return None,
        };
        Some(path.into())
    }
}
