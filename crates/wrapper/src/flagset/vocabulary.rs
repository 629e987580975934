//! The closed vocabularies of flagset files. The build script shares this file.

macro_rules! vocabulary {
    ($(#[$doc:meta])* $kind:ident { $($variant:ident = $name:literal: $meaning:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
        pub enum $kind {
            $(#[serde(rename = $name)] $variant,)*
        }

        #[allow(dead_code, reason = "not every vocabulary needs every accessor")]
        impl $kind {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning,)* }
            }

            pub fn meanings() -> impl Iterator<Item = (&'static str, &'static str)> {
                [$(($name, $meaning),)*].into_iter()
            }

            pub fn named(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|value| value.name() == name)
            }
        }
    };
}

/// What a rule's `when` and `unless` can ask. Each kind is answered in one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub enum Fact {
    Request(RequestFact),
    Argument(ArgumentFact),
    File(FileFact),
    Install(InstallFact),
}

#[allow(dead_code, reason = "the build script does not need every accessor")]
impl Fact {
    pub fn all() -> Vec<Self> {
        let mut all = Vec::new();
        all.extend(RequestFact::ALL.iter().copied().map(Self::Request));
        all.extend(ArgumentFact::ALL.iter().copied().map(Self::Argument));
        all.extend(FileFact::ALL.iter().copied().map(Self::File));
        all.extend(InstallFact::ALL.iter().copied().map(Self::Install));
        all
    }

    pub fn needs_files(self) -> bool {
        matches!(self, Self::File(_) | Self::Install(_))
    }

    pub fn name(self) -> &'static str {
        self.name_and_meaning().0
    }

    pub fn meaning(self) -> &'static str {
        self.name_and_meaning().1
    }

    pub fn name_and_meaning(self) -> (&'static str, &'static str) {
        match self {
            Self::Request(fact) => (fact.name(), fact.meaning()),
            Self::Argument(fact) => (fact.name(), fact.meaning()),
            Self::File(fact) => (fact.name(), fact.meaning()),
            Self::Install(fact) => (fact.name(), fact.meaning()),
        }
    }
}

impl TryFrom<String> for Fact {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Self::all().into_iter().find(|fact| fact.name() == name).ok_or_else(|| {
            let names = Vec::from_iter(Self::all().iter().map(|fact| format!("`{}`", fact.name())));
            format!("unknown fact `{name}`, expected one of {}", names.join(", "))
        })
    }
}

vocabulary! {
    /// A fact that the settings and the kind of command decide.
    RequestFact {
        CompilesC = "compiles-c": "some input is C",
        CompilesCxx = "compiles-cxx": "some input is C++ or HIP",
        CompilesHip = "compiles-hip": "some input is HIP",
        CompilesSource = "compiles-source": "some input is C, C++ or HIP",
        OneSource = "one-source": "exactly one input is C, C++ or HIP",
        Links = "links": "the command links",
        Rdc = "rdc": "`-fgpu-rdc` is in force",
        OptGiven = "opt-given": "the arguments have an `-O` option",
        OptZero = "opt-zero": "the last `-O` option is `-O0`",
        ListsDependencies = "lists-dependencies": "`-M` or `-MM` is given",
        HostOnly = "host-only": "only the host side is compiled",
        DeviceOnly = "device-only": "only the GPU side is compiled, as with `--genco`",
        HccCompatOn = "hcc-compat-on": "`HIP_CLANG_HCC_COMPAT_MODE` is 1",
        HccCompatOff = "hcc-compat-off": "`HIP_CLANG_HCC_COMPAT_MODE` is 0",
        StockProfile = "stock-profile": "the profile is `stock`",
        Launched = "launched": "a launcher runs this compile",
        CompressWanted = "compress-wanted": "`HIPSHIM_COMPRESS` is on",
        ReuseWanted = "reuse-wanted": "`HIPSHIM_REUSE` is on, by itself or through `HIPSHIM_FAST`",
        BaseDirSet = "base-dir-set": "`HIPSHIM_BASE_DIR` is set",
        OutlinePrintfWanted = "outline-printf-wanted": "`HIPSHIM_OUTLINE_PRINTF` is on, by itself or through `HIPSHIM_DEVICE_OPT`",
        IncrementalLinkWanted = "incremental-link-wanted": "`HIPSHIM_INCREMENTAL_LINK` is on",
        BuildsGpuCode = "builds-gpu-code": "the command generates code for a HIP source, or links",
        RpathWanted = "rpath-wanted": "`HIPSHIM_RPATH` is on",
    }
}

