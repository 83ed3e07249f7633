//! Runs the code from before allocation, with its operands in their places and with the allocation's edits.

use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
use gpu_isa::{Bank, Description, Flags, Half, Isa, Kind, Operand, OperandKind, PhysReg, op};
use gpu_regalloc::files::Run;
use gpu_regalloc::function::Shape;
use gpu_regalloc::output::{Edit, Point, Slot};
use gpu_regalloc::{Reg, RegSet};
use gpu_targets::FileId;

use super::cells::Cell;
use super::claim::Claim;
use super::decode::{distance_to, is_checkpoint, is_timing};
use super::machine::Machine;
use super::spelling::{Operands, has_one_spelling, lengthen_half_operation, respell};
use crate::code::{Code, explicit_operands};
use crate::convention::{RETURN_ADDRESS, STACK_POINTER};
use crate::forms::outside_terminators;
use crate::function::falls_through;
use crate::indexing::{self, Expansion};
use crate::object::{Input, InputLocation, RelocationKind};
use crate::registers::{physical, reg, run};
use crate::routine::Interface;
use crate::scratch::FLAT_SCRATCH_FIELDS;

/// What the source does with each register, anywhere in the function.
#[derive(Default)]
pub(super) struct Uses {
    pub named: RegSet,
    pub written: RegSet,
    /// Those that are also written in lanes that are off.
    pub written_in_all_lanes: RegSet,
}

/// What is left to run of a block.
pub(super) enum Remainder {
    Nothing,
    /// Only a jump to this offset.
    Jump(u32),
    More,
}

pub(super) struct Source<'a> {
    claim: Claim<'a>,
    isa: Isa,
    pub machine: Machine,
    uses: Uses,
    block: Block,
    /// What is left of the block.
    insts: InstRange,
    next_edit: usize,
    /// The removed instructions that are still to come.
    removed: &'a [Inst],
    /// What is left to run of a pseudo that indexes registers, last first.
    expansion: Expansion,
}

impl<'a> Source<'a> {
    pub fn new(claim: Claim<'a>, isa: Isa, machine: Machine) -> Self {
        let mut uses = Uses::default();
        if machine.frame.scale > 1 {
            uses.named.extend((0..4).map(|index| Reg::new(FileId::SGPR, index)));
        }
        if claim.routine.callees.is_some() {
            uses.named.extend([STACK_POINTER]);
        }
        uses.written_in_all_lanes.extend(claim.allocation.whole_wave.iter().flat_map(|run| run.iter()));
        Self {
            claim,
            isa,
            machine,
            uses,
            block: Block::ENTRY,
            insts: InstRange::new(0, 0),
            next_edit: 0,
            removed: &claim.allocation.removed,
            expansion: Expansion::new(),
        }
    }

    pub fn uses(&self) -> &Uses {
        &self.uses
    }

    /// Starts `block`. Blocks must be run in order.
    pub fn start(&mut self, block: Block) {
        self.machine.reset();
        (self.block, self.insts) = (block, self.claim.source.block_insts(block));
        let routine = self.claim.routine;
        let (Block::ENTRY, Interface::Kernel { descriptor, .. }) = (block, &routine.interface) else { return };
        let sgpr = |index| Operand::read(PhysReg::new(Bank::Sgpr, index, 1));
        if self.machine.frame.scale > 1 && self.claim.usage.scratch_bytes > 0 {
            // Without the input there is no sum that the bytes could match.
            let offset = match descriptor.location(&routine.target, Input::PrivateSegmentWaveOffset) {
                Some(InputLocation::Sgprs { first, .. }) => sgpr(first.into()),
                _ => Operand::read(PhysReg::NO_REG),
            };
            self.machine.run_opcode(op::S_ADD_U32, &[sgpr(0), sgpr(0), offset]);
            self.machine.run_opcode(op::S_ADDC_U32, &[sgpr(1), sgpr(1), Operand::immediate(0)]);
            if let Some(InputLocation::Sgprs { first, .. }) =
                descriptor.location(&routine.target, Input::FlatScratchInit)
            {
                self.set_flat_scratch([0, 1].map(|n| sgpr(u16::from(first) + n)), offset);
            }
        }
        if routine.callees.is_some() {
            self.machine.run_opcode(op::S_MOV_B32, &[sgpr(STACK_POINTER.index), self.frame_size()]);
        }
    }

