//! One run of a program, as data.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use rustix::process::{Resource, getrlimit};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Job {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    /// Changes to this process's environment. A variable without a value is removed.
    pub variables: Vec<(&'static str, Option<OsString>)>,
    /// The working directory, which is empty for this process's own.
    pub directory: PathBuf,
    pub memory_file: Option<MemoryFile>,
}

/// A small file that the program inherits as an open descriptor, so that nothing is left on disk.
#[derive(Clone, Debug, PartialEq)]
pub struct MemoryFile {
    pub(super) descriptor: i32,
    pub contents: Vec<u8>,
}

impl Job {
    pub fn new(program: impl Into<PathBuf>, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { program: program.into(), arguments: arguments.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// A job with no arguments yet.
    pub fn bare(program: impl Into<PathBuf>) -> Self {
        Self::new(program, [""; 0])
    }

    /// The same program in the same environment, with other arguments.
    pub fn with_arguments(&self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        let mut job = self.clone();
        job.arguments = args.into_iter().map(Into::into).collect();
        job
    }

    pub fn add_arguments(&mut self, args: impl IntoIterator<Item = impl Into<OsString>>) {
        self.arguments.extend(args.into_iter().map(Into::into));
    }

    /// Adds an `@FILE` for a file in memory.
    pub fn with_response_file(mut self, contents: Vec<u8>) -> Self {
        let path = self.memory_file.insert(MemoryFile::new(contents)).path();
        self.add_arguments([format!("@{}", path.display())]);
        self
    }

    pub fn with_variable(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.add_variable(name, value);
        self
    }

    pub fn add_variable(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.variables.push((name, Some(value.into())));
    }

    pub fn has(&self, arg: &str) -> bool {
        self.arguments.iter().any(|argument| argument == arg)
    }

    /// The argument after the last use of an option.
    pub fn value_after(&self, option: &str) -> Option<&OsStr> {
        Some(&self.arguments.windows(2).rfind(|pair| pair[0] == option)?[1])
    }

    /// The rest of each argument that starts with `option`.
    pub fn joined_values<'a>(&'a self, option: &'a str) -> impl Iterator<Item = &'a OsStr> {
        let args = self.arguments.iter().map(|arg| arg.as_encoded_bytes());
        args.filter_map(|arg| arg.strip_prefix(option.as_bytes())).map(super::string::borrowed)
    }

    /// Changes the argument after an option. If the option is missing, it is added before the last argument,
    /// which for a compiler is its source.
    pub fn set_value(&mut self, option: &str, value: impl Into<OsString>) {
        let args = &mut self.arguments;
        let last = args.len().saturating_sub(1);
        match args[..last].iter().rposition(|arg| arg == option) {
            Some(place) => args[place + 1] = value.into(),
            None => drop(args.splice(last..last, [option.into(), value.into()])),
        }
    }

    /// The program, then its arguments.
    pub fn args(&self) -> impl Iterator<Item = &OsStr> {
        let arguments = self.arguments.iter().map(OsString::as_os_str);
        std::iter::once(self.program.as_os_str()).chain(arguments)
    }
}

impl MemoryFile {
    /// Descriptors from here on are clear of those that this process opens for itself.
    const FIRST_DESCRIPTOR: u64 = 200;

    /// Chooses a descriptor that the caller has not passed down. The file is made when a job starts.
    pub fn new(contents: Vec<u8>) -> Self {
        // SAFETY: F_GETFD touches no memory.
        let is_open = |descriptor| unsafe { libc::fcntl(descriptor, libc::F_GETFD) } >= 0;
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let mut descriptor = Self::FIRST_DESCRIPTOR.min(limit / 4 * 3) as i32;
        while is_open(descriptor) {
            descriptor += 1;
        }
        Self { descriptor, contents }
    }

    /// The name by which the program can open it.
    pub fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.descriptor).into()
    }
}
