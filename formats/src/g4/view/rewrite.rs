//! Applies an allocation: registers for the operands, and instructions for the edits.
//!
//! Every inserted instruction is NoMask and works on whole registers, so it keeps the bytes of lanes that
//! wait. None touches the accumulator or sets a flag on the side.

use super::tables::{Needs, Tables};
use crate::g4::kernel::{Base, GRF_BYTES, Instruction, Kernel, Mode, Operand, Region, Use, unit_bytes};
use crate::g4::message::ScratchBlock;
use crate::g4::opcode::{FILL_NOTE, Kind, RECOMPUTED_NOTE, SPILL_NOTE, Type};
use gpu_flow::{Block, EntityRef, Inst};
use gpu_regalloc::output::{Edit, Place, Point, Slot};
use gpu_regalloc::{Allocation, Reg, Rewrite, files::Run, function::Role};
use gpu_targets::{DG2, FileId};

/// Where a variable has been seen to lie.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Seen {
    Nowhere,
    At(u16),
    InSeveralPlaces,
}

/// A byte of a register file.
type Byte = (FileId, u32);

fn byte_of(reg: Reg) -> Byte {
    (reg.file, u32::from(reg.index) * unit_bytes(reg.file))
}

pub(super) struct Rewriter<'v, 't> {
    kernel: &'v mut Kernel<'t>,
    tables: &'v Tables,
    seen: Vec<Seen>,
    /// They join the kernel's instructions in [`Rewrite::finish`].
    inserted: Vec<(Point, Instruction<'t>)>,
    removed: Vec<Inst>,
    /// The operands that each copy had, to name them if it is removed.
    copies: Vec<(Inst, [(Base, u32); 2])>,
}

impl<'v, 't> Rewriter<'v, 't> {
    pub fn new(kernel: &'v mut Kernel<'t>, tables: &'v Tables) -> Self {
        let seen = tables.needs.iter().map(|needs| needs.home.map_or(Seen::Nowhere, Seen::At)).collect();
        let inserted =
            vec![(Point { block: Block::ENTRY, before: Inst::new(0) }, kernel.begin_allocation(tables.grfs))];
        Self { kernel, tables, seen, inserted, removed: Vec::new(), copies: Vec::new() }
    }

    fn push(&mut self, point: Point, like: Instruction<'t>, operands: &[Operand]) {
        let (first_operand, num_operands) = (self.kernel.operands.len() as u32, operands.len() as u8);
        self.kernel.operands.extend_from_slice(operands);
        self.inserted.push((point, Instruction { first_operand, num_operands, ..like }));
    }

    fn unmasked(&self, point: Point, kind: Kind, mnemonic: &'t str, lanes: u32, comment: &'t str) -> Instruction<'t> {
        let line = self.kernel.line_of(point.before);
        Instruction::unmasked(kind, mnemonic, lanes, comment, line)
    }

    /// Copies `bytes` with as few moves as alignment allows. A flag register moves one element at a time.
    fn copy(&mut self, point: Point, mut to: Byte, mut from: Byte, mut bytes: u32, comment: &'t str) {
        while bytes > 0 {
            let is_aligned = (to.1 | from.1 | bytes).is_multiple_of(4);
            let has_file = |file| to.0 == file || from.0 == file;
            let element = if is_aligned && !has_file(FileId::ADDRESS) { Type::DWORD } else { Type::WORD };
            let most = match (has_file(FileId::FLAG), has_file(FileId::ADDRESS)) {
                (true, _) => element.bytes(),
                (_, true) => 1 << (to.1 | from.1 | GRF_BYTES).trailing_zeros(),
                _ => 2 * GRF_BYTES,
            };
            let moved = most.min(1 << bytes.ilog2());
            let lanes = moved / element.bytes();
            let region = Region::Rows((lanes > 1).into(), 1, 0);
            let operands = [
                Operand::new(Use::Destination, Base::Register(to.0), to.1, Region::Stride(1), Some(element)),
                Operand::new(Use::Source, Base::Register(from.0), from.1, region, Some(element)),
            ];
            self.push(point, self.unmasked(point, Kind::Move, "mov", lanes, comment), &operands);
            (to.1, from.1, bytes) = (to.1 + moved, from.1 + moved, bytes - moved);
        }
    }

    fn transfer(&mut self, point: Point, run: Run, slot: Slot, writes: bool) {
        let (registers, bytes) = (byte_of(run.first), u32::from(run.len) * unit_bytes(run.first.file));
        let slot = match slot {
            Slot::Scratch(slot) => slot,
            Slot::Hosted { host, position } => {
                let words = (host.file, byte_of(host).1 + 2 * u32::from(position));
                return match writes {
                    true => self.copy(point, words, registers, bytes, SPILL_NOTE),
                    false => self.copy(point, registers, words, bytes, FILL_NOTE),
                };
            }
        };
        let block = ScratchBlock { writes, slot, registers: run.len.into() };
        let (data, registers) = (registers.1, run.len as u8);
        let general = |usage, byte| Operand::new(usage, Base::Register(FileId::GRF), byte, Region::Absent, None);
        let number =
            |bits| Operand::new(Use::Descriptor, Base::Immediate([bits, 0]), 0, Region::Absent, Some(Type::DWORD));
        let header = general(Use::Payload { registers: 1 }, self.tables.thread_header());
        let descriptor = number(block.descriptor());
        if writes {
            let null = Operand::new(Use::Result { registers: 0 }, Base::Null, 0, Region::Absent, Some(Type::DWORD));
            let payload = general(Use::Payload { registers }, data);
            let inst = self.unmasked(point, Kind::Send, "sends.dc0", if registers == 1 { 8 } else { 16 }, "");
            self.push(point, inst, &[null, header, payload, number(block.extended_descriptor()), descriptor]);
        } else {
            let result = general(Use::Result { registers }, data);
            let result = Operand { region: Region::Stride(1), element: Some(Type::DWORD), ..result };
            self.push(point, self.unmasked(point, Kind::Send, "send.dc0", 16, ""), &[result, header, descriptor]);
        }
    }
}

