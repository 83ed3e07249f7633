//! Checks the rules of distance by a search from each producer, and judges how serious each breach is.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gpu_flow::{ControlFlow, EntityRef, Inst};

use super::finding::{Finding, Severity};
use super::search::{Between, Breach, Search};
use crate::program::{Program, Reader, register_named};
use crate::rules::{Class, Cure, Ticks, Tolerated, Uses};

/// Adds the worst finding of each consumer to `findings`.
pub(super) fn check(reader: &Reader, search: &mut Search, findings: &mut Vec<Finding>) {
    let program = &reader.program;
    let mut worst = BTreeMap::<Inst, Finding>::new();
    let mut note = |breach: Breach<'_>| {
        // Of two that are as bad, the one with the nearer producer is kept.
        let weight = |it: &Finding| {
            (it.severity, it.needed - it.found, Reverse(it.path.iter().map(|range| range.len()).sum::<usize>()))
        };
        let finding = judge(program, &breach);
        if worst.get(&breach.consumer).is_none_or(|other| weight(&finding) > weight(other)) {
            worst.insert(breach.consumer, finding);
        }
    };
    search.prepare(reader);
    for block in program.blocks.blocks() {
        let insts = program.blocks.block_insts(block);
        for (producer, step) in insts.iter().zip(&program.steps[insts.indices()]) {
            let open = program.form(step).parts.produces & program.relevant;
            if open != 0 {
                let between = Between { age: Ticks::default(), open, passed: Class::empty() };
                search.run(reader, producer, (block, Inst::new(producer.index() + 1)), between, &mut note);
            }
        }
    }
    findings.extend(worst.into_values());
}

fn judge(program: &Program, breach: &Breach<'_>) -> Finding {
    let Breach { rule, producer, consumer, demand, found, .. } = *breach;
    let (first, last, path) = (program.step(producer), program.step(consumer), breach.path(program));
    let steps = || path.iter().flat_map(|range| &program.steps[range.indices()]);
    let passes = |class| steps().any(|step| step.class.contains(class));
    let is_tolerated = match rule.tolerated {
        Tolerated::Never => false,
        Tolerated::Always => true,
        Tolerated::UnlessAdjacent => found > 0,
        Tolerated::UnlessAdjacentAfter(class) => found > 0 && first.class.contains(class),
        Tolerated::BehindMatrix => demand.distance - found <= 2 && passes(Class::MATRIX),
        Tolerated::BehindVectorNop => passes(Class::V_NOP),
    };
    // LLVM keeps the hazard of an SGPR that a scalar instruction has written again. AMD's kernels do not.
    let rewritten = steps().filter(|step| step.class.contains(Class::SALU));
    let rewritten = rewritten.fold(0, |set, step| set | program.scalars(step, Uses::SCALAR_WRITE));
    let shared = program.scalars(first, rule.producer.uses) & program.scalars(last, rule.consumer.uses);
    let is_rewritten = rule.cure == Cure::Nop && shared != 0 && shared & !rewritten == 0;
    let suits_fast_stepping = found >= rule.distances[usize::from(program.form(first).speeds[1])];
    let sides = program.having(first, rule.producer.uses).chain(program.having(last, rule.consumer.uses));
    let depends_on_index = demand.register.is_some() && sides.into_iter().any(|it| it.uses.contains(Uses::INDEXED));
    let is_warning = is_tolerated || is_rewritten || suits_fast_stepping || depends_on_index || demand.is_drain;
    Finding {
        register: demand.register.and_then(register_named),
        found,
        needed: demand.distance,
        is_drain: demand.is_drain,
        severity: if is_warning { Severity::Warning } else { Severity::Error },
        ..Finding::new(rule, [producer, consumer], path)
    }
}
