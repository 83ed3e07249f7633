//! What an opcode alone says about an instruction: its classes, and the uses of its operands.

use gpu_isa::{Bank, Constants, Description, ExecEffect, Flags, NumberFormat, OperandInfo, Role, Unit, op};
use gpu_targets::waits::Operation;

use super::access::UsesByBank;
use super::step::Pipeline;
use crate::rules::{Class, Rules, Uses};

pub(super) fn classes(description: Description, rules: &Rules) -> Class {
    let mut class = Class::ANY | by_unit(description) | by_opcode(description);
    let is_mark = matches!(
        description.opcode(),
        op::S_NOP | op::S_DELAY_ALU | op::S_CLAUSE | op::S_SET_VGPR_MSB | op::S_WAITCNT_DEPCTR | op::S_WAIT_IDLE
    );
    class.set(Class::WORK, !is_mark && !class.contains(Class::V_NOP) && description.operation() != Operation::Wait);
    class.set(Class::CALL | Class::LEAVES, description.has(Flags::CALL));
    if description.has(Flags::RETURN) && description.operation() == Operation::Return {
        class |= Class::LEAVES;
    }
    if class.contains(Class::VALU) {
        class |= of_valu(description, class, rules);
    }
    class
}

fn by_unit(description: Description) -> Class {
    let when = |flags, class| if description.has(flags) { class } else { Class::empty() };
    let copies_to_lds = description.operation() == Operation::LdsCopy;
    match description.unit() {
        Unit::None => Class::empty(),
        Unit::Control | Unit::Salu => Class::SALU,
        Unit::Valu | Unit::Transcendental | Unit::Matrix => Class::VALU,
        Unit::ScalarMemory => Class::SMEM | when(Flags::MAY_STORE, Class::STORE),
        // A tensor instruction names no VGPR, and may not stand in a clause (CDNA5 manual, section 10.11.1).
        Unit::VectorMemory if description.has(Flags::TENSOR_CNT) => Class::empty(),
        Unit::VectorMemory => {
            let kind = match (description.has(Flags::FLAT), copies_to_lds) {
                (true, true) => Class::READS_M0_EARLY,
                (true, false) => Class::empty(),
                (false, true) => Class::BUFFER | Class::BUFFER_TO_LDS,
                (false, false) => Class::BUFFER,
            };
            Class::VMEM | kind | when(Flags::MAY_STORE, Class::STORE)
        }
        Unit::Lds if description.has(Flags::LDSDIR) => Class::PARAMETER_LOAD,
        Unit::Lds => Class::LDS | when(Flags::GWS, Class::READS_M0_EARLY),
        Unit::Export => Class::EXPORT,
    }
}

