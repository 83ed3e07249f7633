//! A function that is nothing but the answers to the trait.

use std::fmt;

use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};

use crate::function::{Access, Bank, Function, InstInfo, Operand, Value, ValueInfo};

/// How a block ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Branch {
    /// The function returns.
    Return,
    /// The wavefront goes on at the block.
    Jump([Block; 1]),
    /// The wavefront goes to one of the blocks.
    Uniform([Block; 2]),
    /// Each lane goes to one of the blocks. Those that go to the second wait there for the others.
    Divergent([Block; 2]),
}

/// A function for tests. It is built in layout order.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    values: Vec<ValueInfo>,
    insts: Vec<(InstInfo, Vec<Operand>)>,
    blocks: Vec<(InstRange, Branch)>,
}

impl Listing {
    /// Adds a value.
    pub fn add_value(&mut self, bank: Bank, registers: u8) -> Value {
        self.values.push(ValueInfo::new(bank, registers));
        Value::new(self.values.len() - 1)
    }

    /// An operand that names all of `value`.
    pub fn whole(&self, access: Access, value: Value) -> Operand {
        Operand::new(access, value, 0, self.values[value.index()].registers)
    }

    /// Starts a block, which returns until it is given a [branch](Self::set_branch).
    pub fn start_block(&mut self) -> Block {
        self.blocks.push((InstRange::new(self.insts.len(), self.insts.len()), Branch::Return));
        Block::new(self.blocks.len() - 1)
    }

    /// Says how `block` ends.
    pub fn set_branch(&mut self, block: Block, branch: Branch) {
        self.blocks[block.index()].1 = branch;
    }

    /// How `block` ends.
    pub fn branch(&self, block: Block) -> Branch {
        self.blocks[block.index()].1
    }

    /// Appends an instruction to the last block.
    pub fn push(&mut self, info: InstInfo, operands: Vec<Operand>) -> Inst {
        self.insts.push((info, operands));
        self.blocks.last_mut().expect("a block has been started").0.end = Inst::new(self.insts.len());
        Inst::new(self.insts.len() - 1)
    }

    /// Appends an instruction that reads all of `sources`, and returns the new value that it writes.
    pub fn compute(&mut self, info: InstInfo, (bank, registers): (Bank, u8), sources: &[Value]) -> Value {
        let result = self.add_value(bank, registers);
        let sources = sources.iter().map(|&source| self.whole(Access::Read, source));
        self.push(info, sources.chain([self.whole(Access::Write, result)]).collect());
        result
    }
}

impl ControlFlow for Listing {
    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn block_insts(&self, block: Block) -> InstRange {
        self.blocks[block.index()].0
    }

    fn successors(&self, block: Block) -> &[Block] {
        match &self.blocks[block.index()].1 {
            Branch::Return => &[],
            Branch::Jump(next) => next,
            Branch::Uniform(both) | Branch::Divergent(both) => both,
        }
    }
}

impl Function for Listing {
    fn num_values(&self) -> usize {
        self.values.len()
    }

    fn value(&self, value: Value) -> ValueInfo {
        self.values[value.index()]
    }

    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        self.insts[inst.index()].1.iter().copied()
    }

    fn info(&self, inst: Inst) -> InstInfo {
        self.insts[inst.index()].0
    }

    fn parks_at(&self, block: Block) -> Option<Block> {
        if let Branch::Divergent([_, park]) = self.branch(block) { Some(park) } else { None }
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for block in self.blocks() {
            writeln!(f, "{block}: {:?}", self.branch(block))?;
            for inst in self.block_insts(block).iter() {
                let InstInfo { role, loads, stores, ignores_mask, .. } = self.info(inst);
                write!(f, "  {inst}: {role:?} loads={} stores={} ignores_mask={ignores_mask}", loads.0, stores.0)?;
                for Operand { value, first, len, access } in self.operands(inst) {
                    write!(f, ", {access:?} {:?} {value}[{first}..{}]", self.value(value).bank, first + len)?;
                }
                writeln!(f)?;
            }
        }
        Ok(())
    }
}