vocabulary! {
    /// A fact that the command's options, targets or objects decide.
    ArgumentFact {
        FuncSupp = "func-supp": "`--hipcc-func-supp` is in force",
        NoFuncSupp = "no-func-supp": "`--hipcc-no-func-supp` is in force",
        LargeGpuCode = "large-gpu-code": "the objects that are linked have so much GPU code that the result may pass 2 GB",
        SanitizerIgnored = "sanitizer-ignored": "`-fsanitize=` asks for something that some target cannot have",
        GpuSanitizerOff = "gpu-sanitizer-off": "`-fno-gpu-sanitize` is in force",
        LinksGpuCode = "links-gpu-code": "the GPU code is to be linked, now or later; it is not just wanted as assembly or bitcode",
        XnackTarget = "xnack-target": "some target has `xnack+`",
        ChecksTrap = "checks-trap": "every check of `-fsanitize=` but `address` traps, and so needs no runtime",
        ThinLtoObjects = "thin-lto-objects": "the GPU code in some object of the link was compiled for ThinLTO",
    }
}

vocabulary! {
    /// A fact that the command's options decide together with files that must be read.
    FileFact {
        CxxHeadersNamed = "cxx-headers-named": "`-isystem` or `CPLUS_INCLUDE_PATH` names the directory of a C++ library's headers",
        CxxLibraryGiven = "cxx-library-given": "an option, on the command line or in clang's config file, chooses the C++ library",
    }
}

vocabulary! {
    /// A fact about the installation.
    InstallFact {
        ClangDropsGpuOptions = "clang-drops-gpu-options": "under `-fno-gpu-sanitize`, clang drops most options from the GPU passes, as version 22 does",
        ClangInstrumentsGpu = "clang-instruments-gpu": "clang passes profiling and the checks for undefined behaviour on to the GPU passes, as it does from version 23",
        ClangGuardsGpuStack = "clang-guards-gpu-stack": "clang puts stack protectors into GPU code, as it does up to version 17",
        ClangForwardsLlvmOptions = "clang-forwards-llvm-options": "`-Xarch_device -mllvm=` reaches the GPU passes, as it does from clang 19",
        GpuProfileRuntime = "gpu-profile-runtime": "compiler-rt has its library for profiles for the GPU",
        GpuUbsanRuntime = "gpu-ubsan-runtime": "compiler-rt has the library for the GPU that this command's `-fsanitize=undefined` needs",
        GpuAsanRuntime = "gpu-asan-runtime": "the device libraries have the address sanitizer's runtime, or were not found",
        GpuAssertions = "gpu-assertions": "clang's headers let GPU code use the assertions of libstdc++",
        PlacementDeleteClash = "placement-delete-clash": "for C++26, GCC's `<new>` declares a placement delete that clang's wrapper of it cannot overload",
        GccChosen = "gcc-chosen": "`HIPSHIM_GCC` is set, or clang's own choice of GCC has no C++ headers and another has",
        ClangTakesGccDir = "clang-takes-gcc-dir": "clang knows `--gcc-install-dir=`, as it does from version 16",
        ClangLinksRuntime = "clang-links-runtime": "clang adds the HIP runtime to a link and knows `-no-hip-rt`, as it does from version 15",
        RuntimeShadowed = "runtime-shadowed": "another HIP runtime library is in one of the system's directories",
        RuntimeMisplaced = "runtime-misplaced": "clang would name the HIP runtime by a path in the root's `lib`, and it is elsewhere",
        CDriver = "c-driver": "the compiler is `clang`, not `clang++`",
        DistributionClang = "distribution-clang": "the compiler is a distribution's build of upstream clang",
        HipPathGiven = "hip-path-given": "`HIP_PATH` or `--hip-path=` chose the HIP root",
        HipLibGiven = "hip-lib-given": "`HIP_LIB_PATH` or `HIP_PATH` is set",
        DeviceLibsGiven = "device-libs-given": "`DEVICE_LIB_PATH` is set",
        DeviceLibsFound = "device-libs-found": "the device libraries were named or found",
        DeviceLibsStandard = "device-libs-standard": "the device libraries are in the root's `amdgcn/bitcode` or in `HIP_DEVICE_LIB_PATH`",
        BuiltinsByTriple = "builtins-by-triple": "compiler-rt is in a directory named after the target triple",
        HeadersShadowed = "headers-shadowed": "other HIP headers are in `/usr/include` or `/usr/local/include`",
        RootNamedToClang = "root-named-to-clang": "clang is told a root, by `ROCM_PATH` or `--rocm-path=`",
        RootUnknownToClang = "root-unknown-to-clang": "neither `ROCM_PATH` nor its own location leads clang to the chosen root",
    }
}

