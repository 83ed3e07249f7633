//! A small IR with a text form, for bug reports and tests.
//!
//! [`Program::capture`] copies any [`WaitFunction`](crate::WaitFunction). Printed, that is one file which
//! shows a fault without the compiler that met it.
//!
//! ```
//! use gpu_waitcnt::text::Program;
//! use gpu_waitcnt::{ApplyWaits, WaitInserter};
//!
//! let text = "\
//! target gfx950 wave=64
//! block0 to=1
//!   GlobalLoad write:v[4:5] read:v0
//!   GlobalLoad write:v6 read:v0
//! block1
//!   Valu write:v7 read:v5
//! ";
//! let mut program: Program = text.parse()?;
//! assert_eq!(program.to_string(), text);
//!
//! let waits = WaitInserter::new(program.shipped_target().unwrap()).run(&program)?;
//! program.apply_waits(&waits);
//! assert!(program.to_string().contains("block1\n  Wait vmcnt=1\n  Valu"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # The text form
//!
//! A line is a list of words, and `#` starts a comment.
//!
//! | Line | Meaning |
//! |---|---|
//! | `target gfx1201 wave=64` | Optional. |
//! | `function callee finished` | [`Properties`]: `callee` or `naked`, and the name of each field that is set. |
//! | `block0 to=1,2` | Starts a block, and lists its successors. Blocks are numbered in order. |
//! | `GlobalLoad write:v[4:5] read:exec` | An [`Operation`](gpu_targets::waits::Operation), its operands as assembly spells them, and any of the words below. |
//!
//! | Word | Field of [`Instruction`] |
//! |---|---|
//! | `vmcnt=1`, `dscnt=0` | `wait` |
//! | `keep=1`, `stages=2` | `marks`; the stages are a mask |
//! | `object=3`, `apart=3,4`, `overwrites=3,4`, `interlocked`, `removed=SoftWait` | The one of that name |

mod capture;
mod parse;
mod print;
mod program;

pub use parse::ParseError;
pub use program::{Instruction, Program};

use crate::Properties;

/// The switches of `properties`, by their names in the text.
fn switches(properties: &mut Properties) -> [(&'static str, &mut bool); 10] {
    // Without `..`, a new property cannot be forgotten here.
    let Properties {
        entry: _,
        finished,
        expert_scheduling,
        unoptimized,
        hides_memory_accesses,
        samples_keep_no_order,
        precise_memory,
        expand_for_profiling,
        dynamic_vgprs,
        needs_replay_mode,
        needs_entry_prefetch,
    } = properties;
    [
        ("finished", finished),
        ("expert_scheduling", expert_scheduling),
        ("unoptimized", unoptimized),
        ("hides_memory_accesses", hides_memory_accesses),
        ("samples_keep_no_order", samples_keep_no_order),
        ("precise_memory", precise_memory),
        ("expand_for_profiling", expand_for_profiling),
        ("dynamic_vgprs", dynamic_vgprs),
        ("needs_replay_mode", needs_replay_mode),
        ("needs_entry_prefetch", needs_entry_prefetch),
    ]
}
