//! Build systems try flags on small sources, and may count any output as a failure. hipshim's own warnings and notes
//! are therefore kept for sources that have GPU code, which such a probe has not.

use std::path::Path;

use bstr::ByteSlice;

use base::os::fs;

const SIGNS_OF_GPU_CODE: [&str; 5] = ["__global__", "__device__", "__constant__", "<<<", "hipLaunchKernel"];

/// A source that is missing is no probe, since `hipshim explain` is often given one.
pub fn may_be_probe(source: &Path) -> bool {
    match fs::map(source) {
        Ok(text) => !SIGNS_OF_GPU_CODE.iter().any(|sign| text.contains_str(sign)),
        Err(_) => source == Path::new("-") || fs::exists(source),
    }
}
