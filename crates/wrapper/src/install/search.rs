//! The places where ROCm is looked for when no setting names it.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use itertools::chain;

use super::version::{self};
use crate::install::marker::is_prefix;
use crate::settings::{Chosen, Variable};
use base::os::{env, fs};

pub const DEFAULT_ROOT: &str = "/opt/rocm";
const SYSTEM_ROOTS: [&str; 2] = ["/usr/local", "/usr"];

/// The roots inside ROCm's Python wheels, the more complete one first.
const WHEELS: [&str; 2] = ["_rocm_sdk_devel", CORE_WHEEL];
const CORE_WHEEL: &str = "_rocm_sdk_core";
/// The Python package that `rocm-sdk init` unpacks into the first of those.
const PACKED_WHEEL: &str = "rocm_sdk_devel";

pub type Place = Chosen<PathBuf>;

pub fn is_system_root(root: &Path) -> bool {
    SYSTEM_ROOTS.iter().any(|system| root == Path::new(system))
}

pub fn own_root() -> Option<Place> {
    let root = env::executable()?.parent()?.parent()?.to_owned();
    Some(Chosen::found(root, "hipshim is installed there"))
}

/// The places in their order. Each step is taken only if the earlier ones have been passed over.
pub fn usual_places() -> impl Iterator<Item = Place> {
    let steps: [fn() -> Vec<Place>; 5] = [
        || own_root().into_iter().flat_map(with_wheels).collect(),
        on_path,
        in_environments,
        under_opt,
        || Vec::from(SYSTEM_ROOTS.map(|root| Chosen::found(root.into(), "the system's packages"))),
    ];
    steps.into_iter().flat_map(|step| step())
}

fn in_environments() -> Vec<Place> {
    let roots = chain(Variable::VirtualEnv.path(), Variable::CondaPrefix.path());
    let places = roots.map(|root| Chosen::found(root, "the active environment"));
    places.flat_map(with_wheels).collect()
}

/// The ROCm whose own hipcc the shell would run comes first. A distribution's is an exception, since
/// its directory is on every PATH, but wheels that were installed there by hand are not.
fn on_path() -> Vec<Place> {
    let roots = Variable::SearchPath
        .paths()
        .into_iter()
        .filter(|bin| bin.is_absolute() && fs::name(bin) == "bin")
        .filter_map(|bin| Some(bin.parent()?.to_owned()))
        .filter(|root| root.parent().is_some());
    let places_in = |root: PathBuf| match root {
        // pip never installs into /usr, whose `lib` is too large to list on every run.
        _ if root == Path::new("/usr") => Vec::new(),
        _ if is_system_root(&root) => wheels_in(&root),
        _ if is_prefix(&root) => Vec::new(),
        _ => with_wheels(Chosen::found(root, "its bin is on PATH")),
    };
    roots.flat_map(places_in).collect()
}

/// AMD's default place, and then its versioned roots, the newest first.
fn under_opt() -> Vec<Place> {
    let named = |directory: &str, start: &'static str| {
        fs::newest_first(directory.as_ref()).filter(move |root| fs::name(root).starts_with(start))
    };
    let versioned = chain(named(DEFAULT_ROOT, "core"), named("/opt", "rocm-"));
    let mut places = Vec::from_iter(versioned.map(|root| Chosen::found(root, "the newest under /opt")));
    // A name need not have a version in it, so the version files decide.
    places.sort_by_cached_key(|root| {
        let hip = super::roots::hip_in(root).ok().flatten();
        Reverse(hip.map(|(_, hip)| (hip.major, hip.minor, version::of_rocm(&root.value))))
    });
    places.insert(0, Chosen::found(DEFAULT_ROOT.into(), "AMD's default place"));
    places
}

/// An environment, then the ROCm wheels that are installed in it.
fn with_wheels(environment: Place) -> Vec<Place> {
    let wheels = wheels_in(&environment.value);
    [environment].into_iter().chain(wheels).collect()
}

fn wheels_in(environment: &Path) -> Vec<Place> {
    fs::newest_first(&environment.join("lib"))
        .filter(|lib| fs::name(lib).starts_with("python"))
        .flat_map(|lib| ["site-packages", "dist-packages"].map(|name| lib.join(name)))
        .flat_map(|packages| WHEELS.map(|wheel| packages.join(wheel)))
        .filter(|root| fs::exists(root))
        .map(|root| Chosen::found(root, "a ROCm wheel in the environment"))
        .collect()
}

/// Whether a root is the core wheel, beside a development wheel that is not unpacked yet.
pub fn awaits_unpacking(root: &Path) -> bool {
    is_core_wheel(root) && fs::exists(&root.with_file_name(PACKED_WHEEL))
}

pub fn is_core_wheel(root: &Path) -> bool {
    fs::name(root) == CORE_WHEEL
}
