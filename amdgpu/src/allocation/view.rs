//! AMD code through the allocator's trait.

use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
use gpu_isa::{self as isa, Bank, Kind, OperandFlags, OperandKind, VirtReg};
use gpu_regalloc::RegSet;
use gpu_regalloc::function::{
    Access, Class, Constraint, Function, InstInfo, Operand, Overlap, Preference, Role, Unit, Value, ValueInfo,
};
use gpu_targets::FileId;

use super::dual_issue;
use super::facts::{Facts, InstFacts};
use super::roles::{access, is_shown};
use crate::code::Code;
use crate::registers::reg;

/// A function as the allocator reads it. Its instructions keep their numbers.
pub struct View<'a, C> {
    code: &'a C,
    facts: &'a Facts<'a>,
}

impl Facts<'_> {
    /// Shows `code`, which these facts were read from, to the allocator.
    pub fn view<'a, C: Code>(&'a self, code: &'a C) -> View<'a, C> {
        View { code, facts: self }
    }
}

impl<'a, C: Code> View<'a, C> {
    /// The facts that it shows.
    pub fn facts(&self) -> &'a Facts<'a> {
        self.facts
    }

    /// For each listed operand of `inst` that the allocator sees, its index among [`Code::operands`].
    pub fn operand_indices(&self, inst: Inst) -> impl Iterator<Item = usize> {
        self.listed(inst).iter().enumerate().filter(|(_, operand)| is_shown(operand)).map(|(index, _)| index)
    }

    #[inline]
    fn listed(&self, inst: Inst) -> &'a [isa::Operand] {
        if self.facts.insts[inst.index()].kind == Kind::Debug { &[] } else { self.code.operands(inst) }
    }

    #[inline(always)]
    fn operand(&self, facts: &InstFacts, index: usize, operand: &isa::Operand) -> Option<Operand> {
        let mut shown = match operand.kind {
            OperandKind::Virtual(register, part) => {
                let ValueInfo { class, shape, .. } = self.code.virtual_register(register)?;
                let (first, len) = part.map_or((0, shape.registers()), |part| {
                    (part.first_half / 2, (part.first_half % 2 + part.halves).div_ceil(2))
                });
                let shown = Operand::value(access(operand), Value::from_u32(register.as_u32()), first, len);
                if facts.is_ordinary { shown } else { refine(facts, index, class, shown) }
            }
            OperandKind::Physical(register) => Operand::fixed(access(operand), reg(register)?, register.count),
            _ => return None,
        };
        if operand.is_def() || shown.len > 1 {
            let row = facts.description.operands().get(index).filter(|_| !operand.is_implicit());
            let is_early =
                operand.flags.contains(OperandFlags::EARLY_CLOBBER) || row.is_some_and(|row| row.is_early_clobber);
            shown.overlap = if is_early && facts.kind != Kind::Bundle { Overlap::Never } else { Overlap::Any };
            // A pseudo such as a spill is lowered in pieces, and the loads that transpose 6-bit data take any start.
            let takes_any_start = |row: &isa::OperandInfo| {
                row.class.vector_alignment == 1
                    && row.class.banks.contains(Bank::Vgpr)
                    && !row.class.banks.contains(Bank::Sgpr)
            };
            shown.unaligned =
                facts.kind != Kind::Plain || row.is_none_or(|row| row.class.banks.is_empty() || takes_any_start(row));
        }
        // It changes one lane of its result, whatever EXEC is, and keeps the others.
        if facts.writes_inactive_lanes
            && shown.access.writes()
            && facts.description.opcode() == isa::op::V_WRITELANE_B32
        {
            shown.access = Access::Modify;
        }
        if facts.kind == Kind::Bundle {
            shown.access = Access::Mention;
        }
        Some(shown)
    }
}

/// The operands of one instruction. The allocator's loop over them is among its hottest, so this is a type of its own,
/// whose `next` is sure to be inlined there.
struct Operands<'v, 'a, C, Hidden> {
    view: &'v View<'a, C>,
    facts: &'v InstFacts,
    listed: std::iter::Enumerate<std::slice::Iter<'a, isa::Operand>>,
    /// The operands that the table knows of, if the code does not list them.
    hidden: Option<Hidden>,
}

