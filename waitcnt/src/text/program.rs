//! A tiny IR: operations and registers, with no opcodes.

use gpu_flow::{Block, BlockList, ControlFlow, EntityRef, Inst};
use gpu_targets::Target;
use gpu_targets::waits::{Counter, Operation, Wait};

use crate::{ApplyWaits, Change, Marks, NewInst, Operand, Properties, Registers, WaitFunction, Waits};

/// One instruction of a [`Program`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// What it does.
    pub operation: Operation,
    /// Its registers.
    pub operands: Vec<Operand>,
    /// What a wait or an interpolation waits for.
    pub wait: Wait,
    /// The operands of a mark or of a wait for marks.
    pub marks: Marks,
    /// The barrier or the region of memory that it acts on. An unknown region overlaps all of LDS, and
    /// nothing that a scalar load reads.
    pub object: Option<i32>,
    /// The regions of copies into LDS that it does not touch, whatever its own.
    pub apart: Vec<i32>,
    /// The regions of scalar loads that it writes, besides its own.
    pub overwrites: Vec<i32>,
    /// It runs while expert scheduling mode is off.
    pub interlocked: bool,
    /// For the [`Meta`](Operation::Meta) that is left where an edit removed a wait: which kind that was.
    /// The simulator still holds the program to it.
    pub removed: Option<Operation>,
}

impl Instruction {
    /// An instruction with no operands.
    pub fn new(operation: Operation) -> Self {
        Self {
            operation,
            operands: Vec::new(),
            wait: Wait::NONE,
            marks: Marks::ALL,
            object: None,
            apart: Vec::new(),
            overwrites: Vec::new(),
            interlocked: false,
            removed: None,
        }
    }

    /// A hard wait.
    pub fn wait_for(counter: Counter, count: u8) -> Self {
        Self { wait: Wait::on(counter, count), ..Self::new(Operation::Wait) }
    }

    /// The same, also reading `registers`.
    #[must_use]
    pub fn reading(mut self, registers: Registers) -> Self {
        self.operands.push(Operand::read(registers));
        self
    }

    /// The same, also writing `registers`.
    #[must_use]
    pub fn writing(mut self, registers: Registers) -> Self {
        self.operands.push(Operand::write(registers));
        self
    }
}

impl From<NewInst> for Instruction {
    fn from(new: NewInst) -> Self {
        Self { wait: new.wait(), operands: new.operands().to_vec(), ..Self::new(new.operation()) }
    }
}

/// A function that prints as text, and parses from it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    /// Facts about the whole function.
    pub properties: Properties,
    /// The name and the wavefront size of the target that it is meant for.
    pub target: Option<(String, u32)>,
    pub(super) instructions: Vec<Instruction>,
    pub(super) blocks: BlockList,
}

impl Program {
    /// The same, with one more block.
    #[must_use]
    pub fn block(mut self, instructions: impl IntoIterator<Item = Instruction>, successors: &[usize]) -> Self {
        let first = self.instructions.len();
        self.instructions.extend(instructions);
        self.blocks.push(self.instructions.len() - first, successors.iter().copied().map(Block::new));
        self
    }

    /// The target that it names, if that is one of [`Target::all`].
    pub fn shipped_target(&self) -> Option<&'static Target> {
        self.target.as_ref().and_then(|(name, wave_size)| Target::find(name, Some(*wave_size)).ok())
    }

    /// The instructions in layout order.
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// The instructions, to change in place.
    pub fn instructions_mut(&mut self) -> &mut [Instruction] {
        &mut self.instructions
    }

    pub(crate) fn at(&self, inst: Inst) -> &Instruction {
        &self.instructions[inst.index()]
    }
}

impl ControlFlow for Program {
    gpu_flow::forward_control_flow!(blocks);
}

impl WaitFunction for Program {
    fn operation(&self, inst: Inst) -> Operation {
        self.at(inst).operation
    }

    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        self.at(inst).operands.iter().copied()
    }

    fn properties(&self) -> Properties {
        self.properties
    }

    fn wait(&self, inst: Inst) -> Wait {
        self.at(inst).wait
    }

    fn marks(&self, inst: Inst) -> Marks {
        self.at(inst).marks
    }

    fn is_interlocked(&self, inst: Inst) -> bool {
        self.at(inst).interlocked
    }

    fn barrier(&self, inst: Inst) -> Option<i32> {
        self.at(inst).object
    }

    fn may_alias_copy(&self, copy: Inst, access: Inst) -> bool {
        let Instruction { object, apart, .. } = self.at(access);
        self.at(copy).object.is_none_or(|region| object.is_none_or(|own| own == region) && !apart.contains(&region))
    }

    fn overwrites_scalar_load(&self, load: Inst, store: Inst) -> bool {
        let Instruction { object, overwrites, .. } = self.at(store);
        self.at(load).object.is_some_and(|region| *object == Some(region) || overwrites.contains(&region))
    }
}

impl ApplyWaits for Program {
    fn apply_waits(&mut self, waits: &Waits) {
        let mut edits = waits.edits().iter().peekable();
        let mut edited = Program { properties: self.properties, target: self.target.take(), ..Program::default() };
        for block in self.blocks() {
            let (range, first) = (self.block_insts(block), edited.instructions.len());
            for inst in range.iter().chain([range.end]) {
                let mut old = range.contains(inst).then(|| self.at(inst).clone());
                while let Some(edit) = edits.next_if(|edit| (edit.block, edit.inst) == (block, inst)) {
                    match (edit.change, &mut old) {
                        (Change::Insert(new), _) => edited.instructions.push(new.into()),
                        (Change::Remove, Some(old)) => {
                            old.removed = Some(std::mem::replace(&mut old.operation, Operation::Meta));
                        }
                        (Change::FoldExportWait(count), Some(old)) => old.wait = Wait::on(Counter::Exp, count),
                        (_, None) => {}
                    }
                }
                edited.instructions.extend(old);
            }
            edited.blocks.push(edited.instructions.len() - first, self.successors(block).iter().copied());
        }
        *self = edited;
    }
}
