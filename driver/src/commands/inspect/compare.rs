//! Pairs the kernels of two builds.
//!
//! A name need not be unique: a library has a template's kernel once for each source file, and a Triton cache has one
//! for each configuration, in a folder that is named by a hash. So the kernels that share a processor and a name are
//! paired by ever weaker evidence.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::path::Path;

use crate::files::{Comparison, InspectedCode, KernelChange, KernelReport, PlacedKernel, names};

/// The most parts of two paths that are compared, from their ends. The builds' own folders have different names.
const MOST_PARTS: usize = 4;

/// How the kernels of `new` differ from those of `old`.
pub fn compare_kernels(old: Vec<InspectedCode>, new: Vec<InspectedCode>) -> Comparison {
    let mut pairing = Pairing { old: kernels(old), new: kernels(new), pairs: Vec::new() };
    for parts in (0..=MOST_PARTS).rev() {
        pairing.pair_if_alone(|it| (it.target_id.clone(), tail(it, parts)));
    }
    pairing.pair_by(|it| (it.target_id.clone(), figures(&it.kernel)));
    pairing.pair_by(|it| (it.target_id.clone(), it.kernel.workgroup_size, it.kernel.total_lds_bytes()));
    pairing.pair_by(|it| it.target_id.clone());
    pairing.pair_by(|_| ());

    let count = pairing.pairs.len();
    let changed = in_order(pairing.pairs).into_iter().filter(|(old, new)| figures(&old.kernel) != figures(&new.kernel));
    let changed: Vec<_> = changed.map(|(old, new)| change(old, new)).collect();
    Comparison {
        unchanged: count - changed.len(),
        changed,
        added: in_order(pairing.new),
        removed: in_order(pairing.old),
    }
}

/// An item with its position in its build.
type Numbered<T> = (usize, T);

fn in_order<T>(mut items: Vec<Numbered<T>>) -> Vec<T> {
    items.sort_by_key(|&(position, _)| position);
    items.into_iter().map(|(_, item)| item).collect()
}

fn kernels(build: Vec<InspectedCode>) -> Vec<Numbered<PlacedKernel>> {
    let placed = |InspectedCode { place, target, target_id, kernels }| {
        kernels.into_iter().map(move |kernel| PlacedKernel {
            place: place.clone(),
            target,
            target_id: target_id.clone(),
            kernel,
        })
    };
    build.into_iter().flat_map(placed).enumerate().collect()
}

/// The last `count` parts of the path to the kernel's file, and the members of that file that lead to it.
fn tail(kernel: &PlacedKernel, count: usize) -> Vec<String> {
    let parts = Path::new(&kernel.place.file).iter().rev().take(count).map(|part| part.to_string_lossy().into_owned());
    parts.chain(kernel.place.lasting_members().map(str::to_owned)).collect()
}

fn figures(it: &KernelReport) -> impl Hash + Eq + use<> {
    let registers = (it.wave_size, it.vgprs, it.agprs, it.sgprs, it.vgpr_spills, it.sgpr_spills);
    (registers, it.scratch_bytes, it.dynamic_stack, it.total_lds_bytes(), it.workgroup_size, it.occupancy)
}

fn change(old: PlacedKernel, new: PlacedKernel) -> KernelChange {
    let (before, after) = (&old.kernel, &new.kernel);
    // SGPRs spill into lanes of VGPRs, so a first spill to memory is news even then.
    let began_to_spill =
        (after.spills() && !before.spills()) || (before.vgpr_spills == Some(0) && after.vgpr_spills > Some(0));
    KernelChange { lost_occupancy: new.kernel.occupancy < old.kernel.occupancy, began_to_spill, old, new }
}

/// The kernels that have no partner yet, and the pairs.
struct Pairing {
    old: Vec<Numbered<PlacedKernel>>,
    new: Vec<Numbered<PlacedKernel>>,
    pairs: Vec<Numbered<(PlacedKernel, PlacedKernel)>>,
}

impl Pairing {
    /// Pairs kernels of one processor, name and `key`, in their order.
    fn pair_by<K: Hash + Eq>(&mut self, key: impl Fn(&PlacedKernel) -> K) {
        self.pair(key, |_, _| true);
    }

    /// The same, where each build has only one such kernel.
    fn pair_if_alone<K: Hash + Eq>(&mut self, key: impl Fn(&PlacedKernel) -> K) {
        self.pair(key, |old, new| old == 1 && new == 1);
    }

    fn pair<K: Hash + Eq>(&mut self, key: impl Fn(&PlacedKernel) -> K, accepts: impl Fn(usize, usize) -> bool) {
        let mut groups = HashMap::<_, [VecDeque<_>; 2]>::new();
        for (side, kernels) in [&mut self.old, &mut self.new].into_iter().enumerate() {
            for (position, it) in kernels.drain(..) {
                let whole_key = (it.target, names::lasting(&it.kernel.name).to_owned(), key(&it));
                groups.entry(whole_key).or_default()[side].push_back((position, it));
            }
        }
        for [mut old, mut new] in groups.into_values() {
            let count = if accepts(old.len(), new.len()) { old.len().min(new.len()) } else { 0 };
            let pairs = old.drain(..count).zip(new.drain(..count));
            self.pairs.extend(pairs.map(|((_, old), (position, new))| (position, (old, new))));
            self.old.extend(old);
            self.new.extend(new);
        }
        // The best come first, so that a mere change of order is no regression.
        for side in [&mut self.old, &mut self.new] {
            side.sort_by_key(|(position, PlacedKernel { kernel, .. })| {
                (Reverse(kernel.occupancy), kernel.vgpr_spills, kernel.sgpr_spills, kernel.scratch_bytes, *position)
            });
        }
    }
}
