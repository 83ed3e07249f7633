//! Writes the files that the library includes.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::Path;

use crate::hash::first_slot;
use crate::record::NONE;

pub fn write(name: &str, contents: impl AsRef<[u8]>) {
    let folder = std::env::var_os("OUT_DIR").expect("Cargo runs this script");
    std::fs::write(Path::new(&folder).join(name), contents).expect("the output folder is writable");
}

/// An index as a column of a record.
pub fn column(index: usize) -> u16 {
    u16::try_from(index).ok().filter(|&index| index != NONE).expect("the table has outgrown its 16-bit columns")
}

/// Writes `NAME.starts` for lists of these lengths that lie end to end.
pub fn write_starts(name: &str, lengths: impl Iterator<Item = usize>) {
    let (mut bytes, mut end) = (vec![0; 4], 0);
    for length in lengths {
        end += length as u32;
        bytes.extend(end.to_le_bytes());
    }
    write(&format!("{name}.starts"), bytes);
}

/// Writes `NAME.starts` for `lists`, and returns the source of a static array that holds them end to end. Each distinct
/// item becomes a constant, which compiles much faster than repeating its expression.
pub fn write_lists<T: Copy + Eq + Hash>(
    name: &str,
    of: &str,
    lists: &[Vec<T>],
    expression: impl Fn(T) -> String,
) -> String {
    let (array, mut numbers, mut source) = (name.to_ascii_uppercase(), HashMap::new(), String::new());
    let mut items = Vec::new();
    for &item in lists.iter().flatten() {
        let next = numbers.len();
        let number = *numbers.entry(item).or_insert_with(|| {
            source += &format!("const {array}_{next}: {of} = {};\n", expression(item));
            next
        });
        items.push(format!("{array}_{number}"));
    }
    write_starts(name, lists.iter().map(Vec::len));
    source + &format!("static {array}: [{of}; {}] = [{}];\n", items.len(), items.join(","))
}

pub fn write_numbers<'a>(name: &str, numbers: impl IntoIterator<Item = &'a u16>) {
    write(name, numbers.into_iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<u8>>());
}

/// Names, numbered in the order in which they first come.
#[derive(Default)]
pub struct Names {
    pub list: Vec<&'static str>,
    numbers: HashMap<&'static str, u16>,
}

impl Names {
    pub fn add(&mut self, name: &'static str) -> u16 {
        *self.numbers.entry(name).or_insert_with(|| {
            self.list.push(name);
            column(self.list.len() - 1)
        })
    }

    pub fn find(&self, name: &str) -> Option<u16> {
        self.numbers.get(name).copied()
    }

    /// Writes the text, where each name starts, and a hash table. Earlier names are found with fewer probes.
    pub fn write(&self, file: &str) {
        let mut slots = vec![NONE; (self.list.len() * 3 / 2).next_power_of_two()];
        for (number, name) in self.list.iter().enumerate() {
            let mut slot = first_slot(name.as_bytes(), slots.len());
            while slots[slot] != NONE {
                slot = (slot + 1) % slots.len();
            }
            slots[slot] = column(number);
        }
        write(&format!("{file}.text"), self.list.concat());
        write_starts(file, self.list.iter().map(|name| name.len()));
        write_numbers(&format!("{file}.slots"), &slots);
    }
}
