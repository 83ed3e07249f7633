//! Pairs independent vector instructions into VOPD instructions, which issue both at once.

use gpu_isa::source_modifiers::NEG;
use gpu_isa::{Bank, Description, Flags, Isa, Opcode, Operand, PhysReg, Role, op};
use gpu_targets::Target;
use gpu_targets::amd::DualIssue;

use super::joining::{Join, Joined, join_neighbours};
use crate::code::EditCode;
use crate::forms::BIT_OPERATIONS;

const SOURCES: [Role; 3] = [Role::Src0, Role::Src1, Role::Src2];
const MODIFIERS: [Role; 3] = [Role::Src0Modifiers, Role::Src1Modifiers, Role::Src2Modifiers];

/// Forms pairs in `code`, which has been [shrunk](super::shrink) and has no waits yet. One instruction of a pair moves to
/// the other, past instructions that it does not depend on.
pub fn pair(code: &mut impl EditCode, target: &Target) {
    let (Some(rules), Some(isa)) = (target.amd().and_then(|amd| amd.features.dual_issue), Isa::of(target)) else {
        return;
    };
    if let Some(movs) = isa.describe(op::V_MOV_B32_e32).filter(|_| isa.wave_size() == 32) {
        join_neighbours(code, isa, &Pairing { isa, rules, has_long_encoding: movs.has(Flags::VOPD3_X) });
    }
}

struct Pairing {
    isa: Isa,
    rules: DualIssue,
    /// Whether the target has VOPD3, which takes negated sources, any lane mask, and results of the same parity.
    has_long_encoding: bool,
}

/// An instruction that could be half of a pair.
#[derive(Clone, Copy)]
struct Half {
    /// Its short form, if it has one.
    description: Description,
    result: PhysReg,
    sources: [Option<Operand>; 3],
    negates: [bool; 3],
    /// The constant of `v_fmaak_f32` or `v_fmamk_f32`.
    constant: Option<Operand>,
    needs_long_encoding: bool,
}

impl Half {
    #[inline]
    fn vgpr(&self, source: usize) -> Option<PhysReg> {
        self.sources[source]?.as_physical().filter(|register| register.bank == Bank::Vgpr)
    }

    /// The same with its first two sources swapped. The second source of a half must be a VGPR.
    fn commuted(&self) -> Option<Self> {
        let description = self.description.commuted().filter(|_| self.vgpr(0).is_some() && self.constant.is_none())?;
        let mut swapped = Self { description, ..*self };
        swapped.sources.swap(0, 1);
        swapped.negates.swap(0, 1);
        Some(swapped)
    }

    fn truth_table(&self) -> Option<i32> {
        BIT_OPERATIONS.iter().find(|row| row.0 == self.description.opcode()).map(|row| row.1.into())
    }

    /// Its operand in `role`, in the terms of a lone instruction.
    fn operand(&self, role: Role) -> Option<Operand> {
        let among = |roles: [Role; 3]| roles.iter().position(|&own| own == role);
        match role {
            Role::Vdst => Some(Operand::write(self.result)),
            Role::Imm => self.constant,
            Role::Bitop3 => self.truth_table().map(Operand::immediate),
            _ if let Some(source) = among(SOURCES) => self.sources[source],
            _ => among(MODIFIERS).map(|source| Operand::immediate(if self.negates[source] { NEG } else { 0 })),
        }
    }
}

impl Join for Pairing {
    type Half = Half;

    #[inline]
    fn half(&self, own: Description, operands: &[Operand]) -> Option<Half> {
        let (short_flags, long_flags) = (Flags::VOPD_X | Flags::VOPD_Y, Flags::VOPD3_X | Flags::VOPD3_Y);
        let is_long = own.has(Flags::VOP3);
        if !own.has(if is_long { long_flags } else { short_flags | long_flags }) {
            return None;
        }
        let mut half = Half {
            description: own.short_form().unwrap_or(own),
            result: operands.first()?.as_physical()?,
            sources: [None; 3],
            negates: [false; 3],
            constant: None,
            needs_long_encoding: is_long || !own.has(short_flags),
        };
        if own.opcode() == op::V_CNDMASK_B32_e32 {
            half.sources[2] = Some(Operand::read(PhysReg { count: 1, ..PhysReg::VCC }));
        }
        for (row, operand) in own.operands().iter().zip(operands).skip(1) {
            let among = |roles: [Role; 3]| roles.iter().position(|&role| role == row.role);
            match row.role {
                _ if let Some(source) = among(SOURCES) => half.sources[source] = Some(*operand),
                Role::Imm => half.constant = Some(*operand),
                _ if operand.as_constant()? == 0 => {}
                _ if operand.as_constant()? == NEG.into() => half.negates[among(MODIFIERS)?] = true,
                _ => return None,
            }
        }
        // `v_bitop3_b32` has a third source, which a pair has no room for. Nor has it room for a constant there.
        let is_third_constant = half.sources[2].is_some_and(|source| source.as_physical().is_none());
        (!is_third_constant && own.position(Role::Bitop3).is_none()).then_some(half)
    }

