//! Follows a build's command past caches and other launchers, to see whether it reaches hipshim.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use base::os::{env, fs};
use base::text;
use wrapper::install::marker::is_hipshims;
use wrapper::outer_cache::Engine;
use wrapper::settings::Variable;

use crate::logged::{self, LoggedCommands};

const LAUNCH: &str = "launch";
/// `cmake -E env` may come before a compiler.
const CMAKES_TOOLS: &str = "-E";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Destination {
    OurHipcc,
    /// `hipshim launch`, before this compiler.
    Launch(OsString),
    OtherHipcc,
    BareCompiler,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Route {
    pub destination: Destination,
    /// The program as the command names it.
    pub name: OsString,
    pub program: PathBuf,
    pub cache_in_front: Option<PathBuf>,
    /// The variables that the command sets for itself.
    pub variables: Vec<(Variable, OsString)>,
}

/// Returns the compiler's arguments too. The working directory must be the command's.
pub(super) fn follow(args: &[OsString], logged: &LoggedCommands) -> Option<(Route, Vec<OsString>)> {
    let mut route = Route {
        destination: Destination::BareCompiler,
        name: OsString::new(),
        program: PathBuf::new(),
        cache_in_front: None,
        variables: Vec::new(),
    };
    let mut arguments = None;
    for (position, arg) in args.iter().enumerate() {
        if text::starts_with(arg, "-") && !(arg == CMAKES_TOOLS && fs::name(&route.program) == "cmake") {
            break;
        }
        let rest = &args[position + 1..];
        if let Some((name, value)) = logged::assignment(arg) {
            route.variables.extend(Variable::named(name).map(|variable| (variable, value.into())));
            continue;
        }
        let Some(mut program) = env::which(arg).or_else(|| is_named_hipcc(arg).then(|| arg.into())) else {
            continue;
        };
        if is_cache(&program) {
            route.cache_in_front = Some(fs::resolved(&program));
            // Through a link with a compiler's name, ccache runs the next program of that name on PATH.
            let mut on_path = Variable::SearchPath.paths().into_iter().map(|bin| bin.join(fs::name(&program)));
            match on_path.find(|other| fs::is_file(other) && !is_cache(other)) {
                Some(compiler) => program = compiler,
                None => continue,
            }
        }
        if let [launch, compiler, rest @ ..] = rest
            && launch == LAUNCH
            && is_hipshims(&program)
        {
            if is_named_hipcc(compiler) {
                continue;
            }
            let route =
                Route { destination: Destination::Launch(compiler.clone()), name: arg.clone(), program, ..route };
            return Some((route, rest.to_vec()));
        }
        if let Some((hipcc, arguments)) = logged.hipcc_behind(&program, rest) {
            let is_ours = fs::exists(&program) && is_hipshims(&hipcc);
            let destination = if is_ours { Destination::OurHipcc } else { Destination::OtherHipcc };
            return Some((Route { destination, name: arg.clone(), program, ..route }, arguments));
        }
        // The last program before the options is the compiler.
        route.name.clone_from(arg);
        route.program = program;
        arguments = Some(rest.to_vec());
    }
    Some((route, arguments?))
}

fn is_cache(program: &Path) -> bool {
    Engine::named(&fs::resolved(program)).is_some()
}

fn is_named_hipcc(arg: &OsString) -> bool {
    fs::name(arg.as_ref()).starts_with("hipcc")
}
