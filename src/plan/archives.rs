//! Finds the static archives whose GPU code an old clang would not see.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::{Draft, Mode, Origin, Word};
use crate::args::{Language, Meaning};
use crate::error::Result;
use crate::flagset::{Platform, Switch};
use crate::text;

const WHY: &str =
    "this release's clang finds no GPU code inside an archive, so its members are passed";
const TO_LINKER: &str = "-Xlinker";

impl<'a> Draft<'a, '_> {
    pub(super) fn open_gpu_archives(&mut self) -> Result<()> {
        let Self { planner, user, .. } = *self;
        if !planner.table.is_on(Switch::UnpacksArchives)
            || planner.platform != Platform::Amd
            || self.shape.mode != Mode::Link
        {
            return Ok(());
        }
        let is_gpu_archive =
            |word: &OsStr| is_archive_name(word) && planner.machine.is_gpu_archive(Path::new(word));
        // A word that was meant for the linker, as the driver must get it.
        let for_driver = |text: OsString| match is_gpu_archive(&text) {
            true => vec![Word {
                text,
                origin: Origin::GpuArchive,
            }],
            false => [TO_LINKER.into(), text]
                .map(|text| Word {
                    text,
                    origin: Origin::Rewritten,
                })
                .into(),
        };
        for item in user.all(&[Meaning::Input, Meaning::LinkerInput]) {
            let (word, value) = (user.word(item), user.value(item));
            let mut words = if item.meaning == Meaning::Input || word == TO_LINKER {
                let inputs = &self.shape.inputs;
                let input = inputs.binary_search_by_key(&item.index, |input| input.index);
                if !is_archive_name(value) || input.is_ok_and(|at| inputs[at].language.is_source())
                {
                    continue;
                }
                for_driver(value.to_owned())
            } else if word.as_bytes().starts_with(b"-Wl,") {
                let parts = value
                    .as_bytes()
                    .split(|&byte| byte == b',')
                    .map(text::word)
                    .collect();
                planner
                    .machine
                    .response_files(parts)?
                    .words
                    .into_iter()
                    .flat_map(for_driver)
                    .collect()
            } else {
                continue;
            };
            if words
                .iter()
                .any(|word| matches!(word.origin, Origin::GpuArchive))
            {
                if item.meaning == Meaning::LinkerInput {
                    self.restate_language(item.index, &mut words);
                }
                self.rewrite(item, words, WHY);
            }
        }
        Ok(())
    }

    /// What was a linker option is now an input, to which the `-x` in force would apply.
    fn restate_language(&mut self, position: usize, words: &mut Vec<Word<'a>>) {
        use crate::flagset::Block::{BeforeCInput, BeforeHipInput, BeforeOtherInput};
        let inputs = &self.shape.inputs;
        let next = inputs.partition_point(|input| input.index < position);
        let declared = self
            .user
            .all(&[Meaning::Language])
            .take_while(|item| item.index < position)
            .last();
        let restore = match (
            declared,
            next.checked_sub(1)
                .map(|previous| inputs[previous].language),
            inputs.get(next),
        ) {
            (Some(item), _, Some(_)) => self
                .user
                .words(item)
                .iter()
                .map(|text| Word {
                    text: text.clone(),
                    origin: Origin::Rewritten,
                })
                .collect(),
            (None, Some(Language::Hip), Some(next)) if next.language == Language::Hip => {
                self.flags_of(BeforeHipInput)
            }
            (None, Some(Language::C), Some(next)) if next.language == Language::C => {
                self.flags_of(BeforeCInput)
            }
            (None, Some(Language::Hip | Language::C), _) | (Some(_), _, None) => Vec::new(),
            (None, _, _) => return,
        };
        words.splice(..0, self.flags_of(BeforeOtherInput));
        words.extend(restore);
    }
}

fn is_archive_name(word: &OsStr) -> bool {
    !word.as_bytes().starts_with(b"-")
        && (word.as_bytes().ends_with(b".a") || word.as_bytes().ends_with(b".lo"))
}
