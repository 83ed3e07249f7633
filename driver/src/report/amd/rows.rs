//! A MIR function as the rows of a report.

use std::collections::{BTreeMap, HashSet};

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::mir::{Bank, Function, MemoryFlags, OperandKind, PhysReg, Pointer};
use gpu_formats::source_lines::DebugMetadata;
use gpu_isa::{Description, Flags, op};
use gpu_targets::Target;
use gpu_targets::waits::Operation;

use super::awaited::Explained;
use crate::report::{Code, Kind, Row};

/// The instructions of `function` that become machine code. `origins` gives those from before allocation that each is.
pub(super) fn code(
    function: &Function<'_>,
    target: &Target,
    metadata: &DebugMetadata<'_>,
    origins: impl Fn(Inst) -> Vec<Inst>,
    mut waits: BTreeMap<Inst, Explained>,
) -> Code {
    let is_shown = |&inst: &Inst| function.describe(inst, target).map(Description::operation) != Some(Operation::Meta);
    let shown: Vec<Inst> = (0..function.num_insts()).map(Inst::new).filter(is_shown).collect();
    let mut code = Code::default();
    for block in function.blocks() {
        let count = function.block_insts(block).iter().filter(is_shown).count();
        code.blocks.push(count, function.successors(block).iter().copied());
        code.labels.push(format!("bb.{}", function.block_number(block)));
    }
    let homes = SpillHomes::of(function);
    let row = |&inst: &Inst| {
        let origins = origins(inst);
        let (kind, registers) = homes.classify(function, inst, target).unwrap_or_default();
        let awaited = waits.remove(&inst).map(|wait| wait.in_rows(|inst| shown.binary_search(&inst).ok()));
        let line = metadata.location(function, inst).map(Into::into);
        Row {
            text: as_assembly(function, inst, target),
            kind,
            registers,
            origins,
            line,
            awaited: awaited.unwrap_or_default(),
        }
    };
    code.rows = shown.iter().map(row).collect();
    code.give_lines_to_spill_code();
    code
}

/// Where a function keeps what it spills.
struct SpillHomes {
    slots: HashSet<u32>,
    /// The vector registers whose lanes hold scalar ones.
    hosts: Vec<PhysReg>,
}

impl SpillHomes {
    fn of(function: &Function<'_>) -> Self {
        let slots =
            function.header().items(&["stack"]).iter().filter(|object| object.get("type") == Some("spill-slot"));
        let hosts = function.header().items(&["machineFunctionInfo", "wwmReservedRegs"]).iter();
        Self {
            slots: slots.filter_map(|object| object.get("id")?.parse().ok()).collect(),
            hosts: hosts.filter_map(|item| PhysReg::parse(item.scalar()?)).collect(),
        }
    }

    /// What kind of spill code `inst` is, and how many registers it moves. Saving registers for a caller is none.
    fn classify(&self, function: &Function<'_>, inst: Inst, target: &Target) -> Option<(Kind, u32)> {
        if ["frame-setup", "frame-destroy"].iter().any(|flag| function.modifiers(inst).contains(flag)) {
            return None;
        }
        if let [memory] = function.memory_operands(inst) {
            let is_spill_slot = matches!(memory.pointer, Pointer::Stack(slot) if self.slots.contains(&slot.as_u32()));
            let kind = if memory.flags.contains(MemoryFlags::STORE) { Kind::Spill } else { Kind::Reload };
            let is_pseudo = function.describe(inst, target).is_some_and(|it| it.has(Flags::SPILL));
            return (is_spill_slot || is_pseudo).then(|| (kind, memory.bytes.unwrap_or(4).div_ceil(4)));
        }
        let is_host = |index: usize| {
            let operand = function.operands(inst).get(index).map(|operand| operand.kind);
            matches!(operand, Some(OperandKind::Physical(register)) if self.hosts.contains(&register))
        };
        match gpu_amdgpu::Code::opcode(function, inst)? {
            op::V_WRITELANE_B32 | op::SI_SPILL_S32_TO_VGPR if is_host(0) => Some((Kind::LaneSpill, 1)),
            op::V_READLANE_B32 | op::SI_RESTORE_S32_FROM_VGPR if is_host(1) => Some((Kind::LaneReload, 1)),
            _ => None,
        }
    }
}

/// The instruction as assembly spells it. One that only LLVM knows is shown as in MIR, without what only LLVM needs.
pub(super) fn as_assembly(function: &Function<'_>, inst: Inst, target: &Target) -> String {
    function.assembly(inst, target).unwrap_or_else(|| brief(function, inst))
}

fn brief(function: &Function<'_>, inst: Inst) -> String {
    const FLAGS: [&str; 9] =
        ["renamable", "killed", "undef", "dead", "internal", "nofpexcept", "early-clobber", "contract", "disjoint"];
    let text = function.display(inst).to_string();
    let is_operation = |word: &&str| !word.starts_with("implicit") && !word.starts_with("debug-") && *word != "::";
    let words = text.split(' ').take_while(is_operation).filter(|word| !FLAGS.contains(word)).map(|word| {
        let (name, comma) = word.split_at(word.trim_end_matches(',').len());
        match PhysReg::parse(name).filter(|it| matches!(it.bank, Bank::Vgpr | Bank::Agpr | Bank::Sgpr)) {
            Some(register) => format!("{}{comma}", register.assembly()),
            None => word.to_owned(),
        }
    });
    words.collect::<Vec<_>>().join(" ").trim_end_matches(',').to_owned()
}
