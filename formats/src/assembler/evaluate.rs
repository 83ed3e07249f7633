//! The value of an expression: a number, or an address that the linker will know.

use gpu_amdgpu::object::{Descriptor, RelocationKind};
use gpu_targets::amd::Subtarget;
use smallvec::SmallVec;

use super::error::Problem;
use super::symbols::{State, Symbols};
use super::terms::{Binary, Function, SymbolId, Term, Unary, Value};

/// Why an expression has no value.
pub(super) enum Failure {
    /// It needs this symbol, which may yet be defined.
    Undefined(SymbolId),
    Wrong(Problem),
}

impl<T: Into<Problem>> From<T> for Failure {
    fn from(problem: T) -> Self {
        Self::Wrong(problem.into())
    }
}

const NEEDS_NUMBERS: &str = "only a number, or the distance between two labels of one section, can be used so";

impl Symbols {
    /// The value of `terms` by what is defined so far. Once the text has [ended](Self::end), a symbol that is not defined
    /// is left to the linker.
    pub fn evaluate(&mut self, terms: &[Term], amd: &Subtarget) -> Result<Value, Failure> {
        if let [Term::Number(number)] = *terms {
            return Ok(Value::number(number));
        }
        for term in terms {
            if let Term::Symbol(symbol, _) = *term {
                self.settle(symbol, amd)?;
            }
        }
        Ok(self.compute(terms, amd)?)
    }

    /// The number that `name` stands for by now, if it does so without any label.
    pub fn constant(&mut self, name: &str, amd: &Subtarget) -> Result<Option<i64>, Problem> {
        let Some(&symbol) = self.by_name.get(name) else { return Ok(self.predefined(name)) };
        self.settle_if_ready(symbol, amd)?;
        let State::Value(value) = self[symbol].state else { return Ok(None) };
        Ok(value.as_number().filter(|_| !value.is_from_labels))
    }

    /// Settles `symbol`, unless it needs one that is not defined yet.
    pub fn settle_if_ready(&mut self, symbol: SymbolId, amd: &Subtarget) -> Result<(), Problem> {
        match self.settle(symbol, amd) {
            Err(Failure::Wrong(problem)) => Err(problem),
            Ok(()) | Err(Failure::Undefined(_)) => Ok(()),
        }
    }

    /// Turns the formula of `root`, and each that it needs, into a value. Chains of formulas are as long as chains of
    /// calls in a program, so this keeps its own stack.
    pub fn settle(&mut self, root: SymbolId, amd: &Subtarget) -> Result<(), Failure> {
        let mut path: Vec<(SymbolId, usize)> = Vec::new();
        let mut next = Some(root);
        loop {
            if let Some(symbol) = next.take() {
                if let Some(missing) = self.awaited_by(symbol) {
                    // Remembering it keeps each further use of these formulas from walking them again.
                    for (waiting, _) in path {
                        (self[waiting].awaits, self[waiting].is_being_settled) = (Some(missing), false);
                    }
                    return Err(Failure::Undefined(missing));
                }
                if matches!(self[symbol].state, State::Formula(_)) {
                    if std::mem::replace(&mut self[symbol].is_being_settled, true) {
                        return Err(format!("{} is defined by means of itself", self.describe(symbol)).into());
                    }
                    path.push((symbol, 0));
                }
            }
            let Some((symbol, position)) = path.last_mut() else { return Ok(()) };
            let State::Formula(terms) = &self[*symbol].state else { unreachable!("the path holds only formulas") };
            match terms.get(*position) {
                Some(term) => {
                    next = if let Term::Symbol(needed, _) = *term { Some(needed) } else { None };
                    *position += 1;
                }
                None => {
                    let value = self.compute(terms, amd)?;
                    self.set_value(*symbol, value);
                    path.pop();
                }
            }
        }
    }

    /// The symbol whose definition `symbol` is known to wait for.
    fn awaited_by(&self, symbol: SymbolId) -> Option<SymbolId> {
        let is_missing = |&symbol: &SymbolId| !self.has_ended() && matches!(self[symbol].state, State::Undefined);
        Some(symbol).filter(is_missing).or(self[symbol].awaits.filter(is_missing))
    }

    /// The value of `terms`, whose symbols are settled.
    fn compute(&self, terms: &[Term], amd: &Subtarget) -> Result<Value, Problem> {
        let mut stack = SmallVec::<[Value; 4]>::new();
        for &term in terms {
            let count = match term {
                Term::Number(_) | Term::Symbol(..) => 0,
                Term::Unary(_) => 1,
                Term::Binary(_) => 2,
                Term::Call(_, count) => count as usize,
            };
            let operands = &stack[stack.len() - count..];
            let mut value = match term {
                Term::Number(number) => Value::number(number),
                Term::Symbol(symbol, specifier) => self.reference(symbol, specifier),
                Term::Unary(Unary::Negate) => negated(operands[0])?,
                Term::Binary(Binary::Add) => self.sum(operands[0], operands[1])?,
                Term::Binary(Binary::Subtract) => self.sum(operands[0], negated(operands[1])?)?,
                _ => {
                    let numbers: Option<SmallVec<[i64; 8]>> = operands.iter().map(Value::as_number).collect();
                    Value::number(apply(term, &numbers.ok_or_else(|| self.not_numbers(operands))?, amd)?)
                }
            };
            value.is_from_labels |= operands.iter().any(|operand| operand.is_from_labels);
            stack.truncate(stack.len() - count);
            stack.push(value);
        }
        Ok(stack[0])
    }

