//! Branch islands, by which a branch reaches further than the 128 KiB that its 16 bits span.
//!
//! An island is an `s_branch` over itself, followed by one `s_branch` for each far target that passes it. Unlike a jump
//! through `s_setpc_b64`, it needs no register and leaves SCC alone, and it only lengthens paths. So it can be added
//! after allocation, waits and wait states.

use std::collections::BTreeSet;

use gpu_flow::{EntityRef, Inst};

/// A branch, and the instruction that it goes to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Branch {
    pub inst: Inst,
    pub target: Inst,
}

/// The furthest that a branch reaches, in bytes from the instruction after it.
const REACH: i64 = 4 * i16::MAX as i64;
/// The bytes of code between islands. A branch reaches the second island from it even if both are large.
const SPACING: u32 = 32 * 1024;

/// The islands of one function, in the order of the code.
#[derive(Debug, Default)]
pub(super) struct Islands(Vec<Island>);

#[derive(Debug)]
struct Island {
    /// The instruction that it stands before.
    before: Inst,
    /// The targets that it leads towards, rising.
    targets: BTreeSet<Inst>,
}

/// The islands that `branches` need in code whose instructions lie at `offsets`.
pub(super) fn plan(offsets: &[u32], branches: &[Branch], can_split_before: impl Fn(Inst) -> bool) -> Islands {
    if branches.iter().all(|branch| distance(offsets, branch).abs() < REACH) {
        return Islands::default();
    }
    let (mut islands, mut last) = (Vec::new(), 0);
    for (index, &offset) in offsets[..offsets.len() - 1].iter().enumerate() {
        if offset - last >= SPACING && can_split_before(Inst::new(index)) {
            islands.push(Island { before: Inst::new(index), targets: BTreeSet::new() });
            last = offset;
        }
    }
    let mut islands = Islands(islands);
    for branch in branches {
        for index in islands.between(branch).filter(|_| is_far(offsets, branch)) {
            islands.0[index].targets.insert(branch.target);
        }
    }
    islands.0.retain(|island| !island.targets.is_empty());
    islands
}

fn distance(offsets: &[u32], branch: &Branch) -> i64 {
    i64::from(offsets[branch.target.index()]) - i64::from(offsets[branch.inst.index()] + 4)
}

/// Whether `branch` might not reach once islands have come between it and its target.
fn is_far(offsets: &[u32], branch: &Branch) -> bool {
    distance(offsets, branch).abs() > 2 * i64::from(SPACING)
}

impl Islands {
    /// The indices of the islands that lie between a branch and its target.
    fn between(&self, branch: &Branch) -> std::ops::Range<usize> {
        let [from, to] =
            [branch.inst, branch.target].map(|inst| self.0.partition_point(|island| island.before <= inst));
        from.min(to)..from.max(to)
    }

    /// Adds the islands to `bytes`, moves `offsets` to match, and gives every branch its distance. `s_branch` is the
    /// encoding of that instruction. Returns the first branch that still does not reach, if islands are that large.
    pub fn apply(
        &self,
        bytes: &mut Vec<u8>,
        offsets: &mut [u32],
        branches: &[Branch],
        s_branch: &[u8],
    ) -> Result<(), Inst> {
        let mut starts = Vec::with_capacity(self.0.len());
        if !self.0.is_empty() {
            let (old, mut islands) = (std::mem::take(bytes), self.0.iter().peekable());
            for index in 0..offsets.len() {
                if let Some(island) = islands.next_if(|island| island.before.index() == index) {
                    starts.push(bytes.len() as u32);
                    (0..=island.targets.len()).for_each(|_| bytes.extend_from_slice(s_branch));
                }
                let own = offsets[index] as usize..offsets.get(index + 1).map_or(old.len(), |&end| end as usize);
                offsets[index] = bytes.len() as u32;
                bytes.extend_from_slice(&old[own]);
            }
        }
        let mut aim = |from: u32, to: u32, inst: Inst| {
            let words = i16::try_from((i64::from(to) - i64::from(from + 4)) / 4).map_err(|_| inst)?;
            bytes[from as usize..][..2].copy_from_slice(&words.to_le_bytes());
            Ok(())
        };
        // Where a jump to `target` goes next: into island `index` if that lies on the way and has a slot for it.
        let next_stop = |index: Option<usize>, target: Inst, is_forwards: bool| {
            let is_on_the_way =
                |&index: &usize| self.0.get(index).is_some_and(|island| (island.before <= target) == is_forwards);
            let slot = |index: usize| {
                Some(starts[index] + 4 + 4 * self.0[index].targets.iter().position(|&own| own == target)? as u32)
            };
            index.filter(is_on_the_way).and_then(slot).unwrap_or(offsets[target.index()])
        };
        for branch in branches {
            let after = self.0.partition_point(|island| island.before <= branch.inst);
            let is_forwards = branch.target > branch.inst;
            let first = if is_forwards { Some(after) } else { after.checked_sub(1) };
            let first = first.filter(|_| distance(offsets, branch).abs() >= REACH);
            aim(offsets[branch.inst.index()], next_stop(first, branch.target, is_forwards), branch.inst)?;
        }
        for (index, (island, &start)) in self.0.iter().zip(&starts).enumerate() {
            aim(start, offsets[island.before.index()], island.before)?;
            for (slot, &target) in (1..).zip(&island.targets) {
                let is_forwards = target >= island.before;
                let next = if is_forwards { Some(index + 1) } else { index.checked_sub(1) };
                aim(start + 4 * slot, next_stop(next, target, is_forwards), island.before)?;
            }
        }
        Ok(())
    }
}
