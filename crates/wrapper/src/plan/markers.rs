//! Tells the compiler the language of each input whose suffix hipcc reads differently. A marker is
//! an option such as `-x hip`.

use super::request::with_languages;
use super::rewrites::respelled;
use crate::args::{Argument, Arguments, HipSuffixes, Language, OptionKind, Origin};
use crate::flagset::Platform;
use base::error::{Error, Result};
use base::text;

pub(super) struct Markers {
    pub hip: Vec<Argument>,
    pub c: Vec<Argument>,
    /// Makes the compiler go by suffixes again.
    pub reset: Vec<Argument>,
}

/// Markers, each with the position of the argument that it goes before.
type Insertions = Vec<(usize, Vec<Argument>)>;

pub(super) fn insert(
    mut arguments: Vec<Argument>,
    markers: &Markers,
    suffixes: HipSuffixes,
    platform: Platform,
) -> Result<Vec<Argument>> {
    let insertions = match platform {
        Platform::Amd => for_clang(&arguments, markers, suffixes),
        Platform::Nvidia => for_nvcc(&arguments, markers, suffixes)?,
    };
    let Some(&(first, _)) = insertions.first() else {
        return Ok(arguments);
    };
    // Inputs mostly come last, so few arguments have to move.
    let later = arguments.split_off(first);
    let mut insertions = insertions.into_iter().peekable();
    for (position, argument) in (first..).zip(later) {
        while let Some((_, marker)) = insertions.next_if(|(before, _)| *before == position) {
            arguments.extend(marker);
        }
        arguments.push(argument);
    }
    Ok(arguments)
}

/// How clang would read the next input.
#[derive(Clone, Copy, PartialEq)]
enum NextInput {
    BySuffix,
    /// One of our markers is in force.
    Marked(Language),
    /// An `-x` that was given to us is in force.
    Declared,
}

/// For clang, a marker holds until the next one.
fn for_clang(arguments: &[Argument], markers: &Markers, suffixes: HipSuffixes) -> Insertions {
    let mut insertions = Insertions::new();
    let mut in_force = NextInput::BySuffix;
    let mut last_input = 0;
    let reading_after =
        |option: &Argument| if option.value() == "none" { NextInput::BySuffix } else { NextInput::Declared };
    for (position, (argument, declared)) in with_languages(arguments).enumerate() {
        match argument.kind {
            OptionKind::Language => in_force = reading_after(argument),
            OptionKind::Input => {
                let (wanted, marker) = match declared {
                    Some(option) if option.value() != "none" => (NextInput::Declared, std::slice::from_ref(option)),
                    Some(_) => (NextInput::BySuffix, &markers.reset[..]),
                    None => markers.for_suffix(argument, suffixes),
                };
                if wanted != in_force {
                    // Our own marker is cancelled right after the last input that needs it, so that a
                    // response file of objects further on stays as it is.
                    let ends_marker = wanted == NextInput::BySuffix && in_force != NextInput::Declared;
                    let mut marker = marker.to_vec();
                    for option in &mut marker {
                        option.file = None;
                        option.origin = respelled(option);
                    }
                    let place = if ends_marker { last_input + 1 } else { position };
                    insertions.push((place, marker));
                }
                in_force = wanted;
                last_input = position;
            }
            _ => {}
        }
    }
    insertions
}

impl Markers {
    fn for_suffix(&self, input: &Argument, suffixes: HipSuffixes) -> (NextInput, &[Argument]) {
        let language = Language::of(&input.arg, None, suffixes);
        let marker = match (language, input.origin) {
            (_, Origin::Rule(_)) => &[],
            (Language::Hip, _) => &self.hip[..],
            (Language::C, _) => &self.c[..],
            _ => &[],
        };
        if marker.is_empty() { (NextInput::BySuffix, &self.reset) } else { (NextInput::Marked(language), marker) }
    }
}

/// nvcc applies its one marker to every input.
fn for_nvcc(arguments: &[Argument], markers: &Markers, suffixes: HipSuffixes) -> Result<Insertions> {
    let is_hip = |input: &Argument| Language::of(&input.arg, None, suffixes) == Language::Hip;
    let needs_marker =
        |input: &Argument| input.kind == OptionKind::Input && is_hip(input) && !text::ends_with(&input.arg, ".cu");
    let first = arguments.iter().position(needs_marker);
    let Some(first) = first.filter(|_| !arguments.has(OptionKind::Language)) else {
        return Ok(Vec::new());
    };
    let mut inputs = arguments.of_kinds([OptionKind::Input]);
    if let Some(other) = inputs.find(|input| input.origin.added_by().is_none() && !is_hip(input)) {
        let source = arguments[first].arg.display();
        let other = other.arg.display();
        return Err(Error::new(
            format!("nvcc cannot compile {source} as GPU code without reading {other} as GPU source too"),
            format!("compile {source} on its own with -c, then link the objects"),
        ));
    }
    Ok(vec![(first, markers.hip.clone())])
}
