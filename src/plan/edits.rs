//! Writes the user's words out with the planned edits, and keeps a response file that has none inside.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Range;

use super::{Change, Draft, Origin, Word};
use crate::args::{CommandLine, Item};
use crate::flagset::Platform;

#[derive(Default)]
struct Edit<'a> {
    before: Vec<Word<'a>>,
    instead: Option<Vec<Word<'a>>>,
    after: Vec<Word<'a>>,
}

/// Edits by the position of the word in the command line.
#[derive(Default)]
pub(super) struct Edits<'a>(BTreeMap<usize, Edit<'a>>);

impl<'a> Edits<'a> {
    pub fn insert_before(&mut self, index: usize, words: Vec<Word<'a>>) {
        self.0.entry(index).or_default().before = words;
    }

    pub fn insert_after(&mut self, index: usize, words: Vec<Word<'a>>) {
        self.0.entry(index).or_default().after = words;
    }

    pub fn replace(&mut self, item: &Item, mut words: Vec<Word<'a>>) {
        for index in item.span() {
            self.0.entry(index).or_default().instead = Some(std::mem::take(&mut words));
        }
    }

    pub fn touches(&self, item: &Item) -> bool {
        self.0
            .get(&item.index)
            .is_some_and(|edit| edit.instead.is_some())
    }

    /// Whether the words of this range would differ from a file's; insertions at its two ends are outside it.
    fn reach_into(&self, range: &Range<usize>) -> bool {
        self.0.range(range.clone()).any(|(&index, edit)| {
            edit.instead.is_some()
                || !edit.before.is_empty() && index != range.start
                || !edit.after.is_empty() && index + 1 != range.end
        })
    }

    fn write(
        &mut self,
        words: &[OsString],
        range: Range<usize>,
        origin: Origin<'a>,
        out: &mut Vec<Word<'a>>,
    ) {
        for index in range {
            let own = || Word {
                text: words[index].clone(),
                origin,
            };
            let Some(edit) = self
                .0
                .first_entry()
                .filter(|entry| *entry.key() == index)
                .map(|entry| entry.remove())
            else {
                out.push(own());
                continue;
            };
            out.extend(
                edit.before
                    .into_iter()
                    .chain(edit.instead.unwrap_or_else(|| vec![own()]))
                    .chain(edit.after),
            );
        }
    }
}

impl<'a> Draft<'a, '_> {
    pub(super) fn emit(
        &mut self,
        line: &CommandLine,
        mut edits: Edits<'a>,
        origin: Origin<'a>,
        out: &mut Vec<Word<'a>>,
    ) {
        let mut written = 0;
        for file in &line.files {
            edits.write(&line.words, written..file.words.start, origin, out);
            written = file.words.end;
            let why = if !file.rereadable {
                "a pipe can be read only once"
            } else if self.planner.platform == Platform::Nvidia {
                "nvcc reads no response files"
            } else if self.shape.launched {
                "a cache may split the file differently from clang"
            } else if edits.reach_into(&file.words) {
                "a word in it is marked or rewritten"
            } else {
                let mut ends = edits.0.split_off(&file.words.end);
                std::mem::swap(&mut ends, &mut edits.0);
                out.extend(
                    ends.values_mut()
                        .flat_map(|edit| std::mem::take(&mut edit.before)),
                );
                out.push(Word {
                    text: file.argument.clone(),
                    origin,
                });
                out.extend(ends.into_values().flat_map(|edit| edit.after));
                continue;
            };
            edits.write(&line.words, file.words.clone(), origin, out);
            self.inlined.push((file.argument.clone(), why));
        }
        edits.write(&line.words, written..line.words.len(), origin, out);
    }
}

impl Change {
    pub(super) fn new(from: &[OsString], to: &[Word], why: &'static str) -> Self {
        Self {
            from: from.to_vec(),
            to: to.iter().map(|word| word.text.clone()).collect(),
            why,
        }
    }
}
