//! The triples of GPU jobs. From clang 24 on, the architecture is `amdgpu` with the GPU's version after it.

use std::ffi::OsStr;

use base::text;

const OLD_ARCHITECTURE: &str = "amdgcn";
const NEW_ARCHITECTURE: &str = "amdgpu";

pub fn is_gpu_triple(triple: &OsStr) -> bool {
    text::starts_with_any(triple, &[OLD_ARCHITECTURE, NEW_ARCHITECTURE, "spirv"])
}

/// The runtime looks for the old architecture, so the IDs in a bundle keep it.
pub fn in_bundle(triple: &str) -> String {
    match triple.split_once('-') {
        Some((architecture, rest)) if architecture.starts_with(NEW_ARCHITECTURE) => {
            format!("{OLD_ARCHITECTURE}-{rest}")
        }
        _ => triple.into(),
    }
}

/// A version that lacks its last digit, or both, stands for a generic target.
pub fn gpu_in(triple: &str) -> Option<String> {
    let version = triple.split('-').next()?.strip_prefix(NEW_ARCHITECTURE)?;
    match version.split_once('.') {
        Some((major, minor)) if minor.len() == 1 => Some(format!("gfx{major}-{minor}-generic")),
        Some((major, rest)) => Some(format!("gfx{major}{rest}")),
        None if version.is_empty() => None,
        None => Some(format!("gfx{version}-generic")),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_triple_names_its_gpu() {
        for (version, gpu) in
            [("9.0a", "gfx90a"), ("10.30", "gfx1030"), ("10.3", "gfx10-3-generic"), ("9", "gfx9-generic")]
        {
            let triple = format!("amdgpu{version}-amd-amdhsa");
            assert_eq!(super::gpu_in(&triple).unwrap(), gpu);
            assert_eq!(super::in_bundle(&triple), "amdgcn-amd-amdhsa");
        }
        assert_eq!(super::gpu_in("amdgpu-amd-amdhsa"), None);
    }
}
