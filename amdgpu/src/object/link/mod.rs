//! The linker. It gives the result of `ld.lld -shared`, at the same addresses, except that it merges the inputs'
//! metadata into one note and does not merge equal strings.

mod error;
mod layout;
mod references;
mod sections;
mod symbols;
mod tables;
mod write;

use gpu_targets::Target;

use super::metadata::{self, NOTE_NAME, NOTE_TYPE, TARGET};
use super::{Map, MetadataError, Relocatable, Value, Version, target_id};
pub use error::LinkError;
use layout::Layout;
use references::References;
use sections::Sections;
use symbols::Symbols;
use tables::Tables;

/// Links `inputs` into a loadable code object for `target`.
pub fn link(target: &Target, version: Version, mut inputs: Vec<Relocatable<'_>>) -> Result<Vec<u8>, LinkError> {
    let amd = target.amd().ok_or(LinkError::Target(target.name))?;
    if amd.generic_version > 0 && version < Version::V6 {
        return Err(LinkError::GenericVersion(target.name));
    }
    let note = merged_metadata(target, &mut inputs)?.map(note);
    let sections = Sections::gather(&inputs)?;
    let symbols = Symbols::resolve(&inputs, &sections)?;
    let references = References::scan(&sections, &symbols)?;
    let tables = Tables::new(&symbols);
    let layout = Layout::new(&sections, &references, &tables, note.as_deref())?;
    write::File { sections, symbols, references, tables, layout, note }.write(amd, version)
}

fn merged_metadata(target: &Target, inputs: &mut [Relocatable<'_>]) -> Result<Option<Map>, MetadataError> {
    let are_several = inputs.len() > 1;
    let mut all = inputs.iter_mut().filter_map(|input| input.metadata.take());
    let Some(mut merged) = all.next() else { return Ok(None) };
    all.try_for_each(|other| metadata::merge(&mut merged, other))?;
    // One input may have chosen a setting that the first leaves open.
    if let Some(id) = merged.get_mut(TARGET).filter(|_| are_several) {
        *id = target_id(target).into();
    }
    Ok(Some(merged))
}

/// The bytes of the section `.note`.
fn note(metadata: Map) -> Vec<u8> {
    let content = Value::Map(metadata).to_message_pack();
    let mut note = Vec::with_capacity(content.len() + 24);
    for word in [NOTE_NAME.len() as u32 + 1, content.len() as u32, NOTE_TYPE] {
        note.extend(word.to_le_bytes());
    }
    for (part, terminator) in [(NOTE_NAME, 1), (&content, 0)] {
        note.extend(part);
        note.resize((note.len() + terminator).next_multiple_of(4), 0);
    }
    note
}
