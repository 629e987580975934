//! A command line as a sequence of options and inputs.

use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;

use super::options::{self, Meaning, Value};
use super::response::CommandLine;
use crate::flagset::Platform;

/// An input, or an option with its value.
#[derive(Clone, Copy, Debug)]
pub struct Item {
    /// Its first word's place in the command line.
    pub index: usize,
    pub meaning: Meaning,
    value: Value,
}

impl Item {
    pub fn span(&self) -> Range<usize> {
        self.index..self.index + if self.value == Value::NextWord { 2 } else { 1 }
    }
}

pub struct Invocation<'a> {
    pub line: &'a CommandLine,
    pub items: Vec<Item>,
    /// A last option that lacks its value, and would take a flag added after it.
    pub unfinished: Option<&'a OsStr>,
    /// The meanings that occur, as bits, so that asking for an absent one costs nothing.
    present: u64,
}

impl<'a> Invocation<'a> {
    pub fn new(line: &'a CommandLine, platform: Platform) -> Self {
        let mut invocation = Self {
            line,
            items: Vec::with_capacity(line.words.len()),
            unfinished: None,
            present: 0,
        };
        let mut index = 0;
        while let Some(word) = line.words.get(index) {
            let (meaning, value) = match invocation.has(Meaning::EndOfOptions) {
                true => (Meaning::Input, Value::From(0)),
                false => options::classify(word.as_bytes(), platform),
            };
            let item = Item {
                index,
                meaning,
                value,
            };
            index = item.span().end;
            if index > line.words.len() {
                invocation.unfinished = Some(word);
                break;
            }
            invocation.present |= 1 << meaning as u8;
            invocation.items.push(item);
        }
        invocation
    }

    pub fn words(&self, item: &Item) -> &'a [OsString] {
        &self.line.words[item.span()]
    }

    pub fn word(&self, item: &Item) -> &'a OsStr {
        &self.line.words[item.index]
    }

    /// An option's value; the whole word for an input or an option that is not in the table.
    pub fn value(&self, item: &Item) -> &'a OsStr {
        match item.value {
            Value::From(start) => OsStr::from_bytes(&self.word(item).as_bytes()[start.into()..]),
            Value::NextWord => &self.line.words[item.index + 1],
        }
    }

    pub fn has(&self, meaning: Meaning) -> bool {
        self.present & (1 << meaning as u8) != 0
    }

    pub fn all(&self, meanings: &[Meaning]) -> impl DoubleEndedIterator<Item = &Item> {
        let items = if meanings.iter().any(|&meaning| self.has(meaning)) {
            &self.items[..]
        } else {
            &[]
        };
        items.iter().filter(|item| meanings.contains(&item.meaning))
    }

    /// Which of several options that override each other is in force.
    pub fn last(&self, meanings: &[Meaning]) -> Option<Meaning> {
        self.all(meanings).next_back().map(|item| item.meaning)
    }

    pub fn last_value(&self, meaning: Meaning) -> Option<&'a OsStr> {
        self.all(&[meaning])
            .next_back()
            .map(|item| self.value(item))
    }
}
