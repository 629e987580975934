//! One option of a listed job, and its role.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::Path;

use super::job::{ACTIONS, FOR_LLVM, RESOURCE_DIRECTORY};
use super::{Role, Tool, roles};
use base::os::string;
use base::text;
use wrapper::args::lookup::{self, OptionRow};
use wrapper::dependencies::is_of_toolchain;
use wrapper::flagset::ArgReader;

pub(super) const LANGUAGE: &str = "-x";
const TARGET_FEATURE: &str = "-target-feature";

const SYSROOT: &str = "-isysroot";
const PLAIN_DIRECTORIES: [&str; 2] = ["-I", "-iquote"];

const FOUND_BY_DRIVER: [&str; 5] =
    ["-internal-isystem", "-internal-externc-isystem", "-idirafter", RESOURCE_DIRECTORY, "-mlink-builtin-bitcode"];

/// An option of a listed job with its value, or one of the job's inputs.
#[derive(Clone, Copy)]
pub struct JobOption<'a> {
    pub role: Role,
    pub args: &'a [OsString],
    pub value: &'a OsStr,
    pub(super) innermost: Innermost<'a>,
}

/// The argument that an option passes on, or else its own name, with the program that reads it in the end.
#[derive(Clone, Copy)]
pub(super) struct Innermost<'a> {
    pub reader: ArgReader,
    pub arg: &'a OsStr,
}

impl<'a> JobOption<'a> {
    /// Reads the option at the start of a job's remaining arguments.
    pub(super) fn first_of(rest: &'a [OsString], tool: Tool) -> Option<Self> {
        let mut option = Self::by_name(rest, tool)?;
        if let Some(for_llvm) = option.passed_on_to_llvm(rest) {
            return Some(for_llvm);
        }
        let name = &option.args[0];
        option.role = if name == LANGUAGE && !roles::LANGUAGES.iter().any(|known| option.value == *known) {
            Role::Unknown
        } else if name == TARGET_FEATURE && tool == Tool::GpuCompiler && !is_known_gpu_feature(option.value) {
            Role::WarnedOfOnGpu
        } else {
            final_role(option.role, option.value)
        };
        Some(option)
    }

    /// The option with the role that its name has, whatever its value is.
    fn by_name(rest: &'a [OsString], tool: Tool) -> Option<Self> {
        let arg = text::bytes(rest.first()?);
        // A compiler has one input, at the end. Any other argument may be the value of an unknown option.
        let is_input = !matches!(arg, [b'-' | b'@', ..]) && (rest.len() == 1 || !tool.is_compiler());
        let otherwise = if is_input { Role::Plumbing } else { Role::Unknown };
        let reading = lookup::read(roles::of_tool(tool), arg, otherwise);
        let args = &rest[..rest.len().min(1 + usize::from(reading.further_args))];
        let value = match args {
            [_, value] => value,
            _ => string::borrowed(&arg[reading.value_start.into()..]),
        };
        let innermost = match reading.kind {
            Role::ForLlvm => Innermost { reader: ArgReader::Llvm, arg: roles::as_llvm_reads(value) },
            Role::ForDevice => Innermost { reader: ArgReader::DeviceDriver, arg: roles::without_triple(value) },
            _ if tool.is_compiler() => Innermost { reader: ArgReader::Compiler, arg: &args[0] },
            _ => Innermost { reader: ArgReader::Linker, arg: &args[0] },
        };
        Some(Self { role: reading.kind, args, value, innermost })
    }

    /// The option without its value.
    pub fn name(&self) -> &'a OsStr {
        match self.args {
            [joined] => string::borrowed(&text::bytes(joined)[..joined.len() - self.value.len()]),
            _ => &self.args[0],
        }
    }

    /// The option much as a user would write it, for a message.
    pub fn as_typed(&self) -> String {
        let is_short = self.name().len() == 2;
        text::strings(self.args).join(if is_short { "" } else { " " })
    }

    /// Whether it adds a directory to those that are searched for headers, other than one that the driver has found.
    pub fn adds_users_directory(&self) -> bool {
        self.role == Role::SearchPath && !self.value.is_empty() && !self.is_found_by_driver() && self.name() != SYSROOT
    }

    /// The same for a directory of system headers that are not the toolchain's.
    pub fn adds_users_system_directory(&self) -> bool {
        let is_of_toolchain = || is_of_toolchain(&Path::new(self.value).join(""));
        self.adds_users_directory() && !PLAIN_DIRECTORIES.iter().any(|name| self.name() == *name) && !is_of_toolchain()
    }

    /// Whether it says what a pass makes.
    pub fn is_action(&self) -> bool {
        ACTIONS.iter().any(|action| self.args == [*action])
    }

    /// The linker wrapper gets `-mllvm` and its value as two arguments, each of which it passes on.
    fn passed_on_to_llvm(&self, rest: &'a [OsString]) -> Option<Self> {
        if self.role != Role::ForDevice || self.innermost.arg != FOR_LLVM {
            return None;
        }
        let next = Self::by_name(&rest[1..], Tool::LinkerWrapper).filter(|next| next.role == Role::ForDevice)?;
        let innermost = Innermost { reader: ArgReader::Llvm, arg: roles::as_llvm_reads(next.innermost.arg) };
        Some(Self { role: role_in(&roles::OF_LLVM, innermost.arg), args: &rest[..2], value: next.value, innermost })
    }

    /// Whether the linker wrapper passes it on to a tool for the GPU.
    pub fn is_for_device(&self) -> bool {
        let by_name = lookup::read(roles::of_tool(Tool::LinkerWrapper), text::bytes(&self.args[0]), Role::Unknown);
        by_name.kind == Role::ForDevice
    }

    /// Whether it names a part of the toolchain that the driver has searched for.
    pub fn is_found_by_driver(&self) -> bool {
        FOUND_BY_DRIVER.iter().any(|name| self.args[0] == *name)
    }
}

impl fmt::Display for JobOption<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        // A recorded command line would fill the screen.
        formatter.write_str(&text::shown(match self.role {
            Role::CommandRecord => &self.args[..1],
            _ => self.args,
        }))
    }
}

/// A `+` or a `-` comes before the feature's name.
fn is_known_gpu_feature(value: &OsStr) -> bool {
    let name = text::bytes(value).get(1..).unwrap_or_default();
    roles::GPU_FEATURES.iter().any(|known| known.as_bytes() == name)
}

/// An option that only passes its value on has the role of that value.
fn final_role(role: Role, value: &OsStr) -> Role {
    match role {
        Role::ForLlvm => role_in(&roles::OF_LLVM, roles::as_llvm_reads(value)),
        Role::ForDevice => match role_in(&roles::OF_DEVICE_TOOLS, roles::without_triple(value)) {
            // The checks of a job's files do not reach one that is named in this way.
            Role::File | Role::BitcodeLibrary | Role::Extension | Role::Plumbing => Role::Unknown,
            role => role,
        },
        role => role,
    }
}

fn role_in(table: &[OptionRow<Role>], arg: &OsStr) -> Role {
    let arg = text::bytes(arg);
    let reading = lookup::read(table, arg, Role::Unknown);
    final_role(reading.kind, string::borrowed(&arg[reading.value_start.into()..]))
}
