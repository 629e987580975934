//! Plans a command that is meant for clang itself, as `hipshim launch` gets it. No flag is added.

use super::request::Policy;
use super::{Plan, Request, TargetsInUse, response_files, rewrites, splitting};
use crate::args::{Argument, Arguments, OptionKind};
use crate::error::Result;
use crate::flagset::Platform;
use crate::settings::{Settings, Source};

impl Plan {
    pub fn unchanged(
        arguments: Vec<Argument>,
        settings: &Settings,
        compiler_takes: impl Fn(OptionKind) -> bool,
    ) -> Result<Self> {
        let policy = Policy {
            has_launcher: settings.launcher.is_some(),
            ..Policy::CLANGS
        };
        let request = Request::of(&arguments, policy, None);
        let (splitting, removals) = splitting::choose(&arguments, settings, compiler_takes)?;
        let targets = TargetsInUse {
            names: arguments.named_targets(),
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
