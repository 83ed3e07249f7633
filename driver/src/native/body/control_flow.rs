//! Turns LLVM's pseudos for divergent control flow into arithmetic on EXEC, and `PHI`s into block parameters.
//!
//! ```text
//! %saved = SI_IF %mask, join           %saved = s_and_saveexec %mask;   s_cbranch_execz join
//! %rest = SI_IF %mask, flow            %rest = s_andn2 exec, %mask;   exec = s_and exec, %mask;   s_cbranch_execz flow
//! %then = SI_ELSE %rest, join          %then = s_or_saveexec %rest;   ...   exec = s_xor exec, %then;   s_cbranch_execz join
//! %left = SI_IF_BREAK %mask, %before   %left = s_or (s_and exec, %mask), %before
//! SI_LOOP %left, header                exec = s_andn2 exec, %left;   s_cbranch_execnz header
//! SI_END_CF %saved                     exec = s_or exec, %saved
//! ```
//!
//! As in LLVM's `SILowerControlFlow`, lanes are switched on at the start of their block, wherever the pseudo stands in it.

use gpu_amdgpu::allocation::Unsupported;
use gpu_amdgpu::{Code, EditCode, Origin, falls_through};
use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_isa::{Description, Flags, Isa, Kind, Opcode, Operand, OperandFlags, OperandKind, Unit, VirtReg, op};
use hashbrown::{HashMap, HashSet};

use super::opcodes::describe;
use super::output::Output;
use super::values::{Slice, all_phis, phis, virtual_register};
use super::waterfall::Carried;

const AND: [Opcode; 2] = [op::S_AND_B32, op::S_AND_B64];
const OR: [Opcode; 2] = [op::S_OR_B32, op::S_OR_B64];

/// What one look over the function has found about its pseudos.
pub(super) struct Divergence {
    /// For each root that an `SI_END_CF` reads, that instruction.
    ends: HashMap<VirtReg, Inst>,
    /// The `SI_END_CF`s whose lanes have nothing to do before they end, or before an outer one switches them on.
    needless: HashSet<Inst>,
    /// The results of vector comparisons in the current block, which have no bit for a lane that is off.
    compared: HashSet<VirtReg>,
    /// The pseudos of the current block whose lanes were switched on at its start.
    hoisted: Vec<Inst>,
}

pub(super) fn is_pseudo(opcode: Opcode) -> bool {
    matches!(opcode, op::SI_IF | op::SI_ELSE | op::SI_IF_BREAK | op::SI_LOOP | op::SI_END_CF)
}

impl Divergence {
    pub fn of(output: &Output<'_, '_>) -> Self {
        let (mir, values) = (output.mir, &output.values);
        let with_opcode =
            |wanted| (0..mir.num_insts()).map(Inst::new).filter(move |&inst| Code::opcode(mir, inst) == Some(wanted));
        let mask = |inst: Inst| Some(values.source_of(mir.operands(inst).first()?)?.value);
        let ends: HashMap<_, _> = with_opcode(op::SI_END_CF).filter_map(|inst| Some((mask(inst)?, inst))).collect();
        // Only the mask that an `SI_IF` saves has all lanes that were on, and so those of the inner conditionals too.
        let is_only_reader = |saved: &VirtReg| values[*saved].read_again == 0;
        let saved = with_opcode(op::SI_IF).filter_map(mask).filter(is_only_reader);
        let outer: HashSet<Inst> = saved.filter_map(|saved| ends.get(&saved).copied()).collect();
        let is_needless = |&inst: &Inst| {
            next_effect(mir, output.isa, inst)
                .is_some_and(|next| outer.contains(&next) || Code::opcode(mir, next) == Some(op::S_ENDPGM))
        };
        let needless = with_opcode(op::SI_END_CF).filter(is_needless).collect();
        Self { ends, needless, compared: HashSet::new(), hoisted: Vec::new() }
    }

    /// Switches on the lanes that rejoin in `block`, unless the block itself computes their mask.
    pub fn start_block(&mut self, output: &mut Output<'_, '_>, block: Block) {
        self.compared.clear();
        self.hoisted.clear();
        let mir = output.mir;
        for inst in mir.block_insts(block).iter() {
            let mask = match Code::opcode(mir, inst) {
                Some(op::SI_END_CF) => mir.operands(inst).first(),
                Some(op::SI_ELSE) => mir.operands(inst).get(1),
                _ => continue,
            };
            let root = mask.and_then(|mask| output.values.source_of(mask)).map(|slice| output.values[slice.value]);
            if root.is_some_and(|root| root.block != block || root.is_parameter) {
                output.function.set_origin(Origin(inst.as_u32()));
                self.switch_on(output, inst);
                self.hoisted.push(inst);
            }
        }
    }

