//! Applies random steps to a project. After each, the incremental build must match a clean one by the bare compiler.

mod project;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use super::Sandbox;
use super::servers::Server;
use project::{OBJECTS, Project};

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Cache {
    None,
    Launcher(&'static str),
    InFront(&'static str),
    Script(&'static str),
}

#[derive(Clone, Copy, Debug, Hash)]
pub struct Setup {
    pub tool: &'static str,
    pub cache: Cache,
    pub is_fast: bool,
}

impl Setup {
    pub fn all() -> Vec<Self> {
        let mut caches = vec![Cache::None];
        for name in ["ccache", "sccache"] {
            caches.extend([Cache::Launcher(name), Cache::InFront(name), Cache::Script(name)]);
        }
        let mut setups = Vec::new();
        for cache in caches {
            for tool in ["make", "ninja"] {
                setups.extend([false, true].map(|is_fast| Self { tool, cache, is_fast }));
            }
        }
        setups
    }
}

/// What a build has given: nothing if it has failed, or else the program's kernels, data and GPUs.
type Outcome = Option<Vec<String>>;

struct History {
    sandbox: Sandbox,
    /// The same files, with the real clang and no setting.
    bare: Sandbox,
    clang: String,
    setup: Setup,
    driver: String,
    front: String,
    project: Project,
    /// The checkout that is being built.
    top: &'static str,
    expected: BTreeMap<Project, Outcome>,
    random: u64,
    told: Vec<String>,
}

/// `driver` is the option that chooses the offload driver.
pub fn assert_history_is_right(bare: &Sandbox, setup: Setup, driver: &str, seed: u64, steps: usize) {
    let mut sandbox = bare.with("CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime");
    let mut _server = None;
    let mut program = "ccache".to_owned();
    if let Cache::Launcher("sccache") | Cache::InFront("sccache") | Cache::Script("sccache") = setup.cache {
        let (server, client) = Server::sccache(&sandbox);
        (_server, sandbox) = (Some(server), client.with("HIP_CLANG_LAUNCHER"));
        program = sandbox.expand(sandbox.sccache_program());
    }
    let mut front = String::new();
    match setup.cache {
        Cache::None => {}
        Cache::Launcher(_) => sandbox = sandbox.with_variable("HIP_CLANG_LAUNCHER", program),
        Cache::InFront(_) => front = program,
        Cache::Script(_) => sandbox = sandbox.with_clang_script(&format!("exec {program} $CLANG \"$@\"")),
    }
    // Without a base directory, each path has its own CUID. Half the histories have one, and so share between machines.
    if seed.is_multiple_of(2) {
        sandbox = sandbox.with("HIPSHIM_BASE_DIR=$W");
        // As in a real checkout, this tells the two build directories from each other.
        sandbox.mkdir(".git");
    }
    sandbox = sandbox.with("HIPSHIM_REMOTE=file:$W/team");
    let mut history = History {
        sandbox: sandbox.with(&format!("HIPSHIM_FAST={}", u8::from(setup.is_fast))),
        bare: bare.clone(),
        clang: bare.clang(),
        setup,
        driver: driver.into(),
        front,
        project: Project { targets: "gfx90a", ..Project::default() },
        top: ".",
        expected: BTreeMap::new(),
        random: seed,
        told: vec![format!("{setup:?} {driver}, seed {seed}")],
    };
    history.check();
    assert!(history.expected.values().all(|outcome| outcome.as_ref().is_some_and(|marks| marks.len() > 8)));
    for _ in 0..steps {
        history.take_step();
        history.check();
    }
}

impl History {
    /// Few values are used, so that the project often returns to a state which a cache has seen.
    fn below(&mut self, limit: usize) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.random, self.setup).hash(&mut hasher);
        self.random = hasher.finish();
        self.random % limit as u64
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.below(choices.len()) as usize]
    }

    fn take_step(&mut self) {
        // A typo is corrected together with the next edit.
        self.project.typo = None;
        let step = self.pick(&[
            "source",
            "host source",
            "shared",
            "gpu",
            "gpu",
            "embedded",
            "typo",
            "shadow",
            "flag",
            "options",
            "targets",
            "interrupt",
            "clean",
            "directory",
            "machine",
        ]);
        match step {
            "source" => self.project.source = self.below(3),
            "host source" => self.project.host_source = self.below(3),
            "shared" => self.project.shared = self.below(3),
            "gpu" => self.project.gpu = self.below(3),
            "embedded" => self.project.embedded = self.below(3),
            "typo" => self.project.typo = Some(self.pick(&["src/main.cpp", "include/shared.h", "include/gpu.h"])),
            "shadow" => self.project.shadow = self.below(3).checked_sub(1),
            "flag" => self.project.flag = self.below(3),
            "options" => self.project.options = self.pick(&["", "-g", "-fgpu-rdc", "-O0", "-fgpu-rdc -g"]),
            "targets" => self.project.targets = self.pick(&["gfx90a", "gfx906", "gfx906,gfx90a"]),
            "directory" => self.project.directory = self.below(2),
            "machine" => self.build_on_another_machine(),
            "interrupt" => {
                self.project.shared = self.below(3);
                self.write_files();
                let (delay, signal) = (20 + self.below(200), self.pick(&["INT", "TERM"]));
                self.sandbox.run(&format!("timeout -s {signal} 0.{delay:03} {}", self.build_command()));
            }
            _ => drop(self.sandbox.shell(&format!("rm -f build{0}/*.o build{0}/*.d", self.project.directory))),
        }
        self.told.push(format!("{step}: {:?}", self.project));
    }

    /// A copy of the sources in another path is built with an empty local cache, and with the same remote cache.
    fn build_on_another_machine(&mut self) {
        let home = self.sandbox.clone();
        let settings =
            "HIPSHIM_CACHE_DIR=$W/elsewhere/cache HIPSHIM_BASE_DIR=$W/elsewhere CCACHE_DIR=$W/elsewhere/ccache";
        self.sandbox.shell("rm -rf elsewhere; mkdir -p elsewhere/.git");
        self.sandbox = home.with(settings);
        self.top = "elsewhere";
        self.told.push("on another machine".into());
        self.check();
        self.sandbox = home;
        self.top = ".";
    }

    fn build_command(&self) -> String {
        format!("{} -j2 -C {}/build{}", self.setup.tool, self.top, self.project.directory)
    }

    fn write_files(&self) {
        let project = &self.project;
        let top = PathBuf::from_iter(self.sandbox.path(self.top).components()).display().to_string();
        let hipcc = self.sandbox.shell("command -v hipcc").stdout;
        let mut files = project.files();
        let (name, text) = match self.setup.tool {
            "make" => ("Makefile", project.makefile(&top, &self.front, hipcc.trim(), &self.driver)),
            _ => ("build.ninja", project.ninja_file(&top, &self.front, hipcc.trim(), &self.driver)),
        };
        files.insert(format!("build{}/{name}", project.directory), text);
        for (name, text) in files {
            let name = format!("{}/{name}", self.top);
            if std::fs::read_to_string(self.sandbox.path(&name)).ok().as_ref() != Some(&text) {
                self.sandbox.write(name, text);
            }
        }
        if project.shadow.is_none() && self.sandbox.path("first/gpu.h").exists() {
            self.sandbox.remove("first/gpu.h");
        }
    }

    fn check(&mut self) {
        self.write_files();
        let built = self.sandbox.run(&self.build_command());
        let outcome = built
            .status
            .success()
            .then(|| self.contents(&format!("{}/build{}/app.so", self.top, self.project.directory)));
        if !self.expected.contains_key(&self.project) {
            self.expected.insert(self.project.clone(), self.build_with_bare_compiler());
        }
        let story = self.told.join("\n");
        assert_eq!(outcome, self.expected[&self.project], "{story}\n{}{}", built.stdout, built.stderr);
    }

    fn build_with_bare_compiler(&self) -> Outcome {
        let project = &self.project;
        let clang = format!(
            "{} {} --offload-arch={}",
            self.clang,
            self.driver,
            project.targets.replace(',', " --offload-arch=")
        );
        let mut script =
            format!("cd {}; rm -rf bare; mkdir bare; cp build{}/config.h bare; cd bare\n", self.top, project.directory);
        for (object, source, own) in OBJECTS {
            script += &format!("{clang} {} {own} -c -x hip ../src/{source} -o {object}\n", project.flags(".."));
        }
        let for_rdc = if project.options.contains("-fgpu-rdc") { "--hip-link" } else { "" };
        script += &format!("{clang} {for_rdc} {}\n", project.link_flags());
        let built = self.bare.run(&format!("/bin/sh -ec {}", shell_words::quote(&script)));
        assert!(built.status.success() || built.stderr.contains("typo"), "{script}\n{}", built.stderr);
        built.status.success().then(|| self.contents(&format!("{}/bare/app.so", self.top)))
    }

    /// A kernel's name may have the CUID in it, which is left out.
    fn contents(&self, program: &str) -> Vec<String> {
        let pattern = regex::bytes::Regex::new(r"(?-u)(mark:\w+=\w+;)|\x00(\w+)(?:\.\w+\.\w+)?\.kd\x00").unwrap();
        let bytes = self.sandbox.bytes(program);
        let mut found = vec![self.sandbox.gpus_in(program)];
        for parts in pattern.captures_iter(&bytes) {
            let text = String::from_utf8_lossy(parts.get(1).or(parts.get(2)).unwrap().as_bytes());
            found.push(text.split("__intern").next().unwrap().split("__static").next().unwrap().to_owned());
        }
        found.sort();
        found
    }
}
