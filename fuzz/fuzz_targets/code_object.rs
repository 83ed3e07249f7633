//! Reads any bytes as a code object, and links them if they are a relocatable one. The input is also taken as a list of
//! changes to a whole file, since few random files get past the header.

#![no_main]

use std::sync::LazyLock;

use gpu_amdgpu::object::{ObjectFile, Relocatable, link};
use gpu_formats::assembler::assemble;

static WHOLE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let text =
        include_str!("../../tests/cases/assembler/kernel.gfx1201.s").to_owned() + ".data\n.quad scale, outside\n";
    let assembled = assemble(&text, &gpu_targets::GFX1201).unwrap();
    link(assembled.target, assembled.version, vec![assembled.relocatable]).unwrap()
});

fn read(bytes: &[u8]) {
    if let Ok(file) = ObjectFile::parse(bytes) {
        for function in file.functions() {
            assert!(file.bytes_at(function.address).unwrap().starts_with(function.bytes));
            function.descriptor.map(|descriptor| descriptor.to_bytes(file.target_of(function)));
        }
        let _ = (file.references(), file.kernel_metadata());
    }
    if let Ok((relocatable, target, version)) = Relocatable::parse(bytes)
        && relocatable.sections.iter().all(|section| section.align.max(section.size()) < 1 << 20)
    {
        let _ = link(target, version, vec![relocatable]);
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    read(input);
    let mut changed = WHOLE.clone();
    for &[low, high, byte] in input.as_chunks().0.iter().take(64) {
        changed[usize::from(u16::from_le_bytes([low, high])) % WHOLE.len()] = byte;
    }
    read(&changed);
});
