//! How a GPU orders its memory instructions, and how a program waits for them.
//!
//! A memory instruction raises a [`Counter`] when it issues and lowers it when it completes. A wait for
//! N blocks until the counter is at most N. Each counter serves one or more order [`Class`]es: members
//! of an ordered class complete in issue order, different classes in any order.
//!
//! **The one rule.** An instruction's *age* is the number of later members of its class, on the path
//! that has fewest. A wait for N ≤ age proves it complete, whatever else shares the counter: were it
//! pending, those later members would be too, and the counter would exceed N.
//!
//! [`Operation::of`] names what an opcode does, a target's [`WaitModel`] gives each operation's
//! [`Effect`], and [`WaitRules`] is that model with a function's [`Mode`] applied.
//!
//! ```
//! use gpu_targets::GFX950;
//! use gpu_targets::waits::{Counter, Operation, Syntax, Wait};
//!
//! assert_eq!(Operation::of("DS_READ_B32_gfx9", Syntax::Mir), Operation::Lds);
//! assert_eq!(Operation::of("s_frobnicate", Syntax::Assembly), Operation::Unknown);
//!
//! let model = GFX950.dependencies.counters().unwrap();
//! let (opcode, immediate) = model.encode(Wait::on(Counter::Vm, 0)).next().unwrap();
//! assert_eq!((opcode.mnemonic, immediate), ("s_waitcnt", 0x0F70));
//! ```
//!
//! The facts come from AMD's instruction set manuals for CDNA2 to CDNA5 and RDNA2 to RDNA4, and from what LLVM's
//! assembler and code generator emit. None was measured on a GPU. Where a rule asks for less than LLVM 22 does, it
//! cites the section that promises it; what no manual promises is an [`Assumption`].

mod assumptions;
mod class;
mod counter;
mod describe;
mod encoding;
mod gfx10;
mod gfx12;
mod gfx950;
mod model;
mod opcodes;
mod operation;
mod rules;
mod scoreboard;
mod selection;

pub use assumptions::{Assumption, Assumptions};
pub use class::{Class, ClassInfo, ClassSet, Guarded};
pub use counter::{Counter, CounterInfo, Wait};
pub use encoding::{WaitField, WaitOpcode};
pub use gfx10::{
    GFX1030_WAITS, GFX1100_WAITS, GFX1100_WAVE64_WAITS, GFX1102_WAITS, GFX1102_WAVE64_WAITS, GFX1150_WAITS,
    GFX1150_WAVE64_WAITS, GFX1151_WAITS, GFX1151_WAVE64_WAITS,
};
pub use gfx12::{GFX1201_WAITS, GFX1201_WAVE64_WAITS, GFX1250_WAITS};
pub use gfx950::{GFX90A_WAITS, GFX950_WAITS};
pub use model::{Dependencies, EarlyRelease, Effect, Effects, Implication, WaitModel};
pub use opcodes::Syntax;
pub use operation::{Operation, Stages};
pub use rules::{Mode, WaitRules};
pub use scoreboard::{DG2_SCOREBOARD, Errata, Pipe, PipeId, Scoreboard};
