//! Planning with no installation, and the promises that hold for any arguments. For tests and fuzzing.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::{Machine, Origin, Plan, Planner};
use crate::args::{CommandLine, Invocation, Language, Meaning, Suffixes};
use crate::error::Result;
use crate::flagset::{self, Fact, Layers, Placeholder, Platform, builtin};
use crate::settings::config::Config;
use crate::settings::{Chosen, Settings, Source};
use crate::text;

/// AMD's layout under /rocm, with one gfx1030.
struct Imaginary;

impl Machine for Imaginary {
    fn holds(&self, fact: Fact) -> bool {
        matches!(fact, Fact::DeviceLibsFound | Fact::DeviceLibsStandard)
    }

    fn value(&self, placeholder: Placeholder) -> Option<OsString> {
        Some(format!("/{}", placeholder.name()).into())
    }

    fn unit_id(&self, _: &[OsString]) -> OsString {
        "id".into()
    }

    fn gpus(&self) -> Result<Chosen<Vec<OsString>>> {
        Ok(Chosen::found(vec!["gfx1030".into()], "imagined"))
    }

    fn response_files(&self, words: Vec<OsString>) -> Result<CommandLine> {
        Ok(CommandLine {
            words,
            files: Vec::new(),
        })
    }

    fn is_gpu_archive(&self, path: &Path) -> bool {
        path == Path::new("gpu.a")
    }
}

pub fn with_plan<T>(
    release: &str,
    variables: &[(&str, &str)],
    line: &CommandLine,
    inspect: impl FnOnce(Result<Plan>) -> T,
) -> T {
    let given = |name: &'static str| {
        let (_, value) = variables.iter().find(|(set, _)| *set == name)?;
        Some(Chosen {
            value: value.into(),
            source: Source::Variable(name),
        })
    };
    let settings = Settings::from(given, Config::default()).unwrap();
    let platform = settings.platform.unwrap_or(Platform::Amd);
    let table = settings.table(Layers::of(
        flagset::release_named(release).unwrap(),
        platform,
    ));
    inspect(
        Planner {
            settings: &settings,
            table: &table,
            platform,
            machine: &Imaginary,
        }
        .plan(line),
    )
}

/// `choice` picks the release and the profile.
pub fn check_promises(choice: usize, words: &[OsString]) {
    let release = builtin::RELEASES[choice % builtin::RELEASES.len()].name;
    let profile =
        builtin::PROFILES[choice / builtin::RELEASES.len() % builtin::PROFILES.len()].name;
    let line = CommandLine {
        words: words.to_vec(),
        files: Vec::new(),
    };
    with_plan(
        release,
        &[("HIPSHIM_PROFILE", profile)],
        &line,
        |plan| match plan {
            Ok(plan) => {
                let result = CommandLine {
                    words: plan.words.iter().map(|word| word.text.clone()).collect(),
                    files: Vec::new(),
                };
                let (given, result) = (
                    Invocation::new(&line, Platform::Amd),
                    Invocation::new(&result, Platform::Amd),
                );
                users_words_survive(&given, &plan);
                options_keep_their_values(&result, &plan);
                inputs_keep_their_languages(&result, &plan);
                named_targets_survive(&given, &result, &plan);
            }
            Err(error) => assert!(
                error.cause.contains("needs a value") || error.cause.contains("names no GPU"),
                "{error}"
            ),
        },
    );
}

/// Every word arrives unchanged and in order, except those of the documented rewrites.
fn users_words_survive(given: &Invocation, plan: &Plan) {
    let may_change = |item: &&crate::args::Item| match item.meaning {
        Meaning::Target
        | Meaning::CudaTarget
        | Meaning::NoTarget
        | Meaning::Genco
        | Meaning::EndOfOptions => true,
        Meaning::Input if given.word(item).as_bytes().starts_with(b"-") => true,
        Meaning::Input | Meaning::LinkerInput => {
            given.value(item).to_string_lossy().contains("gpu.a")
        }
        other => other.is_the_wrappers(),
    };
    let mut arrived = plan
        .words
        .iter()
        .filter(|word| matches!(word.origin, Origin::User))
        .map(|word| &word.text);
    for word in given
        .items
        .iter()
        .filter(|item| !may_change(item))
        .flat_map(|item| given.words(item))
    {
        assert!(
            arrived.any(|other| other == word),
            "{word:?} is lost or moved"
        );
    }
    let arrived = plan
        .words
        .iter()
        .filter(|word| matches!(word.origin, Origin::User))
        .count();
    assert_eq!(
        arrived
            + plan
                .changes
                .iter()
                .map(|change| change.from.len())
                .sum::<usize>(),
        given.line.words.len()
    );
}

/// Nothing is put between an option and its value.
fn options_keep_their_values(result: &Invocation, plan: &Plan) {
    assert_eq!(result.unfinished, None);
    for item in &result.items {
        if let [option, value] = &plan.words[item.span()] {
            assert_eq!(
                std::mem::discriminant(&option.origin),
                std::mem::discriminant(&value.origin),
                "{option:?} {value:?}"
            );
        }
    }
}

/// clang, which takes no C++ suffix for HIP, ends up with the languages that were planned.
fn inputs_keep_their_languages(result: &Invocation, plan: &Plan) {
    let seen = result.inputs(Suffixes {
        cxx: false,
        cuda: false,
    });
    let is_archive = |index: usize| matches!(plan.words[index].origin, Origin::GpuArchive);
    assert!(
        seen.iter()
            .all(|input| !is_archive(input.index) || !input.language.is_source())
    );
    let gpu_or_c = |inputs: &[crate::args::Input]| -> Vec<_> {
        inputs
            .iter()
            .map(|input| input.language)
            .filter(|language| matches!(language, Language::Hip | Language::C))
            .collect()
    };
    assert_eq!(gpu_or_c(&seen), gpu_or_c(&plan.shape.inputs));
}

fn named_targets_survive(given: &Invocation, result: &Invocation, plan: &Plan) {
    let naming = [Meaning::Target, Meaning::CudaTarget];
    let passed: Vec<_> = result
        .all(&naming)
        .map(|item| result.value(item).as_bytes())
        .collect();
    let last_reset = given
        .all(&[Meaning::NoTarget])
        .next_back()
        .map(|item| item.index);
    let standing = given
        .all(&naming)
        .filter(|item| plan.shape.hip && Some(item.index) > last_reset);
    for name in standing.flat_map(|item| text::list_items(given.value(item).as_bytes())) {
        assert!(
            name == b"gfx000" || name.eq_ignore_ascii_case(b"native") || passed.contains(&name),
            "{name:?} is lost"
        );
    }
}
