//! If and if/else, on a uniform condition or on a lane mask.
//!
//! A divergent if/else has LLVM's shape. Each lane follows the edges of the graph, taking the skip over an arm that it
//! does not run, so ordinary liveness is enough for the allocator:
//!
//! ```text
//! head:  %else = s_andn2 exec, %mask;   exec = s_and exec, %mask;   s_cbranch_execz flow
//! then:  ...
//! flow:  %then = s_or_saveexec %else;   exec = s_xor exec, %then;   s_cbranch_execz join
//! else:  ...
//! join:  exec = s_or exec, %then
//! ```

use gpu_isa::{Opcode, Operand, op};

use super::error::Result;
use super::state::{ElseArm, Exit, Guard, Kernel, Region, Skip};
use super::value::{Type, Value, Values};

pub(super) const AND: [Opcode; 2] = [op::S_AND_B32_term, op::S_AND_B64_term];
const AND_NOT: [Opcode; 2] = [op::S_ANDN2_B32_term, op::S_ANDN2_B64_term];
const XOR: [Opcode; 2] = [op::S_XOR_B32_term, op::S_XOR_B64_term];

/// What an arm or a loop's body passes to the block after it: its results and, if it holds a `break_if` or a
/// `continue_if`, the state of the lanes that took one.
#[derive(Default)]
pub(super) struct Outcome {
    pub results: Vec<Option<Value>>,
    pub exit: Option<Exit>,
}

impl Kernel {
    /// Runs `then` where `condition`, a lane mask or a uniform condition, holds.
    pub fn if_then(&mut self, condition: Value, then: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (edge, saved) = if self.own(condition)?.ty == Type::Condition {
            (self.skip_unless(condition), None)
        } else {
            let mask = self.convert(condition, Type::Mask, "the condition of `if_then`")?;
            let skip = self.open_skip(AND, mask);
            (skip.edge, Some(skip.saved))
        };
        let outcome = self.arm(|k| then(k).map(|()| Outcome::default()))?;
        let merged = self.merge(edge, Outcome::default(), outcome);
        saved.into_iter().for_each(|saved| self.restore_lanes(saved));
        self.guard_the_rest(merged.exit);
        Ok(())
    }

    /// Runs `then` where `condition`, a lane mask or a uniform condition, holds, and `otherwise` elsewhere. Returns what
    /// the arm that ran has yielded.
    ///
    /// On a lane mask, a scalar result becomes a vector one, and a condition becomes a mask. On a uniform condition,
    /// the results have the types that `then` gives them.
    pub fn if_else<R: Values>(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Result<R>,
        otherwise: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        const PLACE: &str = "the second arm of `if_else`";
        let is_divergent = self.own(condition)?.ty != Type::Condition;
        let head = self.current_block();
        let (edge, else_lanes) = if is_divergent {
            let mask = self.convert(condition, Type::Mask, "the condition of `if_else`")?;
            let else_lanes = self.mask_not(mask)?;
            (self.narrow(AND, mask), Some(else_lanes))
        } else {
            (self.skip_unless(condition), None)
        };

        let (mut yielded, mut types) = (None, Vec::new());
        let first = self.arm(|k| {
            let values = R::as_ref(yielded.insert(then(k)?));
            types = values.iter().map(|value| value.ty).collect();
            k.yielding(values, is_divergent)
        })?;
        let last_of_then = self.current_block();
        let carried: Vec<_> = first.results.iter().flatten().map(|value| value.ty).collect();

        let (edge, first, then_lanes) = match else_lanes {
            Some(else_lanes) => {
                let undefined = Outcome { results: vec![None; carried.len()], exit: None };
                let first = self.merge(edge, undefined, first);
                let save = self.by_wave([op::S_OR_SAVEEXEC_B32, op::S_OR_SAVEEXEC_B64]);
                let then_lanes = self.define(Type::Mask, save, &[else_lanes.read()]);
                (self.narrow(XOR, then_lanes), first, Some(then_lanes))
            }
            None => {
                let join = self.new_label();
                let over = self.emit_branch(op::S_BRANCH, join, Vec::new());
                self.place(self.edges[edge].to);
                (over, first, None)
            }
        };
        let first_of_else = self.current_block();
        let second = self.arm(|k| {
            let mut values = otherwise(k)?.as_ref().to_vec();
            // Where the first arm yields a mask or a uniform condition, the second may yield either of the two. Both
            // then cross the join as 0 or 1 in a VGPR.
            for (value, &ty) in values.iter_mut().zip(&types).filter(|_| is_divergent) {
                let is_truth = |ty| matches!(ty, Type::Mask | Type::Condition);
                if is_truth(ty) || is_truth(value.ty) {
                    *value = k.convert(*value, if is_truth(ty) { Type::Mask } else { ty }, PLACE)?;
                }
                *value = k.per_lane(*value)?;
            }
            Ok(Outcome {
                results: k.convert_all(&values, &carried, PLACE)?.into_iter().map(Some).collect(),
                exit: None,
            })
        })?;
        let merged = self.merge(edge, first, second);
        if let Some(then_lanes) = then_lanes {
            self.else_arms.push(ElseArm { head, last_of_then, first_of_else, join: self.current_block() });
            self.restore_lanes(then_lanes);
        }
        self.guard_the_rest(merged.exit);

        let mut yielded = yielded.expect("the first arm has run");
        for ((slot, value), ty) in yielded.as_mut().iter_mut().zip(merged.results.into_iter().flatten()).zip(types) {
            *slot = if is_divergent { self.out_of_lanes(value, ty) } else { value };
        }
        Ok(yielded)
    }

