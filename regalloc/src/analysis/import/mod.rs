//! Reads a function through its trait, once, into one [`Program`] for each register group.

mod known;
mod operands;
mod params;
mod values;

use self::known::Known;
use super::edges::Edges;
use super::layout::{Gap, Layout};
use crate::collections::table::refill;
use crate::consistency;
use crate::error::{Error, Obstacle};
use crate::files::{Files, Reg, RegSet};
use crate::function::{Function, Operand, Role, Shape, Subject, Value};
use crate::ir::program::{Op, OpKind, Origin, Program, RefFlags, Var};
use crate::ir::space::Space;
use cranelift_entity::packed_option::PackedOption;
use gpu_flow::{Block, EntityRef, Inst};
use gpu_targets::{FileCounts, FileId, Lanes, MAX_FILES, Target};
use std::ops::Range;

/// Where the operands of one block lie among those imported.
#[derive(Clone, Debug, Default)]
pub struct BlockOperands {
    pub insts: Range<usize>,
    pub operands: Range<usize>,
}

#[derive(Debug, Default)]
pub struct Import {
    pub num_operands: u32,
    /// The places of the fixed operands. For each other operand that does not start its variable, its place if the
    /// variable started at register 0 of file 0.
    pub offsets: Vec<(Origin, Reg)>,
    /// For each instruction, its first operand.
    pub first_operands: Vec<u32>,
    pub blocks: Vec<BlockOperands>,
    /// The operands that name the same value as an earlier one of their instruction, each with that one.
    pub ties: Vec<(Origin, Origin)>,
    pub copies: Vec<Inst>,
    /// The block parameters of each group.
    pub edges: [Edges; MAX_FILES],
    /// Whether any operand reads the lanes that are switched off.
    pub reads_inactive_lanes: bool,
    /// The instructions that write the lanes that are switched off.
    pub inactive_lane_writers: Vec<Inst>,
    stray_pins: Vec<(Value, Reg)>,
    /// For each file, one past the highest register that a fixed operand names.
    pub fixed_counts: FileCounts,
    values: Vec<Known>,
    /// For each file, its registers up to the highest that an operand names.
    fixed: [Vec<Known>; MAX_FILES],
    clobber_sets: Vec<RegSet>,
    group_of_file: [Option<u8>; MAX_FILES],
    file_sizes: FileCounts,
    /// Whether an operand of the current instruction is an early clobber, or may overlap sources only exactly.
    has_early_clobber: bool,
}

/// One group while its program is being filled.
pub struct Sink<'a> {
    space: &'a Space,
    program: &'a mut Program,
    /// Whether the group's moves and spills touch active lanes only.
    is_masked: bool,
    /// The bits that must be clear in the number of the first register, for a pair and for a tuple of any length.
    alignment_bits: [u16; 2],
    /// Where the references of the current instruction start.
    first_ref: u32,
    /// The first gap that lies after the group's latest op.
    unused_gap: Inst,
}

impl<'a> Sink<'a> {
    pub fn new(target: &Target, space: &'a Space, program: &'a mut Program) -> Self {
        let alignments = [2, u8::MAX].map(|len| target.tuple_alignment(space.group.main, len));
        let alignment_bits = alignments.map(|align| if align.is_power_of_two() { align - 1 } else { u16::MAX });
        let is_masked = space.group.lanes == Lanes::Private;
        Self { space, program, is_masked, alignment_bits, first_ref: 0, unused_gap: Inst::new(0) }
    }

    /// The last of the `open` gaps that the group may use, if that lies after its latest op.
    #[inline]
    fn gap(&self, open: OpenGaps) -> PackedOption<Inst> {
        let end = if self.is_masked { open.masked } else { open.unmasked };
        (end > self.unused_gap.as_u32()).then(|| Inst::new(end as usize - 1)).into()
    }

    /// Ends the op of `inst`, which has the references since the op before.
    #[inline]
    fn push(&mut self, kind: OpKind, inst: Inst, clobbers: u8, open: OpenGaps) {
        self.first_ref = self.program.refs.len() as u32;
        self.program.ops.push(Op { kind, inst, gap: self.gap(open), clobbers, refs_end: self.first_ref });
        self.unused_gap = Inst::new(inst.index() + 1);
    }
}

/// One past the latest gap of the block that is open to unmasked and to masked code, or 0 if there is none.
#[derive(Clone, Copy, Default)]
struct OpenGaps {
    unmasked: u32,
    masked: u32,
}

impl OpenGaps {
    /// Passes the `gap` before `inst`.
    #[inline]
    fn pass(&mut self, inst: Inst, gap: Gap) {
        self.unmasked = if gap.unmasked { inst.as_u32() + 1 } else { self.unmasked };
        self.masked = if gap.masked { inst.as_u32() + 1 } else { self.masked };
    }
}

