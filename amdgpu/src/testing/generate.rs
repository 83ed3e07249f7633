//! Makes random programs, with budgets that are often too small for their variables.

use fastrand::Rng;
use gpu_targets::{Launch, Target};

use super::program::{Less, Operator, Program, Source, Statement};

pub(super) fn case(rng: &mut Rng, target: &Target) -> (Launch, Vec<Program>) {
    let functions = [0, 0, 0, 1, 1, 2][rng.usize(..6)];
    let is_huge = functions == 0 && rng.u8(..24) == 0;
    let mut launch = Launch::workgroup(target.wave_size as _);
    if !is_huge && rng.u8(..4) > 0 {
        launch.vgprs = Some(rng.u16(2..7) * 8 + if functions > 0 { 32 } else { 0 });
    }
    if rng.bool() {
        launch.sgprs = Some(rng.u16(3..6) * 8 + if functions > 0 { 24 } else { 0 });
    }
    let programs = (0..=functions).map(|index| {
        let vectors = if is_huge { rng.usize(260..330) } else { [rng.usize(4..10), rng.usize(10..70)][rng.usize(..2)] };
        let scalars = [rng.usize(1..6), rng.usize(6..60)][rng.usize(..2)];
        let private_bytes = [0, 16, 64, 5000][rng.usize(..4)];
        let mut program = Program { vectors, scalars, private_bytes, body: Vec::new() };
        let (is_kernel, can_call) = (index == functions, index > 0);
        let context = Context { depth: 0, is_uniform: is_kernel, can_leave: false };
        program.body = Generator { rng, program: &program, is_kernel, can_call }.statements(context);
        program
    });
    let programs = programs.collect();
    (launch, programs)
}

#[derive(Clone, Copy)]
struct Context {
    depth: u32,
    /// All lanes run this code together.
    is_uniform: bool,
    /// The innermost loop may be left or continued by some lanes from here.
    can_leave: bool,
}

struct Generator<'a> {
    rng: &'a mut Rng,
    program: &'a Program,
    is_kernel: bool,
    can_call: bool,
}

impl Generator<'_> {
    fn vector(&mut self) -> usize {
        self.rng.usize(..self.program.vectors)
    }

    fn scalar(&mut self) -> usize {
        self.rng.usize(..self.program.scalars)
    }

    fn uniform(&mut self) -> Source {
        match self.rng.u8(..6) {
            0 => Source::Constant(self.rng.u32(..)),
            1 => Source::Constant(self.rng.i32(-300..300).cast_unsigned()),
            _ => Source::Scalar(self.scalar()),
        }
    }

    fn source(&mut self) -> Source {
        if self.rng.u8(..3) == 0 { self.uniform() } else { Source::Vector(self.vector()) }
    }

    fn uniform_condition(&mut self) -> Less {
        Less(Source::Scalar(self.scalar()), self.uniform())
    }

    fn condition(&mut self) -> Less {
        if self.rng.u8(..3) == 0 {
            self.uniform_condition()
        } else {
            Less(Source::Vector(self.vector()), self.source())
        }
    }

    fn statements(&mut self, context: Context) -> Vec<Statement> {
        let count = if context.depth == 0 { self.rng.usize(4..16) } else { self.rng.usize(..6) };
        (0..count).map(|_| self.statement(Context { depth: context.depth + 1, ..context })).collect()
    }

    fn statement(&mut self, context: Context) -> Statement {
        let (can_nest, has_array) = (context.depth < 4, self.program.private_bytes > 0);
        let operator = Operator::ALL[self.rng.usize(..Operator::ALL.len())];
        match self.rng.u8(..26) {
            0..3 if can_nest => {
                let condition = self.condition();
                let inner = Context { is_uniform: context.is_uniform && condition.is_uniform(), ..context };
                Statement::If(condition, self.statements(inner), self.statements(inner))
            }
            3..5 if can_nest => {
                let is_uniform = self.rng.u8(..3) == 0;
                let trips = if is_uniform { self.uniform() } else { self.source() };
                let inner = Context { is_uniform: context.is_uniform && is_uniform, can_leave: !is_uniform, ..context };
                Statement::Loop { trips, is_uniform, body: self.statements(inner) }
            }
            5 if can_nest => {
                let inner = Context { can_leave: false, ..context };
                Statement::Cycle(self.uniform_condition(), self.statements(inner), self.statements(inner))
            }
            6..8 if context.can_leave => Statement::Break(self.condition()),
            8..10 if context.can_leave => Statement::Continue(self.condition()),
            6..10 if context.is_uniform => Statement::Scalar(self.scalar(), operator, self.uniform(), self.uniform()),
            10 if context.is_uniform => Statement::ReadLane(self.scalar(), self.vector(), self.rng.u32(..32)),
            11 if context.is_uniform => Statement::Shuffle(self.vector(), self.rng.u32(1..32)),
            12 if self.is_kernel => {
                let count = self.rng.usize(2..=4);
                let [from, to] = [(); 2].map(|()| (0..count).map(|_| self.vector()).collect());
                Statement::Tuple { from, to }
            }
            13 if has_array => Statement::StorePrivate(self.vector(), self.source()),
            14 if has_array => Statement::LoadPrivate(self.vector(), self.source()),
            15..17 if self.can_call => Statement::Call(self.vector(), [self.vector(), self.vector(), self.scalar()]),
            17 => Statement::Select(self.vector(), self.condition(), self.source(), self.source()),
            18 => Statement::Assign(self.vector(), self.source()),
            19 => Statement::Exchange(self.vector(), self.vector()),
            20 => Statement::Pack(self.vector(), [(); 2].map(|()| (self.vector(), self.rng.bool()))),
            _ => Statement::Vector(self.vector(), operator, self.source(), self.source()),
        }
    }
}
