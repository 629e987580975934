//! The language of each input.

use std::os::unix::ffi::OsStrExt;

use super::{Invocation, Meaning};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
    Hip,
    /// Gets no flags, but clang builds GPU code from it: preprocessed HIP, or CUDA.
    OtherGpu,
    Header,
    Other,
}

/// Which suffixes besides `.hip` are taken for HIP.
#[derive(Clone, Copy)]
pub struct Suffixes {
    pub cxx: bool,
    pub cuda: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Input {
    /// Its place in the command line.
    pub index: usize,
    pub language: Language,
    /// Whether an `-x` of the user's comes before it, after which no suffix is guessed from.
    pub declared: bool,
}

impl Invocation<'_> {
    pub fn inputs(&self, as_hip: Suffixes) -> Vec<Input> {
        let mut declared = None;
        let mut inputs = Vec::new();
        for item in &self.items {
            let value = self.value(item).as_bytes();
            match item.meaning {
                Meaning::Language => declared = Some(value),
                Meaning::Input => {
                    let language = match declared {
                        None => by_suffix(value, as_hip),
                        // After -x none it is clang that reads the suffix, and only .hip is HIP to it.
                        Some(b"none") if !value.ends_with(b".hip") => Language::Other,
                        Some(b"none") => Language::Hip,
                        Some(name) => by_name(name),
                    };
                    inputs.push(Input {
                        index: item.index,
                        language,
                        declared: declared.is_some(),
                    });
                }
                _ => {}
            }
        }
        inputs
    }
}

impl Language {
    pub fn is_source(self) -> bool {
        matches!(self, Self::C | Self::Cxx | Self::Hip)
    }

    /// What a file would be if the user named no language.
    pub fn by_default(path: &[u8]) -> Self {
        by_suffix(
            path,
            Suffixes {
                cxx: true,
                cuda: true,
            },
        )
    }
}

fn by_suffix(path: &[u8], as_hip: Suffixes) -> Language {
    match path
        .iter()
        .rposition(|&byte| byte == b'.')
        .map_or(&b""[..], |dot| &path[dot + 1..])
    {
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
