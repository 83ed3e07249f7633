//! Hints: which home suits a variable best, given the homes of others.

use super::marks::MarkUsage;
use crate::analysis::analysed::Analysed;
use crate::analysis::layout::Layout;
use crate::collections::table::Table;
use crate::function::Apart;
use crate::ir::ids::Position;
use crate::ir::program::{OpKind, Program, Var};
use gpu_flow::{EntityRef, Inst};

/// After spilling, the variable that a preference means is looked for this many ops back from its instruction.
const LOOK_BACK: usize = 6;

/// A copy disappears if this variable's home is `distance` past that of `other`.
#[derive(Clone, Copy, Debug)]
pub struct CopyHint {
    pub other: Var,
    pub distance: i16,
    pub weight: u32,
}

/// Unit `unit` of this variable should differ from unit `other_unit` of `other`.
#[derive(Clone, Copy, Debug)]
pub struct BankHint {
    pub other: Var,
    pub unit: u8,
    pub other_unit: u8,
    pub apart: Apart,
    pub weight: u32,
}

/// A hint of the caller's about two units, each given by its variable as imported and its offset.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub inst: Inst,
    pub units: [(Var, u8); 2],
    pub apart: Apart,
    pub weight: u32,
}

#[derive(Debug, Default)]
pub struct Affinities {
    pub copy_hints: Table<CopyHint>,
    pub bank_hints: Table<BankHint>,
    /// For each variable, those that it should share a [window](gpu_targets::RegisterGroup::window) with, and
    /// how much it matters.
    pub neighbours: Table<(Var, u32)>,
    /// For each variable, those that it should share no register with.
    pub disjoint: Table<Var>,
    pub marks: MarkUsage,
    disjoint_pairs: Vec<(u32, Var)>,
    copy_hint_pairs: Vec<(u32, CopyHint)>,
    bank_hint_pairs: Vec<(u32, BankHint)>,
}

impl Affinities {
    /// `requests` are about the variables of `input`, or of the program that it was spilled from.
    pub fn compute(&mut self, input: &Analysed, layout: &Layout, requests: &[Request], is_spilled: bool) {
        let program = &input.program;
        self.copy_hint_pairs.clear();
        for block in layout.blocks() {
            let positions = program.positions(block);
            let ops = program.ops[positions.indices()].iter().zip(positions.iter());
            for (_, position) in ops.filter(|(op, _)| matches!(op.kind, OpKind::Copy | OpKind::Move)) {
                let refs = program.refs_at(position);
                let to = refs.iter().find(|r| r.writes != 0);
                let from = refs.iter().find(|r| r.reads != 0 && r.writes == 0);
                let (Some(to), Some(from)) = (to, from) else { continue };
                let weight = layout.loops.frequency(block) * u32::from(to.hi - to.lo).max(u32::from(from.hi - from.lo));
                let distance = i16::from(from.lo) - i16::from(to.lo);
                self.copy_hint_pairs.push((to.var.as_u32(), CopyHint { other: from.var, distance, weight }));
                self.copy_hint_pairs.push((from.var.as_u32(), CopyHint { other: to.var, distance: -distance, weight }));
            }
        }
        self.copy_hints.fill(program.vars.len(), &self.copy_hint_pairs);

        self.bank_hint_pairs.clear();
        gpu_flow::make_room(&mut self.bank_hint_pairs, 2 * requests.len());
        self.disjoint_pairs.clear();
        let mut positions =
            vec![Position::FIRST; if is_spilled && !requests.is_empty() { layout.infos.len() } else { 0 }];
        for (op, position) in
            program.ops.iter().zip(program.all_positions().iter()).filter(|(op, _)| op.kind == OpKind::Plain)
        {
            let Some(known) = positions.get_mut(op.inst.index()) else { break };
            *known = position;
        }
        // The web that a unit belongs to at an instruction, or shortly before it.
        let web = |inst: Inst, (var, unit): (Var, u8)| {
            let position: Position = *positions.get(inst.index())?;
            program
                .refs_in(Position::new(position.index().saturating_sub(LOOK_BACK)).until(position + 1))
                .iter()
                .rev()
                .find_map(|r| {
                    let data = Some(&program.vars[r.var]).filter(|data| data.parent == var.into())?;
                    Some((r.var, unit.checked_sub(data.offset).filter(|&unit| unit < data.width)?))
                })
        };
        for &Request { inst, units, apart, weight } in requests {
            let [Some(a), Some(b)] = units.map(|unit| if is_spilled { web(inst, unit) } else { Some(unit) }) else {
                continue;
            };
            if a.0 == b.0 {
                continue;
            }
            if apart == Apart::Disjoint {
                self.disjoint_pairs.extend([(a.0.as_u32(), b.0), (b.0.as_u32(), a.0)]);
                continue;
            }
            let hint = |(var, unit): (Var, u8), (other, other_unit)| {
                (var.index() as u32, BankHint { other, unit, other_unit, apart, weight })
            };
            self.bank_hint_pairs.extend([hint(a, b), hint(b, a)]);
        }
        self.bank_hints.fill(program.vars.len(), &self.bank_hint_pairs);
        self.disjoint.fill(program.vars.len(), &self.disjoint_pairs);
    }

    /// Whether any hint is about padding.
    pub fn has_padding_hints(&self) -> bool {
        !self.marks.is_empty() || !self.disjoint.items().is_empty()
    }

    /// Each operand position has a window selected, and changing one costs an instruction. So a variable's
    /// neighbours are those that have its position in the ops before and after.
    pub fn find_neighbours(&mut self, program: &Program, layout: &Layout) {
        let (mut pairs, mut latest) = (Vec::with_capacity(2 * program.refs.len()), [None; 4]);
        for block in layout.blocks() {
            let weight = layout.loops.frequency(block);
            for position in program.positions(block).iter() {
                let refs = program.refs_at(position);
                let has_result = refs.first().is_some_and(|r| r.writes != 0);
                for (r, latest) in refs.iter().zip(&mut latest[usize::from(!has_result)..]) {
                    if let Some(other) = latest.replace(r.var).filter(|&other| other != r.var) {
                        pairs.extend([(r.var.as_u32(), (other, weight)), (other.as_u32(), (r.var, weight))]);
                    }
                }
            }
        }
        self.neighbours.fill(program.vars.len(), &pairs);
    }
}
