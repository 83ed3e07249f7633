//! The targets of the page's links.

/// The names of one function's rows within the page.
#[derive(Clone, Copy)]
pub(super) struct Anchors(pub usize);

impl Anchors {
    pub fn section(self) -> String {
        format!("f{}", self.0)
    }

    pub fn id(self, row: usize) -> String {
        format!("f{}-{row}", self.0)
    }

    pub fn link(self, row: usize) -> String {
        format!("#{}", self.id(row))
    }
}
