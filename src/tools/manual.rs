//! Man pages and shell completions, made from the same definitions as `--help`.

use std::io;
use std::path::Path;

use clap::CommandFactory;
use clap_mangen::roff::{Roff, roman};

use super::Interface;
use crate::error::{Error, Result};
use crate::os::{output, write};
use crate::{hipcc, hipconfig};

pub fn print_completions(shell: clap_complete::Shell, program: &str) -> Result<()> {
    let mut interface = if program == "hipconfig" {
        hipconfig::interface()
    } else {
        Interface::command()
    };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut interface, program, &mut script);
    output::stdout(script)
}

pub fn write_pages(directory: &Path) -> Result<()> {
    let write_all = || -> io::Result<()> {
        write::file(&directory.join("hipcc.1"), hipcc_page())?;
        clap_mangen::generate_to(hipconfig::interface(), directory)?;
        clap_mangen::generate_to(Interface::command(), directory)
    };
    write_all().map_err(Error::file("write man pages to", directory))
}

/// hipcc has no clap definition, so its page is its help text.
fn hipcc_page() -> String {
    let mut page = Roff::new();
    page.control("TH", ["hipcc", "1"])
        .control("SH", ["NAME"])
        .text([roman("hipcc - compile and link HIP programs")]);
    page.control("SH", ["SYNOPSIS"]).control("nf", []);
    for line in hipcc::HELP.lines() {
        match line.strip_suffix(':').filter(|title| !title.contains(' ')) {
            Some(title) => page
                .control("SH", [title.to_uppercase().as_str()])
                .control("nf", []),
            None => page.text([roman(line)]),
        };
    }
    page.render()
}
