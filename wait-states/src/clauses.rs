//! Places `s_clause`, which keeps a wave's memory instructions together.
//!
//! A clause joins adjacent plain loads, or plain stores, of one kind that have the same base address. It ends before a
//! member that would overwrite a source of the clause, so that it can always be replayed.

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_isa::{Flags, op};

use crate::edit::{Edit, NewInst};
use crate::program::{Access, Program, Reader, Step};
use crate::rules::{Class, Rules, Uses};

const READS: Uses = Uses::VECTOR_READ.union(Uses::SCALAR_READ);
const WRITES: Uses = Uses::VECTOR_WRITE.union(Uses::SCALAR_WRITE);
const MEMORY: Class = Class::SMEM.union(Class::VMEM);

/// What the members of a clause have in common: the flags of their kind, and their base address.
type Key = (Flags, Option<Access>);

/// Sets `all` to the clauses merged with `earlier`, which are the edits of the earlier passes.
pub(crate) fn place(reader: &Reader, is_glued: &dyn Fn(Inst) -> bool, mut earlier: &[Edit], all: &mut Vec<Edit>) {
    let Reader { rules, program, .. } = reader;
    all.clear();
    for block in program.blocks.blocks() {
        let insts = program.blocks.block_insts(block).indices();
        let (steps, mut first) = (&program.steps[..insts.end], insts.start);
        while let Some(skipped) = steps.get(first..).and_then(find_start) {
            first += skipped;
            if steps[first].class.contains(Class::HINT) {
                // The members of a clause that is already there stay as they are.
                let is_clause = program.form(&steps[first]).description.opcode() == op::S_CLAUSE;
                first += 1 + if is_clause { usize::from(steps[first].clause_members()) } else { 0 };
                continue;
            }
            let (before, after) = earlier.split_at(earlier.iter().take_while(|it| it.inst.index() <= first).count());
            all.extend_from_slice(before);
            earlier = after;
            let next_edit = earlier.first().map_or(usize::MAX, |edit| edit.inst.index());
            let end = insts.end.min(next_edit).min(first + usize::from(rules.longest_clause));
            let length = longest_clause(rules, program, &steps[first..end], |nth| is_glued(Inst::new(first + nth)));
            if length > 1 {
                all.push(Edit::without_reason(
                    program.blocks.origin(block),
                    Inst::new(first),
                    NewInst::Clause(length as u8),
                ));
            }
            first += length.max(1);
        }
    }
    all.extend_from_slice(earlier);
}

/// The place of the first hint, or of the first of two adjacent memory instructions.
fn find_start(steps: &[Step]) -> Option<usize> {
    steps.windows(2).position(|pair| !(pair[0].class & (pair[1].class & MEMORY | Class::HINT)).is_empty())
}

/// How many of `steps` make a clause with the first.
fn longest_clause(rules: &Rules, program: &Program, steps: &[Step], is_glued: impl Fn(usize) -> bool) -> usize {
    let Some(wanted) = key(rules, program, &steps[0]) else { return 0 };
    let mut members = program.footprint(&steps[0]);
    let joins = |&(nth, next): &(usize, &Step)| {
        let is_apart = |member: &Step| {
            program.shared((member, READS), (next, WRITES)).is_none()
                && program.shared((member, WRITES), (next, READS)).is_none()
        };
        let own = program.footprint(next);
        let may_clash = nth > 0 && members.may_clash_with(own);
        members = members.union(own);
        (nth == 0 || key(rules, program, next) == Some(wanted))
            && !is_glued(nth)
            && (!may_clash || steps[..nth].iter().all(is_apart))
    };
    steps.iter().enumerate().take_while(joins).count()
}

fn key(rules: &Rules, program: &Program, step: &Step) -> Option<Key> {
    let formats = Flags::SMRD | Flags::MUBUF | Flags::MTBUF | Flags::FLAT;
    let kind = formats | Flags::GLOBAL | Flags::SCRATCH | Flags::MAY_LOAD | Flags::MAY_STORE;
    let flags = program.form(step).description.flags() & kind;
    let is_plain = match (flags.contains(Flags::MAY_LOAD), flags.contains(Flags::MAY_STORE)) {
        (true, false) => step.uses.intersects(WRITES) && program.shared((step, READS), (step, WRITES)).is_none(),
        (false, true) => rules.clauses_hold_stores && step.class.contains(Class::VMEM),
        _ => false,
    };
    let base = program.having(step, Uses::BASE).next();
    let has_address = base.is_some() || flags.contains(Flags::SCRATCH);
    (is_plain && has_address && flags.intersects(formats) && step.class.intersects(MEMORY)).then_some((flags, base))
}
