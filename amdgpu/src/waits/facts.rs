//! One function's instructions, looked up in the table and validated.

use gpu_flow::{EntityRef, Inst};
use gpu_isa::{Bank, Isa, Operand, OperandKind, op};
use gpu_targets::Target;
use gpu_targets::waits::{Operation, Wait, WaitModel};
use gpu_waitcnt::{Properties, WaitError};

use super::classify::{Class, Classifier};
use super::operands::{Extents, Filters, Operands, WAVE32_FILTERS, WAVE64_FILTERS};
use super::{immediates, indexing};
use crate::code::{Code, explicit_operands};

/// Why a function cannot be shown to the wait pass.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FactsError {
    /// The target has no wait counters, or none of AMD's instruction sets.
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

/// What each instruction of one function means for waits. Read them again after an edit.
#[derive(Clone, Debug)]
pub struct Facts {
    pub(super) isa: Isa,
    pub(super) model: &'static WaitModel,
    pub(super) properties: Properties,
    /// How much LDS one workgroup can have.
    pub(super) lds_bytes: u32,
    pub(super) vgprs_needed: u16,
    filters: &'static Filters,
    /// By instruction.
    classes: Vec<Class>,
}

/// A function has few distinct opcodes, and this many slots hold those that have been looked up.
const CACHED_OPCODES: usize = 256;

impl Facts {
    /// Classifies `code`, which has `properties`, for `target`, and makes sure that its operands can be read.
    ///
    /// An unknown opcode is no error here: the inserter refuses it, and the checker reports it. They do the same with
    /// one that belongs to another target, if this one has no such operation.
    pub fn read<C: Code>(code: &C, target: &Target, properties: Properties) -> Result<Self, FactsError> {
        let model = target.dependencies.counters().ok_or(FactsError::Target(WaitError::NoCounters(target.name)))?;
        let no_table = FactsError::Target(WaitError::Model("the target does not name its instruction set"));
        let (isa, unit) = Isa::of(target).zip(target.workgroups).ok_or(no_table)?;
        let features = unit.subtarget.features;
        // As in LLVM, a target without dynamic VGPRs ignores the request.
        let dynamic_vgprs = properties.dynamic_vgprs && isa.describe(op::S_ALLOC_VGPR).is_some();
        let properties = Properties { dynamic_vgprs, ..properties };
        let mut facts = Self {
            isa,
            model,
            properties,
            lds_bytes: unit.lds_bytes >> u32::from(features.workgroup_processors && !unit.subtarget.settings.cumode),
            vgprs_needed: 0,
            filters: if target.wave_size == 32 { &WAVE32_FILTERS } else { &WAVE64_FILTERS },
            classes: Vec::with_capacity(code.num_insts()),
        };
        let classifier = Classifier::new(isa, model, properties.finished, C::LISTS_HIDDEN_OPERANDS);
        let mut cache = [(None, Class::UNKNOWN); CACHED_OPCODES];
        let (mut extents, mut has_index_mode) = (Extents::default(), false);
        for inst in (0..code.num_insts()).map(Inst::new) {
            let class = code.opcode(inst).map_or(Class::UNKNOWN, |opcode| {
                let (known, class) = &mut cache[opcode.index() % CACHED_OPCODES];
                if *known != Some(opcode) {
                    (*known, *class) = (Some(opcode), classifier.classify_opcode(opcode));
                    has_index_mode |= opcode == op::S_SET_GPR_IDX_ON;
                }
                *class
            });
            facts.classes.push(class);
            if class.depends_on_operands {
                facts.refine(code, inst)?;
            }
            // A meta instruction, such as a debug value, may name any register.
            if class.operation != Operation::Meta {
                extents.add(code.operands(inst));
            }
        }
        if !extents.are_real() {
            facts.find_bad_register(code)?;
        }
        facts.vgprs_needed = extents.vgprs();
        if has_index_mode {
            indexing::follow_index_mode(code, &mut facts.classes);
        }
        Ok(facts)
    }

    /// Takes every FLAT instruction to stay outside LDS, as it does in threadgroup split mode.
    #[must_use]
    pub fn without_lds(mut self) -> Self {
        self.classes.iter_mut().for_each(|class| class.operation = class.operation.outside_lds());
        self
    }

    /// Gives each instruction that the table does not have the operation that `operation_of` finds for it. One whose
    /// meaning would depend on its operands stays unknown.
    #[must_use]
    pub fn with_newer_opcodes(mut self, code: &impl Code, operation_of: impl Fn(Inst) -> Operation) -> Self {
        for inst in (0..self.classes.len()).map(Inst::new).filter(|&inst| code.opcode(inst).is_none()) {
            self.classes[inst.index()] = Class::outside_table(operation_of(inst));
        }
        self
    }

