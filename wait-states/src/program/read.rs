//! Reads a function into a [`Program`].

use gpu_flow::Inst;
use gpu_isa::{Bank, Description, Flags, Kind, Opcode, Operand, OperandKind, Role, Unit, op};
use gpu_targets::Target;
use gpu_targets::waits::Operation;
use smallvec::SmallVec;

use super::access::Access;
use super::immediates::{self, Written};
use super::step::{Parts, Program, Step};
use super::{blocks, opcodes};
use crate::function::{Error, Instructions};
use crate::rules::{Class, Clock, RuleSet, Rules, Ticks, Uses, members};

/// What is the same for all instructions with one opcode.
#[derive(Clone, Debug)]
struct Shape {
    /// The instruction, before its operands are looked at.
    step: Step,
    /// Each operand that may be a register: its index, and its uses as a vector and as a scalar register.
    operands: SmallVec<[(u8, Uses, Uses); 6]>,
    hidden: SmallVec<[Access; 2]>,
    immediates_matter: bool,
    writes_scc: bool,
    /// The classes and uses of the last such instruction, and the parts that follow from them.
    last: (Class, Uses, Parts),
}

/// Reads functions for one target. It keeps what it has worked out about each opcode, and its buffers.
#[derive(Clone, Debug)]
pub(crate) struct Reader {
    pub rules: Rules,
    pub program: Program,
    /// The rules that must have ended when control leaves the function.
    pub drained: RuleSet,
    /// For each opcode, one more than its place in `shapes`, or 0.
    places: Vec<u16>,
    shapes: Vec<Shape>,
    branches: Vec<Inst>,
}

impl Reader {
    pub fn new(target: &Target) -> Result<Self, Error> {
        let rules = Rules::of(target)?;
        let (drained, places) = (rules.select(|rule| rule.drains), vec![0; Opcode::all().len()]);
        Ok(Self { rules, program: Program::default(), drained, places, shapes: Vec::new(), branches: Vec::new() })
    }

    pub fn read(&mut self, function: &impl Instructions) -> Result<(), Error> {
        self.program.graph.compute(function)?;
        self.program.is_kernel = function.is_kernel();
        self.program.steps.clear();
        self.program.steps.reserve(function.num_insts());
        self.program.accesses.clear();
        self.branches.clear();
        let (mut produced, mut consumed) = (0, 0);
        for block in function.blocks() {
            let mut ds_nops = 0;
            for inst in function.block_insts(block).iter() {
                let mut step = self.read_step(function, inst)?;
                let description = step.description;
                if description.has(Flags::BRANCH | Flags::RETURN) {
                    self.branches.extend(description.has(Flags::BRANCH).then_some(inst));
                    let is_return = description.has(Flags::RETURN) && description.operation() == Operation::Return;
                    if is_return || (description.has(Flags::INDIRECT) && function.successors(block).is_empty()) {
                        step.class |= Class::LEAVES;
                    }
                }
                if step.class.contains(Class::LDS) && description.opcode() == op::DS_NOP {
                    // It takes four of them in a row, or eight in wave64.
                    ds_nops += 1;
                    step.class.set(Class::UNMARKS, ds_nops >= self.rules.isa.wave_size() / 8);
                } else if !step.class.is_empty() {
                    ds_nops = 0;
                }
                produced |= step.parts.produces;
                consumed |= step.parts.consumes | if step.class.contains(Class::LEAVES) { self.drained } else { 0 };
                self.program.steps.push(step);
            }
        }
        self.program.relevant = produced & consumed;
        blocks::cut(&mut self.program, function, &self.branches)
    }

