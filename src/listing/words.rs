//! The words of listed jobs that hipshim knows, each with its role. A word that is not here is safe for
//! no shortcut. The option sweep holds these tables against the real clang.

use std::sync::LazyLock;

use super::Tool;
use crate::args::lookup::Form::*;
use crate::args::lookup::{Row, table};
use Role::*;

/// What a word does to its job. `safety` says which shortcuts each role allows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// It shapes the job's one output, by its own text alone.
    Code,
    /// It chooses warnings, or how they look.
    Diagnostics,
    /// It names the job's own input or output.
    Plumbing,
    Macro,
    /// It says where headers are looked for.
    SearchPath,
    /// It names a header that is read before the source.
    Header,
    /// It names a directory that debug information or `__FILE__` may show.
    Directory,
    /// It names a file whose contents shape the output.
    File,
    /// It names a file that can change anything, such as a plugin.
    Extension,
    /// Under it, embedded GPU code shapes more of the host object than one section.
    CopiesGpuCode,
    /// The object then describes its own variables, the embedded GPU code among them, with their files' names.
    Sanitizer,
    /// It makes the compiler look at all that it parses, or at where it is, and not only at what is used.
    VisitsEverything,
    /// It is like `Code`, but a GPU pass warns of it whatever the source is.
    WarnedOfOnGpu,
    /// It asks each pass for a report.
    Remarks,
    /// It holds the driver's command line, which ends up in the object.
    CommandRecord,
    /// The job writes further files or reports, which only the driver keeps in order.
    SideEffects,
    /// Its value is an option of LLVM's, which decides the role.
    ForLlvm,
    /// The linker wrapper passes its value on to a compiler or a linker, which decides the role.
    ForDevice,
    Unknown,
}

type Table = LazyLock<Vec<Row<Role>>>;

static OF_COMPILER: Table = Table::new(|| table(&[FOR_COMPILER]));
static OF_OTHER_TOOLS: Table = Table::new(|| table(&[FOR_OTHER_TOOLS]));
pub static OF_LLVM: Table = Table::new(|| table(&[FOR_LLVM]));
/// What the linker wrapper passes on is spelled as for the driver or the linker.
pub static OF_DEVICE_TOOLS: Table =
    Table::new(|| table(&[FOR_DEVICE_DRIVER, FOR_OTHER_TOOLS, FOR_COMPILER]));

pub fn of_tool(tool: Tool) -> &'static [Row<Role>] {
    match tool {
        Tool::HostCompiler | Tool::GpuCompiler => &OF_COMPILER,
        _ => &OF_OTHER_TOOLS,
    }
}

/// The languages whose compiles a shortcut may change.
pub const LANGUAGES: [&str; 3] = ["c", "c++", "hip"];

