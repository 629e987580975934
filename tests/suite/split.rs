//! When a command is not split, with mock compilers.

use crate::support::{Sandbox, assert_parts};

const COMPILE: &str = "hipcc --offload-arch=gfx90a -c k.cpp";

#[test]
fn a_list_of_jobs_that_is_not_understood_means_the_ordinary_exec() {
    let sandbox = Sandbox::mock("7.0");
    sandbox.write("k.cpp", "");
    let whole = sandbox.call(COMPILE);
    for listing in
        ["", "surprise", r#" "/bin/new-tool" "-o" "k.o""#, r#" "clang" "-cc1" "'$TMPDIR'/unwritten" "-o" "k.o""#]
    {
        let record = r#"printf '%s\0' "$0" "$@" >"$MOCK_LOG""#;
        sandbox.script(
            "rocm/lib/llvm/bin/amdclang++",
            &format!("if [ $1 = -### ]; then echo '{listing}' >&2; else {record}; fi"),
        );
        assert_eq!(sandbox.call(&format!("HIPSHIM_JOBS=2 {COMPILE}")), whole);
        assert_eq!(sandbox.listing("tmp"), "");
    }
}

#[test]
fn parallel_jobs_reaches_only_a_compiler_that_knows_it_and_only_without_the_setting() {
    let sandbox = Sandbox::mock("7.0");
    let line = format!("{COMPILE} -parallel-jobs=4 --offload-jobs=2");
    assert_parts(&sandbox.call(&line), &["-parallel-jobs=4 --offload-jobs=2"], &[]);
    assert_parts(&sandbox.call(&format!("HIPSHIM_JOBS=auto {line}")), &[], &["-parallel-jobs"]);
    sandbox.remove("rocm/lib/llvm/bin/amdclang++");
    assert_parts(&sandbox.call(&line), &["/clang++ "], &["-parallel-jobs"]);
    sandbox.refused(&format!("{COMPILE} -parallel-jobs=many"), &["-parallel-jobs=", "`many`"]);
}

#[test]
fn the_settings_are_read_as_people_write_them() {
    let sandbox = Sandbox::mock("7.0");
    let jobs = |variables: &str| {
        let page = sandbox.quiet(&format!("{variables} hipshim explain -- -c a.c"));
        page.lines().find_map(|line| Some(line.strip_prefix("  jobs ")?.split_whitespace().next()?.to_owned()))
    };
    sandbox.write("c.toml", "jobs = 3\nskip_empty = false\n");
    assert_eq!(jobs("HIPSHIM_CONFIG=c.toml").unwrap(), "3");
    assert_eq!(jobs("'HIPSHIM_JOBS= Auto\r'").unwrap(), "auto");
    assert_eq!([jobs("HIPSHIM_CONFIG=c.toml HIPSHIM_JOBS=0"), jobs("")], [None, None]);
    assert_eq!(jobs("HIPSHIM_CONFIG=c.toml HIPSHIM_JOBS=None"), None);
    sandbox.refused(&format!("HIPSHIM_JOBS=-1 {COMPILE}"), &["HIPSHIM_JOBS", "auto"]);
    sandbox.refused(&format!("HIPSHIM_SKIP_EMPTY=2 {COMPILE}"), &["HIPSHIM_SKIP_EMPTY", "1 or 0"]);
}
