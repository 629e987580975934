//! The clangs in the Debian roots that `scripts/roots.sh` makes.

use super::Sandbox;

/// A clang in a Debian root.
pub struct Toolchain {
    suite: &'static str,
    pub clang: u32,
    variables: &'static str,
    pub gpus: &'static str,
    /// The option that chooses the offload driver which is not this clang's default.
    other_driver: Option<&'static str>,
}

const NEWER_GPUS: &str = "gfx1100 gfx90a gfx942";
pub const CLANG_15: Toolchain =
    Toolchain { suite: "bookworm", clang: 15, variables: "", gpus: "gfx906 gfx90a", other_driver: None };
pub const CLANG_17: Toolchain = Toolchain { suite: "trixie", clang: 17, gpus: NEWER_GPUS, ..CLANG_15 };
pub const CLANG_21: Toolchain =
    Toolchain { suite: "forky", clang: 21, other_driver: Some("--offload-new-driver"), ..CLANG_17 };
pub const CLANG_22: Toolchain = Toolchain { suite: "sid", clang: 22, ..CLANG_21 };
pub const CLANG_23: Toolchain = Toolchain {
    clang: 23,
    variables: "HIP_CLANG_PATH=/usr/lib/llvm-23/bin DEVICE_LIB_PATH=/usr/lib/llvm-22/lib/clang/22/amdgcn/bitcode",
    other_driver: Some("--no-offload-new-driver"),
    ..CLANG_22
};

impl Toolchain {
    pub fn enter(&self) -> Sandbox {
        self.around(&Sandbox::real())
    }

    /// The same files, with commands that run in this root.
    pub fn around(&self, sandbox: &Sandbox) -> Sandbox {
        sandbox.inside(&format!("$TOOLS/{}", self.suite)).with(self.variables)
    }

    pub fn drivers(&self) -> impl Iterator<Item = &str> {
        [""].into_iter().chain(self.other_driver)
    }
}

/// Chooses the new offload driver, which is not the default of the clang that `recent` gives.
pub const NEW_DRIVER: &str = "--offload-new-driver";