/// The front end's options.
#[rustfmt::skip]
const FOR_COMPILER: &[Row<Role>] = &[
    (Plumbing, Separate(1), "-o -x -main-file-name -dependency-file -MT -dumpdir -fcuda-include-gpubinary"),
    (Plumbing, Joined, "-fembed-offload-object= -cuid="),
    (Plumbing, Flag, "-cc1 -sys-header-deps -module-file-deps -MP"),

    (Macro, JoinedOrSeparate, "-D -U"),
    (SearchPath, JoinedOrSeparate, "-I"),
    (SearchPath, Separate(1), "-isystem -iquote -idirafter -isysroot -cxx-isystem -c-isystem \
        -objc-isystem -objcxx-isystem -internal-isystem -internal-externc-isystem -resource-dir"),
    (SearchPath, Flag, "-nostdsysteminc -nostdinc++ -nobuiltininc"),
    (Header, Separate(1), "-include"),
    (Directory, Joined, "-fdebug-compilation-dir= -fcoverage-compilation-dir= -fdebug-prefix-map= \
        -fmacro-prefix-map= -fcoverage-prefix-map="),

    (File, Separate(1), "-mlink-builtin-bitcode -mlink-bitcode-file"),
    (File, Joined, "-fsanitize-ignorelist= -fsanitize-system-ignorelist= -fprofile-instrument-use-path= \
        -fprofile-sample-use="),
    (Extension, Separate(1), "-load -include-pch"),
    (Extension, Joined, "-fpass-plugin="),

    (Diagnostics, Joined, "-W -fmessage-length= -fdiagnostics-show-category= -fcaret-diagnostics-max-lines= \
        -fshow-overloads= -ferror-limit= -fmacro-backtrace-limit= -ftemplate-backtrace-limit= \
        -fconstexpr-backtrace-limit="),
    (Diagnostics, Separate(1), "-ferror-limit -fmacro-backtrace-limit -ftemplate-backtrace-limit \
        -fconstexpr-backtrace-limit -ftabstop"),
    (Diagnostics, Flag, "-w -pedantic -pedantic-errors -fcolor-diagnostics -fno-color-diagnostics \
        -fansi-escape-codes -fno-caret-diagnostics -fno-diagnostics-show-option -fno-show-column \
        -fdiagnostics-show-template-tree -fno-elide-type -fno-spell-checking -fno-diagnostics-fixit-info \
        -fno-diagnostics-show-line-numbers"),
    (WarnedOfOnGpu, Joined, "-ffp-exception-behavior= -frounding-math -Wsystem-headers"),
    (Remarks, Joined, "-R"),
    (CommandRecord, Separate(1), "-dwarf-debug-flags -record-command-line"),

    (CopiesGpuCode, Flag, "-emit-llvm-bc -emit-llvm-uselists -flto -flto-unit -fno-lto-unit -ffat-lto-objects \
        -fsplit-lto-unit -funified-lto -fwhole-program-vtables"),
    (CopiesGpuCode, Joined, "-flto="),
    (Sanitizer, Joined, "-fsanitize="),
    (VisitsEverything, Joined, "-Weverything -Wunused-macros -Werror=unused-macros -Wdocumentation -Wheader-hygiene"),
    (VisitsEverything, Flag, "-fdiagnostics-absolute-paths"),
    (VisitsEverything, Flag, "-fcoverage-mapping -femit-all-decls -fkeep-static-consts -debug-info-macro \
        -fno-eliminate-unused-debug-types"),
    (VisitsEverything, Joined, "-debug-info-kind=unused-types"),

    (SideEffects, Flag, "-v -H -fmodules -print-stats"),
    (SideEffects, Joined, "-save-temps -ftime-trace -ftime-report -stats-file= -coverage-notes-file \
        -coverage-data-file -fthin-link-bitcode= -fmodule-output -working-directory -split-dwarf- \
        -opt-record- -stack-usage-file -serialize-diagnostic-file -diagnostic-log-file \
        -header-include-file -dependency-dot -module-dependency-dir -fdiagnostics-format"),

    (ForLlvm, Separate(1), "-mllvm"),

    // The target.
    (Code, Separate(1), "-triple -aux-triple -target-cpu -tune-cpu -aux-target-cpu -target-feature \
        -aux-target-feature -target-abi -mfpmath -mfloat-abi -mrelocation-model -pic-level -mthread-model"),
    (Code, Joined, "-mcmodel= -mlarge-data-threshold= -mprefer-vector-width= -mframe-pointer= -ftls-model= \
        -mlong-double- -mstack-alignment= -mrelax-relocations -mtls-size= -mcode-object-version= \
        -mprintf-kind="),
    (Code, Flag, "-emit-obj -pic-is-pie -static-define -mrelax-all --mrelax-relocations -mconstructor-aliases \
        -mstackrealign -disable-red-zone -enable-tlsdesc -fno-plt -faddrsig -fno-use-init-array \
        -fdirect-access-external-data -fno-direct-access-external-data -mnoexecstack -mno-amdgpu-ieee \
        -munsafe-fp-atomics -fdwarf2-cfi-asm -fno-dwarf2-cfi-asm -fno-verbose-asm -fno-autolink"),

    // HIP, and OpenMP on the host.
    (Code, Joined, "--gpu-max-threads-per-block= -fgpu-default-stream= -fopenmp-version="),
    (Code, Flag, "-fcuda-is-device -fcuda-allow-variadic-functions -fhip-new-launch-api -fgpu-rdc \
        --offload-new-driver -nogpulib --no-offloadlib -fapply-global-visibility-to-externs \
        -fgpu-approx-transcendentals -fcuda-approx-transcendentals -fhip-kernel-arg-name \
        -fno-hip-fp32-correctly-rounded-divide-sqrt -fgpu-exclude-wrong-side-overloads \
        -fatomic-remote-memory -fatomic-fine-grained-memory -fatomic-ignore-denormal-mode \
        -fno-atomic-remote-memory -fno-atomic-fine-grained-memory -fno-atomic-ignore-denormal-mode \
        -fallow-half-arguments-and-returns -fnative-half-arguments-and-returns -fopenmp -fopenmp-simd \
        -pthread -foffload-uniform-block -fno-offload-uniform-block"),
    (VisitsEverything, Flag, "-fgpu-defer-diag -fgpu-allow-device-init"),

    // The language.
    (Code, Joined, "-std= -fgnuc-version= -ftemplate-depth= -fconstexpr-depth= -fconstexpr-steps= \
        -fbracket-depth= -fclang-abi-compat= -flax-vector-conversions= -fnew-alignment= -fno-builtin \
        -fstrict-flex-arrays= -fwchar-type= -fpack-struct= -exception-model="),
    (Code, Separate(1), "-ftemplate-depth -fconstexpr-depth -fconstexpr-steps -fbracket-depth \
        -source-date-epoch"),
    (Code, Flag, "-fdeprecated-macro -fcxx-exceptions -fexceptions -fno-rtti -fno-threadsafe-statics \
        -fskip-odr-check-in-gmf -fno-implicit-modules -fsized-deallocation -fno-sized-deallocation \
        -faligned-allocation -fno-aligned-allocation -fchar8_t -fno-char8_t -fno-signed-char -fsigned-wchar \
        -fno-signed-wchar -fshort-enums -fgnu-keywords -fno-gnu-keywords -fno-operator-names -fcommon \
        -ffreestanding -fcoroutines-ts -fno-elide-constructors -fno-access-control -fdeclspec \
        -fcheck-new -fno-use-cxa-atexit -fexperimental-library -fgnu89-inline -fno-delete-null-pointer-checks \
        -fwrapv -fwrapv-pointer -ftrapv -relaxed-aliasing -fstrict-enums -fstrict-vtable-pointers \
        -fno-strict-return -ffinite-loops -fno-finite-loops -fmerge-all-constants -fmodules-reduced-bmi"),

    // Optimisation and arithmetic.
    (Code, Joined, "-O -ffp-contract= -fdenormal-fp-math= -fdenormal-fp-math-f32= \
        -complex-range= -fcomplex-arithmetic= -ffp-eval-method= -ffloat16-excess-precision= \
        -fbfloat16-excess-precision= -fveclib= -falign-loops="),
    (Code, Separate(1), "-function-alignment"),
    (Code, Flag, "-disable-free -clear-ast-before-backend -disable-llvm-verifier -discard-value-names \
        -vectorize-loops -vectorize-slp -funroll-loops -fno-unroll-loops -fno-inline -fno-inline-functions \
        -finline-functions -finline-hint-functions -fno-jump-tables -mdisable-tail-calls \
        -fno-optimize-sibling-calls -ffunction-sections -fdata-sections -fno-unique-section-names \
        -fno-zero-initialized-in-bss -floop-interchange -fno-loop-interchange -fmath-errno \
        -fno-rounding-math -ffast-math -ffinite-math-only -menable-no-infs -menable-no-nans \
        -menable-unsafe-fp-math -funsafe-math-optimizations -fapprox-func -fno-signed-zeros -mreassociate \
        -freciprocal-math -fcx-limited-range -fprotect-parens"),

    // Symbols, debug information, hardening and instrumentation.
    (Code, Joined, "-fvisibility= -ftype-visibility= -debug-info-kind= -dwarf-version= -debugger-tuning= \
        --compress-debug-sections= -funwind-tables= -gsimple-template-names= -fcf-protection= \
        -ftrivial-auto-var-init= -fzero-call-used-regs= -mfunction-return= -mbranch-target-enforce \
        -msign-return-address -fsanitize-recover= -fsanitize-trap= -fsanitize-merge= \
        -fsanitize-address-use-after-return= -fprofile-instrument= -fprofile-instrument-path= \
        -fprofile-instrument-use= -fprofile-update="),
    (Code, Separate(1), "-fvisibility -stack-protector -stack-protector-buffer-size"),
    (Code, Flag, "-fvisibility-inlines-hidden -fsemantic-interposition -fhalf-no-semantic-interposition \
        -fno-ident -Qn -gno-column-info -gstrict-dwarf -gpubnames -ggnu-pubnames -gkey-instructions \
        -gtemplate-alias -fdebug-info-for-profiling -fstack-clash-protection -pg -finstrument-functions \
        -fsanitize-address-use-after-scope -fsanitize-address-globals-dead-stripping \
        -fno-sanitize-address-use-odr-indicator -fno-sanitize-memory-param-retval \
        -fno-assume-sane-operator-new"),
];

