//! One of the two functions being run. It carries out by itself the instructions that only move data.

use crate::storage::{Datum, LANES, Location, Storage, UNDEFINED, merge, physical};
use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_formats::mir::{Bank, Function, Operand, OperandKind, PhysReg};
use std::ops::Range;

/// The lanes that a vector instruction touches, and the time at which it does.
#[derive(Clone, Copy)]
pub struct Moment {
    pub mask: u8,
    pub time: u32,
}

pub struct Side<'f, 'text> {
    pub function: &'f Function<'text>,
    pub storage: Storage,
    /// What is left of the current block.
    ahead: Range<usize>,
    /// The whole-wave registers whose single lanes are written, by their first half.
    hosts: Vec<usize>,
}

impl<'f, 'text> Side<'f, 'text> {
    pub fn new(function: &'f Function<'text>) -> Self {
        let storage = Storage::new(function);
        let reserved = function.header().items(&["machineFunctionInfo", "wwmReservedRegs"]).iter();
        let reserved: Vec<_> = reserved.filter_map(|item| physical(PhysReg::parse(item.scalar()?)?)).collect();
        let lane_writes =
            (0..function.num_insts()).map(Inst::new).filter(|&inst| name(function, inst) == "V_WRITELANE_B32");
        let written = lane_writes.filter_map(|inst| Some(storage.locate(&function.operands(inst)[0])?.halves.start));
        let mut hosts: Vec<_> =
            written.filter(|half| reserved.iter().any(|register| register.halves.contains(half))).collect();
        hosts.sort_unstable();
        hosts.dedup();
        Self { function, storage, ahead: 0..0, hosts }
    }

    pub fn enter(&mut self, block: Block) {
        self.ahead = self.function.block_insts(block).indices();
    }

    /// Runs up to the next instruction of the block that does more than move data, and returns it.
    pub fn advance(&mut self, now: Moment) -> Option<Inst> {
        while let Some(inst) = self.ahead.next().map(Inst::new) {
            if self.try_with_all_lanes(inst, now).or_else(|| self.try_move(inst, now)).is_none() {
                return Some(inst);
            }
        }
        None
    }

    /// Runs the moves and spills that `first` opens by saving EXEC in a physical register and switching all lanes on.
    fn try_with_all_lanes(&mut self, first: Inst, now: Moment) -> Option<()> {
        let function = self.function;
        let mask_move = |index: usize| match function.operands(Inst::new(index)) {
            [to, from] if name(function, Inst::new(index)).starts_with("S_MOV_B") => Some((to, from)),
            _ => None,
        };
        let (saved, _) = mask_move(first.index())
            .filter(|(to, from)| matches!(to.kind, OperandKind::Physical(_)) && is_exec(from))?;
        let mut rest = self.ahead.clone();
        mask_move(rest.next()?).filter(|(to, from)| is_exec(to) && number(from) == Some(u64::MAX))?;
        let start = rest.start;
        let last =
            rest.find(|&index| mask_move(index).is_some_and(|(to, from)| is_exec(to) && from.kind == saved.kind))?;
        self.assign(saved, now, &[])?;
        (start..last).try_for_each(|index| self.try_move(Inst::new(index), Moment { mask: u8::MAX, ..now }))?;
        self.ahead = rest;
        Some(())
    }

    /// Writes a result. `undef` on a part says that the other parts hold nothing.
    pub fn define(&mut self, operand: &Operand, now: Moment, datum: impl Fn(usize) -> Datum) -> Option<()> {
        let location = self.storage.locate(operand)?;
        if let (OperandKind::Virtual(register, Some(_)), true) = (operand.kind, operand.is_undef()) {
            self.storage.write(&self.storage.whole(register), now.mask, now.time, |_| UNDEFINED);
        }
        self.storage.write(&location, now.mask, now.time, datum);
        Some(())
    }

    /// Writes `lanes` of a vector result, whether they are on or not. Its other lanes keep what they hold.
    pub fn write_lanes(&mut self, operand: &Operand, lanes: u8, datum: impl Fn(usize) -> Datum) -> Option<()> {
        let location = self.storage.locate(operand)?;
        self.storage.write(&location, lanes, self.storage.written_at[location.halves.start], datum);
        Some(())
    }

    fn fetch(&self, operand: &Operand) -> Option<Vec<Datum>> {
        let location = self.storage.locate(operand)?;
        Some(if operand.is_undef() { vec![UNDEFINED; location.halves.len()] } else { self.storage.read(&location) })
    }

