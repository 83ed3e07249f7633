//! The `.amdhsa_` directives: which targets have each, and where its value lies in the 64 bytes.

use std::fmt;

use gpu_targets::Target;
use gpu_targets::amd::Subtarget;

use super::fields::{Descriptor, DescriptorError, may_replay, subtarget, within};

/// Some bits of one of the descriptor's 32-bit words.
#[derive(Clone, Copy)]
pub(super) struct Bits {
    /// The word's offset in bytes.
    word: usize,
    shift: u8,
    width: u8,
}

impl Bits {
    const fn whole(word: usize) -> Self {
        Self { word, shift: 0, width: 32 }
    }

    pub const fn rsrc3(shift: u8, width: u8) -> Self {
        Self { word: 44, shift, width }
    }

    pub const fn rsrc1(shift: u8, width: u8) -> Self {
        Self { word: 48, shift, width }
    }

    pub const fn rsrc2(shift: u8, width: u8) -> Self {
        Self { word: 52, shift, width }
    }

    /// The kernel code properties, and above them the preloading of arguments.
    const fn properties(shift: u8, width: u8) -> Self {
        Self { word: 56, shift, width }
    }

    pub fn most(self) -> u32 {
        ((1u64 << self.width) - 1) as u32
    }

    pub fn read(self, bytes: &[u8; Descriptor::BYTES]) -> u32 {
        u32::from_le_bytes(bytes.as_chunks().0[self.word / 4]) >> self.shift & self.most()
    }

    /// Sets the bits, which must be clear, to a value that fits.
    pub fn write(self, bytes: &mut [u8; Descriptor::BYTES], value: u32) {
        let word = &mut bytes.as_chunks_mut().0[self.word / 4];
        *word = (u32::from_le_bytes(*word) | value << self.shift).to_le_bytes();
    }
}

enum Place {
    Bits(Bits),
    /// The prefetch size, whose width depends on the target.
    Prefetch,
    /// The value is at most this, and other fields are computed from it.
    Computed(u32),
}

/// One directive.
pub(super) struct Field {
    pub name: &'static str,
    pub exists: fn(&Subtarget) -> bool,
    place: Place,
    pub get: fn(&Descriptor) -> u32,
    pub set: fn(&mut Descriptor, u32),
}

impl Field {
    /// Where the value is stored as it is.
    pub fn bits(&self, amd: &Subtarget) -> Option<Bits> {
        match self.place {
            Place::Bits(bits) => Some(bits),
            Place::Prefetch => Some(Bits::rsrc3(4, amd.dispatch().prefetch_bits)),
            Place::Computed(_) => None,
        }
    }

    fn most(&self, amd: &Subtarget) -> u32 {
        match self.place {
            Place::Computed(most) => most,
            _ => self.bits(amd).map_or(0, Bits::most),
        }
    }
}

/// The type of a field of [`Descriptor`]. A number that is converted to it is known to fit.
trait Number {
    fn of(value: u32) -> Self;
    fn value(self) -> u32;
}

macro_rules! number {
    ($($type:ty: $of:expr, $value:expr;)*) => {
        $(impl Number for $type {
            fn of(value: u32) -> Self {
                $of(value)
            }
            fn value(self) -> u32 {
                $value(self)
            }
        })*
    };
}

number! {
    bool: |value| value != 0, u32::from;
    u8: |value| value as u8, u32::from;
    u16: |value| value as u16, u32::from;
    u32: u32::from, u32::from;
    Option<u8>: |value| Some(value as u8), |count: Option<u8>| count.map_or(0, u32::from);
}

/// A table of fields. A row has the directive's name, the field of [`Descriptor`] if that is another, its place, and the
/// targets that have it if not all do.
macro_rules! fields {
    ($($name:ident $(as $field:ident)?: $place:expr $(, if $exists:expr)?;)*) => {
        &[$(fields!(@row $name, [$($field)? $name], $place, [$($exists,)? |_| true,])),*]
    };
    (@row $name:ident, [$field:ident $($_name:ident)?], $place:expr, [$exists:expr, $($_all:expr,)?]) => {
        Field {
            name: concat!(".amdhsa_", stringify!($name)),
            exists: $exists,
            place: $place,
            get: |descriptor| descriptor.$field.value(),
            set: |descriptor, value| descriptor.$field = Number::of(value),
        }
    };
}

const fn rsrc1(shift: u8, width: u8) -> Place {
    Place::Bits(Bits::rsrc1(shift, width))
}

const fn rsrc2(shift: u8, width: u8) -> Place {
    Place::Bits(Bits::rsrc2(shift, width))
}

const fn rsrc3(shift: u8, width: u8) -> Place {
    Place::Bits(Bits::rsrc3(shift, width))
}

