//! `hipshim cache` shows what hipshim's own cache holds and has saved, and clears it.

use super::report::{Report, row};
use base::error::{Error, Result};
use base::os::{fs, write};
use base::text;
use speedups::cache::remote::{Health, Location};
use speedups::cache::{CODE, Cache, PCH, THIN_LTO};
use speedups::pch::PRECOMPILED_SUFFIX;
use speedups::report::Savings;
use wrapper::settings::Settings;

#[derive(clap::Args)]
pub struct Options {
    /// Empty the cache. This is safe while builds run
    #[arg(long)]
    clear: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let settings = Settings::load()?;
    let Some(cache) = Cache::of(&settings) else {
        let cause = "there is no cache directory, since HOME is not set";
        return Err(Error::new(cause, "set HIPSHIM_CACHE_DIR"));
    };
    if let Err(problem) = cache.check_all() {
        let remedy = "remove that, or make it a directory of yours that only you can write (chmod -R go-w)";
        return Err(Error::new(problem.to_string(), remedy));
    }
    if options.clear {
        for (file, _) in cache.files() {
            write::remove_if_there(&file).map_err(Error::file("remove", &file))?;
        }
    }
    let savings = Savings::in_cache(&cache);
    let size = text::size(cache.files().iter().map(|(_, stamp)| stamp.size).sum());
    let headers = cache.files_of(PCH).into_iter().filter(|(file, _)| fs::has_extension(file, PRECOMPILED_SUFFIX));
    let [saved, spent] = [savings.pch.saved + savings.reuse.saved, savings.pch.spent + savings.reuse.spent]
        .map(|time| text::duration(time.as_secs_f64()));
    let mut report = Report::default();
    report.heading(cache.root.to_string_lossy());
    report.table([
        row!["size", format!("{size} of {}", text::size(cache.limit))],
        row!["precompiled headers", headers.count()],
        row!["uses", savings.pch.uses],
        row!["generated code", text::counted(cache.files_of(CODE).len(), "file")],
        row!["hits", savings.reuse.uses],
        row!["local hits", savings.reuse.uses - savings.remote_hits],
        row!["remote hits", savings.remote_hits],
        row!["misses", savings.reuse.made],
        row!["uploads", savings.uploads],
        row!["ThinLTO code", text::counted(cache.files_of(THIN_LTO).len(), "file")],
        row!["saved", format!("{saved} of CPU time")],
        row!["spent", format!("{spent} more than plain compiles, on filling it")],
    ]);
    if let Some(remote) = Location::of(&settings)? {
        let access = if remote.is_read_only { "read-only" } else { "read and write" };
        let paused = Health::of(&cache, &remote).cause_of_pause().map(|why| row!["paused", why]);
        report.section(remote.to_string(), [row!["access", access]].into_iter().chain(paused));
    }
    report.print()
}
