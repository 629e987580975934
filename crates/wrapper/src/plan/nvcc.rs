//! Reads those of nvcc's options that clang would take apart wrongly. Rules then translate them.

use std::ffi::{OsStr, OsString};

use bstr::ByteSlice;

use super::{Rewrite, rewrites};
use crate::args::{self, Argument, NVCC_WARNING_KINDS, OWN_COMMAS, OptionKind, Origin};
use crate::flagset::Platform;
use base::os::string;
use base::text;

/// nvcc's name for the language that is HIP here.
const NVCCS_LANGUAGE: &str = "cu";

/// These rewrites decide which arguments are inputs, so they come before the command is read.
pub(super) fn rewrites(user: &[Argument]) -> Vec<Rewrite> {
    use OptionKind::{HostOptions, Input, Language, WarningsAreErrors};
    let mut rewrites = Vec::new();
    for (position, argument) in user.iter().enumerate() {
        let respelled = |args: Vec<OsString>| args::classify(args, Platform::Amd, rewrites::respelled(argument));
        let next = user.get(position + 1);
        let (args, why) = match (argument.kind, next.map(|next| (next.kind, next.value()))) {
            (Language, _) if argument.value() == NVCCS_LANGUAGE => {
                let hip = respelled(vec!["-x".into(), "hip".into()]);
                let why = "the source is HIP here, as it is CUDA for nvcc";
                rewrites.push(Rewrite::replace(position, hip, why));
                continue;
            }
            (WarningsAreErrors, Some((Input, kinds))) if are_warning_kinds(kinds) => {
                let joined = text::split_at_commas(kinds).map(|kind| text::concat("-Werror=", kind));
                let why = "nvcc's -Werror takes the next argument as its value";
                (joined.collect(), why)
            }
            (HostOptions, Some((Input | HostOptions, value))) if lacks_value(argument.value()) => {
                let why = "the option after -Xcompiler takes the next argument as its value";
                (text::os_strings![argument.value(), value], why)
            }
            _ => continue,
        };
        rewrites.extend([Rewrite::replace(position, respelled(args), why), Rewrite::remove(position + 1, why)]);
    }
    rewrites
}

/// The same for the arguments of a variable.
pub(super) fn respell(arguments: Vec<Argument>) -> Vec<Argument> {
    let rewrites = rewrites(&arguments);
    rewrites::apply_to_list(arguments, rewrites).0
}

fn are_warning_kinds(list: &OsStr) -> bool {
    text::split_at_commas(list).all(|kind| NVCC_WARNING_KINDS.iter().any(|known| kind == *known))
}

fn lacks_value(arg: &OsStr) -> bool {
    args::classify([arg], Platform::Amd, Origin::User)[0].lacks_value
}

/// The options in the value of an `-Xcompiler`. nvcc takes commas and blanks between them, and quotes around
/// them. A comma that no option follows is part of a value, as AMD's hipcc would leave it.
pub(super) fn listed_options(value: &OsStr) -> Vec<Argument> {
    let bytes = match value.as_encoded_bytes().trim_ascii() {
        [quote @ (b'"' | b'\''), inside @ .., end] if quote == end && !inside.contains(quote) => inside,
        bytes => bytes,
    };
    let first = bytes.split(u8::is_ascii_whitespace).next();
    let is_line = matches!(bytes, [b'"' | b'\'', ..])
        || bytes.contains_str(" -")
        || first.is_some_and(|first| lacks_value(string::borrowed(first)));
    let split = is_line.then(|| text::split_shell_words(bytes)).flatten();
    let mut args = Vec::<OsString>::new();
    for list in split.unwrap_or_else(|| vec![string::owned(bytes)]) {
        for (index, part) in text::split_at_commas(&list).enumerate() {
            let takes_part = |last: &OsStr| {
                let name = text::split_at_commas(last).next().unwrap_or_default();
                OWN_COMMAS.iter().any(|option| name == *option) || !text::starts_with(part, "-") && !lacks_value(last)
            };
            match args.last_mut().filter(|_| index > 0) {
                _ if part.is_empty() => {}
                Some(last) if takes_part(last) => last.push(text::concat(",", part)),
                _ => args.push(part.into()),
            }
        }
    }
    args::classify(args, Platform::Amd, Origin::Rewritten)
}

#[cfg(test)]
mod tests {
    use crate::args::Arguments;

    #[test]
    fn a_list_is_cut_only_between_options_and_before_a_value() {
        for (list, args) in [
            ("-fPIC,-Wall,", "-fPIC|-Wall"),
            ("\"-fPIC -g\"", "-fPIC|-g"),
            ("-isystem,my dir,-O2", "-isystem|my dir|-O2"),
            ("-include a.h", "-include|a.h"),
            ("-DLIST=a,b,-fsanitize=address,undefined", "-DLIST=a,b|-fsanitize=address,undefined"),
            ("-DTEXT=\"a b\"", "-DTEXT=\"a b\""),
            ("-fPIC,-Wl,-rpath,/x", "-fPIC|-Wl,-rpath,/x"),
        ] {
            let options = super::listed_options(list.as_ref());
            assert_eq!(Vec::from_iter(options.args()).join("|".as_ref()), args);
        }
    }
}
