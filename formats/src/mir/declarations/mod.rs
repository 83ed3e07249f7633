//! What the IR declares outside the bodies of its functions: types, global variables with their data, and signatures.
//!
//! The text must be as `llc` prints it, with each declaration on one line. Sizes and alignments are those of AMD's data
//! layout, which `llc` imposes on every module.
//!
//! ```
//! use gpu_formats::mir::Ir;
//! use gpu_formats::mir::declarations::{Declarations, Piece};
//!
//! let ir = Ir::new("%pair = type { i8, float }\n@p = addrspace(4) constant %pair { i8 7, float 1.0 }\n");
//! let declarations = Declarations::read(&ir)?;
//! let data = declarations.data(&declarations.globals[0])?;
//! assert_eq!(data, [Piece::Bytes(vec![7, 0, 0, 0, 0, 0, 0x80, 0x3f])]);
//! # Ok::<(), gpu_formats::mir::declarations::Unreadable>(())
//! ```

mod constants;
mod globals;
mod module;
mod scanner;
mod signature;
mod types;

pub use constants::Piece;
pub use globals::{Global, GlobalKind, Linkage, Symbol};
pub use module::{Declarations, integer, string};
pub use scanner::Unreadable;
pub use signature::{Parameter, Signature};
pub use types::{LOCAL_ADDRESS_SPACE, Shape, Type};
