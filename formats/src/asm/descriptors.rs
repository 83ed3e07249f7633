//! The `.amdhsa_` directives of a text, as far as they bear on what its kernels may do.

use gpu_amdgpu::object::Descriptor;
use gpu_targets::Target;
use hashbrown::HashMap;
use memchr::memmem;

use super::expression;
use super::image::LARGEST_WORKGROUP;
use super::lines::split_word;
use super::listing::Kernel;

/// The descriptors of a text, and the symbols that stand for numbers in them.
#[derive(Default)]
pub(super) struct Descriptors<'t> {
    constants: HashMap<&'t str, i64>,
    pub kernels: Vec<Kernel>,
    /// The most work-items that the metadata allows any kernel.
    pub largest_workgroup: Option<u32>,
}

impl<'t> Descriptors<'t> {
    /// Takes `.set name, value`.
    pub fn define(&mut self, name: &'t str, value: &str) {
        match self.evaluate(value) {
            Some(value) => self.constants.insert(name, value),
            None => self.constants.remove(name),
        };
    }

    /// Takes `.amdhsa_kernel`, and returns the place of the new descriptor.
    pub fn open(&mut self, target: &'static Target) -> u32 {
        let descriptor = Descriptor { reserve_vcc: true, ..Descriptor::new(target) };
        self.kernels.push(Kernel { descriptor, target, knows_registers: true, knows_scratch: true });
        self.kernels.len() as u32 - 1
    }

    /// Takes a directive of the open descriptor. `name` is in lower case.
    pub fn set(&mut self, name: &str, value: &str) {
        let (bears_on_registers, bears_on_scratch) = match name.trim_start_matches(".amdhsa_") {
            "next_free_vgpr" | "next_free_sgpr" | "accum_offset" | "shared_vgpr_count" => (true, false),
            "reserve_vcc" | "reserve_flat_scratch" | "wavefront_size32" => (true, false),
            "private_segment_fixed_size" | "uses_dynamic_stack" => (false, true),
            "user_sgpr_flat_scratch_init"
            | "user_sgpr_private_segment_buffer"
            | "system_vgpr_workitem_id"
            | "memory_ordered" => (false, false),
            _ => return,
        };
        let value = self.evaluate(value);
        let Some(kernel) = self.kernels.last_mut() else { return };
        if value.is_none_or(|value| kernel.descriptor.set(kernel.target, name, value).is_err()) {
            kernel.knows_registers &= !bears_on_registers;
            kernel.knows_scratch &= !bears_on_scratch;
        }
    }

    /// Takes `.end_amdhsa_kernel`.
    pub fn close(&mut self) {
        let Some(kernel) = self.kernels.last_mut() else { return };
        kernel.target = at_wave_size(kernel.target, &kernel.descriptor);
        match kernel.descriptor.rounded(kernel.target) {
            Some(rounded) => kernel.descriptor = rounded,
            None => kernel.knows_registers = false,
        }
    }

    /// Takes the text of `.amdgpu_metadata`.
    pub fn read_metadata(&mut self, metadata: &str) {
        let count = |key: &str| memmem::find_iter(metadata.as_bytes(), key).count();
        let sizes: Option<Vec<u32>> = (memmem::find_iter(metadata.as_bytes(), LARGEST_WORKGROUP))
            .map(|at| {
                split_word(metadata[at + LARGEST_WORKGROUP.len()..].strip_prefix(':')?.trim_ascii_start())
                    .0
                    .parse()
                    .ok()
            })
            .collect();
        self.largest_workgroup =
            sizes.filter(|sizes| sizes.len() == count(".symbol:")).and_then(|sizes| sizes.into_iter().max());
    }

    fn evaluate(&self, text: &str) -> Option<i64> {
        let sum = expression::sum(text)?;
        let add = |total: i64, term: &expression::Term<'_>| {
            total.checked_add(self.constants.get(term.name)?.checked_mul(term.sign)?)
        };
        sum.terms.iter().try_fold(sum.number, add)
    }
}

/// `target` at the wavefront size of `descriptor`.
pub(super) fn at_wave_size(target: &'static Target, descriptor: &Descriptor) -> &'static Target {
    let wave_size = if descriptor.wavefront_size32 { 32 } else { 64 };
    match target.amd().filter(|_| wave_size != target.wave_size) {
        Some(amd) => Target::find(target.name, Some(wave_size)).map_or(target, |it| it.with_settings(amd.settings)),
        None => target,
    }
}
