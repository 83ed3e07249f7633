//! A kernel as the register allocator sees it.
//!
//! Each variable is a value: flags in halves, addresses in elements, and general variables in registers
//! or as a piece of one. Inputs are fixed registers. r0 and r1 are never allocated, and the copy of r0,
//! which spill code needs at all times, has the last register to itself.

pub(super) mod blocks;
mod kills;
mod operands;
mod rewrite;

use super::Error;
use super::kernel::{GRF_BYTES, Kernel, unit_bytes};
use blocks::Graphs;
use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
use gpu_regalloc::function::{
    Apart, Class, Freedom, InstInfo, Operand, Preference, Shape, Subject, Unit, Value, ValueInfo,
};
use gpu_regalloc::{Allocation, Files, Function, Reg};
use gpu_targets::{DG2, FileId, Launch};

/// The registers at the end of the file, in one of which the thread's last message must lie.
pub(super) const END_OF_THREAD_REGISTERS: u16 = 16;
/// The registers at the start of the file that a preempted thread needs.
pub(super) const PREEMPTION_REGISTERS: u16 = 2;

/// Why a kernel cannot be shown to the allocator.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ViewError {
    /// The kernel is at fault.
    #[error(transparent)]
    Input(#[from] Error),
    /// A variable does not fit in the thread's registers.
    #[error(transparent)]
    NoRoom(Error),
}

/// What the operands of a variable ask of it.
#[derive(Clone, Copy, Debug)]
struct Needs {
    /// In bytes.
    align: u8,
    is_whole: bool,
    is_stationary: bool,
    /// Its writes, counted up to 2.
    writes: u8,
    /// Its first register in the numbering of [`kills`], unless it has a fixed place.
    first_unit: u32,
    /// The byte at which it lies from the start.
    home: Option<u32>,
}

/// The operand of the kernel that an operand of the view stands for.
#[derive(Clone, Copy, Debug)]
struct Binding {
    /// Its index among the operands of its instruction, or [`Binding::NONE`].
    index: u8,
    /// The register of the variable at which the view's operand starts.
    first: u8,
}

impl Binding {
    const NONE: Self = Self { index: u8::MAX, first: 0 };
}

/// A [`Kernel`] as a [`Function`].
#[derive(Debug)]
pub struct View<'k, 't> {
    kernel: &'k Kernel<'t>,
    grfs: u16,
    /// Variables that are too large to be values lie from here to the registers of the last message.
    large_from: u16,
    graphs: Graphs,
    needs: Vec<Needs>,
    operands: Vec<Operand>,
    bindings: Vec<Binding>,
    /// For each instruction, where its operands start; then their number.
    operand_starts: Vec<u32>,
    infos: Vec<InstInfo>,
    /// The instructions with three sources.
    ternary: Vec<Inst>,
}

impl<'k, 't> View<'k, 't> {
    /// Shows `kernel` for a thread with `grfs` general registers, 128 or 256.
    pub fn new(kernel: &'k Kernel<'t>, grfs: u16) -> Result<Self, ViewError> {
        if grfs != 128 && grfs != 256 {
            return Err(
                Error::at(kernel.line, format!("a dg2 thread has 128 or 256 general registers, not {grfs}")).into()
            );
        }
        let mut view = Self {
            kernel,
            grfs,
            large_from: grfs - END_OF_THREAD_REGISTERS,
            graphs: Graphs::of(kernel),
            needs: Vec::with_capacity(kernel.variables.len()),
            operands: Vec::with_capacity(kernel.operands.len()),
            bindings: Vec::with_capacity(kernel.operands.len()),
            operand_starts: Vec::with_capacity(kernel.insts.len() + 1),
            infos: Vec::with_capacity(kernel.insts.len()),
            ternary: Vec::new(),
        };
        let units = view.number_variables();
        view.describe_instructions(units)?;
        Ok(view)
    }

    /// Fills in [`Self::needs`], and returns how many registers the variables have together.
    fn number_variables(&mut self) -> u32 {
        let mut units = 0;
        for variable in &self.kernel.variables {
            let align = variable.align as u8;
            let home = variable.home;
            self.needs.push(Needs { align, is_whole: false, is_stationary: false, writes: 0, first_unit: units, home });
            units += variable.extent.div_ceil(unit_bytes(variable.file)).max(1);
        }
        self.needs[Kernel::THREAD_HEADER as usize].home = Some(self.thread_header());
        units
    }

