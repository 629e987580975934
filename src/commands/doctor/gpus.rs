//! Checks the targets against this machine's GPUs, the compiler and the device libraries.

use std::path::Path;

use super::Findings;
use crate::args::OFFLOAD_ARCH;
use crate::binary::target_id::{GENERIC, Generic, SPIRV, TargetId};
use crate::commands::report::installation::targets_row;
use crate::error::Result;
use crate::install::gpus;
use crate::listing::Listing;
use crate::os::fs;
use crate::session::{Invocation, Session};

/// For newer GPUs, a ROCm release whose compiler and device libraries have them.
const SUPPORTED_BY: [(&[&str], &str); 4] = [
    (&["gfx1100", "gfx1101", "gfx1102"], "5.7"),
    (&["gfx942"], "6.0"),
    (&["gfx1150", "gfx1151", "gfx1200", "gfx1201"], "6.4"),
    (&["gfx950"], "7.0"),
];

impl Findings {
    pub(super) fn check_targets(&mut self, session: &Session, compiler: &Path) -> Result<()> {
        let command = session.command(Invocation::here(
            ["-x", "hip", "-c", fs::EMPTY_FILE].map(Into::into).into(),
        )?)?;
        let Some(chosen) = &command.plan.targets else {
            return Ok(());
        };
        self.found.push(targets_row(&chosen.names, &chosen.source));
        if chosen.names.is_empty() {
            self.warn("no GPU was found; name one with --offload-arch or HCC_AMDGPU_TARGET, or builds are for clang's default");
        }
        let (source, gpus) = (&chosen.source, gpus::with_features()?);
        let targets = Vec::from_iter(
            chosen
                .names
                .iter()
                .filter_map(|name| TargetId::parse(name.to_str()?)),
        );
        for gpu in gpus
            .iter()
            .filter(|gpu| !targets.iter().any(|target| target.runs_on(gpu)))
        {
            let name = &gpu.processor;
            self.warn(&format!("this machine has a {name}, on which code for the targets from {source} does not run; add {name} there"));
        }
        for target in &targets {
            let Some(lacking) = lacking_support(target, session, compiler)? else {
                continue;
            };
            let name = target.processor.as_str();
            let of_gpu = SUPPORTED_BY.iter().find(|(names, _)| names.contains(&name));
            let of_generic = GENERIC.iter().find(|generic| generic.name == name);
            let release = of_gpu
                .map(|(_, release)| *release)
                .or(of_generic.map(|generic| generic.first_rocm));
            let mut remedy = release.map_or("use a newer ROCm".into(), |release| {
                format!("use ROCm {release} or later")
            });
            match target.generic() {
                Some(Generic {
                    name, first_rocm, ..
                }) => {
                    remedy += &format!(
                        ", or build for the generic target {name}, which needs ROCm {first_rocm}"
                    )
                }
                None if release.is_none() && source.is_set_by_user() => {
                    remedy = format!("correct {source}, or if the name is right, {remedy}")
                }
                None => {}
            }
            self.fail(
                format!("{lacking} {target}, which comes from {source}"),
                remedy,
            );
        }
        Ok(())
    }
}

/// The part of the installation that does not know a target, as the start of a sentence.
fn lacking_support(
    target: &TargetId,
    session: &Session,
    compiler: &Path,
) -> Result<Option<&'static str>> {
    let listing =
        Listing::of_empty_source(compiler, Some(format!("{OFFLOAD_ARCH}{target}").into()));
    let error = listing.ok().and_then(|listing| listing.error());
    if error.is_some_and(|error| error.contains(&target.processor)) {
        return Ok(Some("the compiler does not know the target"));
    }
    // Newer device libraries have no file for each GPU at all.
    let files = session
        .install
        .device_libs()
        .map(|libs| fs::entries(&libs.directory))
        .unwrap_or_default();
    let known = Vec::from_iter(files.iter().filter_map(|file| {
        fs::name(file)
            .strip_prefix("oclc_isa_version_")?
            .strip_suffix(".bc")
    }));
    let is_missing = !known.is_empty()
        && target.processor != SPIRV
        && !known.contains(&target.processor.trim_start_matches("gfx"));
    Ok(is_missing.then_some("the device libraries do not know the target"))
}