    /// Takes note of an instruction that is no pseudo of this file.
    pub fn observe(&mut self, description: Description, operands: &[Operand]) {
        if description.has(Flags::COMPARE | Flags::VOPC) && description.unit() == Unit::Valu {
            self.compared.extend(operands.first().and_then(virtual_register));
        }
    }

    fn switch_on(&self, output: &mut Output<'_, '_>, inst: Inst) {
        let (exec, operands) = (output.exec(), output.mir.operands(inst));
        if Code::opcode(output.mir, inst) == Some(op::SI_ELSE) {
            let operands = [output.operand(&operands[0]), output.operand(&operands[1])];
            output.add_by_wave([op::S_OR_SAVEEXEC_B32, op::S_OR_SAVEEXEC_B64], &operands);
        } else if !self.needless.contains(&inst) {
            let saved = output.operand(&operands[0]);
            output.add_by_wave(OR, &[Operand::write(exec), Operand::read(exec), saved]);
        }
    }

    pub fn lower(&mut self, output: &mut Output<'_, '_>, inst: Inst, opcode: Opcode) -> Result<(), Unsupported> {
        if matches!(opcode, op::SI_ELSE | op::SI_END_CF) && !self.hoisted.contains(&inst) {
            self.switch_on(output, inst);
        }
        match (opcode, output.mir.operands(inst)) {
            (op::SI_END_CF, _) => {}
            (op::SI_IF, [result, mask, target, ..]) => {
                self.open_if(output, result, mask);
                output.add(op::S_CBRANCH_EXECZ, &[*target]);
            }
            (op::SI_ELSE, [result, _, target, ..]) => {
                let then_lanes = output.operand(&Operand::new(result.kind));
                combine_exec(output, [op::S_XOR_B32_term, op::S_XOR_B64_term], then_lanes);
                output.add(op::S_CBRANCH_EXECZ, &[*target]);
            }
            (op::SI_IF_BREAK, [result, mask, before, ..]) => {
                let is_compared = output.values.source_of(mask).is_some_and(|it| self.compared.contains(&it.value));
                let mut leaving = output.operand(mask);
                if !is_compared {
                    let (exec, all) = (output.exec(), leaving);
                    leaving = output.new_scalar(exec.count);
                    output.add_by_wave(AND, &[leaving.with(OperandFlags::DEF), Operand::read(exec), all]);
                }
                let operands = [output.operand(result), leaving, output.operand(before)];
                output.add_by_wave(OR, &operands);
            }
            (op::SI_LOOP, [left, header, ..]) => {
                let left = output.operand(left);
                combine_exec(output, [op::S_ANDN2_B32_term, op::S_ANDN2_B64_term], left);
                output.add(op::S_CBRANCH_EXECNZ, &[*header]);
            }
            _ => return Err(Unsupported::at(inst, "it lacks an operand")),
        }
        Ok(())
    }

    fn open_if(&self, output: &mut Output<'_, '_>, result: &Operand, mask: &Operand) {
        const NARROW: [Opcode; 2] = [op::S_AND_B32_term, op::S_AND_B64_term];
        let saved = virtual_register(result).filter(|&saved| output.values[saved].read_again == 0);
        let mask = output.operand(mask);
        match saved.and_then(|saved| self.ends.get(&saved)) {
            Some(end) if self.needless.contains(end) => combine_exec(output, NARROW, mask),
            Some(_) => {
                let saved = output.operand(result);
                output.add_by_wave([op::S_AND_SAVEEXEC_B32, op::S_AND_SAVEEXEC_B64], &[saved, mask]);
            }
            None => {
                let operands = [output.operand(result), Operand::read(output.exec()), mask];
                output.add_by_wave([op::S_ANDN2_B32, op::S_ANDN2_B64], &operands);
                combine_exec(output, NARROW, mask);
            }
        }
    }
}

fn combine_exec(output: &mut Output<'_, '_>, opcodes: [Opcode; 2], mask: Operand) {
    let exec = output.exec();
    output.add_by_wave(opcodes, &[Operand::write(exec), Operand::read(exec), mask]);
}

