//! A kernel as the register allocator sees it.
//!
//! Each variable is a value: flags in halves, addresses in elements, and general variables in registers
//! or as a piece of one. Inputs are fixed registers. r0 and r1 are never allocated, and the copy of r0,
//! which spill code needs at all times, has the last register to itself.

pub(super) mod blocks;
mod kills;
mod operands;
mod rewrite;
mod tables;

use super::Error;
use super::kernel::{END_OF_THREAD_REGISTERS, GRF_BYTES, Kernel, PREEMPTION_REGISTERS};
use blocks::Graphs;
use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_regalloc::function::{
    Access, Apart, Class, Freedom, InstInfo, Operand, Preference, Shape, Subject, Unit, Value, ValueInfo,
};
use gpu_regalloc::{Allocation, Files, Function, Reg};
use gpu_targets::{DG2, FileId, Launch};
pub use tables::{Arrays, ViewError};
use tables::{Needs, Tables};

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
        operands::describe_instructions(kernel, &mut tables, arrays)?;
        Ok(Self { graphs: Graphs::of(kernel), kernel, tables })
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
        self.kernel.pointees = self.tables.pointees;
    }

    /// The line of the text at which `inst` stands.
    pub fn line(&self, inst: Inst) -> u32 {
        self.kernel.line_of(inst)
    }

    /// The name of the variable that `value` is.
    pub fn name(&self, value: Value) -> String {
        self.kernel.variable_name(value.as_u32())
    }
}

impl ControlFlow for View<'_, '_> {
    gpu_flow::forward_control_flow!(graphs.thread);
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
    fn preferences(&self, preferences: &mut Vec<Preference>) {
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
                preferences.push(Preference { inst, units: [first, second], apart: Apart::Bank });
            }
        }
    }
}
