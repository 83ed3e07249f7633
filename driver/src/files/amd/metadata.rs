//! Restores what the kernels' metadata loses on the way through MIR, and reads what each kernel needs.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::mir::{Function, Ir, MemoryFlags, Module, Pointer, yaml_string};
use gpu_targets::{FileCounts, FileId, Launch, Target};

use super::repairs::{self, Patch};
use crate::files::{FunctionStatistics, Resources, Statistics, Work};

/// Where `hidden_dynamic_lds_size` lies among the hidden arguments, from code object version 5 on.
const DYNAMIC_LDS_SIZE_OFFSET: u32 = 120;

/// `assembly` with true metadata. `module` is the MIR that it was made from. Each kernel's resources go to `record`.
pub(super) fn restore(assembly: &str, module: &Module<'_>, targets: &[&Target], record: &mut Statistics) -> String {
    let dynamic_lds = dynamic_lds_variables(module.ir());
    let kernels: HashMap<_, _> = kernels(assembly).filter_map(|kernel| Some((kernel.name()?, kernel))).collect();
    let mut patches = Vec::new();
    for ((function, target), figures) in module.functions().iter().zip(targets).zip(&mut record.functions) {
        let kernel = kernels.get(function.name());
        let waves =
            kernel.map(|kernel| kernel.resources(target).occupancy).or(figures.allocation.get("waves").copied());
        figures.work = Some(Work::of_mir(function, target, waves.unwrap_or(1)));
        let Some(kernel) = kernel else { continue };
        let (vgpr_spills, sgpr_spills) = spills(function, figures);
        patches.extend(kernel.set(".vgpr_spill_count", vgpr_spills));
        patches.extend(kernel.set(".sgpr_spill_count", sgpr_spills));
        if uses_any(function, &dynamic_lds) {
            patches.extend(kernel.add_dynamic_lds_size());
        }
        figures.kernel = Some(Resources { vgpr_spills, sgpr_spills, ..kernel.resources(target) });
    }
    repairs::apply(assembly, patches)
}

/// How many vector and scalar registers spill code stores: our allocator's count, or else what the code shows.
fn spills(function: &Function<'_>, figures: &FunctionStatistics) -> (u32, u32) {
    let ours = |name: &str| figures.allocation.get(name).copied();
    if let Some(counts) = ours("vgpr_spills").zip(ours("sgpr_spills")) {
        return counts;
    }
    let slots = function.header().items(&["stack"]).iter().filter(|slot| slot.get("type") == Some("spill-slot"));
    let slots: std::collections::HashSet<u32> = slots.filter_map(|slot| slot.get("id")?.parse().ok()).collect();
    let insts = (0..function.num_insts()).map(Inst::new);
    let stores = insts.clone().flat_map(|inst| function.memory_operands(inst)).filter(|access| {
        access.flags.contains(MemoryFlags::STORE)
            && matches!(access.pointer, Pointer::Stack(slot) if slots.contains(&slot.as_u32()))
    });
    let to_lane = function.find_opcode("SI_SPILL_S32_TO_VGPR");
    let scalar = insts.filter(|&inst| Some(function.opcode(inst)) == to_lane).count();
    (stores.map(|access| access.bytes.unwrap_or(4).div_ceil(4)).sum(), scalar as u32)
}

/// The variables in local memory whose size is set at launch, with their `@`.
fn dynamic_lds_variables<'a>(ir: &Ir<'a>) -> Vec<&'a str> {
    let globals = ir.text().lines().map(str::trim_start).take_while(|line| !line.starts_with("define "));
    let dynamic = globals.filter_map(|line| line.split_once(" = external ")).filter(|(_, kind)| {
        kind.split_once("addrspace(3) global ")
            .is_some_and(|(_, kind)| kind.contains("[0 x ") || kind.starts_with("{}"))
    });
    dynamic.map(|(name, _)| name).collect()
}

fn uses_any(function: &Function<'_>, variables: &[&str]) -> bool {
    let goes_on = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphanumeric() || "_.$-".contains(c));
    let mentions = |line: &str, name: &str| line.split(name).skip(1).any(|rest| !goes_on(rest));
    let uses = |name| function.ir_function().is_some_and(|ir| ir.body().any(|line| mentions(line, name)));
    variables.iter().copied().any(uses)
}

