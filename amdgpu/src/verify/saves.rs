//! Checks that a called function gives back what its caller may rely on, by running its saves and its restores on
//! lanes of which every other one is on. Between them, everything that the body writes gets a new value.

use gpu_isa::{Bank, Isa, Operand, PhysReg, op};
use hashbrown::HashMap;

use super::cells::Cell;
use super::decode::Decoded;
use super::fault::{Fault, Location, Mismatch};
use super::machine::Frame;
use super::source::Uses;
use crate::convention::{Convention, STACK_POINTER};
use crate::registers::{physical, reg};

/// The lanes that are on at the call.
const CALLING: u64 = 0x5555_5555_5555_5555;

/// The register in which `inst` saves EXEC, if it switches to the lanes that are off.
fn opens(inst: &Decoded) -> Option<PhysReg> {
    let is_flip = matches!(inst.description.opcode(), op::S_XOR_SAVEEXEC_B32 | op::S_XOR_SAVEEXEC_B64);
    (is_flip && inst.operands[1].as_constant() == Some(-1)).then(|| inst.operands[0].as_physical())?
}

fn closes(inst: &Decoded, saved: PhysReg) -> bool {
    matches!(inst.description.opcode(), op::S_MOV_B32 | op::S_MOV_B64) && inst.operands[1].as_physical() == Some(saved)
}

/// How many instructions at the start of `code` save or restore registers.
pub(super) fn leading(code: &[Decoded]) -> usize {
    let end = code.first().and_then(opens).and_then(|saved| code.iter().position(|inst| closes(inst, saved)));
    end.map_or(0, |last| last + 1)
}

/// How many instructions at the end of `code` do.
pub(super) fn trailing(code: &[Decoded]) -> usize {
    let start = code.iter().rposition(|inst| opens(inst).is_some());
    start.map(|start| code.len() - start).filter(|&count| leading(&code[code.len() - count..]) == count).unwrap_or(0)
}

/// Checks the way from the entry through `prologue` and `epilogue` to the return at the offset `at`.
pub(super) fn check(
    isa: Isa,
    frame: &Frame,
    prologue: &[Decoded],
    body: &Uses,
    epilogue: &[Decoded],
    at: u32,
) -> Result<(), Mismatch> {
    let preserved = Convention::Compute.preserved(true);
    let mut wave = Wave { frame, lanes: isa.wave_size() as usize, cells: HashMap::new() };
    wave.set_mask(PhysReg::EXEC, CALLING);
    let mut wanted = wave.cells.clone();
    wave.run(prologue)?;
    wave.compare(&wanted, body, 0)?;
    for written in body.written.iter() {
        let register = physical(written, 1);
        let all_lanes = !register.bank.is_vector() || body.written_in_all_lanes.contains(written);
        let cell = Cell::of(register, 0);
        let changed = |mask: u64| std::array::from_fn(|lane| at_entry(cell)[lane] ^ ((mask >> lane & 1) as u32) << 30);
        wave.cells.insert(cell, changed(if all_lanes { u64::MAX } else { CALLING }));
        if !preserved.contains(written) {
            wanted.insert(cell, changed(if register.bank.is_vector() { CALLING } else { u64::MAX }));
        }
    }
    wave.run(epilogue)?;
    wave.compare(&wanted, body, at)
}

type Lanes = [u32; 64];

/// A value that no other lane and no other cell has. A scalar is kept in the first lane.
fn at_entry(cell: Cell) -> Lanes {
    let number = match cell.location() {
        Location::Register(register) => (register.bank as u32) << 10 | u32::from(register.first),
        Location::Frame(_) => 1 << 16,
    };
    std::array::from_fn(|lane| number << 12 | (lane as u32) << 6)
}

struct Wave<'a> {
    frame: &'a Frame,
    lanes: usize,
    cells: HashMap<Cell, Lanes>,
}

