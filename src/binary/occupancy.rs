//! How many waves of a kernel one SIMD can hold at once. The figure is the one that clang 21 reports.

use itertools::Itertools;

/// What a family of GPUs has to share between its waves.
struct Family {
    gpus: &'static str,
    waves: u64,
    /// The vector registers of one SIMD for waves of 64, and the unit in which they are handed out.
    vgprs: u64,
    vgpr_unit: u64,
    /// The most scalar registers with which 10, 9 and fewer waves fit. Newer GPUs have enough for all.
    sgpr_steps: &'static [u64],
    /// The LDS of one compute unit, in KiB.
    lds: u64,
    /// From RDNA on, a compute unit has two SIMDs, and two units can work as one.
    is_rdna: bool,
}

const GCN1: &[u64] = &[48, 56, 64, 72, 80];
const GCN3: &[u64] = &[80, 88, 100];

#[rustfmt::skip]
const FAMILIES: [Family; 8] = [
    Family { waves: 10, vgprs: 256, vgpr_unit: 4, sgpr_steps: GCN1, lds: 32, is_rdna: false, gpus: "gfx600 gfx601 gfx602" },
    Family { waves: 10, vgprs: 256, vgpr_unit: 4, sgpr_steps: GCN1, lds: 64, is_rdna: false,
        gpus: "gfx700 gfx701 gfx702 gfx703 gfx704 gfx705" },
    Family { waves: 10, vgprs: 256, vgpr_unit: 4, sgpr_steps: GCN3, lds: 64, is_rdna: false,
        gpus: "gfx801 gfx802 gfx803 gfx805 gfx810 gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 gfx90c gfx9-generic" },
    Family { waves: 8, vgprs: 512, vgpr_unit: 8, sgpr_steps: GCN3, lds: 64, is_rdna: false,
        gpus: "gfx90a gfx940 gfx941 gfx942 gfx9-4-generic" },
    Family { waves: 8, vgprs: 512, vgpr_unit: 8, sgpr_steps: GCN3, lds: 160, is_rdna: false, gpus: "gfx950" },
    Family { waves: 20, vgprs: 512, vgpr_unit: 4, sgpr_steps: &[], lds: 64, is_rdna: true,
        gpus: "gfx1010 gfx1011 gfx1012 gfx1013 gfx10-1-generic" },
    Family { waves: 16, vgprs: 512, vgpr_unit: 8, sgpr_steps: &[], lds: 64, is_rdna: true,
        gpus: "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 gfx10-3-generic gfx1102 gfx1103 gfx1150 gfx1152 \
               gfx1153 gfx11-generic gfx1250" },
    Family { waves: 16, vgprs: 768, vgpr_unit: 12, sgpr_steps: &[], lds: 64, is_rdna: true,
        gpus: "gfx1100 gfx1101 gfx1151 gfx1200 gfx1201 gfx12-generic" },
];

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
}

/// A GPU that the table lacks gets no figure.
pub fn of(gpu: &str, demand: &Demand) -> Option<u64> {
    let family = FAMILIES
        .iter()
        .find(|family| family.gpus.split(' ').contains(&gpu))?;
    // A register of a wave of 32 is half as wide.
    let scale = match demand.wave_size {
        32 => 2,
        64 => 1,
        _ => return None,
    };
    let block = match family.is_rdna {
        true => 4 * scale,
        false => family.vgpr_unit,
    };
    let vgprs = ((demand.vgpr_blocks + 1) * block).next_multiple_of(family.vgpr_unit * scale);
    let by_vgprs = family.vgprs * scale / vgprs;
    let steps = family
        .sgpr_steps
        .iter()
        .filter(|&&step| demand.sgprs > step);
    let by_sgprs = match family.is_rdna {
        true => family.waves,
        false => 10 - steps.count() as u64,
    };
    let waves = by_vgprs.min(by_sgprs).min(family.by_workgroups(demand));
    Some(waves.clamp(1, family.waves))
}

impl Family {
    /// The most waves for each SIMD that whole workgroups come to, at the best size that is allowed.
    fn by_workgroups(&self, demand: &Demand) -> u64 {
        let is_paired = self.is_rdna && demand.pairs_units;
        let units = if is_paired { 2 } else { 1 };
        let simds = if self.is_rdna { 2 * units } else { 4 };
        let (slots, barriers) = (self.waves * simds, 16 * units);
        let by_lds = self.lds * 1024 * units / demand.lds_bytes.max(1);
        let groups_of = |waves: u64| match waves {
            1 => by_lds.min(slots),
            _ => by_lds.min(barriers).min(slots / waves),
        };
        let [fewest, most] = [demand.threads.0, demand.threads.1]
            .map(|threads| threads.div_ceil(demand.wave_size).clamp(1, slots));
        let (when_small, when_large) = (fewest * groups_of(fewest), most * groups_of(most));
        let waves = if when_large >= when_small {
            when_large
        } else {
            // As many groups as of the smallest size may still fit if each is a little larger.
            groups_of(fewest) * (slots / groups_of(fewest)).min(most.max(fewest))
        };
        waves.div_ceil(simds)
    }
}
