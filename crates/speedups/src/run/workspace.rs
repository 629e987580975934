//! The temporary directory of one command, in which its jobs are listed and run.

use crate::jobs::{Choice, Shortcuts, Work};
use crate::listing::remembered::Remembered;
use crate::listing::{Listing, Refusal, ask};
use base::error::Result;
use base::os::Job;
use base::os::signals::HeldSignals;
use base::os::write::{self, Scratch};

/// The directory is dropped first, so signals wait until it is gone.
pub struct Workspace {
    scratch: Option<Scratch>,
    pub signals: HeldSignals,
}

impl Workspace {
    pub fn prepare(work: &Work) -> Result<Self> {
        let signals = HeldSignals::hold();
        let scratch = match work.scratch.clone().map(Scratch::at).transpose() {
            // The shortcuts are then refused, and the compiler may manage without the directory.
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
        let Some((probe, shortcuts)) = work.probe().zip(work.shortcuts.as_ref()) else {
            return work.choose(None);
        };
        let listing = self.list(&probe, shortcuts);
        let checked = listing.and_then(|listing| listing.check_files().map(|()| listing));
        work.choose(Some(&checked))
    }

    fn list(&self, probe: &Job, shortcuts: &Shortcuts) -> Result<Listing, Refusal> {
        let directory = &shortcuts.directory;
        write::create_dir(directory).map_err(|error| format!("there is no room for its temporary files: {error}"))?;
        let is_remembered = shortcuts.cache().is_some() || shortcuts.help.is_some();
        let store = shortcuts.store.as_ref().filter(|_| is_remembered);
        let remembered = store.map(|store| Remembered::new(store, probe));
        if let Some(listing) = remembered.as_ref().and_then(|entry| entry.recall(directory)) {
            return Ok(listing);
        }
        let printed = ask::printed(probe, directory, &self.signals)?;
        let listing = Listing::parse(&printed, directory);
        if let Some(remembered) = remembered {
            let real_clang = shortcuts.real_clang.as_ref();
            remembered.keep(&printed, &listing, real_clang, &shortcuts.configs);
        }
        Ok(listing)
    }
}
