//! The nodes of debug metadata, for whoever writes DWARF from them.

use std::hash::{Hash, Hasher};

use gpu_flow::Inst;

use super::metadata::{DEEPEST_INLINING, DebugMetadata, field, string};
use crate::mir::{Function, MetadataId};

/// A node, such as a `DILocation` or a `DIFile`. Two are equal only if they are one definition in the text.
#[derive(Clone, Copy, Debug)]
pub struct DebugNode<'a>(&'a str);

impl PartialEq for DebugNode<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_ptr() == other.0.as_ptr()
    }
}

impl Eq for DebugNode<'_> {}

impl Hash for DebugNode<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.as_ptr().hash(state);
    }
}

impl<'a> DebugNode<'a> {
    /// The field `key` as it is written, such as `FullDebug`.
    pub fn word(self, key: &str) -> Option<&'a str> {
        field(self.0, key)
    }

    /// The number in the field `key`. The IR leaves out those that are 0.
    pub fn number(self, key: &str) -> u32 {
        self.word(key).and_then(|number| number.parse().ok()).unwrap_or(0)
    }

    /// The text in the field `key`. The IR leaves out those that are empty.
    pub fn text(self, key: &str) -> String {
        string(self.0, key).unwrap_or_default()
    }
}

impl<'a> DebugMetadata<'a> {
    /// The node `id`.
    pub fn numbered(&self, id: MetadataId) -> Option<DebugNode<'a>> {
        self.nodes.get(&id).copied().map(DebugNode)
    }

    /// The `DILocation` of `inst`.
    pub fn of_instruction(&self, function: &Function<'a>, inst: Inst) -> Option<DebugNode<'a>> {
        self.location_node(function, inst).map(DebugNode)
    }

    /// The node in the field `key` of `node`.
    pub fn follow(&self, node: DebugNode<'a>, key: &str) -> Option<DebugNode<'a>> {
        self.node(node.word(key)?).map(DebugNode)
    }

    /// The `DISubprogram` whose source holds `location`.
    pub fn subprogram(&self, location: DebugNode<'a>) -> Option<DebugNode<'a>> {
        self.chain(location, "scope").find(|scope| scope.0.starts_with("DISubprogram("))
    }

    /// `node`, and each that the field `key` of the one before leads to.
    pub fn chain(&self, node: DebugNode<'a>, key: &str) -> impl Iterator<Item = DebugNode<'a>> {
        std::iter::successors(Some(node), move |&node| self.follow(node, key)).take(DEEPEST_INLINING)
    }
}
