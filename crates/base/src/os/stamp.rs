//! Tells whether files have changed, without reading them.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// Two changes to a file can get the same time if they are closer than this.
const CLOCK_TICK: Duration = Duration::from_millis(20);
/// The same for a file system that keeps whole seconds.
const COARSE_CLOCK_TICK: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    /// Since 1970. A program can set this one.
    pub modified: Duration,
    /// Since 1970. Only the kernel sets this one, so it also shows a file that was put back.
    changed: Duration,
    inode: u64,
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let file = std::fs::metadata(path).ok()?;
        let time = |seconds: i64, nanos: i64| Duration::new(seconds.max(0) as u64, nanos as u32);
        Some(Self {
            size: file.len(),
            modified: time(file.mtime(), file.mtime_nsec()),
            changed: time(file.ctime(), file.ctime_nsec()),
            inode: file.ino(),
        })
    }

    /// Whether any change after `moment` is sure to give another stamp.
    pub fn was_settled_at(&self, moment: SystemTime) -> bool {
        let tick = match self.changed.subsec_nanos() {
            0 => COARSE_CLOCK_TICK,
            _ => CLOCK_TICK,
        };
        UNIX_EPOCH + self.changed + tick < moment
    }
}

/// The stamps of some paths. A path that leads to nothing has none.
#[derive(Default, Serialize, Deserialize)]
pub struct Stamps(Vec<(OsString, Option<Stamp>)>);

impl Stamps {
    /// This fails if one of the paths may have changed since `moment`.
    pub fn of_settled(paths: Vec<PathBuf>, moment: SystemTime) -> Option<Self> {
        let stamped = paths.into_iter().map(|path| {
            let stamp = Stamp::of(&path);
            let is_settled = stamp.is_none_or(|stamp| stamp.was_settled_at(moment));
            is_settled.then(|| (path.into(), stamp))
        });
        stamped.collect::<Option<_>>().map(Self)
    }

    pub fn are_current(&self) -> bool {
        let mut stamps = self.0.iter();
        stamps.all(|(path, stamp)| Stamp::of(path.as_ref()) == *stamp)
    }
}
