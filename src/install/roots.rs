//! Finds the ROCm root and the HIP root.

use std::path::{Path, PathBuf};

use super::layout::Layout;
use super::search::{DEFAULT_ROOT, Place, is_system_root, own_root, usual_places};
use super::version::{self, Version};
use crate::args::{Argument, Arguments, OptionKind};
use crate::error::{Error, Result};
use crate::flagset::{self, Layer, Switch, builtin};
use crate::install::marker::is_prefix;
use crate::os::fs;
use crate::settings::config::{self, Config};
use crate::settings::{Chosen, Settings, Source, Variable};

/// What the command line says about the installation.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RootOptions {
    rocm: Option<PathBuf>,
    hip: Option<PathBuf>,
}

impl RootOptions {
    /// `directory` is where the compiler will run, or empty if it runs here.
    pub fn of(arguments: &[Argument], directory: &Path) -> Self {
        let path = |kind| {
            arguments
                .last_value(kind)
                .filter(|path| !path.is_empty())
                .map(|p| directory.join(p))
        };
        Self {
            rocm: path(OptionKind::RocmPath),
            hip: path(OptionKind::HipPath),
        }
    }
}

pub struct Roots {
    pub rocm: Place,
    pub hip: Place,
    pub clang_path: Option<Place>,
    pub device_lib_path: Option<Place>,
    pub version: Version,
    /// ROCm's own number, in the releases where it is not HIP's.
    pub rocm_version: Option<(u32, u32)>,
    pub version_file: PathBuf,
    pub release: &'static Layer,
    /// The directory from `hipshim prefix` through which the roots were named.
    pub prefix: Option<PathBuf>,
}

impl Roots {
    /// Some releases ignore `--rocm-path=` or `--hip-path=`. The release is known only once a root is
    /// found, so the options are tried first and taken back if need be.
    pub fn find(settings: &Settings, options: &RootOptions) -> Result<Self> {
        let option = |path: &Option<PathBuf>, name| {
            path.clone().map(|value| Chosen {
                value,
                source: Source::Option(name),
            })
        };
        let (rocm, hip) = (
            option(&options.rocm, "--rocm-path="),
            option(&options.hip, "--hip-path="),
        );
        let attempt = |rocm: &Option<Place>, hip: &Option<Place>| {
            let or_setting = |option: &Option<Place>, setting: &Option<Place>| {
                option.clone().or(setting.clone())
            };
            Self::from(
                or_setting(rocm, &settings.rocm_path),
                or_setting(hip, &settings.hip_path),
                settings,
            )
        };
        if rocm.is_none() && hip.is_none() {
            return attempt(&None, &None);
        }
        let with_options = attempt(&rocm, &hip);
        let Ok(roots) = &with_options else {
            // The option is for clang too, and its directory need not hold HIP.
            return attempt(&None, &None).or(with_options);
        };
        let if_read = |option: &Option<Place>, switch| {
            option
                .clone()
                .filter(|_| flagset::switch_in(roots.release, switch))
        };
        let (read_rocm, read_hip) = (
            if_read(&rocm, Switch::ReadsRocmPath),
            if_read(&hip, Switch::ReadsHipPath),
        );
        if read_rocm.is_some() == rocm.is_some() && read_hip.is_some() == hip.is_some() {
            return with_options;
        }
        attempt(&read_rocm, &read_hip).or(with_options)
    }

