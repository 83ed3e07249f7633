//! The three ways in which `check` prints what it finds.

mod groups;
mod json;
mod printer;
mod sarif;
mod text;

pub use json::Json;
pub use printer::Printer;
pub use sarif::Sarif;
pub use text::Text;
