//! Notices a cache in front of hipcc. Such a cache sees neither the added flags nor their causes.

use super::{Engine, other_offloading};
use crate::args::{HipSuffixes, Language, OptionKind, Origin};
use crate::install::{ClangConfig, Install, Llvm};
use crate::os::env;
use crate::plan::{Mode, Plan};
use crate::settings::{Role, Settings, Source, Variable};

/// A cache stores the warning with the object, so a later hit repeats it although hipcc does not run.
pub fn warning(plan: &Plan, settings: &Settings, install: &Install) -> Option<String> {
    if plan.request.mode != Mode::Compile || plan.request.kinds.has(OptionKind::DryRun) {
        return None;
    }
    // A cache that another hipshim has started knows the listing.
    let cache = env::parent_program().filter(|_| !Variable::Depth.is_set())?;
    let engine = Engine::named(cache.as_ref())?;
    let cache = cache.display();
    let remedy = format!("take {cache} off the command and set HIP_CLANG_LAUNCHER={cache}");

    // sccache passes `-x c++` for a .cpp file.
    let made_plain_cxx = plan.request.sources.iter().find(|source| {
        let by_suffix = Language::of(&source.path, None, HipSuffixes::ALL);
        source.is_declared && source.language == Language::Cxx && by_suffix == Language::Hip
    });
    if let Some(source) =
        made_plain_cxx.filter(|_| engine == Engine::Sccache && settings.cxx_as_hip)
    {
        let source = source.path.display();
        return Some(format!(
            "{cache} runs hipcc and has {source} compiled as plain C++, with no GPU code; {remedy}"
        ));
    }
    let mut causes = causes_outside_the_command(plan, settings, install);
    if hides_gpu_side(plan, &install.llvm) || other_offloading::with_openmp(plan) {
        causes.push("the code that only the GPU compiles".into());
    }
    let causes = causes.join(", ");
    (!causes.is_empty()).then(|| format!("{cache} runs hipcc and cannot see {causes}, so a change there gives a stale object; {remedy}"))
}

/// The default path lists no jobs, so this warning has to go by the version of clang.
fn hides_gpu_side(plan: &Plan, llvm: &Llvm) -> bool {
    let arguments = &plan.arguments;
    let request = &plan.request;
    if !request.compiles_hip || request.host_only || request.device_only {
        return false;
    }
    let mut all = ClangConfig::read(llvm, arguments).arguments;
    all.extend_from_slice(arguments);
    llvm.takes_new_driver(&all)
}

fn causes_outside_the_command(plan: &Plan, settings: &Settings, install: &Install) -> Vec<String> {
    let mut causes = Vec::new();
    for variable in Variable::ALL {
        if variable.describe().role == Role::ChangesFlags && variable.is_set() {
            causes.push(variable.name().to_owned());
        }
    }
    if let Some(targets) = &plan.targets {
        if !matches!(targets.source, Source::Option(_)) {
            causes.push(format!("the GPU targets from {}", targets.source));
        }
        if targets.includes_native {
            causes.push("the GPU that `native` stands for".into());
        }
    }
    causes.extend(
        plan.arguments
            .iter()
            .find_map(|argument| match argument.origin {
                Origin::Variable(name) => Some(name.to_owned()),
                _ => None,
            }),
    );
    let config = settings.config.path.as_ref();
    causes.extend(config.map(|file| file.display().to_string()));
    for place in [&install.roots.rocm, &install.roots.hip, &install.clang_dir] {
        if let Source::Variable(name) = place.source {
            causes.push(name.into());
        }
    }
    causes
}
