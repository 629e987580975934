//! Checks what a pass has made with a preamble, and takes the preamble's traces out of it.

use std::collections::HashSet;
use std::path::Path;

use object::{Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};

use super::first_header::PLACEHOLDER;
use super::hazards::identifiers;
use super::pass::{HEADER_NAME, Pass};
use super::shelf::Found;
use super::spelling;
use crate::binary::demangle::demangled;
use crate::listing::job::SYSTEM_DEPENDENCIES;
use crate::listing::{Refusal, dependency_file};
use crate::os::{fs, string, write};
use crate::text;

const INCLUDED_FROM: &str = "In file included from ";
/// The file that clang takes to include the headers that options name.
const FORCED_HEADERS: &str = "<built-in>";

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

    if holds(HEADER_NAME.as_bytes()) {
        return Err("its code would have the preamble's name for the source's".into());
    }
    check_spelling(pass, found, "its code", holds)?;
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

/// Refuses a result that `holds` a path which the plain compile may have spelled otherwise.
fn check_spelling(
    pass: &Pass,
    found: &Found,
    result: &str,
    holds: impl Fn(&[u8]) -> bool,
) -> Result<(), Refusal> {
    let mut met_before = pass.search_path();
    met_before.push(spelling::directory_of(pass.source).as_ref());
    let traces = found.precompiled.renamed.traces(&met_before);
    match traces.iter().find(|path| holds(path.as_encoded_bytes())) {
        Some(path) => Err(format!(
            "{result} has the path {}, which a preamble would spell otherwise",
            path.display()
        )),
        None => Ok(()),
    }
}

/// What the pass has printed, with the names and lines that it would have had without the preamble.
pub fn diagnostics(pass: &Pass, found: &Found, printed: &[u8]) -> Result<Vec<u8>, Refusal> {
    let mut mended = Vec::new();
    let start = included_from(pass.source, 1);
    let mut lines = printed.split_inclusive(|&byte| byte == b'\n').peekable();
    while let Some(line) = lines.next() {
        // clang takes the preamble to be included at the start of the source.
        let is_in_preamble = |next: &&[u8]| {
            text::contains(next, HEADER_NAME) || text::contains(next, FORCED_HEADERS)
        };
        if line == start && lines.peek().is_some_and(is_in_preamble) {
            continue;
        }
        mended.extend(match text::contains(line, HEADER_NAME) {
            true => real_includers(pass, found, line).ok_or("a diagnostic quotes the preamble")?,
            false => found.precompiled.renamed.mend(line),
        });
    }
    check_spelling(pass, found, "a diagnostic", |name| {
        text::contains(&mended, name)
    })?;
    Ok(mended)
}

/// What to print in place of a line which says that the preamble has included a header.
fn real_includers(pass: &Pass, found: &Found, line: &[u8]) -> Option<Vec<u8>> {
    let place = line.strip_prefix(INCLUDED_FROM.as_bytes())?;
    if let Some(first) = &found.division.first_header {
        let in_header = included_from(&first.path, first.include.line);
        return Some([included_from(pass.source, first.line), in_header].concat());
    }
    let number = place.rsplit(|&byte| byte == b':').nth(1)?;
    let number = str::from_utf8(number).ok()?.parse::<usize>().ok()?;
    let directive = pass.top.directives.get(number.checked_sub(1)?)?;
    Some(included_from(pass.source, directive.line))
}

fn included_from(file: &Path, line: usize) -> Vec<u8> {
    text::append(text::concat(INCLUDED_FROM, file), &format!(":{line}:\n")).into_encoded_bytes()
}

/// clang lists a preamble's headers by other names and in another order, or not at all.
pub fn complete_dependency_file(pass: &Pass, found: &Found) -> Result<(), Refusal> {
    let Some(path) = pass.listed.dependency_file().map(Path::new) else {
        return Ok(());
    };
    let written = fs::map(path).map_err(|error| error.to_string())?.to_vec();
    let full = |name: &[u8]| spelling::full(&dependency_file::path_of(string::borrowed(name)));
    let place_among = |names: &[&[u8]], file: &Path| {
        let wanted = spelling::full(file);
        let place = names.iter().position(|name| full(name) == wanted);
        place.ok_or_else(|| format!("clang has not listed {} as a dependency", file.display()))
    };
    let precompiled = &found.precompiled;
    let all_headers = precompiled.all_headers.iter();
    let mut known = HashSet::<_>::from_iter(all_headers.map(|name| full(name.as_encoded_bytes())));
    known.extend([found.file.clone(), spelling::full(&found.division.place)]);
    let mut names = Vec::from_iter(
        dependency_file::prerequisites(&written).filter(|name| !known.contains(&full(name))),
    );
    let source = place_among(&names, pass.source)?;
    check_spelling(pass, found, "its dependency file", |start| {
        let mut headers = names[source + 1..].iter();
        headers.any(|name| {
            let path = dependency_file::path_of(string::borrowed(name));
            path.as_os_str().as_encoded_bytes().starts_with(start)
        })
    })?;

    let headers = match pass.listed.job.has(SYSTEM_DEPENDENCIES) {
        true => &precompiled.all_headers,
        false => &precompiled.own_headers,
    };
    let mut headers = Vec::from_iter(headers.iter().map(|name| name.as_encoded_bytes()));
    if let Some(first) = &found.division.first_header {
        let placeholder = place_among(&headers, PLACEHOLDER.as_ref())?;
        headers[placeholder] = names.remove(place_among(&names, &first.path)?);
    }
    names.splice(source + 1..source + 1, headers);
    let phony = pass.listed.has_phony_targets().then_some(source);
    let completed = dependency_file::with_prerequisites(&written, &names, phony);
    write::file(path, completed).map_err(|error| error.to_string())
}
