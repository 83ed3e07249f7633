//! Finds the writes at which a register's old contents die, in variables that are built in pieces.
//!
//! G4 marks no start of such a variable's life. A write ends the life of a register's contents if every
//! cell of it (a byte, or a bit of a flag) that it leaves alone is dead: it is written later in the block
//! before it is read, or no block reads it without writing it first, or nothing ever writes it.
//!
//! A masked write counts for the lanes that run it. The exception is a cell that is also written without
//! the mask: code that fills a variable for all lanes and then for the active ones means the other lanes'
//! cells to be read.

use super::tables::Tables;
use crate::g4::footprint::Footprint;
use crate::g4::kernel::{Kernel, unit_shift};
use gpu_flow::EntityRef;
use gpu_regalloc::function::{Access, Operand, Subject};
use gpu_targets::FileId;

/// What one operand does to one register.
#[derive(Clone, Copy, Debug)]
struct Touch {
    /// In the view's list.
    operand: u32,
    block: u32,
    /// In a numbering of the registers of all variables that are built in pieces.
    register: u32,
    cells: u32,
    is_read: bool,
    /// It writes in every lane that runs the instruction.
    is_sure: bool,
    is_masked: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Cells {
    written_masked: u32,
    written_unmasked: u32,
    /// Read in some block that has not written them.
    exposed: u32,
    /// Within one block: going forwards those written so far, going backwards those that are live.
    current: u32,
    /// That block, counted from 1 going forwards and inverted going backwards.
    visit: u32,
}

impl Cells {
    fn mixed(&self) -> u32 {
        self.written_masked & self.written_unmasked
    }
}

/// Settles the access of each operand that writes a variable that is built in pieces.
pub(super) fn infer(kernel: &Kernel, tables: &mut Tables) {
    let mut count = 0;
    for needs in tables.needs.iter_mut().filter(|needs| needs.is_pieced) {
        needs.first_register = count;
        count += u32::from(needs.units);
    }
    if count == 0 {
        return;
    }
    let touches = touches(kernel, tables);
    let mut registers = vec![Cells::default(); count as usize];
    for touch in &touches {
        let register = &mut registers[touch.register as usize];
        if register.visit != touch.block + 1 {
            (register.visit, register.current) = (touch.block + 1, 0);
        }
        match touch {
            Touch { is_read: true, .. } => register.exposed |= touch.cells & !register.current,
            Touch { is_masked: true, .. } => register.written_masked |= touch.cells,
            _ => register.written_unmasked |= touch.cells,
        }
        register.current |= if touch.is_sure { touch.cells } else { 0 };
    }
    for touch in touches.iter().rev() {
        let register = &mut registers[touch.register as usize];
        if register.visit != !touch.block {
            (register.visit, register.current) = (!touch.block, register.exposed | register.mixed());
        }
        match touch {
            Touch { is_read: true, .. } => register.current |= touch.cells,
            Touch { is_sure: false, .. } => {}
            Touch { is_masked: true, .. } => register.current &= !touch.cells | register.mixed(),
            _ => register.current &= !touch.cells,
        }
        if !touch.is_read && register.current & (register.written_masked | register.written_unmasked) != 0 {
            tables.operands[touch.operand as usize].access = Access::Modify;
        }
    }
}

/// The touches in order, an instruction's reads before its writes. Leaves each write a [`Access::Write`].
fn touches(kernel: &Kernel, tables: &mut Tables) -> Vec<Touch> {
    let Tables { operands, needs, bindings, operand_starts, .. } = tables;
    let is_pieced =
        |operand: &Operand| matches!(operand.subject, Subject::Value { value, .. } if needs[value.index()].is_pieced);
    let (mut touches, mut block, mut index, mut next) = (Vec::new(), 0, 0, 0);
    while let Some(skipped) = operands[next..].iter().position(is_pieced) {
        index += operand_starts[index + 1..].iter().take_while(|&&start| start as usize <= next + skipped).count();
        block += kernel.blocks[block..].iter().take_while(|block| block.insts.end <= index).count();
        let (inst, positions) = (&kernel.insts[index], next + skipped..operand_starts[index + 1] as usize);
        next = positions.end;
        for position in positions.rev() {
            let operand = &mut operands[position];
            let Subject::Value { value, first } = operand.subject else { continue };
            let needs = &needs[value.index()];
            if !needs.is_pieced || operand.access == Access::Mention {
                continue;
            }
            // An indirect access stands for no operand of the kernel, and may touch any cell.
            let named = kernel.operands_of(inst).get(usize::from(bindings[position].position));
            let partial = named.filter(|named| named.reach.spare != 0 && operand.len <= 2);
            let footprint = partial.and_then(|named| named.footprint(inst));
            let cells = footprint.map_or([all_cells(needs.file); 2], |footprint| cells(needs.file, &footprint));
            let is_read = operand.access == Access::Read;
            let (is_sure, is_masked) = (!is_read && named.is_some() && inst.always_writes(), inst.is_masked());
            touches.extend((0..operand.len).map(|offset| Touch {
                operand: position as u32,
                block: block as u32,
                register: needs.first_register + u32::from(first + offset),
                cells: cells[usize::from(offset.min(1))],
                is_read,
                is_sure,
                is_masked,
            }));
            operand.access = if is_read { Access::Read } else { Access::Write };
        }
    }
    touches
}

/// The size of a cell of `file` in bits, as a power of two.
fn cell_shift(file: FileId) -> u32 {
    if file == FileId::GRF { 3 } else { 0 }
}

fn all_cells(file: FileId) -> u32 {
    u32::MAX >> (32 - (1 << (unit_shift(file) - cell_shift(file))))
}

/// The cells that `footprint` has in each of at most two registers of `file`.
fn cells(file: FileId, footprint: &Footprint) -> [u32; 2] {
    let (unit, cell) = (unit_shift(file), cell_shift(file));
    let origin = footprint.start >> unit << unit;
    let run = |start: u32, bits: u32| u64::MAX >> (64 - (bits >> cell)) << ((start - origin) >> cell);
    let cells = if footprint.width == footprint.count {
        // One row: its first element, doubled until it has them all.
        let (first, period) = (run(footprint.start, footprint.bits), (footprint.horizontal * footprint.bits) >> cell);
        let repeated = (0..footprint.count.next_power_of_two().ilog2())
            .fold(first, |cells, step| cells | cells.unbounded_shl(period << step));
        repeated & run(footprint.start, footprint.end() - footprint.start)
    } else {
        (0..footprint.count).fold(0, |cells, index| cells | run(footprint.element(index), footprint.bits))
    };
    [cells as u32 & all_cells(file), (cells >> (1 << (unit - cell))) as u32]
}
