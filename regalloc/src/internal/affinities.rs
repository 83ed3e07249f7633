//! What a variable would like its home to be, given the homes of others.

use super::analysed::Analysed;
use super::layout::Layout;
use super::program::{OpKind, Var};
use super::table::Table;
use crate::function::Apart;
use gpu_flow::EntityRef;

/// A copy disappears if this variable's home is `distance` past that of `other`.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub other: Var,
    pub distance: i16,
    pub weight: u32,
}

/// Unit `unit` of this variable should differ from unit `other_unit` of `other`.
#[derive(Clone, Copy, Debug)]
pub struct Wish {
    pub other: Var,
    pub unit: u8,
    pub other_unit: u8,
    pub apart: Apart,
    pub weight: u32,
}

/// A wish of the caller's about two units, each given by its variable as imported and its offset.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub units: [(Var, u8); 2],
    pub apart: Apart,
    pub weight: u32,
}

#[derive(Debug, Default)]
pub struct Affinities {
    pub links: Table<Link>,
    pub wishes: Table<Wish>,
    link_pairs: Vec<(u32, Link)>,
    wish_pairs: Vec<(u32, Wish)>,
}

impl Affinities {
    /// `requests` must be about the variables of `input`.
    pub fn compute(&mut self, input: &Analysed, layout: &Layout, requests: &[Request]) {
        let program = &input.program;
        self.link_pairs.clear();
        for &block in &layout.order {
            for position in program.positions(block).filter(|&position| program.op(position).kind == OpKind::Copy) {
                let refs = program.refs_at(position);
                let to = refs.iter().find(|r| r.writes != 0);
                let from = refs.iter().find(|r| r.reads != 0 && r.writes == 0);
                let (Some(to), Some(from)) = (to, from) else { continue };
                let weight = layout.loops.frequency(block) * u32::from(to.hi - to.lo).max(u32::from(from.hi - from.lo));
                let distance = i16::from(from.lo) - i16::from(to.lo);
                self.link_pairs.push((to.var.as_u32(), Link { other: from.var, distance, weight }));
                self.link_pairs.push((from.var.as_u32(), Link { other: to.var, distance: -distance, weight }));
            }
        }
        self.links.fill(program.vars.len(), &self.link_pairs);

        self.wish_pairs.clear();
        for &Request { units: [a, b], apart, weight } in
            requests.iter().filter(|request| request.units[0].0 != request.units[1].0)
        {
            let wish = |(var, unit): (Var, u8), (other, other_unit)| {
                (var.index() as u32, Wish { other, unit, other_unit, apart, weight })
            };
            self.wish_pairs.extend([wish(a, b), wish(b, a)]);
        }
        self.wishes.fill(program.vars.len(), &self.wish_pairs);
    }
}
