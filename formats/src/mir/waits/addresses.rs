//! Bounds on LDS addresses, for proving a copy and an access apart where no alias scope does.
//!
//! A value is followed back through its block, over moves, masks, shifts and sums. The bounds hold for
//! every lane on every trip, so they need no knowledge of loops.

use std::ops::Range;

use gpu_flow::{ControlFlow, Inst, InstRange};

use super::facts::immediates;
use crate::mir::{Bank, Function, Operand, OperandKind, PhysReg};

/// How many instructions one question may look at.
const REACH: u32 = 256;
/// Addresses are only compared inside the largest LDS, where none wraps.
const LDS_BYTES: u64 = 160 * 1024;
const LANES: u64 = 64;

/// Whether `copy` and `access` can be shown to touch different bytes.
pub(super) fn are_apart(function: &Function, copy: Inst, access: Inst) -> bool {
    let mut search = Search { function, reach: REACH };
    let Some(written) = search.bytes_of_copy(copy) else { return false };
    let Some(touched) = search.bytes_of_access(access) else { return false };
    written.end.max(touched.end) <= LDS_BYTES && (written.end <= touched.start || touched.end <= written.start)
}

/// The least and the greatest that a 32-bit value can be.
type Bounds = (u64, u64);

const ANY: Bounds = (0, u32::MAX as u64);

struct Search<'f, 'a> {
    function: &'f Function<'a>,
    reach: u32,
}

impl<'f> Search<'f, '_> {
    fn name(&self, inst: Inst) -> &'f str {
        self.function.opcode_name(self.function.opcode(inst))
    }

    /// A copy writes at M0, plus its offset, plus 4 bytes for each lane; 16 in its wide forms.
    fn bytes_of_copy(&mut self, copy: Inst) -> Option<Range<u64>> {
        let (name, operands) = (self.name(copy), self.function.operands(copy));
        let offset = match operands.iter().position(is_descriptor) {
            Some(descriptor) => immediates(operands.get(descriptor + 2..)?).next()?,
            None => immediates(operands).next()?,
        };
        let offset = u64::try_from(offset).ok()?;
        let stride = if name.contains("DWORDX") { 16 } else { 4 };
        let (least, most) = self.register(PhysReg::new(Bank::M0, 0, 1), copy);
        Some((least & !3) + offset..most + offset + LANES * stride)
    }

    fn bytes_of_access(&mut self, access: Inst) -> Option<Range<u64>> {
        let (name, operands) = (self.name(access), self.function.operands(access));
        let mut words = name.strip_prefix("DS_READ").or_else(|| name.strip_prefix("DS_WRITE"))?.split('_');
        let form = words.next()?;
        let bytes = words.next()?.strip_prefix(['B', 'U', 'I'])?.parse::<u64>().ok().filter(|&bits| bits <= 128)? / 8;
        let (count, scale) = match form {
            "" => (1, 1),
            "2" => (2, bytes),
            "2ST64" => (2, 64 * bytes),
            _ => return None,
        };
        let mut offsets = immediates(operands).take(count).map(|offset| u64::from(offset as u16) * scale);
        let first = offsets.next()?;
        let second = offsets.next().unwrap_or(first);
        let (least, most) = self.value(operands.iter().find(|operand| !operand.is_def())?, access);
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
        let function = self.function;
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
        let start = function.block_insts(function.block_of(user)).start;
        for inst in (InstRange { start, end: user }).iter().rev() {
            let Some(reach) = self.reach.checked_sub(1) else { break };
            self.reach = reach;
            if let [result, inputs @ ..] = function.operands(inst)
                && function.operands(inst).iter().any(overwrites)
            {
                let is_plain = result.is_def() && result.kind == OperandKind::Physical(register);
                return is_plain.then(|| self.result(inst, inputs)).flatten().unwrap_or(ANY);
            }
        }
        ANY
    }

    fn result(&mut self, inst: Inst, inputs: &[Operand]) -> Option<Bounds> {
        let name = self.name(inst);
        let mut input = |index: usize| Some(self.value(inputs.get(index)?, inst));
        let fits = |bounds: Bounds| (bounds.1 <= ANY.1).then_some(bounds);
        let add = |a: Bounds, b: Bounds| fits((a.0 + b.0, a.1 + b.1));
        let shift = |value: Bounds, by: Bounds| (by.1 < 32).then(|| (value.0 << by.0, value.1 << by.1)).and_then(fits);
        match name.strip_suffix("_e32").or_else(|| name.strip_suffix("_e64")).unwrap_or(name) {
            "S_MOV_B32" | "V_MOV_B32" => input(0),
            "S_MOVK_I32" => input(0).filter(|&(_, most)| most < 0x8000),
            "S_AND_B32" | "V_AND_B32" => Some((0, input(0)?.1.min(input(1)?.1))),
            "S_ADD_I32" | "S_ADD_U32" | "V_ADD_U32" => add(input(0)?, input(1)?),
            "S_LSHL_B32" => shift(input(0)?, input(1)?),
            "V_LSHLREV_B32" => shift(input(1)?, input(0)?),
            "V_LSHL_ADD_U32" => add(shift(input(0)?, input(1)?)?, input(2)?),
            _ => None,
        }
    }
}

/// Whether this operand of a copy is a buffer's descriptor.
pub(super) fn is_descriptor(operand: &Operand) -> bool {
    matches!(operand.kind, OperandKind::Physical(register) if register.count == 4)
}
