//! Where the targets come from when the command names none.

use crate::support::Sandbox;

/// The targets that a compile gets, without their option.
#[track_caller]
fn targets(sandbox: &Sandbox, variables: &str) -> String {
    let flags = sandbox.flags(&format!("{variables} hipcc -c a.hip"));
    flags.split(' ').filter_map(|word| word.strip_prefix("--offload-arch=")).collect::<Vec<_>>().join(" ")
}

fn with_nodes(versions: &[u32]) -> Sandbox {
    let sandbox = Sandbox::mock("7.0").with("HIPSHIM_KFD_TOPOLOGY=$W/topology");
    for (node, version) in versions.iter().enumerate() {
        sandbox.write(
            format!("topology/{node}/properties"),
            format!("simd_count 4\ngfx_target_version {version}\nvendor_id 4098\n"),
        );
    }
    sandbox
}

#[test]
fn the_topology_is_read_in_node_order_without_the_enumerator() {
    let sandbox = with_nodes(&[0, 0, 90402, 90402, 0, 0, 0, 0, 0, 110000, 90010, 139901]);
    sandbox.mkdir("topology/12/properties");
    sandbox.mkdir("topology/13");
    assert_eq!(targets(&sandbox, ""), "gfx942 gfx1100 gfx90a gfx13631");
    assert!(!sandbox.path("enumerated").exists());
}

#[test]
fn the_override_replaces_every_gpu() {
    let sandbox = with_nodes(&[100301, 110003]);
    assert_eq!(targets(&sandbox, "HSA_OVERRIDE_GFX_VERSION=9.0.10"), "gfx90a");
    sandbox.refused("HSA_OVERRIDE_GFX_VERSION=gfx1030 hipcc -c a.hip", &["HSA_OVERRIDE_GFX_VERSION", "10.3.0"]);
}

#[test]
fn each_source_beats_the_next() {
    let sandbox = with_nodes(&[90010]);
    sandbox.write("rocm/bin/target.lst", "\u{feff}gfx908:xnack-\r\n# a comment\r\n\r\n  gfx000\r\ngfx906 \r\n");
    assert_eq!(targets(&sandbox, ""), "gfx908 gfx906");
    sandbox.write("other.lst", "gfx1030\n");
    assert_eq!(targets(&sandbox, "ROCM_TARGET_LST=other.lst"), "gfx1030");
    sandbox.write("config.toml", "targets = ['gfx942', 'gfx9999']");
    assert_eq!(targets(&sandbox, "HIPSHIM_CONFIG=config.toml"), "gfx942 gfx9999");
    assert_eq!(
        targets(&sandbox, "HIPSHIM_CONFIG=config.toml HCC_AMDGPU_TARGET=gfx1100,native"),
        "gfx1100 gfx908 gfx906"
    );
}

#[test]
fn spack_names_its_own_enumerator() {
    let sandbox = Sandbox::mock("6.2");
    sandbox.script("rocminfo/bin/rocm_agent_enumerator", "echo gfx942");
    assert_eq!(targets(&sandbox, "ROCMINFO_PATH=$W/rocminfo"), "gfx942");
}

#[test]
fn stray_bytes_in_the_target_list_are_no_part_of_a_name() {
    let sandbox = Sandbox::mock("7.0");
    sandbox.write("rocm/bin/target.lst", b"gfx\xf5\ngfx906\0\nGFX11-generic\xc2\xa0\r\n");
    assert_eq!(
        sandbox.flags("hipcc -c a.cpp"),
        "--offload-arch=gfx906 --offload-arch=gfx11-generic -O3 -c -x hip a.cpp"
    );
}

#[test]
fn a_topology_without_a_readable_gpu_leaves_it_to_the_enumerator() {
    let sandbox = with_nodes(&[0]);
    assert_eq!(targets(&sandbox, ""), "gfx90a");
    assert_eq!(targets(&sandbox, "MOCK_GPUS= HSA_OVERRIDE_GFX_VERSION=10.3.0"), "");
}

#[test]
fn a_nodes_own_override_beats_the_general_one() {
    let sandbox = with_nodes(&[0, 110000, 100302]);
    assert_eq!(targets(&sandbox, "HSA_OVERRIDE_GFX_VERSION_2=10.3.0"), "gfx1100 gfx1030");
    assert_eq!(
        targets(&sandbox, "HSA_OVERRIDE_GFX_VERSION_2=10.3.0 HSA_OVERRIDE_GFX_VERSION=11.0.1"),
        "gfx1101 gfx1030"
    );
    sandbox.refused("HSA_OVERRIDE_GFX_VERSION_1=x hipcc -c a.hip", &["HSA_OVERRIDE_GFX_VERSION_1=x"]);
}

#[test]
fn the_first_revision_of_gfx1250_is_strict_when_the_runtime_says_so() {
    let sandbox = with_nodes(&[]);
    for (revision, setting, name) in
        [(0, "0", "gfx1250-strict"), (0, "1", "gfx1250"), (0, "", "gfx1250"), (1, "0", "gfx1250")]
    {
        let capability = revision << 22 | 1 << 26 | 0x80;
        sandbox.write(
            "topology/1/properties",
            format!("capability2 4194304\ncapability {capability}\ngfx_target_version 120500\n"),
        );
        assert_eq!(targets(&sandbox, &format!("HSA_DISABLE_GFX12_STRICT={setting}")), name);
    }
}
