//! A MIR function through the allocator's trait.

use super::facts::{Facts, Unsupported};
use super::masks::Masks;
use super::opcodes::{Kind, OpcodeFacts, mentions_unmasked_write};
use super::registers::reg;
use crate::mir::{self, OperandFlags, OperandKind, Register, VirtReg};
use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
use gpu_regalloc::RegSet;
use gpu_regalloc::function::{
    Access, Class, Constraint, Function, InstInfo, MaskEffect, Operand, Overlap, Preference, Role, Shape, Value,
    ValueInfo,
};
use gpu_targets::FileId;

/// A function as the allocator reads it. Its instructions keep their numbers.
pub struct View<'a, 'text> {
    pub(super) function: &'a mir::Function<'text>,
    pub(in crate::mir) facts: &'a Facts<'a>,
    infos: Vec<InstInfo>,
    parks: Vec<Option<Block>>,
}

impl Facts<'_> {
    /// Shows `function`, which these facts were read from, to the allocator.
    pub fn view<'a, 'text>(&'a self, function: &'a mir::Function<'text>) -> Result<View<'a, 'text>, Unsupported> {
        let (infos, parks) = (Vec::with_capacity(function.num_insts()), Vec::with_capacity(function.num_blocks()));
        let mut view = View { function, facts: self, infos, parks };
        let mut masks = Masks::default();
        function.blocks().try_for_each(|block| view.read_block(block, &mut masks))?;
        Ok(view)
    }

    /// Whether the allocator sees `operand`, of an instruction that is not a debug value.
    #[inline]
    pub fn is_shown(operand: &mir::Operand) -> bool {
        match operand.kind {
            OperandKind::Virtual(..) => true,
            OperandKind::Physical(register) => reg(register).is_some(),
            _ => false,
        }
    }
}

impl View<'_, '_> {
    /// For each operand of `inst` that the allocator sees, its index among the MIR operands.
    pub fn operand_indices(&self, inst: Inst) -> impl Iterator<Item = usize> {
        self.shown(inst).map(|(index, _)| index)
    }

    #[inline]
    fn shown(&self, inst: Inst) -> impl Iterator<Item = (usize, &mir::Operand)> {
        let operands = if self.opcode(inst).kind == Kind::Debug { &[] } else { self.function.operands(inst) };
        operands.iter().enumerate().filter(|(_, operand)| Facts::is_shown(operand))
    }

    #[inline]
    pub(super) fn opcode(&self, inst: Inst) -> &OpcodeFacts {
        &self.facts.opcodes[self.function.opcode(inst).index()]
    }

    fn read_block(&mut self, block: Block, masks: &mut Masks) -> Result<(), Unsupported> {
        let (mut narrowed, mut parks) = (false, None);
        for inst in self.function.block_insts(block).iter() {
            let (opcode, operands) = (*self.opcode(inst), self.function.operands(inst));
            let mask = masks.effect(&opcode, operands);
            narrowed = mask.narrows() || (narrowed && !mask.restores());
            if matches!(opcode.kind, Kind::Skip | Kind::Repeat) && narrowed {
                let Some(OperandKind::Block(target)) = operands.first().map(|operand| operand.kind) else {
                    return Err(Unsupported::at(inst, "the branch has no block as its target".to_owned()));
                };
                let other = self.function.successors(block).iter().copied().find(|&next| next != target);
                parks = if opcode.kind == Kind::Skip { Some(target) } else { other };
            }
            // The lanes that a waterfall loop inverts the mask for have not left it: they come round again.
            if let (Kind::Repeat, Some(InstInfo { mask: last @ MaskEffect::Inverts, .. })) =
                (opcode.kind, self.infos.last_mut())
            {
                *last = MaskEffect::Narrows;
            }
            let glued = self.function.instruction(inst).in_bundle();
            let (holds_sources, writes_late) = (opcode.holds_sources, opcode.writes_late);
            self.infos.push(InstInfo {
                role: self.role(inst, opcode.kind, operands),
                mask,
                glued,
                holds_sources,
                writes_late,
            });
        }
        self.parks.push(parks);
        Ok(())
    }

