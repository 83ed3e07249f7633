//! `ocloc`'s program as the host of our code: whether it belongs to the G4 IR, and what its prologues leave in flight.

use std::collections::BTreeSet;
use std::ops::Range;

use gpu_flow::{ControlFlow, Inst};
use gpu_formats::g4::Kernel;
use gpu_formats::xe::{self, Message};
use gpu_formats::zebin::{KernelInfo, Program, Replacement};
use gpu_scoreboard::{Entry, REGISTER_BYTES};

use crate::files::{Dg2Kernel, Error, Input, Options};
use crate::toolchain::assembler;

const ADVICE: &str = "make both in one run, with `scripts/opencl-to-g4 --program`";

/// The program that `--program` names.
pub(super) struct Host<'b> {
    input: &'b Input,
    program: Program<'b>,
    source_digest: Option<String>,
}

/// The code that loads a kernel's inputs.
#[derive(Default)]
pub(super) struct Prologue {
    /// As assembly.
    pub text: String,
    pub unfinished: Entry,
}

/// Reads `input`, which must be a program for dg2.
pub(crate) fn read(input: &Input) -> Result<Program<'_>, Error> {
    let program = Program::read(&input.bytes).map_err(|error| input.error(error))?;
    match program.other_product() {
        Some(product) => Err(input.error(format!("this program is for Intel's product {product}, and not for dg2"))),
        None => Ok(program),
    }
}

impl<'b> Host<'b> {
    pub fn read(input: &'b Input) -> Result<Self, Error> {
        let program = read(input)?;
        if program.is_for_first_stepping() {
            return Err(input.error(
                "this program is for revision 0, which is what `ocloc -device dg2` means; use `-device acm-g10`",
            ));
        }
        Ok(Self { input, source_digest: program.source_digest(), program })
    }

    /// Leaves `kernel` the one variant that the program has a prologue for, and returns that prologue.
    pub fn admit(&self, kernel: &mut Dg2Kernel, options: &Options) -> Result<Prologue, Error> {
        let (name, file) = (kernel.g4().name(), &kernel.input().name);
        let foreign =
            |reason: String| self.input.error(format!("this program does not belong to {file}: {reason}; {ADVICE}"));
        let info = self.program.kernel(name).ok_or_else(|| foreign(format!("it has no kernel {name}")))?;
        let variant = kernel.variants.iter().position(|variant| variant.kernel.simd() == info.simd);
        let variant = variant.ok_or_else(|| foreign(format!("its {name} is SIMD{}, and no variant is", info.simd)))?;
        kernel.variants = vec![kernel.variants.swap_remove(variant)];

        let g4 = kernel.g4();
        let code = self.program.code(name).map_err(|error| self.input.error(error))?;
        compare_interfaces(g4, info).map_err(foreign)?;
        match g4.source_digest().zip(self.source_digest.as_deref()) {
            Some((ours, theirs)) if ours == theirs => {}
            Some(_) => return Err(foreign("it was compiled from another source, or with other options".to_owned())),
            None => {
                let listing = assembler::disassemble(&code.bytes[code.prologue..], [], options)?;
                compare_messages(g4, &self.read_listing(&listing)?).map_err(foreign)?;
            }
        }
        if code.prologue == 0 {
            return Ok(Prologue::default());
        }
        let listing = assembler::disassemble(&code.bytes[..code.prologue], [], options)?;
        let prologue = self.read_listing(&listing)?;
        let lines =
            (0..prologue.num_insts() as u32).map(|inst| format!("{}\n", prologue.site(Inst::from_u32(inst)).text));
        let unfinished = prologue.unfinished_at_end().map_err(|error| self.input.error(error.message))?;
        Ok(Prologue { text: lines.collect(), unfinished })
    }

    fn read_listing<'t>(&self, listing: &'t str) -> Result<xe::Kernel<'t>, Error> {
        Ok(xe::read(listing).map_err(|error| self.input.error(format!("in its code, {error}")))?.swap_remove(0))
    }

    pub fn replace(&mut self, kernel: &str, new: &Replacement) -> Result<(), Error> {
        self.program.replace(kernel, new).map_err(|error| self.input.error(error))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.program.to_bytes()
    }
}

/// The prologue puts the inputs that differ from thread to thread in whole registers from r1 on, and the others after.
fn compare_interfaces(kernel: &Kernel, info: &KernelInfo) -> Result<(), String> {
    let name = kernel.name();
    if kernel.has_barrier() && !info.has_barrier {
        return Err(format!("its {name} has no barrier"));
    }
    let start = info.per_thread_bytes.checked_next_multiple_of(REGISTER_BYTES).unwrap_or(u32::MAX);
    let shifted = |place: &Range<u32>| place.start.saturating_add(start)..place.end.saturating_add(start);
    let arguments: Vec<_> = info.arguments.iter().map(shifted).chain((start > 0).then_some(0..start)).collect();
    let holds = |outer: &Range<u32>, inner: &Range<u32>| outer.start <= inner.start && inner.end <= outer.end;
    let fits = |input: &Range<u32>, argument: &Range<u32>| holds(input, argument) || holds(argument, input);
    let inputs: Vec<_> = kernel.inputs().collect();
    if let Some((input, _)) = inputs.iter().find(|(_, input)| !arguments.iter().any(|argument| fits(input, argument))) {
        return Err(format!("its {name} has no argument where the input `{input}` lies"));
    }
    match arguments.iter().find(|argument| !inputs.iter().any(|(_, input)| fits(input, argument))) {
        Some(argument) => Err(format!("its {name} has another argument, in r{}", 1 + argument.start / REGISTER_BYTES)),
        None => Ok(()),
    }
}

/// Where nothing says what the two were compiled from, they must at least reach memory in the same ways. Spills are
/// each allocator's own, and the versions of IGC differ in their fences and in how they lay out a sampler's payload.
fn compare_messages(kernel: &Kernel, theirs: &xe::Kernel) -> Result<(), String> {
    let counts = |message: &Message| message.scratch_end().is_none() && !message.is_fence();
    let ours: BTreeSet<_> = kernel.messages().filter(counts).map(Message::without_layout).collect();
    let theirs: BTreeSet<_> =
        theirs.messages().map(|(_, message)| message).filter(counts).map(Message::without_layout).collect();
    match ours.symmetric_difference(&theirs).next() {
        Some(Message { unit, descriptor }) => {
            Err(format!("only one of the two sends the message {descriptor:#x} to {unit}"))
        }
        None => Ok(()),
    }
}
