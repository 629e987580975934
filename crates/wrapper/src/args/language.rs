//! The language of an input.

use std::ffi::OsStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
    Hip,
    /// Preprocessed HIP, or CUDA. It gets no flags, but clang builds GPU code from it.
    OtherGpu,
    Header,
    Other,
}

/// Which suffixes besides `.hip` are taken for HIP.
#[derive(Clone, Copy, Debug)]
pub struct HipSuffixes {
    pub cxx: bool,
    pub cuda: bool,
}

impl HipSuffixes {
    /// How hipcc reads suffixes unless it is told otherwise.
    pub const ALL: Self = Self { cxx: true, cuda: true };
    /// How clang reads suffixes.
    #[cfg(any(test, feature = "fuzzing"))]
    pub const NONE: Self = Self { cxx: false, cuda: false };
}

impl Language {
    /// `declared` is the value of the last `-x` before the input.
    pub fn of(path: &OsStr, declared: Option<&OsStr>, as_hip: HipSuffixes) -> Self {
        let path = path.as_encoded_bytes();
        match declared.map(OsStr::as_encoded_bytes) {
            None => by_suffix(path, as_hip),
            // After `-x none`, hipcc adds flags only for what clang itself takes for HIP.
            Some(b"none") if path.ends_with(b".hip") => Self::Hip,
            Some(name) => by_name(name),
        }
    }

    pub fn is_source(self) -> bool {
        matches!(self, Self::C | Self::Cxx | Self::Hip)
    }
}

fn by_suffix(path: &[u8], as_hip: HipSuffixes) -> Language {
    let dot = path.iter().rposition(|&byte| byte == b'.');
    match dot.map_or(&b""[..], |dot| &path[dot + 1..]) {
        b"c" => Language::C,
        b"hip" => Language::Hip,
        b"cu" | b"cuh" if as_hip.cuda => Language::Hip,
        b"cpp" | b"cxx" | b"cc" | b"C" | b"c++" | b"cp" | b"CPP" | b"CXX" | b"CC" | b"C++" => {
            if as_hip.cxx {
                Language::Hip
            } else {
                Language::Cxx
            }
        }
        b"hipi" => Language::OtherGpu,
        b"h" | b"hh" | b"hpp" | b"hxx" | b"H" => Language::Header,
        _ => Language::Other,
    }
}

fn by_name(name: &[u8]) -> Language {
    match name {
        b"c" => Language::C,
        b"c++" => Language::Cxx,
        b"hip" => Language::Hip,
        b"hip-cpp-output" | b"cu" | b"cuda" | b"cuda-cpp-output" => Language::OtherGpu,
        b"c-header" | b"c++-header" => Language::Header,
        _ => Language::Other,
    }
}
