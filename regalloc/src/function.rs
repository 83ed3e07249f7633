//! What the allocator needs to know about your IR.
//!
//! A *value* is a virtual register: a run of registers, or a piece of one. The code need not be in SSA
//! form. A value may be written many times and in parts, and each register of it lives and dies alone.
//!
//! Operands of one instruction that name the same value keep their positions relative to each other.
//! That is how a tie is written: name the same value as result and as source.

use crate::files::{Reg, RegSet};
use gpu_flow::{Block, ControlFlow, Inst};
use gpu_targets::FileId;

pub use crate::hints::{Apart, MarkRole, Marking, Preference};
pub use crate::value::{Unit, Value};

/// The registers that a value or an operand may lie in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// Anywhere in the file.
    File(FileId),
    /// Anywhere in either file of the group that holds this one, but not partly in each.
    Group(FileId),
    /// Wholly inside `start..end` of the file.
    Range {
        /// The file.
        file: FileId,
        /// The lowest register allowed.
        start: u16,
        /// One past the highest.
        end: u16,
    },
}

impl Class {
    /// The file that the class names.
    pub fn file(self) -> FileId {
        let (Self::File(file) | Self::Group(file) | Self::Range { file, .. }) = self;
        file
    }
}

/// How much room a value takes, and where it may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// Whole registers.
    Registers {
        /// From 1 to [`Shape::MAX_REGISTERS`].
        count: u8,
        /// The value starts at a multiple of this power of two. What is promised to an operand of `n`
        /// registers is its position modulo the lesser of `align` and `n` rounded up to a power of two.
        align: u8,
    },
    /// Part of one register, which other such values may share. Its operands have `first` 0 and `len` 1.
    Piece {
        /// Less than a register.
        bytes: u8,
        /// The value starts at a multiple of this many bytes, a power of two.
        align: u8,
    },
}

impl Shape {
    /// The most registers in one value.
    pub const MAX_REGISTERS: u8 = 64;

    /// How many registers the value touches.
    #[inline]
    pub fn registers(self) -> u8 {
        match self {
            Self::Registers { count, .. } => count,
            Self::Piece { .. } => 1,
        }
    }
}

/// What the allocator may do with a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Freedom {
    /// Move, spill or recompute it.
    #[default]
    Free,
    /// Move it, but keep it in registers.
    NoSpill,
    /// Give it one place for the whole function, as a value needs whose address is taken.
    Stationary,
    /// Start it at this register for the whole function.
    Pinned(Reg),
}

/// The facts about one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueInfo {
    /// Where it must lie at each operand that does not say otherwise. Between operands it may be
    /// anywhere in the group.
    pub class: Class,
    /// Its size and alignment.
    pub shape: Shape,
    /// A register at which it would best start, such as VCC for a compare's result. Copies need no hint.
    pub hint: Option<Reg>,
    /// What may be done with it.
    pub freedom: Freedom,
}

impl ValueInfo {
    /// A free value of `count` registers of `file` that starts at a multiple of `align`.
    pub fn new(file: FileId, count: u8, align: u8) -> Self {
        Self { class: Class::File(file), shape: Shape::Registers { count, align }, hint: None, freedom: Freedom::Free }
    }
}

/// What an operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// A value, from its register `first` on.
    Value {
        /// The value.
        value: Value,
        /// The operand's first register, counted from the start of the value.
        first: u8,
    },
    /// Physical registers from this one on. They are kept from each write to the reads of it, and from
    /// the entry where there is no write.
    Fixed(Reg),
}

/// What an instruction does with an operand's registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Reads them. Reading a register that nothing has written is allowed, and gives anything.
    Read,
    /// Replaces all that they held, in every lane that runs the instruction.
    Write,
    /// As [`Write`](Self::Write), and the value's other registers hold nothing afterwards.
    Begin,
    /// Writes them but keeps or reads some of what they held: a partial or predicated write.
    Modify,
    /// Needs their number but not their contents: an undefined source, or the taking of an address.
    Mention,
}

impl Access {
    /// Whether the instruction depends on the registers' contents.
    #[inline]
    pub fn reads(self) -> bool {
        matches!(self, Self::Read | Self::Modify)
    }

    /// Whether the instruction changes the registers.
    #[inline]
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::Begin | Self::Modify)
    }
}

/// How a written operand may overlap the sources of its instruction that name something else.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overlap {
    /// In any way: all sources are read before anything is written.
    #[default]
    Any,
    /// Only by covering the very same registers.
    Exact,
    /// Not at all: an early clobber.
    Never,
}

/// Where one operand must lie.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Constraint {
    /// In its value's class.
    #[default]
    OfValue,
    /// In this class instead, which may be wider or narrower but is of the same group.
    Class(Class),
    /// In either file of the group, provided that all such operands of the instruction lie in the same
    /// one. The instruction has an opcode for each file: see [`Rewrite::select_form`](crate::Rewrite::select_form).
    Form,
}

