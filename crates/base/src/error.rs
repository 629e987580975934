//! The one error type, which says what went wrong and what to do about it.

use std::io;
use std::path::Path;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}\n  remedy: {remedy}")]
pub struct Error {
    pub cause: String,
    pub remedy: String,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        let cause = cause.into();
        let remedy = remedy.into();
        Self { cause, remedy }
    }

    /// Says where the problem is, such as in which variable or file.
    pub fn within(self, place: impl std::fmt::Display) -> Self {
        Self::new(format!("{place}: {}", self.cause), self.remedy)
    }

    /// Makes a function for `map_err` on a file operation. `action` is a verb such as "read".
    pub fn file<'a>(action: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> Self + 'a {
        move |error| {
            let remedy = match error.kind() {
                io::ErrorKind::FileTooLarge => "check that this is the file you meant",
                io::ErrorKind::StorageFull => "make room on that file system",
                _ => "check the path and its permissions",
            };
            let cause = format!("cannot {action} {}: {error}", path.display());
            Self::new(cause, remedy)
        }
    }
}
