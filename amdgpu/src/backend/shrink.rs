//! Gives each instruction its shortest encoding, now that its registers are known.

use gpu_flow::Inst;
use gpu_isa::{Bank, Constants, Description, Flags, Isa, Operand, OperandKind, PhysReg, Role, op};
use smallvec::SmallVec;

use super::cursor::describe;
use crate::code::{EditCode, explicit_operands};

pub(super) type Operands = SmallVec<[Operand; 6]>;

/// Shortens the instructions of `code`, whose registers are allocated and whose pseudos are lowered.
pub fn shrink(code: &mut impl EditCode, isa: Isa) {
    for block in code.blocks() {
        let mut previous = None;
        for inst in code.block_insts(block).iter() {
            let Some(description) = describe(code, isa, inst) else { continue };
            let operands = explicit_operands(code.operands(inst));
            if let Some((short, operands)) =
                short_vector(description, operands).or_else(|| short_constant(isa, description, operands))
            {
                code.replace(inst, short, &operands);
            } else if let Some(previous) = previous {
                save_and_narrow(code, isa, previous, inst);
            }
            name_halves(code, isa, inst);
            previous = Some(inst);
        }
    }
    code.commit();
}

/// Gives an instruction that names whole registers for its 16-bit operands the opcode that names their halves, where the
/// decoder reads its bytes so. It leaves the other half of its result alone, and the rules for wait states must see that.
fn name_halves(code: &mut impl EditCode, isa: Isa, inst: Inst) {
    let Some(whole) = describe(code, isa, inst).filter(|found| found.has(Flags::FAKE16)) else { return };
    let operands = code.operands(inst);
    let is_low = operands.iter().filter_map(Operand::as_physical).all(|register| register.first < 256);
    let decoded = whole.encode(operands).ok().filter(|_| is_low).and_then(|encoded| isa.decode(encoded.bytes()).ok());
    if let Some((halves, _)) = decoded.filter(|(halves, _)| halves.description.has(Flags::TRUE16)) {
        code.replace(inst, halves.description, &halves.operands);
    }
}

/// The four-byte form of a vector instruction, if its operands fit that as they are or with two sources swapped.
fn short_vector(long: Description, operands: &[Operand]) -> Option<(Description, Operands)> {
    if !long.has(Flags::VOP3) || long.has(Flags::DPP) {
        return None;
    }
    let swapped = || in_short_form(long, long.commuted()?.short_form()?, operands, [Role::Src1, Role::Src0]);
    long.short_form().and_then(|short| in_short_form(long, short, operands, [Role::Src0, Role::Src1])).or_else(swapped)
}

/// `short` with the operands of `long`, of which `sources` become its first two sources.
fn in_short_form(
    long: Description,
    short: Description,
    operands: &[Operand],
    sources: [Role; 2],
) -> Option<(Description, Operands)> {
    let is_vcc = |operand: &Operand| matches!(operand.as_physical(), Some(PhysReg { bank: Bank::Vcc, first: 0, .. }));
    for (row, operand) in long.operands().iter().zip(operands).filter(|(row, _)| short.position(row.role).is_none()) {
        let hidden = if row.is_def { short.hidden_writes() } else { short.hidden_reads() };
        let is_implied = if row.is_lane_mask {
            hidden.contains(Bank::Vcc) && is_vcc(operand)
        } else {
            operand.kind == OperandKind::Immediate(0)
        };
        is_implied.then_some(())?;
    }
    let source = |role| match role {
        Role::Src0 => sources[0],
        Role::Src1 => sources[1],
        other => other,
    };
    let mut fitted = Operands::new();
    for row in short.operands() {
        let operand = *operands.get(long.position(source(row.role))?)?;
        // The commonest obstacle is a second source that is no VGPR, and this finds it sooner than the encoder does.
        let is_in_class =
            operand.as_physical().map_or(row.constants != Constants::None, |it| row.class.banks.contains(it.bank));
        fitted.push(is_in_class.then_some(operand)?);
    }
    short.validate(&fitted).is_ok().then_some((short, fitted))
}

/// `s_movk_i32` in the place of a move that would need a literal.
fn short_constant(isa: Isa, description: Description, operands: &[Operand]) -> Option<(Description, Operands)> {
    let (op::S_MOV_B32, [_, constant]) = (description.opcode(), operands) else { return None };
    let is_short =
        i16::try_from(constant.as_constant()?).is_ok() && description.encode(operands).ok()?.bytes().len() > 4;
    is_short.then(|| Some((isa.describe(op::S_MOVK_I32)?, operands.into())))?
}

/// Joins an instruction that saves EXEC with the next one, which changes it:
///
/// | First | Second | Together |
/// |---|---|---|
/// | `s_mov saved, exec` | `s_and exec, exec, mask` | `s_and_saveexec saved, mask` |
/// | `s_or_saveexec saved, mask` | `s_xor exec, exec, saved` | `s_andn2_saveexec saved, mask` |
fn save_and_narrow(code: &mut impl EditCode, isa: Isa, first: Inst, second: Inst) {
    let (opcode, opens_else) = match (code.opcode(first), code.opcode(second), isa.wave_size()) {
        (Some(op::S_MOV_B32), Some(op::S_AND_B32), 32) => (op::S_AND_SAVEEXEC_B32, false),
        (Some(op::S_MOV_B64), Some(op::S_AND_B64), 64) => (op::S_AND_SAVEEXEC_B64, false),
        (Some(op::S_OR_SAVEEXEC_B32), Some(op::S_XOR_B32), 32) => (op::S_ANDN2_SAVEEXEC_B32, true),
        (Some(op::S_OR_SAVEEXEC_B64), Some(op::S_XOR_B64), 64) => (op::S_ANDN2_SAVEEXEC_B64, true),
        _ => return,
    };
    let (&[saved, source, ..], &[result, old, last, ..]) = (code.operands(first), code.operands(second)) else {
        return;
    };
    let is_exec = |operand: Operand| matches!(operand.as_physical(), Some(PhysReg { bank: Bank::Exec, first: 0, .. }));
    let Some((own, other)) = saved.as_physical().zip(last.as_physical()) else { return };
    let (fits, mask) =
        if opens_else { (own == other, source) } else { (is_exec(source) && !own.overlaps(other), last) };
    if let Some(description) =
        isa.describe(opcode).filter(|_| fits && is_exec(result) && is_exec(old) && !is_exec(saved))
    {
        code.remove(first);
        code.replace(second, description, &[saved, mask]);
    }
}
