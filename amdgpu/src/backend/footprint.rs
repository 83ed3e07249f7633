//! The registers that allocated instructions read and write, as sets that are quick to compare.

use gpu_flow::Inst;
use gpu_isa::{Bank, Description, Flags, Isa, Kind, Operand, Unit, op};

use super::cursor::describe;
use crate::code::Code;
use crate::convention::STACK_POINTER;
use crate::indexing::involves_index;
use crate::registers::reg;

/// A set of registers. Vector registers that are 128 apart share a bit, and so do the rarely named scalar ones.
#[derive(Clone, Copy, Default)]
pub(super) struct Registers {
    pub vector: u128,
    pub scalar: u128,
}

impl Registers {
    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.vector & other.vector | self.scalar & other.scalar != 0
    }

    #[inline]
    pub fn add(&mut self, other: Self) {
        self.vector |= other.vector;
        self.scalar |= other.scalar;
    }

    #[inline]
    pub fn remove(&mut self, other: Self) {
        self.vector &= !other.vector;
        self.scalar &= !other.scalar;
    }
}

/// What some instructions read and write.
#[derive(Clone, Copy, Default)]
pub(super) struct Footprint {
    pub reads: Registers,
    pub writes: Registers,
    pub accesses_memory: bool,
    /// Whether nothing may move past them.
    pub is_barrier: bool,
}

impl Footprint {
    pub fn of<C: Code>(code: &C, isa: Isa, inst: Inst) -> Self {
        let is_open = |found: &Description| !is_barrier(*found, code.operands(inst)) && !code.is_glued(inst);
        let Some(description) = describe(code, isa, inst).filter(is_open) else {
            return Self { is_barrier: true, ..Self::default() };
        };
        let mut own = Self { accesses_memory: description.has(Flags::MAY_LOAD | Flags::MAY_STORE), ..Self::default() };
        code.operands(inst).iter().for_each(|operand| own.note(operand));
        if !C::LISTS_HIDDEN_OPERANDS {
            description.hidden_operands().for_each(|operand| own.note(&operand));
        }
        own
    }

    #[inline]
    fn note(&mut self, operand: &Operand) {
        let Some(register) = operand.as_physical() else { return };
        let set = if operand.is_def() { &mut self.writes } else { &mut self.reads };
        let run = |start: u16| ((1_u128 << register.count.min(127)) - 1).rotate_left((start + register.first).into());
        match register.bank {
            Bank::Vgpr => set.vector |= run(0),
            Bank::Agpr => set.vector |= run(64),
            Bank::Sgpr => set.scalar |= run(0),
            Bank::Vcc | Bank::Vccz => set.scalar |= 1 << 122,
            Bank::Exec | Bank::Execz => set.scalar |= 1 << 123,
            Bank::Scc | Bank::SrcScc => set.scalar |= 1 << 124,
            Bank::Mode => set.scalar |= 1 << 125,
            Bank::Null | Bank::NoReg => {}
            _ => set.scalar |= 1 << 126,
        }
    }

    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.reads.add(other.reads);
        self.writes.add(other.writes);
        self.accesses_memory |= other.accesses_memory;
        self.is_barrier |= other.is_barrier;
    }

    /// Whether either writes a register that the other reads or writes.
    #[inline]
    pub fn conflicts_with(&self, other: &Self) -> bool {
        self.writes.meets(other.reads) || self.writes.meets(other.writes) || self.reads.meets(other.writes)
    }
}

/// Whether nothing may move past an instruction: it changes EXEC, or does more than its operands show.
#[inline]
pub(super) fn is_barrier(description: Description, operands: &[Operand]) -> bool {
    let is_exec = |result: &Operand| result.as_physical().is_some_and(|register| register.bank == Bank::Exec);
    !matches!(description.kind(), Kind::Plain | Kind::Move)
        || matches!(description.unit(), Unit::None | Unit::Control)
        || description.has(Flags::SIDE_EFFECTS)
        || description.hidden_writes().contains(Bank::Exec)
        || operands.iter().take_while(|operand| operand.is_def()).any(is_exec)
        || involves_index(description)
        || is_in_sequence(description, operands)
}

/// Whether the instruction belongs to a sequence that lowering has written and that must stay as it is. A symbol is relative
/// to the last `s_getpc_b64`, and the offset of a far spill takes three instructions that carry SCC between them.
#[inline]
fn is_in_sequence(description: Description, operands: &[Operand]) -> bool {
    match description.opcode() {
        op::S_GETPC_B64 | op::S_BITCMP1_B32 | op::S_BITSET0_B32 => true,
        op::S_ADDC_U32 => operands.get(1).and_then(Operand::as_physical).and_then(reg) == Some(STACK_POINTER),
        _ => false,
    }
}
