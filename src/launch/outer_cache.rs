//! Notices a cache in front of hipcc, which sees neither the flags that are added nor the reasons for them.

use std::os::unix::ffi::OsStrExt;

use super::cache::Engine;
use crate::args::{CommandLine, Language};
use crate::os::env;
use crate::plan::{Mode, Origin};
use crate::session::{Command, Session};
use crate::settings::Source;

/// Variables that change the command without leaving a word of their own in it.
const STEERING: [&str; 8] = [
    "HIPSHIM_PROFILE",
    "HIPSHIM_FLAGSET",
    "HIPSHIM_DISABLE",
    "HIPSHIM_DEVICE_OPT",
    "HIPSHIM_CONFIG",
    "HIP_CLANG_HCC_COMPAT_MODE",
    "HIP_COMPILE_CXX_AS_HIP",
    "DEVICE_LIB_PATH",
];

/// A cache stores the warning with the object, so a later hit repeats it although hipcc does not run.
pub fn warning(session: &Session, command: &Command, line: &CommandLine) -> Option<String> {
    let plan = &command.plan;
    if plan.shape.mode != Mode::Compile || plan.shape.dry_run {
        return None;
    }
    let cache = env::parent_program()?;
    let engine = Engine::named(&cache)?;
    let cache = cache.display();
    let remedy = format!("take {cache} off the command and set HIP_CLANG_LAUNCHER={cache}");

    let demoted = plan.shape.inputs.iter().find(|input| {
        input.declared
            && input.language == Language::Cxx
            && Language::by_default(line.words[input.index].as_bytes()) == Language::Hip
    });
    if let Some(input) =
        demoted.filter(|_| engine == Engine::Sccache && session.settings.cxx_as_hip)
    {
        let source = line.words[input.index].display();
        return Some(format!(
            "{cache} runs hipcc and has {source} compiled as plain C++, with no GPU code; {remedy}"
        ));
    }

    let mut unseen: Vec<String> = STEERING
        .iter()
        .filter(|name| env::var(name).is_some())
        .map(|&name| name.into())
        .collect();
    if let Some(targets) = plan
        .targets
        .as_ref()
        .filter(|targets| !matches!(targets.source, Source::Option(_)))
    {
        unseen.push(format!("the GPU targets from {}", targets.source));
    }
    if plan.shape.hip
        && line
            .words
            .iter()
            .any(|word| word.as_bytes().ends_with(b"arch=native"))
    {
        unseen.push("the GPU that `native` stands for".into());
    }
    unseen.extend(plan.words.iter().find_map(|word| match word.origin {
        Origin::Variable(name) => Some(name.to_owned()),
        _ => None,
    }));
    unseen.extend(
        session
            .settings
            .config_file
            .iter()
            .map(|file| file.display().to_string()),
    );
    let roots = &session.install.roots;
    for source in [
        &roots.rocm.source,
        &roots.hip.source,
        &command.compiler.source,
    ] {
        unseen.extend(matches!(source, Source::Variable(_)).then(|| source.to_string()));
    }
    (!unseen.is_empty()).then(|| {
        format!(
            "{cache} runs hipcc and cannot see {}, so a change there gives a stale object; {remedy}",
            unseen.join(", ")
        )
    })
}
