//! Tries a role for arguments of the compiler's jobs that hipshim does not know.

use base::error::{Error, Result};
use base::os::{fs, write};
use base::text;
use speedups::driver::Role;
use speedups::driver::unknown::UnknownArgument;
use wrapper::flagset::ArgReader;

use super::trial::{Agreement, GPU_ONLY_CHANGE, NO_KERNEL, Trial, USUAL};

/// Compares the speed-ups with the plain compile as if each argument only shaped the code. If they pass, it returns the
/// tables for a flagset that say so. `base` is the flagset that is set now.
pub(super) fn check(trial: &Trial, args: &[UnknownArgument], base: Option<&str>) -> Result<Vec<String>> {
    if let Some(arg) = args.iter().find(|arg| fs::exists(arg.value.as_ref())) {
        return Err(refusal(&format!(
            "{} names a file, and one test compile cannot show that every such file is safe",
            arg.shown
        )));
    }
    let tables = Vec::from_iter(args.iter().map(table_for));
    let directory = trial.directory.join("new-words");
    let flagset = directory.join("flagset.toml");
    let extends = base.map_or(String::new(), |base| format!("extends = {}\n", toml_edit::Value::from(base)));
    write::file(&flagset, extends + &tables.concat()).map_err(Error::file("write", &flagset))?;

    let trial = Trial { directory, flagset: Some(flagset), ..trial.clone() };
    for edits in [&USUAL[..], &GPU_ONLY_CHANGE, &NO_KERNEL] {
        if !matches!(trial.compare(edits)?, Agreement::Same) {
            let names = text::shown(args.iter().map(|arg| &arg.name));
            return Err(refusal(&format!("with {names}, the speed-ups would not give the plain compile's results")));
        }
    }
    Ok(tables)
}

fn refusal(cause: &str) -> Error {
    Error::new(cause, "leave them off")
}

fn table_for(arg: &UnknownArgument) -> String {
    // The more careful role never has a compiler start from IR.
    let role = if arg.reader == ArgReader::Compiler { Role::CodeFromSource } else { Role::Code };
    format!(
        "[[words]]\nof = \"{}\"\nrole = \"{}\"\nform = \"{}\"\nnames = [{}]\n",
        arg.reader.name(),
        role.name(),
        arg.form.name(),
        toml_edit::Value::from(&arg.name),
    )
}
