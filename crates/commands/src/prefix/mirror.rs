//! Chooses the links that make a prefix look like the real root.

use std::path::{Path, PathBuf};

use itertools::chain;

use super::files::CMAKE_SETTINGS;
use super::tree::{Content, Tree};
use base::os::fs;
use wrapper::install::marker::PREFIX_FILE;
use wrapper::install::{Install, version};

/// FindHIP's link step, and CMake's module scanner. `hipshim` stands in for both.
pub const LINKER_HELPER: &str = "hipcc_cmake_linker_helper";
pub const SCANNER: &str = "clang-scan-deps";

/// The names of ROCm's files start with one of these, after any `lib`.
const ROCM_NAMES: [&str; 9] = ["hip", "roc", "amd", "hsa", "rccl", "miopen", "migraphx", "thrust", "half"];
const AMDS_PROGRAMS: [&str; 2] = ["hipcc", "hipconfig"];
const LLVM_TOOLS: [&str; 3] = ["llvm-ar", "llvm-ranlib", SCANNER];

pub fn of(install: &Install) -> Tree {
    let mut tree = Tree::default();
    let rocm = &install.roots.rocm.value;
    let hip = &install.roots.hip.value;
    let libraries = install.layout.library_dir(rocm);
    let libraries = libraries.strip_prefix(rocm).unwrap_or(Path::new("lib"));
    if hip != rocm {
        link_all(&mut tree, hip);
    }
    if install.layout.is_shared() {
        link_rocms_share(&mut tree, rocm, libraries);
    } else {
        link_all(&mut tree, rocm);
    }
    relocate_cmake_packages(&mut tree, libraries);

    if install.clang.is_ok()
        && let Some(llvm) = install.clang_dir.value.parent()
    {
        for place in ["llvm", "lib/llvm"] {
            tree.offer(Path::new(place).join("bin"), &install.clang_dir.value, 0);
            tree.offer(Path::new(place).join("lib"), &llvm.join("lib"), 0);
        }
    }
    if let Some(libs) = install.device_libs() {
        tree.offer("amdgcn/bitcode".into(), &libs.directory, 0);
    }
    for location in version::LOCATIONS {
        tree.offer(location.into(), &install.roots.version.file, 0);
    }
    replace_programs(&mut tree, install);
    tree
}

fn link_all(tree: &mut Tree, root: &Path) {
    for entry in fs::entries(root) {
        if fs::name(&entry) != PREFIX_FILE {
            tree.offer(entry.file_name().unwrap_or_default().into(), &entry, 2);
        }
    }
}

/// Links only ROCm's own files of a root such as /usr. A second name for all of /usr/include would break
/// `#include_next`, and one for /usr/bin would reorder PATH.
fn link_rocms_share(tree: &mut Tree, root: &Path, libraries: &Path) {
    let is_rocms = |entry: &PathBuf| {
        let name = fs::name(entry).to_ascii_lowercase();
        let name = name.strip_prefix("lib").unwrap_or(&name);
        ROCM_NAMES.iter().any(|start| name.starts_with(start))
    };
    let cmake = libraries.join("cmake");
    let usual = ["bin", "include", "share", "share/cmake", "lib/cmake"].map(Path::new);
    let same = chain(usual, [libraries, &cmake]).map(|directory| (directory, directory));
    // Makefiles look only in lib, and a CMake project that has only the HIP language only in lib/cmake.
    let as_in_amds = [(libraries, "lib".as_ref()), (&cmake, "lib/cmake".as_ref())];
    for (from, to) in chain(same, as_in_amds) {
        for entry in fs::entries(&root.join(from)).into_iter().filter(is_rocms) {
            tree.offer(to.join(entry.file_name().unwrap_or_default()), &entry, 0);
        }
    }
}

fn relocate_cmake_packages(tree: &mut Tree, libraries: &Path) {
    // HIP's packages take the real root for theirs if their own path resolves to the one there. The
    // prefix therefore has copies, each with a first line that brings in the site's settings.
    for package in ["hip", "hip-lang"] {
        let directory = libraries.join("cmake").join(package);
        tree.open(&directory);
        let config = directory.join(format!("{package}-config.cmake"));
        let Some(Content::Link(original)) = tree.0.get(&config) else {
            continue;
        };
        let Ok(original) = fs::map(original) else {
            continue;
        };
        let up = "../".repeat(directory.components().count());
        let settings = format!("${{CMAKE_CURRENT_LIST_DIR}}/{up}{CMAKE_SETTINGS}");
        let name = package.replace('-', "_");
        let start = format!("include(\"{settings}\")\nhipshim_before_{name}_package()\n");
        tree.set(config, Content::File([start.as_bytes(), &original].concat()));
    }
    // CMake 3.25 looks for this one only in lib/cmake, and it counts its root in levels from its usual place.
    let language = Path::new("cmake/hip-lang/hip-lang-config.cmake");
    let usual = libraries.join(language);
    if libraries != Path::new("lib") && tree.0.contains_key(&usual) {
        let forward = format!("include(\"${{CMAKE_CURRENT_LIST_DIR}}/../../../{}\")\n", usual.display());
        tree.set(Path::new("lib").join(language), Content::File(forward.into()));
    }
}

fn replace_programs(tree: &mut Tree, install: &Install) {
    tree.open(Path::new("bin"));
    let has_old_bin = fs::is_dir(&install.roots.rocm.value.join("hip/bin"));
    if has_old_bin {
        tree.open(Path::new("hip/bin"));
    }
    let is_amds = |path: &Path| AMDS_PROGRAMS.contains(&fs::name(path).split('.').next().unwrap_or_default());
    tree.0.retain(|path, _| !(is_amds(path) && path.parent().is_some_and(|parent| parent.ends_with("bin"))));
    let mut link = |path: String, target: PathBuf| tree.set(path.into(), Content::Link(target));
    link(format!("bin/{LINKER_HELPER}"), "hipshim".into());
    for name in chain(AMDS_PROGRAMS, [LINKER_HELPER]).filter(|_| has_old_bin) {
        link(format!("hip/bin/{name}"), Path::new("../../bin").join(name));
    }
    for name in LLVM_TOOLS {
        let Some(tool) = install.llvm.tool(name).map(|tool| fs::absolute(&tool)) else {
            continue;
        };
        link(format!("bin/{name}"), tool.clone());
        // CMake asks for NAME-MAJOR everywhere, PATH included, before it asks for NAME.
        if let Some(major) = install.llvm.major() {
            let target = if name == SCANNER { "hipshim".into() } else { tool };
            link(format!("bin/{name}-{major}"), target);
        }
    }
}