/// The next instruction that does anything after the `SI_END_CF` `end`, if `end` is all that its own block does and there
/// is one way on. A `PHI` counts, since its moves need the lanes too.
fn next_effect(mir: &gpu_formats::mir::Function<'_>, isa: Isa, end: Inst) -> Option<Inst> {
    /// How many blocks are looked through, so that the work stays linear.
    const REACH: usize = 8;
    let has_effect = |&inst: &Inst| {
        inst != end && !describe(mir, isa, inst).is_ok_and(|it| it.opcode() == op::S_BRANCH || it.kind() == Kind::Debug)
    };
    let only_successor = |&block: &Block| if let [next] = *mir.successors(block) { Some(next) } else { None };
    let mut blocks = std::iter::successors(Some(mir.block_of(end)), only_successor).take(REACH);
    blocks.find_map(|block| mir.block_insts(block).iter().find(has_effect)).filter(|&next| {
        // An instruction before `end` would run with the lanes that `end` switches on.
        next > end || mir.block_of(next) != mir.block_of(end)
    })
}

/// Gives the current block of `output`, which is `block`, its successors and its parameters.
pub(super) fn finish_block(output: &mut Output<'_, '_>, block: Block) {
    let (mir, function) = (output.mir, &mut output.function);
    function.set_successors(block, mir.successors(block).iter().copied());
    // What LLVM holds to be unreachable has no instruction at its end.
    let last = function.block_insts(block).iter().next_back();
    if mir.successors(block).is_empty() && last.is_none_or(|last| falls_through(function.description(last))) {
        output.add(op::S_ENDPGM, &[Operand::immediate(0)]);
    }
    let results = phis(mir, block).filter_map(|phi| virtual_register(&mir.operands(phi)[0]));
    let parameters: Vec<_> = results.map(|result| output.register(result)).collect();
    output.function.set_parameters(block, parameters);
}

/// Gives every edge of `output` the arguments that the `PHI`s name for it.
pub(super) fn pass_arguments(output: &mut Output<'_, '_>) -> Result<(), Unsupported> {
    let mir = output.mir;
    for block in mir.blocks() {
        for carried in all_phis(mir, block).filter_map(|phi| Carried::by(mir, phi)) {
            if let Carried::ChangedInPlace { initial, from, result } = carried {
                let operands = [output.write(output.values.whole(result)), output.operand(&initial)];
                output.add_before_branch(from, op::COPY, &operands);
            }
        }
        let mut arguments: HashMap<Block, Vec<_>> = HashMap::new();
        let mut constants = HashSet::new();
        for (index, phi) in phis(mir, block).enumerate() {
            let parameter =
                virtual_register(&mir.operands(phi)[0]).ok_or_else(|| Unsupported::at(phi, "it has no result"))?;
            for [value, from] in mir.operands(phi)[1..].as_chunks().0 {
                let OperandKind::Block(from) = from.kind else { return Err(Unsupported::at(phi, "it lacks a block")) };
                let argument = output.values.source_of(value).map(|slice| {
                    // Only one parameter can share the register of a constant, and the others would get copies of it.
                    let is_taken =
                        output.values[slice.value].constant.is_some() && !constants.insert((from, slice.value));
                    let is_repeated = is_taken && output.values.whole(parameter).halves == slice.halves;
                    let repeated = is_repeated.then(|| output.repeat_constant(slice, from)).flatten();
                    repeated.map_or_else(|| as_argument(output, slice, parameter, from), |register| (register, 0))
                });
                let list = arguments.entry(from).or_default();
                list.resize(index + 1, None);
                list[index] = argument;
            }
        }
        for (from, list) in arguments {
            for (index, _) in mir.successors(from).iter().enumerate().filter(|&(_, &next)| next == block) {
                output.function.set_arguments(from, index, list.iter().copied());
            }
        }
    }
    output.function.commit();
    Ok(())
}

/// The register, and the offset in it, by which the block `from` passes `slice` to `parameter`.
///
/// An edge carries whole registers, or a whole value of 16 bits, to a parameter of the same size. With true16 instructions
/// LLVM also passes a register to a half, and a half to a register. Those go through a copy of the low half.
fn as_argument(output: &mut Output<'_, '_>, slice: Slice, parameter: VirtReg, from: Block) -> (VirtReg, u8) {
    let (source, has_its_size) = (output.read(slice), output.values.whole(parameter).halves == slice.halves);
    match source.kind {
        OperandKind::Virtual(register, None) if has_its_size => (register, 0),
        OperandKind::Virtual(register, Some(part)) if has_its_size && (part.first_half | part.halves) % 2 == 0 => {
            (register, part.first_half / 2)
        }
        _ => {
            let copy = output.function.add_virtual_register(output.values.info(parameter));
            let result = Operand::new(OperandKind::Virtual(copy, None)).with(OperandFlags::DEF);
            output.add_before_branch(from, op::COPY, &[result, source]);
            (copy, 0)
        }
    }
}
