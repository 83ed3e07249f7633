//! Checks the memory instructions that may be replayed after a page fault.
//!
//! A branch ends a soft clause, so each one is a stretch of the layout, and no search is needed.

use std::ops::Range;

use gpu_flow::{ControlFlow, EntityRef, Inst, InstRange};
use gpu_isa::{Bank, Role};

use super::finding::Finding;
use crate::function::Instructions;
use crate::program::{Access, InstRef, Program, REGISTERS, Reader, register_named};
use crate::rules::errata::LOAD_OVER_BASE;
use crate::rules::stateful::{SCALAR_CLAUSE, STORE_IN_CLAUSE, VECTOR_CLAUSE};
use crate::rules::{Class, Rule, Uses};

pub(super) fn check(Reader { rules, program, .. }: &Reader, findings: &mut Vec<Finding>) {
    let mut start = 0;
    for block in program.blocks.blocks() {
        let falls_on = program.graph.successors(block).iter().any(|next| next.index() == block.index() + 1);
        if !falls_on {
            let end = program.blocks.block_insts(block).end.index();
            check_stretch(program, rules.replayed, std::mem::replace(&mut start, end)..end, findings);
        }
    }
}

/// Checks instructions of which each runs into the next. After a finding a new clause starts, as it would after the
/// cure.
pub(super) fn check_stretch(program: &Program, replayed: Class, stretch: Range<usize>, findings: &mut Vec<Finding>) {
    let (steps, mut start) = (&program.steps[..stretch.end], stretch.start);
    while let Some(skipped) = steps[start..].iter().position(|step| step.class.intersects(replayed)) {
        start += skipped;
        let kind = steps[start].class & replayed;
        let mut members = (start..steps.len())
            .filter(|&index| !steps[index].class.is_empty())
            .take_while(|&index| steps[index].class.intersects(kind))
            .map(Inst::new);
        if members.clone().nth(1).is_none() {
            start += 1;
            continue;
        }
        let finding = first_fault(program, members.clone());
        start = finding
            .as_ref()
            .map_or_else(|| members.by_ref().last().map_or(start, Inst::index) + 1, |it| it.consumer.index());
        findings.extend(finding);
    }
}

fn first_fault(program: &Program, members: impl Iterator<Item = Inst> + Clone) -> Option<Finding> {
    // For each register, whether a member reads it and whether one writes it.
    let mut used = [[0u64; 2]; REGISTERS / 64];
    let (first, mut writer, mut clash) = (members.clone().next()?, None, None);
    for inst in members.clone() {
        let step = program.step(inst);
        if let Some(writer) = writer.filter(|_| step.class.contains(Class::STORE)) {
            return Some(finding(&STORE_IN_CLAUSE, writer, inst, None));
        }
        for access in program.accesses(step) {
            for register in access.registers() {
                let (word, own) = (&mut used[register / 64], usize::from(access.is_write()));
                word[own] |= 1 << (register % 64);
                clash = clash.or((word[1 - own] >> (register % 64) & 1 != 0).then_some((register, access.is_write())));
            }
        }
        let rule =
            if step.class.contains(Class::SMEM) { Some(&SCALAR_CLAUSE) } else { writer.and(Some(&VECTOR_CLAUSE)) };
        if let Some((rule, (register, is_write))) = rule.zip(clash).filter(|_| inst != first) {
            let is_opposite = |it: &Access| it.is_write() != is_write && it.registers().contains(&register);
            let earlier = members.take_while(|&other| other < inst);
            let other = earlier.filter(|&other| program.accesses(program.step(other)).iter().any(is_opposite)).last();
            return Some(finding(rule, other.unwrap_or(first), inst, Some(register)));
        }
        writer = writer.or(program.accesses(step).iter().any(|access| access.is_write()).then_some(inst));
    }
    None
}

/// Finds the scalar loads of several dwords that overwrite their own address. Where an aligned load may do that, one is
/// taken to be aligned if its offset is a multiple of its size.
pub(super) fn check_loads(reader: &Reader, function: &impl Instructions, findings: &mut Vec<Finding>) {
    let Reader { rules, program, .. } = reader;
    if !rules.replayed.contains(Class::SMEM) {
        return;
    }
    let loads =
        program.steps.iter().enumerate().filter(|(_, it)| it.class & (Class::SMEM | Class::STORE) == Class::SMEM);
    for (index, step) in loads {
        let Some(register) = program.shared((step, Uses::SCALAR_WRITE), (step, Uses::SCALAR_READ)) else { continue };
        let (inst, dwords) = (Inst::new(index), program.scalars(step, Uses::SCALAR_WRITE).count_ones());
        let load = InstRef { description: program.form(step).description, operands: function.operands(inst) };
        let has_register_offset =
            load.operand(Role::Soffset).and_then(|it| it.as_physical()).is_some_and(|it| it.bank != Bank::Null);
        let is_aligned =
            !has_register_offset && load.number(Role::Offset).unwrap_or(0) % i64::from(4 * dwords.max(1)) == 0;
        if dwords > 1 && (rules.replays_aligned_loads || !is_aligned) {
            findings.push(Finding {
                register: register_named(register),
                ..Finding::new(&LOAD_OVER_BASE, [inst; 2], Vec::new())
            });
        }
    }
}

fn finding(rule: &'static Rule, producer: Inst, consumer: Inst, register: Option<usize>) -> Finding {
    let between = InstRange { start: Inst::new(producer.index() + 1), end: consumer };
    Finding { register: register.and_then(register_named), ..Finding::new(rule, [producer, consumer], vec![between]) }
}
