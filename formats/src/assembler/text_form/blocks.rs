//! Cuts a function's instructions into blocks, and follows what they do to EXEC.
//!
//! The allocator takes each lane for a thread that follows the edges between blocks. Lanes that are switched off without
//! a branch follow no edge, so within such a stretch each write to a vector register is shown to read it as well: the
//! other lanes keep what they had.

use gpu_amdgpu::allocation::Masks;
use gpu_amdgpu::backend::Routine;
use gpu_amdgpu::{Code, EditCode, falls_through};
use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_isa::{Description, ExecEffect, Flags, Isa, Kind, Operand, OperandFlags, OperandKind, VirtReg, op};
use hashbrown::HashMap;

use super::registers::{Registers, Sort, info_of, virtual_register};
use crate::assembler::cursor::Cursor;
use crate::assembler::{Assembler, Problem};

/// What an edge passes to the parameters of its block.
type Arguments = Vec<Option<(VirtReg, u8)>>;

/// A label's number, and what is passed to it.
type Edge = (usize, Arguments);

pub(super) struct Body {
    pub routine: Routine,
    pub registers: Registers,
    pub isa: Isa,
    /// Each label's number. Until the end, a branch has that in the place of its block.
    labels: HashMap<Box<str>, usize>,
    /// For each label, its block once it is placed.
    places: Vec<Option<Block>>,
    /// Each `.edges`: its block, its line, and its labels with their arguments.
    edges: Vec<(Block, u32, Vec<Edge>)>,
    masks: Masks,
    state: BlockState,
}

/// What is known of the last block so far.
#[derive(Default)]
struct BlockState {
    last: Option<Description>,
    /// Some instruction has switched lanes off.
    has_narrowed: bool,
    /// The last change of EXEC has switched lanes off.
    is_narrowed: bool,
    /// How many instructions have saved EXEC and narrowed it, less those that have restored it.
    depth: u32,
}

impl Body {
    pub fn new(routine: Routine, registers: Registers, isa: Isa) -> Self {
        let (labels, places, edges, masks, state) = Default::default();
        Self { routine, registers, isa, labels, places, edges, masks, state }
    }

    fn label_number(&mut self, name: &str) -> usize {
        *self.labels.entry_ref(name).or_insert_with(|| {
            self.places.push(None);
            self.places.len() - 1
        })
    }

    /// The operand of a branch to the label `name`.
    pub fn target(&mut self, name: &str) -> Operand {
        Operand::new(OperandKind::Block(Block::new(self.label_number(name))))
    }

    fn start_block(&mut self) -> Result<Block, Problem> {
        let BlockState { last, is_narrowed, .. } = std::mem::take(&mut self.state);
        if is_narrowed && last.is_none_or(|last| !matches!(last.opcode(), op::S_ENDPGM | op::SI_RETURN)) {
            return Err(NARROWED.into());
        }
        Ok(self.routine.function.start_block())
    }

    /// `NAME:` or `NAME(%PARAMETER, ...):`, after its name.
    pub fn label(&mut self, file: &mut Assembler<'_>, name: &str, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        let (label, block) = (self.label_number(name), self.start_block()?);
        if self.places[label].replace(block).is_some() {
            return Err(format!("the label `{name}` is already defined").into());
        }
        let whole = |parameter: Option<(VirtReg, u8)>| parameter.filter(|each| each.1 == 0).map(|each| each.0);
        let parameters: Option<Vec<_>> = self.arguments(file, cursor)?.into_iter().map(whole).collect();
        self.routine.function.set_parameters(block, parameters.ok_or("a parameter must be a whole register")?);
        cursor.expect(":")
    }

    /// Takes `(%A, %B[2], undef)`, if a bracket comes next.
    fn arguments(&mut self, file: &mut Assembler<'_>, cursor: &mut Cursor<'_>) -> Result<Arguments, Problem> {
        let mut arguments = Vec::new();
        if cursor.eat("(") {
            file.list(cursor, |file, cursor| {
                let named =
                    (!cursor.eat("undef")).then(|| self.registers.operand(file, &self.routine.function, cursor));
                let unit = |(register, part): (_, Option<gpu_isa::SubReg>)| {
                    (register, part.map_or(0, |part| part.first_half / 2))
                };
                arguments.push(named.transpose()?.map(unit));
                Ok(())
            })?;
            cursor.expect(")")?;
        }
        Ok(arguments)
    }