    #[inline]
    fn read_step(&mut self, function: &impl Instructions, inst: Inst) -> Result<Step, Error> {
        let opcode = function.opcode(inst).ok_or_else(|| Error::at(inst, Error::UNKNOWN_OPCODE))?;
        if self.places[opcode.index()] == 0 {
            self.shapes.push(shape_of(opcode, &self.rules).map_err(|reason| Error::at(inst, reason))?);
            self.places[opcode.index()] = self.shapes.len() as u16;
        }
        let shape = &mut self.shapes[usize::from(self.places[opcode.index()]) - 1];
        let (mut step, operands, accesses) = (shape.step, function.operands(inst), &mut self.program.accesses);
        let first = accesses.len();
        for &(index, vector, scalar) in &shape.operands {
            let operand = operands.get(usize::from(index)).ok_or_else(|| Error::at(inst, "an operand is missing"))?;
            add_access(accesses, operand, vector, scalar).map_err(|reason| Error::at(inst, reason))?;
        }
        if !shape.hidden.is_empty() {
            accesses.extend_from_slice(&shape.hidden);
        }
        if shape.immediates_matter {
            refine(&mut step, Written(shape.step.description, operands), accesses, first, &self.rules)
                .map_err(|reason| Error::at(inst, reason))?;
        }
        (step.first_access, step.num_accesses) = (first as u32, (accesses.len() - first) as u8);
        step.uses = accesses[first..].iter().fold(Uses::empty(), |uses, access| uses | access.uses);
        if step.uses.intersects(Uses::SCALAR_WRITE | Uses::EXEC_WRITE) || shape.writes_scc {
            let is_alu = step.class.intersects(Class::SALU | Class::VALU);
            step.ticks = step.ticks.with(Clock::ScalarWrites, is_alu.into());
            if step.uses.contains(Uses::EXEC_WRITE) && step.class.contains(Class::SALU) {
                step.class |= Class::SALU_WRITES_EXEC;
            }
        }
        if (shape.last.0, shape.last.1) != (step.class, step.uses) {
            shape.last = (step.class, step.uses, parts(&self.rules, step.class, step.uses, shape.step));
        }
        step.parts = shape.last.2;
        Ok(step)
    }
}

#[inline]
fn add_access(accesses: &mut Vec<Access>, operand: &Operand, vector: Uses, scalar: Uses) -> Result<(), &'static str> {
    match operand.kind {
        OperandKind::Physical(register) => {
            if let Some(access) = Access::of(register, vector, scalar).map_err(|_| "a register is out of range")? {
                accesses.push(access);
            }
            Ok(())
        }
        OperandKind::Virtual(..) => Err("it has a virtual register; allocate registers first"),
        _ => Ok(()),
    }
}

/// Adds what depends on immediates and implicit operands. The instruction's accesses start at `first`.
fn refine(
    step: &mut Step,
    inst: Written<'_>,
    accesses: &mut Vec<Access>,
    first: usize,
    rules: &Rules,
) -> Result<(), &'static str> {
    step.class |= immediates::classes(inst, step.class, accesses);
    if inst.0.opcode() == op::S_NOP {
        let count = inst.number(Role::Simm16).unwrap_or(0) as u8 & rules.nop_mask;
        step.ticks = step.ticks.with(Clock::WaitStates, count + 1);
    } else if step.class.contains(Class::MATRIX) {
        step.speeds = speeds(inst);
    } else if step.class.contains(Class::PARAMETER_LOAD) {
        step.wait_field = inst.number(Role::Waitvdst).unwrap_or(15) as u8;
    } else if step.class.contains(Class::DPP) && !immediates::writes_every_lane(inst) {
        for access in accesses[first..].iter_mut().filter(|access| access.uses.contains(Uses::OLD)) {
            access.uses |= Uses::VECTOR_READ;
        }
    }
    if inst.0.has(Flags::INDEXED) {
        // MIR lists the registers that the index may reach. Other implicit operands only record liveness.
        let is_vector = |operand: &&Operand| operand.as_physical().is_some_and(|register| register.bank.is_vector());
        for operand in inst.1.iter().filter(|operand| operand.is_implicit()).filter(is_vector).take(8) {
            let uses = if operand.is_def() { Uses::VECTOR_WRITE | Uses::RESULT } else { Uses::VECTOR_READ };
            add_access(accesses, operand, uses, Uses::empty())?;
        }
    }
    Ok(())
}

fn speeds(inst: Written<'_>) -> [u8; 2] {
    immediates::durations(inst).map(|duration| (duration.clamp(2, 16).next_power_of_two().ilog2() - 1) as u8)
}