    /// Flat accesses must find the wavefront's scratch memory at `offset` past `base`.
    fn set_flat_scratch(&mut self, base: [Operand; 2], offset: Operand) {
        let is_named = self.claim.routine.target.amd().is_some_and(|amd| amd.features.variable_unnumbered_sgprs);
        let sum = if is_named { [0, 1].map(|n| Operand::read(PhysReg::new(Bank::FlatScratch, n, 1))) } else { base };
        self.machine.run_opcode(op::S_ADD_U32, &[sum[0], base[0], offset]);
        self.machine.run_opcode(op::S_ADDC_U32, &[sum[1], base[1], Operand::immediate(0)]);
        if let Some(set) = self.isa.describe(op::S_SETREG_B32).filter(|_| !is_named) {
            for (half, field) in sum.into_iter().zip(FLAT_SCRATCH_FIELDS) {
                self.run(set, &mut [half, Operand::immediate(field)][..].into());
            }
        }
    }

    /// Runs up to the block's next [checkpoint](is_checkpoint), and gives that without running it.
    pub fn run_to_checkpoint(&mut self) -> Option<(Description, Operands)> {
        let mut operands = Operands::new();
        loop {
            if let Some((opcode, listed)) = self.expansion.pop() {
                let (description, mut operands) = (self.isa.describe(opcode)?, explicit_operands(&listed).into());
                if is_checkpoint(description) {
                    return Some((description, operands));
                }
                self.run(description, &mut operands);
                continue;
            }
            let inst = self.insts.start;
            self.run_edits(Point { block: self.block, before: inst });
            if inst == self.insts.end {
                return None;
            }
            self.insts.start = Inst::new(inst.index() + 1);
            let description = self.claim.source.description(inst);
            if self.removed.first() == Some(&inst) {
                self.removed = &self.removed[1..];
                continue;
            } else if description.kind() == Kind::Debug {
                continue;
            }
            self.place_operands(inst, description, &mut operands);
            let description = match description.opcode() {
                _ if description.has(Flags::META) || is_timing(description, &operands) => continue,
                op::SI_CALL => {
                    self.move_stack_pointer(op::S_ADD_U32);
                    operands.truncate(2);
                    self.isa.describe(op::S_SWAPPC_B64).unwrap_or(description)
                }
                op::SI_RETURN => {
                    operands = [Operand::read(physical(RETURN_ADDRESS, 2))][..].into();
                    self.isa.describe(op::S_SETPC_B64_return).unwrap_or(description)
                }
                _ if description.size().is_none()
                    && let Some(expansion) = indexing::expand(description, &operands) =>
                {
                    self.expansion = expansion.into_iter().rev().collect();
                    continue;
                }
                _ => description,
            };
            if is_checkpoint(description) {
                return Some((description, operands));
            }
            let is_agpr_form = self.claim.allocation.forms.binary_search(&(inst, FileId::AGPR)).is_ok();
            self.run(if is_agpr_form { agpr_form(description) } else { description }, &mut operands);
        }
    }

    /// What is left to run of the block.
    pub fn remainder(&self) -> Remainder {
        let Claim { source, allocation, blocks, .. } = self.claim;
        let has_edits = allocation.edits.get(self.next_edit).is_some_and(|(at, _)| at.block == self.block);
        let mut insts = self.insts.iter().filter(|&inst| !source.description(inst).has(Flags::META));
        match (insts.next(), insts.next()) {
            _ if has_edits => Remainder::More,
            (None, _) => Remainder::Nothing,
            (Some(last), None)
                if source.description(last).opcode() == op::S_BRANCH
                    && let OperandKind::Block(target) = source.operands(last)[0].kind
                    && let Some(&offset) = blocks.get(target.index()) =>
            {
                Remainder::Jump(offset)
            }
            _ => Remainder::More,
        }
    }

    /// Whether the wavefront can run past the end of the block.
    pub fn falls_through(&self) -> bool {
        let source = self.claim.source;
        let mut insts = source.block_insts(self.block).iter().map(|inst| source.description(inst));
        insts.rfind(|description| !description.has(Flags::META)).is_none_or(falls_through)
    }

    pub fn run_checkpoint(&mut self, description: Description, operands: &[Operand]) {
        match description.opcode() {
            op::S_SETPC_B64_return => self.machine.run_opcode(op::S_SETPC_B64, operands),
            _ => self.machine.run(description, operands),
        }
    }

    pub fn resume_after(&mut self, control: Description) {
        if control.opcode() == op::S_SWAPPC_B64 {
            self.move_stack_pointer(op::S_SUB_U32);
        }
    }

    fn frame_size(&self) -> Operand {
        Operand::immediate((self.machine.frame.bytes * self.machine.frame.scale).cast_signed())
    }

