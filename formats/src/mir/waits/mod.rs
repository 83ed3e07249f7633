//! MIR as the wait pass and the hazard checker see it, and the wait pass's edits applied to it.
//!
//! There are three steps. [`Facts::read`] reads the attributes and looks the instructions up.
//! [`Facts::view`] shows the function to a pass. [`ApplyWaits`](gpu_waitcnt::ApplyWaits) edits it. All
//! but the attributes is the work of [`gpu_amdgpu::waits`].
//!
//! ```
//! use gpu_formats::mir::Module;
//! use gpu_formats::mir::waits::{Facts, Overrides};
//! use gpu_targets::GFX950;
//! use gpu_waitcnt::{ApplyWaits, WaitInserter};
//!
//! let text = "name: f
//! machineFunctionInfo:
//!   isEntryFunction: true
//! body: |
//!   bb.0:
//!     $vgpr1 = DS_READ_B32_gfx9 $vgpr0, 0, 0, implicit $exec
//!     $vgpr2 = V_NOT_B32_e32 $vgpr1, implicit $exec
//! ";
//! let mut module = Module::parse(text)?;
//! let function = &mut module.functions_mut()[0];
//! let facts = Facts::read(function, &GFX950, Overrides::default())?;
//! let waits = WaitInserter::new(&GFX950).run(&facts.view(function))?;
//! function.apply_waits(&waits);
//! assert!(module.to_string().contains("    S_WAITCNT 49279\n    $vgpr2 ="));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod apply;
mod facts;

pub use apply::Explained;
pub use facts::{Facts, Overrides, Reader, View};
pub use gpu_amdgpu::waits::FactsError;
