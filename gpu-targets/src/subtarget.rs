//! What an AMD processor can execute, and the settings under which it does. LLVM calls this a subtarget.

/// A set of instructions with their encodings. Several processors may share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InstructionSet {
    /// CDNA2.
    Gfx90a,
    /// CDNA3.
    Gfx942,
    /// CDNA4.
    Gfx950,
    /// What CDNA3 and CDNA4 have in common.
    Gfx9_4Generic,
    /// RDNA2.
    Gfx1030,
    /// RDNA3.
    Gfx1100,
    /// RDNA3.5.
    Gfx1150,
    /// RDNA4.
    Gfx1200,
    /// CDNA5.
    Gfx1250,
}

impl InstructionSet {
    /// Every set.
    pub const ALL: [InstructionSet; 9] = [
        Self::Gfx90a,
        Self::Gfx942,
        Self::Gfx950,
        Self::Gfx9_4Generic,
        Self::Gfx1030,
        Self::Gfx1100,
        Self::Gfx1150,
        Self::Gfx1200,
        Self::Gfx1250,
    ];

    /// A processor that has exactly this set, as `-mcpu` spells it.
    pub const fn llvm_name(self) -> &'static str {
        match self {
            Self::Gfx90a => "gfx90a",
            Self::Gfx942 => "gfx942",
            Self::Gfx950 => "gfx950",
            Self::Gfx9_4Generic => "gfx9-4-generic",
            Self::Gfx1030 => "gfx1030",
            Self::Gfx1100 => "gfx1100",
            Self::Gfx1150 => "gfx1150",
            Self::Gfx1200 => "gfx1200",
            Self::Gfx1250 => "gfx1250",
        }
    }
}

/// What a family of processors has. Code asks these, and never a processor's name or its wavefront size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Features {
    /// A memory instruction can be replayed after a page fault, so [`Settings::xnack`] applies.
    pub xnack: bool,
    /// Registers and LDS can have error correction, so [`Settings::sramecc`] applies.
    pub sramecc: bool,
    /// A workgroup is spread over two compute units unless [`Settings::cumode`] is on.
    pub workgroup_processors: bool,
    /// The hardware sets up scratch memory. Without this, scratch is reached through a buffer descriptor in four
    /// SGPRs, and a kernel that makes flat accesses to it must initialise `flat_scratch` itself.
    pub architected_scratch: bool,
    /// `flat_scratch` and `xnack_mask` lie above a wave's numbered SGPRs only if it needs them.
    pub variable_unnumbered_sgprs: bool,
    /// By default, 16-bit instructions name the halves of a VGPR as registers of their own.
    pub true16: bool,
    /// `s_getpc_b64` gives 48 bits of the address, and leaves the sign of the rest to the program.
    pub truncated_pc: bool,
    /// A 64-bit shift fails if its amount is in the last VGPR that the wavefront was given.
    pub shift_reads_next_vgpr: bool,
    /// Packed f32 arithmetic gives a wrong low half under some values of `op_sel`.
    pub faulty_packed_op_sel: bool,
    /// A shader must run at a raised priority, and lower it for a moment after each run of exports.
    pub needs_export_priority: bool,
    /// A VALU instruction that reads an SGPR marks its aligned pair, and a later write of that pair needs a wait.
    pub marks_sgpr_pairs: bool,
    /// VALU instructions run beside a transcendental one or a WMMA, and the hardware does not interlock their VGPRs.
    pub coexecutes: bool,
    /// Two vector instructions can be issued as one (VOPD) in wave32, under these rules.
    pub dual_issue: Option<DualIssue>,
}

impl Features {
    /// None of them.
    pub const NONE: Features = Features {
        xnack: false,
        sramecc: false,
        workgroup_processors: false,
        architected_scratch: false,
        variable_unnumbered_sgprs: false,
        true16: false,
        truncated_pc: false,
        shift_reads_next_vgpr: false,
        faulty_packed_op_sel: false,
        needs_export_priority: false,
        marks_sgpr_pairs: false,
        coexecutes: false,
        dual_issue: None,
    };
}

/// What a VOPD instruction must avoid, beyond what its encoding rules out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DualIssue {
    /// Where both halves read a VGPR in one source position, one must be even and the other odd. Otherwise the
    /// instruction can miss an earlier write of those registers.
    pub sources_differ_in_parity: bool,
}

/// The choices that code is compiled for. One that the processor does not have stays at its default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// Whether replay after a page fault is on. With `None`, the code runs either way.
    pub xnack: Option<bool>,
    /// Whether error correction is on. With `None`, the code runs either way.
    pub sramecc: Option<bool>,
    /// A workgroup is held to one compute unit: two SIMDs, and half of the LDS.
    pub cumode: bool,
    /// The function may use `flat_scratch`. LLVM marks one that does not with `"amdgpu-no-flat-scratch-init"`.
    pub flat_scratch: bool,
}

impl Settings {
    /// LLVM's defaults.
    pub const DEFAULT: Settings = Settings { xnack: None, sramecc: None, cumode: false, flat_scratch: true };

    /// The names that [`set`](Self::set) takes. They are LLVM's target features.
    pub const NAMES: [&'static str; 3] = ["sramecc", "xnack", "cumode"];

    /// Turns the setting `name`, in any letter case, on or off. Returns whether there is such a setting.
    pub fn set(&mut self, name: &str, is_on: bool) -> bool {
        match Self::NAMES.iter().position(|known| known.eq_ignore_ascii_case(name)) {
            Some(0) => self.sramecc = Some(is_on),
            Some(1) => self.xnack = Some(is_on),
            Some(_) => self.cumode = is_on,
            None => return false,
        }
        true
    }

    /// The same, with the default for each setting that a processor with `features` does not have.
    pub const fn limited_to(self, features: &Features) -> Self {
        Self {
            xnack: if features.xnack { self.xnack } else { None },
            sramecc: if features.sramecc { self.sramecc } else { None },
            cumode: self.cumode && features.workgroup_processors,
            flat_scratch: self.flat_scratch || !features.variable_unnumbered_sgprs,
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// An AMD processor under some settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subtarget {
    /// Its instructions.
    pub instructions: InstructionSet,
    /// Its number in the `e_flags` of a code object (`EF_AMDGPU_MACH`).
    pub elf_number: u8,
    /// For a generic processor, the version of its definition. For any other, 0.
    pub generic_version: u8,
    /// In wave32 it needs at least 16 SGPRs to be initialised when a wave starts.
    pub initialises_16_sgprs: bool,
    /// What it has.
    pub features: Features,
    /// What was chosen.
    pub settings: Settings,
}
