//! Compares what clang makes of a preamble alone, from its text and from its precompiled form.

use std::collections::BTreeSet;

use crate::binary::demangle::demangled;
use crate::listing::Refusal;

/// The name of each function that gives one variable its first value starts with this.
const INITIALISER: &str = "__cxx_global_var_init";

/// The parts of a module, in LLVM's text form, that precompiling is known to change.
#[derive(Default)]
pub struct Module {
    /// The name and the linkage of each symbol that is not private.
    symbols: BTreeSet<(String, String)>,
    /// What runs or is assembled in the order in which it stands, each known by the symbols that it uses.
    in_order: Vec<BTreeSet<String>>,
}

impl Module {
    pub fn parse(text: &str) -> Self {
        let (mut module, mut is_in_initialiser) = (Self::default(), false);
        for line in text.lines() {
            let defined = line
                .strip_prefix("define ")
                .and_then(|rest| Some((names_in(rest).next()?, rest)));
            if let Some((name, _)) = defined {
                is_in_initialiser = name.starts_with(INITIALISER);
                module
                    .in_order
                    .extend(is_in_initialiser.then(BTreeSet::new));
            } else if line.starts_with("module asm") {
                module.in_order.push([line.to_owned()].into());
            } else if line.starts_with("@llvm.global_ctors") {
                let functions = names_in(line)
                    .skip(1)
                    .filter(|name| !is_numbered(name) && !name.starts_with("_GLOBAL_"));
                module
                    .in_order
                    .extend(functions.map(|name| [name.to_owned()].into()));
            } else if let Some(used) = module
                .in_order
                .last_mut()
                .filter(|_| is_in_initialiser && line.starts_with(' '))
            {
                used.extend(
                    names_in(line)
                        .filter(|name| !is_numbered(name))
                        .map(String::from),
                );
            }
            let symbol = defined.or_else(|| line.strip_prefix('@')?.split_once(" = "));
            let symbol = symbol.map(|(name, rest)| {
                (
                    name.to_owned(),
                    rest.split(' ').next().unwrap_or_default().to_owned(),
                )
            });
            module
                .symbols
                .extend(symbol.filter(|(_, linkage)| linkage != "private"));
        }
        module
    }

    pub fn has_order(&self) -> bool {
        self.in_order.len() > 1
    }

    /// clang forgets which GPU variables host code has used, and then leaves them out of the GPU code.
    pub fn check_symbols(&self, plain: &Self) -> Result<(), Refusal> {
        match self.symbols.symmetric_difference(&plain.symbols).next() {
            Some((name, _)) => Err(format!(
                "host code in a header uses {} on the GPU, which clang does not precompile",
                demangled(name)
            )),
            None => Ok(()),
        }
    }

    /// clang loads the variables of an outer namespace before those of an inner one.
    pub fn check_order(&self, plain: &Self) -> Result<(), Refusal> {
        match self.in_order == plain.in_order {
            true => Ok(()),
            false => Err("its headers' variables would be initialised in another order".into()),
        }
    }
}

fn names_in(line: &str) -> impl Iterator<Item = &str> {
    line.split('@')
        .skip(1)
        .filter_map(|rest| rest.split([' ', ',', '(', ')']).next())
}

/// LLVM numbers the symbols that have no name of their own, in the order in which it meets them.
fn is_numbered(name: &str) -> bool {
    !name.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '"')
        || name.starts_with("__cxx_global_")
}
