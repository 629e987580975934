//! Remembers, for all the compiles of a build, how much time the remote cache has wasted. Once that is a few seconds,
//! they leave the server alone for a while.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::Location;
use crate::cache::{Cache, NOTES};
use base::text;

/// Requests pause once failures and slow answers have cost this much more than hits have saved.
const MOST_WASTE: Duration = Duration::from_secs(2);
/// Each pause that follows another is twice as long, up to the longest.
const FIRST_PAUSE: Duration = Duration::from_secs(2 * 60);
const LONGEST_PAUSE: Duration = Duration::from_secs(60 * 60);
/// A problem counts as a new one, and is reported again, after this long without any.
const TIME_TO_FORGET: Duration = Duration::from_secs(2 * 60 * 60);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Read,
    Write,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Health {
    reads: Waste,
    /// A server that is full or read-only is still worth reading.
    writes: Waste,
    /// The latest problem, with its time.
    problem: Option<(String, SystemTime)>,
    is_reported: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Waste {
    time: Duration,
    /// The latest pause's start and length.
    pause: Option<(SystemTime, Duration)>,
}

impl Health {
    pub fn of(cache: &Cache, location: &Location) -> Self {
        cache.read(NOTES, &key_of(location)).unwrap_or_default()
    }

    pub(super) fn allows(&self, direction: Direction) -> bool {
        !self.reads.is_paused() && (direction == Direction::Read || !self.writes.is_paused())
    }

    /// The problem for which requests are paused, if they are.
    pub fn cause_of_pause(&self) -> Option<&str> {
        let (problem, _) = self.problem.as_ref().filter(|_| !self.allows(Direction::Write))?;
        Some(problem)
    }

    /// Notes a request that has failed with `error`, or that has only been slow.
    pub(super) fn add_waste(
        cache: &Cache,
        location: &Location,
        direction: Direction,
        time: Duration,
        error: Option<String>,
    ) {
        cache.update(&key_of(location), |health: &mut Self| {
            if health.problem.as_ref().is_some_and(|(_, seen)| !is_within(*seen, TIME_TO_FORGET)) {
                *health = Self::default();
            }
            let waste = if direction == Direction::Read { &mut health.reads } else { &mut health.writes };
            waste.add(time);
            let slowness = waste.is_paused().then(|| "it answers too slowly".into());
            if let Some(problem) = error.or(slowness) {
                // The first problem is the cause of the others, so it stays until the user has seen it.
                let unreported = health.problem.take().filter(|_| !health.is_reported);
                health.problem = Some((unreported.map_or(problem, |(first, _)| first), SystemTime::now()));
            }
        });
    }

    /// A hit makes up for that much waste.
    pub(super) fn add_saving(cache: &Cache, location: &Location, time: Duration) {
        if !Self::of(cache, location).reads.time.is_zero() {
            cache.update(&key_of(location), |health: &mut Self| {
                health.reads.time = health.reads.time.saturating_sub(time);
            });
        }
    }

    /// A problem that the user has not been told of. Of the compiles that ask, only one gets it.
    pub fn take_news(cache: &Cache, location: &Location) -> Option<String> {
        let known = Self::of(cache, location);
        if known.problem.is_none() || known.is_reported {
            return None;
        }
        cache.update(&key_of(location), |health: &mut Self| {
            let was_reported = std::mem::replace(&mut health.is_reported, true);
            health.problem.clone().filter(|_| !was_reported).map(|(problem, _)| problem)
        })
    }

    /// Lets builds use the server again at once.
    pub(super) fn forget(cache: &Cache, location: &Location) {
        if Self::of(cache, location).problem.is_some() {
            cache.write(NOTES, &key_of(location), &Self::default());
        }
    }
}

impl Waste {
    fn is_paused(&self) -> bool {
        self.pause.is_some_and(|(start, length)| is_within(start, length))
    }

    fn add(&mut self, time: Duration) {
        // Requests that were under way when the pause began must not make it longer.
        if self.is_paused() {
            return;
        }
        self.time += time;
        if self.time >= MOST_WASTE {
            let length = self.pause.map_or(FIRST_PAUSE, |(_, last)| LONGEST_PAUSE.min(last * 2));
            *self = Self { time: Duration::ZERO, pause: Some((SystemTime::now(), length)) };
        }
    }
}

fn is_within(start: SystemTime, length: Duration) -> bool {
    start.elapsed().is_ok_and(|elapsed| elapsed < length)
}

fn key_of(location: &Location) -> String {
    format!("remote-{}", text::hash([location.to_string()]))
}
