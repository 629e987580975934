//! Chooses the compiler. PATH is never searched for clang, because Spack and caches put their
//! wrappers there.

use std::path::{Path, PathBuf};

use super::layout::{self, Layout};
use super::llvm::resource_dir_under;
use super::parts::bitcode_producer;
use super::roots::Roots;
use crate::flagset::{Switch, Table};
use crate::settings::{Chosen, Variable};
use base::error::{Error, Result};
use base::os::{env, fs};

/// A directory for `hipconfig -l`, and the programs to try for it in order.
type ClangDirectory = (Chosen<PathBuf>, Vec<PathBuf>);

/// Returns the clang directory and the compiler. If there is no compiler, the directory is where it
/// should have been.
pub fn find_clang(roots: &Roots, layout: &Layout, home: &Path, table: &Table) -> (Chosen<PathBuf>, Result<PathBuf>) {
    let drivers = if table.is_on(Switch::RunsCDriver) { ["clang", "clang++"] } else { ["clang++", "clang"] };
    let mut candidates = candidates(roots, *layout, drivers, table);
    // A shared root such as /usr does not count, since its bin has the system's default clang.
    let looks_beside_hip = table.is_on(Switch::ClangBesideHip) && !layout.is_shared();
    if looks_beside_hip && fs::exists(&home.join("bin/clang")) {
        let bin = Chosen::found(home.join("bin"), "clang is in the HIP root");
        candidates.insert(0, in_directory(bin, drivers, None));
    }

    let wrappers = Variable::SpackWrappers.paths();
    let own = env::executable_id();
    let mut tried = Vec::new();
    for (directory, programs) in &candidates {
        let is_here = |wrapper: &PathBuf| fs::same_file(wrapper, &directory.value);
        for program in programs {
            let note = match fs::id(program) {
                None => "",
                id if id == own => " (hipshim itself)",
                _ if wrappers.iter().any(is_here) => " (Spack's compiler wrapper)",
                _ => return (directory.clone(), Ok(program.clone())),
            };
            tried.push(format!("{}{note}", program.display()));
        }
    }
    let Chosen { value, source } = roots.clang_path.as_ref().unwrap_or(&roots.rocm);
    let remedy = match (&roots.clang_path, layout) {
        (Some(_), _) => format!("point {source} at the directory of ROCm's clang++, or remove it"),
        (None, Layout::Debian | Layout::Debian12) => {
            "install rocm-device-libs with the clang, lld and clang-tools of its version, or set HIP_CLANG_PATH".into()
        }
        (None, _) => "install ROCm's compiler, or set HIP_CLANG_PATH to the directory of its clang++".into(),
    };
    let root = value.display();
    let tried = tried.join(", ");
    let cause = format!("no compiler was found for {root} ({source}); tried {tried}");
    (candidates.swap_remove(0).0, Err(Error::new(cause, remedy)))
}

fn candidates(roots: &Roots, layout: Layout, drivers: [&str; 2], table: &Table) -> Vec<ClangDirectory> {
    if let Some(named) = &roots.clang_path {
        return vec![in_directory(named.clone(), drivers, None)];
    }
    let root = &roots.rocm.value;
    let under = |path: &str, amd_links: Option<&Path>| {
        let directory = Chosen::found(root.join(path), "in the ROCm root");
        in_directory(directory, drivers, amd_links)
    };
    match layout {
        Layout::Amd | Layout::Split => {
            let mut directories = ["llvm/bin", "lib/llvm/bin"];
            if table.is_on(Switch::LlvmUnderLib) {
                directories.reverse();
            }
            let present = directories.iter().find(|path| fs::is_dir(&root.join(path)));
            let llvm = under(present.unwrap_or(&directories[0]), Some(&root.join("bin")));
            vec![llvm, under("bin", None)]
        }
        Layout::Debian12 | Layout::Debian => match debian_candidates(root, layout, drivers) {
            none if none.is_empty() => vec![under("bin", None)],
            candidates => candidates,
        },
        Layout::Fedora => vec![under("lib64/rocm/llvm/bin", None), under("bin", None)],
        Layout::Conda => {
            let (bin, mut programs) = under("bin", None);
            let triple = format!("{}-conda-linux-gnu", std::env::consts::ARCH);
            // The name with the triple is the one that finds the environment's sysroot.
            programs.insert(1, root.join(format!("bin/{triple}-{}", drivers[0])));
            vec![(bin, programs)]
        }
    }
}

/// Prefers `amdclang++` to `clang++`. `amd_links` is another directory that may have the former.
fn in_directory(directory: Chosen<PathBuf>, drivers: [&str; 2], amd_links: Option<&Path>) -> ClangDirectory {
    let mut programs = Vec::new();
    for driver in drivers {
        let amd = format!("amd{driver}");
        programs.push(directory.value.join(&amd));
        programs.extend(amd_links.map(|links| links.join(&amd)));
        programs.push(directory.value.join(driver));
    }
    (directory, programs)
}

/// Several clangs may be installed, and only the one that the device libraries were built for works.
fn debian_candidates(root: &Path, layout: Layout, drivers: [&str; 2]) -> Vec<ClangDirectory> {
    let mut matching = Vec::new();
    if layout == Layout::Debian12 {
        let producer = bitcode_producer(&layout::multiarch_lib(root).join("amdgcn/bitcode"));
        matching.extend(producer.map(|major| (major, root.join(format!("lib/llvm-{major}")))));
    } else {
        matching = layout::debian_llvms(root);
        matching.retain(|(_, llvm)| resource_dir_under(llvm, "amdgcn/bitcode").is_some());
    }
    let (llvms, reason) = if matching.is_empty() {
        (layout::debian_llvms(root), "the newest clang")
    } else {
        (matching, "the clang of the device libraries")
    };
    let candidate = |(major, llvm): (u32, PathBuf)| {
        let bin = llvm.join("bin");
        let names = |driver| [bin.join(driver), root.join(format!("bin/{driver}-{major}"))];
        let programs = drivers.map(names).concat();
        (Chosen::found(bin, reason), programs)
    };
    llvms.into_iter().map(candidate).collect()
}

pub fn cuda_root() -> Chosen<PathBuf> {
    let default = Path::new("/usr/local/cuda");
    if let Some(root) = Variable::CudaPath.path() {
        Variable::CudaPath.set_to(root)
    } else if !fs::exists(&default.join("bin/nvcc"))
        && let Some(nvcc) = env::which("nvcc")
        && let Some(root) = nvcc.ancestors().nth(2)
    {
        Chosen::found(root.into(), "nvcc is on PATH")
    } else {
        Chosen::found(default.into(), "CUDA's default place")
    }
}

pub fn find_nvcc() -> Result<Chosen<PathBuf>> {
    let nvcc = cuda_root().map(|root| root.join("bin/nvcc"));
    if fs::exists(&nvcc.value) {
        return Ok(nvcc);
    }
    let path = nvcc.value.display();
    let source = nvcc.source;
    Err(Error::new(
        format!("the NVIDIA platform needs nvcc, and there is no {path} ({source})"),
        "set CUDA_PATH to a CUDA toolkit, or set HIP_PLATFORM=amd",
    ))
}