impl Wave<'_> {
    fn get(&self, cell: Cell) -> Lanes {
        self.cells.get(&cell).copied().unwrap_or_else(|| at_entry(cell))
    }

    fn lane(&mut self, cell: Cell, lane: usize) -> &mut u32 {
        &mut self.cells.entry(cell).or_insert_with(|| at_entry(cell))[lane % self.lanes]
    }

    fn scalar(&self, operand: &Operand) -> u64 {
        let Some(register) = operand.as_physical() else { return operand.as_constant().unwrap_or(0) as u64 };
        (0..register.count.min(2)).map(|n| u64::from(self.get(Cell::of(register, n))[0]) << (32 * n)).sum()
    }

    fn set_mask(&mut self, register: PhysReg, mask: u64) {
        (0..register.count.min(2)).for_each(|n| *self.lane(Cell::of(register, n), 0) = (mask >> (32 * n)) as u32);
    }

    fn run(&mut self, code: &[Decoded]) -> Result<(), Mismatch> {
        code.iter().try_for_each(|inst| self.step(inst).ok_or(Fault::Effect.at(inst.offset)))
    }

    /// Runs `inst`, unless it is nothing that saves and restores are made of.
    fn step(&mut self, inst: &Decoded) -> Option<()> {
        let result = inst.operands.first()?.as_physical()?;
        let [a, b] = [1, 2].map(|index| inst.operands.get(index).map_or(0, |operand| self.scalar(operand)));
        let exec = self.scalar(&Operand::read(PhysReg::EXEC));
        match inst.description.opcode() {
            op::S_MOV_B32 | op::S_MOV_B64 => self.set_mask(result, a),
            op::S_XOR_SAVEEXEC_B32 | op::S_XOR_SAVEEXEC_B64 => {
                self.set_mask(result, exec);
                self.set_mask(PhysReg { count: result.count, ..PhysReg::EXEC }, exec ^ a);
            }
            op::S_ADDC_U32 if inst.operands.len() == 4 => self.set_mask(result, a.wrapping_add(b)),
            op::V_WRITELANE_B32 => *self.lane(Cell::of(result, 0), b as usize) = a as u32,
            op::V_READLANE_B32 => {
                let value = *self.lane(Cell::of(inst.operands[1].as_physical()?, 0), b as usize);
                self.set_mask(result, value.into());
            }
            _ => {
                let access = self.frame.access(inst.description, &inst.operands).filter(|it| it.data.count == 1)?;
                let base = at_entry(Cell::of(physical(STACK_POINTER, 1), 0))[0];
                let distance = (self.scalar(&access.scalar_offset) as u32).wrapping_sub(base);
                let offset = (distance / self.frame.scale).wrapping_add(access.offset);
                let is_aligned = distance.is_multiple_of(self.frame.scale) && offset.is_multiple_of(4);
                (is_aligned && (self.frame.spills.end..self.frame.bytes).contains(&offset)).then_some(())?;
                let (register, slot) = (Cell::of(access.data, 0), Cell::frame(offset));
                let (to, from) = if access.is_load { (register, slot) } else { (slot, register) };
                let (old, new) = (self.get(to), self.get(from));
                self.cells.insert(to, std::array::from_fn(|lane| if exec >> lane & 1 == 1 { new } else { old }[lane]));
            }
        }
        Some(())
    }

    /// Checks that every register that means something has its `wanted` value, or else the one from the entry.
    fn compare(&self, wanted: &HashMap<Cell, Lanes>, body: &Uses, at: u32) -> Result<(), Mismatch> {
        let preserved = Convention::Compute.preserved(true);
        let is_wrong = |(&cell, lanes): (&Cell, &Lanes)| {
            let Location::Register(register) = cell.location() else { return false };
            let is_free = register.bank == Bank::Sgpr
                && reg(register).is_some_and(|reg| !body.named.contains(reg) && !preserved.contains(reg));
            let count = if register.bank.is_vector() { self.lanes } else { 1 };
            !is_free && lanes[..count] != wanted.get(&cell).copied().unwrap_or_else(|| at_entry(cell))[..count]
        };
        let first = self.cells.iter().filter(|&entry| is_wrong(entry)).map(|(&cell, _)| cell).min();
        first.map_or(Ok(()), |cell| Err(Fault::NotRestored(cell.location()).at(at)))
    }
}
