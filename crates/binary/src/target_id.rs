//! GPU target IDs, such as `gfx90a:sramecc+:xnack-`, and which code runs on which GPU.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;

use itertools::Itertools;

/// The target whose code is SPIR-V, which the runtime compiles for any GPU when a program loads.
pub const SPIRV: &str = "amdgcnspirv";

/// A target whose code runs on a whole family of GPUs.
pub struct Generic {
    pub name: &'static str,
    /// The first ROCm whose runtime loads its code.
    pub first_rocm: &'static str,
    members: &'static str,
}

/// The families are from LLVM's guide to its AMDGPU back end. The releases after 6.4 are inferred from when
/// the compiler and the runtime gained each target.
#[rustfmt::skip]
pub const GENERIC: [Generic; 9] = [
    Generic { name: "gfx9-generic", first_rocm: "6.4", members: "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c" },
    Generic { name: "gfx9-4-generic", first_rocm: "6.4", members: "gfx940 gfx941 gfx942 gfx950" },
    Generic { name: "gfx10-1-generic", first_rocm: "6.4", members: "gfx1010 gfx1011 gfx1012 gfx1013" },
    Generic { name: "gfx10-3-generic", first_rocm: "6.4", members: "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036" },
    Generic { name: "gfx11-generic", first_rocm: "6.4", members: "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx1154" },
    Generic { name: "gfx11-7-generic", first_rocm: "10.0", members: "gfx1170 gfx1171 gfx1172" },
    Generic { name: "gfx12-generic", first_rocm: "6.4", members: "gfx1200 gfx1201" },
    Generic { name: "gfx12-5-generic", first_rocm: "7.14", members: "gfx1250 gfx1251" },
    Generic { name: "gfx13-generic", first_rocm: "10.0", members: "gfx1310" },
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TargetId {
    pub processor: String,
    /// Code that does not name a feature works whether it is on or off.
    pub features: BTreeMap<String, bool>,
}

impl TargetId {
    /// This fails if a feature does not end in `+` or `-`.
    pub fn parse(text: &str) -> Option<Self> {
        let lower = text.trim().to_ascii_lowercase();
        let mut parts = lower.split(':');
        let processor = parts.next().filter(|name| !name.is_empty())?.to_owned();
        let feature = |part: &str| Some((part.strip_suffix(['+', '-'])?.into(), part.ends_with('+')));
        Some(Self { processor, features: parts.map(feature).collect::<Option<_>>()? })
    }

    /// Those of some names that are target IDs.
    pub fn parse_all<'a>(names: impl IntoIterator<Item = &'a OsString>) -> Vec<Self> {
        let texts = names.into_iter().filter_map(|name| name.to_str());
        texts.filter_map(Self::parse).collect()
    }

    /// Whether finished code for this target runs on a GPU. A feature whose state on the GPU is not
    /// known does not count against the code.
    pub fn runs_on(&self, gpu: &Self) -> bool {
        let agrees = |(name, is_on): (&String, &bool)| gpu.features.get(name).is_none_or(|state| state == is_on);
        let family = gpu.generic().map_or(SPIRV, |generic| generic.name);
        let covers = [&gpu.processor, family, SPIRV].contains(&&*self.processor);
        covers && self.features.iter().all(agrees)
    }

    /// Whether clang takes unlinked code for this target when it links for another.
    pub fn links_into(&self, linked: &Self) -> bool {
        let agrees = |(name, is_on)| linked.features.get(name) == Some(is_on);
        self.processor == linked.processor && self.features.iter().all(agrees)
    }

    /// The generic target that covers this GPU.
    pub fn generic(&self) -> Option<&'static Generic> {
        let has_it = |generic: &&Generic| generic.members.split(' ').contains(&&*self.processor);
        GENERIC.iter().find(has_it)
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.processor)?;
        self.features
            .iter()
            .try_for_each(|(name, is_on)| write!(formatter, ":{name}{}", if *is_on { '+' } else { '-' }))
    }
}

#[cfg(test)]
mod tests {
    use super::TargetId;

    #[test]
    fn code_runs_where_its_processor_and_its_features_fit() {
        for (code, gpu, runs) in [
            ("gfx90a", "gfx90a:xnack+", true),
            ("gfx90a:xnack-", "GFX90A:sramecc+:xnack-", true),
            ("gfx90a:xnack-", "gfx90a:xnack+", false),
            ("gfx90a:sramecc-", "gfx90a:sramecc+", false),
            ("gfx906", "gfx90a", false),
            ("gfx11-generic", "gfx1151", true),
            ("gfx11-generic", "gfx1154", true),
            ("gfx11-generic", "gfx1170", false),
            ("gfx11-7-generic", "gfx1172", true),
            ("gfx13-generic", "gfx1310", true),
            ("gfx9-generic", "gfx90a", false),
            ("gfx1100", "gfx11-generic", false),
            ("amdgcnspirv", "gfx9999", true),
        ] {
            assert_eq!(TargetId::parse(code).unwrap().runs_on(&TargetId::parse(gpu).unwrap()), runs, "{code} on {gpu}");
        }
    }
}
