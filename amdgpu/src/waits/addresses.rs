//! Bounds on LDS addresses, for proving a copy and an access apart where no alias scope does.
//!
//! A value is followed back through its block, over moves, masks, shifts and sums. The bounds hold for
//! every lane on every trip, so they need no knowledge of loops.

use std::ops::Range;

use gpu_flow::{Block, EntityRef, Inst, InstRange};
use gpu_isa::{Bank, Description, Opcode, Operand, OperandKind, PhysReg, Role, op};

use super::facts::Facts;
use super::immediates::immediate;
use crate::code::Code;

/// How many instructions one question may look at.
const SEARCH_BUDGET: u32 = 256;
const LANES: u64 = 64;

/// The copies into LDS that move 12 or 16 bytes for each lane. No operand has that width.
#[rustfmt::skip]
const WIDE_COPIES: [Opcode; 20] = {
    use op::*;
    [
        BUFFER_LOAD_DWORDX3_LDS_BOTHEN, BUFFER_LOAD_DWORDX3_LDS_BOTHEN_exact,
        BUFFER_LOAD_DWORDX3_LDS_IDXEN, BUFFER_LOAD_DWORDX3_LDS_IDXEN_exact,
        BUFFER_LOAD_DWORDX3_LDS_OFFEN, BUFFER_LOAD_DWORDX3_LDS_OFFEN_exact,
        BUFFER_LOAD_DWORDX3_LDS_OFFSET, BUFFER_LOAD_DWORDX3_LDS_OFFSET_exact,
        BUFFER_LOAD_DWORDX4_LDS_BOTHEN, BUFFER_LOAD_DWORDX4_LDS_BOTHEN_exact,
        BUFFER_LOAD_DWORDX4_LDS_IDXEN, BUFFER_LOAD_DWORDX4_LDS_IDXEN_exact,
        BUFFER_LOAD_DWORDX4_LDS_OFFEN, BUFFER_LOAD_DWORDX4_LDS_OFFEN_exact,
        BUFFER_LOAD_DWORDX4_LDS_OFFSET, BUFFER_LOAD_DWORDX4_LDS_OFFSET_exact,
        GLOBAL_LOAD_LDS_DWORDX3, GLOBAL_LOAD_LDS_DWORDX3_SADDR,
        GLOBAL_LOAD_LDS_DWORDX4, GLOBAL_LOAD_LDS_DWORDX4_SADDR,
    ]
};

/// Whether `copy` and `access` can be shown to touch different bytes.
pub(super) fn are_apart(code: &impl Code, facts: &Facts, copy: Inst, access: Inst) -> bool {
    let mut search = Search { code, facts, budget: SEARCH_BUDGET };
    let Some(written) = search.bytes_of_copy(copy) else { return false };
    let Some(touched) = search.bytes_of_access(access) else { return false };
    // Past the end of LDS an address may wrap.
    written.end.max(touched.end) <= facts.lds_bytes.into()
        && (written.end <= touched.start || touched.end <= written.start)
}

/// The least and the greatest that a 32-bit value can be.
type Bounds = (u64, u64);

const ANY: Bounds = (0, u32::MAX as u64);

struct Search<'c, C> {
    code: &'c C,
    facts: &'c Facts,
    budget: u32,
}

impl<'c, C: Code> Search<'c, C> {
    fn describe(&self, inst: Inst) -> Option<Description> {
        self.facts.isa.describe(self.code.opcode(inst)?)
    }

