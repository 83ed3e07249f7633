//! Makes debug values follow their virtual registers.
//!
//! Each block is replayed with a record of which value each register holds. A debug value gets the
//! register that holds its value at that point, or `$noreg`. Where the value is then moved, reloaded or
//! recomputed, the debug value is repeated with the new register.

use super::facts::Facts;
use crate::mir::{Function, Instruction, Operand, OperandFlags, OperandKind, PhysReg, SubReg, VirtReg};
use gpu_amdgpu::allocation::placed;
use gpu_flow::{ControlFlow, Inst};
use gpu_isa::Kind;
use gpu_regalloc::files::Run;
use gpu_regalloc::output::{Edit, Place, Point};
use gpu_regalloc::{Allocation, Reg};
use std::collections::HashMap;

/// One register of a virtual register.
type Unit = (VirtReg, u8);

#[derive(Default)]
struct Contents {
    places: HashMap<Unit, Place>,
    /// For each register, what each of its halves holds.
    holders: HashMap<Reg, [Option<Unit>; 2]>,
}

/// A `DBG_VALUE` of a virtual register.
struct Binding<'a> {
    variable: &'a str,
    inst: Inst,
    part: Option<SubReg>,
    shown_at: Option<PhysReg>,
}

/// The debug values of a block so far.
#[derive(Default)]
struct Bindings<'a> {
    /// Those since each register was last written.
    of: HashMap<VirtReg, Vec<Binding<'a>>>,
    /// For each variable, the one that is in force.
    latest: HashMap<&'a str, Inst>,
}

impl<'a> Bindings<'a> {
    fn in_force(&mut self, register: VirtReg) -> &mut [Binding<'a>] {
        let Some(list) = self.of.get_mut(&register) else { return &mut [] };
        list.retain(|binding| self.latest[binding.variable] == binding.inst);
        list
    }
}

/// Rewrites the debug values of `function`, whose other instructions are still virtual. Returns those to
/// insert, after the allocation's edits at the same point.
pub fn follow(facts: &Facts, function: &mut Function, allocation: &Allocation) -> Vec<(Point, Instruction)> {
    let (mut edits, mut notes) = (allocation.edits.iter().peekable(), allocation.whereabouts.iter().peekable());
    let (mut repeated, mut arrived) = (Vec::new(), Vec::new());
    for block in function.blocks() {
        let insts = function.block_insts(block);
        let (mut contents, mut bindings) = (Contents::default(), Bindings::default());
        for before in insts.iter().chain([insts.end]) {
            let point = Point { block, before };
            while let Some((_, edit)) = edits.next_if(|edit| edit.0 == point) {
                written(edit).for_each(|reg| _ = contents.holders.remove(&reg));
            }
            while let Some(note) = notes.next_if(|note| note.point == point) {
                let register = VirtReg::from_u32(note.value.as_u32());
                // A write ends a location, even if the same value comes back to that register.
                for binding in bindings.in_force(register) {
                    binding.shown_at.take_if(|at| contents.find(facts, function, register, binding.part) != Some(*at));
                }
                contents.write((register, note.first), note.len, note.place, false);
                arrived.push(register);
            }
            for register in arrived.drain(..) {
                for binding in bindings.in_force(register) {
                    let now = contents.find(facts, function, register, binding.part);
                    if let Some(place) = now.filter(|_| now != binding.shown_at) {
                        let (copy, operands) = function.duplicate(binding.inst);
                        operands[0] = Operand::read(place);
                        repeated.push((point, copy));
                    }
                    binding.shown_at = now;
                }
            }
            if before == insts.end {
                break;
            }
            if facts.description(before).kind() == Kind::Debug {
                rewrite(facts, function, before, &contents, &mut bindings);
            } else {
                contents.run(facts, function, before, allocation, &mut bindings);
            }
        }
    }
    repeated
}

