//! Reads a function into a [`Program`].

use gpu_flow::{Block, EntityRef, FlowError, Inst};
use gpu_isa::{Bank, Flags, Opcode, Operand, OperandKind, PhysReg, Role, op};
use gpu_targets::Target;

use super::access::{Access, UsesByBank};
use super::immediates::{self, InstRef};
use super::sequences;
use super::shape::{HIDDEN_VCC, MOST_PLAIN_SLOTS, Shape, Slot};
use super::step::{Program, Step};
use crate::edit::{Change, Edit, NewInst};
use crate::function::{Error, Instructions};
use crate::rules::{Class, Clock, HORIZON, RuleSet, Rules, Uses};

/// Room for the opcodes of a typical module, so that the lists need not grow.
const EXPECTED_OPCODES: usize = 192;
/// The most implicit operands of an indexed instruction that are read.
const MOST_INDEXED: usize = 8;

/// Reads functions for one target. It keeps what it has worked out about each opcode, and its buffers.
#[derive(Clone, Debug)]
pub(crate) struct Reader {
    pub rules: Rules,
    pub program: Program,
    /// For each opcode, one more than its place in `shapes`, or 0.
    places: Vec<u16>,
    shapes: Vec<Shape>,
    slots: Vec<Slot>,
    /// VCC at the width of the wavefront.
    vcc: Operand,
    summary: Summary,
}

/// What the function has had so far.
#[derive(Clone, Copy, Debug, Default)]
struct Summary {
    produced: RuleSet,
    met: RuleSet,
    has_ds_nop: bool,
    has_index: bool,
}

impl Reader {
    pub fn new(target: &Target) -> Result<Self, Error> {
        let rules = Rules::of(target)?;
        Ok(Self {
            vcc: Operand::read(PhysReg::new(Bank::Vcc, 0, (rules.isa.wave_size() / 32) as u8)),
            rules,
            program: Program { forms: Vec::with_capacity(EXPECTED_OPCODES), ..Program::default() },
            places: vec![0; Opcode::all().len()],
            shapes: Vec::with_capacity(EXPECTED_OPCODES),
            slots: Vec::with_capacity(3 * EXPECTED_OPCODES),
            summary: Summary::default(),
        })
    }

    /// Reads the instructions and the blocks of `function`, but not its edges.
    pub fn read(&mut self, function: &impl Instructions) -> Result<(), Error> {
        if function.num_blocks() == 0 {
            return Err(FlowError::NoBlocks.into());
        }
        self.start(function.num_blocks(), function.num_insts(), function.is_kernel());
        for block in function.blocks() {
            let insts = function.block_insts(block);
            if insts.start.index() != self.program.steps.len() || insts.end < insts.start {
                return Err(FlowError::Numbering(block).into());
            }
            self.program.blocks.push(insts);
            let is_exit = function.successors(block).is_empty();
            for inst in insts.iter() {
                let (Some(opcode), operands) = (function.opcode(inst), function.operands(inst)) else {
                    return Err(Error::at(inst, Error::UNKNOWN_OPCODE));
                };
                let is_branch = match self.push_plain(opcode, operands) {
                    Some(is_branch) => is_branch,
                    None => self.push_any(opcode, operands, is_exit).map_err(|reason| Error::at(inst, reason))?,
                };
                if is_branch {
                    self.program.blocks.cut_after(inst);
                }
            }
        }
        self.finish();
        Ok(())
    }

    /// Gives the program the edges of `function`, which has just been read.
    pub fn connect(&mut self, function: &impl Instructions) -> Result<(), Error> {
        self.program.blocks.connect(function, self.rules.isa)?;
        Ok(self.program.graph.compute(&self.program.blocks)?)
    }

    /// The same, and makes the insertions among `edits` in the program, as if the function had had them. The edges are
    /// left out if no hazard can arise.
    pub fn splice_and_connect(&mut self, function: &impl Instructions, edits: &[Edit]) -> Result<(), Error> {
        let insertions = self.steps_of(edits);
        if self.program.may_have_hazards(&self.rules) {
            self.connect(function)?;
        }
        self.splice(insertions);
        Ok(())
    }

    fn steps_of(&mut self, edits: &[Edit]) -> Vec<(Block, Inst, Step)> {
        let mut insertions = Vec::with_capacity(edits.len());
        for edit in edits {
            if let Change::Insert(new) = edit.change {
                insertions.push((
                    self.program.blocks.part_at(edit.block, edit.inst),
                    edit.inst,
                    self.step_of(Some(new)),
                ));
            }
        }
        self.program.relevant = self.summary.produced & self.summary.met;
        insertions
    }

