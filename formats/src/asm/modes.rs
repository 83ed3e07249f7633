//! Carries the hardware's modes along a function's edges: VGPR banks, register indexing and expert
//! scheduling. They decide which registers an instruction's text stands for, and which rules hold for it.

use gpu_flow::{Block, ControlFlow, Direction, EntityRef, Worklist};
use gpu_targets::waits::Operation;
use gpu_waitcnt::Registers;

use super::Obstacle;
use super::instruction::{Detail, Field};
use super::layout::Layout;
use super::listing::{Listing, Statement};

/// One of an instruction's three sources, or its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Slot(u8);

impl Slot {
    pub const RESULT: Slot = Slot(3);

    pub fn source(index: u8) -> Option<Slot> {
        (index < 3).then_some(Slot(index))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ModeChange {
    /// Two bits for each slot.
    Banks(u8),
    UnknownBanks,
    /// One bit for each slot.
    Indexed(u8),
    Expert(bool),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Mode {
    banks: u8,
    /// The bits of `banks` that differ between paths. They are 0 there.
    unknown: u8,
    indexed: u8,
    expert: bool,
}

impl Mode {
    fn join(self, other: Mode) -> Mode {
        let unknown = self.unknown | other.unknown | self.banks ^ other.banks;
        Mode {
            banks: self.banks & !unknown,
            unknown,
            indexed: self.indexed | other.indexed,
            expert: self.expert | other.expert,
        }
    }

    fn after(self, statement: &Statement) -> Mode {
        match statement.detail {
            Detail::Mode(ModeChange::Banks(banks)) => Mode { banks, unknown: 0, ..self },
            Detail::Mode(ModeChange::UnknownBanks) => Mode { banks: 0, unknown: u8::MAX, ..self },
            Detail::Mode(ModeChange::Indexed(indexed)) => Mode { indexed, ..self },
            Detail::Mode(ModeChange::Expert(expert)) => Mode { expert, ..self },
            _ => self,
        }
    }
}

fn whole_file(registers: Registers) -> Registers {
    let files = [Registers::VGPRS, Registers::AGPRS, Registers::SGPRS];
    files.into_iter().find(|file| file.overlaps(registers)).unwrap_or(registers)
}

/// Makes a relative move an ordinary one on every register of its files. The instruction that only switches
/// indexing on touches what it names.
fn index_registers(statement: &mut Statement, fields: &mut [Field]) {
    statement.operation = Operation::Salu;
    let fields = &mut fields[statement.fields.start as usize..statement.fields.end as usize];
    for operand in fields.iter_mut().filter_map(|field| field.operand.as_mut()) {
        if !matches!(statement.detail, Detail::Mode(_)) {
            (operand.registers, statement.is_indexed) = (whole_file(operand.registers), true);
        }
        if operand.registers.is_vector() {
            statement.operation = Operation::Valu;
        }
    }
}

/// Gives each VGPR operand its real number, and each statement its scheduling mode.
pub(super) fn apply(listing: &mut Listing<'_>, layout: &Layout<'_>) {
    let statements = &mut listing.statements[layout.statements.clone()];
    if !statements.iter().any(|each| matches!(each.detail, Detail::Mode(_)) || each.operation == Operation::Indexed) {
        return;
    }
    let blocks = &layout.blocks;
    let mut entries = vec![None; blocks.num_blocks()];
    entries[0] = Some(Mode::default());
    let mut worklist = Worklist::default();
    worklist.reset(blocks.num_blocks(), Direction::Forward);
    worklist.push(Block::ENTRY.index());
    while let Some(block) = worklist.pop().map(Block::new) {
        let exit = statements[blocks.block_insts(block).indices()]
            .iter()
            .fold(entries[block.index()].unwrap_or_default(), Mode::after);
        for &next in blocks.successors(block) {
            let joined = Some(entries[next.index()].map_or(exit, |entry| entry.join(exit)));
            if std::mem::replace(&mut entries[next.index()], joined) != joined {
                worklist.push(next.index());
            }
        }
    }
    for (block, entry) in blocks.blocks().zip(entries) {
        let Some(mut mode) = entry else { continue };
        for statement in &mut statements[blocks.block_insts(block).indices()] {
            statement.expert = mode.expert;
            if statement.operation == Operation::Indexed {
                index_registers(statement, &mut listing.fields);
            }
            let is_alu = matches!(
                statement.operation,
                Operation::Valu | Operation::Transcendental | Operation::Matrix | Operation::OtherValu
            );
            for field in &mut listing.fields[statement.fields.start as usize..statement.fields.end as usize] {
                let (Some(Slot(slot)), Some(operand)) = (field.slot, &mut field.operand) else { continue };
                let (bank, count) = (u32::from(mode.banks >> (2 * slot) & 3), operand.registers.units().len() as u32);
                let first = u32::from(operand.registers.vgprs_needed()).checked_sub(count);
                let real = first.map_or(Some(operand.registers), |first| Registers::vgprs(first + 256 * bank, count));
                match real.filter(|_| mode.unknown >> (2 * slot) & 3 == 0) {
                    _ if statement.is_indexed && operand.registers == Registers::VGPRS => {}
                    _ if is_alu && mode.indexed >> slot & 1 != 0 => {
                        (operand.registers, statement.is_indexed) = (whole_file(operand.registers), true);
                    }
                    Some(real) => operand.registers = real,
                    None => (field.operand, statement.obstacle) = (None, Some(Obstacle::UnknownBank)),
                }
            }
            if statement.obstacle == Some(Obstacle::UnknownBank) {
                statement.operation = Operation::Unknown;
            }
            mode = mode.after(statement);
        }
    }
}
