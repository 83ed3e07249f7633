//! A number for each register of each value, and the instruction that last wrote it.

use std::ops::Range;

use gpu_flow::{Block, EntityRef, Inst};

use crate::function::{Access, Error, Function, Operand};

/// The numbers of the registers.
pub struct Registers {
    /// For each value, the number of its first register and how many it has. One that nothing names has none.
    values: Vec<(u32, u8)>,
    count: u32,
}

impl Registers {
    /// Refuses an operand that does not lie inside its value.
    pub fn of(function: &impl Function) -> Result<Self, Error> {
        let mut this = Self { values: vec![(0, 0); function.num_values()], count: 0 };
        for block in function.blocks() {
            function.block_params(block).try_for_each(|operand| this.add(function, (block, None), operand))?;
            function.branch_args(block).try_for_each(|operand| this.add(function, (block, None), operand))?;
            for inst in function.block_insts(block).iter() {
                function.operands(inst).try_for_each(|operand| this.add(function, (block, Some(inst)), operand))?;
            }
        }
        Ok(this)
    }

    #[inline]
    fn add(&mut self, function: &impl Function, at: (Block, Option<Inst>), operand: Operand) -> Result<(), Error> {
        if !self.values.get(operand.value.index()).is_some_and(|&(_, registers)| operand.lies_within(registers)) {
            let registers = operand.validate(function, at.0, at.1)?.registers;
            self.values[operand.value.index()] = (self.count, registers);
            self.count += u32::from(registers);
        }
        Ok(())
    }

    /// The registers that `operand` reads or changes.
    #[inline]
    pub fn of_operand(&self, operand: Operand) -> Range<usize> {
        let (start, registers) = self.values[operand.value.index()];
        let (first, len) = if operand.access == Access::Begin { (0, registers) } else { (operand.first, operand.len) };
        let first = start as usize + usize::from(first);
        first..first + usize::from(len)
    }
}

/// The number after that of the instruction which last wrote a register. For a register that the present block has not
/// written, it is the number of the block's first instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(u32);

/// The version of each register, as a walk goes through blocks in rising order.
pub struct Versions {
    latest: Vec<Version>,
    on_entry: Version,
}

impl Versions {
    pub fn new(registers: &Registers) -> Self {
        Self { latest: vec![Version(0); registers.count as usize], on_entry: Version(0) }
    }

    /// Starts the block whose instructions are numbered from `first` on.
    pub fn enter(&mut self, first: Inst) {
        self.on_entry = Version(first.as_u32());
    }

    #[inline]
    pub fn of(&self, register: usize) -> Version {
        self.latest[register].max(self.on_entry)
    }

    /// The instruction of the present block that last wrote `register`.
    #[inline]
    pub fn writer(&self, register: usize) -> Option<Inst> {
        let version = self.of(register);
        (version != self.on_entry).then(|| Inst::from_u32(version.0 - 1))
    }

    #[inline]
    pub fn write(&mut self, registers: Range<usize>, inst: Inst) {
        registers.for_each(|register| self.latest[register] = Version(inst.as_u32() + 1));
    }
}
