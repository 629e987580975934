//! Each way of installing, from an empty directory: the result must compile a kernel without the checkout.
#![allow(clippy::disallowed_methods, reason = "the rule is for the product")]

mod support;

use support::{Sandbox, assert_parts};

/// With the caller's variables, which lead to cargo and its registries. All routes share one build directory.
fn builder(sandbox: &Sandbox) -> Sandbox {
    let inherited =
        std::env::vars().fold(sandbox.clone(), |sandbox, (name, value)| sandbox.with_variable(&name, value));
    // Optimising would take most of the test's time, and changes nothing about the routes.
    sandbox.script("unoptimised", "exec \"$@\" -C opt-level=0 -C codegen-units=16");
    let quick = inherited.with("RUSTC_WRAPPER=$W/unoptimised CFLAGS=-O0");
    quick.with_variable("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/packages"))
}

fn assert_works(sandbox: &Sandbox, root: &str) {
    let installed = sandbox.with(&format!("PATH=$W/{root}/bin:/usr/bin:/bin"));
    let said = installed
        .shell("hipcc --offload-arch=gfx90a k.cpp -o app; hipconfig -v; hipshim flagsets list; hipcc --hipcc-help");
    assert_parts(&said.stdout, &["5.2.21153", "10.2", "HIPSHIM_PROFILE"], &[]);
    sandbox.assert_kernel("app", "scale", "gfx90a");
    sandbox.assert_starts("app");
    sandbox.remove("app");
}

fn assert_is_static(sandbox: &Sandbox, root: &str) {
    assert!(!sandbox.holds(&format!("{root}/bin/hipcc"), "/ld-linux"), "hipcc needs the dynamic loader");
}

/// One test, since the builds would only wait for each other.
#[test]
fn cargo_the_tarball_and_the_wheel_each_give_a_working_hipcc() {
    let sandbox = Sandbox::real();
    let builder = builder(&sandbox);
    // With the flags of `scripts/package`, all routes share the compiled dependencies.
    let install = |arguments: &str| {
        let script =
            format!(". $0; link_statically; cargo install --locked --target $(rustc --print host-tuple) {arguments}");
        builder.ok(&format!("bash -c '{script}' $SRC/scripts/common.sh"));
    };
    install("--path . --root $W/from-path");
    assert_works(&sandbox, "from-path");

    builder.ok("$SRC/scripts/package dist");
    sandbox.shell("mkdir tarball; tar -xf dist/hipshim-*.tar.gz -C tarball --strip-components=1");
    assert_works(&sandbox, "tarball");
    assert_is_static(&sandbox, "tarball");
    let extras = ["man/man1/hipcc.1", "bash-completion/completions/hipshim", "doc/hipshim/LICENSE-MIT"];
    assert_parts(&sandbox.listing("tarball/share"), &extras, &[]);

    assert_parts(&sandbox.listing("dist"), &["manylinux"], &[]);
    builder.shell("python3 -m venv wheel; wheel/bin/pip install --no-index dist/*.whl");
    assert_works(&sandbox, "wheel");
    assert_is_static(&sandbox, "wheel");

    sandbox.shell(
        "mkdir clone; tar -C '$SRC' --exclude=./target --exclude=./.git -c . | tar -C clone -x --no-same-owner; cd clone
         git init -q; git add .; git -c user.name=test -c user.email=test@example.invalid commit -qm Copy",
    );
    install("--git file://$W/clone --root $W/from-git");
    sandbox.remove("clone");
    assert_works(&sandbox, "from-git");
}
