//! The traits through which any IR shows AMD instructions, and lets them be edited.

use gpu_flow::{Block, ControlFlow, Inst};
use gpu_isa::{Description, Opcode, Operand, Span, VirtReg};
use gpu_regalloc::function::{Unit, Value, ValueInfo};

/// A function of AMD instructions.
///
/// An IR describes each instruction once, as an opcode with operands. Widths, ties, hidden operands, effects on EXEC,
/// counters and encodings come from the [instruction table](gpu_isa), so every pass of this crate works on any IR that
/// implements this trait. Every method must give the same answer each time that it is asked.
pub trait Code: ControlFlow {
    /// Whether [`operands`](Self::operands) also lists the table's [hidden operands](Description::hidden_operands), as
    /// MIR does. Otherwise the passes add them.
    const LISTS_HIDDEN_OPERANDS: bool = false;

    /// The opcode of `inst`, or nothing if the table has no such instruction. No pass guesses what that does.
    fn opcode(&self, inst: Inst) -> Option<Opcode>;

    /// The operands of `inst` in the [table's order](Description::operands), with each result marked as
    /// [written](Operand::is_def). After them may come [implicit](Operand::is_implicit) ones, such as the arguments of a
    /// call.
    fn operands(&self, inst: Inst) -> &[Operand];

    /// The characters of an operand that is text: a symbol, a register mask, or the string of inline assembly.
    fn text(&self, _span: Span) -> &str {
        ""
    }

    /// Whether nothing may be inserted directly before `inst`, as inside one of MIR's bundles.
    fn is_glued(&self, _inst: Inst) -> bool {
        false
    }

    /// What is known of the memory that `inst` touches. With no entry it may touch any.
    fn memory_accesses(&self, _inst: Inst) -> impl Iterator<Item = MemoryAccess> {
        std::iter::empty()
    }

    /// Whether the load or store `inst` may be volatile or atomic, so that it keeps its order with every other access.
    /// True is always safe.
    fn is_ordered(&self, _inst: Inst) -> bool {
        true
    }

    /// Whether an access with the [`noalias`](MemoryAccess::noalias) list never touches the memory of one with the
    /// [`scopes`](MemoryAccess::scopes) list. False is always safe.
    fn excludes(&self, _noalias: ScopeList, _scopes: ScopeList) -> bool {
        false
    }

    /// In a function that uses expert scheduling mode, whether `inst` runs only while that mode is off. False is always
    /// safe.
    fn is_interlocked(&self, _inst: Inst) -> bool {
        false
    }

    /// One more than the highest virtual register that an operand names.
    fn num_virtual_registers(&self) -> usize {
        0
    }

    /// The file, size and alignment of `register`, or nothing if they are not known.
    fn virtual_register(&self, _register: VirtReg) -> Option<ValueInfo> {
        None
    }

    /// The parameters of `block`, by the numbers of their virtual registers. See
    /// [`Function::block_params`](gpu_regalloc::Function::block_params).
    fn block_params(&self, _block: Block) -> &[Value] {
        &[]
    }

    /// What `block` passes to the parameters of its `successor`th successor.
    fn branch_args(&self, _block: Block, _successor: usize) -> &[Option<Unit>] {
        &[]
    }

    /// Whether the allocator is to coalesce the copies. Code that LLVM has already coalesced gains nothing from it.
    fn coalesces_copies(&self) -> bool {
        true
    }
}

/// One access to memory, as MIR's memory operands describe it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryAccess {
    /// It writes.
    pub is_store: bool,
    /// Nothing changes that memory while the function runs.
    pub is_invariant: bool,
    /// Its address may lie in LDS.
    pub may_be_lds: bool,
    /// The name of the pointer that it goes through, as [text](Code::text). A store waits for the scalar loads through
    /// a pointer of the same name.
    pub pointer: Option<Span>,
    /// The alias scopes that it belongs to.
    pub scopes: Option<ScopeList>,
    /// The alias scopes whose memory it never touches.
    pub noalias: Option<ScopeList>,
}

/// A list of alias scopes, by a number that only [`Code::excludes`] need understand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScopeList(pub u32);

/// A function of AMD instructions that a pass can edit.
///
/// A change to an instruction takes effect at once. Insertions and removals wait for [`commit`](Self::commit), so every
/// [`Inst`] keeps its meaning while a pass makes its edits.
///
/// The `operands` that a pass gives are the explicit ones, and any implicit ones that the table does not have. An IR that
/// [lists hidden operands](Code::LISTS_HIDDEN_OPERANDS) adds those of `description` between the two.
pub trait EditCode: Code {
    /// The operands of `inst`, to change in place.
    fn operands_mut(&mut self, inst: Inst) -> &mut [Operand];

    /// Gives `inst` another opcode that has the same operands, hidden ones included.
    fn set_opcode(&mut self, inst: Inst, description: Description);

    /// Makes `inst` another instruction. It keeps what else the IR knows of it, such as its source line.
    fn replace(&mut self, inst: Inst, description: Description, operands: &[Operand]);

    /// Queues an instruction to go into `block` before `before`, which is one of the block's instructions or its end.
    /// Instructions that are queued for one place keep their order. One that goes before a
    /// [glued](Code::is_glued) instruction is glued too.
    fn insert(&mut self, block: Block, before: Inst, description: Description, operands: &[Operand]);

    /// Queues `inst` for removal.
    fn remove(&mut self, inst: Inst);

    /// Carries out the queued insertions and removals, and numbers the instructions afresh.
    fn commit(&mut self);
}

/// A function of AMD instructions that can be scheduled.
pub trait ReorderCode: EditCode {
    /// Adds a virtual register of the same class as `register`.
    fn add_register_like(&mut self, register: VirtReg) -> VirtReg;

    /// Queues a copy of `inst`, with all that the IR knows of it, as [`insert`](EditCode::insert) queues an instruction.
    /// Returns the copy's operands, to change.
    fn insert_copy(&mut self, block: Block, before: Inst, inst: Inst) -> &mut [Operand];

    /// The same for an instruction that is removed from its own place and does not change, so that it need not be copied.
    fn insert_again(&mut self, block: Block, before: Inst, inst: Inst) {
        self.insert_copy(block, before, inst);
    }
}

/// `operands` with `hidden` between the explicit and the implicit ones: the list that an IR which
/// [lists hidden operands](Code::LISTS_HIDDEN_OPERANDS) stores.
#[inline]
pub fn with_hidden(operands: &[Operand], hidden: impl Iterator<Item = Operand>) -> impl Iterator<Item = Operand> {
    let (explicit, implicit) = operands.split_at(explicit_operands(operands).len());
    explicit.iter().copied().chain(hidden).chain(implicit.iter().copied())
}

/// `operands` without the implicit ones at their end.
#[inline]
pub fn explicit_operands(operands: &[Operand]) -> &[Operand] {
    &operands[..operands.iter().rposition(|operand| !operand.is_implicit()).map_or(0, |last| last + 1)]
}

/// Implements `ControlFlow` for a pass's view of some [`Code`], which it holds in its field `code`.
macro_rules! has_the_blocks_of_its_code {
    ($view:ident) => {
        impl<C: $crate::Code> gpu_flow::ControlFlow for $view<'_, C> {
            gpu_flow::forward_control_flow!(code);
        }
    };
}
pub(crate) use has_the_blocks_of_its_code;
