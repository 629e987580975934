//! The figures of a kernel, by the names that `inspect` and `diff` give them.

use binary::code_object::Kernel;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Column {
    Vgprs,
    Agprs,
    Sgprs,
    Lds,
    Scratch,
    Spills,
    Occupancy,
    Bytes,
}

impl Column {
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        <Self as clap::ValueEnum>::value_variants().iter().copied()
    }

    pub fn heading(self) -> &'static str {
        match self {
            Self::Vgprs => "VGPRs",
            Self::Agprs => "AGPRs",
            Self::Sgprs => "SGPRs",
            Self::Lds => "LDS",
            Self::Scratch => "scratch",
            Self::Spills => "spills",
            Self::Occupancy => "occupancy",
            Self::Bytes => "bytes",
        }
    }

    pub fn of(self, kernel: &Kernel) -> Option<u64> {
        Some(match self {
            Self::Vgprs => kernel.arch_vgprs,
            Self::Agprs => kernel.agprs,
            Self::Sgprs => kernel.sgprs,
            Self::Lds => kernel.lds_bytes,
            Self::Scratch => kernel.scratch_bytes,
            Self::Spills => kernel.spills,
            Self::Occupancy => kernel.occupancy?,
            Self::Bytes => kernel.bytes,
        })
    }

    /// Whether the kernel may need more than the figure, by an amount that only a run shows.
    pub fn is_open_ended(self, kernel: &Kernel) -> bool {
        self == Self::Scratch && kernel.dynamic_stack
    }

    pub fn shown(self, kernel: &Kernel) -> String {
        let more = if self.is_open_ended(kernel) { "+" } else { "" };
        self.of(kernel).map_or("?".into(), |figure| format!("{figure}{more}"))
    }
}
