//! Compares what clang makes of a preamble alone, from its text and from its precompiled form.

use std::collections::{BTreeSet, HashMap};

use crate::binary::demangle::demangled;
use crate::listing::Refusal;

/// The name of each function that gives one variable its first value starts with this.
const INITIALISER: &str = "__cxx_global_var_init";

/// The start of the name of the function that calls those of a file's ordinary variables, in order.
const START_UP: &str = "_GLOBAL__sub_I_";

const ANOTHER_ORDER: &str = "its headers' variables would be initialised in another order";

/// Its own name depends on the order, so it is known by the symbols that it uses.
pub type Initialiser = BTreeSet<String>;

/// The parts of a module, in LLVM's text form, that precompiling is known to change.
#[derive(Default)]
pub struct Module {
    /// The name and the linkage of each symbol that is not private.
    symbols: BTreeSet<(String, String)>,
    /// What the start-up function calls, each with the number of its line.
    called: Vec<(usize, Initialiser)>,
    /// Whatever else runs or is assembled in the order in which it stands.
    in_order: Vec<Initialiser>,
}

impl Module {
    pub fn parse(text: &str) -> Self {
        let (mut module, mut function) = (Self::default(), "");
        let (mut parts, mut calls) = (Vec::<(&str, Initialiser)>::new(), Vec::new());
        for (number, line) in text.lines().enumerate() {
            let definition = line.strip_prefix("define ");
            let defined = definition.and_then(|rest| Some((names_in(rest).next()?, rest)));
            let is_instruction = line.starts_with(' ');
            if let Some((name, _)) = defined {
                function = name;
                parts.extend(name.starts_with(INITIALISER).then(|| (name, [].into())));
            } else if line.starts_with("module asm") {
                parts.push(("", [line.to_owned()].into()));
            } else if line.starts_with("@llvm.global_ctors") {
                let is_own = |name: &&str| !is_numbered(name) && !name.starts_with("_GLOBAL_");
                let functions = names_in(line).skip(1).filter(is_own);
                parts.extend(functions.map(|name| ("", [name.to_owned()].into())));
            } else if is_instruction && function.starts_with(START_UP) {
                calls.extend(names_in(line).map(|name| (number, name)));
            } else if is_instruction
                && function.starts_with(INITIALISER)
                && let Some((_, used)) = parts.last_mut()
            {
                let names = names_in(line).filter(|name| !is_numbered(name));
                used.extend(names.map(String::from));
            }
            let symbol = defined.or_else(|| line.strip_prefix('@')?.split_once(" = "));
            if let Some((name, rest)) = symbol
                && let Some(linkage) = rest.split(' ').next().filter(|word| *word != "private")
            {
                module.symbols.insert((name.into(), linkage.into()));
            }
        }
        let places = HashMap::<_, usize>::from_iter(calls.iter().map(|(_, name)| *name).zip(0..));
        module.called = Vec::from_iter(calls.iter().map(|(line, _)| (*line, Initialiser::new())));
        for (name, used) in parts {
            match places.get(name) {
                Some(&place) => module.called[place].1 = used,
                None => module.in_order.push(used),
            }
        }
        module
    }

    pub fn has_order(&self) -> bool {
        self.called.len() + self.in_order.len() > 1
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

    /// clang stores the variables of an outer namespace before those of an inner one, for example. The result
    /// is empty if no order has changed.
    pub fn order_to_restore(
        &self,
        plain: Self,
        can_restore: bool,
    ) -> Result<Vec<Initialiser>, Refusal> {
        let order = Vec::from_iter(plain.called.into_iter().map(|(_, initialiser)| initialiser));
        let called = self.called.iter().map(|(_, initialiser)| initialiser);
        if self.in_order != plain.in_order || self.called.len() != order.len() {
            Err(ANOTHER_ORDER.into())
        } else if called.eq(&order) {
            Ok(Vec::new())
        } else if can_restore {
            self.lines_for(&order).map(|_| order)
        } else {
            Err(ANOTHER_ORDER.into())
        }
    }

    /// A module's text, with the first calls of its start-up function put into `order`.
    pub fn with_order(text: &str, order: &[Initialiser]) -> Result<String, Refusal> {
        let module = Self::parse(text);
        let lines = Vec::from_iter(text.split_inclusive('\n'));
        let mut reordered = lines.clone();
        for ((place, _), line) in module.called.iter().zip(module.lines_for(order)?) {
            reordered[*place] = lines[line];
        }
        Ok(reordered.concat())
    }

    /// The line that calls each initialiser of `order`. They must be the first calls, and no two may look alike.
    fn lines_for(&self, order: &[Initialiser]) -> Result<Vec<usize>, Refusal> {
        let first = self.called.iter().take(order.len());
        let mut lines =
            HashMap::<_, _>::from_iter(first.map(|(line, initialiser)| (initialiser, *line)));
        let found = order.iter().map(|initialiser| lines.remove(initialiser));
        found.collect::<Option<_>>().ok_or(ANOTHER_ORDER.into())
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

#[cfg(test)]
mod tests {
    use super::Module;

    /// A module whose start-up function initialises these variables.
    fn module(variables: [&str; 3]) -> String {
        let numbered = variables.iter().enumerate();
        let initialisers = String::from_iter(numbered.map(|(number, name)| {
            format!("define internal void @__cxx_global_var_init.{number}() {{\n  store i32 1, ptr @{name}\n}}\n")
        }));
        initialisers + &start_up([0, 1, 2])
    }

    fn start_up(order: [u32; 3]) -> String {
        let calls = order.map(|number| format!("  call void @__cxx_global_var_init.{number}()\n"));
        format!(
            "define internal void @_GLOBAL__sub_I_k() {{\n{}}}\n",
            calls.concat()
        )
    }

    #[test]
    fn calls_are_put_back_only_if_each_can_be_told_from_the_others() {
        let order = |precompiled, plain| {
            Module::parse(&module(precompiled))
                .order_to_restore(Module::parse(&module(plain)), true)
        };
        assert_eq!(order(["a", "b", "c"], ["a", "b", "c"]), Ok(Vec::new()));
        let wanted = order(["b", "c", "a"], ["a", "b", "c"]).unwrap();
        let restored = Module::with_order(&module(["b", "c", "a"]), &wanted).unwrap();
        assert!(restored.ends_with(&start_up([2, 0, 1])), "{restored}");
        assert!(order(["b", "a", "a"], ["a", "a", "b"]).is_err());
        assert!(Module::with_order(&module(["b", "other", "a"]), &wanted).is_err());
    }
}
