//! Places `s_clause`, which keeps a wave's memory instructions together.
//!
//! A clause joins adjacent plain loads, or plain stores, of one kind that have the same base address. It ends before a
//! member that would overwrite a source of the clause, so that it can always be replayed.

use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_isa::{Flags, OperandKind, Role, op};

use crate::edit::{Edit, NewInst};
use crate::function::Instructions;
use crate::program::{Program, Reader, Step, Written};
use crate::rules::{Class, Rules, Uses};

const READS: Uses = Uses::VECTOR_READ.union(Uses::SCALAR_READ);
const WRITES: Uses = Uses::VECTOR_WRITE.union(Uses::SCALAR_WRITE);

/// What the members of a clause have in common: the flags of their kind, and their base address.
type Key = (Flags, Option<OperandKind>);

pub(crate) fn place(function: &impl Instructions, reader: &Reader) -> Vec<Edit> {
    let mut edits = Vec::new();
    for block in reader.program.blocks.blocks() {
        place_in(function, reader, block, &mut edits);
    }
    edits
}

fn place_in(function: &impl Instructions, Reader { rules, program, .. }: &Reader, block: Block, edits: &mut Vec<Edit>) {
    let insts = program.blocks.block_insts(block).indices();
    let written = |index: usize| Written(program.steps[index].description, function.operands(Inst::new(index)));
    let key_at = |index: usize| {
        let step = &program.steps[index];
        (step.class.intersects(Class::SMEM | Class::VMEM) && !function.is_glued(Inst::new(index)))
            .then(|| key(rules, program, step, written(index)))?
    };
    let mut first = insts.start;
    while first < insts.end {
        let mut length = 1;
        if let Some(key) = key_at(first) {
            let end = insts.end.min(first + usize::from(rules.longest_clause));
            let joins = |&next: &usize| {
                let is_apart = |member: &Step| {
                    program.shared((member, READS), (&program.steps[next], WRITES)).is_none()
                        && program.shared((member, WRITES), (&program.steps[next], READS)).is_none()
                };
                key_at(next) == Some(key) && program.steps[first..next].iter().all(is_apart)
            };
            length += (first + 1..end).take_while(joins).count();
            if length > 1 {
                let new = NewInst::Clause(length as u8);
                edits.push(Edit { block: program.origin(block), before: Inst::new(first), new, reason: None });
            }
        } else if !program.steps[first].class.contains(Class::WORK) && written(first).0.opcode() == op::S_CLAUSE {
            length += written(first).number(Role::Simm16).map_or(64, |operand| (operand as usize & 63) + 1);
        }
        first += length;
    }
}

fn key(rules: &Rules, program: &Program, step: &Step, inst: Written<'_>) -> Option<Key> {
    let formats = Flags::SMRD | Flags::MUBUF | Flags::MTBUF | Flags::FLAT;
    let flags = inst.0.flags() & (formats | Flags::GLOBAL | Flags::SCRATCH | Flags::MAY_LOAD | Flags::MAY_STORE);
    let is_plain = match (flags.contains(Flags::MAY_LOAD), flags.contains(Flags::MAY_STORE)) {
        (true, false) => step.uses.intersects(WRITES) && program.shared((step, READS), (step, WRITES)).is_none(),
        (false, true) => rules.clauses_hold_stores && step.class.contains(Class::VMEM),
        _ => false,
    };
    let base = [Role::Sbase, Role::Srsrc, Role::Saddr, Role::Vaddr].into_iter().find_map(|role| inst.operand(role));
    let has_address = base.is_some() || flags.contains(Flags::SCRATCH);
    (is_plain && has_address && flags.intersects(formats)).then(|| (flags, base.map(|operand| operand.kind)))
}
