//! `hipshim explain` shows what hipcc would run, and the reason for each word.

mod json;

use std::ffi::{OsStr, OsString};
use std::rc::Rc;

use crate::args::{Argument, Arguments, Language, OptionKind, Origin};
use crate::cache::Engine;
use crate::commands::logged::LoggedCommands;
use crate::commands::migrate::effects;
use crate::commands::report::installation::{self, path_row, targets_row};
use crate::commands::report::{ADDED, NOTICE, PLAIN, REMOVED, Report, Row, row};
use crate::error::{Error, Result};
use crate::flagset::Fact;
use crate::jobs::graph::{self, Graph, Step};
use crate::jobs::{Choice, Work};
use crate::listing::{ListedJob, Refusal};
use crate::os::{fs, output};
use crate::plan::{Change, Plan};
use crate::session::{Command, Invocation, Session};
use crate::settings::Settings;
use crate::{preamble, run, text};

#[derive(clap::Args)]
pub struct Options {
    /// Print JSON, for tools
    #[arg(long, conflicts_with = "command")]
    json: bool,
    /// Print only the compiler's command, quoted for a shell
    #[arg(long)]
    command: bool,
    /// hipcc's arguments, or a whole line from a build log
    #[arg(last = true, required = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

pub fn run(options: Options) -> Result<()> {
    let (session, invocation) = read(options.arguments, |settings| settings)?;
    let command = session.command(invocation)?;
    if options.command {
        return print_command(&command);
    }
    let work = session.work(&command)?;
    if options.json {
        let choice = run::choose(&work)?;
        json::print(&session, &command, &choice, preambles_of(&work, &choice))
    } else {
        print(&session, &command, &work)
    }
}

/// Reads what `explain` or `compare` was given: hipcc's arguments, or a whole line from a build log.
pub(super) fn read(
    words: Vec<OsString>,
    adjust: fn(Settings) -> Settings,
) -> Result<(Rc<Session>, Invocation)> {
    let (session, invocation) = match LoggedCommands::new(adjust).read_pasted(&words)? {
        Some((session, invocation)) => (Some(session), invocation),
        None => (None, Invocation::here(words)?),
    };
    let own_queries = [
        OptionKind::ShortVersion,
        OptionKind::CxxFlags,
        OptionKind::LdFlags,
        OptionKind::Help,
    ];
    if let Some(query) = invocation.arguments.of_kinds(own_queries).next() {
        return Err(Error::new(
            format!(
                "no compiler runs for this command, because hipcc answers {} itself",
                query.word.display()
            ),
            "leave that option out, or run hipcc to see its answer",
        ));
    }
    let open = || {
        Ok(Rc::new(Session::open(
            adjust(Settings::load()?),
            &invocation.root_options(),
        )?))
    };
    Ok((session.map_or_else(open, Ok)?, invocation))
}

fn print_command(command: &Command) -> Result<()> {
    let is_archive = |argument: &&Argument| matches!(argument.origin, Origin::GpuArchive);
    for archive in command.plan.arguments.iter().filter(is_archive) {
        let advice = "pass the objects in it instead, as hipcc does";
        output::warn(
            "hipshim",
            format!(
                "this clang finds no GPU code in {}; {advice}",
                archive.word.display()
            ),
        );
    }
    command
        .plan
        .warnings
        .iter()
        .for_each(|warning| output::warn("hipshim", warning));
    // The command must give the same result on a machine whose clang has another default.
    let default_target = effects::default_target(command);
    output::stdout(
        [
            text::shell_line(command.words().chain(default_target.as_deref())),
            vec![b'\n'],
        ]
        .concat(),
    )
}

pub fn print(session: &Session, command: &Command, work: &Work) -> Result<()> {
    let (plan, choice) = (&command.plan, run::choose(work)?);
    let mut report = Report::default();
    report.heading("Command");
    report.line(&text::shown(choice.job.words()));

    let mut chosen = installation::rows(session);
    chosen.push(path_row("compiler", &command.compiler));
    let mut rules = plan
        .arguments
        .iter()
        .filter_map(|argument| session.table.rule(argument.origin.added_by()?));
    if rules.any(|rule| rule.when().contains(&Fact::GccChosen)) {
        chosen.extend(installation::gcc_row(session));
    }
    chosen.extend(
        plan.targets
            .as_ref()
            .map(|targets| targets_row(&targets.names, &targets.source)),
    );
    if plan.request.uses_launcher
        && let Some(launcher) = session.launcher()?
    {
        chosen.push(match &choice.launcher_bypassed {
            Some(why) => row(PLAIN, ["launcher", "bypassed", why]),
            None => row(
                PLAIN,
                [
                    "launcher",
                    &launcher.program.display().to_string(),
                    &launcher.source.to_string(),
                ],
            ),
        });
    }
    chosen.extend(plan.splitting.iter().map(|splitting| {
        row(
            PLAIN,
            [
                "jobs",
                &splitting.jobs.value.to_string(),
                &splitting.jobs.source.to_string(),
            ],
        )
    }));
    let variables = run::trace::variable_changes(&choice.job);
    report.section(
        "Variables",
        variables
            .iter()
            .map(|change| row(PLAIN, [&text::shown([change])])),
    );
    report.section("Chosen", chosen);
    report.section("Added", added_rows(plan));
    let inlined = plan
        .inlined
        .iter()
        .map(|(file, why)| row(REMOVED, [&text::shown([file]), "became its words", why]));
    report.section(
        "Rewritten or dropped",
        plan.changes.iter().filter_map(change_row).chain(inlined),
    );
    let preambles = preambles_of(work, &choice);
    if let Some(graph) = choice.split {
        add_jobs(&mut report, graph);
    }
    report.section(
        "Preambles",
        preambles
            .iter()
            .map(|(pass, preamble)| row(PLAIN, [pass, preamble])),
    );
    let c_sources = plan
        .request
        .sources
        .iter()
        .filter(|source| source.language == Language::C && !source.is_declared);
    let note = |name: &OsStr| {
        format!(
            "{} is compiled as C, as with AMD's hipcc. If it has kernels, -x hip before it makes it HIP.",
            text::shown([name])
        )
    };
    report.section(
        "Notes",
        c_sources
            .take(1)
            .map(|source| row(PLAIN, [&note(&source.path)])),
    );
    report.section(
        "Warnings",
        plan.warnings.iter().map(|warning| row(NOTICE, [warning])),
    );
    report.print()
}

/// Each pass with the preamble that it would use, or the reason why it has none.
fn preambles_of(work: &Work, choice: &Choice) -> Vec<(String, String)> {
    let shortcuts = work
        .shortcuts
        .as_ref()
        .filter(|shortcuts| shortcuts.uses_preambles);
    let Some((shortcuts, store)) =
        shortcuts.and_then(|shortcuts| Some((shortcuts, shortcuts.store.as_ref()?)))
    else {
        return Vec::new();
    };
    let for_all = |text: String| vec![("every pass".to_owned(), text)];
    let launch = shortcuts
        .launch
        .as_ref()
        .filter(|_| choice.launcher_bypassed.is_none());
    match (
        launch.map(|launch| launch.launcher.engine()),
        choice.graph(),
        &choice.sequence,
    ) {
        (Some(Some(Engine::Ccache)), ..) => for_all("chosen on each of ccache's misses".into()),
        (Some(_), ..) => {
            for_all("none, because only ccache can leave its misses to hipshim".into())
        }
        (None, Some(graph), _) => {
            let passes = graph
                .steps
                .iter()
                .filter_map(|step| Some((step, ListedJob::new(step.job()?.clone()))));
            let describe = |(step, listed): (&Step, ListedJob)| match preamble::check(&listed) {
                Ok(()) => (step.title.clone(), preamble::describe(&listed, store)),
                Err(why) => (step.title.clone(), format!("none, because {why}")),
            };
            passes
                .filter(|(_, listed)| listed.compiles_hip())
                .map(describe)
                .collect()
        }
        (None, None, Some(Err(why))) => for_all(format!("none, because {why}")),
        (None, None, _) => Vec::new(),
    }
}

fn add_jobs(report: &mut Report, graph: Result<Graph, Refusal>) {
    report.heading("Jobs");
    let Graph {
        steps, declined, ..
    } = match graph {
        Ok(graph) => graph,
        Err(why) => return report.line(&format!("The command is not split, because {why}.")),
    };
    let rows = steps
        .iter()
        .zip(graph::prerequisites(&steps))
        .enumerate()
        .map(|(number, (step, earlier))| {
            let earlier =
                Vec::from_iter(earlier.iter().map(|number| (number + 1).to_string())).join(", ");
            let condition = if step.only_for.is_some() {
                ", if the file has GPU code"
            } else {
                ""
            };
            let start = if earlier.is_empty() {
                "at once".to_owned()
            } else {
                format!("after {earlier}{condition}")
            };
            let program = step.job().map_or("hipcc", |job| fs::name(&job.program));
            row(
                PLAIN,
                [&(number + 1).to_string(), &step.title, program, &start],
            )
        });
    report.table(&Vec::from_iter(rows));
    declined
        .iter()
        .for_each(|why| report.line(&format!("{why}.")));
}

fn added_rows(plan: &Plan) -> impl Iterator<Item = Row> {
    let groups = plan
        .arguments
        .chunk_by(|one, next| one.origin.added_by() == next.origin.added_by());
    groups.filter_map(|group| {
        let flags = || text::shown(group.words());
        match group[0].origin {
            Origin::Rule(rule) => Some(row(ADDED, [&flags(), rule.name, rule.layer, rule.why])),
            Origin::Variable(name) => {
                Some(row(ADDED, [&flags(), name, "", "The variable's words."]))
            }
            Origin::User | Origin::Rewritten | Origin::GpuArchive => None,
        }
    })
}

/// An option that only changes its place is not worth a row.
fn change_row(change: &Change) -> Option<Row> {
    let result = match (change.is_moved, text::shown(&change.to)) {
        (true, _) if change.to == change.from => return None,
        (_, to) if to.is_empty() => "dropped".to_owned(),
        (true, to) => format!("moved, as {to}"),
        (false, to) => format!("became {to}"),
    };
    Some(row(
        REMOVED,
        [&text::shown(&change.from), &result, change.why],
    ))
}
