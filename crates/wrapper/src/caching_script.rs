//! A cache in the place of clang knows a source by what `clang -E` prints and names. With the new offload driver that
//! is only the host side, and it never names a file of `#embed`. hipcc therefore adds those to the cache's key.

use std::ffi::OsString;
use std::path::Path;

use itertools::chain;

use crate::args::{Arguments, OptionKind};
use crate::dependencies::{GpuPreprocessor, may_embed};
use crate::install::{CompilerKind, Llvm};
use crate::launcher::{Launcher, end_sccaches_direct_mode, reads_other_files_elsewhere};
use crate::plan::{Mode, Plan};
use crate::settings::{Settings, Variable};
use base::os::{Job, MemoryFile, env, fs};
use base::text;

/// `asked` is the preprocessor that is asked anyway, to complete a dependency file.
pub fn complete_key(job: &mut Job, plan: &Plan, llvm: &Llvm, settings: &Settings, asked: Option<&GpuPreprocessor>) {
    let request = &plan.request;
    if request.mode != Mode::Compile || !request.runs_jobs() {
        return;
    }
    if settings.outer_cache.is_some() && llvm.kind() == CompilerKind::Cache {
        // The ccache in front has set this for whatever it runs.
        job.variables.push((Variable::CcacheDisable.name(), None));
    }
    if reads_other_files_elsewhere(&plan.arguments) && llvm.kind() == CompilerKind::Cache {
        end_sccaches_direct_mode(job);
    }
    let has_gpu_passes = request.compiles_hip && !request.host_only;
    let takes_new_driver = has_gpu_passes && llvm.takes_new_driver(&plan.arguments);
    // Looking for `#embed` is not worth a run of the preprocessor by itself.
    if !takes_new_driver && asked.is_none() || llvm.kind() != CompilerKind::Cache {
        return;
    }
    let own = GpuPreprocessor::new(plan, &job.program, true);
    let preprocessor = asked.unwrap_or(&own);
    let [source] = &preprocessor.sources[..] else {
        return;
    };
    if !fs::is_file(source) || fs::is_stream(source) {
        return;
    }
    let files = Vec::from_iter(preprocessor.files_read(source).iter().filter_map(|file| fs::map(file).ok()));
    if !takes_new_driver && !files.iter().any(|contents| may_embed(contents)) {
        return;
    }
    // The cache ignores a macro that does not change the host's text.
    let macros = plan.arguments.of_kinds([OptionKind::Macro]).flat_map(|option| option.args()).map(text::bytes);
    let hash = text::hash(chain(files.iter().map(|contents| &**contents), macros));

    job.add_variable(Variable::SccacheKey.name(), text::concat(&hash, Variable::SccacheKey.get().unwrap_or_default()));
    let file = job.memory_file.insert(MemoryFile::new(hash.into())).path();
    job.add_variable(Variable::CcacheExtraFiles.name(), with_users_extra_files(&file));
}

/// ccache's variable overrides its config file, so it must repeat what that file says.
fn with_users_extra_files(file: &Path) -> OsString {
    let users = match env::which("ccache").map(Launcher::ccache) {
        Some(ccache) => ccache.ccache_setting("extra_files_to_hash", Variable::CcacheExtraFiles),
        None => Variable::CcacheExtraFiles.get(),
    };
    Vec::from_iter(chain(users, [file.into()])).join(":".as_ref())
}
