//! Turns the layouts into Rust source, and works out which bits of each are fixed.

use std::collections::HashMap;

use crate::output::{column, write_lists};
use crate::text::{lines, variant};

/// What the decoder's tree needs to know about a layout.
pub struct Layout {
    pub number: u16,
    pub size: u8,
    pub later_words: u128,
    pub fixed: u128,
}

pub fn pack(source: &mut String) -> HashMap<&'static str, Layout> {
    let (mut layouts, mut expressions, mut lists) = (HashMap::new(), Vec::new(), Vec::new());
    for line in lines("layouts") {
        let [key, size, later_words, ignored, rule, ref slots @ ..] = line[..] else {
            panic!("a bad layout: {line:?}")
        };
        let size: u8 = size.parse().expect("a size");
        // Only padding lies beyond the fourth word and outside the fields.
        let hexadecimal = |text: &str| u128::from_str_radix(&text[text.len().saturating_sub(32)..], 16).expect("bits");
        let (later_words, ignored) = (hexadecimal(later_words), hexadecimal(ignored));
        let bits_of = |[_, to, width]: [u8; 3]| ((1u128 << width) - 1).unbounded_shl(to.into());
        let free = slots.iter().flat_map(|slot| fields(slot)).fold(ignored, |free, field| free | bits_of(field));
        let fixed = !free & !u128::MAX.unbounded_shl(8 * u32::from(size));

        let (words, rule) = ([0, 32, 64, 96].map(|shift| (later_words >> shift) as u32), variant("Rule", rule));
        expressions.push(format!("Layout {{ size: {size}, later_words: {words:?}, fixed: {fixed}, rule: {rule} }}"));
        layouts.insert(key, Layout { number: column(lists.len()), size, later_words, fixed });
        lists.push(slots.to_vec());
    }
    *source += &format!("static LAYOUTS: [Layout; {}] = [{}];\n", expressions.len(), expressions.join(",\n"));
    *source += &write_lists("slots", "Slot", &lists, |slot| {
        format!("Slot::new({}, &{:?})", variant("Codec", slot.split(':').next().unwrap_or(slot)), fields(slot))
    });
    layouts
}

/// The fields of `codec:from>to/width:...`, split where they cross from one word into the next.
fn fields(slot: &str) -> Vec<[u8; 3]> {
    let mut fields = Vec::new();
    for field in slot.split(':').skip(1) {
        let numbers: Vec<u8> = field.split(['>', '/']).map(|number| number.parse().expect("a field")).collect();
        let [mut from, mut to, mut width] = numbers[..] else { panic!("a bad field: {slot}") };
        while width > 0 {
            let part = width.min(32 - to % 32);
            fields.push([from, to, part]);
            (from, to, width) = (from + part, to + part, width - part);
        }
    }
    fields
}