    /// A callee's frame must start past that of its caller.
    fn move_stack_pointer(&mut self, opcode: gpu_isa::Opcode) {
        let pointer = Operand::read(physical(STACK_POINTER, 1));
        if self.machine.frame.is_callable && self.machine.frame.bytes > 0 {
            self.machine.run_opcode(opcode, &[pointer, pointer, self.frame_size()]);
        }
    }

    /// Makes `operands` the explicit ones of `inst`, with registers for values and with offsets for blocks.
    fn place_operands(&mut self, inst: Inst, description: Description, operands: &mut Operands) {
        let source = self.claim.source;
        operands.clear();
        let mut places = self.claim.allocation.places(inst).iter();
        for mut operand in source.operands(inst).iter().copied() {
            match operand.kind {
                OperandKind::Virtual(value, part) => {
                    let Some((place, info)) = places.next().zip(source.virtual_register(value)) else { continue };
                    let (halves, is_high) = match (part, info.shape) {
                        (Some(part), _) => (part.halves, part.first_half % 2 == 1),
                        (None, Shape::Registers { count, .. }) => (2 * count, false),
                        (None, Shape::Piece { .. }) => (1, place.byte != 0),
                    };
                    let half = (halves == 1).then_some(if is_high { Half::High } else { Half::Low });
                    operand.kind = OperandKind::Physical(PhysReg { half, ..physical(place.reg, halves.div_ceil(2)) });
                }
                OperandKind::Physical(register) if reg(register).is_some() => _ = places.next(),
                OperandKind::Stack(_) if operand == crate::calls::frame_size() => operand = self.frame_size(),
                OperandKind::Block(target) => {
                    operand = Operand::constant(self.claim.blocks.get(target.index()).map_or(-1, |&to| to.into()));
                }
                _ => {}
            }
            if let Some(register) = operand.as_physical()
                && (register.bank == Bank::Sgpr || self.machine.frame.is_callable)
                && let Some(run) = run(register).filter(|_| !description.has(Flags::META))
            {
                self.note(run, operand.is_def(), description.has(Flags::WRITES_INACTIVE_LANES));
            }
            if !operand.is_implicit() {
                operands.push(operand);
            }
        }
    }

    fn note(&mut self, run: Run, is_written: bool, in_all_lanes: bool) {
        if run.first.file == FileId::SGPR {
            self.uses.named.extend(run.iter());
        }
        if is_written && self.machine.frame.is_callable {
            self.uses.written.extend(run.iter());
            self.uses.written_in_all_lanes.extend(run.iter().filter(|_| in_all_lanes));
        }
    }

    fn run(&mut self, mut description: Description, operands: &mut Operands) {
        let register = |index: usize| operands.get(index).and_then(Operand::as_physical).unwrap_or(PhysReg::NO_REG);
        match description.opcode() {
            _ if description.size().is_some() => {}
            _ if description.kind() == Kind::Copy => {
                if !operands[1].is_undef() {
                    self.copy(register(0), register(1));
                }
                return;
            }
            pseudo @ (op::SI_PC_ADD_REL_OFFSET | op::SI_PC_ADD_REL_OFFSET64) => {
                return self.address(pseudo, register(0), operands[1]);
            }
            _ => {
                let real = match description.halves() {
                    Some(halves) => Some(whole_register_form(self.isa, halves, operands)),
                    None => outside_terminators(description.opcode()).map(|opcode| self.isa.describe(opcode)),
                };
                description = real.flatten().unwrap_or(description);
            }
        }
        if !has_one_spelling(description, operands) {
            respell(self.isa, &mut description, operands);
        }
        lengthen_half_operation(self.isa, &mut description, operands);
        self.machine.run(description, operands);
    }

    fn copy(&mut self, to: PhysReg, from: PhysReg) {
        if to.half.is_none() && from.half.is_none() {
            self.machine.copy((0..to.count).map(|n| (Cell::of(to, n), Cell::of(from, n))));
        } else if to != from {
            let [to, from] = [to, from].map(|it| Operand::read(PhysReg { half: it.half.or(Some(Half::Low)), ..it }));
            let zero = Operand::immediate(0);
            self.machine.run_opcode(op::V_MOV_B16_t16_e64, &[to, zero, from, zero]);
        }
    }

