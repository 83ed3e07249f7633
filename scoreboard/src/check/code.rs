//! The checker's copy of a function, and the rules that need no analysis.

use std::ops::Range;

use gpu_flow::{EntityRef, Inst};
use gpu_targets::waits::Scoreboard;

use super::{Doubt, Fault, Finding};
use crate::{
    Access, Distance, Error, Execution, InstInfo, MAX_REGISTERS, MarkedFunction, Marks, Operand, Pipes, Reach,
    TokenMark, Tokens, Traits, Until,
};

/// An instruction with its marks.
pub(super) struct Instruction {
    pub info: InstInfo,
    pub marks: Marks,
    pub awaited: Option<(Tokens, Until)>,
    operands: Range<usize>,
}

impl Instruction {
    pub fn has(&self, traits: Traits) -> bool {
        self.info.traits.intersects(traits)
    }

    pub fn is_product(&self) -> bool {
        matches!(self.info.execution, Execution::Product(_))
    }

    pub fn drains(&self) -> bool {
        self.marks.distance == Some(Distance::DRAIN)
    }
}

/// The instructions of a function.
pub(super) struct Code {
    pub scoreboard: &'static Scoreboard,
    pub insts: Vec<Instruction>,
    operands: Vec<Operand>,
}

impl Code {
    pub fn of(function: &impl MarkedFunction, scoreboard: &'static Scoreboard) -> Result<Self, Error> {
        let (mut insts, mut operands) = (Vec::with_capacity(function.num_insts()), Vec::<Operand>::new());
        let registers = function.num_registers().min(MAX_REGISTERS);
        for inst in (0..function.num_insts()).map(Inst::new) {
            let start = operands.len();
            let info = function.describe(inst, |operand| operands.push(operand));
            let limit = |operand: &Operand| if operand.reach == Reach::Known { registers } else { MAX_REGISTERS };
            if operands[start..].iter().any(|operand| operand.first.saturating_add(operand.len) > limit(operand)) {
                return Err(Error::NoSuchRegister(inst));
            }
            if let Execution::Product(product) = info.execution {
                let (first, len) = (u16::from(product.factor), u16::from(scoreboard.errata.least_factor_registers));
                operands.push(Operand::registers(Access::Read, first..first + len));
            }
            let (marks, awaited) = (function.marks(inst), function.awaited(inst));
            insts.push(Instruction { info, marks, awaited, operands: start..operands.len() });
        }
        Ok(Self { scoreboard, insts, operands })
    }

    pub fn operands(&self, index: usize) -> &[Operand] {
        &self.operands[self.insts[index].operands.clone()]
    }

    /// The instruction at `index`, and those up to `end` that `{Atomic}` chains to it.
    pub fn chain(&self, index: usize, end: usize) -> Range<usize> {
        let continues =
            |&at: &usize| self.insts[at].is_product() && self.insts[at].marks.atomic && self.insts[at + 1].is_product();
        index..index + 1 + (index..end - 1).take_while(continues).count()
    }

    /// What is wrong with the instruction at `index` of `chain`, whatever has run before.
    pub fn local_faults(&self, index: usize, chain: &Range<usize>, findings: &mut Vec<Finding>) {
        let (inst, errata) = (&self.insts[index], &self.scoreboard.errata);
        let finding = |fault, doubt| Finding { inst: Inst::new(index), fault, cause: None, cure: None, doubt };
        let untracked = [
            (Traits::CONTROL_REGISTER, "an instruction that names a control register", None),
            (Traits::CALL, "a call", None),
            (Traits::WRITES_ADDRESS, "a write of a0", Some(Doubt::AddressWrite)),
        ];
        let undrained = untracked.into_iter().find(|&(traits, ..)| inst.has(traits) && !inst.drains());
        findings.extend(undrained.map(|(_, place, doubt)| finding(Fault::MissingDrain(place), doubt)));

        let mut report = |fault| findings.push(finding(fault, None));
        if let Some(reason) = self.bad_mark(inst, index + 1 == chain.end) {
            report(Fault::BadMark(reason));
        }
        if inst.has(Traits::ENDS_THREAD) {
            if errata.drain_before_end && !inst.drains() {
                report(Fault::Erratum("the message that ends the thread needs `A@1` (Wa_14013672992)"));
            }
            if errata.instruction_after_end
                && self.insts[index + 1..].iter().all(|it| it.info.execution == Execution::Nothing)
            {
                report(Fault::Erratum("a `nop` must follow the message that ends the thread (Wa_16013338947)"));
            }
        }
    }

    fn bad_mark(&self, inst: &Instruction, ends_chain: bool) -> Option<&'static str> {
        let Instruction { info, marks, .. } = inst;
        let is_out_of_order = matches!(info.execution, Execution::Math | Execution::Message(_) | Execution::Product(_));
        let needs_token = is_out_of_order && ends_chain && !inst.has(Traits::ENDS_THREAD);
        let sets_token = matches!(marks.token, Some(TokenMark::Set(_)));
        let named = marks.token.map(|(TokenMark::Set(token) | TokenMark::Wait(token, _))| token);
        let mut named = named.into_iter().chain(inst.awaited.into_iter().flat_map(|(tokens, _)| tokens.iter()));
        Some(match marks.distance {
            _ if named.any(|token| token >= self.scoreboard.tokens) => "there is no such token",
            Some(Distance { count, .. }) if !(1..=self.scoreboard.max_distance).contains(&count) => {
                "this distance cannot be encoded"
            }
            _ if needs_token && !sets_token => "this instruction finishes out of order, and must set a token",
            _ if sets_token && !is_out_of_order => "only an instruction that finishes out of order can set a token",
            _ if !info.execution.can_carry(*marks) => "this distance and this token cannot be encoded together",
            _ if marks.atomic && inst.is_product() && ends_chain => "another `dpas` must follow one that is `{Atomic}`",
            Some(Distance { pipes: Pipes::Implied, .. }) if matches!(info.execution, Execution::Message(_)) => {
                "a message has no pipe of its own, so its distance needs a letter"
            }
            _ => return None,
        })
    }
}
