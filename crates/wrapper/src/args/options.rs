//! The table of options that take a value or change a decision. Any other option passes through
//! unread. The build script sorts the rows, and a test checks them against the real clang.
#![allow(dead_code, reason = "only the build script reads the rows")]

use super::OptionKind::{self, *};
use super::lookup::Form::*;
use super::lookup::OptionRow;

/// The spelling with which hipshim itself names a target.
pub const OFFLOAD_ARCH: &str = "--offload-arch=";

pub const CUID: &str = "-cuid=";

/// clang does not warn of unused options between these two.
pub const NEVER_UNUSED: [&str; 2] = ["--start-no-unused-arguments", "--end-no-unused-arguments"];

/// The starts of the options that caches leave directly after an `-Xarch_…`. They sort others, such as
/// `-D` and `-I`, into groups elsewhere on the line, which would change their meaning.
pub const KEPT_AFTER_XARCH: [&str; 5] = ["-f", "-m", "-O", "--optimize", "-Wno-"];

/// The starts of the front end's options that stand alone, and take no further argument.
pub const FRONT_END_SWITCHES: [&str; 2] = ["-f", "-cuid="];

/// With these options, a compile of the GPU side alone does not bundle its results.
pub const UNBUNDLED: [&str; 2] = ["-S", "-emit-llvm"];
/// The starts of the options that write a record of the command, of its diagnostics or of its times.
pub const SIDE_FILES: [&str; 10] = [
    "-MJ",
    "-gen-cdb-fragment-path",
    "-serialize-diagnostics",
    "--serialize-diagnostics",
    "-dependency-dot",
    "-ftime-trace",
    "-fproc-stat-report",
    "-save-",
    "--save-",
    "-module-dependency-dir",
];
/// The options in whose value a comma is the option's own.
pub const OWN_COMMAS: [&str; 3] = ["-Wl", "-Wp", "-Wa"];

/// The starts of the options that ask for dependencies without the system's headers.
pub const WITHOUT_SYSTEM_HEADERS: [&str; 4] = ["-MM", "--user-dependencies", "--write-user-dependencies", "-Wp,-MM"];
/// The driver reads these as `-MD` and `-MMD`, and a single further value as that of `-MF`.
pub const DEPENDENCIES_BY_WP: [&str; 2] = ["-Wp,-MD", "-Wp,-MMD"];
pub const PHONY_TARGETS_BY_WP: &str = "-Wp,-MP";
/// Unlike `-MT`, it escapes its value for Make.
pub const QUOTED_TARGET: &str = "-MQ";

/// Its value is a list of the preprocessor's options.
pub const PREPROCESSOR_LIST: &str = "-Wp,";
/// Its value is one of the preprocessor's options.
pub const PREPROCESSOR_ARG: &str = "-Xpreprocessor";
/// It passes on the next argument to LLVM.
pub const LLVM_OPTION: &str = "-mllvm";

// These are patterns, as a rule has them.
pub const SYSTEM_INCLUDES: [&str; 2] = ["-isystem *", "-cxx-isystem *"];
pub const SYSROOTS: [&str; 2] = ["--sysroot=*", "--sysroot *"];
pub const SEARCH_DIRECTORIES: [&str; 7] = [
    "-I *",
    "-iquote *",
    "-isystem *",
    "-idirafter *",
    "-cxx-isystem *",
    "--include-directory=*",
    "--include-directory *",
];
pub const MACRO_DEFINITIONS: [&str; 1] = ["-D *"];
pub const INPUT_FILES: [&str; 4] = ["-include *", "--include=*", "--include *", "-imacros *"];
pub const OUTPUT_PATHS: [&str; 6] = ["-o *", "--output=*", "--output *", "-MF *", "-Wp,-MD,*", "-Wp,-MMD,*"];
pub const DEPENDENCY_TARGETS: [&str; 2] = ["-MT *", "-MQ *"];
pub const PREFIX_MAPS: [&str; 4] =
    ["-ffile-prefix-map=*", "-fdebug-prefix-map=*", "-fmacro-prefix-map=*", "-fcoverage-prefix-map=*"];
