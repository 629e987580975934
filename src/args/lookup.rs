//! Looks a word up in the table of options.

use super::OptionKind::{self, Input, Other};
use super::options::Form::{self, *};
use super::options::{FOR_BOTH, FOR_CLANG, FOR_NVCC, Row};
use crate::flagset::Platform;

/// What the table says about a word.
pub struct Reading {
    pub kind: OptionKind,
    /// Where in the word a joined value starts.
    pub value_start: u8,
    /// How many of the following words belong to the option.
    pub further_words: u8,
}

impl Reading {
    pub const fn whole_word(kind: OptionKind) -> Self {
        Self {
            kind,
            value_start: 0,
            further_words: 0,
        }
    }
}

/// As in clang, the longest name that fits the word decides.
pub fn read(word: &[u8], platform: Platform) -> Reading {
    let [b'-', initial, ..] = word else {
        return Reading::whole_word(Input);
    };
    let names = match platform {
        Platform::Amd => CLANG_NAMES.starting_with(*initial),
        Platform::Nvidia => NVCC_NAMES.starting_with(*initial),
    };
    let candidates = names[..names.partition_point(|entry| entry.name <= word)]
        .iter()
        .rev();
    let mut readings = candidates.filter_map(|entry| entry.read(word));
    readings.next().unwrap_or(Reading::whole_word(Other))
}

#[derive(Clone, Copy)]
struct Entry {
    name: &'static [u8],
    kind: OptionKind,
    form: Form,
}

impl Entry {
    fn read(&self, word: &[u8]) -> Option<Reading> {
        let rest = word.strip_prefix(self.name)?;
        let further_words = match (self.form, rest) {
            (Flag, []) | (Joined, _) => 0,
            (Separate(count), []) => count,
            (Flag | Separate(_), _) => return None,
            (JoinedOrSeparate, _) => u8::from(rest.is_empty()),
            (JoinedAndSeparate, _) => 1,
            (Forwarding, _) => u8::from(!rest.contains(&b'=')),
        };
        Some(Reading {
            kind: self.kind,
            value_start: self.name.len() as u8,
            further_words,
        })
    }
}

/// The names in their order. They are sorted while hipshim is compiled, so that a lookup is a binary
/// search among those that start like the word.
struct Names<const N: usize> {
    entries: [Entry; N],
    /// For each byte, the number of names that have a lower one after their first dash.
    starts: [u16; 257],
}

static CLANG_NAMES: Names<{ count(FOR_BOTH) + count(FOR_CLANG) }> =
    Names::new([FOR_CLANG, FOR_BOTH]);
static NVCC_NAMES: Names<{ count(FOR_BOTH) + count(FOR_NVCC) }> = Names::new([FOR_NVCC, FOR_BOTH]);

impl<const N: usize> Names<N> {
    const fn new(tables: [&[Row]; 2]) -> Self {
        let entries: [Entry; N] = sorted(tables);
        let (mut starts, mut initial, mut passed) = ([0; 257], 0, 0);
        while initial < starts.len() {
            while passed < N && (entries[passed].name[1] as usize) < initial {
                passed += 1;
            }
            starts[initial] = passed as u16;
            initial += 1;
        }
        Self { entries, starts }
    }

    fn starting_with(&self, initial: u8) -> &[Entry] {
        let initial = usize::from(initial);
        &self.entries[self.starts[initial].into()..self.starts[initial + 1].into()]
    }
}

const fn count(mut rows: &[Row]) -> usize {
    let mut total = 0;
    while let [(_, _, names), later @ ..] = rows {
        let mut rest = names.as_bytes();
        while !rest.is_empty() {
            rest = first_name(rest).1;
            total += 1;
        }
        rows = later;
    }
    total
}

/// Of two entries with one name, the one that is listed first ends up last, and so wins.
const fn sorted<const N: usize>(tables: [&[Row]; 2]) -> [Entry; N] {
    let mut entries = [Entry {
        name: b"",
        kind: Other,
        form: Flag,
    }; N];
    let (mut filled, mut tables) = (0, tables.as_slice());
    while let [table, later_tables @ ..] = tables {
        let mut rows = *table;
        while let [(kind, form, names), later @ ..] = rows {
            let mut rest = names.as_bytes();
            while !rest.is_empty() {
                let (name, mut place) = (first_name(rest).0, filled);
                while place > 0 && !is_less(entries[place - 1].name, name) {
                    entries[place] = entries[place - 1];
                    place -= 1;
                }
                entries[place] = Entry {
                    name,
                    kind: *kind,
                    form: *form,
                };
                (rest, filled) = (first_name(rest).1, filled + 1);
            }
            rows = later;
        }
        tables = later_tables;
    }
    entries
}

/// Splits a row's names into the first one and the others.
const fn first_name(names: &[u8]) -> (&[u8], &[u8]) {
    let mut end = 0;
    while end < names.len() && names[end] != b' ' {
        end += 1;
    }
    let (first, rest) = names.split_at(end);
    (first, rest.trim_ascii_start())
}

const fn is_less(one: &[u8], other: &[u8]) -> bool {
    match (one, other) {
        ([a, one @ ..], [b, other @ ..]) if *a == *b => is_less(one, other),
        ([a, ..], [b, ..]) => *a < *b,
        (one, other) => one.len() < other.len(),
    }
}
