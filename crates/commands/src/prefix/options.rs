//! The options of `hipshim prefix`, which are one for each key of the config file.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{Arg, ArgMatches, Command, value_parser};

use wrapper::install::marker::is_prefix;
use wrapper::settings::{self, Chosen, Source, ValueType, Variable};

const DIRECTORY: &str = "DIR";
const HEADING: &str = "Settings to store (default: those in force, or stored before)";
const ON: &str = "1";

pub struct Options {
    pub(super) directory: PathBuf,
    values: BTreeMap<Variable, OsString>,
}

impl Options {
    /// An option with an empty value removes its setting.
    pub(super) fn removes(&self, variable: Variable) -> bool {
        self.values.get(&variable).is_some_and(|value| value.is_empty())
    }

    pub(super) fn setting(&self, variable: Variable) -> Option<Chosen<OsString>> {
        if let Some(value) = self.values.get(&variable) {
            let source = Source::Option(format!("--{}", name_of(variable)).leak());
            return (!value.is_empty()).then(|| Chosen::new(value.clone(), source));
        }
        // An activated prefix sets HIP_PATH, which must not outlive a new root.
        let is_outdated = variable == Variable::HipPath
            && self.values.contains_key(&Variable::RocmPath)
            && variable.path().is_some_and(|path| is_prefix(&path));
        variable.chosen().filter(|_| !is_outdated)
    }
}

fn name_of(variable: Variable) -> String {
    variable.describe().key.unwrap_or_default().replace('_', "-")
}

fn option_for(variable: Variable) -> Arg {
    let description = variable.describe();
    let option = Arg::new(description.name)
        .long(&*name_of(variable).leak())
        .help(description.help)
        .help_heading(HEADING)
        .value_parser(value_parser!(OsString));
    match description.value_type {
        ValueType::Switch => option.value_name("0|1").num_args(0..=1).default_missing_value(ON),
        ValueType::Path | ValueType::NewPath => option.value_name("PATH"),
        ValueType::List => option.value_name("LIST"),
        ValueType::Text | ValueType::NameOrPath | ValueType::Level => option.value_name("VALUE"),
    }
}

/// In `hipshim prefix --fast DIR`, clap has taken the directory for the switch's value.
fn take_directory_after_switch(values: &mut BTreeMap<Variable, OsString>) -> Option<PathBuf> {
    let (_, value) = values.iter_mut().find(|(variable, value)| {
        variable.describe().value_type == ValueType::Switch && !value.is_empty() && settings::switch(value).is_err()
    })?;
    Some(std::mem::replace(value, ON.into()).into())
}

impl clap::Args for Options {
    fn augment_args(command: Command) -> Command {
        let directory = Arg::new(DIRECTORY).help("The directory to make or bring up to date");
        command
            .override_usage("hipshim prefix [OPTIONS] <DIR>")
            .arg(directory.value_parser(value_parser!(PathBuf)))
            .args(Variable::with_keys().map(option_for))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Options {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut values = BTreeMap::new();
        for variable in Variable::with_keys() {
            if let Some(value) = matches.get_one::<OsString>(variable.name()) {
                values.insert(variable, value.clone());
            }
        }
        let named = matches.get_one::<PathBuf>(DIRECTORY).cloned();
        match named.or_else(|| take_directory_after_switch(&mut values)) {
            Some(directory) => Ok(Self { directory, values }),
            None => {
                Err(clap::Error::raw(ErrorKind::MissingRequiredArgument, "name the directory: hipshim prefix <DIR>"))
            }
        }
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
