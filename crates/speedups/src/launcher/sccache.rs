//! Adds to sccache's key, through variables that its server reads for each compile.

use std::ffi::{OsStr, OsString};

use itertools::chain;

use super::edits::{self, Edit};
use super::{Compile, Launch, OnMiss, Preprocessed, add_files};
use crate::Refusal;
use crate::driver::{self};
use crate::program;
use base::os::{Job, fs};
use base::text;
use wrapper::args::{self, Argument, Arguments, CUID, OptionKind, Origin};
use wrapper::dependencies::Wanted;
use wrapper::launcher::{end_sccaches_direct_mode, reads_other_files_elsewhere};
use wrapper::settings::Variable;

/// The language that sccache-dist's server is given for HIP.
const PREPROCESSED_HIP: &str = "hip-cpp-output";

/// Under that language, clang finds no GPU code in the text of one pass. These replacements turn
/// `-x hip-cpp-output` into `-xhip -nogpuinc`, and leave the meaning of a local `-x hip` as it was.
const AS_SOURCE: [(&str, &str); 3] = [("-x", "-xhip"), ("hip", "-xhip"), (PREPROCESSED_HIP, "-nogpuinc")];
const ALLOW_LINE_MARKERS: &str = "-Wno-gnu-line-marker";

/// From version 0.9, sccache caches a compile with this option but does not distribute it.
pub const STAY_LOCAL: &str = "--verbose";

/// If an older sccache distributes the compile all the same, clang rejects this language.
const FAIL_ON_SERVER: &str = "hip-that-sccache-must-not-distribute";

/// Adds the compiler's arguments and sccache's variables to a job.
pub(super) fn complete(
    job: &mut Job,
    launch: &Launch,
    compile: &Compile,
    preprocessed: Preprocessed,
) -> Result<(), Refusal> {
    let key = launch.key(compile);
    let list = Variable::SccacheExtraFiles;
    add_files(job, list, list.get(), key.files)?;
    let is_text_seen = launch.takes_sccaches_misses || preprocessed == Preprocessed::WithoutGpuSide;
    if compile.may_compress() || launch.may_embed && !is_text_seen || reads_other_files_elsewhere(compile.arguments) {
        end_sccaches_direct_mode(job);
    }
    if compile.jobs.is_empty() {
        job.add_variable(Variable::SccacheRecache.name(), "1");
    }
    if compile.is_part && !launch.takes_sccaches_misses {
        job.add_variable(driver::LOG_JOBS, "1");
    }

    // sccache caches no command with an -Xclang switch that it does not know. Our own
    // therefore travel in the variable through which clang edits its own command line.
    let may_edit = !Variable::ClangEdits.is_set();
    let mut edits = Vec::new();
    for argument in compile.arguments {
        if OptionKind::FOR_ONE_SIDE.contains(&argument.kind) && !argument.stays_behind_xarch() {
            if !may_edit {
                return Err(Refusal::SeparatesXarch);
            }
            let args = args::never_unused(argument.args().map(OsString::from).collect());
            edits.extend(text::strings(args).into_iter().map(Edit::Append));
            continue;
        }
        match front_end_switch(argument).filter(|_| may_edit) {
            Some(switch) => {
                edits.insert(0, Edit::Prepend("-Xclang".into()));
                edits.insert(0, Edit::Prepend(switch.into()));
            }
            None => job.add_arguments(argument.args()),
        }
    }
    job.add_arguments(unnamed_dependency_file(compile).into_iter().flatten());
    if launch.takes_sccaches_misses {
        let prints_usual_text = preprocessed != Preprocessed::WithoutGpuSide;
        let on_miss = OnMiss {
            is_for_stand_in: true,
            prints_usual_text,
            logs_jobs: compile.is_part,
            // The server finishes a compile even after a signal has ended hipcc, so that compile must complete its own list.
            lists_gpu_headers: launch.lists_gpu_headers && !compile.is_part,
            ..OnMiss::default()
        };
        on_miss.with(launch.for_passes.as_ref()).pass_to(job, launch.for_passes.as_ref());
        edits.extend(keep_local(job));
    } else if preprocessed != Preprocessed::Complete {
        if !may_edit {
            return Err(Refusal::SccacheNeedsEdits);
        }
        edits.extend(guard_distribution(job, compile.arguments, preprocessed));
        if preprocessed == Preprocessed::OnePass && launch.warns_of_line_markers {
            edits.push(Edit::Append(ALLOW_LINE_MARKERS.into()));
        }
    }
    let spelled = edits::spelled(&edits).into();
    let args = chain!(key.args, key.programs.iter().filter_map(|file| program::size_and_time(file)), [spelled]);
    let own = Variable::SccacheKey.get().unwrap_or_default();
    let hash = text::concat(&launch.portable_hash(args), own);
    job.add_variable(Variable::SccacheKey.name(), hash);

    // From clang 17, preprocessed text gets no CUID, and two objects from a build server would
    // define the same symbols.
    if let Some(id) = &launch.server_cuid
        && may_edit
        && preprocessed == Preprocessed::Complete
        && !launch.takes_sccaches_misses
        && !id.contains(' ')
    {
        edits.extend(["-Xclang".into(), format!("{CUID}{id}")].map(Edit::Append));
    }
    edits.extend_from_slice(&compile.edits);
    edits::apply(job, &edits);
    Ok(())
}

