//! Writes a recipe as a CMake toolchain file or a Make fragment, and reads one back.
//!
//! Each line of the recipe is a statement of its own, so that people can delete it. Its arguments have
//! double quotes where they need any, which means the same to a shell and in a response file.

use std::ffi::OsString;
use std::path::Path;

use bstr::ByteSlice;
use itertools::{Itertools, chain};

use super::project::Project;
use super::recipe::{ListName, Recipe, RecipeLine, Stage};
use base::error::{Error, Result};
use base::os::fs;
use base::text;

const MAX_BYTES: u64 = 256 << 20;
const CMAKE_STATEMENT: &str = "hipcc_add(";
const MAKE_OPERATOR: &str = " += ";
/// Make has no way to write this character that works both in and outside of quotes.
const MAKE_HASH: &str = "$(HIPCC_HASH)";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// A toolchain file
    Cmake,
    /// A fragment to read after the Makefile
    Make,
}

pub fn write(recipe: &Recipe, project: &Project, format: Format) -> Result<String> {
    let mut statements = String::new();
    // A source that CMake generates is named by its place in the build tree, so that any tree will do.
    let has = |name| fs::is_file(&project.directory.join(name));
    let is_build_tree = format == Format::Cmake && has("CMakeCache.txt") && !has("CMakeLists.txt");
    for (list, lines) in &recipe.0 {
        statements.push('\n');
        for line in lines {
            // A comment must not go on in the next line, as it would in Make after a backslash.
            if let Some(comment) = &line.comment {
                let comment = comment.replace(['\n', '\r', '\\'], " ");
                statements += &format!("# {}\n", comment.trim_end());
            }
            let mut args = line.args.clone();
            if let (ListName::ExtraSources(_), [source]) = (list, &args[..])
                && let Ok(generated) = Path::new(source).strip_prefix(&project.directory)
                && is_build_tree
            {
                args = vec![generated.into()];
            }
            statements += &statement(&list.name(), &quoted(&args)?, format);
        }
    }
    let sets = recipe.extra_sets().join(" ");
    let has = |stage| recipe.0.contains_key(&ListName::Compiler(stage));
    // The Makefile may use CXX for another compiler, and only HIPCC for hipcc.
    let cxx = (has(Stage::Cxx) && !project.totals.has_other_cxx).then_some("CXX");
    let variables = chain!(["HIPCC"], cxx, has(Stage::C).then_some("CC")).join(" ");
    let template = match format {
        Format::Cmake => include_str!("templates/toolchain.cmake"),
        Format::Make => include_str!("templates/fragment.mk"),
    };
    Ok(template.replace("@EXTRA_SETS@", &sets).replace("@VARIABLES@", &variables).replace("@RECIPE@\n", &statements))
}

fn quoted(args: &[OsString]) -> Result<String> {
    let args = args.iter().map(|arg| text::utf8(arg, "CMake or Make"));
    let quoted = text::double_quoted_line(&args.collect::<Result<Vec<_>>>()?);
    if quoted.contains(['\n', '\r']) {
        return Err(Error::new(
            format!("the flag {} has a line break in it", quoted.escape_debug()),
            "put that definition in a header",
        ));
    }
    Ok(quoted)
}

fn statement(name: &str, args: &str, format: Format) -> String {
    match format {
        Format::Make => format!("{name}{MAKE_OPERATOR}{}\n", args.replace('$', "$$").replace('#', MAKE_HASH)),
        Format::Cmake => {
            // A bracket argument ends only at a bracket with as many `=` as it began with.
            let mut fence = String::new();
            while args.contains(&format!("]{fence}]")) {
                fence.push('=');
            }
            format!("{CMAKE_STATEMENT}{name} [{fence}[{args}]{fence}])\n")
        }
    }
}

/// Reads the recipe in an emitted file, which may have been edited since.
pub fn read(path: &Path) -> Result<(Recipe, Format)> {
    let file = fs::read(path, MAX_BYTES).map_err(Error::file("read", path))?;
    let path = path.display();
    let text = text::without_bom(&file.bytes).to_str_lossy();
    let mut recipe = Recipe::default();
    let mut found = None;
    for (number, line) in (1..).zip(text.lines()) {
        let Some((list, args, format)) = parse_statement(line.trim()) else {
            continue;
        };
        let Some(args) = args.and_then(|args| text::split_shell_words(args.as_bytes())) else {
            let cause = format!("{path}:{number}: a quote or a bracket is not closed");
            return Err(Error::new(cause, "correct that line"));
        };
        recipe.0.entry(list).or_default().push(RecipeLine::of(args));
        found = Some(format);
    }
    let format = found.ok_or(Error::new(
        format!("{path} is not a file from `hipshim migrate --emit`"),
        "name one that is, or a new one together with --emit",
    ));
    Ok((recipe, format?))
}

fn parse_statement(line: &str) -> Option<(ListName, Option<String>, Format)> {
    if let Some(arguments) = line.strip_prefix(CMAKE_STATEMENT) {
        let (name, bracketed) = arguments.split_once('[')?;
        let args = bracketed
            .split_once('[')
            .and_then(|(fence, rest)| Some(rest.split_once(&format!("]{fence}]"))?.0.to_owned()));
        return Some((ListName::named(name.trim())?, args, Format::Cmake));
    }
    let (name, value) = line.split_once(MAKE_OPERATOR.trim())?;
    let value = value.split('#').next().unwrap_or_default();
    let mut parts = value.split("$$").map(|part| part.replace(MAKE_HASH, "#"));
    Some((ListName::named(name.trim())?, Some(parts.join("$")), Format::Make))
}
