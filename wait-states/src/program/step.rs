//! A function and its instructions in the terms of the rules.

use gpu_flow::{EntityRef, Graph, Inst};
use gpu_isa::Description;

use super::access::{Access, Scalars};
use super::blocks::Blocks;
use crate::rules::{Class, Parts, RuleSet, Rules, Ticks, Uses};

/// Where an ALU instruction runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Pipeline {
    #[default]
    Valu,
    Trans,
    Salu,
}

/// What many instructions have in common. An opcode has one form, and further ones where its immediates or a special
/// register such as EXEC make a difference to the rules.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Form {
    pub description: Description,
    pub class: Class,
    /// The uses that such an instruction may have.
    pub(super) uses: Uses,
    pub parts: Parts,
    /// How far it moves each clock.
    pub ticks: Ticks,
    /// Its column in a rule's distances, and the same on the fastest stepping.
    pub speeds: [u8; 2],
    /// Its pipeline and its latency in cycles, on a target with `s_delay_alu`.
    pub pipeline: Option<Pipeline>,
    pub latency: u8,
    /// The place of the opcode's next form, or 0.
    pub(super) next: u32,
}

/// An instruction. One that emits no code has no class.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub class: Class,
    /// All the uses of its accesses.
    pub uses: Uses,
    pub(super) form: u32,
    /// Its reads start here, and its writes follow them.
    pub(super) first_access: u32,
    pub(super) num_reads: u8,
    pub(super) num_accesses: u8,
    /// The operand of `s_wait_alu`, `s_nop`, `s_clause` or `s_set_gpr_idx_on`, or the `wait_vdst` of a parameter load.
    pub immediate: u16,
}

impl Step {
    /// For an `s_clause`, how many of the instructions after it are members of the clause.
    #[inline]
    pub fn clause_members(&self) -> u16 {
        (self.immediate & 63) + 1
    }
}

/// A function in the terms of the rules.
#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    pub steps: Vec<Step>,
    pub(super) accesses: Vec<Access>,
    /// The forms of this function and of all earlier ones.
    pub(super) forms: Vec<Form>,
    pub blocks: Blocks,
    /// The edges of `blocks`, once they are [connected](super::Reader::connect).
    pub graph: Graph,
    pub is_kernel: bool,
    /// The classes of all its instructions.
    pub classes: Class,
    /// The rules that have both a producer and a consumer here, or a producer and a drain.
    pub relevant: RuleSet,
    /// Whether an `s_nop` without a number stands for an instruction of which nothing is known.
    pub has_unknown: bool,
    /// Whether a write of MODE may select a bank of VGPRs other than 0.
    pub(super) sets_banks: bool,
}

impl Program {
    #[inline]
    pub fn step(&self, inst: Inst) -> &Step {
        &self.steps[inst.index()]
    }

    #[inline]
    pub fn form(&self, step: &Step) -> &Form {
        &self.forms[step.form as usize]
    }

    #[inline]
    pub fn accesses(&self, step: &Step) -> &[Access] {
        let first = step.first_access as usize;
        &self.accesses[first..first + usize::from(step.num_accesses)]
    }

    /// The reads and the writes of `step`.
    #[inline]
    pub fn reads_and_writes(&self, step: &Step) -> (&[Access], &[Access]) {
        self.accesses(step).split_at(step.num_reads.into())
    }

    /// The scalar registers that `step` reads, and those that it writes.
    #[inline]
    pub fn scalars_used(&self, step: &Step) -> (Scalars, Scalars) {
        let (reads, writes) = self.reads_and_writes(step);
        let all = |accesses: &[Access]| accesses.iter().fold(0, |set, access| set | access.scalars());
        (all(reads), all(writes))
    }

    /// The scalar registers of which `step` makes one of `uses`.
    pub fn scalars(&self, step: &Step, uses: Uses) -> Scalars {
        self.having(step, uses).fold(0, |set, access| set | access.scalars())
    }

    #[inline]
    pub fn having(&self, step: &Step, uses: Uses) -> impl Iterator<Item = Access> + Clone + use<'_> {
        self.accesses(step).iter().copied().filter(move |access| access.uses.intersects(uses))
    }

    /// The VGPRs, or their halves, that `step` changes.
    pub fn changed_vectors(&self, step: &Step) -> impl Iterator<Item = Access> + Clone + use<'_> {
        self.having(step, Uses::VECTOR_WRITE).map(Access::changed)
    }

    /// A register of which `first` makes one of its uses, and `second` one of its own.
    #[inline]
    pub fn shared(&self, first: (&Step, Uses), second: (&Step, Uses)) -> Option<usize> {
        if !first.0.uses.intersects(first.1) || !second.0.uses.intersects(second.1) {
            return None;
        }
        let later = self.having(second.0, second.1);
        self.having(first.0, first.1).find_map(|access| later.clone().find_map(|other| access.shared_with(other)))
    }

    /// Whether any hazard can arise between two of its instructions.
    pub fn may_have_hazards(&self, rules: &Rules) -> bool {
        self.relevant != 0 || rules.marking.is_some() || self.classes.intersects(rules.replayed)
    }

    pub fn may_forward_partly(&self, rules: &Rules) -> bool {
        rules.forwards_partly && self.classes.contains(Class::SALU_WRITES_EXEC)
    }

    /// Whether the banks of VGPRs matter to it, on a target that has them.
    pub fn has_banks(&self) -> bool {
        self.sets_banks
            || self.classes.contains(Class::SWITCHES_BANKS)
            || self.accesses.iter().fold(false, |any, access| any | access.is_past_first_bank())
    }

    /// The place of the form that is like `wanted`, among those of one opcode from `place` on. It is added if it is
    /// new.
    pub(super) fn intern(&mut self, mut place: u32, wanted: Form, rules: &Rules) -> u32 {
        let key = |form: &Form| (form.class, form.uses, form.ticks, form.speeds);
        while key(&self.forms[place as usize]) != key(&wanted) {
            if self.forms[place as usize].next == 0 {
                self.forms[place as usize].next = self.forms.len() as u32;
                self.forms.push(Form { parts: rules.index.parts(wanted.class, wanted.uses), next: 0, ..wanted });
            }
            place = self.forms[place as usize].next;
        }
        place
    }
}
