//! Checks hipshim's table of options against a real clang.

use super::Sandbox;

/// Options that take a value, but that `--autocomplete` hides in some versions.
const HIDDEN: &str = "-fnew-alignment --vfsoverlay -ftrapv-handler -object-file-name -undefined -specs \
    -framework -sectalign -segaddr -fmodule-implementation-of -fxray-instruction-threshold --mhwdiv";

/// Each option for which clang says "argument to … is missing" must keep its values.
pub fn assert_options_keep_their_values(sandbox: &Sandbox) {
    let command = sandbox.quiet("hipshim explain --command -- --version");
    let clang = command.split(' ').next().unwrap();
    let listed =
        sandbox.ok(&format!("{clang} --autocomplete=-")).stdout + &sandbox.ok(&format!("{clang} --help-hidden")).stdout;
    let names = listed.lines().filter_map(|line| line.split_whitespace().next()).chain(HIDDEN.split_whitespace());
    let is_plain = |name: &&str| {
        name.starts_with('-') && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_+".contains(&byte))
    };
    let names =
        names.filter(is_plain).filter(|name| !name.starts_with("-W") && !name.starts_with("-cc1") && *name != "--");
    let names = Vec::from_iter(std::collections::BTreeSet::from_iter(names));

    let mut checked = 0;
    for batch in names.chunks(9) {
        // clang complains of each unknown option, unless the option before has taken it as a value.
        let pairs: String =
            batch.iter().enumerate().map(|(number, name)| format!(" {name} --unknown-{number}")).collect();
        let complaints = sandbox.run(&format!("{clang}{pairs}")).stderr;
        for (_, name) in
            batch.iter().enumerate().filter(|(number, _)| !complaints.contains(&format!("--unknown-{number}'")))
        {
            let complaint = sandbox.run(&format!("{clang} {name}")).stderr;
            let Some((_, rest)) = complaint.split_once("is missing (expected ") else {
                continue;
            };
            let values = " value.c".repeat(rest[..1].parse().unwrap());
            let planned = sandbox.ok(&format!("hipshim explain --command -- -c a.s {name}{values}")).stdout;
            assert!(planned.contains(&format!("{name}{values}")) && !planned.contains("-O3"), "{planned}");
            checked += 1;
        }
    }
    assert!(checked > 50, "only {checked} options were found");
}
