//! What AMD's kernels need, from their descriptors and their metadata.
//!
//! The hardware reads only the descriptor, which counts registers in blocks. The metadata has exact counts, but in
//! hand-written kernels it can be missing or stale. So its counts are shown where the descriptor leaves room for them,
//! and the descriptor decides the occupancy.

use std::collections::HashMap;

use gpu_amdgpu::object::{DESCRIPTOR_SUFFIX, Definition, Descriptor, Map, ObjectFile, Relocatable, Value};
use gpu_formats::asm::{Header, ReadError};
use gpu_formats::assembler::{AssembleError, Problem, Surroundings, assemble_in};
use gpu_targets::{FileCounts, FileId, Launch, Target};
use serde::Deserialize;

use crate::commands::amd::{expand, refuse_virtual_registers};
use crate::files::{Error, Input, KernelReport, OccupancyLimit, Options};
use crate::pipeline::mir::module::amd_target;

/// What Triton's launch file says of its kernel.
#[derive(Deserialize)]
pub(super) struct TritonLaunch {
    name: String,
    /// The bytes of LDS that each launch asks for.
    shared: u32,
}

type Kernels = (&'static Target, Vec<KernelReport>);

pub(super) fn in_code_object(input: &Input, launch: Option<&TritonLaunch>) -> Result<Kernels, Error> {
    let file = ObjectFile::parse(&input.bytes).map_err(|error| input.error(error))?;
    let metadata = file.metadata().map_err(|error| input.error(error))?;
    let descriptors = file.functions().iter().filter_map(|function| Some((&*function.name, function.descriptor?)));
    Ok((file.target(), describe_all(file.target(), descriptors, metadata.as_ref(), launch)))
}

pub(super) fn in_assembly(input: &Input, options: &Options, launch: Option<&TritonLaunch>) -> Result<Kernels, Error> {
    let text = input.text()?;
    if text.lines().take(4).any(|line| line.trim_end().ends_with("file format elf64-amdgpu")) {
        return Err(input.error("a disassembly does not say what its kernels need; give the code object"));
    }
    let header = Header::of_text(text);
    let target = amd_target(input, options, header.processor.as_deref(), header.wave_size)?;
    let surroundings = || Surroundings { folder: Some(input.folder()), known: None };
    let assemble = |text: &str| assemble_in(&without_debug_directives(text), target, surroundings());
    let expand = || expand(input, text, target, options, false);
    let has_definitions = !options.check.symbols.is_empty() || !options.check.include_folders.is_empty();
    let assembled = match (!has_definitions).then(|| assemble(text)) {
        None => assemble(&expand()?).map_err(|error| input.error(error))?,
        Some(Err(reason @ AssembleError { problem: Problem::Read(ReadError::NeedsAssembler { .. }), .. })) => {
            let blame = |failure| input.error_at(reason.line, format_args!("{reason}, but {failure}"));
            assemble(&expand().map_err(blame)?).map_err(|error| input.error(error))?
        }
        Some(result) => result.map_err(|error| input.error_at(error.line, error))?,
    };
    refuse_virtual_registers(input, &assembled)?;
    let Relocatable { sections, symbols, metadata } = &assembled.relocatable;
    let descriptors = symbols.iter().filter_map(|symbol| {
        let Definition::Section { section, offset } = symbol.definition else { return None };
        let name = symbol.name.strip_suffix(DESCRIPTOR_SUFFIX)?;
        let bytes = sections[section].bytes.get(offset as usize..)?.first_chunk()?;
        Some((name, Descriptor::from_bytes(assembled.target, bytes).ok()?))
    });
    Ok((assembled.target, describe_all(assembled.target, descriptors, metadata.as_ref(), launch)))
}

/// `text` with those lines left empty. Some of them only `llvm-mc` assembles, and none changes what a kernel needs.
fn without_debug_directives(text: &str) -> String {
    let is_debug = |word: &str| matches!(word, ".loc" | ".file") || word.starts_with(".cfi_");
    let kept = |line: &&str| !line.split_ascii_whitespace().next().is_some_and(is_debug) || line.contains("/*");
    text.split_inclusive('\n').map(|line| Some(line).filter(kept).unwrap_or("\n")).collect()
}

fn describe_all<'a>(
    target: &'static Target,
    descriptors: impl Iterator<Item = (&'a str, Descriptor)>,
    metadata: Option<&Map>,
    launch: Option<&TritonLaunch>,
) -> Vec<KernelReport> {
    let entries = metadata.and_then(|metadata| metadata.get("amdhsa.kernels")?.as_array()).unwrap_or_default();
    let by_name: HashMap<_, _> = entries
        .iter()
        .filter_map(|entry| Some((entry.get(".symbol")?.as_str()?.strip_suffix(DESCRIPTOR_SUFFIX)?, entry)))
        .collect();
    let describe = |(name, descriptor): (&str, Descriptor)| {
        let launch_lds_bytes = launch.filter(|launch| launch.name == name).map(|launch| launch.shared);
        let target = descriptor.target(target);
        let mut kernel = stated_figures(target, &descriptor, by_name.get(name).copied());
        (kernel.name, kernel.launch_lds_bytes) = (name.to_owned(), launch_lds_bytes);
        add_occupancy(&mut kernel, target, &descriptor);
        kernel
    };
    descriptors.map(describe).collect()
}

fn stated_figures(target: &Target, descriptor: &Descriptor, metadata: Option<&Value>) -> KernelReport {
    let number = |key| metadata?.get(key)?.as_u32();
    let amd = target.amd().expect("only AMD's targets have descriptors");
    let granted = u32::from(descriptor.next_free_vgpr);
    let vgprs = number(".vgpr_count").filter(|&count| count <= granted).unwrap_or(granted);
    let past_offset =
        if amd.dispatch().accum_offset { vgprs.saturating_sub(descriptor.accum_offset.into()) } else { 0 };
    let required_size = || {
        let sizes = metadata?.get(".reqd_workgroup_size")?.as_array()?;
        sizes.iter().try_fold(1u32, |product, size| product.checked_mul(size.as_u32()?)).filter(|&size| size > 0)
    };
    KernelReport {
        wave_size: target.wave_size,
        workgroup_size: required_size().or(number(".max_flat_workgroup_size")),
        vgprs,
        agprs: number(".agpr_count").filter(|&count| count <= vgprs).unwrap_or(past_offset),
        sgprs: number(".sgpr_count").or(amd.dispatch().counts_sgprs.then(|| descriptor.total_sgprs(amd).into())),
        vgpr_spills: number(".vgpr_spill_count"),
        sgpr_spills: number(".sgpr_spill_count"),
        scratch_bytes: descriptor.private_segment_fixed_size,
        dynamic_stack: descriptor.uses_dynamic_stack,
        lds_bytes: descriptor.group_segment_fixed_size,
        ..KernelReport::default()
    }
}

fn add_occupancy(kernel: &mut KernelReport, target: &Target, descriptor: &Descriptor) {
    const SGPRS_IN_A_BLOCK: u32 = 8;
    let (Some(amd), Some(workgroups)) = (target.amd(), &target.workgroups) else { return };
    let waves_with = |file: FileId, count: u16| {
        let mut used = FileCounts::default();
        used[file.index()] = count;
        target.registers.waves(used)
    };
    // LLVM's steps for SGPRs are finer than the descriptor's blocks, so the exact count is used if it is in that block.
    let granted = u32::from(descriptor.total_sgprs(amd));
    let is_in_block = |count: &u32| count.div_ceil(SGPRS_IN_A_BLOCK) == granted.div_ceil(SGPRS_IN_A_BLOCK);
    let sgprs =
        (kernel.sgprs.filter(is_in_block).unwrap_or(granted) as u16).saturating_sub(workgroups.unnumbered_sgprs);
    let launch = Launch::workgroup(kernel.workgroup_size.unwrap_or(Launch::default().workgroup_size).min(1 << 16));
    let by_workgroups = target.launch_waves(&launch);
    let with_lds = target.launch_waves(&Launch { lds_bytes: kernel.total_lds_bytes(), ..launch });
    kernel.max_occupancy = target.max_waves();
    let limits = [
        (OccupancyLimit::Vgprs, waves_with(FileId::VGPR, descriptor.next_free_vgpr)),
        (OccupancyLimit::Sgprs, waves_with(FileId::SGPR, sgprs.min(target.registers.counts()[FileId::SGPR.index()]))),
        (OccupancyLimit::Lds, if with_lds < by_workgroups { with_lds } else { kernel.max_occupancy }),
        (OccupancyLimit::WorkgroupSize, by_workgroups),
    ];
    kernel.occupancy = limits.iter().map(|&(_, waves)| waves).fold(kernel.max_occupancy, u32::min);
    let is_binding = |&(_, waves): &(_, u32)| waves == kernel.occupancy && waves < kernel.max_occupancy;
    kernel.limited_by = limits.into_iter().filter(is_binding).map(|(limit, _)| limit).collect();
}
