//! Says which HIP compiles of a build go through hipshim, with which speed-ups, and what would bring the others in.

mod commands;
mod route;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use base::error::{Error, Result};
use base::memo::Memo;
use base::os::{env, fs};
use base::text;
use speedups::SpeedUp;
use speedups::jobs::Work;
use speedups::jobs::traits::Trait;
use wrapper::args::{Argument, Arguments, OptionIndex, OptionKind};
use wrapper::plan::{Mode, Request};
use wrapper::session::{Invocation, Session};
use wrapper::settings::config::Config;
use wrapper::settings::{OuterCache, Settings, Variable};

use super::findings::{AlikeCompiles, Findings};
use crate::logged::LoggedCommands;
use commands::BuildCommand;
use route::{Destination, Route};

const NEWEST_STANDARD: [&str; 4] = ["-std=c++26", "-std=gnu++26", "-std=c++2c", "-std=gnu++2c"];

pub(super) struct Build {
    directory: PathBuf,
    commands: Vec<BuildCommand>,
}

impl Build {
    pub fn read(path: &Path) -> Result<Self> {
        let directory = if fs::is_file(path) { path.with_file_name("") } else { path.into() };
        Ok(Self { directory, commands: commands::read(path)? })
    }

    /// Whether every command that builds GPU code names its targets.
    pub fn names_targets(&self) -> bool {
        let all = self.commands.iter().map(|command| self.arguments_of(command));
        let has_targets = |arguments: &Vec<Argument>| !arguments.named_targets().is_empty();
        let (with, without): (Vec<_>, Vec<_>) = all.partition(has_targets);
        !with.is_empty() && !without.iter().any(|arguments| Request::read(arguments, false).compiles_hip)
    }

    pub fn uses_newest_standard(&self) -> bool {
        self.commands
            .iter()
            .any(|command| !OptionIndex::new(&self.arguments_of(command)).find(&NEWEST_STANDARD).is_empty())
    }

    fn arguments_of(&self, command: &BuildCommand) -> Vec<Argument> {
        let read = Invocation::read(command.args.clone(), &self.directory.join(&command.directory));
        read.map(|invocation| invocation.arguments).unwrap_or_default()
    }

    /// Whether some `-fgpu-rdc` link runs without hipshim. A compilation database alone shows no links.
    fn has_unchecked_link(&self) -> bool {
        let logged = LoggedCommands::new(|settings| settings);
        self.commands.iter().any(|command| {
            let request = Request::read(&self.arguments_of(command), false);
            let is_ours = |route: Route| matches!(route.destination, Destination::OurHipcc | Destination::Launch(_));
            request.mode == Mode::Link
                && request.rdc
                && !route::follow(&command.args, &logged).is_some_and(|(route, _)| is_ours(route))
        })
    }

    fn groups(&self) -> Result<Vec<AlikeCompiles>> {
        let logged = LoggedCommands::new(|settings| settings);
        let known = Memo::default();
        let mut counts = BTreeMap::<AlikeCompiles, usize>::new();
        for BuildCommand { args, directory } in &self.commands {
            let directory = self.directory.join(directory);
            env::change_directory(&directory).map_err(Error::file("enter", &directory))?;
            let Some((route, args)) = route::follow(args, &logged) else {
                continue;
            };
            // The response file of a link may not have been written yet.
            let Ok(Invocation { arguments, .. }) = Invocation::here(args.clone()) else {
                continue;
            };
            let request =
                Request::read(&arguments, matches!(route.destination, Destination::OurHipcc | Destination::OtherHipcc));
            if !request.compiles_hip || !request.runs_jobs() {
                continue;
            }
            // Asking the compiler takes time, and most commands differ only in the names of their files.
            let options =
                arguments.without(&[OptionKind::Input, OptionKind::Output]).without(&OptionKind::FOR_DEPENDENCIES);
            let key = (route.clone(), text::hash_of_args(options.args()));
            *counts.entry(known.get(key, || self.group_of(&route, args))).or_default() += 1;
        }
        Ok(counts.into_iter().rev().map(|(group, count)| AlikeCompiles { count, ..group }).collect())
    }

    fn group_of(&self, route: &Route, args: Vec<OsString>) -> AlikeCompiles {
        let mut group = AlikeCompiles { program: route.program.display().to_string(), ..AlikeCompiles::default() };
        match route.destination {
            Destination::OtherHipcc | Destination::BareCompiler => group.remedy = Some(self.remedy_for(route)),
            Destination::OurHipcc | Destination::Launch(_) => {
                group.through_hipshim = true;
                if let Err(error) = work_of(route, args).and_then(|work| group.add_speed_ups(&work)) {
                    group.declined.insert(error.cause);
                }
            }
        }
        if matches!(route.destination, Destination::Launch(_)) {
            group.program += " launch";
        }
        group
    }

