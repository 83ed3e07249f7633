//! What an opcode, and then an instruction's operands, mean for waits.

use gpu_flow::Inst;
use gpu_isa::{Bank, Banks, Description, Flags, Isa, Opcode, Role, op};
use gpu_targets::waits::{Operation, WaitModel};

use super::alias::may_reach_lds;
use super::immediates::{immediate, immediates};
use super::operands::{Touches, Unlisted};
use crate::code::Code;

/// How the wait pass sees one instruction.
#[derive(Clone, Copy, Debug)]
#[repr(align(8))]
pub(super) struct Class {
    pub operation: Operation,
    pub touches: Touches,
    pub unlisted: Unlisted,
    /// For a wait, its index among the wait instructions of the target's model. For a copy into LDS, the index of the
    /// operand that makes it asynchronous. For an LDS instruction, the index of its `gds` operand.
    pub place: u8,
    /// It runs on the scalar or the vector ALU.
    pub is_alu: bool,
    /// It is a 16-bit load, whose last explicit operand is the half of its result that it leaves alone.
    pub keeps_half: bool,
    /// It has yet to be [refined](Classifier::refine) by its operands, or they must be validated.
    pub depends_on_operands: bool,
}

impl Class {
    pub const UNKNOWN: Class = Class {
        operation: Operation::Unknown,
        touches: Touches::All,
        unlisted: Unlisted::NONE,
        place: 0,
        is_alu: false,
        keeps_half: false,
        depends_on_operands: false,
    };

    /// An instruction of which only `operation` is known.
    pub fn outside_table(operation: Operation) -> Self {
        let operation = if depends_on_immediate(operation) { Operation::Unknown } else { operation };
        Self { operation, touches: touches(operation), ..Self::UNKNOWN }
    }
}

fn touches(operation: Operation) -> Touches {
    use Operation::*;
    match operation {
        Meta | Wait | SoftWait | LdsCopyFence | Mark | WaitForMarks => Touches::Nothing,
        Call | TailCall | Return | ReturnToEpilog | End => Touches::Explicit,
        Unknown | Salu | Valu | Transcendental | Matrix | OtherValu | Interpolation | InlineAssembly => Touches::All,
        ColorExport | Lds | LaneShuffle => Touches::AllButLivenessAndM0,
        _ => Touches::AllButLiveness,
    }
}

/// Whether an immediate says what `operation` waits for, or what it really is.
fn depends_on_immediate(operation: Operation) -> bool {
    use Operation::*;
    matches!(operation, Wait | SoftWait | LdsCopyFence | Interpolation | Mark | WaitForMarks)
        || matches!(operation, LdsCopy | ColorExport | Message | SleepForever)
}

/// An opcode has the same wait class on every target that has it. Like LLVM's pass, this one leaves it to the verifier
/// to say whether the target can encode it.
#[inline]
pub(super) fn describe(isa: Isa, opcode: Opcode) -> Option<Description> {
    isa.describe(opcode).or_else(|| Isa::describe_anywhere(opcode))
}

/// What decides an opcode's class besides the opcode.
#[derive(Clone, Copy, Debug)]
pub(super) struct Setting {
    pub isa: Isa,
    pub model: &'static WaitModel,
    /// The function is final machine code.
    pub is_finished: bool,
    pub lists_hidden_operands: bool,
}

/// The size of the direct-mapped cache of classes. A module has few distinct opcodes.
const SLOTS: usize = 512;

#[derive(Debug)]
pub(super) struct Classifier {
    setting: Setting,
    opcodes: [Option<Opcode>; SLOTS],
    classes: [Class; SLOTS],
}

impl Classifier {
    /// The classifier in `kept`, if it has `setting`. Otherwise a new one takes its place.
    #[inline]
    pub fn kept_for(kept: &mut Option<Self>, setting: Setting) -> &mut Self {
        let identity = |it: &Setting| (it.isa, std::ptr::from_ref(it.model), it.is_finished, it.lists_hidden_operands);
        if kept.as_ref().is_some_and(|kept| identity(&kept.setting) != identity(&setting)) {
            *kept = None;
        }
        kept.get_or_insert_with(|| Self { setting, opcodes: [None; SLOTS], classes: [Class::UNKNOWN; SLOTS] })
    }

    #[inline]
    pub fn class_of(&mut self, opcode: Option<Opcode>) -> Class {
        let Some(opcode) = opcode else { return Class::UNKNOWN };
        let slot = opcode.index() % SLOTS;
        if self.opcodes[slot] != Some(opcode) {
            self.opcodes[slot] = Some(opcode);
            self.classes[slot] = self.setting.classify_opcode(opcode);
        }
        self.classes[slot]
    }
}