    fn splice(&mut self, mut insertions: Vec<(Block, Inst, Step)>) {
        let Program { steps, blocks, .. } = &mut self.program;
        gpu_flow::splice(steps, &mut blocks.ranges, &mut insertions, &mut Vec::new());
    }

    /// The step for `new`, or for an instruction that emits nothing.
    pub fn step_of(&mut self, new: Option<NewInst>) -> Step {
        let operands = new.map(|new| new.operands(self.rules.isa)).unwrap_or_default();
        let read = self.push_any(new.map_or(op::KILL, NewInst::opcode), &operands, false);
        read.ok().and_then(|_| self.program.steps.pop()).expect("the target has the padding that its rules ask for")
    }

    fn start(&mut self, num_blocks: usize, num_insts: usize, is_kernel: bool) {
        let program = &mut self.program;
        program.steps.clear();
        program.steps.reserve(num_insts);
        program.accesses.clear();
        program.accesses.reserve(4 * num_insts + MOST_PLAIN_SLOTS);
        program.blocks.clear(num_blocks);
        (program.is_kernel, program.classes) = (is_kernel, Class::empty());
        (program.has_unknown, program.sets_banks) = (false, false);
        self.summary = Summary::default();
    }

    fn finish(&mut self) {
        self.program.relevant = self.summary.produced & self.summary.met;
        if self.summary.has_ds_nop {
            sequences::find_unmarking(&mut self.program, self.rules.isa.wave_size());
        }
        if self.summary.has_index {
            sequences::widen_indexed(&mut self.program);
        }
    }

    /// Appends the step of an instruction that has its opcode's first form, as most have, and returns whether it is a
    /// branch. It leaves any other instruction to [`push_any`](Self::push_any).
    #[inline(always)]
    fn push_plain(&mut self, opcode: Opcode, operands: &[Operand]) -> Option<bool> {
        let shape = self.shapes.get(usize::from(self.places[opcode.index()]).wrapping_sub(1))?;
        if shape.is_special || !(shape.num_operands.into()..=HIDDEN_VCC.into()).contains(&operands.len()) {
            return None;
        }
        let (accesses, slots) =
            (&mut self.program.accesses, &self.slots[shape.slots.start as usize..shape.slots.end as usize]);
        let (first, mut uses) = (accesses.len(), Uses::empty());
        // Making room for a fixed number is cheaper than appending each.
        accesses.extend_from_slice(&[Access::NONE; MOST_PLAIN_SLOTS]);
        for (access, slot) in accesses[first..].iter_mut().zip(slots) {
            let found = match &operands.get(usize::from(slot.index)).unwrap_or(&self.vcc).kind {
                OperandKind::Physical(register) => Access::of_common(*register, &slot.uses),
                OperandKind::Virtual(..) => None,
                _ => continue,
            };
            let Some(found) = found else {
                accesses.truncate(first);
                return None;
            };
            (*access, uses) = (found, uses | found.uses);
        }
        accesses.truncate(first + slots.len());
        self.summary.produced |= shape.produces;
        self.summary.met |= shape.meets;
        self.program.classes |= shape.step.class;
        self.program.steps.push(Step { uses, first_access: first as u32, ..shape.step });
        Some(shape.is_branch)
    }

