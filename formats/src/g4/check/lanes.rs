//! Every way in which one lane can see the thread run.
//!
//! The thread runs both arms of a branch while each lane runs one, and waits through the other. A
//! [`Situation`] is a block together with whether the lane runs it, so a path through the situations has every
//! instruction that can touch the lane's bits. Calls are followed with their stack.
//!
//! A situation does not say where the lane waits, since under `n` branches that would make `n` situations of each
//! block. It has the set of places at which the lane may be waiting, and the edges say where a wait begins and ends.

use super::steps::Program;
use super::waits::{Operation, WaitSets, Waits};
use crate::g4::Error;
use crate::g4::kernel::Exit;
use hashbrown::HashMap;
use std::collections::{BTreeMap, BTreeSet};

/// Far above any real kernel's. Only calls can give a block more than two situations.
const MAX_SITUATIONS_IN_CALLS: usize = 1 << 20;

/// A block under a stack of calls, which is 0 in the kernel itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Position {
    pub block: usize,
    pub stack: usize,
}

impl Position {
    /// Its number in a set of [`Waits`].
    pub fn place(self) -> u64 {
        (self.stack as u64) << 32 | self.block as u64
    }

    /// The block of the position that has the number `place`.
    pub fn block_of(place: u64) -> usize {
        place as u32 as usize
    }
}

/// A position, and whether the lane waits through it.
type State = (Position, bool);

/// What happens to the lane between two situations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Change {
    /// It goes on running, or goes on waiting.
    None,
    /// It begins to wait for this position.
    Parks(Position),
    /// The thread has come to where it waits.
    Wakes,
}

/// A block, as one lane sees it.
#[derive(Debug)]
pub(super) struct Situation {
    pub position: Position,
    /// Where the lane may be waiting meanwhile; nowhere if it runs the block.
    pub waits: Waits,
    pub predecessors: Vec<(usize, Change)>,
}

impl Situation {
    pub fn is_waiting(&self) -> bool {
        self.waits != Waits::NONE
    }
}

/// The situations that can arise, by rising position. The first is the entry.
pub(super) struct Situations {
    pub list: Vec<Situation>,
    pub sets: WaitSets,
}

impl Situations {
    pub fn of(program: &Program) -> Result<Self, Error> {
        let entry = (Position { block: 0, stack: 0 }, false);
        let (mut sets, mut stacks) = (WaitSets::new(), Stacks::default());
        let (mut reached, mut stale) = (BTreeMap::from([(entry, Waits::NONE)]), BTreeSet::from([entry]));
        let (mut edges, mut in_calls) = (Vec::new(), 0);
        while let Some(state) = stale.pop_first() {
            let (position, mut waits) = (state.0, reached[&state]);
            let exit = program.blocks[position.block].1;
            if matches!(exit, Exit::Return) {
                // A subroutine does not return while lanes wait in it.
                let own = sets.range(
                    Position { block: 0, ..position }.place()..Position { block: 0, stack: position.stack + 1 }.place(),
                );
                waits = sets.combine(waits, Operation::Difference, own);
            }
            for (next, parks_at) in moves(state, exit, &mut stacks).into_iter().flatten() {
                for (to, change, waits) in arrive(&mut sets, (state.1, waits), next, parks_at).into_iter().flatten() {
                    edges.push((to, state, change));
                    let known = reached.get(&to).copied();
                    let all = known.map_or(waits, |known| sets.combine(known, Operation::Union, waits));
                    if known != Some(all) {
                        reached.insert(to, all);
                        stale.insert(to);
                    }
                    in_calls += usize::from(known.is_none() && next.stack > 0);
                }
            }
            if in_calls > MAX_SITUATIONS_IN_CALLS {
                return Err(Error::at(program.line, "not analysed: the calls of the kernel nest too deeply"));
            }
        }
        let situation = |((position, _), waits)| Situation { position, waits, predecessors: Vec::new() };
        let mut this = Self { list: reached.into_iter().map(situation).collect(), sets };
        edges.sort_unstable();
        edges.dedup();
        for (to, from, change) in edges {
            if let (Some(to), Some(from)) = (this.find(to), this.find(from)) {
                this.list[to].predecessors.push((from, change));
            }
        }
        Ok(this)
    }

    pub fn find(&self, state: State) -> Option<usize> {
        self.list.binary_search_by_key(&state, |situation| (situation.position, situation.is_waiting())).ok()
    }
}

/// The states in which a lane can be when the thread comes to `next`, each with where it may still be waiting.
/// Before, it was waiting at one of `waits` or running, in which case it may park at `parks_at` now.
fn arrive(
    sets: &mut WaitSets,
    (was_waiting, waits): (bool, Waits),
    next: Position,
    parks_at: Option<Position>,
) -> [Option<(State, Change, Waits)>; 2] {
    let (waits, waiting, waking) = match parks_at {
        _ if was_waiting => (waits, Change::None, Change::Wakes),
        Some(at) => (sets.range(at.place()..at.place() + 1), Change::Parks(at), Change::None),
        None => return [Some(((next, false), Change::None, Waits::NONE)), None],
    };
    // The thread never passes a lane that waits.
    let passed = sets.range(Position { block: 0, ..next }.place()..next.place() + 1);
    let later = sets.combine(waits, Operation::Difference, passed);
    [
        sets.contains(waits, next.place()).then_some(((next, false), waking, Waits::NONE)),
        (later != Waits::NONE).then_some(((next, true), waiting, later)),
    ]
}

/// Each stack of calls, as the position that its last call returns to.
#[derive(Default)]
struct Stacks {
    returns: Vec<Position>,
    numbers: HashMap<Position, usize>,
}

/// Where the thread may go next, each with the position at which a running lane then begins to wait, if it does.
fn moves((thread, is_waiting): State, exit: Exit, stacks: &mut Stacks) -> [Option<(Position, Option<Position>)>; 3] {
    let here = |block| Position { block, ..thread };
    let next = here(thread.block + 1);
    let goes = |thread| Some((thread, None));
    let parks = |thread, at| Some((thread, Some(at)));
    match exit {
        Exit::FallsThrough => [goes(next), None, None],
        Exit::Forward { skip, target, conditional } => {
            let stay = [goes(next), parks(next, here(target))].map(|state| state.filter(|_| conditional));
            [parks(here(skip), here(target)), stay[0], stay[1]]
        }
        Exit::Backward { target, conditional } => {
            let leave = [goes(next), parks(here(target), next)].map(|state| state.filter(|_| conditional));
            [goes(here(target)), leave[0], leave[1]]
        }
        Exit::Join { skip } => [goes(next), goes(here(skip)).filter(|_| is_waiting), None],
        Exit::Jump { target, conditional } => [goes(here(target)), goes(next).filter(|_| conditional), None],
        Exit::Call { target, conditional } => {
            let stack = *stacks.numbers.entry(next).or_insert_with(|| {
                stacks.returns.push(next);
                stacks.returns.len()
            });
            let callee = Position { block: target, stack };
            let skip = [goes(next), parks(callee, next)].map(|state| state.filter(|_| conditional));
            [goes(callee), skip[0], skip[1]]
        }
        Exit::Return if thread.stack > 0 => [goes(stacks.returns[thread.stack - 1]), None, None],
        Exit::Return | Exit::End => [None; 3],
    }
}
