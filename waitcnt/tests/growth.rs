//! Work and memory on control flow that is hard for a dataflow analysis.

use std::cell::Cell;
use std::fmt::Write;

use gpu_flow::{Block, ControlFlow, EntityRef, Inst, InstRange};
use gpu_targets::GFX950;
use gpu_targets::waits::Operation;
use gpu_waitcnt::text::{Instruction, Program};
use gpu_waitcnt::{ApplyWaits, Operand, Registers, WaitFunction, WaitInserter, check, check_against};

/// A program that counts how often a pass looks at one of its blocks, at an instruction's operands or at a wait.
struct Counted<'a>(&'a Program, &'a Cell<usize>);

impl ControlFlow for Counted<'_> {
    fn num_blocks(&self) -> usize {
        self.0.num_blocks()
    }

    fn block_insts(&self, block: Block) -> InstRange {
        self.1.update(|work| work + 1);
        self.0.block_insts(block)
    }

    fn successors(&self, block: Block) -> &[Block] {
        self.0.successors(block)
    }
}

impl WaitFunction for Counted<'_> {
    fn operation(&self, inst: Inst) -> Operation {
        self.0.operation(inst)
    }

    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        self.1.update(|work| work + 1);
        self.0.operands(inst)
    }

    fn wait(&self, inst: Inst) -> gpu_targets::waits::Wait {
        self.1.update(|work| work + 1);
        self.0.wait(inst)
    }
}

/// Counts the bytes of what is written to it.
struct Length(usize);

impl Write for Length {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0 += text.len();
        Ok(())
    }
}

/// The shapes use this many registers, which even the smaller size of each fills.
const REGISTERS: usize = 20;

fn vgpr(number: usize) -> Registers {
    Registers::vgprs((number % REGISTERS) as u32, 1).unwrap()
}

fn load(number: usize) -> Instruction {
    Instruction::new(Operation::GlobalLoad).writing(vgpr(number))
}

fn read(number: usize) -> Instruction {
    Instruction::new(Operation::Valu).reading(vgpr(number))
}

fn ended(program: Program) -> Program {
    program.block([Instruction::new(Operation::End)], &[])
}

fn loads_and_uses_in_alternate_arms(size: usize) -> Program {
    ended((0..size).fold(Program::default(), |program, at| {
        let work = if at % 2 == 0 { load(at / 2) } else { read(at / 2 + 3) };
        program.block([], &[2 * at + 1, 2 * at + 2]).block([work], &[2 * at + 2])
    }))
}

fn each_block_jumps_to_the_one_before(size: usize) -> Program {
    ended((0..size).fold(Program::default(), |program, at| {
        let code = [(at % 50 == 0).then(|| read(at)), (at % 3 == 0).then(|| load(7 * at))];
        program.block(code.into_iter().flatten(), &[at.saturating_sub(1), at + 1])
    }))
}

fn one_deep_nest(size: usize) -> Program {
    let headers =
        (0..size).fold(Program::default(), |program, at| program.block((at % 100 == 0).then(|| read(at)), &[at + 1]));
    ended((0..size).fold(headers, |program, at| program.block([load(at)], &[size - 1 - at, size + at + 1])))
}

fn one_block(size: usize) -> Program {
    ended(Program::default().block((0..size).flat_map(|at| [load(at), read(at + 1)]), &[1]))
}

fn skippable_stores(size: usize) -> Program {
    let store = || Instruction::new(Operation::GlobalStore).reading(vgpr(0));
    ended((0..size).fold(Program::default(), |program, at| {
        program.block([], &[2 * at + 1, 2 * at + 2]).block([store()], &[2 * at + 2])
    }))
}

/// `program` with a wait for nothing at the top of each block. The inserter copies the rest of a function, but it asks
/// about such a wait on each visit.
fn with_probes(program: &Program) -> Program {
    program.blocks().fold(Program::default(), |probed, block| {
        let own = program.instructions()[program.block_insts(block).indices()].iter().cloned();
        let successors: Vec<_> = program.successors(block).iter().map(|next| next.index()).collect();
        probed.block([Instruction::new(Operation::Wait)].into_iter().chain(own), &successors)
    })
}

/// The work of the inserter, of its check, and of the check of the input; then the size of the inserter's buffers.
fn costs(input: &Program) -> [usize; 4] {
    let (work, mut inserter, mut output) = (Cell::new(0), WaitInserter::new(&GFX950), input.clone());
    output.apply_waits(&inserter.run(&Counted(input, &work)).unwrap());
    let inserting = work.take();
    assert_eq!(check_against(&GFX950, input, &Counted(&output, &work)).unwrap(), []);
    let verifying = work.take();
    check(&GFX950, &Counted(input, &work)).unwrap();
    let mut buffers = Length(0);
    write!(buffers, "{inserter:?}").unwrap();
    [inserting, verifying, work.take(), buffers.0]
}

#[test]
fn eight_times_the_size_costs_at_most_twelve_times_the_work_and_the_memory() {
    let shapes: [fn(usize) -> Program; 5] = [
        loads_and_uses_in_alternate_arms,
        each_block_jumps_to_the_one_before,
        one_deep_nest,
        one_block,
        skippable_stores,
    ];
    for (index, shape) in shapes.into_iter().enumerate() {
        let (small, large) = (costs(&with_probes(&shape(150))), costs(&with_probes(&shape(1200))));
        assert!(
            small.iter().zip(large).all(|(small, large)| large <= 12 * small),
            "shape {index}: {small:?}, {large:?}"
        );
    }
}
