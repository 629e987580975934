//! What an argument means, as far as hipshim needs to know. The build script shares this file.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OptionKind {
    Input,
    /// An option that changes no decision.
    Other,
    /// A response file with no arguments in it.
    EmptyResponseFile,
    Output,
    Language,
    Optimise,
    /// It names the version of the language.
    Standard,
    /// `-D` or `-U`.
    Macro,
    IncludeDirectory,
    SystemInclude,
    /// `-W` with the name of a warning.
    Warning,
    /// `-w`.
    NoWarnings,

    // These say how far the compiler goes.
    Compile,
    Preprocess,
    Dependencies,
    /// The compiler reads the sources, but generates no code.
    Check,
    /// The compiler prints something about itself, and does no work.
    Query,
    /// The compiler prints its help.
    CompilerHelp,
    Version,
    DryRun,

    // These choose the sides and the GPUs to compile for.
    Genco,
    DeviceOnly,
    HostOnly,
    BothSides,
    Target,
    /// hipcc's old spelling of a target, which clang does not know.
    OldTarget,
    /// clang's old spelling of a target, which hipcc leaves where it is.
    CudaTarget,
    NoTarget,
    Rdc,
    NoRdc,
    /// nvcc's `-rdc`, whose value is `true` or `false`.
    RdcSwitch,
    /// nvcc's `-dc`, which is `-fgpu-rdc` and `-c` in one.
    CompileRdc,
    /// nvcc's `-dw`, which is `-fno-gpu-rdc` and `-c` in one.
    CompileNoRdc,
    /// nvcc's `-Xcompiler`, whose value is a list of options.
    HostOptions,
    /// `-Werror`, which for nvcc takes a value.
    WarningsAreErrors,
    GpuSanitize,
    NoGpuSanitize,
    OpenMp,
    OpenMpTargets,
    /// It names the kinds of GPU to compile for, in whichever language offloads.
    OffloadTriples,

    // These are for the linker.
    Library,
    LibraryDirectory,
    StaticLink,
    PartialLink,
    /// It chooses the C++ library, or the GCC that it comes from.
    CxxLibrary,
    /// `-Xlinker`, whose value is one argument for the linker.
    LinkerArg,
    /// `-Wl,`, whose value is a list of arguments for the linker.
    LinkerList,

    // These matter to a cache.
    /// `-Xarch_host`, whose value is an option for the host alone.
    ForHost,
    /// Any other `-Xarch_…`, whose value is an option for some or all GPUs.
    ForGpus,
    /// `-Xclang`, whose value goes to the compiler's front end.
    FrontEnd,
    Compress,
    NoCompress,
    NewDriver,
    OldDriver,
    ConfigFile,
    ConfigDirectory,
    BitcodeDirectory,
    BitcodeFile,

    // These matter when a command is split into jobs.
    ParallelJobs,
    OffloadJobs,
    Cuid,
    NoCuid,
    RandomCuid,
    /// `-MD` or `-MMD`.
    WriteDependencies,
    /// `-MP`.
    PhonyTargets,
    /// `-MG`, which lets a list of dependencies name headers that are missing.
    MissingHeaders,
    DependencyFile,
    DependencyTarget,
    /// `-Wp,-MD,FILE` and the like.
    PreprocessorDependencies,
    /// The driver itself acts on the option, or the compiler writes further files because of it.
    NeedsDriver,
    /// It puts the command line into the object.
    RecordsCommand,
    /// It puts the arguments of each pass into the object.
    RecordsJobs,

    // These change how the rest of the line is read.
    RocmPath,
    HipPath,
    EndOfOptions,
    WindowsQuoting,

    // These are hipcc's own.
    ShortVersion,
    CxxFlags,
    LdFlags,
    Verbose,
    Explain,
    Help,
    FuncSupp,
    NoFuncSupp,
    /// An option that has an effect only through a rule's `trigger`.
    ForRules,
    Misspelled,
}

impl OptionKind {
    /// The options that name GPU targets.
    pub const TARGETS: [Self; 3] = [Self::Target, Self::OldTarget, Self::CudaTarget];
    pub const FOR_ONE_SIDE: [Self; 2] = [Self::ForHost, Self::ForGpus];
    pub const FOR_LINKER: [Self; 3] = [Self::Library, Self::LinkerArg, Self::LinkerList];

    /// The options that ask for a list of dependencies, or shape it.
    pub const FOR_DEPENDENCIES: [Self; 7] = [
        Self::Dependencies,
        Self::WriteDependencies,
        Self::PreprocessorDependencies,
        Self::PhonyTargets,
        Self::MissingHeaders,
        Self::DependencyFile,
        Self::DependencyTarget,
    ];

    /// Such an option never reaches the compiler.
    pub fn is_hipccs_own(self) -> bool {
        matches!(
            self,
            Self::ShortVersion
                | Self::CxxFlags
                | Self::LdFlags
                | Self::Verbose
                | Self::Explain
                | Self::Help
                | Self::FuncSupp
                | Self::NoFuncSupp
                | Self::ForRules
                | Self::Misspelled
        )
    }
}

/// A set of kinds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Kinds(u128);

impl Kinds {
    pub fn has(self, kind: OptionKind) -> bool {
        self.0 & (1 << kind as u8) != 0
    }

    pub fn has_any(self, kinds: &[OptionKind]) -> bool {
        kinds.iter().any(|&kind| self.has(kind))
    }
}

impl FromIterator<OptionKind> for Kinds {
    fn from_iter<I: IntoIterator<Item = OptionKind>>(kinds: I) -> Self {
        let with = |bits: u128, kind: OptionKind| bits | 1 << kind as u8;
        Self(kinds.into_iter().fold(0, with))
    }
}
