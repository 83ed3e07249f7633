//! Every way in which one lane can see the thread run.
//!
//! The thread runs both arms of a branch while each lane runs one, and waits through the other. A
//! [`Situation`] is a block together with what the lane is doing meanwhile, so a path through the
//! situations has every instruction that can touch the lane's bits. Calls are followed with their stack.

use super::steps::Program;
use crate::g4::Error;
use crate::g4::kernel::Exit;
use hashbrown::HashMap;

/// Far above any real kernel's.
const MAX_SITUATIONS: usize = 1 << 20;

/// A block under a stack of calls, which is 0 in the kernel itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Position {
    block: usize,
    stack: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct State {
    thread: Position,
    /// Where the lane waits, unless it runs the block.
    waits_at: Option<Position>,
}

/// A block, as one lane sees it.
#[derive(Debug)]
pub(super) struct Situation {
    pub block: usize,
    pub is_waiting: bool,
    pub predecessors: Vec<usize>,
}

/// The situations that can arise. The first is the entry.
pub(super) fn situations(program: &Program) -> Result<Vec<Situation>, Error> {
    let entry = State { thread: Position { block: 0, stack: 0 }, waits_at: None };
    let mut states = vec![entry];
    let mut numbers: HashMap<State, usize> = HashMap::from([(entry, 0)]);
    let mut situations = vec![Situation { block: 0, is_waiting: false, predecessors: Vec::new() }];
    let mut stacks = Stacks::default();
    let mut index = 0;
    while let Some(&state) = states.get(index) {
        for next in successors(state, program.blocks[state.thread.block].1, &mut stacks) {
            let Some(next) = next.and_then(arrive) else { continue };
            let number = *numbers.entry(next).or_insert_with(|| {
                states.push(next);
                let (block, is_waiting) = (next.thread.block, next.waits_at.is_some());
                situations.push(Situation { block, is_waiting, predecessors: Vec::new() });
                states.len() - 1
            });
            if situations[number].predecessors.last() != Some(&index) {
                situations[number].predecessors.push(index);
            }
        }
        if states.len() > MAX_SITUATIONS {
            return Err(Error::at(program.line, "not analysed: the branches and calls of the kernel nest too deeply"));
        }
        index += 1;
    }
    Ok(situations)
}

/// Wakes a lane that the thread has come to. The thread never passes a lane that waits.
fn arrive(state: State) -> Option<State> {
    match state.waits_at {
        Some(at) if at == state.thread => Some(State { waits_at: None, ..state }),
        Some(at) if at.stack == state.thread.stack && at.block < state.thread.block => None,
        _ => Some(state),
    }
}

/// Each stack of calls, as the position that its last call returns to.
#[derive(Default)]
struct Stacks {
    returns: Vec<Position>,
    numbers: HashMap<Position, usize>,
}

fn successors(state: State, exit: Exit, stacks: &mut Stacks) -> [Option<State>; 3] {
    let State { thread, waits_at } = state;
    let here = |block| Position { block, ..thread };
    let next = here(thread.block + 1);
    let goes = |thread| Some(State { thread, waits_at });
    let parks = |thread, at| Some(State { thread, waits_at: waits_at.or(Some(at)) });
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
        Exit::Join { skip } => [goes(next), waits_at.and(goes(here(skip))), None],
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
        Exit::Return if thread.stack > 0 && waits_at.is_none_or(|at| at.stack != thread.stack) => {
            [goes(stacks.returns[thread.stack - 1]), None, None]
        }
        Exit::Return | Exit::End => [None; 3],
    }
}
