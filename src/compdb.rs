//! `hipshim compdb`: puts the real commands into a compilation database.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::cache::Engine;
use crate::error::{Error, Result};
use crate::install::RootOptions;
use crate::install::version::Version;
use crate::os::{env, fs, output, write};
use crate::session::{Invocation, Session};
use crate::settings::config::Config;
use crate::settings::{Settings, Variable};
use crate::source::Chosen;
use crate::text;

const MAX_BYTES: u64 = 1 << 30;

#[derive(clap::Args)]
pub struct Options {
    /// The compile_commands.json to read
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// Where to write, or - for standard output [default: replace IN]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let input = &options.input;
    let bytes = fs::read(input, MAX_BYTES)
        .map_err(Error::file("read", input))?
        .bytes;
    let mut entries: Vec<Value> =
        serde_json::from_slice(text::without_bom(&bytes)).map_err(|error| {
            Error::new(
                format!(
                    "{} is not a JSON list of commands: {error}",
                    input.display()
                ),
                "have the build tool write it again",
            )
        })?;
    let mut rewriter = Rewriter::default();
    let mut rewritten = 0;
    for (index, entry) in entries.iter_mut().enumerate() {
        let located = |error: Error| {
            Error::new(
                format!("{}, entry {}: {}", input.display(), index + 1, error.cause),
                error.remedy,
            )
        };
        rewritten += usize::from(rewriter.rewrite(entry).map_err(located)?);
    }
    for warning in &rewriter.warnings {
        output::warn("hipshim", warning);
    }

    let json = match rewritten {
        0 => bytes,
        _ => serde_json::to_vec_pretty(&entries)
            .map(|json| [json, vec![b'\n']].concat())
            .unwrap_or(bytes),
    };
    match options.output.as_ref().unwrap_or(input) {
        path if path == Path::new("-") => return output::stdout(json),
        path if path == input && rewritten == 0 => {}
        path => write::replace(path, |file| file.write_all(&json))
            .map_err(Error::file("write", path))?,
    }
    output::stderr(format!(
        "hipshim: rewrote {rewritten} of {} entries\n",
        entries.len()
    ));
    Ok(())
}

#[derive(Default)]
struct Rewriter {
    /// Each program's real file, if it is a hipcc.
    programs: HashMap<PathBuf, Option<PathBuf>>,
    sessions: HashMap<(PathBuf, RootOptions), Session>,
    warnings: BTreeSet<String>,
}

impl Rewriter {
    /// Whether the entry was hipcc's.
    fn rewrite(&mut self, entry: &mut Value) -> Result<bool> {
        let Some(mut words) = words_of(entry)? else {
            return Ok(false);
        };
        let directory = Path::new(entry["directory"].as_str().unwrap_or_default());
        let is_cache = |word: &OsString| {
            Path::new(word)
                .file_name()
                .and_then(Engine::named)
                .is_some()
        };
        let start = usize::from(words.first().is_some_and(is_cache));
        let Some(hipcc) = words
            .get(start)
            .and_then(|program| self.as_hipcc(program.as_ref(), directory))
        else {
            return Ok(false);
        };

        let invocation = Invocation::read(words.split_off(start + 1), directory)?;
        let options = invocation.root_options();
        let session = match self.sessions.entry((hipcc, options)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let session = Session::open(settings_of(&new.key().0)?, &new.key().1)?;
                new.insert(session)
            }
        };
        let command = session.command(invocation)?;
        self.warnings.extend(command.plan.warnings.iter().cloned());
        let real = command.words().map(|word| {
            let not_text = || {
                Error::new(
                    format!("{} is not UTF-8, which JSON needs", word.display()),
                    "rename it",
                )
            };
            word.to_str().ok_or_else(not_text)
        });
        let real = real.collect::<Result<Vec<_>>>()?;
        if let Some(text) = entry.get_mut("command") {
            *text = real
                .iter()
                .map(|word| quoted(word))
                .collect::<Vec<_>>()
                .join(" ")
                .into();
        }
        if let Some(list) = entry.get_mut("arguments") {
            *list = real.into();
        }
        Ok(true)
    }

    fn as_hipcc(&mut self, program: &Path, directory: &Path) -> Option<PathBuf> {
        let has_directory = program.components().count() > 1;
        let program = if has_directory {
            directory.join(program)
        } else {
            program.to_owned()
        };
        let judge = |program: &PathBuf| {
            let found = if has_directory {
                Some(program.clone())
            } else {
                env::which(program)
            };
            let real = fs::resolved(found.as_ref().unwrap_or(program));
            let is_hipcc = [program, &real]
                .iter()
                .any(|path| matches!(fs::name(path), "hipcc" | "hipcc.pl" | "hipcc.bin"));
            // A bare name says nothing about which hipcc the build ran, so ours stands for it.
            is_hipcc.then(|| {
                if has_directory && fs::exists(&real) {
                    real
                } else {
                    env::executable().unwrap_or_default()
                }
            })
        };
        self.programs
            .entry(program)
            .or_insert_with_key(judge)
            .clone()
    }
}

fn words_of(entry: &Value) -> Result<Option<Vec<OsString>>> {
    if let Some(list) = entry["arguments"].as_array() {
        return Ok(list
            .iter()
            .map(|word| word.as_str().map(OsString::from))
            .collect());
    }
    let Some(command) = entry["command"].as_str() else {
        return Ok(None);
    };
    match text::split_shell_words(command.as_bytes()) {
        None if command.contains("hipcc") => Err(Error::new(
            "its command has a quote that is not closed",
            "close it",
        )),
        words => Ok(words),
    }
}

/// The settings as that hipcc would have them: its own config file, and the ROCm that it is installed in.
fn settings_of(hipcc: &Path) -> Result<Settings> {
    let mut settings =
        Settings::from(Variable::chosen, Config::find(Some(hipcc))?)?.for_plain_commands();
    let root = hipcc
        .ancestors()
        .nth(2)
        .filter(|root| matches!(Version::of(root), Ok(Some(_))));
    if settings.rocm_path.is_none() && settings.hip_path.is_none() {
        settings.hip_path =
            root.map(|root| Chosen::found(root.to_owned(), "the entry's hipcc is there"));
    }
    Ok(settings)
}

/// The format promises only double quotes and backslashes, and this form means the same to a shell.
fn quoted(word: &str) -> String {
    if text::shell_quote(word) == word.as_bytes() {
        return word.to_owned();
    }
    let escaped = word
        .chars()
        .flat_map(|c| "\"\\$`".contains(c).then_some('\\').into_iter().chain([c]));
    format!("\"{}\"", escaped.collect::<String>())
}
