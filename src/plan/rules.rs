//! Decides which rules apply, and fills in their placeholders.

use std::ffi::{OsStr, OsString};

use super::{Change, Draft, Origin, Word};
use crate::args::{Item, Meaning};
use crate::flagset::template::{Piece, pieces};
use crate::flagset::{Block, Fact, Placeholder, Rule};
use crate::settings::STOCK_PROFILE;

/// The user's option that set a rule off, and what the pattern's `*` matched in it.
pub(super) type Trigger<'line> = (&'line Item, &'line OsStr);

impl<'a, 'line> Draft<'a, 'line> {
    pub(super) fn flags_of(&mut self, block: Block) -> Vec<Word<'a>> {
        let mut words = Vec::new();
        // Neighbouring rules with triggers come out in the order of the user's options.
        let mut triggered: Vec<(usize, Vec<Word<'a>>)> = Vec::new();
        let flush = |triggered: &mut Vec<(usize, Vec<Word<'a>>)>, words: &mut Vec<Word<'a>>| {
            triggered.sort_by_key(|(position, _)| *position);
            words.extend(triggered.drain(..).flat_map(|(_, flags)| flags));
        };
        for rule in self.planner.table.in_block(block) {
            if rule.trigger.is_empty() {
                flush(&mut triggered, &mut words);
                if self.applies(rule) {
                    words.extend(self.expand(rule, None).unwrap_or_default());
                }
                continue;
            }
            let triggers = self.triggers_of(rule);
            let (Some((first, _)), Some(&last)) = (triggers.first(), triggers.last()) else {
                continue;
            };
            if rule.moves {
                for &trigger in &triggers {
                    let Some(flags) = self.expand(rule, Some(trigger)) else {
                        continue;
                    };
                    if !self.edits.touches(trigger.0) {
                        self.edits.replace(trigger.0, Vec::new());
                        self.changes.push(Change::new(
                            self.user.words(trigger.0),
                            &flags,
                            rule.why,
                        ));
                    }
                    triggered.push((trigger.0.index, flags));
                }
            } else {
                triggered.extend(
                    self.expand(rule, Some(last))
                        .map(|flags| (first.index, flags)),
                );
            }
        }
        flush(&mut triggered, &mut words);
        words
    }

    pub(super) fn warn_by_rules(&mut self) {
        for rule in &self.planner.table.rules {
            let Some(warning) = rule.warning else {
                continue;
            };
            let trigger = self.triggers_of(rule).pop();
            if trigger.is_some() || rule.trigger.is_empty() && self.applies(rule) {
                let message = self.fill(warning, trigger, None);
                self.warnings
                    .extend(message.map(|message| message.display().to_string()));
            }
        }
    }

    /// The user's options that set a rule off; none if its conditions do not hold.
    pub(super) fn triggers_of(&self, rule: &Rule) -> Vec<Trigger<'line>> {
        let triggers: Vec<_> = self.user.matching(rule.trigger).collect();
        if triggers.is_empty() || self.applies(rule) {
            triggers
        } else {
            Vec::new()
        }
    }

    fn applies(&self, rule: &Rule) -> bool {
        // What the arguments can settle is settled first, to spare the file system.
        let agree = |answer: &dyn Fn(Fact) -> Option<bool>| {
            rule.when.iter().all(|&fact| answer(fact) != Some(false))
                && rule.unless.iter().all(|&fact| answer(fact) != Some(true))
        };
        let given = [self.user, self.compile_append, self.link_append];
        let in_command = [true, self.shape.c || self.shape.cxx, self.shape.links];
        agree(&|fact| self.known(fact))
            && agree(&|fact| {
                self.known(fact)
                    .or_else(|| Some(self.planner.machine.holds(fact)))
            })
            && given
                .iter()
                .zip(in_command)
                .all(|(words, used)| !used || words.matching(rule.unless_given).next().is_none())
    }

    /// A fact of the command or the settings; `None` for a fact of the machine.
    fn known(&self, fact: Fact) -> Option<bool> {
        let (shape, settings) = (&self.shape, self.planner.settings);
        let func_supp = || self.user.last(&[Meaning::FuncSupp, Meaning::NoFuncSupp]);
        Some(match fact {
            Fact::CompilesC => shape.c,
            Fact::CompilesCxx => shape.cxx,
            Fact::CompilesHip => shape.hip,
            Fact::CompilesSource => shape.c || shape.cxx,
            Fact::OneSource => {
                shape
                    .inputs
                    .iter()
                    .filter(|input| input.language.is_source())
                    .count()
                    == 1
            }
            Fact::Links => shape.links,
            Fact::Rdc => shape.rdc,
            Fact::OptGiven => self.user.has(Meaning::Optimise),
            Fact::OptZero => shape.opt_zero,
            Fact::ListsDependencies => self.user.has(Meaning::Dependencies),
            Fact::HostOnly => shape.host_only,
            Fact::DeviceOnly => shape.device_only,
            Fact::FuncSupp => func_supp() == Some(Meaning::FuncSupp),
            Fact::NoFuncSupp => func_supp() == Some(Meaning::NoFuncSupp),
            Fact::HccCompatOn => settings.hcc_compat == Some(true),
            Fact::HccCompatOff => settings.hcc_compat == Some(false),
            Fact::StockProfile => settings.profile.value.name == STOCK_PROFILE,
            Fact::Launched => shape.launched,
            _ => return None,
        })
    }

    /// A rule's flags; `None` if a placeholder in them has no value.
    pub(super) fn expand(
        &mut self,
        rule: &'a Rule,
        trigger: Option<Trigger>,
    ) -> Option<Vec<Word<'a>>> {
        let per_target = rule.passes_targets();
        let targets = match per_target {
            true => self
                .targets
                .for_rules
                .iter()
                .map(|target| Some(target.as_os_str()))
                .collect(),
            false => vec![None],
        };
        let texts = targets
            .into_iter()
            .flat_map(|target| rule.flags.iter().map(move |flag| (flag, target)));
        let word = |(flag, target): (&&str, _)| {
            Some(Word {
                text: self.fill(flag, trigger, target)?,
                origin: Origin::Rule(rule),
            })
        };
        let words = texts.map(word).collect::<Option<Vec<_>>>()?;
        self.targets_placed |= per_target;
        Some(words)
    }

    fn fill(
        &self,
        template: &str,
        trigger: Option<Trigger>,
        target: Option<&OsStr>,
    ) -> Option<OsString> {
        let mut text = OsString::new();
        for piece in pieces(template) {
            match piece {
                Piece::Text(literal) => text.push(literal),
                Piece::Hole(Placeholder::Target) => text.push(target?),
                Piece::Hole(Placeholder::Option) => text.push(self.user.word(trigger?.0)),
                Piece::Hole(Placeholder::Value) => text.push(trigger?.1),
                Piece::Hole(Placeholder::DeviceOpt) => {
                    text.push(self.planner.settings.device_opt.as_ref()?)
                }
                Piece::Hole(Placeholder::UnitId) => {
                    text.push(self.planner.machine.unit_id(&self.user.line.words))
                }
                Piece::Hole(other) => text.push(self.planner.machine.value(other)?),
                Piece::Unknown(_) => return None,
            }
        }
        Some(text)
    }
}
