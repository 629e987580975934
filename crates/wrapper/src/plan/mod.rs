//! Turns arguments, settings and a table of rules into the compiler's arguments. The planner is
//! pure: whatever it must know about the machine, it asks of a [`Machine`].

mod archives;
pub mod code_settings;
mod device_link;
mod facts;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fixture;
mod for_clang;
mod given;
mod headers;
mod link_inputs;
mod llvm_options;
mod markers;
mod nvcc;
mod precompiled;
mod request;
mod response_files;
mod rewrites;
mod rules;
mod sanitizers;
mod splitting;
mod targets;
#[cfg(test)]
mod tests;
mod unseen;

use std::ffi::{OsStr, OsString};
use std::path::Path;

pub use device_link::{Inclusion, RdcObject, RdcObjects};
pub use link_inputs::LinkInput;
pub use request::{Mode, Request};
pub use splitting::Splitting;
pub use targets::TargetsInUse;

use crate::args::{self, Argument, Arguments, CommandLine, OptionKind, Origin};
use crate::base_dir::BaseDir;
use crate::flagset::{self, Block, InstallFact, InstallValue, Layer, Platform, RELEASES, RuleEdit, Switch, Table};
use crate::settings::{Chosen, Settings, Variable};
use base::error::{Error, Result};
use code_settings::{CodeSettings, Effects};
use given::Given;
use request::Policy;
use rewrites::{Parts, Rewrite};
use rules::Rules;
use std::collections::BTreeMap;
use unseen::Position;

/// The rule under which hipcc completes lists of dependencies. It has no flags.
const GPU_DEPENDENCIES: &str = "gpu-dependencies";

/// Questions about the installation and the user's files. Each is asked only if its answer is used.
pub trait Machine {
    /// `given` can choose between variants of a library.
    fn has(&self, fact: InstallFact, given: &[Argument]) -> bool;
    /// A placeholder that the command and the settings do not decide.
    fn value_of(&self, value: InstallValue) -> Option<OsString>;
    /// The path of a linker script that puts GPU code after everything else.
    fn large_link_script(&self) -> Option<OsString>;
    /// Whether the compiler acts on an option that only some clangs have, among these arguments.
    fn compiler_takes(&self, option: OptionKind, given: &[Argument]) -> bool;
    fn clang_version(&self) -> Option<u32>;
    fn cuid(&self, source: &Path, arguments: &[Argument]) -> OsString;
    /// The base directory, if one applies. It may be that of a launcher which runs the command.
    fn base_dir(&self, uses_launcher: bool) -> Option<&BaseDir>;
    /// Whether a source may be one with which a build system tries a flag.
    fn may_be_probe(&self, source: &Path) -> bool;
    /// The arguments in clang's config files. `given` may name further files.
    fn config_arguments(&self, given: &[Argument]) -> Vec<Argument>;
    /// Whether a directory has the headers of a C++ library.
    fn has_cxx_headers(&self, directory: &Path) -> bool;
    fn is_same_directory(&self, one: &Path, other: &Path) -> bool;
    fn gpus(&self) -> Result<Chosen<Vec<OsString>>>;
    fn read_response_files(&self, args: Vec<OsString>) -> Result<CommandLine>;
    /// Whether this is a static archive with members that hold unlinked GPU code.
    fn is_gpu_archive(&self, path: &Path) -> bool;
    fn rdc_objects(&self, inputs: Vec<LinkInput>) -> RdcObjects;
}

#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub settings: &'a Settings,
    pub table: &'a Table,
    pub platform: Platform,
    pub machine: &'a dyn Machine,
}

/// Something of the user's that does not reach the compiler as it was written.
#[derive(Debug)]
pub struct Alteration {
    pub from: Vec<OsString>,
    pub to: Vec<OsString>,
    pub why: &'static str,
    /// Whether the new arguments stand elsewhere in the command.
    pub is_moved: bool,
}

