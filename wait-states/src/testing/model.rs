//! A model that steps the pipelines along one run of a program. It has the rules, and knows nothing of blocks.

use std::collections::HashMap;

use gpu_flow::Inst;

use crate::program::{Program, Reader, Step};
use crate::rules::stateful::{FORWARDED_AGE, FORWARDED_GAP, Marking};
use crate::rules::{Class, Ticks, Uses, WAITS_FOR_VALU, members};

const VCC: std::ops::Range<usize> = 106..108;

/// One hazard of an instruction that is still running.
struct Running {
    producer: Inst,
    rule: usize,
    age: Ticks,
    passed: Class,
}

#[derive(Clone, Copy, Default)]
struct Scalar {
    is_marked: bool,
    is_pending_from_salu: bool,
    is_pending_from_valu: bool,
}

/// The last write of each half of a VGPR since the VALU was last idle.
#[derive(Default)]
struct Vectors {
    /// The writer, how many VALU instructions came before it, and how many writes of EXEC.
    writes: HashMap<u16, (Inst, u32, u32)>,
    slots: u32,
    exec_writes: u32,
}

impl Vectors {
    /// Runs `inst`, and returns the first writers of the pairs of its sources that are forwarded in part.
    fn step(&mut self, program: &Program, inst: Inst) -> Vec<Inst> {
        let step = program.step(inst);
        self.exec_writes += u32::from(step.class.contains(Class::SALU_WRITES_EXEC));
        if step.class.intersects(WAITS_FOR_VALU | Class::CALL) {
            self.writes.clear();
        }
        if !step.class.contains(Class::VALU) {
            return Vec::new();
        }
        let halves = |uses| program.having(step, uses).flat_map(|access| access.halves());
        let sources: Vec<_> = halves(Uses::VECTOR_READ).filter_map(|half| self.writes.get(&half).copied()).collect();
        let has_second = |&&(_, slot, exec_writes): &&(Inst, u32, u32)| {
            sources.iter().any(|&(_, later, more)| {
                more > exec_writes
                    && later - slot - 1 <= FORWARDED_GAP.into()
                    && self.slots - later - 1 <= FORWARDED_AGE.into()
            })
        };
        let producers = sources.iter().filter(has_second).map(|first| first.0).collect();
        self.writes.extend(
            program
                .changed_vectors(step)
                .flat_map(|access| access.halves())
                .map(|half| (half, (inst, self.slots, self.exec_writes))),
        );
        self.slots += 1;
        producers
    }
}

/// What went wrong in a run.
#[derive(Debug, Default)]
pub(super) struct Faults {
    /// Pairs of a producer and a consumer that were too close.
    pub too_close: Vec<(Inst, Inst)>,
    /// The instructions that read a pending write, or that made a soft clause unsafe to replay.
    pub others: Vec<Inst>,
}

pub(super) fn run(reader: &Reader, trace: &[Inst]) -> Faults {
    let Reader { rules, program, .. } = reader;
    let (mut faults, mut running, mut clause) = (Faults::default(), Vec::<Running>::new(), Vec::<&Step>::new());
    let (mut scalars, mut vectors) = ([Scalar::default(); 124], Vectors::default());
    for &inst in trace {
        let step = program.step(inst);
        let form = program.form(step);
        for each in &mut running {
            let (rule, producer) = (rules.distances[each.rule], program.step(each.producer));
            let consumes =
                form.parts.consumes >> each.rule & 1 != 0 || (rule.drains && step.class.contains(Class::LEAVES));
            if consumes
                && each.passed.contains(rule.via)
                && program.unmet((each.rule, rule), producer, step, each.age).is_some()
            {
                faults.too_close.push((each.producer, inst));
            }
            (each.age, each.passed) = (each.age.plus(form.ticks), each.passed | step.class);
        }
        running.retain(|each| {
            let rule = rules.distances[each.rule];
            !step.class.intersects(rule.ended_by | Class::CALL) && each.age.on(rule.clock) < rule.longest()
        });
        let start = |rule| Running { producer: inst, rule, age: Ticks::default(), passed: Class::empty() };
        running.extend(members(form.parts.produces).map(start));
        if rules.forwards_partly {
            faults.too_close.extend(vectors.step(program, inst).into_iter().map(|producer| (producer, inst)));
        }

        let reads_pending = rules.marking.is_some_and(|marking| step_scalars(marking, program, step, &mut scalars));
        if reads_pending | joins_unsafely(program, rules.replayed, step, &mut clause) {
            faults.others.push(inst);
        }
    }
    faults
}

/// Runs `step` on the scalar registers, and returns whether it read a write that was still pending.
fn step_scalars(marking: &Marking, program: &Program, step: &Step, scalars: &mut [Scalar]) -> bool {
    let count = scalars.len();
    let registers =
        |uses| program.having(step, uses).flat_map(|access| access.registers()).filter(move |&it| it < count);
    let is = |class| step.class.intersects(class);
    let is_early = registers(Uses::SCALAR_READ).map(|register| scalars[register]).any(|scalar| {
        (scalar.is_pending_from_salu && is(marking.readers[0]))
            || (scalar.is_pending_from_valu && is(marking.readers[1]))
    });
    for (number, scalar) in scalars.iter_mut().enumerate() {
        let is_vcc = VCC.contains(&number);
        let is_interlocked = marking.is_completed_by_scalar_read
            && is(Class::SALU)
            && registers(Uses::SCALAR_READ).any(|read| VCC.contains(&read) == is_vcc);
        let wait = if is_vcc { Class::WAITS_VA_VCC } else { Class::WAITS_VA_SDST };
        scalar.is_pending_from_salu &= !is(marking.completed_by | Class::WAITS_SA_SDST);
        scalar.is_pending_from_valu &= !is(marking.completed_by | wait) && !is_interlocked;
        scalar.is_marked |= marking.is_lasting && is(Class::CALL);
    }
    for register in registers(marking.marked_by).filter(|_| is(Class::VALU)) {
        scalars[register].is_marked = true;
        scalars[register ^ 1].is_marked |= marking.is_lasting;
    }
    for register in registers(Uses::SCALAR_WRITE) {
        let scalar = &mut scalars[register];
        if scalar.is_marked && is(Class::SALU | Class::VALU) {
            let keeps_earlier = !VCC.contains(&register) || !marking.is_lasting;
            scalar.is_pending_from_salu = is(Class::SALU) || (scalar.is_pending_from_salu && keeps_earlier);
            scalar.is_pending_from_valu = is(Class::VALU) || (scalar.is_pending_from_valu && keeps_earlier);
        }
        scalar.is_marked &= marking.is_lasting;
    }
    is_early
}

/// Adds `step` to the soft clause, and returns whether a replay of the scalar loads would now read a changed source.
fn joins_unsafely<'a>(program: &Program, replayed: Class, step: &'a Step, clause: &mut Vec<&'a Step>) -> bool {
    if !step.class.intersects(replayed & Class::SMEM) {
        clause.clear();
        return false;
    }
    clause.push(step);
    let is_overwritten = |reader: &&Step| {
        clause.iter().any(|writer| program.shared((reader, Uses::SCALAR_READ), (writer, Uses::SCALAR_WRITE)).is_some())
    };
    clause.len() > 1 && clause.iter().any(is_overwritten)
}
