//! Installations whose compilers only record how they were called.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use crate::support::Sandbox;

/// A release, and the versions that its recordings were made with: ROCm's, HIP's patch, clang's, its resource
/// directory's.
pub const RECORDED: [(&str, [&str; 4]); 12] = [
    ("5.0", ["5.0.2", "13601", "14.0.0", "14.0.0"]),
    ("5.1", ["5.1.3", "20532", "14.0.0", "14.0.0"]),
    ("5.2", ["5.2.3", "21153", "14.0.0", "14.0.0"]),
    ("5.3", ["5.3.3", "22062", "15.0.0", "15.0.0"]),
    ("5.4", ["5.4.3", "22804", "15.0.0", "15.0.0"]),
    ("5.5", ["5.5.1", "30202", "16.0.0", "16.0.0"]),
    ("5.6", ["5.6.1", "31062", "16.0.0", "16.0.0"]),
    ("5.7", ["5.7.1", "31921", "17.0.0", "17.0.0"]),
    ("6.0", ["6.0.2", "32831", "17.0.0", "17.0.0"]),
    ("6.2", ["6.2.4", "41134", "18.0.0git", "18"]),
    ("7.0", ["7.0.2", "51831", "20.0.0git", "20"]),
    ("7.1", ["7.1.1", "52802", "20.0.0git", "20"]),
];

fn versions(release: &str) -> [&'static str; 4] {
    RECORDED.iter().find(|(name, _)| *name == release).map_or(["9.9.9", "1", "20.0.0git", "20"], |entry| entry.1)
}

pub fn is_before(release: &str, bound: (u32, u32)) -> bool {
    let (major, minor) = release.split_once('.').unwrap();
    (major.parse().unwrap(), minor.parse().unwrap()) < bound
}

impl Sandbox {
    /// AMD's layout of a release in `rocm`, named by `ROCM_PATH`, with the stock profile and a CUDA in `cuda`.
    pub fn mock(release: &str) -> Self {
        let sandbox = Self::new();
        sandbox.add_rocm("rocm", release);
        sandbox.add_recorder("cuda/bin/nvcc", "Cuda compilation tools");
        sandbox.with(
            "ROCM_PATH=$W/rocm HIPSHIM_PROFILE=stock MOCK_LOG=$W/log PATH=$W/bin HIPSHIM_KFD_TOPOLOGY=$W/no-driver",
        )
    }

    /// A mock ROCm that also has programs of AMD's, which must never run.
    pub fn mock_with_amds_programs(release: &str) -> Self {
        let sandbox = Self::mock(release).with("HIPSHIM_PROFILE PATH=/usr/bin:/bin");
        let bin = if release == "5.1" { "rocm/hip/bin" } else { "rocm/bin" };
        for name in ["hipcc", "hipcc.pl", "hipcc.bin", "hipconfig", "hipcc_cmake_linker_helper"] {
            sandbox.script(format!("{bin}/{name}"), "exit 99");
        }
        sandbox
    }

    pub fn add_rocm(&self, root: &str, release: &str) {
        let llvm = format!("{root}/{}", if is_before(release, (6, 0)) { "llvm" } else { "lib/llvm" });
        self.add_hip(&format!("{root}{}", if is_before(release, (5, 2)) { "/hip" } else { "" }), release);
        self.add_llvm(&llvm, release);
        self.write(format!("{root}/amdgcn/bitcode/ocml.bc"), "");
        let enumerator = "echo >>\"$W/enumerated\"; for gpu in ${MOCK_GPUS-gfx000 gfx90a}; do echo $gpu; done";
        self.script(format!("{root}/bin/rocm_agent_enumerator"), enumerator);
        for driver in ["amdclang", "amdclang++"] {
            self.link(&format!("{root}/bin/{driver}"), &format!("$W/{llvm}/bin/{driver}"));
        }
        if is_before(release, (6, 0)) {
            for part in ["hip/include", "hip/lib", "hsa/include", "include", "lib"] {
                self.mkdir(format!("{root}/{part}"));
            }
        } else {
            self.link(&format!("{root}/llvm"), "lib/llvm");
        }
    }

    pub fn add_hip(&self, root: &str, release: &str) {
        let (major, minor) = release.split_once('.').unwrap();
        let fields = [("MAJOR", major), ("MINOR", minor), ("PATCH", versions(release)[1]), ("GITHASH", "0a1b2c3d")];
        let place = if is_before(release, (5, 7)) { "bin/.hipVersion" } else { "share/hip/version" };
        self.write(
            format!("{root}/{place}"),
            fields.map(|(key, value)| format!("HIP_VERSION_{key}={value}\n")).concat(),
        );
        self.write(format!("{root}/lib/libamdhip64.so"), "");
        self.write(format!("{root}/include/hip/hip_runtime.h"), "");
    }

    pub fn add_llvm(&self, llvm: &str, release: &str) {
        let [rocm, _, clang, resources] = versions(release);
        self.write(format!("{llvm}/lib/clang/{resources}/include/stddef.h"), "");
        let banner = format!(
            "AMD clang version {clang} (mock roc-{rocm})\nTarget: x86_64-unknown-linux-gnu\nThread model: posix\nInstalledDir: $W/{llvm}/bin"
        );
        for driver in ["clang", "clang++", "amdclang", "amdclang++"] {
            self.add_recorder(&format!("{llvm}/bin/{driver}"), &banner);
        }
    }

    pub fn add_recorder(&self, path: &str, banner: &str) {
        let record = r#"[ "$*" = --version ] || printf '%s\0' "$0" "$@" >"$MOCK_LOG""#;
        let banner = format!("for word; do [ \"$word\" != --version ] || echo {}; done", shell_words::quote(banner));
        self.script(path, &format!("{record}\n{banner}\nexit \"${{MOCK_EXIT:-0}}\""));
    }

    /// The last recorded call, program first, which is then forgotten.
    pub fn take_call(&self) -> Option<Vec<OsString>> {
        let log = std::fs::read(self.path("log")).ok()?;
        self.remove("log");
        Some(log[..log.len() - 1].split(|&byte| byte == 0).map(|word| OsString::from_vec(word.into())).collect())
    }

    /// The whole command that a line leads to, with blanks between its arguments.
    #[track_caller]
    pub fn call(&self, line: &str) -> String {
        self.ok(line);
        self.shorten(self.take_call().expect("no compiler ran").join(" ".as_ref()).as_encoded_bytes())
    }

    /// The same without the compiler.
    #[track_caller]
    pub fn flags(&self, line: &str) -> String {
        self.call(line).split_once(" -").map_or(String::new(), |(_, rest)| format!("-{rest}"))
    }

    #[track_caller]
    pub fn compiler(&self, line: &str) -> String {
        self.call(line).split(" -").next().unwrap().to_owned()
    }
}
