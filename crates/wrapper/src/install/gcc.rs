//! Chooses the GCC whose C++ library clang uses. By default, clang takes the newest, even if that
//! one has no C++ headers.

use std::env::consts::ARCH;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use itertools::{Itertools, chain};

use crate::settings::{Chosen, Variable};
use base::error::{Error, Result};
use base::os::{Job, env, fs, process};

/// Red Hat's newer compilers are below this directory, and clang prefers them to the system's.
const TOOLSETS: &str = "/opt/rh";
/// A triple with one of these is for another system.
const OTHER_SYSTEMS: [&str; 2] = ["musl", "android"];

/// One GCC, known by its directory `PREFIX/lib/gcc/TRIPLE/VERSION`.
#[derive(Clone, Debug, PartialEq)]
pub struct Gcc(pub PathBuf);

/// The GCC that clang would take, if that has no C++ headers.
pub struct Headerless {
    pub gcc: Gcc,
    /// The newest GCC that has them.
    pub replacement: Option<Gcc>,
}

impl Gcc {
    pub fn version(&self) -> &str {
        fs::name(&self.0)
    }

    pub fn major(&self) -> &str {
        self.version().split('.').next().unwrap_or_default()
    }

    fn triple(&self) -> &str {
        self.0.parent().map_or("", fs::name)
    }

    pub fn prefix(&self) -> &Path {
        self.0.ancestors().nth(4).unwrap_or(&self.0)
    }

    /// The directory of the C++ headers, in one of the places where clang looks for it.
    pub fn headers(&self) -> Option<PathBuf> {
        let version = self.version();
        let usual = format!("include/c++/{}", self.version());
        let places = [
            self.prefix().join(&usual),
            self.prefix().join(self.triple()).join(&usual),
            self.0.join("include/c++"),
            self.0.join(format!("include/g++-v{version}")),
            self.0.join(format!("include/g++-v{}", self.major())),
        ];
        places.into_iter().find(|place| fs::exists(&place.join("cmath")))
    }

    /// The directory of those C++ headers that differ between processors.
    pub fn target_headers(&self) -> Option<PathBuf> {
        let debians = format!("include/{}/c++/{}", self.triple(), self.version());
        let debians = Some(self.prefix().join(debians)).filter(|path| fs::exists(path));
        debians.or_else(|| Some(self.headers()?.join(self.triple())))
    }

    /// clang takes a directory for a GCC only if this file is there.
    fn is_usable(&self) -> bool {
        fs::exists(&self.0.join("crtbegin.o"))
    }

    /// The GCC that a compiler uses, by its own account.
    pub fn used_by(mut compiler: Job) -> Option<Self> {
        compiler.add_arguments(["-print-file-name=crtbegin.o"]);
        let file = PathBuf::from(process::answer(&compiler)?.trim_end());
        let directory = file.parent().filter(|_| file.is_absolute())?;
        Some(Self(fs::resolved(directory)))
    }

    /// The GCC of a `PREFIX/bin/[TRIPLE-]g++[-MAJOR]`, if only one fits. This spares running it on every call.
    fn installed_with(program: &Path) -> Option<Self> {
        let real = fs::resolved(program);
        let (triple, major) = fs::name(&real).split_once("g++")?;
        let fits = |gcc: &Self| {
            ["", gcc.triple()].contains(&triple.trim_end_matches('-'))
                && ["", gcc.major()].contains(&major.trim_start_matches('-'))
        };
        let fitting = under_prefix(real.ancestors().nth(2)?).filter(fits);
        // A script may lead to any GCC.
        let is_usual = binary::is_elf(&real) && !Variable::GccPrefix.is_set();
        fitting.exactly_one().ok().filter(|_| is_usual)
    }
}

/// The GCC that the setting `HIPSHIM_GCC` names.
pub fn named(Chosen { value, source }: &Chosen<OsString>) -> Result<Gcc> {
    let named = Gcc(fs::absolute(value.as_ref()));
    let found = match env::which(value) {
        Some(program) => Vec::from_iter(Gcc::installed_with(&program).or_else(|| Gcc::used_by(Job::bare(program)))),
        None if named.is_usable() => vec![named],
        None => under_prefix(&named.0).collect(),
    };
    let refuse = |problem, remedy| {
        let cause = format!("{source} names {}, which {problem}", value.display());
        Error::new(cause, remedy)
    };
    if found.is_empty() {
        let problem = "is neither a g++ nor the prefix of a GCC";
        return Err(refuse(problem, "give the name or the path of a g++"));
    }
    let complete = found.into_iter().find(|gcc| gcc.headers().is_some());
    complete.ok_or_else(|| refuse("has no C++ headers", "install its g++, or name another GCC"))
}

/// The GCCs that the clang in a directory would find, its own choice first.
pub fn in_clangs_order(clang_directory: &Path) -> impl Iterator<Item = Gcc> + use<> {
    let toolsets = fs::newest_first(TOOLSETS.as_ref())
        .filter(|set| fs::name(set).contains("toolset-"))
        .map(|set| set.join("root/usr"));
    let own = clang_directory.parent().map(PathBuf::from);
    chain!(own, toolsets, ["/usr".into()]).flat_map(|prefix| under_prefix(&prefix))
}

pub fn headerless_default(clang_directory: &Path) -> Option<Headerless> {
    let mut all = in_clangs_order(clang_directory);
    Some(Headerless {
        gcc: all.next().filter(|gcc| gcc.headers().is_none())?,
        replacement: all.find(|gcc| gcc.headers().is_some()),
    })
}

/// The GCCs for this machine in a prefix, the newest first.
fn under_prefix(prefix: &Path) -> impl Iterator<Item = Gcc> + use<> {
    let mut triples = fs::entries(&prefix.join("lib/gcc"));
    if triples.is_empty() {
        triples = fs::entries(&prefix.join("lib64/gcc"));
    }
    triples.retain(|triple| {
        let has = |part: &str| fs::name(triple).contains(part);
        fs::name(triple).starts_with(ARCH) && has("linux") && !OTHER_SYSTEMS.into_iter().any(has)
    });
    let mut found = Vec::from_iter(triples.iter().flat_map(|triple| fs::entries(triple)));
    found.sort_by_key(|directory| std::cmp::Reverse(fs::numbers_in(fs::name(directory))));
    found.into_iter().map(Gcc).filter(Gcc::is_usable)
}
