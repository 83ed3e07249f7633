//! Makes random programs, with budgets that are often too small for their variables.

use fastrand::Rng;
use gpu_isa::{Isa, op};
use gpu_targets::{FileId, Launch, Target};

use super::formulas::{Format, Formula};
use super::matrix::Shape;
use super::program::{Less, Operator, Product, Program, Source, Statement};

/// Each of `seeds` takes the place of that of `rng` before one outermost statement.
pub(super) fn case(rng: &mut Rng, mut seeds: &[u64], target: &Target) -> (Launch, Vec<Program>) {
    let functions = [0, 0, 0, 1, 1, 2][rng.usize(..6)];
    let is_huge = functions == 0 && rng.u8(..24) == 0;
    let mut launch = Launch::workgroup(target.wave_size as _);
    if !is_huge && rng.u8(..4) > 0 {
        launch.vgprs = Some(rng.u16(2..7) * 8 + if functions > 0 { 32 } else { 0 });
    }
    if rng.bool() {
        launch.sgprs = Some(rng.u16(3..6) * 8 + if functions > 0 { 24 } else { 0 });
    }
    let has_agprs = target.registers.counts()[FileId::AGPR.index()] > 0;
    let fills_agprs = has_agprs && functions == 0 && !is_huge && rng.u8(..4) > 0;
    if fills_agprs {
        // A budget of its own for the AGPRs makes them hold values, and be spilled in their turn.
        let agprs = rng.u16(0..5) * 8;
        (launch.agprs, launch.vgprs) = (Some((agprs, agprs)), Some(rng.u16(3..7) * 8 + agprs));
    }
    let isa = Isa::of(target).expect("the target is one of AMD's");
    // An instruction's operands must fit in the VGPRs, beside a few that hold spilled SGPRs.
    let vgprs = launch.vgprs.map_or(usize::MAX, |all| (all - launch.agprs.map_or(0, |agprs| agprs.0)).into());
    let mut shapes = Shape::all(isa);
    shapes.retain(|shape| 2 * (shape.sources + shape.sums) + 8 <= vgprs);
    let mut formats = vec![Format::Single, Format::Single, Format::Single, Format::Double, Format::PackedHalf];
    formats.extend([true, false].map(|in_halves| Format::Half { in_halves }));
    formats.extend(isa.describe(op::V_PK_ADD_F32).map(|_| Format::PackedSingle));

    let programs = (0..=functions).map(|index| {
        let vectors = match (is_huge, fills_agprs || rng.bool()) {
            (true, _) => rng.usize(260..330),
            (false, true) => rng.usize(10..70) + if fills_agprs { 60 } else { 0 },
            (false, false) => rng.usize(4..10),
        };
        let scalars = [rng.usize(1..6), rng.usize(6..60)][rng.usize(..2)];
        let private_bytes = [0, 16, 64, 5000][rng.usize(..4)];
        let mut program = Program { vectors, scalars, private_bytes, body: Vec::new() };
        let (is_kernel, can_call) = (index == functions, index > 0);
        let context = Context { depth: 1, is_uniform: is_kernel, can_leave: false };
        let (shapes, formats, spare_agprs) = (&shapes[..], &formats[..], launch.agprs.map_or(0, |it| it.0.into()));
        let mut generator = Generator { rng, program: &program, shapes, formats, spare_agprs, is_kernel, can_call };
        let first = (spare_agprs > 0 && !shapes.is_empty()).then(|| Statement::Product(generator.product()));
        let rest = (0..generator.rng.usize(4..16)).map(|_| {
            seeds.split_off_first().into_iter().for_each(|&seed| generator.rng.seed(seed));
            generator.statement(context)
        });
        program.body = first.into_iter().chain(rest).collect();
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
    shapes: &'a [Shape],
    formats: &'a [Format],
    /// The AGPRs that the first product may be pinned to.
    spare_agprs: usize,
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

    fn product(&mut self) -> Product {
        let shape = self.shapes[self.rng.usize(..self.shapes.len())];
        let [a, b, to, other] = [shape.sources, shape.sources, shape.sums, shape.sums].map(|count| {
            // Variables in a row can lie side by side, and others must be copied into a tuple.
            let (first, step) = (self.vector(), [1, 1, 3][self.rng.usize(..3)]);
            (0..count).map(|n| (first + step * n) % self.program.vectors).collect::<Vec<_>>()
        });
        let addend = [None, Some(other), Some(to.clone()), Some(to.clone())][self.rng.usize(..4)].clone();
        // A pinned result keeps its AGPRs to itself, and its accumulator needs as many again.
        let is_pinned = std::mem::take(&mut self.spare_agprs) >= 2 * shape.sums;
        Product { shape, factors: [a, b], addend, to, trips: self.rng.u32(1..4), is_pinned }
    }

    fn statements(&mut self, context: Context) -> Vec<Statement> {
        (0..self.rng.usize(..6)).map(|_| self.statement(Context { depth: context.depth + 1, ..context })).collect()
    }

    fn statement(&mut self, context: Context) -> Statement {
        let (can_nest, has_array) = (context.depth < 4, self.program.private_bytes > 0);
        let operator = Operator::ALL[self.rng.usize(..Operator::ALL.len())];
        match self.rng.u8(..32) {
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
            21 if context.is_uniform => Statement::AddNeighbour(self.vector(), self.vector(), self.rng.u32(1..4)),
            22..25 if context.is_uniform && !self.shapes.is_empty() => Statement::Product(self.product()),
            25..28 => {
                let (format, condition) = (self.formats[self.rng.usize(..self.formats.len())], self.condition());
                Statement::Formula(Formula::random(self.rng, format, self.program.vectors), condition)
            }
            _ => Statement::Vector(self.vector(), operator, self.source(), self.source()),
        }
    }
}
