//! Turns bytes into the system's strings, which on Unix may hold any bytes.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

pub fn borrowed(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}

pub fn owned(bytes: impl Into<Vec<u8>>) -> OsString {
    OsString::from_vec(bytes.into())
}
