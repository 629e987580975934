//! sccache's variables, which its server reads anew for each compile.

use std::ffi::OsStr;

use super::{Unseen, export_list, stamps};
use crate::os::env;
use crate::plan::{Origin, Word};
use crate::text;

const KEY: &str = "SCCACHE_C_CUSTOM_CACHE_BUSTER";
const CLANGS_EDITS: &str = "CCC_OVERRIDE_OPTIONS";

/// The compiler's arguments; `None` if sccache cannot be told.
pub(super) fn reveal<'a>(unseen: Unseen, words: &'a [Word]) -> Option<Vec<&'a OsStr>> {
    export_list("SCCACHE_EXTRAFILES", || None, unseen.files)?;
    if unseen.compresses {
        env::export("SCCACHE_DIRECT", Some("false".as_ref()));
    }
    let (arguments, edits) = without_frontend_switches(words);
    if !edits.is_empty() {
        // `#` keeps clang from reporting the edits.
        env::export(CLANGS_EDITS, Some(format!("#{edits}").as_ref()));
    }
    let behind = unseen.compilers.map(|compilers| stamps(&compilers[1..]));
    let key: String = behind
        .into_iter()
        .chain(unseen.key)
        .chain([edits])
        .collect();
    if !key.is_empty() {
        env::export(
            KEY,
            Some(&text::concat(&key, env::var(KEY).unwrap_or_default())),
        );
    }
    Some(arguments)
}

/// sccache caches no command with an `-Xclang` switch that it does not know, so a rule's go through clang's variable.
fn without_frontend_switches<'a>(words: &'a [Word]) -> (Vec<&'a OsStr>, String) {
    let is_switch = |text: &str| {
        text.starts_with("-f") && text.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'-')
    };
    let (mut kept, mut edits) = (Vec::<&OsStr>::new(), String::new());
    for word in words {
        let follows_xclang = matches!(word.origin, Origin::Rule(_))
            && kept.last().is_some_and(|last| *last == "-Xclang");
        match word
            .text
            .to_str()
            .filter(|text| follows_xclang && is_switch(text) && env::var(CLANGS_EDITS).is_none())
        {
            Some(switch) => {
                kept.pop();
                // Each `^` puts one word first.
                edits = format!(" ^{switch} ^-Xclang{edits}");
            }
            None => kept.push(&word.text),
        }
    }
    (kept, edits)
}
