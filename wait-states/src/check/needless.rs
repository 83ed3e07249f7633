//! Finds padding that is stronger than any rule needs.
//!
//! Each piece is shortened in turn, in the checker's own copy of the function, and stays so unless a hazard then runs
//! through it. Only the hazards near it are looked at, so the time is linear.

use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_isa::op;

use super::marks::MarkChecker;
use super::replay;
use super::search::{Between, Search};
use crate::edit::NewInst;
use crate::program::{Program, Reader, Step};
use crate::rules::{ANY_SPEED, Class, Clock, RuleSet, Ticks, alu_field};

/// Padding is kept if more instructions than this lie on the paths on which a producer could reach it.
const MOST_SEARCHED: usize = 1024;
/// It is also kept if it separates soft clauses and either has more instructions than this.
const LONGEST_CLAUSE: usize = 64;
/// The pause after an export ends within this many instructions.
const EXPORT_PAUSE: usize = 4;
/// The bits of the operand of `s_wait_alu` that belong to no field.
const UNUSED_BITS: u16 = 0x0060;

/// Padding that can be shortened or removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Needless {
    /// An `s_nop`, a `v_nop` or an `s_wait_alu`.
    pub inst: Inst,
    /// What would be enough in its place, if anything is needed.
    pub enough: Option<NewInst>,
}

struct Trial<'a> {
    reader: &'a mut Reader,
    search: &'a mut Search,
    block: Block,
    inst: Inst,
}

pub(super) fn find(reader: &mut Reader, search: &mut Search, marks: &mut MarkChecker) -> Vec<Needless> {
    let mut needless = Vec::new();
    if reader.program.has_unknown {
        return needless;
    }
    let for_marks =
        reader.rules.marking.map(|marking| marks.needed_fields(marking, &reader.program)).unwrap_or_default();
    search.prepare(reader);
    for block in reader.program.blocks.blocks() {
        let mut clause_members = 0;
        let insts = reader.program.blocks.block_insts(block);
        for inst in insts.iter().take(if reader.program.graph.is_reachable(block) { insts.len() } else { 0 }) {
            let step = *reader.program.step(inst);
            let opcode = reader.program.form(&step).description.opcode();
            let mut trial = Trial { reader, search, block, inst };
            let shorter = match opcode {
                _ if step.class.is_empty() => None,
                _ if clause_members > 0 => {
                    clause_members -= 1;
                    None
                }
                op::S_CLAUSE => {
                    clause_members = step.clause_members();
                    None
                }
                op::S_NOP => trial.shorten_nop(step),
                _ if step.class.contains(Class::V_NOP) => trial.remove_vector_nop(),
                _ if step.class.contains(Class::ALU_WAIT) => {
                    let fields = for_marks.binary_search_by_key(&inst, |wait| wait.0).map_or(0, |nth| for_marks[nth].1);
                    trial.weaken_wait(step.immediate, fields)
                }
                _ => None,
            };
            needless.extend(shorter.map(|enough| Needless { inst, enough }));
        }
    }
    needless
}

