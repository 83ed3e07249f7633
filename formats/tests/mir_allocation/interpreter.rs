//! Runs MIR before and after allocation in lockstep, lane by lane. It takes nothing from the allocator's
//! view of MIR, so it sees faults in that view and in the applying of edits.
//!
//! Moves, spills, mask arithmetic and branches on EXEC have their real meaning. Every other instruction
//! must read the same in both functions, and writes the same random result to both.

use crate::moves::{Moment, Side, is_exec, name, number, scalar};
use crate::storage::{Datum, LANES, UNDEFINED, caller_saved};
use fastrand::Rng;
use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_formats::mir::{Function, Operand, OperandKind};

const MOST_RUNS: u64 = 24;
const CROSS_LANE: [&str; 6] = ["V_READLANE", "_dpp", "V_PERMLANE", "V_MFMA", "V_WMMA", "V_SWMMAC"];
/// These write every lane of their result, whatever EXEC is.
const MATRIX_PRODUCTS: [&str; 4] = ["V_MFMA", "V_SMFMAC", "V_WMMA", "V_SWMMAC"];

/// How many of a function's instructions lie in blocks that some lane ran.
pub type Covered = usize;

/// Runs both functions along random paths, until these stop reaching new blocks.
pub fn compare(before: &Function, after: &Function) -> Result<Covered, String> {
    let mut machine = Machine {
        before: Side::new(before),
        after: Side::new(after),
        rng: Rng::with_seed(before.num_insts() as u64),
        visits: vec![0; before.num_blocks()],
        wave: Wave::default(),
    };
    let (fresh, mut runs) = ([machine.before.storage.clone(), machine.after.storage.clone()], 0);
    while runs < MOST_RUNS && (runs < 2 || machine.visits.contains(&0)) {
        [machine.before.storage, machine.after.storage] = fresh.clone();
        machine.run()?;
        runs += 1;
    }
    Ok(before
        .blocks()
        .filter(|block| machine.visits[block.index()] > 0)
        .map(|block| before.block_insts(block).len())
        .sum())
}

#[derive(Default)]
struct Wave {
    exec: u8,
    /// In whole-wave mode, the mask from before it.
    outer: Option<u8>,
    time: u32,
    off_since: [u32; LANES],
}

impl Wave {
    fn set_exec(&mut self, exec: u8) {
        (0..LANES)
            .filter(|lane| (self.exec & !exec) >> lane & 1 == 1)
            .for_each(|lane| self.off_since[lane] = self.time);
        self.exec = exec;
    }

    /// What is written in whole-wave mode has always been there, as far as any lane can tell.
    fn now(&self) -> Moment {
        Moment { mask: self.exec, time: if self.outer.is_some() { 0 } else { self.time } }
    }
}

struct Machine<'f, 'old, 'new> {
    before: Side<'f, 'old>,
    after: Side<'f, 'new>,
    rng: Rng,
    visits: Vec<u32>,
    wave: Wave,
}