/// Puts `operand` where its variable starts at the byte `home` of `file`.
#[inline]
fn place(operand: &mut Operand, file: FileId, home: u32) {
    match &mut operand.mode {
        Mode::Address { home: address } => *address = Some(home as u16),
        _ => (operand.base, operand.offset) = (Base::Register(file), home.wrapping_add(operand.offset)),
    }
}

impl Rewrite for Rewriter<'_, '_> {
    #[inline]
    fn assign(&mut self, inst: Inst, places: &[Place]) {
        let (tables, original) = (self.tables, &self.kernel.insts[inst.index()]);
        let operands = &mut self.kernel.operands[original.first_operand as usize..][..original.num_operands.into()];
        let role = tables.infos[inst.index()].role;
        if role == Role::Copy {
            self.copies.push((inst, [0, 1].map(|position| (operands[position].base, operands[position].offset))));
        }
        for (binding, at) in tables.bindings[tables.operand_range(inst.index())].iter().zip(places) {
            let Some(operand) = operands.get_mut(usize::from(binding.position)) else { continue };
            // The registers before the operand's first may lie elsewhere, so this may be below zero.
            let (file, byte) = byte_of(at.reg);
            let home = (byte + u32::from(at.byte)).wrapping_sub(u32::from(binding.first) * unit_bytes(file));
            // The places of an instruction that is removed mean nothing.
            if let (Base::Variable(variable), Role::Plain | Role::Terminator) = (operand.base, role) {
                let (seen, here) = (&mut self.seen[variable as usize], Seen::At(home as u16));
                *seen = if *seen == Seen::Nowhere || *seen == here { here } else { Seen::InSeveralPlaces };
            }
            place(operand, file, home);
        }
    }

    fn insert(&mut self, point: Point, edit: Edit) {
        match edit {
            Edit::Move { to, from } => {
                self.copy(point, byte_of(to), byte_of(from.first), u32::from(from.len) * unit_bytes(to.file), " move");
            }
            Edit::Store { to, from } => self.transfer(point, from, to, true),
            Edit::Load { to, from } => self.transfer(point, to, from, false),
            Edit::Recompute { to, inst } => {
                let original = self.kernel.insts[inst.index()];
                let mut operands = [0, 1].map(|index| self.kernel.operands_of(&original)[index]);
                let (file, byte) = byte_of(to.first);
                (operands[0].base, operands[0].offset) = (Base::Register(file), byte);
                self.push(point, Instruction { comment: RECOMPUTED_NOTE, ..original }, &operands);
            }
            // dg2 has no exchange, so none is asked for, and G4 has no verifier that minds undefined registers.
            Edit::Swap(..) | Edit::Undefined(_) => {}
        }
    }

    fn remove(&mut self, inst: Inst) {
        self.removed.push(inst);
    }

    fn finish(&mut self, _: &Allocation) {
        let Kernel { insts, blocks, operands, variables, .. } = &mut *self.kernel;
        for inst in self.tables.settled.iter().map(|inst| &insts[inst.index()]) {
            for operand in &mut operands[inst.first_operand as usize..][..inst.num_operands.into()] {
                if let Base::Variable(variable) = operand.base
                    && let Needs { file, home: Some(home), .. } = self.tables.needs[variable as usize]
                {
                    place(operand, file, home.into());
                }
            }
        }
        // A removed copy stays as a note, and a removed constant goes.
        let mut dropped = Vec::new();
        for &inst in &self.removed {
            match self.copies.binary_search_by_key(&inst, |&(copy, _)| copy) {
                Ok(index) => {
                    let copy = &mut insts[inst.index()];
                    copy.kind = Kind::Coalesced;
                    for (operand, named) in operands[copy.first_operand as usize..].iter_mut().zip(self.copies[index].1)
                    {
                        (operand.base, operand.offset) = named;
                    }
                }
                Err(_) => dropped.push(inst.index()),
            }
        }
        let kept = |position: usize| position - dropped.partition_point(|&dropped| dropped < position);
        let inserted_before = |block: usize| self.inserted.partition_point(|(point, _)| point.block.index() < block);
        for (index, block) in blocks.iter_mut().enumerate() {
            block.insts =
                kept(block.insts.start) + inserted_before(index)..kept(block.insts.end) + inserted_before(index + 1);
        }
        for (count, &position) in dropped.iter().enumerate() {
            let end = dropped.get(count + 1).copied().unwrap_or(insts.len());
            insts.copy_within(position + 1..end, position - count);
        }
        insts.truncate(insts.len() - dropped.len());

        // From the back, each run of instructions moves once, past all that is inserted before it.
        let mut end = insts.len();
        insts.extend(self.inserted.iter().map(|&(_, inst)| inst));
        for (count, &(point, inst)) in self.inserted.iter().enumerate().rev() {
            let position = kept(point.before.index());
            insts.copy_within(position..end, position + count + 1);
            (insts[position + count], end) = (inst, position);
        }

        for (variable, seen) in variables.iter_mut().zip(&self.seen) {
            let size = u32::from(DG2.registers.file(variable.file).count) * unit_bytes(variable.file);
            variable.home =
                if let &Seen::At(home) = seen { Some(home.into()).filter(|&home| home < size) } else { None };
        }
    }
}