/// Each of the first three methods returns what is enough in place of the padding, unless all of it is needed.
impl Trial<'_> {
    fn shorten_nop(&mut self, step: Step) -> Option<Option<NewInst>> {
        let Reader { rules, program, .. } = &*self.reader;
        let is_in_pause = self.earlier().take(EXPORT_PAUSE).any(|it| it.class.contains(Class::EXPORT));
        if is_in_pause && rules.features.needs_export_priority {
            return None;
        }
        // The wait pass puts one before the message that releases the VGPRs.
        let is_message = |next: &Step| program.form(next).description.opcode() == op::S_SENDMSG;
        let least = u8::from(rules.has_delays && self.later().next().is_some_and(is_message));
        let count = (step.immediate as u8 & rules.nop_mask) + 1;
        let enough = |count| (count > 0).then_some(NewInst::Nop(count));
        let needed = least.saturating_add(self.try_instead(enough(least)));
        if needed > least && (needed >= count || self.try_instead(enough(needed)) > 0) {
            return None;
        }
        (needed < count).then_some(enough(needed))
    }

    fn remove_vector_nop(&mut self) -> Option<Option<NewInst>> {
        let Reader { rules, program, .. } = &*self.reader;
        // On gfx1250 the wait pass starts a kernel with a memory instruction and a `v_nop`.
        let is_at_entry = rules.features.coexecutes
            && self.earlier().next().is_some_and(|previous| previous.class.contains(Class::VMEM))
            && !self.earlier().any(|step| step.class.contains(Class::VALU));
        (!is_at_entry && !program.may_forward_partly(rules) && self.try_instead(None) == 0).then_some(None)
    }

    /// `for_marks` are the fields that marked SGPRs need.
    fn weaken_wait(&mut self, operand: u16, for_marks: u16) -> Option<Option<NewInst>> {
        use alu_field::*;
        let Reader { rules, program, .. } = &*self.reader;
        let for_forwarding = if program.may_forward_partly(rules) { VA_VDST } else { 0 };
        let free = rules.own_alu_fields & !for_marks & !for_forwarding;
        let mut weaker = operand;
        for field in
            [VA_VDST, VM_VSRC, VA_SDST, VA_VCC, SA_SDST].into_iter().filter(|field| field & free & !operand == *field)
        {
            if self.try_instead(Some(NewInst::AluWait(weaker | field))) == 0 {
                weaker |= field;
            }
        }
        if weaker | UNUSED_BITS == u16::MAX && self.try_instead(None) == 0 {
            return Some(None);
        }
        (weaker != operand).then_some(Some(NewInst::AluWait(weaker)))
    }

    /// Puts `new` in place of the padding, and takes that back if a hazard then runs through it. Returns the most that
    /// such a hazard lacks.
    fn try_instead(&mut self, new: Option<NewInst>) -> u8 {
        let step = self.reader.step_of(new);
        let old = std::mem::replace(&mut self.reader.program.steps[self.inst.index()], step);
        let (form, index) = (self.reader.program.form(&old), &self.reader.rules.index);
        let affected = (index.advanced_by(form.ticks) | form.parts.ends) & self.reader.program.relevant;
        let missing =
            self.most_missing(affected).unwrap_or(u8::MAX).max((new.is_none() && self.joins_clauses()).into());
        if missing > 0 {
            self.reader.program.steps[self.inst.index()] = old;
        }
        missing
    }

    /// The most that a hazard of one of `rules` lacks on a path through the padding, unless too many paths lead there.
    fn most_missing(&mut self, rules: RuleSet) -> Option<u8> {
        let (reader, mut missing, mut budget) = (&*self.reader, 0, MOST_SEARCHED);
        let Reader { rules: crate::rules::Rules { index, .. }, program, .. } = reader;
        let start = Between { age: Ticks::default(), open: rules, passed: Class::empty() };
        let mut ways = vec![(self.block, self.inst, start)];
        while let Some((block, end, mut between)) = ways.pop() {
            budget = budget.checked_sub(1)?;
            for producer in (program.blocks.block_insts(block).start.index()..end.index()).rev().map(Inst::new) {
                if between.open == 0 {
                    break;
                }
                budget = budget.checked_sub(1)?;
                let (step, Between { age, open, passed }) = (program.step(producer), between);
                let form = program.form(step);
                if form.parts.produces & open != 0 {
                    let own = Between { open: form.parts.produces & open, ..between };
                    self.search.run(reader, producer, (self.block, self.inst), own, &mut |breach| {
                        let is_timed = breach.rule.clock == Clock::WaitStates;
                        missing = missing.max(if is_timed { breach.demand.distance - breach.found } else { 1 });
                    });
                }
                let age = age.plus(form.ticks);
                between = Between {
                    age,
                    open: index.still_open(open & !form.parts.ends, ANY_SPEED, age),
                    passed: passed | step.class,
                };
            }
            let earlier = program.graph.predecessors(block).iter().filter(|_| between.open != 0);
            ways.extend(earlier.map(|&block| (block, program.blocks.block_insts(block).end, between)));
        }
        Some(missing)
    }

    /// Whether the memory instructions on both sides of the padding would make a soft clause that cannot be replayed.
    fn joins_clauses(&self) -> bool {
        let Reader { rules, program, .. } = &*self.reader;
        let kind =
            self.earlier().next().zip(self.later().next()).map(|(last, next)| last.class & next.class & rules.replayed);
        let Some(kind) = kind.filter(|kind| !kind.is_empty()) else { return false };
        let (before, after) = program.steps.split_at(self.inst.index());
        let continues = |step: &&Step| step.class.is_empty() || step.class.intersects(kind);
        let back = before.iter().rev().take(LONGEST_CLAUSE).take_while(continues).count();
        let ahead = after.iter().take(LONGEST_CLAUSE).take_while(continues).count();
        let mut findings = Vec::new();
        replay::check_stretch(program, kind, before.len() - back..before.len() + ahead, &mut findings);
        back.max(ahead) == LONGEST_CLAUSE || !findings.is_empty()
    }

    /// The instructions before the padding in the layout, nearest first.
    fn earlier(&self) -> impl Iterator<Item = &Step> {
        emitted(&self.reader.program, (0..self.inst.index()).rev())
    }

    fn later(&self) -> impl Iterator<Item = &Step> {
        emitted(&self.reader.program, self.inst.index() + 1..self.reader.program.steps.len())
    }
}

fn emitted(program: &Program, indices: impl Iterator<Item = usize>) -> impl Iterator<Item = &Step> {
    indices.take(MOST_SEARCHED).map(|index| &program.steps[index]).filter(|step| !step.class.is_empty())
}
