//! Finds the ROCm root and the HIP root.

use std::path::{Path, PathBuf};

use itertools::{Itertools, chain};

use super::layout::Layout;
use super::named::{NamedPlaces, RootOptions};
use super::search::{DEFAULT_ROOT, Place, is_system_root, own_root, usual_places};
use super::version::{self, Version};
use crate::flagset::{self, Layer, RELEASES, Switch};
use crate::settings::{Chosen, Settings, Source};
use base::error::{Error, Result};
use base::os::fs;

const MAIN_HEADER: &str = "include/hip/hip_runtime.h";

pub struct Roots {
    pub rocm: Place,
    pub hip: Place,
    pub clang_path: Option<Place>,
    pub device_lib_path: Option<Place>,
    pub version: Version,
    /// ROCm's own number, in the releases where it is not HIP's.
    pub rocm_version: Option<(u32, u32)>,
    pub release: &'static Layer,
    /// The directory from `hipshim prefix` through which the roots were named.
    pub prefix: Option<PathBuf>,
}

impl Roots {
    /// Some releases ignore `--rocm-path=` or `--hip-path=`. The release is known only once a root is
    /// found, so the options are tried first and taken back if need be.
    pub fn find(settings: &Settings, options: &RootOptions) -> Result<Self> {
        let with_options = Self::with(settings, options);
        // The options are for clang too, so they need not lead to a HIP at all.
        let is_read = |switch| with_options.as_ref().is_ok_and(|roots| flagset::switch_in(roots.release, switch));
        let mut read = options.clone();
        read.rocm.take_if(|_| !is_read(Switch::ReadsRocmPath));
        read.hip.take_if(|_| !is_read(Switch::ReadsHipPath));
        if read == *options { with_options } else { Self::with(settings, &read).or(with_options) }
    }

    fn with(settings: &Settings, options: &RootOptions) -> Result<Self> {
        let named = NamedPlaces::by(settings, options)?;
        let (hip, version) = find_hip(&named)?;
        let Some(release) = flagset::release_for_hip((version.major, version.minor)) else {
            let found = version.numbers();
            let place = hip.value.display();
            let oldest = RELEASES[0].name;
            return Err(Error::new(
                format!("HIP {found} in {place} is older than {oldest}, the first release with a table"),
                format!("set ROCM_PATH to ROCm {oldest} or later"),
            ));
        };
        let rocm = match named.rocm {
            Some(rocm) if !version.file.starts_with(&rocm.value) && !fs::is_dir(&rocm.value) => {
                return Err(wrong_setting(&rocm, "is not a directory"));
            }
            Some(rocm) => rocm,
            None => rocm_around(&hip, named.clang_path.is_some()),
        };
        // ROCm's number is the better guide where it has left HIP's, since a nightly build can have
        // either that of the last release or that of the next.
        let numbers_differ = |release: &&Layer| release.version != release.hip_version;
        let roots = [&hip, &rocm].into_iter().filter(|_| numbers_differ(&release));
        let rocm_version = roots.filter_map(|root| version::of_rocm(&root.value)).next();
        let by_rocm = rocm_version.and_then(flagset::release_for);
        Ok(Self {
            release: by_rocm.filter(numbers_differ).unwrap_or(release),
            clang_path: named.clang_path,
            device_lib_path: named.device_lib_path,
            prefix: named.prefix,
            rocm,
            hip,
            version,
            rocm_version,
        })
    }

    /// Every HIP on the machine that can be found, this one first.
    pub fn with_others(&self) -> Vec<(Place, Version)> {
        let others = usual_places().filter_map(|place| hip_in(&place).ok()?);
        let all = chain([(self.hip.clone(), self.version.clone())], others);
        all.unique_by(|(_, hip)| fs::id(&hip.file)).collect()
    }
}

fn find_hip(named: &NamedPlaces) -> Result<(Place, Version)> {
    let lacks_hip = |place: &Place| {
        let tried = version::LOCATIONS.map(|location| place.value.join(location));
        let tried = tried.iter().map(|file| file.display()).join(" and no ");
        wrong_setting(place, &format!("holds no HIP: there is no {tried}"))
    };
    if let Some(hip) = &named.hip {
        // ROCm 5.2 to 5.7 keep a `hip` directory for compatibility, whose version file is the root's.
        let is_compatibility_dir = fs::name(&hip.value) == "hip" && fs::is_dir(&hip.value);
        let root = hip.value.parent().filter(|_| is_compatibility_dir);
        let version = Version::of_first(chain([&*hip.value], root))?;
        return Ok((hip.clone(), version.ok_or_else(|| lacks_hip(hip))?.1));
    }
    if let Some(rocm) = &named.rocm {
        if let Some(found) = hip_in(&Chosen::found(rocm.value.clone(), "in the ROCm root"))? {
            return Ok(found);
        }
        // A root that has only the compiler still serves a hipcc that lives with HIP.
        let own = own_root().filter(|own| !is_system_root(&own.value));
        let found = own.map_or(Ok(None), |own| hip_in(&own))?;
        return found.ok_or_else(|| lacks_hip(rocm));
    }
    let mut tried = Vec::new();
    let mut without_headers = None;
    for place in usual_places().unique_by(|place| place.value.clone()) {
        match hip_in(&place)? {
            Some((hip, version)) if fs::exists(&hip.value.join(MAIN_HEADER)) => return Ok((hip, version)),
            Some(found) => without_headers = without_headers.or(Some(found)),
            None => tried.push(place.value.display().to_string()),
        }
    }
    // A root without the headers still links, and answers queries.
    if let Some(found) = without_headers {
        return Ok(found);
    }
    let files = version::LOCATIONS.join(" or ");
    let tried = tried.join(", ");
    Err(Error::new(
        format!("no ROCm was found: there is no {files} in {tried}"),
        "set ROCM_PATH to a ROCm installation, or install one (on Debian: libamdhip64-dev and its clang)",
    ))
}

pub(super) fn hip_in(root: &Place) -> Result<Option<(Place, Version)>> {
    // ROCm 5.0 and 5.1 keep HIP in a directory of its own.
    let found = Version::of_first([root.value.clone(), root.value.join("hip")])?;
    Ok(found.map(|(hip, version)| (Chosen::new(hip, root.source.clone()), version)))
}

fn wrong_setting(Chosen { value, source }: &Place, problem: &str) -> Error {
    Error::new(format!("{source} names {}, which {problem}", value.display()), format!("correct or remove {source}"))
}

/// The ROCm root for a HIP root, when none is named.
fn rocm_around(hip: &Place, clang_is_named: bool) -> Place {
    let is_rocm = |root: &&Path| Layout::of(root) != Layout::Split || fs::exists(&root.join(super::gpus::ENUMERATOR));
    let above = hip.value.parent().filter(|_| fs::name(&hip.value) == "hip");
    let own = chain([&*hip.value], above).find(is_rocm);
    if own.is_none() && !clang_is_named && is_rocm(&Path::new(DEFAULT_ROOT)) {
        return Chosen::found(DEFAULT_ROOT.into(), "AMD's default place");
    }
    let reason = match hip.source {
        Source::Found(reason) => reason,
        _ => "it holds the HIP root",
    };
    Chosen::found(own.unwrap_or(&hip.value).into(), reason)
}
