//! What a project gets from hipcc, as JSON and as text.

use std::ffi::OsStr;

use itertools::Itertools;
use serde::Serialize;

use crate::additions::Role;
use crate::migrate::needs::{self, Need};
use crate::migrate::project::Project;
use crate::migrate::recipe::{ListName, Recipe, Stage};
use crate::migrate::verify::Verified;
use crate::report::cmake_text;
use crate::report::{ADDED, REMOVED, Report, row};
use base::error::Result;
use base::os::fs;
use base::text;
use wrapper::args::OptionKind;

const USERS_OF_A_LIBRARY: &str = "Its users' own sources get hipcc's flags only while they use hipcc. Without it they lose \
    -O3, unless their build type has it. Tell them, or export the flags with the library.";

const LINKS_OBJECTS: &str =
    "This clang finds no GPU code in a static library. The emitted file links the objects themselves.";

/// Where `enable_language(HIP)` looks in the ROCm root, before CMake 3.28.
const HIP_LANGUAGE_PACKAGE: &str = "lib/cmake/hip-lang/hip-lang-config.cmake";
const LACKS_LANGUAGE_PACKAGE: [&str; 2] = [
    "# On this installation, as on Debian 12, CMake's HIP language needs help to find HIP:",
    "# run `hipshim prefix DIR`, and configure with --toolchain DIR/toolchain.cmake.",
];

#[derive(Serialize)]
pub struct Migration {
    hipcc_entries: usize,
    other_entries: usize,
    groups: Vec<GroupEntry>,
    compile: Vec<Need>,
    link: Vec<Need>,
    edits: Vec<Replacement>,
    warnings: Vec<String>,
    verified: Option<Vec<Verified>>,
}

#[derive(Serialize)]
struct GroupEntry {
    files: usize,
    example: String,
    flags: Vec<String>,
}

/// An option of the project's that clang does not take as it is.
#[derive(Serialize)]
struct Replacement {
    from: String,
    to: String,
    files: usize,
}

impl Migration {
    pub fn of(project: &Project, verified: Option<Vec<Verified>>) -> Result<Self> {
        let mut groups = Vec::<GroupEntry>::new();
        let sizes = project.group_sizes();
        for entry in project.entries.iter().unique_by(|entry| entry.group) {
            let additions = &project.groups[entry.group].additions;
            let files = sizes[entry.group];
            let flags = text::strings(additions.iter().flat_map(|addition| &addition.args));
            match groups.iter_mut().find(|known| known.flags == flags) {
                Some(known) => known.files += files,
                None => groups.push(GroupEntry { files, example: entry.source.display().to_string(), flags }),
            }
        }
        let edits = project.totals.edits.iter().map(|((from, to), &files)| Replacement {
            from: text::shown(from),
            to: text::shown(to),
            files,
        });
        Ok(Self {
            hipcc_entries: project.entries.len(),
            other_entries: project.other_entries,
            groups,
            compile: needs::of_compiles(project)?,
            link: needs::of_links(project)?,
            edits: edits.collect(),
            warnings: project.totals.warnings.iter().cloned().collect(),
            verified,
        })
    }

    pub fn describe(&self, project: &Project, recipe: &Recipe, report: &mut Report) {
        let files = |count| text::counted(count, "file");
        let own = files(self.hipcc_entries);
        let others = self.other_entries;
        report.heading("Entries");
        report
            .line(format!("hipcc compiles {own}, and other compilers {others}. They are grouped by what hipcc adds:"));
        let groups = self.groups.iter();
        report.table(groups.map(|group| row![files(group.files), format!("such as {}", group.example)]));

        let mut needless = Vec::new();
        for (stage, needs) in [("Compiles", &self.compile), ("Links", &self.link)] {
            let mut needed = Vec::new();
            for need in needs {
                let flags = text::shown(need.args());
                let users = need.files.map_or("links".into(), files);
                match need.needless_because {
                    Some(why) => needless.push(row![flags, users, why]),
                    None => needed.push(row![flags, users, need.rule, need.why].styled(ADDED)),
                }
            }
            report.section(format!("{stage} depend on"), needed);
        }
        report.section("No action needed", needless);
        let edits = self.edits.iter().map(|edit| match &*edit.to {
            "" => row![edit.from, files(edit.files), "remove it"].styled(REMOVED),
            to => row![edit.from, files(edit.files), format!("write {to}")].styled(REMOVED),
        });
        let title = "Options to change in the project, because clang does not take them";
        report.section(title, edits);
        let has_rdc_objects = recipe.0.contains_key(&ListName::RdcObjects);
        let warnings = self.warnings.iter().map(String::as_str);
        report.warnings(warnings.chain(has_rdc_objects.then_some(LINKS_OBJECTS)));

        report.heading("If others build against this project");
        report.line(USERS_OF_A_LIBRARY);
        report.heading("The permanent form, in CMake's own HIP language");
        self.add_permanent_form(project, recipe, report);
        let rocm = &project.session.install.roots.rocm.value;
        if !fs::is_file(&rocm.join(HIP_LANGUAGE_PACKAGE)) {
            for line in LACKS_LANGUAGE_PACKAGE {
                report.line(line);
            }
        }
    }

    /// CMake itself gives the language, the targets and the runtime.
    fn add_permanent_form(&self, project: &Project, recipe: &Recipe, report: &mut Report) {
        let argument = |arg: &OsStr| cmake_text::option(&[arg.into()]);
        for compiler in recipe.args(ListName::Compiler(Stage::Cxx)) {
            report.line(format!("set(CMAKE_HIP_COMPILER {})", argument(compiler)));
        }
        let mut targets = project.totals.targets.iter().map(|name| argument(name));
        report.line(format!("set(CMAKE_HIP_ARCHITECTURES {})", targets.join(" ")));
        report.line("enable_language(HIP)");
        report.line("set_source_files_properties(YOUR_SOURCES PROPERTIES LANGUAGE HIP)");
        let is_needed = |need: &&Need| {
            let is_cmakes = need.additions[0].role == Role::Language || need.is_all_of(OptionKind::Target);
            need.is_for_cxx && need.needless_because.is_none() && !is_cmakes
        };
        let needed = self.compile.iter().filter(is_needed).collect_vec();
        if !needed.is_empty() {
            report.line("target_compile_options(YOUR_TARGET PRIVATE");
            for addition in needed.iter().flat_map(|need| &need.additions) {
                report.line(format!("  {}", cmake_text::option(&addition.args)));
            }
            report.line(")");
        }
        if project.totals.rdc_targets.is_some() {
            report.line("target_link_options(YOUR_TARGET PRIVATE -fgpu-rdc --hip-link)");
        }
    }
}
