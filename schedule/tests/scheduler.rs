//! What the scheduler does with small functions, and what its checker refuses.

use gpu_flow::{Block, ControlFlow, EntityRef, Inst};
use gpu_schedule::function::{Access, Bank, Function, InstInfo, Neighbour, Operand, Role, Spaces, Timing, Value};
use gpu_schedule::testing::{Branch, Listing, computes_the_same};
use gpu_schedule::{
    Error, Fault, Goal, Means, Placement, Registers, Rejection, Schedule, Scheduled, Scheduler, Step, check, model,
};

const VECTOR: (Bank, u8) = (Bank::Vector, 1);
const PLAIN: InstInfo = InstInfo {
    role: Role::Plain,
    loads: Spaces(0),
    stores: Spaces(0),
    ignores_mask: false,
    neighbour: Neighbour::Any,
    timing: Timing { issue: 1, matrix: 0, latency: 1 },
};
const PURE: InstInfo = InstInfo { role: Role::Repeatable, ..PLAIN };
const LOAD: InstInfo = InstInfo { loads: Spaces(1), timing: Timing { issue: 1, matrix: 0, latency: 100 }, ..PLAIN };

fn start() -> Listing {
    let mut listing = Listing::default();
    listing.start_block();
    listing
}

fn store(listing: &mut Listing, space: u8, value: Value) -> Inst {
    listing.push(InstInfo { stores: Spaces(space), ..PLAIN }, vec![listing.whole(Access::Read, value)])
}

fn scheduled(listing: &Listing, vector: u32, reorders_all_blocks: bool) -> Schedule {
    let goal = Goal {
        registers: Registers { vector, scalar: 100 },
        reorders_all_blocks,
        repeats_loads: true,
        ..Goal::default()
    };
    let schedule = Scheduler::new(listing).unwrap().run(&goal);
    check(listing, &schedule).unwrap();
    schedule
}

fn cycles(listing: &Listing, schedule: &Schedule) -> u64 {
    model::cycles(&Scheduled::new(listing, schedule)).unwrap().shared_by(1)
}

/// Loads `count` values, and stores each to other memory: at once, or after the last load.
fn copy(count: usize, loads_first: bool) -> Listing {
    let (mut listing, mut pending) = (start(), Vec::new());
    for index in 0..count {
        pending.push(listing.compute(LOAD, VECTOR, &[]));
        if !loads_first || index + 1 == count {
            pending.drain(..).for_each(|value| _ = store(&mut listing, 2, value));
        }
    }
    listing
}

#[test]
fn a_function_that_fits_is_left_alone() {
    assert!(scheduled(&copy(8, true), 8, false).is_empty());
    assert!(scheduled(&copy(8, false), 8, false).is_empty());
}

#[test]
fn demand_is_lowered_to_the_goal_and_no_further() {
    for goal in [1, 4, 15] {
        assert_eq!(scheduled(&copy(16, true), goal, false).demand.vector, goal);
    }
}

#[test]
fn a_run_within_a_bound_gives_a_schedule_only_if_that_meets_the_bound() {
    let goal = |vector| Goal { registers: Registers { vector, scalar: 100 }, ..Goal::default() };
    let scheduler = Scheduler::new(&copy(16, true)).unwrap();
    assert_eq!(scheduler.run_within(&goal(4), 4), Some(scheduler.run(&goal(4))));
    assert_eq!(scheduler.run_within(&goal(0), 1).map(|schedule| schedule.demand.vector), Some(1));
    assert_eq!(scheduler.run_within(&goal(0), 0), None);
}

/// The demand of `listing` after these `means` have lowered it as far as they can.
fn least_demand(listing: &Listing, means: Means) -> u32 {
    let goal = Goal { registers: Registers { vector: 1, scalar: 100 }, means, ..Goal::default() };
    let schedule = Scheduler::new(listing).unwrap().run(&goal);
    check(listing, &schedule).unwrap();
    schedule.demand.vector
}

#[test]
fn only_the_mildest_means_keep_the_order() {
    let demands = [Means::All, Means::Cheap, Means::KeepingOrder].map(|means| least_demand(&copy(16, true), means));
    assert_eq!(demands, [1, 1, 16]);
}

/// Eight values, each made from one base by a chain of instructions, are stored before a boundary and again after it.
#[test]
fn milder_means_rematerialise_only_shorter_chains() {
    let repeated = |length| {
        let mut listing = start();
        let base = listing.compute(LOAD, VECTOR, &[]);
        let values = [(); 8].map(|()| {
            let value = (0..length).fold(base, |source, _| listing.compute(PURE, VECTOR, &[source]));
            store(&mut listing, 1, value);
            value
        });
        listing.push(InstInfo { role: Role::Boundary, ..PLAIN }, Vec::new());
        values.into_iter().chain([base]).for_each(|value| _ = store(&mut listing, 1, value));
        [Means::All, Means::Cheap, Means::KeepingOrder].map(|means| least_demand(&listing, means) < 9)
    };
    assert_eq!([1, 3, 5].map(repeated), [[true, true, true], [true, true, false], [true, false, false]]);
}

