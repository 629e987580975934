//! The temporary directory of one command, in which its jobs are listed and run.

use std::path::Path;

use crate::Refusal;
use crate::driver::remembered::Remembered;
use crate::driver::{DriverJobs, ask};
use crate::jobs::{Choice, SpeedUps, Work};
use crate::program::Program;
use base::error::Result;
use base::os::signals::HeldSignals;
use base::os::write::{self, Scratch};
use base::os::{Job, fs};

/// The jobs of a graph write files that the plain compile does not, so they do not start with less room than this.
const LEAST_ROOM: u64 = 1 << 20;

pub fn has_room(directory: &Path) -> bool {
    fs::free_space(directory).is_none_or(|bytes| bytes >= LEAST_ROOM)
}

/// The directory is dropped first, so signals wait until it is gone.
pub struct Workspace {
    scratch: Option<Scratch>,
    pub signals: HeldSignals,
}

impl Workspace {
    pub fn prepare(work: &Work) -> Result<Self> {
        let signals = HeldSignals::hold();
        let scratch = match work.scratch.clone().map(Scratch::at).transpose() {
            // The speed-ups are then refused, and the compiler may manage without the directory.
            Err(_) if work.extractions.is_empty() => None,
            made => made?,
        };
        for extraction in &work.extractions {
            extraction.write()?;
        }
        Ok(Self { scratch, signals })
    }

    /// A second owner of the same directory, for the copy of this process that runs the jobs.
    pub fn share(&self) -> Self {
        Self { signals: HeldSignals::hold_for_jobs(), scratch: self.scratch.as_ref().map(Scratch::share) }
    }

    pub fn choose(&self, work: &Work) -> Choice {
        let Some((probe, speed_ups)) = work.probe().zip(work.speed_ups.as_ref()) else {
            return work.choose(None);
        };
        let driver_jobs = self.list(&probe, speed_ups);
        let checked = driver_jobs.and_then(|mut driver_jobs| {
            driver_jobs.check_files()?;
            if let Some(wanted) =
                work.for_passes().filter(|wanted| wanted.reuse && speed_ups.command.cache_obstacle.is_none())
                && let Some(pass) = driver_jobs.jobs.iter().find(|job| job.compiles_hip())
            {
                driver_jobs.can_dump = Program::at(&pass.job.program, &wanted.cache).ok().map(|clang| clang.can_dump);
            }
            Ok(driver_jobs)
        });
        work.choose(Some(&checked))
    }

    fn list(&self, probe: &Job, speed_ups: &SpeedUps) -> Result<DriverJobs, Refusal> {
        let directory = &speed_ups.command.directory;
        write::create_dir(directory).map_err(|_| Refusal::NoRoom)?;
        if !has_room(directory) {
            return Err(Refusal::NoRoom);
        }
        let is_remembered = speed_ups.asked.compiler_cache().is_some() || speed_ups.asked.for_passes.is_some();
        let cache = speed_ups.cache.as_ref().filter(|_| is_remembered);
        let remembered = cache.map(|cache| Remembered::new(cache, probe));
        if let Some(driver_jobs) = remembered.as_ref().and_then(|entry| entry.recall(directory)) {
            return Ok(driver_jobs);
        }
        let printed = ask::printed(probe, directory, &self.signals)?;
        let driver_jobs = DriverJobs::parse(&printed, directory);
        if let Some(remembered) = remembered {
            let real_clang = speed_ups.command.toolchain.real_clang.as_ref();
            remembered.keep(&printed, &driver_jobs, real_clang, &speed_ups.command.toolchain.configs);
        }
        Ok(driver_jobs)
    }
}
