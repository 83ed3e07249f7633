//! What an instruction's immediates add to what its opcode says.

use gpu_isa::source_modifiers::{OP_SEL, OP_SEL_HI};
use gpu_isa::{Bank, Description, Flags, HardwareField, Isa, Operand, Role, op};

use super::access::Access;
use super::opcodes::converts_into_byte;
use crate::rules::{Class, Rules, TENSOR_LIMIT, Uses, alu_field};

/// The numbers of hardware registers. Those from `STATE_PRIV` on are gfx12's.
const MODE: u16 = HardwareField::MODE;
const STATUS: u16 = 2;
const TRAPSTS: u16 = 3;
const STATE_PRIV: u16 = 4;
const EXCP_FLAG_PRIV: u16 = 17;
const EXCP_FLAG_USER: u16 = 18;
const SCRATCH_BASE_LO: u16 = 20;
const SCRATCH_BASE_HI: u16 = 21;
const SDWA_DWORD: i64 = 6;
/// The formats of `matrix_a_fmt` and `matrix_b_fmt`. The two below `FP6` have 8 bits.
const FP6: i64 = 2;
const FP4: i64 = 4;

/// An opcode with operands that the caller's function holds.
#[derive(Clone, Copy)]
pub(crate) struct InstRef<'a> {
    pub description: Description,
    pub operands: &'a [Operand],
}

impl InstRef<'_> {
    pub fn operand(&self, role: Role) -> Option<&Operand> {
        self.operands.get(self.description.position(role)?)
    }

    pub fn number(self, role: Role) -> Option<i64> {
        self.operand(role)?.as_constant()
    }

    /// The value of the last operand that the table lists.
    pub fn last_number(self) -> Option<i64> {
        self.operands.get(self.description.operands().len().checked_sub(1)?)?.as_constant()
    }
}

/// Whether the other functions of this file can add anything for the opcode that `rules` care about.
pub(super) fn matter(description: Description, class: Class, rules: &Rules) -> bool {
    let is_named = |class| rules.index.classes.contains(class);
    match description.opcode() {
        op::S_NOP | op::S_CLAUSE | op::S_SET_GPR_IDX_MODE | op::S_GETREG_B32 | op::S_GETREG_B32_const => true,
        op::S_WAITCNT_DEPCTR | op::S_WAIT_IDLE | op::S_WAIT_TENSORCNT => true,
        op::S_WAITCNT => is_named(Class::WAITS_VM_VSRC),
        _ if class.contains(Class::MATRIX) => description.position(Role::MatrixAFmt).is_some(),
        _ if class.contains(Class::BUFFER) => is_named(Class::SGPR_OFFSET),
        _ if class.contains(Class::DPP) || (rules.forwards_partly && description.has(Flags::FAKE16)) => true,
        _ if class.contains(Class::VALU) => {
            is_named(Class::SHIFTED)
                && description.has(Flags::SDWA | Flags::VOP3_OPSEL)
                && !description.has(Flags::VOP3P)
        }
        _ => class.intersects(Class::SETREG | Class::SETS_STATE | Class::PARAMETER_LOAD),
    }
}

/// The further classes of `inst`, which has `class` by its opcode. Hardware registers are added to `accesses`.
pub(super) fn classes(inst: InstRef<'_>, class: Class, accesses: &mut Vec<Access>) -> Class {
    let when = |holds: bool, class| if holds { class } else { Class::empty() };
    let operand = || inst.number(Role::Simm16);
    match inst.description.opcode() {
        op::S_WAITCNT_DEPCTR => operand().map_or(Class::empty(), |fields| Class::ALU_WAIT | alu_wait(fields as u16)),
        op::S_WAIT_IDLE => alu_wait(0) | Class::WAITS_TENSORS,
        op::S_WAITCNT => when(operand() == Some(0), Class::WAITS_VM_VSRC),
        op::S_WAIT_TENSORCNT => {
            when(operand().is_some_and(|count| count as u16 <= TENSOR_LIMIT.into()), Class::WAITS_TENSORS)
        }
        op::S_GETREG_B32 | op::S_GETREG_B32_const => operand()
            .map_or(Class::empty(), |field| hardware_read(HardwareField::from_operand(field).register, accesses)),
        _ if class.contains(Class::SETREG) => {
            let Some(field) = operand().map(HardwareField::from_operand) else { return Class::empty() };
            let (id, bits) = (field.register, field.bits());
            accesses.push(Access::hardware(id, Uses::HARDWARE_WRITE));
            let mode = Class::SETS_MODE
                | when(bits == (0..1), Class::SETS_MODE_BIT_0)
                | when(bits.contains(&HardwareField::VSKIP_BIT), Class::SETS_MODE_VSKIP);
            when(id == MODE, mode) | when(id == TRAPSTS, Class::SETS_TRAPSTS)
        }
        opcode if class.contains(Class::SETS_STATE) => {
            accesses.push(Access::hardware(STATE_PRIV, Uses::HARDWARE_WRITE));
            accesses.extend((opcode == op::S_SETHALT).then_some(Access::hardware(STATUS, Uses::HARDWARE_WRITE)));
            Class::empty()
        }
        _ if class.contains(Class::PARAMETER_LOAD) => {
            when(inst.number(Role::Waitvdst) == Some(0), Class::WAITED_PARAMETER_LOAD)
                | when(inst.number(Role::Waitvsrc) == Some(0), Class::WAITS_VM_VSRC)
        }
        _ if class.contains(Class::BUFFER) => {
            let offset = inst.operand(Role::Soffset).and_then(Operand::as_physical);
            when(offset.is_some_and(|register| register.bank != Bank::Null), Class::SGPR_OFFSET)
        }
        _ => when(class.contains(Class::VALU) && shifts_result(inst, class), Class::SHIFTED),
    }
}

