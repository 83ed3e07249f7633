//! Builds a program with a [`Kernel`]. Every variable is passed along every edge, and the back end is left to see which
//! of them have not changed.

use gpu_isa::{Bank, Half, PhysReg, Role, op};
use gpu_targets::{Launch, Target};

use super::build_formula;
use super::program::{Less, Operator, PRIVATE_WORDS, Product, Program, Source, Statement};
use super::reference::multiplier;
use crate::backend::{Compiled, Signature};
use crate::kernel::{Arg, Argument, Fence, Input, Kernel, Next, PrivateArray, Result, Type, Value};

/// Builds `program` as the function `name`, or without a name as a kernel.
pub(super) fn build(
    program: &Program,
    name: Option<String>,
    target: &Target,
    launch: Launch,
    callee: Option<&Compiled>,
) -> Result<Kernel> {
    let Some(name) = name else { return kernel(program, target, launch, callee) };
    let signature = Signature { parameters: vec![VECTOR, VECTOR, Type::Scalar(1)], results: vec![VECTOR] };
    let (mut k, parameters) = Kernel::function(name, target, launch, signature)?;
    let start = |index| k.op(op::V_MUL_LO_U32_e64, (parameters[index % 2], constant(multiplier(index as u32))));
    let vectors = (0..program.vectors).map(start).collect::<Result<_>>()?;
    let vectors = body(&mut k, program, None, callee, vectors, parameters[2])?;
    let hash = vectors[1..].iter().try_fold(vectors[0], |sum, &value| k.op(op::V_SUB_U32_e64, (value, sum)))?;
    k.ret(&[hash])?;
    Ok(k)
}

const VECTOR: Type = Type::Vector(1);

fn constant(value: u32) -> Arg {
    value.cast_signed().into()
}

fn kernel(program: &Program, target: &Target, launch: Launch, callee: Option<&Compiled>) -> Result<Kernel> {
    let mut k = Kernel::new("test", target, launch);
    let (buffer, lane) = (k.argument(Argument::Global), k.input(Input::LocalIdX));
    let row = k.op(op::V_MUL_LO_U32_e64, (lane, constant(4 * program.words_for_a_lane() as u32)))?;
    let word = |index: usize| Arg::offset(4 * index as i64);
    let load = |index| k.op(op::GLOBAL_LOAD_DWORD_SADDR, (row, buffer, word(index)));
    let vectors: Vec<_> = (0..program.vectors).map(load).collect::<Result<_>>()?;
    let scalar = k.op(op::V_READFIRSTLANE_B32, vectors[0])?;
    let memory = Memory { buffer, row, lane, lds: k.lds(256, 4)? };
    for (index, value) in body(&mut k, program, Some(memory), callee, vectors, scalar)?.into_iter().enumerate() {
        k.effect(op::GLOBAL_STORE_DWORD_SADDR, (row, value, buffer, word(index)))?;
    }
    Ok(k)
}

fn body(
    k: &mut Kernel,
    program: &Program,
    memory: Option<Memory>,
    callee: Option<&Compiled>,
    vectors: Vec<Value>,
    scalar: Value,
) -> Result<Vec<Value>> {
    let array = (program.private_bytes > 0).then(|| k.private_array(program.private_bytes)).transpose()?;
    for (array, word) in array.into_iter().flat_map(|array| (1..=PRIVATE_WORDS as u32).map(move |word| (array, word))) {
        k.store_private(array, constant(program.private_bytes - 4 * word), vectors[0])?;
    }
    let start = |index| k.op(op::S_MUL_I32, (scalar, constant(multiplier(index))));
    let scalars = (0..program.scalars as u32).map(start).collect::<Result<_>>()?;
    let mut variables = Variables { vectors, scalars, remaining_trips: None };
    Builder { program, memory, array, callee }.statements(k, &program.body, &mut variables)?;
    let Variables { mut vectors, scalars, .. } = variables;
    let folded = scalars[1..].iter().try_fold(scalars[0], |sum, &value| k.op(op::S_XOR_B32, (sum, value)))?;
    vectors[0] = k.op(op::V_XOR_B32_e64, (vectors[0], folded))?;
    Ok(vectors)
}

/// What only a kernel has.
#[derive(Clone, Copy)]
struct Memory {
    buffer: Value,
    row: Value,
    lane: Value,
    lds: u32,
}

