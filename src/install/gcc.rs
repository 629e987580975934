//! Chooses the GCC whose C++ library clang uses. Left to itself, clang takes the newest, even if that
//! one has no C++ headers.

use std::env::consts::ARCH;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::os::{Job, env, fs, process};
use crate::settings::Chosen;

/// Red Hat's newer compilers are below this directory, and clang prefers them to the system's.
const TOOLSETS: &str = "/opt/rh";

/// One GCC, known by its directory `PREFIX/lib/gcc/TRIPLE/VERSION`.
#[derive(Clone, Debug, PartialEq)]
pub struct Gcc {
    pub directory: PathBuf,
}

/// What clang's own choice comes to.
pub enum Choice {
    /// Nothing is known against it.
    Fine,
    /// It has no C++ headers, but `complete` has.
    Replaced { complete: Gcc },
    /// It has no C++ headers, and neither has any other.
    Incomplete(Gcc),
}

impl Gcc {
    pub fn version(&self) -> &str {
        fs::name(&self.directory)
    }

    fn triple(&self) -> &str {
        self.directory.parent().map_or("", fs::name)
    }

    pub fn prefix(&self) -> &Path {
        self.directory.ancestors().nth(4).unwrap_or(&self.directory)
    }

    /// The directory of the C++ headers, in one of the places where clang looks for it.
    pub fn headers(&self) -> Option<PathBuf> {
        let (version, major) = (self.version(), self.version().split('.').next()?);
        let holding_headers = |place: PathBuf| fs::exists(&place.join("cmath")).then_some(place);
        let in_prefix = |path| holding_headers(self.prefix().join(path));
        let inside = |path| holding_headers(self.directory.join(path));
        in_prefix(format!("include/c++/{version}"))
            .or_else(|| in_prefix(format!("{}/include/c++/{version}", self.triple())))
            .or_else(|| inside("include/c++".to_owned()))
            .or_else(|| inside(format!("include/g++-v{version}")))
            .or_else(|| inside(format!("include/g++-v{major}")))
    }

    /// The directory of those C++ headers that differ between processors.
    pub fn target_headers(&self) -> Option<PathBuf> {
        let debians =
            self.prefix()
                .join(format!("include/{}/c++/{}", self.triple(), self.version()));
        if fs::exists(&debians) {
            Some(debians)
        } else {
            Some(self.headers()?.join(self.triple()))
        }
    }

    /// clang takes a directory for a GCC only if this file is there.
    fn is_usable(&self) -> bool {
        fs::exists(&self.directory.join("crtbegin.o"))
    }

    /// The GCC that a compiler uses, by its own account.
    pub fn used_by(mut compiler: Job) -> Option<Self> {
        compiler
            .arguments
            .push("-print-file-name=crtbegin.o".into());
        let file = PathBuf::from(process::answer(&compiler)?.trim_end());
        Some(Self {
            directory: fs::resolved(file.parent().filter(|_| file.is_absolute())?),
        })
    }
}

/// The GCC that the setting `HIPSHIM_GCC` names.
pub fn named(setting: &Chosen<OsString>) -> Result<Gcc> {
    let Chosen { value, source } = setting;
    let path = fs::absolute(value.as_ref());
    let found = match env::which(value) {
        Some(program) => Vec::from_iter(Gcc::used_by(Job::new(program, [""; 0]))),
        None if Gcc::is_usable(&Gcc {
            directory: path.clone(),
        }) =>
        {
            vec![Gcc { directory: path }]
        }
        None => under_prefix(&path).collect(),
    };
    let refuse = |fault, remedy| {
        Error::new(
            format!("{source} names {}, which {fault}", value.display()),
            remedy,
        )
    };
    if found.is_empty() {
        return Err(refuse(
            "is neither a g++ nor the prefix of a GCC",
            "give the name or the path of a g++",
        ));
    }
    let complete = found.into_iter().find(|gcc| gcc.headers().is_some());
    complete.ok_or_else(|| refuse("has no C++ headers", "install its g++, or name another GCC"))
}

/// `clang_directory` is where clang's programs are.
pub fn check_clangs_choice(clang_directory: &Path) -> Choice {
    let toolsets = fs::entries(Path::new(TOOLSETS))
        .into_iter()
        .rev()
        .filter(|set| fs::name(set).contains("toolset-"));
    let own = clang_directory.parent().map(PathBuf::from);
    let prefixes = own
        .into_iter()
        .chain(toolsets.map(|set| set.join("root/usr")))
        .chain(["/usr".into()]);
    let mut all = prefixes.flat_map(|prefix| under_prefix(&prefix));
    match all.next() {
        Some(newest) if newest.headers().is_none() => match all.find(|gcc| gcc.headers().is_some())
        {
            Some(complete) => Choice::Replaced { complete },
            None => Choice::Incomplete(newest),
        },
        _ => Choice::Fine,
    }
}

/// The GCCs for this machine in a prefix, the newest first.
fn under_prefix(prefix: &Path) -> impl Iterator<Item = Gcc> + use<> {
    let triples = ["lib/gcc", "lib64/gcc"]
        .into_iter()
        .map(|lib| fs::entries(&prefix.join(lib)))
        .find(|triples| !triples.is_empty());
    let is_native = |triple: &PathBuf| {
        let name = fs::name(triple);
        name.starts_with(ARCH)
            && name.contains("linux")
            && !name.contains("musl")
            && !name.contains("android")
    };
    let directories = triples
        .into_iter()
        .flatten()
        .filter(is_native)
        .flat_map(|triple| fs::entries(&triple));
    let mut found = Vec::from_iter(directories.map(|directory| Gcc { directory }));
    found.sort_by_cached_key(|gcc| std::cmp::Reverse(fs::numbers_in(gcc.version())));
    found.into_iter().filter(Gcc::is_usable)
}