    /// Appends the step of any instruction, and returns whether it is a branch. `is_exit` says that its block has no
    /// successor.
    #[inline(never)]
    fn push_any(&mut self, opcode: Opcode, operands: &[Operand], is_exit: bool) -> Result<bool, &'static str> {
        if self.places[opcode.index()] == 0 {
            self.shapes.push(Shape::new(opcode, &self.rules, &mut self.program.forms, &mut self.slots)?);
            self.places[opcode.index()] = self.shapes.len() as u16;
        }
        let (shape, program) = (&self.shapes[usize::from(self.places[opcode.index()]) - 1], &mut self.program);
        let (mut step, mut form, first) = (shape.step, *program.form(&shape.step), program.accesses.len());
        for slot in &self.slots[shape.slots.start as usize..shape.slots.end as usize] {
            let operand =
                if slot.index == HIDDEN_VCC { Some(&self.vcc) } else { operands.get(usize::from(slot.index)) };
            program.accesses.push(access_of(operand.ok_or("an operand is missing")?, &slot.uses)?);
        }
        if shape.is_special {
            let inst = InstRef { description: form.description, operands };
            add_unlisted_accesses(inst, &mut program.accesses)?;
            form.class |= immediates::classes(inst, form.class, &mut program.accesses);
            let accesses = &mut program.accesses[first..];
            if accesses.len() > step.num_accesses.into() {
                accesses.sort_by_key(|access| access.is_write());
                step.num_reads = accesses.iter().filter(|access| !access.is_write()).count() as u8;
                step.num_accesses = accesses.len() as u8;
            }
            if form.class.contains(Class::SALU) {
                let number = inst.last_number().map(|number| number as u16);
                step.immediate = number.unwrap_or(0);
                if inst.description.opcode() == op::S_NOP {
                    let count = step.immediate as u8 & self.rules.nop_mask;
                    form.ticks = form.ticks.with(Clock::WaitStates, (count + 1).min(HORIZON));
                    program.has_unknown |= number.is_none();
                }
                program.sets_banks |= immediates::writes_mode(inst) == Some(true);
                form.class.set(
                    Class::LEAVES,
                    form.class.contains(Class::LEAVES) || is_exit && inst.description.has(Flags::INDIRECT),
                );
            } else if form.class.contains(Class::MATRIX) {
                form.speeds = immediates::speeds(inst);
            } else if form.class.contains(Class::PARAMETER_LOAD) {
                step.immediate = inst.number(Role::Waitvdst).unwrap_or(15) as u16;
            } else if form.class.contains(Class::DPP) && !immediates::writes_every_lane(inst) {
                for access in accesses.iter_mut().filter(|access| access.uses.contains(Uses::OLD)) {
                    access.uses |= Uses::VECTOR_READ;
                }
            }
            if self.rules.forwards_partly
                && let Some(half) = immediates::half_of_result(inst, self.rules.isa)
            {
                accesses.iter_mut().filter(|it| it.uses.contains(Uses::VECTOR_WRITE)).for_each(|it| it.uses |= half);
            }
            self.summary.has_ds_nop |= inst.description.opcode() == op::DS_NOP;
            self.summary.has_index |= inst.description.has(Flags::INDEXED);
        }
        step.uses = program.accesses[first..].iter().fold(Uses::empty(), |uses, access| uses | access.uses);
        form.uses |= step.uses;
        if step.uses.contains(Uses::EXEC_WRITE) && form.class.contains(Class::SALU) {
            form.class |= Class::SALU_WRITES_EXEC;
        }
        (step.class, step.first_access) = (form.class, first as u32);
        step.form = program.intern(step.form, form, &self.rules);
        self.summary.produced |= program.form(&step).parts.produces;
        self.summary.met |= program.form(&step).parts.meets;
        program.classes |= step.class;
        program.steps.push(step);
        Ok(shape.is_branch)
    }
}

#[inline]
fn access_of(operand: &Operand, uses: &UsesByBank) -> Result<Access, &'static str> {
    match operand.kind {
        OperandKind::Physical(register) => Access::of(register, uses).map_err(|_| "a register is out of range"),
        OperandKind::Virtual(..) => Err("it has a virtual register; allocate registers first"),
        _ => Ok(Access::NONE),
    }
}

/// Adds the hidden writes of EXEC and M0, and the registers that MIR says an index may reach. Other implicit operands
/// only record liveness.
fn add_unlisted_accesses(inst: InstRef<'_>, accesses: &mut Vec<Access>) -> Result<(), &'static str> {
    for register in
        [PhysReg::EXEC, PhysReg::M0].into_iter().filter(|it| inst.description.hidden_writes().contains(it.bank))
    {
        accesses.push(access_of(&Operand::write(register), &[Uses::SCALAR_WRITE; 3])?);
    }
    if inst.description.has(Flags::INDEXED) {
        let is_vector = |operand: &&Operand| operand.as_physical().is_some_and(|register| register.bank.is_vector());
        for operand in inst.operands.iter().filter(|operand| operand.is_implicit()).filter(is_vector).take(MOST_INDEXED)
        {
            let uses = if operand.is_def() { Uses::VECTOR_WRITE | Uses::RESULT } else { Uses::VECTOR_READ };
            accesses.push(access_of(operand, &[uses | Uses::INDEXED; 3])?);
        }
    }
    Ok(())
}
