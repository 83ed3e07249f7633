//! AMD code through the scheduler's trait.
//!
//! A value has the number of its virtual register. After those come the physical registers and then the spill slots, 64 to
//! a value. EXEC is none of them, since each instruction that writes it is a boundary.
//!
//! Each kind of instruction that a `sched_barrier` can name is a register too. In a block with such a barrier, each
//! instruction reads the registers of its kinds, and the barrier changes those of the kinds that must not pass.

use gpu_flow::{Block, EntityRef, Inst};
use gpu_isa::{self as isa, Description, Flags, Isa, Kind, OperandKind, PhysReg, VirtReg};
use gpu_regalloc::Function as _;
use gpu_regalloc::function::{self as regalloc, Freedom, MaskEffect, Shape};
use gpu_schedule::function::{Access, Bank, Function, Group, InstInfo, Operand, Role, Value, ValueInfo};
use gpu_targets::FileId;
use gpu_targets::waits::Operation;

use super::{directives, roles};
use crate::allocation::{Facts, Unsupported};
use crate::code::Code;
use crate::registers::reg;

/// Where each kind of register starts among the fixed ones.
const AGPRS: usize = 1024;
const SGPRS: usize = AGPRS + 256;
const SPECIAL: usize = SGPRS + 128;
const KINDS: usize = SPECIAL + 64 * isa::Bank::ALL.len();
const SLOTS: usize = KINDS + 64;

/// A function as the scheduler, its checker and the cycle model read it. Its instructions keep their numbers.
pub struct View<'a, C> {
    code: &'a C,
    infos: Vec<InstInfo>,
    operands: Vec<Operand>,
    /// For each instruction, where its operands start; then the end.
    starts: Vec<u32>,
    parks: Vec<Option<Block>>,
    num_values: usize,
    orders_dead_writes: bool,
    groups: Vec<Group>,
    isa: Isa,
}

impl<'a, C: Code> View<'a, C> {
    /// Shows `code`, which `facts` were read from. It may have virtual registers or physical ones. Its order is taken to be
    /// what the author's directives ask for, so nothing passes a `sched_barrier`, and a block with groups stays as it is.
    pub fn new(code: &'a C, facts: &Facts<'_>) -> Self {
        Self::of(code, facts, false)
    }

    /// The same, for code whose directives nobody has carried out yet.
    pub fn of_unscheduled(code: &'a C, facts: &Facts<'_>) -> Self {
        Self::of(code, facts, true)
    }

    fn of(code: &'a C, facts: &Facts<'_>, is_unscheduled: bool) -> Self {
        let (mut this, allocation) = (Self::empty(code, facts.isa), facts.view(code));
        let target = facts.files().target;
        let pairs = target.wave_size == 32 && target.amd().is_some_and(|amd| amd.features.dual_issue.is_some());
        let spacing = gpu_wait_states::Spacing::of(target);
        let (mut loses_lanes, mut has_products) = (false, false);
        for block in code.blocks() {
            this.parks[block.index()] = allocation.parks_at(block);
            let insts = code.block_insts(block);
            let has_directives = insts.iter().any(|inst| directives::is_directive(facts.description(inst)));
            for inst in insts.iter() {
                let description = facts.description(inst);
                let may_move = has_directives && is_unscheduled && this.add_kinds(inst, description);
                let mut info = this.read(inst, description);
                (info.loads, info.stores) = roles::memory(code, inst, description);
                info.timing.latency = info.timing.latency.max(roles::padded_latency(description, spacing));
                info.neighbour = roles::neighbour(description, pairs);
                info.role = if may_move { Role::Plain } else { roles::role(description, code.operands(inst)) };
                if info.role != Role::Debug && is_tied_down(code, facts, inst) {
                    info.role = Role::Boundary;
                } else if info.role == Role::Plain
                    && info.loads.0 != 0
                    && !info.ignores_mask
                    && roles::is_repeatable_load(code, inst, description)
                {
                    info.role = Role::Repeatable;
                }
                has_products |= description.unit() == isa::Unit::Matrix;
                this.infos.push(info);
            }
            let ends_narrowed = this.follow_mask(block, |inst| allocation.info(inst));
            loses_lanes |= ends_narrowed && this.parks[block.index()].is_none();
            if has_directives {
                this.keep_directives(block, facts, is_unscheduled);
            }
        }
        // Lanes that are switched off without a branch do not follow the control-flow graph.
        if loses_lanes {
            forbid_copies(&mut this.infos);
        } else if has_products {
            this.mark_products_with_all_lanes_on(facts);
        }
        this
    }

