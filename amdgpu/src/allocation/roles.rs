//! What one instruction is to the allocator: a copy, a constant or a marker, and which files its operands may lie in.

use gpu_isa::{Description, Flags, Kind, Operand, OperandFlags, OperandKind, Unit, op};
use gpu_regalloc::function::{Access, Role, Shape};

use crate::code::Code;
use crate::registers::reg;

/// The flags of an instruction that can be the first half of a VOPD instruction, and of one that can be either half.
pub(super) const FIRST_HALF: Flags = Flags::VOPD_X.union(Flags::VOPD3_X);
pub(super) const EITHER_HALF: Flags = FIRST_HALF.union(Flags::VOPD_Y).union(Flags::VOPD3_Y);

/// Whether the allocator sees `operand`, of an instruction that is not a debug value.
#[inline]
pub fn is_shown(operand: &Operand) -> bool {
    match operand.kind {
        OperandKind::Virtual(..) => true,
        OperandKind::Physical(register) => reg(register).is_some(),
        _ => false,
    }
}

/// The role of an instruction of `kind` that is in no bundle.
#[inline]
pub(super) fn role(code: &impl Code, kind: Kind, operands: &[Operand]) -> Role {
    let only_marks = |rest: &[Operand]| rest.iter().all(|operand| !operand.is_def() && !is_shown(operand));
    let halves = |operand: &Operand| halves(code, operand).filter(|_| is_shown(operand));
    match (kind, operands) {
        (Kind::Copy, [to, from, rest @ ..])
            if halves(to) > Some(1)
                && halves(to) == halves(from)
                && to.is_def()
                && !from.is_def()
                && !from.is_undef()
                && only_marks(rest) =>
        {
            Role::Copy
        }
        (Kind::Move, [to, from, rest @ ..])
            if matches!(to.kind, OperandKind::Virtual(..))
                && from.as_constant().is_some()
                && to.is_def()
                && halves(to) > Some(1)
                && only_marks(rest) =>
        {
            Role::Constant
        }
        (Kind::ImplicitDef, [to]) if to.is_def() && halves(to).is_some() && !is_half_of_more(to) => Role::Undefined,
        (Kind::Kill, _) if !operands.iter().any(Operand::is_def) => Role::KeepAlive,
        _ => Role::Plain,
    }
}

/// The size of a register operand, in 16-bit halves.
#[inline]
fn halves(code: &impl Code, operand: &Operand) -> Option<u8> {
    match operand.kind {
        OperandKind::Virtual(_, Some(part)) => Some(part.halves),
        OperandKind::Virtual(register, None) => Some(match code.virtual_register(register)?.shape {
            Shape::Registers { count, .. } => 2 * count,
            Shape::Piece { .. } => 1,
        }),
        OperandKind::Physical(register) => Some(if register.half.is_some() { 1 } else { 2 * register.count }),
        _ => None,
    }
}

/// Whether the operand is one half of a register whose other half belongs to the same value.
#[inline]
fn is_half_of_more(operand: &Operand) -> bool {
    match operand.kind {
        OperandKind::Virtual(_, Some(part)) => (part.first_half | part.halves) % 2 == 1,
        OperandKind::Physical(register) => register.half.is_some(),
        _ => false,
    }
}

#[inline(always)]
pub(super) fn access(operand: &Operand) -> Access {
    if !operand.flags.intersects(OperandFlags::DEF | OperandFlags::UNDEF) {
        return Access::Read;
    }
    match (operand.is_def(), operand.is_undef()) {
        (false, _) => Access::Mention,
        (true, true) if matches!(operand.kind, OperandKind::Virtual(_, Some(_))) => Access::Begin,
        (true, _) if is_half_of_more(operand) => Access::Modify,
        (true, _) => Access::Write,
    }
}

/// The choice between VGPRs and AGPRs that an instruction leaves, as a bit for each of its first eight operands.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct FileChoice {
    /// Each of these may lie in either file.
    pub either: u8,
    /// These must all lie in one file, which selects the opcode.
    pub selects_form: u8,
}

impl FileChoice {
    /// Whether a plain instruction could have a choice.
    #[inline]
    pub fn may_have(description: Description) -> bool {
        matches!(description.unit(), Unit::Matrix | Unit::VectorMemory | Unit::Lds)
    }

    /// The choice of an instruction in `role`, on a target that has AGPRs.
    #[inline]
    pub fn of(description: Description, role: Role, operands: &[Operand]) -> Self {
        match description.unit() {
            Unit::Matrix => Self::of_matrix_instruction(description, operands),
            // A tied operand stays with its result, and an image instruction's files must agree.
            Unit::VectorMemory | Unit::Lds
                if !description.has(Flags::KEEPS_HALF | Flags::MIMG | Flags::ATOMIC_RETURN) =>
            {
                Self {
                    either: Some(takes_both_files(description)).filter(|bits| bits.count_ones() == 1).unwrap_or(0),
                    selects_form: 0,
                }
            }
            // `v_accvgpr_write_b32` takes the place of the move, and has no room for a literal.
            Unit::Valu if role == Role::Constant => {
                let is_one_vgpr = matches!(description.opcode(), op::V_MOV_B32_e32 | op::V_MOV_B32_e64);
                let is_inline = matches!(operands[1].kind, OperandKind::Immediate(-16..=64));
                Self { either: 0, selects_form: u8::from(is_one_vgpr && is_inline) }
            }
            _ => Self::default(),
        }
    }

    #[inline(never)]
    fn of_matrix_instruction(description: Description, operands: &[Operand]) -> Self {
        let (sets, bit) = (description.operand_sets(), |index: Option<u8>| index.map_or(0, |index| 1 << index));
        let accumulator: u8 = bit(sets.vdst) | bit(sets.sources[2]);
        // A physical register among the operands that select the form has already chosen it.
        let is_fixed =
            |(index, operand): (usize, &Operand)| accumulator >> index & 1 == 1 && operand.as_physical().is_some();
        let is_open = description.in_other_file().is_some()
            && sets.vgprs & 1 == 1
            && !operands.iter().take(8).enumerate().any(is_fixed);
        Self {
            either: takes_both_files(description) & !accumulator,
            selects_form: if is_open { accumulator } else { 0 },
        }
    }
}

#[inline]
fn takes_both_files(description: Description) -> u8 {
    let sets = description.operand_sets();
    (sets.vgprs & sets.agprs) as u8
}
