//! Reads a function through its trait, and adds the fence commits and the workarounds for the end of the thread.

use gpu_flow::{Block, Graph, Inst};
use gpu_targets::waits::{Errata, PipeId};

use super::products::{self, ProductSite};
use super::program::{Op, Program, Touch};
use crate::{
    Access, Error, Execution, File, InstInfo, MAX_REGISTERS, NewInst, Operand, Options, Origin, REGISTER_BYTES,
    ScoreboardFunction, Traits, Unit,
};

/// Fills `program` with `function`.
pub(super) fn import(
    function: &impl ScoreboardFunction,
    graph: &Graph,
    errata: &Errata,
    options: &Options,
    program: &mut Program,
) -> Result<(), Error> {
    program.ops.clear();
    program.touches.clear();
    program.block_ends.clear();
    program.ops.reserve(function.num_insts() + 8);
    program.touches.reserve(4 * function.num_insts());
    let registers = function.num_registers().min(MAX_REGISTERS);
    let mut importer = Importer { program, errata, registers, products: Vec::new(), gather: None, diverges: false };
    for block in function.blocks() {
        for inst in function.block_insts(block).iter() {
            importer.instruction(function, block, inst)?;
        }
        importer.program.block_ends.push(importer.program.ops.len() as u32);
    }

    let Importer { products, gather, diverges, .. } = importer;
    if errata.instruction_after_end && program.ops.last().is_some_and(|last| last.ends_thread) {
        let end = program.ops.len() as u32;
        program.ops.push(Op::new(Origin::New(NewInst::Nop), Execution::Uncounted, 0..0));
        program.block_ends.iter_mut().filter(|block_end| **block_end == end).for_each(|block_end| *block_end += 1);
    }
    if !products.is_empty() {
        products::arrange(program, &products, errata, diverges, registers, options)?;
    }
    if let Some(gather) = gather {
        if !graph.predecessors(Block::ENTRY).is_empty() {
            return Err(Error::EntryInLoop(gather));
        }
        let clear = Op::new(Origin::New(NewInst::ClearAddresses), Execution::InOrder(PipeId::Integer), 0..0);
        program.ops.insert(0, Op { drains: true, ..clear });
        program.block_ends.iter_mut().for_each(|end| *end += 1);
    }
    Ok(())
}

struct Importer<'a> {
    program: &'a mut Program,
    errata: &'a Errata,
    registers: u16,
    products: Vec<ProductSite>,
    /// The first instruction that has an indirect source with an address for each lane.
    gather: Option<Inst>,
    /// Whether there is a divergent branch, or a predicated message with a result.
    diverges: bool,
}

impl Importer<'_> {
    #[inline]
    fn instruction(&mut self, function: &impl ScoreboardFunction, block: Block, inst: Inst) -> Result<(), Error> {
        let (touches, registers) = (&mut self.program.touches, u32::from(self.registers));
        let (start, mut is_in_range) = (touches.len() as u32, true);
        let info = function.describe(
            inst,
            #[inline(always)]
            |operand| {
                let limit = if operand.file == File::General { registers } else { 1 };
                if u32::from(operand.first) + u32::from(operand.len) <= limit {
                    Touch::each_of(operand, |touch| touches.push(touch));
                } else {
                    is_in_range = false;
                }
            },
        );
        if !is_in_range {
            return Err(Error::NoSuchRegister(inst));
        }
        let op = Op::new(Origin::Original(inst), info.execution, start..touches.len() as u32);
        let op = Op { source_pipe: info.source_pipe, ..op };
        if info.traits.is_empty() && matches!(info.execution, Execution::InOrder(_)) {
            self.program.ops.push(op);
            return Ok(());
        }
        self.special_instruction(op, info, block, inst)
    }

    fn special_instruction(&mut self, mut op: Op, info: InstInfo, block: Block, inst: Inst) -> Result<(), Error> {
        let has = |traits| info.traits.intersects(traits);
        let is_message = matches!(info.execution, Execution::Message(_));
        if has(Traits::ENDS_THREAD | Traits::FENCE) && !is_message {
            return Err(Error::NoMessage(inst));
        }
        op.ends_thread = has(Traits::ENDS_THREAD);
        op.drains = has(Traits::CONTROL_REGISTER | Traits::WRITES_ADDRESS | Traits::CALL)
            || (op.ends_thread && self.errata.drain_before_end);
        op.drains_next =
            has(Traits::CONTROL_REGISTER) || (has(Traits::READS_INDIRECTLY) && self.errata.drain_after_indirect_read);
        self.gather = self.gather.or(has(Traits::GATHERS).then_some(inst));

        let touches = &mut self.program.touches[op.touches.start as usize..];
        let is_result = |touch: &Touch| touch.slot.is_write() && touch.is_general();
        let result = touches.iter().find(|touch| is_result(touch)).and_then(|touch| touch.registers().next());
        self.diverges |= has(Traits::DIVERGES) || (is_message && info.lanes.predicate.is_some() && result.is_some());
        match info.execution {
            Execution::Nothing => return Ok(()),
            // `math` writes its result back in whole registers.
            Execution::Math => touches.iter_mut().filter(|touch| is_result(touch)).for_each(Touch::widen),
            Execution::Message(Unit::LocalMemory) if has(Traits::FENCE) => {
                self.program.touches.push(Touch::local_memory(Access::Read));
            }
            Execution::Message(Unit::LocalMemory) if result.is_some() => {
                self.program.touches.push(Touch::local_memory(Access::Write));
            }
            Execution::Product(product) => {
                let end =
                    (u16::from(product.factor) + u16::from(self.errata.least_factor_registers)).min(self.registers);
                self.program.add_touches([Operand::registers(Access::Read, product.factor.into()..end)]);
                let index = self.program.ops.len();
                self.products.push(ProductSite { index, block, inst, product, lanes: info.lanes });
            }
            _ => {}
        }
        op.touches.end = self.program.touches.len() as u32;

        if op.ends_thread && self.errata.dummy_selects_from.is_some_and(|from| self.registers >= from) {
            self.dummy_select(PipeId::Integer, 0, 2);
            self.dummy_select(PipeId::Float, 16, 4);
        }
        self.program.ops.push(op);
        if let Some(register) = result.filter(|_| has(Traits::FENCE)) {
            let result = Operand::registers(Access::Read, register..register + 1);
            self.add(NewInst::CommitFence { register: register as u8 }, PipeId::Integer, [result]);
        }
        Ok(())
    }

    /// Adds a copy onto themselves of four elements of `size` bytes, which start at the byte `offset` of r1.
    fn dummy_select(&mut self, pipe: PipeId, offset: u32, size: u32) {
        let part = |access| Operand::region(access, REGISTER_BYTES + offset, size, 4, [4, 4, 1]);
        self.add(NewInst::DummySelect(pipe), pipe, [part(Access::Write), part(Access::Read)]);
    }

    fn add(&mut self, new: NewInst, pipe: PipeId, operands: impl IntoIterator<Item = Operand>) {
        let touches = self.program.add_touches(operands);
        let op = Op::new(Origin::New(new), Execution::InOrder(pipe), touches);
        self.program.ops.push(Op { source_pipe: Some(pipe), ..op });
    }
}
