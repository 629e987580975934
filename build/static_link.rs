//! Links the executables against glibc's static libraries: the dynamic loader costs more than all
//! that the wrapper does.
//!
//! Cargo cannot set `crt-static` for one package without breaking procedural macros. Instead, linker
//! scripts named like the shared libraries that Rust asks for lead to the static ones.

use std::path::Path;
use std::process::Command;
use std::{env, error::Error, fs};

const SHARED_LIBRARIES: [&str; 7] = ["c", "gcc_s", "util", "rt", "pthread", "m", "dl"];
const ARCHIVES: [&str; 7] = [
    "libc.a",
    "libgcc.a",
    "libgcc_eh.a",
    "libutil.a",
    "librt.a",
    "libpthread.a",
    "libdl.a",
];

pub fn arrange(out: &Path) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=HIPSHIM_LINK_DYNAMIC");
    let variable = |name| env::var(name).unwrap_or_default();
    let applies = variable("TARGET").ends_with("-linux-gnu")
        && variable("TARGET") == variable("HOST")
        && variable("HIPSHIM_LINK_DYNAMIC").is_empty()
        && !variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if !applies {
        return Ok(());
    }
    let Some(archives) = ARCHIVES
        .iter()
        .map(|name| locate(name))
        .collect::<Option<Vec<_>>>()
    else {
        println!(
            "cargo::warning=no static glibc was found (glibc-static on RHEL), so hipcc will start a little slower"
        );
        return Ok(());
    };
    let scripts = out.join("static");
    fs::create_dir_all(&scripts)?;
    for library in SHARED_LIBRARIES {
        fs::write(
            scripts.join(format!("lib{library}.so")),
            format!("GROUP({})\n", archives.join(" ")),
        )?;
    }
    for argument in [&format!("-L{}", scripts.display()), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}

/// The archive's path in a linker script's quotes, if the C toolchain has it.
fn locate(archive: &str) -> Option<String> {
    let linker = env::var_os("RUSTC_LINKER").unwrap_or("cc".into());
    let output = Command::new(linker)
        .arg(format!("-print-file-name={archive}"))
        .output()
        .ok()?;
    let path = String::from_utf8(output.stdout).ok()?;
    path.starts_with('/')
        .then(|| format!("\"{}\"", path.trim_end()))
}
