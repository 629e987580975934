//! The user's options that are removed or respelled where they stand.

use std::os::unix::ffi::OsStrExt;

use super::{Change, Draft, Origin, Word};
use crate::args::{Item, Meaning};
use crate::error::Result;
use crate::flagset::{Block, Platform};
use crate::text;

impl<'a> Draft<'a, '_> {
    pub(super) fn rewrite_options(&mut self) -> Result<()> {
        for rule in self.planner.table.in_block(Block::InPlace) {
            for trigger in self.triggers_of(rule) {
                if let Some(flags) = self.expand(rule, Some(trigger)) {
                    self.rewrite(trigger.0, flags, rule.why);
                }
            }
        }
        if self.planner.platform == Platform::Amd {
            self.rewrite_targets()?;
        }
        for item in &self.user.items {
            let word = self.user.word(item);
            match item.meaning {
                Meaning::Misspelled => {
                    self.warnings.push(format!(
                        "{} is ignored; --hipcc-help lists the options",
                        word.display()
                    ));
                    self.rewrite(item, Vec::new(), "hipcc has no such option");
                }
                own if own.is_the_wrappers() => {
                    self.rewrite(item, Vec::new(), "the option is for hipcc itself")
                }
                Meaning::EndOfOptions => self.rewrite(
                    item,
                    Vec::new(),
                    "flags added after it would be read as files",
                ),
                Meaning::Input if word.len() > 1 && word.as_bytes()[0] == b'-' => {
                    let path = Word {
                        text: text::concat("./", word),
                        origin: Origin::Rewritten,
                    };
                    self.rewrite(
                        item,
                        vec![path],
                        "without -- before it, the name would be read as an option",
                    );
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Replaces an item, unless an earlier step has.
    pub(super) fn rewrite(&mut self, item: &Item, words: Vec<Word<'a>>, why: &'static str) {
        if !self.edits.touches(item) {
            self.changes
                .push(Change::new(self.user.words(item), &words, why));
            self.edits.replace(item, words);
        }
    }
}
