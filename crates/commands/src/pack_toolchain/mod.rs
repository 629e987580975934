//! `hipshim pack-toolchain` makes the archive from which an sccache-dist server runs HIP compiles.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Component, Path, PathBuf};

use flate2::{Compression, write::GzEncoder};
use itertools::{Itertools, chain};

use base::error::{Error, Result};
use base::os::{fs, output, process, write};
use base::text;
use wrapper::args::{Argument, Arguments, OptionKind};
use wrapper::install::{ClangConfig, Install};
use wrapper::session::Session;
use wrapper::settings::Variable;

/// What clang starts to turn GPU code into an object.
const REQUIRED_TOOLS: [&str; 2] = ["clang-offload-bundler", "lld"];
const OPTIONAL_TOOLS: &str = "clang clang++ amdllvm llvm-offload-binary ld.lld llvm-objcopy llvm-mc llvm-link \
    clang-offload-packager clang-linker-wrapper";
const MAX_LINKS_IN_A_PATH: usize = 40;

#[derive(clap::Args)]
pub struct Options {
    /// The archive to write [default: hip-toolchain.tar.gz]
    #[arg(conflicts_with = "output")]
    archive: Option<PathBuf>,
    /// The same, as an option
    #[arg(short, long, value_name = "ARCHIVE")]
    output: Option<PathBuf>,
}

pub fn run(options: Options) -> Result<()> {
    let archive = options.archive.or(options.output);
    let archive = absolute(&archive.unwrap_or("hip-toolchain.tar.gz".into()))?;
    let install = Session::current()?.install;
    let compiler = absolute(&install.clang.clone()?)?;

    let mut entry = toml_edit::Table::new();
    entry["type"] = toml_edit::value("path_override");
    for (key, path) in
        [("compiler_executable", &compiler), ("archive", &archive), ("archive_compiler_executable", &compiler)]
    {
        entry[key] = toml_edit::value(text::utf8(path.as_os_str(), "TOML")?);
    }

    let mut members = BTreeSet::new();
    // The server's clang gets the client's TMPDIR, and needs it to exist.
    let temporary = chain(Variable::TemporaryDirectory.path(), ["/tmp".into()]);
    let temporary = temporary.filter(|directory| fs::is_dir(directory));
    for path in chain(needed_files(&install, &compiler)?, temporary) {
        add_with_links(&absolute(&path)?, &mut members);
    }
    write::replace_with(&archive, |file| pack(&members, file)).map_err(Error::file("write", &archive))?;
    output::stderr(format!("hipshim: packed {} files and links into {}\n", members.len(), archive.display()));
    output::stdout(format!("# For sccache's config file on each client\n[[dist.toolchains]]\n{entry}"))
}

fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(Error::file("resolve", path))
}

fn needed_files(install: &Install, compiler: &Path) -> Result<Vec<PathBuf>> {
    let llvm = &install.llvm;
    let roots = &install.roots;
    let mut programs = chain([compiler.to_owned()], llvm.real_clang()).collect_vec();
    for name in REQUIRED_TOOLS {
        programs.push(llvm.tool(name).ok_or(Error::new(
            format!("there is no {name} in {}", install.clang_dir.value.display()),
            "install the lld and clang tools that belong to this clang",
        ))?);
    }
    programs.extend(OPTIONAL_TOOLS.split(' ').filter_map(|name| llvm.tool(name)));
    let config = ClangConfig::read(llvm, &[]);
    let mut files = bitcode(install, &config.arguments);
    if files.is_empty() {
        let remedy = "install rocm-device-libs, or set DEVICE_LIB_PATH";
        return Err(Error::new("no device libraries were found", remedy));
    }
    // clang takes a directory for a ROCm only if the version file and the main header are there.
    files.push(roots.version.file.clone());
    files.push(roots.hip.value.join("include/hip/hip_runtime.h"));
    files.push("/etc/ld.so.cache".into());
    files.extend(programs.iter().flat_map(|program| process::shared_libraries(program)));
    files.extend(chain(programs, config.files));
    files.retain(|file| fs::is_file(file));
    Ok(files)
}

/// Adds a file under its real path, with every link and directory on the way there, so that the
/// same name works on the server.
fn add_with_links(path: &Path, members: &mut BTreeSet<PathBuf>) {
    let mut remaining = path.to_owned();
    let mut reached = PathBuf::new();
    for _ in 0..MAX_LINKS_IN_A_PATH {
        let mut components = remaining.components();
        let link = components.by_ref().find_map(|component| {
            if component == Component::ParentDir {
                reached.pop();
                return None;
            }
            reached.push(component);
            if reached.parent().is_some() {
                members.insert(reached.components().collect());
            }
            fs::link_target(&reached)
        });
        let Some(target) = link else { return };
        reached.pop();
        remaining = target.join(components.as_path());
    }
}

fn pack(members: &BTreeSet<PathBuf>, file: &mut File) -> io::Result<()> {
    let mut archive = tar::Builder::new(GzEncoder::new(BufWriter::new(file), Compression::fast()));
    archive.follow_symlinks(false);
    // sccache names a toolchain by the archive's hash, so the same files must give the same bytes.
    archive.mode(tar::HeaderMode::Deterministic);
    for member in members {
        archive.append_path_with_name(member, member.strip_prefix("/").unwrap_or(member))?;
    }
    archive.into_inner()?.finish()?.flush()
}

/// The device libraries in every place where clang may look. `config` has the arguments of its config files.
fn bitcode(install: &Install, config: &[Argument]) -> Vec<PathBuf> {
    let mut roots = config.paths(OptionKind::RocmPath);
    roots.push(install.roots.rocm.value.clone());
    let resources = install.llvm.resource_dir().into_iter();
    roots.extend(resources.flat_map(|directory| [directory.to_owned(), directory.join("lib")]));

    let mut directories = config.paths(OptionKind::BitcodeDirectory);
    directories.extend(Variable::HipDeviceLibPath.paths());
    directories.extend(install.device_libs().map(|libs| libs.directory.clone()));
    directories.extend(roots.iter().map(|root| root.join("amdgcn/bitcode")));
    let named = config.iter().map(|argument| PathBuf::from(argument.value()));
    let found = directories.iter().flat_map(|directory| fs::entries(directory));
    Vec::from_iter(chain(found, named).filter(|path| fs::has_extension(path, "bc")))
}
