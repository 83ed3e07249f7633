//! Finds two instructions that stand close together and can become one, and moves one of them to the other.

use gpu_flow::{EntityRef, Inst};
use gpu_isa::{Description, Isa, Operand};
use smallvec::SmallVec;

use super::cursor::describe;
use super::footprint::Footprint;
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
