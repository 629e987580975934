//! Looks an argument up in a table of options. The build script shares this file.

/// Where an option's value is.
#[derive(Clone, Copy, Debug)]
pub enum Form {
    /// There is none.
    Flag,
    /// It follows the name in the same argument.
    Joined,
    /// It is in this many further arguments.
    Separate(u8),
    JoinedOrSeparate,
    /// The name may be followed by a suffix, and the value is the next argument.
    JoinedAndSeparate,
    /// The same, unless the first argument has a `=`, after which it holds the value itself.
    Forwarding,
}

/// Options of one kind and form, with blanks between their names.
pub type OptionRow<Kind> = (Kind, Form, &'static str);

/// What a table says about an argument.
pub struct Reading<Kind> {
    pub kind: Kind,
    /// Where in the argument a joined value starts.
    pub value_start: u8,
    /// How many of the following arguments belong to the option.
    pub further_args: u8,
}

impl<Kind> Reading<Kind> {
    pub fn whole_arg(kind: Kind) -> Self {
        Self { kind, value_start: 0, further_args: 0 }
    }
}

/// Makes a table, which has one row for each name, in the order of the names. Of two rows that fit an argument
/// with the same name, the one that is listed first wins.
pub fn table<Kind: Copy>(lists: &[&[OptionRow<Kind>]]) -> Vec<OptionRow<Kind>> {
    let mut table = Vec::new();
    for &(kind, form, names) in lists.iter().copied().flatten().rev() {
        table.extend(names.split_whitespace().map(|name| (kind, form, name)));
    }
    table.sort_by_key(|&(_, _, name)| name);
    table
}

/// As in clang, the longest name that fits the argument decides. If none does, the argument's kind is `otherwise`.
pub fn read<Kind: Copy>(table: &[OptionRow<Kind>], arg: &[u8], otherwise: Kind) -> Reading<Kind> {
    let end = table.partition_point(|row| row.2.as_bytes() <= arg);
    let starts_alike = |row: &&OptionRow<Kind>| row.2.as_bytes().get(..2) == arg.get(..2);
    let mut candidates = table[..end].iter().rev().take_while(starts_alike);
    let found = candidates.find_map(|&(kind, form, name)| {
        let rest = arg.strip_prefix(name.as_bytes())?;
        let further_args = match (form, rest) {
            (Form::Flag, []) | (Form::Joined, _) => 0,
            (Form::Separate(count), []) => count,
            (Form::Flag | Form::Separate(_), _) => return None,
            (Form::JoinedOrSeparate, _) => u8::from(rest.is_empty()),
            (Form::JoinedAndSeparate, _) => 1,
            (Form::Forwarding, _) => u8::from(!rest.contains(&b'=')),
        };
        Some(Reading { kind, value_start: name.len() as u8, further_args })
    });
    found.unwrap_or(Reading::whole_arg(otherwise))
}