pub const SANITIZERS: [&str; 1] = ["-fsanitize=*"];
pub const NO_SANITIZERS: [&str; 1] = ["-fno-sanitize=*"];
/// Without a value, each of these is for all checks.
pub const TRAPS: [&str; 3] = ["-fsanitize-trap=*", "-fsanitize-trap", "-fsanitize-undefined-trap-on-error"];
pub const NO_TRAPS: [&str; 3] = ["-fno-sanitize-trap=*", "-fno-sanitize-trap", "-fno-sanitize-undefined-trap-on-error"];
/// Each option, with the macro that it defines.
pub const STACK_PROTECTORS: [(&str, Option<&str>); 4] = [
    ("-fstack-protector", Some("__SSP__=1")),
    ("-fstack-protector-strong", Some("__SSP_STRONG__=2")),
    ("-fstack-protector-all", Some("__SSP_ALL__=3")),
    ("-fno-stack-protector", None),
];
pub const MINIMAL_RUNTIME: [&str; 1] = ["-fsanitize-minimal-runtime"];

/// The groups of checks that `-fsanitize=` and its relatives take, each with its members.
pub const SANITIZER_GROUPS: [(&str, &str); 8] = [
    (
        "undefined",
        "alignment array-bounds bool builtin enum float-cast-overflow function integer-divide-by-zero nonnull-attribute \
         null object-size pointer-overflow return returns-nonnull-attribute shift signed-integer-overflow unreachable \
         vla-bound",
    ),
    (
        "integer",
        "implicit-integer-truncation implicit-integer-sign-change integer-divide-by-zero shift signed-integer-overflow \
         unsigned-integer-overflow unsigned-shift-base",
    ),
    ("implicit-conversion", "implicit-integer-truncation implicit-integer-sign-change implicit-bitfield-conversion"),
    ("implicit-integer-truncation", "implicit-signed-integer-truncation implicit-unsigned-integer-truncation"),
    ("nullability", "nullability-arg nullability-assign nullability-return"),
    ("shift", "shift-base shift-exponent"),
    ("bounds", "array-bounds local-bounds"),
    ("undefined-trap", "undefined"),
];

/// The values of nvcc's `-Werror`.
pub const NVCC_WARNING_KINDS: [&str; 7] = [
    "all-warnings",
    "cross-execution-space-call",
    "default-stream-launch",
    "deprecated-declarations",
    "ext-lambda-captures-this",
    "missing-launch-bounds",
    "reorder",
];