#[derive(Clone)]
struct Variables {
    vectors: Vec<Value>,
    scalars: Vec<Value>,
    /// The counter of the innermost loop.
    remaining_trips: Option<Value>,
}

impl Variables {
    fn get(&self, source: Source) -> Arg {
        match source {
            Source::Vector(index) => self.vectors[index].into(),
            Source::Scalar(index) => self.scalars[index].into(),
            Source::Constant(value) => constant(value),
        }
    }

    /// The vector variables, then the scalar ones if `with_scalars`, and then `counter`.
    fn list(&self, with_scalars: bool, counter: Option<Value>) -> Vec<Value> {
        self.vectors.iter().chain(self.scalars.iter().filter(|_| with_scalars)).copied().chain(counter).collect()
    }

    /// Takes the values of a [`list`](Self::list), and returns the last.
    fn take(&mut self, list: &[Value], with_scalars: bool) -> Value {
        let variables = self.vectors.iter_mut().chain(self.scalars.iter_mut().filter(|_| with_scalars));
        variables.zip(list).for_each(|(variable, &value)| *variable = value);
        list[list.len() - 1]
    }

    fn condition(&self, k: &mut Kernel, less: Less) -> Result<Value> {
        let opcode = if less.is_uniform() { op::S_CMP_LT_U32 } else { op::V_CMP_LT_U32_e64 };
        k.op(opcode, (self.get(less.0), self.get(less.1)))
    }
}

fn assigns_scalars(statements: &[Statement]) -> bool {
    statements.iter().any(|statement| match statement {
        Statement::If(_, a, b) | Statement::Cycle(_, a, b) => assigns_scalars(a) || assigns_scalars(b),
        Statement::Loop { body, .. } => assigns_scalars(body),
        _ => matches!(statement, Statement::Scalar(..) | Statement::ReadLane(..)),
    })
}

/// A copy of `value`, which may be pinned to AGPRs, for an instruction that reaches other lanes.
fn unpinned(k: &mut Kernel, value: Value) -> Result<Value> {
    k.tuple(&[value])
}

fn multiply(k: &mut Kernel, product: &Product, variables: &mut [Value]) -> Result<()> {
    let mut tuple = |list: &Vec<usize>| k.tuple(&list.iter().map(|&index| variables[index]).collect::<Vec<_>>());
    let (a, b) = (tuple(&product.factors[0])?, tuple(&product.factors[1])?);
    let addend = product.addend.as_ref().map(tuple).transpose()?;
    let mut sums = k.op(product.shape.opcode, (a, b, addend.map_or(Arg::Integer(0), Arg::from)))?;
    if product.is_pinned {
        k.pin(sums, PhysReg::new(Bank::Agpr, 0, 1))?;
    }
    if product.trips > 1 {
        let trips = k.scalar(&[1]);
        [sums, _] = k.repeat([sums, trips], |k, [sums, trips]| {
            let next = [k.op(product.shape.opcode, (a, b, sums))?, k.op(op::S_ADD_U32, (trips, 1))?];
            Ok(Next::while_(k.op(op::S_CMP_LT_U32, (next[1], product.trips))?, next))
        })?;
    }
    product.to.iter().zip(0..).for_each(|(&to, part)| variables[to] = sums.part(part, 1).expect("it has each sum"));
    Ok(())
}

struct Builder<'a> {
    program: &'a Program,
    memory: Option<Memory>,
    array: Option<PrivateArray>,
    callee: Option<&'a Compiled>,
}