/// One entry of `amdhsa.kernels`, as `llc` prints it.
struct Kernel<'a> {
    text: &'a str,
    /// Where it starts in the assembly.
    start: usize,
}

fn kernels(assembly: &str) -> impl Iterator<Item = Kernel<'_>> {
    let list = assembly.rfind("\namdhsa.kernels:\n").map_or(assembly.len(), |at| at + "\namdhsa.kernels:".len());
    let end = assembly[list..].find("\namdhsa.").map_or(assembly.len(), |end| list + end);
    let mut starts = assembly[list..end].match_indices("\n  - ").map(move |(at, _)| list + at).peekable();
    std::iter::from_fn(move || {
        let start = starts.next()?;
        Some(Kernel { text: &assembly[start..starts.peek().copied().unwrap_or(end)], start })
    })
}

impl<'a> Kernel<'a> {
    /// Where the value of the kernel's own field `key` is in its text.
    fn field(&self, key: &str) -> Option<Range<usize>> {
        let at = ["\n    ", "\n  - "].iter().find_map(|indent| self.text.find(&format!("{indent}{key}:")))?;
        let after_key = at + 5 + key.len() + 1;
        let value = self.text[after_key..].lines().next()?;
        Some(after_key + value.len() - value.trim_start().len()..after_key + value.len())
    }

    fn name(&self) -> Option<Cow<'a, str>> {
        Some(yaml_string(self.text[self.field(".name")?].trim_start_matches("!str ")))
    }

    fn number(&self, key: &str) -> u32 {
        self.field(key).and_then(|value| self.text[value].parse().ok()).unwrap_or(0)
    }

    fn set(&self, key: &str, value: u32) -> Option<Patch> {
        self.field(key).map(|range| (self.start + range.start..self.start + range.end, value.to_string()))
    }

    /// Adds the argument in its place, if the kernel takes hidden arguments and lacks this one.
    fn add_dynamic_lds_size(&self) -> Option<Patch> {
        const ENTRY: &str = "\n      - ";
        const OFFSET: &str = "\n      - .offset:";
        let hidden = self.text[..self.text.find(" hidden_block_count_x\n")?].rfind(ENTRY)?;
        if self.text.contains(" hidden_dynamic_lds_size\n") {
            return None;
        }
        let offset_at = |at: usize| self.text[at..].strip_prefix(OFFSET)?.lines().next()?.trim().parse::<u32>().ok();
        let offset = offset_at(hidden)? + DYNAMIC_LDS_SIZE_OFFSET;
        let end = hidden + self.text[hidden..].find("\n    .")?;
        let mut entries = self.text[hidden..end].match_indices(ENTRY).map(|(at, _)| hidden + at);
        let at = self.start + entries.find(|&at| offset_at(at) > Some(offset)).unwrap_or(end);
        let fields = "\n        .size:           4\n        .value_kind:     hidden_dynamic_lds_size";
        Some((at..at, format!("{OFFSET}         {offset}{fields}")))
    }

    fn resources(&self, target: &Target) -> Resources {
        let [vgprs, agprs, sgprs] = [".vgpr_count", ".agpr_count", ".sgpr_count"].map(|key| self.number(key));
        let lds_bytes = self.number(".group_segment_fixed_size");
        let launch = Launch { workgroup_size: self.number(".max_flat_workgroup_size"), lds_bytes, ..Launch::default() };
        let mut used = FileCounts::default();
        used[FileId::VGPR.index()] = vgprs.saturating_sub(agprs) as u16;
        used[FileId::AGPR.index()] = agprs as u16;
        // The metadata also counts up to six registers that have no number, such as VCC.
        used[FileId::SGPR.index()] = sgprs.saturating_sub(6) as u16;
        let (occupancy, scratch_bytes) = (target.occupancy(&launch, used), self.number(".private_segment_fixed_size"));
        Resources { vgprs, agprs, sgprs, occupancy, scratch_bytes, lds_bytes, ..Resources::default() }
    }
}
