//! One libFuzzer program for all the parsers. `FUZZ_TARGET` chooses one; `scripts/fuzz` runs each.
#![no_main]
#![allow(clippy::disallowed_methods, reason = "the rule is for the product")]

use std::sync::LazyLock;

use hipshim::fuzzing;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("FUZZ_TARGET").as_deref() {
    Ok("arguments") => fuzzing::arguments,
    Ok("response-file") => fuzzing::response_file,
    Ok("version-file") => fuzzing::version_file,
    Ok("topology") => fuzzing::topology,
    Ok("gpu-code") => fuzzing::gpu_code,
    Ok("job-list") => fuzzing::job_list,
    other => panic!("FUZZ_TARGET is {other:?}"),
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| TARGET(data));
