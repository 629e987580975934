//! OpenMP and CUDA also have GPU passes, which `-E` may leave out. A cache would then return a stale
//! object after a change that only those passes see, so such compiles are not cached.

use wrapper::args::{Arguments, HipSuffixes, Language, OptionKind};
use wrapper::plan::Plan;

pub(super) fn with_openmp(plan: &Plan) -> bool {
    use OptionKind::{CudaTarget, OffloadTriples, OpenMp, OpenMpTargets, Target};
    let kinds = plan.arguments.kinds();
    // Beside a HIP source, these options choose HIP's targets, and OpenMP stays on the host.
    let has_targets = !plan.request.compiles_hip && kinds.has_any(&[Target, CudaTarget, OffloadTriples]);
    kinds.has(OpenMpTargets) || kinds.has(OpenMp) && has_targets
}

pub(super) fn with_cuda(plan: &Plan) -> bool {
    const CUDA_SUFFIXES: HipSuffixes = HipSuffixes { cuda: true, cxx: false };
    let mut inputs = plan.arguments.of_kinds([OptionKind::Input]);
    let has_gpu_suffix = inputs.any(|input| Language::of(&input.arg, None, CUDA_SUFFIXES) == Language::Hip);
    // clang takes a `.cu` file for CUDA unless it is marked as HIP.
    plan.request.has_source(Language::OtherGpu) || has_gpu_suffix && !plan.request.compiles_hip
}
