//! Packs the text in `table/` into arrays that the library uses as they are.

#[path = "../src/table/hash.rs"]
mod hash;
mod layouts;
mod opcodes;
mod operand_sets;
mod output;
#[path = "../src/table/record.rs"]
#[allow(dead_code)]
mod record;
mod shared;
mod text;
mod tree;

fn main() {
    println!("cargo::rerun-if-changed=table");
    let shared = shared::pack();
    opcodes::pack(&shared);
}