    fn operand(&self, inst: Inst, description: Description, role: Role) -> Option<&'c Operand> {
        self.code.operands(inst).get(description.position(role)?)
    }

    /// A copy writes at M0, plus its offset, plus 4 bytes for each lane; 16 in its wide forms.
    fn bytes_of_copy(&mut self, copy: Inst) -> Option<Range<u64>> {
        let description = self.describe(copy)?;
        let offset = u64::try_from(immediate(self.operand(copy, description, Role::Offset)?)?).ok()?;
        let stride = if WIDE_COPIES.contains(&description.opcode()) { 16 } else { 4 };
        let (least, most) = self.register(PhysReg::M0, copy);
        Some((least & !3) + offset..most + offset + LANES * stride)
    }

    fn bytes_of_access(&mut self, access: Inst) -> Option<Range<u64>> {
        let description = self.describe(access)?;
        let offset = |role| Some(u64::from(immediate(self.operand(access, description, role)?)? as u16));
        let (bytes, first, second) = match two_addresses(description) {
            Some((bytes, scale)) => (bytes, offset(Role::Offset0)? * scale, offset(Role::Offset1)? * scale),
            None => {
                let data = [Role::Vdst, Role::Data0].into_iter().filter_map(|role| description.operand(role));
                let bytes = data.map(|data| 4 * u64::from(data.class.registers())).max()?;
                (bytes, offset(Role::Offset)?, offset(Role::Offset)?)
            }
        };
        let (least, most) = self.value(self.operand(access, description, Role::Addr)?, access);
        // The hardware may round an address down to a multiple of the size.
        let start = (least + first.min(second)) / bytes.next_power_of_two() * bytes.next_power_of_two();
        Some(start..most + first.max(second) + bytes)
    }

    fn value(&mut self, operand: &Operand, user: Inst) -> Bounds {
        match operand.kind {
            OperandKind::Immediate(value) => (u64::from(value as u32), u64::from(value as u32)),
            OperandKind::Physical(register) if register.count == 1 && register.half.is_none() => {
                self.register(register, user)
            }
            _ => ANY,
        }
    }

    /// What `register` can hold just before `user`.
    fn register(&mut self, register: PhysReg, user: Inst) -> Bounds {
        let code = self.code;
        let overwrites = |operand: &Operand| match operand.kind {
            OperandKind::RegisterMask(_) => true,
            OperandKind::Physical(written) if operand.is_def() => {
                // Under another mask, `user` may read lanes that the definition skipped.
                written.bank == Bank::Exec && register.bank == Bank::Vgpr
                    || written.bank == register.bank
                        && (written.first..written.first + u16::from(written.count)).contains(&register.first)
            }
            _ => false,
        };
        let start = self.block_start(user);
        for inst in (InstRange { start, end: user }).iter().rev() {
            let Some(budget) = self.budget.checked_sub(1) else { break };
            self.budget = budget;
            let operands = code.operands(inst);
            let hides_write = || {
                let banks = self.describe(inst).map(Description::hidden_writes);
                banks.is_none_or(|banks| banks.contains(register.bank) || banks.contains(Bank::Exec))
            };
            if !C::LISTS_HIDDEN_OPERANDS && hides_write() || self.facts.is_indexed(inst) {
                break;
            }
            if let [result, inputs @ ..] = operands
                && operands.iter().any(overwrites)
            {
                let is_plain = result.is_def() && result.kind == OperandKind::Physical(register);
                return is_plain.then(|| self.result(inst, inputs)).flatten().unwrap_or(ANY);
            }
        }
        ANY
    }

    fn block_start(&self, inst: Inst) -> Inst {
        let (mut low, mut high) = (0, self.code.num_blocks());
        while high - low > 1 {
            let middle = low.midpoint(high);
            let is_reached = self.code.block_insts(Block::new(middle)).start <= inst;
            (low, high) = if is_reached { (middle, high) } else { (low, middle) };
        }
        self.code.block_insts(Block::new(low)).start
    }

    fn result(&mut self, inst: Inst, inputs: &[Operand]) -> Option<Bounds> {
        let opcode = self.code.opcode(inst)?;
        let mut input = |index: usize| Some(self.value(inputs.get(index)?, inst));
        let fits = |bounds: Bounds| (bounds.1 <= ANY.1).then_some(bounds);
        let add = |a: Bounds, b: Bounds| fits((a.0 + b.0, a.1 + b.1));
        let shift = |value: Bounds, by: Bounds| (by.1 < 32).then(|| (value.0 << by.0, value.1 << by.1)).and_then(fits);
        match opcode {
            op::S_MOV_B32 | op::V_MOV_B32_e32 | op::V_MOV_B32_e64 => input(0),
            op::S_MOVK_I32 => input(0).filter(|&(_, most)| most < 0x8000),
            op::S_AND_B32 | op::V_AND_B32_e32 | op::V_AND_B32_e64 => Some((0, input(0)?.1.min(input(1)?.1))),
            op::S_ADD_I32 | op::S_ADD_U32 | op::V_ADD_U32_e32 | op::V_ADD_U32_e64 => add(input(0)?, input(1)?),
            op::S_LSHL_B32 => shift(input(0)?, input(1)?),
            op::V_LSHLREV_B32_e32 | op::V_LSHLREV_B32_e64 => shift(input(1)?, input(0)?),
            op::V_LSHL_ADD_U32_e64 => add(shift(input(0)?, input(1)?)?, input(2)?),
            _ => None,
        }
    }
}

/// For a read or a write at two offsets: the bytes at each, and the unit of the offsets.
fn two_addresses(description: Description) -> Option<(u64, u64)> {
    match description.opcode() {
        op::DS_READ2_B32_gfx9 | op::DS_WRITE2_B32_gfx9 => Some((4, 4)),
        op::DS_READ2_B64_gfx9 | op::DS_WRITE2_B64_gfx9 => Some((8, 8)),
        op::DS_READ2ST64_B32_gfx9 | op::DS_WRITE2ST64_B32_gfx9 => Some((4, 64 * 4)),
        op::DS_READ2ST64_B64_gfx9 | op::DS_WRITE2ST64_B64_gfx9 => Some((8, 64 * 8)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use gpu_isa::Isa;
    use gpu_targets::waits::Operation;

    use super::*;

    #[test]
    fn every_copy_that_is_not_listed_as_wide_moves_a_dword_at_most() {
        let copies = Opcode::all().filter_map(Isa::describe_anywhere).filter(|it| it.operation() == Operation::LdsCopy);
        for copy in copies {
            let is_narrow = ["byte", "short", "dword", "format_x"].map(|end| copy.mnemonic().unwrap().ends_with(end));
            assert_eq!(WIDE_COPIES.contains(&copy.opcode()), !is_narrow.contains(&true), "{copy:?}");
        }
    }
}
