//! Checks the memory instructions that may be replayed after a page fault.
//!
//! A branch ends a soft clause, so each one is a stretch of the layout, and no search is needed.

use gpu_flow::{ControlFlow, EntityRef, Inst, InstRange};

use super::finding::{Finding, Severity};
use crate::program::{Program, REGISTERS, Reader, register_named};
use crate::rules::stateful::{SCALAR_CLAUSE, STORE_IN_CLAUSE, VECTOR_CLAUSE};
use crate::rules::{Class, Rule, Tolerated};

/// A soft clause. After a finding a new one starts, as it would after the cure.
struct Run {
    start: Inst,
    kind: Class,
    first_writer: Option<Inst>,
    /// A member and a register that it shares with another member or with itself, of which one use is a write.
    clash: Option<(Inst, usize)>,
}

/// For each register, the last memory instruction that read it, and the last that wrote it.
struct LastUses(Vec<[Option<Inst>; 2]>);

impl LastUses {
    fn add(&mut self, program: &Program, run: &mut Run, inst: Inst) {
        for access in program.accesses(program.step(inst)) {
            for register in access.registers() {
                let (uses, own) = (&mut self.0[register], usize::from(access.is_write()));
                uses[own] = Some(inst);
                run.clash =
                    run.clash.or(uses[1 - own].filter(|&other| other >= run.start).map(|other| (other, register)));
            }
            run.first_writer = run.first_writer.or(access.is_write().then_some(inst));
        }
    }
}

pub(super) fn check(Reader { rules, program, .. }: &Reader, findings: &mut Vec<Finding>) {
    let (mut last_uses, mut open) = (LastUses(vec![[None; 2]; REGISTERS]), None::<Run>);
    for block in program.blocks.blocks() {
        let falls_in = program.graph.predecessors(block).iter().any(|other| other.index() + 1 == block.index());
        open = open.filter(|_| falls_in);
        for inst in program.blocks.block_insts(block).iter().filter(|&inst| !program.step(inst).class.is_empty()) {
            let kind = program.step(inst).class & rules.replayed;
            open = open.filter(|run| run.kind == kind);
            if kind.is_empty() {
                continue;
            }
            if let Some(run) = &mut open {
                let Some(finding) = join(program, &mut last_uses, run, inst) else { continue };
                findings.push(finding);
            }
            let run = open.insert(Run { start: inst, kind, first_writer: None, clash: None });
            last_uses.add(program, run, inst);
        }
    }
}

fn join(program: &Program, last_uses: &mut LastUses, run: &mut Run, inst: Inst) -> Option<Finding> {
    let writer = run.first_writer;
    if let Some(writer) = writer.filter(|_| program.step(inst).class.contains(Class::STORE)) {
        return Some(finding(&STORE_IN_CLAUSE, writer, inst, None));
    }
    last_uses.add(program, run, inst);
    let rule = if run.kind == Class::SMEM { &SCALAR_CLAUSE } else { writer.map(|_| &VECTOR_CLAUSE)? };
    let (other, register) = run.clash?;
    Some(finding(rule, if other == inst { run.start } else { other }, inst, Some(register)))
}

fn finding(rule: &'static Rule, producer: Inst, consumer: Inst, register: Option<usize>) -> Finding {
    let between = InstRange { start: Inst::new(producer.index() + 1), end: consumer };
    Finding {
        rule,
        producer,
        consumer,
        path: Some(between).into_iter().filter(|range| !range.is_empty()).collect(),
        register: register.and_then(register_named),
        found: 0,
        needed: 1,
        is_drain: false,
        severity: if rule.tolerated == Tolerated::Always { Severity::Warning } else { Severity::Error },
    }
}
