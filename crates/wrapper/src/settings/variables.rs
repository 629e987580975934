//! Every variable that hipshim reads. The code, `hipcc --hipcc-help`, the config file's keys and
//! `docs/settings.md` all come from this table.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use crate::settings::{Chosen, Source};
use base::os::{env, string};
use base::text;

#[derive(Clone, Copy, PartialEq)]
pub enum ValueType {
    Text,
    Path,
    /// A path that need not exist, since hipshim makes it.
    NewPath,
    /// A name, or a path if it has a `/` or ends in `.toml`.
    NameOrPath,
    List,
    /// A number, a keyword such as `auto`, or a Boolean.
    Level,
    /// On or off.
    Switch,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    /// It is one of the settings.
    User,
    /// Only hipcc sets it, for the programs that it starts.
    Hipcc,
    /// It belongs to another program, and hipshim only takes it into account.
    Foreign,
}

pub struct Description {
    pub name: &'static str,
    /// The key that sets the same in the config file.
    pub key: Option<&'static str>,
    pub value_type: ValueType,
    pub owner: Owner,
    pub help: &'static str,
}

macro_rules! variables {
    ($($variant:ident: $name:literal $(or $key:literal)?, $type:ident, $owner:ident, $help:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Variable {
            $($variant,)*
        }

        impl Variable {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub const fn describe(self) -> Description {
                match self {
                    $(Self::$variant => Description {
                        name: $name,
                        key: [$(Some($key),)? None][0],
                        value_type: ValueType::$type,
                        owner: Owner::$owner,
                        help: $help,
                    },)*
                }
            }
        }
    };
}

variables! {
    RocmPath: "ROCM_PATH" or "rocm_path", Path, User,
        "ROCm's directory. If it names a hipshim prefix, the ROCm behind that prefix is used";
    HipPath: "HIP_PATH" or "hip_path", Path, User,
        "HIP's directory, if it is not under ROCM_PATH";
    ClangPath: "HIP_CLANG_PATH" or "clang_path", Path, User,
        "The directory of amdclang++ or clang++";
    DeviceLibPath: "DEVICE_LIB_PATH" or "device_lib_path", Path, User,
        "The directory of the device libraries";
    HipDeviceLibPath: "HIP_DEVICE_LIB_PATH", Path, User,
        "The directory of the device libraries; clang itself reads this variable";
    HipLibPath: "HIP_LIB_PATH", Path, User,
        "The directory of the HIP runtime library";
    HsaPath: "HSA_PATH", Path, User,
        "The HSA runtime's root, up to ROCm 5.4";
    RocclrHome: "HIP_ROCCLR_HOME", Path, User,
        "The root of HIP's headers and runtime, up to ROCm 6.1";
    RocminfoPath: "ROCMINFO_PATH", Path, User,
        "The root that has rocm_agent_enumerator, as Spack sets it";
    Platform: "HIP_PLATFORM", Text, User,
        "amd or nvidia";
    CudaPath: "CUDA_PATH", Path, User,
        "The CUDA toolkit, for the nvidia platform";
    ReportedCompiler: "HIP_COMPILER", Text, User,
        "What hipconfig --compiler prints, up to ROCm 6.1";
    ReportedRuntime: "HIP_RUNTIME", Text, User,
        "What hipconfig --runtime prints, up to ROCm 6.1";

    Targets: "HCC_AMDGPU_TARGET" or "targets", List, User,
        "GPUs to build for when the command names none";
    TargetList: "ROCM_TARGET_LST", Path, User,
        "A file that lists this machine's GPUs";
    GpuOverride: "HSA_OVERRIDE_GFX_VERSION", Text, User,
        "Treat this machine's GPUs as this version, such as 10.3.0; with the suffix _N, only node N";
    DisableStrict: "HSA_DISABLE_GFX12_STRICT", Text, User,
        "0 makes the first revision of gfx1250 count as gfx1250-strict";
    Xnack: "HSA_XNACK", Text, User,
        "1 makes the driver's GPUs count as xnack+, for inspect and doctor";

    CompileAppend: "HIPCC_COMPILE_FLAGS_APPEND", Text, User,
        "Flags to add to every compile";
    LinkAppend: "HIPCC_LINK_FLAGS_APPEND", Text, User,
        "Flags to add to every link";
    CxxAsHip: "HIP_COMPILE_CXX_AS_HIP", Text, User,
        "0 compiles .cpp files as plain C++, and not as HIP";
    HccCompat: "HIP_CLANG_HCC_COMPAT_MODE", Text, User,
        "1 turns hcc compatibility on; 0 also leaves out the macro that the default profile defines";
    Launcher: "HIP_CLANG_LAUNCHER" or "launcher", NameOrPath, User,
        "A program to put before the compiler, such as ccache; or none";
    Verbose: "HIPCC_VERBOSE", Text, User,
        "What to print: a sum of 1 (the command), 2 (the paths) and 4 (the arguments)";

    Profile: "HIPSHIM_PROFILE" or "profile", Text, User,
        "Which flags to add to AMD's: compat (the default), stock or tensile";
    Flagset: "HIPSHIM_FLAGSET" or "flagset", NameOrPath, User,
        "A ROCm release whose flags to use, such as 6.1, or a site's flagset file";
    Disable: "HIPSHIM_DISABLE" or "disable", List, User,
        "Names of rules to leave out";
    DeviceOpt: "HIPSHIM_DEVICE_OPT" or "device_opt", Level, User,
        "1, 2, 3, s, z or g: the optimisation level for GPU code in -O0 builds";
    OutlinePrintf: "HIPSHIM_OUTLINE_PRINTF" or "outline_printf", Switch, User,
        "1 makes GPU code call printf and assert, and not inline them; HIPSHIM_DEVICE_OPT implies it";
    IncrementalLink: "HIPSHIM_INCREMENTAL_LINK" or "incremental_link", Switch, User,
        "1 builds -fgpu-rdc code with ThinLTO, so that a link generates code only for the files that changed";
    Fast: "HIPSHIM_FAST" or "fast", Switch, User,
        "1 turns on all speed-ups; HIPSHIM_JOBS, HIPSHIM_PCH and HIPSHIM_REUSE override it";
    Jobs: "HIPSHIM_JOBS" or "jobs", Level, User,
        "auto, or a number: compile for the host and each GPU in parallel, with that many jobs";
    SkipEmpty: "HIPSHIM_SKIP_EMPTY" or "skip_empty", Switch, User,
        "0 runs GPU jobs even for a file with no GPU code";
    Pch: "HIPSHIM_PCH" or "pch", Switch, User,
        "1 precompiles the toolchain's headers at the top of each source";
    Reuse: "HIPSHIM_REUSE" or "reuse", Switch, User,
        "1 caches generated code and GPU links, so that unchanged code is not generated again";
    Memory: "HIPSHIM_MEMORY" or "memory", Level, User,
        "The memory that parallel jobs may use together: auto (the default), a size such as 16G, or off";
    Stats: "HIPSHIM_STATS" or "stats", NewPath, User,
        "A file to which each job adds a line, for hipshim stats";
    Compress: "HIPSHIM_COMPRESS" or "compress", Switch, User,
        "1 compresses GPU code";
    CacheDirectory: "HIPSHIM_CACHE_DIR" or "cache_dir", NewPath, User,
        "The directory of hipshim's cache; default ~/.cache/hipshim";
    CacheSize: "HIPSHIM_CACHE_SIZE" or "cache_size", Level, User,
        "The size limit of hipshim's cache; default 2G";
    BaseDir: "HIPSHIM_BASE_DIR" or "base_dir", NewPath, User,
        "Absolute paths under this directory are passed as relative ones, so that checkouts share results";
    Remote: "HIPSHIM_REMOTE" or "remote", Text, User,
        "A shared cache of generated code for reuse, written as ccache's remote_storage; or none";
    RemoteReadOnly: "HIPSHIM_REMOTE_READ_ONLY" or "remote_read_only", Switch, User,
        "1 reads from the remote cache, and never writes to it";
    Pool: "HIPSHIM_POOL", NewPath, User,
        "The lock file through which builds share the CPU's cores; default /dev/shm/hipshim-pool-UID";
    Gcc: "HIPSHIM_GCC" or "gcc", NameOrPath, User,
        "The GCC whose C++ library is used: a g++, or its prefix";
    Rpath: "HIPSHIM_RPATH" or "rpath", Switch, User,
        "1 adds a run path, so that programs find this ROCm's runtime without LD_LIBRARY_PATH";
    Config: "HIPSHIM_CONFIG", Path, User,
        "The config file; default etc/hipshim.toml beside hipcc's bin";
    Topology: "HIPSHIM_KFD_TOPOLOGY", Text, User,
        "The directory in which the kernel driver lists the GPUs";
    Log: "HIPSHIM_LOG", Text, User,
        "An env_logger filter, such as debug";
    Depth: "HIPSHIM_DEPTH", Text, Hipcc,
        "Set by hipcc, to notice a compiler that leads back to it";
    InSlot: "HIPSHIM_IN_SLOT", Text, Hipcc,
        "Set by hipcc for its jobs, so that one which is hipshim takes no second slot";
    OnMiss: "HIPSHIM_ON_MISS", Text, Hipcc,
        "Set by hipcc, when ccache is to start it in front of the compiler";
    StandsInFor: "HIPSHIM_STANDS_IN_FOR", Path, Hipcc,
        "Set by hipcc, when a cache is to reach this compiler through it";
    Notes: "HIPSHIM_NOTES", Text, Hipcc,
        "Set by hipcc, for the file in which a job reports its hits and misses";

    SearchPath: "PATH", Text, Foreign, "To find ROCm, nvcc and the launcher";
    TemporaryDirectory: "TMPDIR", Text, Foreign, "For temporary files";
    MakeFlags: "MAKEFLAGS", Text, Foreign, "To share the build's limit on jobs";
    Home: "HOME", Text, Foreign, "To find the cache directory";
    UserCaches: "XDG_CACHE_HOME", Text, Foreign, "To find the cache directory";
    BundlerCompresses: "OFFLOAD_BUNDLER_COMPRESS", Text, Foreign, "To know what a cache can read";
    CcachePrefix: "CCACHE_PREFIX", Text, Foreign, "To keep your own value";
    CcachePreprocessorPrefix: "CCACHE_PREFIX_CPP", Text, Foreign, "To keep your own value";
    RocmHome: "ROCM_HOME", Path, Foreign, "PyTorch's name for the root, which a prefix sets";
    VirtualEnv: "VIRTUAL_ENV", Text, Foreign, "To find ROCm";
    CondaPrefix: "CONDA_PREFIX", Text, Foreign, "To find ROCm";
    SpackWrappers: "SPACK_COMPILER_WRAPPER_PATH", Text, Foreign, "To avoid Spack's wrappers";
    CcacheDisable: "CCACHE_DISABLE", Text, Foreign, "To notice a ccache in front";
    CcacheStderr: "UNCACHED_ERR_FD", Text, Foreign, "To notice a ccache in front that is older than 4.7";
    ShellsProgram: "_", Text, Foreign, "To find the ccache in front";
    LogsHeaders: "CC_PRINT_HEADERS", Text, Foreign, "To leave your own log of headers alone";
    HeaderLogFormat: "CC_PRINT_HEADERS_FORMAT", Text, Foreign, "To leave your own log of headers alone";
    IncludePath: "CPATH", Text, Foreign, "For doctor's checks";
    CxxIncludePath: "CPLUS_INCLUDE_PATH", Text, Foreign, "To keep the order of the headers";
    LibraryPath: "LIBRARY_PATH", Text, Foreign, "For doctor's checks";
    LoadersPath: "LD_LIBRARY_PATH", Text, Foreign, "To know the compiler's libraries";
    Preloaded: "LD_PRELOAD", Text, Foreign, "To know the compiler's libraries";
    GccPrefix: "GCC_EXEC_PREFIX", Text, Foreign, "To know when a g++ must be asked for its files";
    CcacheDirectory: "CCACHE_DIR", Text, Foreign, "For doctor's checks";
    SccacheDirectory: "SCCACHE_DIR", Text, Foreign, "For doctor's checks";
    ClangEdits: "CCC_OVERRIDE_OPTIONS", Text, Foreign, "To keep your own value when caching";
    CcacheBaseDir: "CCACHE_BASEDIR", Text, Foreign, "To share objects between checkouts";
    CcacheCompilerCheck: "CCACHE_COMPILERCHECK", Text, Foreign, "To check the real clang likewise";
    CcacheExtraFiles: "CCACHE_EXTRAFILES", Text, Foreign, "To keep your own value";
    SccacheExtraFiles: "SCCACHE_EXTRAFILES", Text, Foreign, "To keep your own value";
    SccacheConfig: "SCCACHE_CONF", Text, Foreign, "To see whether sccache distributes compiles";
    UserConfigs: "XDG_CONFIG_HOME", Text, Foreign, "To find sccache's config file";
    SccacheRecache: "SCCACHE_RECACHE", Text, Foreign, "To keep sccache from answering a query";
    SccacheKey: "SCCACHE_C_CUSTOM_CACHE_BUSTER", Text, Foreign, "To keep your own value";
}

impl Variable {
    pub const fn name(self) -> &'static str {
        self.describe().name
    }

    /// Those that the config file can set.
    pub fn with_keys() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|variable| variable.describe().key.is_some())
    }

    pub fn named(name: impl AsRef<OsStr>) -> Option<Self> {
        Self::ALL.iter().copied().find(|known| name.as_ref() == known.name())
    }

    /// The value without stray blanks around it. An empty variable counts as unset.
    pub fn get(self) -> Option<OsString> {
        tidy(env::variable(self.name())?)
    }

    pub fn is_set(self) -> bool {
        self.get().is_some()
    }

    pub fn chosen(self) -> Option<Chosen<OsString>> {
        self.get().map(|value| self.set_to(value))
    }

    /// A value that comes from this variable.
    pub fn set_to<T>(self, value: T) -> Chosen<T> {
        Chosen::new(value, self.source())
    }

    pub fn source(self) -> Source {
        Source::Variable(self.name())
    }

    pub fn text(self) -> Option<String> {
        self.get().map(|value| value.to_string_lossy().into_owned())
    }

    /// The name and the value of the variable `NAME_NODE`, or else of this one.
    pub fn for_node(self, node: &str) -> Option<(String, String)> {
        let names = [format!("{}_{node}", self.name()), self.name().to_owned()];
        names.into_iter().find_map(|name| {
            let value = tidy(env::variable(&name)?)?;
            Some((name, value.to_string_lossy().into_owned()))
        })
    }

    /// How many hipcc runs have led to the compiler, this one included.
    pub fn next_depth() -> u32 {
        let depth = Self::Depth.text().and_then(|depth| depth.parse().ok());
        depth.unwrap_or(0u32).saturating_add(1)
    }

    pub fn path(self) -> Option<PathBuf> {
        self.get().map(PathBuf::from)
    }

    /// The directories of a variable such as `PATH`.
    pub fn paths(self) -> Vec<PathBuf> {
        let list = self.get().unwrap_or_default();
        std::env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect()
    }
}

fn tidy(value: OsString) -> Option<OsString> {
    let trimmed = text::without_bom(value.as_encoded_bytes()).trim_ascii();
    (!trimmed.is_empty()).then(|| string::owned(trimmed))
}

#[cfg(test)]
mod tests {
    use super::{Owner, Variable};

    #[test]
    fn the_manuals_table_is_current() {
        const HEADER: &str = "| Variable | Config key | Meaning |\n|---|---|---|\n";
        let (before, rest) = include_str!("../../../../docs/settings.md").split_once(HEADER).unwrap();
        let after = &rest[rest.find("\n## ").unwrap()..];
        let rows: String = Variable::ALL
            .iter()
            .map(|variable| variable.describe())
            .filter(|variable| variable.owner == Owner::User)
            .map(|variable| {
                let key = variable.key.map_or(String::new(), |key| format!("`{key}` "));
                format!("| `{}` | {key}| {} |\n", variable.name, variable.help)
            })
            .collect();
        let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md");
        snapbox::assert_data_eq!(
            [before, HEADER, &rows, after].concat(),
            snapbox::Data::read_from(page.as_ref(), None).raw()
        );
    }
}
