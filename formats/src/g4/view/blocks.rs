//! Where the thread goes, where each lane goes, and where lanes wait.

use crate::g4::kernel::{Exit, Kernel, subroutine_of};
use gpu_flow::{Block, BlockList, EntityRef};

/// The two graphs over a kernel's blocks. A subroutine's exit leads to every block that it may return to.
#[derive(Debug, Default)]
pub(in crate::g4) struct Graphs {
    pub thread: BlockList,
    pub lane: BlockList,
    pub parks_at: Vec<Option<Block>>,
}

impl Graphs {
    pub fn of(kernel: &Kernel) -> Self {
        let mut graphs = Self::default();
        let mut calls = None;
        for (index, block) in kernel.blocks.iter().enumerate() {
            let next = index + 1;
            let or_next = |conditional: bool, target: usize| [conditional.then_some(next), Some(target)];
            let (thread, lane, parks_at) = match kernel.exit(index) {
                Exit::FallsThrough => (or_next(false, next), None, None),
                Exit::Forward { skip, target, conditional } => {
                    let waits = conditional || skip != target;
                    (or_next(conditional, skip), Some(or_next(conditional, target)), waits.then_some(target))
                }
                Exit::Backward { target, conditional } | Exit::Call { target, conditional } => {
                    (or_next(conditional, target), None, conditional.then_some(next))
                }
                Exit::Join { skip } => (or_next(true, skip), Some(or_next(false, next)), None),
                Exit::Jump { target, conditional } => (or_next(conditional, target), None, None),
                Exit::End => ([None; 2], None, None),
                Exit::Return => {
                    let calls: &Vec<_> = calls.get_or_insert_with(|| kernel.calls().collect());
                    let entry = subroutine_of(calls, index);
                    let sites = calls.iter().filter(|call| Some(call.1) == entry).map(|call| Block::new(call.0 + 1));
                    graphs.thread.push(block.insts.len(), sites.clone());
                    graphs.lane.push(block.insts.len(), sites);
                    graphs.parks_at.push(None);
                    continue;
                }
            };
            let distinct = |[first, second]: [Option<usize>; 2]| {
                first.filter(|_| first != second).into_iter().chain(second).map(Block::new)
            };
            graphs.thread.push(block.insts.len(), distinct(thread));
            graphs.lane.push(block.insts.len(), distinct(lane.unwrap_or(thread)));
            graphs.parks_at.push(parks_at.map(Block::new));
        }
        graphs
    }
}