const fn properties(shift: u8, width: u8) -> Place {
    Place::Bits(Bits::properties(shift, width))
}

/// Every directive, in the order in which LLVM prints them.
pub(super) static FIELDS: &[Field] = fields! {
    group_segment_fixed_size: Place::Bits(Bits::whole(0));
    private_segment_fixed_size: Place::Bits(Bits::whole(4));
    kernarg_size: Place::Bits(Bits::whole(8));
    user_sgpr_count: Place::Computed(u8::MAX as u32);
    user_sgpr_private_segment_buffer: properties(0, 1), if |amd| !amd.features.architected_scratch;
    user_sgpr_dispatch_ptr: properties(1, 1);
    user_sgpr_queue_ptr: properties(2, 1);
    user_sgpr_kernarg_segment_ptr: properties(3, 1);
    user_sgpr_dispatch_id: properties(4, 1);
    user_sgpr_flat_scratch_init: properties(5, 1), if |amd| !amd.features.architected_scratch;
    user_sgpr_kernarg_preload_length: properties(16, 7), if |amd| amd.dispatch().kernarg_preload;
    user_sgpr_kernarg_preload_offset: properties(23, 9), if |amd| amd.dispatch().kernarg_preload;
    user_sgpr_private_segment_size: properties(6, 1);
    wavefront_size32: properties(10, 1), if |amd| amd.dispatch().wave_modes;
    uses_dynamic_stack: properties(11, 1);
    enable_private_segment: rsrc2(0, 1), if |amd| amd.features.architected_scratch;
    system_sgpr_private_segment_wavefront_offset as enable_private_segment: rsrc2(0, 1),
        if |amd| !amd.features.architected_scratch;
    system_sgpr_workgroup_id_x: rsrc2(7, 1);
    system_sgpr_workgroup_id_y: rsrc2(8, 1);
    system_sgpr_workgroup_id_z: rsrc2(9, 1);
    system_sgpr_workgroup_info: rsrc2(10, 1);
    system_vgpr_workitem_id: rsrc2(11, 2);
    next_free_vgpr: Place::Computed(u16::MAX as u32);
    next_free_sgpr: Place::Computed(u16::MAX as u32);
    accum_offset: Place::Computed(256), if |amd| amd.dispatch().accum_offset;
    named_barrier_count: rsrc3(14, 3), if |amd| amd.dispatch().named_barriers;
    reserve_vcc: Place::Computed(1);
    reserve_flat_scratch: Place::Computed(1), if |amd| !amd.features.architected_scratch;
    float_round_mode_32: rsrc1(12, 2);
    float_round_mode_16_64: rsrc1(14, 2);
    float_denorm_mode_32: rsrc1(16, 2);
    float_denorm_mode_16_64: rsrc1(18, 2);
    dx10_clamp: rsrc1(21, 1), if |amd| amd.dispatch().ieee_mode;
    ieee_mode: rsrc1(23, 1), if |amd| amd.dispatch().ieee_mode;
    fp16_overflow: rsrc1(26, 1);
    tg_split: rsrc3(16, 1), if |amd| amd.dispatch().accum_offset;
    workgroup_processor_mode: rsrc1(29, 1), if |amd| amd.features.workgroup_processors;
    memory_ordered: rsrc1(30, 1), if |amd| amd.dispatch().wave_modes;
    forward_progress: rsrc1(31, 1), if |amd| amd.dispatch().wave_modes;
    shared_vgpr_count: rsrc3(0, 4), if |amd| amd.dispatch().shared_vgprs;
    inst_pref_size: Place::Prefetch, if |amd| amd.dispatch().prefetch_bits > 0;
    round_robin_scheduling: rsrc1(21, 1), if |amd| !amd.dispatch().ieee_mode;
    exception_fp_ieee_invalid_op: rsrc2(24, 1);
    exception_fp_denorm_src: rsrc2(25, 1);
    exception_fp_ieee_div_zero: rsrc2(26, 1);
    exception_fp_ieee_overflow: rsrc2(27, 1);
    exception_fp_ieee_underflow: rsrc2(28, 1);
    exception_fp_ieee_inexact: rsrc2(29, 1);
    exception_int_div_zero: rsrc2(30, 1);
};

/// The directives that have no default.
const REQUIRED: [&str; 3] = [".amdhsa_next_free_vgpr", ".amdhsa_next_free_sgpr", ".amdhsa_accum_offset"];