    /// The same, with all accesses to memory but spills and reloads held to their order, and likewise the writes of each
    /// register, read or not. The [verifier](crate::verify) compares both with the code from before.
    #[must_use]
    pub fn with_accesses_in_order(mut self) -> Self {
        let accesses = self.infos.iter_mut().filter(|info| info.loads.0 | info.stores.0 != 0);
        accesses.for_each(|info| info.stores = roles::ALL);
        self.orders_dead_writes = true;
        self
    }

    /// Shows `code`, at any stage, to the cycle model alone: each of its instructions is a boundary.
    pub fn for_model(code: &'a C, isa: Isa) -> Result<Self, Unsupported> {
        let mut this = Self::empty(code, isa);
        for inst in (0..code.num_insts()).map(Inst::new) {
            let description = code.opcode(inst).and_then(|opcode| isa.describe(opcode));
            let info = this.read(inst, description.ok_or_else(|| Unsupported::at(inst, "the opcode is not known"))?);
            this.infos.push(info);
        }
        Ok(this)
    }

    fn empty(code: &'a C, isa: Isa) -> Self {
        let mut starts = Vec::with_capacity(code.num_insts() + 1);
        starts.push(0);
        Self {
            orders_dead_writes: false,
            groups: Vec::new(),
            isa,
            code,
            infos: Vec::with_capacity(code.num_insts()),
            operands: Vec::with_capacity(4 * code.num_insts()),
            starts,
            parks: vec![None; code.num_blocks()],
            num_values: code.num_virtual_registers() + SLOTS / 64,
        }
    }

    /// Lists the operands of `inst`, and returns its facts as a boundary.
    #[inline]
    fn read(&mut self, inst: Inst, description: Description) -> InstInfo {
        let listed = self.code.operands(inst);
        listed.iter().for_each(|operand| self.add(operand));
        if !C::LISTS_HIDDEN_OPERANDS {
            description.hidden_operands().for_each(|operand| self.add(&operand));
        }
        // These may change the rounding mode or look at the exception flags, so nothing that depends on either may pass.
        if matches!(description.kind(), Kind::InlineAssembly | Kind::Call)
            || description.operation() == Operation::ModeAccess
        {
            self.add(&isa::Operand::write(PhysReg::new(isa::Bank::Mode, 0, 1)));
        } else if let Some((slot, count)) = roles::spill_slots(description, listed) {
            self.add_fixed(if listed[0].is_def() { Access::Read } else { Access::Write }, SLOTS + slot, count);
        }
        self.starts.push(self.operands.len() as u32);
        let ignores_mask = description.has(Flags::READS_INACTIVE_LANES | Flags::WRITES_INACTIVE_LANES)
            || description.kind() == Kind::InlineAssembly;
        let timing = if self.is_coalesced(description, listed) { roles::NO_CODE } else { roles::timing(description) };
        InstInfo { role: Role::Boundary, ignores_mask, timing, ..InstInfo::default() }
    }