    fn from(rocm: Option<Place>, hip: Option<Place>, settings: &Settings) -> Result<Self> {
        let mut named = NamedPlaces {
            rocm,
            hip,
            clang_path: settings.clang_path.clone(),
            device_lib_path: settings.device_lib_path.clone(),
            prefix: None,
        };
        named.look_behind_prefix(&settings.config)?;
        let (hip, version, version_file) = named.find_hip()?;
        let release =
            flagset::release_for_hip((version.major, version.minor)).ok_or_else(|| {
                let (place, oldest) = (hip.value.display(), builtin::RELEASES[0].name);
                let cause = format!(
                    "HIP {} in {place} is older than {oldest}, the first release with a table",
                    version.numbers()
                );
                Error::new(cause, format!("set ROCM_PATH to ROCm {oldest} or later"))
            })?;
        let rocm = match named.rocm {
            Some(rocm) if !version_file.starts_with(&rocm.value) && !fs::is_dir(&rocm.value) => {
                return Err(wrong_setting(&rocm, "is not a directory"));
            }
            Some(rocm) => rocm,
            None => rocm_around(&hip, named.clang_path.is_some()),
        };
        // ROCm's number is the better guide where it has left HIP's, since a nightly build can have
        // either that of the last release or that of the next.
        let numbers_differ = release.version != release.hip_version;
        let rocm_version = numbers_differ
            .then(|| version::of_rocm(&hip.value).or_else(|| version::of_rocm(&rocm.value)))
            .flatten();
        let by_rocm = rocm_version
            .and_then(flagset::release_for)
            .filter(|table| table.version != table.hip_version);
        let release = by_rocm.unwrap_or(release);
        let NamedPlaces {
            clang_path,
            device_lib_path,
            prefix,
            ..
        } = named;
        Ok(Self {
            rocm,
            hip,
            clang_path,
            device_lib_path,
            version,
            rocm_version,
            version_file,
            release,
            prefix,
        })
    }
}

/// The places that the user named.
struct NamedPlaces {
    rocm: Option<Place>,
    hip: Option<Place>,
    clang_path: Option<Place>,
    device_lib_path: Option<Place>,
    prefix: Option<PathBuf>,
}

type FoundHip = (Place, Version, PathBuf);

impl NamedPlaces {
    /// Replaces a prefix from `hipshim prefix` by the real places that its config file names.
    fn look_behind_prefix(&mut self, own_config: &Config) -> Result<()> {
        let prefix_of = |place: &Option<Place>| {
            let place = place.as_ref()?;
            let directory = match &place.source {
                Source::Config { file, .. } if !is_prefix(&place.value) => {
                    file.parent()?.parent()?
                }
                _ => &place.value,
            };
            is_prefix(directory).then(|| directory.to_owned())
        };
        let (rocm_prefix, hip_prefix) = (prefix_of(&self.rocm), prefix_of(&self.hip));
        let Some(prefix) = rocm_prefix.as_ref().or(hip_prefix.as_ref()) else {
            self.forget_other_prefix();
            return Ok(());
        };
        let file = prefix.join(config::LOCATION);
        // A prefix's own hipcc has read this file already.
        let is_own = own_config
            .path
            .as_ref()
            .is_some_and(|own| *own == file || fs::same_file(own, &file));
        let config = if is_own {
            own_config
        } else {
            &Config::read(&file)?
        };
        let stored = |variable| config.get(variable).map(|path| path.map(PathBuf::from));
        if rocm_prefix.is_some() || self.rocm.is_none() {
            self.rocm = stored(Variable::RocmPath);
        }
        if hip_prefix.is_some() || self.hip.is_none() {
            self.hip = stored(Variable::HipPath);
        }
        self.clang_path = self
            .clang_path
            .take()
            .or_else(|| stored(Variable::ClangPath));
        self.device_lib_path = self
            .device_lib_path
            .take()
            .or_else(|| stored(Variable::DeviceLibPath));
        self.prefix = Some(prefix.clone());
        self.forget_other_prefix();
        Ok(())
    }

    /// The parts stored in one prefix must not be mixed with the root of another ROCm.
    fn forget_other_prefix(&mut self) {
        let file_of = |place: &Option<Place>| match place.as_ref().map(|place| &place.source) {
            Some(Source::Config { file, .. }) => Some(file.clone()),
            _ => None,
        };
        let own = file_of(&self.rocm);
        for part in [
            &mut self.hip,
            &mut self.clang_path,
            &mut self.device_lib_path,
        ] {
            let foreign = file_of(part)
                .filter(|file| own.as_ref().is_none_or(|own| !fs::same_file(own, file)));
            if foreign.is_some_and(|file| file.ancestors().nth(2).is_some_and(is_prefix)) {
                *part = None;
            }
        }
    }

