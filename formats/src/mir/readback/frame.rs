//! What allocation adds to a function's header: spill slots, hosts and whole-wave registers.

use super::finding::Finding;
use crate::mir::regalloc::reg;
use crate::mir::{Function, Node, OperandKind, PhysReg, StackSlot};
use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_isa::{Flags, Kind, op};
use gpu_regalloc::files::Run;
use gpu_regalloc::{Reg, RegSet};
use gpu_targets::Target;
use std::collections::BTreeMap;
use std::ops::Range;

/// The fields that allocation may change. The lists among them are compared apart.
const CHANGEABLE: [&str; 9] = [
    "body",
    "registers",
    "noVRegs",
    "virtual-reg",
    "stack",
    "wwmReservedRegs",
    "stackPtrOffsetReg",
    "hasSpilledSGPRs",
    "hasSpilledVGPRs",
];

const WHOLE_WAVE: [&str; 2] = ["machineFunctionInfo", "wwmReservedRegs"];

/// The whole registers of `register`, if it is of a file that is allocated.
pub(super) fn run(register: PhysReg) -> Option<Run> {
    Some(Run { first: reg(register).filter(|_| register.half.is_none())?, len: register.count.into() })
}

pub(super) struct Frame {
    /// The new stack objects, each with its part of one spill area, counted in registers.
    pub slots: BTreeMap<StackSlot, Range<u32>>,
    pub scratch_slots: u32,
    pub stack_pointer: Option<PhysReg>,
    pub hosts: Vec<Reg>,
    pub whole_wave: Vec<Run>,
}

impl Frame {
    pub fn read(before: &Function, after: &Function, target: &Target) -> Result<Self, Finding> {
        let finding = |message: String| Finding { line: after.first_line(), message };
        let changed = |field: &str| finding(format!("the field `{field}` differs from that before allocation"));
        if let Some(field) = first_difference(&before.header().root, &after.header().root) {
            return Err(changed(field));
        }
        let pointer = |function: &Function| function.info("stackPtrOffsetReg").and_then(PhysReg::parse);
        let (old_pointer, stack_pointer) = (pointer(before), pointer(after));
        if stack_pointer != old_pointer && (old_pointer.is_some() || stack_pointer != PhysReg::parse("$sgpr32")) {
            return Err(changed("stackPtrOffsetReg"));
        }
        let added = |path: &[&str]| {
            let (old, new) = (before.header().items(path), after.header().items(path));
            let is_kept =
                old.len() <= new.len() && old.iter().zip(new).all(|(old, new)| first_difference(old, new).is_none());
            if is_kept { Ok(&new[old.len()..]) } else { Err(changed(path[path.len() - 1])) }
        };
        let mut frame =
            Self { slots: BTreeMap::new(), scratch_slots: 0, stack_pointer, hosts: Vec::new(), whole_wave: Vec::new() };
        for object in added(&["stack"])? {
            frame
                .add_slot(object)
                .ok_or_else(|| finding("a new stack object is no spill slot in scratch memory".into()))?;
        }
        let listed = added(&WHOLE_WAVE)?;
        let holds_values = if listed.is_empty() { RegSet::default() } else { used_beyond_single_lanes(after, target) };
        for name in listed.iter().map(|item| item.scalar().unwrap_or_default()) {
            let registers = PhysReg::parse(name).and_then(run);
            for first in registers.ok_or_else(|| finding(format!("`{name}` cannot be a whole-wave register")))?.iter() {
                if holds_values.contains(first) {
                    frame.whole_wave.push(Run { first, len: 1 });
                } else {
                    frame.hosts.push(first);
                }
            }
        }
        Ok(frame)
    }

    fn add_slot(&mut self, object: &Node) -> Option<()> {
        let number = |key| object.get(key)?.parse::<u32>().ok();
        let is_spill_slot =
            object.get("type") == Some("spill-slot") && object.get("stack-id").is_none_or(|id| id == "default");
        let (id, start) = (number("id").filter(|&id| is_spill_slot && id < u32::MAX)?, self.scratch_slots);
        self.scratch_slots = start.checked_add(number("size")? / 4)?;
        self.slots.insert(StackSlot::from_u32(id), start..self.scratch_slots).is_none().then_some(())
    }
}

/// The name of the first field in which the two differ.
fn first_difference<'n>(old: &'n Node, new: &'n Node) -> Option<&'n str> {
    if CHANGEABLE.contains(&new.key) {
        return None;
    }
    let fixed = |node: &'n Node| node.items().iter().filter(|item| !CHANGEABLE.contains(&item.key));
    let is_list = fixed(old).chain(fixed(new)).any(|item| item.key.is_empty());
    if old.scalar().unwrap_or_default() != new.scalar().unwrap_or_default()
        || (is_list && old.items().len() != new.items().len())
    {
        return Some(new.key);
    }
    if is_list {
        return old.items().iter().zip(new.items()).find_map(|(old, new)| first_difference(old, new)).map(|_| new.key);
    }
    let is_empty = |node: &Node| node.scalar().is_none_or(str::is_empty) && fixed_items_are_none(node);
    let missing = fixed(old).find(|field| new.field(field.key).is_none() && !is_empty(field)).map(|field| field.key);
    missing.or_else(|| {
        fixed(new).find_map(|field| match old.field(field.key) {
            Some(earlier) => first_difference(earlier, field),
            None => (!is_empty(field)).then_some(field.key),
        })
    })
}

fn fixed_items_are_none(node: &Node) -> bool {
    node.items().iter().all(|item| CHANGEABLE.contains(&item.key))
}

/// The registers that anything names other than a spill or an access to one lane. A host is not among them.
fn used_beyond_single_lanes(function: &Function, target: &Target) -> RegSet {
    let others = (0..function.num_insts()).map(Inst::new).filter(|&inst| {
        !function.describe(inst, target).is_some_and(|it| {
            matches!(it.opcode(), op::V_WRITELANE_B32 | op::V_READLANE_B32)
                || it.kind() == Kind::Debug
                || it.has(Flags::SPILL)
        })
    });
    let registers = others.flat_map(|inst| function.operands(inst)).filter_map(|operand| match operand.kind {
        OperandKind::Physical(register) => run(PhysReg { half: None, ..register }),
        _ => None,
    });
    registers.flat_map(Run::iter).collect()
}
