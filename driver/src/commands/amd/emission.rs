//! The last stage of `compile` for AMD: from MIR that has its waits to checked assembly, and to an object.

use std::collections::HashSet;

use gpu_flow::ControlFlow;
use gpu_formats::assembler::assemble;
use gpu_formats::mir::Module;
use gpu_targets::Target;

use super::final_check::{Author, check_final};
use super::linking::Object;
use crate::files::{Activity, Error, Input, Options, Statistics};
use crate::toolchain::llvm::Llvm;
use crate::toolchain::round_trip::patches::{self, EmbeddedIr};
use crate::toolchain::round_trip::{banks, definitions, encodings, lds, metadata, repairs};

const EMIT: &[&str] = &["-x=mir", "-start-after=si-insert-waitcnts", "-disable-verify"];

/// The input of `llc`'s last run.
pub(super) struct Emission<'a> {
    mir: String,
    /// The names of the functions, in the order in which they are emitted.
    order: &'a [String],
    llvm: &'a Llvm<'a>,
}

/// What that run printed, with our amendments.
pub(super) struct Assembly {
    pub text: String,
    /// Whether it says anything that `llc` would not put in an object of its own.
    is_amended: bool,
}

impl<'a> Emission<'a> {
    /// `module` is `mir` as parsed.
    pub fn new(mir: &str, module: &Module<'_>, order: &'a [String], llvm: &'a Llvm<'a>) -> Self {
        let mir = repairs::for_llc(mir);
        let mut patches = Vec::new();
        if let Some(embedded) = EmbeddedIr::of(&mir) {
            patches.extend(definitions::callees_first(&mir, &embedded.ir, order));
            patches.extend(lds::declare_dynamic(&embedded, module));
        }
        if banks::are_switched(llvm.target) {
            patches.extend(banks::pin_switches(&mir));
        }
        let mir = patches::apply(&mir, patches);
        // LLVM's verifier has seen our allocation. What it could object to now is the work of LLVM's own passes.
        Self { mir: if llvm.options.verify { mir } else { repairs::unverified(&mir) }, order, llvm }
    }

    /// Runs `llc`. `module` is the MIR as parsed, and `targets` are those of its functions.
    pub fn assembly(
        &self,
        module: &Module<'_>,
        targets: &[&Target],
        record: &mut Statistics,
    ) -> Result<Assembly, Error> {
        let printed = self.llvm.llc(Activity::Emit, EMIT, &self.mir, record)?;
        let mut patches = metadata::restore(&printed, module, targets, record);
        patches.extend(lds::count_named_barriers(&printed, module.ir(), self.order));
        let is_amended = patches.iter().any(|(range, text)| printed[range.clone()] != *text);
        patches.extend(metadata::quote_descriptor_names(&printed));
        Ok(Assembly { text: patches::apply(&printed, patches), is_amended })
    }

    /// Makes a relocatable object of `assembly`.
    pub fn object(&self, assembly: Assembly, record: &mut Statistics) -> Result<Object<'static>, Error> {
        // Inline assembly may have macros, or anything else that only `llvm-mc` knows.
        let assemble = || assemble(&assembly.text, self.llvm.target).ok();
        match self.llvm.is_for_hsa().then(|| record.time(Activity::Assemble, assemble)).flatten() {
            Some(ours) => {
                Ok(Object::of_assembly(Some(ours), assembly.text.into(), self.llvm.assembler_arguments(), false))
            }
            None => self.object_by_llvm(&assembly, record).map(Object::of_elf),
        }
    }

    fn object_by_llvm(&self, assembly: &Assembly, record: &mut Statistics) -> Result<Vec<u8>, Error> {
        // The assembler refuses some of what `llc` prints: functions with unlike features, or one named like a register.
        self.llvm.assemble(&assembly.text, record).or_else(|_| {
            if !assembly.is_amended {
                return self.llvm.llc_bytes(Activity::Emit, &[EMIT, &["-filetype=obj"]].concat(), &self.mir, record);
            }
            let listing = self.llvm.llc(Activity::Emit, &[EMIT, &["-show-mc-encoding"]].concat(), &self.mir, record)?;
            self.llvm.assemble(&encodings::as_bytes(&assembly.text, &listing), record)
        })
    }
}

impl Assembly {
    /// Checks each function for hazards at its own wavefront size, and adds the waits that inline assembly lacks.
    pub fn check(
        &mut self,
        module: &Module<'_>,
        targets: &[&'static Target],
        input: &Input,
        options: &Options,
        record: &mut Statistics,
    ) -> Result<(), Error> {
        let mut functions = module.functions().iter().zip(targets).filter(|(function, _)| function.num_insts() > 0);
        let Some((_, &first)) = functions.next() else { return Ok(()) };
        let others: Vec<_> = functions.filter(|(_, target)| target.wave_size != first.wave_size).collect();
        let other_names: HashSet<_> = others.iter().map(|(function, _)| function.name()).collect();
        for (target, is_other) in [(first, false)].into_iter().chain(others.first().map(|&(_, &other)| (other, true))) {
            let is_included = |name: &str| other_names.contains(name.trim_matches('"')) == is_other;
            let text = (self.text.as_str(), Default::default());
            if let Some(repaired) =
                check_final(input, text, target, Author::Llc, is_included, options, record)?.repaired
            {
                *self = Self { text: repaired.text, is_amended: true };
            }
        }
        Ok(())
    }
}