impl Machine<'_, '_, '_> {
    fn run(&mut self) -> Result<(), String> {
        self.wave = Wave { exec: u8::MAX >> 1, time: 1, ..Wave::default() };
        let (fuel, mut next) = (3 * self.before.function.num_insts() as u32 + 200, Some(Block::ENTRY));
        while let Some(block) = next.filter(|_| self.wave.time < fuel) {
            next = self.block(block)?;
        }
        Ok(())
    }

    /// Runs `block`, and returns the next.
    fn block(&mut self, block: Block) -> Result<Option<Block>, String> {
        let (before, after) = (self.before.function, self.after.function);
        self.visits[block.index()] += 1;
        self.before.enter(block);
        self.after.enter(block);
        loop {
            self.wave.time += 1;
            let (old, new) = match (self.before.advance(self.wave.now()), self.after.advance(self.wave.now())) {
                (None, None) => {
                    return Ok(before.successors(block).iter().copied().find(|to| to.index() == block.index() + 1));
                }
                (Some(old), Some(new)) if is_alike(before, old, after, new) => (old, new),
                (old, new) => {
                    let old = old.map(|inst| before.display(inst).to_string());
                    let new = new.map(|inst| after.display(inst).to_string());
                    return Err(format!("bb.{} does {new:?} in the place of {old:?}", before.block_number(block)));
                }
            };
            self.wave.time += 1;
            self.compare_reads(old, new)?;
            self.write_results(old, new);
            if let Some(target) = self.branch(block, old) {
                return Ok(Some(target));
            }
        }
    }

    fn compare_reads(&self, old: Inst, new: Inst) -> Result<(), String> {
        let (before, after, wave) = (&self.before, &self.after, &self.wave);
        let name = name(before.function, old);
        let is_cross_lane = CROSS_LANE.iter().any(|word| name.contains(word));
        for (index, (was, is)) in before.function.operands(old).iter().zip(after.function.operands(new)).enumerate() {
            let Some(source) = before.storage.locate(was).filter(|_| !was.is_def()) else { continue };
            if was.is_undef() && (source.is_vector || !name.starts_with("V_SET_INACTIVE")) {
                continue;
            }
            let wrong = |what: String| {
                let line = after.function.line(new).unwrap_or_default();
                format!("line {line}, `{}`: operand {index} {what}", after.function.display(new))
            };
            let place = after
                .storage
                .locate(is)
                .filter(|place| (place.halves.len(), place.is_vector) == (source.halves.len(), source.is_vector));
            let place = place.ok_or_else(|| wrong("is another kind of register".into()))?;
            for (half, held) in source.halves.zip(&after.storage.data[place.halves]) {
                let (expected, written_at) = (&before.storage.data[half], before.storage.written_at[half]);
                let is_on = |lane: usize| wave.outer.unwrap_or(wave.exec) >> lane & 1 == 1;
                let sees_all = is_cross_lane || (wave.outer.is_some() && written_at == 0);
                let is_read =
                    |lane: usize| !source.is_vector || is_on(lane) || (sees_all && wave.off_since[lane] >= written_at);
                let differs = |&lane: &usize| expected[lane].is_some() && expected[lane] != held[lane] && is_read(lane);
                if let Some(lane) = (expected != held).then(|| (0..LANES).find(differs)).flatten() {
                    return Err(wrong(format!("holds something else in lane {lane}")));
                }
            }
        }
        Ok(())
    }

    /// The value of a scalar source before allocation. What is undefined counts as 0.
    fn source(&self, operand: &Operand) -> u64 {
        let storage = &self.before.storage;
        match storage.locate(operand) {
            Some(location) => storage.data[location.halves]
                .iter()
                .rev()
                .fold(0, |sum, half| sum << 16 | u64::from(half[0].unwrap_or(0))),
            None if is_exec(operand) => self.wave.exec.into(),
            None => number(operand).unwrap_or(0),
        }
    }

    /// The result of `old` if it is mask arithmetic. Any change of EXEC on the side is made.
    fn mask_arithmetic(&mut self, old: Inst) -> Option<u64> {
        let (function, exec) = (self.before.function, self.wave.exec);
        let (name, operands) = (name(function, old), function.operands(old));
        let [a, b] = [1, 2].map(|index| operands.get(index).map_or(0, |operand| self.source(operand)));
        let operate = |operation: &str, a: u64, b: u64| match operation {
            "MOV" => Some(a),
            "NOT" => Some(!a),
            "AND" => Some(a & b),
            "OR" => Some(a | b),
            "XOR" => Some(a ^ b),
            "ANDN2" => Some(a & !b),
            "ORN2" => Some(a | !b),
            "NAND" => Some(!(a & b)),
            "NOR" => Some(!(a | b)),
            "XNOR" => Some(!(a ^ b)),
            _ => None,
        };
        match name.split('_').collect::<Vec<_>>()[..] {
            ["COPY"] => Some(a),
            ["ENTER", "STRICT", _] => {
                (self.wave.outer, self.wave.exec) = (Some(exec), u8::MAX);
                Some(exec.into())
            }
            ["EXIT", "STRICT", _] => {
                self.wave.exec = self.wave.outer.take()?;
                Some(a)
            }
            ["S", "CSELECT", ..] => Some(if self.rng.bool() { a } else { b }),
            ["S", operation, "SAVEEXEC", ..] => {
                self.wave.set_exec(operate(operation, a, exec.into())? as u8);
                Some(exec.into())
            }
            ["S", operation, "B32" | "B64", ..] => operate(operation, a, b),
            _ => None,
        }
    }

    fn write_results(&mut self, old: Inst, new: Inst) {
        let (before, after) = (self.before.function, self.after.function);
        let (name, now) = (name(before, old), self.wave.now());
        let computed = if name.starts_with("V_") { None } else { self.mask_arithmetic(old) };
        if name == "SI_CALL" {
            for location in caller_saved() {
                self.before.storage.write(&location, now.mask, now.time, |_| UNDEFINED);
                self.after.storage.write(&location, now.mask, now.time, |_| UNDEFINED);
            }
        }
        for (index, (was, is)) in
            before.operands(old).iter().zip(after.operands(new)).enumerate().filter(|pair| pair.1.0.is_def())
        {
            let computed = computed.filter(|_| index == 0);
            if let (true, Some(mask)) = (is_exec(was), computed) {
                self.wave.set_exec(mask as u8);
            }
            let Some(location) = self.before.storage.locate(was) else { continue };
            // The scalar result of a vector instruction is a lane mask, unless it reads one lane.
            let is_mask = name.starts_with("V_") && !name.contains("LANE");
            let lanes = [self.rng.u8(..), self.rng.u8(..), u8::MAX, 0][self.rng.usize(0..4)] & now.mask;
            let number = computed.unwrap_or(if is_mask { lanes.into() } else { self.rng.u64(..) });
            let is_made_up = location.is_vector && computed.is_none();
            let made_up = |rng: &mut Rng| -> Datum { std::array::from_fn(|_| Some(rng.u16(..))) };
            let halves = 0..location.halves.len();
            let data: Vec<_> = halves
                .map(|half| match () {
                    () if is_made_up => made_up(&mut self.rng),
                    () if half < 4 => scalar(number, half),
                    () => scalar(self.rng.u64(..), 0),
                })
                .collect();
            let datum = |half: usize| data.get(half).copied().unwrap_or(UNDEFINED);
            if name == "V_WRITELANE_B32" {
                let lane = 1 << self.rng.usize(0..LANES);
                self.before.write_lanes(was, lane, datum);
                self.after.write_lanes(is, lane, datum);
                continue;
            }
            if MATRIX_PRODUCTS.iter().any(|start| name.starts_with(start)) {
                // Every lane that was ever on has seen this write.
                let now = Moment { time: now.time.min(1), ..now };
                self.before.define(was, now, datum);
                self.before.write_lanes(was, u8::MAX, datum);
                self.after.write_lanes(is, u8::MAX, datum);
                continue;
            }
            self.before.define(was, now, datum);
            self.after.define(is, now, datum);
        }
    }

    /// Where `old` jumps, if it does. A branch on a condition code prefers the block that has run less.
    fn branch(&mut self, block: Block, old: Inst) -> Option<Block> {
        let function = self.before.function;
        let OperandKind::Block(target) = function.operands(old).first()?.kind else { return None };
        let is_taken = match name(function, old) {
            "S_BRANCH" => true,
            "S_CBRANCH_EXECZ" => self.wave.exec == 0,
            "S_CBRANCH_EXECNZ" | "SI_WATERFALL_LOOP" => self.wave.exec != 0,
            _ => {
                let visits = |block: &Block| self.visits[block.index()];
                let is_rarest = function.successors(block).iter().all(|other| visits(&target) <= visits(other));
                is_rarest != (self.rng.u8(0..3) == 0)
            }
        };
        is_taken.then_some(target)
    }
}

fn is_alike(before: &Function, old: Inst, after: &Function, new: Inst) -> bool {
    let (was, is) = (name(before, old), name(after, new));
    before.operands(old).len() == after.operands(new).len() && (was == is || was.replace("_vgprcd", "") == is)
}
