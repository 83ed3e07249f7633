//! The compiler's IR: one list of instructions, each of which knows its block.

use gpu_passes::flow::Block;
use gpu_passes::regalloc::Reg;
use gpu_passes::targets::FileId;
use gpu_passes::waitcnt::{NewInst, Registers};

/// A run of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Regs {
    /// Their file.
    pub file: FileId,
    /// The virtual register that they are part of; none if they are physical.
    pub value: Option<u32>,
    /// The first, counted from the start of the virtual register or of the file.
    pub first: u16,
    /// How many there are.
    pub len: u8,
}

impl Regs {
    /// Physical registers.
    pub fn physical(file: FileId, first: u16, len: u8) -> Self {
        Self { file, value: None, first, len }
    }

    /// Their name in the wait pass and in assembly; none before allocation.
    pub fn allocated(self) -> Option<Registers> {
        gpu_passes::wait_registers(Reg::new(self.file, self.first), self.len).filter(|_| self.value.is_none())
    }

    /// `len` of these, after skipping `first`.
    pub fn part(self, first: u8, len: u8) -> Self {
        Self { first: self.first + u16::from(first), len, ..self }
    }
}

/// An operand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Arg {
    /// Registers that are written.
    Def(Regs),
    /// Registers that are read.
    Use(Regs),
    /// Registers that are read and written.
    Both(Regs),
    /// A number.
    Number(u32),
    /// A number of bytes that is added to the address.
    Offset(u32),
    /// A branch's target.
    Label(Block),
    /// A word of assembly that names nothing the allocator manages, such as `exec`.
    Word(&'static str),
}

impl Arg {
    /// Its registers, if it has any.
    pub fn regs(&self) -> Option<Regs> {
        let (Self::Def(regs) | Self::Use(regs) | Self::Both(regs)) = self else { return None };
        Some(*regs)
    }
}

/// An instruction.
#[derive(Clone, Debug)]
pub struct Op {
    /// AMD's mnemonic, or `copy`.
    pub name: &'static str,
    /// The operands in the order of assembly.
    pub args: Vec<Arg>,
    /// For an instruction of the wait pass: which. It then has no name and no operands of ours.
    pub added: Option<NewInst>,
    /// The block that it is in.
    pub block: Block,
}

impl Op {
    /// An instruction. It gets its block when it is inserted.
    pub fn new(name: &'static str, args: impl Into<Vec<Arg>>) -> Self {
        Self { name, args: args.into(), added: None, block: Block::ENTRY }
    }
}

/// A kernel.
#[derive(Clone, Debug, Default)]
pub struct Kernel {
    /// The instructions in layout order.
    pub ops: Vec<Op>,
    /// Where each block may go next.
    pub successors: Vec<Vec<Block>>,
    /// The file and the length of each virtual register.
    pub values: Vec<(FileId, u8)>,
    /// The scratch memory that each lane needs.
    pub scratch_bytes: u32,
    inserted: Vec<(usize, Op)>,
    removed: Vec<usize>,
}

impl Kernel {
    /// A new virtual register.
    pub fn new_value(&mut self, file: FileId, len: u8) -> Regs {
        self.values.push((file, len));
        Regs { file, value: Some(self.values.len() as u32 - 1), first: 0, len }
    }

    /// Has the next commit put `op` into `block`, before the instruction that is now at `position`.
    pub fn insert_before(&mut self, block: Block, position: usize, op: Op) {
        self.inserted.push((position, Op { block, ..op }));
    }

    /// Has the next commit delete the instruction that is now at `position`.
    pub fn delete(&mut self, position: usize) {
        self.removed.push(position);
    }

    /// Carries out the insertions and deletions. Until then every instruction keeps its position.
    pub fn commit(&mut self) {
        let (mut all, mut removed) = (std::mem::take(&mut self.inserted), std::mem::take(&mut self.removed));
        removed.sort_unstable();
        all.extend(self.ops.drain(..).enumerate().filter(|(position, _)| removed.binary_search(position).is_err()));
        all.sort_by_key(|(position, op)| (op.block, *position));
        self.ops.extend(all.into_iter().map(|(_, op)| op));
    }
}