#[test]
fn loads_go_as_early_as_the_goal_allows() {
    let listing = copy(16, false);
    let trips = |goal| cycles(&listing, &scheduled(&listing, goal, true)) / 100;
    assert_eq!([1, 4, 16].map(trips), [16, 4, 1]);
}

#[test]
fn a_load_passes_neither_a_store_that_may_alias_nor_a_boundary() {
    for (between, passes) in [(Spaces(2), true), (Spaces(1), false), (Spaces(0), false)] {
        let mut listing = start();
        let first = listing.compute(LOAD, VECTOR, &[]);
        let role = if between.0 == 0 { Role::Boundary } else { Role::Plain };
        listing.push(InstInfo { stores: between, role, ..PLAIN }, vec![listing.whole(Access::Read, first)]);
        let second = listing.compute(LOAD, VECTOR, &[]);
        store(&mut listing, 2, second);
        assert_eq!(cycles(&listing, &scheduled(&listing, 8, true)) < 200, passes, "{between:?}");
    }
}

#[test]
fn other_instructions_go_between_matrix_instructions() {
    let mut listing = start();
    for info in
        [InstInfo { timing: Timing { issue: 1, matrix: 4, latency: 4 }, ..PLAIN }; 8].into_iter().chain([PLAIN; 24])
    {
        listing.compute(info, VECTOR, &[]);
    }
    assert_eq!((cycles(&listing, &Schedule::default()), cycles(&listing, &scheduled(&listing, 8, true))), (53, 32));
}

/// The first product takes more registers than it frees, and the others stand behind a barrier.
#[test]
fn products_move_up_past_a_barrier_to_the_loads_of_their_operands() {
    let mut listing = start();
    let operands = [(); 8].map(|()| listing.compute(LOAD, (Bank::Vector, 4), &[]));
    listing.push(InstInfo { stores: Spaces(u8::MAX), ..PLAIN }, Vec::new());
    let sum = listing.compute(PLAIN, (Bank::Vector, 8), &operands[..1]);
    for &operand in &operands[1..] {
        listing.push(PLAIN, vec![listing.whole(Access::Read, operand), listing.whole(Access::Modify, sum)]);
    }
    store(&mut listing, 1, sum);
    assert_eq!(scheduled(&listing, 12, false).demand.vector, 12);
}

/// The sums of 6 rows and 6 columns are made before a loop, and used after it.
#[test]
fn values_that_share_their_sources_sink_past_a_loop() {
    let mut listing = start();
    let [rows, columns] = [(); 2].map(|()| [(); 6].map(|()| listing.compute(LOAD, VECTOR, &[])));
    let pairs = rows.iter().flat_map(|&row| columns.map(|column| [row, column]));
    let sums: Vec<_> = pairs.map(|pair| listing.compute(PURE, VECTOR, &pair)).collect();
    let body = listing.start_block();
    let loaded = listing.compute(LOAD, (Bank::Vector, 4), &[]);
    store(&mut listing, 1, loaded);
    let exit = listing.start_block();
    sums.iter().for_each(|&sum| _ = store(&mut listing, 1, sum));
    listing.set_branch(Block::ENTRY, Branch::Jump([body]));
    listing.set_branch(body, Branch::Uniform([body, exit]));

    let schedule = scheduled(&listing, 16, false);
    assert!(schedule.demand.vector <= 16 && computes_the_same(&listing, &schedule), "{:?}", schedule.demand);
    assert_eq!(Scheduled::new(&listing, &schedule).num_insts(), listing.num_insts());
}

/// A loop computes four values from a scalar, which are used after it.
fn values_from_a_loop(branch: fn([Block; 2]) -> Branch) -> Listing {
    let mut listing = start();
    let body = listing.start_block();
    let counter = listing.compute(LOAD, (Bank::Scalar, 1), &[]);
    store(&mut listing, 1, counter);
    let values = [(); 4].map(|()| listing.compute(PURE, VECTOR, &[counter]));
    listing.push(InstInfo { role: Role::ChangesMask, ..PLAIN }, Vec::new());
    let exit = listing.start_block();
    values.iter().for_each(|&value| _ = store(&mut listing, 1, value));
    listing.set_branch(Block::ENTRY, Branch::Jump([body]));
    listing.set_branch(body, branch([body, exit]));
    listing
}