    /// Whether the instruction is a copy that the allocator is expected to remove.
    #[inline]
    fn is_coalesced(&self, description: Description, operands: &[isa::Operand]) -> bool {
        let bank = |index: usize| match operands.get(index)?.kind {
            OperandKind::Virtual(register, _) => Some(self.value(Value::new(register.index())).bank),
            _ => None,
        };
        description.kind() == Kind::Copy && self.code.coalesces_copies() && bank(0).is_some() && bank(0) == bank(1)
    }

    #[inline]
    fn add(&mut self, operand: &isa::Operand) {
        let access = |is_half: bool| match (operand.is_def(), is_half) {
            (false, _) => Access::Read,
            (true, true) => Access::Modify,
            (true, false) => Access::Write,
        };
        match operand.kind {
            // Once it has a register, an undefined source reads what is there, and the verifier compares that too.
            _ if operand.is_undef() && !operand.is_def() && self.code.num_virtual_registers() > 0 => {}
            OperandKind::Virtual(register, part) => {
                let Some(info) = self.code.virtual_register(register) else { return };
                let value = Value::new(register.index());
                self.operands.push(match part {
                    None => Operand::new(access(false), value, 0, info.shape.registers()),
                    Some(part) => {
                        let is_half = (part.first_half | part.halves) % 2 == 1;
                        let access = if operand.is_undef() { Access::Begin } else { access(is_half) };
                        Operand::new(
                            access,
                            value,
                            part.first_half / 2,
                            (part.first_half % 2 + part.halves).div_ceil(2),
                        )
                    }
                });
            }
            OperandKind::Physical(register) => {
                let special = |bank: isa::Bank| SPECIAL + 64 * bank as usize;
                let (first, count) = match (register.bank, usize::from(register.first)) {
                    (isa::Bank::Exec | isa::Bank::Execz | isa::Bank::Null | isa::Bank::NoReg, _) => return,
                    (isa::Bank::Vgpr, first) => (first, register.count),
                    (isa::Bank::Agpr, first) => (AGPRS + first, register.count),
                    (isa::Bank::Sgpr, first) => (SGPRS + first, register.count),
                    (isa::Bank::Vccz, _) => (special(isa::Bank::Vcc), 2),
                    (isa::Bank::SrcScc, _) => (special(isa::Bank::Scc), 1),
                    (isa::Bank::Other, _) => (special(isa::Bank::Other), 1),
                    (bank, first) => (special(bank) + first, register.count),
                };
                self.add_fixed(access(register.half.is_some() || register.bank == isa::Bank::Other), first, count);
            }
            _ => {}
        }
    }

    fn add_fixed(&mut self, access: Access, mut first: usize, mut count: u8) {
        while count > 0 {
            let (value, offset) = (self.code.num_virtual_registers() + first / 64, (first % 64) as u8);
            let len = count.min(64 - offset);
            self.operands.push(Operand::new(access, Value::new(value), offset, len));
            self.num_values = self.num_values.max(value + 1);
            (first, count) = (first + usize::from(len), count - len);
        }
    }

    /// Fixes what must not move because of EXEC, of a bundle or of the block's branch. Returns whether lanes are off at
    /// the block's end that were on in it.
    fn follow_mask(&mut self, block: Block, info_of: impl Fn(Inst) -> regalloc::InstInfo) -> bool {
        let insts = self.code.block_insts(block);
        let (mut is_narrowed, mut is_whole_wave, mut is_branching) = (false, false, false);
        let mut since_restore = insts.start.index();
        for (inst, at) in insts.iter().zip(insts.indices()) {
            let regalloc::InstInfo { role, mask, glued, .. } = info_of(inst);
            is_branching |= role == regalloc::Role::Terminator;
            if glued && at > 0 && self.infos[at - 1].role != Role::ChangesMask {
                self.infos[at - 1].role = Role::Boundary;
            }
            let info = &mut self.infos[at];
            info.ignores_mask |= is_whole_wave;
            info.role = match info.role {
                _ if mask != MaskEffect::Keeps => Role::ChangesMask,
                _ if glued || is_whole_wave || is_branching => Role::Boundary,
                Role::Repeatable if is_narrowed => Role::Plain,
                role => role,
            };
            if mask.restores() {
                forbid_copies(&mut self.infos[std::mem::replace(&mut since_restore, at)..at]);
            }
            is_narrowed = mask.narrows() || (is_narrowed && !mask.restores());
            is_whole_wave =
                mask == MaskEffect::EntersWholeWave || (is_whole_wave && mask != MaskEffect::ExitsWholeWave);
        }
        is_narrowed || is_whole_wave
    }