/// Reads the directives between `.amdhsa_kernel` and `.end_amdhsa_kernel`. Those that are left out have the
/// assembler's defaults, which differ from `llc`'s: 32-bit denormals are flushed, and VCC is reserved.
///
/// ```
/// use gpu_amdgpu::object::Directives;
/// use gpu_targets::GFX1201;
///
/// let mut directives = Directives::new(&GFX1201);
/// directives.set(".amdhsa_next_free_vgpr", 24)?;
/// directives.set(".amdhsa_next_free_sgpr", 8)?;
/// assert!(directives.set(".amdhsa_ieee_mode", 1).is_err());
/// let descriptor = directives.finish()?;
/// assert!(descriptor.display(&GFX1201, "k").to_string().contains(".amdhsa_next_free_vgpr 24\n"));
/// # Ok::<(), gpu_amdgpu::object::DescriptorError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Directives<'a> {
    target: &'a Target,
    descriptor: Descriptor,
    /// A bit for each row of the table that was given.
    given: u64,
}

impl<'a> Directives<'a> {
    /// Starts with no directive given.
    pub fn new(target: &'a Target) -> Self {
        let descriptor = Descriptor {
            float_denorm_mode_32: 0,
            reserve_vcc: true,
            reserve_flat_scratch: target.amd().is_some_and(|amd| !amd.features.architected_scratch),
            ..Descriptor::new(target)
        };
        Self { target, descriptor, given: 0 }
    }

    /// Takes the directive `name`, such as `.amdhsa_kernarg_size`.
    pub fn set(&mut self, name: &str, value: i64) -> Result<(), DescriptorError> {
        let amd = subtarget(self.target)?;
        if name == ".amdhsa_reserve_xnack_mask" {
            let conflict = DescriptorError::Conflict("`.amdhsa_reserve_xnack_mask` differs from the target's `xnack`");
            return if value == i64::from(may_replay(amd)) { Ok(()) } else { Err(conflict) };
        }
        let row = row_of(name)?;
        if self.given & 1 << row != 0 {
            return Err(DescriptorError::Repeated(FIELDS[row].name));
        }
        self.descriptor.set(self.target, name, value)?;
        self.given |= 1 << row;
        Ok(())
    }

    /// The descriptor, if the directives are complete and agree with each other.
    pub fn finish(mut self) -> Result<Descriptor, DescriptorError> {
        let amd = subtarget(self.target)?;
        for (row, field) in FIELDS.iter().enumerate() {
            if self.given & 1 << row == 0 && REQUIRED.contains(&field.name) && (field.exists)(amd) {
                return Err(DescriptorError::Missing(field.name));
            }
        }
        // The author chose the registers of the system SGPRs, so the user SGPRs must not be padded.
        let enabled = self.descriptor.enabled_user_sgprs();
        self.descriptor.user_sgpr_count.get_or_insert(enabled as u8);
        self.descriptor.check(self.target, amd)?;
        Ok(self.descriptor)
    }
}

fn row_of(name: &str) -> Result<usize, DescriptorError> {
    FIELDS.iter().position(|field| field.name == name).ok_or_else(|| DescriptorError::Unknown(name.to_owned()))
}

impl Descriptor {
    /// Sets the field of the directive `name`, such as `.amdhsa_ieee_mode`.
    pub fn set(&mut self, target: &Target, name: &str, value: i64) -> Result<(), DescriptorError> {
        let (amd, field) = (subtarget(target)?, &FIELDS[row_of(name)?]);
        if !(field.exists)(amd) {
            return Err(DescriptorError::Unsupported { name: field.name, target: target.name });
        }
        within(field.name, value, 0, field.most(amd))?;
        (field.set)(self, value as u32);
        Ok(())
    }

    /// Each directive that `target` has, with its value.
    pub fn directives(&self, target: &Target) -> impl Iterator<Item = (&'static str, u32)> {
        let descriptor = Self { user_sgpr_count: Some(self.user_sgprs(target)), ..*self };
        let fields = FIELDS.iter().filter(|field| target.amd().is_some_and(field.exists));
        fields.map(move |field| (field.name, (field.get)(&descriptor)))
    }

    /// The block of directives for the kernel `name`, as `llc` prints it.
    pub fn display(&self, target: &Target, name: &str) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            writeln!(f, "\t.amdhsa_kernel {name}")?;
            self.directives(target).try_for_each(|(name, value)| writeln!(f, "\t\t{name} {value}"))?;
            writeln!(f, "\t.end_amdhsa_kernel")
        })
    }

    /// Sets how much is prefetched to as much of `code_bytes` as the target allows.
    pub fn prefetch(&mut self, target: &Target, code_bytes: usize) {
        self.inst_pref_size = target.amd().map_or(0, |amd| Self::prefetch_size(amd, code_bytes));
    }

    /// The value of `.amdhsa_inst_pref_size` that prefetches as much of `code_bytes` as the target allows.
    pub fn prefetch_size(amd: &Subtarget, code_bytes: usize) -> u8 {
        code_bytes.div_ceil(128).min((1 << amd.dispatch().prefetch_bits) - 1) as u8
    }
}
