//! Checks the targets against this machine's GPUs, the compiler and the device libraries.

use std::path::Path;

use super::Findings;
use crate::report::installation::targets_row;
use base::error::Result;
use base::os::fs;
use binary::target_id::{GENERIC, SPIRV, TargetId};
use speedups::driver::DriverJobs;
use wrapper::args::OFFLOAD_ARCH;
use wrapper::install::gpus;
use wrapper::session::Session;
use wrapper::settings::Source;

/// For newer GPUs, a ROCm release whose compiler and device libraries have them.
const SUPPORTED_BY: [(&[&str], &str); 4] = [
    (&["gfx1100", "gfx1101", "gfx1102"], "5.7"),
    (&["gfx942"], "6.0"),
    (&["gfx1150", "gfx1151", "gfx1200", "gfx1201"], "6.4"),
    (&["gfx950"], "7.0"),
];

impl Findings {
    /// `are_named` says that the build in question names its own targets.
    pub(super) fn check_targets(&mut self, session: &Session, compiler: &Path, are_named: bool) -> Result<()> {
        let command = session.command_for_empty_file(["-x", "hip", "-c"])?;
        let Some(chosen) = &command.plan.targets else {
            return Ok(());
        };
        self.found.push(targets_row(chosen));
        if chosen.names.is_empty() && !are_named {
            self.warn("no GPU was found; name one with --offload-arch or HCC_AMDGPU_TARGET, or builds are for clang's default");
        }
        let source = &chosen.source;
        let gpus = gpus::with_features()?;
        let targets = TargetId::parse_all(&chosen.names);
        let has_code = |gpu: &TargetId| targets.iter().any(|target| target.runs_on(gpu));
        for gpu in gpus.iter().filter(|gpu| !has_code(gpu)) {
            let name = &gpu.processor;
            self.warn(format!(
                "this machine has a {name}, on which code for the targets from {source} does not run; add {name} there"
            ));
        }
        for target in &targets {
            if let Some(lacking) = lacking_support(target, session, compiler) {
                let cause = format!("{lacking} {target}, which comes from {source}");
                self.fail(cause, remedy_for(target, source));
            }
        }
        Ok(())
    }
}

fn remedy_for(target: &TargetId, source: &Source) -> String {
    let name = target.processor.as_str();
    let of_gpu = SUPPORTED_BY.iter().find(|(names, _)| names.contains(&name));
    let of_generic = GENERIC.iter().find(|generic| generic.name == name);
    let release = of_gpu.map(|(_, release)| *release).or(of_generic.map(|generic| generic.first_rocm));
    let upgrade = match release {
        Some(release) => format!("use ROCm {release} or later"),
        None => "use a newer ROCm".into(),
    };
    match target.generic().map(|generic| (generic.name, generic.first_rocm)) {
        Some((name, first)) => {
            format!("{upgrade}, or build for the generic target {name}, which needs ROCm {first}")
        }
        None if release.is_none() && source.is_set_by_user() => {
            format!("correct {source}, or if the name is right, {upgrade}")
        }
        None => upgrade,
    }
}

/// The part of the installation that does not know a target, as the start of a sentence.
fn lacking_support(target: &TargetId, session: &Session, compiler: &Path) -> Option<&'static str> {
    let option = format!("{OFFLOAD_ARCH}{target}");
    let driver_jobs = DriverJobs::of_empty_source(compiler, Some(option.into()));
    let error = driver_jobs.ok().and_then(|driver_jobs| driver_jobs.error());
    if error.is_some_and(|error| error.contains(&target.processor)) {
        return Some("the compiler does not know the target");
    }
    // Newer device libraries have no file for each GPU at all.
    let files = fs::entries(&session.install.device_libs()?.directory);
    let names = files.iter().filter_map(|file| fs::name(file).strip_prefix("oclc_isa_version_"));
    let known = Vec::from_iter(names.filter_map(|name| name.strip_suffix(".bc")));
    let is_missing =
        !known.is_empty() && target.processor != SPIRV && !known.contains(&target.processor.trim_start_matches("gfx"));
    is_missing.then_some("the device libraries do not know the target")
}
