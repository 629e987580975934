//! Keeps preambles in the store, and decides which of a source's are worth making.

use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::chain;
use serde::{Deserialize, Serialize};

use super::make::{self, Precompiled, Record};
use super::pass::{Pass, Preamble};
use crate::listing::Refusal;
use crate::os::lock::Lock;
use crate::os::{children, fs, write};
use crate::store::{PREAMBLES, Store};
use crate::text;

/// Making a preamble takes longer than parsing it twice, so one is made only once its demand reaches this.
const DEMAND_FOR_ANY: i32 = 1;
/// The same where a shorter one is there already.
const DEMAND_FOR_LONGER: i32 = 2;
/// The same for clang's own header alone, when other sources want it. This preamble saves the least, so it
/// waits until making it would add less than a tenth to the compiles so far.
const DEMAND_FOR_CLANGS_HEADER: i32 = 31;
/// A source that is edited below its preamble is likely to be edited again.
const DEMAND_OF_EDIT: i32 = 2;
/// Headers that have changed are likely to change again.
const DEMAND_AFTER_CHANGE: i32 = -1;

/// How often a preamble was wanted after the first time.
#[derive(Default, Serialize, Deserialize)]
struct Demand {
    score: i32,
    /// The hashes of the path and of the text of the source that wanted it last.
    source: String,
    contents: String,
}

#[derive(Serialize, Deserialize)]
struct Veto {
    fewer_directives_than: usize,
    why: Refusal,
}

/// What preambles have saved and cost, as far as compiles that ran at the same time let it be counted.
#[derive(Default, Serialize, Deserialize)]
pub struct Savings {
    pub uses: u64,
    pub saved: Duration,
    pub spent: Duration,
}

/// A preamble that is ready to be used.
pub struct Usable {
    pub preamble: Preamble,
    pub precompiled: Precompiled,
    pub file: PathBuf,
}

pub struct PreambleCache<'a> {
    store: &'a Store,
    pass: &'a Pass<'a>,
    /// Why longer preambles are not used.
    pub refusals: Vec<Refusal>,
    /// The candidates that are longer than the one which was found, and are not precompiled yet.
    wanted: Vec<Preamble>,
}

impl<'a> PreambleCache<'a> {
    pub fn new(store: &'a Store, pass: &'a Pass<'a>) -> Self {
        Self {
            store,
            pass,
            refusals: Vec::new(),
            wanted: Vec::new(),
        }
    }

    /// The longest preamble that is there and is still right.
    pub fn find(&mut self) -> Option<Usable> {
        let mut candidates = self.pass.candidates();
        if let Some(veto) = self.store.read::<Veto>(PREAMBLES, &self.key_of_veto()) {
            candidates.retain(|preamble| preamble.reach() < veto.fewer_directives_than);
            self.refusals.push(veto.why);
        }
        for preamble in candidates {
            match self.store.read::<Record>(PREAMBLES, &preamble.key) {
                None => {}
                Some(record) if !record.is_current() => self.discard(&preamble, record),
                Some(record) => {
                    let Some(precompiled) = self.if_suitable(&preamble, record.outcome) else {
                        continue;
                    };
                    let file = self.file_of(&preamble, &precompiled)?;
                    if fs::map(&file).is_ok_and(|bytes| text::hash([&*bytes]) == precompiled.hash) {
                        write::touch(&file);
                        return Some(Usable {
                            preamble,
                            precompiled,
                            file,
                        });
                    }
                }
            }
            self.wanted.push(preamble);
        }
        None
    }

    /// Notes the demand for the preambles that `find` has missed, and makes the longest that is worth it.
    pub fn make_wanted(
        &mut self,
        has_shorter: bool,
        contents: &[u8],
        directory: &Path,
    ) -> Option<Usable> {
        let (mut wanted, contents) = (std::mem::take(&mut self.wanted), text::hash([contents]));
        wanted.retain(|preamble| self.add_demand(preamble, has_shorter, &contents));
        for preamble in wanted {
            // If another compile is making it, this one does not wait.
            let lock = format!("{}.lock", preamble.key);
            let _lock = Lock::try_take(&self.store.path(PREAMBLES, &lock)?)?;
            let before = children::time_used();
            let record = self.make(&preamble, directory);
            let spent = children::time_used() - before;
            count(self.store, |savings| savings.spent += spent);
            let Some((record, file)) = record else {
                self.lower_demand(&preamble);
                continue;
            };
            if let Some(precompiled) = self.if_suitable(&preamble, record.outcome) {
                return Some(Usable {
                    preamble,
                    precompiled,
                    file,
                });
            }
        }
        None
    }