    fn assign(&mut self, operand: &Operand, now: Moment, data: &[Datum]) -> Option<()> {
        self.define(operand, now, |half| data.get(half).copied().unwrap_or(UNDEFINED))
    }

    fn lane_of_host(&self, host: &Operand, lane: &Operand) -> Option<(usize, i32)> {
        let (Location { halves, .. }, OperandKind::Immediate(lane)) = (self.storage.locate(host)?, lane.kind) else {
            return None;
        };
        self.hosts.contains(&halves.start).then_some((halves.start, lane))
    }

    fn try_move(&mut self, inst: Inst, now: Moment) -> Option<()> {
        let name = name(self.function, inst);
        match (name, self.function.operands(inst)) {
            ("KILL" | "BUNDLE", _) => Some(()),
            _ if name.starts_with("DBG_") => Some(()),
            ("IMPLICIT_DEF", [to]) => self.assign(to, now, &[]),
            ("COPY", [to, from, ..]) => self.assign(to, now, &self.fetch(from)?),
            ("V_SWAP_B32", [a, b, to_a, to_b, ..]) => {
                let (first, second) = (self.fetch(to_a)?, self.fetch(to_b)?);
                self.assign(a, now, &first).and(self.assign(b, now, &second))
            }
            ("V_WRITELANE_B32", [host, from, lane, _]) => {
                let (slot, data) = (self.lane_of_host(host, lane)?, self.fetch(from)?);
                self.storage.hosted.insert(slot, data);
                Some(())
            }
            ("V_READLANE_B32", [to, host, lane]) => {
                let data = self.storage.hosted.get(&self.lane_of_host(host, lane)?).cloned();
                self.assign(to, now, &data.unwrap_or_default())
            }
            (_, [registers, object, _, offset, ..]) if name.starts_with("SI_SPILL_") => {
                let (OperandKind::Stack(object), OperandKind::Immediate(offset)) = (object.kind, offset.kind) else {
                    return None;
                };
                let bits: usize = name.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok()?;
                let addresses = (0..bits as i32 / 16).map(|half| (object, offset + 2 * half));
                let host = Some(self.storage.locate(registers)?.halves.start).filter(|half| self.hosts.contains(half));
                if let (Some(host), u8::MAX) = (host, now.mask) {
                    self.storage.page(host, (object, offset), name.ends_with("_RESTORE"));
                    return Some(());
                }
                if name.ends_with("_RESTORE") {
                    let data: Vec<_> =
                        addresses.map(|address| *self.storage.scratch.get(&address).unwrap_or(&UNDEFINED)).collect();
                    return self.assign(registers, now, &data);
                }
                for (address, datum) in addresses.zip(self.fetch(registers)?) {
                    self.storage.pages.remove(&address);
                    merge(self.storage.scratch.entry(address).or_insert(UNDEFINED), datum, now.mask);
                }
                Some(())
            }
            // A move in all lanes is a real instruction, which LLVM does not take for a copy that it may drop.
            (_, [to, from, ..]) if is_vector_move(name) && number(from).is_none() => {
                self.assign(to, now, &self.fetch(from)?)
            }
            (_, [to, from, ..]) if is_move(name) => {
                let number = number(from)?;
                self.define(to, now, |half| scalar(number, half))
            }
            _ => None,
        }
    }
}

pub fn is_exec(operand: &Operand) -> bool {
    matches!(operand.kind, OperandKind::Physical(register) if register.bank == Bank::Exec)
}

pub fn name<'f>(function: &'f Function, inst: Inst) -> &'f str {
    function.opcode_name(function.opcode(inst))
}

fn is_move(name: &str) -> bool {
    let starts = ["S_MOV_B", "S_MOVK_", "V_MOV_B", "AV_MOV_B", "V_ACCVGPR_WRITE_"];
    starts.iter().any(|start| name.starts_with(start)) && !name.ends_with("_dpp") && !name.ends_with("_term")
}

fn is_vector_move(name: &str) -> bool {
    name == "V_MOV_B32_e32" || name.starts_with("V_ACCVGPR_")
}

/// The value of an immediate operand.
pub fn number(operand: &Operand) -> Option<u64> {
    match operand.kind {
        OperandKind::Immediate(number) => Some(i64::from(number) as u64),
        OperandKind::Wide([low, high]) => Some(u64::from(high) << 32 | u64::from(low)),
        _ => None,
    }
}

/// One half of `number`, in every lane.
pub fn scalar(number: u64, half: usize) -> Datum {
    [Some((number >> (16 * (half % 4))) as u16); LANES]
}
