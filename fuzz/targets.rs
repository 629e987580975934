//! One libFuzzer program for all the parsers. `FUZZ_TARGET` chooses one; `scripts/fuzz` runs each.
#![no_main]
#![allow(clippy::disallowed_methods, reason = "the rule is for the product")]

mod parsers;

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("FUZZ_TARGET").as_deref() {
    Ok("arguments") => parsers::arguments,
    Ok("response-file") => parsers::response_file,
    Ok("version-file") => parsers::version_file,
    Ok("topology") => parsers::topology,
    Ok("gpu-code") => parsers::gpu_code,
    Ok("job-list") => parsers::job_list,
    other => panic!("FUZZ_TARGET is {other:?}"),
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| TARGET(data));
