//! clang can log each header as a pass opens it. That log costs nothing, unlike a further run of the preprocessor.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use itertools::{Itertools, chain};

use super::Wanted;
use super::query::STDIN;
use crate::args::{self, Arguments, Kinds, OptionKind, clang_edits};
use crate::install::{ClangConfig, CompilerKind, Llvm};
use crate::plan::{Mode, Plan};
use crate::settings::Variable;
use base::os::transcript::Transcript;
use base::os::{Job, fs, string};
use base::text;
use binary::target_id::SPIRV;

const LOG_FILE_VARIABLE: &str = "CC_PRINT_HEADERS_FILE";
/// As `CCC_OVERRIDE_OPTIONS`, these edits add the option for the log, with its file to follow. A recorded command
/// does not show them, so it can be replayed.
const ADD_LOG_OPTION: &str = "#+-Xclang +-header-include-file +-Xclang +";

/// The headers of the system and of the compiler have one of these in their paths.
const TOOLCHAIN_DIRECTORIES: [&str; 5] =
    ["/usr/include/", "/include/c++/", "/lib/clang/", "/include/hip/", "/sysroot/"];
const HAS_INCLUDE: &str = "__has_include";

pub(super) struct HeaderLog {
    has_system_headers: bool,
    /// Whether the compiler may answer from a cache, without running a pass.
    may_not_compile: bool,
    /// The values of `-D`, in which a directive may hide.
    macros: Vec<OsString>,
}

impl HeaderLog {
    pub fn for_plan(plan: &Plan, llvm: &Llvm, wanted: &Wanted) -> Option<Self> {
        let request = &plan.request;
        // One log would not tell several sources apart.
        let has_one_file = matches!(&request.sources[..], [source] if source.path != STDIN);
        let has_users_log = Variable::LogsHeaders.is_set() || Variable::HeaderLogFormat.is_set();
        if !has_one_file || has_users_log || request.mode == Mode::Preprocess || llvm.kind() == CompilerKind::Cache {
            return None;
        }
        // Bear and its like preload a library that records each pass's command, and would record the log's name.
        if Variable::Preloaded.is_set() {
            return None;
        }
        // Some objects hold the arguments of each pass, and so would hold the name of the log. Those for SPIR-V all do.
        let kinds = kinds_from_anywhere(plan, llvm);
        let has_spirv = plan.targets.iter().flat_map(|targets| &targets.names).any(|name| name == SPIRV);
        if has_spirv || kinds.has(OptionKind::RecordsJobs) {
            return None;
        }
        let is_script = llvm.kind() == CompilerKind::Script;
        if !wanted.has_system_headers {
            // The log then needs an option and an open descriptor. A script may close the descriptor.
            let would_show = kinds.has(OptionKind::RecordsCommand)
                || plan.arguments.iter().any(|argument| argument.writes_side_file());
            let has_edits =
                Variable::ClangEdits.is_set() || plan.variables.iter().any(|(set, _)| *set == Variable::ClangEdits);
            if would_show || has_edits || is_script {
                return None;
            }
        }
        Some(Self {
            has_system_headers: wanted.has_system_headers,
            may_not_compile: is_script || wanted.has_system_headers || llvm.resource_dir().is_none(),
            macros: plan.arguments.of_kinds([OptionKind::Macro]).map(|option| option.value().into()).collect(),
        })
    }

    /// Makes the job log its headers.
    pub fn start(&self, job: &mut Job) -> io::Result<Transcript> {
        let log = Transcript::new()?;
        if self.has_system_headers {
            job.add_variable(LOG_FILE_VARIABLE, log.path()?);
            job.add_variable(Variable::LogsHeaders.name(), "1");
        } else {
            // With those variables, clang would put the system's headers into its own list too. This name is the same
            // on every run, so clang's CUID is too.
            job.add_variable(Variable::ClangEdits.name(), text::concat(ADD_LOG_OPTION, log.pass_down()?));
        }
        Ok(log)
    }

    /// There is no answer if the log may lack a file that a dependency file would have.
    pub fn files_read(&self, log: &Transcript, source: &Path) -> Option<Vec<PathBuf>> {
        let text = log.read().ok().filter(|text| !text.is_empty() || !self.may_not_compile)?;
        // A line marker can make the log name what is no file.
        let headers = logged_files(&text).filter(|path| fs::is_file(path)).collect_vec();
        let macros = self.macros.iter().map(OsString::as_os_str);
        if may_read_unlogged_file(source, &headers, macros) { None } else { Some(headers) }
    }
}

