//! What a file says of its own target.

use memchr::memmem;

use super::lines::{Lines, integer, split_word};

/// The target as a file names it. Whatever it leaves out must come from the user.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// The processor, with the features of its target id if the file has them: `gfx950:xnack-`.
    pub processor: Option<String>,
    /// The lanes in a wavefront.
    pub wave_size: Option<u32>,
}

impl Header {
    /// From the directives `.amdgcn_target` and `.amdhsa_wavefront_size32`.
    pub fn of_text(text: &str) -> Self {
        let argument = |directive: &str| {
            memmem::find_iter(text.as_bytes(), directive).find_map(|at| {
                let before = text[..at].trim_end_matches([' ', '\t', '\u{feff}']);
                let line =
                    (before.is_empty() || before.ends_with('\n')).then(|| Lines::new(&text[at..]).next())??.ok()?;
                Some(split_word(&line.code).1.trim_ascii().to_ascii_lowercase())
            })
        };
        let processor =
            argument(".amdgcn_target").and_then(|id| Some(id[id.find("gfx")?..].split('"').next()?.to_owned()));
        let is_wave32 = argument(".amdhsa_wavefront_size32").and_then(|value| integer(&value));
        Self { processor, wave_size: is_wave32.map(|is_wave32| if is_wave32 == 0 { 64 } else { 32 }) }
    }

    /// From an ELF header and the metadata note. None unless `bytes` is a code object for an AMD GPU.
    pub fn of_code_object(bytes: &[u8]) -> Option<Self> {
        const EM_AMDGPU: [u8; 2] = [224, 0];
        // The key as MessagePack spells it. Its value is one byte.
        const WAVE_SIZE_KEY: &[u8] = b"\xaf.wavefront_size";
        if *bytes.get(18..20)? != EM_AMDGPU {
            return None;
        }
        let number = *bytes.get(48)?;
        let unnamed = || format!("a processor that LLVM 22 does not know (ELF machine flag {number:#x})");
        let processor = gpu_targets::amd::processor_name(number).map_or_else(unnamed, str::to_owned);
        let wave_size = memmem::find(bytes, WAVE_SIZE_KEY).and_then(|at| bytes.get(at + WAVE_SIZE_KEY.len()));
        Some(Self { processor: Some(processor), wave_size: wave_size.map(|&size| size.into()) })
    }
}
