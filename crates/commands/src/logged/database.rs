//! Reads a compilation database, `compile_commands.json`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde_json::Value;

use base::error::{Error, Result};
use base::os::fs::{self, Contents};
use base::text;

const MAX_BYTES: u64 = 1 << 30;

/// Bear does not know hipcc, and so records only the programs that hipcc leads to.
pub const BEAR_REMEDY: &str = "if Bear made the database, name hipcc under compilers_to_recognize in Bear's \
     config file, as docs/migration.md shows";

pub struct Database {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub entries: Vec<Value>,
}

impl Database {
    /// `path` is the file, or the directory that has it.
    pub fn read(path: &Path) -> Result<Self> {
        let path = if fs::is_dir(path) { path.join("compile_commands.json") } else { path.to_owned() };
        let Contents { bytes, .. } = fs::read(&path, MAX_BYTES).map_err(Error::file("read", &path))?;
        Self::parse(path, bytes)
    }

    /// `path` says where the bytes are from.
    pub fn parse(path: PathBuf, bytes: Vec<u8>) -> Result<Self> {
        let entries = serde_json::from_slice(text::without_bom(&bytes)).map_err(|error| {
            let cause = format!("{} is not a JSON list of commands: {error}", path.display());
            Error::new(cause, "have the build tool write it again")
        })?;
        Ok(Self { path, bytes, entries })
    }

    /// Visits each entry that has a command, with its arguments and its working directory. An error says
    /// which entry it is about.
    pub fn for_each(&mut self, mut visit: impl FnMut(&mut Value, Vec<OsString>, &Path) -> Result<()>) -> Result<()> {
        for (index, entry) in self.entries.iter_mut().enumerate() {
            let directory = PathBuf::from(entry["directory"].as_str().unwrap_or_default());
            let visited = args_of(entry).and_then(|args| args.map_or(Ok(()), |args| visit(entry, args, &directory)));
            visited.map_err(|error| error.within(format!("{}, entry {}", self.path.display(), index + 1)))?;
        }
        Ok(())
    }
}

fn args_of(entry: &Value) -> Result<Option<Vec<OsString>>> {
    if let Some(list) = entry["arguments"].as_array() {
        return Ok(list.iter().map(|arg| arg.as_str().map(Into::into)).collect());
    }
    let Some(command) = entry["command"].as_str() else {
        return Ok(None);
    };
    match text::split_shell_words(command.as_bytes()) {
        None if command.contains("hipcc") => Err(Error::new("its command has a quote that is not closed", "close it")),
        args => Ok(args),
    }
}
