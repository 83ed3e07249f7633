//! Runs a function before and after allocation in lockstep, and compares every byte that a lane reads.
//!
//! Moves, spills, copies, constants and masks have their real meaning. Any other result is a number
//! never seen before, the same on both sides, so one wrong byte cannot go unnoticed.

use super::wavefront::{LANES, NEVER_ON, Wavefront};
use crate::files::{Files, Reg, RegSet, Run};
use crate::function::{Access, Function, MaskEffect, Operand, Role, Shape, Subject, Value};
use crate::output::{Allocation, Edit, Place, Point, Slot};
use gpu_flow::{Block, EntityRef, Inst};
use gpu_targets::{FileId, Lanes, RegisterGroup};
use std::collections::BTreeMap;

/// A run ends after this many instructions and blocks.
const FUEL: u32 = 1500;

/// What a byte holds. Before allocation, 0 is undefined and matches anything.
type Datum = u64;

/// The bytes of a register: of all its lanes, one lane after the other, if each has a copy.
#[derive(Clone, Copy, Default)]
struct Contents {
    bytes: [Datum; 32],
    /// Lanes that were off at this time were left out of a write, so a cross-lane read finds nothing in them.
    written_at: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cell {
    Unit(Value, u8),
    Fixed(Reg),
    Register(Reg),
    Hosted(Reg, u16),
    Scratch(u32),
    /// A position of a host that has been stored to this slot.
    Paged(u32, u16),
}

/// The bytes of the lane that is never on, in a register of which each lane has a copy.
const NEVER_ON_BYTES: std::ops::Range<usize> = 4 * NEVER_ON..4 * LANES;

impl Cell {
    /// What it holds when the function begins. A register has something of the caller's in the lane that is off.
    fn at_entry(self) -> Contents {
        let mut contents = Contents::default();
        if let Self::Register(reg) = self {
            contents.bytes[NEVER_ON_BYTES].fill(1 << 62 | Datum::from(reg.file.0) << 16 | Datum::from(reg.index));
        }
        contents
    }
}

/// A read that gets something else after allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{inst}, operand {operand}: lane {lane} reads something else after allocation")]
pub struct Mismatch {
    /// The instruction.
    pub inst: Inst,
    /// The number of its operand.
    pub operand: usize,
    /// The first lane that differs.
    pub lane: usize,
}

/// Runs `function` with and without `allocation` along one random path, which `seed` picks.
///
/// The allocation's tables must fit the function. Constraints such as classes are not looked at.
pub fn interpret(function: &impl Function, files: &Files, allocation: &Allocation, seed: u64) -> Result<(), Mismatch> {
    let is_packed = files.target.registers.groups.iter().any(|group| group.lanes == Lanes::Packed);
    let wave = Wavefront::new(seed, is_packed);
    let saved_by_frame =
        allocation.whole_wave.iter().flat_map(|run| run.iter()).chain(allocation.hosts.iter().copied());
    let mut machine = Machine {
        function,
        files,
        wave,
        cells: BTreeMap::new(),
        last: 0,
        whole_wave: false,
        ignores_mask: false,
        saved_by_frame: saved_by_frame.collect(),
        in_flight: BTreeMap::new(),
        seed,
        kin: Vec::new(),
    };
    machine.prepare();
    let mut next = Some(Block::ENTRY);
    while let Some(block) = next.filter(|_| machine.wave.time < FUEL) {
        machine.block(block, allocation)?;
        if files.callable && function.allows_whole_wave_edits() && function.successors(block).is_empty() {
            machine.return_to_caller(block)?;
        }
        next = machine.wave.leave(function, block).map(|(next, goals)| {
            machine.pass_arguments(block, next, goals);
            next
        });
    }
    Ok(())
}

struct Machine<'m, F> {
    function: &'m F,
    files: &'m Files<'m>,
    wave: Wavefront,
    cells: BTreeMap<Cell, Contents>,
    /// The last result made up.
    last: Datum,
    whole_wave: bool,
    /// The present instruction writes its results in the lanes that are off too.
    ignores_mask: bool,
    /// The registers whose inactive lanes are not the allocation's to keep for the caller.
    saved_by_frame: RegSet,
    /// For each block that lanes are on their way to, the bytes that they bring to its parameters.
    in_flight: BTreeMap<Block, Vec<(Cell, usize, Datum)>>,
    seed: u64,
    /// For each value, the lowest one that copies connect it with; past the values, one for fixed registers.
    kin: Vec<usize>,
}