impl Import {
    pub fn run(
        &mut self,
        function: &impl Function,
        files: &Files,
        layout: &Layout,
        groups: &mut [Sink],
    ) -> Result<(), Error> {
        self.reset(function, files);
        if !layout.parks.is_empty() {
            consistency::check_parking(function, files.target).map_err(|(inst, cause)| Error::invalid(inst, cause))?;
        }
        for Sink { space, program, .. } in groups.iter_mut() {
            program.reset(function.num_blocks());
            // Growing would copy, but room that is never used still costs page faults. These sizes suit most functions.
            let ops = function.num_insts() * if space.group.lanes == Lanes::Uniform { 3 } else { 5 } / 5;
            gpu_flow::make_room(&mut program.ops, ops + 2 * function.num_blocks());
            gpu_flow::make_room(&mut program.refs, ops * 9 / 4);
            program.vars.reserve(ops * 3 / 4);
        }
        for block in layout.blocks() {
            self.block(function, files.target, layout, block, groups)?;
        }
        consistency::check_params(function, files.target).map_err(|(inst, cause)| Error::invalid(inst, cause))?;
        for block in layout.blocks().filter(|&block| !function.block_params(block).is_empty()) {
            let read = self.params(function, layout, block, groups);
            read.map_err(|cause| Error::invalid(function.block_insts(block).start, cause))?;
        }
        self.stray_pins
            .first()
            .map_or(Ok(()), |&(value, reg)| Err(Error::Pin { value, reg, obstacle: Obstacle::Class }))
    }

    pub fn has_params(&self) -> bool {
        self.edges.iter().any(|edges| !edges.params.is_empty())
    }

    /// The group and the variable that `value` was imported as.
    #[inline]
    pub fn var_of(&self, value: Value) -> Option<(usize, Var)> {
        let known = self.values.get(value.index()).filter(|known| known.is_declared())?;
        Some((known.group.into(), known.var))
    }

    /// Records that the variables of the operands `shifts` now start so many units into others, and that more operands
    /// are tied.
    pub fn rebase(&mut self, shifts: &[(Origin, u8)], ties: &[(Origin, Origin)]) {
        let mut by_operand = vec![0; if shifts.is_empty() { 0 } else { self.num_operands as usize }];
        shifts.iter().for_each(|&(origin, shift)| by_operand[origin.index()] = shift);
        for &(operand, origin) in self.ties.iter().filter(|_| !shifts.is_empty()) {
            by_operand[operand.index()] = by_operand[origin.index()];
        }
        let shifted = by_operand.into_iter().enumerate().filter(|&(_, shift)| shift != 0);
        self.offsets.extend(shifted.map(|(operand, shift)| (Origin::new(operand), Reg::new(FileId(0), shift.into()))));
        self.ties.extend(ties);
        self.ties.sort_by_key(|&(operand, _)| operand.index());
    }

    /// The operands of `inst` that are behind `origin`, by their numbers in the instruction.
    pub fn operands_behind(&self, inst: Inst, origin: Origin) -> impl Iterator<Item = usize> {
        let later = &self.ties[self.ties.partition_point(|tie| tie.0 < origin)..];
        // The instruction's own ties come first, and no instruction has more than this.
        let tied = later.iter().take(u8::MAX.into()).filter(move |tie| tie.1 == origin).map(|tie| tie.0);
        let first = self.first_operands[inst.index()] as usize;
        std::iter::once(origin).chain(tied).map(move |operand| operand.index() - first)
    }

    fn reset(&mut self, function: &impl Function, files: &Files) {
        let registers = &files.target.registers;
        self.offsets.clear();
        gpu_flow::make_room(&mut self.offsets, function.num_insts());
        refill(&mut self.first_operands, function.num_insts(), 0);
        refill(&mut self.blocks, function.num_blocks(), BlockOperands::default());
        self.ties.clear();
        self.stray_pins.clear();
        self.copies.clear();
        self.edges = Default::default();
        self.inactive_lane_writers.clear();
        refill(&mut self.values, function.num_values(), Known::UNDECLARED);
        self.fixed.iter_mut().for_each(Vec::clear);
        self.clobber_sets.clear();
        (self.num_operands, self.reads_inactive_lanes, self.fixed_counts) = Default::default();
        (self.file_sizes, self.has_early_clobber) = (registers.counts(), false);
        self.group_of_file =
            std::array::from_fn(|index| registers.group_index(FileId(index as u8)).map(|group| group as u8));
    }

