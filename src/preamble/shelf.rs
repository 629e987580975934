//! Keeps preambles in the store, and decides which of a source's are worth making.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::make::{self, Made, Precompiled};
use super::pass::{Division, Pass};
use crate::listing::Refusal;
use crate::os::lock::Lock;
use crate::os::{children, fs, write};
use crate::store::{Shelf, Store};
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

/// How often a preamble was wanted after the first time, and by what last.
#[derive(Default, Serialize, Deserialize)]
struct Demand {
    score: i32,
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
pub struct Found {
    pub division: Division,
    pub precompiled: Precompiled,
    pub file: PathBuf,
}

pub struct Preambles<'a> {
    store: &'a Store,
    pass: &'a Pass<'a>,
    /// Why longer preambles are not used.
    pub refusals: Vec<Refusal>,
    /// The divisions that are longer than the preamble which was found, and have no preamble yet.
    wanted: Vec<Division>,
}

impl<'a> Preambles<'a> {
    pub fn new(store: &'a Store, pass: &'a Pass<'a>) -> Self {
        Self {
            store,
            pass,
            refusals: Vec::new(),
            wanted: Vec::new(),
        }
    }

    /// The longest preamble that is there and is still right.
    pub fn find(&mut self) -> Option<Found> {
        let veto = self
            .store
            .read::<Veto>(Shelf::Preambles, &self.key_of_veto());
        let most = veto
            .as_ref()
            .map_or(usize::MAX, |veto| veto.fewer_directives_than);
        self.refusals.extend(veto.map(|veto| veto.why));
        for division in self
            .pass
            .divisions()
            .into_iter()
            .filter(|division| division.reach() < most)
        {
            match self.store.read::<Made>(Shelf::Preambles, &division.key) {
                Some(made) if !made.is_current() => self.discard(&division, &made),
                Some(Made {
                    outcome: Err(why), ..
                }) => {
                    self.refusals.push(why);
                    continue;
                }
                Some(Made {
                    outcome: Ok(precompiled),
                    ..
                }) => {
                    if !self.suits(&division, &precompiled) {
                        continue;
                    }
                    let file = self.file_of(&division, &precompiled)?;
                    if fs::map(&file).is_ok_and(|bytes| text::hash([&*bytes]) == precompiled.hash) {
                        write::touch(&file);
                        return Some(Found {
                            division,
                            precompiled,
                            file,
                        });
                    }
                }
                None => {}
            }
            self.wanted.push(division);
        }
        None
    }

    /// Notes the demand for the preambles that `find` has missed, and makes the longest that is worth it.
    pub fn make_wanted(
        &mut self,
        has_shorter: bool,
        contents: &[u8],
        directory: &Path,
    ) -> Option<Found> {
        let source = text::hash([fs::absolute(self.pass.source)
            .as_os_str()
            .as_encoded_bytes()]);
        let contents = text::hash([contents]);
        let mut wanted = std::mem::take(&mut self.wanted);
        wanted.retain(|division| {
            let earlier = self
                .store
                .read::<Demand>(Shelf::Preambles, &key_of_demand(division));
            let is_again = earlier.as_ref().is_some_and(|last| last.source == source);
            let needed = if has_shorter {
                DEMAND_FOR_LONGER
            } else if self.pass.has_only_clangs_header(division) && !is_again {
                DEMAND_FOR_CLANGS_HEADER
            } else {
                DEMAND_FOR_ANY
            };
            let score = earlier.map_or(0, |earlier| {
                let is_edit = is_again && earlier.contents != contents;
                earlier
                    .score
                    .saturating_add(if is_edit { DEMAND_OF_EDIT } else { 1 })
            });
            self.set_demand(
                division,
                Demand {
                    score,
                    source: source.clone(),
                    contents: contents.clone(),
                },
            );
            score >= needed
        });
        for division in wanted {
            // If another compile is making it, this one does not wait.
            let lock_file = self
                .store
                .directory(Shelf::Preambles)?
                .join(format!("{}.lock", division.key));
            let _lock = Lock::try_take(&lock_file)?;
            let before = children::time_used();
            let made = self.make(&division, directory);
            count(self.store, |savings| {
                savings.spent += children::time_used() - before
            });
            match made {
                Some(Ok((precompiled, _))) if !self.suits(&division, &precompiled) => {}
                Some(Ok((precompiled, file))) => {
                    return Some(Found {
                        division,
                        precompiled,
                        file,
                    });
                }
                Some(Err(why)) => self.refusals.push(why),
                None => self.set_demand(
                    &division,
                    Demand {
                        score: DEMAND_AFTER_CHANGE,
                        ..Demand::default()
                    },
                ),
            }
        }
        None
    }

