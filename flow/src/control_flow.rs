//! Blocks, instructions and the trait that shows them to a pass.

use cranelift_entity::{EntityRef, entity_impl};

/// A basic block. Blocks are numbered from 0 in layout order, and block 0 is the entry.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "block");

impl Block {
    /// The block at which a function starts.
    pub const ENTRY: Block = Block(0);
}

/// An instruction. Instructions are numbered from 0 in layout order, across the whole function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Inst(u32);
entity_impl!(Inst, "inst");

/// The consecutive instructions `start..end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstRange {
    /// The first instruction.
    pub start: Inst,
    /// One past the last instruction.
    pub end: Inst,
}

impl InstRange {
    /// The instructions numbered `start..end`.
    #[inline]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: Inst::new(start), end: Inst::new(end) }
    }

    /// The instructions' numbers, for slicing a side table.
    #[inline]
    pub fn indices(self) -> std::ops::Range<usize> {
        self.start.index()..self.end.index()
    }

    /// The instructions in order.
    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Inst> + ExactSizeIterator + Clone {
        (self.start.0..self.end.0).map(Inst)
    }

    /// How many instructions there are.
    #[inline]
    pub fn len(self) -> usize {
        self.indices().len()
    }

    /// Whether there is no instruction.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.start >= self.end
    }

    /// Whether `inst` is one of these.
    #[inline]
    pub fn contains(self, inst: Inst) -> bool {
        self.start <= inst && inst < self.end
    }
}

/// The blocks of a function and the edges between them.
///
/// Any graph is allowed: irreducible loops, empty blocks, blocks that nothing reaches, and edges back
/// to the entry. [`Graph::compute`](crate::Graph::compute) reports a broken promise as an error.
pub trait ControlFlow {
    /// How many blocks there are. The caller promises at least one.
    fn num_blocks(&self) -> usize;

    /// The instructions of `block`. The caller promises that block 0 starts at instruction 0, and that
    /// each later block starts where the one before it ends.
    fn block_insts(&self, block: Block) -> InstRange;

    /// Every block at which execution may go on after `block`, fall-through included. The caller
    /// promises that each exists. A block may be listed twice.
    fn successors(&self, block: Block) -> &[Block];

    /// How many instructions there are.
    fn num_insts(&self) -> usize {
        self.num_blocks().checked_sub(1).map_or(0, |last| self.block_insts(Block::new(last)).end.index())
    }

    /// The blocks in layout order.
    fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + Clone + use<Self> {
        (0..self.num_blocks()).map(Block::new)
    }
}

/// Writes the methods of [`ControlFlow`] for a type that has the blocks of one of its fields.
///
/// ```
/// use gpu_flow::{BlockList, ControlFlow};
///
/// struct Kernel {
///     blocks: BlockList,
/// }
///
/// impl ControlFlow for Kernel {
///     gpu_flow::forward_control_flow!(blocks);
/// }
///
/// let mut blocks = BlockList::default();
/// blocks.push(3, []);
/// assert_eq!(Kernel { blocks }.num_insts(), 3);
/// ```
#[macro_export]
macro_rules! forward_control_flow {
    ($($field:tt)+) => {
        #[inline]
        fn num_blocks(&self) -> usize {
            self.$($field)+.num_blocks()
        }

        #[inline]
        fn block_insts(&self, block: $crate::Block) -> $crate::InstRange {
            self.$($field)+.block_insts(block)
        }

        #[inline]
        fn successors(&self, block: $crate::Block) -> &[$crate::Block] {
            self.$($field)+.successors(block)
        }

        #[inline]
        fn num_insts(&self) -> usize {
            self.$($field)+.num_insts()
        }
    };
}

/// A ready-made [`ControlFlow`], for an IR that does not keep its blocks in this form.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BlockList {
    ends: Vec<BlockEnd>,
    successors: Vec<Block>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct BlockEnd {
    inst: u32,
    successor: u32,
}

impl BlockList {
    /// Appends a block of `num_insts` instructions.
    pub fn push(&mut self, num_insts: usize, successors: impl IntoIterator<Item = Block>) -> Block {
        let block = Block::new(self.ends.len());
        crate::make_room(&mut self.ends, 16);
        crate::make_room(&mut self.successors, 32);
        self.successors.extend(successors);
        let inst = self.start(block).inst + num_insts as u32;
        self.ends.push(BlockEnd { inst, successor: self.successors.len() as u32 });
        block
    }

    /// The block that holds `inst`.
    pub fn block_of(&self, inst: Inst) -> Block {
        Block::new(self.ends.partition_point(|end| end.inst <= inst.0))
    }

    #[inline]
    fn start(&self, block: Block) -> BlockEnd {
        block.index().checked_sub(1).map_or_else(BlockEnd::default, |previous| self.ends[previous])
    }
}

impl ControlFlow for BlockList {
    #[inline]
    fn num_blocks(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    fn block_insts(&self, block: Block) -> InstRange {
        InstRange { start: Inst(self.start(block).inst), end: Inst(self.ends[block.index()].inst) }
    }

    #[inline]
    fn successors(&self, block: Block) -> &[Block] {
        &self.successors[self.start(block).successor as usize..self.ends[block.index()].successor as usize]
    }
}