/// Whether sccache's config file names a scheduler. A server that was started with another file may still have one.
pub(super) fn may_distribute() -> bool {
    let directory = Variable::UserConfigs.path().or_else(|| Some(Variable::Home.path()?.join(".config")));
    let file = Variable::SccacheConfig.path().or_else(|| Some(directory?.join("sccache/config")));
    file.and_then(|file| fs::read_text(&file).ok()).is_some_and(|config| config.contains("scheduler_url"))
}

/// On a hit, sccache brings a dependency file back only if the command names it.
fn unnamed_dependency_file(compile: &Compile) -> Option<[OsString; 2]> {
    let kinds = compile.arguments.kinds();
    if kinds.has_any(&[OptionKind::DependencyFile, OptionKind::PreprocessorDependencies]) {
        return None;
    }
    let source = compile.jobs.iter().find_map(|listed| listed.source())?;
    let file = Wanted::by(compile.arguments)?.file_for(source.as_ref())?;
    Some(["-MF".into(), file.into()])
}

/// Makes a compile come out right on a build server, or else keeps it on this machine. Only sccache's
/// own server knows whether it distributes, so this is always done.
fn guard_distribution(job: &mut Job, arguments: &[Argument], preprocessed: Preprocessed) -> Vec<Edit> {
    let is_edited = |arg: &OsStr| AS_SOURCE.iter().any(|(edited, _)| arg == *edited);
    let would_be_edited = arguments.without(&[OptionKind::Language]).args().any(is_edited);
    if preprocessed == Preprocessed::OnePass && !would_be_edited {
        return AS_SOURCE.map(|(arg, new)| Edit::replace(arg, new)).into();
    }
    keep_local(job)
}

fn keep_local(job: &mut Job) -> Vec<Edit> {
    job.arguments.insert(1, STAY_LOCAL.into());
    vec![Edit::Remove(STAY_LOCAL), Edit::replace(PREPROCESSED_HIP, FAIL_ON_SERVER)]
}

/// The value of an `-Xclang` that hipshim has added itself. An argument that names a file of the user's must
/// stay where sccache can see it.
fn front_end_switch(argument: &Argument) -> Option<&str> {
    let is_ours = matches!(argument.origin, Origin::Rule(_) | Origin::Rewritten);
    let text = argument.value().to_str()?;
    let without_path = text.strip_suffix(fs::EMPTY_FILE).unwrap_or(text);
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-=_".contains(&byte);
    let is_switch = without_path.is_empty() || argument.forwards_switch() && without_path.bytes().all(is_plain);
    (argument.kind == OptionKind::FrontEnd && is_ours && is_switch).then_some(text)
}
