//! Turns moves that happen at once into a sequence.

use super::occupants::Location;
use crate::collections::bits::Bits;
use crate::ir::ids::UnitId;
use crate::ir::space::Space;

/// A unit that goes from one place to another. No two share a source or a destination register.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub unit: UnitId,
    pub from: Location,
    pub to: Location,
    pub can_spill: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    Move { to: u16, from: u16, len: u16 },
    Swap(u16, u16),
    Store { unit: UnitId, from: u16 },
    Load { unit: UnitId, to: u16 },
}

#[derive(Clone, Copy)]
struct Move {
    to: u16,
    from: u16,
    transfer: Transfer,
}

/// `spare` holds the registers that have nothing in them afterwards. Returns nothing if a cycle of units
/// that must not be spilled cannot be broken.
pub fn sequence<const W: usize>(space: &Space, transfers: &[Transfer], spare: Bits<W>) -> Option<Vec<Step>> {
    let (mut steps, mut moves, mut loads) = (Vec::new(), Vec::new(), Vec::new());
    let mut sources = Bits::<W>::EMPTY;
    for &transfer in transfers {
        match (transfer.from, transfer.to) {
            (Location::Register(from), Location::Register(to)) => {
                moves.push(Move { to, from, transfer });
                sources.insert(from);
            }
            (Location::Register(from), Location::Memory) => steps.push(Step::Store { unit: transfer.unit, from }),
            (Location::Memory, Location::Register(to)) => loads.push(Step::Load { unit: transfer.unit, to }),
            (Location::Memory, Location::Memory) => {}
        }
    }
    // What is yet to be loaded is as good as empty.
    let spare = loads
        .iter()
        .fold(spare, |spare, load| if let Step::Load { to, .. } = load { spare | Bits::placed(1, *to) } else { spare });
    moves.sort_unstable_by_key(|step| step.to);
    while !moves.is_empty() {
        let waiting = moves.len();
        moves.retain(|&Move { to, from, .. }| {
            if to != from && sources.contains(to) {
                return true;
            }
            sources.remove(from);
            match steps.last_mut() {
                _ if to == from => {}
                Some(Step::Move { to: last_to, from: last_from, len })
                    if (*last_to + *len, *last_from + *len) == (to, from)
                        && ![to, from].contains(&space.extra.start) =>
                {
                    *len += 1
                }
                _ => steps.push(Step::Move { to, from, len: 1 }),
            }
            false
        });
        if moves.len() < waiting {
            continue;
        }
        // Only cycles are left.
        let swappable = |step: &Move| space.can_swap(step.to, step.from);
        if let Some(index) = moves.iter().position(swappable) {
            let Move { to, from, .. } = moves.remove(index);
            steps.push(Step::Swap(to, from));
            sources.remove(to);
            moves.iter_mut().filter(|step| step.from == to).for_each(|step| step.from = from);
        } else if let Some(temporary) = (spare - sources).first() {
            let from = std::mem::replace(&mut moves[0].from, temporary);
            steps.push(Step::Move { to: temporary, from, len: 1 });
            sources.remove(from);
            sources.insert(temporary);
        } else {
            let Move { to, from, transfer } = moves.remove(moves.iter().position(|step| step.transfer.can_spill)?);
            steps.push(Step::Store { unit: transfer.unit, from });
            loads.push(Step::Load { unit: transfer.unit, to });
            sources.remove(from);
        }
    }
    steps.append(&mut loads);
    Some(steps)
}
