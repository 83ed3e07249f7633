//! A spilled function whose wide operands displace each other gets a few registers of room.

use std::fmt::Write;

use gpu_regalloc::text::Program;
use gpu_regalloc::{Allocator, Options, check};

/// A block of a matrix product with three rows and `columns` columns of accumulators, whose operands are loaded in
/// halves through `addresses` single registers.
fn product(columns: usize, addresses: usize) -> Program<'static> {
    let mut text = "target gfx1100\nbudget v=96\n".to_owned();
    let (first_row, first_sum, first_column) = (addresses, addresses + 3, addresses + 3 + 3 * columns);
    for value in 0..first_column + columns {
        writeln!(text, "value %{value} class=v size={}", if value < addresses { 1 } else { 8 }).unwrap();
    }
    let load = |value: usize| {
        let [low, high] = [2 * value, 2 * value + 1].map(|index| index % addresses);
        format!("op begin:%{value}[0..4] read:%{low}\nop write:%{value}[4..8] read:%{high}\n")
    };
    text += "block0 to=1\n";
    text.extend((0..addresses).map(|value| format!("op write:%{value}\n")));
    text.extend((first_sum..first_column).map(load));
    text += "block1 to=1,2\n";
    text.extend((first_row..first_sum).map(load));
    for column in 0..columns {
        text += &load(first_column + column);
        for row in (0..3).cycle().take(24) {
            let (sum, a, b) = (first_sum + 3 * column + row, first_row + row, first_column + column);
            writeln!(text, "op write:%{sum}/early read:%{a} read:%{b} read:%{sum}").unwrap();
        }
    }
    text += "block2\n";
    text.extend((0..addresses).chain(first_sum..first_column).map(|value| format!("op read:%{value}\n")));
    text.parse().unwrap()
}

#[test]
fn a_margin_is_kept_only_where_it_saves_many_moves() {
    let (mut kept, mut dropped) = (0, 0);
    for (columns, addresses) in [2, 3, 4].into_iter().flat_map(|columns| [5, 11, 18, 23].map(|it| (columns, it))) {
        let program = product(columns, addresses);
        // Three rounds leave no room for the trial.
        let [without, with] = [3, 10].map(|max_iterations| {
            let options = Options { max_iterations, ..Options::default() };
            let allocation = Allocator::new().run(&program, &program.files, &options).unwrap();
            check(&program, &program.files, &allocation).unwrap();
            allocation
        });
        if with.edits != without.edits {
            assert!(with.statistics.moves < without.statistics.moves, "{columns} columns, {addresses} addresses");
            kept += 1;
        } else {
            dropped += u32::from(with.statistics.iterations > without.statistics.iterations);
        }
    }
    assert!(kept > 0 && dropped > 0);
}
