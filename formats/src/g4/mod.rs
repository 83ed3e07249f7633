//! Intel's G4 IR, as IGC's finalizer dumps it before and after register allocation.
//!
//! [`read`] gives [`Kernel`]s. A [`View`] shows one to the allocator, and applies the result to it. A
//! [`ScoreboardView`] does the same for the scoreboard pass. The kernel prints as G4 through `Display`, and as Xe
//! assembly through [`Kernel::assembly`]. [`Kernel::allocate_by_scan`] is the quick way for a kernel that has registers
//! to spare. [`check`] and [`interpret`] judge an allocated kernel, ours or IGC's, against its
//! input.
//!
//! ```
//! use gpu_formats::g4;
//! use gpu_regalloc::{Allocator, Options};
//! use gpu_scoreboard::{ApplyMarks, Marker};
//!
//! let text = "
//!     .kernel end
//!     //.declare M (35) rf=r size=32 type=ud align=16 words
//!     // simdSize = 16
//!     (W) mov (8) M(0,0)<1>:ud R0_Copy0(0,0)<1;1,0>:ud
//!     (W) send.gtwy (1) null<1>:ud M(0,0) 0x2000010:ud {EOT}
//! ";
//! let kernel = &g4::read(text)?[0];
//! let mut allocated = kernel.clone();
//! let view = g4::View::new(&mut allocated, 128)?;
//! let allocation = Allocator::new().run(&view, &view.files(), &Options::default())?;
//! view.apply(&allocation);
//!
//! g4::check(kernel, &allocated)?;
//!
//! let mut view = g4::ScoreboardView::new(&mut allocated)?;
//! let marking = Marker::new().run(&view, &gpu_targets::DG2, &Default::default())?;
//! view.apply_marks(marking);
//! assert!(allocated.assembly(0)?.contains("0x2000010 {EOT,A@1}\n    nop"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arrays;
mod assembly;
mod check;
mod figures;
mod footprint;
mod inserted;
mod interface;
mod kernel;
mod listing;
mod message;
mod opcode;
mod pointers;
mod read;
mod scan;
mod scoreboard;
#[cfg(feature = "testing")]
pub mod testing;
mod view;
mod write;

pub use crate::xe::Error;
pub use assembly::Note;
pub use check::{Coverage, check, interpret, interpret_marked};
pub use figures::Figures;
pub use kernel::Kernel;
pub use listing::{Listed, ListedBlock, Purpose};
pub use read::read;
pub use scoreboard::ScoreboardView;
pub use view::{Arrays, View, ViewError};
