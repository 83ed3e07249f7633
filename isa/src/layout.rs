//! Where the operands of an opcode lie in its bytes.

/// An instruction's 32-bit words. The longest has five, and a 64-bit literal may follow the first.
pub(crate) type Words = [u32; 8];

/// `words` with the bits of `flips` inverted.
#[inline]
pub(crate) fn flipped(words: &Words, flips: &Words) -> Words {
    let word = |index: usize| words[index] ^ flips[index];
    [word(0), word(1), word(2), word(3), word(4), 0, 0, 0]
}

/// What the opcodes of one format share. Their first words differ.
#[derive(Debug)]
pub(crate) struct Layout {
    /// The bytes before any literal.
    pub size: u8,
    /// The words after the first, when every operand's value is 0.
    pub later_words: [u32; 4],
    /// The bits of the first four words that belong to no operand and must be as they are in the table.
    pub fixed: u128,
    pub rule: Rule,
}

impl Layout {
    /// Whether `flips` leaves the fixed bits alone.
    #[inline]
    pub fn allows(&self, flips: &Words) -> bool {
        let changed = |word: usize| flips[word] & (self.fixed >> (32 * word)) as u32;
        changed(0) | changed(1) | changed(2) | changed(3) == 0
    }
}

/// How the widths of an instruction's registers follow from its other operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rule {
    None,
    /// The number formats of an `F8F6F4` matrix instruction give the widths of its first two sources.
    Formats,
    /// An image instruction with this many arguments before the coordinates (offset, bias, comparison), with gradients
    /// of this many bits or none, with coordinates or not, and with a level of detail or not.
    Image(u8, u8, bool, bool),
}

/// How an operand becomes the value that goes into its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    /// The code of a register or a constant.
    Register,
    /// The second result of a VOPD instruction, whose lowest bit is the opposite of the first result's.
    OtherParity,
    /// The result of an SDWA comparison, which has a bit of its own for VCC.
    SdwaMask,
    /// It has no bits, and repeats the operand with this index.
    SameAs(u8),
    /// A number that cannot be negative. These bits of it are set by the opcode.
    Unsigned(u8),
    /// A number in two's complement.
    Signed,
    /// A number that may be written with or without a sign, and whether it is read back with one.
    Either(bool),
    /// The modifiers of a source.
    Modifiers,
    /// The number of a barrier.
    Barrier,
    /// It has no bits and no meaning for the hardware.
    Ignored,
}

/// `width` bits of a value from bit `from`, which flip the instruction's bits from `to`. They lie in one word.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub from: u8,
    pub to: u8,
    pub width: u8,
}

impl Field {
    #[inline]
    const fn ones(self) -> u64 {
        (1 << self.width) - 1
    }

    #[inline]
    const fn word(self) -> usize {
        // The remainder changes nothing, and spares a check of bounds.
        self.to as usize / 32 % 8
    }
}

/// The place of one operand.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub codec: Codec,
    /// The bits of the value that have a place.
    pub mask: u64,
    count: u8,
    fields: [Field; 6],
}

impl Slot {
    pub const fn new(codec: Codec, fields: &[[u8; 3]]) -> Self {
        let mut slot = Self { codec, mask: 0, count: 0, fields: [Field { from: 0, to: 0, width: 0 }; 6] };
        while (slot.count as usize) < fields.len() {
            let [from, to, width] = fields[slot.count as usize];
            let field = Field { from, to, width };
            slot.fields[slot.count as usize] = field;
            slot.mask |= field.ones() << from;
            slot.count += 1;
        }
        slot
    }

    #[inline]
    pub fn fields(&self) -> &[Field] {
        &self.fields[..usize::from(self.count)]
    }

    /// The value, given the bits in which an instruction differs from the table's words.
    #[inline]
    pub fn extract(&self, flips: &Words) -> u64 {
        let part = |field: &Field| (u64::from(flips[field.word()] >> (field.to % 32)) & field.ones()) << field.from;
        // Most slots have one field, and a field that is not used has no bits.
        let first = part(&self.fields[0]);
        if self.count <= 1 { first } else { self.fields()[1..].iter().fold(first, |value, field| value | part(field)) }
    }

    /// Adds the bits that `value` flips.
    #[inline]
    pub fn insert(&self, value: u64, flips: &mut Words) {
        let mut add = |field: &Field| {
            flips[field.word()] |= ((value >> field.from & field.ones()) as u32) << (field.to % 32);
        };
        add(&self.fields[0]);
        if self.count > 1 {
            self.fields()[1..].iter().for_each(add);
        }
    }

    /// `value` as a number in two's complement that fills the slot.
    #[inline]
    pub fn sign_extend(&self, value: u64) -> i64 {
        let unused = self.mask.leading_zeros();
        (value << unused) as i64 >> unused
    }
}
