//! Gathers all that the user gave: the command line and the two `APPEND` variables. An option means
//! the same wherever it came from.

use std::ffi::OsString;

use super::request::Policy;
use super::{Planner, Request, llvm_options, nvcc, rewrites};
use crate::args::{Argument, Arguments, OptionKind, Origin};
use crate::flagset::{Block, Platform, Switch};
use crate::settings::Variable;
use base::error::{Error, Result};
use base::text;

pub(super) struct Given {
    /// The arguments that apply to this command, in the order in which the compiler will see them.
    pub arguments: Vec<Argument>,
    /// The compile flags of a command that compiles nothing. A link takes its targets from them.
    pub unused_compile_flags: Vec<Argument>,
}

impl Given {
    /// `asked` is a block that is wanted whether or not the arguments call for it.
    pub fn gather(user: Vec<Argument>, planner: Planner, asked: Option<Block>) -> Result<(Self, Request)> {
        check_readable(&user, "the command")?;
        let read = |variable, value: &Option<OsString>| match value {
            Some(value) if asked != Some(Block::CppConfig) => read_variable(variable, value, planner),
            _ => Ok(Vec::new()),
        };
        let compile_flags = read(Variable::CompileAppend, &planner.settings.compile_append)?;
        let link_flags = read(Variable::LinkAppend, &planner.settings.link_append)?;

        let policy = Policy::of(planner);
        let mut request = Request::of(&user, policy, asked);
        let (compile_flags, unused_compile_flags) =
            if request.compiles_source() { (compile_flags, Vec::new()) } else { (Vec::new(), compile_flags) };
        let user_count = user.len();
        let mut arguments = user;
        for (flags, is_for_links) in [(compile_flags, false), (link_flags, true)] {
            if flags.is_empty() || is_for_links && !request.links {
                continue;
            }
            let place =
                if planner.table.is_on(Switch::AppendLast) { arguments.len() } else { arguments.len() - user_count };
            arguments.splice(place..place, flags);
            request = Request::of(&arguments, policy, asked);
        }
        let given = Self { arguments, unused_compile_flags };
        Ok((given, request))
    }

    /// The arguments of some kinds, each with its position.
    pub fn positions(&self, kinds: &[OptionKind]) -> impl Iterator<Item = (usize, &Argument)> {
        let all = self.arguments.iter().enumerate();
        all.filter(|(_, argument)| kinds.contains(&argument.kind))
    }
}

fn read_variable(variable: Variable, value: &OsString, planner: Planner) -> Result<Vec<Argument>> {
    let name = variable.name();
    let Some(args) = text::split_shell_words(value.as_encoded_bytes()) else {
        let cause = format!("{name} has a quote that is not closed");
        return Err(Error::new(cause, "close it, or escape it with \\"));
    };
    let line = planner.machine.read_response_files(args)?;
    let arguments = planner.classify(line, Origin::Variable(name));
    check_readable(&arguments, name)?;
    Ok(match planner.platform {
        Platform::Amd => {
            let joins = llvm_options::rewrites(&arguments, planner);
            nvcc::respell(rewrites::apply_to_list(arguments, joins).0)
        }
        Platform::Nvidia => arguments,
    })
}

fn check_readable(arguments: &[Argument], place: &str) -> Result<()> {
    // Such an option would take the next flag that hipcc adds for its value.
    if let Some(option) = arguments.last().filter(|last| last.lacks_value) {
        let cause = format!("{} ends {place}, but needs a value", option.arg.display());
        return Err(Error::new(cause, "put the value after it"));
    }
    if arguments.has(OptionKind::WindowsQuoting) && arguments.iter().any(|argument| argument.file.is_some()) {
        return Err(Error::new("--rsp-quoting=windows is not supported", "write the response file with POSIX quoting"));
    }
    Ok(())
}