#[rustfmt::skip]
pub const FOR_BOTH: &[OptionRow<OptionKind>] = &[
    (Compile, Flag, "-c -S --compile --assemble --precompile"),
    (Preprocess, Flag, "-E --preprocess"),
    (Dependencies, Flag, "-M -MM --dependencies --user-dependencies"),
    (Check, Flag, "-fsyntax-only --analyze -emit-ast"),
    (CompilerHelp, Flag, "--help -help -h --help-hidden"),
    (Query, Flag, "-dumpversion -dumpmachine"),
    (Query, Joined, "-print- --print-"),
    (Query, Separate(1), "--print-file-name --print-prog-name"),
    (Version, Flag, "--version"),
    (DryRun, Flag, "-### -ccc-print-phases -ccc-print-bindings"),

    (Output, JoinedOrSeparate, "-o"),
    (Output, Separate(1), "--output --output-file"),
    (Output, Joined, "--output="),
    (Language, JoinedOrSeparate, "-x"),
    (Language, Separate(1), "--language --x"),
    (Language, Joined, "-x= --language="),
    (Optimise, Joined, "-O --optimize="),
    (Optimise, Flag, "--optimize"),
    (Standard, Joined, "-std= --std="),
    (Standard, Separate(1), "--std"),
    (SystemInclude, Separate(1), "-isystem"),

    (Genco, Flag, "--genco"),
    (DeviceOnly, Flag, "--cuda-device-only --offload-device-only"),
    (HostOnly, Flag, "--cuda-host-only --offload-host-only"),
    (BothSides, Flag, "--cuda-compile-host-device --offload-host-device"),
    (Target, Joined, OFFLOAD_ARCH),
    (OldTarget, Joined, "--amdgpu-target="),
    (CudaTarget, Joined, "--cuda-gpu-arch="),
    (NoTarget, Joined, "--no-offload-arch= --no-cuda-gpu-arch="),
    (Rdc, Flag, "-fgpu-rdc -fcuda-rdc"),
    (NoRdc, Flag, "-fno-gpu-rdc -fno-cuda-rdc"),
    (OpenMp, Flag, "-fopenmp"),
    (OpenMp, Joined, "-fopenmp="),
    (OpenMpTargets, Joined, "-fopenmp-targets="),
    (OffloadTriples, Joined, "--offload-targets="),

    (Library, JoinedOrSeparate, "-l"),
    (LibraryDirectory, JoinedOrSeparate, "-L"),
    (LinkerArg, Separate(1), "-Xlinker --for-linker"),
    (LinkerList, Joined, "-Wl,"),

    (RocmPath, Joined, "--rocm-path="),
    (HipPath, Joined, "--hip-path="),
    (EndOfOptions, Flag, "--"),
    (WindowsQuoting, Flag, "--rsp-quoting=windows"),

    (ShortVersion, Flag, "--short-version"),
    (CxxFlags, Flag, "--cxxflags"),
    (LdFlags, Flag, "--ldflags"),
    (Verbose, Joined, "--hipcc-verbose="),
    (Explain, Flag, "--hipcc-explain"),
    (Help, Flag, "--hipcc-help"),
    (FuncSupp, Flag, "--hipcc-func-supp"),
    (NoFuncSupp, Flag, "--hipcc-no-func-supp"),
    (ForRules, Flag, "-use-staticlib -use-sharedlib"),
    (ForRules, Joined, "--amdhsa-code-object-version="),
    (Misspelled, Joined, "--hipcc"),

    (Other, Flag, "-X"),
    (Other, Forwarding, "-X"),
    (Macro, JoinedOrSeparate, "-D -U"),
    (IncludeDirectory, JoinedOrSeparate, "-I"),
    (Other, Separate(1), "-MF -MT -include -arch -e --define-macro \
        --undefine-macro"),
];

