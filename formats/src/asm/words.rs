//! Instructions that are written as numbers, as in `.long 0xbf8c0f70`.

use gpu_isa::{DecodeError, Instruction, Isa};

use super::lines::integer;

/// The bytes of the directives so far, while they are only the start of an instruction.
#[derive(Default)]
pub(super) struct Words {
    bytes: Vec<u8>,
    /// How many directives they came from.
    directives: usize,
}

impl Words {
    pub fn is_unfinished(&self) -> bool {
        self.directives > 0
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.directives = 0;
    }

    /// Takes the operands of one `.long`. If they end an instruction, and hold nothing after it, returns that and how
    /// many directives it took. A wait can then be put in front of it as text.
    pub fn add(&mut self, isa: Isa, operands: &str) -> Option<(Instruction, usize)> {
        let word = |text| u32::try_from(integer(text)?).ok().map(|word| self.bytes.extend(word.to_le_bytes()));
        let are_numbers = operands.split(',').map(word).all(|added| added.is_some());
        self.directives += 1;
        let found = match isa.decode(&self.bytes) {
            Err(DecodeError::Truncated) if are_numbers => return None,
            Ok((instruction, length)) if are_numbers && length == self.bytes.len() => {
                Some((instruction, self.directives))
            }
            _ => None,
        };
        self.clear();
        found
    }
}