#[test]
fn a_value_from_a_scalar_leaves_a_uniform_loop_but_not_a_divergent_one() {
    let (uniform, divergent) = (values_from_a_loop(Branch::Uniform), values_from_a_loop(Branch::Divergent));
    let schedule = scheduled(&uniform, 1, false);
    assert_eq!((schedule.demand.vector, scheduled(&divergent, 1, false).demand.vector), (1, 4));
    assert!(computes_the_same(&uniform, &schedule) && !computes_the_same(&divergent, &schedule));
    assert!(matches!(check(&divergent, &schedule), Err(Rejection::At { fault: Fault::ReadsCopy(_), .. })));
}

/// Four rows are loaded whole and four columns in halves, and each of 16 sums takes one of each. `between` stands in the
/// middle of the sums.
fn tile(between: InstInfo) -> Listing {
    let mut listing = start();
    let sums = [(); 16].map(|()| listing.compute(PLAIN, VECTOR, &[]));
    listing.push(InstInfo { role: Role::Boundary, ..PLAIN }, Vec::new());
    let operands = [(); 8].map(|()| listing.add_value(Bank::Vector, 4));
    for (index, &value) in operands.iter().enumerate() {
        let parts =
            if index < 4 { &[(Access::Write, 0, 4)][..] } else { &[(Access::Begin, 2, 2), (Access::Write, 0, 2)] };
        for &(access, first, len) in parts {
            listing.push(InstInfo { role: Role::Repeatable, ..LOAD }, vec![Operand::new(access, value, first, len)]);
        }
    }
    for (index, &sum) in sums.iter().enumerate() {
        if index == 8 {
            listing.push(between, Vec::new());
        }
        let sources = [operands[index / 4], operands[4 + index % 4]].map(|it| listing.whole(Access::Read, it));
        let info = InstInfo { stores: Spaces(2), ..PLAIN };
        listing.push(info, [&sources[..], &[listing.whole(Access::Modify, sum)]].concat());
    }
    sums.into_iter().for_each(|sum| _ = store(&mut listing, 2, sum));
    listing
}

#[test]
fn a_load_is_repeated_to_avoid_a_spill_but_not_past_a_store_that_may_alias() {
    let (free, fenced) = (tile(PLAIN), tile(InstInfo { stores: Spaces(3), ..PLAIN }));
    let schedule = scheduled(&free, 24, false);
    assert!(schedule.demand.vector == 24 && computes_the_same(&free, &schedule), "{:?}", schedule.demand);
    assert!(scheduled(&fenced, 24, false).demand.vector > 24);
    assert!(matches!(check(&fenced, &schedule), Err(Rejection::At { fault: Fault::MemoryOrder, .. })));
    let copies = schedule.blocks[0].1.iter().enumerate().filter(|(_, step)| step.placement == Placement::Repeats);
    for (index, _) in copies {
        let mut mutant = schedule.clone();
        mutant.blocks[0].1.remove(index);
        assert!(check(&free, &mutant).is_err(), "without step {index}");
    }
    let goal = Goal { registers: Registers { vector: 24, scalar: 0 }, ..Goal::default() };
    assert!(Scheduler::new(&free).unwrap().run(&goal).new_values.is_empty());
}

/// Each pair is loaded in halves and read whole. After all the others, its halves are read one after the other.
#[test]
fn a_reader_of_one_part_of_a_repeated_value_follows_the_loads_of_all() {
    let mut listing = start();
    let pairs = [(); 8].map(|()| listing.add_value(Bank::Vector, 2));
    for pair in pairs {
        for (access, half) in [(Access::Begin, 0), (Access::Write, 1)] {
            listing.push(InstInfo { role: Role::Repeatable, ..LOAD }, vec![Operand::new(access, pair, half, 1)]);
        }
        store(&mut listing, 2, pair);
    }
    for (pair, half) in pairs.into_iter().flat_map(|pair| [(pair, 0), (pair, 1)]) {
        listing.push(InstInfo { stores: Spaces(2), ..PLAIN }, vec![Operand::new(Access::Read, pair, half, 1)]);
    }
    let schedule = scheduled(&listing, 1, true);
    assert!(schedule.demand.vector == 2 && computes_the_same(&listing, &schedule), "{:?}", schedule.demand);
}

/// Four sums each go over 16 steps, and at each step they share two rows and two columns.
#[test]
fn chains_that_share_their_operands_advance_together() {
    let mut listing = start();
    let operands = [(); 4].map(|()| [(); 16].map(|()| listing.compute(LOAD, VECTOR, &[])));
    for [row, column] in [[0, 2], [0, 3], [1, 2], [1, 3]] {
        let sum = listing.compute(PLAIN, VECTOR, &[]);
        let steps = operands[row].into_iter().zip(operands[column]);
        let sum = steps.fold(sum, |sum, (a, b)| listing.compute(PLAIN, VECTOR, &[sum, a, b]));
        store(&mut listing, 2, sum);
    }
    assert_eq!(scheduled(&listing, 8, false).demand.vector, 8);
}

