//! `hipshim cache` shows what hipshim's own store holds and has saved, and clears it.

use super::report::{Report, row};
use base::error::{Error, Result};
use base::os::{fs, write};
use base::text;
use speedups::preamble::PRECOMPILED_SUFFIX;
use speedups::savings::Savings;
use speedups::store::{CODE, PREAMBLES, Store};
use wrapper::settings::Settings;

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
        let remedy = "remove that, or make it a directory of yours that only you can write (chmod -R go-w)";
        return Err(Error::new(format!("the cache cannot be used, because {fault}"), remedy));
    }
    if options.clear {
        for (file, _) in store.files() {
            write::remove_if_there(&file).map_err(Error::file("remove", &file))?;
        }
    }
    let savings = Savings::in_store(&store);
    let size = text::size(store.files().iter().map(|(_, stamp)| stamp.size).sum());
    let preambles =
        store.files_of(PREAMBLES).into_iter().filter(|(file, _)| fs::has_extension(file, PRECOMPILED_SUFFIX));
    let [saved, spent] = [savings.preambles.saved + savings.reuse.saved, savings.preambles.spent + savings.reuse.spent]
        .map(|time| text::duration(time.as_secs_f64()));
    let mut report = Report::default();
    report.heading(store.root.to_string_lossy());
    report.table([
        row!["size", format!("{size} of {}", text::size(store.limit))],
        row!["preambles", preambles.count()],
        row!["uses", savings.preambles.uses],
        row!["generated code", text::counted(store.files_of(CODE).len(), "file")],
        row!["hits", savings.reuse.uses],
        row!["misses", savings.reuse.made],
        row!["saved", format!("{saved} of CPU time")],
        row!["spent", format!("{spent} more than plain compiles, on filling it")],
    ]);
    report.print()
}