    /// `.edges LABEL(ARGUMENT, ...), ...`: where the block so far leads, and what it passes there.
    pub fn edges(&mut self, file: &mut Assembler<'_>, cursor: &mut Cursor<'_>) -> Result<(), Problem> {
        let mut edges = Vec::new();
        file.list(cursor, |file, cursor| {
            edges.push((self.label_number(cursor.word()), self.arguments(file, cursor)?));
            Ok(())
        })?;
        self.edges.push((Block::new(self.routine.function.num_blocks() - 1), file.symbols.line, edges));
        Ok(())
    }

    pub fn push(&mut self, description: Description, operands: &[Operand]) -> Result<(), Problem> {
        let is_branch = description.has(Flags::BRANCH);
        if is_branch && !operands.first().is_some_and(|target| matches!(target.kind, OperandKind::Block(_))) {
            return Err("a branch needs a label".into());
        }
        let ends_block =
            |last: Description| !falls_through(last) || last.has(Flags::BRANCH) && description.opcode() != op::S_BRANCH;
        if self.state.last.is_some_and(ends_block) {
            self.start_block()?;
        }
        let mut operands = operands.to_vec();
        if self.state.has_narrowed {
            let is_vector = |register| Sort::of(&info_of(&self.routine.function, register)).is_per_lane();
            let results = operands.iter().filter(|each| each.is_def() && virtual_register(each).is_some_and(is_vector));
            let reads: Vec<_> = results.map(|result| Operand::new(result.kind).with(OperandFlags::IMPLICIT)).collect();
            let is_new = |read: &&Operand| !operands.iter().any(|each| !each.is_def() && each.kind == read.kind);
            operands = [&operands[..], &reads.iter().filter(is_new).copied().collect::<Vec<_>>()].concat();
        }
        let inst = self.routine.function.push(description, &operands);

        let (effect, state) = (self.masks.effect(description, self.routine.function.operands(inst)), &mut self.state);
        state.last = Some(description);
        state.has_narrowed |= effect.narrows();
        state.is_narrowed = effect.narrows() || (state.is_narrowed && !effect.restores());
        state.depth += u32::from(description.exec_effect() == ExecEffect::SavesAndChanges);
        state.depth = state.depth.saturating_sub(u32::from(effect.restores() && !effect.narrows()));
        if matches!(description.kind(), Kind::BranchIfNoLane | Kind::BranchIfAnyLane) && state.depth <= 1 {
            state.is_narrowed = false;
        }
        Ok(())
    }

    /// Gives each block its successors. `line` is set to that of a fault.
    pub fn finish(mut self, line: &mut u32) -> Result<Routine, Problem> {
        let function = &mut self.routine.function;
        let block_of = |label: usize| {
            let name = || self.labels.iter().find(|each| *each.1 == label).map_or("", |each| each.0);
            self.places[label].ok_or_else(|| format!("this function has no label `{}`", name()))
        };
        if self.state.last.is_none_or(falls_through) {
            return Err("the code runs past its end; end it with `s_endpgm`, or a function with `ret`".into());
        }
        for inst in (0..function.num_insts()).map(Inst::new) {
            *line = function.origin(inst).0;
            for operand in function.operands_mut(inst) {
                if let OperandKind::Block(target) = &mut operand.kind {
                    *target = block_of(target.index())?;
                }
            }
        }
        for block in function.blocks() {
            function.set_successors(block, function.destinations(block));
        }
        for (block, edges_line, edges) in self.edges {
            *line = edges_line;
            let successors = edges.iter().map(|edge| block_of(edge.0)).collect::<Result<Vec<_>, _>>()?;
            let plain = function.successors(block);
            if successors.len() != plain.len() || !plain.iter().all(|each| successors.contains(each)) {
                return Err("`.edges` must list each block that the code before it can reach next".into());
            }
            function.set_successors(block, successors);
            for (index, (_, arguments)) in edges.into_iter().enumerate().filter(|(_, edge)| !edge.1.is_empty()) {
                function.set_arguments(block, index, arguments);
            }
        }
        Ok(self.routine)
    }
}

const NARROWED: &str = "lanes are switched off before this with no branch for them to follow; put `s_cbranch_execz` \
                        after the change of EXEC, or restore EXEC before any label or branch";
