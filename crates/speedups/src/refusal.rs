//! Every reason why a speed-up is not used. Each message completes a sentence such as "The command is not split,
//! because …".

use serde::{Deserialize, Serialize};

use crate::driver::JobChange;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    #[default]
    #[error("HIPSHIM_JOBS is not set")]
    SplitNotRequested,
    #[error("no precompiled header: {0}")]
    NoPch(Box<Refusal>),
    #[error("no reuse: {0}")]
    NoReuse(Box<Refusal>),
    /// An error from the operating system.
    #[error("{0}")]
    System(String),

    // The command, and the jobs that the driver lists for it.
    #[error("the command generates no GPU code")]
    NoGpuCode,
    #[error("the command uses standard input or output")]
    UsesStandardStreams,
    #[error("{argument} is not known to be safe for {}", change.description())]
    NotKnownToBeSafe { argument: String, change: JobChange },
    #[error("only the compiler's own driver can honour {0}")]
    NeedsDriver(String),
    #[error("{0} cannot list its jobs")]
    CannotListJobs(String),
    #[error("the compiler rejects the command: {0}")]
    Rejected(String),
    #[error("the compiler's list of jobs has the unknown line `{0}`")]
    UnknownLine(String),
    #[error("the compiler lists no jobs")]
    NoJobs,
    #[error("the compiler would run {0}, which hipshim does not know")]
    UnknownProgram(String),
    #[error("{0} is not an ordinary file")]
    NotOrdinaryFile(String),
    #[error("there is no room for temporary files in TMPDIR")]
    NoRoom,
    #[error("hipshim's cache cannot be used: {0}")]
    CacheUnusable(String),

    // Splitting.
    #[error("two jobs write {0}")]
    WrittenTwice(String),
    #[error("one job reads {0}, which another job writes")]
    PassedBetweenJobs(String),
    #[error("the output of {0} is not known")]
    UnknownOutput(String),
    #[error("no job writes the temporary file in {0}")]
    NeverWritten(String),
    #[error("the command does not embed exactly one bundle of GPU code")]
    NotOneEmbeddedBundle,
    #[error("this clang writes no dependency file for GPU code alone")]
    NoGpuDependencyFile,
    #[error("several sources share one dependency file")]
    SharedDependencyFile,
    #[error("{0} puts the name of the dependency file into the object")]
    RecordsDependencyFile(String),

    // Running a split command.
    #[error("a job failed, and the driver decides which other sources it still compiles")]
    FailedWithOtherSources,
    #[error("a job failed, and the command is run again unchanged to get clang's own diagnostics")]
    FailedWithExactDiagnostics,
    #[error("only the driver can report a job's crash")]
    Crashed,
    #[error("this clang compiles the host or the GPU side differently when it compiles that side alone")]
    OneSideDiffers,
    #[error("this clang bundles the code of one target although it is told not to")]
    AlwaysBundles,
    #[error("no bundle has just {0}")]
    UnexpectedBundle(String),

    // ccache, sccache and other launchers.
    #[error("a launcher takes one source at a time")]
    SeveralSources,
    #[error("the command is too long to pass through the launcher")]
    TooLong,
    #[error("a cache would not know the names of the outputs")]
    UnusualOutputs,
    #[error("a cache would take {0} for the output")]
    MistakenForOutput(String),
    #[error("a cache would not see changes to GPU code")]
    GpuCodeUnseen,
    #[error("a cache could miss a change to the GPU code of OpenMP or CUDA")]
    OtherOffloading,
    #[error("a cache would move an option away from the -Xarch_ option before it")]
    SeparatesXarch,
    #[error("a file that the cache must check has a colon in its path")]
    ColonInPath,
    #[error("hipshim's own path has a space in it")]
    SpaceInOwnPath,
    #[error("this ccache misses changed headers when GPU code is compressed")]
    CcacheMissesCompressed,
    #[error("CCC_OVERRIDE_OPTIONS is set, and sccache-dist would lose the kernels unless hipshim can set it")]
    SccacheNeedsEdits,
    #[error("{0}, so the targets cannot be cached separately")]
    TargetsCachedTogether(Inseparable),

    // Precompiled headers.
    #[error("no earlier compile has started with the same headers")]
    PchNotWorthMakingYet,
    #[error("the source does not start with any of the toolchain's headers")]
    NoToolchainHeaders,
    #[error("a precompiled header would change the bytes of the bitcode in the object")]
    PchChangesBitcode,
    #[error("the headers give other code when they are precompiled")]
    PchChangesCode,
    #[error("the headers cause a diagnostic: {0}")]
    HeadersWarn(String),
    #[error("{0} is not one of the toolchain's headers")]
    ProjectHeader(String),
    #[error("{0} would have another path in a precompiled header")]
    HeaderPathChanges(String),
    #[error("{0} may mean something else in each source")]
    MacroDependsOnSource(String),
    #[error("the precompiled header would take more than half of HIPSHIM_CACHE_SIZE")]
    PchTooLarge,
    #[error("a diagnostic points into the precompiled header")]
    DiagnosticInPch,
    #[error("the source changed during the compile")]
    SourceChanged,
    #[error("clang did not list the source as a dependency")]
    SourceNotListed,
    #[error("the compile failed")]
    CompileFailed,

    // Reuse.
    #[error("{0} is a script, which may run any program")]
    Script(String),
    #[error("{0} cannot be read, or is changing")]
    Unreadable(String),
    #[error("{0} is not an object")]
    NotAnObject(String),
    #[error("inline assembly may read a file")]
    AssemblyMayReadFile,
    #[error("{0} names a warning of the back end, which could be an error")]
    NamesBackEndWarning(String),
    #[error("this clang cannot dump its IR, so a miss would parse the source twice")]
    CannotDump,
    #[error("clang dumps no IR at -O0, so a miss would parse the source twice")]
    NoDumpUnoptimised,
    #[error("clang did not write exactly one dump of its IR")]
    NoDump,
    #[error("the back end warns, so a miss would parse the source twice")]
    BackEndWarns,
    #[error("generating the code takes less time than checking for a hit")]
    HitSavesNothing,
    #[error("this clang's linker wrapper cannot be made to cache its GPU links")]
    WrapperTakesNoLinker,

    // Incremental links.
    #[error("the ThinLTO link failed")]
    ThinLtoFailed,
    #[error("ThinLTO cannot see all the functions that the kernel {0} may call")]
    CallsUnknownCode(String),
}

