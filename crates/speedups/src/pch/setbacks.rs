//! Counts the compiles in a row that had to be repeated without their precompiled header. One warning in a project's
//! common header can cause that for every source, and each would then be parsed twice.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::Refusal;
use crate::cache::{Cache, PCH};

/// After this many, passes with the same options go without a precompiled header for the length of `PAUSE`.
const MOST_IN_A_ROW: u32 = 2;
const PAUSE: Duration = Duration::from_secs(3600);

#[derive(Default, Serialize, Deserialize)]
struct Streak {
    length: u32,
    latest: Option<(SystemTime, Refusal)>,
}

/// The streak of all the passes that have the same options.
pub struct Setbacks {
    cache: Cache,
    key: String,
}

impl Setbacks {
    pub fn of(hash_of_pass: &str, cache: &Cache) -> Self {
        Self { cache: cache.clone(), key: format!("{hash_of_pass}.setbacks") }
    }

    pub fn check(&self) -> Result<(), Refusal> {
        let streak = self.read();
        match streak.latest {
            Some((time, why)) if streak.length >= MOST_IN_A_ROW && time.elapsed().is_ok_and(|age| age < PAUSE) => {
                Err(why)
            }
            _ => Ok(()),
        }
    }

    pub fn add(&self, why: &Refusal) {
        let streak = Streak { length: self.read().length + 1, latest: Some((SystemTime::now(), why.clone())) };
        self.cache.write(PCH, &self.key, &streak);
    }

    pub fn end_streak(&self) {
        if self.read().length > 0 {
            self.cache.write(PCH, &self.key, &Streak::default());
        }
    }

    fn read(&self) -> Streak {
        self.cache.read(PCH, &self.key).unwrap_or_default()
    }
}
