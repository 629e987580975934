//! Who may use a file: its mode and its group.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;

const READ_AND_WRITE: u32 = 0o666;
const PERMISSIONS: u32 = 0o777;
const WRITE_FOR_GROUP: u32 = 0o020;
const WRITE_FOR_OTHERS: u32 = 0o002;
const STICKY: u32 = 0o1000;

#[derive(Clone, Copy)]
pub struct Access {
    mode: u32,
    group: u32,
}

impl Access {
    pub fn of(path: &Path) -> io::Result<Self> {
        fs::metadata(path).map(|file| Self { mode: file.mode(), group: file.gid() })
    }

    /// What a directory's access means for a new file in it.
    pub fn for_file(mut self, is_program: bool) -> Self {
        self.mode &= if is_program { PERMISSIONS } else { READ_AND_WRITE };
        self
    }

    /// The permissions that a umask leaves.
    pub fn with_umask(mut self, umask: u32) -> Self {
        self.mode = self.mode & !PERMISSIONS | PERMISSIONS & !umask;
        self
    }

    /// In a directory that anybody may write, such as `/tmp`, that is not meant for what is put there.
    pub fn not_for_everybody(mut self) -> Self {
        if self.lets_everybody_write() {
            self.mode &= !(WRITE_FOR_OTHERS | WRITE_FOR_GROUP | STICKY);
        }
        self
    }

    pub fn lets_everybody_write(self) -> bool {
        self.mode & WRITE_FOR_OTHERS != 0
    }

    pub fn give_to(self, path: &Path) -> io::Result<()> {
        // Only a member of the group may give a file to it. For anyone else the mode still applies.
        let _ = chown(path, None, Some(self.group));
        fs::set_permissions(path, Permissions::from_mode(self.mode))
    }
}
