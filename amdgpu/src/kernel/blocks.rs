//! Blocks with parameters, and uniform branches between them.

use gpu_flow::{Block, EntityRef};
use gpu_isa::{Opcode, Operand, OperandKind, op};

use super::error::{BuildError, Result};
use super::state::{Edge, Kernel, LabelData};
use super::value::{Type, Value};

/// A block that can be jumped to, before or after it has been placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    index: usize,
    owner: u32,
}

impl Kernel {
    /// A new block with parameters of these `types`. [`switch_to`](Self::switch_to) places it.
    ///
    /// Labels make uniform control flow of any shape. A label belongs to the arm or the loop body in which it was
    /// made, and can be neither placed nor jumped to from any other, nor across a `break_if` or a `continue_if`.
    pub fn label(&mut self, types: &[Type]) -> Label {
        let index = self.new_label();
        for &ty in types {
            let parameter = match self.registers(ty) {
                1..=32 => Ok(self.fresh(ty)),
                _ => Err(BuildError::Misuse("a value has from 1 to 32 registers")),
            };
            let parameter = self.or_placeholder(parameter);
            self.labels[index].parameters.push(parameter);
        }
        Label { index, owner: self.id }
    }

    /// Places `label` after the code so far, whose last block must have ended. Returns its parameters.
    pub fn switch_to(&mut self, label: Label) -> Result<Vec<Value>> {
        let index = self.reachable(label)?;
        if self.is_open {
            return Err(BuildError::Misuse("the current block has not ended; end it with `jump`, `branch` or `ret`"));
        }
        if self.labels[index].block.is_some() {
            return Err(BuildError::Misuse("the label has already been placed"));
        }
        self.place(index);
        Ok(self.labels[index].parameters.clone())
    }

    /// Ends the current block with a jump to `label`, whose parameters get `arguments`.
    pub fn jump(&mut self, label: Label, arguments: &[Value]) -> Result<()> {
        let (to, arguments) = self.arguments_for(label, arguments)?;
        self.emit_branch(op::S_BRANCH, to, arguments);
        self.is_open = false;
        Ok(())
    }

    /// Ends the current block with a branch on a uniform `condition`. For one that differs between lanes, see
    /// [`if_else`](Self::if_else).
    pub fn branch(&mut self, condition: Value, taken: (Label, &[Value]), otherwise: (Label, &[Value])) -> Result<()> {
        let condition = self.convert(condition, Type::Condition, "the condition of `branch`")?;
        if taken.0 == otherwise.0 {
            // Two edges between the same blocks could not carry different arguments.
            let between = self.label(&[]);
            self.branch(condition, taken, (between, &[]))?;
            self.switch_to(between)?;
            return self.jump(otherwise.0, otherwise.1);
        }
        let (taken, otherwise) = (self.arguments_for(taken.0, taken.1)?, self.arguments_for(otherwise.0, otherwise.1)?);
        self.load_scc(condition);
        self.emit_branch(op::S_CBRANCH_SCC1, taken.0, taken.1);
        self.emit_branch(op::S_BRANCH, otherwise.0, otherwise.1);
        self.is_open = false;
        Ok(())
    }

    fn reachable(&self, label: Label) -> Result<usize> {
        let is_here = label.owner == self.id && self.labels[label.index].region == self.region;
        is_here.then_some(label.index).ok_or(BuildError::Misuse(
            "a label can be used only in the arm or loop body that made it, and not across `break_if` or `continue_if`",
        ))
    }

    fn arguments_for(&mut self, label: Label, arguments: &[Value]) -> Result<(usize, Vec<Option<Value>>)> {
        let index = self.reachable(label)?;
        let types: Vec<_> = self.labels[index].parameters.iter().map(|parameter| parameter.ty).collect();
        Ok((index, self.convert_all(arguments, &types, "a jump to a label")?.into_iter().map(Some).collect()))
    }

    /// `values` as values of `types`. `place` names them in the error.
    pub(super) fn convert_all(&mut self, values: &[Value], types: &[Type], place: &'static str) -> Result<Vec<Value>> {
        if values.len() != types.len() {
            return Err(BuildError::ValueCount { place, expected: types.len(), given: values.len() });
        }
        values.iter().zip(types).map(|(&value, &ty)| self.convert(value, ty, place)).collect()
    }

    pub(super) fn new_label(&mut self) -> usize {
        self.labels.push(LabelData { block: None, parameters: Vec::new(), region: self.region });
        self.labels.len() - 1
    }

    pub(super) fn place(&mut self, label: usize) {
        let block = self.routine.function.start_block();
        self.labels[label].block = Some(block);
        self.labels[label]
            .parameters
            .iter()
            .for_each(|parameter| self.definitions[parameter.register.index()].1 = block);
        (self.is_open, self.scc) = (true, None);
    }

    /// Records an edge from the current block, and returns its index.
    pub(super) fn add_edge(&mut self, to: usize, arguments: Vec<Option<Value>>) -> usize {
        if !self.is_open {
            self.fail(BuildError::Misuse("an arm or a loop body must end in a block that is still open"));
        }
        self.edges.push(Edge { from: self.current_block(), to, arguments });
        self.edges.len() - 1
    }

    /// Appends a branch instruction, and returns the index of its edge. Its operand is the label until `finish`.
    pub(super) fn emit_branch(&mut self, opcode: Opcode, to: usize, arguments: Vec<Option<Value>>) -> usize {
        self.emit(opcode, &[Operand::new(OperandKind::Block(Block::new(to)))]);
        self.add_edge(to, arguments)
    }

    /// Falls through into a new block without parameters.
    pub(super) fn fall_through(&mut self) {
        let next = self.new_label();
        self.add_edge(next, Vec::new());
        self.place(next);
    }

    /// Falls through into the block that `edge` leads to, and returns that block's new parameters. Parameter `n` is a
    /// phi of `along[n]`, which comes by `edge`, and `from_here[n]`. Either may be undefined, but not both.
    pub(super) fn join(&mut self, edge: usize, along: Vec<Option<Value>>, from_here: Vec<Option<Value>>) -> Vec<Value> {
        let types = along.iter().zip(&from_here).map(|(a, b)| a.or(*b).expect("one side defines the value").ty);
        let parameters: Vec<_> = types.map(|ty| self.fresh(ty)).collect();
        let label = self.edges[edge].to;
        self.edges[edge].arguments = along;
        self.labels[label].parameters = parameters.clone();
        self.add_edge(label, from_here);
        self.place(label);
        parameters
    }
}
