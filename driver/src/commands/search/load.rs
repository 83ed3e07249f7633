//! Reads what the walk has met, if it is selected, and settles its target.

use gpu_formats::asm::Header;
use gpu_formats::containers::Region;
use gpu_formats::{xe, zebin};
use gpu_targets::DG2;
use memchr::memmem;

use super::selection::Selection;
use super::walk::{Met, What, error_at, launch_file_beside};
use crate::files::{Entry, Error, Format, Input, Options, Place, Skipped};

/// A code object or a text, ready to be worked on.
pub(crate) struct Piece {
    pub place: Place,
    pub input: Input,
    /// The target id that it names, if it names one.
    pub target_id: Option<String>,
    /// The caller's options, with the target that is right for this piece.
    pub options: Options,
    launch_file: Option<Region>,
}

impl Piece {
    /// Triton's launch file for it, if it has one.
    pub fn launch_file(&self) -> Option<Region> {
        self.launch_file.clone().or_else(|| launch_file_beside(&self.place))
    }
}

/// Nothing for a file that turns out to hold no GPU code.
pub(super) fn load(Met { place, what }: Met, selection: &Selection, options: &Options) -> Option<Entry<Piece>> {
    let entry = what.and_then(|what| Loader { place, selection, options }.load(what));
    entry.unwrap_or_else(|error| Some(Entry::Failed(error)))
}

struct Loader<'a> {
    place: Place,
    selection: &'a Selection,
    options: &'a Options,
}

impl Loader<'_> {
    fn load(self, what: What) -> Result<Option<Entry<Piece>>, Error> {
        Ok(Some(match what {
            What::Other { target, reason } => self.skip(target, reason),
            What::Code(code) => match self.selection.admit(&code.target) {
                Err(reason) => self.skip(Some(code.target), reason),
                Ok(id) => {
                    let input = self.read(code.region)?;
                    match other_intel_product(&input) {
                        Some(product) => self.skip(Some(product), "the processor is not supported"),
                        None => self.piece(input, Some(code.target), id, code.launch_file),
                    }
                }
            },
            What::Named(region) => {
                let input = self.read(region)?;
                self.text(input, true)?
            }
            What::MaybeAssembly(region) => {
                let input = self.read(region)?;
                if !is_gpu_assembly(&input.bytes) {
                    return Ok(None);
                }
                self.text(input, false)?
            }
        }))
    }

    fn read(&self, region: Region) -> Result<Input, Error> {
        if region.len() > Input::MAX_BYTES {
            return Err(error_at(&self.place, "an input may have 1 GiB at most"));
        }
        let bytes = region.into_bytes().map_err(|cause| Error::Io { path: self.place.to_string(), cause })?;
        Ok(Input::new(self.place.to_string(), bytes))
    }

    fn text(self, input: Input, is_named: bool) -> Result<Entry<Piece>, Error> {
        let is_assembly = input.format() == Format::Assembly;
        let named = match is_assembly {
            true if xe::is_assembly(&input.bytes) => Some(DG2.name.to_owned()),
            true => Header::of_text(input.text()?).processor,
            false => None,
        };
        Ok(match (named, self.selection.only()) {
            (Some(named), _) => match self.selection.admit(&named) {
                Ok(id) => self.piece(input, Some(named), id, None),
                Err(reason) => self.skip(Some(named), reason),
            },
            (None, Some(only)) if is_named || only != DG2.name => self.piece(input, None, Some(only.to_owned()), None),
            (None, _) if !is_named => self.skip(None, "the assembly does not name its target; give one --target"),
            (None, _) if is_assembly && !self.selection.is_empty() => {
                return Err(input.error("the file does not name its target, and --target names several"));
            }
            (None, _) => self.piece(input, None, None, None),
        })
    }

    fn skip(self, target_id: Option<String>, reason: &'static str) -> Entry<Piece> {
        Entry::Skipped(Skipped::new(self.place, target_id, reason))
    }

    fn piece(
        self,
        input: Input,
        named: Option<String>,
        id: Option<String>,
        launch_file: Option<Region>,
    ) -> Entry<Piece> {
        let mut options = self.options.clone();
        options.target.id = id;
        Entry::Done(Piece { place: self.place, input, target_id: named, options, launch_file })
    }
}

fn other_intel_product(input: &Input) -> Option<String> {
    let program = zebin::is_program(&input.bytes).then(|| zebin::Program::read(&input.bytes).ok())??;
    Some(format!("Intel's product {}", program.other_product()?))
}

/// Whether the assembly `bytes` is for a GPU. UTF-16 might be, and gets its message later.
fn is_gpu_assembly(bytes: &[u8]) -> bool {
    const SIGNS: [&str; 5] = [".amdgcn_target", ".amdhsa_", "s_endpgm", "S_ENDPGM", "s_setpc_b64"];
    SIGNS.iter().any(|sign| memmem::find(bytes, sign.as_bytes()).is_some())
        || xe::is_assembly(bytes)
        || matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}
