//! Assembles any text. What is accepted must link or be refused, and what links must be read back.

#![no_main]

use gpu_amdgpu::object::{ObjectFile, ReadError, link};
use gpu_formats::asm::{Assembly, Header};
use gpu_formats::assembler::{Surroundings, assemble, assemble_in};
use gpu_targets::{GFX942, Target};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let header = Header::of_text(text);
    let named = header.processor.and_then(|name| Target::find(&name, header.wave_size).ok());
    let target = named.unwrap_or(&GFX942);
    let Ok(assembled) = assemble(text, target) else { return };
    let plain = assembled.source.without_text_form(text);
    let _ = Assembly::read_parsed(plain.as_deref().unwrap_or(text), target, assembled.parsed.clone());
    // The instructions that were kept give the same sections as those that are parsed.
    let again = assemble_in(text, target, Surroundings { folder: None, known: Some(&assembled.parsed) }).unwrap();
    let mut pairs = assembled.relocatable.sections.iter().zip(&again.relocatable.sections);
    assert!(pairs.all(|(first, second)| first.bytes == second.bytes));
    // Large alignments only make the file slow to write.
    if assembled.relocatable.sections.iter().any(|section| section.align > 1 << 16) {
        return;
    }
    let Ok(bytes) = link(assembled.target, assembled.version, vec![assembled.relocatable]) else { return };
    match ObjectFile::parse(&bytes) {
        Ok(file) => {
            assert_eq!(file.target().name, assembled.target.name);
            file.references().unwrap();
            file.metadata().unwrap();
        }
        // A label of the user's own may look like a descriptor.
        Err(ReadError::Damaged(message)) if message.contains("descriptor") && text.contains(".kd") => {}
        Err(error) => panic!("{error}"),
    }
});