impl<C: Code, Hidden: Iterator<Item = isa::Operand>> Iterator for Operands<'_, '_, C, Hidden> {
    type Item = Operand;

    #[inline(always)]
    fn next(&mut self) -> Option<Operand> {
        for (index, operand) in self.listed.by_ref() {
            if let Some(shown) = self.view.operand(self.facts, index, operand) {
                return Some(shown);
            }
        }
        if C::LISTS_HIDDEN_OPERANDS {
            return None;
        }
        self.hidden.as_mut()?.find_map(|operand| self.view.operand(self.facts, usize::MAX, &operand))
    }
}

/// Adds what particular instructions allow or demand of a virtual operand.
fn refine(facts: &InstFacts, index: usize, class: Class, mut shown: Operand) -> Operand {
    let is_vector = matches!(class.file(), FileId::VGPR | FileId::AGPR);
    let is_among = |operands: u8| is_vector && index < 8 && operands >> index & 1 == 1;
    if is_among(facts.choice.selects_form) {
        shown.constraint = Constraint::Form;
    } else if is_among(facts.choice.either) || matches!(facts.info.role, Role::Copy | Role::Undefined | Role::KeepAlive)
    {
        // VCC is a class of its own to those that ask for numbered SGPRs, but it is as good to copy.
        shown.constraint = Constraint::Class(Class::Group(class.file()));
    }
    shown.cross_lane = facts.reads_inactive_lanes && is_vector && shown.access.reads();
    if facts.kind == Kind::SetInactive && !is_vector && shown.access == Access::Mention {
        shown.access = Access::Read;
    }
    shown
}

impl<C: Code> ControlFlow for View<'_, C> {
    #[inline]
    fn num_blocks(&self) -> usize {
        self.code.num_blocks()
    }

    #[inline]
    fn block_insts(&self, block: Block) -> InstRange {
        self.code.block_insts(block)
    }

    #[inline]
    fn successors(&self, block: Block) -> &[Block] {
        self.code.successors(block)
    }
}

impl<C: Code> Function for View<'_, C> {
    fn num_values(&self) -> usize {
        self.code.num_virtual_registers()
    }

    #[inline(always)]
    fn value(&self, value: Value) -> ValueInfo {
        let register = VirtReg::from_u32(value.as_u32());
        // `Facts::read` has refused every function in which an operand has no class.
        let info = self.code.virtual_register(register).unwrap_or(ValueInfo::new(FileId::VGPR, 1, 1));
        ValueInfo { freedom: self.facts.freedoms.get(&register).copied().unwrap_or(info.freedom), ..info }
    }

    #[inline]
    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        let facts = &self.facts.insts[inst.index()];
        let listed = self.listed(inst).iter().enumerate();
        let hidden = (!C::LISTS_HIDDEN_OPERANDS).then(|| facts.description.hidden_operands());
        Operands { view: self, facts, listed, hidden }
    }

    #[inline]
    fn info(&self, inst: Inst) -> InstInfo {
        self.facts.insts[inst.index()].info
    }

    #[inline]
    fn clobbers(&self, inst: Inst) -> Option<&RegSet> {
        self.facts.clobbers(inst)
    }

    #[inline]
    fn writes_inactive_lanes(&self, inst: Inst) -> bool {
        self.facts.insts[inst.index()].writes_inactive_lanes
    }

    fn allows_whole_wave_edits(&self) -> bool {
        true
    }

    #[inline]
    fn block_params(&self, block: Block) -> &[Value] {
        self.code.block_params(block)
    }

    #[inline]
    fn branch_args(&self, block: Block, successor: usize) -> &[Option<Unit>] {
        self.code.branch_args(block, successor)
    }

    fn coalesces_copies(&self) -> bool {
        self.code.coalesces_copies()
    }

    fn parks_at(&self, block: Block) -> Option<Block> {
        self.facts.parks[block.index()]
    }

    fn preferences(&self, preferences: &mut Vec<Preference>) {
        dual_issue::preferences(self.code, self.facts, preferences);
    }
}
