//! Small random changes to a schedule, of the kinds that a faulty scheduler would make.

use fastrand::Rng;
use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use smallvec::smallvec;

use super::listing::Listing;
use crate::function::{Function, Role};
use crate::output::{Placement, Schedule, Step};

/// `schedule` with one change, which may or may not be harmless.
pub fn mutate(listing: &Listing, schedule: &Schedule, rng: &mut Rng) -> Schedule {
    let mut mutant = schedule.clone();
    let block = Block::new(rng.usize(..listing.num_blocks()));
    let index = mutant.blocks.binary_search_by_key(&block, |it| it.0).unwrap_or_else(|index| {
        let placement = |inst| if listing.info(inst).role.is_boundary() { Placement::Stays } else { Placement::Moves };
        let step = |inst| Step { inst, placement: placement(inst), renames: smallvec![] };
        mutant.blocks.insert(index, (block, listing.block_insts(block).iter().map(step).collect()));
        index
    });
    let steps = &mut mutant.blocks[index].1;
    let Some(at) = rng.choice(0..steps.len()) else { return mutant };
    match rng.u32(..8) {
        0..=2 => {
            let step = steps.remove(at);
            steps.insert(rng.usize(at.saturating_sub(4)..=steps.len().min(at + 4)), step);
        }
        3 => drop(steps.remove(at)),
        4 => drop(steps[at].renames.pop()),
        // A source is computed again by some instruction that writes it, whether or not its own sources have changed.
        _ => {
            let sources: Vec<_> = listing.operands(steps[at].inst).filter(|it| it.access.reads()).collect();
            let Some(value) = rng.choice(sources).map(|source| source.value) else { return mutant };
            let writes_it = |inst: &Inst| listing.operands(*inst).any(|it| it.value == value && it.access.writes());
            let writers = (0..listing.num_insts()).map(Inst::new).filter(writes_it);
            let writers: Vec<_> = writers.filter(|&inst| listing.info(inst).role == Role::Repeatable).collect();
            let Some(inst) = rng.choice(writers) else { return mutant };
            let rename = (value, mutant.new_values.len() as u32);
            mutant.new_values.push(value);
            steps[at].renames.retain(|other| other.0 != value);
            steps[at].renames.push(rename);
            let copy = Step { inst, placement: Placement::Repeats, renames: smallvec![rename] };
            steps.insert(at.saturating_sub(rng.usize(..3)), copy);
        }
    }
    mutant
}
