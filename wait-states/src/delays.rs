//! Places `s_delay_alu`, which lets other waves issue while an ALU instruction waits for a source.
//!
//! A delay is a hint, and a wrong one only costs time. So the pass follows the layout, and knows of the writers on
//! the path that falls through. Every instruction is taken to issue in one cycle.

use gpu_flow::{ControlFlow, Inst};
use gpu_isa::{Flags, op};

use crate::edit::{Edit, NewInst};
use crate::function::Instructions;
use crate::program::{Program, REGISTERS, Reader, Step, has_f64_source};
use crate::rules::{Class, Clock, Rules, Uses, WAITS_FOR_VALU};

/// The most instructions that may lie between the two that one delay serves.
const LONGEST_SKIP: u16 = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Pipeline {
    Valu,
    Trans,
    #[default]
    Salu,
}

/// The last write of a register.
#[derive(Clone, Copy, Debug, Default)]
struct Write {
    /// The cycle from which it can be read.
    ready: u32,
    /// How many instructions its pipeline had issued, itself included.
    number: u32,
    pipeline: Pipeline,
}

struct Pipelines {
    writes: Vec<Write>,
    cycle: u32,
    issued: [u32; 3],
    /// For each pipeline, the number of the last instruction that is known to be done.
    done: [u32; 3],
}

impl Pipelines {
    /// The codes of at most two dependencies that `step` waits for, which then count as done.
    fn dependencies(&mut self, program: &Program, step: &Step) -> [u16; 2] {
        let (mut latest, mut salu_cycles) = ([0; 3], 0);
        // A scalar instruction waits for the VALU's writes of SGPRs by itself.
        let counts = |write: &&Write| step.class.contains(Class::VALU) || write.pipeline == Pipeline::Salu;
        for access in program.having(step, Uses::VECTOR_READ | Uses::SCALAR_READ | Uses::EXEC_OPERAND) {
            for write in self.writes[access.registers()].iter().filter(|write| write.ready > self.cycle).filter(counts)
            {
                let pipeline = write.pipeline as usize;
                if write.number > self.done[pipeline] {
                    latest[pipeline] = latest[pipeline].max(write.number);
                    if write.pipeline == Pipeline::Salu {
                        salu_cycles = salu_cycles.max(write.ready - self.cycle);
                    }
                }
            }
        }
        if latest == [0; 3] {
            return [0; 2];
        }
        // Codes 1 to 4 name the nth last VALU instruction, 5 to 7 the nth last transcendental one, and 9 to 11 wait
        // for 1 to 3 cycles of the scalar unit.
        let nth_last = |pipeline: Pipeline, first_code: u32, reach: u32| {
            let (number, issued) = (latest[pipeline as usize], self.issued[pipeline as usize]);
            (number != 0 && issued - number < reach).then(|| first_code + issued - number)
        };
        let salu = (salu_cycles != 0).then(|| 8 + salu_cycles.min(3));
        let mut codes = [nth_last(Pipeline::Trans, 5, 3), nth_last(Pipeline::Valu, 1, 4), salu].into_iter().flatten();
        self.done = std::array::from_fn(|pipeline| self.done[pipeline].max(latest[pipeline]));
        [(); 2].map(|()| codes.next().unwrap_or(0) as u16)
    }

    fn issue(&mut self, rules: &Rules, program: &Program, step: &Step) {
        let pipeline = match step.class {
            class if class.contains(Class::SALU) => Pipeline::Salu,
            class if rules.coexecutes && class.contains(Class::XDL) => Pipeline::Trans,
            class if class.contains(Class::TRANS) && !(rules.coexecutes && has_f64_source(step.description)) => {
                Pipeline::Trans
            }
            _ => Pipeline::Valu,
        };
        self.issued[pipeline as usize] += 1;
        let ready = self.cycle + u32::from(step.description.latency().unwrap_or(8));
        for access in program.accesses(step).iter().filter(|access| access.is_write()) {
            self.writes[access.registers()].fill(Write { ready, number: self.issued[pipeline as usize], pipeline });
        }
    }
}

pub(crate) fn place(function: &impl Instructions, Reader { rules, program, .. }: &Reader) -> Vec<Edit> {
    let mut pipelines = Pipelines { writes: vec![Write::default(); REGISTERS], cycle: 0, issued: [0; 3], done: [0; 3] };
    let (mut edits, mut previous) = (Vec::<Edit>::new(), None::<&Step>);
    for block in program.blocks.blocks() {
        // How many instructions have followed the last delay, if that has room for a second dependency.
        let mut skip = None;
        for (inst, step) in emitted(program, block) {
            let is_alu = step.class.intersects(Class::SALU | Class::VALU)
                && !step.description.has(Flags::SOPP | Flags::TERMINATOR);
            if is_alu {
                // Nothing may come between `v_perm_pk16` and the next instruction.
                let is_free = !function.is_glued(inst)
                    && previous.is_none_or(|it| {
                        !it.class.contains(Class::PERM_PK16)
                            && (it.class.contains(Class::WORK) || it.description.opcode() != op::S_DELAY_ALU)
                    });
                match (pipelines.dependencies(program, step), skip, edits.last_mut()) {
                    ([0, _], ..) => {}
                    ([only, 0], Some(count), Some(Edit { new: NewInst::Delay(operand), .. })) => {
                        *operand |= count << 4 | only << 7;
                        skip = None;
                    }
                    ([first, second], ..) if is_free => {
                        let new = NewInst::Delay(first | second << 7);
                        edits.push(Edit { block: program.origin(block), before: inst, new, reason: None });
                        skip = (second == 0).then_some(0);
                    }
                    _ => {}
                }
                pipelines.issue(rules, program, step);
            }
            if step.class.intersects(WAITS_FOR_VALU | Class::CALL) || (!is_alu && step.description.has(Flags::BARRIER))
            {
                pipelines.done = pipelines.issued;
            }
            pipelines.cycle += u32::from(step.ticks.on(Clock::WaitStates));
            // gfx1250 does not count some waits and switches in the skip, so a delay never reaches over one there.
            let is_counted = step.class.contains(Class::WORK) || !rules.coexecutes;
            skip = skip
                .filter(|&count| count < LONGEST_SKIP && is_counted && !step.class.contains(Class::CALL))
                .map(|count| count + 1);
            previous = Some(step);
        }
    }
    edits
}

fn emitted(program: &Program, block: gpu_flow::Block) -> impl Iterator<Item = (Inst, &Step)> {
    let insts = program.blocks.block_insts(block);
    insts.iter().zip(&program.steps[insts.indices()]).filter(|(_, step)| !step.class.is_empty())
}