    fn find_hip(&self) -> Result<FoundHip> {
        let lacks_hip = |place: &Place| {
            let tried =
                version::LOCATIONS.map(|location| place.value.join(location).display().to_string());
            wrong_setting(
                place,
                &format!("holds no HIP: there is no {}", tried.join(" and no ")),
            )
        };
        if let Some(hip) = &self.hip {
            // ROCm 5.2 to 5.7 keep a `hip` directory for compatibility, whose version file is the root's.
            let is_compatibility_dir = fs::name(&hip.value) == "hip" && fs::is_dir(&hip.value);
            for directory in hip
                .value
                .ancestors()
                .take(if is_compatibility_dir { 2 } else { 1 })
            {
                if let Some((version, file)) = Version::of(directory)? {
                    return Ok((hip.clone(), version, file));
                }
            }
            return Err(lacks_hip(hip));
        }
        if let Some(rocm) = &self.rocm {
            let inside = Chosen::found(rocm.value.clone(), "in the ROCm root");
            // A root that has only the compiler still serves a hipcc that lives with HIP.
            let own = std::iter::once_with(own_root)
                .flatten()
                .filter(|own| !is_system_root(&own.value));
            return first_with_hip([inside].into_iter().chain(own), &mut Vec::new())?
                .ok_or_else(|| lacks_hip(rocm));
        }
        let mut tried = Vec::new();
        first_with_hip(usual_places(), &mut tried)?.ok_or_else(|| {
            let tried: Vec<_> = tried.iter().map(|path| path.display().to_string()).collect();
            Error::new(
                format!("no ROCm was found: there is no {} in {}", version::LOCATIONS.join(" or "), tried.join(", ")),
                "set ROCM_PATH to a ROCm installation, or install one (on Debian: libamdhip64-dev and its clang)",
            )
        })
    }
}

/// Every HIP on the machine that can be found, the one in use first.
pub fn installed(used: &Roots) -> Vec<(Place, Version)> {
    let others = usual_places()
        .filter_map(|place| first_with_hip([place].into_iter(), &mut Vec::new()).ok()?);
    let mut all = vec![(
        used.hip.clone(),
        used.version.clone(),
        used.version_file.clone(),
    )];
    for other in others {
        if !all.iter().any(|(_, _, file)| fs::same_file(file, &other.2)) {
            all.push(other);
        }
    }
    all.into_iter()
        .map(|(place, version, _)| (place, version))
        .collect()
}

fn wrong_setting(place: &Place, fault: &str) -> Error {
    let Chosen { value, source } = place;
    Error::new(
        format!("{source} names {}, which {fault}", value.display()),
        format!("correct or remove {source}"),
    )
}

fn first_with_hip(
    roots: impl Iterator<Item = Place>,
    tried: &mut Vec<PathBuf>,
) -> Result<Option<FoundHip>> {
    for root in roots {
        if tried.contains(&root.value) {
            continue;
        }
        // ROCm 5.0 and 5.1 keep HIP in a directory of its own.
        for directory in [root.value.clone(), root.value.join("hip")] {
            if let Some((version, file)) = Version::of(&directory)? {
                return Ok(Some((
                    Chosen {
                        value: directory,
                        source: root.source,
                    },
                    version,
                    file,
                )));
            }
        }
        tried.push(root.value);
    }
    Ok(None)
}

/// The ROCm root for a HIP root, when none is named.
fn rocm_around(hip: &Place, clang_is_named: bool) -> Place {
    let is_rocm = |root: &&Path| {
        Layout::of(root) != Layout::Split || fs::exists(&root.join(super::gpus::ENUMERATOR))
    };
    let own = hip
        .value
        .ancestors()
        .take(if fs::name(&hip.value) == "hip" { 2 } else { 1 })
        .find(is_rocm);
    let default = Some(Path::new(DEFAULT_ROOT))
        .filter(|_| !clang_is_named && own.is_none())
        .filter(is_rocm);
    match (default, &hip.source) {
        (Some(default), _) => Chosen::found(default.into(), "AMD's default place"),
        (None, Source::Found(reason)) => Chosen::found(own.unwrap_or(&hip.value).into(), reason),
        (None, _) => Chosen::found(own.unwrap_or(&hip.value).into(), "it holds the HIP root"),
    }
}
