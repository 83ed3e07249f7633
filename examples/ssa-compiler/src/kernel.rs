//! A kernel with a matrix product, an exchange through shared memory, divergent control flow and many live values.

use crate::ir::{Op, Region, Var, Writer};

/// Each work-item has a row of the buffer. Its first words are its shares of two matrices, eight words apart.
pub const MATRIX_WORDS: u32 = 16;
/// These many counters follow them.
pub const COUNTERS: u32 = 96;

/// Each of `items` work-items adds its number to its first element of the product, and gives that to the work-item
/// opposite. That one counts the steps of the Collatz sequence from there to 1, and adds them to its counters.
pub fn collatz(items: u32) -> Region {
    Writer::default().region(|w, []| {
        let [item] = w.statement(Op::Item, &[]);
        let row = w.binary(Op::Multiply, item, 4 * (MATRIX_WORDS + COUNTERS));
        let offsets = (0..COUNTERS).map(|index| 4 * (MATRIX_WORDS + index));
        let counters: Vec<_> = offsets.map(|offset| (offset, w.unary(Op::Load(offset), row))).collect();

        let [a, b] = [0, 32].map(|offset| w.unary(Op::LoadMatrix(offset), row));
        let product = w.binary(Op::MultiplyMatrices, a, b);
        let element = w.unary(Op::FirstElement, product);
        let (own, place) = (w.binary(Op::Add, element, item), w.binary(Op::Multiply, item, 4));
        let [] = w.statement(Op::StoreShared, &[place.into(), own.into()]);
        let [] = w.statement(Op::Barrier, &[]);
        let opposite = w.binary(Op::Subtract, 4 * (items - 1), place);
        let start = w.unary(Op::LoadShared, opposite);

        let steps = steps_to_one(w, start);
        for (offset, counter) in counters {
            let sum = w.binary(Op::Add, counter, steps);
            let [] = w.statement(Op::Store(offset), &[row.into(), sum.into()]);
        }
        Vec::new()
    })
}

fn steps_to_one(w: &mut Writer, start: Var) -> Var {
    let step = w.region(|w, [number, steps]| {
        let lowest_bit = w.binary(Op::And, number, 1);
        let is_odd = w.binary(Op::Less, 0, lowest_bit);
        let rise = w.region(|w, []| {
            let tripled = w.binary(Op::Multiply, number, 3);
            vec![w.binary(Op::Add, tripled, 1)]
        });
        let fall = w.region(|w, []| vec![w.binary(Op::ShiftRight, 1, number)]);
        let next = w.unary(Op::If(rise, fall), is_odd);
        vec![w.binary(Op::Less, 1, next), next, w.binary(Op::Add, steps, 1)]
    });
    let none = w.unary(Op::Copy, 0);
    let [_, steps] = w.statement(Op::Loop(step), &[start.into(), none.into()]);
    steps
}