    /// A matrix instruction ignores EXEC, and so does a load that transposes its operand. That makes no difference in a block
    /// that never runs while lanes wait, so there the one may read repeated values, and the other may be repeated.
    fn mark_products_with_all_lanes_on(&mut self, facts: &Facts<'_>) {
        let (mut seen_from, mut stack) = (vec![None; self.code.num_blocks()], Vec::new());
        for (from, park) in self.code.blocks().filter_map(|from| Some((from, self.parks[from.index()]?))) {
            stack.push(from);
            while let Some(block) = stack.pop() {
                let next = self.code.successors(block).iter().filter(|&&next| next != park);
                stack.extend(next.filter(|next| seen_from[next.index()].replace(from) != Some(from)));
            }
        }
        for block in self.code.blocks().filter(|block| seen_from[block.index()].is_none()) {
            let insts = self.code.block_insts(block);
            if self.infos[insts.indices()].iter().any(|info| info.role == Role::ChangesMask) {
                continue;
            }
            let has_directives = insts.iter().any(|inst| directives::is_directive(facts.description(inst)));
            for inst in insts.iter() {
                let (info, description) = (&mut self.infos[inst.index()], facts.description(inst));
                if description.unit() == isa::Unit::Matrix {
                    info.ignores_mask = false;
                } else if info.ignores_mask
                    && (info.role, has_directives) == (Role::Plain, false)
                    && info.loads.0 != 0
                    && roles::is_repeatable_load(self.code, inst, description)
                {
                    (info.role, info.ignores_mask) = (Role::Repeatable, false);
                }
            }
        }
    }

    /// Adds the operands by which a `sched_barrier` holds `inst` back, or by which it holds others back. Returns whether it is
    /// a directive that need not be a boundary.
    fn add_kinds(&mut self, inst: Inst, description: Description) -> bool {
        let held = directives::held_back(description, self.code.operands(inst));
        let (access, kinds) = held.map_or((Access::Read, directives::kinds(description)), |it| (Access::Modify, it));
        (0..16).filter(|kind| kinds >> kind & 1 == 1).for_each(|kind| self.add_fixed(access, KINDS + kind, 1));
        held.is_some() || directives::arranges_its_region(description)
    }

    /// Nothing leaves a block with a directive. Its groups are listed, or it stays as another scheduler has arranged it.
    fn keep_directives(&mut self, block: Block, facts: &Facts<'_>, is_unscheduled: bool) {
        let insts = self.code.block_insts(block);
        forbid_copies(&mut self.infos[insts.indices()]);
        let mut askers = insts.iter().filter(|&inst| directives::arranges_its_region(facts.description(inst)));
        if !is_unscheduled {
            let is_arranged = askers.next().is_some();
            let movable = self.infos[insts.indices()].iter_mut().filter(|info| is_arranged && !info.role.is_boundary());
            return movable.for_each(|info| info.role = Role::Boundary);
        }
        let mut interleaved_to = insts.start;
        for inst in askers {
            let operands = self.code.operands(inst);
            if facts.description(inst).opcode() == isa::op::SCHED_GROUP_BARRIER {
                self.groups.push(directives::group(inst, operands));
            } else if inst >= interleaved_to {
                let is_inside = |index: &usize| !self.infos[*index].role.is_boundary();
                let before = (insts.start.index()..inst.index()).rev().take_while(is_inside).count();
                let end = inst.index() + (inst.index()..insts.end.index()).take_while(is_inside).count();
                let region = (inst.index() - before..end).map(Inst::new);
                let products = region.filter(|&inst| facts.description(inst).unit() == isa::Unit::Matrix);
                self.groups.extend(products.flat_map(|_| directives::interleaving(inst, operands)));
                interleaved_to = Inst::new(end);
            }
        }
    }