fn rewrite<'a>(
    facts: &Facts,
    function: &mut Function<'a>,
    inst: Inst,
    contents: &Contents,
    bindings: &mut Bindings<'a>,
) {
    let variable = function
        .operands(inst)
        .iter()
        .find_map(|operand| if let OperandKind::Text(span) = operand.kind { Some(function.text(span)) } else { None });
    bindings.latest.extend(variable.map(|variable| (variable, inst)));
    for index in 0..function.operands(inst).len() {
        let OperandKind::Virtual(register, part) = function.operands(inst)[index].kind else { continue };
        let shown_at = contents.find(facts, function, register, part);
        let operand = &mut function.operands_mut(inst)[index];
        (operand.kind, operand.flags) =
            (OperandKind::Physical(shown_at.unwrap_or(PhysReg::NO_REG)), operand.flags & OperandFlags::DEBUG);
        if let Some(variable) = variable.filter(|_| index == 0) {
            bindings.of.entry(register).or_default().push(Binding { variable, inst, part, shown_at });
        }
    }
}

impl Contents {
    fn write(&mut self, (register, first): Unit, len: u8, place: Place, is_piece: bool) {
        for offset in 0..len {
            let (unit, reg) = ((register, first + offset), place.reg.plus(offset.into()));
            self.places.insert(unit, Place { reg, ..place });
            let halves = self.holders.entry(reg).or_default();
            if is_piece { halves[usize::from(place.byte != 0)] = Some(unit) } else { *halves = [Some(unit); 2] }
        }
    }

    fn run(
        &mut self,
        facts: &Facts,
        function: &Function,
        inst: Inst,
        allocation: &Allocation,
        bindings: &mut Bindings,
    ) {
        if let Some(clobbers) = facts.clobbers(inst) {
            self.holders.retain(|&reg, _| !clobbers.contains(reg));
        }
        // A copy that was removed has left its value in place all the same.
        let is_gone = allocation.removed.binary_search(&inst).is_ok() && facts.description(inst).kind() != Kind::Copy;
        let shown = function.operands(inst).iter().filter(|operand| Facts::is_shown(operand));
        for (operand, &place) in shown.zip(allocation.places(inst)).filter(|(operand, _)| operand.is_def()) {
            match operand.kind {
                OperandKind::Virtual(register, part) => {
                    bindings.of.remove(&register);
                    if let Some(shape) = facts.shape(function, register).filter(|_| !is_gone) {
                        let named = placed(shape, part, place);
                        self.write(
                            (register, part.map_or(0, |part| part.first_half / 2)),
                            named.count,
                            place,
                            part.is_none() && named.half.is_some(),
                        );
                    }
                }
                OperandKind::Physical(register) => Run { first: place.reg, len: register.count.into() }
                    .iter()
                    .for_each(|reg| _ = self.holders.remove(&reg)),
                _ => {}
            }
        }
    }

    /// The register that holds `part` of `register`, if one does and has a name.
    fn find(&self, facts: &Facts, function: &Function, register: VirtReg, part: Option<SubReg>) -> Option<PhysReg> {
        let first = part.map_or(0, |part| part.first_half / 2);
        let place = *self.places.get(&(register, first))?;
        let named = placed(facts.shape(function, register)?, part, place);
        let holds = |offset: u8| {
            self.holders
                .get(&place.reg.plus(offset.into()))
                .is_some_and(|halves| halves[usize::from(place.byte != 0)] == Some((register, first + offset)))
        };
        let align =
            if named.bank == crate::mir::Bank::Sgpr { u16::from(named.count).next_power_of_two().min(4) } else { 1 };
        ((0..named.count).all(holds) && named.first.is_multiple_of(align)).then_some(named)
    }
}

fn written(edit: &Edit) -> impl Iterator<Item = Reg> {
    let one = |first: Reg| Run { first, len: 1 };
    let runs = match *edit {
        Edit::Move { to, from } => [Some(Run { first: to, ..from }), None],
        Edit::Swap(a, b) => [Some(one(a)), Some(one(b))],
        Edit::Load { to, .. } | Edit::Recompute { to, .. } | Edit::Undefined(to) => [Some(to), None],
        Edit::Store { .. } => [None, None],
    };
    runs.into_iter().flatten().flat_map(Run::iter)
}
