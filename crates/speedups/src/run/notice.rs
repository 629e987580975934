//! Says that a speed-up is off for an argument that hipshim does not know, once for each compiler and argument.

use std::io::ErrorKind;

use base::os::stamp::Stamp;
use base::os::{env, fs, output, write};
use base::text;
use wrapper::args::{Arguments, OptionKind};
use wrapper::probe;
use wrapper::settings::Variable;

use crate::jobs::{Choice, Shortcuts};
use crate::store::NOTES;

/// A build system's probe may count any output as a failure, or hide it. Its directory or its input has one of these
/// in its name.
const PROBES: [&str; 6] = ["conftest", "CMakeTmp", "CMakeScratch", "CompilerId", "meson-private", fs::EMPTY_FILE];

pub(super) fn unknown_word(choice: &Choice, shortcuts: &Shortcuts) {
    let mut causes = choice.unknown_words.iter().filter_map(|word| {
        let start = format!("{} is not known", word.shown);
        choice.declined().find(|why| why.starts_with(&start)).map(|why| (word, why))
    });
    let Some((word, why)) = causes.next() else {
        return;
    };
    // Below another hipcc, a cache may be storing what is printed.
    if !Variable::Depth.is_set() && !is_probe(shortcuts) && is_first_time(&word.name, shortcuts) {
        output::stderr(format!(
            "hipcc: note: a speed-up is off, because {why}. `hipshim doctor -- OPTIONS`, with this command's \
             options, shows how to turn it on. This is said once.\n"
        ));
    }
}

fn is_probe(shortcuts: &Shortcuts) -> bool {
    let arguments = &shortcuts.arguments;
    let directory = env::working_directory();
    let files = arguments.of_kinds([OptionKind::Input, OptionKind::Output]);
    let mut names = files.map(|file| file.value()).chain([directory.as_os_str()]);
    names.any(|name| PROBES.iter().any(|sign| text::contains(name, sign)))
        || arguments.has(OptionKind::NoWarnings)
        || arguments.paths(OptionKind::Input).iter().all(|input| probe::may_be_probe(input))
}

/// Of many commands that run at once, only one can make the file that remembers it.
fn is_first_time(word: &str, shortcuts: &Shortcuts) -> bool {
    let clang = fs::resolved(shortcuts.real_clang.as_ref().unwrap_or(&shortcuts.compiler));
    let version = Stamp::of(&clang).map(|stamp| (stamp.size, stamp.modified));
    let name = format!("said-{}", text::hash([format!("{} {clang:?} {version:?} {word}", env::user())]));
    let in_store = shortcuts.store.as_ref().and_then(|store| store.path(NOTES, &name));
    let elsewhere = env::temporary_directory().join(format!("hipshim-{name}"));
    for file in in_store.into_iter().chain([elsewhere]) {
        match write::private_file(&file, b"") {
            Ok(()) => return true,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return false,
            Err(_) => {}
        }
    }
    false
}