    /// Whether an index is added to some of the registers of `inst`. Its operands are then every register that it
    /// could touch, so a hazard that involves it may not be real.
    pub fn is_indexed(&self, inst: Inst) -> bool {
        self.class(inst).unlisted.is_indexed()
    }

    /// What `inst` does.
    #[inline]
    pub fn operation(&self, inst: Inst) -> Operation {
        self.class(inst).operation
    }

    /// The registers that `inst` of `code`, which must be the function that was read, reads and writes.
    #[inline(always)]
    pub fn operands<'c, C: Code>(
        &self,
        code: &'c C,
        inst: Inst,
    ) -> impl Iterator<Item = gpu_waitcnt::Operand> + use<'c, C> {
        let (listed, class) = (code.operands(inst), self.class(inst));
        let kept = if class.keeps_half { kept_half(listed) } else { None };
        Operands {
            listed: listed.iter(),
            filter: &self.filters[class.touches as usize],
            kept,
            unlisted: class.unlisted,
        }
    }

    /// What `inst` waits for, if it is a wait or an interpolation whose operands can be read.
    pub(super) fn wait(&self, code: &impl Code, inst: Inst) -> Option<Wait> {
        let (operands, class) = (code.operands(inst), self.class(inst));
        match class.operation {
            Operation::Wait | Operation::SoftWait => {
                immediates::wait(code, self.model, &self.model.opcodes[usize::from(class.place)], operands)
            }
            Operation::Interpolation => immediates::export_wait(self.model, operands),
            _ => None,
        }
    }

    #[inline]
    fn class(&self, inst: Inst) -> &Class {
        self.classes.get(inst.index()).unwrap_or(&Class::UNKNOWN)
    }

    #[inline(never)]
    fn refine(&mut self, code: &impl Code, inst: Inst) -> Result<(), FactsError> {
        use Operation::*;
        let (class, operands) = (&mut self.classes[inst.index()], code.operands(inst));
        class.operation = Classifier::refine(code, inst, class);
        if class.indexes {
            let files = if class.operation == Salu { &[Bank::Sgpr][..] } else { &[Bank::Vgpr, Bank::Agpr] };
            indexing::widen(class, operands, files);
        }
        if class.operation == InlineAssembly {
            self.properties.hides_memory_accesses |= may_access_memory(code, operands);
        }
        let next = Inst::new(inst.index() + 1);
        let opens_bundle = || next.index() < code.num_insts() && code.is_glued(next) && !code.is_glued(inst);
        let expected = match self.operation(inst) {
            // The pass may remove these.
            Wait | SoftWait | LdsCopyFence if !self.properties.finished && opens_bundle() => {
                "`BUNDLE` at the head of a bundle that holds a wait"
            }
            Wait | SoftWait | Interpolation if self.wait(code, inst).is_none() => {
                "a count to wait for: a number, or names such as `.Vmcnt_0`"
            }
            Mark if immediates::marks(operands, false).is_none() => "no operand, or a mask of stages below 2048",
            WaitForMarks if immediates::marks(operands, true).is_none() => {
                "how many marks to keep, and then perhaps a mask of stages below 2048"
            }
            _ => return Ok(()),
        };
        Err(FactsError::Operand(inst, expected))
    }

    #[cold]
    fn find_bad_register(&self, code: &impl Code) -> Result<(), FactsError> {
        for inst in (0..code.num_insts()).map(Inst::new).filter(|&inst| self.operation(inst) != Operation::Meta) {
            let mut extents = Extents::default();
            extents.add(code.operands(inst));
            match () {
                () if extents.has_virtual => return Err(FactsError::NotAllocated(inst)),
                () if !extents.are_real() => return Err(FactsError::NoSuchRegister(inst)),
                () => {}
            }
        }
        Ok(())
    }
}

/// Whether the text of inline assembly has a word that a memory instruction, or one written as a number, would have.
fn may_access_memory(code: &impl Code, operands: &[Operand]) -> bool {
    const WORDS: [&str; 11] =
        ["load", "store", "atomic", "ds_", "buffer_", "global_", "image_", ".long", ".word", ".byte", ".inst"];
    let Some(OperandKind::Text(span)) = operands.first().map(|operand| operand.kind) else { return true };
    let text = code.text(span).to_ascii_lowercase();
    WORDS.iter().any(|word| text.contains(word))
}

#[cold]
fn kept_half(operands: &[Operand]) -> Option<&Operand> {
    let [result, .., last] = explicit_operands(operands) else { return None };
    (result.kind == last.kind).then_some(last)
}
