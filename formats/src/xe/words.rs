//! The words of Xe assembly: opcodes, types and the units that messages go to.

use gpu_scoreboard::Unit;
use gpu_targets::waits::PipeId;

/// What an opcode is to the scoreboard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Arithmetic,
    /// `sel` and `csel`, whose condition sets no flag.
    Select,
    /// It reads and writes the accumulator without naming it.
    Accumulating,
    /// It writes its carry to the accumulator.
    Carrying,
    Math,
    Send,
    /// A message in the syntax of `load.ugm` and `store.slm`.
    LoadStore,
    Product,
    Sync,
    Nop,
    Goto,
    Join,
    Jump,
    /// `if`, `while` and the like, which may go on or go to any of their labels.
    Structured,
    Call,
    Return,
}

impl Class {
    /// The class of `name`, a mnemonic without its suffix.
    pub fn of(name: &str) -> Option<Self> {
        Some(match name {
            "mov" | "movi" | "add" | "add3" | "mul" | "mad" | "cmp" | "cmpn" | "and" | "or" | "xor" | "not" | "shl"
            | "shr" | "asr" | "rol" | "ror" | "bfn" | "avg" | "frc" | "rndd" | "rndu" | "rnde" | "rndz" | "lzd"
            | "fbh" | "fbl" | "cbit" | "bfrev" | "bfe" | "bfi1" | "bfi2" | "dp4a" => Self::Arithmetic,
            "sel" | "csel" => Self::Select,
            "mac" | "mach" | "macl" => Self::Accumulating,
            "addc" | "subb" => Self::Carrying,
            "math" => Self::Math,
            "send" | "sendc" => Self::Send,
            "dpas" | "dpasw" => Self::Product,
            "sync" => Self::Sync,
            "nop" | "illegal" => Self::Nop,
            "goto" => Self::Goto,
            "join" => Self::Join,
            "jmpi" => Self::Jump,
            "if" | "else" | "endif" | "while" | "break" | "cont" | "halt" => Self::Structured,
            "call" => Self::Call,
            "ret" => Self::Return,
            _ if matches!(name.split('_').next(), Some("load" | "store" | "atomic")) => Self::LoadStore,
            _ => return None,
        })
    }
}

/// The size in bytes of the type `name`, and the pipe that it belongs to.
pub(super) fn element(name: &str) -> Option<(u32, PipeId)> {
    Some(match name {
        "f" | "vf" => (4, PipeId::Float),
        "hf" | "bf" => (2, PipeId::Float),
        "d" | "ud" | "v" | "uv" => (4, PipeId::Integer),
        "w" | "uw" => (2, PipeId::Integer),
        "b" | "ub" | "u4" | "s4" | "u2" | "s2" => (1, PipeId::Integer),
        "q" | "uq" | "df" => (8, PipeId::Long),
        _ => return None,
    })
}

/// The units that take messages.
const UNITS: [&str; 17] = [
    "slm", "ugm", "tgm", "ugml", "gtwy", "smpl", "dc0", "dc1", "dc2", "dcro", "rc", "urb", "ts", "btd", "rta", "pixi",
    "null",
];

/// The unit that a message's suffix names.
pub(crate) fn unit(name: &str) -> Option<Unit> {
    Some(match name {
        "slm" => Unit::LocalMemory,
        "gtwy" => Unit::Gateway,
        _ => Unit::Other(UNITS.iter().position(|&known| known == name)? as u8),
    })
}

/// Whether the message with `descriptor` to the unit `name` is a memory fence.
pub(crate) fn is_fence(name: &str, descriptor: u32) -> bool {
    match name {
        "slm" | "ugm" | "tgm" | "ugml" => descriptor & 0x3f == 0x1f,
        "dc0" => descriptor >> 14 & 0x1f == 7,
        _ => false,
    }
}

pub(super) fn is_label(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_$".contains(&byte))
}
