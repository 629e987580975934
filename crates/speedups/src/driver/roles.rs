//! The roles of the arguments in listed jobs, from `flagsets/clang/jobs.toml` and from the site's flagset.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};

use super::{Role, Tool};
use base::os::{fs, string};
use base::text;
use bstr::ByteSlice;
use wrapper::args::lookup::{self, Form, OptionRow};
use wrapper::flagset::site::Flagset;
use wrapper::flagset::{ArgForm, ArgReader, Layer, builtin};

/// The languages whose compiles a speed-up may change.
pub const LANGUAGES: [&str; 3] = ["c", "c++", "hip"];

/// The back end may warn of any other feature of a GPU, even for a file with no GPU code.
pub(super) const GPU_FEATURES: [&str; 5] = ["xnack", "sramecc", "wavefrontsize32", "wavefrontsize64", "cumode"];

/// A process works for one site.
static SITE: OnceLock<Vec<&'static Layer>> = OnceLock::new();

type Roles = LazyLock<Vec<OptionRow<Role>>>;

static OF_COMPILER: Roles = Roles::new(|| table(&[ArgReader::Compiler]));
static OF_OTHER_TOOLS: Roles = Roles::new(|| table(&[ArgReader::Linker]));
pub static OF_LLVM: Roles = Roles::new(|| table(&[ArgReader::Llvm]));
/// What the linker wrapper passes on is spelled as for the driver or the linker.
pub static OF_DEVICE_TOOLS: Roles =
    Roles::new(|| table(&[ArgReader::DeviceDriver, ArgReader::Linker, ArgReader::Compiler]));

pub fn of_tool(tool: Tool) -> &'static [OptionRow<Role>] {
    if tool.is_compiler() { &OF_COMPILER } else { &OF_OTHER_TOOLS }
}

/// LLVM takes one dash or two, and the table has one.
pub(super) fn as_llvm_reads(arg: &OsStr) -> &OsStr {
    text::strip_prefix(arg, "-").filter(|rest| text::starts_with(rest, "-")).unwrap_or(arg)
}

/// A triple and a `=` may come before an option that the linker wrapper passes on.
pub(super) fn without_triple(value: &OsStr) -> &OsStr {
    match text::bytes(value).find("=-") {
        Some(end) if !text::starts_with(value, "-") => string::borrowed(&text::bytes(value)[end + 1..]),
        _ => value,
    }
}

/// This must come before the first job is read.
pub fn add_site(flagset: &Flagset) {
    SITE.get_or_init(|| flagset.files.clone());
}

/// The flagset that another of our processes must load in order to know the same arguments.
pub fn site_file() -> Option<PathBuf> {
    let files = SITE.get()?;
    let last = files.last().filter(|_| files.iter().any(|file| !file.words.is_empty()))?;
    Some(fs::absolute(last.name.as_ref()))
}

/// Of two rows for one name, the site's wins, and then that of the earlier reader.
fn table(readers: &[ArgReader]) -> Vec<OptionRow<Role>> {
    let of_site = SITE.get().into_iter().flatten().rev().flat_map(|file| file.words);
    let groups = Vec::from_iter(of_site.chain(builtin::JOB_WORDS));
    let mut rows = Vec::new();
    for reader in readers {
        for group in groups.iter().filter(|group| group.of == *reader) {
            let form = match group.form {
                ArgForm::Flag => Form::Flag,
                ArgForm::Joined => Form::Joined,
                ArgForm::Separate => Form::Separate(1),
                ArgForm::JoinedOrSeparate => Form::JoinedOrSeparate,
            };
            rows.extend(group.names.iter().map(|name| (group.role, form, *name)));
        }
    }
    lookup::table(&[&rows])
}
