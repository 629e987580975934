//! Runs a pass's front end to unoptimised IR, and generates code only for IR that the store has not seen.

use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::SystemTime;

use super::diagnostics::{Run, StoredDiagnostics};
use super::entry::{StoredOutput, hash_of_file};
use super::front_end::{FrontEnd, files_in, list_files_read};
use super::program::Program;
use super::{ASSEMBLY_READS_FILE, READS_FILE, ir, pragmas};
use crate::listing::job::OUTPUT;
use crate::listing::{ListedJob, Refusal, Role, Shortcut};
use crate::preamble::Compiler;
use crate::savings::Note;
use crate::store::Store;
use base::os::stamp::Stamps;
use base::os::{Job, fs, process};
use base::text::{self, words};

/// There is no result if the pass is still to run as it was listed, which is also how any error is reported.
/// `gives_bitcode` says that the user gets its bitcode as it is.
pub fn pass(
    compiler: &mut Compiler,
    gives_bitcode: bool,
    store: &Store,
    directory: &Path,
    note: &mut Note,
) -> Option<Output> {
    let listed = compiler.listed;
    let output = Path::new(listed.job.value_after(OUTPUT)?);
    let program = declining(Program::at(&listed.job.program, store), note)?;
    let mut front_end = FrontEnd::run(compiler, store, directory, note)?;
    let key = declining(key_of(listed, gives_bitcode, &front_end.ir, &program), note)?;
    let circumstances = circumstances_of(listed, &front_end);

    let found = StoredOutput::find(store, &key);
    let was_noisy = found.as_ref().is_some_and(|(entry, _)| entry.diagnostics.is_some());
    let has_warning_off = pragmas::is_a_warning_off(listed);
    let mut files_read = Vec::new();
    if was_noisy || has_warning_off {
        files_read = front_end.files_read(listed, note)?;
    }
    if has_warning_off {
        declining(pragmas::check_none_turns_a_warning_on(&files_read), note)?;
    }
    if let Some((entry, bytes)) = found
        && entry.diagnostics.as_ref().is_none_or(|stored| stored.hold(&circumstances, &files_read))
        && entry.restore(&bytes, output, &mut note.savings.reuse)
    {
        if let Some(diagnostics) = entry.diagnostics {
            front_end.ended.stderr = diagnostics.text;
        }
        return Some(front_end.ended);
    }

    // From IR, a back end gives other bitcode, and its diagnostics cannot quote the source.
    let gives_only_code = listed.emits_object() && !gives_bitcode;
    if gives_only_code && !was_noisy && Shortcut::TwoSteps.check([listed]).is_ok() {
        let (is_done, time) = process::timed_in_silence(&back_end(listed, &front_end.ir, output)).ok()?;
        let account = &mut note.savings.reuse;
        if is_done {
            account.spent += program.start_up;
            StoredOutput { cost: time.saturating_sub(program.start_up), diagnostics: None }
                .keep(output, store, &key, account);
            return Some(front_end.ended);
        }
        account.spent += time;
    }

    // The front end has written the user's dependency file. This one shows whether the key still fits the sources.
    let list = directory.join("read");
    let mut job = listed.job.clone();
    list_files_read(&mut job, &list);
    let (ended, time) = compiler.run(&job, store, note)?;
    note.savings.reuse.spent += front_end.time;
    if ended.status.success()
        && ended.stdout.is_empty()
        && let Some(files) = unchanged_files(&list, front_end.started)
    {
        let run = Run {
            printed: &ended.stderr,
            printed_by_front_end: &front_end.ended.stderr,
            source: listed.source().map(Path::new),
            files_read: files,
        };
        let diagnostics = StoredDiagnostics::of(&run, circumstances);
        let stored = StoredOutput { cost: time.saturating_sub(front_end.time), diagnostics };
        stored.keep(output, store, &key, &mut note.savings.reuse);
    }
    Some(ended)
}

fn declining<T>(outcome: Result<T, Refusal>, note: &mut Note) -> Option<T> {
    outcome.map_err(|why| note.declined.push(format!("no reuse: {why}"))).ok()
}

/// The front end has read the headers, linked the device libraries and embedded the GPU code.
fn back_end(listed: &ListedJob, ir: &Path, output: &Path) -> Job {
    let mut job = listed.without(|option| matches!(option.role, Role::Plumbing | Role::Header | Role::BitcodeLibrary));
    job.arguments.insert(0, "-cc1".into());
    job.add_arguments(words![OUTPUT, output, "-x", "ir", ir]);
    job
}

fn key_of(listed: &ListedJob, gives_bitcode: bool, ir: &Path, program: &Program) -> Result<String, Refusal> {
    use Role::{BitcodeLibrary, CommandRecord, Diagnostics, Directory, File, Header, Macro, Plumbing, SearchPath};
    let ir = fs::map(ir).map_err(|error| error.to_string())?;
    if ir::assembly_has(&ir, &READS_FILE) {
        return Err(ASSEMBLY_READS_FILE.into());
    }
    let hash = if gives_bitcode { text::hash([&*ir]) } else { ir::hash_without_places(&ir) };
    let mut parts = words![hash, gives_bitcode.to_string()];
    for option in listed.options() {
        match option.role {
            // Whatever these have done to the code is in the IR.
            Plumbing | Macro | SearchPath | Header | Directory | BitcodeLibrary | CommandRecord | Diagnostics => {}
            File => {
                parts.extend([option.words[0].clone(), hash_of_file(option.value.as_ref()).unwrap_or_default().into()]);
            }
            _ => parts.extend_from_slice(option.words),
        }
    }
    Ok(program.key(parts))
}

fn circumstances_of(listed: &ListedJob, front_end: &FrontEnd) -> String {
    let options = listed.options().filter(|option| option.role == Role::Diagnostics);
    let words = options.flat_map(|option| option.words).map(text::bytes);
    text::hash(words.chain([&front_end.ended.stderr[..]]))
}

/// The files in a list of dependencies, unless one of them may have changed since `moment`.
fn unchanged_files(list: &Path, moment: SystemTime) -> Option<Vec<PathBuf>> {
    let files = files_in(list)?;
    Stamps::of_settled(files.clone(), moment).map(|_| files)
}