    /// The byte at which the copy of r0 lies.
    fn thread_header(&self) -> u32 {
        u32::from(self.grfs - 1) * GRF_BYTES
    }

    /// The registers that the allocator may use.
    pub fn files(&self) -> Files<'static> {
        let mut files = Files::new(&DG2, &Launch::default());
        files.budget[FileId::GRF.index()] = self.grfs;
        files.max_waves = DG2.registers.waves(files.budget);
        let large = self.large_from..self.grfs - END_OF_THREAD_REGISTERS;
        let reserved = (0..PREEMPTION_REGISTERS).chain(large).chain([self.grfs - 1]);
        files.reserved.extend(reserved.map(|index| Reg::new(FileId::GRF, index)));
        files
    }

    /// The kernel with the registers and the edits of `allocation`, which was made for this view.
    pub fn allocated(&self, allocation: &Allocation) -> Kernel<'t> {
        let mut rewriter = rewrite::Rewriter::new(self);
        allocation.apply(&mut rewriter);
        rewriter.into_kernel()
    }

    /// The line of the text at which `inst` stands.
    pub fn line(&self, inst: Inst) -> u32 {
        self.kernel.insts.get(inst.index()).map_or(self.kernel.line, |inst| inst.line)
    }

    /// The name of the variable that `value` is.
    pub fn name(&self, value: Value) -> String {
        self.kernel.variable_name(value.as_u32())
    }

    #[inline]
    fn operand_range(&self, inst: usize) -> std::ops::Range<usize> {
        self.operand_starts[inst] as usize..self.operand_starts[inst + 1] as usize
    }
}

impl ControlFlow for View<'_, '_> {
    #[inline]
    fn num_blocks(&self) -> usize {
        self.graphs.thread.num_blocks()
    }

    #[inline]
    fn block_insts(&self, block: Block) -> InstRange {
        self.graphs.thread.block_insts(block)
    }

    #[inline]
    fn successors(&self, block: Block) -> &[Block] {
        self.graphs.thread.successors(block)
    }
}

impl Function for View<'_, '_> {
    fn num_values(&self) -> usize {
        self.needs.len()
    }

    fn value(&self, value: Value) -> ValueInfo {
        let (variable, needs) = (&self.kernel.variables[value.index()], &self.needs[value.index()]);
        let count = variable.extent.div_ceil(unit_bytes(variable.file)).max(1) as u8;
        let shape = match variable.file {
            FileId::GRF if variable.extent <= GRF_BYTES - 2 && !needs.is_whole && needs.align <= GRF_BYTES as u8 => {
                Shape::Piece { bytes: variable.extent.max(1).next_multiple_of(2) as u8, align: needs.align }
            }
            FileId::GRF => Shape::Registers { count, align: (needs.align / GRF_BYTES as u8).max(1) },
            _ => Shape::Registers { count, align: count.next_power_of_two() },
        };
        let freedom = if needs.is_stationary { Freedom::Stationary } else { Freedom::Free };
        ValueInfo { class: Class::File(variable.file), shape, hint: None, freedom }
    }

    #[inline]
    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        self.operands[self.operand_range(inst.index())].iter().copied()
    }

    #[inline]
    fn info(&self, inst: Inst) -> InstInfo {
        self.infos[inst.index()]
    }

    fn parks_at(&self, block: Block) -> Option<Block> {
        self.graphs.parks_at[block.index()]
    }

    #[inline]
    fn lane_successors(&self, block: Block) -> &[Block] {
        self.graphs.lane.successors(block)
    }

    /// Three sources from one bank cost a cycle, so it is enough to part two of them.
    fn preferences(&self, wishes: &mut Vec<Preference>) {
        for &inst in &self.ternary {
            let mut sources = self.operands(inst).filter_map(|operand| match operand.subject {
                Subject::Value { value, first } if !operand.access.writes() => {
                    let is_movable = matches!(
                        self.value(value),
                        ValueInfo { shape: Shape::Registers { .. }, class: Class::File(FileId::GRF), .. }
                    );
                    is_movable.then_some(Unit { value, offset: first })
                }
                _ => None,
            });
            if let Some(first) = sources.next()
                && let Some(second) = sources.filter(|second| second.value != first.value).last()
            {
                wishes.push(Preference { inst, units: [first, second], apart: Apart::Bank });
            }
        }
    }
}