    /// Returns whether the preamble is now worth making.
    fn add_demand(&self, preamble: &Preamble, has_shorter: bool, contents: &str) -> bool {
        let mut demand = Demand {
            score: 0,
            source: text::hash_of_words([fs::absolute(self.pass.source)]),
            contents: contents.into(),
        };
        let (key, mut is_again) = (key_of_demand(preamble), false);
        if let Some(last) = self.store.read::<Demand>(PREAMBLES, &key) {
            is_again = last.source == demand.source;
            let is_edit = is_again && last.contents != demand.contents;
            demand.score = last
                .score
                .saturating_add(if is_edit { DEMAND_OF_EDIT } else { 1 });
        }
        self.store.write(PREAMBLES, &key, &demand);
        let needed = match has_shorter {
            true => DEMAND_FOR_LONGER,
            false if self.pass.has_only_clangs_header(preamble) && !is_again => {
                DEMAND_FOR_CLANGS_HEADER
            }
            false => DEMAND_FOR_ANY,
        };
        demand.score >= needed
    }

    fn lower_demand(&self, preamble: &Preamble) {
        let demand = Demand {
            score: DEMAND_AFTER_CHANGE,
            ..Demand::default()
        };
        self.store
            .write(PREAMBLES, &key_of_demand(preamble), &demand);
    }

    fn if_suitable(
        &mut self,
        preamble: &Preamble,
        outcome: Result<Precompiled, Refusal>,
    ) -> Option<Precompiled> {
        let checked = outcome.and_then(|precompiled| {
            self.pass.check_suits(preamble, &precompiled.all_headers)?;
            Ok(precompiled)
        });
        checked.map_err(|why| self.refusals.push(why)).ok()
    }

    fn make(&self, preamble: &Preamble, directory: &Path) -> Option<(Record, PathBuf)> {
        let (mut record, file) = make::make(self.pass, preamble, directory)?;
        if let Ok(precompiled) = &record.outcome {
            let (bytes, kept) = (fs::map(&file).ok()?, self.file_of(preamble, precompiled)?);
            if bytes.len() as u64 > self.store.limit / 2 {
                record.outcome = Err("it would take more than half of HIPSHIM_CACHE_SIZE".into());
            } else {
                write::replace(&kept, &bytes).ok()?;
            }
        }
        self.store.write(PREAMBLES, &preamble.key, &record);
        self.store.trim();
        Some((record, file))
    }

    /// Keeps this source to much shorter preambles than one that has given it a wrong result.
    pub fn veto(&self, preamble: &Preamble, why: &Refusal) {
        let veto = Veto {
            fewer_directives_than: preamble.reach().div_ceil(2),
            why: why.clone(),
        };
        self.store.write(PREAMBLES, &self.key_of_veto(), &veto);
    }

    fn key_of_veto(&self) -> String {
        let longest = self.pass.candidates().swap_remove(0);
        text::hash_of_words(text::words![longest.key, fs::absolute(self.pass.source)])
    }

    fn discard(&self, preamble: &Preamble, record: Record) {
        let file = record
            .outcome
            .ok()
            .and_then(|precompiled| self.file_of(preamble, &precompiled));
        for file in chain(self.store.path(PREAMBLES, &preamble.key), file) {
            write::remove_regular_file(&file);
        }
        self.lower_demand(preamble);
    }

    /// The name has the hash in it, so a file never changes while a compile reads it.
    fn file_of(&self, preamble: &Preamble, precompiled: &Precompiled) -> Option<PathBuf> {
        let name = format!("{}.{}.{PRECOMPILED_SUFFIX}", preamble.key, precompiled.hash);
        self.store.path(PREAMBLES, &name)
    }
}

pub const PRECOMPILED_SUFFIX: &str = "pch";

fn key_of_demand(preamble: &Preamble) -> String {
    format!("{}.demand", preamble.key)
}

fn key_of_savings() -> String {
    text::hash(["savings"])
}

pub fn savings(store: &Store) -> Savings {
    store.read(PREAMBLES, &key_of_savings()).unwrap_or_default()
}

pub fn count(store: &Store, change: impl FnOnce(&mut Savings)) {
    let mut savings = savings(store);
    change(&mut savings);
    store.write(PREAMBLES, &key_of_savings(), &savings);
}
