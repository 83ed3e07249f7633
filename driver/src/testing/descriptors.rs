//! Holds what a kernel asks of its launch against plain `llc`'s answer, and against the kernel's own code.

use gpu_targets::Target;

/// The fields that follow from which registers were chosen, by a part of their names.
const OF_REGISTERS: [&str; 7] =
    ["next_free_", "gpr_count", "gpr_spill_count", "accum_offset", "reserve_vcc", "inst_pref_size", "INST_PREF_SIZE"];

/// The fields that follow from the size of the frames.
const OF_FRAMES: [&str; 7] = [
    "reserve_flat_scratch",
    "private_segment_fixed_size",
    "enable_private_segment",
    "private_segment_wavefront_offset",
    "scratch_en",
    "scratch_memory_size",
    "stack_",
];

/// Whether two compilations must have frames of the same size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frames {
    /// Neither spills, and both save the same registers.
    Same,
    /// They depend on the allocation.
    MayDiffer,
}

/// The fields of descriptors and metadata in which `ours` differs from `llvms`, apart from those that follow from the
/// allocation. Each text is assembly, or the output of `llvm-objdump` and `llvm-readelf`.
pub fn unlike_fields(ours: &str, llvms: &str, frames: Frames) -> Vec<String> {
    let is_compared = |line: &&str| {
        let key = line.trim_start_matches("- ").split([' ', '\t']).next().unwrap_or_default();
        let has = |parts: &[&str]| parts.iter().any(|part| key.contains(part));
        let is_field =
            key.starts_with(".amdhsa_") || (key.starts_with('.') && key.ends_with(':') && !key.starts_with(".L"));
        let is_free = (has(&OF_REGISTERS) && !key.contains("user_sgpr") && !key.contains("saved"))
            || (frames == Frames::MayDiffer && has(&OF_FRAMES));
        // The assembler adds this empty map to PAL's metadata.
        is_field && !is_free && *line != ".registers:      {}"
    };
    let [ours, llvms] = [ours, llvms].map(|text| text.lines().map(str::trim).filter(is_compared).collect::<Vec<_>>());
    // The assembler works out what `llc` leaves as an expression.
    let is_unlike =
        |(ours, llvms): &(&&str, &&str)| ours != llvms && !(llvms.starts_with(".amdhsa_") && llvms.contains('('));
    let mut faults: Vec<_> = ours
        .iter()
        .zip(&llvms)
        .filter(is_unlike)
        .map(|(ours, llvms)| format!("`{ours}`, but llc has `{llvms}`"))
        .collect();
    faults.extend((ours.len() != llvms.len()).then(|| format!("{} fields, but llc has {}", ours.len(), llvms.len())));
    faults
}

/// The functions of `assembly` that move the stack pointer further than the scratch memory that they declare.
pub fn uncovered_frames(assembly: &str, target: &Target) -> Vec<String> {
    let number = |text: &str| match text.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    };
    // Through a buffer descriptor, the stack pointer counts the bytes of all lanes.
    let scale =
        if assembly.contains(".amdhsa_user_sgpr_private_segment_buffer 1") { target.wave_size.into() } else { 1 };
    let (mut taken, mut faults) = (None, Vec::new());
    for line in assembly.lines().map(str::trim) {
        let additions = ["s_add_i32 s32, s32, ", "s_add_co_i32 s32, s32, ", "s_addk_i32 s32, ", "s_addk_co_i32 s32, "];
        taken = taken.or_else(|| number(additions.iter().find_map(|addition| line.strip_prefix(addition))?));
        let Some((function, size)) = line.strip_prefix(".set ").and_then(|line| line.split_once(".private_seg_size, "))
        else {
            continue;
        };
        let declared = size.split('+').next().and_then(number).unwrap_or(0);
        let taken = taken.take().unwrap_or(0) / scale;
        faults.extend((taken > declared).then(|| format!("`{function}` takes {taken} bytes, but declares {declared}")));
    }
    faults
}
