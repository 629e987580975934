//! Checks what a pass has made with a preamble, and takes the preamble's traces out of it.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};

use super::hazards::identifiers;
use super::pass::{HEADER_NAME, Pass};
use super::shelf::Found;
use crate::binary::demangle::demangled;
use crate::listing::job::SYSTEM_DEPENDENCIES;
use crate::listing::{Refusal, dependency_file};
use crate::os::{fs, string, write};
use crate::text;

const INCLUDED_FROM: &str = "In file included from ";

pub fn check_object(pass: &Pass, found: &Found) -> Result<(), Refusal> {
    if !pass.listed.emits_object() {
        return Ok(());
    }
    let bytes = fs::map(pass.output()).map_err(|error| error.to_string())?;
    let object = object::File::parse(&*bytes).map_err(|error| error.to_string())?;
    let is_data = |section: &object::Section| {
        !matches!(section.kind(), SectionKind::Metadata | SectionKind::Text)
            && !section.name().is_ok_and(|name| name.starts_with(".debug"))
    };
    let data = Vec::from_iter(
        object
            .sections()
            .filter(is_data)
            .filter_map(|section| section.data().ok()),
    );
    let holds = |text: &[u8]| data.iter().any(|section| text::contains(section, text));

    let renamed = found
        .precompiled
        .renamed
        .iter()
        .map(|(full, _)| full.as_encoded_bytes());
    if let Some(name) = renamed
        .chain([HEADER_NAME.as_bytes()])
        .find(|name| holds(name))
    {
        return Err(format!(
            "its code has the name of {}, which a preamble would spell otherwise",
            name.escape_ascii()
        ));
    }
    // The host registers a GPU variable by its name, unless clang has forgotten that host code uses it.
    let variables = object
        .symbols()
        .filter(|symbol| symbol.kind() == SymbolKind::Data && symbol.is_definition());
    for symbol in variables.filter_map(|symbol| symbol.name().ok()) {
        let name = demangled(symbol);
        let is_registered = || {
            ["\0", ".static.", "__static__", ".intern."]
                .iter()
                .any(|end| {
                    let ended = format!("{symbol}{end}");
                    data.iter()
                        .any(|section| section.starts_with(ended.as_bytes()))
                        || holds(format!("\0{ended}").as_bytes())
                })
        };
        if own_name(&name)
            .is_some_and(|name| found.precompiled.possible_gpu_variables.contains(name))
            && !is_registered()
        {
            return Err(format!(
                "{name} may be a GPU variable that host code in a header uses, which clang does not precompile"
            ));
        }
    }
    Ok(())
}

/// A variable's name without its scope and its template's arguments. The compiler's own tables have none.
fn own_name(demangled: &str) -> Option<&str> {
    if demangled.starts_with(['.', '{']) || demangled.contains(" for ") {
        return None;
    }
    let mut depth = 0usize;
    let is_name_end = |c: char| {
        match c {
            '>' | ']' => depth += 1,
            '<' | '[' => depth = depth.saturating_sub(1),
            _ => return depth == 0,
        }
        false
    };
    let end = demangled.trim_end_matches('.').rfind(is_name_end)?;
    let before = &demangled.as_bytes()[..end + demangled[end..].chars().next()?.len_utf8()];
    str::from_utf8(identifiers(before).last()?).ok()
}

/// What the pass has printed, with the names and lines that it would have had without the preamble.
pub fn diagnostics(pass: &Pass, found: &Found, printed: &[u8]) -> Result<Vec<u8>, Refusal> {
    let mut mended = Vec::new();
    let source = pass.source.as_os_str().as_encoded_bytes();
    // clang takes the preamble to be included at the start of the source.
    let start = [INCLUDED_FROM.as_bytes(), source, b":1:\n"].concat();
    for line in printed.split_inclusive(|&byte| byte == b'\n') {
        if line == start && found.division.cut.bytes > 0 {
            continue;
        }
        if let [before, after] = text::split_at(line, HEADER_NAME.as_bytes())[..] {
            let number = str::from_utf8(after)
                .ok()
                .and_then(|rest| rest.trim_matches([':', '\n']).parse::<usize>().ok());
            let directive =
                number.and_then(|number| pass.top.directives.get(number.checked_sub(1)?));
            let directive = directive.filter(|_| before.starts_with(INCLUDED_FROM.as_bytes()));
            let directive = directive.ok_or("a diagnostic quotes the preamble")?;
            mended.extend(
                [
                    INCLUDED_FROM.as_bytes(),
                    source,
                    format!(":{}:\n", directive.line).as_bytes(),
                ]
                .concat(),
            );
            continue;
        }
        let renamed = found.precompiled.renamed.iter();
        mended.extend(renamed.fold(line.to_vec(), |line, (full, usual)| {
            let [full, usual] =
                [full, usual].map(|name| text::append(name, ":").into_encoded_bytes());
            text::split_at(&line, &full).join(&usual[..])
        }));
    }
    Ok(mended)
}

/// clang lists a preamble's headers by other names and in another order, or not at all.
pub fn complete_dependency_file(pass: &Pass, found: &Found) -> io::Result<()> {
    let Some(path) = pass.listed.dependency_file().map(Path::new) else {
        return Ok(());
    };
    let written = fs::map(path)?.to_vec();
    let full = |name: &[u8]| -> PathBuf {
        fs::absolute(&dependency_file::path_of(string::borrowed(name)))
            .components()
            .collect()
    };
    let precompiled = &found.precompiled;
    let mut known = HashSet::<_>::from_iter(
        precompiled
            .all_headers
            .iter()
            .map(|name| full(name.as_encoded_bytes())),
    );
    known.extend([
        found.file.clone(),
        fs::absolute(&found.division.place).components().collect(),
    ]);
    let source = full(pass.source.as_os_str().as_encoded_bytes());

    let mut names = Vec::from_iter(
        dependency_file::prerequisites(&written).filter(|name| !known.contains(&full(name))),
    );
    let place = names
        .iter()
        .position(|name| full(name) == source)
        .ok_or(io::ErrorKind::InvalidData)?;
    let headers = if pass.listed.job.has(SYSTEM_DEPENDENCIES) {
        &precompiled.all_headers
    } else {
        &precompiled.own_headers
    };
    names.splice(
        place + 1..place + 1,
        headers.iter().map(|name| name.as_encoded_bytes()),
    );
    let phony = pass.listed.has_phony_targets().then_some(place);
    write::file(
        path,
        dependency_file::with_prerequisites(&written, &names, phony),
    )
}
