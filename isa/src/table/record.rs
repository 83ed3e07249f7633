//! The records of the packed table. The build script includes this file too, and writes what the library reads.

/// Stands for no index in a column of indices.
pub const NONE: u16 = u16::MAX;

/// Defines a record of 16-bit columns.
macro_rules! record {
    ($(#[$attribute:meta])* $name:ident { $($(#[$column_attribute:meta])* $column:ident,)* }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy)]
        pub struct $name {
            $($(#[$column_attribute])* pub $column: u16,)*
        }

        // The library only reads, and the build script only writes.
        #[allow(dead_code)]
        impl $name {
            pub const SIZE: usize = 2 * [$(stringify!($column)),*].len();

            #[inline(always)]
            pub fn read(bytes: &[u8; Self::SIZE]) -> Self {
                let mut at = 0;
                $(
                    at += 2;
                    let $column = u16::from_le_bytes([bytes[at - 2], bytes[at - 1]]);
                )*
                Self { $($column,)* }
            }

            pub fn write(&self, out: &mut Vec<u8>) {
                $(out.extend(self.$column.to_le_bytes());)*
            }
        }
    };
}

record! {
    /// An opcode's relatives.
    OpcodeRecord {
        /// The opcode that has its result in the other vector file.
        other_file,
        /// The `_e32` form of an `_e64` opcode, or the reverse.
        other_length,
        /// The opcode that has its first two sources swapped.
        commuted,
        first_half,
        second_half,
    }
}

record! {
    /// The columns of a [`Row`] that every pass reads. They are kept apart, so that a short run touches few pages.
    RowHead {
        opcode,
        traits,
        operand_sets,
    }
}

record! {
    /// An opcode in the modes in which it is the same.
    Row {
        operands,
        latency,
        mnemonic,
        syntax,
        layout,
        /// The first word of the instruction when every operand's value is 0.
        first_word_low,
        first_word_high,
        /// The row is another encoding of the row before it, and is only ever decoded.
        is_second_encoding,
    }
}

record! {
    /// A row that the parser tries for a mnemonic, with what it needs to pass over those that cannot fit.
    MnemonicRow {
        row,
        /// A bit for each mode: see [`mode_index`].
        modes,
        /// The bits of the modes from 16 on.
        more_modes,
        /// The number of the row's own mnemonic, without a suffix or a second half.
        stem,
        /// That of the second half of a VOPD instruction.
        second,
    }
}

impl MnemonicRow {
    /// Whether it applies in the mode with this [`mode_index`].
    #[inline]
    pub fn is_for(&self, mode: u8) -> bool {
        (u32::from(self.more_modes) << 16 | u32::from(self.modes)) >> mode & 1 != 0
    }
}

record! {
    /// A row in a leaf of the decoder's tree, with a quick test that turns away most of the leaf's other instructions.
    LeafRow {
        row,
        /// The index of a 16-bit part of the instruction.
        part,
        /// The bits of that part which are fixed for this row.
        mask,
        /// Their values.
        bits,
    }
}

/// Numbers a mode, which is an instruction set at one wavefront size.
#[inline]
pub const fn mode_index(set: gpu_targets::amd::InstructionSet, is_wave64: bool) -> u8 {
    2 * set as u8 + is_wave64 as u8
}

/// The end of a mnemonic that chooses an encoding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Suffix {
    None,
    E32,
    E64,
    E64Dpp,
    Dpp,
    Sdwa,
}

/// Splits off the suffix of a mnemonic.
#[inline]
pub fn without_suffix(mnemonic: &str) -> (&str, Suffix) {
    let (suffix, length) = match mnemonic.as_bytes().last_chunk() {
        Some(b"_e32") => (Suffix::E32, 4),
        Some(b"_e64") => (Suffix::E64, 4),
        Some(b"_dpp") if mnemonic.ends_with("_e64_dpp") => (Suffix::E64Dpp, 8),
        Some(b"_dpp") => (Suffix::Dpp, 4),
        Some(b"sdwa") if mnemonic.ends_with("_sdwa") => (Suffix::Sdwa, 5),
        _ => (Suffix::None, 0),
    };
    (&mnemonic[..mnemonic.len() - length], suffix)
}

/// A node of the decoder's tree. It branches on `width` bits from bit `shift`, which lie in one word, to the nodes from
/// `first`. With a width of 0 it is a leaf, which lists `shift` rows from `first`.
#[derive(Clone, Copy, Default)]
pub struct Node {
    pub first: u32,
    pub shift: u8,
    pub width: u8,
}

// The library only reads, and the build script only writes.
#[allow(dead_code)]
impl Node {
    #[inline(always)]
    pub fn read(bytes: [u8; 4]) -> Self {
        let word = u32::from_le_bytes(bytes);
        Self { first: word >> 12, shift: (word >> 4) as u8, width: word as u8 & 15 }
    }

    pub fn write(self) -> [u8; 4] {
        assert!(self.first < 1 << 20 && self.width < 16, "the decoder's tree has outgrown its nodes");
        (self.first << 12 | u32::from(self.shift) << 4 | u32::from(self.width)).to_le_bytes()
    }
}
