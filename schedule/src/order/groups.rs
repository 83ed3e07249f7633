//! The order that the author's [groups](Group) ask for.
//!
//! Each group takes the first nodes of its kinds that are left, and each member brings along all that it depends on.
//! Whatever no group needs follows in the given order. Only the members' order binds the later phases.

use hashbrown::HashMap;

use super::graph::BlockGraph;
use crate::function::Group;

/// A new order for all nodes of `graph`, and the members in it. Each of `groups` comes with its node, and `kinds` has
/// those of every node.
pub fn arrange(graph: &BlockGraph, groups: impl Iterator<Item = (u32, Group)>, kinds: &[u16]) -> (Vec<u32>, Vec<u32>) {
    let nodes = 0..graph.len() as u32;
    let boundaries: Vec<_> = nodes.clone().filter(|&node| graph.infos[node as usize].role.is_boundary()).collect();
    let (mut order, mut members, mut is_placed) = (Vec::new(), Vec::new(), vec![false; graph.len()]);
    // For each set of kinds, the node up to which none is left.
    let mut cursors = HashMap::new();
    for (asker, group) in groups {
        // The block's entry and exit are boundaries, so there is one on each side.
        let next = boundaries.partition_point(|&boundary| boundary <= asker);
        let cursor = cursors.entry(group.kinds).or_insert(0);
        *cursor = (boundaries[next - 1] + 1).max(*cursor);
        let mut wanted = group.size;
        while wanted > 0 && *cursor < boundaries[next] {
            if kinds[*cursor as usize] & group.kinds != 0 && !is_placed[*cursor as usize] {
                place_with_ancestors(graph, *cursor, &mut is_placed, &mut order);
                members.push(*cursor);
                wanted -= 1;
            }
            *cursor += 1;
        }
    }
    order.extend(nodes.filter(|&node| !is_placed[node as usize]));
    (order, members)
}

fn place_with_ancestors(graph: &BlockGraph, node: u32, is_placed: &mut [bool], order: &mut Vec<u32>) {
    let (first, mut visited) = (order.len(), order.len());
    is_placed[node as usize] = true;
    order.push(node);
    while let Some(&next) = order.get(visited) {
        let earlier = graph.predecessors.of(next).iter().map(|edge| edge.node);
        order.extend(earlier.filter(|&earlier| !std::mem::replace(&mut is_placed[earlier as usize], true)));
        visited += 1;
    }
    order[first..].sort_unstable();
}
