//! Checks the result of an incremental link, and links again as one module where ThinLTO cannot be trusted.
//!
//! A kernel's registers and LDS must cover every function that it may call. ThinLTO knows those only if it has copied
//! them all into the kernel's module. It has not after a call through a pointer, to a virtual or a weak function, or to
//! an object that was not compiled for ThinLTO. The back end marks just those kernels, and recursive ones, as having a
//! dynamic stack.

use std::ffi::OsString;
use std::path::Path;
use std::process::Output;

use crate::Refusal;
use crate::driver::{DriverJob, Role};
use crate::report::JobReport;
use crate::task::Task;
use base::os::write::{self, Scratch};
use base::os::{Job, fs, process, signals};
use base::text::{self, os_strings};
use binary::archive::{self, Archive};
use binary::{bitcode, code_object};

/// These options of the linker's are for ThinLTO alone.
const FOR_THIN_LTO: [&str; 3] = ["-plugin-opt=thinlto", "-plugin-opt=-force-import-all", "-plugin-opt=-avail-extern-"];
/// lld uses ThinLTO for any bitcode that has a summary. With these options, clang copies bitcode without its summary.
const COPY_BITCODE: [&str; 8] =
    ["-cc1", "-triple", "amdgcn-amd-amdhsa", "-emit-llvm-bc", "-disable-llvm-passes", "-w", "-x", "ir"];
const WHOLE_ARCHIVE: [&str; 2] = ["--whole-archive", "--no-whole-archive"];
/// lld treats the files between these options as the members of an archive.
const AS_ARCHIVE: [&str; 2] = ["--start-lib", "--end-lib"];

/// `thin` is how the ThinLTO link has ended.
pub fn unless_trusted(thin: Output, linker: &DriverJob, task: &Task, report: &mut JobReport) -> Output {
    let output = Path::new(linker.outputs().pop().unwrap_or_default());
    let Err(why) = check(&thin, output) else {
        return thin;
    };
    write::remove_regular_file(output);
    let mut full = link_as_one_module(linker, task).unwrap_or_else(|error| {
        let message = format!(
            "hipcc: error: ThinLTO cannot be trusted, because {why}, and a full link cannot be made: {error}\n  \
             remedy: compile and link without HIPSHIM_INCREMENTAL_LINK\n"
        );
        Output { status: signals::failure(), stdout: Vec::new(), stderr: message.into() }
    });
    if full.status.success() {
        let gpu = linker.gpu().unwrap_or_default();
        full.stderr.extend(format!("hipcc: note: the link for {gpu} is not incremental, because {why}\n").bytes());
        report.declined.push(why);
    }
    full
}

fn check(thin: &Output, output: &Path) -> Result<(), Refusal> {
    let code = fs::map(output).ok().filter(|_| thin.status.success()).ok_or(Refusal::ThinLtoFailed)?;
    let kernels = code_object::kernels(&code).or(Err(Refusal::ThinLtoFailed))?;
    match kernels.into_iter().find(|kernel| kernel.dynamic_stack) {
        Some(kernel) => Err(Refusal::CallsUnknownCode(kernel.symbol)),
        None => Ok(()),
    }
}

fn link_as_one_module(linker: &DriverJob, task: &Task) -> Result<Output, Refusal> {
    let scratch = Scratch::inside(&task.directory)?;
    let outputs = linker.outputs();
    let mut job = Job::bare(&linker.job.program);
    let mut takes_whole_archives = false;
    for option in linker.options() {
        let path = Path::new(option.value);
        if let Some(place) = WHOLE_ARCHIVE.iter().position(|name| option.args == [*name]) {
            takes_whole_archives = place == 0;
        }
        let is_input = option.role == Role::Plumbing && option.name().is_empty() && !outputs.contains(&option.value);
        if is_input && fs::is_file(path) {
            let copies = scratch.path().join(job.arguments.len().to_string());
            job.add_arguments(without_summaries(path, &copies, takes_whole_archives, task.clang.as_ref())?);
        } else if !text::starts_with_any(&option.args[0], &FOR_THIN_LTO) {
            job.add_arguments(option.args);
        }
    }
    Ok(process::output(&job)?)
}

/// The arguments that stand for one input of the link. New files are written in `directory`.
fn without_summaries(input: &Path, directory: &Path, is_whole: bool, clang: &Path) -> Result<Vec<OsString>, Refusal> {
    let bytes = fs::map(input)?;
    if !bitcode::has_summary(&bytes) {
        return Ok(os_strings![input]);
    }
    if !archive::is_archive(&bytes) {
        return Ok(vec![copy(&bytes, &directory.join("input.bc"), clang)?]);
    }
    let archive = Archive::open(input).map_err(|error| Refusal::System(error.to_string()))?;
    let mut members = Vec::new();
    for (number, member) in archive.members.iter().enumerate() {
        members.push(copy(member.bytes(), &directory.join(format!("{number}.bc")), clang)?);
    }
    Ok(if is_whole { members } else { [os_strings![AS_ARCHIVE[0]], members, os_strings![AS_ARCHIVE[1]]].concat() })
}

fn copy(bytes: &[u8], place: &Path, clang: &Path) -> Result<OsString, Refusal> {
    write::file(place, bytes)?;
    if !bitcode::has_summary(bytes) {
        return Ok(place.into());
    }
    let copy = place.with_extension("full.bc");
    let mut job = Job::new(clang, COPY_BITCODE);
    job.add_arguments(os_strings![place, "-o", &copy]);
    let result = process::output(&job)?;
    if !result.status.success() {
        return Err(Refusal::System(String::from_utf8_lossy(&result.stderr).trim().into()));
    }
    Ok(copy.into())
}
