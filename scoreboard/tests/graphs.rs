//! The pass and the checker on an IR of the test's own, with any graph.

use gpu_flow::{Block, BlockList, ControlFlow, EntityRef, Inst};
use gpu_scoreboard::{
    Access, ApplyMarks, Error, Execution, InstInfo, MarkedFunction, Marker, Marking, Marks, NewInst, Operand, Options,
    Origin, ScoreboardFunction, Tokens, Unit, Until, check,
};
use gpu_targets::waits::PipeId;
use gpu_targets::{DG2, GFX950};

#[derive(Clone)]
struct Op {
    execution: Execution,
    operands: Vec<Operand>,
    marks: Marks,
    awaited: Option<(Tokens, Until)>,
}

#[derive(Clone, Default)]
struct Function {
    blocks: BlockList,
    ops: Vec<Op>,
}

fn op(execution: Execution, operands: impl Into<Vec<Operand>>) -> Op {
    Op { execution, operands: operands.into(), marks: Marks::default(), awaited: None }
}

impl ControlFlow for Function {
    gpu_flow::forward_control_flow!(blocks);
}

impl ScoreboardFunction for Function {
    fn describe(&self, inst: Inst, operand: impl FnMut(Operand)) -> InstInfo {
        self.ops[inst.index()].operands.iter().copied().for_each(operand);
        InstInfo::new(self.ops[inst.index()].execution)
    }

    fn num_registers(&self) -> u16 {
        128
    }
}

impl MarkedFunction for Function {
    fn marks(&self, inst: Inst) -> Marks {
        self.ops[inst.index()].marks
    }

    fn awaited(&self, inst: Inst) -> Option<(Tokens, Until)> {
        self.ops[inst.index()].awaited
    }
}

impl ApplyMarks for Function {
    fn apply_marks(&mut self, marking: Marking) {
        let old = std::mem::take(self);
        for block in old.blocks() {
            self.blocks.push(marking.lines_of(block).len(), old.successors(block).iter().copied());
        }
        self.ops.extend(marking.lines.iter().map(|line| {
            let op = match line.inst {
                Origin::Original(inst) => old.ops[inst.index()].clone(),
                Origin::New(NewInst::Sync) => op(Execution::Uncounted, []),
                Origin::New(NewInst::SyncAll(tokens, until)) => {
                    Op { awaited: Some((tokens, until)), ..op(Execution::Uncounted, []) }
                }
                Origin::New(other) => panic!("nothing here needs {other:?}"),
            };
            Op { marks: line.marks, ..op }
        }));
    }
}

/// A function with random edges, which lead backwards too if it `has_loops`.
fn generate(seed: u64, has_loops: bool) -> Function {
    let (mut random, mut function) = (fastrand::Rng::with_seed(seed), Function::default());
    let (count, registers) = (random.usize(1..12), random.u32(4..40));
    for block in 0..count {
        let len = random.usize(..14);
        let first = if has_loops { 0 } else { block + 1 };
        let successors: Vec<_> = (0..random.usize(1..4)).filter_map(|_| random.choice(first..count)).collect();
        function.blocks.push(len, successors.into_iter().map(Block::new));
        for _ in 0..len {
            let pipes = [PipeId::Float, PipeId::Integer].map(Execution::InOrder);
            let kinds = [pipes[0], pipes[0], pipes[1], pipes[1], Execution::Math, Execution::Message(Unit::Other(1))];
            let execution = kinds[random.usize(..kinds.len())];
            let mut operand = |access| {
                let register = random.u32(..registers);
                match random.u8(..6) {
                    _ if matches!(execution, Execution::Message(_)) => {
                        Operand::registers(access, register as u16..register as u16 + random.u16(1..6))
                    }
                    0 if execution != Execution::Math => Operand::flag(access, register..register + 8),
                    1 | 2 => Operand::region(access, 32 * register + 4 * random.u32(..8), 4, 1, [0, 1, 0]),
                    3 => Operand::region(access, 32 * register + 2 * random.u32(..2), 2, 16, [0, 16, 2]),
                    _ => Operand::region(access, 32 * register, 4, 8 << random.u32(..2), [0, 16, 1]),
                }
            };
            function.ops.push(op(execution, [Access::Write, Access::Read, Access::Read].map(&mut operand)));
        }
    }
    function
}

fn marked(mut function: Function, marker: &mut Marker) -> Function {
    let marking = marker.run(&function, &DG2, &Options::default()).unwrap();
    function.apply_marks(marking);
    function
}

#[test]
fn the_marks_of_any_graph_draw_no_finding() {
    let mut marker = Marker::new();
    for seed in 0..400 {
        assert_eq!(check(&marked(generate(seed, true), &mut marker), &DG2).unwrap(), [], "seed {seed}");
    }
}

#[test]
fn without_loops_every_mark_is_needed() {
    for seed in 0..25 {
        let function = marked(generate(seed, false), &mut Marker::new());
        for (index, Op { marks, .. }) in function.ops.iter().enumerate() {
            let weaker = [Marks { distance: None, ..*marks }, Marks { token: None, ..*marks }];
            for weaker in weaker.into_iter().filter(|weaker| weaker != marks) {
                let mut changed = function.clone();
                changed.ops[index].marks = weaker;
                assert_ne!(check(&changed, &DG2).unwrap(), [], "seed {seed}, instruction {index}");
            }
        }
    }
}

#[test]
fn a_register_that_does_not_exist_and_a_target_with_counters_are_errors() {
    let mut function = Function::default();
    function.blocks.push(1, []);
    function.ops.push(op(Execution::Math, [Operand::registers(Access::Read, 127..129)]));
    let run = |target| Marker::new().run(&function, target, &Options::default()).unwrap_err();
    assert_eq!((run(&DG2), run(&GFX950)), (Error::NoSuchRegister(Inst::new(0)), Error::NoScoreboard("gfx950")));
    assert_eq!(check(&function, &DG2), Err(Error::NoSuchRegister(Inst::new(0))));
}