/// A run of registers that an instruction names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// The value or the physical registers.
    pub subject: Subject,
    /// How many registers, at least one.
    pub len: u8,
    /// What is done with them.
    pub access: Access,
    /// For a write: how it may overlap sources.
    pub overlap: Overlap,
    /// For a value: where it must lie.
    pub constraint: Constraint,
    /// For a read: whether it may see lanes that are switched off, as `v_readlane`, DPP and matrix
    /// instructions do.
    pub cross_lane: bool,
    /// For several registers: whether the instruction takes them from any register on, or only lists them.
    /// Otherwise they must be sure to start where the target [needs](gpu_targets::Target::tuple_alignment)
    /// a tuple to start. Copies, markers and calls need not say so.
    pub unaligned: bool,
}

impl Operand {
    /// Registers `first..first + len` of `value`.
    #[inline]
    pub fn value(access: Access, value: Value, first: u8, len: u8) -> Self {
        Self::new(access, Subject::Value { value, first }, len)
    }

    /// The `len` physical registers from `reg` on.
    #[inline]
    pub fn fixed(access: Access, reg: Reg, len: u8) -> Self {
        Self::new(access, Subject::Fixed(reg), len)
    }

    #[inline]
    fn new(access: Access, subject: Subject, len: u8) -> Self {
        Self {
            subject,
            len,
            access,
            overlap: Overlap::Any,
            constraint: Constraint::OfValue,
            cross_lane: false,
            unaligned: false,
        }
    }
}

/// What kind of instruction it is, as far as allocation cares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// Anything else.
    #[default]
    Plain,
    /// Copies its second operand to its first, which has the same size, and does nothing else. It is
    /// removed if both get the same place. It cannot go from a vector register to a scalar one.
    Copy,
    /// Writes its only operand with a result that depends on no register, no mask and no memory, and
    /// does nothing else. It may be repeated elsewhere, and removed.
    Constant,
    /// Declares its only operand written without running: the contents are anything. It may be removed.
    Undefined,
    /// Keeps its operands alive without running. It is removed rather than have them reloaded or moved.
    KeepAlive,
    /// Belongs to the branch that ends its block. Nothing is inserted after the block's first terminator.
    Terminator,
}

/// What an instruction does to the execution mask. It matters for
/// [`Lanes::Private`](gpu_targets::Lanes::Private) registers, whose moves and spills touch active lanes only.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MaskEffect {
    /// Nothing.
    #[default]
    Keeps,
    /// Switches lanes off. If its block [parks](Function::parks_at) lanes and no `Restores` follows in
    /// the block, they take that edge. Otherwise they skip everything up to the next `Restores`.
    Narrows,
    /// Switches on again every lane that has come this far.
    Restores,
    /// Switches on the lanes that wait here, and switches off those that ran: the `else` of one instruction,
    /// `s_xor exec, exec, saved`. It counts as a `Restores` that is followed at once by a `Narrows`.
    Inverts,
    /// Switches on all lanes, until an `ExitsWholeWave` in the same block. What is written meanwhile is
    /// written in the lanes that were off too.
    EntersWholeWave,
    /// Goes back to the mask from before `EntersWholeWave`.
    ExitsWholeWave,
}

impl MaskEffect {
    /// Whether lanes that ran before the instruction may be off after it, until a later one restores them.
    #[inline]
    pub fn narrows(self) -> bool {
        matches!(self, Self::Narrows | Self::Inverts)
    }

    /// Whether the lanes that wait for a restore may run after the instruction.
    #[inline]
    pub fn restores(self) -> bool {
        matches!(self, Self::Restores | Self::Inverts)
    }
}

/// The facts about one instruction beside its operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct InstInfo {
    /// Its kind.
    pub role: Role,
    /// What it does to the execution mask.
    pub mask: MaskEffect,
    /// Nothing may be inserted directly before it.
    pub glued: bool,
    /// It stays in flight and holds the registers that it reads, so that writing them soon costs a wait.
    pub holds_sources: bool,
    /// Its results arrive late, so that writing the register of an unread one soon costs a wait.
    pub writes_late: bool,
}

impl From<Role> for InstInfo {
    fn from(role: Role) -> Self {
        Self { role, ..Self::default() }
    }
}

impl From<MaskEffect> for InstInfo {
    fn from(mask: MaskEffect) -> Self {
        Self { mask, ..Self::default() }
    }
}

/// A function as the allocator and the checker read it. A broken promise gives an error that names the
/// instruction, and so do answers that contradict each other. Every method must give the same answer each time
/// that it is asked.
///
/// [`ControlFlow::successors`] lists where the *wavefront* may go. On AMD each lane follows those same
/// edges, a lane that is switched off taking the edge that skips the code.
pub trait Function: ControlFlow {
    /// One more than the highest value that an operand, a parameter or an argument names.
    fn num_values(&self) -> usize;

