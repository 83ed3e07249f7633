//! A MIR function as the rows of a report.

use std::collections::{BTreeMap, HashSet};

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::mir::{Bank, Function, MemoryFlags, PhysReg, Pointer};
use gpu_isa::{Description, op};
use gpu_targets::Target;
use gpu_targets::waits::Operation;

use super::awaited::Found;
use crate::report::{Awaited, Code, Kind, Row};

/// What an instruction of the finished code was.
#[derive(Clone, Copy)]
pub(super) enum Past {
    /// This instruction of the input.
    Input(Inst),
    /// The allocator added it.
    Added,
    Unknown,
}

/// A wait in words, and for each counter why it waits and for which instructions.
pub(super) struct Wait {
    pub counts: String,
    pub reasons: Vec<(String, Found)>,
}

/// The instructions of `function` that become machine code.
pub(super) fn code(
    function: &Function<'_>,
    target: &Target,
    past: impl Fn(Inst) -> Past,
    mut waits: BTreeMap<Inst, Wait>,
) -> Code {
    let operation = |inst: Inst| function.describe(inst, target).map(Description::operation);
    let is_shown = |&inst: &Inst| operation(inst) != Some(Operation::Meta);
    let shown: Vec<Inst> = (0..function.num_insts()).map(Inst::new).filter(is_shown).collect();
    let mut code = Code::default();
    for block in function.blocks() {
        let count = function.block_insts(block).iter().filter(is_shown).count();
        code.blocks.push(count, function.successors(block).iter().copied());
        code.labels.push(format!("bb.{}", function.block_number(block)));
    }
    let stack = function.header().items(&["stack"]);
    let slots = stack.iter().filter(|object| object.get("type") == Some("spill-slot"));
    let spill_slots = slots.filter_map(|object| object.get("id")?.parse().ok()).collect();
    let row = |&inst: &Inst| {
        let (past, wait) = (past(inst), waits.remove(&inst));
        let text = match &wait {
            Some(wait) if operation(inst) == Some(Operation::Wait) => {
                format!("{}{}", function.opcode_name(function.opcode(inst)), wait.counts)
            }
            _ => brief(function, inst),
        };
        let awaited = |(why, Found { insts, is_partial })| Awaited {
            why,
            is_partial,
            rows: insts.iter().filter_map(|inst| shown.binary_search(inst).ok()).collect(),
        };
        Row {
            text,
            kind: kind(function, inst, past, &spill_slots),
            source: if let Past::Input(source) = past { Some(source) } else { None },
            awaited: wait.into_iter().flat_map(|wait| wait.reasons).map(awaited).collect(),
        }
    };
    code.rows = shown.iter().map(row).collect();
    code
}

fn kind(function: &Function<'_>, inst: Inst, past: Past, spill_slots: &HashSet<u32>) -> Kind {
    let is_spill_slot = |pointer| matches!(pointer, Pointer::Stack(slot) if spill_slots.contains(&slot.as_u32()));
    match (function.memory_operands(inst), gpu_amdgpu::Code::opcode(function, inst), past) {
        ([memory], ..) if matches!(past, Past::Added) || is_spill_slot(memory.pointer) => {
            if memory.flags.contains(MemoryFlags::STORE) { Kind::Spill } else { Kind::Reload }
        }
        (_, Some(op::V_WRITELANE_B32), Past::Added) | (_, Some(op::SI_SPILL_S32_TO_VGPR), _) => Kind::Spill,
        (_, Some(op::V_READLANE_B32), Past::Added) | (_, Some(op::SI_RESTORE_S32_FROM_VGPR), _) => Kind::Reload,
        _ => Kind::Plain,
    }
}

/// The instruction without what only LLVM needs, and with registers as assembly spells them.
pub(super) fn brief(function: &Function<'_>, inst: Inst) -> String {
    const FLAGS: [&str; 9] =
        ["renamable", "killed", "undef", "dead", "internal", "nofpexcept", "early-clobber", "contract", "disjoint"];
    let text = function.display(inst).to_string();
    let is_operation = |word: &&str| !word.starts_with("implicit") && !word.starts_with("debug-") && *word != "::";
    let words = text.split(' ').take_while(is_operation).filter(|word| !FLAGS.contains(word)).map(|word| {
        let (name, comma) = word.split_at(word.trim_end_matches(',').len());
        let Some(PhysReg { bank, first, count, half: None }) = PhysReg::parse(name) else { return word.to_owned() };
        let banks = [(Bank::Vgpr, 'v'), (Bank::Agpr, 'a'), (Bank::Sgpr, 's')];
        match (banks.into_iter().find(|&(known, _)| known == bank), count) {
            (None, _) => word.to_owned(),
            (Some((_, letter)), 1) => format!("{letter}{first}{comma}"),
            (Some((_, letter)), _) => format!("{letter}[{first}:{}]{comma}", first + u16::from(count) - 1),
        }
    });
    words.collect::<Vec<_>>().join(" ").trim_end_matches(',').to_owned()
}
