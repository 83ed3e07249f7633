//! A small IR with a text form, for bug reports and tests.
//!
//! [`Program::capture`] copies any [`Function`](crate::Function) with its [`Files`](crate::Files).
//! Printed, that is one file which shows a fault without the compiler that met it.
//!
//! ```
//! use gpu_regalloc::text::Program;
//!
//! let text = "\
//! target gfx1201
//! budget v=4
//! value %0 class=v size=2
//! value %1 class=v
//! block0
//!   op write:%0
//!   copy write:%1 read:%0[1..2]
//!   op read:%1 read:s4..6
//! ";
//! let program: Program = text.parse()?;
//! assert_eq!(program.to_string(), text);
//! # Ok::<(), gpu_regalloc::text::ParseError>(())
//! ```
//!
//! # The text form
//!
//! A line is a list of words, and `#` starts a comment. `v4` is a register and `v4..6` a run of two.
//!
//! | Line | Meaning |
//! |---|---|
//! | `target gfx1201 wave=64` | Comes first. For a GPU of your own, read the text with [`Program::parse_for`]. |
//! | `budget s=20 v=8` | Registers for each file; the whole file where none is given. |
//! | `reserved s32`, `callee-saved v40..48`, `max-waves 4`, `callable`, `scratch-bytes 64` | The rest of [`Files`](crate::Files). |
//! | `allows-whole-wave-edits` | See [`Function::allows_whole_wave_edits`](crate::Function::allows_whole_wave_edits). |
//! | `coalesces-copies` | See [`Function::coalesces_copies`](crate::Function::coalesces_copies). |
//! | `marking s pairs` | The [`Marking`](crate::function::Marking) of a file, by pairs or not. |
//! | `value %0 class=v size=2 align=2` | A class is a file, a group (`v*`) or a range (`v0..128`). Also `piece=BYTES`, `hint=REG`, `nospill`, `stationary`, `pin=REG`. |
//! | `block0 to=1,2 parks=2 lanes=2` | Starts a block: its successors, where it parks lanes, where a lane may go. |
//! | `block1 params=%3,%4 to=1,2 args0=%5[2],undef` | A block with parameters, and the arguments for its successor number 0: %5 from its register 2 on, and nothing. |
//! | `op narrows write:%1 read:%0[1..2]` | An instruction: `op`, `copy`, `const`, `undef`, `keep` or `branch`; then any of `narrows`, `restores`, `inverts`, `whole-wave`, `end-whole-wave`, `glued`, `holds`, `late`, `all-lanes` (it writes inactive lanes), `marks`, `waits` (its [`MarkRole`](crate::function::MarkRole)), `clobbers=RUNS`, `equals=INST`; then operands. |
//! | `prefer 3 bank %0[0..1] %1[0..1]` | A [`Preference`](crate::function::Preference) of instruction 3: `bank`, `parity` or `disjoint`. |
//!
//! An operand is `read`, `write`, `begin`, `modify` or `mention`, a colon, and a value or a run. Marks
//! may follow: `/early`, `/exact`, `/form`, `/class=CLASS`, `/unaligned` and `/cross`.
//!
//! An allocated program also has:
//!
//! | Text | Meaning |
//! |---|---|
//! | `read:%0@v4`, `read:%3@r7.16` | An operand's place, before its marks; for a piece, with the byte. |
//! | `form=a` on an instruction, `- copy ...` | The form chosen; a removed instruction. |
//! | `live=v0..2,s4` on a block | Its live-in registers. |
//! | `hosts v7`, `whole-wave v6`, `scratch-slots 2` | The rest of [`Allocation`](crate::Allocation). |
//! | `+ move v2 v0..2`, `+ swap v0 v1`, `+ store 0 v0`, `+ load s4 v7.3`, `+ recompute v0 12`, `+ undefined v0` | Edits, destination first. A slot is an offset, or a host and a position. |
//! | `+ whole-wave move v2 v0` | An edit that runs with all lanes on. |

mod parse;
mod print;
mod program;
mod words;

pub use parse::ParseError;
pub use program::{BasicBlock, Instruction, Program};
