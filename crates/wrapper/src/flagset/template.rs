//! Flags with `{placeholder}`s in them. The build script shares this file.

use super::vocabulary::Placeholder;

#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    Text(&'a str),
    Placeholder(Placeholder),
    /// It looks like a placeholder, but has no known name.
    Unknown(&'a str),
}

/// Splits a flag. Braces around anything but a name are text, and `{{` is one brace.
pub fn pieces(flag: &str) -> impl Iterator<Item = Piece<'_>> {
    let mut rest = flag;
    std::iter::from_fn(move || {
        let (piece, length) = first_piece(rest)?;
        rest = &rest[length..];
        Some(piece)
    })
}

fn first_piece(text: &str) -> Option<(Piece<'_>, usize)> {
    let Some(inside) = text.strip_prefix('{') else {
        let length = text.find('{').unwrap_or(text.len());
        return (length > 0).then(|| (Piece::Text(&text[..length]), length));
    };
    if inside.starts_with('{') {
        return Some((Piece::Text("{"), 2));
    }
    let after = inside.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '-' || c == '_');
    let name = &inside[..inside.len() - after.len()];
    if name.is_empty() || !after.starts_with('}') {
        return Some((Piece::Text("{"), 1));
    }
    let piece = Placeholder::named(name).map_or(Piece::Unknown(name), Piece::Placeholder);
    Some((piece, name.len() + 2))
}
