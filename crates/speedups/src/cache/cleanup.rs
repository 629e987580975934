//! Keeps the cache within its size limit. A counter holds the size, so that the cache is listed only when it is full.

use super::{Cache, KINDS, NOTES, THIN_LTO};
use base::os::{fs, write};

const COUNTER: &str = "size";
/// A cleanup leaves this much of the limit in use, so that the next one is many writes away.
const PERCENT_AFTER_CLEANUP: u64 = 80;

impl Cache {
    /// Adds bytes that have been written to the counter, and cleans up if they take the cache over its limit.
    pub fn count_growth(&self, bytes: i64) {
        let Some(counter) = self.path(NOTES, COUNTER).filter(|_| bytes != 0) else {
            return;
        };
        let lock = self.lock(COUNTER);
        let counted = fs::read_text(&counter).ok().and_then(|text| text.parse::<u64>().ok());
        let size = match counted.map(|size| size.saturating_add_signed(bytes)) {
            Some(size) if size <= self.limit => size,
            // Another process is cleaning up, and will count these bytes.
            _ if lock.is_none() => return,
            _ => self.clean_up(),
        };
        // Without a counter, the next write measures the cache.
        let _ = write::replace(&counter, size.to_string().as_bytes());
    }

    /// If the cache is over its limit, removes the files that were used longest ago. Returns the size that is left.
    fn clean_up(&self) -> u64 {
        let mut files = Vec::new();
        for kind in KINDS {
            for (file, stamp) in self.files_of(kind) {
                // hipshim renews the modification time of a file that it uses, and lld renews the access time.
                let last_read = if kind == THIN_LTO { fs::last_read(&file) } else { None };
                files.push((stamp.modified.max(last_read.unwrap_or_default()), stamp.size, file));
            }
        }
        let mut size: u64 = files.iter().map(|(_, size, _)| size).sum();
        if size <= self.limit {
            return size;
        }
        files.sort();
        // A file that is larger than what may stay would otherwise take all the older ones with it.
        let goal = self.limit / 100 * PERCENT_AFTER_CLEANUP;
        files.sort_by_key(|(_, size, _)| *size <= goal);
        for (_, file_size, file) in files {
            if size > goal && file_size > 0 {
                write::remove_regular_file(&file);
                size -= file_size;
            }
        }
        size
    }
}