/// The parts of an instruction with `class` and `uses`, whose opcode alone gives `plain`.
fn parts(rules: &Rules, class: Class, uses: Uses, plain: Step) -> Parts {
    let by_class = if class == plain.class { plain.parts } else { parts_by_class(rules, class) };
    let keep = |set: RuleSet, needed: fn(&crate::Rule) -> Uses| {
        let has_use = |&index: &usize| {
            needed(rules.distances[index]).is_empty() || needed(rules.distances[index]).intersects(uses)
        };
        members(set).filter(has_use).fold(0, |set, index| set | 1 << index)
    };
    Parts {
        produces: keep(by_class.produces, |rule| rule.producer.uses),
        consumes: keep(by_class.consumes, |rule| rule.consumer.uses),
        ends: by_class.ends,
    }
}

fn parts_by_class(rules: &Rules, class: Class) -> Parts {
    Parts {
        produces: rules.select(|rule| rule.producer.admits(class)),
        consumes: rules.select(|rule| rule.consumer.admits(class)),
        ends: rules.select(|rule| rule.ended_by.intersects(class)),
    }
}

/// How far an instruction of `class` moves the clocks that its class decides.
pub(crate) fn ticks_of(class: Class) -> Ticks {
    let clocks = [
        (Clock::WaitStates, Class::ANY),
        (Clock::VectorSlots, Class::VALU),
        (Clock::Transcendentals, Class::TRANS),
        (Clock::Work, Class::WORK),
    ];
    clocks.into_iter().fold(Ticks::default(), |ticks, (clock, by)| ticks.with(clock, class.contains(by).into()))
}

fn shape_of(opcode: Opcode, rules: &Rules) -> Result<Shape, &'static str> {
    let description = rules.isa.describe(opcode).ok_or(Error::UNKNOWN_OPCODE)?;
    let emits_code = !description.has(Flags::META) && description.kind() != Kind::Bundle;
    if description.kind() == Kind::InlineAssembly {
        return Err("it is inline assembly; give its instructions in its place");
    } else if emits_code && description.unit() == Unit::None {
        return Err("it is a pseudo-instruction; lower it first");
    }
    let class = if emits_code { opcodes::classes(description, rules) } else { Class::empty() };
    let step = Step {
        description,
        class,
        parts: parts_by_class(rules, class),
        ticks: ticks_of(class),
        uses: Uses::empty(),
        first_access: 0,
        num_accesses: 0,
        speeds: if class.contains(Class::MATRIX) { speeds(Written(description, &[])) } else { [0; 2] },
        wait_field: 0,
    };
    let registers =
        description.operands().iter().enumerate().filter(|(_, it)| emits_code && !it.class.banks.is_empty());
    let operands = registers.map(|(index, operand)| {
        let (vector, scalar) = opcodes::uses(description, class, operand);
        let vector = if operand.role == Role::Old { (vector - Uses::VECTOR_READ) | Uses::OLD } else { vector };
        (index as u8, vector, scalar)
    });
    Ok(Shape {
        step,
        operands: operands.collect(),
        hidden: if emits_code { hidden_accesses(description) } else { SmallVec::new() },
        immediates_matter: immediates::matter(description, class) || description.has(Flags::INDEXED),
        writes_scc: description.hidden_writes().contains(Bank::Scc),
        last: (Class::empty(), Uses::empty(), Parts::default()),
    })
}

/// The hidden operands that rules are about: VCC, and writes of EXEC and M0.
fn hidden_accesses(description: Description) -> SmallVec<[Access; 2]> {
    let access = |operand: Operand| {
        let register = operand.as_physical()?;
        let uses = match (register.bank, operand.is_def()) {
            (Bank::Vcc, true) => Uses::SCALAR_WRITE | Uses::HIDDEN_VCC_WRITE,
            (Bank::Vcc, false) => Uses::SCALAR_READ | opcodes::mask_use(description),
            (Bank::Exec | Bank::M0, true) => Uses::SCALAR_WRITE,
            _ => return None,
        };
        Access::of(register, Uses::empty(), uses).ok()?
    };
    description.hidden_operands().filter_map(access).collect()
}