/// What `{…}` can stand for in a flag. Each kind is filled in in one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placeholder {
    Install(InstallValue),
    Command(CommandValue),
}

#[allow(dead_code, reason = "the build script does not need every accessor")]
impl Placeholder {
    pub fn meanings() -> impl Iterator<Item = (&'static str, &'static str)> {
        InstallValue::meanings().chain(CommandValue::meanings())
    }

    pub fn named(name: &str) -> Option<Self> {
        InstallValue::named(name).map(Self::Install).or_else(|| CommandValue::named(name).map(Self::Command))
    }
}

vocabulary! {
    /// A value that the installation decides.
    InstallValue {
        Rocm = "rocm": "the ROCm root",
        Hip = "hip": "the HIP root",
        HipInclude = "hip-include": "the directory of the HIP headers; no value if that is one of the system's",
        HipLib = "hip-lib": "the directory of the HIP runtime library",
        HipVersion = "hip-version": "HIP's major, minor and patch numbers",
        Hsa = "hsa": "`HSA_PATH`, else `hsa` in the ROCm root",
        HsaInclude = "hsa-include": "the directory of the HSA headers; no value if that is one of the system's",
        CudaInclude = "cuda-include": "the directory of the CUDA headers; no value if that is one of the system's",
        RuntimeDir = "runtime-dir": "`{hip-lib}` as an absolute path",
        Gcc = "gcc": "the chosen GCC's own directory",
        GccHeaders = "gcc-headers": "the directory of its C++ headers",
        GccTargetHeaders = "gcc-target-headers": "the directory of those that differ between processors",
        Cuda = "cuda": "the CUDA toolkit",
        ResourceDir = "resource-dir": "clang's resource directory",
        HipProfileRuntime = "hip-profile-runtime": "compiler-rt's library for profiles of HIP's host code",
        BuiltinsDir = "builtins-dir": "compiler-rt's directory for the host triple",
        DeviceLibs = "device-libs": "the directory of the device libraries",
    }
}

vocabulary! {
    /// A value that the command and the settings decide.
    CommandValue {
        Cpu = "cpu": "the host's architecture, such as `x86_64`",
        DeviceOpt = "device-opt": "the level in `HIPSHIM_DEVICE_OPT`",
        Cuid = "unit-id": "the CUID: a hash of the source's real path and of all arguments but the targets",
        CuidForReuse = "lasting-unit-id": "the same as `{unit-id}`",
        CuidForBaseDir = "mapped-unit-id": "the same as `{unit-id}`",
        StackProtectorMacro = "stack-protector-macro": "the macro that the last `-fstack-protector` option defines, with its value",
        LargeLinkScript = "large-link-script": "a linker script that puts GPU code after everything else",
        Target = "target": "a GPU target; the flags are repeated for each",
        Item = "item": "one option of the list that the `*` in `trigger` matched; the flags are repeated for each",
        Option = "option": "the option that matched `trigger`",
        Value = "value": "what the `*` in `trigger` matched",
    }
}

