//! What a project gets from hipcc, as JSON and as text.

use serde::Serialize;

use crate::args::OptionKind;
use crate::commands::migrate::additions::Role;
use crate::commands::migrate::needs::{self, Need};
use crate::commands::migrate::project::Project;
use crate::commands::migrate::recipe::{List, Recipe, Stage};
use crate::commands::migrate::verify::Verified;
use crate::commands::report::cmake_text;
use crate::commands::report::{ADDED, NOTICE, PLAIN, REMOVED, Report, row};
use crate::error::Result;
use crate::os::fs;
use crate::text;

const USERS_OF_A_LIBRARY: &str = "Its users' own sources get hipcc's flags only while they use hipcc. Without it they lose \
    -O3, unless their build type has it. Tell them, or export the flags with the library.";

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
    edits: Vec<Edit>,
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
struct Edit {
    from: String,
    to: String,
    files: usize,
}

impl Migration {
    pub fn of(project: &Project, verified: Option<Vec<Verified>>) -> Result<Self> {
        let mut groups = Vec::<GroupEntry>::new();
        for (number, (group, files)) in project.groups.iter().zip(project.group_sizes()).enumerate()
        {
            let flags = Vec::from_iter(
                group
                    .additions
                    .iter()
                    .flat_map(|addition| &addition.words)
                    .map(|word| word.display().to_string()),
            );
            let example = || {
                project
                    .entries
                    .iter()
                    .find(|entry| entry.group == number)
                    .map(|entry| entry.source.display().to_string())
            };
            match groups.iter_mut().find(|known| known.flags == flags) {
                Some(known) => known.files += files,
                None => groups.push(GroupEntry {
                    files,
                    example: example().unwrap_or_default(),
                    flags,
                }),
            }
        }
        let edits = project.edits.iter().map(|((from, to), &files)| Edit {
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
            warnings: project.warnings.iter().cloned().collect(),
            verified,
        })
    }

    pub fn describe(&self, project: &Project, recipe: &Recipe, report: &mut Report) {
        report.heading("Entries");
        report.line(&format!(
            "hipcc compiles {}, and other compilers {}. They are grouped by what hipcc adds:",
            text::counted(self.hipcc_entries, "file"),
            self.other_entries,
        ));
        report.table(&Vec::from_iter(self.groups.iter().map(|group| {
            row(
                PLAIN,
                [
                    &text::counted(group.files, "file"),
                    &format!("such as {}", group.example),
                ],
            )
        })));

        let files = |need: &Need| {
            need.files
                .map_or("links".into(), |files| text::counted(files, "file"))
        };
        for (title, needs) in [
            ("Compiles depend on", &self.compile),
            ("Links depend on", &self.link),
        ] {
            let needed = needs.iter().filter(|need| need.needless_because.is_none());
            report.section(
                title,
                needed.map(|need| {
                    row(
                        ADDED,
                        [
                            &text::shown(need.words()),
                            &files(need),
                            need.rule,
                            need.why,
                        ],
                    )
                }),
            );
        }
        let needless = self.compile.iter().chain(&self.link).filter_map(|need| {
            Some(row(
                PLAIN,
                [
                    &text::shown(need.words()),
                    &files(need),
                    need.needless_because?,
                ],
            ))
        });
        report.section("No action needed", needless);
        let edits = self.edits.iter().map(|edit| {
            let action = if edit.to.is_empty() {
                "remove it".into()
            } else {
                format!("write {}", edit.to)
            };
            row(
                REMOVED,
                [&edit.from, &text::counted(edit.files, "file"), &action],
            )
        });
        report.section(
            "Options to change in the project, because clang does not take them",
            edits,
        );
        let archives = recipe.0.contains_key(&List::RdcObjects).then_some("This clang finds no GPU code in a static library. The emitted file links the objects themselves.");
        report.section(
            "Warnings",
            self.warnings
                .iter()
                .map(String::as_str)
                .chain(archives)
                .map(|warning| row(NOTICE, [warning])),
        );

        report.heading("If others build against this project");
        report.line(USERS_OF_A_LIBRARY);

        report.heading("The lasting form, in CMake's own HIP language");
        self.lasting_form(project, recipe)
            .iter()
            .for_each(|line| report.line(line));
        if !fs::is_file(
            &project
                .session
                .install
                .roots
                .rocm
                .value
                .join(HIP_LANGUAGE_PACKAGE),
        ) {
            LACKS_LANGUAGE_PACKAGE
                .iter()
                .for_each(|line| report.line(line));
        }
    }

    /// CMake itself gives the language, the targets and the runtime.
    fn lasting_form(&self, project: &Project, recipe: &Recipe) -> Vec<String> {
        let compiler = recipe.words(List::Compiler(Stage::Cxx)).map(|path| {
            format!(
                "set(CMAKE_HIP_COMPILER {})",
                cmake_text::option(&[path.into()])
            )
        });
        let targets = Vec::from_iter(
            project
                .targets
                .iter()
                .map(|target| cmake_text::option(std::slice::from_ref(target))),
        );
        let mut lines = Vec::from_iter(compiler);
        lines.push(format!(
            "set(CMAKE_HIP_ARCHITECTURES {})",
            targets.join(" ")
        ));
        lines.extend(
            [
                "enable_language(HIP)",
                "set_source_files_properties(YOUR_SOURCES PROPERTIES LANGUAGE HIP)",
            ]
            .map(String::from),
        );

        let is_cmakes = |need: &Need| {
            need.additions[0].role == Role::Language
                || need
                    .arguments()
                    .iter()
                    .all(|flag| flag.kind == OptionKind::Target)
        };
        let needed = self
            .compile
            .iter()
            .filter(|need| need.is_for_cxx && need.needless_because.is_none() && !is_cmakes(need));
        let options = Vec::from_iter(
            needed
                .flat_map(|need| &need.additions)
                .map(|addition| format!("  {}", cmake_text::option(&addition.words))),
        );
        if !options.is_empty() {
            lines.extend(
                ["target_compile_options(YOUR_TARGET PRIVATE".into()]
                    .into_iter()
                    .chain(options)
                    .chain([")".into()]),
            );
        }
        lines.extend(
            project
                .rdc_targets
                .as_ref()
                .map(|_| "target_link_options(YOUR_TARGET PRIVATE -fgpu-rdc --hip-link)".into()),
        );
        lines
    }
}
