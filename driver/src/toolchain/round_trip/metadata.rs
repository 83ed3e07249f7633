//! Restores what the kernels' metadata loses on the way through MIR, and reads what each kernel needs.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use gpu_amdgpu::Code;
use gpu_amdgpu::object::KernelMetadata;
use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_formats::mir::regalloc::launch;
use gpu_formats::mir::{Function, MemoryFlags, Module, Pointer, yaml_string};
use gpu_isa::op;
use gpu_targets::{FileCounts, FileId, Launch, Target};

use super::patches::{Patch, line};
use crate::files::{FunctionStatistics, Resources, Statistics, Work};

/// The patches that make the metadata of `assembly` true. `module` is the MIR that it was made from. Each kernel's resources go to `record`.
pub(crate) fn restore(assembly: &str, module: &Module<'_>, targets: &[&Target], record: &mut Statistics) -> Vec<Patch> {
    let kernels: HashMap<_, _> = kernels(assembly).filter_map(|kernel| Some((kernel.name()?, kernel))).collect();
    let mut patches = Vec::new();
    for ((function, target), figures) in module.functions().iter().zip(targets).zip(&mut record.functions) {
        let kernel = kernels.get(function.name());
        let needs = kernel.map(|kernel| kernel.resources(target));
        let needs =
            needs.map(|needs| Resources { occupancy: needs.occupancy.min(most_waves(function, target)), ..needs });
        let waves = needs.map(|needs| needs.occupancy).or(figures.allocation.waves());
        figures.work = Some(Work::of_mir(function, target, waves.unwrap_or(1)));
        patches.extend(saved_dynamic_vgprs(assembly, function));
        let Some((kernel, needs)) = kernel.zip(needs) else { continue };
        let (vgpr_spills, sgpr_spills) = spills(function, figures);
        patches.extend(kernel.set(".vgpr_spill_count", vgpr_spills));
        patches.extend(kernel.set(".sgpr_spill_count", sgpr_spills));
        figures.kernel = Some(Resources { vgpr_spills, sgpr_spills, ..needs });
    }
    patches
}

/// `llc` keeps a kernel to the most waves that it asks for, or as near as it can, by claiming VGPRs that the metadata
/// does not count.
fn most_waves(function: &Function<'_>, target: &Target) -> u32 {
    let (_, asked) = target.granted_waves(&launch(function));
    let steps = target.registers.group_of(FileId::VGPR).into_iter().flat_map(|group| group.steps);
    let waves = steps.map(|step| step.waves);
    waves.clone().filter(|&waves| waves <= asked).max().or(waves.min()).unwrap_or(asked)
}

/// `llc` prints the name of a kernel's descriptor without the quotes that the assembler needs.
pub(crate) fn quote_descriptor_names(assembly: &str) -> impl Iterator<Item = Patch> {
    const DIRECTIVE: &str = "\n\t.amdhsa_kernel ";
    memchr::memmem::find_iter(assembly.as_bytes(), DIRECTIVE).filter_map(|at| {
        let name = at + DIRECTIVE.len()..line(assembly, at + 1).end;
        let text = &assembly[name.clone()];
        let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte));
        (!is_plain).then(|| (name, format!("\"{text}\"")))
    })
}

/// A compute shader with dynamic VGPRs tells PAL how many of them a context switch can save in its scratch memory.
/// MIR has the size of that area, but `llc` does not read it back.
fn saved_dynamic_vgprs(assembly: &str, function: &Function<'_>) -> Option<Patch> {
    const STAGE: &str = "\n      .cs:\n";
    let bytes = function.info("scratchReservedForDynamicVGPRs")?.parse::<u32>().ok().filter(|&bytes| bytes > 0)?;
    let at = assembly.rfind(STAGE)? + STAGE.len();
    Some((at..at, format!("        .dynamic_vgpr_saved_count: {:#x}\n", bytes / 4)))
}

/// How many vector and scalar registers spill code stores: our allocator's count, or else what the code shows.
fn spills(function: &Function<'_>, figures: &FunctionStatistics) -> (u32, u32) {
    let ours = |file| figures.allocation.file(file).map(|figures| figures.spills);
    if let Some(counts) = ours(FileId::VGPR).zip(ours(FileId::SGPR)) {
        return counts;
    }
    let slots = function.header().items(&["stack"]).iter().filter(|slot| slot.get("type") == Some("spill-slot"));
    let slots: std::collections::HashSet<u32> = slots.filter_map(|slot| slot.get("id")?.parse().ok()).collect();
    let insts = (0..function.num_insts()).map(Inst::new);
    let stores = insts.clone().flat_map(|inst| function.memory_operands(inst)).filter(|access| {
        access.flags.contains(MemoryFlags::STORE)
            && matches!(access.pointer, Pointer::Stack(slot) if slots.contains(&slot.as_u32()))
    });
    let scalar = insts.filter(|&inst| Code::opcode(function, inst) == Some(op::SI_SPILL_S32_TO_VGPR)).count();
    (stores.map(|access| access.bytes.unwrap_or(4).div_ceil(4)).sum(), scalar as u32)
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

    fn resources(&self, target: &Target) -> Resources {
        let metadata = KernelMetadata {
            vgpr_count: self.number(".vgpr_count"),
            agpr_count: Some(self.number(".agpr_count")),
            sgpr_count: self.number(".sgpr_count"),
            group_segment_fixed_size: self.number(".group_segment_fixed_size"),
            private_segment_fixed_size: self.number(".private_segment_fixed_size"),
            max_flat_workgroup_size: self.number(".max_flat_workgroup_size"),
            ..KernelMetadata::default()
        };
        resources(&metadata, target)
    }
}

/// What a kernel needs by its `metadata`.
pub(crate) fn resources(metadata: &KernelMetadata, target: &Target) -> Resources {
    let (vgprs, agprs, sgprs) = (metadata.vgpr_count, metadata.agpr_count.unwrap_or(0), metadata.sgpr_count);
    let (lds_bytes, scratch_bytes) = (metadata.group_segment_fixed_size, metadata.private_segment_fixed_size);
    let launch = Launch { workgroup_size: metadata.max_flat_workgroup_size, lds_bytes, ..Launch::default() };
    let mut used = FileCounts::default();
    used[FileId::VGPR.index()] = vgprs.saturating_sub(agprs) as u16;
    used[FileId::AGPR.index()] = agprs as u16;
    // The metadata also counts registers that have no number, such as VCC.
    let unnumbered = target.workgroups.map_or(0, |workgroups| workgroups.unnumbered_sgprs);
    used[FileId::SGPR.index()] = (sgprs as u16).saturating_sub(unnumbered);
    let (vgpr_spills, sgpr_spills) = (metadata.vgpr_spill_count.unwrap_or(0), metadata.sgpr_spill_count.unwrap_or(0));
    let occupancy = target.occupancy(&launch, used);
    Resources { vgprs, agprs, sgprs, occupancy, scratch_bytes, lds_bytes, vgpr_spills, sgpr_spills }
}
