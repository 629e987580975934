//! `hipshim explain` shows what hipcc would run, and the reason for each argument.

mod json;
mod tasks;

use std::ffi::OsString;
use std::rc::Rc;

use itertools::Itertools;

use crate::job_options;
use crate::logged::LoggedCommands;
use crate::report::installation::{self, path_row, targets_row};
use crate::report::{ADDED, REMOVED, Report, Row, row};
use base::error::{Error, Result};
use base::os::{fs, output};
use base::text;
use speedups::jobs::graph::{self, Graph};
use speedups::jobs::{Choice, Requested, Work};
use speedups::run;
use wrapper::args::{Arguments, Language, OptionKind, Origin};
use wrapper::flagset::{Fact, InstallFact, RuleEdit};
use wrapper::plan::{Alteration, Plan, Splitting};
use wrapper::session::{Command, Invocation, Session};
use wrapper::settings::Settings;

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
    if options.json {
        let work = Work::of(&session, &command)?;
        let choice = run::choose(&work)?;
        json::print(&session, &command, &choice, tasks::pch(&work, &choice), tasks::reuse(&work, &choice))
    } else {
        print(&session, &command)
    }
}

/// Reads what `explain` or `compare` was given: hipcc's arguments, or a whole line from a build log.
pub(super) fn read(args: Vec<OsString>, adjust: fn(Settings) -> Settings) -> Result<(Rc<Session>, Invocation)> {
    use OptionKind::{CxxFlags, Help, LdFlags, ShortVersion};
    let (session, invocation) = LoggedCommands::new(adjust).read_pasted(&args)?.unzip();
    let invocation = invocation.map_or_else(|| Invocation::here(args), Ok)?;
    let own_queries = [ShortVersion, CxxFlags, LdFlags, Help];
    if let Some(query) = invocation.arguments.of_kinds(own_queries).next() {
        let query = query.arg.display();
        return Err(Error::new(
            format!("no compiler runs for this command, because hipcc answers {query} itself"),
            "leave that option out, or run hipcc to see its answer",
        ));
    }
    let open = || Session::open(adjust(Settings::load()?), &invocation.root_options()).map(Rc::new);
    Ok((session.map_or_else(open, Ok)?, invocation))
}

fn print_command(command: &Command) -> Result<()> {
    let archives = command.plan.arguments.iter().filter(|argument| argument.is_gpu_archive());
    let of_archives = archives.map(|archive| {
        let advice = "pass the objects in it instead, as hipcc does";
        let archive = archive.arg.display();
        format!("this clang finds no GPU code in {archive}; {advice}")
    });
    output::warn("hipshim", of_archives.chain(command.plan.warnings.clone()));
    // The command must give the same result on a machine whose clang has another default.
    let default_target = job_options::default_target(command);
    let mut args = wrapper::trace::variable_changes(&command.job([""; 0]));
    if !args.is_empty() {
        args.insert(0, "env".into());
    }
    args.extend(command.args().map(OsString::from).chain(default_target));
    let line = text::shell_line(args);
    output::stdout([line, vec![b'\n']].concat())
}

