//! `hipconfig` prints what discovery found, in the form that build tools parse.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use clap::{Arg, ArgAction, Command};

use super::help;
use crate::error::Result;
use crate::flagset::{Block, Platform, Switch};
use crate::os::{Job, env, fs, output, process, string};
use crate::session::{Invocation, Session};
use crate::settings::Variable;
use crate::text;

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

const QUERIES: [(Query, &str, Option<char>, &str); 11] = [
    (Query::Path, "path", Some('p'), "The HIP root"),
    (Query::RocmPath, "rocmpath", Some('R'), "The ROCm root"),
    (
        Query::CppConfig,
        "cpp_config",
        Some('C'),
        "Preprocessor flags with which another compiler can include HIP",
    ),
    (Query::Compiler, "compiler", Some('c'), "clang or nvcc"),
    (Query::Platform, "platform", Some('P'), "amd or nvidia"),
    (Query::Runtime, "runtime", Some('r'), "rocclr or cuda"),
    (
        Query::ClangPath,
        "hipclangpath",
        Some('l'),
        "The directory of clang",
    ),
    (Query::Version, "version", Some('v'), "HIP's version"),
    (
        Query::Full,
        "full",
        Some('f'),
        "A report of everything; the default",
    ),
    (
        Query::Check,
        "check",
        None,
        "The report, and whether hipconfig is on PATH",
    ),
    (Query::Newline, "newline", Some('n'), "A newline"),
];

pub fn interface() -> Command {
    let flag = |(query, long, short, help): (Query, &'static str, Option<char>, &'static str)| {
        let aliases: &[&str] = match query {
            Query::CppConfig => &["cxx_config"],
            Query::Full => &["info"],
            _ => &[],
        };
        // clap keeps the position of each use only if each has a value.
        let each_use = Arg::new(long)
            .action(ArgAction::Append)
            .num_args(0)
            .default_missing_value("");
        each_use.long(long).short(short).aliases(aliases).help(help)
    };
    Command::new("hipconfig")
        .about("Print facts about the HIP installation, with no newline or separator")
        .after_help("Examples:\n  hipconfig --version --newline\n  g++ $(hipconfig --cpp_config) -c host.cpp")
        .infer_long_args(true)
        .args(QUERIES.map(flag))
}

pub fn run(arguments: Vec<OsString>) -> Result<i32> {
    let queries = match queries(&arguments) {
        Ok(queries) => queries,
        Err(usage) => return help::show_usage(&usage),
    };
    let session = Session::current()?;
    let mut text = Vec::new();
    for query in queries {
        text.extend(answer(&session, query)?.as_encoded_bytes());
    }
    output::stdout(text).map(|()| 0)
}

fn queries(arguments: &[OsString]) -> Result<Vec<Query>, clap::Error> {
    // AMD's programs take any name after one dash or two.
    let exact = |argument: &OsString| {
        let name = argument.to_str()?.strip_prefix('-')?;
        let name = name.strip_prefix('-').unwrap_or(name);
        QUERIES
            .iter()
            .find(|(_, long, short, _)| name == *long || name.chars().eq(*short) && short.is_some())
    };
    // FindHIP asks three times for each source, so the common spellings do not wait for clap.
    let mut queries: Vec<_> = match arguments.iter().map(exact).collect::<Option<Vec<_>>>() {
        Some(entries) => entries.iter().map(|entry| entry.0).collect(),
        None => {
            let spelled = arguments
                .iter()
                .map(|word| exact(word).map_or(word.clone(), |entry| text::concat("--", entry.1)));
            let matches = interface()
                .try_get_matches_from(["hipconfig".into()].into_iter().chain(spelled))?;
            let uses = QUERIES.iter().flat_map(|entry| {
                matches
                    .indices_of(entry.1)
                    .into_iter()
                    .flatten()
                    .map(|at| (at, entry.0))
            });
            uses.collect::<std::collections::BTreeMap<_, _>>()
                .into_values()
                .collect()
        }
    };
    // A newline that is asked for first ends the answer instead of starting it.
    let first_answer = queries.iter().position(|query| *query != Query::Newline);
    queries.rotate_left(first_answer.unwrap_or(0));
    if queries.is_empty() {
        queries.push(Query::Full);
    }
    Ok(queries)
}

fn answer(session: &Session, query: Query) -> Result<OsString> {
    let (install, roots) = (&session.install, &session.install.roots);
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
            let mut text = report(session)?;
            let verdict = if env::which("hipconfig").is_some() {
                "good"
            } else {
                "FAIL"
            };
            text.push(format!(
                "\nCheck system installation:\ncheck hipconfig in PATH... {verdict}\n"
            ));
            text
        }
        Query::Newline => "\n".into(),
    })
}

