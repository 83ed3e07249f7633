//! Finds two instructions that stand close together and can become one, and moves one of them to the other.

use gpu_flow::{EntityRef, Inst};
use gpu_isa::{Bank, Description, Flags, Isa, Kind, Operand, Unit};
use smallvec::SmallVec;

use super::cursor::describe;
use crate::code::{Code, EditCode};

/// How far apart the two instructions may stand.
const REACH: usize = 24;

/// The instruction that takes the place of two.
pub(super) type Joined = (Description, SmallVec<[Operand; 14]>);

/// A way in which two instructions can become one.
pub(super) trait Join {
    /// What it needs to know of one instruction.
    type Half;

    /// That, if the instruction could be one of two.
    fn half(&self, description: Description, operands: &[Operand]) -> Option<Self::Half>;

    /// A quick test, which must hold for any two that can be joined.
    fn may_join(&self, first: &Self::Half, second: &Self::Half) -> bool;

    /// The instruction that does both. `second` reads no result of `first`, but may overwrite its sources.
    fn join(&self, first: &Self::Half, second: &Self::Half) -> Option<Joined>;
}

/// Joins each instruction of `code` with the nearest later one that `rule` allows. The registers are allocated, and
/// there are no waits yet.
pub(super) fn join_neighbours<J: Join>(code: &mut impl EditCode, isa: Isa, rule: &J) {
    let (mut halves, mut footprints) = (Vec::new(), Vec::new());
    for block in code.blocks() {
        let insts = code.block_insts(block);
        let half = |inst| Some((inst, rule.half(describe(code, isa, inst)?, code.operands(inst))?));
        halves.clear();
        halves.extend(insts.iter().filter_map(half).filter(|&(inst, _)| !code.is_glued(inst)).map(Some));
        if halves.len() < 2 {
            continue;
        }
        footprints.clear();
        footprints.resize(insts.len(), None);
        let mut window = Window { isa, start: insts.start.index(), footprints: &mut footprints };
        for index in 0..halves.len() {
            let (Some(first), later) = (halves[index].take(), &mut halves[index + 1..]) else { continue };
            window.join_with_one_of(code, rule, first, later);
        }
    }
    code.commit();
}

/// The footprints of the instructions of one block, each worked out when it is first needed.
struct Window<'a> {
    isa: Isa,
    start: usize,
    footprints: &'a mut [Option<Footprint>],
}

impl Window<'_> {
    #[inline]
    fn footprint(&mut self, code: &impl Code, inst: Inst) -> &mut Footprint {
        self.footprints[inst.index() - self.start].get_or_insert_with(|| Footprint::of(code, self.isa, inst))
    }

    fn join_with_one_of<J: Join>(
        &mut self,
        code: &mut impl EditCode,
        rule: &J,
        (first, own): (Inst, J::Half),
        later: &mut [Option<(Inst, J::Half)>],
    ) {
        let (mut between, mut passed) = (Footprint::default(), first.index() + 1);
        for slot in later.iter_mut().take(REACH) {
            let Some((second, other)) = slot.as_ref().map(|(inst, half)| (*inst, half)) else { continue };
            if second.index() > first.index() + REACH {
                return;
            }
            if !rule.may_join(&own, other) {
                continue;
            }
            (passed..second.index()).for_each(|index| between.add(self.footprint(code, Inst::new(index))));
            passed = second.index();
            let [early, late] = [first, second].map(|inst| *self.footprint(code, inst));
            if between.is_barrier || late.is_barrier {
                return;
            }
            if early.writes.meets(late.reads) || early.writes.meets(late.writes) {
                continue;
            }
            // Above a load, the second might have to wait for an earlier one, and would hold this one up.
            let (place, gap) = match () {
                () if !between.accesses_memory && !late.conflicts_with(&between) => (first, second),
                () if !early.conflicts_with(&between) => (second, first),
                () => continue,
            };
            let Some((description, operands)) = rule.join(&own, other) else { continue };
            code.replace(place, description, &operands);
            code.remove(gap);
            let moved = std::mem::take(self.footprint(code, gap));
            self.footprint(code, place).add(&moved);
            *slot = None;
            return;
        }
    }
}

/// A set of registers. Vector registers that are 128 apart share a bit, and so do the rarely named scalar ones.
#[derive(Clone, Copy, Default)]
struct Registers {
    vector: u128,
    scalar: u128,
}

impl Registers {
    #[inline]
    fn meets(self, other: Self) -> bool {
        self.vector & other.vector | self.scalar & other.scalar != 0
    }

    #[inline]
    fn add(&mut self, other: Self) {
        self.vector |= other.vector;
        self.scalar |= other.scalar;
    }
}

/// What some instructions read and write.
#[derive(Clone, Copy, Default)]
struct Footprint {
    reads: Registers,
    writes: Registers,
    accesses_memory: bool,
    /// Whether nothing may move past them.
    is_barrier: bool,
}

impl Footprint {
    fn of<C: Code>(code: &C, isa: Isa, inst: Inst) -> Self {
        let is_plain = |found: &Description| {
            matches!(found.kind(), Kind::Plain | Kind::Move)
                && !matches!(found.unit(), Unit::None | Unit::Control)
                && !found.has(Flags::SIDE_EFFECTS | Flags::INDEXED)
        };
        let Some(description) = describe(code, isa, inst).filter(|found| is_plain(found) && !code.is_glued(inst))
        else {
            return Self { is_barrier: true, ..Self::default() };
        };
        let mut own = Self { accesses_memory: description.has(Flags::MAY_LOAD | Flags::MAY_STORE), ..Self::default() };
        code.operands(inst).iter().for_each(|operand| own.note(operand));
        if !C::LISTS_HIDDEN_OPERANDS {
            description.hidden_operands().for_each(|operand| own.note(&operand));
        }
        own
    }

    #[inline]
    fn note(&mut self, operand: &Operand) {
        let Some(register) = operand.as_physical() else { return };
        let set = if operand.is_def() { &mut self.writes } else { &mut self.reads };
        let run = |start: u16| ((1_u128 << register.count.min(127)) - 1).rotate_left((start + register.first).into());
        match register.bank {
            Bank::Vgpr => set.vector |= run(0),
            Bank::Agpr => set.vector |= run(64),
            Bank::Sgpr => set.scalar |= run(0),
            Bank::Vcc | Bank::Vccz => set.scalar |= 1 << 122,
            Bank::Exec | Bank::Execz => set.scalar |= 1 << 123,
            Bank::Scc | Bank::SrcScc => set.scalar |= 1 << 124,
            Bank::Mode => set.scalar |= 1 << 125,
            Bank::Null | Bank::NoReg => {}
            _ => set.scalar |= 1 << 126,
        }
    }

    #[inline]
    fn add(&mut self, other: &Self) {
        self.reads.add(other.reads);
        self.writes.add(other.writes);
        self.accesses_memory |= other.accesses_memory;
        self.is_barrier |= other.is_barrier;
    }

    /// Whether either writes a register that the other reads or writes.
    #[inline]
    fn conflicts_with(&self, other: &Self) -> bool {
        self.writes.meets(other.reads) || self.writes.meets(other.writes) || self.reads.meets(other.writes)
    }
}
