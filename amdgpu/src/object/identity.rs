//! How a code object names its format and its processor.

use gpu_targets::Target;
use gpu_targets::amd::{Settings, Subtarget, processor_name};

/// `ELFOSABI_AMDGPU_HSA`.
pub(super) const OS_ABI: u8 = 64;

const XNACK_SHIFT: u32 = 8;
const SRAMECC_SHIFT: u32 = 10;
const GENERIC_VERSION_SHIFT: u32 = 24;

/// A version of the format of code objects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    /// It lays out the hidden arguments differently from [`Hidden`](super::Hidden), so only assembly can ask for it.
    V4 = 4,
    /// The one for runtimes that do not know version 6.
    V5 = 5,
    /// It adds the generic processors, and is LLVM's default.
    #[default]
    V6 = 6,
}

impl Version {
    /// The version that `.amdhsa_code_object_version` calls `number`.
    pub fn numbered(number: i64) -> Option<Self> {
        [Self::V4, Self::V5, Self::V6].into_iter().find(|&version| version as i64 == number)
    }

    /// Its number in the ELF header, which counts from version 2.
    pub(super) fn abi_version(self) -> u8 {
        self as u8 - 2
    }

    /// The value of `amdhsa.version` in the metadata.
    pub fn of_metadata(self) -> [u32; 2] {
        [1, if self == Self::V4 { 1 } else { 2 }]
    }
}

/// The target as `.amdgcn_target` and the metadata spell it, such as `amdgcn-amd-amdhsa--gfx942:xnack-`.
pub fn target_id(target: &Target) -> String {
    let settings = target.amd().map_or(Settings::DEFAULT, |amd| amd.settings);
    ["amdgcn-amd-amdhsa--", &spell(target.name, settings)].concat()
}

/// The processor and the settings that a code object is for, such as `gfx90a:xnack-`, from the first 64 bytes of the
/// file. The processor need not be a shipped one. Nothing if its number is unknown, or `header` is cut short.
pub fn target_id_in_header(header: &[u8]) -> Option<String> {
    let flags = u32::from_le_bytes(*header.get(48..)?.first_chunk()?);
    let has_settings = header[7] == OS_ABI && header[8] >= Version::V4.abi_version();
    Some(spell(processor_name(flags as u8)?, if has_settings { settings(flags) } else { Settings::DEFAULT }))
}

fn spell(processor: &str, settings: Settings) -> String {
    let suffix = |setting, [off, on]: [&'static str; 2]| match setting {
        None => "",
        Some(false) => off,
        Some(true) => on,
    };
    [processor, suffix(settings.sramecc, [":sramecc-", ":sramecc+"]), suffix(settings.xnack, [":xnack-", ":xnack+"])]
        .concat()
}

/// The ELF header's `e_flags`.
pub(super) fn flags(amd: &Subtarget) -> u32 {
    let field = |is_supported, setting: Option<bool>| match (is_supported, setting) {
        (false, _) => 0,
        (true, None) => 1,
        (true, Some(is_on)) => 2 + u32::from(is_on),
    };
    u32::from(amd.elf_number)
        | field(amd.features.xnack, amd.settings.xnack) << XNACK_SHIFT
        | field(amd.features.sramecc, amd.settings.sramecc) << SRAMECC_SHIFT
        | u32::from(amd.generic_version) << GENERIC_VERSION_SHIFT
}

/// The settings that `e_flags` holds from version 4 on.
pub(super) fn settings(flags: u32) -> Settings {
    let field = |shift: u32| (flags >> shift & 2 != 0).then_some(flags >> shift & 1 != 0);
    Settings { xnack: field(XNACK_SHIFT), sramecc: field(SRAMECC_SHIFT), ..Settings::DEFAULT }
}
