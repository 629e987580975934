//! Compiles `flagsets/` into the executables.
#![allow(
    clippy::disallowed_methods,
    reason = "the rule is for the product, not its build"
)]

#[path = "../src/flagset/schema.rs"]
mod schema;
mod tables;
#[path = "../src/flagset/template.rs"]
#[allow(dead_code, reason = "only the checks are needed here")]
mod template;
#[path = "../src/flagset/vocabulary.rs"]
mod vocabulary;

use std::path::{Path, PathBuf};
use std::{env, error::Error, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=flagsets");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo did not set OUT_DIR")?);
    fs::write(
        out.join("builtin.rs"),
        tables::generate(Path::new("flagsets"))?,
    )?;
    Ok(())
}
