//! Allocation and its checks cost at most 16 times as much on a program that is 8 times the size.
//!
//! The cost is the bytes that the thread asks of the heap, in all and at their peak. Both checkers copy each fact that
//! they carry from block to block, so the total also counts their work.

mod g4_shapes;
mod mir_shapes;

use allocation_counter::measure;
use gpu_formats::g4;
use gpu_formats::mir::regalloc::Facts;
use gpu_formats::mir::{Module, readback};
use gpu_passes::files::{self, Emit, Input, Options, TargetChoice};
use gpu_passes::regalloc::Allocator;
use gpu_targets::GFX950;

/// The result of `work`, and the bytes that it took in all and at their peak.
fn cost<T>(work: impl FnOnce() -> T) -> (T, [u64; 2]) {
    let mut result = None;
    let bytes = measure(|| result = Some(work()));
    (result.unwrap(), [bytes.bytes_total, bytes.bytes_max])
}

/// What it costs to allocate `text`, and to check the result.
fn mir_costs(text: &str) -> [[u64; 2]; 2] {
    let before = Module::parse(text).unwrap();
    let (mut module, mut allocator) = (before.clone(), Allocator::new());
    let ((), allocating) = cost(|| {
        for function in module.functions_mut() {
            let facts = Facts::read(function, &GFX950).unwrap();
            let allocation = allocator.run(&facts.view(function).unwrap(), facts.files(), &Default::default()).unwrap();
            facts.apply(function, &allocation);
        }
    });
    let text = module.to_string();
    let after = Module::parse(&text).unwrap();
    let ((), checking) = cost(|| {
        for (before, after) in readback::pair_functions(&before, &after).unwrap() {
            readback::check(before, &Facts::read(before, &GFX950).unwrap(), after).unwrap();
        }
    });
    [allocating, checking]
}

fn g4_costs(text: &str) -> [[u64; 2]; 2] {
    let before = &g4::read(text).unwrap()[0];
    let mut after = before.clone();
    let ((), allocating) = cost(|| {
        let view = g4::View::new(&mut after, 128).unwrap();
        let allocation = Allocator::new().run(&view, &view.files(), &Default::default()).unwrap();
        view.apply(&allocation);
    });
    [allocating, cost(|| g4::check(before, &after).unwrap()).1]
}

/// `costs` gives those of each of the `phases` at a size.
#[track_caller]
fn assert_growth<const N: usize>(size: usize, phases: [&str; N], costs: impl Fn(usize) -> [[u64; 2]; N]) {
    let growths: Vec<_> = (phases.iter().zip(costs(size)).zip(costs(8 * size)))
        .map(|((phase, small), large)| (phase, [0, 1].map(|kind| large[kind].div_ceil(small[kind]))))
        .collect();
    println!("{growths:?}");
    assert!(growths.iter().flat_map(|growth| growth.1).all(|factor| factor <= 16), "{growths:?}");
}

macro_rules! growth_tests {
    ($($name:ident: $costs:ident($shape:path, $size:literal),)*) => {
        $(#[test]
        fn $name() {
            assert_growth($size, ["allocating", "checking"], |size| $costs(&$shape(size)));
        })*
    };
}

growth_tests! {
    values_live_across_branches_cost_in_proportion: mir_costs(mir_shapes::live, 300),
    values_live_round_a_loop_cost_in_proportion: mir_costs(mir_shapes::live_in_loop, 300),
    scalars_live_across_branches_cost_in_proportion: mir_costs(mir_shapes::scalars_live, 300),
    nested_loops_cost_in_proportion: mir_costs(mir_shapes::nest, 300),
    nested_loops_with_a_value_each_cost_in_proportion: mir_costs(mir_shapes::nest_with_values, 300),
    cases_of_a_switch_cost_in_proportion: mir_costs(mir_shapes::switch, 300),
    functions_cost_in_proportion: mir_costs(mir_shapes::functions, 30),
    values_live_in_one_block_cost_in_proportion: mir_costs(mir_shapes::wide, 300),
    ladder_of_back_edges_costs_in_proportion: mir_costs(mir_shapes::ladder, 200),
    irreducible_loops_cost_in_proportion: mir_costs(mir_shapes::irreducible, 200),
    chain_of_copies_costs_in_proportion: mir_costs(mir_shapes::copies, 200),
    copies_of_one_value_cost_in_proportion: mir_costs(mir_shapes::fan_of_copies, 200),
    nested_divergent_branches_cost_in_proportion: mir_costs(mir_shapes::divergent_nest, 200),
    dg2_branches_cost_in_proportion: g4_costs(g4_shapes::ifs, 100),
    dg2_values_live_across_branches_cost_in_proportion: g4_costs(g4_shapes::live, 150),
    dg2_nested_branches_cost_in_proportion: g4_costs(g4_shapes::nest, 100),
    dg2_cases_of_a_switch_cost_in_proportion: g4_costs(g4_shapes::switch, 100),
    dg2_chain_of_else_ifs_costs_in_proportion: g4_costs(g4_shapes::else_ifs, 100),
}

/// Every phase has work: the block does not fit in any order, and has values that can be computed and loaded again.
#[test]
fn scheduling_a_block_of_100_000_instructions_costs_in_proportion() {
    use gpu_passes::amdgpu::schedule::{View, plan};
    assert_growth(2_500, ["scheduling", "checking"], |size| {
        let text = mir_shapes::crowded(size);
        let module = Module::parse(&text).unwrap();
        let function = &module.functions()[0];
        let facts = Facts::read(function, &GFX950).unwrap();
        let view = View::of_unscheduled(function, &facts);
        let (schedule, scheduling) = cost(|| plan(&view, facts.files(), None, false).unwrap());
        assert!(schedule.new_values.len() >= size);
        [scheduling, cost(|| gpu_passes::schedule::check(&view, &schedule).unwrap()).1]
    });
}

#[test]
fn pins_cost_in_proportion() {
    assert_growth(200, ["the command"], |size| {
        let mut options = Options { target: TargetChoice::named("gfx950"), verify: true, ..Options::default() };
        let pin = |index: usize| format!("%{}=v{}", 10 + index, 5 + index % 20).parse().unwrap();
        options.allocation.pins = (0..size).map(pin).collect();
        let input = Input::new("pins.mir", mir_shapes::short_lives(size));
        [cost(|| files::allocate(&input, &options, &mut std::io::sink()).unwrap()).1]
    });
}

#[test]
fn flat_switch_of_a_thousand_cases_compiles_on_dg2() {
    let options = Options { emit: Emit::Asm, ..Options::default() };
    let compiled = files::compile(&[Input::new("switch.g4", g4_shapes::switch(1000))], &options).unwrap();
    assert!(String::from_utf8(compiled.bytes).unwrap().matches("join").count() > 1000);
}