/// Why a launcher cannot be given one command for each target.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
pub enum Inseparable {
    #[error("CCC_OVERRIDE_OPTIONS, -Wp,-MD or a comma in TMPDIR is in the way")]
    CannotEdit,
    #[error("ccache before 4.7 hashes the names of temporary files")]
    OldCcache,
    #[error("the GPU code does not all end up in one bundle")]
    NotOneBundle,
    #[error("the host side depends on the GPU code")]
    HostNeedsGpuCode,
    #[error("this clang links the GPU code together with the host's")]
    LinkedWithHost,
    #[error("-flto is given")]
    Lto,
}

impl Refusal {
    pub(crate) fn of_pch(self) -> Self {
        Self::NoPch(Box::new(self))
    }

    pub(crate) fn of_reuse(self) -> Self {
        Self::NoReuse(Box::new(self))
    }

    /// Statistics hold each reason as text. This is the text for the first compile of a source.
    pub fn pch_not_worth_making_yet() -> String {
        Self::PchNotWorthMakingYet.of_pch().to_string()
    }
}

impl From<Inseparable> for Refusal {
    fn from(why: Inseparable) -> Self {
        Self::TargetsCachedTogether(why)
    }
}

impl From<std::io::Error> for Refusal {
    fn from(error: std::io::Error) -> Self {
        Self::System(error.to_string())
    }
}

impl From<base::error::Error> for Refusal {
    fn from(error: base::error::Error) -> Self {
        Self::System(error.cause)
    }
}
