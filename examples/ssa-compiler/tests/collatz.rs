//! The example's kernel computes what it says, on each of its targets.

use example_ssa_compiler::kernel::{COUNTERS, MATRIX_WORDS, collatz};
use gpu_passes::amdgpu::object::{CodeObject, ObjectFile};
use gpu_passes::targets::{Launch, Target};

fn steps_to_one(start: u32) -> u32 {
    let next = |&number: &u32| (number > 1).then_some(if number % 2 == 1 { 3 * number + 1 } else { number / 2 });
    std::iter::successors(Some(start), next).count() as u32 - 1
}

/// A row whose matrices are all ones and all twos, in any layout, and whose counters have grown by `steps`.
fn row(item: u32, steps: u32) -> impl Iterator<Item = u32> {
    let matrices = [0x3C00_3C00, 0x4000_4000].into_iter().flat_map(|word| [word; MATRIX_WORDS as usize / 2]);
    matrices.chain((0..COUNTERS).map(move |counter| 1000 * item + counter + steps))
}

#[test]
fn the_kernel_spills_and_computes_the_right_values() {
    for (name, terms) in [("gfx942", 16), ("gfx1151", 16), ("gfx1201", 16), ("gfx1250", 32)] {
        let target = Target::find(name, None).unwrap();
        let (items, launch) = (target.wave_size, Launch { vgprs: Some(40), ..Launch::workgroup(target.wave_size) });
        let code = example_ssa_compiler::compile("collatz", &collatz(items), target, launch).unwrap();
        assert!(code.usage.vgpr_spills > 0 && code.usage.lds_bytes == 4 * items, "{name}: {:?}", code.usage);
        let file = CodeObject::new(target).add(&code).finish().unwrap();
        assert_eq!(ObjectFile::parse(&file).unwrap().kernel_metadata().unwrap()[0].name, "collatz");

        let before = (0..items).flat_map(|item| row(item, 0)).collect();
        let after: Vec<_> = (0..items).flat_map(|item| row(item, steps_to_one(terms * 2 + items - 1 - item))).collect();
        assert_eq!(gpu_amdgpu::testing::run(target, &[code], before), Ok(after), "{name}");
    }
}