/// The options of the GPU linker, the bundler, the packager and the linker wrapper.
#[rustfmt::skip]
const FOR_OTHER_TOOLS: &[Row<Role>] = &[
    (Plumbing, Separate(1), "-o"),
    (Plumbing, Joined, "-input= -inputs= -output= -outputs= --image= --should-extract= -L"),
    (Code, Separate(1), "-flavor -m"),
    (Code, Flag, "--no-undefined -shared --whole-archive --no-whole-archive -compress --compress \
        --emit-fatbin-only -r --fat-lto-objects"),
    (Code, Joined, "-plugin-opt=mcpu= -plugin-opt=O -plugin-opt=thinlto --lto-CGO --lto-partitions= \
        --compress-debug-sections= -type= -bundle-align= -targets= -compression-level= \
        --compression-level= --host-triple= --linker-path= --opt-level= --device-debug"),
    (ForLlvm, Joined, "-plugin-opt= -mllvm="),
    (ForLlvm, Separate(1), "-mllvm"),
    (ForDevice, Joined, "--device-compiler= --device-linker="),
    (SideEffects, Flag, "-v -verbose --wrapper-verbose"),
    (SideEffects, Joined, "-save-temps --save-temps"),
];

#[rustfmt::skip]
const FOR_DEVICE_DRIVER: &[Row<Role>] = &[
    (Code, Joined, "-flto -fno-lto -g --rocm-path= --hip-path="),
    (Code, Flag, "-mllvm"),
    (Code, Joined, "-amdgpu-early-inline-all -amdgpu-function-calls"),
    (SideEffects, Joined, "-gsplit-dwarf"),
];

