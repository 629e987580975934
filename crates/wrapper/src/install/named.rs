//! The places that the user has named. A prefix from `hipshim prefix` is replaced by the real places that
//! its config file names.

use std::path::{Path, PathBuf};

use itertools::chain;

use super::marker::is_prefix;
use super::search::Place;
use crate::args::{Argument, Arguments, OptionKind};
use crate::settings::config::{self, Config};
use crate::settings::{Chosen, Settings, Source, Variable};
use base::error::Result;
use base::os::fs;

/// What the command line says about the installation.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RootOptions {
    pub(super) rocm: Option<PathBuf>,
    pub(super) hip: Option<PathBuf>,
}

impl RootOptions {
    /// `directory` is where the compiler will run, or empty if it runs here.
    pub fn of(arguments: &[Argument], directory: &Path) -> Self {
        let [rocm, hip] = [OptionKind::RocmPath, OptionKind::HipPath].map(|kind| {
            let path = arguments.last_value(kind).filter(|path| !path.is_empty());
            path.map(|path| directory.join(path))
        });
        Self { rocm, hip }
    }
}

pub(super) struct NamedPlaces {
    pub rocm: Option<Place>,
    pub hip: Option<Place>,
    pub clang_path: Option<Place>,
    pub device_lib_path: Option<Place>,
    pub prefix: Option<PathBuf>,
}

impl NamedPlaces {
    pub fn by(settings: &Settings, options: &RootOptions) -> Result<Self> {
        let option = |path: &Option<PathBuf>, name| Some(Chosen::new(path.clone()?, Source::Option(name)));
        let mut named = Self {
            rocm: option(&options.rocm, "--rocm-path=").or(settings.rocm_path.clone()),
            hip: option(&options.hip, "--hip-path=").or(settings.hip_path.clone()),
            clang_path: settings.clang_path.clone(),
            device_lib_path: settings.device_lib_path.clone(),
            prefix: None,
        };
        named.look_behind_prefix(&settings.config)?;
        named.forget_other_prefix();
        Ok(named)
    }

    fn look_behind_prefix(&mut self, own_config: &Config) -> Result<()> {
        let [of_rocm, of_hip] = [&self.rocm, &self.hip].map(|root| prefix_of(root.as_ref()?));
        self.prefix = of_rocm.clone().or(of_hip.clone());
        let Some(prefix) = &self.prefix else {
            return Ok(());
        };
        let file = prefix.join(config::LOCATION);
        let config = match &own_config.path {
            // A prefix's own hipcc has read this file already.
            Some(own) if *own == file || fs::same_file(own, &file) => own_config,
            _ => &Config::read(&file)?,
        };
        for (place, variable, is_the_prefix) in [
            (&mut self.rocm, Variable::RocmPath, of_rocm.is_some()),
            (&mut self.hip, Variable::HipPath, of_hip.is_some()),
            (&mut self.clang_path, Variable::ClangPath, false),
            (&mut self.device_lib_path, Variable::DeviceLibPath, false),
        ] {
            if is_the_prefix || place.is_none() {
                *place = config.get(variable).map(|path| path.map(PathBuf::from));
            }
        }
        Ok(())
    }

    /// The parts stored in one prefix must not be mixed with the root of another ROCm.
    fn forget_other_prefix(&mut self) {
        let own = self.rocm.as_ref().and_then(config_of);
        let is_foreign = |file: &Path| {
            own.is_none_or(|own| !fs::same_file(own, file)) && file.ancestors().nth(2).is_some_and(is_prefix)
        };
        for part in [&mut self.hip, &mut self.clang_path, &mut self.device_lib_path] {
            part.take_if(|part| config_of(part).is_some_and(is_foreign));
        }
    }
}

/// The prefix that a place is, or whose config file has named it.
fn prefix_of(place: &Place) -> Option<PathBuf> {
    let of_config = config_of(place).and_then(|file| file.ancestors().nth(2));
    // For ROCm 5, Spack takes the HIP root to be `hip` in the ROCm root.
    let above_hip = place.value.parent().filter(|_| fs::name(&place.value) == "hip");
    let prefix = chain!([&*place.value], above_hip, of_config).find(|path| is_prefix(path));
    prefix.map(PathBuf::from)
}

fn config_of(place: &Place) -> Option<&Path> {
    match &place.source {
        Source::Config { file, .. } => Some(file),
        _ => None,
    }
}
