//! Chooses one run of a source's first lines for all of its passes, and makes it once that is worth the time.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::cached::{CachedPchs, Ready, State};
use super::source::{Bounds, Prologue};
use super::toolchain;
use crate::Refusal;
use crate::cache::{Cache, PCH};
use crate::driver::{DriverJob, JobChange, Role};
use crate::report::{Account, Savings};
use base::os::{fs, string, usage};
use base::text;

/// Precompiling headers takes longer than parsing them twice, so it is done only once their demand reaches this.
const DEMAND_FOR_ANY: i32 = 1;
/// The same once precompiled headers have cost this much more than they have saved. That demand has paid for one.
const DEMAND_IN_DEBT: i32 = 5;
const MOST_DEBT: Duration = Duration::from_secs(15);
/// The same where fewer lines of the source are precompiled already.
const DEMAND_FOR_LONGER: i32 = 2;
/// A source that is edited below its precompiled lines is likely to be edited again.
const DEMAND_OF_EDIT: i32 = 2;

const INCLUDE: &str = "-include";

/// How often a precompiled header was wanted after the first time.
#[derive(Default, Serialize, Deserialize)]
struct Popularity {
    score: i32,
    /// The hashes of the path and of the text of the source that wanted it last.
    source: String,
    contents: String,
}

#[derive(Serialize, Deserialize)]
pub struct Selection {
    /// How much of the source the precompiled headers stand for, and the text that it had there.
    pub bounds: Bounds,
    pub start: Vec<u8>,
    pub by_pass: Vec<Ready>,
}

pub struct Chooser<'a> {
    cache: &'a Cache,
    source: &'a Path,
    pub contents: Vec<u8>,
    prologue: Prologue,
    passes: Vec<CachedPchs<'a>>,
    /// The base of each pass, once all have one.
    bases: Vec<Ready>,
    /// The runs that are longer than the one which was found, and are not precompiled yet.
    wanted: Vec<Bounds>,
    /// Why longer runs are not used.
    pub refusals: Vec<Refusal>,
}

impl<'a> Chooser<'a> {
    pub fn new(passes: &'a [DriverJob], cache: &'a Cache) -> Result<Self, Refusal> {
        let source = Path::new(passes[0].source().unwrap_or_default());
        let contents = fs::map(source)?.to_vec();
        // clang reads the file of `-imacros` before its own header.
        if let Some(option) = passes[0].options().find(|option| option.role == Role::Header && option.name() != INCLUDE)
        {
            return Err(JobChange::Pch.refusal(option));
        }
        let passes = Vec::from_iter(passes.iter().map(|listed| CachedPchs::new(listed, cache)));
        let is_cut_short = passes.iter().any(|stored| stored.pass.forces_other_header());
        let mut prologue = Prologue::of(&contents, |name, is_quoted| {
            let is_beside = is_quoted && fs::exists(&source.with_file_name(string::borrowed(name)));
            !is_cut_short && !is_beside && toolchain::has_header_named(name)
        });
        let with_base = passes.iter().filter(|stored| stored.pass.base_text().is_some()).count();
        if with_base == 0 {
            prologue.ends.remove(0);
        }
        if prologue.ends.is_empty() || with_base > 0 && with_base < passes.len() {
            return Err(Refusal::NoToolchainHeaders);
        }
        Ok(Self {
            cache,
            source,
            contents,
            prologue,
            passes,
            bases: Vec::new(),
            wanted: Vec::new(),
            refusals: Vec::new(),
        })
    }

    pub fn hashes_of_passes(&self) -> Vec<String> {
        self.passes.iter().map(|stored| stored.pass.hash.clone()).collect()
    }

    /// The longest run that is precompiled for every pass, and is still right.
    pub fn find(&mut self) -> Option<Selection> {
        let mut runs = self.prologue.ends.clone();
        let mut base = None;
        if self.needs_base() {
            base = self.look_up(runs.remove(0));
            self.bases = base.as_ref().map_or(Vec::new(), |base| base.by_pass.clone());
            if !self.refusals.is_empty() {
                return None;
            }
        }
        runs.into_iter().rev().find_map(|run| self.look_up(run)).or(base)
    }