/// LLVM's own options. Many others print or write something.
#[rustfmt::skip]
const FOR_LLVM: &[Row<Role>] = &[
    (Code, Joined, "-amdgpu-internalize-symbols -amdgpu-early-inline-all -amdgpu-function-calls \
        -amdgpu-kernarg-preload-count= -amdgpu-coerce-illegal-types -amdgpu-unroll-threshold- \
        -amdgpu-spill-sgpr-to-vgpr -amdgpu-enable-lower-module-lds -amdgpu-atomic-optimizer-strategy= \
        -amdgpu-use-amdgpu-trackers -amdgpu-sched-strategy= -amdhsa-code-object-version= \
        -treat-scalable-fixed-error-as-warning -inline-threshold= -unroll-threshold= -unroll-count= \
        -enable-post-misched -lsr-drop-solution -greedy-reverse-local-assignment -mattr= \
        -function-sections -data-sections -generate-arange-section -generate-type-units \
        -x86-asm-syntax= -debugger-tune= -enable-tlsdesc -force-import-all -avail-extern-to-local"),
];

/// The back end may warn of any other feature of a GPU, even for a file with no GPU code.
pub(super) const GPU_FEATURES: [&str; 5] = [
    "xnack",
    "sramecc",
    "wavefrontsize32",
    "wavefrontsize64",
    "cumode",
];
