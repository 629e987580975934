//! The options that take a value or change a decision. Every other option passes through unread.

use crate::flagset::Platform;

/// How a target is spelled when the user's own option is split.
pub const OFFLOAD_ARCH: &str = "--offload-arch=";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Input,
    Other,
    Output,
    Language,
    Optimise,
    LinkerInput,

    Compile,
    Preprocess,
    Dependencies,
    /// Reads the sources but generates no code.
    Check,
    Genco,
    DeviceOnly,
    HostOnly,
    BothSides,
    /// The compiler prints something and does no work.
    Query,
    DryRun,

    Target,
    /// clang's old spelling of a target, which hipcc leaves where it is.
    CudaTarget,
    NoTarget,
    Rdc,
    NoRdc,
    OpenMp,
    OpenMpTargets,

    RocmPath,
    HipPath,
    Version,
    EndOfOptions,
    WindowsQuoting,

    // The wrapper's own, which never reach the compiler.
    ShortVersion,
    CxxFlags,
    LdFlags,
    Verbose,
    Explain,
    Help,
    FuncSupp,
    NoFuncSupp,
    /// Has no effect but through a rule's `trigger`.
    ForRules,
    Misspelled,
}

impl Meaning {
    pub fn is_the_wrappers(self) -> bool {
        use Meaning::*;
        matches!(
            self,
            ShortVersion
                | CxxFlags
                | LdFlags
                | Verbose
                | Explain
                | Help
                | FuncSupp
                | NoFuncSupp
                | ForRules
                | Misspelled
        )
    }
}

/// Where an option's value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// In the same word, from this byte on.
    From(u8),
    NextWord,
}

const JOINED: &[(&str, Meaning)] = &[
    ("-O", Meaning::Optimise),
    ("-o", Meaning::Output),
    ("-l", Meaning::LinkerInput),
    ("-Wl,", Meaning::LinkerInput),
    ("-x=", Meaning::Language),
    ("-x", Meaning::Language),
    ("-print-", Meaning::Query),
    ("-fopenmp=", Meaning::OpenMp),
    ("-fopenmp-targets=", Meaning::OpenMpTargets),
    (OFFLOAD_ARCH, Meaning::Target),
    ("--amdgpu-target=", Meaning::Target),
    ("--cuda-gpu-arch=", Meaning::CudaTarget),
    ("--no-offload-arch=", Meaning::NoTarget),
    ("--no-cuda-gpu-arch=", Meaning::NoTarget),
    ("--rocm-path=", Meaning::RocmPath),
    ("--hip-path=", Meaning::HipPath),
    ("--optimize=", Meaning::Optimise),
    ("--output=", Meaning::Output),
    ("--language=", Meaning::Language),
    ("--print-", Meaning::Query),
    ("--amdhsa-code-object-version=", Meaning::ForRules),
    ("--hipcc-verbose=", Meaning::Verbose),
    ("--hipcc", Meaning::Misspelled),
];

pub fn classify(word: &[u8], platform: Platform) -> (Meaning, Value) {
    if !word.starts_with(b"-") || word == b"-" {
        return (Meaning::Input, Value::From(0));
    }
    if let Some(meaning) = with_separate_value(word, platform) {
        return (meaning, Value::NextWord);
    }
    if let Some(meaning) = without_value(word) {
        return (meaning, Value::From(word.len() as u8));
    }
    let joined = JOINED
        .iter()
        .find(|(prefix, _)| prefix.as_bytes()[1] == word[1] && word.starts_with(prefix.as_bytes()));
    joined.map_or((Meaning::Other, Value::From(0)), |(prefix, meaning)| {
        (*meaning, Value::From(prefix.len() as u8))
    })
}

#[rustfmt::skip]
fn without_value(word: &[u8]) -> Option<Meaning> {
    Some(match word {
        b"-c" | b"-S" | b"--compile" | b"--assemble" | b"--precompile" => Meaning::Compile,
        b"-E" | b"--preprocess" => Meaning::Preprocess,
        b"-M" | b"-MM" | b"--dependencies" | b"--user-dependencies" => Meaning::Dependencies,
        b"-fsyntax-only" | b"--analyze" | b"-emit-ast" => Meaning::Check,
        b"--genco" => Meaning::Genco,
        b"--cuda-device-only" | b"--offload-device-only" => Meaning::DeviceOnly,
        b"--cuda-host-only" | b"--offload-host-only" => Meaning::HostOnly,
        b"--cuda-compile-host-device" | b"--offload-host-device" => Meaning::BothSides,
        b"--help" | b"-help" | b"-h" | b"--help-hidden" | b"-dumpversion" | b"-dumpmachine" => Meaning::Query,
        b"-###" | b"-ccc-print-phases" | b"-ccc-print-bindings" => Meaning::DryRun,
        b"--optimize" => Meaning::Optimise,
        b"-fgpu-rdc" | b"-fcuda-rdc" => Meaning::Rdc,
        b"-fno-gpu-rdc" | b"-fno-cuda-rdc" => Meaning::NoRdc,
        b"-fopenmp" => Meaning::OpenMp,
        b"--version" => Meaning::Version,
        b"--" => Meaning::EndOfOptions,
        b"--rsp-quoting=windows" => Meaning::WindowsQuoting,
        b"--short-version" => Meaning::ShortVersion,
        b"--cxxflags" => Meaning::CxxFlags,
        b"--ldflags" => Meaning::LdFlags,
        b"--hipcc-explain" => Meaning::Explain,
        b"--hipcc-help" => Meaning::Help,
        b"--hipcc-func-supp" => Meaning::FuncSupp,
        b"--hipcc-no-func-supp" => Meaning::NoFuncSupp,
        b"-use-staticlib" | b"-use-sharedlib" => Meaning::ForRules,
        _ => return None,
    })
}

