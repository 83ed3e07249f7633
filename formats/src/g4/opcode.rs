//! The words of G4 IR: opcodes, types, conditions and special registers.

/// What an opcode does, as far as allocation cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Move,
    /// `sel` and `csel`: a predicate chooses between the sources, and a condition sets no flag.
    Select,
    /// Arithmetic that uses the accumulator without naming it.
    Accumulating,
    /// Any other instruction that computes each lane's result from that lane's sources.
    Arithmetic,
    Send,
    /// `dpas`
    Matrix,
    Goto,
    Join,
    Jump,
    Call,
    Return,
    /// `wait`, `nop` and `sync`, which touch no allocated register.
    Pause,
    /// A copy that allocation removed. It is written as a comment, which tells the checker which one.
    Coalesced,
}

impl Kind {
    /// The kind of `mnemonic`.
    pub fn of(mnemonic: &str) -> Result<Self, String> {
        Ok(match mnemonic.split_once('.').map_or(mnemonic, |(name, _)| name) {
            "mov" => Self::Move,
            "sel" | "csel" => Self::Select,
            "mach" | "macl" | "mac" | "addc" | "subb" => Self::Accumulating,
            "add" | "add3" | "mul" | "mad" | "cmp" | "cmpn" | "and" | "or" | "xor" | "not" | "shl" | "shr" | "asr"
            | "rol" | "ror" | "bfn" | "math" | "avg" | "frc" | "rndd" | "rndu" | "rnde" | "rndz" | "lzd" | "fbh"
            | "fbl" | "cbit" | "bfrev" | "bfe" | "bfi1" | "bfi2" | "dp4a" => Self::Arithmetic,
            "send" | "sends" | "sendc" | "sendsc" => Self::Send,
            "dpas" | "dpasw" => Self::Matrix,
            "goto" => Self::Goto,
            "join" => Self::Join,
            "jmpi" => Self::Jump,
            "call" => Self::Call,
            "return" => Self::Return,
            "wait" | "nop" | "sync_nop" | "sync_allrd" | "sync_allwr" => Self::Pause,
            _ => return Err(format!("unknown instruction `{mnemonic}`")),
        })
    }

    pub fn is_branch(self) -> bool {
        matches!(self, Self::Goto | Self::Join | Self::Jump | Self::Call | Self::Return)
    }
}

/// The type of an operand's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Type(u8);

const TYPES: [(&str, u8, Element); 16] = [
    ("ud", 4, Element::Integer),
    ("uw", 2, Element::Integer),
    ("d", 4, Element::Integer),
    ("f", 4, Element::Float),
    ("w", 2, Element::Integer),
    ("ub", 1, Element::Integer),
    ("b", 1, Element::Integer),
    ("hf", 2, Element::Float),
    ("bf", 2, Element::Float),
    ("uq", 8, Element::Other),
    ("q", 8, Element::Other),
    ("df", 8, Element::Float),
    ("v", 4, Element::Other),
    ("uv", 4, Element::Other),
    ("vf", 4, Element::Float),
    ("bool", 2, Element::Other),
];

/// What a type's elements are, as far as a move between two types depends on it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Element {
    /// An integer of up to 32 bits.
    Integer,
    Float,
    /// A wider integer, packed integers or a flag's bits.
    Other,
}

impl Type {
    pub const DWORD: Type = Type(0);
    pub const WORD: Type = Type(1);

    pub fn named(name: &str) -> Option<Self> {
        TYPES.iter().position(|&(known, ..)| known == name).map(|index| Self(index as u8))
    }

    pub fn name(self) -> &'static str {
        TYPES[usize::from(self.0 & 15)].0
    }

    #[inline]
    pub fn bytes(self) -> u32 {
        TYPES[usize::from(self.0 & 15)].1.into()
    }

    /// A number below 16 that no other type has.
    pub fn number(self) -> u8 {
        self.0
    }

    #[inline]
    pub fn is_float(self) -> bool {
        self.element() == Element::Float
    }

    #[inline]
    fn element(self) -> Element {
        TYPES[usize::from(self.0 & 15)].2
    }

    /// Whether a move from `other` leaves the bits as they are.
    pub fn has_bits_of(self, other: Self) -> bool {
        let is_integer = |it: Self| it.element() == Element::Integer;
        self == other || (self.bytes() == other.bytes() && is_integer(self) && is_integer(other))
    }
}

/// Each condition as G4 and as Xe assembly spell it.
pub(super) const CONDITIONS: [(&str, &str); 10] = [
    ("eq", "eq"),
    ("ne", "ne"),
    ("lt", "lt"),
    ("le", "le"),
    ("gt", "gt"),
    ("ge", "ge"),
    ("nz", "ne"),
    ("ze", "eq"),
    ("ov", "ov"),
    ("un", "un"),
];

/// What may stand before a source.
pub(super) const MODIFIERS: [&str; 5] = ["", "-", "(abs)", "-(abs)", "~"];

/// Registers that are not allocated. The accumulator is the first.
pub(super) const SPECIAL_REGISTERS: [&str; 9] = ["acc", "cr", "sr", "ce", "tm", "n", "dbg", "msg", "tdr"];

/// Whether the special register `name` is one that the scoreboard does not track.
pub(super) fn is_control_register(name: u8) -> bool {
    matches!(SPECIAL_REGISTERS[usize::from(name)], "cr" | "sr" | "ce" | "tm" | "dbg")
}

/// What stands before a removed copy.
pub(super) const COALESCED: &str = "// coalesced:";

/// The comments of inserted moves that are more than moves.
pub(super) const SPILL_NOTE: &str = " spill to a register";
pub(super) const FILL_NOTE: &str = " fill from a register";
pub(super) const RECOMPUTED_NOTE: &str = " recomputed";
