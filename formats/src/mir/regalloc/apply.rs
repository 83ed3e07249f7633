//! Writes an allocation into a MIR function.

use super::facts::Facts;
use super::opcodes::agpr_form;
use super::registers::{longest_tuple, physical, reg};
use super::{abi, debug_values, whole_wave};
use crate::mir::{
    Bank, Function, Half, Instruction, LiveIn, MemoryFlags, MemoryOperand, Opcode, Operand, OperandFlags, OperandKind,
    PhysReg, SpillKind, StackSlot,
};
use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_regalloc::files::Run;
use gpu_regalloc::function::{Freedom, Shape};
use gpu_regalloc::output::{Edit, Place, Point, Slot};
use gpu_regalloc::{Allocation, Reg, RegSet, Rewrite};
use gpu_targets::FileId;
use std::collections::BTreeMap;

const READS_EXEC: Operand = Operand::read(PhysReg::EXEC).with(OperandFlags::IMPLICIT);

/// By file, then stores before loads, then by width.
const SPILL_OPCODES: [[[&str; 4]; 2]; 2] = [
    [
        ["SI_SPILL_V32_SAVE", "SI_SPILL_V64_SAVE", "SI_SPILL_V96_SAVE", "SI_SPILL_V128_SAVE"],
        ["SI_SPILL_V32_RESTORE", "SI_SPILL_V64_RESTORE", "SI_SPILL_V96_RESTORE", "SI_SPILL_V128_RESTORE"],
    ],
    [
        ["SI_SPILL_A32_SAVE", "SI_SPILL_A64_SAVE", "SI_SPILL_A96_SAVE", "SI_SPILL_A128_SAVE"],
        ["SI_SPILL_A32_RESTORE", "SI_SPILL_A64_RESTORE", "SI_SPILL_A96_RESTORE", "SI_SPILL_A128_RESTORE"],
    ],
];

struct Rewriter<'r, 'a> {
    function: &'r mut Function<'a>,
    facts: &'r Facts<'r>,
    /// The whole-wave registers, which LLVM reserves and so must not rename.
    whole_wave: Option<RegSet>,
    /// All spills share one stack object, at different offsets.
    spill_area: Option<(StackSlot, Reg)>,
    /// Where EXEC is kept while edits run with all lanes on.
    saved_mask: Run,
    hosts: &'r [Reg],
    agpr_forms: BTreeMap<Opcode, Opcode>,
    /// New opcodes, which wait until every constant has been repeated from its original.
    selected: Vec<(Inst, Opcode)>,
}

impl Facts<'_> {
    /// Makes `function`, which these facts were read from, use the registers of `allocation`. Its
    /// instructions are numbered afresh.
    pub fn apply(&self, function: &mut Function, allocation: &Allocation) {
        let following = self.has_debug_values().then(|| debug_values::follow(self, function, allocation));
        let whole_wave = (!allocation.whole_wave.is_empty())
            .then(|| allocation.whole_wave.iter().flat_map(|run| run.iter()).collect());
        let spill_area = (allocation.scratch_slots > 0).then(|| {
            let stack_pointer = abi::stack_pointer(function);
            if function.info("stackPtrOffsetReg").and_then(PhysReg::parse).is_none() {
                function
                    .header_mut()
                    .set(&["machineFunctionInfo", "stackPtrOffsetReg"], format!("'{}'", physical(stack_pointer, 1)));
            }
            (function.add_spill_slot(4 * allocation.scratch_slots, 4, SpillKind::Scratch), stack_pointer)
        });
        let saved_mask = match allocation.whole_wave_edits[..] {
            [] => self.spare_mask,
            _ => whole_wave::saved_mask(self, function, allocation),
        };
        allocation.apply(&mut Rewriter {
            saved_mask,
            hosts: &allocation.hosts,
            function,
            facts: self,
            whole_wave,
            spill_area,
            agpr_forms: BTreeMap::new(),
            selected: Vec::new(),
        });
        following
            .into_iter()
            .flatten()
            .for_each(|(point, instruction)| function.insert(point.block, point.before, instruction));
        function.commit();
    }
}

/// The physical register that a virtual operand of `shape` is at `place`.
#[inline]
pub(super) fn placed(shape: Shape, part: Option<crate::mir::SubReg>, place: Place) -> PhysReg {
    let half = |high: bool| PhysReg { half: Some(if high { Half::High } else { Half::Low }), ..physical(place.reg, 1) };
    match (part, shape) {
        (Some(part), _) if part.halves == 1 => half(part.first_half % 2 == 1),
        (Some(part), _) => physical(place.reg, part.halves / 2),
        (None, Shape::Registers { count, .. }) => physical(place.reg, count),
        (None, Shape::Piece { .. }) => half(place.byte != 0),
    }
}

