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
use super::kernel::{GRF_BYTES, Kernel, Variable, unit_shift};
use blocks::Graphs;
use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
use gpu_regalloc::function::{
    Access, Apart, Class, Freedom, InstInfo, Operand, Preference, Shape, Subject, Unit, Value, ValueInfo,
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

/// What becomes of variables whose address is taken. Either way each has one address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrays {
    /// Each stays at its address for as long as it lives.
    Resident,
    /// Each is at its address for every indirect access, and may be spilled in between. Addresses may
    /// overlap, so this fits more, at the price of moving whole arrays.
    Spillable,
}

/// A variable, and what its operands ask of it.
#[derive(Clone, Copy, Debug)]
struct Needs {
    file: FileId,
    /// How many registers of its file it takes, counted up to 255.
    units: u8,
    /// The bytes of its last register that are not its own.
    spare: u8,
    /// In bytes.
    align: u8,
    /// The byte at which it lies from the start.
    home: Option<u16>,
    /// The view has given it that place.
    is_reserved: bool,
    is_whole: bool,
    is_stationary: bool,
    /// Its writes, counted up to 2.
    writes: u8,
    /// The registers of it that something writes.
    written: u64,
    /// Whether its last write was under the mask.
    is_masked: bool,
    /// Some write leaves a part of a register as it was, so [`kills`] must look at it.
    is_pieced: bool,
    /// Its first register in the numbering of [`kills`].
    first_register: u32,
}

impl Needs {
    #[inline]
    fn of(variable: &Variable) -> Self {
        let (bytes, shift) = (variable.extent.max(1), unit_shift(variable.file) - 3);
        let units = ((bytes - 1) >> shift) + 1;
        Self {
            file: variable.file,
            units: units.min(u8::MAX.into()) as u8,
            spare: ((units << shift) - bytes) as u8,
            align: variable.align as u8,
            home: variable.home.map(|home| home as u16),
            is_reserved: false,
            is_whole: false,
            is_stationary: false,
            writes: 0,
            written: 0,
            is_masked: false,
            is_pieced: false,
            first_register: 0,
        }
    }

    /// Whether a general variable can share its register.
    #[inline]
    fn is_piece(&self) -> bool {
        self.units == 1 && self.spare >= 2 && !self.is_whole && self.align <= GRF_BYTES as u8
    }

    #[inline]
    fn note_write(&mut self, access: Access, is_masked: bool, registers: u64) {
        self.is_pieced |= access == Access::Modify || (self.written != 0 && self.is_masked != is_masked);
        (self.writes, self.is_masked) = ((self.writes + 1).min(2), is_masked);
        self.written |= registers;
    }
}

/// The operand of the kernel that an operand of the view stands for.
#[derive(Clone, Copy, Debug)]
struct Binding {
    /// Among the operands of its instruction.
    position: u8,
    /// The register of the variable at which the view's operand starts.
    first: u8,
}

impl Binding {
    const NONE: Self = Self { position: u8::MAX, first: 0 };
}

/// What the view has worked out about variables and instructions.
#[derive(Debug)]
struct Tables {
    grfs: u16,
    /// The registers from here to those of the last message are set aside, for variables that are too large to be
    /// values and for the scoreboard pass's dummy products.
    large_from: u16,
    needs: Vec<Needs>,
    operands: Vec<Operand>,
    bindings: Vec<Binding>,
    /// For each instruction, where its operands start; then their number.
    operand_starts: Vec<u32>,
    infos: Vec<InstInfo>,
    /// The instructions with three sources.
    ternary: Vec<Inst>,
    /// The instructions that name an input or another variable with a settled place.
    settled: Vec<Inst>,
    /// For [`Kernel::pointees`].
    pointees: Vec<(u32, u32)>,
}

impl Tables {
    #[inline]
    fn operand_range(&self, inst: usize) -> std::ops::Range<usize> {
        self.operand_starts[inst] as usize..self.operand_starts[inst + 1] as usize
    }

    /// The byte at which the copy of r0 lies.
    fn thread_header(&self) -> u32 {
        u32::from(self.grfs - 1) * GRF_BYTES
    }
}

/// A [`Kernel`] as a [`Function`].
#[derive(Debug)]
pub struct View<'k, 't> {
    kernel: &'k mut Kernel<'t>,
    graphs: Graphs,
    tables: Tables,
}