/// One byte of an operand in one lane.
#[derive(Clone, Copy)]
struct Byte {
    /// Its position in [`Contents::bytes`], if the operand starts at byte 0.
    at: usize,
    /// Its number in the operand's register.
    number: usize,
    /// The lane that owns it, unless all share it.
    lane: Option<usize>,
}

impl<'m, F: Function> Machine<'m, F> {
    /// Gives fixed registers their contents, and finds the values that must have the same layout.
    fn prepare(&mut self) {
        self.kin = (0..=self.function.num_values()).collect();
        for inst in (0..self.function.num_insts()).map(Inst::new) {
            let operands: Vec<_> = self.function.operands(inst).collect();
            for operand in &operands {
                let Subject::Fixed(first) = operand.subject else { continue };
                for reg in (Run { first, len: operand.len.into() }).iter() {
                    let bytes = self.made_up();
                    self.store(Cell::Fixed(reg), reg.file, bytes, false);
                    self.store(Cell::Register(reg), reg.file, bytes, false);
                    self.location(Cell::Fixed(reg)).written_at = 1;
                }
            }
            if let (Role::Copy, [to, from]) = (self.function.info(inst).role, &operands[..]) {
                let [a, b] = [to, from].map(|operand| self.kin_of(operand));
                self.kin.iter_mut().filter(|kin| **kin == a.max(b)).for_each(|kin| *kin = a.min(b));
            }
        }
    }

    fn kin_of(&self, operand: &Operand) -> usize {
        match operand.subject {
            Subject::Value { value, .. } => self.kin[value.index()],
            Subject::Fixed(_) => self.kin[self.kin.len() - 1],
        }
    }

    fn made_up(&mut self) -> [Datum; 32] {
        self.last += 32;
        std::array::from_fn(|byte| self.last + byte as Datum)
    }

