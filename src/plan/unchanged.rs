//! Plans a command that is meant for clang itself, as `hipshim launch` gets it. No flag is added.

use super::request::Policy;
use super::{Plan, Request, TargetsInUse, response_files, rewrites, splitting};
use crate::args::{Argument, Arguments, OptionKind};
use crate::error::Result;
use crate::flagset::Platform;
use crate::settings::{Settings, Source};
use crate::text;

impl Plan {
    pub fn unchanged(
        arguments: Vec<Argument>,
        settings: &Settings,
        compiler_acts_on: impl Fn(OptionKind, &[Argument]) -> bool,
    ) -> Result<Self> {
        let policy = Policy {
            has_launcher: settings.launcher.is_some(),
            ..Policy::CLANGS
        };
        let request = Request::of(&arguments, policy, None);
        let (splitting, removals) = splitting::choose(&arguments, settings, compiler_acts_on)?;
        let names = Vec::from_iter(
            arguments
                .of_kinds(OptionKind::TARGETS)
                .flat_map(|option| text::list(option.value())),
        );
        let targets = TargetsInUse {
            names,
            source: Source::Option("the command line"),
            includes_native: false,
        };

        let files = response_files::named_in(&arguments);
        let (arguments, changes) = rewrites::apply_to_list(arguments, removals);
        let (arguments, inlined) =
            response_files::settle(arguments, files, &request, Platform::Amd);
        Ok(Self {
            arguments,
            request,
            targets: Some(targets),
            splitting,
            changes,
            inlined,
            warnings: Vec::new(),
        })
    }
}