    /// The facts about `value`. It is asked only of values that an operand, a parameter or an argument names.
    fn value(&self, value: Value) -> ValueInfo;

    /// The register operands of `inst`. Their order numbers them in the [`Allocation`](crate::Allocation).
    /// The caller promises that each lies inside its value or its file, and that no register which the
    /// instruction touches is left out unless it is [reserved](crate::Files::reserved).
    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand>;

    /// The other facts about `inst`.
    fn info(&self, inst: Inst) -> InstInfo;

    /// The registers that `inst`, a call, leaves holding anything. It reads its sources before that, and
    /// writes its results after.
    fn clobbers(&self, _inst: Inst) -> Option<&RegSet> {
        None
    }

    /// Whether `inst` ignores the execution mask when it writes its [`Lanes::Private`](gpu_targets::Lanes::Private)
    /// operands, as an MFMA and `v_writelane` do. A [`Write`](Access::Write) then replaces every lane, and a
    /// [`Modify`](Access::Modify) may change any lane. Such a result never shares a register with another value
    /// that a switched-off lane still needs.
    fn writes_inactive_lanes(&self, _inst: Inst) -> bool {
        false
    }

    /// Whether the allocator may insert [edits that run with all lanes on](crate::Allocation::whole_wave_edits).
    /// A caller that answers yes promises to lower them, in [`Rewrite::insert_whole_wave`](crate::Rewrite::insert_whole_wave).
    /// Without them, a value whose switched-off lanes matter stays in one place, which may leave no allocation.
    fn allows_whole_wave_edits(&self) -> bool {
        false
    }

    /// If the branch that ends `block` can split the lanes: the block at whose start some of them wait
    /// while the wavefront goes on elsewhere. That is the join or the else arm for a branch forwards, and
    /// the exit for a loop. The caller promises that the wavefront comes there.
    ///
    /// On AMD that block is one of the successors, even if no instruction jumps to it, and an instruction
    /// before the branch has [switched the lanes off](MaskEffect::narrows).
    fn parks_at(&self, _block: Block) -> Option<Block> {
        None
    }

    /// Where one lane may go after `block`, if that is not where the wavefront may go. On Intel the
    /// thread runs on from the end of a then arm into the else arm, while its lanes go to the join.
    /// It is asked only for [`Lanes::Packed`](gpu_targets::Lanes::Packed) registers.
    fn lane_successors(&self, block: Block) -> &[Block] {
        self.successors(block)
    }

    /// The values that `block` receives from its predecessors, in place of LLVM's phis. All are written at once, on
    /// the edge. They may also be written by instructions, so SSA and other code mix freely.
    ///
    /// The entry has none, and neither [packed](gpu_targets::Lanes::Packed) registers nor values that are written in
    /// whole-wave mode can be passed. A parameter's switched-off lanes hold anything, as after a masked write.
    ///
    /// No edge is split. An argument that is not already in its parameter's registers is moved by ordinary
    /// [edits](crate::output::Edit), at the last place in the predecessor where a move can stand. If a move is needed
    /// where none can stand, as for an argument that the branch itself writes, the function is refused.
    fn block_params(&self, _block: Block) -> &[Value] {
        &[]
    }

    /// For each [parameter](Self::block_params) of successor number `successor` of `block`, what it receives: the
    /// first register of a part of a value, as it is at the end of `block`, or nothing if the parameter is undefined on
    /// this edge. The part has the size of the parameter and is of the same group; a piece goes to a piece.
    ///
    /// Two parameters of a block that no edge defines both may share registers. So pass a value that only the else arm
    /// needs through the block between the arms, undefined from the then arm, and the arms share its registers.
    fn branch_args(&self, _block: Block, _successor: usize) -> &[Option<Unit>] {
        &[]
    }

    /// Whether the allocator should merge the two values of a [copy](Role::Copy) into one wherever they do not
    /// interfere, parts of tuples included. Otherwise a copy is only a hint, which is enough for code that has been
    /// through a coalescer. Block parameters are merged with their arguments either way.
    fn coalesces_copies(&self) -> bool {
        false
    }

    /// Appends hints about register numbers, such as those that let two instructions issue together.
    fn preferences(&self, _preferences: &mut Vec<Preference>) {}

    /// The registers that a read marks, if the hardware has such. The allocator then keeps values whose writes would
    /// need a wait out of marked registers, where that costs nothing.
    fn marking(&self) -> Option<Marking> {
        None
    }

    /// What `inst` has to do with [marked](Self::marking) registers. It is asked only if there are any.
    fn mark_role(&self, _inst: Inst) -> MarkRole {
        MarkRole::Exempt
    }

    /// For the checker: the first [constant](Role::Constant) instruction that writes the very same as
    /// the constant `inst`. It matters where an allocation was read back from text, which does not say
    /// which of them was repeated.
    fn first_equal_constant(&self, inst: Inst) -> Inst {
        inst
    }
}
