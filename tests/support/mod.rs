//! What the integration tests share: the `Sandbox`, and checks that several suites run in one.
#![allow(dead_code, unused_imports, reason = "each test program uses a part")]

pub mod caches;
pub mod dependencies;
pub mod dump;
pub mod fast;
pub mod figures;
pub mod history;
pub mod incremental;
pub mod machine_troubles;
pub mod migration;
pub mod one_sided;
pub mod options;
pub mod outlined;
pub mod recordings;
mod sandbox;
pub mod servers;
pub mod site;
pub mod split;
pub mod sweep;
pub mod toolchain;

pub use sandbox::{Outcome, Sandbox, built, checkout, listings, mock, real, spawn, tools};

/// Asserts that `text` has each of `present` in it and none of `absent`.
#[track_caller]
pub fn assert_parts(text: &str, present: &[&str], absent: &[&str]) {
    for part in present {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
    for part in absent {
        assert!(!text.contains(part), "{part:?} is in:\n{text}");
    }
}

/// The text of a file in the checkout.
pub fn page(name: &str) -> String {
    std::fs::read_to_string(checkout().join(name)).unwrap()
}

/// Compares text with `tests/snapshots/NAME.txt`. `SNAPSHOTS=overwrite` writes the file instead.
#[track_caller]
pub fn assert_snapshot(name: &str, text: &str) {
    assert_file_is(&format!("tests/snapshots/{name}.txt"), text);
}

/// The same for any file of the checkout.
#[track_caller]
pub fn assert_file_is(name: &str, text: &str) {
    let file = checkout().join(name);
    snapbox::assert_data_eq!(text, snapbox::Data::read_from(&file, None).raw());
}
