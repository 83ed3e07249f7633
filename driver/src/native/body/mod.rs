//! Translates the instructions of a function from LLVM's MIR in SSA form to the back end's own form.
//!
//! Each block keeps its number, and each instruction has its number in the MIR as its origin.

mod calls;
mod conditions;
mod constants;
mod control_flow;
mod fields;
mod forwarding;
mod frame;
mod inline_assembly;
mod memory;
mod mixed;
mod modes;
mod opcodes;
mod output;
mod placement;
mod ties;
mod tuples;
mod values;
mod waterfall;

use gpu_amdgpu::Origin;
use gpu_amdgpu::allocation::Unsupported;
use gpu_amdgpu::backend::{Compiled, Routine};
use gpu_amdgpu::memory_model::MemoryModel;
use gpu_flow::{ControlFlow, Graph, Inst, Loops};
use gpu_formats::mir;
use gpu_isa::{Bank, Description, Isa, Kind, Operand, op};
use smallvec::SmallVec;

use self::conditions::Negations;
use self::control_flow::Divergence;
use self::frame::Frame;
use self::memory::Memory;
use self::opcodes::describe;
use self::output::{Operands, Output, is_hidden};
use self::values::{Values, virtual_register};

/// What a function's instructions refer to in the rest of its module.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    /// The names of the scopes of synchronisation, by the numbers that fences have for them.
    pub scopes: &'a [&'a str],
    /// The functions that come before it. `llc` puts each callee before its callers.
    pub compiled: &'a [Compiled],
}

/// Gives `routine` the instructions of `mir`, its frame and its callees.
pub(super) fn translate(
    mir: &mir::Function<'_>,
    context: Context<'_>,
    routine: &mut Routine,
) -> Result<(), Unsupported> {
    let whole_function = |cause: String| Unsupported { inst: None, cause };
    let amd = Isa::of(&routine.target).zip(MemoryModel::of(&routine.target));
    let (isa, model) = amd.ok_or_else(|| whole_function("the target is not one of AMD's".to_owned()))?;
    modes::check(mir, routine)?;
    calls::add_callees(mir, routine, context.compiled)?;
    let (frame, memory) = (Frame::lay_out(mir, routine)?, Memory::new(model, context.scopes));
    let graph = Graph::of(mir).map_err(|error| whole_function(error.to_string()))?;
    let mut values = Values::read(mir, &graph, isa)?;
    let loops = Loops::of(&graph);
    let untied = placement::place(mir, isa, &loops, &mut values)?;
    let negations = Negations::find(mir, &loops, &values);

    let output = Output::new(mir, isa, values);
    let mut walk = Walk { divergence: Divergence::of(&output), output, frame, memory, negations, untied };
    for block in mir.blocks() {
        walk.output.function.start_block();
        walk.divergence.start_block(&mut walk.output, block);
        for inst in mir.block_insts(block).iter() {
            walk.output.function.set_origin(Origin(inst.as_u32()));
            walk.translate(inst, describe(mir, isa, inst)?)?;
        }
        control_flow::finish_block(&mut walk.output, block);
    }
    control_flow::pass_arguments(&mut walk.output)?;
    routine.function = walk.output.function;
    Ok(())
}

struct Walk<'a, 'text> {
    output: Output<'a, 'text>,
    divergence: Divergence,
    frame: Frame,
    memory: Memory<'a>,
    negations: Negations,
    /// The instructions that take the form without a tie, rising.
    untied: Vec<Inst>,
}

