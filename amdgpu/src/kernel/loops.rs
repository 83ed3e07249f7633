//! Loops, uniform or divergent, with break and continue.
//!
//! A lane that breaks or continues notes that in a status, and skips the rest of the body as it would skip an arm of a
//! conditional. So every loop has one latch and one exit:
//!
//! ```text
//!        %entered = exec
//! body:  ...
//! latch: exec = s_and exec, %more;   s_cbranch_execnz body
//! exit:  exec = s_or exec, %entered
//! ```

use gpu_isa::{Operand, op};

use super::conditionals::{AND, Outcome};
use super::error::{BuildError, Result};
use super::state::{Exit, Kernel, OpenLoop};
use super::value::{Type, Value, Values};

/// The status of a lane that has left an iteration.
const CONTINUES: i32 = 1;
const BREAKS: i32 = 2;

/// How an iteration of [`Kernel::repeat`] ends.
#[derive(Clone, Debug)]
pub struct Next<V> {
    condition: Option<Value>,
    values: V,
}

impl<V: Values> Next<V> {
    /// Where `condition`, a lane mask or a uniform condition, holds, the next iteration starts with `values`.
    /// Elsewhere the loop ends with them.
    pub fn while_(condition: Value, values: V) -> Self {
        Self { condition: Some(condition), values }
    }

    /// The next iteration starts with `values`. Only [`Kernel::break_if`] ends the loop.
    pub fn always(values: V) -> Self {
        Self { condition: None, values }
    }
}

impl Kernel {
    /// A loop that runs at least once. `body` gets the values that the loop carries, which start as `initial` and keep
    /// its types. Returns the values with which each lane left.
    ///
    /// If lanes can leave at different times, a scalar comes back as a vector value and a condition as a mask. For the
    /// same reason a scalar that the body computes cannot be used after such a loop.
    pub fn repeat<V: Values>(
        &mut self,
        mut initial: V,
        body: impl FnOnce(&mut Self, V) -> Result<Next<V>>,
    ) -> Result<V> {
        const PLACE: &str = "the next iteration of `repeat`";
        let types: Vec<_> = initial.as_ref().iter().map(|value| value.ty).collect();
        let arguments = self.convert_all(initial.as_ref(), &types, PLACE)?;
        let entered = self.active_lanes();
        let header = self.new_label();
        self.labels[header].parameters = types.iter().map(|&ty| self.fresh(ty)).collect();
        self.add_edge(header, arguments.into_iter().map(Some).collect());
        self.place(header);
        let first_block = self.current_block();
        initial.as_mut().copy_from_slice(&self.labels[header].parameters);
        let running = self.define_optional(Type::Vector(1), op::V_MOV_B32_e32, &[Operand::immediate(0)]);
        self.loops.push(OpenLoop { types: types.clone(), running });

        let mut ending = None;
        let outcome = self.arm(|k| {
            let next = ending.insert(body(k, initial)?);
            let values = k.convert_all(next.values.as_ref(), &types, PLACE)?;
            if k.guards.is_empty() {
                return Ok(Outcome { results: values.into_iter().map(Some).collect(), exit: None });
            }
            let status = match next.condition {
                Some(condition) => k.mask(condition).map(|more| k.select(more, BREAKS, CONTINUES))?,
                None => k.vector(&[CONTINUES.cast_unsigned()]),
            };
            // A loop that carries scalars has no `continue_if`, so any lane that starts another iteration has reached
            // this point. The scalars from here are therefore those of the next iteration.
            let scalars = values.iter().filter(|value| !value.ty.is_per_lane()).map(|&value| Some(value)).collect();
            Ok(Outcome { results: scalars, exit: Some(k.exit(status, &values)?) })
        })?;
        self.loops.pop();
        let Next { condition, values: mut results } = ending.expect("the body has run");

        let mut scalars = outcome.results.iter().copied().flatten();
        let (more, carried, leaving) = match outcome.exit {
            Some(Exit { status, values }) => {
                let more =
                    self.define(Type::Mask, op::V_CMP_EQ_U32_e64, &[Operand::immediate(CONTINUES), status.read()]);
                let carried = values
                    .iter()
                    .zip(&types)
                    .map(|(&value, ty)| if ty.is_per_lane() { Some(value) } else { scalars.next() });
                (more, carried.collect(), values)
            }
            None => {
                let condition =
                    condition.ok_or(BuildError::Misuse("the loop has neither a condition nor a `break_if`"))?;
                if self.own(condition)?.ty == Type::Condition {
                    results.as_mut().iter_mut().zip(scalars).for_each(|(slot, value)| *slot = value);
                    self.load_scc(condition);
                    self.emit_branch(op::S_CBRANCH_SCC1, header, outcome.results);
                    self.fall_through();
                    return Ok(results);
                }
                let leaving = scalars.map(|value| self.per_lane(value)).collect::<Result<_>>()?;
                (self.convert(condition, Type::Mask, "the condition of a loop")?, outcome.results, leaving)
            }
        };
        self.combine_exec(AND, more);
        self.emit_branch(op::S_CBRANCH_EXECNZ, header, carried);
        self.fall_through();
        self.divergent_loops.push((first_block, self.current_block()));
        self.restore_lanes(entered);
        for ((slot, value), ty) in results.as_mut().iter_mut().zip(leaving).zip(types) {
            *slot = self.out_of_lanes(value, ty);
        }
        Ok(results)
    }

    /// Where `condition` holds, leaves the innermost loop with `values`. It may stand inside conditionals.
    pub fn break_if(&mut self, condition: Value, values: &[Value]) -> Result<()> {
        self.leave_iteration(condition, values, BREAKS)
    }

    /// Where `condition` holds, starts the next iteration of the innermost loop with `values`. Lanes then reach that
    /// iteration by different ways, so the loop must carry only vector values.
    pub fn continue_if(&mut self, condition: Value, values: &[Value]) -> Result<()> {
        if self.loops.last().is_some_and(|open| open.types.iter().any(|ty| !ty.is_per_lane())) {
            return Err(BuildError::Misuse("a loop with `continue_if` must carry only vector values"));
        }
        self.leave_iteration(condition, values, CONTINUES)
    }

    fn leave_iteration(&mut self, condition: Value, values: &[Value], status: i32) -> Result<()> {
        let open =
            self.loops.last().ok_or(BuildError::Misuse("`break_if` and `continue_if` must stand inside `repeat`"))?;
        let values = self.convert_all(values, &open.types.clone(), "`break_if` or `continue_if`")?;
        let mask = self.convert(condition, Type::Mask, "the condition of `break_if` or `continue_if`")?;
        let status = self.select(mask, 0, status);
        let exit = self.exit(status, &values)?;
        self.guard(mask, exit);
        Ok(())
    }

    fn exit(&mut self, status: Value, values: &[Value]) -> Result<Exit> {
        Ok(Exit { status, values: values.iter().map(|&value| self.per_lane(value)).collect::<Result<_>>()? })
    }
}
