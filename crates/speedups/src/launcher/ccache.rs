//! Adds to ccache's key. Its variables override its config files, so a variable that we
//! set must repeat what those files say.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use itertools::chain;

use super::{Compile, Launch, OnMiss, Preprocessed, add_files, edits};
use crate::Refusal;
use crate::program;
use base::os::{Job, MemoryFile, env};
use base::text;
use wrapper::args::{Argument, OptionKind};
use wrapper::settings::Variable;

/// The first version that notices a changed header under `--offload-compress`.
const WITH_COMPRESSION: (u64, u64) = (4, 11);

/// The first version that leaves the name of the output out of the key.
pub(super) const WITHOUT_OUTPUT_NAME: (u64, u64) = (4, 7);

/// ccache hashes the argument after this one and passes it on, without reading it as an option.
const SKIP: &str = "--ccache-skip";

/// The settings that hipshim gives to ccache itself. On ccache's command line, they would override ours.
const OWN_SETTINGS: [&str; 8] = [
    "compiler=",
    "compiler_type=",
    "depend_mode=",
    "direct_mode=",
    "extra_files_to_hash=",
    "prefix_command=",
    "prefix_command_cpp=",
    "run_second_cpp=",
];

/// Adds the compiler's arguments and ccache's variables to a job. It only ever adds to what
/// ccache checks.
pub(super) fn complete(
    job: &mut Job,
    launch: &Launch,
    compile: &Compile,
    preprocessed: Preprocessed,
) -> Result<(), Refusal> {
    if compile.may_compress() && launch.launcher.ccache_version() < Some(WITH_COMPRESSION) {
        return Err(Refusal::CcacheMissesCompressed);
    }
    let program = env::executable().filter(|path| !text::contains(path, " "));
    // The stand-in sees the preprocessed text anyway.
    let must_see_text = launch.may_embed && preprocessed != Preprocessed::WithoutGpuSide;
    let sees_text = must_see_text && program.is_some() && !compile.may_compress();
    if compile.may_compress() || must_see_text && !sees_text {
        switch(job, ("CCACHE_NODIRECT", "CCACHE_DIRECT"));
    }
    if let Some(outer) = &launch.launcher.outer {
        // The ccache in front has set this for whatever it runs.
        job.variables.push((Variable::CcacheDisable.name(), None));
        let mut settings = outer.settings.clone();
        settings.retain(|setting| !text::starts_with_any(setting, &OWN_SETTINGS));
        job.arguments.splice(..0, settings);
    }
    let compiles_hip = launch.compiles_hip || compile.jobs.iter().any(|listed| listed.compiles_hip());
    job.add_arguments(protected(compile.arguments, compiles_hip && launch.launcher.is_ccache_3()));
    edits::apply(job, &compile.edits);
    if compile.jobs.is_empty() {
        switch(job, ("CCACHE_DISABLE", "CCACHE_NODISABLE"));
    }
    if compiles_hip {
        // Depend mode trusts clang's -MD list, which lacks the headers that only GPU code includes.
        switch(job, ("CCACHE_NODEPEND", "CCACHE_DEPEND"));
        // A compile of the preprocessed text, in place of the source, can lose the kernels.
        switch(job, ("CCACHE_CPP2", "CCACHE_NOCPP2"));
    }
    if preprocessed == Preprocessed::WithoutGpuSide {
        // ccache cannot tell this from the name of the stand-in.
        job.add_variable("CCACHE_COMPILERTYPE", "clang");
    }
    run_misses_through_us(job, launch, compile, program, sees_text)?;

    let mut key = launch.key(compile);
    // Whoever has changed ccache's check does not trust file times, so the contents count.
    match launch.launcher.ccache_setting("compiler_check", Variable::CcacheCompilerCheck) {
        Some(check) if check != "mtime" => key.files.extend(key.programs),
        _ => key.args.extend(key.programs.iter().filter_map(|file| program::size_and_time(file))),
    }
    let hash = MemoryFile::new(launch.portable_hash(key.args).into());
    key.files.insert(job.memory_file.insert(hash).path());
    let own = launch.launcher.ccache_setting("extra_files_to_hash", Variable::CcacheExtraFiles);
    add_files(job, Variable::CcacheExtraFiles, own, key.files)
}

