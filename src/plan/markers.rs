//! Tells the compiler the language of each input whose suffix hipcc reads differently.

use std::os::unix::ffi::OsStrExt;

use super::{Draft, Word};
use crate::args::{CommandLine, Input, Invocation, Language, Meaning};
use crate::error::{Error, Result};
use crate::flagset::{Block, Platform};

impl<'a> Draft<'a, '_> {
    /// `tail` is what follows the user's arguments.
    pub(super) fn mark_languages(&mut self, tail: &[Word]) -> Result<()> {
        match self.planner.platform {
            Platform::Amd => self.mark_for_clang(tail),
            Platform::Nvidia => self.mark_for_nvcc()?,
        }
        Ok(())
    }

    /// A marker holds until the next. It is cancelled right after the last input that needs it, so that
    /// a response file of objects further on stays as it is.
    fn mark_for_clang(&mut self, tail: &[Word]) {
        let [hip, c, reset] = [
            Block::BeforeHipInput,
            Block::BeforeCInput,
            Block::BeforeOtherInput,
        ]
        .map(|b| self.flags_of(b));
        let mut in_force: Option<&Input> = None;
        for input in self.shape.inputs.iter().take_while(|input| !input.declared) {
            let marker = match input.language {
                Language::Hip => &hip[..],
                Language::C => &c[..],
                _ => &[],
            };
            match in_force {
                Some(previous) if marker.is_empty() => {
                    self.edits.insert_after(previous.index, reset.clone())
                }
                Some(previous) if previous.language == input.language => {}
                _ if marker.is_empty() => {}
                _ => self.edits.insert_before(input.index, marker.to_vec()),
            }
            in_force = (!marker.is_empty()).then_some(input);
        }

        let declared = self.user.last_value(Meaning::Language);
        if declared.map_or(in_force.is_some(), |language| language != "none") && !tail.is_empty() {
            let tail = CommandLine {
                words: tail.iter().map(|word| word.text.clone()).collect(),
                files: Vec::new(),
            };
            if Invocation::new(&tail, Platform::Amd).has(Meaning::Input) {
                self.edits
                    .insert_after(self.user.line.words.len() - 1, reset);
            }
        }
    }

    /// nvcc applies its one marker to every input.
    fn mark_for_nvcc(&mut self) -> Result<()> {
        let name = |input: &Input| &self.user.line.words[input.index];
        let needs_marker = |input: &&Input| {
            input.language == Language::Hip && !name(input).as_bytes().ends_with(b".cu")
        };
        let Some(&first) = self
            .shape
            .inputs
            .iter()
            .find(needs_marker)
            .filter(|_| !self.user.has(Meaning::Language))
        else {
            return Ok(());
        };
        if let Some(other) = self
            .shape
            .inputs
            .iter()
            .find(|input| input.language != Language::Hip)
        {
            let (source, other) = (name(&first).display(), name(other).display());
            return Err(Error::new(
                format!(
                    "nvcc cannot compile {source} as GPU code without reading {other} as GPU source too"
                ),
                format!("compile {source} on its own with -c, then link the objects"),
            ));
        }
        let marker = self.flags_of(Block::BeforeHipInput);
        self.edits.insert_before(first.index, marker);
        Ok(())
    }
}