impl Rewrite for Rewriter<'_, '_> {
    #[inline]
    fn assign(&mut self, inst: Inst, places: &[Place]) {
        let (mut places, holds_any) = (places.iter(), self.whole_wave.is_some() || !self.facts.freedoms.is_empty());
        let is_virtual = |operand: &Operand| matches!(operand.kind, OperandKind::Virtual(..));
        if places.len() == 0 || !self.function.operands(inst).iter().any(is_virtual) {
            return;
        }
        let (operands, registers) = self.function.operands_and_registers_mut(inst);
        for operand in operands.iter_mut().filter(|operand| Facts::is_shown(operand)) {
            let Some(&place) = places.next() else { return };
            let OperandKind::Virtual(register, part) = operand.kind else { continue };
            let Some((_, shape)) = self.facts.class_of(&registers[register.index()]) else { continue };
            let is_held = holds_any
                && (self.whole_wave.as_ref().is_some_and(|registers| registers.contains(place.reg))
                    || matches!(self.facts.freedoms.get(&register), Some(Freedom::Pinned(_))));
            operand.flags -=
                if operand.is_def() { OperandFlags::KILLED | OperandFlags::UNDEF } else { OperandFlags::KILLED };
            operand.flags.set(OperandFlags::RENAMABLE, !is_held);
            operand.kind = OperandKind::Physical(placed(shape, part, place));
        }
    }

    fn select_form(&mut self, inst: Inst, file: FileId) {
        let opcode = self.form(self.function.opcode(inst), file);
        self.selected.push((inst, opcode));
    }

    fn insert(&mut self, point: Point, edit: Edit) {
        // LLVM reserves a host, and so must not rename it.
        let hosts = self.hosts;
        let flags = |run: Run| if hosts.contains(&run.first) { OperandFlags::empty() } else { OperandFlags::RENAMABLE };
        let read = |run: Run| Operand::read(physical(run.first, run.len as u8)).with(flags(run));
        let write = |run: Run| read(run).with(OperandFlags::DEF);
        let one = |first: Reg| Run { first, len: 1 };
        let instruction = match edit {
            Edit::Move { to, from } => self.create("COPY", [write(Run { first: to, ..from }), read(from)]),
            Edit::Swap(a, b) => {
                // Not renamable: each result is tied to the other's source.
                let [a, b] = [a, b].map(|reg| physical(reg, 1));
                self.create(
                    "V_SWAP_B32",
                    [Operand::write(a), Operand::write(b), Operand::read(b), Operand::read(a), READS_EXEC],
                )
            }
            Edit::Store { to: Slot::Scratch(offset), from } => self.spill(MemoryFlags::STORE, read(from), from, offset),
            Edit::Load { to, from: Slot::Scratch(offset) } => self.spill(MemoryFlags::LOAD, write(to), to, offset),
            Edit::Store { to: Slot::Hosted { host, position }, from } => {
                let host = physical(host, 1);
                self.create(
                    "V_WRITELANE_B32",
                    [Operand::write(host), read(from), Operand::immediate(position.into()), Operand::read(host)],
                )
            }
            Edit::Load { to, from: Slot::Hosted { host, position } } => self.create(
                "V_READLANE_B32",
                [write(to), Operand::read(physical(host, 1)), Operand::immediate(position.into())],
            ),
            Edit::Recompute { to, inst } => {
                let (own, form) = (self.function.opcode(inst), self.form(self.function.opcode(inst), to.first.file));
                self.function.set_opcode(inst, form);
                let (copy, operands) = self.function.duplicate(inst);
                operands[0] = write(to);
                self.function.set_opcode(inst, own);
                copy
            }
            Edit::Undefined(run) => {
                run.iter().for_each(|first| self.add(point, "IMPLICIT_DEF", [write(one(first))]));
                return;
            }
        };
        self.function.insert(point.block, point.before, instruction);
    }

    fn insert_whole_wave(&mut self, point: Point, edits: &[Edit]) {
        let (opcode, [save, all_on, restore]) = whole_wave::mask_moves(self.saved_mask);
        self.add(point, opcode, save);
        self.add(point, opcode, all_on);
        for &edit in edits {
            let Edit::Move { to, from } = edit else {
                self.insert(point, edit);
                continue;
            };
            for (to, from) in (Run { first: to, ..from }).iter().zip(from.iter()) {
                let operands = [Operand::write(physical(to, 1)), Operand::read(physical(from, 1)), READS_EXEC];
                self.add(point, whole_wave::move_opcode(to, from), operands);
            }
        }
        self.add(point, opcode, restore);
    }

