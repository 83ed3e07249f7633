//! What the text of inline assembly does to lanes that are off.

use gpu_isa::{Flags, Isa};

/// The modifiers that make an instruction a DPP one although its mnemonic does not say so.
const DPP_MODIFIERS: [&str; 4] = ["quad_perm", "row_", "wave_", "dpp8"];

/// Which of [`Flags::READS_INACTIVE_LANES`] and [`Flags::WRITES_INACTIVE_LANES`] any instruction in `text` may have.
/// The text has placeholders for its operands and cannot be parsed, so each word counts that could be a mnemonic.
pub(super) fn lane_flags(text: &str, isa: Isa) -> Flags {
    // MIR writes a line break or a tab inside a string as `\0A` or `\09`.
    let text = text.to_ascii_lowercase().replace("\\0a", " ").replace("\\09", " ").replace("\\0d", " ");
    let mut flags = Flags::empty();
    for word in text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
        if word.ends_with("_dpp") || DPP_MODIFIERS.iter().any(|modifier| word.starts_with(modifier)) {
            flags |= Flags::READS_INACTIVE_LANES;
        }
        // A mnemonic without a suffix also stands for the DPP forms, which only their modifiers select.
        flags.extend(isa.find_mnemonic(word).map(|found| found.flags()).filter(|found| !found.contains(Flags::DPP)));
    }
    flags & (Flags::READS_INACTIVE_LANES | Flags::WRITES_INACTIVE_LANES)
}
