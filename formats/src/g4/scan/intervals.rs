//! From where to where each variable keeps its registers.
//!
//! An instruction has two positions: it reads at the even one and writes at the odd one.

use std::ops::Range;

use gpu_targets::FileId;

use crate::g4::kernel::{
    Base, END_OF_THREAD_REGISTERS, Exit, GRF_BYTES, Instruction, Kernel, Operand, Reach, Use, unit_shift,
};
use crate::g4::opcode::Kind;

/// Stands for no variable and no block.
const NONE: u32 = u32::MAX;

/// The most registers that the scan gives one variable.
const MAX_REGISTERS: u32 = 64;

/// A variable's stretch of positions, and what its operands ask of its place.
#[derive(Clone, Copy, Debug)]
pub(super) struct Interval {
    /// [`NONE`] until it is mentioned.
    pub start: u32,
    pub end: u32,
    /// A variable that is placed before it, and that a three-source instruction reads together with it.
    pub partner: u32,
    /// The block of all its mentions, or [`NONE`] if it may hold a value at the start of a block.
    block: u32,
    /// How many of its first bytes that block has written so far.
    written: u16,
    /// The byte of its file at which it lies.
    pub home: u16,
    pub file: FileId,
    /// In bytes. With a register's worth or more, it shares no register.
    pub align: u8,
    /// Whether its first write was under the mask.
    is_masked: bool,
    /// The thread's last message reads it.
    pub ends_thread: bool,
}

/// The intervals of a kernel.
pub(super) struct Intervals {
    pub variables: Vec<Interval>,
    /// The variables that need a place, by their starts.
    pub order: Vec<u32>,
    /// For each general register, the position after the last at which it holds an input.
    pub inputs_end: Vec<u32>,
}

impl Intervals {
    /// `None` if `kernel` has something that the scan does not handle, or that is wrong.
    pub fn of(kernel: &Kernel, grfs: u16) -> Option<Self> {
        let unmentioned = Interval {
            start: NONE,
            end: 0,
            partner: NONE,
            block: NONE,
            written: 0,
            home: 0,
            file: FileId::GRF,
            align: 1,
            is_masked: false,
            ends_thread: false,
        };
        let mut intervals = Self {
            variables: vec![unmentioned; kernel.variables.len()],
            order: Vec::with_capacity(kernel.insts.len()),
            inputs_end: vec![0; (grfs - END_OF_THREAD_REGISTERS).into()],
        };
        intervals.variables[Kernel::THREAD_HEADER as usize].home = (grfs - 1) * GRF_BYTES as u16;

        // The stretches that the thread may run more than once. Loops that overlap make one.
        let mut loops: Vec<Range<u32>> = Vec::new();
        for (block, insts) in kernel.blocks.iter().map(|block| block.insts.clone()).enumerate() {
            for (inst, index) in kernel.insts[insts.clone()].iter().zip(insts.start as u32..) {
                intervals.instruction(kernel, inst, 2 * index, block as u32)?;
            }
            if let Exit::Backward { target, .. } | Exit::Jump { target, .. } = kernel.exit(block)
                && target <= block
            {
                let mut start = 2 * kernel.blocks[target].insts.start as u32;
                while let Some(inner) = loops.pop_if(|inner| inner.end > start) {
                    start = start.min(inner.start);
                }
                loops.push(start..2 * insts.end as u32);
            }
        }
        if !loops.is_empty() {
            intervals.extend_over(&loops);
        }
        Some(intervals)
    }

    #[inline]
    fn instruction(&mut self, kernel: &Kernel, inst: &Instruction, position: u32, block: u32) -> Option<()> {
        match inst.kind {
            Kind::Matrix | Kind::Call | Kind::Return | Kind::Coalesced => return None,
            Kind::Send if kernel.scratch_block(inst).is_some() => return None,
            _ => {}
        }
        let operands = kernel.operands_of(inst);
        let mut uses_accumulator = inst.kind == Kind::Accumulating;
        // The reads come last among the operands, and happen first.
        for operand in operands.iter().rev() {
            match operand.base {
                Base::Variable(Kernel::THREAD_HEADER) if !inst.ends_thread && !operand.is_written() => {}
                Base::Variable(Kernel::THREAD_HEADER) => return None,
                Base::Variable(variable) => self.mention(kernel, inst, operand, variable, (position, block))?,
                Base::Register(file) => self.input(inst, operand, (file, 0), position)?,
                base => uses_accumulator |= base.is_accumulator(),
            }
        }
        match operands {
            [Operand { base: Base::Variable(result), .. }, ..] if uses_accumulator => {
                let result = &mut self.variables[*result as usize];
                result.align = result.align.max(GRF_BYTES as u8);
            }
            [.., first, second, third] if first.usage == Use::Source => self.part_banks([first, second, third]),
            _ => {}
        }
        Some(())
    }

