//! One function's instructions, looked up in the table and validated.

use gpu_flow::{EntityRef, Inst, make_room};
use gpu_isa::{Bank, Isa, Operand, OperandKind, op};
use gpu_targets::Target;
use gpu_targets::waits::{Operation, Wait, WaitModel};
use gpu_waitcnt::{Properties, WaitError};

use super::classify::{Class, Classifier, Setting, describe};
use super::error::FactsError;
use super::listing::Operands;
use super::operands::{Filters, WAVE32_FILTERS, WAVE64_FILTERS};
use super::{immediates, indexing};
use crate::code::Code;

/// What each instruction of one function means for waits. Read them again after an edit.
#[derive(Clone, Debug)]
pub struct Facts {
    pub(super) isa: Isa,
    pub(super) model: &'static WaitModel,
    pub(super) properties: Properties,
    /// How much LDS one workgroup can have.
    pub(super) lds_bytes: u32,
    filters: &'static Filters,
    pub(super) tables: Tables,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Tables {
    /// By instruction.
    classes: Vec<Class>,
    /// The operation of each of those.
    pub operations: Vec<Operation>,
    pub operands: Operands,
}

/// Reads the [`Facts`] of many functions. It remembers the opcodes that it has looked up, and can reuse buffers.
#[derive(Debug, Default)]
pub struct Reader {
    classifier: Option<Classifier>,
    spare: Tables,
}

impl Reader {
    /// See [`Facts::read`].
    pub fn read<C: Code>(&mut self, code: &C, target: &Target, properties: Properties) -> Result<Facts, FactsError> {
        let model = target.dependencies.counters().ok_or(FactsError::Target(WaitError::NoCounters(target.name)))?;
        let no_table = FactsError::Target(WaitError::Model("the target does not name its instruction set"));
        let isa = Isa::of(target).ok_or(no_table)?;
        // As in LLVM, a target without dynamic VGPRs ignores the request.
        let dynamic_vgprs = properties.dynamic_vgprs && isa.describe(op::S_ALLOC_VGPR).is_some();
        let mut facts = Facts {
            isa,
            model,
            properties: Properties { dynamic_vgprs, ..properties },
            lds_bytes: target.lds_for_a_workgroup(),
            filters: if target.wave_size == 32 { &WAVE32_FILTERS } else { &WAVE64_FILTERS },
            tables: std::mem::take(&mut self.spare),
        };
        let setting =
            Setting { isa, model, is_finished: properties.finished, lists_hidden_operands: C::LISTS_HIDDEN_OPERANDS };
        let classifier = Classifier::kept_for(&mut self.classifier, setting);
        let (insts, mut is_decided) = ((0..code.num_insts()).map(Inst::new), true);
        facts.tables.classes.clear();
        make_room(&mut facts.tables.classes, insts.len());
        facts.tables.classes.extend(insts.clone().map(|inst| {
            let class = classifier.class_of(code.opcode(inst));
            is_decided &= !class.depends_on_operands;
            class
        }));
        if !is_decided {
            facts.refine_all(code)?;
        }
        facts.list(code)?;
        Ok(facts)
    }

    /// Keeps the buffers of `facts` for the next function.
    pub fn recycle(&mut self, facts: Facts) {
        self.spare = facts.tables;
    }
}

impl Facts {
    /// Classifies `code`, which has `properties`, for `target`, and makes sure that its operands can be read.
    ///
    /// An unknown opcode is no error here: the inserter refuses it, and the checker reports it. They do the same with
    /// one that belongs to another target, if this one has no such operation.
    pub fn read<C: Code>(code: &C, target: &Target, properties: Properties) -> Result<Self, FactsError> {
        Reader::default().read(code, target, properties)
    }

    fn list(&mut self, code: &impl Code) -> Result<(), FactsError> {
        let Tables { classes, operations, operands } = &mut self.tables;
        operations.clear();
        operations.extend(classes.iter().map(|class| class.operation));
        operands.list(code, classes, self.filters)
    }

