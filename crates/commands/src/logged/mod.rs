//! Recognises hipcc in the commands of a build log or a compilation database, and finds the settings
//! that it would have had.

pub mod database;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;
use itertools::Itertools;

use base::error::Result;
use base::memo::Memo;
use base::os::{Job, env, fs, process, string};
use base::text;
use wrapper::flagset;
use wrapper::install::version::Version;
use wrapper::install::{RootOptions, marker};
use wrapper::outer_cache::Engine;
use wrapper::session::{Invocation, Session};
use wrapper::settings::config::Config;
use wrapper::settings::{Chosen, STOCK_PROFILE, Settings, Variable};

const HIPCC_NAMES: [&str; 3] = ["hipcc", "hipcc.pl", "hipcc.bin"];
/// Distributions add a suffix such as `.mpich` to these.
const MPI_WRAPPERS: [&str; 4] = ["mpicxx", "mpic++", "mpiCC", "mpicc"];
/// It stands for a command's own arguments while an MPI wrapper is asked what it adds.
const STAND_IN: &str = "hipshim-stand-in.cpp";

/// The way from a command's program to a hipcc.
struct WayToHipcc {
    hipcc: PathBuf,
    /// The arguments that an MPI wrapper puts before and after the command's own.
    before: Vec<OsString>,
    after: Vec<OsString>,
}

pub struct LoggedCommands {
    adjust: fn(Settings) -> Settings,
    /// The variables that the command sets for itself.
    variables: Vec<(Variable, OsString)>,
    routes: Memo<PathBuf, Option<Rc<WayToHipcc>>>,
    sessions: Memo<(PathBuf, RootOptions), Result<Rc<Session>>>,
}

impl LoggedCommands {
    pub fn new(adjust: fn(Settings) -> Settings) -> Self {
        Self { adjust, variables: Vec::new(), routes: Memo::default(), sessions: Memo::default() }
    }

    /// Returns `None` for a command that does not run hipcc.
    pub fn read(&self, args: &[OsString], directory: &Path) -> Result<Option<(Rc<Session>, Invocation)>> {
        let is_cache = |arg: &OsString| Engine::named(arg.as_ref()).is_some();
        let (program, arguments) = match args {
            [cache, program, rest @ ..] if is_cache(cache) => (program, rest),
            [program, rest @ ..] => (program, rest),
            [] => return Ok(None),
        };
        let Some(route) = self.route(program.as_ref(), directory) else {
            return Ok(None);
        };
        let invocation = Invocation::read([&route.before, arguments, &route.after].concat(), directory)?;
        let roots = invocation.root_options();
        let open = || Session::open(self.settings_of(&route.hipcc)?, &roots).map(Rc::new);
        let key = (route.hipcc.clone(), roots.clone());
        Ok(Some((self.sessions.get(key, open)?, invocation)))
    }

    /// The same for a line as a build tool prints it, which may be one argument. It may start with
    /// `cd DIRECTORY &&` and with assignments, and end with further commands.
    pub fn read_pasted(mut self, args: &[OsString]) -> Result<Option<(Rc<Session>, Invocation)>> {
        let line = args.iter().exactly_one().ok();
        let split = line.and_then(|line| text::split_shell_words(text::bytes(line)));
        let mut directory = PathBuf::new();
        for command in split.as_deref().unwrap_or(args).split(|arg| arg == "&&") {
            if let [cd, path] = command
                && cd == "cd"
            {
                directory.push(path);
                continue;
            }
            let assignments = Vec::from_iter(command.iter().map_while(|arg| assignment(arg)));
            let known = |&(name, value): &(&str, &OsStr)| Some((Variable::named(name)?, value.into()));
            self.variables = assignments.iter().filter_map(known).collect();
            if let Some(found) = self.read(&command[assignments.len()..], &directory)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The hipcc that a program is or leads to, with the arguments that it then gets.
    pub fn hipcc_behind(&self, program: &Path, arguments: &[OsString]) -> Option<(PathBuf, Vec<OsString>)> {
        let route = self.route(program, Path::new(""))?;
        Some((route.hipcc.clone(), [&route.before, arguments, &route.after].concat()))
    }

    fn route(&self, program: &Path, directory: &Path) -> Option<Rc<WayToHipcc>> {
        let program = if has_directory(program) { directory.join(program) } else { program.to_owned() };
        self.routes.get(program.clone(), || {
            let direct = as_hipcc(&program).map(|hipcc| WayToHipcc { hipcc, before: Vec::new(), after: Vec::new() });
            direct.or_else(|| through_mpi(&program)).map(Rc::new)
        })
    }

    /// That hipcc has its own config file, and the ROCm that it is installed in.
    fn settings_of(&self, hipcc: &Path) -> Result<Settings> {
        let given = |variable: Variable| match self.variables.iter().rfind(|(set, _)| *set == variable) {
            Some((_, value)) => (!value.is_empty()).then(|| variable.set_to(value.clone())),
            None => variable.chosen(),
        };
        let mut settings = (self.adjust)(Settings::from(given, Config::find(Some(hipcc))?)?);
        // AMD's own hipcc adds nothing of hipshim's default profile.
        let is_amds = || fs::is_file(hipcc) && !marker::is_hipshims(hipcc);
        if !settings.profile.source.is_set_by_user() && is_amds() {
            let stock = flagset::profile_named(STOCK_PROFILE)?;
            settings.profile = Chosen::found(stock, "the command's hipcc is AMD's");
        }
        let root = hipcc.ancestors().nth(2).filter(|root| matches!(Version::of(root), Ok(Some(_))));
        if settings.rocm_path.is_none() && settings.hip_path.is_none() {
            settings.hip_path = root.map(|root| Chosen::found(root.to_owned(), "the command's hipcc is there"));
        }
        Ok(settings)
    }
}

pub fn assignment(arg: &OsStr) -> Option<(&str, &OsStr)> {
    let (name, value) = text::bytes(arg).split_once_str("=")?;
    let is_name = !name.is_empty() && name.iter().all(|&c| c.is_ascii_alphanumeric() || c == b'_');
    is_name.then_some((name.to_str().ok()?, string::borrowed(value)))
}

fn has_directory(program: &Path) -> bool {
    program.components().count() > 1
}

/// The program's real file, if it is a hipcc.
fn as_hipcc(program: &Path) -> Option<PathBuf> {
    let on_path = (!has_directory(program)).then(|| env::which(program));
    let real = fs::resolved(on_path.flatten().as_deref().unwrap_or(program));
    if !HIPCC_NAMES.contains(&fs::name(program)) && !HIPCC_NAMES.contains(&fs::name(&real)) {
        None
    } else if has_directory(program) && fs::exists(&real) {
        Some(real)
    } else {
        // A bare name says nothing about which hipcc the build ran, so ours stands for it.
        env::executable()
    }
}

/// Open MPI and MPICH both print the command that they would run under `-show`.
fn through_mpi(program: &Path) -> Option<WayToHipcc> {
    let name = fs::name(program).split('.').next()?;
    let shown =
        MPI_WRAPPERS.contains(&name).then(|| process::answer(&Job::new(program, ["-show", "-c", STAND_IN])))??;
    let mut args = text::split_shell_words(shown.as_bytes())?;
    args.retain(|arg| arg != "-c");
    let (compiler, added) = args.split_first()?;
    let own = added.iter().position(|arg| arg == STAND_IN)?;
    Some(WayToHipcc {
        hipcc: as_hipcc(compiler.as_ref())?,
        before: added[..own].to_vec(),
        after: added[own + 1..].to_vec(),
    })
}