    fn yielding(&mut self, values: &[Value], is_divergent: bool) -> Result<Outcome> {
        let carried =
            |&value| if is_divergent { self.per_lane(value) } else { self.convert(value, value.ty, "a result") };
        Ok(Outcome {
            results: values.iter().map(carried).map(|value| value.map(Some)).collect::<Result<_>>()?,
            exit: None,
        })
    }

    /// Builds an arm or a loop's body as a region of its own, and closes the guards that it opens.
    pub(super) fn arm(&mut self, body: impl FnOnce(&mut Self) -> Result<Outcome>) -> Result<Outcome> {
        let (outer_region, outer_guards) = (self.region, std::mem::take(&mut self.guards));
        self.enter_region();
        let mut outcome = body(self)?;
        for Guard { skip, exit } in std::mem::replace(&mut self.guards, outer_guards).into_iter().rev() {
            let left = Outcome { results: vec![None; outcome.results.len()], exit: Some(exit) };
            outcome = self.merge(skip.edge, left, outcome);
            self.restore_lanes(skip.saved);
        }
        self.region = outer_region;
        Ok(outcome)
    }

    fn enter_region(&mut self) {
        self.region = Region(self.regions);
        self.regions += 1;
    }

    /// Starts the block in which `edge` meets the current block. `along` is what comes by that edge, and `from_here`
    /// what comes from the current block. If only one side has left the iteration, the other's lanes count as still
    /// running.
    fn merge(&mut self, edge: usize, along: Outcome, from_here: Outcome) -> Outcome {
        let count = along.results.len();
        let exit_values = along.exit.as_ref().or(from_here.exit.as_ref()).map(|exit| exit.values.len());
        let running = self.loops.last().map(|open| open.running);
        let flatten = |Outcome { mut results, exit }| {
            match (exit, exit_values) {
                (Some(Exit { status, values }), _) => results.extend([status].into_iter().chain(values).map(Some)),
                (None, Some(count)) => results.extend([running].into_iter().chain(vec![None; count])),
                (None, None) => {}
            }
            results
        };
        let mut results = self.join(edge, flatten(along), flatten(from_here));
        let exit =
            results.split_off(count).split_first().map(|(&status, values)| Exit { status, values: values.to_vec() });
        Outcome { results: results.into_iter().map(Some).collect(), exit }
    }

    /// If lanes have left the iteration inside a conditional, they skip what follows it too.
    fn guard_the_rest(&mut self, exit: Option<Exit>) {
        if let Some(exit) = exit {
            let left = self.out_of_lanes(exit.status, Type::Mask);
            self.guard(left, exit);
        }
    }

    /// Makes the lanes of `mask`, which have taken `exit`, skip the rest of the current arm or loop body.
    pub(super) fn guard(&mut self, mask: Value, exit: Exit) {
        let skip = self.open_skip(AND_NOT, mask);
        self.guards.push(Guard { skip, exit });
        self.enter_region();
    }

    fn open_skip(&mut self, opcodes: [Opcode; 2], mask: Value) -> Skip {
        Skip { saved: self.active_lanes(), edge: self.narrow(opcodes, mask) }
    }

    /// Combines EXEC with `mask`, and starts the block of the lanes that are left. Returns the edge of the others.
    fn narrow(&mut self, opcodes: [Opcode; 2], mask: Value) -> usize {
        self.combine_exec(opcodes, mask);
        self.skip(op::S_CBRANCH_EXECZ)
    }

    fn skip_unless(&mut self, condition: Value) -> usize {
        self.load_scc(condition);
        self.skip(op::S_CBRANCH_SCC0)
    }

    fn skip(&mut self, branch: Opcode) -> usize {
        let label = self.new_label();
        let edge = self.emit_branch(branch, label, Vec::new());
        self.fall_through();
        edge
    }

    pub(super) fn restore_lanes(&mut self, saved: Value) {
        self.combine_exec([op::S_OR_B32, op::S_OR_B64], saved);
    }

    pub(super) fn combine_exec(&mut self, opcodes: [Opcode; 2], mask: Value) {
        self.emit(self.by_wave(opcodes), &[Operand::write(self.exec()), Operand::read(self.exec()), mask.read()]);
    }
}
