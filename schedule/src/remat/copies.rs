//! Puts the copies before the uses, and removes the originals that nothing reads any more.

use gpu_flow::EntityRef;
use smallvec::SmallVec;

use super::cut::Decision;
use super::hot_points::HotPoints;
use super::recipes::{Recipes, takes_copies};
use crate::function::{Role, Value};
use crate::program::{Node, Program, Ref};

/// The latest incarnation of a value: itself or a copy.
#[derive(Clone, Copy)]
struct Latest {
    value: Value,
    /// The position of the last node that touched it.
    position: u32,
}

struct Inserter<'a> {
    /// The program before this round. Copies are made from its nodes, since those of the new one may read other copies.
    old: &'a Program,
    new: Program,
    recipes: &'a Recipes,
    points: &'a HotPoints,
    decisions: &'a [Decision],
    latest: Vec<Option<Latest>>,
    position: u32,
    /// The position at which the block began, or the mask last changed. No copy serves a use beyond that.
    mask_start: u32,
    order: Vec<Node>,
}

pub fn insert(old: &Program, recipes: &Recipes, points: &HotPoints, decisions: &[Decision]) -> Program {
    let (new, latest) = (old.clone(), vec![None; old.values.len()]);
    let mut inserter =
        Inserter { old, new, recipes, points, decisions, latest, position: 0, mask_start: 0, order: Vec::new() };
    for (block, nodes) in old.blocks.iter().enumerate() {
        inserter.mask_start = inserter.position;
        for &node in nodes {
            inserter.visit(node);
            inserter.position += 1;
        }
        let order = std::mem::take(&mut inserter.order);
        inserter.new.is_changed[block] |= order != *nodes;
        inserter.new.blocks[block] = order;
    }
    let mut program = inserter.new;
    remove_unread(&mut program, decisions);
    program
}

impl Inserter<'_> {
    fn visit(&mut self, node: Node) {
        let old = self.old;
        let reads_copy = |r: &Ref| r.reads && self.decisions[old.value_of(r.atom).index()].is_rematerialised;
        match old.role(node) {
            Role::KeepAlive if old.refs(node).iter().any(reads_copy) => return,
            Role::ChangesMask => self.mask_start = self.position,
            _ => {}
        }
        for (index, r) in old.refs(node).iter().enumerate() {
            let value = old.value_of(r.atom);
            if r.writes && self.decisions[value.index()].is_expanded {
                self.latest[value.index()] = Some(Latest { value, position: self.position });
            } else if reads_copy(r) && takes_copies(old, node) {
                let copy = self.obtain(value);
                self.new.refs_mut(node)[index].atom = self.new.counterpart(r.atom, copy);
                self.new.nodes[node].reads_part_of_copy |= self.reads_some_parts(node, value);
            }
        }
        self.order.push(node);
    }

    /// Whether several nodes write `value`, and `node` does not read all of it.
    fn reads_some_parts(&self, node: Node, value: Value) -> bool {
        let is_read = |atom| self.old.refs(node).iter().any(|r| r.atom == atom && r.reads);
        self.recipes.of(value).is_some_and(|recipe| recipe.nodes().count() > 1)
            && !self.old.atoms_of(value).all(is_read)
    }

    /// A value that holds the same as `value` at the present position. It adds a copy if none is near enough.
    fn obtain(&mut self, value: Value) -> Value {
        let position = self.position;
        let is_near =
            |it: &Latest| it.position >= self.mask_start && self.points.is_worth_keeping(it.position, position);
        let copy = self.latest[value.index()].filter(is_near).map(|it| it.value).unwrap_or_else(|| self.repeat(value));
        self.latest[value.index()] = Some(Latest { value: copy, position });
        copy
    }

    fn repeat(&mut self, value: Value) -> Value {
        let recipe = self.recipes.of(value).expect("only a value with a recipe is chosen");
        let copy = self.new.add_value_like(value);
        for node in recipe.nodes() {
            let mut refs = SmallVec::<[Ref; 8]>::from_slice(self.old.refs(node));
            for r in &mut refs {
                let named = self.old.value_of(r.atom);
                if self.decisions[named.index()].is_expanded {
                    let incarnation = if r.writes { copy } else { self.obtain(named) };
                    r.atom = self.new.counterpart(r.atom, incarnation);
                }
            }
            let node = self.new.add_copy(node, &refs);
            self.order.push(node);
        }
        copy
    }
}

/// Removes the copies and the nodes of expanded values that nothing reads, or only nodes that are removed too.
fn remove_unread(program: &mut Program, decisions: &[Decision]) {
    let (mut readers, mut writers) = (vec![0_u32; program.values.len()], vec![None; program.values.len()]);
    // For each node that writes a part of a value, the one that writes the part before.
    let mut earlier_parts = vec![None; program.nodes.len()];
    for &node in program.blocks.iter().flatten() {
        for r in program.refs(node) {
            let value = program.value_of(r.atom);
            readers[value.index()] += u32::from(r.reads);
            if r.writes && decisions.get(value.index()).is_none_or(|decision| decision.is_expanded) {
                let earlier = writers[value.index()].replace(node).filter(|&earlier| earlier != node);
                earlier_parts[node.index()] = earlier_parts[node.index()].or(earlier);
            }
        }
    }
    let mut unread: Vec<Node> =
        writers.iter().zip(&readers).filter_map(|(node, &count)| node.filter(|_| count == 0)).collect();
    let mut is_removed = vec![false; program.nodes.len()];
    while let Some(node) = unread.pop() {
        is_removed[node.index()] = true;
        unread.extend(earlier_parts[node.index()]);
        for source in program.refs(node).iter().filter(|r| r.reads).map(|r| program.value_of(r.atom).index()) {
            readers[source] -= 1;
            unread.extend(writers[source].filter(|_| readers[source] == 0));
        }
    }
    for (order, is_changed) in program.blocks.iter_mut().zip(&mut program.is_changed) {
        let len = order.len();
        order.retain(|node| !is_removed[node.index()]);
        *is_changed |= order.len() < len;
    }
}