fn by_opcode(description: Description) -> Class {
    match description.opcode() {
        op::V_NOP_e32 | op::V_NOP_e64 | op::V_NOP_sdwa => Class::V_NOP,
        op::V_READLANE_B32 | op::V_READFIRSTLANE_B32 => Class::READ_LANE,
        op::V_WRITELANE_B32 => Class::WRITE_LANE,
        op::V_DIV_FMAS_F32_e64 | op::V_DIV_FMAS_F64_e64 => Class::DIV_FMAS,
        op::V_FMA_F64_e64 | op::V_FMAC_F64_e32 | op::V_FMAC_F64_e64 | op::V_FMAC_F64_dpp => Class::FMA_F64,
        op::V_FMA_MIXLO_F16 | op::V_FMA_MIXHI_F16 => Class::MIX_HALF,
        op::V_PERM_PK16_B4_U4_e64 | op::V_PERM_PK16_B6_U4_e64 | op::V_PERM_PK16_B8_U4_e64 => Class::PERM_PK16,
        op::V_PERMLANE16_SWAP_B32_e32
        | op::V_PERMLANE16_SWAP_B32_e64
        | op::V_PERMLANE32_SWAP_B32_e32
        | op::V_PERMLANE32_SWAP_B32_e64 => Class::PERMLANE | Class::PERMLANE_SWAP,
        op::V_PERMLANE16_B32_e64
        | op::V_PERMLANEX16_B32_e64
        | op::V_PERMLANE16_VAR_B32_e64
        | op::V_PERMLANEX16_VAR_B32_e64
        | op::V_PERMLANE64_B32
        | op::V_PERMLANE_BCAST_B32_e64
        | op::V_PERMLANE_UP_B32_e64
        | op::V_PERMLANE_DOWN_B32_e64
        | op::V_PERMLANE_XOR_B32_e64
        | op::V_PERMLANE_IDX_GEN_B32_e64 => Class::PERMLANE,
        op::V_CVT_SCALEF32_PK_FP4_F32_e64
        | op::V_CVT_SCALEF32_PK_FP4_F16_e64
        | op::V_CVT_SCALEF32_PK_FP4_BF16_e64
        | op::V_CVT_SCALEF32_SR_PK_FP4_F32_e64
        | op::V_CVT_SCALEF32_SR_PK_FP4_F16_e64
        | op::V_CVT_SCALEF32_SR_PK_FP4_BF16_e64 => Class::TO_FP4,
        op::S_SENDMSG
        | op::S_SENDMSGHALT
        | op::S_TTRACEDATA
        | op::S_MOVRELS_B32
        | op::S_MOVRELS_B64
        | op::S_MOVRELD_B32
        | op::S_MOVRELD_B64
        | op::DS_READ_ADDTID_B32
        | op::DS_WRITE_ADDTID_B32
        | op::DS_APPEND
        | op::DS_CONSUME => Class::READS_M0_EARLY,
        op::S_SETREG_B32 | op::S_SETREG_B32_mode | op::S_SETREG_IMM32_B32 | op::S_SETREG_IMM32_B32_mode => {
            Class::SETREG
        }
        op::S_DELAY_ALU | op::S_CLAUSE => Class::HINT,
        op::S_SETVSKIP => Class::SETVSKIP,
        op::S_SETPRIO | op::S_SETPRIO_INC_WG | op::S_SETHALT => Class::SETS_STATE,
        op::S_RFE_B64 | op::S_RFE_RESTORE_B64 => Class::RFE,
        op::S_SET_VGPR_MSB => Class::SWITCHES_BANKS,
        op::DS_ATOMIC_ASYNC_BARRIER_ARRIVE_B64 => Class::ASYNC_BARRIER_ARRIVE,
        _ if description.operation() == Operation::Tensor => Class::TENSOR,
        _ => Class::empty(),
    }
}

/// The latency of a VALU instruction that takes one cycle to issue.
const SIMPLE_LATENCY: u16 = 5;

fn of_valu(description: Description, known: Class, rules: &Rules) -> Class {
    let mut class = Class::empty();
    class.set(Class::REAL_VALU, !known.contains(Class::V_NOP));
    class.set(Class::TRANS, description.has(Flags::TRANS));
    class.set(Class::DOT, description.has(Flags::DOT));
    class.set(Class::DPP, description.has(Flags::DPP));
    class.set(Class::CMPX, description.exec_effect() == ExecEffect::Changes);
    class.set(Class::SWMMAC, description.has(Flags::SWMMAC));
    if description.has(Flags::MATRIX) {
        // A source of one register holds one f32, or else the four bytes of an integer form.
        let is_integer = |sum: &OperandInfo| sum.constants == Constants::Inline(NumberFormat::I32);
        let has_f32_inputs = description.operand(Role::Src0).is_some_and(|source| source.class.registers() == 1)
            && !description.operand(Role::Src2).is_some_and(is_integer);
        class |= Class::MATRIX
            | match (description.has(Flags::MAI), description.operation() == Operation::Matrix) {
                (true, false) => Class::DGEMM,
                (true, true) if has_f32_inputs && rules.has_sgemm => Class::SGEMM,
                (_, true) => Class::XDL,
                (false, false) => Class::empty(),
            };
    }
    if rules.index.classes.contains(Class::FOLLOWS_PERM_PK16) && !known.contains(Class::PERM_PK16) {
        let has_vector_result =
            || description.operand(Role::Vdst).is_some_and(|it| it.class.banks.contains(Bank::Vgpr));
        let is_simple = match description.has(Flags::TRANS) {
            true => has_vector_result() && !has_f64_source(description),
            false => description.latency().is_some_and(|latency| latency <= SIMPLE_LATENCY),
        };
        class.set(Class::FOLLOWS_PERM_PK16, is_simple || class.contains(Class::XDL));
    }
    class
}

