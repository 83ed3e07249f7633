//! The static estimate that ranks candidates when there is no benchmark.

use std::time::Duration;

use gpu_amdgpu::schedule::View;
use gpu_flow::{ControlFlow, Graph, Loops};
use gpu_formats::mir::{Function, MemoryFlags, Pointer};
use gpu_isa::{Flags, Isa, Unit, op};
use gpu_schedule::model;
use gpu_targets::Target;
use serde::Serialize;

/// For code that the cycle model does not know: a load takes some 400 cycles, and a wave is taken to have four in flight.
const CYCLES_PER_LOAD: f64 = 100.0;
/// The bandwidth of scratch memory, which more waves do not hide.
const SCRATCH_BYTES_PER_CYCLE: f64 = 32.0;
/// Times are for this many lanes, so that SIMD widths compare.
const LANES: f64 = 32.0;

/// What one wave of a finished function does. Each count is weighted by 8 to the power of its loop depth, at most 3.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Work {
    /// Instructions. On dg2 one counts for each eight of its lanes.
    pub issues: u64,
    /// Vector loads from global or scratch memory; on dg2, messages that return data.
    pub loads: u64,
    /// Bytes that the wave stores to and loads from its stack.
    pub scratch_bytes: u64,
    /// Lanes in the wave.
    pub lanes: u32,
    /// Waves that share a SIMD.
    pub waves: u32,
    /// On AMD, the cycles that the SIMD spends for each of those waves, by the scheduler's [model].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles: Option<u64>,
}

impl Work {
    /// Counts over MIR that is about to be emitted.
    pub(crate) fn of_mir(function: &Function<'_>, target: &Target, waves: u32) -> Self {
        let view = Isa::of(target).and_then(|isa| View::for_model(function, isa).ok());
        let cycles = view.and_then(|view| model::cycles(&view).ok()).map(|cycles| cycles.shared_by(waves));
        let mut work = Self { lanes: target.wave_size, waves, cycles, ..Self::default() };
        let loops = Graph::of(function).map(|graph| Loops::of(&graph)).ok();
        for block in function.blocks() {
            let weight = loops.as_ref().map_or(1, |loops| u64::from(loops.frequency(block)));
            for inst in function.block_insts(block).iter() {
                let description = function.describe(inst, target);
                if description.is_some_and(|it| it.has(Flags::META) || it.opcode() == op::BUNDLE) {
                    continue;
                }
                let is_near = description.is_some_and(|it| matches!(it.unit(), Unit::ScalarMemory | Unit::Lds));
                let accesses = function.memory_operands(inst);
                let on_stack = accesses.iter().filter(|access| matches!(access.pointer, Pointer::Stack(_)));
                let lane_bytes: u64 = on_stack.map(|access| u64::from(access.bytes.unwrap_or(4))).sum();
                work.issues += weight;
                if !is_near {
                    work.loads += weight * u64::from(accesses.iter().any(|it| it.flags.contains(MemoryFlags::LOAD)));
                    work.scratch_bytes += weight * lane_bytes * u64::from(target.wave_size);
                }
            }
        }
        work
    }

    /// A nominal time at 1 GHz. It ranks versions of one kernel, and predicts nothing.
    pub fn estimate(&self) -> Duration {
        let stalls = CYCLES_PER_LOAD * self.loads as f64 / f64::from(self.waves.max(1));
        let running = self.cycles.map_or(self.issues as f64 + stalls, |cycles| cycles as f64);
        let cycles = running + self.scratch_bytes as f64 / SCRATCH_BYTES_PER_CYCLE;
        Duration::from_nanos((cycles * LANES / f64::from(self.lanes.max(1))).round() as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waves_hide_loads_but_not_issues_or_scratch_traffic() {
        let work = Work { issues: 1000, loads: 40, scratch_bytes: 6400, lanes: 32, waves: 4, cycles: None };
        let ns = |work: Work| work.estimate().as_nanos();
        assert_eq!(ns(work), 1000 + 200 + 1000);
        assert_eq!(ns(Work { waves: 8, ..work }), 1000 + 200 + 500);
        assert_eq!(ns(Work { cycles: Some(1500), ..work }), 1500 + 200);
        assert_eq!(ns(Work { lanes: 16, ..work }), 2 * ns(work));
    }
}
