//! Which values can be computed again, and at what cost.
//!
//! The code is not in SSA form, but most of its values are. If one node alone writes a value, one node alone writes each
//! of its sources, and each write dominates the next, then the sources still hold at every use of the value what they
//! held when it was computed. A path on which a source changed would pass the value's node again.
//!
//! That argument follows one lane. Lanes that wait do not follow the wavefront, so a source that all lanes share must
//! also lie outside the [blocks that run meanwhile](super::flow).
//!
//! A load gives the same result again only up to the next boundary, or the next store that may alias it. So it serves
//! only its own uses there, and is never part of the copy of another value. Several loads may each write a part
//! of one value, as they do for the wide operands of a matrix instruction, and are then repeated together.

use gpu_flow::{Block, EntityRef};

use super::flow::Flow;
use super::hot_points::HotPoints;
use crate::function::{Bank, InstInfo, Role, Value};
use crate::program::{Node, Program};

/// A node with its place.
#[derive(Clone, Copy)]
struct Site {
    node: Node,
    block: Block,
    position: u32,
}

#[derive(Clone, Copy)]
enum Writers {
    None,
    /// It has only been declared to hold nothing.
    Declared(Site),
    One(Site),
    Many,
}

/// The most loads that may write one value.
const MOST_PARTS: usize = 4;

/// How a value is computed again.
#[derive(Clone, Copy)]
pub struct Recipe {
    /// The first `parts` of them write the value.
    nodes: [Node; MOST_PARTS],
    parts: u8,
    /// Whether every use that is not right behind the node could read a copy instead.
    pub serves_all_uses: bool,
    /// How often copies would run, by the frequencies of their blocks.
    pub runs: u32,
    /// The hot points between uses that share one copy.
    pub stays_live: u64,
}

impl Recipe {
    #[inline]
    pub fn nodes(self) -> impl Iterator<Item = Node> {
        self.nodes.into_iter().take(self.parts.into())
    }

    /// Whether its nodes alone write `value`. Only a single node may leave some of it with nothing.
    fn is_whole(&self, program: &Program, writers: &[Writers], value: Value) -> bool {
        program.atoms_of(value).all(|atom| match writers[atom.index()] {
            Writers::One(site) => self.nodes().any(|node| node == site.node),
            Writers::Declared(site) => self.parts == 1 && self.nodes[0] == site.node,
            Writers::None | Writers::Many => false,
        })
    }
}

/// Which nodes a round repeats.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repeated {
    Computations,
    Loads,
}

pub struct Recipes {
    pub repeated: Repeated,
    recipes: Vec<Option<Recipe>>,
}

/// For each kind of memory, the position of the last node so far that may have changed it.
#[derive(Default)]
struct LastStores([u32; 8]);

impl LastStores {
    fn pass(&mut self, info: InstInfo, position: u32) {
        let changed = if info.role.is_boundary() { u8::MAX } else { info.stores.0 };
        (0..8).filter(|space| changed >> space & 1 == 1).for_each(|space| self.0[space] = position);
    }

    fn precede(&self, load: InstInfo, position: u32) -> bool {
        (0..8).all(|space| load.loads.0 >> space & 1 == 0 || self.0[space] < position)
    }
}

/// Whether `node` may read a copy of a value. A copy has only the lanes that are active where it stands.
pub fn takes_copies(program: &Program, node: Node) -> bool {
    !program.role(node).is_boundary() && !program.nodes[node].info.ignores_mask
}

/// Visits each node in layout order.
#[inline]
fn for_each_site(program: &Program, mut visit: impl FnMut(Site)) {
    let mut position = 0;
    for (block, order) in (0..).map(Block::from_u32).zip(&program.blocks) {
        for &node in order {
            visit(Site { node, block, position });
            position += 1;
        }
    }
}

impl Site {
    #[inline]
    fn dominates(self, other: Self, flow: &Flow) -> bool {
        if self.block == other.block {
            self.position < other.position
        } else {
            flow.dominators.dominates(self.block, other.block)
        }
    }
}

impl Recipes {
    #[inline]
    pub fn of(&self, value: Value) -> Option<Recipe> {
        self.recipes[value.index()]
    }

