//! Checks what a pass has made with a preamble, and takes the preamble's traces out of it.

use std::collections::HashSet;
use std::path::Path;

use bstr::ByteSlice;
use itertools::Itertools;
use object::{Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};

use super::cache::Usable;
use super::first_header::PLACEHOLDER;
use super::hazards::identifiers;
use super::pass::{HEADER_NAME, Pass};
use super::spelling;
use crate::binary::demangle::demangled;
use crate::dependencies::file as dependency_file;
use crate::listing::Refusal;
use crate::listing::job::SYSTEM_DEPENDENCIES;
use crate::os::{fs, write};
use crate::text;

const INCLUDED_FROM: &str = "In file included from ";
/// The file that clang takes to include the headers that options name.
const FORCED_HEADERS: &str = "<built-in>";
/// What follows a GPU variable's name where the host registers it. A static one has the unit's ID there.
const ENDS_OF_REGISTERED_NAMES: [&str; 4] = ["\0", ".static.", "__static__", ".intern."];

pub fn check_object(pass: &Pass, usable: &Usable) -> Result<(), Refusal> {
    if !pass.listed.emits_object() {
        return Ok(());
    }
    let bytes = fs::map(pass.output()).map_err(|error| error.to_string())?;
    let object = object::File::parse(&*bytes).map_err(|error| error.to_string())?;
    let is_data = |section: &object::Section| {
        !matches!(section.kind(), SectionKind::Metadata | SectionKind::Text)
            && !section.name().is_ok_and(|name| name.starts_with(".debug"))
    };
    let sections = object.sections().filter(is_data);
    let data = Vec::from_iter(sections.filter_map(|section| section.data().ok()));
    let holds = |text: &[u8]| data.iter().any(|section| section.contains_str(text));

    if holds(HEADER_NAME.as_bytes()) {
        return Err("its code would have the preamble's name for the source's".into());
    }
    check_spelling(pass, usable, "its code", holds)?;
    // The host registers a GPU variable by its name, unless clang has forgotten that host code uses it.
    let is_registered = |symbol: &str| {
        ENDS_OF_REGISTERED_NAMES.iter().any(|end| {
            let name = format!("{symbol}{end}");
            data.iter().any(|section| section.starts_with_str(&name))
                || holds(format!("\0{name}").as_bytes())
        })
    };
    let is_variable =
        |symbol: &object::Symbol| symbol.kind() == SymbolKind::Data && symbol.is_definition();
    let suspects = &usable.precompiled.possible_gpu_variables;
    for symbol in object
        .symbols()
        .filter(is_variable)
        .filter_map(|symbol| symbol.name().ok())
    {
        let name = demangled(symbol);
        if own_name(&name).is_some_and(|own| suspects.contains(own)) && !is_registered(symbol) {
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
    usable: &Usable,
    result: &str,
    holds: impl Fn(&[u8]) -> bool,
) -> Result<(), Refusal> {
    let mut met_before = pass.search_path().collect_vec();
    met_before.push(spelling::directory_of(pass.source).as_ref());
    let traces = usable.precompiled.renamed.traces(&met_before);
    match traces.iter().find(|path| holds(path.as_encoded_bytes())) {
        Some(path) => Err(format!(
            "{result} has the path {}, which a preamble would spell otherwise",
            path.display()
        )),
        None => Ok(()),
    }
}

/// What the pass has printed, with the names and lines that it would have had without the preamble.
pub fn diagnostics(pass: &Pass, usable: &Usable, printed: &[u8]) -> Result<Vec<u8>, Refusal> {
    let mut mended = Vec::new();
    let start = included_from(pass.source, 1);
    let mut lines = printed.lines_with_terminator().peekable();
    while let Some(line) = lines.next() {
        // clang takes the preamble to be included at the start of the source.
        let is_in_preamble =
            |next: &&[u8]| next.contains_str(HEADER_NAME) || next.contains_str(FORCED_HEADERS);
        if line == start && lines.peek().is_some_and(is_in_preamble) {
            continue;
        }
        mended.extend(match line.contains_str(HEADER_NAME) {
            true => real_includers(pass, usable, line).ok_or("a diagnostic quotes the preamble")?,
            false => usable.precompiled.renamed.mend(line),
        });
    }
    check_spelling(pass, usable, "a diagnostic", |name| {
        mended.contains_str(name)
    })?;
    Ok(mended)
}

/// What to print in place of a line which says that the preamble has included a header.
fn real_includers(pass: &Pass, usable: &Usable, line: &[u8]) -> Option<Vec<u8>> {
    let place = line.strip_prefix(INCLUDED_FROM.as_bytes())?;
    if let Some(first) = &usable.preamble.first_header {
        let in_header = included_from(&first.path, first.include.line);
        return Some([included_from(pass.source, first.line), in_header].concat());
    }
    let number: usize = place.rsplit_str(":").nth(1)?.to_str().ok()?.parse().ok()?;
    let directive = pass.prologue.directives.get(number.checked_sub(1)?)?;
    Some(included_from(pass.source, directive.line))
}

fn included_from(file: &Path, line: usize) -> Vec<u8> {
    text::append(text::concat(INCLUDED_FROM, file), &format!(":{line}:\n")).into_encoded_bytes()
}

/// clang lists a preamble's headers by other names and in another order, or not at all.
pub fn complete_dependency_file(pass: &Pass, usable: &Usable) -> Result<(), Refusal> {
    let Some(path) = pass.listed.dependency_file().map(Path::new) else {
        return Ok(());
    };
    let written = fs::map(path).map_err(|error| error.to_string())?.to_vec();
    let full = |name: &[u8]| spelling::full(&dependency_file::path_of(name));
    let place_among = |names: &[&[u8]], file: &Path| {
        let wanted = spelling::full(file);
        let place = names.iter().position(|name| full(name) == wanted);
        place.ok_or_else(|| format!("clang has not listed {} as a dependency", file.display()))
    };
    let precompiled = &usable.precompiled;
    let all_headers = precompiled.all_headers.iter();
    let mut known = HashSet::<_>::from_iter(all_headers.map(|name| full(name.as_encoded_bytes())));
    known.extend([usable.file.clone(), spelling::full(&usable.preamble.place)]);
    let mut names = dependency_file::prerequisites(&written).collect_vec();
    names.retain(|name| !known.contains(&full(name)));
    let source = place_among(&names, pass.source)?;
    check_spelling(pass, usable, "its dependency file", |start| {
        let mut headers = names[source + 1..].iter();
        headers.any(|name| text::bytes(&dependency_file::path_of(name)).starts_with(start))
    })?;

    let headers = match pass.listed.job.has(SYSTEM_DEPENDENCIES) {
        true => &precompiled.all_headers,
        false => &precompiled.own_headers,
    };
    let mut headers = Vec::from_iter(headers.iter().map(|name| name.as_encoded_bytes()));
    if let Some(first) = &usable.preamble.first_header {
        let placeholder = place_among(&headers, PLACEHOLDER.as_ref())?;
        headers[placeholder] = names.remove(place_among(&names, &first.path)?);
    }
    names.splice(source + 1..source + 1, headers);
    let phony = pass.listed.has_phony_targets().then_some(source);
    let completed = dependency_file::with_prerequisites(&written, &names, phony);
    write::file(path, completed).map_err(|error| error.to_string())
}
