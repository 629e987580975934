//! The processes that have led to one, and those that it has started, as `/proc` shows them.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use bstr::ByteSlice;

use super::{fs, string};

// The places of two fields in `/proc/PID/stat`, counted from the end of the program's name.
const PARENT_FIELD: usize = 1;
const START_TIME_FIELD: usize = 19;
/// Linux shows times in `/proc` in hundredths of a second.
const MILLISECONDS_IN_TICK: u64 = 10;

#[derive(Clone, Copy, PartialEq)]
pub struct Process(pub(super) u32);

impl Process {
    pub fn this() -> Self {
        Self(std::process::id())
    }

    /// The parent of this process, then its parent, and so on.
    pub fn ancestors() -> impl Iterator<Item = Self> {
        // `successors` would read one file more than is asked for, on every call of hipcc.
        let mut last: Option<Self> = None;
        std::iter::from_fn(move || {
            last = Some(match last {
                Some(child) => child.parent()?,
                None => Self(std::os::unix::process::parent_id()),
            });
            last
        })
    }

    /// It and all that it has started in its own group, parents first.
    pub(super) fn with_descendants(self) -> Vec<Self> {
        let group = self.group();
        let mut family = vec![self];
        // Numbers rise, so a parent comes before its children. Asking for the group is cheaper than reading a file.
        for path in fs::entries("/proc".as_ref()) {
            if let Ok(other) = fs::name(&path).parse().map(Self)
                && other.0 > self.0
                && other.group() == group
                && other.parent().is_some_and(|parent| family.contains(&parent))
            {
                family.push(other);
            }
        }
        family
    }

    pub fn program(self) -> Option<PathBuf> {
        fs::link_target(&self.file("exe"))
    }

    /// Its arguments, without the name that it was called by.
    pub fn arguments(self) -> Vec<OsString> {
        let line = std::fs::read(self.file("cmdline")).unwrap_or_default();
        let args = line.strip_suffix(b"\0").unwrap_or(&line).split_str("\0");
        args.skip(1).map(string::owned).collect()
    }

    /// A name that no other process has had. An exec does not change it.
    pub fn identity(self) -> Option<String> {
        Some(format!("{}-{}", self.0, self.field(START_TIME_FIELD)?))
    }

    /// How long ago it has started.
    pub fn age(self) -> Option<Duration> {
        let ticks: u64 = self.field(START_TIME_FIELD)?.parse().ok()?;
        let now = rustix::time::clock_gettime(rustix::time::ClockId::Boottime);
        Duration::try_from(now).ok()?.checked_sub(Duration::from_millis(ticks * MILLISECONDS_IN_TICK))
    }

    pub fn id(self) -> u32 {
        self.0
    }

    /// The file that its standard error goes to.
    pub fn stderr(self) -> Option<PathBuf> {
        fs::link_target(&self.file("fd/2"))
    }

    /// Whether it has written to any file, under this program or one that it has run before an exec.
    pub fn has_written(self) -> bool {
        let counters = fs::read_text(&self.file("io")).unwrap_or_default();
        let mut lines = counters.lines();
        let written = lines.find_map(|line| line.strip_prefix("wchar: "));
        written.is_some_and(|bytes| bytes != "0")
    }

    fn parent(self) -> Option<Self> {
        self.field(PARENT_FIELD)?.parse().ok().map(Self)
    }

    fn group(self) -> libc::pid_t {
        // SAFETY: getpgid touches no memory.
        unsafe { libc::getpgid(self.0 as libc::pid_t) }
    }

    fn field(self, place: usize) -> Option<String> {
        let status = fs::read_text(&self.file("stat")).ok()?;
        let (_, fields) = status.rsplit_once(") ")?;
        fields.split(' ').nth(place).map(String::from)
    }

    pub(super) fn file(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0).into()
    }
}
