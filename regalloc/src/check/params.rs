//! Block parameters. Going back over an edge, a claim on a parameter becomes the same claim on its argument.

use super::error::{Checked, Site};
use super::names::Name;
use super::placement::Placement;
use crate::function::Function;
use gpu_flow::Block;
use hashbrown::HashMap;
use smallvec::SmallVec;

/// One unit of one parameter.
#[derive(Clone, Copy)]
struct Param {
    /// The parameter's position in its block's list, and the unit's in the parameter.
    index: usize,
    offset: u8,
    /// Stands for the unit while a lane is still on its way to the block. No instruction writes it.
    awaited: Name,
}

type Arguments = Vec<Option<Name>>;

#[derive(Default)]
pub(super) struct Params {
    units: HashMap<(Block, Name), Param>,
    /// For each unit that is a parameter's or stands for one, the parameter's own.
    own_units: HashMap<Name, Name>,
    /// For each pair of blocks, the first unit of each argument, once for each edge between them.
    arguments: HashMap<(Block, Block), SmallVec<[Arguments; 1]>>,
}

impl Params {
    /// The parameters of `function`, which are known to suit their arguments.
    pub fn of(function: &impl Function, placement: &mut Placement) -> Checked<Self> {
        let mut params = Self::default();
        let count: usize = function.blocks().map(|block| function.block_params(block).len()).sum();
        params.units.reserve(2 * count);
        params.own_units.reserve(4 * count);
        for block in function.blocks() {
            for (index, &value) in function.block_params(block).iter().enumerate() {
                let first = placement.first_unit(function, value, Site::Block(block))?;
                for offset in 0..function.value(value).shape.registers() {
                    let (unit, names) = (first.plus(offset), &mut placement.names);
                    let awaited = names.add(names.lanes(unit), [names.meaning(unit)]);
                    params.units.insert((block, unit), Param { index, offset, awaited });
                    params.own_units.extend([(unit, unit), (awaited, unit)]);
                }
            }
            let edges = function.successors(block).iter().enumerate();
            for (successor, &to) in edges.filter(|(_, to)| !function.block_params(**to).is_empty()) {
                let mut arguments = Vec::with_capacity(function.block_params(to).len());
                for argument in function.branch_args(block, successor) {
                    let first = argument.map(|unit| placement.first_unit(function, unit.value, Site::Block(block)));
                    arguments.push(first.transpose()?.zip(*argument).map(|(first, unit)| first.plus(unit.offset)));
                }
                params.arguments.entry((block, to)).or_default().push(arguments);
            }
        }
        Ok(params)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.units.is_empty()
    }

    /// Each block with each unit that its start writes, in no order.
    pub fn writes(&self) -> impl Iterator<Item = (Block, Name)> {
        self.units.keys().copied()
    }

    /// If `unit` belongs to a parameter of `block`: what stands for it before the lane has come there.
    #[inline]
    pub fn awaited(&self, block: Block, unit: Name) -> Option<Name> {
        self.units.get(&(block, unit)).map(|param| param.awaited)
    }

    /// If `unit` belongs to a parameter of some block, or stands for such a unit: that unit.
    #[inline]
    pub fn own_unit(&self, unit: Name) -> Option<Name> {
        self.own_units.get(&unit).copied()
    }

    /// The units at the end of `from` that `unit` may have come from at the start of `to`. An edge on which it is
    /// undefined gives none.
    #[inline]
    pub fn sources(&self, (from, to): (Block, Block), unit: Name) -> SmallVec<[Name; 2]> {
        let Some(param) = self.units.get(&(to, unit)) else { return SmallVec::from_buf_and_len([unit; 2], 1) };
        let edges = self.arguments.get(&(from, to)).into_iter().flatten();
        edges.filter_map(|arguments| Some(arguments[param.index]?.plus(param.offset))).collect()
    }
}