#[rustfmt::skip]
fn with_separate_value(word: &[u8], platform: Platform) -> Option<Meaning> {
    Some(match (word, platform) {
        (b"-o" | b"--output" | b"--output-file", _) => Meaning::Output,
        (b"-x" | b"--language" | b"--x", _) => Meaning::Language,
        (b"-l" | b"-Xlinker" | b"--for-linker", _) => Meaning::LinkerInput,
        (b"--print-file-name" | b"--print-prog-name", _) => Meaning::Query,
        (b"-D" | b"-U" | b"-I" | b"-L" | b"-MF" | b"-MT" | b"-include" | b"-isystem" | b"-arch"
        | b"--define-macro" | b"--undefine-macro", _) => Meaning::Other,
        // -Xclang=… and -Xcompiler=… hold their value; -Xopenmp-target=TRIPLE does not.
        ([b'-', b'X', _, ..], _) if !word.contains(&b'=') || word.starts_with(b"-Xopenmp-target=") => Meaning::Other,

        (b"-A" | b"-B" | b"-b" | b"-e" | b"-F" | b"-G" | b"-T" | b"-u" | b"-z" | b"-MJ" | b"-MQ"
        | b"-Tbss" | b"-Tdata" | b"-Ttext" | b"-rpath" | b"-target" | b"-mllvm" | b"-mmlir" | b"-meabi"
        | b"-mthread-model" | b"-idirafter" | b"-iframework" | b"-iframeworkwithsysroot" | b"-imacros" | b"-imultilib"
        | b"-include-pch" | b"-iprefix" | b"-iquote" | b"-isysroot" | b"-isystem-after" | b"-ivfsoverlay"
        | b"-vfsoverlay" | b"-iwithprefix" | b"-iwithprefixbefore" | b"-iwithsysroot" | b"-iapinotes-modules"
        | b"-cxx-isystem" | b"-stdlib++-isystem" | b"-dependency-dot" | b"-dependency-file" | b"-dsym-dir"
        | b"-dumpdir" | b"-module-dependency-dir" | b"-fmodules-user-build-path" | b"-fdebug-compilation-dir"
        | b"-resource-dir" | b"-serialize-diagnostics" | b"-working-directory" | b"-ccc-install-dir"
        | b"-ccc-gcc-name" | b"-gcc-toolchain" | b"-gen-cdb-fragment-path" | b"-darwin-target-variant"
        | b"-darwin-target-variant-triple" | b"--analyzer-output" | b"--assert" | b"--config" | b"--force-link"
        | b"--imacros" | b"--include" | b"--include-directory" | b"--include-directory-after"
        | b"--include-prefix" | b"--include-with-prefix" | b"--include-with-prefix-after"
        | b"--include-with-prefix-before" | b"--library-directory" | b"--param" | b"--prefix" | b"--rtlib"
        | b"--serialize-diagnostics" | b"--std" | b"--stdlib" | b"--sysroot" | b"--system-header-prefix"
        | b"--no-system-header-prefix", Platform::Amd) => Meaning::Other,

        (b"--pre-include" | b"--library" | b"--include-path" | b"--system-include" | b"--library-path"
        | b"-odir" | b"--output-directory" | b"--dependency-output" | b"--dependency-target-name"
        | b"-ccbin" | b"--compiler-bindir" | b"-arbin" | b"--archiver-binary" | b"-cudart" | b"--cudart"
        | b"-cudadevrt" | b"--cudadevrt" | b"-ldir" | b"--libdevice-directory" | b"-target-dir"
        | b"--target-directory" | b"-dopt" | b"--dopt" | b"-std" | b"--std" | b"--optimize" | b"-O" | b"-m"
        | b"--machine" | b"--compiler-options" | b"--linker-options" | b"--archive-options" | b"--ptxas-options"
        | b"--nvlink-options" | b"-t" | b"--threads" | b"-split-compile" | b"--split-compile" | b"-keep-dir"
        | b"--keep-dir" | b"--gpu-architecture" | b"-code" | b"--gpu-code" | b"-gencode" | b"--generate-code"
        | b"-rdc" | b"--relocatable-device-code" | b"-e" | b"--entries" | b"-maxrregcount" | b"--maxrregcount"
        | b"-ftz" | b"--ftz" | b"-prec-div" | b"--prec-div" | b"-prec-sqrt" | b"--prec-sqrt" | b"-fmad"
        | b"--fmad" | b"-default-stream" | b"--default-stream" | b"-Werror" | b"--Werror" | b"-diag-error"
        | b"--diag-error" | b"-diag-suppress" | b"--diag-suppress" | b"-diag-warn" | b"--diag-warn"
        | b"-ftemplate-depth" | b"--ftemplate-depth" | b"-time" | b"--time" | b"-run-args" | b"--run-args"
        | b"-optf" | b"--options-file", Platform::Nvidia) => Meaning::Other,
        _ => return None,
    })
}