/// The classes of an `s_wait_alu` with the operand `fields`.
#[inline]
pub(crate) fn alu_wait(fields: u16) -> Class {
    let when = |bits: u16, class| if fields & bits == 0 { class } else { Class::empty() };
    when(alu_field::VA_VDST, Class::WAITS_VA_VDST)
        | when(alu_field::VA_SDST, Class::WAITS_VA_SDST)
        | when(alu_field::VA_VCC, Class::WAITS_VA_VCC)
        | when(alu_field::SA_SDST, Class::WAITS_SA_SDST)
        | when(alu_field::VM_VSRC, Class::WAITS_VM_VSRC)
        | when(alu_field::SA_SDST | alu_field::VA_SDST, Class::WAITS_SCALAR_WRITES)
        | when(alu_field::ALL, Class::WAITS_ALL)
}

/// For a write of MODE, whether it may set a bank other than 0. The form with an immediate takes the banks from
/// their bits of its value, whatever field it names.
pub(crate) fn writes_mode(inst: InstRef<'_>) -> Option<bool> {
    let has_immediate = match inst.description.opcode() {
        op::S_SETREG_IMM32_B32 | op::S_SETREG_IMM32_B32_mode => true,
        op::S_SETREG_B32 | op::S_SETREG_B32_mode => false,
        _ => return None,
    };
    let field = inst.number(Role::Simm16).map(HardwareField::from_operand).filter(|field| field.register == MODE)?;
    let has_banks = inst.number(Role::Imm).is_none_or(|value| (value >> HardwareField::BANK_BITS.start) as u8 != 0);
    Some(field.overlaps(HardwareField::BANK_BITS) || (has_immediate && has_banks))
}

fn hardware_read(id: u16, accesses: &mut Vec<Access>) -> Class {
    accesses.push(Access::hardware(id, Uses::HARDWARE_READ));
    match id {
        MODE => Class::GETS_MODE,
        STATUS | STATE_PRIV | EXCP_FLAG_PRIV | EXCP_FLAG_USER => Class::GETS_STATUS,
        SCRATCH_BASE_LO | SCRATCH_BASE_HI => {
            accesses.push(Access::scratch_base(id - SCRATCH_BASE_LO));
            Class::GETS_STATUS
        }
        _ => Class::empty(),
    }
}

/// A packed instruction writes whole registers, although its `op_sel_hi` has the bit that selects the high half of
/// another's result (CDNA3, section 4.5, which names only SDWA and `op_sel` on the result).
fn shifts_result(inst: InstRef<'_>, class: Class) -> bool {
    let has_bit = |role, bit: i32| inst.number(role).is_some_and(|modifiers| modifiers & i64::from(bit) != 0);
    if inst.description.has(Flags::SDWA) {
        return inst.number(Role::DstSel).is_some_and(|part| part != SDWA_DWORD);
    }
    inst.description.has(Flags::VOP3_OPSEL)
        && !inst.description.has(Flags::VOP3P)
        && (has_bit(Role::Src0Modifiers, OP_SEL_HI)
            || ((class.contains(Class::TO_FP4) || converts_into_byte(inst.description))
                && has_bit(Role::Src2Modifiers, OP_SEL)))
}

/// Which half of its result `inst` writes, if it names the whole register for 16 bits. Its twin, which names halves,
/// shows the width.
pub(super) fn half_of_result(inst: InstRef<'_>, isa: Isa) -> Option<Uses> {
    let mut twins = isa.find_mnemonic(inst.description.mnemonic().filter(|_| inst.description.has(Flags::FAKE16))?);
    twins.find(|twin| twin.has(Flags::TRUE16))?.operand(Role::Vdst).filter(|result| result.class.halves == 1)?;
    let is_high = inst.number(Role::Src0Modifiers).is_some_and(|modifiers| modifiers & i64::from(OP_SEL_HI) != 0);
    Some(if is_high { Uses::HIGH_RESULT } else { Uses::LOW_RESULT })
}

/// Whether the masks of a DPP instruction enable every row and bank.
pub(super) fn writes_every_lane(inst: InstRef<'_>) -> bool {
    [Role::RowMask, Role::BankMask].into_iter().all(|role| inst.number(role).is_none_or(|mask| mask == 15))
}

/// The column of a matrix instruction in a rule's distances, on the slowest and on the fastest stepping.
pub(super) fn speeds(inst: InstRef<'_>) -> [u8; 2] {
    durations(inst).map(|duration| (duration.clamp(2, 16).next_power_of_two().ilog2() - 1) as u8)
}

/// The passes of an MFMA or the cycles of a WMMA, on the slowest and on the fastest stepping.
fn durations(inst: InstRef<'_>) -> [u16; 2] {
    if inst.description.position(Role::MatrixAFmt).is_some() {
        let formats = [Role::MatrixAFmt, Role::MatrixBFmt].map(|role| inst.number(role).unwrap_or(0));
        let has_8_bits = formats.iter().any(|&format| format < FP6);
        return [if has_8_bits { 16 } else { 8 }, if formats == [FP4; 2] { 4 } else { 8 }];
    }
    let latency = inst.description.latency().unwrap_or(16);
    // Of the dense forms of 8 cycles, only 16x16x64 with 8-bit floats has 8 registers of A and no modifiers for them.
    let is_small_fp8 = inst.description.has(Flags::WMMA)
        && inst.description.position(Role::Src0Modifiers).is_none()
        && inst.description.operand(Role::Src0).is_some_and(|source| source.class.registers() == 8);
    [latency, if is_small_fp8 && latency == 8 { 4 } else { latency }]
}
