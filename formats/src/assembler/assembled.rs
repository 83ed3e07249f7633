//! What the assembler makes of a text.

use std::ops::Range;

use gpu_amdgpu::backend::{Compiled, Routine};
use gpu_amdgpu::object::{CodeObject, LinkError, Relocatable, Version};
use gpu_targets::Target;

use crate::asm::Parsed;

/// An assembled file.
#[derive(Debug)]
pub struct Assembled {
    /// Its sections, symbols and metadata.
    pub relocatable: Relocatable<'static>,
    /// The target, with the settings that `.amdgcn_target` adds.
    pub target: &'static Target,
    /// What `.amdhsa_code_object_version` asks for, or else the default.
    pub version: Version,
    /// Its functions with virtual registers. [`compile`](super::text_form::compile) turns them into code for [`add`](Self::add).
    pub functions: Vec<Written>,
    /// How many instructions it has outside those.
    pub instructions: usize,
    /// What a runtime would not accept although the file is well formed, each with its line.
    pub warnings: Vec<(usize, String)>,
    /// Where its symbols and references stand in the text.
    pub source: SourceMap,
    /// Its instructions, for [`Assembly::read_parsed`](crate::asm::Assembly::read_parsed). It is empty if they were
    /// [known](super::Surroundings::known).
    pub parsed: Parsed,
}

impl Assembled {
    /// Whether the text has no code, no data and no metadata.
    pub fn is_empty(&self) -> bool {
        let Relocatable { sections, metadata, .. } = &self.relocatable;
        self.functions.is_empty() && metadata.is_none() && sections.iter().all(|section| section.size() == 0)
    }

    /// Adds finished functions. They can refer to any symbol of the file.
    pub fn add(&mut self, functions: &[Compiled]) -> Result<(), LinkError> {
        if functions.is_empty() {
            return Ok(());
        }
        let mut object = CodeObject::new(self.target);
        functions.iter().for_each(|function| _ = object.add(function));
        Ok(self.relocatable.append(object.version(self.version).to_relocatable()?)?)
    }
}

/// Leads from an assembled file back to its text.
#[derive(Debug, Default)]
pub struct SourceMap {
    /// The line of each relocation, by its section and offset.
    pub(super) references: Vec<(usize, u64, u32)>,
    /// The line of each definition that other files see.
    pub(super) definitions: Vec<(String, u32)>,
    /// Where each function with virtual registers stands.
    pub(super) text_forms: Vec<Range<usize>>,
}

impl SourceMap {
    /// The line that `error` is about, given that it is about this file.
    pub fn line_of(&self, error: &LinkError) -> Option<usize> {
        let line = match error {
            LinkError::Reference { section, offset, .. } => {
                self.references.iter().find(|each| (each.0, each.1) == (*section, *offset))?.2
            }
            LinkError::Duplicate { symbol, .. } => self.definitions.iter().find(|each| each.0 == *symbol)?.1,
            _ => return None,
        };
        Some(line as usize)
    }

    /// `text` with blanks in place of its functions with virtual registers, if it has any. All else keeps its offset and
    /// its line.
    pub fn without_text_form(&self, text: &str) -> Option<String> {
        let (mut result, mut copied) = (String::new(), 0);
        for range in &self.text_forms {
            result += &text[copied..range.start];
            result.extend(text[range.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
            copied = range.end;
        }
        (copied > 0).then(|| result + &text[copied..])
    }
}

/// A function of the text form. The origin of each instruction is its line.
#[derive(Clone, Debug)]
pub struct Written {
    /// The line on which it starts.
    pub line: usize,
    /// The function. It does not know yet what the functions that it calls use.
    pub routine: Routine,
}
