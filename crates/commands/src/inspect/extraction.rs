//! Writes code objects out, and disassembles their kernels.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::InspectedFile;
use super::selection::{self, Located};
use crate::report::Report;
use base::error::{Error, Result};
use base::os::write::{self, Scratch};
use base::os::{Job, fs, output, process};
use base::text;
use binary::contents::{CodeForm, Image};
use wrapper::args;
use wrapper::session::Session;

const OBJDUMP: &str = "llvm-objdump";

#[derive(Clone, Serialize)]
pub struct Extracted {
    pub path: String,
    pub from: String,
    pub target: String,
}

/// Holds each image in a temporary directory, until it is known which are wanted.
pub struct Saved {
    scratch: Scratch,
    /// Their paths are relative to that directory.
    images: Vec<Extracted>,
    pub trouble: Option<Error>,
}

impl Saved {
    pub fn new() -> Result<Self> {
        Ok(Self { scratch: Scratch::new()?, images: Vec::new(), trouble: None })
    }

    /// Returns the image's number. Its name has nothing from the file but the letters of its target.
    pub fn add(&mut self, from: &str, image: &Image) -> usize {
        let suffix = match image.form {
            CodeForm::CodeObject(_) => "co",
            CodeForm::Bitcode => "bc",
            CodeForm::Spirv => "spv",
            CodeForm::Other => "bin",
        };
        let is_unsafe = |c: char| !c.is_ascii_alphanumeric() && !"+-".contains(c);
        let letters = String::from_iter(image.target.chars().take(64)).replace(is_unsafe, "_");
        let number = self.images.len();
        self.images.push(Extracted {
            path: format!("{number}-{letters}.{suffix}"),
            from: from.into(),
            target: image.target.clone(),
        });
        let file = self.file(number);
        let written = write::file(&file, &image.bytes).map_err(Error::file("write", &file));
        self.trouble = self.trouble.take().or(written.err());
        number
    }

    fn file(&self, number: usize) -> PathBuf {
        self.scratch.path().join(&self.images[number].path)
    }

    /// With `only`, it writes just the code objects that have those files' kernels.
    pub fn extract(&self, directory: &Path, only: Option<&[InspectedFile]>) -> Result<Vec<Extracted>> {
        let numbers: BTreeSet<_> = match only {
            Some(files) => selection::kernels(files).map(|located| located.kernel.saved_as).collect(),
            None => (0..self.images.len()).collect(),
        };
        write::create_dir_all(directory).map_err(Error::file("make", directory))?;
        let extract = |number: usize| {
            let image = self.images[number].clone();
            let file = self.file(number);
            let path = directory.join(&image.path);
            write::replace(&path, &fs::map(&file).map_err(Error::file("read", &file))?)?;
            let path = path.display().to_string();
            Ok(Extracted { path, ..image })
        };
        numbers.into_iter().map(extract).collect()
    }

    pub fn disassemble(&self, files: &[InspectedFile], objdump: &Path) -> Result<()> {
        let mut symbols = BTreeMap::<usize, Vec<_>>::new();
        for Located { kernel, .. } in selection::kernels(files) {
            let option = text::concat("--disassemble-symbols=", &kernel.details.symbol);
            symbols.entry(kernel.saved_as).or_default().push(option);
        }
        if symbols.is_empty() {
            return Err(Error::new(
                "there is no kernel to disassemble",
                "check any --match, and name a linked file if the code is bitcode",
            ));
        }
        for (number, options) in symbols {
            let Extracted { path, from, target } = &self.images[number];
            let mut job = Job::bare(objdump).with_response_file(args::response::join(&options));
            job.add_arguments([path]);
            job.directory = self.scratch.path().into();
            let printed = process::output(&job).map_err(|error| wrapper::exec::cannot_run(objdump, &error))?;
            if !printed.status.success() {
                let said = String::from_utf8_lossy(&printed.stderr);
                return Err(Error::new(
                    format!("{OBJDUMP} has failed for {target}: {}", said.trim()),
                    "set ROCM_PATH to a ROCm that knows the target",
                ));
            }
            let mut report = Report::default();
            report.heading(format!("Code of {from} for {target}"));
            output::stdout("\n")?;
            report.print()?;
            output::stdout(printed.stdout)?;
        }
        Ok(())
    }
}

pub fn objdump() -> Result<PathBuf> {
    let found = Session::current()?.install.llvm.tool(OBJDUMP);
    found.map(|path| fs::absolute(&path)).ok_or(Error::new(
        format!("there is no {OBJDUMP} beside the compiler"),
        "install LLVM's tools of the same version",
    ))
}
