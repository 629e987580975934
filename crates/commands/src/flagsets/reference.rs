//! Writes `docs/flags.md` from the tables.

use std::fmt::Display;

use itertools::{Itertools, chain};

use super::rule_text::{Verb, changes, conditions, effect};
use wrapper::flagset::{
    ArgForm, ArgReader, ArgRole, Block, Fact, Layer, Layers, Placeholder, Platform, RELEASES, Rule, Switch, Table,
    builtin,
};

pub fn markdown() -> String {
    let mut page = String::from(
        "# Flag reference\n\n\
         Generated from `flagsets/` by `hipshim flagsets reference > docs/flags.md`. Each section gives what its file\n\
         changes; `hipshim flagsets show RELEASE` gives a release's whole table.\n",
    );
    for (title, files, platform) in
        [("Releases", RELEASES, Platform::Amd), ("NVIDIA platform", builtin::NVIDIA, Platform::Nvidia)]
    {
        page += &format!("\n## {title}\n");
        let mut before = Table::default();
        for file in files {
            let table = Table::new(Layers::of(file, platform));
            page += &section(file, &before, &table, platform == Platform::Amd);
            before = table;
        }
    }
    let oldest = &RELEASES[0];
    let newest = &RELEASES[RELEASES.len() - 1];
    page += &format!("\n## Profiles\n\nAs they change {}.\n", newest.name);
    for file in builtin::PROFILES {
        let [before, after] = [file.extends.unwrap_or_default(), file.name].map(|profile| {
            let base = Layers::of(newest, Platform::Amd);
            Table::new(Layers { profile, ..base })
        });
        page += &section(file, &before, &after, true);
    }
    page += &format!("\n## Layouts\n\nAs they change {}.\n", oldest.name);
    for file in builtin::LAYOUTS {
        let [before, after] = [file.extends, Some(file.name)].map(|layout| {
            let base = Layers::of(oldest, Platform::Amd);
            Table::new(Layers { layout, ..base })
        });
        page += &section(file, &before, &after, true);
    }
    let in_braces = |(name, meaning)| (format!("{{{name}}}"), meaning);
    page += &glossary("Blocks", Block::meanings());
    page += &glossary("Facts", Fact::all().into_iter().map(Fact::name_and_meaning));
    page += &glossary("Placeholders", Placeholder::meanings().map(in_braces));
    page += &glossary("Behaviour switches", Switch::meanings());
    page += &glossary("Readers of job arguments", ArgReader::meanings());
    page += &glossary("Forms of job arguments", ArgForm::meanings());
    page + &glossary("Roles of job arguments", ArgRole::meanings())
}

fn section(file: &Layer, before: &Table, after: &Table, with_switches: bool) -> String {
    let extends = file.extends.map(|parent| format!("extends {parent}"));
    let known = chain(file.evidence.map(|known| known.name().to_owned()), extends).join(", ");
    let mut text = if known.is_empty() {
        format!("\n### {}\n\n{}\n", file.name, file.note)
    } else {
        format!("\n### {} ({known})\n\n{}\n", file.name, file.note)
    };
    let changes = changes(before, after);
    for (verb, lead, is_shown) in [
        (Verb::Removed, "Removed", true),
        (Verb::TurnedOn, "Turned on", with_switches),
        (Verb::TurnedOff, "Turned off", with_switches),
    ] {
        let own = changes.iter().filter(|change| change.verb == verb);
        let names = own.map(|change| format!("`{}`", change.name)).join(", ");
        if is_shown && !names.is_empty() {
            text += &format!("\n{lead}: {names}.\n");
        }
    }
    let is_changed = |rule: &&Rule| changes.iter().any(|change| change.name == rule.name);
    let line = |rule: &Rule| {
        format!(
            "| `{}` | `{}` | `{}` | {} | {} |\n",
            rule.name,
            effect(rule).replace('`', "'"),
            conditions(rule),
            rule.kind.name(),
            rule.definition.why
        )
    };
    let rows: String = after.rules.iter().filter(is_changed).map(line).collect();
    if !rows.is_empty() {
        text += &format!("\n| Rule | Flags | Applies | Kind | Why |\n|---|---|---|---|---|\n{rows}");
    }
    text
}

fn glossary(title: &str, args: impl Iterator<Item = (impl Display, &'static str)>) -> String {
    let rows = String::from_iter(args.map(|(name, meaning)| format!("| `{name}` | {meaning} |\n")));
    format!("\n## {title}\n\n| Name | Meaning |\n|---|---|\n{rows}")
}
