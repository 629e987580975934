//! The config file, pinned releases, site flagsets, and mistakes in each.

use crate::support::{Sandbox, assert_parts};

const COMPILE: &str = "hipcc --offload-arch=gfx90a -c a.cpp";

const SITE: &str = r#"extends = "6.1"
evidence = "recorded"

[[rule]]
name = "default-opt"
flags = ["-O2"]
when = ["compiles-cxx"]
unless = ["opt-given"]
why = "This site prefers -O2."

[[rule]]
name = "site-libs"
flags = ["-L{rocm}/site", "-DBRACES={{x}", "-DINIT={0}"]
when = ["links"]
why = "The site's libraries."
"#;

#[test]
fn the_config_file_is_beside_the_executable_and_variables_beat_it() {
    let sandbox = Sandbox::mock("7.0").with("ROCM_PATH HIPSHIM_PROFILE");
    sandbox.install("site/bin");
    let config =
        "rocm_path = '../../rocm'\nprofile = 'tensile'\ndisable = ['relax-all']\ndevice_opt = 2\nflagset = 6.1\n";
    sandbox.write("site/etc/hipshim.toml", config);
    let flags = sandbox.flags(&format!("$W/site/bin/{COMPILE} -O0"));
    assert_parts(&flags, &["-Wno-format-nonliteral", "-Xarch_device --optimize=2"], &["-mrelax-all"]);
    let flags = sandbox.flags(&format!("HIPSHIM_PROFILE=stock $W/site/bin/{COMPILE}"));
    assert_parts(&flags, &["-mllvm"], &["-Wno-format-nonliteral"]);
}

#[test]
fn a_config_in_the_working_directory_is_never_read() {
    let sandbox = Sandbox::mock("7.0");
    for name in ["hipshim.toml", "etc/hipshim.toml"] {
        sandbox.write(name, "broken");
    }
    assert_eq!(sandbox.quiet(COMPILE), "");
}

#[test]
fn values_as_people_type_them() {
    let sandbox = Sandbox::mock("7.0").with("HIPSHIM_PROFILE");
    let clean = sandbox
        .flags(&format!("HIPSHIM_PROFILE=tensile HIPSHIM_FLAGSET=5.3 HIPSHIM_DISABLE=default-opt,relax-all {COMPILE}"));
    let typed = "'HIPSHIM_PROFILE= Tensile\r' 'HIPSHIM_FLAGSET=ROCm-5.3.3 ' 'HIPSHIM_DISABLE=Default-Opt, relax-all,' ROCM_PATH='$W/rocm\r'";
    assert_eq!(sandbox.flags(&format!("{typed} HIP_CLANG_LAUNCHER= {COMPILE}")), clean);
    sandbox.write(
        "c.toml",
        "\u{feff}profile = 'TENSILE'\r\n\r\nflagset = ' 5.3'\r\ndisable = 'default-opt; relax-all'\r\n",
    );
    assert_eq!(sandbox.flags(&format!("HIPSHIM_CONFIG=c.toml {COMPILE}")), clean);
}

#[test]
fn a_pin_changes_policy_and_leaves_the_toolchain_alone() {
    let old = Sandbox::mock("5.2");
    let new = Sandbox::mock("7.0");
    assert_eq!(new.call("HIPSHIM_FLAGSET=5.2 hipcc a.o"), new.call("hipcc a.o"));
    assert_eq!(old.call("HIPSHIM_FLAGSET=7.0 hipcc a.o"), old.call("hipcc a.o"));
    assert_parts(&new.call(&format!("HIPSHIM_FLAGSET=5.2 {COMPILE}")), &["-std=c++11", "-mllvm"], &["-isystem"]);
    assert_parts(&new.call(&format!("HIPSHIM_FLAGSET=6.0 {COMPILE}")), &["amdclang++", "-mllvm"], &["-isystem"]);
    assert_parts(
        &old.call(&format!("HIPSHIM_FLAGSET=7.0 {COMPILE}")),
        &["-isystem $W/rocm/hsa/include"],
        &["-std=", "-mllvm"],
    );
}