    fn remedy_for(&self, route: &Route) -> String {
        let cache = fs::map(&self.directory.join("CMakeCache.txt")).map(|text| text.to_vec()).unwrap_or_default();
        let cache = String::from_utf8_lossy(&cache);
        let is_cmakes = |variable: &str| {
            let mut values = cache.lines().filter_map(|line| line.strip_prefix(variable)?.split_once('='));
            values.any(|(_, value)| env::which(value).is_some_and(|program| program == route.program))
        };
        let own = env::executable().unwrap_or_default();
        let configure = |definition: OsString| text::shown(text::os_strings!["cmake", definition, &self.directory]);
        if route.destination == Destination::BareCompiler {
            if cache.is_empty() {
                return format!("put `{} launch` before the compiler", text::shown([own]));
            }
            let is_cxx = is_cmakes("CMAKE_CXX_COMPILER:") && !cache.contains("\nCMAKE_HIP_COMPILER:");
            let variable = if is_cxx { "-DCMAKE_CXX_COMPILER_LAUNCHER=" } else { "-DCMAKE_HIP_COMPILER_LAUNCHER=" };
            format!("run {}", configure(text::concat(variable, text::append(own, ";launch"))))
        } else if is_cmakes("CMAKE_CXX_COMPILER:") {
            let option = text::concat("-DCMAKE_CXX_COMPILER=", own.with_file_name("hipcc"));
            format!("configure a new build directory with {}", text::shown([option]))
        } else if text::contains(&route.name, "/") {
            "the build names its hipcc by a path, so run `hipshim prefix DIR`, and build with ROCM_PATH=DIR".into()
        } else {
            format!("put {} first on PATH", own.with_file_name("").display())
        }
    }
}

/// What hipshim would do, with this process's variables and with that program's config file.
fn work_of(route: &Route, args: Vec<OsString>) -> Result<Work> {
    let given = |variable: Variable| match route.variables.iter().rfind(|(set, _)| *set == variable) {
        Some((_, value)) => (!value.is_empty()).then(|| variable.set_to(value.clone())),
        None => variable.chosen(),
    };
    let outer_cache = route.cache_in_front.clone().map(|program| OuterCache { program, settings: Vec::new() });
    let settings = Settings::from(given, Config::find(Some(&fs::resolved(&route.program)))?)?.behind(outer_cache);
    if let Destination::Launch(compiler) = &route.destination {
        return Work::for_compiler(compiler, args, settings.for_launch());
    }
    let invocation = Invocation::here(args)?;
    let session = Session::open(settings, &invocation.root_options())?;
    Work::of(&session, &session.command(invocation)?)
}

impl AlikeCompiles {
    fn add_speed_ups(&mut self, work: &Work) -> Result<()> {
        let choice = speedups::run::choose(work)?;
        self.speed_ups = choice.speed_ups(work);
        self.settings = work.code_settings.active.iter().map(|variable| variable.name()).collect();
        self.declined.extend(choice.declined().map(ToString::to_string));
        for idle in &work.code_settings.idle {
            self.declined.insert(format!("{} has no effect: {}", idle.variable.name(), idle.why));
        }
        if self.speed_ups.contains(&SpeedUp::Reuse) && work.traits.contains(&Trait::SourceChecksums) {
            let note = "reuse misses after any edit, because debug information has a checksum of each file; -gdwarf-4 has none";
            self.declined.insert(note.into());
        }
        if let Some(why) = choice.split.refusal() {
            self.declined.insert(format!("not split, because {why}"));
        }
        Ok(())
    }
}

impl Findings {
    pub(super) fn check_build(&mut self, build: &Build) -> Result<()> {
        let groups = build.groups()?;
        let total: usize = groups.iter().map(|group| group.count).sum();
        let through: usize = groups.iter().filter(|group| group.through_hipshim).map(|group| group.count).sum();
        let summary = format!("{through} of {} in {}", text::counted(total, "HIP compile"), build.directory.display());
        let remedies = BTreeSet::from_iter(groups.iter().filter_map(|group| group.remedy.as_deref()));
        if total == 0 {
            let cause = format!("the build in {} has no HIP compile", build.directory.display());
            self.fail(cause, "turn the project's HIP option on; if Bear made the database, see docs/migration.md");
        } else if through < total {
            self.fail(format!("hipshim takes part in {summary}"), Vec::from_iter(remedies).join("; "));
        } else {
            self.passed(format!("hipshim takes part in {summary}"));
        }
        if through > 0
            && groups
                .iter()
                .all(|group| group.speed_ups.is_empty() && group.settings.is_empty() && group.declined.is_empty())
        {
            self.warn("no speed-up is asked for; build with HIPSHIM_FAST=1");
        }
        if groups.iter().any(|group| group.settings.contains(Variable::IncrementalLink.name()))
            && build.has_unchecked_link()
        {
            self.fail(
                "HIPSHIM_INCREMENTAL_LINK compiles for ThinLTO, but a link does not go through hipshim, which must check it",
                "configure with a prefix's hip-language.cmake, or put `hipshim launch` before the linker too",
            );
        }
        self.compiles = Some(groups);
        Ok(())
    }
}
