//! A temporary directory with an environment of its own, in which commands are written as one line.
//!
//! All its methods are in this folder. This file runs commands and handles files. The others fill it for one kind of
//! test: `mock` with a ROCm that records its calls, `listings` with a clang that lists recorded jobs, and `real` with
//! sources for the machine's own clang.

pub mod listings;
pub mod mock;
pub mod real;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, RwLock};

/// A child forked while another test writes a program would hold it open, and its exec would fail with ETXTBSY.
static WRITING_A_PROGRAM: RwLock<()> = RwLock::new(());

/// The one variable that commands inherit. `scripts/test` says why.
const TUNING: &str = "GLIBC_TUNABLES";

pub fn spawn(command: &mut Command) -> Child {
    let _no_writer = WRITING_A_PROGRAM.read().unwrap();
    command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}; scripts/test installs it"))
}

/// The directory of our three programs.
pub fn built() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_hipcc")).parent().unwrap()
}

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Where the scripts put the programs that Debian 12 lacks.
pub fn tools() -> PathBuf {
    let home = || Path::new(&std::env::var_os("HOME").unwrap()).join(".cache");
    std::env::var_os("XDG_CACHE_HOME").map_or_else(home, PathBuf::from).join("hipshim-tests")
}

#[derive(Clone)]
pub struct Sandbox {
    _keep: Arc<tempfile::TempDir>,
    pub root: PathBuf,
    variables: BTreeMap<String, OsString>,
    /// Arguments before every command, such as a bubblewrap call.
    entry: Vec<OsString>,
    is_another_root: bool,
}

pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// The machine's own programs after ours on PATH, and no GPU.
    pub fn new() -> Self {
        // A path of one length on every machine keeps the columns of the snapshots in place.
        let directory = tempfile::tempdir_in("/tmp").unwrap();
        let root = directory.path().canonicalize().unwrap();
        let mut sandbox = Self {
            _keep: Arc::new(directory),
            root,
            variables: BTreeMap::new(),
            entry: Vec::new(),
            is_another_root: false,
        };
        sandbox.variables.extend(std::env::var_os(TUNING).map(|value| (TUNING.into(), value)));
        sandbox.mkdir("tmp");
        sandbox.mkdir("topology");
        sandbox.with(
            "PATH=$BUILT:/usr/bin:/bin HOME=$W TMPDIR=$W/tmp HIPSHIM_KFD_TOPOLOGY=$W/topology \
             HIPSHIM_POOL=$W/.pool",
        )
    }

    /// `$W` is the sandbox, `$BUILT` our programs' directory, `$TOOLS` the scripts' downloads, `$SRC` the checkout.
    pub fn expand(&self, text: &str) -> String {
        let places = [("$W", &*self.root), ("$BUILT", built()), ("$TOOLS", &tools()), ("$SRC", checkout())];
        places.iter().fold(text.to_owned(), |text, (name, path)| text.replace(name, path.to_str().unwrap()))
    }

    fn words(&self, line: &str) -> Vec<String> {
        shell_words::split(line).unwrap().iter().map(|word| self.expand(word)).collect()
    }

    /// The same directory with more variables. A name without `=` is unset.
    pub fn with(&self, assignments: &str) -> Self {
        let mut changed = self.clone();
        for assignment in self.words(assignments) {
            match assignment.split_once('=') {
                Some((name, value)) => changed.variables.insert(name.into(), value.into()),
                None => changed.variables.remove(&assignment),
            };
        }
        changed
    }

    pub fn with_variable(&self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut changed = self.clone();
        changed.variables.insert(name.into(), value.as_ref().into());
        changed
    }

    pub fn entered_through(&self, line: &str) -> Self {
        Self { entry: self.words(line).into_iter().map(OsString::from).collect(), ..self.clone() }
    }

    /// Commands run with `root` as their `/`, and find our programs on PATH.
    pub fn inside(&self, root: &str) -> Self {
        let mounts = "--dev /dev --proc /proc --tmpfs /tmp --bind $W $W --ro-bind $BUILT /mnt \
                      --ro-bind $TOOLS/venv/bin /media";
        let entered =
            self.entered_through(&format!("/usr/bin/bwrap --die-with-parent --ro-bind {root} / {mounts} --chdir $W"));
        Self { is_another_root: true, ..entered.with("PATH=/mnt:/usr/bin") }
    }

    pub fn sccache_program(&self) -> &'static str {
        if self.is_another_root { "/media/sccache" } else { "$TOOLS/venv/bin/sccache" }
    }

    /// The same directory and variables, on this machine's own root.
    pub fn outside(&self) -> Self {
        Self { entry: Vec::new(), is_another_root: false, ..self.with("PATH=$BUILT:/usr/bin:/bin") }
    }

    /// Inside another root, puts a directory in the place of one of its own.
    pub fn mounting(&self, directory: &str, place: &str) -> Self {
        let mut changed = self.clone();
        changed.entry.extend(["--bind", &self.expand(directory), place].map(OsString::from));
        changed
    }

    pub fn hiding(&self, place: &str) -> Self {
        self.mkdir("empty");
        self.mounting("$W/empty", place)
    }

    /// A line is split as a shell would split it, and may start with `NAME=value`.
    pub fn command(&self, line: &str) -> Command {
        let words = self.words(line);
        let assignments = words.iter().map_while(|word| word.split_once('=').filter(|(name, _)| !name.contains('/')));
        let assignments: Vec<_> = assignments.collect();
        let mut words: Vec<OsString> = words[assignments.len()..].iter().map(OsString::from).collect();
        if !self.is_another_root && ["hipcc", "hipconfig", "hipshim"].iter().any(|own| words[0] == *own) {
            words[0] = built().join(&words[0]).into();
        }
        words.splice(..0, self.entry.clone());
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).env_clear().envs(&self.variables).envs(assignments).current_dir(&self.root);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        self.finish(&mut self.command(line))
    }

    /// The sandbox's path comes back as `$W`.
    pub fn finish(&self, command: &mut Command) -> Outcome {
        let output = spawn(command).wait_with_output().unwrap();
        Outcome { status: output.status, stdout: self.shorten(&output.stdout), stderr: self.shorten(&output.stderr) }
    }

    pub fn shorten(&self, bytes: &[u8]) -> String {
        String::from_utf8_lossy(bytes).replace(self.root.to_str().unwrap(), "$W")
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Outcome {
        let outcome = self.run(line);
        assert!(outcome.status.success(), "{line}\n{}\n{}{}", outcome.status, outcome.stdout, outcome.stderr);
        outcome
    }

    /// Standard output of a command that succeeds and says nothing on standard error.
    #[track_caller]
    pub fn quiet(&self, line: &str) -> String {
        let outcome = self.ok(line);
        assert_eq!(outcome.stderr, "", "{line}");
        outcome.stdout
    }

    /// The system calls, of strace's `kinds`, that one of our programs makes before it execs.
    /// Those of the dynamic loader do not count, since release files are static.
    #[track_caller]
    pub fn calls_before_exec(&self, kinds: &str, line: &str) -> Vec<String> {
        self.entered_through(&format!("/usr/bin/strace -o trace -e trace={kinds}")).ok(line);
        self.text("trace")
            .lines()
            .skip_while(|call| !call.contains("/proc/self/exe"))
            .take_while(|call| !call.starts_with("execve"))
            .map(str::to_owned)
            .collect()
    }

    /// Runs a script with `sh -e`.
    #[track_caller]
    pub fn shell(&self, script: &str) -> Outcome {
        self.ok(&format!("/bin/sh -ec {}", shell_words::quote(script)))
    }

    /// Asserts that a command gives one error, with a remedy and each of `parts`, and nothing else.
    #[track_caller]
    pub fn refused(&self, line: &str, parts: &[&str]) {
        let outcome = self.run(line);
        assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(1), ""), "{line}\n{}", outcome.stderr);
        assert_eq!(outcome.stderr.matches(": error: ").count(), 1, "{}", outcome.stderr);
        crate::support::assert_parts(&outcome.stderr, &[parts, &["remedy: "]].concat(), &["panicked"]);
    }

    /// Each command with all that it prints, as a terminal would show them.
    pub fn transcript(&self, lines: &[&str]) -> String {
        let entry = |line: &&str| {
            let Outcome { status, stdout, stderr } = self.run(line);
            let status = if status.success() { String::new() } else { format!("[{status}]\n") };
            format!("$ {line}\n{stdout}{stderr}{status}")
        };
        let text = lines.iter().map(entry).collect::<Vec<_>>().join("\n");
        text.replace(built().to_str().unwrap(), "$BUILT")
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    pub fn mkdir(&self, name: impl AsRef<Path>) {
        fs::create_dir_all(self.path(name)).unwrap();
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        self.mkdir(self.path(&name).parent().unwrap());
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn program(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let _no_fork = WRITING_A_PROGRAM.write().unwrap();
        self.write(&name, contents);
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn script(&self, name: impl AsRef<Path>, body: &str) {
        self.program(name, format!("#!/bin/sh\n{}\n", self.expand(body)));
    }

    /// Puts copies of `hipcc` and `hipconfig` in a directory.
    pub fn install(&self, directory: &str) {
        for name in ["hipcc", "hipconfig"] {
            self.program(format!("{directory}/{name}"), fs::read(built().join(name)).unwrap());
        }
    }

    pub fn link(&self, name: &str, target: &str) {
        self.mkdir(self.path(name).parent().unwrap());
        std::os::unix::fs::symlink(self.expand(target), self.path(name)).unwrap();
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).or_else(|_| fs::remove_dir_all(self.path(name))).unwrap();
    }

    #[track_caller]
    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    #[track_caller]
    pub fn text(&self, name: &str) -> String {
        self.shorten(&self.bytes(name))
    }

    /// Every path below a directory, with its type, size and link target.
    pub fn listing(&self, directory: &str) -> String {
        let found =
            self.ok(&format!("/usr/bin/find {} -mindepth 1 -printf '%P %y %s %l\\n'", shell_words::quote(directory)));
        let mut lines: Vec<_> = found.stdout.lines().collect();
        lines.sort_unstable();
        lines.join("\n")
    }
}
