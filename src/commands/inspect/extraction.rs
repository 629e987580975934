//! Writes code objects out, and disassembles their kernels.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{File, selection};
use crate::binary::contents::{Form, Image};
use crate::commands::report::Report;
use crate::error::{Error, Result};
use crate::os::write::{self, Scratch};
use crate::os::{Job, MemoryFile, fs, output, process};
use crate::session::Session;
use crate::{args, run, text};

const OBJDUMP: &str = "llvm-objdump";

#[derive(Serialize)]
pub struct Extracted {
    pub path: String,
    pub from: String,
    pub target: String,
}

/// Holds each image in a temporary directory, until it is known which are wanted.
pub struct Saved {
    scratch: Scratch,
    /// For each, the name that it gets, the file that it is from, and its target.
    images: Vec<(String, String, String)>,
    trouble: Option<Error>,
}

impl Saved {
    pub fn new() -> Result<Self> {
        Ok(Self {
            scratch: Scratch::new()?,
            images: Vec::new(),
            trouble: None,
        })
    }

    /// Returns the image's number. Its name has nothing from the file but the letters of its target.
    pub fn add(&mut self, from: &str, image: &Image) -> usize {
        let suffix = match image.form {
            Form::CodeObject(_) => "co",
            Form::Bitcode => "bc",
            Form::Spirv => "spv",
            Form::Other => "bin",
        };
        let letters = image.target.chars().take(64).map(|c| {
            if c.is_ascii_alphanumeric() || "+-".contains(c) {
                c
            } else {
                '_'
            }
        });
        let (number, target) = (self.images.len(), String::from_iter(letters));
        self.images.push((
            format!("{number}-{target}.{suffix}"),
            from.into(),
            image.target.clone(),
        ));
        let file = self.file(number);
        let written = write::file(&file, &image.bytes).map_err(Error::file("write", &file));
        self.trouble = self.trouble.take().or(written.err());
        number
    }

    pub fn check(&mut self) -> Result<()> {
        self.trouble.take().map_or(Ok(()), Err)
    }

    fn file(&self, number: usize) -> PathBuf {
        self.scratch.path().join(&self.images[number].0)
    }

    /// With `only`, it writes just the code objects that have those files' kernels.
    pub fn extract(&self, directory: &Path, only: Option<&[File]>) -> Result<Vec<Extracted>> {
        let numbers = match only {
            Some(files) => BTreeSet::from_iter(
                selection::kernels(files).map(|located| located.kernel.saved_as),
            ),
            None => (0..self.images.len()).collect(),
        };
        write::create_dir_all(directory).map_err(Error::file("make", directory))?;
        let extract = |number: usize| {
            let (name, from, target) = self.images[number].clone();
            let path = directory.join(name);
            let copy = fs::map(&self.file(number))
                .and_then(|bytes| write::replace(&path, |file| file.write_all(&bytes)));
            copy.map_err(Error::file("write", &path))?;
            Ok(Extracted {
                path: path.display().to_string(),
                from,
                target,
            })
        };
        numbers.into_iter().map(extract).collect()
    }

    pub fn disassemble(&self, files: &[File], objdump: &Path) -> Result<()> {
        let mut symbols = BTreeMap::<usize, Vec<_>>::new();
        for located in selection::kernels(files) {
            let option = text::concat("--disassemble-symbols=", &located.kernel.details.symbol);
            symbols
                .entry(located.kernel.saved_as)
                .or_default()
                .push(option);
        }
        if symbols.is_empty() {
            return Err(Error::new(
                "there is no kernel to disassemble",
                "check any --match, and name a linked file if the code is bitcode",
            ));
        }
        for (number, options) in symbols {
            let (name, from, target) = &self.images[number];
            let list = MemoryFile::new(args::response::join(
                options.iter().map(|option| option.as_os_str()),
            ));
            let mut job = Job::new(objdump, [text::concat("@", list.path()), name.into()]);
            (job.memory_file, job.directory) = (Some(list), Some(self.scratch.path().into()));
            let printed =
                process::output(&job).map_err(|error| run::cannot_run(objdump, &error))?;
            if !printed.status.success() {
                let said = String::from_utf8_lossy(&printed.stderr);
                return Err(Error::new(
                    format!("{OBJDUMP} has failed for {target}: {}", said.trim()),
                    "set ROCM_PATH to a ROCm that knows the target",
                ));
            }
            let mut report = Report::default();
            report.heading(&format!("Code of {from} for {target}"));
            output::stdout("\n")
                .and(report.print())
                .and(output::stdout(printed.stdout))?;
        }
        Ok(())
    }
}

pub fn objdump() -> Result<PathBuf> {
    let session = Session::current()?;
    let found = session
        .install
        .llvm
        .tool(OBJDUMP)
        .map(|path| fs::absolute(&path));
    found.ok_or_else(|| {
        Error::new(
            format!("there is no {OBJDUMP} beside the compiler"),
            "install LLVM's tools of the same version",
        )
    })
}
