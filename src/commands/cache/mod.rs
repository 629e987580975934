//! `hipshim cache` shows what hipshim's own store holds and has saved, and clears it.

use super::report::{Report, row};
use crate::error::{Error, Result};
use crate::os::{fs, write};
use crate::preamble::cache::{self, PRECOMPILED_SUFFIX};
use crate::settings::Settings;
use crate::store::Store;
use crate::text;

#[derive(clap::Args)]
pub struct Options {
    /// Remove all that it holds. Builds may be running
    #[arg(long)]
    clear: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let Some(store) = Store::of(&Settings::load()?) else {
        let cause = "there is no cache directory, since HOME is not set";
        return Err(Error::new(cause, "set HIPSHIM_CACHE_DIR"));
    };
    if let Some(fault) = store.fault() {
        let remedy =
            "remove that, or make it a directory of yours that only you can write (chmod -R go-w)";
        return Err(Error::new(
            format!("the cache cannot be used, because {fault}"),
            remedy,
        ));
    }
    if options.clear {
        for (file, _) in store.files() {
            write::remove_if_there(&file).map_err(Error::file("remove", &file))?;
        }
    }
    let (files, savings) = (store.files(), cache::savings(&store));
    let size = text::size(files.iter().map(|(_, stamp)| stamp.size).sum());
    let preambles = files
        .iter()
        .filter(|(file, _)| fs::has_extension(file, PRECOMPILED_SUFFIX));
    let [saved, spent] = [savings.saved, savings.spent]
        .map(|time| time.as_secs_f64())
        .map(text::duration);
    let mut report = Report::default();
    report.heading(store.root.to_string_lossy());
    report.table([
        row!["size", format!("{size} of {}", text::size(store.limit))],
        row!["preambles", preambles.count()],
        row!["uses", savings.uses],
        row!["saved", format!("about {saved} of CPU time")],
        row!["spent", format!("{spent} on making them")],
    ]);
    report.print()
}