#[derive(Debug)]
pub struct Plan {
    /// An argument keeps its response file only if that file is passed on as it is.
    pub arguments: Vec<Argument>,
    pub request: Request,
    /// The GPUs that the command builds for, if it builds for any.
    pub targets: Option<TargetsInUse>,
    pub splitting: Option<Splitting>,
    pub base_dir: Option<BaseDir>,
    /// Whether the headers of the GPU passes are to be added to the dependencies that the command lists.
    pub lists_gpu_headers: bool,
    /// Whether this is a ThinLTO link that gets lld's cache, and whose result must be checked.
    pub links_incrementally: bool,
    pub code_settings: Effects,
    /// The rules that have acted, although they have no flags.
    pub flagless_rules: Vec<&'static RuleEdit>,
    /// The variables that the compiler gets with other values than the user's.
    pub variables: Vec<(Variable, OsString)>,
    pub changes: Vec<Alteration>,
    /// The response files whose arguments are passed instead, each with the reason.
    pub inlined: Vec<(OsString, &'static str)>,
    pub warnings: Vec<String>,
}

impl Plan {
    /// The arguments that the compiler gets.
    pub fn args(&self) -> impl Iterator<Item = (&OsStr, Origin)> {
        response_files::args(&self.arguments)
    }

    /// Its variables, as a job has them.
    pub fn job_variables(&self) -> Vec<(&'static str, Option<OsString>)> {
        let for_job = |(variable, value): &(Variable, OsString)| {
            (variable.name(), Some(value.clone()).filter(|value| !value.is_empty()))
        };
        self.variables.iter().map(for_job).collect()
    }
}

impl Planner<'_> {
    pub fn plan(self, user: Vec<Argument>) -> Result<Plan> {
        // These rewrites change what the command asks for, so they come before it is read.
        let mut early = Vec::new();
        let mut flagless_rules = Vec::new();
        if self.platform == Platform::Amd {
            early = llvm_options::rewrites(&user, self);
            if !early.is_empty() {
                flagless_rules.extend(self.table.rule(llvm_options::JOIN_LLVM_OPTION).map(|rule| rule.definition));
            }
            early.extend(nvcc::rewrites(&user));
            if self.settings.cxx_as_hip {
                early.extend(precompiled::rewrites(&user));
            }
        }
        let (user, mut changes) = rewrites::apply_to_list(user, early);
        let (mut given, mut request) = Given::gather(user, self, None)?;
        let files = response_files::named_in(&given.arguments);
        if self.platform == Platform::Amd
            && let Some(base) = self.machine.base_dir(request.uses_launcher)
        {
            changes.extend(rewrites::make_paths_relative(&mut given.arguments, &request, base));
            request = Request::of(&given.arguments, Policy::of(self), None);
        }
        let objects = RdcObjects::of(&given.arguments, &request, self)?;
        let targets = targets::choose(&given, &request, &objects, self)?;
        self.check_compression(&given.arguments, &request)?;
        let rules = Rules::new(self, &given, &request, &targets.for_rules, &objects);
        let mut added = rules.additions();
        let takes = |option| self.machine.compiler_takes(option, &given.arguments);
        let (splitting, job_options) = match self.platform {
            Platform::Amd => splitting::choose(&given.arguments, self.settings, takes)?,
            Platform::Nvidia => (None, Vec::new()),
        };
        // An argument is rewritten once, by the first of these stages that has a use for it.
        let mut rewrites = added.moved;
        rewrites.extend(rules.in_place());
        let mut variables = Vec::new();
        for (place, flags) in by_place(rules.after_options()) {
            match place {
                Position::BeforeCommand => added.blocks.insert(0, (Block::Head, flags)),
                Position::Given(position) => rewrites.push(Rewrite::add_after(position, flags)),
                Position::AfterCommand => variables.push(unseen::appending(flags.args(), self)),
            }
        }
        if let Some(rule) = rules.in_force(headers::C_HEADERS_LAST) {
            let removals = headers::removals(&given.arguments, rule, self);
            if !removals.options.is_empty() || removals.variable.is_some() {
                flagless_rules.push(rule);
            }
            rewrites.extend(removals.options);
            variables.extend(removals.variable);
        }
        rewrites.extend(job_options);
        rewrites.extend(targets.rewrites(&given, &request, added.pass_targets, self)?);
        rewrites.extend(rewrites::of_own_options(&given.arguments, self));
        rewrites.extend(archives::rewrites(&given, &request, &objects, self)?);
        let warnings = [
            self.settings.warnings.clone(),
            targets.check(&objects, &request)?,
            Vec::from_iter(targets.warning_of_no_target(&request, self)),
            Vec::from_iter(targets.warning_of_clash(&given, &request)),
            rewrites::warnings(&given.arguments),
            rules.warnings(),
        ];
        let warnings = if request.kinds.has(OptionKind::NoWarnings) { Vec::new() } else { warnings.concat() };
        let gpu_dependencies = rules.in_force(GPU_DEPENDENCIES).filter(|_| request.reads_sources());
        flagless_rules.extend(gpu_dependencies);
        let markers = rules.markers();

        let (parts, later_changes) = rewrites::apply(given.arguments, rewrites);
        changes.extend(later_changes);
        let arguments = self.assemble(added.blocks, parts);
        let arguments = markers::insert(arguments, &markers, request.hip_suffixes, self.platform)?;
        let (arguments, inlined) = response_files::settle(arguments, files, &request, self.platform);
        let clang_version = &|| self.machine.clang_version();
        let code = CodeSettings { settings: self.settings, table: self.table, request: &request, clang_version };
        Ok(Plan {
            links_incrementally: code_settings::is_incremental_link(&arguments, &request, self.settings),
            code_settings: code.effects(&arguments),
            arguments,
            base_dir: self.machine.base_dir(request.uses_launcher).cloned(),
            request,
            targets: targets.in_use(),
            splitting,
            lists_gpu_headers: gpu_dependencies.is_some(),
            flagless_rules,
            variables,
            changes,
            inlined,
            warnings,
        })
    }