pub fn print(session: &Session, command: &Command) -> Result<()> {
    let work = &Work::of(session, command)?;
    let plan = &command.plan;
    let choice = run::choose(work)?;
    let mut report = Report::default();
    report.heading("Command");
    report.line(text::shown(choice.job.args()));
    let variables = wrapper::trace::variable_changes(&choice.job).into_iter();
    report.section("Variables", variables.map(|change| row![text::shown([change])]));
    report.section("Chosen", chosen_rows(session, command, &choice)?);
    let mut added = added_rows(plan).collect_vec();
    for RuleEdit { name, layer, why, .. } in &plan.flagless_rules {
        added.push(row!["(no flag)", name, layer, why].styled(ADDED));
    }
    report.section("Added", added);

    let mut changes = plan.changes.iter().filter_map(change_row).collect_vec();
    for (file, why) in &plan.inlined {
        changes.push(row![text::shown([file]), "became its contents", why].styled(REMOVED));
    }
    report.section("Rewritten or dropped", changes);
    match &choice.split {
        Requested::No => {}
        Requested::Refused(why) => {
            report.heading("Jobs");
            report.line(format!("The command is not split, because {why}."));
        }
        Requested::Granted(graph) => add_jobs(&mut report, graph),
    }
    for (title, by_job) in [("Precompiled headers", tasks::pch(work, &choice)), ("Reuse", tasks::reuse(work, &choice))]
    {
        report.section(title, by_job.into_iter().map(|(job, text)| row![job, text]));
    }
    report.section(
        "Settings with no effect",
        plan.code_settings.idle.iter().map(|idle| row![idle.variable.name(), idle.why]),
    );
    let mut sources = plan.request.sources.iter();
    if let Some(source) = sources.find(|source| source.language == Language::C && !source.is_declared) {
        let note = "is compiled as C, as with AMD's hipcc. If it has kernels, -x hip before it makes it HIP.";
        let name = text::shown([&source.path]);
        report.section("Notes", [row![format!("{name} {note}")]]);
    }
    report.warnings(&plan.warnings);
    report.print()
}

fn chosen_rows(session: &Session, command: &Command, choice: &Choice) -> Result<Vec<Row>> {
    let plan = &command.plan;
    let mut rows = installation::rows(session);
    rows.push(path_row("compiler", &command.compiler));
    let mut rules = plan.arguments.iter().filter_map(|argument| session.rule_of(argument));
    if rules.any(|rule| rule.when().contains(&Fact::Install(InstallFact::GccChosen))) {
        rows.extend(installation::gcc_row(session));
    }
    rows.extend(plan.targets.as_ref().map(targets_row));
    if let Some(why) = &choice.launcher_bypassed {
        rows.push(row!["launcher", "bypassed", why]);
    } else if choice.is_launched
        && let Some(launcher) = session.launcher()?
    {
        rows.push(row!["launcher", launcher.program.display(), launcher.source]);
    }
    if let Some(Splitting { jobs, .. }) = &plan.splitting {
        rows.push(row!["jobs", jobs.value, jobs.source]);
    }
    Ok(rows)
}

fn add_jobs(report: &mut Report, graph: &Graph) {
    report.heading("Jobs");
    let steps = (1..).zip(&graph.steps).zip(graph::prerequisites(&graph.steps));
    report.table(steps.map(|((number, step), earlier)| {
        let start = match earlier.iter().map(|earlier| earlier + 1).join(", ") {
            none if none.is_empty() => "at once".to_owned(),
            list if step.only_for.is_some() => format!("after {list}, if the file has GPU code"),
            list => format!("after {list}"),
        };
        let program = step.job().map_or("hipcc", |job| fs::name(&job.program));
        row![number, step.title, program, start]
    }));
    for why in &graph.declined {
        report.line(format!("{why}."));
    }
}

fn added_rows(plan: &Plan) -> impl Iterator<Item = Row> {
    let groups = plan.arguments.chunk_by(|one, next| one.origin.added_by() == next.origin.added_by());
    groups.filter_map(|group| {
        let flags = || text::shown(group.args());
        match group[0].origin {
            Origin::Rule(rule) => Some(row![flags(), rule.name, rule.layer, rule.why].styled(ADDED)),
            Origin::Variable(name) => Some(row![flags(), name, "", "The flags in this variable."].styled(ADDED)),
            Origin::User | Origin::Rewritten | Origin::GpuArchive => None,
        }
    })
}

/// An option that only changes its place is not worth a row.
fn change_row(change: &Alteration) -> Option<Row> {
    let result = match (change.is_moved, text::shown(&change.to)) {
        (true, _) if change.to == change.from => return None,
        (_, to) if to.is_empty() => "dropped".to_owned(),
        (true, to) => format!("moved, as {to}"),
        (false, to) => format!("became {to}"),
    };
    Some(row![text::shown(&change.from), &result, change.why].styled(REMOVED))
}
