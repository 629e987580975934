//! Man pages and shell completions, made from the same definitions as `--help`.

use std::io;
use std::path::Path;

use clap_mangen::roff::{Roff, roman};

use base::error::{Error, Result};
use base::os::{output, write};

pub fn print_completions(shell: clap_complete::Shell, mut interface: clap::Command) -> Result<()> {
    let program = interface.get_name().to_owned();
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut interface, program, &mut script);
    output::stdout(script)
}

pub fn write_pages(directory: &Path, hipccs_help: &str, interfaces: [clap::Command; 2]) -> Result<()> {
    let write_all = || -> io::Result<()> {
        write::file(&directory.join("hipcc.1"), hipcc_page(hipccs_help))?;
        interfaces.into_iter().try_for_each(|interface| clap_mangen::generate_to(interface, directory))
    };
    write_all().map_err(Error::file("write man pages to", directory))
}

/// hipcc has no clap definition, so its page is its help text.
fn hipcc_page(help: &str) -> String {
    let mut page = Roff::new();
    page.control("TH", ["hipcc", "1"]).control("SH", ["NAME"]).text([roman("hipcc - compile and link HIP programs")]);
    page.control("SH", ["SYNOPSIS"]).control("nf", []);
    for line in help.lines() {
        match line.strip_suffix(':').filter(|title| !title.contains(' ')) {
            Some(title) => page.control("SH", [title.to_uppercase().as_str()]).control("nf", []),
            None => page.text([roman(line)]),
        };
    }
    page.render()
}