    #[inline]
    fn mention(
        &mut self,
        kernel: &Kernel,
        inst: &Instruction,
        operand: &Operand,
        variable: u32,
        (position, block): (u32, u32),
    ) -> Option<()> {
        let (interval, is_written) = (&mut self.variables[variable as usize], operand.is_written());
        if interval.start == NONE {
            let declared = &kernel.variables[variable as usize];
            if let Some(home) = declared.home {
                (interval.file, interval.home) = (declared.file, home as u16);
                return self.input(inst, operand, (declared.file, home), position);
            }
            if declared.file == FileId::ADDRESS || declared.extent > MAX_REGISTERS * GRF_BYTES {
                return None;
            }
            // A general result lies apart from the sources, so that no rule about overlaps applies.
            interval.start = position + u32::from(is_written && declared.file == FileId::FLAG);
            (interval.file, interval.align) = (declared.file, declared.align as u8);
            (interval.block, interval.is_masked) = (block, inst.is_masked());
            self.order.push(variable);
        }
        interval.end = position + u32::from(is_written);

        let needed = match operand.usage {
            Use::Payload { .. } | Use::Result { .. } => GRF_BYTES,
            _ => operand.element_bytes(),
        };
        interval.align = interval.align.max(needed as u8);
        interval.ends_thread |= inst.ends_thread;

        if interval.block == block {
            let (Reach { first, len, spare }, shift) = (operand.reach, unit_shift(interval.file) - 3);
            let (start, end) = (first << shift, (first + u16::from(len)) << shift);
            let solid_end = end.saturating_sub(spare.into());
            let is_local = match is_written {
                // A masked write leaves the other lanes what a write without the mask gave them on the last trip.
                true => inst.is_masked() == interval.is_masked,
                false if spare == Reach::SCATTERED => end <= interval.written,
                false => solid_end.max(1) <= interval.written,
            };
            if is_written && spare != Reach::SCATTERED && start <= interval.written && inst.always_writes() {
                interval.written = interval.written.max(solid_end);
            }
            if is_local {
                return Some(());
            }
        }
        interval.block = NONE;
        Some(())
    }

    /// Notes an operand whose registers are settled, in a variable that starts at the byte `home` of `file`.
    fn input(
        &mut self,
        inst: &Instruction,
        operand: &Operand,
        (file, home): (FileId, u32),
        position: u32,
    ) -> Option<()> {
        let footprint = operand.footprint(inst).filter(|_| file == FileId::GRF && !inst.ends_thread)?;
        let [first, last] = [footprint.start, footprint.end() - 1].map(|bit| ((home + bit / 8) / GRF_BYTES) as usize);
        self.inputs_end.get_mut(first..=last)?.fill(position + 2);
        Some(())
    }

    /// Three sources from one bank cost a cycle, so it is enough to part two of them.
    fn part_banks(&mut self, sources: [&Operand; 3]) {
        let has_bank = |source: &Operand| match source.base {
            Base::Variable(variable) if self.variables[variable as usize].align >= GRF_BYTES as u8 => {
                Some((self.variables[variable as usize].start, variable)).filter(|&(start, _)| start != NONE)
            }
            _ => None,
        };
        let [a, b, c] = sources.map(has_bank);
        let Some((_, latest)) = a.max(b).max(c) else { return };
        let partner = [c, b, a].into_iter().flatten().find(|&(_, other)| other != latest);
        let latest = &mut self.variables[latest as usize];
        latest.partner = partner.filter(|_| latest.partner == NONE).map_or(latest.partner, |(_, partner)| partner);
    }

    /// Makes each interval that may hold a value from one trip to the next last through the whole of `loops`.
    fn extend_over(&mut self, loops: &[Range<u32>]) {
        let around = |position: u32| {
            loops.get(loops.partition_point(|stretch| stretch.end <= position)).filter(|it| it.start <= position)
        };
        for &variable in &self.order {
            let interval = &mut self.variables[variable as usize];
            if interval.block == NONE {
                interval.start = around(interval.start).map_or(interval.start, |stretch| stretch.start);
                interval.end = around(interval.end).map_or(interval.end, |stretch| stretch.end - 1);
            }
        }
        for end in self.inputs_end.iter_mut().filter(|end| **end > 0) {
            *end = around(*end - 1).map_or(*end, |stretch| stretch.end);
        }
        self.order.sort_by_key(|&variable| self.variables[variable as usize].start);
    }
}
