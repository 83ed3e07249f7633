//! The padding that AMD's GPUs leave to software: `s_nop`, `v_nop` and `s_wait_alu`. Beside it are the passes for
//! `s_set_vgpr_msb`, `s_clause` and `s_delay_alu`, and a checker.
//!
//! # 1. Show your function
//!
//! Implement [`Instructions`] for your IR: an opcode and operands for each instruction, with physical registers. An IR
//! that has `gpu_amdgpu::Code` needs nothing more, and a [`Listing`] is read from text.
//!
//! # 2. Check it, or pad it
//!
//! ```
//! use gpu_isa::Isa;
//! use gpu_targets::GFX950;
//! use gpu_wait_states::{Checker, Inserter, Listing, NewInst};
//!
//! let text = "v_readfirstlane_b32 s4, v1
//!             s_mov_b32 s5, 0
//!             global_load_dword v2, v0, s[4:5]";
//! let mut function = Listing::parse(Isa::of(&GFX950).unwrap(), text)?;
//!
//! let mut checker = Checker::new(&GFX950)?;
//! let findings = checker.check(&function)?;
//! assert_eq!((findings[0].rule.name, findings[0].found, findings[0].needed), ("valu-sgpr-vmem", 1, 5));
//!
//! let edits = Inserter::new(&GFX950)?.wait_states(&function)?;
//! assert_eq!(edits[0].inserted(), Some(NewInst::Nop(4)));
//! function.apply(&edits);
//! assert_eq!(checker.check(&function)?, []);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Inserter`] has the other passes, and says in which order they run.

mod banks;
mod check;
mod clauses;
mod delays;
mod edit;
mod function;
mod insert;
mod inserter;
mod listing;
mod program;
mod rules;
mod spacing;
#[cfg(feature = "testing")]
pub mod testing;
mod workarounds;

pub use check::{Checker, Finding, Needless, Severity};
pub use edit::{Change, Edit, NewInst, Reason};
pub use function::{Error, Instructions};
pub use inserter::{Inserter, Options};
pub use listing::{Listing, ListingError};
pub use rules::{Clock, Cure, Rule};
pub use spacing::Spacing;
pub use workarounds::{Place, Workaround};
