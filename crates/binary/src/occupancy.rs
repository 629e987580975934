//! How many waves of a kernel one SIMD can hold at once. The figure is the one that the kernel's own LLVM reports.

use itertools::Itertools;

/// From this version on, LLVM counts the unit in which LDS is handed out, and the trap handler's scalar registers.
const FIRST_EXACT_LLVM: u32 = 23;

/// What a family of GPUs has to share between its waves.
struct Family {
    gpus: &'static str,
    waves: u64,
    /// The vector registers of one SIMD for waves of 64, and the unit in which they are handed out.
    vgprs: u64,
    vgpr_unit: u64,
    /// The most scalar registers with which 10, 9 and fewer waves fit. Newer GPUs have enough for all.
    sgpr_steps: &'static [u64],
    exact_sgpr_steps: &'static [u64],
    /// The unit in which a kernel's descriptor counts them, for waves of 64.
    vgpr_block: u64,
    /// The LDS of one compute unit in KiB, and the bytes in which it is handed out.
    lds: u64,
    lds_unit: u64,
    /// Two compute units with two SIMDs each can work as one.
    simds: u64,
    /// How many workgroups of several waves one compute unit can hold.
    barriers: u64,
}

const GCN1: Family = Family {
    gpus: "gfx600 gfx601 gfx602",
    waves: 10,
    vgprs: 256,
    vgpr_unit: 4,
    sgpr_steps: &[48, 56, 64, 72, 80],
    exact_sgpr_steps: &[32, 40, 48, 56, 64, 80],
    vgpr_block: 4,
    lds: 32,
    lds_unit: 256,
    barriers: 16,
    simds: 4,
};
const GCN2: Family = Family { gpus: "gfx700 gfx701 gfx702 gfx703 gfx704 gfx705", lds: 64, lds_unit: 512, ..GCN1 };
const GCN3: Family = Family {
    gpus: "gfx801 gfx802 gfx803 gfx805 gfx810 gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 gfx90c gfx9-generic",
    sgpr_steps: &[80, 88, 100],
    exact_sgpr_steps: &[64, 64, 80, 96],
    ..GCN2
};
const CDNA2: Family = Family {
    gpus: "gfx90a gfx940 gfx941 gfx942 gfx9-4-generic",
    waves: 8,
    vgprs: 512,
    vgpr_unit: 8,
    vgpr_block: 8,
    ..GCN3
};
const CDNA4: Family = Family { gpus: "gfx950", lds: 160, lds_unit: 1280, ..CDNA2 };
const RDNA1: Family = Family {
    gpus: "gfx1010 gfx1011 gfx1012 gfx1013 gfx10-1-generic",
    waves: 20,
    vgprs: 512,
    sgpr_steps: &[],
    exact_sgpr_steps: &[],
    simds: 2,
    ..GCN2
};
const RDNA2: Family = Family {
    gpus: "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 gfx10-3-generic gfx1102 gfx1103 gfx1150 gfx1152 \
           gfx1153 gfx1154 gfx11-generic gfx1170 gfx1171 gfx1172 gfx11-7-generic",
    waves: 16,
    vgpr_unit: 8,
    ..RDNA1
};
const RDNA3: Family =
    Family { gpus: "gfx1100 gfx1101 gfx1151 gfx1200 gfx1201 gfx12-generic", vgprs: 768, vgpr_unit: 12, ..RDNA2 };
const GFX1250: Family =
    Family { gpus: "gfx1250 gfx1251 gfx12-5-generic", vgpr_block: 8, lds: 320, lds_unit: 2048, simds: 4, ..RDNA2 };
const GFX13: Family = Family { gpus: "gfx1310 gfx13-generic", lds: 128, barriers: 32, simds: 4, ..RDNA3 };

const FAMILIES: [Family; 10] = [GCN1, GCN2, GCN3, CDNA2, CDNA4, RDNA1, RDNA2, RDNA3, GFX1250, GFX13];

/// What a kernel asks of the GPU.
pub struct Demand {
    pub wave_size: u64,
    /// The vector registers in the descriptor's own unit, less one.
    pub vgpr_blocks: u64,
    pub sgprs: u64,
    pub lds_bytes: u64,
    /// The fewest and the most threads that a workgroup may have.
    pub threads: (u64, u64),
    pub pairs_units: bool,
    /// The major version of the LLVM that has made it, if the file says.
    pub llvm: Option<u32>,
}

impl Demand {
    fn is_counted_exactly(&self) -> bool {
        self.llvm.is_none_or(|major| major >= FIRST_EXACT_LLVM)
    }
}

/// A GPU that the table lacks gets no figure.
pub fn of(gpu: &str, demand: &Demand) -> Option<u64> {
    let family = FAMILIES.iter().find(|family| family.gpus.split(' ').contains(&gpu))?;
    // A register of a wave of 32 is half as wide.
    let scale = match demand.wave_size {
        32 => 2,
        64 => 1,
        _ => return None,
    };
    let block = family.vgpr_block * scale;
    let vgprs = ((demand.vgpr_blocks + 1) * block).next_multiple_of(family.vgpr_unit * scale);
    let by_vgprs = family.vgprs * scale / vgprs;
    let steps = if demand.is_counted_exactly() { family.exact_sgpr_steps } else { family.sgpr_steps };
    let steps = steps.iter().filter(|&&step| demand.sgprs > step);
    let by_sgprs = if family.sgpr_steps.is_empty() { family.waves } else { 10 - steps.count() as u64 };
    let waves = by_vgprs.min(by_sgprs).min(family.by_workgroups(demand));
    Some(waves.clamp(1, family.waves))
}

impl Family {
    /// The most waves for each SIMD that whole workgroups come to, at the best size that is allowed.
    fn by_workgroups(&self, demand: &Demand) -> u64 {
        let units = if self.simds == 2 && demand.pairs_units { 2 } else { 1 };
        let simds = self.simds * units;
        let slots = self.waves * simds;
        let barriers = self.barriers * units;
        let lds_unit = if demand.is_counted_exactly() { self.lds_unit } else { 1 };
        let by_lds = self.lds * 1024 * units / demand.lds_bytes.next_multiple_of(lds_unit).max(1);
        let groups_of = |waves: u64| match waves {
            1 => by_lds.min(slots),
            _ => by_lds.min(barriers).min(slots / waves),
        };
        let [fewest, most] =
            [demand.threads.0, demand.threads.1].map(|threads| threads.div_ceil(demand.wave_size).clamp(1, slots));
        let when_small = fewest * groups_of(fewest);
        let when_large = most * groups_of(most);
        let waves = if when_large >= when_small {
            when_large
        } else {
            // As many groups as of the smallest size may still fit if each is a little larger.
            groups_of(fewest) * (slots / groups_of(fewest)).min(most.max(fewest))
        };
        waves.div_ceil(simds)
    }
}
