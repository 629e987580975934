//! Checks the remote cache with a round trip.

use std::time::Instant;

use super::Findings;
use base::error::{Error, Result};
use speedups::cache::Cache;
use speedups::cache::remote::{Location, Remote};
use wrapper::settings::Settings;

pub(super) struct Reached {
    description: String,
    is_used: bool,
}

/// There is no result if no remote cache is set.
pub(super) fn check(settings: &Settings) -> Result<Option<Reached>> {
    let Some(location) = Location::of(settings)? else {
        return Ok(None);
    };
    let local = Cache::of(settings).unwrap_or_else(Cache::nowhere);
    let start = Instant::now();
    Remote::new(&location, &local).check_round_trip().map_err(|error| {
        let remedy =
            "check the server, the URL and the credentials; if you may only read, set HIPSHIM_REMOTE_READ_ONLY=1";
        Error::new(format!("the remote cache {location} cannot be used: {error}"), remedy)
    })?;
    let done = if location.is_read_only { "a read" } else { "a write and a read" };
    let description = format!("the remote cache {location} answered {done} in {} ms", start.elapsed().as_millis());
    Ok(Some(Reached { description, is_used: settings.reuses_code }))
}

impl Findings {
    pub(super) fn add_remote(&mut self, checked: Option<Result<Reached>>) {
        match checked {
            None => {}
            Some(Err(error)) => self.failures.push(error),
            Some(Ok(reached)) => {
                self.passed(reached.description);
                if !reached.is_used {
                    self.warn("only reuse uses the remote cache; build with HIPSHIM_FAST=1 or HIPSHIM_REUSE=1");
                }
            }
        }
    }
}
