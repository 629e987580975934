//! Chooses one run of a source's first lines for all of its passes, and makes it once that is worth the time.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::pass::Pass;
use super::source::{Bounds, Prologue};
use super::stored::{Ready, State, StoredPreambles};
use super::toolchain;
use crate::listing::{ListedJob, Refusal};
use crate::savings::Account;
use crate::store::{PREAMBLES, Store};
use base::os::{children, fs, string};
use base::text;

/// Making a preamble takes longer than parsing it twice, so one is made only once its demand reaches this.
const DEMAND_FOR_ANY: i32 = 1;
/// The same where a shorter one is there already.
const DEMAND_FOR_LONGER: i32 = 2;
/// A source that is edited below its preamble is likely to be edited again.
const DEMAND_OF_EDIT: i32 = 2;

pub const NOT_WANTED_YET: &str = "no earlier compile has shared its first lines";

/// How often a preamble was wanted after the first time.
#[derive(Default, Serialize, Deserialize)]
struct Popularity {
    score: i32,
    /// The hashes of the path and of the text of the source that wanted it last.
    source: String,
    contents: String,
}

#[derive(Serialize, Deserialize)]
pub struct Selection {
    /// How much of the source the preambles stand for, and the text that it had there.
    pub bounds: Bounds,
    pub start: Vec<u8>,
    /// A preamble for each pass, by that pass's setting.
    pub by_setting: Vec<(String, Ready)>,
}

pub struct Chooser<'a> {
    store: &'a Store,
    source: &'a Path,
    pub contents: Vec<u8>,
    prologue: Prologue,
    passes: Vec<StoredPreambles<'a>>,
    /// The base of each pass, once all have one.
    bases: Vec<Ready>,
    /// The runs that are longer than the one which was found, and are not precompiled yet.
    wanted: Vec<Bounds>,
    /// Why longer runs are not used.
    pub refusals: Vec<Refusal>,
}

impl<'a> Chooser<'a> {
    pub fn new(passes: &'a [ListedJob], store: &'a Store) -> Result<Self, Refusal> {
        let source = Path::new(passes[0].source().unwrap_or_default());
        let contents = fs::map(source).map_err(|error| error.to_string())?.to_vec();
        let passes = Vec::from_iter(passes.iter().map(|listed| StoredPreambles { store, pass: Pass::new(listed) }));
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
            return Err("it does not start with any of the toolchain's headers".into());
        }
        Ok(Self {
            store,
            source,
            contents,
            prologue,
            passes,
            bases: Vec::new(),
            wanted: Vec::new(),
            refusals: Vec::new(),
        })
    }

    /// The longest run that is precompiled for every pass, and is still right.
    pub fn find(&mut self) -> Option<Selection> {
        let mut runs = self.prologue.ends.clone();
        let mut base = None;
        if self.needs_base() {
            base = self.look_up(runs.remove(0));
            self.bases = base.iter().flat_map(Selection::preambles).collect();
            if !self.refusals.is_empty() {
                return None;
            }
        }
        runs.into_iter().rev().find_map(|run| self.look_up(run)).or(base)
    }

    /// Notes the demand for the runs that `find` has missed, and makes the longest that is worth it.
    pub fn make_wanted(&mut self, has_shorter: bool, directory: &Path, account: &mut Account) -> Option<Selection> {
        let needed = if has_shorter { DEMAND_FOR_LONGER } else { DEMAND_FOR_ANY };
        let mut wanted = std::mem::take(&mut self.wanted);
        wanted.retain(|&run| self.add_demand(run) >= needed);
        let before = children::time_used();
        let mut base = None;
        if !wanted.is_empty() && self.needs_base() && self.bases.is_empty() {
            base = self.make(Bounds::default(), directory, account);
            self.bases = base.iter().flat_map(Selection::preambles).collect();
        }
        let can_go_on = !self.needs_base() || !self.bases.is_empty();
        wanted.retain(|run| run.directives > 0 && can_go_on);
        let longest = wanted.into_iter().find_map(|run| self.make(run, directory, account));
        account.spent += children::time_used() - before;
        longest.or(base)
    }

    fn needs_base(&self) -> bool {
        self.prologue.ends[0].directives == 0
    }

    fn look_up(&mut self, run: Bounds) -> Option<Selection> {
        let refused_before = self.refusals.len();
        let choice = self.for_every_pass(run, StoredPreambles::find);
        if choice.is_none() && self.refusals.len() == refused_before {
            self.wanted.push(run);
        }
        choice
    }

    fn make(&mut self, run: Bounds, directory: &Path, account: &mut Account) -> Option<Selection> {
        // Whether it fails now or goes stale later, it must be wanted anew before it is made again.
        self.store.write(PREAMBLES, &self.key_of_demand(run), &Popularity { score: -1, ..Popularity::default() });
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
        mut get: impl FnMut(&StoredPreambles<'a>, &[u8], Option<&Ready>) -> State,
    ) -> Option<Selection> {
        let lines = self.prologue.header(run);
        let mut by_setting = Vec::new();
        for (number, stored) in self.passes.iter().enumerate() {
            match get(stored, &lines, self.bases.get(number)) {
                State::Ready(ready) => by_setting.push((stored.pass.setting.clone(), ready)),
                State::Refused(why) => {
                    self.refusals.push(why);
                    return None;
                }
                State::Missing => return None,
            }
        }
        Some(Selection { bounds: run, start: self.contents[..run.bytes].to_vec(), by_setting })
    }

    /// Returns the demand so far.
    fn add_demand(&self, run: Bounds) -> i32 {
        let key = self.key_of_demand(run);
        let mut demand = Popularity {
            score: 0,
            source: text::hash_of_words([fs::absolute(self.source)]),
            contents: text::hash([&self.contents]),
        };
        if let Some(last) = self.store.read::<Popularity>(PREAMBLES, &key) {
            let is_edit = last.source == demand.source && last.contents != demand.contents;
            demand.score = last.score.saturating_add(if is_edit { DEMAND_OF_EDIT } else { 1 });
        }
        self.store.write(PREAMBLES, &key, &demand);
        demand.score
    }

    fn key_of_demand(&self, run: Bounds) -> String {
        let lines = self.prologue.header(run);
        format!("{}.demand", text::hash(self.passes.iter().map(|stored| stored.key(&lines))))
    }
}

impl Selection {
    fn preambles(&self) -> impl Iterator<Item = Ready> {
        self.by_setting.iter().map(|(_, ready)| ready.clone())
    }
}