    /// One block as the user's arguments shape it, for `--cxxflags`, `--ldflags` and `--cpp_config`.
    pub fn block(self, user: Vec<Argument>, block: Block) -> Result<Vec<OsString>> {
        let (given, request) = Given::gather(user, self, Some(block))?;
        let objects = RdcObjects::default();
        let targets = targets::choose(&given, &request, &objects, self)?;
        let rules = Rules::new(self, &given, &request, &targets.for_rules, &objects);
        let mut arguments = rules.flags(block).arguments;
        if !self.table.is_on(Switch::AppendLast) {
            let rewrites = targets.rewrites(&given, &request, true, self)?;
            let (parts, _) = rewrites::apply(given.arguments, rewrites);
            arguments.extend_from_slice(parts.appended_to(block));
        }
        let args = response_files::args(&arguments);
        Ok(args.map(|(arg, _)| arg.to_owned()).collect())
    }

    /// Puts the rules' blocks, the variables' flags and the user's arguments in their order.
    fn assemble(self, blocks: Vec<(Block, Vec<Argument>)>, mut parts: Parts) -> Vec<Argument> {
        let appends_last = self.table.is_on(Switch::AppendLast);
        let mut before = Vec::new();
        let mut after = Vec::new();
        for (block, flags) in blocks {
            let is_tail = block == Block::Tail;
            let side = if is_tail { &mut after } else { &mut before };
            side.extend(flags);
            if !appends_last {
                side.extend_from_slice(parts.appended_to(block));
            }
        }
        if appends_last {
            after.extend(parts.compile);
            after.extend(parts.link);
        }
        parts.user.splice(..0, before);
        parts.user.extend(after);
        parts.user
    }

    /// Code that is compressed for a runtime which cannot unpack it would fail only when it runs.
    fn check_compression(self, given: &[Argument], request: &Request) -> Result<()> {
        let packs_gpu_code = request.compiles_hip && !request.host_only || request.links && request.rdc;
        let applies = self.platform == Platform::Amd && packs_gpu_code && request.generates_code();
        let Some(source) = self.settings.compresses.as_ref().filter(|_| applies) else {
            return Ok(());
        };
        if given.has(OptionKind::NoCompress) || self.machine.compiler_takes(OptionKind::Compress, given) {
            return Ok(());
        }
        let is_able = |release: &&Layer| flagset::switch_in(release, Switch::CompressesGpuCode);
        let first = RELEASES.iter().find(is_able).map_or("", |first| first.name);
        Err(Error::new(
            format!("{source} asks for compressed GPU code, which this ROCm's compiler or runtime lacks"),
            format!("use ROCm {first} or later, or remove {source}"),
        ))
    }

    fn classify(self, args: impl Into<CommandLine>, origin: Origin) -> Vec<Argument> {
        args::classify(args, self.platform, origin)
    }
}

/// Joins the flags that several rules put after one option.
fn by_place(additions: Vec<(Position, Vec<Argument>)>) -> BTreeMap<Position, Vec<Argument>> {
    let mut joined = BTreeMap::<_, Vec<_>>::new();
    for (place, flags) in additions {
        joined.entry(place).or_default().extend(flags);
    }
    joined
}