    fn reference(&self, symbol: SymbolId, specifier: Option<RelocationKind>) -> Value {
        match self[symbol].state {
            State::Value(value) if specifier.is_none() => value,
            _ => Value { plus: Some(symbol), specifier, is_from_labels: true, ..Value::default() },
        }
    }

    fn sum(&self, left: Value, right: Value) -> Result<Value, Problem> {
        let specifier = left.specifier.or(right.specifier);
        let mut constant = left.constant.wrapping_add(right.constant);
        let (mut added, mut subtracted) = ([left.plus, right.plus], [left.minus, right.minus]);
        for plus in added.iter_mut().filter(|_| specifier.is_none()) {
            for minus in &mut subtracted {
                if let Some(distance) = plus.zip(*minus).and_then(|(to, from)| self.distance(from, to)) {
                    (constant, *plus, *minus) = (constant.wrapping_add(distance), None, None);
                }
            }
        }
        if [added, subtracted].iter().any(|pair| pair.iter().all(Option::is_some)) {
            return Err(self.not_numbers(&[left, right]));
        }
        let (plus, minus) = (added[0].or(added[1]), subtracted[0].or(subtracted[1]));
        Ok(Value { constant, plus, minus, specifier, is_from_labels: false })
    }

    fn distance(&self, from: SymbolId, to: SymbolId) -> Option<i64> {
        let (from, to) = (self[from].place()?, self[to].place()?);
        (from.section == to.section).then(|| to.offset.wrapping_sub(from.offset) as i64)
    }

    /// Why some of `values` are not numbers.
    pub fn not_numbers(&self, values: &[Value]) -> Problem {
        let mut symbols = values.iter().flat_map(|value| [value.plus, value.minus]).flatten();
        match symbols.find(|&symbol| matches!(self[symbol].state, State::Undefined)) {
            Some(symbol) => format!("{} is not defined", self.describe(symbol)).into(),
            None => NEEDS_NUMBERS.into(),
        }
    }
}

fn negated(value: Value) -> Result<Value, Problem> {
    if value.specifier.is_some() {
        return Err("a relocation cannot be subtracted".into());
    }
    Ok(Value { constant: value.constant.wrapping_neg(), plus: value.minus, minus: value.plus, ..value })
}

fn apply(term: Term, numbers: &[i64], amd: &Subtarget) -> Result<i64, Problem> {
    let count = |number: i64| u16::try_from(number).map_err(|_| format!("{number} is not a count of registers"));
    Ok(match (term, numbers) {
        (Term::Unary(sign), &[number]) => sign.apply(number),
        (Term::Binary(operator), &[left, right]) => operator.apply(left, right)?,
        (Term::Call(function, _), _) if let Some(result) = function.apply(numbers)? => result,
        (Term::Call(Function::PrefetchSize, _), &[bytes]) => {
            Descriptor::prefetch_size(amd, bytes.try_into().map_err(|_| format!("{bytes} is not a size"))?).into()
        }
        (Term::Call(Function::ExtraSgprs, _), &[vcc, flat_scratch, xnack]) => {
            Descriptor::extra_sgprs(amd, vcc != 0, flat_scratch != 0, xnack != 0).into()
        }
        (Term::Call(Function::TotalVgprs, _), &[agprs, vgprs]) => {
            Descriptor::total_vgprs(amd, count(vgprs)?, count(agprs)?).into()
        }
        (Term::Call(Function::Occupancy, _), &[most, granule, file, generation, initial, sgprs, vgprs]) => {
            let allotted =
                count(vgprs)?.checked_next_multiple_of(count(granule)?).ok_or("`occupancy` has no result here")?;
            let by_vgprs = file.checked_div(allotted.into()).map_or(initial, |waves| waves.max(1).min(most));
            initial.min(by_vgprs).min(if sgprs == 0 { initial } else { waves_by_sgprs(generation, sgprs, most) })
        }
        _ => unreachable!("the parser counts operands, and sums are computed elsewhere"),
    })
}

/// The limit that LLVM's `occupancy` takes from SGPRs. `generation` is LLVM's number, in which gfx10 is 9.
fn waves_by_sgprs(generation: i64, sgprs: i64, most: i64) -> i64 {
    match (generation, sgprs) {
        (9.., _) => most,
        (_, ..=80) => 10,
        (_, ..=88) => 9,
        (_, ..=100) => 8,
        _ => 7,
    }
}
