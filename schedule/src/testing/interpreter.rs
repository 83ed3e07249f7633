//! Runs a program lane by lane. Masks, branches and memory have their real meaning, and every other result is a hash of
//! its instruction and of all that it reads, so one wrong register shows in everything that depends on it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use gpu_flow::{Block, ControlFlow, EntityRef, Inst};

use super::listing::{Branch, Listing};
use crate::Scheduled;
use crate::function::{Access, Bank, Function, Role};

const LANES: usize = 4;

/// A run ends after this many blocks.
const FUEL: u32 = 80;

fn hash(item: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(item)
}

struct Machine<'a> {
    function: &'a Scheduled<'a, Listing>,
    registers: Vec<[[u64; LANES]; 4]>,
    /// A digest of all stores to each kind of memory, in their order, and then one of all boundaries.
    trace: [u64; 9],
    mask: u8,
}

/// What `function`, which is `listing` with or without a schedule, does to memory and shows its boundaries. `seed` decides
/// the branches. No value may have more than four registers.
pub fn run(listing: &Listing, function: &Scheduled<'_, Listing>, seed: u64) -> [u64; 9] {
    let registers = vec![[[0; LANES]; 4]; function.num_values()];
    let mut machine = Machine { function, registers, trace: [0; 9], mask: (1 << LANES) - 1 };
    let (mut block, mut waiting) = (Block::ENTRY, vec![0; function.num_blocks()]);
    for time in 0..FUEL {
        machine.mask |= std::mem::take(&mut waiting[block.index()]);
        function.block_insts(block).iter().for_each(|inst| machine.execute(inst));
        let choice = hash((seed, time)) as u8;
        block = match listing.branch(block) {
            Branch::Return => break,
            Branch::Jump([next]) => next,
            Branch::Uniform(both) => both[usize::from(choice & 1)],
            Branch::Divergent([next, park]) => {
                waiting[park.index()] |= machine.mask & !choice;
                machine.mask &= choice;
                if machine.mask == 0 { park } else { next }
            }
        };
    }
    machine.trace
}

impl Machine<'_> {
    fn execute(&mut self, inst: Inst) {
        let (function, info) = (self.function, self.function.info(inst));
        if matches!(info.role, Role::Debug | Role::KeepAlive) {
            return;
        }
        let mask = self.mask;
        let active = || (0..LANES).filter(move |lane| mask >> lane & 1 == 1);
        let mut results: [u64; LANES] = std::array::from_fn(|lane| hash((function.origin(inst), lane)));
        for operand in function.operands(inst).filter(|operand| operand.access.reads()) {
            for register in &self.registers[operand.value.index()][operand.first.into()..][..operand.len.into()] {
                // One that ignores the mask sees every lane.
                let seen = |lane: usize| if info.ignores_mask { hash(register) } else { register[lane] };
                results = std::array::from_fn(|lane| hash((results[lane], seen(lane))));
            }
        }
        for space in (0..8).filter(|space| info.loads.0 >> space & 1 == 1) {
            results = results.map(|result| hash((result, self.trace[space])));
        }
        let shared = active().fold(0, |digest, lane| hash((digest, results[lane])));
        for space in (0..8).filter(|space| info.stores.0 >> space & 1 == 1).chain(info.role.is_boundary().then_some(8))
        {
            self.trace[space] = hash((self.trace[space], shared));
        }

        for result in function.operands(inst).filter(|operand| operand.access.writes()) {
            let is_vector = function.value(result.value).bank == Bank::Vector;
            for (index, register) in (0..).zip(&mut self.registers[result.value.index()]) {
                let is_named = (result.first..result.first + result.len).contains(&index);
                for lane in (0..LANES).filter(|lane| !is_vector || info.ignores_mask || mask >> lane & 1 == 1) {
                    if is_named {
                        register[lane] = hash((if is_vector { results[lane] } else { shared }, index));
                    } else if result.access == Access::Begin {
                        register[lane] = 0;
                    }
                }
            }
        }
    }
}