impl<'k, 't> View<'k, 't> {
    /// Shows `kernel` for a thread with `grfs` general registers, 128 or 256. Only [`apply`](Self::apply)
    /// changes it.
    pub fn new(kernel: &'k mut Kernel<'t>, grfs: u16) -> Result<Self, ViewError> {
        Self::with(kernel, grfs, Arrays::Resident)
    }

    /// The same, with a choice of how variables whose address is taken are treated.
    pub fn with(kernel: &'k mut Kernel<'t>, grfs: u16, arrays: Arrays) -> Result<Self, ViewError> {
        if grfs != 128 && grfs != 256 {
            return Err(
                Error::at(kernel.line, format!("a dg2 thread has 128 or 256 general registers, not {grfs}")).into()
            );
        }
        let mut tables = Tables {
            grfs,
            large_from: grfs - END_OF_THREAD_REGISTERS,
            needs: kernel.variables.iter().map(Needs::of).collect(),
            operands: Vec::with_capacity(kernel.operands.len()),
            bindings: Vec::with_capacity(kernel.operands.len()),
            operand_starts: Vec::with_capacity(kernel.insts.len() + 1),
            infos: Vec::with_capacity(kernel.insts.len()),
            ternary: Vec::new(),
            settled: Vec::new(),
            pointees: Vec::new(),
        };
        let home = Some(tables.thread_header() as u16);
        let header = &mut tables.needs[Kernel::THREAD_HEADER as usize];
        (header.home, header.is_reserved) = (home, true);
        let mut view = Self { graphs: Graphs::of(kernel), kernel, tables };
        view.describe_instructions(arrays)?;
        Ok(view)
    }

    /// The registers that the allocator may use.
    pub fn files(&self) -> Files<'static> {
        let Tables { grfs, large_from, .. } = self.tables;
        let mut files = Files::new(&DG2, &Launch::default());
        files.budget[FileId::GRF.index()] = grfs;
        files.max_waves = DG2.registers.waves(files.budget);
        let reserved = (0..PREEMPTION_REGISTERS).chain(large_from..grfs - END_OF_THREAD_REGISTERS).chain([grfs - 1]);
        files.reserved.extend(reserved.map(|index| Reg::new(FileId::GRF, index)));
        files
    }

    /// Gives the kernel the registers and the edits of `allocation`, which was made for this view.
    pub fn apply(self, allocation: &Allocation) {
        allocation.apply(&mut rewrite::Rewriter::new(self.kernel, &self.tables));
        (self.kernel.pointees, self.kernel.is_allocated_here) = (self.tables.pointees, true);
    }

    /// The line of the text at which `inst` stands.
    pub fn line(&self, inst: Inst) -> u32 {
        self.kernel.insts.get(inst.index()).map_or(self.kernel.line, |inst| inst.line)
    }

    /// The name of the variable that `value` is.
    pub fn name(&self, value: Value) -> String {
        self.kernel.variable_name(value.as_u32())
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
        self.tables.needs.len()
    }

    #[inline]
    fn value(&self, value: Value) -> ValueInfo {
        let needs = &self.tables.needs[value.index()];
        let count = needs.units;
        let shape = match needs.file {
            FileId::GRF if needs.is_piece() => {
                Shape::Piece { bytes: (GRF_BYTES as u8 - needs.spare).next_multiple_of(2), align: needs.align }
            }
            FileId::GRF => Shape::Registers { count, align: (needs.align / GRF_BYTES as u8).max(1) },
            _ => Shape::Registers { count, align: count.next_power_of_two() },
        };
        let freedom = if needs.is_stationary { Freedom::Stationary } else { Freedom::Free };
        ValueInfo { class: Class::File(needs.file), shape, hint: None, freedom }
    }

    #[inline]
    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        self.tables.operands[self.tables.operand_range(inst.index())].iter().copied()
    }

    #[inline]
    fn info(&self, inst: Inst) -> InstInfo {
        self.tables.infos[inst.index()]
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
        for &inst in &self.tables.ternary {
            let mut sources = self.operands(inst).filter_map(|operand| {
                let Subject::Value { value, first } = operand.subject else { return None };
                let needs = &self.tables.needs[value.index()];
                let has_bank = operand.access == Access::Read && needs.file == FileId::GRF && !needs.is_piece();
                has_bank.then_some(Unit { value, offset: first })
            });
            if let Some(first) = sources.next()
                && let Some(second) = sources.filter(|second| second.value != first.value).last()
            {
                wishes.push(Preference { inst, units: [first, second], apart: Apart::Bank });
            }
        }
    }
}
