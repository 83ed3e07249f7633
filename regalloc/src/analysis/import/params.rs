//! Reads block parameters and their arguments.

use super::{Import, Sink};
use crate::analysis::edges::{Argument, Param};
use crate::analysis::layout::Layout;
use crate::consistency::Cause;
use crate::function::{Function, Unit};
use gpu_flow::Block;

impl Import {
    /// Reads the parameters of `block`, and what its predecessors pass to them.
    pub(super) fn params(
        &mut self,
        function: &impl Function,
        layout: &Layout,
        block: Block,
        groups: &mut [Sink],
    ) -> Result<(), Cause> {
        let mut predecessors = layout.graph.predecessors(block).to_vec();
        predecessors.dedup();
        let args_of = |&from: &Block| {
            let successor = function.successors(from).iter().position(|&to| to == block)?;
            Some((from, function.branch_args(from, successor)))
        };
        let incoming: Vec<_> = predecessors.iter().filter_map(args_of).collect();
        for (index, &param) in function.block_params(block).iter().enumerate() {
            let known = self.known(function, param, groups)?;
            let (group, var) = (usize::from(known.group), known.var);
            let first = self.edges[group].args.len();
            for &(from, args) in &incoming {
                let find = |unit: Unit| self.known(function, unit.value, groups).map(|known| (known.var, unit.offset));
                let source = args[index].map(find).transpose()?;
                self.edges[group].args.push(Argument { from, source });
            }
            let edges = &mut self.edges[group];
            edges.params.push(Param { block, var, args: first..edges.args.len() });
        }
        Ok(())
    }
}