/// The pipeline in which `s_delay_alu` counts the opcode.
pub(super) fn pipeline(description: Description, class: Class, rules: &Rules) -> Option<Pipeline> {
    let coexecutes = rules.features.coexecutes;
    match class {
        _ if !rules.has_delays || description.has(Flags::SOPP | Flags::TERMINATOR) => None,
        class if class.contains(Class::SALU) => Some(Pipeline::Salu),
        class if coexecutes && class.contains(Class::XDL) => Some(Pipeline::Trans),
        class if class.contains(Class::TRANS) && !(coexecutes && has_f64_source(description)) => Some(Pipeline::Trans),
        class => class.contains(Class::VALU).then_some(Pipeline::Valu),
    }
}

fn has_f64_source(description: Description) -> bool {
    description.operand(Role::Src0).is_some_and(|source| {
        matches!(source.constants, Constants::Inline(NumberFormat::F64) | Constants::InlineOrLiteral(NumberFormat::F64))
    })
}

/// Whether the opcode converts into the one byte of its result that `op_sel` chooses.
pub(super) fn converts_into_byte(description: Description) -> bool {
    matches!(
        description.opcode(),
        op::V_CVT_SR_FP8_F32_e64
            | op::V_CVT_SR_BF8_F32_e64
            | op::V_CVT_SCALEF32_SR_FP8_F32_e64
            | op::V_CVT_SCALEF32_SR_FP8_F16_e64
            | op::V_CVT_SCALEF32_SR_FP8_BF16_e64
            | op::V_CVT_SCALEF32_SR_BF8_F32_e64
            | op::V_CVT_SCALEF32_SR_BF8_F16_e64
            | op::V_CVT_SCALEF32_SR_BF8_BF16_e64
    )
}

/// Whether the instruction writes `operand`. LLVM lists the result of `v_movreld` as a source.
pub(super) fn is_written(description: Description, operand: &OperandInfo) -> bool {
    operand.is_def || (operand.role == Role::Vdst && description.has(Flags::INDEXED))
}

/// The uses of `operand`, by the bank of its register.
pub(super) fn uses(description: Description, class: Class, operand: &OperandInfo) -> UsesByBank {
    if is_written(description, operand) {
        let is_result = matches!(operand.role, Role::Vdst | Role::Vdst1 | Role::VdstX | Role::VdstY | Role::Src0Out);
        let result = if is_result { Uses::RESULT } else { Uses::empty() };
        let scalar = Uses::SCALAR_WRITE | result;
        return [Uses::VECTOR_WRITE | result, scalar, scalar | Uses::VCC_WRITE];
    }
    let multiplies = class.intersects(Class::MATRIX | Class::DOT);
    let vector = match operand.role {
        // A sparse WMMA accumulates onto its result, and its third source is the index.
        Role::Src2 if class.contains(Class::SWMMAC) => Uses::FACTOR,
        Role::Src2 | Role::SrcTiedDef | Role::Old if multiplies => Uses::ACCUMULATOR,
        // The scales of a WMMA are read when it starts.
        Role::ScaleSrc0 | Role::ScaleSrc1 if !description.has(Flags::MAI) => Uses::empty(),
        _ if multiplies => Uses::FACTOR,
        Role::Vdata | Role::VdataIn
            if operand.class.registers() > 2 && description.has(Flags::MUBUF | Flags::MTBUF | Flags::FLAT) =>
        {
            if description.has(Flags::MAY_STORE) {
                Uses::WIDE_DATA
            } else {
                Uses::empty()
            }
        }
        _ => Uses::empty(),
    };
    let scalar = match operand.role {
        _ if operand.is_lane_mask => mask_use(description),
        Role::Src1 if class.intersects(Class::READ_LANE | Class::WRITE_LANE) => Uses::SCALAR_DATA | Uses::LANE_SELECT,
        _ => Uses::SCALAR_DATA,
    };
    let read = if operand.role == Role::Old { Uses::OLD } else { Uses::VECTOR_READ };
    [read | vector, Uses::SCALAR_READ | scalar, Uses::SCALAR_READ | scalar]
}

/// The use of a lane mask that the opcode reads. It is a carry if the opcode writes one too.
pub(super) fn mask_use(description: Description) -> Uses {
    let writes_mask = description.hidden_writes().contains(Bank::Vcc)
        || description.operands().iter().any(|operand| operand.is_def && operand.is_lane_mask);
    if writes_mask { Uses::CARRY } else { Uses::MASK }
}