#[test]
fn a_site_file_redefines_and_adds_rules() {
    let sandbox = Sandbox::mock("7.0").with("HIPSHIM_FLAGSET=site/a.toml");
    sandbox.write("site/a.toml", format!("\u{feff}{}", SITE.replace('\n', "\r\n")));
    assert_parts(&sandbox.flags(COMPILE), &["gfx90a -O2 -mllvm"], &["-O3", "site"]);
    assert!(sandbox.flags("hipcc a.o").ends_with("--hip-link -L$W/rocm/site -DBRACES={x} -DINIT={0} a.o"));
    assert_parts(&sandbox.flags("HIPSHIM_DISABLE=site-libs hipcc a.o"), &[], &["site"]);

    sandbox.write("site/b.toml", "extends = 'a.toml'\nremove = ['inline-all']");
    assert_parts(&sandbox.flags(&format!("HIPSHIM_FLAGSET=site/b.toml {COMPILE}")), &["-O2"], &["-mllvm"]);
    assert_parts(&sandbox.quiet("hipshim flagsets check site/b.toml"), &["is valid", "6.1"], &[]);
}

#[test]
fn an_unknown_name_is_refused_with_the_valid_ones() {
    let sandbox = Sandbox::mock("7.0");
    for (setting, parts) in [
        ("HIPSHIM_PROFILE=fast", ["HIPSHIM_PROFILE", "`fast`", "stock, compat, tensile"]),
        ("HIPSHIM_DISABLE=default-op", ["HIPSHIM_DISABLE", "`default-op`", "default-opt"]),
        ("HIPSHIM_FLAGSET=6.10", ["HIPSHIM_FLAGSET", "`6.10`", "6.1, 6.2"]),
        ("HIPSHIM_FLAGSET=gone.toml", ["HIPSHIM_FLAGSET", "gone.toml", "No such file"]),
        ("HIPSHIM_DEVICE_OPT=9", ["HIPSHIM_DEVICE_OPT", "`9`", "1, 2, 3"]),
        ("HIPSHIM_CONFIG=gone.toml", ["HIPSHIM_CONFIG", "gone.toml", "No such file"]),
        ("HIP_CLANG_LAUNCHER=cache", ["HIP_CLANG_LAUNCHER", "`cache`", "PATH"]),
        ("HIPCC_COMPILE_FLAGS_APPEND=\\'-DX", ["HIPCC_COMPILE_FLAGS_APPEND", "quote", "close"]),
        ("HIPCC_LINK_FLAGS_APPEND=-L", ["HIPCC_LINK_FLAGS_APPEND", "-L", "needs a value"]),
    ] {
        sandbox.refused(&format!("{setting} {COMPILE}"), &parts);
    }
    assert_eq!(sandbox.take_call(), None);
}

#[test]
fn a_broken_config_file_is_refused_by_line() {
    let sandbox = Sandbox::mock("7.0").with("HIPSHIM_CONFIG=c.toml HIPSHIM_PROFILE");
    for (text, parts) in [
        ("\nprofil = 'stock'", ["c.toml:2", "rocm_path"]),
        ("profile = stock", ["c.toml:1", "quot"]),
        ("\n\ntargets = 3", ["c.toml:3", "`targets`"]),
        ("profile = 'fast'", ["profile in c.toml", "compat"]),
        (&"#\n".repeat(600_000), ["c.toml", "limit"]),
        (&format!("a = {}", "[".repeat(100_000)), ["c.toml:1", "recurs"]),
    ] {
        sandbox.write("c.toml", text);
        sandbox.refused(COMPILE, &parts);
    }
    sandbox.refused(&format!("HIPSHIM_CONFIG=/dev/zero {COMPILE}"), &["/dev/zero", "device"]);
}

#[test]
fn a_broken_site_file_is_refused_by_line() {
    let sandbox = Sandbox::mock("7.0");
    for (from, to, parts) in [
        ("unless =", "unles =", ["s.toml:8", "`unles`"]),
        ("compiles-cxx", "compiles-cpp", ["s.toml:7", "compiles-cxx"]),
        ("{rocm}", "{rocn}", ["s.toml:12", "{rocn}"]),
        ("\"6.1\"", "\"6.9\"", ["s.toml:1", "6.4"]),
        ("\"6.1\"", "\"s.toml\"", ["s.toml:1", "cycle"]),
        ("site-libs", "default-opt", ["s.toml:12", "twice"]),
        ("why = \"The site's libraries.\"", "", ["s.toml:11", "`why`"]),
        ("evidence = \"recorded\"", "remove = ['nothing']", ["s.toml:2", "`nothing`"]),
    ] {
        sandbox.write("s.toml", SITE.replace(from, to));
        sandbox.refused(&format!("HIPSHIM_FLAGSET=s.toml {COMPILE}"), &parts);
        sandbox.refused("hipshim flagsets check s.toml", &parts);
    }
    (0..20).for_each(|n| sandbox.write(format!("{n}.toml"), format!("extends = '{}.toml'", n + 1)));
    sandbox.refused("hipshim flagsets check 0.toml", &["limit of 16"]);
}
