//! Chooses the compiler. PATH is never searched for clang, because Spack and caches put their
//! wrappers there.

use std::path::{Path, PathBuf};

use super::layout::{self, Layout};
use super::llvm::resource_dir_under;
use super::parts::bitcode_producer;
use super::roots::Roots;
use crate::error::{Error, Result};
use crate::flagset::{Switch, Table};
use crate::os::{env, fs};
use crate::settings::{Chosen, Variable};

/// A directory for `hipconfig -l`, and the programs to try for it in order.
struct Candidate {
    directory: Chosen<PathBuf>,
    programs: Vec<PathBuf>,
}

/// Returns the clang directory and the compiler. If there is no compiler, the directory is where it
/// should have been.
pub fn find_clang(
    roots: &Roots,
    layout: &Layout,
    home: &Path,
    table: &Table,
) -> (Chosen<PathBuf>, Result<PathBuf>) {
    let drivers = if table.is_on(Switch::RunsCDriver) {
        ["clang", "clang++"]
    } else {
        ["clang++", "clang"]
    };
    let mut candidates = candidates(roots, *layout, drivers, table);
    // A shared root such as /usr does not count, since its bin has the system's default clang.
    if table.is_on(Switch::ClangBesideHip)
        && !layout.is_shared()
        && fs::exists(&home.join("bin/clang"))
    {
        candidates.insert(
            0,
            in_directory(
                Chosen::found(home.join("bin"), "clang is in the HIP root"),
                drivers,
                None,
            ),
        );
    }
    let wrappers = Variable::SpackWrappers.paths();
    let own = env::executable_id();
    let mut tried = Vec::new();
    for Candidate {
        directory,
        programs,
    } in &candidates
    {
        let is_spacks = wrappers
            .iter()
            .any(|wrapper| fs::same_file(wrapper, &directory.value));
        for program in programs {
            let note = match fs::id(program) {
                None => "",
                id if id == own => " (hipshim itself)",
                _ if is_spacks => " (Spack's compiler wrapper)",
                _ => return (directory.clone(), Ok(program.clone())),
            };
            tried.push(format!("{}{note}", program.display()));
        }
    }
    let Chosen {
        value: root,
        source,
    } = roots.clang_path.as_ref().unwrap_or(&roots.rocm);
    let remedy = match (&roots.clang_path, layout) {
        (Some(_), _) => format!("point {source} at the directory of ROCm's clang++, or remove it"),
        (None, Layout::Debian | Layout::Debian12) => {
            "install rocm-device-libs with the clang, lld and clang-tools of its version, or set HIP_CLANG_PATH".into()
        }
        (None, _) => "install ROCm's compiler, or set HIP_CLANG_PATH to the directory of its clang++".into(),
    };
    let cause = format!(
        "no compiler was found for {} ({source}); tried {}",
        root.display(),
        tried.join(", ")
    );
    (
        candidates.swap_remove(0).directory,
        Err(Error::new(cause, remedy)),
    )
}

fn candidates(roots: &Roots, layout: Layout, drivers: [&str; 2], table: &Table) -> Vec<Candidate> {
    if let Some(named) = &roots.clang_path {
        return vec![in_directory(named.clone(), drivers, None)];
    }
    let root = &roots.rocm.value;
    let under = |path, amd_links| {
        in_directory(
            Chosen::found(root.join(path), "in the ROCm root"),
            drivers,
            amd_links,
        )
    };
    match layout {
        Layout::Amd | Layout::Split => {
            let mut directories = ["llvm/bin", "lib/llvm/bin"];
            if table.is_on(Switch::LlvmUnderLib) {
                directories.reverse();
            }
            let bin = root.join("bin");
            let present = directories
                .into_iter()
                .find(|path| fs::is_dir(&root.join(path)));
            vec![
                under(present.unwrap_or(directories[0]), Some(&bin)),
                under("bin", None),
            ]
        }
        Layout::Debian12 | Layout::Debian => debian_candidates(root, layout, drivers),
        Layout::Fedora => vec![under("lib64/rocm/llvm/bin", None), under("bin", None)],
        Layout::Conda => {
            let mut bin = under("bin", None);
            let triple = format!("{}-conda-linux-gnu", std::env::consts::ARCH);
            // The name with the triple is the one that finds the environment's sysroot.
            bin.programs
                .insert(1, root.join(format!("bin/{triple}-{}", drivers[0])));
            vec![bin]
        }
    }
}

/// Prefers `amdclang++` to `clang++`. `amd_links` is another directory that may have the former.
fn in_directory(
    directory: Chosen<PathBuf>,
    drivers: [&str; 2],
    amd_links: Option<&Path>,
) -> Candidate {
    let mut programs = Vec::new();
    for driver in drivers {
        let amd = format!("amd{driver}");
        programs.push(directory.value.join(&amd));
        programs.extend(amd_links.map(|links| links.join(&amd)));
        programs.push(directory.value.join(driver));
    }
    Candidate {
        directory,
        programs,
    }
}

/// Several clangs may be installed, and only the one that the device libraries were built for works.
fn debian_candidates(root: &Path, layout: Layout, drivers: [&str; 2]) -> Vec<Candidate> {
    let matching: Vec<_> = if layout == Layout::Debian12 {
        let producer = bitcode_producer(&layout::multiarch_lib(root).join("amdgcn/bitcode"));
        producer
            .map(|major| (major, root.join(format!("lib/llvm-{major}"))))
            .into_iter()
            .collect()
    } else {
        let has_bitcode = |llvm: &Path| resource_dir_under(llvm, "amdgcn/bitcode").is_some();
        layout::debian_llvms(root)
            .into_iter()
            .filter(|(_, llvm)| has_bitcode(llvm))
            .collect()
    };
    let (llvms, reason) = match matching.is_empty() {
        true => (layout::debian_llvms(root), "the newest clang"),
        false => (matching, "the clang of the device libraries"),
    };
    let candidate = |(major, llvm): (u32, PathBuf)| Candidate {
        programs: drivers
            .iter()
            .flat_map(|d| {
                [
                    llvm.join("bin").join(d),
                    root.join(format!("bin/{d}-{major}")),
                ]
            })
            .collect(),
        directory: Chosen::found(llvm.join("bin"), reason),
    };
    let mut candidates: Vec<_> = llvms.into_iter().map(candidate).collect();
    if candidates.is_empty() {
        candidates.push(in_directory(
            Chosen::found(root.join("bin"), "in the ROCm root"),
            drivers,
            None,
        ));
    }
    candidates
}

pub fn cuda_root() -> Chosen<PathBuf> {
    if let Some(value) = Variable::CudaPath.path() {
        return Chosen {
            value,
            source: Variable::CudaPath.source(),
        };
    }
    let default = Path::new("/usr/local/cuda");
    let on_path = || Some(env::which("nvcc")?.parent()?.parent()?.to_owned());
    match (!fs::exists(&default.join("bin/nvcc")))
        .then(on_path)
        .flatten()
    {
        Some(root) => Chosen::found(root, "nvcc is on PATH"),
        None => Chosen::found(default.into(), "CUDA's default place"),
    }
}

pub fn find_nvcc() -> Result<Chosen<PathBuf>> {
    let nvcc = cuda_root().map(|root| root.join("bin/nvcc"));
    if fs::exists(&nvcc.value) {
        return Ok(nvcc);
    }
    let cause = format!(
        "the NVIDIA platform needs nvcc, and there is no {} ({})",
        nvcc.value.display(),
        nvcc.source
    );
    Err(Error::new(
        cause,
        "set CUDA_PATH to a CUDA toolkit, or set HIP_PLATFORM=amd",
    ))
}