    fn suits(&mut self, division: &Division, precompiled: &Precompiled) -> bool {
        let checked = self.pass.check_suits(division, &precompiled.all_headers);
        checked.map_err(|why| self.refusals.push(why)).is_ok()
    }

    fn make(
        &self,
        division: &Division,
        directory: &Path,
    ) -> Option<Result<(Precompiled, PathBuf), Refusal>> {
        let (mut made, file) = make::make(self.pass, division, directory)?;
        if let Ok(precompiled) = &made.outcome {
            let (bytes, kept) = (fs::map(&file).ok()?, self.file_of(division, precompiled)?);
            if bytes.len() as u64 > self.store.limit / 2 {
                made.outcome = Err("it would take more than half of HIPSHIM_CACHE_SIZE".into());
            } else {
                write::replace(&kept, |open| open.write_all(&bytes)).ok()?;
            }
        }
        self.store.write(Shelf::Preambles, &division.key, &made);
        self.store.trim();
        Some(made.outcome.map(|precompiled| (precompiled, file)))
    }

    /// Keeps this source to much shorter preambles than one that has given it a wrong result.
    pub fn veto(&self, division: &Division, why: &Refusal) {
        let fewer_directives_than = division.reach().div_ceil(2);
        self.store.write(
            Shelf::Preambles,
            &self.key_of_veto(),
            &Veto {
                fewer_directives_than,
                why: why.clone(),
            },
        );
    }

    fn key_of_veto(&self) -> String {
        let (source, longest) = (
            fs::absolute(self.pass.source),
            self.pass.divisions().swap_remove(0),
        );
        text::hash([
            longest.key.as_bytes(),
            source.as_os_str().as_encoded_bytes(),
        ])
    }

    fn discard(&self, division: &Division, made: &Made) {
        let record = self
            .store
            .directory(Shelf::Preambles)
            .map(|shelf| shelf.join(&division.key));
        let file = made
            .outcome
            .as_ref()
            .ok()
            .and_then(|precompiled| self.file_of(division, precompiled));
        record
            .iter()
            .chain(&file)
            .for_each(|file| write::remove_regular_file(file));
        self.set_demand(
            division,
            Demand {
                score: DEMAND_AFTER_CHANGE,
                ..Demand::default()
            },
        );
    }

    fn set_demand(&self, division: &Division, demand: Demand) {
        self.store
            .write(Shelf::Preambles, &key_of_demand(division), &demand);
    }

    /// The name has the hash in it, so a file never changes while a compile reads it.
    fn file_of(&self, division: &Division, precompiled: &Precompiled) -> Option<PathBuf> {
        let name = format!("{}.{}.{PRECOMPILED_SUFFIX}", division.key, precompiled.hash);
        Some(self.store.directory(Shelf::Preambles)?.join(name))
    }
}

pub const PRECOMPILED_SUFFIX: &str = "pch";

fn key_of_demand(division: &Division) -> String {
    format!("{}.demand", division.key)
}

fn key_of_savings() -> String {
    text::hash(["savings"])
}

pub fn savings(store: &Store) -> Savings {
    store
        .read(Shelf::Preambles, &key_of_savings())
        .unwrap_or_default()
}

pub fn count(store: &Store, change: impl FnOnce(&mut Savings)) {
    let mut savings = savings(store);
    change(&mut savings);
    store.write(Shelf::Preambles, &key_of_savings(), &savings);
}
