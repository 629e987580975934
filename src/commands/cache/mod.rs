//! `hipshim cache` shows what hipshim's own store holds and has saved, and clears it.

use super::report::{PLAIN, Report, row};
use crate::error::{Error, Result};
use crate::os::{fs, write};
use crate::preamble::shelf::{self, PRECOMPILED_SUFFIX};
use crate::settings::Settings;
use crate::store::Shelf;
use crate::text;

#[derive(clap::Args)]
pub struct Options {
    /// Remove all that it holds. Builds may be running
    #[arg(long)]
    clear: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let store = Settings::load()?.store();
    let store = store.ok_or(Error::new(
        "there is no cache directory, since HOME is not set",
        "set HIPSHIM_CACHE_DIR",
    ))?;
    let list = || Vec::from_iter(Shelf::ALL.into_iter().flat_map(|shelf| store.files(shelf)));
    if options.clear {
        for (file, _) in list() {
            write::remove_if_there(&file).map_err(Error::file("remove", &file))?;
        }
    }
    let files = list();
    let size = files.iter().map(|(_, stamp)| stamp.size).sum();
    let preambles = files
        .iter()
        .filter(|(file, _)| fs::has_extension(file, PRECOMPILED_SUFFIX))
        .count();
    let savings = shelf::savings(&store);
    let mut report = Report::default();
    report.heading(&store.root.display().to_string());
    report.table(&[
        row(
            PLAIN,
            [
                "size",
                &format!("{} of {}", text::size(size), text::size(store.limit)),
            ],
        ),
        row(PLAIN, ["preambles", &preambles.to_string()]),
        row(PLAIN, ["uses", &savings.uses.to_string()]),
        row(
            PLAIN,
            [
                "saved",
                &format!(
                    "about {} of CPU time",
                    text::duration(savings.saved.as_secs_f64())
                ),
            ],
        ),
        row(
            PLAIN,
            [
                "spent",
                &format!(
                    "{} on making them",
                    text::duration(savings.spent.as_secs_f64())
                ),
            ],
        ),
    ]);
    report.print()
}
