//! The earlier function with its constants grouped by what they write, since the text of a
//! recomputation does not say which of several equal ones it repeats.

use crate::mir::regalloc::{Facts, View, reg};
use crate::mir::{self, Bank, OperandKind};
use gpu_amdgpu::Code;
use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_isa::{Opcode, op};
use gpu_regalloc::files::Run;
use gpu_regalloc::function::{Class, Constraint, Function, InstInfo, Operand, Role, Shape, Subject, Value, ValueInfo};
use gpu_regalloc::{Files, RegSet};
use hashbrown::HashMap;

/// What a constant move writes: its opcode, its source, and how many registers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key(Opcode, i64, u16);

/// The constant that `inst` would write to `len` registers, if it is shaped like a constant move.
fn key(function: &mir::Function, inst: Inst, len: u16) -> Option<Key> {
    let [to, from, rest @ ..] = function.operands(inst) else { return None };
    let source = from.as_constant()?;
    let is_plain =
        to.is_def() && rest.iter().all(|mark| mark.is_implicit() && !mark.is_def() && !Facts::is_shown(mark));
    let bank = if let OperandKind::Physical(register) = to.kind { Some(register.bank) } else { None };
    let opcode = match (Code::opcode(function, inst)?, bank) {
        (op::V_MOV_B32_e64, None | Some(Bank::Vgpr)) | (op::V_ACCVGPR_WRITE_B32_e64, None | Some(Bank::Agpr)) => {
            op::V_MOV_B32_e32
        }
        (op::V_MOV_B32_e32, Some(bank)) if bank != Bank::Vgpr => return None,
        (opcode, _) => opcode,
    };
    is_plain.then_some(Key(opcode, source, len))
}

pub(super) struct WithConstants<'a, 'old> {
    pub view: &'a View<'a, 'old>,
    /// The constants of each key, in order, leaving out those that may go to the same registers as an earlier one.
    kinds: HashMap<Key, Vec<(Inst, Placement)>>,
    /// For each constant, the first of its key.
    firsts: HashMap<Inst, Inst>,
}

/// Where a constant may be written: a class, and a position modulo an alignment.
#[derive(Clone, Copy, PartialEq)]
struct Placement(Class, u16, u16);

impl<'a, 'old> WithConstants<'a, 'old> {
    pub fn new(view: &'a View<'a, 'old>, before: &'a mir::Function, files: &Files) -> Self {
        let mut this = Self { view, kinds: HashMap::new(), firsts: HashMap::new() };
        let constants = (0..view.num_insts()).map(Inst::new).filter(|&inst| view.info(inst).role == Role::Constant);
        constants.for_each(|inst| this.add(before, inst, true));
        // A move of the same constant to a fixed register looks just like a recomputation afterwards.
        for inst in (0..view.num_insts()).map(Inst::new) {
            let [mir::Operand { kind: OperandKind::Physical(to), .. }, ..] = before.operands(inst) else { continue };
            let is_free = |first| Run { first, len: to.count.into() }.iter().all(|reg| files.is_allocatable(reg));
            if to.half.is_none() && reg(*to).is_some_and(is_free) && !before.instruction(inst).in_bundle() {
                this.add(before, inst, false);
            }
        }
        this
    }

    fn add(&mut self, before: &'a mir::Function, inst: Inst, may_be_first: bool) {
        let Some(result) = self.view.operands(inst).next() else { return };
        let key = key(before, inst, result.len.into());
        let Some(key) = key.filter(|key| may_be_first || self.kinds.contains_key(key)) else { return };
        let placement = match result.subject {
            Subject::Fixed(reg) => {
                Placement(Class::File(reg.file), reg.index, u16::from(result.len).next_power_of_two())
            }
            Subject::Value { value, first } => {
                let info = self.view.value(value);
                let (Shape::Registers { align, .. } | Shape::Piece { align, .. }) = info.shape;
                let class = match result.constraint {
                    Constraint::OfValue => info.class,
                    Constraint::Class(class) => class,
                    Constraint::Form => Class::Group(info.class.file()),
                };
                Placement(class, first.into(), align.min(result.len.next_power_of_two()).into())
            }
        };
        let (placement, kind) =
            (Placement(placement.0, placement.1 % placement.2, placement.2), self.kinds.entry(key).or_default());
        if kind.iter().all(|known| known.1 != placement) {
            kind.push((inst, placement));
        }
        self.firsts.insert(inst, kind[0].0);
    }

    /// The constant that `inst` of `after` repeats into `to`; one that may go there, if there is a choice.
    pub fn repeated(&self, after: &mir::Function, inst: Inst, to: Run) -> Option<Inst> {
        let kind = self.kinds.get(&key(after, inst, to.len)?)?;
        let fits = |&&(_, Placement(class, position, align)): &&(Inst, Placement)| {
            to.first.index % align == position
                && match class {
                    Class::File(file) => file == to.first.file,
                    Class::Group(_) => true,
                    Class::Range { file, start, end } => {
                        file == to.first.file && start <= to.first.index && to.first.index + to.len <= end
                    }
                }
        };
        kind.iter().find(fits).or(kind.first()).map(|constant| constant.0)
    }

    /// Whether `inst` is a constant that the later text can repeat.
    pub fn is_constant(&self, inst: Inst) -> bool {
        self.firsts.contains_key(&inst)
    }
}

impl ControlFlow for WithConstants<'_, '_> {
    gpu_flow::forward_control_flow!(view);
}

impl Function for WithConstants<'_, '_> {
    fn num_values(&self) -> usize {
        self.view.num_values()
    }

    fn value(&self, value: Value) -> ValueInfo {
        self.view.value(value)
    }

    #[inline]
    fn operands(&self, inst: Inst) -> impl Iterator<Item = Operand> {
        self.view.operands(inst)
    }

    #[inline]
    fn info(&self, inst: Inst) -> InstInfo {
        let info = self.view.info(inst);
        if info.role == Role::Plain && self.is_constant(inst) {
            InstInfo { role: Role::Constant, ..info }
        } else {
            info
        }
    }

    fn clobbers(&self, inst: Inst) -> Option<&RegSet> {
        self.view.clobbers(inst)
    }

    fn writes_inactive_lanes(&self, inst: Inst) -> bool {
        self.view.writes_inactive_lanes(inst)
    }

    fn parks_at(&self, block: Block) -> Option<Block> {
        self.view.parks_at(block)
    }

    fn allows_whole_wave_edits(&self) -> bool {
        self.view.allows_whole_wave_edits()
    }

    fn first_equal_constant(&self, inst: Inst) -> Inst {
        self.firsts.get(&inst).copied().unwrap_or(inst)
    }
}
