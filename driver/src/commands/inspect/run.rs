//! `inspect` on one file, and on everything that a search finds.

use gpu_formats::containers::Region;
use gpu_formats::zebin::KernelInfo;
use gpu_targets::{DG2, FileCounts, FileId, Target};

use super::amd::{self, TritonLaunch};
use crate::commands::intel;
use crate::commands::search::{Piece, for_each_piece};
use crate::files::{
    Entry, Error, Event, Format, Input, InspectedCode, KernelReport, OccupancyLimit, Options, Search, Skipped, names,
};

/// The kernels of a code object, of AMD assembly or of a zebin, and the target that they are for.
///
/// ```
/// use gpu_passes::files::{Input, OccupancyLimit, Options, inspect};
///
/// let text = r#"
/// .amdgcn_target "amdgcn-amd-amdhsa--gfx1201"
/// k:  s_endpgm
/// .rodata
/// .amdhsa_kernel k
///     .amdhsa_next_free_vgpr 144
///     .amdhsa_next_free_sgpr 8
/// .end_amdhsa_kernel
/// "#;
/// let (_, kernels) = inspect(&Input::new("k.s", text), &Options::default())?;
/// assert_eq!((kernels[0].occupancy, &kernels[0].limited_by[..]), (10, &[OccupancyLimit::Vgprs][..]));
/// # Ok::<(), gpu_passes::files::Error>(())
/// ```
pub fn inspect(input: &Input, options: &Options) -> Result<(&'static Target, Vec<KernelReport>), Error> {
    kernels_of(input, options, None)
}

fn kernels_of(
    input: &Input,
    options: &Options,
    launch: Option<&TritonLaunch>,
) -> Result<(&'static Target, Vec<KernelReport>), Error> {
    let (target, mut kernels) = match (input.format(), intel::is_for_dg2(input, options)) {
        (Format::CodeObject, true) => (&DG2, intel::read_program(input)?.kernels().iter().map(dg2_kernel).collect()),
        (Format::CodeObject, false) => amd::in_code_object(input, launch)?,
        (Format::Assembly, false) => amd::in_assembly(input, options, launch)?,
        _ => return Err(input.unsupported("inspect", "code objects, AMD assembly and zebins")),
    };
    kernels.iter_mut().for_each(|kernel| kernel.demangled = names::demangle(&kernel.name));
    Ok((target, kernels))
}

/// Inspects all the code that `search` finds. `visit` is called as by [`check_paths`](crate::files::check_paths).
pub fn inspect_paths(
    search: &Search,
    options: &Options,
    visit: impl FnMut(Entry<InspectedCode>) -> Result<(), Error> + Send,
) -> Result<(), Error> {
    for_each_piece(search, options, "inspected", inspect_piece, visit)
}

fn inspect_piece(piece: Piece) -> Entry<InspectedCode> {
    let launch = piece.launch_file().map_or(Ok(None), triton_launch).unwrap_or_else(|error| {
        let warning = format!(
            "{}: the LDS at launch is left out, since the JSON file beside it cannot be read: {error}",
            piece.place
        );
        piece.options.tell(Event::Warning(&warning));
        None
    });
    let Piece { place, input, target_id, options, .. } = piece;
    if input.format() == Format::Assembly && intel::is_for_dg2(&input, &options) {
        return Entry::Skipped(Skipped::new(place, target_id, "Xe assembly does not say what a kernel needs"));
    }
    match kernels_of(&input, &options, launch.as_ref()) {
        Ok((target, kernels)) => {
            let target_id = target_id.or(options.target.id).unwrap_or_else(|| target.name.to_owned());
            match kernels.is_empty() {
                true => Entry::Skipped(Skipped::new(place, Some(target_id), "there is no kernel descriptor in it")),
                false => Entry::Done(InspectedCode { place, target: target.name, target_id, kernels }),
            }
        }
        Err(error) => Entry::Failed(error),
    }
}

/// Nothing if the file is some other JSON that happens to have the name.
fn triton_launch(file: Region) -> Result<Option<TritonLaunch>, Box<dyn std::error::Error>> {
    const MAX_BYTES: u64 = 1 << 20;
    let bytes = file.bytes_at(0, MAX_BYTES)?;
    let json: serde_json::Value = serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))?;
    Ok(json.get("shared").is_some().then(|| serde_json::from_value(json)).transpose()?)
}

/// Only the registers decide its occupancy here, since a zebin does not know the size of its workgroups.
fn dg2_kernel(info: &KernelInfo) -> KernelReport {
    let mut used = FileCounts::default();
    used[FileId::GRF.index()] = info.grfs.try_into().unwrap_or(u16::MAX);
    let (occupancy, max_occupancy) = (DG2.registers.waves(used), DG2.max_waves());
    KernelReport {
        name: info.name.clone(),
        wave_size: info.simd,
        vgprs: info.grfs,
        scratch_bytes: info.scratch_bytes,
        lds_bytes: info.slm_bytes,
        occupancy,
        max_occupancy,
        limited_by: Vec::from_iter((occupancy < max_occupancy).then_some(OccupancyLimit::Vgprs)),
        ..KernelReport::default()
    }
}