fn flags(session: &Session, block: Block) -> Result<OsString> {
    Ok(string::owned(text::shell_line(
        session.flags(Invocation::default(), block)?,
    )))
}

fn reported_name(session: &Session, variable: Variable, on_amd: &str, on_nvidia: &str) -> OsString {
    if session.install.platform.value == Platform::Nvidia {
        return on_nvidia.into();
    }
    let from_file = || {
        let info = fs::read_text(&session.install.roots.hip.value.join("lib/.hipInfo")).ok()?;
        text::assignment(&info, variable.name())
            .filter(|name| !name.is_empty())
            .map(OsString::from)
    };
    let stated = session
        .table
        .is_on(Switch::ReadsHipCompiler)
        .then(|| variable.get().or_else(from_file));
    stated.flatten().unwrap_or(on_amd.into())
}

/// The lines of `HIPCC_VERBOSE=2`.
pub fn traced_values(session: &Session) -> [(&'static str, OsString); 10] {
    let install = &session.install;
    [
        ("HIP_PATH", install.roots.hip.value.clone().into()),
        ("HIP_PLATFORM", install.platform.value.name().into()),
        (
            "HIP_COMPILER",
            reported_name(session, Variable::ReportedCompiler, "clang", "nvcc"),
        ),
        (
            "HIP_RUNTIME",
            reported_name(session, Variable::ReportedRuntime, "rocclr", "cuda"),
        ),
        ("ROCM_PATH", install.roots.rocm.value.clone().into()),
        ("HIP_ROCCLR_HOME", install.runtime_home.clone().into()),
        ("HIP_CLANG_PATH", install.clang_dir.value.clone().into()),
        (
            "HIP_INCLUDE_PATH",
            install.runtime_home.join("include").into(),
        ),
        ("HIP_LIB_PATH", install.hip_lib().into()),
        (
            "DEVICE_LIB_PATH",
            install
                .device_libs()
                .map(|libs| libs.directory.clone())
                .unwrap_or_default()
                .into(),
        ),
    ]
}

fn report(session: &Session) -> Result<OsString> {
    let install = &session.install;
    let padded = session.table.is_on(Switch::PadsReport);
    let gap = if padded { " " } else { "" };
    let field = |name: &str, value: &OsStr| {
        [
            text::concat(&format!("{name:<18} :{gap}"), value),
            "\n".into(),
        ]
        .join(OsStr::new(""))
    };
    let mut parts = vec![OsString::from(format!(
        "HIP version{}: {}\n\n== hipconfig\n",
        if padded { "  " } else { "" },
        install.roots.version
    ))];
    for (name, query) in [
        ("HIP_PATH", Query::Path),
        ("ROCM_PATH", Query::RocmPath),
        ("HIP_COMPILER", Query::Compiler),
        ("HIP_PLATFORM", Query::Platform),
        ("HIP_RUNTIME", Query::Runtime),
        ("CPP_CONFIG", Query::CppConfig),
    ] {
        parts.push(field(name, &answer(session, query)?));
    }
    let on_amd = install.platform.value == Platform::Amd;
    parts.push(
        if on_amd {
            "\n== hip-clang\n"
        } else {
            "\n== nvcc\n"
        }
        .into(),
    );
    parts.push(match on_amd {
        true => field("HIP_CLANG_PATH", install.clang_dir.value.as_os_str()),
        false => field("CUDA_PATH", install.cuda().as_os_str()),
    });
    let banner = install.compiler().map(|compiler| {
        process::answer(&Job::new(compiler.value, ["--version"])).unwrap_or_default()
    });
    parts.push(banner.unwrap_or_else(|error| format!("{error}\n")).into());
    if on_amd {
        parts.push(field("hip-clang-cxxflags", &flags(session, Block::Cxx)?));
        parts.push(field("hip-clang-ldflags", &flags(session, Block::Link)?));
    }
    parts.push("\n== Environment Variables\n".into());
    for (name, value) in env::all() {
        let is_listed = REPORTED_PREFIXES
            .iter()
            .any(|start| text::starts_with(&name, start));
        if is_listed || name == "PATH" || name == "LD_LIBRARY_PATH" {
            parts.extend([name, "=".into(), value, "\n".into()]);
        }
    }
    parts.push("\n== Linux Kernel\n".into());
    parts.push(field("Hostname", env::host_name().as_ref()));
    parts.push(format!("{}\n", env::kernel()).into());
    Ok(parts.join(OsStr::new("")))
}
