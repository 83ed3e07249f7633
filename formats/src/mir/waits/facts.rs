//! What a function's header and attributes mean for waits.

use gpu_amdgpu::waits::FactsError;
use gpu_amdgpu::{Code, explicit_operands};
use gpu_flow::{Block, ControlFlow};
use gpu_isa::op;
use gpu_targets::Target;
use gpu_targets::waits::{Operation, Syntax};
use gpu_waitcnt::{Entry, Properties};

use crate::mir::{Function, IrFunction, Operand};

/// What `llc` takes from its command line and so does not write into MIR. Each adds to the attributes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Overrides {
    /// As `-amdgpu-expert-scheduling-mode`.
    pub expert_scheduling: bool,
    /// As `-O0`.
    pub unoptimized: bool,
    /// As `-mattr=+precise-memory`.
    pub precise_memory: bool,
}

/// A machine function as a [`WaitFunction`](gpu_waitcnt::WaitFunction). [`Facts::view`] makes one.
pub type View<'f, 'a> = gpu_amdgpu::waits::View<'f, Function<'a>>;

/// One function's instructions and attributes, classified. Read them again after an edit.
#[derive(Clone, Debug)]
pub struct Facts(gpu_amdgpu::waits::Facts);

impl Facts {
    /// Classifies `function` for `target`, and makes sure that its operands can be read.
    ///
    /// An opcode that is not known is no error here: the inserter refuses it, and the checker reports it. The
    /// instruction table is LLVM 22's, so in MIR from a newer LLVM an opcode outside it is classified by its name.
    pub fn read(function: &Function, target: &Target, overrides: Overrides) -> Result<Self, FactsError> {
        Reader::default().read(function, target, overrides)
    }

    /// `function`, which must be the one that was read, as a [`WaitFunction`](gpu_waitcnt::WaitFunction).
    pub fn view<'f, 'a>(&'f self, function: &'f Function<'a>) -> View<'f, 'a> {
        self.0.view(function)
    }
}

/// Reads the [`Facts`] of many functions. It remembers the opcodes and the attributes that it has looked up.
#[derive(Debug, Default)]
pub struct Reader {
    instructions: gpu_amdgpu::waits::Reader,
    /// The last few groups of attributes that were met, with what each asks for.
    groups: Vec<(String, Requests)>,
}

impl Reader {
    const GROUPS_KEPT: usize = 16;

    /// See [`Facts::read`].
    pub fn read(&mut self, function: &Function, target: &Target, overrides: Overrides) -> Result<Facts, FactsError> {
        let requests = function.ir_function().map(|ir| self.requests(ir)).unwrap_or_default();
        let mut facts = self.instructions.read(function, target, properties(function, target, requests, overrides))?;
        let is_from_newer_llvm =
            || function.find_opcode(op::ASYNCMARK.name()).is_some() || function.ir().triple_processor().is_some();
        if function.table_opcodes.contains(&None) && is_from_newer_llvm() {
            let by_name = |inst| Operation::of(function.opcode_name(function.opcode(inst)), Syntax::Mir);
            facts = facts.with_newer_opcodes(function, by_name)?;
        }
        Ok(Facts(if requests.threadgroup_split { facts.without_lds() } else { facts }))
    }

    /// Keeps the buffers of `facts` for the next function.
    pub fn recycle(&mut self, facts: Facts) {
        self.instructions.recycle(facts.0);
    }

    fn requests(&mut self, ir: IrFunction) -> Requests {
        let Some((group, alone)) = ir.group_of_all_attributes() else { return Requests::of(ir) };
        if let Some((_, requests)) = self.groups.iter().find(|(known, _)| known == group) {
            return *requests;
        }
        if self.groups.len() == Self::GROUPS_KEPT {
            self.groups.clear();
        }
        self.groups.push_mut((group.to_owned(), Requests::of(alone))).1
    }
}

/// What a function's attributes in the IR ask for.
#[derive(Clone, Copy, Debug, Default)]
struct Requests {
    naked: bool,
    optnone: bool,
    expert_scheduling: bool,
    precise_memory: bool,
    expand_for_profiling: bool,
    dynamic_vgprs: bool,
    threadgroup_split: bool,
}

impl Requests {
    fn of(ir: IrFunction) -> Self {
        let has_attribute = |key| ir.attribute(key).is_some_and(is_on);
        let has_feature = |name| ir.feature(name) == Some(true);
        Self {
            naked: ir.has_keyword("naked"),
            optnone: ir.has_keyword("optnone"),
            expert_scheduling: has_attribute("amdgpu-expert-scheduling-mode"),
            precise_memory: has_feature("precise-memory"),
            expand_for_profiling: has_attribute("amdgpu-expand-waitcnt-profiling"),
            dynamic_vgprs: has_attribute("amdgpu-dynamic-vgpr-block-size") || has_feature("dynamic-vgpr"),
            threadgroup_split: has_feature("tgsplit"),
        }
    }
}

fn is_on(value: &str) -> bool {
    !matches!(value, "false" | "0")
}

fn properties(function: &Function, target: &Target, requests: Requests, overrides: Overrides) -> Properties {
    let model = target.dependencies.counters();
    let entry = match (function.is_entry(), requests.naked) {
        (true, _) => Entry::Kernel,
        (false, true) => Entry::Naked,
        (false, false) => Entry::Callee,
    };
    let sets = |register: u16| {
        function.block_insts(Block::ENTRY).iter().any(|inst| {
            matches!(
                Code::opcode(function, inst),
                Some(op::S_SETREG_B32 | op::S_SETREG_B32_mode | op::S_SETREG_IMM32_B32 | op::S_SETREG_IMM32_B32_mode)
            ) && explicit_operands(function.operands(inst)).last() == Some(&Operand::immediate(register.into()))
        })
    };
    let needs_replay_mode = entry == Entry::Kernel
        && model.and_then(|model| model.replay_mode_register).is_some_and(|register| !sets(register));
    Properties {
        entry,
        finished: false,
        // As in LLVM, a target without the mode ignores the request.
        expert_scheduling: model.is_some_and(|model| model.scheduling_mode_register.is_some())
            && (overrides.expert_scheduling || requests.expert_scheduling),
        unoptimized: overrides.unoptimized || requests.optnone,
        precise_memory: overrides.precise_memory || requests.precise_memory,
        expand_for_profiling: requests.expand_for_profiling,
        dynamic_vgprs: requests.dynamic_vgprs || function.info("dynamicVGPRBlockSize").is_some_and(is_on),
        // The instructions tell this.
        hides_memory_accesses: false,
        // LLVM sets `MEM_ORDERED` in every descriptor that has it.
        samples_keep_no_order: false,
        needs_replay_mode,
        // Only LLVM after 22 puts the processor in the triple.
        needs_entry_prefetch: needs_replay_mode && function.ir().triple_processor().is_some(),
    }
}