vocabulary! {
    /// Where in the command a rule's flags go.
    Block {
        C = "c": "first, if some input is C",
        Cxx = "cxx": "next, if some input is C++ or HIP",
        Link = "link": "next, if the command links",
        Head = "head": "directly before the user's arguments",
        Tail = "tail": "directly after the user's arguments",
        InPlace = "in-place": "instead of each option that matches `trigger`",
        AfterOption = "after-option": "directly after the last option that matches `trigger`, which may also be in a `-Wp,`, in clang's config file or in `CCC_OVERRIDE_OPTIONS`",
        BeforeHipInput = "before-hip-input": "before an input that is HIP by its suffix",
        BeforeCInput = "before-c-input": "before an input that is C by its suffix",
        BeforeOtherInput = "before-other-input": "between a marked input and one that the compiler must judge by its suffix",
        CppConfig = "cpp-config": "in the answer to `hipconfig --cpp_config`",
    }
}

vocabulary! {
    /// Whether pinning another release changes a rule or a switch.
    Kind {
        Policy = "policy": "a choice that hipcc made; follows a pinned release",
        Toolchain = "toolchain": "what the installed files need; follows the installed release",
    }
}

vocabulary! {
    /// A difference between releases that is not a flag.
    Switch {
        RunsCDriver = "runs-c-driver": "run `clang` rather than `clang++`",
        LlvmUnderLib = "llvm-under-lib": "prefer `lib/llvm/bin` to `llvm/bin`",
        ClangBesideHip = "clang-beside-hip": "a `bin/clang` in the HIP root wins over every other compiler",
        ReadsRocmPath = "reads-rocm-path": "`--rocm-path=` chooses the ROCm root",
        ReadsHipPath = "reads-hip-path": "`--hip-path=` chooses the HIP root",
        ReadsHipCompiler = "reads-hip-compiler": "hipconfig reports `HIP_COMPILER` and `HIP_RUNTIME`",
        ReadsRocclrHome = "reads-rocclr-home": "`HIP_ROCCLR_HOME` moves the headers and the runtime library",
        PadsReport = "pads-report": "the report of hipconfig has blanks around each colon",
        UnpacksArchives = "unpacks-archives": "objects with GPU code are taken out of static archives",
        ExportsCuid = "exports-unit-id": "every HIP object has a global symbol made from its command, so a cache must tell outputs apart",
        KnowsParallelJobs = "knows-parallel-jobs": "AMD's clang takes `-parallel-jobs=`",
        KnowsOffloadJobs = "knows-offload-jobs": "AMD's clang takes `--offload-jobs=` with either offload driver",
        CompressesGpuCode = "compresses-gpu-code": "the compiler can compress GPU code, and the runtime can load it",
        AppendLast = "append-last": "the `APPEND` variables come after the user's arguments",
        LinksWithoutInputs = "links-without-inputs": "a command with nothing to link, such as `-v`, gets link flags",
    }
}

vocabulary! {
    /// How a release's table is known.
    Evidence {
        Recorded = "recorded": "AMD's program was run and its commands recorded",
        Inferred = "inferred": "worked out from neighbouring releases and published commands",
    }
}

vocabulary! {
    /// The GPU vendor, which decides between clang and nvcc.
    Platform {
        Amd = "amd": "clang",
        Nvidia = "nvidia": "nvcc",
    }
}