/// 64 values are compared, and the masks are used behind a barrier.
#[test]
fn masks_take_the_place_of_vector_registers_only_while_scalar_ones_are_left() {
    let mut listing = start();
    let values = [(); 64].map(|()| listing.compute(LOAD, VECTOR, &[]));
    listing.push(InstInfo { stores: Spaces(u8::MAX), ..PLAIN }, Vec::new());
    for value in values {
        let mask = listing.compute(PLAIN, (Bank::Scalar, 2), &[value]);
        store(&mut listing, 1, mask);
    }
    let Registers { vector, scalar } = scheduled(&listing, 1, false).demand;
    assert!(vector < 48 && scalar <= 104, "{vector} vector and {scalar} scalar registers");
}

#[test]
fn masks_that_exceed_the_scalar_registers_are_made_at_their_uses() {
    let mut listing = start();
    let lane = listing.compute(PLAIN, VECTOR, &[]);
    let masks = [(); 64].map(|()| listing.compute(PLAIN, (Bank::Scalar, 2), &[lane]));
    masks.into_iter().for_each(|mask| _ = store(&mut listing, 1, mask));
    assert!(scheduled(&listing, 8, true).demand.scalar <= 100);
}

#[test]
fn loads_join_a_clause_and_pairs_form_where_no_cycle_is_lost() {
    for neighbour in [Neighbour::Clause(0), Neighbour::Pair] {
        let mut listing = start();
        let slow = listing.compute(InstInfo { loads: Spaces(0), ..LOAD }, VECTOR, &[]);
        store(&mut listing, 2, slow);
        let loads = Spaces(u8::from(neighbour != Neighbour::Pair));
        let infos = [InstInfo { neighbour, loads, ..PLAIN }, PLAIN].repeat(4);
        infos.into_iter().for_each(|info| _ = listing.compute(info, VECTOR, &[]));
        let schedule = scheduled(&listing, 8, true);
        let joins = schedule.blocks[0].1.iter().map(|step| listing.info(step.inst).neighbour == neighbour);
        let pattern: String = joins.map(|joins| if joins { 'x' } else { '.' }).collect();
        assert_eq!(pattern, if neighbour == Neighbour::Pair { ".xx..xx..." } else { ".xxxx....." });
    }
}

#[test]
fn the_checker_names_the_instruction_and_its_fault() {
    let mut listing = start();
    let loaded = listing.compute(LOAD, VECTOR, &[]);
    let sum = listing.compute(PURE, VECTOR, &[loaded]);
    listing.push(InstInfo { stores: Spaces(1), ..PLAIN }, Vec::new());
    store(&mut listing, 2, sum);
    let verdict = |order: &[usize]| {
        let step =
            |&index: &usize| Step { inst: Inst::new(index), placement: Placement::Moves, renames: Default::default() };
        check(
            &listing,
            &Schedule { blocks: vec![(Block::ENTRY, order.iter().map(step).collect())], ..Schedule::default() },
        )
    };
    let at = |index, fault| Err(Rejection::At { inst: Inst::new(index), fault });
    assert_eq!(verdict(&[0, 2, 1, 3]), Ok(()));
    assert_eq!(verdict(&[2, 0, 1, 3]), at(0, Fault::MemoryOrder));
    assert_eq!(verdict(&[1, 0, 2, 3]), at(1, Fault::Reads(loaded)));
    assert_eq!(verdict(&[0, 2, 3]), at(1, Fault::StillRead(Block::ENTRY)));
    assert_eq!(verdict(&[0, 1, 3]), at(2, Fault::Lost));
    assert_eq!(verdict(&[0, 1, 2, 3, 3]), at(3, Fault::Misplaced));
}

#[test]
fn an_operand_outside_its_value_is_an_error() {
    let mut listing = start();
    let value = listing.add_value(Bank::Vector, 2);
    let inst = listing.push(PLAIN, vec![Operand::new(Access::Write, value, 1, 2)]);
    assert_eq!(Scheduler::new(&listing).err(), Some(Error::Operand { block: Block::ENTRY, inst: Some(inst), value }));
}

#[test]
fn waves_hide_stalls_but_not_issues() {
    let cycles = model::cycles(&copy(2, false)).unwrap();
    assert_eq!((cycles.busy, cycles.stalled, cycles.shared_by(9)), (4, 198, 26));
}

/// Every load is ready from the start and live at once, which is the worst case for a list of ready instructions.
#[test]
fn a_block_of_100_000_instructions_reaches_its_goal() {
    assert_eq!(scheduled(&copy(50_000, true), 64, false).demand.vector, 64);
}