    #[inline]
    fn may_join(&self, first: &Half, second: &Half) -> bool {
        self.has_long_encoding
            || ((first.result.first ^ second.result.first) & 1 == 1
                && (first.description.has(Flags::VOPD_X) || second.description.has(Flags::VOPD_X)))
    }

    fn join(&self, first: &Half, second: &Half) -> Option<Joined> {
        // Y may overwrite a source of X, but not the reverse (RDNA4 manual, section 7.8).
        let keeps_sources = (0..3).filter_map(|source| first.vgpr(source)).all(|it| !it.overlaps(second.result));
        let either_way = |a: &Half, b: &Half| self.dual(a, b).or_else(|| keeps_sources.then(|| self.dual(b, a))?);
        either_way(first, second).or_else(|| {
            let (a, b) = (first.commuted(), second.commuted());
            a.and_then(|a| either_way(&a, second)).or_else(|| either_way(first, &b?))
        })
    }
}

impl Pairing {
    /// The VOPD instruction whose halves are `x` and `y`, if the hardware has one for these registers.
    fn dual(&self, x: &Half, y: &Half) -> Option<Joined> {
        let second_is_vgpr = |half: &Half| half.sources[1].is_none() || half.vgpr(1).is_some();
        if !x.description.has(Flags::VOPD_X | Flags::VOPD3_X)
            || !second_is_vgpr(x)
            || !second_is_vgpr(y)
            || !self.registers_agree(x, y)
        {
            return None;
        }
        let fits_short = !x.needs_long_encoding && !y.needs_long_encoding && (x.result.first ^ y.result.first) & 1 == 1;
        let is_bit_operation = self.has_long_encoding && y.truth_table().is_some();
        let second: Opcode = if is_bit_operation { op::V_BITOP3_B32_e64 } else { y.description.opcode() };
        let mut duals = self.isa.dual(x.description.opcode(), second);
        duals.find_map(|dual| {
            (fits_short || dual.has(Flags::VOPD3)).then_some(())?;
            let operand = |index| dual.role_in_half(index).and_then(|(half, role)| [x, y][half].operand(role));
            let joined: Joined = (dual, (0..dual.operands().len()).map(operand).collect::<Option<_>>()?);
            dual.validate(&joined.1).is_ok().then_some(joined)
        })
    }

    /// The rules about the sources of a pair that its encoding does not enforce, and the commonest one that it does.
    #[inline]
    fn registers_agree(&self, x: &Half, y: &Half) -> bool {
        let in_both = |source: usize| x.vgpr(source).zip(y.vgpr(source));
        let are_moves = [x, y].iter().all(|half| half.description.opcode() == op::V_MOV_B32_e32);
        let has_constant = x.constant.is_some() || y.constant.is_some();
        let clash = |(a, b): (PhysReg, PhysReg)| match a.first ^ b.first {
            difference if self.rules.sources_differ_in_parity => difference % 2 == 0,
            // From gfx12 on both halves may read the same VGPR, but LLVM 22's assembler refuses that on gfx1201.
            0 => !self.has_long_encoding && !are_moves,
            difference => difference % 4 == 0 && !are_moves && !has_constant,
        };
        if (0..2).filter_map(in_both).any(clash) {
            return false;
        }
        // `s_set_vgpr_msb` selects one block of 256 for each position of both halves. Past the first block, the third
        // source of `v_fmamk` would have to agree with an accumulator too, so such registers are left unpaired.
        let vgprs = |half: &Half| [Some(half.result), half.vgpr(0), half.vgpr(1), half.vgpr(2)];
        let same_block = |(a, b): (PhysReg, PhysReg)| a.first / 256 == b.first / 256;
        if has_constant {
            return [x, y].into_iter().flat_map(vgprs).flatten().all(|register| register.first < 256);
        }
        (0..3).filter_map(in_both).chain([(x.result, y.result)]).all(same_block)
    }
}
