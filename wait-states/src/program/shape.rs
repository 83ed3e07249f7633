//! How the instructions with one opcode are read. It is worked out when the opcode is first met.

use std::ops::Range;

use gpu_isa::{Bank, Flags, Kind, Opcode, Role, Unit, op};

use super::access::UsesByBank;
use super::immediates::{self, InstRef};
use super::opcodes;
use super::step::{Form, Step};
use crate::function::Error;
use crate::rules::{Class, Clock, RuleSet, Rules, Ticks, Uses};

/// The latency of an instruction for which the table has none, and the most that any is taken to have.
const USUAL_LATENCY: u16 = 8;
const LONGEST_LATENCY: u16 = 63;

/// An operand that may be a register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    /// Its place among the operands, or [`HIDDEN_VCC`].
    pub index: u8,
    pub uses: UsesByBank,
}

pub(super) const HIDDEN_VCC: u8 = u8::MAX;
/// An opcode with more slots than this counts as special.
pub(super) const MOST_PLAIN_SLOTS: usize = 8;

#[derive(Clone, Debug)]
pub(super) struct Shape {
    /// The instruction, before its operands are looked at.
    pub step: Step,
    /// The parts of its form, which are copied here to save a load.
    pub produces: RuleSet,
    pub meets: RuleSet,
    /// Its place in the list of all slots. The reads come first.
    pub slots: Range<u32>,
    /// How many operands an instruction must have.
    pub num_operands: u8,
    /// Whether more than its slots tells what an instruction does: its immediates, or a hidden write of EXEC or M0.
    pub is_special: bool,
    pub is_branch: bool,
}

impl Shape {
    /// The shape of `opcode`. Its form is appended to `forms`, and its slots to `slots`.
    pub fn new(
        opcode: Opcode,
        rules: &Rules,
        forms: &mut Vec<Form>,
        slots: &mut Vec<Slot>,
    ) -> Result<Self, &'static str> {
        let description = rules.isa.describe(opcode).ok_or(Error::UNKNOWN_OPCODE)?;
        let emits_code = !description.has(Flags::META) && description.kind() != Kind::Bundle;
        if description.kind() == Kind::InlineAssembly {
            return Err(Error::INLINE_ASSEMBLY);
        } else if emits_code && description.unit() == Unit::None {
            return Err("it is a pseudo-instruction; lower it first");
        }
        let class = if emits_code { opcodes::classes(description, rules) } else { Class::empty() };
        let rows = if emits_code { description.operands() } else { &[] };
        let base = match class.intersects(Class::SMEM | Class::VMEM) {
            true => {
                [Role::Sbase, Role::Srsrc, Role::Saddr, Role::Vaddr].into_iter().find_map(|it| description.position(it))
            }
            false => None,
        };

        let (first, mut num_reads, mut num_operands, mut possible) = (slots.len(), 0, 0, Uses::empty());
        for is_def in [false, true] {
            num_reads = slots.len() - first;
            let registers = rows
                .iter()
                .enumerate()
                .filter(|(_, row)| opcodes::is_written(description, row) == is_def && !row.class.banks.is_empty());
            for (index, row) in registers {
                let mut uses = opcodes::uses(description, class, row);
                if base == Some(index) {
                    uses.iter_mut().for_each(|uses| *uses |= Uses::BASE);
                }
                let banks = row.class.banks;
                possible |=
                    if banks.contains(Bank::Vgpr) || banks.contains(Bank::Agpr) { uses[0] } else { Uses::empty() };
                possible |=
                    if banks.contains(Bank::Sgpr) || banks.contains(Bank::Vcc) { uses[2] } else { Uses::empty() };
                num_operands = num_operands.max(index as u8 + 1);
                slots.push(Slot { index: index as u8, uses });
            }
            let hidden = if is_def { description.hidden_writes() } else { description.hidden_reads() };
            if emits_code && hidden.contains(Bank::Vcc) {
                let uses = match is_def {
                    true => Uses::SCALAR_WRITE | Uses::HIDDEN_VCC_WRITE,
                    false => Uses::SCALAR_READ | opcodes::mask_use(description),
                };
                possible |= uses;
                slots.push(Slot { index: HIDDEN_VCC, uses: [uses; 3] });
            }
        }

        let writes = |bank| description.hidden_writes().contains(bank);
        let writes_scalar = possible.contains(Uses::SCALAR_WRITE) || writes(Bank::Scc) || writes(Bank::Exec);
        let is_counted = writes_scalar && class.intersects(Class::SALU | Class::VALU);
        let pipeline = opcodes::pipeline(description, class, rules);
        let parts = rules.index.parts(class, possible);
        forms.push(Form {
            description,
            class,
            uses: possible,
            parts,
            ticks: Ticks::of(class).with(Clock::ScalarWrites, is_counted.into()),
            speeds: if class.contains(Class::MATRIX) {
                immediates::speeds(InstRef { description, operands: &[] })
            } else {
                [0; 2]
            },
            pipeline,
            latency: pipeline.map_or(0, |_| description.latency().unwrap_or(USUAL_LATENCY).min(LONGEST_LATENCY) as u8),
            next: 0,
        });
        let step = Step {
            class,
            uses: Uses::empty(),
            form: forms.len() as u32 - 1,
            first_access: 0,
            num_reads: num_reads as u8,
            num_accesses: (slots.len() - first) as u8,
            immediate: 0,
        };
        let is_special = immediates::matter(description, class, rules)
            || (emits_code && (writes(Bank::Exec) || writes(Bank::M0)))
            || description.has(Flags::INDEXED | Flags::INDIRECT)
            || slots.len() - first > MOST_PLAIN_SLOTS
            || opcode == op::DS_NOP;
        let (slots, is_branch) = (first as u32..slots.len() as u32, description.has(Flags::BRANCH));
        Ok(Self { step, produces: parts.produces, meets: parts.meets, slots, num_operands, is_special, is_branch })
    }
}
