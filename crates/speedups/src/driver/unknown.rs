//! The arguments of listed jobs that have no role, as a flagset would name them.

use base::text;
use itertools::Itertools;
use wrapper::flagset::{ArgForm, ArgReader};

use super::option::{Innermost, LANGUAGE};
use super::{DriverJob, DriverJobs, JobOption, Role, Tool};

#[derive(Clone, Debug)]
pub struct UnknownArgument {
    pub reader: ArgReader,
    pub form: ArgForm,
    pub name: String,
    pub value: String,
    /// The whole option, as a refusal shows it.
    pub shown: String,
}

impl DriverJobs {
    pub fn unknown_arguments(&self) -> Vec<UnknownArgument> {
        let all = self.jobs.iter().flat_map(in_job);
        all.unique_by(|arg| (arg.reader.name(), arg.name.clone())).collect()
    }
}

fn in_job(listed: &DriverJob) -> Vec<UnknownArgument> {
    let mut found = Vec::new();
    let mut options = listed.options().peekable();
    while let Some(option) = options.next() {
        // The arguments for the host's linker are the user's own, and no speed-up depends on them.
        let is_for_host_link = match listed.tool {
            Tool::Assembler | Tool::Other => true,
            Tool::Linker => listed.gpu().is_none(),
            Tool::LinkerWrapper => !listed.links_only_gpu_code() && !option.is_for_device(),
            _ => false,
        };
        // No flagset can add a language.
        if option.role != Role::Unknown || is_for_host_link || option.args[0] == LANGUAGE {
            continue;
        }
        let Innermost { reader, arg } = option.innermost;
        let arg = arg.display().to_string();
        let (form, name, value) = if let Some(end) = arg.find('=') {
            (ArgForm::Joined, &arg[..=end], arg[end + 1..].to_owned())
        } else if let Some(value) = options.next_if(is_bare_value) {
            (ArgForm::Separate, &*arg, value.args[0].display().to_string())
        } else {
            (ArgForm::Flag, &*arg, String::new())
        };
        if name.starts_with('-') {
            found.push(UnknownArgument { reader, form, name: name.into(), value, shown: option.to_string() });
        }
    }
    found
}

fn is_bare_value(option: &JobOption) -> bool {
    option.role == Role::Unknown && !text::starts_with(&option.args[0], "-")
}