    /// Notes the demand for the runs that `find` has missed, and makes the longest that is worth it.
    pub fn make_wanted(&mut self, has_shorter: bool, directory: &Path, account: &mut Account) -> Option<Selection> {
        let so_far = Savings::in_cache(self.cache).pch;
        let needed = if so_far.spent > so_far.saved + MOST_DEBT {
            DEMAND_IN_DEBT
        } else if has_shorter {
            DEMAND_FOR_LONGER
        } else {
            DEMAND_FOR_ANY
        };
        let mut wanted = std::mem::take(&mut self.wanted);
        wanted.retain(|&run| self.add_demand(run) >= needed);
        let before = usage::children_time();
        let mut base = None;
        if !wanted.is_empty() && self.needs_base() && self.bases.is_empty() {
            base = self.make(Bounds::default(), directory, account);
            self.bases = base.as_ref().map_or(Vec::new(), |base| base.by_pass.clone());
        }
        let can_go_on = !self.needs_base() || !self.bases.is_empty();
        wanted.retain(|run| run.directives > 0 && can_go_on);
        let longest = wanted.into_iter().find_map(|run| self.make(run, directory, account));
        account.spent += usage::children_time() - before;
        longest.or(base)
    }

    fn needs_base(&self) -> bool {
        self.prologue.ends[0].directives == 0
    }

    fn look_up(&mut self, run: Bounds) -> Option<Selection> {
        let refused_before = self.refusals.len();
        let choice = self.for_every_pass(run, CachedPchs::find);
        if choice.is_none() && self.refusals.len() == refused_before {
            self.wanted.push(run);
        }
        choice
    }

    fn make(&mut self, run: Bounds, directory: &Path, account: &mut Account) -> Option<Selection> {
        // Whether it fails now or goes stale later, it must be wanted anew before it is made again.
        self.cache.write(PCH, &self.key_of_demand(run), &Popularity { score: -1, ..Popularity::default() });
        self.for_every_pass(run, |stored, lines, base| match stored.find(lines, base) {
            State::Missing => {
                let made = stored.make(lines, base, directory);
                account.made += u64::from(matches!(made, State::Ready(_)));
                made
            }
            known => known,
        })
    }

    fn for_every_pass(
        &mut self,
        run: Bounds,
        mut get: impl FnMut(&CachedPchs<'a>, &[u8], Option<&Ready>) -> State,
    ) -> Option<Selection> {
        let lines = self.prologue.header(run);
        let mut by_pass = Vec::new();
        for (number, stored) in self.passes.iter().enumerate() {
            match get(stored, &lines, self.bases.get(number)) {
                State::Ready(ready) => by_pass.push(ready),
                State::Refused(why) => {
                    self.refusals.push(why);
                    return None;
                }
                State::Missing => return None,
            }
        }
        Some(Selection { bounds: run, start: self.contents[..run.bytes].to_vec(), by_pass })
    }

    /// Returns the demand so far.
    fn add_demand(&self, run: Bounds) -> i32 {
        let key = self.key_of_demand(run);
        let mut demand = Popularity {
            score: 0,
            source: text::hash_of_args([fs::absolute(self.source)]),
            contents: text::hash([&self.contents]),
        };
        if let Some(last) = self.cache.read::<Popularity>(PCH, &key) {
            let is_edit = last.source == demand.source && last.contents != demand.contents;
            demand.score = last.score.saturating_add(if is_edit { DEMAND_OF_EDIT } else { 1 });
        }
        self.cache.write(PCH, &key, &demand);
        demand.score
    }

    fn key_of_demand(&self, run: Bounds) -> String {
        let lines = self.prologue.header(run);
        format!("{}.demand", text::hash(self.passes.iter().map(|stored| stored.identity(&lines))))
    }
}
