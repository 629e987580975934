//! Compiles GPU bitcode, so that the code of two `-fgpu-rdc` objects can be compared kernel by kernel.

use std::path::Path;

use base::os::write::{self, Scratch};
use base::os::{Job, fs, process};
use base::text;

pub fn to_object(compiler: &Path, target: &str, bitcode: &[u8]) -> Option<Vec<u8>> {
    let scratch = Scratch::new().ok()?;
    let [input, output] = ["gpu.bc", "gpu.o"].map(|name| scratch.path().join(name));
    write::file(&input, bitcode).ok()?;
    let mut job = Job::new(compiler, ["--target=amdgcn-amd-amdhsa", "-nogpulib", "-c"]);
    job.add_arguments(text::os_strings![format!("-mcpu={target}"), input, "-o", &output]);
    process::answer(&job)?;
    Some(fs::map(&output).ok()?.to_vec())
}
