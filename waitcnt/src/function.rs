//! The trait through which the inserter and the checker read a function.

use gpu_flow::{ControlFlow, EntityRef, Inst};
use gpu_targets::waits::{Assumption, Assumptions, Mode, Operation, Stages, Wait};

use crate::{Listing, Operand};

/// A function whose registers are allocated.
///
/// Only [`operation`](Self::operation) and [`operands`](Self::operands) are required. Each other method
/// is asked only about the operations that it names. The caller promises that every method gives the same
/// answer each time, and that a branch, a return or an end is followed in its block only by more of these.
pub trait WaitFunction: ControlFlow {
    /// What `inst` does. [`Operation::of`] classifies LLVM's opcodes and AMD's mnemonics.
    ///
    /// Answer [`Operation::Unknown`] when unsure: the inserter then refuses the function and the checker
    /// reports it as not analysed. Claiming a counter that the hardware does not raise causes a race.
    fn operation(&self, inst: Inst) -> Operation;

    /// The registers that the hardware reads and writes for `inst`, in any order; repeats are harmless.
    ///
    /// - List hidden ones too: VCC, SCC, M0, EXEC for memory instructions and exports, and FLAT_SCRATCH for FLAT and
    ///   scratch instructions.
    /// - A register that is read and written is listed once each way. The half that a 16-bit vector
    ///   memory load leaves alone is not a read.
    /// - Leave out operands that only record liveness, such as a call's arguments and a return's values.
    ///   A call lists its target and the return address that it writes.
    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand>;

    /// The answers of those two methods for every instruction, if the function keeps them in flat arrays anyway. That
    /// only saves time: by default the inserter asks about each instruction once, and makes the arrays itself.
    fn listing(&self) -> Option<Listing<'_>> {
        None
    }

    /// Facts about the whole function. By default it is a kernel.
    fn properties(&self) -> Properties {
        Properties::default()
    }

    /// One more than the highest VGPR that the function uses. It decides whether freeing them early gains anything. By
    /// default every operand is looked at.
    fn vgprs_needed(&self) -> u16 {
        let real = (0..self.num_insts()).map(Inst::new).filter(|&inst| self.operation(inst) != Operation::Meta);
        real.flat_map(|inst| self.operands(inst)).map(|operand| operand.registers.vgprs_needed()).max().unwrap_or(0)
    }

    /// What a [`Wait`](Operation::Wait) or [`SoftWait`](Operation::SoftWait) waits for, or what the
    /// `wait_exp` operand of an [`Interpolation`](Operation::Interpolation) does.
    fn wait(&self, _inst: Inst) -> Wait {
        Wait::NONE
    }

    /// The operands of a [`Mark`](Operation::Mark) or [`WaitForMarks`](Operation::WaitForMarks).
    fn marks(&self, _inst: Inst) -> Marks {
        Marks::ALL
    }

    /// In a function with [expert scheduling](Properties::expert_scheduling), whether `inst` runs only while
    /// that mode is off. False is always safe.
    fn is_interlocked(&self, _inst: Inst) -> bool {
        false
    }

    /// The barrier of a [`BarrierSignalFirst`](Operation::BarrierSignalFirst) or
    /// [`BarrierWait`](Operation::BarrierWait), if it is a constant. None is always safe.
    fn barrier(&self, _inst: Inst) -> Option<i32> {
        None
    }

    /// Whether `access`, which [accesses LDS](Operation::accesses_lds), may touch bytes that the
    /// [`LdsCopy`](Operation::LdsCopy) `copy` writes, on any trip of any loop. True is always safe.
    fn may_alias_copy(&self, _copy: Inst, _access: Inst) -> bool {
        true
    }

    /// Whether `store`, which [writes memory](Operation::writes_memory), must not overtake the
    /// [`ScalarLoad`](Operation::ScalarLoad) `load`, because it writes what that reads. By default scalar
    /// loads read memory that the function does not change.
    fn overwrites_scalar_load(&self, _load: Inst, _store: Inst) -> bool {
        false
    }
}

/// The operands of a mark or of a wait for marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Marks {
    /// How many of the newest marks a wait leaves outstanding. A mark ignores it.
    pub keep: u32,
    /// The stages whose lists it acts on.
    pub stages: Stages,
}

impl Marks {
    /// Every stage, with no mark kept.
    pub const ALL: Marks = Marks { keep: 0, stages: Stages::ALL };
}

/// How a function is entered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Entry {
    /// By the hardware, with nothing in flight.
    #[default]
    Kernel,
    /// By a call. Anything may be in flight, and it starts with the calling convention's wait.
    Callee,
    /// By a call, but it gets no wait on entry: its author takes care of that.
    Naked,
}

/// Facts about a whole function. The default is an optimised kernel that later passes will finish.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Properties {
    /// How it is entered.
    pub entry: Entry,
    /// It is final machine code. Its branches will stay, so what they drain is relied on, and so is
    /// [what LLVM assumes](Assumption::MADE_BY_LLVM). The inserter adds missing waits and refreshes of vccz, and
    /// changes, moves and removes nothing.
    pub finished: bool,
    /// It runs in expert scheduling mode, with the interlocks between ALU and memory off. Unless it is
    /// finished, the inserter also switches the mode on at entry and off around calls.
    pub expert_scheduling: bool,
    /// It is compiled without optimisation: every soft wait stays, and nothing is done for speed alone.
    pub unoptimized: bool,
    /// Its inline assembly may access memory, which the pass cannot see. Every soft wait stays, since a fence must order
    /// those accesses too.
    pub hides_memory_accesses: bool,
    /// Its descriptor lacks `MEM_ORDERED`, so on RDNA2 to RDNA3.5 its samples do not complete in order with its loads.
    pub samples_keep_no_order: bool,
    /// Every memory instruction is waited for at once, so that a fault points at its cause.
    pub precise_memory: bool,
    /// Each new wait becomes a descending series, so that a profiler shows which instruction is slow.
    pub expand_for_profiling: bool,
    /// It allocates VGPRs as it runs, and so frees them by an allocation of 0 and never by a message.
    pub dynamic_vgprs: bool,
    /// It is a kernel that has yet to switch replay mode on, where the target has one.
    pub needs_replay_mode: bool,
    /// It is a kernel that is to open with a prefetch, so that its first vector memory instruction is in
    /// no clause. LLVM has done so since after version 22, on the targets that have a replay mode.
    pub needs_entry_prefetch: bool,
}

impl Properties {
    /// The mode that picks this function's [`WaitRules`](gpu_targets::waits::WaitRules).
    pub fn mode(&self, assumptions: Assumptions) -> Mode {
        // Finished code may come from a newer LLVM, and what that relies on is no fault in it.
        let assumptions = assumptions.with(Assumption::MADE_BY_LLVM.into_iter().filter(|_| self.finished));
        Mode {
            expert: self.expert_scheduling,
            branches_stay: self.finished,
            samples_keep_no_order: self.samples_keep_no_order,
            assumptions,
        }
    }
}
