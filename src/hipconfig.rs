//! `hipconfig` prints what discovery found, in the form that build tools parse.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use clap::{Arg, ArgAction, Command};
use itertools::{Itertools, chain};

use crate::{Call, exit_status, help};
use base::error::Result;
use base::os::{Job, env, fs, output, process, string};
use base::text;
use wrapper::exec::exec;
use wrapper::flagset::{Block, Platform, Switch};
use wrapper::session::{Invocation, Session};
use wrapper::settings::Variable;

/// The report lists the variables whose names start with these.
const REPORTED_PREFIXES: [&str; 3] = ["HIP", "HSA", "CUDA"];

#[derive(Clone, Copy, PartialEq)]
enum Query {
    Path,
    RocmPath,
    CppConfig,
    Compiler,
    Platform,
    Runtime,
    ClangPath,
    Version,
    Full,
    Check,
    Newline,
}

#[rustfmt::skip]
const QUERIES: [(Query, &str, Option<char>, &str); 11] = [
    (Query::Path, "path", Some('p'), "The HIP root"),
    (Query::RocmPath, "rocmpath", Some('R'), "The ROCm root"),
    (Query::CppConfig, "cpp_config", Some('C'), "Preprocessor flags with which another compiler can include HIP"),
    (Query::Compiler, "compiler", Some('c'), "clang or nvcc"),
    (Query::Platform, "platform", Some('P'), "amd or nvidia"),
    (Query::Runtime, "runtime", Some('r'), "rocclr or cuda"),
    (Query::ClangPath, "hipclangpath", Some('l'), "The directory of clang"),
    (Query::Version, "version", Some('v'), "HIP's version"),
    (Query::Full, "full", Some('f'), "A report of everything; the default"),
    (Query::Check, "check", None, "The report, and whether hipconfig is on PATH"),
    (Query::Newline, "newline", Some('n'), "A newline"),
];

pub(crate) fn interface() -> Command {
    let flags = QUERIES.map(|(query, long, short, help)| {
        let aliases: &[&str] = match query {
            Query::CppConfig => &["cxx_config"],
            Query::Full => &["info"],
            _ => &[],
        };
        let flag = Arg::new(long).long(long).short(short).aliases(aliases);
        // clap keeps the position of each use only if each has a value.
        let flag = flag.action(ArgAction::Append).default_missing_value("");
        flag.num_args(0).help(help)
    });
    Command::new("hipconfig")
        .about("Print facts about the HIP installation, with no newline or separator")
        .after_help("Examples:\n  hipconfig --version --newline\n  g++ $(hipconfig --cpp_config) -c host.cpp")
        .infer_long_args(true)
        .args(flags)
}

pub fn main(call: Call) -> i32 {
    // sccache has been told that this program is the compiler, and hipcc has the code for that.
    if Variable::StandsInFor.is_set() {
        let hipcc = env::executable().unwrap_or_default().with_file_name("hipcc");
        return exit_status("hipconfig", Err(exec(Job::new(hipcc, call.args), Platform::Amd)));
    }
    exit_status("hipconfig", run(call.args))
}

fn run(arguments: Vec<OsString>) -> Result<i32> {
    let queries = match queries(arguments) {
        Ok(queries) => queries,
        Err(usage) => return help::show_usage(&usage),
    };
    let session = Session::current()?;
    let answers = queries.into_iter().map(|query| answer(&session, query));
    output::stdout(answers.collect::<Result<OsString>>()?.as_encoded_bytes()).map(|()| 0)
}

fn queries(arguments: Vec<OsString>) -> Result<Vec<Query>, clap::Error> {
    // AMD's programs take any name after one dash or two.
    let long_form = |argument: &OsString| {
        let name = argument.to_str()?.strip_prefix('-')?;
        let name = name.strip_prefix('-').unwrap_or(name);
        let letter = name.parse::<char>().ok();
        let found = QUERIES.iter().find(|(_, long, short, _)| name == *long || letter.is_some() && letter == *short);
        Some(text::concat("--", found?.1))
    };
    let args = arguments.into_iter().map(|arg| long_form(&arg).unwrap_or(arg));
    let matches = interface().try_get_matches_from(chain(["hipconfig".into()], args))?;
    let mut uses = Vec::new();
    for (query, long, ..) in QUERIES {
        let positions = matches.indices_of(long).into_iter().flatten();
        uses.extend(positions.map(|position| (position, query)));
    }
    uses.sort_by_key(|(position, _)| *position);
    let mut queries = uses.into_iter().map(|(_, query)| query).collect_vec();
    // A newline that is asked for first ends the answer instead of starting it.
    let first_answer = queries.iter().position(|query| *query != Query::Newline);
    queries.rotate_left(first_answer.unwrap_or(0));
    if queries.is_empty() {
        queries.push(Query::Full);
    }
    Ok(queries)
}

