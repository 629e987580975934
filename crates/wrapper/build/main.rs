//! Compiles `flagsets/` and the table of options into the executables, so that no run has to prepare them.
#![allow(clippy::disallowed_methods, reason = "the rule is for the product, not its build")]
#![allow(dead_code, reason = "only a part of each shared file is needed here")]

mod clang;
#[path = "../src/args/kind.rs"]
mod kind;
#[path = "../src/args/lookup.rs"]
mod lookup;
#[path = "../src/args/options.rs"]
mod options;
#[path = "../src/flagset/schema.rs"]
mod schema;
mod tables;
#[path = "../src/flagset/template.rs"]
mod template;
#[path = "../src/flagset/vocabulary.rs"]
mod vocabulary;

use std::path::{Path, PathBuf};
use std::{env, error::Error, fs};

use kind::OptionKind;
use options::{FOR_BOTH, FOR_CLANG, FOR_NVCC};

const FLAGSETS: &str = "../../flagsets";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={FLAGSETS}");
    let directory = Path::new(FLAGSETS);
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo did not set OUT_DIR")?);
    let flagsets = tables::generate(directory)?;
    let features = clang::features(&directory.join("clang/versions.toml"))?;
    let words = clang::job_args(&directory.join("clang/jobs.toml"))?;
    fs::write(out.join("builtin.rs"), flagsets + &features + &words)?;

    let options = [("CLANG", FOR_CLANG), ("NVCC", FOR_NVCC)].map(|(name, own)| {
        let table = lookup::table(&[own, FOR_BOTH]);
        format!("pub static {name}: &[OptionRow<OptionKind>] = &{table:?};\n")
    });
    fs::write(out.join("options.rs"), options.concat())?;
    Ok(())
}