impl Builder<'_> {
    fn statements(&self, k: &mut Kernel, statements: &[Statement], v: &mut Variables) -> Result<()> {
        statements.iter().try_for_each(|statement| self.control(k, statement, v))
    }

    fn control(&self, k: &mut Kernel, statement: &Statement, v: &mut Variables) -> Result<()> {
        let scalars = assigns_scalars(std::slice::from_ref(statement));
        match statement {
            Statement::If(less, then, otherwise) => {
                let condition = v.condition(k, *less)?;
                let arm = |k: &mut Kernel, statements| {
                    let mut own = v.clone();
                    self.statements(k, statements, &mut own).map(|()| own.list(scalars, None))
                };
                let merged = k.if_else(condition, |k| arm(k, then), |k| arm(k, otherwise))?;
                v.take(&merged, scalars);
            }
            Statement::Loop { trips, is_uniform, body } => self.repeat(k, v.get(*trips), *is_uniform, body, v)?,
            Statement::Break(less) => {
                v.condition(k, *less).and_then(|it| k.break_if(it, &v.list(false, v.remaining_trips)))?
            }
            Statement::Continue(less) => {
                v.condition(k, *less).and_then(|it| k.continue_if(it, &v.list(false, v.remaining_trips)))?;
            }
            Statement::Cycle(less, first, second) => {
                let counter = k.scalar(&[0]);
                let types = vec![VECTOR; v.vectors.len()].into_iter();
                let types: Vec<_> =
                    types.chain(vec![Type::Scalar(1); 1 + usize::from(scalars) * v.scalars.len()]).collect();
                let [a, b, end] = [(); 3].map(|()| k.label(&types));
                let (condition, list) = (v.condition(k, *less)?, v.list(scalars, Some(counter)));
                k.branch(condition, (a, &list), (b, &list))?;
                let counter = v.take(&k.switch_to(a)?, scalars);
                self.statements(k, first, v)?;
                k.jump(b, &v.list(scalars, Some(counter)))?;
                let counter = v.take(&k.switch_to(b)?, scalars);
                self.statements(k, second, v)?;
                let counter = k.op(op::S_ADD_U32, (counter, 1))?;
                let (again, list) = (k.op(op::S_CMP_LT_U32, (counter, 2))?, v.list(scalars, Some(counter)));
                k.branch(again, (a, &list), (end, &list))?;
                v.take(&k.switch_to(end)?, scalars);
            }
            _ => self.assign(k, statement, v)?,
        }
        Ok(())
    }

    fn repeat(
        &self,
        k: &mut Kernel,
        trips: Arg,
        is_uniform: bool,
        body: &[Statement],
        v: &mut Variables,
    ) -> Result<()> {
        let scalars = assigns_scalars(body);
        let [and, subtract, less] = match is_uniform {
            true => [op::S_AND_B32, op::S_SUB_U32, op::S_CMP_LT_U32],
            false => [op::V_AND_B32_e64, op::V_SUB_U32_e64, op::V_CMP_LT_U32_e64],
        };
        let counter = k.op(and, (trips, 3))?;
        let results = k.repeat(v.list(scalars, Some(counter)), |k, list| {
            let mut own = v.clone();
            let before = own.take(&list, scalars);
            if !is_uniform {
                // A lane that continues skips the test at the end.
                let is_done = k.op(less, (3, before))?;
                k.break_if(is_done, &list)?;
            }
            let counter = k.op(subtract, (before, 1))?;
            own.remaining_trips = Some(counter);
            self.statements(k, body, &mut own)?;
            Ok(Next::while_(k.op(less, (counter, 4))?, own.list(scalars, Some(counter))))
        })?;
        v.take(&results, scalars);
        Ok(())
    }

    fn assign(&self, k: &mut Kernel, statement: &Statement, v: &mut Variables) -> Result<()> {
        match (statement, self.memory, self.array, self.callee) {
            (&Statement::Vector(to, operator, a, b), ..) => {
                v.vectors[to] = k.op(operator.opcodes().0, (v.get(a), v.get(b)))?;
            }
            (&Statement::Scalar(to, operator, a, b), ..) => {
                v.scalars[to] = k.op(operator.opcodes().1, (v.get(a), v.get(b)))?;
            }
            (&Statement::Select(to, less, a, b), ..) => {
                let mask = v.condition(k, less).and_then(|condition| k.mask(condition))?;
                v.vectors[to] = k.op(op::V_CNDMASK_B32_e64, (v.get(b), v.get(a), mask))?;
            }
            (&Statement::Assign(to, Source::Vector(from)), ..) => v.vectors[to] = v.vectors[from],
            (&Statement::Assign(to, Source::Constant(value)), ..) => v.vectors[to] = k.vector(&[value]),
            (&Statement::Assign(to, from), ..) => v.vectors[to] = k.op(op::V_MOV_B32_e32, v.get(from))?,
            (&Statement::Exchange(a, b), ..) => v.vectors.swap(a, b),
            (&Statement::Pack(to, halves), ..) => {
                let half =
                    |(from, is_high): (usize, bool)| v.vectors[from].half(if is_high { Half::High } else { Half::Low });
                let [low, high] = halves.map(|it| half(it).expect("a variable has one register"));
                // The bytes of the first source are numbered from 4, and those of the second from 0.
                let selector = 0x0504_0100 + 0x0202 * u32::from(halves[0].1) + 0x0202_0000 * u32::from(halves[1].1);
                v.vectors[to] = match k.has(op::V_MOV_B16_t16_e64) {
                    true => k.pack(low, high)?,
                    false => {
                        k.op(op::V_PERM_B32_e64, (v.vectors[halves[1].0], v.vectors[halves[0].0], constant(selector)))?
                    }
                };
            }
            (&Statement::ReadLane(to, from, lane), ..) => {
                let source = unpinned(k, v.vectors[from])?;
                v.scalars[to] = k.op(op::V_READLANE_B32, (source, constant(lane)))?;
            }
            (Statement::Tuple { from, to }, Some(Memory { buffer, row, .. }), ..) => {
                let (store, load) = [
                    (op::GLOBAL_STORE_DWORDX2_SADDR, op::GLOBAL_LOAD_DWORDX2_SADDR),
                    (op::GLOBAL_STORE_DWORDX3_SADDR, op::GLOBAL_LOAD_DWORDX3_SADDR),
                    (op::GLOBAL_STORE_DWORDX4_SADDR, op::GLOBAL_LOAD_DWORDX4_SADDR),
                ][from.len() - 2];
                let tuple = k.tuple(&from.iter().map(|&index| v.vectors[index]).collect::<Vec<_>>())?;
                let offset = Arg::offset(4 * self.program.vectors as i64);
                k.effect(store, (row, tuple, buffer, offset))?;
                let loaded = k.op(load, (row, buffer, offset))?;
                to.iter()
                    .zip(0..)
                    .for_each(|(&index, part)| v.vectors[index] = loaded.part(part, 1).expect("it has been loaded"));
            }
            (&Statement::StorePrivate(from, word), _, Some(array), _) => {
                let offset = self.private_offset(k, word, v)?;
                k.store_private(array, offset, v.vectors[from])?;
            }
            (&Statement::LoadPrivate(to, word), _, Some(array), _) => {
                let offset = self.private_offset(k, word, v)?;
                v.vectors[to] = k.load_private(array, offset, 1)?;
            }
            (&Statement::Shuffle(index, bits), Some(Memory { lane, lds, .. }), ..) => {
                let own = k.op(op::V_MUL_LO_U32_e64, (lane, 4))?;
                let other = k.op(op::V_XOR_B32_e64, (own, constant(4 * bits)))?;
                k.effect(op::DS_WRITE_B32_gfx9, (own, v.vectors[index], Arg::offset(lds.into())))?;
                k.barrier(Fence::workgroup());
                v.vectors[index] = k.op(op::DS_READ_B32_gfx9, (other, Arg::offset(lds.into())))?;
            }
            (&Statement::AddNeighbour(to, from, bits), ..) => {
                let quad = Arg::Field(Role::DppCtrl, (0..4).map(|lane| i64::from(lane ^ bits) << (2 * lane)).sum());
                let (other, own) = (unpinned(k, v.vectors[from])?, unpinned(k, v.vectors[to])?);
                v.vectors[to] = k.op(op::V_ADD_U32_dpp, (Arg::Undefined, other, own, quad))?;
            }
            (Statement::Formula(formula, less), ..) => {
                let before = v.clone();
                build_formula::build(k, formula, &mut v.vectors, |k| before.condition(k, *less))?;
            }
            (Statement::Product(product), ..) => multiply(k, product, &mut v.vectors)?,
            (&Statement::Call(to, [a, b, scalar]), .., Some(callee)) => {
                v.vectors[to] = k.call(callee, &[v.vectors[a], v.vectors[b], v.scalars[scalar]])?[0];
            }
            _ => unreachable!("a program has what its statements need"),
        }
        Ok(())
    }

    fn private_offset(&self, k: &mut Kernel, word: Source, v: &Variables) -> Result<Arg> {
        let (bits, start) = (4 * (PRIVATE_WORDS as u32 - 1), self.program.private_bytes - 4 * PRIVATE_WORDS as u32);
        let (and, add) = match word {
            Source::Constant(value) => return Ok(constant(start + (value & bits))),
            Source::Scalar(_) => (op::S_AND_B32, Operator::Add.opcodes().1),
            Source::Vector(_) => (op::V_AND_B32_e64, Operator::Add.opcodes().0),
        };
        let within = k.op(and, (v.get(word), constant(bits)))?;
        k.op(add, (within, constant(start))).map(Arg::from)
    }
}
