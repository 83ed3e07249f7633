//! Assembles any text. What is accepted must link or be refused, and what links must be read back.

#![no_main]

use gpu_amdgpu::object::{ObjectFile, ReadError, link};
use gpu_formats::asm::Header;
use gpu_formats::assembler::assemble;
use gpu_targets::{GFX942, Target};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let header = Header::of_text(text);
    let named = header.processor.and_then(|name| Target::find(&name, header.wave_size).ok());
    let Ok(assembled) = assemble(text, named.unwrap_or(&GFX942)) else { return };
    assembled.source.without_constants(text);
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