/// The files that a header log names, each once.
pub fn logged_files(log: &[u8]) -> impl Iterator<Item = PathBuf> {
    // Each line is escaped as a C string is.
    log.lines().unique().map(|line| string::owned(line.replace("\\\"", "\"").replace("\\\\", "\\")).into())
}

/// Whether a dependency file could name a file that the log of these headers does not. `macros` are the values of `-D`.
pub fn may_read_unlogged_file<'a>(
    source: &Path,
    headers: &[PathBuf],
    mut macros: impl Iterator<Item = &'a OsStr>,
) -> bool {
    if macros.any(|value| text::contains(value, HAS_INCLUDE)) {
        return true;
    }
    let of_project = headers.iter().map(PathBuf::as_path).filter(|header| !is_of_toolchain(header));
    chain([source], of_project)
        .any(|file| fs::map(file).map_or(true, |text| may_embed(&text) || may_probe_unlisted(&text, headers)))
}

pub fn is_of_toolchain(header: &Path) -> bool {
    TOOLCHAIN_DIRECTORIES.iter().any(|directory| text::contains(header, directory))
}

/// Whether the text may have `#embed` or `__has_embed`.
pub fn may_embed(contents: &[u8]) -> bool {
    const NAME: &str = "embed";
    let goes_on = |place: &usize| {
        contents.get(place + NAME.len()).is_some_and(|next| next.is_ascii_alphanumeric() || *next == b'_')
    };
    contents.find_iter(NAME).filter(|place| !goes_on(place)).any(|place| {
        let before = &contents[..place];
        let last = before.iter().rfind(|byte| !byte.is_ascii_whitespace() && **byte != b'\\');
        before.ends_with(b"__has_")
            || before.trim_ascii_end().ends_with(b"*/")
            || last == Some(&b'#')
            || before.ends_with(b"%:")
    })
}

/// Whether `__has_include` may ask for a file of the project that no pass has included.
fn may_probe_unlisted(contents: &[u8], headers: &[PathBuf]) -> bool {
    for place in contents.find_iter(HAS_INCLUDE) {
        let before = contents[..place].trim_end_with(|c| c == ' ' || c == '(');
        if ["defined", "ifdef", "ifndef"].iter().any(|test| before.ends_with_str(test)) {
            continue;
        }
        let operand = contents[place + HAS_INCLUDE.len()..].trim_start_with(|c| c == ' ' || c == '(');
        let [opening @ (b'<' | b'"'), rest @ ..] = operand else {
            return true;
        };
        let name = Path::new(string::borrowed(&rest[..rest.find_byteset(">\"\n").unwrap_or(0)]));
        let is_standard_header = *opening == b'<' && name.extension().is_none();
        if !is_standard_header && !headers.iter().any(|header| header.ends_with(name)) {
            return true;
        }
    }
    false
}

/// Each argument is read by itself, so that one after `-Xclang` counts too. A false alarm only costs time.
fn kinds_from_anywhere(plan: &Plan, llvm: &Llvm) -> Kinds {
    let config = ClangConfig::read(llvm, &plan.arguments);
    let edits = Variable::ClangEdits.get().unwrap_or_default();
    let mut args = Vec::from_iter(plan.arguments.args());
    args.extend(config.arguments.args());
    args.extend(clang_edits::prepended(&edits));
    args.extend(clang_edits::appended(&edits));
    args.into_iter().map(args::kind_of).collect()
}

#[cfg(test)]
mod tests {
    use super::{may_embed, may_probe_unlisted};

    #[test]
    fn only_directives_that_can_name_an_unlogged_file_count() {
        let counts = |text: &str| may_embed(text.as_bytes()) || may_probe_unlisted(text.as_bytes(), &["x/a.h".into()]);
        for text in ["# embed \"d\"", "#if __has_embed(\"d\")", "__has_include (\"b.h\")", "__has_include(NAME)"] {
            assert!(counts(text), "{text}");
        }
        for text in
            ["/* size */ embedding;", "#if defined(__has_include) && __has_include(<span>)", "__has_include(<a.h>)"]
        {
            assert!(!counts(text), "{text}");
        }
    }
}