impl Setting {
    #[inline(never)]
    fn classify_opcode(&self, opcode: Opcode) -> Class {
        describe(self.isa, opcode).map_or(Class::UNKNOWN, |description| self.classify(description))
    }

    fn has_gds(&self) -> bool {
        self.model.classes.iter().any(|info| info.class == gpu_targets::waits::Class::Gds)
    }

    fn classify(&self, description: Description) -> Class {
        use Operation::*;
        let mut operation = match (description.opcode(), description.operation()) {
            // These only steer the issue of their neighbours, and a new wait belongs in front of them.
            (op::S_NOP | op::S_CLAUSE | op::S_DELAY_ALU | op::S_CODE_END, _) if self.is_finished => Meta,
            // Like any other write to MODE it drains xcnt, and LLVM relies on that.
            (op::S_SET_VGPR_MSB, _) if self.is_finished => ModeAccess,
            // Whether a copy is asynchronous is not encoded, and nothing tells which accesses it may alias.
            (_, LdsCopy) if self.is_finished => AsyncLdsCopy,
            // A dual instruction with a dot product keeps the order of neither pipeline.
            (_, Matrix) if description.has(Flags::VOPD) => OtherValu,
            (_, operation) => operation,
        };
        let mut place = match operation {
            // Newer LLVM gives a copy one more immediate than LLVM 22 does.
            LdsCopy => Some(description.operands().len()),
            Lds | LaneShuffle if self.has_gds() => description.position(Role::Gds),
            _ => None,
        };
        if matches!(operation, Wait | SoftWait) {
            let found = description.opcode().as_wait(self.model);
            place = self.model.opcodes.iter().position(|each| found.is_some_and(|found| std::ptr::eq(each, found)));
            operation = if place.is_some() { operation } else { Unknown };
        }
        let mut unlisted = match description.opcode() {
            // LLVM expands these after the wait pass, into code that sets EXEC. Allocating VGPRs sets SCC.
            op::SI_CS_CHAIN_TC_W32 | op::SI_CS_CHAIN_TC_W64 | op::SI_EARLY_TERMINATE_SCC0 => {
                Unlisted::NONE.and(Banks::NONE, Banks::of(&[Bank::Exec]))
            }
            op::SI_CS_CHAIN_TC_W32_DVGPR | op::SI_CS_CHAIN_TC_W64_DVGPR => {
                Unlisted::NONE.and(Banks::NONE, Banks::of(&[Bank::Exec, Bank::Scc, Bank::Sgpr]))
            }
            _ => Unlisted::NONE,
        };
        if !self.lists_hidden_operands {
            unlisted = unlisted.and(description.hidden_reads(), description.hidden_writes());
        }
        let depends_on_operands = description.has(Flags::INDEXED)
            || description.opcode() == op::S_SET_GPR_IDX_ON
            || operation == InlineAssembly
            || depends_on_immediate(operation)
            || place.is_some()
            || operation.outside_lds() != operation;
        // Other loads keep no order in their writes, so whether they read that half makes no difference.
        let keeps_half =
            description.has(Flags::KEEPS_HALF) && (self.is_finished || matches!(operation, GlobalLoad | BufferLoad));
        Class {
            operation,
            touches: touches(operation),
            unlisted,
            place: place.unwrap_or(0) as u8,
            is_alu: matches!(operation, Salu | Valu | Transcendental | Matrix | OtherValu),
            keeps_half,
            depends_on_operands,
        }
    }
}

impl Classifier {
    /// What the operands of `inst` make of the operation in `class`, which its opcode alone gives.
    #[inline]
    pub fn refine(code: &impl Code, inst: Inst, class: &Class) -> Operation {
        use Operation::*;
        let (operands, operation) = (code.operands(inst), class.operation);
        let first = || immediates(operands).next();
        let is_flagged = || operands.get(usize::from(class.place)).and_then(immediate) == Some(1);
        match operation {
            LdsCopy if is_flagged() => AsyncLdsCopy,
            Lds | LaneShuffle if is_flagged() => Gds,
            ColorExport => first().map_or(Unknown, |target| Operation::export(target as u32)),
            Message => first().map_or(Unknown, |message| Operation::message(message as u16)),
            SleepForever => first().map_or(operation, |time| Operation::sleep(time as u16)),
            _ if operation.outside_lds() != operation && !may_reach_lds(code, inst) => operation.outside_lds(),
            _ => operation,
        }
    }
}
