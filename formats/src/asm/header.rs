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
}
