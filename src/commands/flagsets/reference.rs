//! Writes `docs/flags.md` from the tables.

use super::rule_text::{Verb, changes, conditions, effect, evidence};
use crate::flagset::{
    Block, Fact, Layer, Layers, Placeholder, Platform, Rule, Switch, Table, builtin,
};

pub fn markdown() -> String {
    let mut page = String::from(
        "# Flag reference\n\n\
         Generated from `flagsets/` by `hipshim flagsets reference > docs/flags.md`. Each section gives what its file\n\
         changes; `hipshim flagsets show RELEASE` gives a release's whole table.\n",
    );
    for (title, files, platform) in [
        ("Releases", builtin::RELEASES, Platform::Amd),
        ("NVIDIA platform", builtin::NVIDIA, Platform::Nvidia),
    ] {
        page += &format!("\n## {title}\n");
        let mut before = Table::default();
        for file in files {
            let table = Table::new(Layers::of(file, platform));
            page += &section(file, &before, &table, platform == Platform::Amd);
            before = table;
        }
    }
    let newest = &builtin::RELEASES[builtin::RELEASES.len() - 1];
    let on_newest = Layers::of(newest, Platform::Amd);
    page += &format!("\n## Profiles\n\nAs they change {}.\n", newest.name);
    for file in builtin::PROFILES {
        let table = |profile| {
            Table::new(Layers {
                profile,
                ..on_newest
            })
        };
        page += &section(
            file,
            &table(file.extends.unwrap_or_default()),
            &table(file.name),
            true,
        );
    }
    let oldest = &builtin::RELEASES[0];
    page += &format!("\n## Layouts\n\nAs they change {}.\n", oldest.name);
    for file in builtin::LAYOUTS {
        let table = |layout| {
            Table::new(Layers {
                layout,
                ..Layers::of(oldest, Platform::Amd)
            })
        };
        page += &section(file, &table(file.extends), &table(Some(file.name)), true);
    }
    page += &glossary(
        "Blocks",
        Block::ALL
            .iter()
            .map(|word| (word.name().into(), word.meaning())),
    );
    page += &glossary(
        "Facts",
        Fact::ALL
            .iter()
            .map(|word| (word.name().into(), word.meaning())),
    );
    page += &glossary(
        "Placeholders",
        Placeholder::ALL
            .iter()
            .map(|word| (format!("{{{}}}", word.name()), word.meaning())),
    );
    page + &glossary(
        "Behaviour switches",
        Switch::ALL
            .iter()
            .map(|word| (word.name().into(), word.meaning())),
    )
}

fn section(file: &Layer, before: &Table, after: &Table, with_switches: bool) -> String {
    let known = [
        evidence(file).to_owned(),
        file.extends
            .map(|parent| format!("extends {parent}"))
            .unwrap_or_default(),
    ];
    let known = known
        .into_iter()
        .filter(|text| !text.is_empty())
        .collect::<Vec<_>>()
        .join(", ");
    let mut text = format!(
        "\n### {}{}\n\n{}\n",
        file.name,
        if known.is_empty() {
            known
        } else {
            format!(" ({known})")
        },
        file.note
    );
    let changes = changes(before, after);
    for verb in [Verb::Removed, Verb::TurnedOn, Verb::TurnedOff]
        .into_iter()
        .take(if with_switches { 3 } else { 1 })
    {
        let names: Vec<_> = changes
            .iter()
            .filter(|change| change.verb == verb)
            .map(|change| format!("`{}`", change.name))
            .collect();
        if !names.is_empty() {
            text += &format!(
                "\n{}{}: {}.\n",
                verb.name()[..1].to_uppercase(),
                &verb.name()[1..],
                names.join(", ")
            );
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
        text +=
            &format!("\n| Rule | Flags | Applies | Kind | Why |\n|---|---|---|---|---|\n{rows}");
    }
    text
}

fn glossary(title: &str, words: impl Iterator<Item = (String, &'static str)>) -> String {
    let rows: String = words
        .map(|(name, meaning)| format!("| `{name}` | {meaning} |\n"))
        .collect();
    format!("\n## {title}\n\n| Name | Meaning |\n|---|---|\n{rows}")
}
