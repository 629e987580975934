//! `hipshim inspect`, on bundles that the tests write themselves.

use std::io::Write;

use crate::support::{Sandbox, assert_parts, assert_snapshot};

/// The header of a code object of version 5.
fn code_object() -> Vec<u8> {
    let mut header = b"\x7fELF\x02\x01\x01\x40\x03".to_vec();
    header.resize(64, 0);
    header[18] = 224;
    header
}

fn bundle(targets: &[&str]) -> Vec<u8> {
    let mut bytes = [b"__CLANG_OFFLOAD_BUNDLE__", &(targets.len() as u64).to_le_bytes()[..]].concat();
    let mut contents = Vec::new();
    for target in targets {
        let (id, code) = match *target {
            "amdgcnspirv" => (format!("hip-spirv64-amd-amdhsa--{target}"), b"\x03\x02\x23\x07".to_vec()),
            _ => (format!("hipv4-amdgcn-amd-amdhsa--{target}"), code_object()),
        };
        bytes.extend(
            [512 + contents.len(), code.len(), id.len()].iter().flat_map(|&number| (number as u64).to_le_bytes()),
        );
        bytes.extend(id.as_bytes());
        contents.extend(code);
    }
    bytes.resize(512, 0);
    [bytes, contents].concat()
}

/// `method` is 0 for zlib and 1 for zstd.
fn compressed(plain: &[u8], version: u16, method: u16) -> Vec<u8> {
    let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    zlib.write_all(plain).unwrap();
    let stream = if method == 0 { zlib.finish().unwrap() } else { zstd::encode_all(plain, 1).unwrap() };
    let sizes = match version {
        1 => (plain.len() as u32).to_le_bytes().to_vec(),
        2 => [24 + stream.len() as u32, plain.len() as u32].map(u32::to_le_bytes).concat(),
        _ => [32 + stream.len() as u64, plain.len() as u64].map(u64::to_le_bytes).concat(),
    };
    [b"CCOB", &version.to_le_bytes()[..], &method.to_le_bytes(), &sizes, &[0; 8], &stream].concat()
}

#[test]
fn every_version_and_method_of_compression_is_read() {
    let sandbox = Sandbox::new();
    for (version, method) in [(1, 0), (1, 1), (2, 0), (2, 1), (3, 1)] {
        let one = compressed(&bundle(&["gfx906", "gfx11-generic"]), version, method);
        sandbox.write("two", [&one[..], &[0; 37], &one].concat());
        let expected = serde_json::json!({"target": "gfx906", "form": "code_object", "code_object_version": 5, "count": 2, "bytes": 128, "compressed": true});
        assert_eq!(sandbox.inspected("two")["targets"][1], expected);
    }
}

#[test]
fn the_status_says_whether_the_code_runs() {
    let sandbox = Sandbox::new();
    sandbox.write("lib", bundle(&["gfx90a:xnack+", "gfx906:sramecc-", "gfx11-generic"]));
    sandbox.write("portable", bundle(&["amdgcnspirv"]));
    let status = |line: &str| sandbox.run(line).status.code().unwrap();
    for (required, expected) in [
        ("gfx1151", 0),
        ("GFX906,gfx90a:xnack+", 0),
        ("gfx90a", 1),
        ("gfx906:sramecc+", 1),
        ("gfx942", 1),
        ("sm_80", 2),
        ("gfx90a:xnack", 2),
        ("''", 2),
    ] {
        assert_eq!(status(&format!("hipshim inspect --require {required} lib")), expected, "{required}");
    }
    sandbox.write("topology/1/properties", "gfx_target_version 90010\n");
    assert_eq!([status("hipshim inspect lib"), status("HSA_XNACK=1 hipshim inspect lib")], [1, 0]);
    let lines = ["hipshim inspect lib portable", "hipshim inspect --require gfx1100 --require gfx942 lib missing"];
    assert_snapshot("inspect", &sandbox.transcript(&lines));
}

#[test]
fn damage_is_refused_under_a_cap_on_memory() {
    let sandbox = Sandbox::new().entered_through("/usr/bin/prlimit --as=1000000000");
    let whole = bundle(&["gfx90a"]);
    let claiming =
        |bytes: &[u8], place: usize| [&bytes[..place], &(1u64 << 60).to_le_bytes(), &bytes[place + 8..]].concat();
    let packed = compressed(&whole, 3, 1);
    let mut damaged = Vec::from([24, 32, 40, 48].map(|place| claiming(&whole, place)));
    damaged.extend([claiming(&packed, 8), claiming(&packed, 16), b"text".to_vec(), Vec::new()]);
    damaged.extend([&whole[..30], &whole[..540], &packed[..10], &packed[..40]].map(Vec::from));
    for bytes in damaged {
        sandbox.write("bad", &bytes);
        let outcome = sandbox.run("hipshim inspect bad");
        assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(2), ""), "{bytes:?}");
        assert_parts(&outcome.stderr, &["hipshim: error: bad ", "remedy: "], &[]);
    }
}