    fn group(&self, file: FileId) -> &'m RegisterGroup {
        let registers = &self.files.target.registers;
        &registers.groups[registers.group_index(file).unwrap_or(0)]
    }

    /// The group of `operand`, and the bytes of each of its registers.
    fn layout(&self, operand: &Operand) -> (&'m RegisterGroup, Vec<Byte>) {
        let (group, piece) = match operand.subject {
            Subject::Fixed(reg) => (self.group(reg.file), None),
            Subject::Value { value, .. } => {
                let info = self.function.value(value);
                (
                    self.group(info.class.file()),
                    if let Shape::Piece { bytes, .. } = info.shape { Some(bytes) } else { None },
                )
            }
        };
        // A packed value has any of several lane layouts, or is a scalar that is written whatever the mask.
        let lot = fastrand::Rng::with_seed(self.seed ^ self.kin_of(operand) as u64).usize(0..4 * LANES);
        let packed_lane = |number: usize| (lot % 4 != 3).then(|| ((number >> (lot % 4)) + lot / 4) % LANES);
        let numbers = 0..usize::from(piece.unwrap_or(group.register_bytes));
        let bytes = match group.lanes {
            Lanes::Uniform => numbers.map(|number| Byte { at: number, number, lane: None }).collect(),
            Lanes::Packed => numbers.map(|number| Byte { at: number, number, lane: packed_lane(number) }).collect(),
            Lanes::Private => (0..LANES)
                .flat_map(|lane| {
                    numbers.clone().map(move |number| Byte { at: 4 * lane + number, number, lane: Some(lane) })
                })
                .collect(),
        };
        (group, bytes)
    }

    /// Whether an instruction of the function touches `byte`.
    fn runs(&self, group: &RegisterGroup, byte: Byte) -> bool {
        match byte.lane {
            Some(lane) => self.whole_wave || self.wave.is_on(lane),
            None => group.lanes == Lanes::Uniform || self.wave.any_on(),
        }
    }

    fn get(&self, cell: Cell) -> Contents {
        self.cells.get(&cell).copied().unwrap_or_else(|| cell.at_entry())
    }

    /// The caller finds in the lane that was off what it left there.
    fn return_to_caller(&self, block: Block) -> Result<(), Mismatch> {
        let is_lost = |(&cell, held): (&Cell, &Contents)| {
            matches!(cell, Cell::Register(reg) if self.group(reg.file).lanes == Lanes::Private && !self.saved_by_frame.contains(reg))
                && held.bytes[NEVER_ON_BYTES] != cell.at_entry().bytes[NEVER_ON_BYTES]
        };
        let insts = self.function.block_insts(block);
        let inst = insts.iter().next_back().unwrap_or(insts.start);
        if self.cells.iter().any(is_lost) { Err(Mismatch { inst, operand: 0, lane: NEVER_ON }) } else { Ok(()) }
    }

    fn block(&mut self, block: Block, allocation: &Allocation) -> Result<(), Mismatch> {
        let insts = self.function.block_insts(block);
        let mut next = allocation.edits.partition_point(|edit| edit.0.block < block);
        for before in insts.iter().chain([insts.end]) {
            while let Some(&(_, edit)) = allocation.edits.get(next).filter(|edit| edit.0 == Point { block, before }) {
                let is_whole_wave = allocation.is_whole_wave_edit(next);
                if !(is_whole_wave && self.page(edit, &allocation.hosts)) {
                    self.edit(edit, is_whole_wave);
                }
                next += 1;
            }
            self.wave.time += 1;
            if before == insts.end {
                break;
            }
            let is_kept = allocation.removed.binary_search(&before).is_err();
            self.instruction(before, is_kept.then(|| allocation.places(before)))?;
            match self.function.info(before).mask {
                MaskEffect::Keeps => {}
                mask @ (MaskEffect::Narrows | MaskEffect::Inverts) => {
                    let mut rest = insts.iter().filter(|&inst| inst > before).map(|inst| self.function.info(inst).mask);
                    let is_last = rest.all(|mask| !mask.narrows() && !mask.restores());
                    let before_branch = is_last && self.function.parks_at(block).is_some();
                    if mask == MaskEffect::Inverts {
                        self.wave.invert(block, before_branch);
                    } else {
                        self.wave.narrow(block, before_branch);
                    }
                }
                MaskEffect::Restores => self.wave.restore(),
                MaskEffect::EntersWholeWave => self.whole_wave = true,
                MaskEffect::ExitsWholeWave => self.whole_wave = false,
            }
        }
        Ok(())
    }

    /// Reads the arguments of the edges from `block` that the wavefront takes to `next`, and each lane to its goal.
    /// Then writes the parameters of `next`. The allocated function does nothing on an edge.
    fn pass_arguments(&mut self, block: Block, next: Block, goals: [Option<Block>; LANES]) {
        let function = self.function;
        let mut edges: Vec<_> = function.successors(block).iter().copied().enumerate().collect();
        // Of several edges to one block, any may be the one that is taken.
        fastrand::Rng::with_seed(self.seed ^ self.last).shuffle(&mut edges);
        edges.sort_by_key(|edge| edge.1);
        edges.dedup_by_key(|edge| edge.1);
        for (successor, to) in edges {
            for (&param, argument) in function.block_params(to).iter().zip(function.branch_args(block, successor)) {
                let whole = Operand::value(Access::Write, param, 0, function.value(param).shape.registers());
                let (_, mut bytes) = self.layout(&whole);
                bytes.retain(|byte| byte.lane.map_or(Some(next), |lane| goals[lane]) == Some(to));
                for register in 0..whole.len {
                    let held = argument
                        .map(|unit| self.get(Cell::Unit(unit.value, unit.offset + register)))
                        .unwrap_or_default();
                    let brought = bytes.iter().map(|byte| (Cell::Unit(param, register), byte.at, held.bytes[byte.at]));
                    self.in_flight.entry(to).or_default().extend(brought);
                }
            }
        }
        for (cell, at, datum) in self.in_flight.remove(&next).unwrap_or_default() {
            let unit = self.cells.entry(cell).or_default();
            unit.bytes[NEVER_ON_BYTES].fill(0);
            (unit.bytes[at], unit.written_at) = (datum, self.wave.time);
        }
    }

    /// `places` is missing if the instruction is removed.
    fn instruction(&mut self, inst: Inst, places: Option<&[Place]>) -> Result<(), Mismatch> {
        let operands: Vec<_> = self.function.operands(inst).collect();
        let (role, place) = (self.function.info(inst).role, |index: usize| places.map(|places| places[index]));
        self.ignores_mask = self.function.writes_inactive_lanes(inst);
        let is_tracked =
            |operand: &Operand| !matches!(operand.subject, Subject::Fixed(reg) if self.files.reserved.contains(reg));
        let copied = match &operands[..] {
            [to, from] if role == Role::Copy && is_tracked(to) && is_tracked(from) => {
                let is_exact = self.layout(to).0.main == self.layout(from).0.main || !from.access.reads();
                is_exact.then(|| self.fetch(from, place(1)))
            }
            _ => None,
        };
        for (index, operand) in operands.iter().enumerate() {
            if copied.is_none() && places.is_some() && operand.access.reads() && is_tracked(operand) {
                let (_, bytes) = self.layout(operand);
                let differs = |[before, after]: &[[Datum; 32]; 2]| {
                    bytes.iter().find(|byte| before[byte.at] != 0 && before[byte.at] != after[byte.at]).copied()
                };
                if let Some(byte) = self.fetch(operand, place(index)).iter().find_map(differs) {
                    return Err(Mismatch { inst, operand: index, lane: byte.lane.unwrap_or(0) });
                }
            }
        }
        for reg in self.function.clobbers(inst).into_iter().flat_map(|set| set.iter()) {
            self.clobber(reg);
        }
        for operand in operands.iter().filter(|operand| operand.access == Access::Begin) {
            let Subject::Value { value, .. } = operand.subject else { continue };
            let whole = Operand::value(Access::Write, value, 0, self.function.value(value).shape.registers());
            (0..whole.len).for_each(|register| self.put(&whole, register, None, [[0; 32]; 2], false));
        }
        for (index, operand) in operands.iter().enumerate().filter(|(_, operand)| operand.access.writes()) {
            for register in 0..operand.len {
                let result = match (role, &copied) {
                    (_, Some(copied)) => copied[usize::from(register)],
                    (Role::Constant, _) => [self.constant(inst, operand, register); 2],
                    (Role::Undefined, _) => [[0; 32], self.made_up()],
                    _ => [self.made_up(); 2],
                };
                // A declaration has no code, so it cannot harm the lanes that wait in a packed register.
                let is_silent = role == Role::Undefined && self.layout(operand).0.lanes == Lanes::Packed;
                self.put(operand, register, place(index).filter(|_| !is_silent), result, self.ignores_mask);
            }
        }
        Ok(())
    }

    /// For each register of `operand`, what a read gets before and after allocation.
    fn fetch(&self, operand: &Operand, place: Option<Place>) -> Vec<[[Datum; 32]; 2]> {
        let (group, bytes) = self.layout(operand);
        let fetch = |register: u8| {
            let (unit, mut data) = (self.get(unit(operand, register)), [[0; 32]; 2]);
            let crosses =
                group.lanes == Lanes::Private && (operand.cross_lane || (self.whole_wave && unit.written_at == 0));
            let location = place.map(|place| (self.get(Cell::Register(place.reg.plus(register.into()))), place.byte));
            for &byte in bytes.iter().filter(|_| operand.access.reads()) {
                let is_seen = match byte.lane {
                    Some(NEVER_ON) if operand.cross_lane && crosses && !self.ignores_mask => true,
                    Some(lane) => self.wave.is_on(lane) || (crosses && self.wave.off_since[lane] >= unit.written_at),
                    None => self.runs(group, byte),
                };
                data[0][byte.at] = if is_seen { unit.bytes[byte.at] } else { 0 };
                data[1][byte.at] = location.map_or(0, |(held, shift)| held.bytes[(byte.at + usize::from(shift)) % 32]);
            }
            data
        };
        (0..operand.len).map(fetch).collect()
    }

    /// Writes one register of `operand`, in the lanes that run or, if it `ignores_mask`, in the others too.
    fn put(
        &mut self,
        operand: &Operand,
        register: u8,
        place: Option<Place>,
        [before, after]: [[Datum; 32]; 2],
        ignores_mask: bool,
    ) {
        let (group, mut bytes) = self.layout(operand);
        let (is_private, is_partial) = (group.lanes == Lanes::Private, operand.access == Access::Modify);
        // A partial write that ignores the mask, as `v_writelane` does, picks its lanes by lot.
        let lot = if is_partial { fastrand::Rng::with_seed(self.seed ^ self.last).u8(..) } else { u8::MAX };
        let is_reached = |lane: usize| is_private && ignores_mask && lot >> lane & 1 == 1;
        bytes.retain(|&byte| self.runs(group, byte) || byte.lane.is_some_and(is_reached));
        let unit = self.cells.entry(unit(operand, register)).or_default();
        if is_private && !is_partial {
            unit.bytes[NEVER_ON_BYTES].fill(0);
        }
        bytes.iter().for_each(|byte| unit.bytes[byte.at] = before[byte.at]);
        if self.whole_wave {
            unit.written_at = 0;
        } else if !is_partial {
            unit.written_at = if is_private && ignores_mask { 1 } else { self.wave.time };
        } else if is_private && ignores_mask {
            unit.written_at = unit.written_at.max(1);
        }
        if let Some(place) = place {
            let reg = place.reg.plus(register.into());
            if self.whole_wave {
                self.saved_by_frame.insert(reg);
            }
            let held = self.location(Cell::Register(reg));
            bytes.iter().for_each(|byte| held.bytes[(byte.at + usize::from(place.byte)) % 32] = after[byte.at]);
        }
    }

    /// `cell`, about to be written. Writing a host destroys what is spilled in it, and so does writing its page.
    fn location(&mut self, cell: Cell) -> &mut Contents {
        let positions = match cell {
            Cell::Register(host) => Some(Cell::Hosted(host, 0)..=Cell::Hosted(host, u16::MAX)),
            Cell::Scratch(slot) => Some(Cell::Paged(slot, 0)..=Cell::Paged(slot, u16::MAX)),
            _ => None,
        };
        positions.into_iter().for_each(|range| self.cells.extract_if(range, |_, _| true).for_each(drop));
        self.cells.entry(cell).or_insert_with(|| cell.at_entry())
    }

    /// Runs a whole-wave `edit`, if it stores one of the `hosts` or loads it again, with all that is spilled in it.
    fn page(&mut self, edit: Edit, hosts: &[Reg]) -> bool {
        let (host, slot, is_store) = match edit {
            Edit::Store { to: Slot::Scratch(slot), from } if hosts.contains(&from.first) => (from.first, slot, true),
            Edit::Load { to, from: Slot::Scratch(slot) } if hosts.contains(&to.first) => (to.first, slot, false),
            _ => return false,
        };
        self.edit(edit, true);
        for position in 0..self.files.target.wave_size as u16 {
            let (hosted, paged) = (Cell::Hosted(host, position), Cell::Paged(slot, position));
            let (to, from) = if is_store { (paged, hosted) } else { (hosted, paged) };
            self.cells.insert(to, self.get(from));
        }
        true
    }

    fn constant(&self, inst: Inst, operand: &Operand, register: u8) -> [Datum; 32] {
        let (mut data, first) = ([0; 32], self.function.first_equal_constant(inst).index() as Datum);
        for byte in self.layout(operand).1 {
            data[byte.at] = 1 << 63 | first << 16 | Datum::from(register) << 8 | byte.number as Datum;
        }
        data
    }

    fn clobber(&mut self, reg: Reg) {
        let junk = self.made_up();
        self.store(Cell::Register(reg), reg.file, junk, false);
        self.store(Cell::Fixed(reg), reg.file, [0; 32], false);
    }

    /// Writes all of `cell` as inserted code does: under the mask if each lane has its own copy, unless it is a
    /// whole-wave edit.
    fn store(&mut self, cell: Cell, file: FileId, data: [Datum; 32], is_whole_wave: bool) {
        let is_masked = self.group(file).lanes == Lanes::Private && !is_whole_wave;
        let is_written: [bool; LANES] = std::array::from_fn(|lane| !is_masked || self.wave.is_on(lane));
        let held = self.location(cell);
        (0..32).filter(|at| is_written[at / 4]).for_each(|at| held.bytes[at] = data[at]);
    }

    fn edit(&mut self, edit: Edit, is_whole_wave: bool) {
        let registers = |run: Run| run.iter().map(Cell::Register).collect::<Vec<_>>();
        let slots = |slot, len: u16| -> Vec<_> {
            let cell = |offset| match slot {
                Slot::Scratch(first) => Cell::Scratch(first + u32::from(offset)),
                Slot::Hosted { host, position } => Cell::Hosted(host, position + offset),
            };
            (0..len).map(cell).collect()
        };
        let held = |cells: Vec<Cell>| cells.into_iter().map(|cell| self.get(cell).bytes).collect::<Vec<_>>();
        let (file, to, data) = match edit {
            Edit::Move { to, from } => (to.file, registers(Run { first: to, ..from }), held(registers(from))),
            Edit::Swap(a, b) => (a.file, [a, b].map(Cell::Register).into(), held([b, a].map(Cell::Register).into())),
            Edit::Store { to, from } => (from.first.file, slots(to, from.len), held(registers(from))),
            Edit::Load { to, from } => (to.first.file, registers(to), held(slots(from, to.len))),
            Edit::Undefined(to) => (to.first.file, registers(to), to.iter().map(|_| self.made_up()).collect()),
            Edit::Recompute { to, inst } => {
                let Some(operand) = self.function.operands(inst).next() else { return };
                (
                    to.first.file,
                    registers(to),
                    (0..operand.len).map(|register| self.constant(inst, &operand, register)).collect(),
                )
            }
        };
        to.into_iter().zip(data).for_each(|(cell, data)| self.store(cell, file, data, is_whole_wave));
    }
}

fn unit(operand: &Operand, register: u8) -> Cell {
    match operand.subject {
        Subject::Value { value, first } => Cell::Unit(value, first + register),
        Subject::Fixed(reg) => Cell::Fixed(reg.plus(register.into())),
    }
}