#[rustfmt::skip]
pub const FOR_CLANG: &[OptionRow<OptionKind>] = &[
    (LibraryDirectory, Separate(1), "--library-directory"),
    (LibraryDirectory, Joined, "--library-directory="),
    (StaticLink, Flag, "-static --static -static-pie"),
    (PartialLink, Flag, "-r"),
    (CxxLibrary, Joined, "--gcc-toolchain= --gcc-install-dir= --gcc-triple= --sysroot= --target="),
    (CxxLibrary, Separate(1), "-gcc-toolchain --sysroot --stdlib -target"),
    (CxxLibrary, JoinedOrSeparate, "-stdlib++-isystem"),
    (CxxLibrary, Flag, "-stdlib=libc++ --stdlib=libc++ -nostdinc++ -nostdinc -nostdlibinc"),

    // These are nvcc's. Rules translate them or warn of them.
    (RdcSwitch, Joined, "-rdc= --relocatable-device-code="),
    (RdcSwitch, Separate(1), "-rdc --relocatable-device-code"),
    (CompileRdc, Flag, "-dc --device-c"),
    (CompileNoRdc, Flag, "-dw --device-w"),
    (HostOptions, Separate(1), "-Xcompiler --compiler-options"),
    (HostOptions, Joined, "-Xcompiler= --compiler-options="),
    (WarningsAreErrors, Flag, "-Werror --Werror"),
    (Dependencies, Flag, "--generate-dependencies --generate-nonsystem-dependencies"),
    (WriteDependencies, Flag, "--generate-dependencies-with-compile --generate-nonsystem-dependencies-with-compile"),
    (PhonyTargets, Flag, "--generate-dependency-targets"),
    (DependencyFile, Separate(1), "--dependency-output"),
    (DependencyFile, Joined, "--dependency-output="),
    (DependencyTarget, Separate(1), "--dependency-target-name"),
    (DependencyTarget, Joined, "--dependency-target-name="),
    (Other, Flag, "-lineinfo"),
    (Other, Separate(1), "-gencode --generate-code --gpu-architecture --gpu-code -ccbin \
        --compiler-bindir --nvlink-options --ptxas-options -maxrregcount --maxrregcount -ftz \
        --ftz -prec-div --prec-div -prec-sqrt --prec-sqrt -fmad --fmad -default-stream \
        --default-stream -diag-suppress --diag-suppress -diag-warn --diag-warn -diag-error --diag-error"),

    (GpuSanitize, Flag, "-fgpu-sanitize"),
    (NoGpuSanitize, Flag, "-fno-gpu-sanitize"),
    (ForHost, Separate(1), "-Xarch_host"),
    (ForGpus, JoinedAndSeparate, "-Xarch_"),
    (FrontEnd, Separate(1), "-Xclang"),
    (Compress, Flag, "--offload-compress"),
    (NoCompress, Flag, "--no-offload-compress"),
    (NewDriver, Flag, "--offload-new-driver -foffload-via-llvm"),
    (OldDriver, Flag, "--no-offload-new-driver"),
    (ConfigFile, Separate(1), "--config"),
    (ConfigFile, Joined, "--config="),
    (ConfigDirectory, Joined, "--config-system-dir= --config-user-dir="),
    (BitcodeDirectory, Joined, "--hip-device-lib-path= --rocm-device-lib-path="),
    (BitcodeFile, Joined, "--hip-device-lib= --gpu-instrument-lib="),

    (ParallelJobs, Joined, "-parallel-jobs="),
    (OffloadJobs, Joined, "--offload-jobs="),
    (Cuid, Joined, CUID),
    (RandomCuid, Flag, "-fuse-cuid=random"),
    (Warning, Joined, "-W"),
    (NoWarnings, Flag, "-w --no-warnings"),
    (Other, Joined, "-Wa, -Wp,"),
    (NoCuid, Flag, "-fuse-cuid=none"),
    (WriteDependencies, Flag, "-MD -MMD --write-dependencies --write-user-dependencies"),
    (PhonyTargets, Flag, "-MP"),
    (MissingHeaders, Flag, "-MG --print-missing-file-dependencies"),
    (DependencyFile, JoinedOrSeparate, "-MF"),
    (DependencyTarget, JoinedOrSeparate, "-MT -MQ"),
    (PreprocessorDependencies, Joined, "-Wp,-M"),
    (NeedsDriver, Joined, "-save-temps --save-temps -save-stats --save-stats -gsplit-dwarf \
        -ftime-trace -fsave-optimization-record -foptimization-record-file= -fmodule-output \
        -fthin-link-bitcode= -fcodegen-data-generate"),
    (NeedsDriver, Flag, "--coverage -coverage -ftest-coverage -fprofile-arcs -fstack-usage -fmodules"),
    (NeedsDriver, JoinedOrSeparate, "-MJ"),
    (NeedsDriver, Separate(1), "-gen-cdb-fragment-path -serialize-diagnostics \
        --serialize-diagnostics -dependency-dot -dependency-file -module-dependency-dir"),
    (NeedsDriver, Flag, "-v --verbose -H -time"),
    (NeedsDriver, Joined, "-ftime-report -fproc-stat-report -fdiagnostics-format=sarif \
        -gen-reproducer -working-directory="),
    (NeedsDriver, Separate(1), "-working-directory"),
    (RecordsCommand, Flag, "-frecord-command-line -frecord-gcc-switches -grecord-command-line \
        -grecord-gcc-switches"),
    (RecordsJobs, Joined, "-fembed-bitcode"),

    // Without these rows, they would be read as -o or -O with a value.
    (Other, Joined, "-object-file-name= -objcmt-"),
    (Other, Flag, "-object -ObjC -ObjC++"),

    (Other, JoinedAndSeparate, "-Xopenmp-target="),
    (Other, Separate(1), "-A -B -b -F -G -T -u -V -z -Tbss -Tdata -Ttext -Zlinker-input \
        -ccc-arcmt-migrate -ccc-gcc-name -ccc-install-dir -ccc-objcmt-migrate -cxx-isystem \
        -arcmt-migrate-report-output -darwin-target-variant -darwin-target-variant-triple \
        -dsym-dir -dumpdir -fdebug-compilation-dir \
        -fexperimental-openacc-macro-override -fmodule-implementation-of \
        -fmodules-user-build-path -fnew-alignment -ftrapv-handler -fxray-instruction-threshold \
        -hlsl-entry -iapinotes-modules -iapinotes-path \
        -idirafter -iframework -iframeworkwithsysroot -imacros -imultilib -include-pch -iprefix \
        -iquote -isysroot -isystem-after -ivfsoverlay -iwithprefix -iwithprefixbefore \
        -iwithsysroot -meabi -mllvm -mmlir \
        -mthread-model -object-file-name -resource-dir -rpath -specs \
        -validator-version -vfsoverlay"),
    (Other, Separate(1), "--CLASSPATH --analyzer-output --assert --bootclasspath --classpath \
        --cstdlib --dyld-prefix --encoding --extdirs --force-link --imacros --include \
        --include-directory --include-directory-after --include-prefix --include-with-prefix \
        --include-with-prefix-after --include-with-prefix-before --mhwdiv \
        --no-system-header-prefix --output-class-directory --param --prefix --resource --rtlib \
        --specs --system-header-prefix --vfsoverlay"),

    // clang takes the options of Apple's linker on every system.
    (Other, Separate(1), "-alias_list -allowable_client -arch_only -bundle_loader -client_name \
        -compatibility_version -current_version -dylib_file -dylinker_install_name \
        -exported_symbols_list -filelist -force_load -framework -image_base -init -install_name \
        -lazy_framework -lazy_library -multiply_defined -multiply_defined_unused -pagezero_size \
        -read_only_relocs -reexport_framework -reexport_library -seg1addr -seg_addr_table \
        -seg_addr_table_filename -segs_read_only_addr -segs_read_write_addr -sub_library \
        -sub_umbrella -umbrella -undefined -unexported_symbols_list -weak_framework \
        -weak_library -weak_reference_mismatches"),
    (Other, Separate(2), "-sectobjectsymbols -segaddr"),
    (Other, Separate(3), "-sectalign -sectcreate -sectorder -segcreate -segprot"),
];

#[rustfmt::skip]
pub const FOR_NVCC: &[OptionRow<OptionKind>] = &[
    (Other, Separate(1), "--pre-include --library --include-path --system-include --library-path \
        -odir --output-directory --dependency-output --dependency-target-name -ccbin \
        --compiler-bindir -arbin --archiver-binary -cudart --cudart -cudadevrt --cudadevrt -ldir \
        --libdevice-directory -target-dir --target-directory -dopt --dopt -std --optimize -O -m \
        --machine --compiler-options --linker-options --archive-options --ptxas-options \
        --nvlink-options -t --threads -split-compile --split-compile -keep-dir --keep-dir \
        --gpu-architecture -code --gpu-code -gencode --generate-code -rdc \
        --relocatable-device-code --entries -maxrregcount --maxrregcount -ftz --ftz -prec-div \
        --prec-div -prec-sqrt --prec-sqrt -fmad --fmad -default-stream --default-stream -Werror \
        --Werror -diag-error --diag-error -diag-suppress --diag-suppress -diag-warn --diag-warn \
        -ftemplate-depth --ftemplate-depth -time --time -run-args --run-args -optf \
        --options-file"),
];