/// ccache puts its `prefix_command` before the compiler on a miss, and leaves it out of the key.
/// `prefix_command_cpp` does the same for the preprocessor.
fn run_misses_through_us(
    job: &mut Job,
    launch: &Launch,
    compile: &Compile,
    program: Option<PathBuf>,
    sees_text: bool,
) -> Result<(), Refusal> {
    let mut own = launch.launcher.ccache_setting("prefix_command", Variable::CcachePrefix);
    if launch.launcher.outer.is_some() && own.take().is_some() {
        // The ccache in front has run hipcc under the prefix already, and distcc refuses to run inside itself.
        job.add_variable(Variable::CcachePrefix.name(), "");
    }
    // ccache hashes what the preprocessor says, so only the compile itself may log its jobs.
    let mut on_miss = OnMiss {
        logs_jobs: compile.is_part,
        lists_gpu_headers: launch.lists_gpu_headers && !compile.is_part,
        ..OnMiss::default()
    };
    // The user's own prefix, such as distcc, must be given the compiler.
    if own.is_none() && program.is_some() {
        on_miss = on_miss.with(launch.for_passes.as_ref());
    }
    if on_miss == OnMiss::default() && !sees_text && !(launch.counts_misses && program.is_some()) {
        return Ok(());
    }
    let program = program.ok_or(Refusal::SpaceInOwnPath)?;
    let before = |own: Option<OsString>| Vec::from_iter(chain([program.clone().into()], own)).join(OsStr::new(" "));
    job.add_variable(Variable::CcachePrefix.name(), before(own));
    if sees_text {
        let own = launch.launcher.ccache_setting("prefix_command_cpp", Variable::CcachePreprocessorPrefix);
        job.add_variable(Variable::CcachePreprocessorPrefix.name(), before(own));
    }
    on_miss.pass_to(job, launch.for_passes.as_ref());
    Ok(())
}

/// ccache has one variable that turns a setting on, and another that turns it off.
fn switch(job: &mut Job, (wanted, opposite): (&'static str, &'static str)) {
    job.variables.push((opposite, None));
    job.add_variable(wanted, "1");
}

/// The arguments, with a mark before each one that ccache must pass on without reading it.
fn protected(arguments: &[Argument], hides_language: bool) -> Vec<&OsStr> {
    let mut args = Vec::new();
    let mut is_before_source = true;
    for argument in arguments {
        is_before_source &= argument.kind != OptionKind::Input;
        // ccache 4.11 leaves `-Xarch_host` and the option after it out of the command that it runs.
        let is_for_one_side = OptionKind::FOR_ONE_SIDE.contains(&argument.kind);
        // ccache 3 does not cache `-x hip`. It puts the source last, so a later `-x` must stay for ccache to drop.
        let is_language = hides_language && is_before_source && argument.kind == OptionKind::Language;
        for arg in argument.args() {
            if is_for_one_side || is_language {
                args.push(OsStr::new(SKIP));
            }
            args.push(arg);
        }
    }
    args
}

#[cfg(test)]
mod tests {
    use wrapper::args::{self, Origin};
    use wrapper::flagset::Platform;

    #[test]
    fn only_the_sources_own_language_is_hidden_from_ccache_3() {
        let arguments = args::classify("-x hip -c k.cpp -x none".split(' '), Platform::Amd, Origin::User);
        let shown = |hides_language| super::protected(&arguments, hides_language).join(" ".as_ref());
        assert_eq!(shown(true), "--ccache-skip -x --ccache-skip hip -c k.cpp -x none");
        assert_eq!(shown(false), "-x hip -c k.cpp -x none");
    }
}
