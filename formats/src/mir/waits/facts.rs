//! What a function's opcode names, header and attributes mean for waits.

use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_targets::Target;
use gpu_targets::waits::{Counter, Operation, Stages, Syntax, Wait, WaitModel, WaitOpcode};
use gpu_waitcnt::{Entry, Marks, Properties, Registers, WaitError};

use super::View;
use super::operands::{Filter, Touches, is_out_of_range};
use crate::mir::{Bank, Function, Operand, OperandKind, PhysReg};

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

/// Why a function cannot be shown to the wait pass.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FactsError {
    /// The target has no wait counters.
    #[error(transparent)]
    Target(WaitError),
    /// The instruction has a virtual register.
    #[error("this instruction has a virtual register; waits are inserted after register allocation")]
    NotAllocated(Inst),
    /// The instruction names a register that no target has.
    #[error("this instruction names a register that does not exist")]
    NoSuchRegister(Inst),
    /// A wait or a mark has operands that make no sense.
    #[error("expected {1}")]
    Operand(Inst, &'static str),
}

impl FactsError {
    /// The instruction at fault, if there is one.
    pub fn inst(&self) -> Option<Inst> {
        match *self {
            Self::Target(_) => None,
            Self::NotAllocated(inst) | Self::NoSuchRegister(inst) | Self::Operand(inst, _) => Some(inst),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct OpcodeFacts {
    pub operation: Operation,
    /// Its operands can change `operation`.
    pub depends_on_operands: bool,
    /// It is a 16-bit load: a last operand that repeats its result is the half that it leaves alone.
    pub keeps_half: bool,
    /// It is a chain call, which becomes a write of EXEC and a jump.
    pub writes_exec: bool,
    pub filter: &'static Filter,
    pub wait: Option<&'static WaitOpcode>,
}

/// One function's opcodes and attributes, classified. Read them again after an edit.
#[derive(Clone, Debug)]
pub struct Facts {
    pub(super) model: &'static WaitModel,
    pub(super) properties: Properties,
    /// By opcode.
    pub(super) opcodes: Vec<OpcodeFacts>,
    /// In threadgroup split mode there is no LDS for FLAT to reach.
    pub(super) without_lds: bool,
    /// Sources such as `$src_scc`, which read another register.
    pub(super) aliases: Vec<(PhysReg, Registers)>,
}

impl Facts {
    /// Classifies `function` for `target`, and makes sure that its operands can be read.
    ///
    /// An opcode that is not known is no error here: the inserter refuses it, and the checker reports it.
    pub fn read(function: &Function, target: &Target, overrides: Overrides) -> Result<Self, FactsError> {
        let model = target.dependencies.counters().ok_or(FactsError::Target(WaitError::NoCounters(target.name)))?;
        let aliases = [
            ("$src_scc", Registers::SCC),
            ("$src_vccz", Registers::VCC),
            ("$src_execz", Registers::EXEC),
            ("$flat_scr", Registers::FLAT_SCRATCH),
            ("$flat_scr_lo", Registers::FLAT_SCRATCH_LO),
            ("$flat_scr_hi", Registers::FLAT_SCRATCH_HI),
        ];
        let facts = Self {
            model,
            properties: properties(function, model, overrides),
            opcodes: function.opcode_names().map(|name| classify(model, name, target.wave_size == 32)).collect(),
            without_lds: function.ir_function().is_some_and(|ir| ir.feature("tgsplit") == Some(true)),
            aliases: aliases
                .into_iter()
                .filter_map(|(name, read)| Some((function.find_register(name)?, read)))
                .collect(),
        };
        // One quick look at every operand spares nearly every function a look at each instruction's.
        let suspect =
            function.operands.iter().fold(false, |suspect, operand| suspect | bad_register(operand).is_some());
        (0..function.num_insts()).map(Inst::new).try_for_each(|inst| facts.validate(function, inst, suspect))?;
        Ok(facts)
    }

    /// `function`, which must be the one that was read, as a [`WaitFunction`](gpu_waitcnt::WaitFunction).
    /// An opcode added since is unknown to the view.
    pub fn view<'f, 'a>(&'f self, function: &'f Function<'a>) -> View<'f, 'a> {
        View::new(self, function)
    }

    #[inline]
    pub(super) fn of(&self, function: &Function, inst: Inst) -> &OpcodeFacts {
        const NEW: OpcodeFacts = OpcodeFacts {
            operation: Operation::Unknown,
            depends_on_operands: false,
            keeps_half: false,
            writes_exec: false,
            filter: Touches::All.filter(false),
            wait: None,
        };
        self.opcodes.get(function.opcode(inst).index()).unwrap_or(&NEW)
    }

    fn validate(&self, function: &Function, inst: Inst, suspect: bool) -> Result<(), FactsError> {
        let expected = match self.of(function, inst).operation {
            Operation::Meta => return Ok(()),
            Operation::Wait | Operation::SoftWait | Operation::LdsCopyFence
                if function.instruction(inst).opens_bundle() =>
            {
                "`BUNDLE` at the head of a bundle that holds a wait"
            }
            Operation::Wait | Operation::SoftWait | Operation::Interpolation if self.wait(function, inst).is_none() => {
                "a count to wait for: a number, or names such as `.Vmcnt_0`"
            }
            Operation::Mark if marks(function.operands(inst), false).is_none() => {
                "no operand, or a mask of stages below 2048"
            }
            Operation::WaitForMarks if marks(function.operands(inst), true).is_none() => {
                "how many marks to keep, and then perhaps a mask of stages below 2048"
            }
            _ if suspect => {
                return function.operands(inst).iter().find_map(bad_register).map_or(Ok(()), |error| Err(error(inst)));
            }
            _ => return Ok(()),
        };
        Err(FactsError::Operand(inst, expected))
    }

    /// What a wait, or an interpolation's last immediate, waits for.
    pub(super) fn wait(&self, function: &Function, inst: Inst) -> Option<Wait> {
        let operands = function.operands(inst);
        let Some(opcode) = self.of(function, inst).wait else {
            let count = u8::try_from(immediates(operands).next_back()?).ok()?;
            let waits = self.model.counters.iter().any(|info| info.counter == Counter::Exp && count < info.limit);
            return Some(if waits { Wait::on(Counter::Exp, count) } else { Wait::NONE });
        };
        if opcode.takes_register()
            && !matches!(operands.first()?.kind, OperandKind::Physical(register) if register.bank == Bank::Null)
        {
            return Some(Wait::NONE);
        }
        let immediate = match operands.get(usize::from(opcode.takes_register())).map(|operand| operand.kind) {
            _ if opcode.fields.is_empty() => 0,
            // Only the low 16 bits are encoded, and Triton sets others.
            Some(OperandKind::Immediate(value)) => value as u16,
            Some(OperandKind::Text(span)) => opcode.immediate(named_wait(opcode, function.text(span))?),
            _ => return None,
        };
        Some(self.model.decode(opcode, immediate))
    }
}

#[inline]
fn bad_register(operand: &Operand) -> Option<fn(Inst) -> FactsError> {
    match operand.kind {
        OperandKind::Virtual(..) => Some(FactsError::NotAllocated),
        OperandKind::Physical(register) if is_out_of_range(register) => Some(FactsError::NoSuchRegister),
        _ => None,
    }
}

/// Reads `.Vmcnt_0_Lgkmcnt_3`, as newer LLVM prints packed operands.
fn named_wait(opcode: &WaitOpcode, text: &str) -> Option<Wait> {
    let text = text.strip_prefix('.')?;
    let (mut words, mut wait) = (text.split('_').filter(|_| text != "AllOff"), Wait::NONE);
    while let Some(name) = words.next() {
        let count = words.next()?.parse().ok()?;
        match opcode.fields.iter().find(|field| field.counter.name().replace('_', "").eq_ignore_ascii_case(name)) {
            Some(field) if count <= field.all_ones() => wait = wait.and(field.counter, count),
            // Fields that belong to other passes.
            None if opcode.other_bits != 0 => {}
            _ => return None,
        }
    }
    Some(wait)
}

/// The operands of a mark, or of a wait for marks, which has a count in front.
pub(super) fn marks(operands: &[Operand], has_count: bool) -> Option<Marks> {
    let mut numbers = operands.iter().filter(|operand| !operand.is_implicit()).map(|operand| match operand.kind {
        OperandKind::Immediate(value) => u32::try_from(value).ok(),
        _ => None,
    });
    let keep = if has_count { numbers.next()?? } else { 0 };
    let stages = Stages::from_mask(numbers.next().unwrap_or(Some(0))?.into())?;
    numbers.next().is_none().then_some(Marks { keep, stages })
}

pub(super) fn immediates(operands: &[Operand]) -> impl DoubleEndedIterator<Item = i32> {
    operands.iter().filter_map(|operand| match operand.kind {
        OperandKind::Immediate(value) => Some(value),
        _ => None,
    })
}

fn classify(model: &WaitModel, name: &str, wave32: bool) -> OpcodeFacts {
    use Operation::*;
    let mut operation = Operation::of(name, Syntax::Mir);
    let mut wait = None;
    if matches!(operation, Wait | SoftWait) {
        wait = model.wait_opcode(name, Syntax::Mir);
        operation = if wait.is_some() { operation } else { Unknown };
    }
    let keeps_half = matches!(operation, GlobalLoad | BufferLoad) && name.contains("_D16");
    let depends_on_operands =
        matches!(operation, LdsCopy | ColorExport | Message | SleepForever) || operation.outside_lds() != operation;
    OpcodeFacts {
        operation,
        depends_on_operands,
        keeps_half,
        writes_exec: name.starts_with("SI_CS_CHAIN_TC"),
        filter: Touches::of(operation).filter(wave32),
        wait,
    }
}

fn properties(function: &Function, model: &WaitModel, overrides: Overrides) -> Properties {
    let ir = function.ir_function();
    let attribute = |key| ir.as_ref().and_then(|ir| ir.attribute(key));
    let has_keyword = |keyword| ir.as_ref().is_some_and(|ir| ir.has_keyword(keyword));
    let has_feature = |name| ir.as_ref().is_some_and(|ir| ir.feature(name) == Some(true));
    let is_on = |value: Option<&str>| value.is_some_and(|value| !matches!(value, "false" | "0"));
    let entry = match () {
        () if function.is_entry() => Entry::Kernel,
        () if has_keyword("naked") => Entry::Naked,
        () => Entry::Callee,
    };
    let sets = |register: u16| {
        function.block_insts(Block::ENTRY).iter().any(|inst| {
            immediates(function.operands(inst)).next_back() == Some(register.into())
                && function.opcode_name(function.opcode(inst)).starts_with("S_SETREG")
        })
    };
    let needs_replay_mode =
        entry == Entry::Kernel && model.replay_mode_register.is_some_and(|register| !sets(register));
    Properties {
        entry,
        finished: false,
        // As in LLVM, a target without the mode ignores the request.
        expert_scheduling: model.scheduling_mode_register.is_some()
            && (overrides.expert_scheduling || is_on(attribute("amdgpu-expert-scheduling-mode"))),
        unoptimized: overrides.unoptimized || has_keyword("optnone"),
        precise_memory: overrides.precise_memory || has_feature("precise-memory"),
        expand_for_profiling: is_on(attribute("amdgpu-expand-waitcnt-profiling")),
        dynamic_vgprs: is_on(function.info("dynamicVGPRBlockSize"))
            || is_on(attribute("amdgpu-dynamic-vgpr-block-size"))
            || has_feature("dynamic-vgpr"),
        needs_replay_mode,
        // Only LLVM after 22 puts the processor in the triple.
        needs_entry_prefetch: needs_replay_mode && function.ir().triple_processor().is_some(),
    }
}