vocabulary! {
    /// What only some versions of clang do. `flagsets/clang/versions.toml` says which.
    Feature {
        WarnsOfLineMarkers = "warns-of-line-markers": "under `-pedantic`, it warns of the line markers in preprocessed text",
        LinksRuntime = "links-runtime": "`--hip-link` adds the HIP runtime, unless `-no-hip-rt` is given",
        TakesGccInstallDir = "takes-gcc-install-dir": "it takes `--gcc-install-dir=`",
        Compresses = "compresses": "it takes `--offload-compress`",
        Embeds = "embeds": "it has `#embed`",
        TakesOffloadJobs = "takes-offload-jobs": "with the new offload driver, it acts on `--offload-jobs=`",
        WrapperTakesOptions = "wrapper-takes-options": "its linker wrapper passes `--device-compiler=` on to a driver",
        DropsGpuOptions = "drops-gpu-options": "under `-fno-gpu-sanitize`, it drops most options from the GPU passes",
        InstrumentsGpu = "instruments-gpu": "it passes profiling and the checks for undefined behaviour on to the GPU passes",
        GuardsGpuStack = "guards-gpu-stack": "it puts stack protectors into GPU code",
        ForwardsLlvmOptions = "forwards-llvm-options": "`-Xarch_device -mllvm=` reaches the GPU passes",
        KeepsEmptyArgs = "keeps-empty-words": "it keeps an empty argument in a response file",
        NamesRuntimeByPath = "names-runtime-by-path": "it links the HIP runtime by its path, and not with `-l`",
        PrefersNewDriver = "prefers-new-driver": "the new offload driver is its default for HIP",
        LacksOldDriver = "lacks-old-driver": "it has only the new offload driver",
    }
}

vocabulary! {
    /// What an argument does to one of the jobs that clang's driver runs.
    ArgRole {
        Code = "code": "it affects the job's only output, and names no file",
        CodeFromSource = "code-from-source": "it is like `code`, but the back end applies it only when the job starts from source",
        CodeWithoutPch = "code-without-preamble": "it is like `code`, but a precompiled header undoes it",
        DebugInformation = "debug-information": "it asks for debug information",
        Diagnostics = "diagnostics": "it chooses the front end's warnings, or how they look",
        BackEndDiagnostics = "back-end-diagnostics": "it chooses warnings that the back end may give",
        Plumbing = "plumbing": "it names the job's own input or output",
        Macro = "macro": "it defines a macro, or removes one",
        SearchPath = "search-path": "it says where headers are looked for",
        Header = "header": "it names a header that is read before the source",
        Directory = "directory": "it names a directory that debug information or `__FILE__` may show",
        BitcodeLibrary = "bitcode-library": "it names bitcode that the front end links in",
        File = "file": "it names another file whose contents affect the output",
        Extension = "extension": "it names a file that can change anything, such as a plugin",
        CopiesGpuCode = "copies-gpu-code": "with it, embedded GPU code affects more than one section of the host object",
        Sanitizer = "sanitizer": "the object then describes its own variables, the embedded GPU code among them",
        VisitsEverything = "visits-everything": "the compiler then looks at all that it parses, or at where it is, and not only at what is used",
        WarnedOfOnGpu = "warned-of-on-gpu": "it is like `code`, but a GPU pass warns of it whatever the source is",
        Remarks = "remarks": "it asks each pass for a report",
        CommandRecord = "command-record": "it holds the driver's command line, which ends up in the object",
        JobRecord = "job-record": "the job's own arguments end up in the object, so none of them may change",
        SideEffects = "side-effects": "the job writes further files or reports, which only the driver keeps in order",
        ForLlvm = "for-llvm": "its value is an option of LLVM's, which decides the role",
        ForDevice = "for-device": "the linker wrapper passes its value on to a compiler or a linker, which decides the role",
        Unknown = "unknown": "nothing is known of it",
    }
}

vocabulary! {
    /// The program that reads an argument of a job.
    ArgReader {
        Compiler = "compiler": "`clang -cc1`",
        Linker = "linker": "the GPU linker, the bundler, the packager or the linker wrapper",
        DeviceDriver = "device-driver": "the driver that the linker wrapper starts",
        Llvm = "llvm": "LLVM itself, after `-mllvm` or `-plugin-opt=`",
    }
}

vocabulary! {
    /// Where the value of a job's argument is.
    ArgForm {
        Flag = "flag": "it has none",
        Joined = "joined": "whatever follows the name, in the same argument",
        Separate = "separate": "the next argument",
        JoinedOrSeparate = "joined-or-separate": "either of those",
    }
}