    pub fn find(program: &Program, flow: &Flow, points: &HotPoints, repeated: Repeated) -> Self {
        let of_loads = repeated == Repeated::Loads;
        let writers = find_writers(program);
        let mut recipes = vec![None::<Recipe>; program.values.len()];
        // For each value with a recipe: the position of its first node, its last node, and the last so far that touches it.
        let mut touches = vec![None::<(u32, Site, Site)>; program.values.len()];
        let is_meant = |info: &InstInfo| info.role == Role::Repeatable && (info.loads.0 != 0) == of_loads;
        for_each_site(program, |site| {
            if is_meant(&program.nodes[site.node].info)
                && let Some(value) = repeatable_result(program, flow, &writers, site)
            {
                let blank =
                    Recipe { nodes: [site.node; MOST_PARTS], parts: 0, serves_all_uses: true, runs: 0, stays_live: 0 };
                let recipe = recipes[value.index()].get_or_insert(blank);
                if usize::from(recipe.parts) < if of_loads { MOST_PARTS } else { 1 } {
                    recipe.nodes[usize::from(recipe.parts)] = site.node;
                    recipe.parts += 1;
                }
                let start = touches[value.index()].map_or(site.position, |(start, _, _)| start);
                touches[value.index()] = Some((start, site, site));
            }
        });
        for (value, recipe) in program.values.keys().zip(&mut recipes) {
            recipe.take_if(|recipe| !recipe.is_whole(program, &writers, value));
        }
        let mut stores = LastStores::default();
        for_each_site(program, |site| {
            if program.role(site.node) == Role::KeepAlive {
                return;
            }
            for r in program.refs(site.node).iter().filter(|r| r.reads && r.bank == Bank::Vector) {
                let value = program.value_of(r.atom).index();
                let (Some(recipe), Some((start, definition, last))) = (&mut recipes[value], &mut touches[value]) else {
                    continue;
                };
                let is_near = |from: &Site| {
                    from.block == site.block
                        && from.position <= site.position
                        && points.is_worth_keeping(from.position, site.position)
                };
                recipe.serves_all_uses &=
                    definition.dominates(site, flow) && (takes_copies(program, site.node) || is_near(definition));
                if of_loads {
                    let feeds_a_load = is_meant(&program.nodes[site.node].info);
                    recipe.serves_all_uses &= !feeds_a_load
                        && site.block == definition.block
                        && recipe.nodes().all(|load| stores.precede(program.nodes[load].info, *start));
                }
                if is_near(last) {
                    recipe.stays_live |= points.between(last.position, site.position);
                } else {
                    recipe.runs = recipe.runs.saturating_add(flow.loops.frequency(site.block));
                }
                *last = site;
            }
            if of_loads {
                stores.pass(program.nodes[site.node].info, site.position);
            }
        });
        if of_loads {
            recipes.iter_mut().for_each(|recipe| *recipe = recipe.filter(|recipe| recipe.serves_all_uses));
        }
        Self { repeated, recipes }
    }
}

fn find_writers(program: &Program) -> Vec<Writers> {
    let mut writers = vec![Writers::None; program.atoms.len()];
    for_each_site(program, |site| {
        for r in program.refs(site.node).iter().filter(|r| r.writes) {
            let known = &mut writers[r.atom.index()];
            *known = match *known {
                Writers::None if r.declares => Writers::Declared(site),
                Writers::None if !r.reads => Writers::One(site),
                Writers::Declared(first) if first.block == site.block && !r.declares && !r.reads => Writers::One(site),
                _ => Writers::Many,
            };
        }
    });
    writers
}

/// The one vector value that the node at `site` writes, if the node gives the same result wherever it dominates.
fn repeatable_result(program: &Program, flow: &Flow, writers: &[Writers], site: Site) -> Option<Value> {
    let mut result = None;
    for r in program.refs(site.node).iter().filter(|r| !r.atom.is_memory()) {
        let atom = program.atoms[r.atom];
        let is_sound = match writers[r.atom.index()] {
            Writers::One(_) | Writers::Declared(_) if r.writes => {
                atom.bank == Bank::Vector && *result.get_or_insert(atom.value) == atom.value
            }
            Writers::One(source) => {
                let is_shared = atom.bank != Bank::Vector || program.nodes[source.node].info.ignores_mask;
                source.dominates(site, flow) && !(is_shared && flow.runs_while_lanes_wait[source.block.index()])
            }
            Writers::None => atom.bank == Bank::Fixed,
            Writers::Declared(_) | Writers::Many => false,
        };
        if !is_sound {
            return None;
        }
    }
    result
}