    fn remove(&mut self, inst: Inst) {
        self.function.remove(inst);
    }

    fn finish(&mut self, allocation: &Allocation) {
        self.selected.iter().for_each(|&(inst, opcode)| self.function.set_opcode(inst, opcode));
        let (mut rest, mut live_ins) = (allocation.live_in.as_slice(), Vec::new());
        for block in self.function.blocks() {
            let (own, later) = rest.split_at(rest.iter().take_while(|live| live.0 == block).count());
            self.list_live_ins(block, own, &mut live_ins);
            self.function.set_live_ins(block, live_ins.drain(..));
            rest = later;
        }
        let hosts = allocation.hosts.iter().map(|&first| Run { first, len: 1 });
        for Run { first, len } in hosts.chain(allocation.whole_wave.iter().copied()) {
            self.function
                .header_mut()
                .push(&["machineFunctionInfo", "wwmReservedRegs"], format!("'{}'", physical(first, len as u8)));
        }
        self.function.clear_virtual_registers();
    }
}

impl Rewriter<'_, '_> {
    fn create<const N: usize>(&mut self, opcode: &'static str, operands: [Operand; N]) -> Instruction {
        let opcode = self.function.intern_opcode(opcode);
        self.function.create(opcode, operands)
    }

    fn add<const N: usize>(&mut self, point: Point, opcode: &'static str, operands: [Operand; N]) {
        let instruction = self.create(opcode, operands);
        self.function.insert(point.block, point.before, instruction);
    }

    fn spill(&mut self, direction: MemoryFlags, registers: Operand, run: Run, offset: u32) -> Instruction {
        let (slot, stack_pointer) = self.spill_area.unwrap_or((StackSlot::new(0), abi::STACK_POINTER));
        let name = SPILL_OPCODES[usize::from(run.first.file == FileId::AGPR)]
            [usize::from(direction == MemoryFlags::LOAD)][usize::from(run.len - 1)];
        let offset = 4 * offset as i32;
        let address = [
            Operand::new(OperandKind::Stack(slot)),
            Operand::read(physical(stack_pointer, 1)),
            Operand::immediate(offset),
        ];
        let instruction = self.create(name, [registers, address[0], address[1], address[2], READS_EXEC]);
        self.function.with_memory(instruction, MemoryOperand::spill(direction, slot, offset, 4 * u32::from(run.len)))
    }

    /// The opcode that does what `opcode` does, with the operands that select its form in `file`.
    fn form(&mut self, opcode: Opcode, file: FileId) -> Opcode {
        if file != FileId::AGPR {
            return opcode;
        }
        *self
            .agpr_forms
            .entry(opcode)
            .or_insert_with(|| self.function.intern_opcode(agpr_form(self.function.opcode_name(opcode))))
    }

    /// The block's special registers stay listed, and so do the entry's arguments, used or not.
    fn list_live_ins(&self, block: Block, live: &[(Block, Run)], list: &mut Vec<LiveIn>) {
        let is_entry = block == Block::ENTRY;
        list.extend(self.function.live_ins(block).iter().filter(|listed| is_entry || reg(listed.register).is_none()));
        let arguments = if is_entry { list.len() } else { 0 };
        let mask_len = self.facts.files().target.wave_size as u16 / 32;
        for &(_, Run { mut first, len: mut left }) in live {
            while left > 0 {
                // LLVM looks a saved lane mask up by its exact name, so scalars are listed at that size.
                let len = match first.file {
                    FileId::SGPR | FileId::VCC if first.index.is_multiple_of(mask_len) => mask_len.min(left),
                    FileId::VGPR | FileId::AGPR if !is_entry => longest_tuple(left),
                    _ => 1,
                };
                let register = physical(first, len as u8);
                if !list[..arguments].iter().any(|listed| covers(listed.register, register)) {
                    list.push(register.into());
                }
                (first, left) = (first.plus(len), left - len);
            }
        }
    }
}

fn covers(outer: PhysReg, inner: PhysReg) -> bool {
    let end = |register: PhysReg| register.first + u16::from(register.count);
    outer.bank == inner.bank && outer.bank != Bank::Other && outer.first <= inner.first && end(inner) <= end(outer)
}