    /// Takes every FLAT instruction to stay outside LDS, as it does in threadgroup split mode.
    #[must_use]
    pub fn without_lds(mut self) -> Self {
        self.tables.operations.iter_mut().for_each(|operation| *operation = operation.outside_lds());
        self
    }

    /// Gives each instruction that the table does not have the operation that `operation_of` finds for it. One whose
    /// meaning would depend on its operands stays unknown.
    pub fn with_newer_opcodes(
        mut self,
        code: &impl Code,
        operation_of: impl Fn(Inst) -> Operation,
    ) -> Result<Self, FactsError> {
        for (index, class) in self.tables.classes.iter_mut().enumerate() {
            let inst = Inst::new(index);
            class.operation = self.tables.operations[index];
            if code.opcode(inst).is_none() {
                *class = Class::outside_table(operation_of(inst));
            }
        }
        self.list(code).map(|()| self)
    }

    /// Whether an index is added to some of the registers of `inst`. Its operands are then every register that it
    /// could touch, so a hazard that involves it may not be real.
    pub fn is_indexed(&self, inst: Inst) -> bool {
        self.class(inst).unlisted.is_indexed()
    }

    /// What `inst` does.
    #[inline]
    pub fn operation(&self, inst: Inst) -> Operation {
        self.tables.operations.get(inst.index()).copied().unwrap_or(Operation::Unknown)
    }

    /// The registers that `inst` reads and writes. An ALU instruction's read of EXEC is among them only if something in
    /// the function loads into EXEC.
    #[inline]
    pub fn operands(&self, inst: Inst) -> impl Iterator<Item = gpu_waitcnt::Operand> + use<'_> {
        self.tables.operands.of(inst).iter().copied()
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
        self.tables.classes.get(inst.index()).unwrap_or(&Class::UNKNOWN)
    }

    /// Lets the operands decide what the opcodes have left open.
    fn refine_all(&mut self, code: &impl Code) -> Result<(), FactsError> {
        let (mut next, mut has_index_mode) = (0, false);
        while let Some(skipped) = self.tables.classes[next..].iter().position(|class| class.depends_on_operands) {
            let inst = Inst::new(next + skipped);
            self.refine(code, inst)?;
            has_index_mode |= code.opcode(inst) == Some(op::S_SET_GPR_IDX_ON);
            next = inst.index() + 1;
        }
        if has_index_mode {
            indexing::follow_index_mode(code, &mut self.tables.classes);
        }
        Ok(())
    }

    fn refine(&mut self, code: &impl Code, inst: Inst) -> Result<(), FactsError> {
        use Operation::*;
        let (class, operands) = (&mut self.tables.classes[inst.index()], code.operands(inst));
        class.operation = Classifier::refine(code, inst, class);
        if class.is_alu
            && code.opcode(inst).and_then(|opcode| describe(self.isa, opcode)).is_some_and(indexing::indexes)
        {
            let files = if class.operation == Salu { &[Bank::Sgpr][..] } else { &[Bank::Vgpr, Bank::Agpr] };
            indexing::widen(class, operands, files);
        }
        if class.operation == InlineAssembly {
            self.properties.hides_memory_accesses |= may_access_memory(code, operands);
        }
        let next = Inst::new(inst.index() + 1);
        let opens_bundle = || next.index() < code.num_insts() && code.is_glued(next) && !code.is_glued(inst);
        let expected = match self.class(inst).operation {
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
}

/// Whether the text of inline assembly has a word that a memory instruction, or one written as a number, would have.
fn may_access_memory(code: &impl Code, operands: &[Operand]) -> bool {
    const WORDS: [&str; 11] =
        ["load", "store", "atomic", "ds_", "buffer_", "global_", "image_", ".long", ".word", ".byte", ".inst"];
    let Some(OperandKind::Text(span)) = operands.first().map(|operand| operand.kind) else { return true };
    let text = code.text(span).to_ascii_lowercase();
    WORDS.iter().any(|word| text.contains(word))
}