    #[inline(never)]
    fn block(
        &mut self,
        function: &impl Function,
        target: &Target,
        layout: &Layout,
        block: Block,
        groups: &mut [Sink],
    ) -> Result<(), Error> {
        let (insts, first_operand) = (function.block_insts(block), self.num_operands as usize);
        for group in groups.iter_mut() {
            group.program.push(block, Op::new(OpKind::Entry, insts.start, None.into()));
            group.unused_gap = insts.start;
        }
        let has_packed = groups.iter().any(|group| group.space.group.lanes == Lanes::Packed);
        let (gaps, mut open) = (layout.gaps(block, insts), OpenGaps::default());
        for ((inst, &gap), info) in insts.iter().zip(gaps).zip(&layout.infos[insts.indices()]) {
            open.pass(inst, gap);
            self.first_operands[inst.index()] = self.num_operands;
            for operand in function.operands(inst) {
                self.operand(function, target, inst, operand, groups).map_err(|cause| Error::invalid(inst, cause))?;
            }
            if info.holds_sources | info.writes_late {
                groups.iter_mut().for_each(|group| group.flag_in_flight(info));
            }
            let is_plain = matches!(info.role, Role::Plain | Role::Terminator);
            let is_special = !is_plain | self.has_early_clobber | has_packed | gap.whole_wave | gap.bypassed;
            if is_special || function.writes_inactive_lanes(inst) || function.clobbers(inst).is_some() {
                self.special_ops(function, target, inst, (gap, open), groups)?;
                continue;
            }
            for group in groups.iter_mut().filter(|group| group.program.refs.len() != group.first_ref as usize) {
                group.push(OpKind::Plain, inst, 0, open);
            }
        }
        open.pass(insts.end, gaps[insts.len()]);
        for group in groups.iter_mut() {
            group.program.push(block, Op::new(OpKind::Exit, insts.end, group.gap(open)));
        }
        self.blocks[block.index()] =
            BlockOperands { insts: insts.indices(), operands: first_operand..self.num_operands as usize };
        Ok(())
    }

    /// Ends the ops of an instruction that has a role or clobbers, or whose references need more flags.
    #[inline(never)]
    fn special_ops(
        &mut self,
        function: &impl Function,
        target: &Target,
        inst: Inst,
        (gap, open): (Gap, OpenGaps),
        groups: &mut [Sink],
    ) -> Result<(), Error> {
        let (info, has_early) = (function.info(inst), std::mem::take(&mut self.has_early_clobber));
        consistency::check_role(function, target, inst, &info).map_err(|cause| Error::invalid(inst, cause))?;
        let is_value = |operand: Operand| matches!(operand.subject, Subject::Value { .. });
        let kind = match info.role {
            Role::Constant if !gap.whole_wave && function.operands(inst).any(is_value) => OpKind::Constant,
            Role::Plain | Role::Terminator | Role::Constant => OpKind::Plain,
            Role::KeepAlive => OpKind::KeepAlive,
            Role::Undefined => OpKind::Undefined,
            Role::Copy if changes_width(function, inst) => OpKind::Plain,
            Role::Copy => {
                self.copies.push(inst);
                OpKind::Copy
            }
        };
        let clobbers = function.clobbers(inst).map_or(Ok(0), |set| self.clobber_index(inst, set, groups))?;
        for group in groups {
            let (mut kind, Program { refs, vars, .. }) = (kind, &mut *group.program);
            let refs = &mut refs[group.first_ref as usize..];
            if refs.is_empty() && clobbers == 0 {
                continue;
            }
            if has_early || group.space.group.lanes == Lanes::Packed {
                // Even a source that holds nothing must then keep clear of the other operands.
                refs.iter_mut().for_each(|r| r.flags.add_if(RefFlags::EARLY, r.writes == 0 || r.reads != 0));
            }
            if group.is_masked && function.writes_inactive_lanes(inst) {
                refs.iter_mut().for_each(|r| r.flags.add_if(RefFlags::ALL_LANES, true));
                self.inactive_lane_writers.push(inst);
                // Neither a move nor a rematerialisation would do the same.
                kind = OpKind::Plain;
            }
            if group.is_masked && gap.whole_wave {
                refs.iter().for_each(|r| vars[r.var].whole_wave |= r.writes != 0);
            } else if group.is_masked && gap.bypassed {
                refs.iter_mut().for_each(|r| r.keep(r.writes));
                kind = kind.when_partial();
            }
            group.push(kind, inst, clobbers, open);
        }
        Ok(())
    }

    fn clobber_index(&mut self, inst: Inst, set: &RegSet, groups: &mut [Sink]) -> Result<u8, Error> {
        let index = self.clobber_sets.iter().position(|known| known == set).unwrap_or_else(|| {
            groups.iter_mut().for_each(|group| group.program.clobbers.push(group.space.bits(set)));
            self.clobber_sets.push(set.clone());
            self.clobber_sets.len() - 1
        });
        u8::try_from(index + 1)
            .map_err(|_| Error::invalid(inst, "the function has more than 255 different clobber sets"))
    }

    #[inline]
    fn group_of(&self, file: FileId) -> Option<u8> {
        *self.group_of_file.get(file.index())?
    }
}

/// Whether the copy `inst` goes between a piece of a register and something wider. It is then more than a move.
fn changes_width(function: &impl Function, inst: Inst) -> bool {
    let mut pieces = function.operands(inst).map(|operand| match operand.subject {
        Subject::Value { value, .. } if let Shape::Piece { bytes, .. } = function.value(value).shape => Some(bytes),
        _ => None,
    });
    pieces.next() != pieces.next()
}