    fn address(&mut self, pseudo: gpu_isa::Opcode, pair: PhysReg, symbol: Operand) {
        let name = if let OperandKind::Text(span) = symbol.kind { self.claim.source.text(span) } else { "" };
        let [low, high] = [0, 1].map(|n| Operand::read(PhysReg::new(pair.bank, pair.first + n, 1)));
        self.machine.run_opcode(op::S_GETPC_B64, &[Operand::write(pair)]);
        if pseudo == op::SI_PC_ADD_REL_OFFSET64 {
            let (pair, distance) = (Operand::read(pair), distance_to(name, RelocationKind::Rel64, 0));
            return self.machine.run_opcode(op::S_ADD_U64, &[pair, pair, distance]);
        }
        if self.claim.routine.target.amd().is_some_and(|amd| amd.features.truncated_pc) {
            self.machine.run_opcode(op::S_SEXT_I32_I16, &[high, high]);
        }
        self.machine.run_opcode(op::S_ADD_U32, &[low, low, distance_to(name, RelocationKind::Rel32Lo, 0)]);
        self.machine.run_opcode(op::S_ADDC_U32, &[high, high, distance_to(name, RelocationKind::Rel32Hi, 0)]);
    }

    #[inline]
    fn run_edits(&mut self, point: Point) {
        let allocation = self.claim.allocation;
        while let Some(&(_, edit)) = allocation.edits.get(self.next_edit).filter(|(at, _)| *at == point) {
            let in_all_lanes = allocation.is_whole_wave_edit(self.next_edit);
            let saved = in_all_lanes.then(|| self.machine.set_exec([u32::MAX.into(); 2]));
            self.run_edit(edit, in_all_lanes);
            saved.map(|exec| self.machine.set_exec(exec));
            self.next_edit += 1;
        }
    }

    fn run_edit(&mut self, edit: Edit, in_all_lanes: bool) {
        let one = |first| Run { first, len: 1 };
        let operand = |run: Run| Operand::read(physical(run.first, run.len as u8));
        let cells = |run: Run| run.iter().map(|reg| Cell::of(physical(reg, 1), 0));
        let start = self.machine.frame.spills.start;
        let slots = |first: u32| (first..).map(move |slot| Cell::frame(start + 4 * slot));
        match edit {
            Edit::Move { to, from } => {
                self.note(from, false, false);
                self.note(Run { first: to, ..from }, true, in_all_lanes);
                self.machine.copy(cells(Run { first: to, ..from }).zip(cells(from)));
            }
            Edit::Swap(a, b) => {
                [a, b].into_iter().for_each(|reg| self.note(one(reg), true, in_all_lanes));
                self.machine.copy(cells(one(a)).chain(cells(one(b))).zip(cells(one(b)).chain(cells(one(a)))));
            }
            Edit::Store { to: Slot::Scratch(first), from } => self.machine.copy(slots(first).zip(cells(from))),
            Edit::Load { to, from: Slot::Scratch(first) } => {
                self.note(to, true, in_all_lanes);
                self.machine.copy(cells(to).zip(slots(first)));
            }
            Edit::Store { to: Slot::Hosted { host, position }, from } => {
                self.note(from, false, false);
                self.note(one(host), true, true);
                let (host, lane) = (operand(one(host)), Operand::immediate(position.into()));
                self.machine.run_opcode(op::V_WRITELANE_B32, &[host, operand(from), lane, host]);
            }
            Edit::Load { to, from: Slot::Hosted { host, position } } => {
                self.note(to, true, false);
                let lane = Operand::immediate(position.into());
                self.machine.run_opcode(op::V_READLANE_B32, &[operand(to), operand(one(host)), lane]);
            }
            Edit::Recompute { to, inst } => {
                self.note(to, true, in_all_lanes);
                let source = self.claim.source;
                self.run(source.description(inst), &mut [operand(to), source.operands(inst)[1]][..].into());
            }
            Edit::Undefined(_) => {}
        }
    }
}

/// The opcode with its result in AGPRs. A move is the same to the machine whichever file it writes.
fn agpr_form(own: Description) -> Description {
    own.in_other_file().filter(|other| other.operands()[0].class.banks.contains(Bank::Agpr)).unwrap_or(own)
}

/// The 16-bit access, of those in `halves`, that names the whole register which the half among `operands` lies in.
fn whole_register_form(isa: Isa, halves: [gpu_isa::Opcode; 2], operands: &mut Operands) -> Option<Description> {
    let (half, whole) = operands.iter_mut().find_map(|operand| match &mut operand.kind {
        OperandKind::Physical(register) => Some((register.half.take()?, *register)),
        _ => None,
    })?;
    let real = isa.describe(halves[usize::from(half == Half::High)])?;
    operands.resize(real.operands().len(), Operand::read(whole));
    Some(real)
}
