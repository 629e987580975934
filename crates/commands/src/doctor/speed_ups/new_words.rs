//! Tries a role for arguments of the compiler's jobs that hipshim does not know.

use base::error::{Error, Result};
use base::os::{fs, write};
use base::text;
use speedups::driver::Role;
use speedups::driver::unknown::UnknownArgument;
use wrapper::flagset::WordReader;

use super::trial::{Agreement, GPU_ONLY_CHANGE, NO_KERNEL, Trial, USUAL};

/// Holds the speed-ups against the plain compile as if each word only shaped the code. If they pass, it returns the
/// tables for a flagset that say so. `base` is the flagset that is set now.
pub(super) fn check(trial: &Trial, words: &[UnknownArgument], base: Option<&str>) -> Result<Vec<String>> {
    if let Some(word) = words.iter().find(|word| fs::exists(word.value.as_ref())) {
        return Err(refusal(&format!("{} names a file, which one compile cannot vouch for", word.shown)));
    }
    let tables = Vec::from_iter(words.iter().map(table_for));
    let directory = trial.directory.join("new-words");
    let flagset = directory.join("flagset.toml");
    let extends = base.map_or(String::new(), |base| format!("extends = {}\n", toml_edit::Value::from(base)));
    write::file(&flagset, extends + &tables.concat()).map_err(Error::file("write", &flagset))?;

    let trial = Trial { directory, flagset: Some(flagset), ..trial.clone() };
    for edits in [&USUAL[..], &GPU_ONLY_CHANGE, &NO_KERNEL] {
        if !matches!(trial.compare(edits)?, Agreement::Same) {
            let names = text::shown(words.iter().map(|word| &word.name));
            return Err(refusal(&format!("with {names}, the speed-ups would not give the plain compile's results")));
        }
    }
    Ok(tables)
}

fn refusal(cause: &str) -> Error {
    Error::new(cause, "leave them off")
}

fn table_for(word: &UnknownArgument) -> String {
    // The more careful role never has a compiler start from IR.
    let role = if word.reader == WordReader::Compiler { Role::CodeFromSource } else { Role::Code };
    format!(
        "[[words]]\nof = \"{}\"\nrole = \"{}\"\nform = \"{}\"\nnames = [{}]\n",
        word.reader.name(),
        role.name(),
        word.form.name(),
        toml_edit::Value::from(&word.name),
    )
}