    fn whole(&self, access: Access, value: regalloc::Value) -> Operand {
        let value = Value::new(value.index());
        Operand::new(access, value, 0, self.value(value).registers)
    }
}

fn forbid_copies(infos: &mut [InstInfo]) {
    infos.iter_mut().filter(|info| info.role == Role::Repeatable).for_each(|info| info.role = Role::Plain);
}

/// Whether `inst` writes EXEC, or names a register whose place is fixed while others are still to be allocated. Such a
/// register's live range must not grow into that of the next value in its place.
#[inline]
fn is_tied_down(code: &impl Code, facts: &Facts<'_>, inst: Inst) -> bool {
    code.operands(inst).iter().any(|operand| match operand.kind {
        OperandKind::Virtual(register, _) => {
            facts.view(code).value(regalloc::Value::new(register.index())).freedom != Freedom::Free
        }
        OperandKind::Physical(register) if register.bank == isa::Bank::Exec => operand.is_def(),
        OperandKind::Physical(register) => {
            let is_allocated =
                reg(register).is_some_and(|it| it.file != FileId::VCC && facts.files().is_allocatable(it));
            is_allocated && code.num_virtual_registers() > 0
        }
        _ => false,
    })
}

crate::code::has_the_blocks_of_its_code!(View);

impl<C: Code> Function for View<'_, C> {
    fn orders_dead_writes(&self) -> bool {
        self.orders_dead_writes
    }

    #[inline]
    fn num_values(&self) -> usize {
        self.num_values
    }

    #[inline]
    fn value(&self, value: Value) -> ValueInfo {
        let register = Some(value.index()).filter(|&index| index < self.code.num_virtual_registers());
        let Some(info) = register.and_then(|index| self.code.virtual_register(VirtReg::new(index))) else {
            return ValueInfo::new(Bank::Fixed, 64);
        };
        let bank = if matches!(info.class.file(), FileId::VGPR | FileId::AGPR) { Bank::Vector } else { Bank::Scalar };
        ValueInfo { bank, registers: info.shape.registers(), is_half: matches!(info.shape, Shape::Piece { .. }) }
    }

    #[inline]
    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        self.operands[self.starts[inst.index()] as usize..self.starts[inst.index() + 1] as usize].iter().copied()
    }

    #[inline]
    fn info(&self, inst: Inst) -> InstInfo {
        self.infos[inst.index()]
    }

    fn groups(&self) -> &[Group] {
        &self.groups
    }

    fn kinds(&self, inst: Inst) -> u16 {
        self.code.opcode(inst).and_then(|opcode| self.isa.describe(opcode)).map_or(0, directives::kinds)
    }

    fn block_params(&self, block: Block) -> impl Iterator<Item = Operand> {
        self.code.block_params(block).iter().map(|&value| self.whole(Access::Write, value))
    }

    fn branch_args(&self, block: Block) -> impl Iterator<Item = Operand> {
        self.code.successors(block).iter().enumerate().flat_map(move |(index, &next)| {
            let pairs = self.code.branch_args(block, index).iter().zip(self.code.block_params(next));
            pairs.filter_map(|(argument, &parameter)| {
                let regalloc::Unit { value, offset } = (*argument)?;
                Some(Operand { value: Value::new(value.index()), first: offset, ..self.whole(Access::Read, parameter) })
            })
        })
    }

    fn parks_at(&self, block: Block) -> Option<Block> {
        self.parks[block.index()]
    }
}