    #[inline]
    fn role(&self, inst: Inst, kind: Kind, operands: &[mir::Operand]) -> Role {
        let only_marks =
            |rest: &[mir::Operand]| rest.iter().all(|operand| !operand.is_def() && !Facts::is_shown(operand));
        let halves = |operand: &mir::Operand| self.halves(operand).filter(|_| Facts::is_shown(operand));
        let is_whole = |operand: &mir::Operand| halves(operand).is_some() && self.access(operand) != Access::Modify;
        let instruction = self.function.instruction(inst);
        match (kind, operands) {
            (Kind::Plain, _) => Role::Plain,
            (Kind::Terminator | Kind::Skip | Kind::Repeat, _) => Role::Terminator,
            _ if instruction.opens_bundle() || instruction.in_bundle() => Role::Plain,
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
                if matches!(
                    (to.kind, from.kind),
                    (OperandKind::Virtual(..), OperandKind::Immediate(_) | OperandKind::Wide(_))
                ) && to.is_def()
                    && halves(to) > Some(1)
                    && only_marks(rest) =>
            {
                Role::Constant
            }
            (Kind::ImplicitDef, [to]) if to.is_def() && is_whole(to) && !self.is_half_of_more(to) => Role::Undefined,
            (Kind::Kill, _) if !operands.iter().any(mir::Operand::is_def) => Role::KeepAlive,
            _ => Role::Plain,
        }
    }

    /// The size of a register operand, in 16-bit halves.
    #[inline]
    fn halves(&self, operand: &mir::Operand) -> Option<u8> {
        match operand.kind {
            OperandKind::Virtual(_, Some(part)) => Some(part.halves),
            OperandKind::Virtual(register, None) => {
                self.facts.shape(self.function, register).map(|shape| match shape {
                    Shape::Registers { count, .. } => 2 * count,
                    Shape::Piece { .. } => 1,
                })
            }
            OperandKind::Physical(register) => Some(if register.half.is_some() { 1 } else { 2 * register.count }),
            _ => None,
        }
    }

    /// Whether the operand is one half of a register whose other half belongs to the same value.
    #[inline]
    fn is_half_of_more(&self, operand: &mir::Operand) -> bool {
        match operand.kind {
            OperandKind::Virtual(_, Some(part)) => (part.first_half | part.halves) % 2 == 1,
            OperandKind::Physical(register) => register.half.is_some(),
            _ => false,
        }
    }

    #[inline(always)]
    fn access(&self, operand: &mir::Operand) -> Access {
        match (operand.is_def(), operand.is_undef()) {
            (false, false) => Access::Read,
            (false, true) => Access::Mention,
            (true, true) if matches!(operand.kind, OperandKind::Virtual(_, Some(_))) => Access::Begin,
            (true, _) if self.is_half_of_more(operand) => Access::Modify,
            (true, _) => Access::Write,
        }
    }

    #[inline(always)]
    fn operand(&self, inst: Inst, opcode: &OpcodeFacts, index: usize, operand: &mir::Operand) -> Option<Operand> {
        let mut shown = match operand.kind {
            OperandKind::Virtual(register, part) => {
                let (class, shape) = self.facts.class(self.function, register)?;
                let (first, len) = part.map_or((0, shape.registers()), |part| {
                    (part.first_half / 2, (part.first_half % 2 + part.halves).div_ceil(2))
                });
                let mut shown = Operand::value(self.access(operand), Value::from_u32(register.as_u32()), first, len);
                if opcode.kind != Kind::Plain || opcode.cross_lane || opcode.either_file != 0 {
                    shown = self.refine(inst, opcode, index, class, shown);
                }
                shown
            }
            OperandKind::Physical(register) => {
                let first = reg(register)?;
                Operand::fixed(self.access(operand), first, register.count)
            }
            _ => return None,
        };
        shown.unaligned = opcode.takes_any_start || operand.is_implicit();
        if opcode.kind == Kind::Bundle {
            shown.access = Access::Mention;
        } else if operand.flags.contains(OperandFlags::EARLY_CLOBBER) || (opcode.early_clobber && index == 0) {
            shown.overlap = Overlap::Never;
        }
        Some(shown)
    }