impl Walk<'_, '_> {
    fn translate(&mut self, inst: Inst, description: Description) -> Result<(), Unsupported> {
        let output = &mut self.output;
        let operands = output.mir.operands(inst);
        let result = operands.first().filter(|first| first.is_def()).and_then(virtual_register);
        let values = &output.values;
        if description.kind() == Kind::Debug
            || result.is_some_and(|result| values.is_gone(result) || values.constant_register(result).is_some())
        {
            return Ok(());
        }
        if self.negations.translate(output, inst) {
            return Ok(());
        }
        let values = &output.values;
        let constant = || values.source_of(operands.first()?).zip(operands.get(1)?.as_constant());
        match description.opcode() {
            op::PHI | op::ADJCALLSTACKUP | op::ADJCALLSTACKDOWN => {}
            op::SI_WATERFALL_LOOP => output.add(op::S_CBRANCH_EXECNZ, &operands[..1]),
            op::ATOMIC_FENCE => self.memory.fence(output, inst)?,
            op::SI_TCRETURN => calls::tail_call(output, &mut self.frame, inst)?,
            op::INLINEASM => inline_assembly::translate(output, inst)?,
            op::REG_SEQUENCE | op::INSERT_SUBREG => {
                tuples::members(output.mir, inst, values)?.into_iter().for_each(|it| output.copy(it.to, it.from));
            }
            opcode if control_flow::is_pseudo(opcode) => self.divergence.lower(output, inst, opcode)?,
            opcode
                if constants::is_move(opcode)
                    && let Some((to, bits)) = constant() =>
            {
                output.move_constant(to, bits)
            }
            opcode
                if constants::is_move(opcode)
                    && let Some((to, bits)) = operands[0]
                        .as_physical()
                        .filter(|_| opcode != op::S_MOV_B64)
                        .zip(operands[1].as_constant()) =>
            {
                output.move_constant_into(to, bits)
            }
            op::COPY if operands.iter().filter_map(Operand::as_physical).any(|it| it.bank == Bank::Scc) => {
                return Err(Unsupported::at(inst, "a copy of SCC is not supported"));
            }
            op::COPY | op::V_MOV_B64_PSEUDO => {
                let mut operands = Operands::from_slice(&[output.operand(&operands[0]), output.operand(&operands[1])]);
                self.frame.resolve(output, inst, description, &mut operands)?;
                output.add(op::COPY, &operands);
            }
            opcode if let Some(result) = result.filter(|_| mixed::forms(opcode).is_some()) => {
                let added = output.add_mixed(description, operands, values.whole(result));
                added.ok_or_else(|| Unsupported::at(inst, "the target lacks it"))?;
            }
            op::S_MUL_U64_U32_PSEUDO | op::S_MUL_I64_I32_PSEUDO => {
                let real = output.isa.describe(op::S_MUL_U64).ok_or(Unsupported::at(inst, "the target lacks it"))?;
                self.add_plain(inst, real, operands)?;
            }
            _ if matches!(description.kind(), Kind::NotLowered | Kind::Foreign) => {
                return Err(Unsupported::at(inst, format!("`{}` is not supported", description.name())));
            }
            _ => {
                match self.untied.binary_search(&inst).ok().and_then(|_| ties::untie(output.isa, description, operands))
                {
                    Some((untied, operands)) => self.add_plain(inst, untied, &operands)?,
                    None => self.add_plain(inst, description, operands)?,
                }
            }
        }
        Ok(())
    }

    /// Appends an instruction as it is, after the copies that bring its tied sources to its results.
    fn add_plain(&mut self, inst: Inst, description: Description, operands: &[Operand]) -> Result<(), Unsupported> {
        let output = &mut self.output;
        self.divergence.observe(description, operands);
        let ties: SmallVec<[_; 2]> = ties::ties(description, operands).collect();
        for &(source, result) in &ties {
            if let [Some(from), Some(to)] = [source, result].map(|index| output.values.source_of(&operands[index])) {
                output.copy(to, from);
            }
        }
        let mut translated: Operands = operands.iter().map(|operand| output.operand(operand)).collect();
        for &(source, result) in &ties {
            translated[source].kind = translated[result].kind;
        }
        translated.retain(|operand| !is_hidden(description, operand));
        fields::spell(description, &mut translated);
        output.move_doubtful_literals(description, &mut translated);
        let description = self.frame.resolve(output, inst, description, &mut translated)?;
        self.memory.push(output, inst, description, &mut translated)
    }
}