fn answer(session: &Session, query: Query) -> Result<OsString> {
    let install = &session.install;
    let roots = &session.install.roots;
    // Callers run ROOT/bin/hipcc, so a prefix must stand in for the root behind it.
    let root = |real: &Path| roots.prefix.as_deref().unwrap_or(real).into();
    Ok(match query {
        Query::Path => root(&roots.hip.value),
        Query::RocmPath => root(&roots.rocm.value),
        Query::CppConfig => text::concat(" ", flags(session, Block::CppConfig)?),
        Query::Compiler => reported_name(session, Variable::ReportedCompiler, "clang", "nvcc"),
        Query::Platform => install.platform.value.name().into(),
        Query::Runtime => reported_name(session, Variable::ReportedRuntime, "rocclr", "cuda"),
        Query::ClangPath => install.clang_dir.value.clone().into(),
        Query::Version => roots.version.to_string().into(),
        Query::Full => report(session)?,
        Query::Check => {
            let verdict = env::which("hipconfig").map_or("FAIL", |_| "good");
            let check = format!("\nCheck system installation:\ncheck hipconfig in PATH... {verdict}\n");
            text::append(report(session)?, &check)
        }
        Query::Newline => "\n".into(),
    })
}

fn flags(session: &Session, block: Block) -> Result<OsString> {
    let flags = session.flags(Invocation::default(), block)?;
    Ok(string::owned(text::shell_line(flags)))
}

fn reported_name(session: &Session, variable: Variable, on_amd: &str, on_nvidia: &str) -> OsString {
    if !session.install.is_amd() {
        return on_nvidia.into();
    }
    let from_file = || {
        let info = fs::read_text(&session.install.roots.hip.value.join("lib/.hipInfo")).ok()?;
        let name = text::assignment(&info, variable.name());
        name.filter(|name| !name.is_empty()).map(OsString::from)
    };
    let is_read = session.table.is_on(Switch::ReadsHipCompiler);
    let stated = is_read.then(|| variable.get().or_else(from_file));
    stated.flatten().unwrap_or(on_amd.into())
}

/// The lines of `HIPCC_VERBOSE=2`.
pub(crate) fn traced_values(session: &Session) -> Result<[(&'static str, OsString); 10]> {
    let install = &session.install;
    let home = &session.install.runtime_home;
    let device_libs = install.device_libs().map(|libs| libs.directory.clone());
    Ok([
        ("HIP_PATH", install.roots.hip.value.clone().into()),
        ("HIP_PLATFORM", answer(session, Query::Platform)?),
        ("HIP_COMPILER", answer(session, Query::Compiler)?),
        ("HIP_RUNTIME", answer(session, Query::Runtime)?),
        ("ROCM_PATH", install.roots.rocm.value.clone().into()),
        ("HIP_ROCCLR_HOME", home.into()),
        ("HIP_CLANG_PATH", answer(session, Query::ClangPath)?),
        ("HIP_INCLUDE_PATH", home.join("include").into()),
        ("HIP_LIB_PATH", install.hip_lib().into()),
        ("DEVICE_LIB_PATH", device_libs.unwrap_or_default().into()),
    ])
}

fn report(session: &Session) -> Result<OsString> {
    let install = &session.install;
    let version = &session.install.roots.version;
    let is_padded = session.table.is_on(Switch::PadsReport);
    let gap = if is_padded { " " } else { "" };
    let field = |name: &str, value: &OsStr| text::append(text::concat(&format!("{name:<18} :{gap}"), value), "\n");
    let mut report = OsString::from(format!("HIP version{gap}{gap}: {version}\n"));
    report.push("\n== hipconfig\n");
    for (name, query) in [
        ("HIP_PATH", Query::Path),
        ("ROCM_PATH", Query::RocmPath),
        ("HIP_COMPILER", Query::Compiler),
        ("HIP_PLATFORM", Query::Platform),
        ("HIP_RUNTIME", Query::Runtime),
        ("CPP_CONFIG", Query::CppConfig),
    ] {
        report.push(field(name, &answer(session, query)?));
    }

    let banner = match install.compiler() {
        Ok(found) => process::answer(&Job::new(found.value, ["--version"])).unwrap_or_default(),
        Err(error) => format!("{error}\n"),
    };
    if install.is_amd() {
        report.push("\n== hip-clang\n");
        report.push(field("HIP_CLANG_PATH", install.clang_dir.value.as_ref()));
        report.push(banner);
        report.push(field("hip-clang-cxxflags", &flags(session, Block::Cxx)?));
        report.push(field("hip-clang-ldflags", &flags(session, Block::Link)?));
    } else {
        report.push("\n== nvcc\n");
        report.push(field("CUDA_PATH", install.cuda().as_ref()));
        report.push(banner);
    }

    report.push("\n== Environment Variables\n");
    for (name, value) in env::all() {
        let is_path = name == "PATH" || name == "LD_LIBRARY_PATH";
        if name == Variable::Remote.name() {
            // People paste this report, and the value may hold credentials.
            report.extend([name, " is set\n".into()]);
        } else if is_path || text::starts_with_any(&name, &REPORTED_PREFIXES) {
            report.extend([name, "=".into(), value, "\n".into()]);
        }
    }
    report.push("\n== Linux Kernel\n");
    report.push(field("Hostname", env::host_name().as_ref()));
    report.push(format!("{}\n", env::kernel()));
    Ok(report)
}