    /// Adds what particular opcodes allow or demand of a virtual operand.
    fn refine(&self, inst: Inst, opcode: &OpcodeFacts, index: usize, class: Class, mut shown: Operand) -> Operand {
        let is_vector = matches!(class.file(), FileId::VGPR | FileId::AGPR);
        let has_agprs = self.facts.files().target.registers.counts()[FileId::AGPR.index()] > 0;
        let has = |operands: u8| index < 8 && operands >> index & 1 == 1;
        let role = self.infos[inst.index()].role;
        let moves_inline_constant = || {
            let source = self.function.operands(inst)[1].kind;
            matches!(source, OperandKind::Immediate(-16..=64))
                && self.function.opcode_name(self.function.opcode(inst)).starts_with("V_MOV_B32")
        };
        // A physical register among the operands that select the form has already chosen it.
        let selects_form = || {
            let mut operands = self.function.operands(inst).iter().take(8).enumerate();
            let is_fixed = |operand: &mir::Operand| matches!(operand.kind, OperandKind::Physical(_));
            has(opcode.selects_form)
                && !operands.any(|(other, operand)| opcode.selects_form >> other & 1 == 1 && is_fixed(operand))
        };
        if is_vector && has_agprs && (selects_form() || (role == Role::Constant && moves_inline_constant())) {
            shown.constraint = Constraint::Form;
        } else if (is_vector && has(opcode.either_file))
            || matches!(role, Role::Copy | Role::Undefined | Role::KeepAlive)
        {
            // VCC is a class of its own to those that ask for numbered SGPRs, but it is as good to copy.
            shown.constraint = Constraint::Class(Class::Group(class.file()));
        }
        let cross_lane = opcode.cross_lane
            || (opcode.kind == Kind::InlineAsm && self.facts.cross_lane_asm.binary_search(&inst).is_ok());
        shown.cross_lane = cross_lane && is_vector && shown.access.reads();
        if opcode.kind == Kind::SetInactive && !is_vector && shown.access == Access::Mention {
            shown.access = Access::Read;
        }
        shown
    }
}

impl ControlFlow for View<'_, '_> {
    #[inline]
    fn num_blocks(&self) -> usize {
        self.function.num_blocks()
    }

    #[inline]
    fn block_insts(&self, block: Block) -> InstRange {
        self.function.block_insts(block)
    }

    #[inline]
    fn successors(&self, block: Block) -> &[Block] {
        self.function.successors(block)
    }
}

impl Function for View<'_, '_> {
    fn num_values(&self) -> usize {
        self.function.virtual_registers().len()
    }

    #[inline]
    fn value(&self, value: Value) -> ValueInfo {
        let register = VirtReg::from_u32(value.as_u32());
        // `Facts::read` has refused every function in which an operand has no class.
        let Some((class, shape)) = self.facts.class(self.function, register) else {
            return ValueInfo::new(FileId::VGPR, 1, 1);
        };
        let hint = match self.function.virtual_register(register).preferred {
            Some(Register::Physical(preferred)) => reg(preferred),
            _ => None,
        };
        ValueInfo { class, shape, hint, freedom: self.facts.freedoms.get(&register).copied().unwrap_or_default() }
    }

    #[inline]
    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        let opcode = self.opcode(inst);
        let mut operands =
            if opcode.kind == Kind::Debug { &[] } else { self.function.operands(inst) }.iter().enumerate();
        std::iter::from_fn(
            #[inline(always)]
            move || loop {
                let (index, operand) = operands.next()?;
                if let Some(shown) = self.operand(inst, opcode, index, operand) {
                    return Some(shown);
                }
            },
        )
    }

    #[inline]
    fn info(&self, inst: Inst) -> InstInfo {
        self.infos[inst.index()]
    }

    #[inline]
    fn clobbers(&self, inst: Inst) -> Option<&RegSet> {
        let call = self.facts.calls.binary_search_by_key(&inst, |call| call.0).ok()?;
        Some(&self.facts.clobber_sets[self.facts.calls[call].1])
    }

    #[inline]
    fn writes_inactive_lanes(&self, inst: Inst) -> bool {
        let opcode = self.opcode(inst);
        let is_unmasked = |operand: &mir::Operand| matches!(operand.kind, OperandKind::Text(text) if mentions_unmasked_write(self.function.text(text)));
        opcode.writes_inactive_lanes
            || (opcode.kind == Kind::InlineAsm && self.function.operands(inst).first().is_some_and(is_unmasked))
    }

    fn allows_whole_wave_edits(&self) -> bool {
        true
    }

    fn parks_at(&self, block: Block) -> Option<Block> {
        self.parks[block.index()]
    }

    fn preferences(&self, wishes: &mut Vec<Preference>) {
        super::dual_issue::wishes(self, wishes);
    }
}
