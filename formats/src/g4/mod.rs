//! Intel's G4 IR, as IGC's finalizer dumps it before and after register allocation.
//!
//! [`read`] gives [`Kernel`]s. A [`View`] shows one to the allocator, and applies the result to it. The
//! kernel then prints as G4 through `Display`, and as Xe assembly through
//! [`Kernel::assembly`]. [`check`] and [`interpret`] judge an allocated kernel, ours or IGC's, against its
//! input.
//!
//! ```
//! use gpu_formats::g4;
//! use gpu_regalloc::{Allocator, Options};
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
//! assert!(allocated.assembly(0)?.contains("send.gtwy (1|M0) null r1"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod assembly;
mod check;
mod figures;
mod footprint;
mod kernel;
mod listing;
mod message;
mod opcode;
mod pointers;
mod read;
mod view;
mod write;

pub use check::{Coverage, check, interpret};
pub use figures::Figures;
pub use kernel::Kernel;
pub use listing::{Listed, ListedBlock, Purpose};
pub use read::read;
pub use view::{Arrays, View, ViewError};

/// What is wrong with a kernel, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct Error {
    /// The line of the text, counted from 1.
    pub line: u32,
    /// What is wrong.
    pub message: String,
}

impl Error {
    fn at(line: u32, message: impl Into<String>) -> Self {
        Self { line, message: message.into() }
    }
}
