//! The YAML fields that precede a function's body.
//!
//! Each field remembers its text until an edit reaches it, so the others come back as they were written.

use std::borrow::Cow;
use std::fmt;

/// A function's fields: `name`, `stack`, `frameInfo`, `machineFunctionInfo` and so on.
///
/// A path names a field from the top: `&["machineFunctionInfo", "isEntryFunction"]`.
#[derive(Clone, Debug)]
pub struct Header<'a> {
    pub(super) root: Node<'a>,
}

/// A field or an item of a list, with its value.
#[derive(Clone, Debug, Default)]
pub struct Node<'a> {
    /// Empty for an item of a list.
    pub(super) key: &'a str,
    pub(super) value: Value<'a>,
    /// Its whole lines, if it has lines of its own and is unchanged.
    pub(super) source: Option<&'a str>,
}

#[derive(Clone, Debug)]
pub(super) enum Value<'a> {
    /// With its quotes.
    Scalar(Cow<'a, str>),
    /// In brackets or braces.
    Flow { is_list: bool, children: Vec<Node<'a>> },
    /// A child to a line.
    Lines { indent: usize, children: Vec<Node<'a>> },
}

impl Default for Value<'_> {
    fn default() -> Self {
        Self::Scalar(Cow::Borrowed(""))
    }
}

impl<'a> Node<'a> {
    /// The field `key` of this mapping.
    pub fn field(&self, key: &str) -> Option<&Node<'a>> {
        self.items().iter().find(|child| child.key == key)
    }

    /// The items of a list, or the fields of a mapping.
    pub fn items(&self) -> &[Node<'a>] {
        match &self.value {
            Value::Scalar(_) => &[],
            Value::Flow { children, .. } | Value::Lines { children, .. } => children,
        }
    }

    /// A scalar's text, without its quotes.
    pub fn scalar(&self) -> Option<&str> {
        let Value::Scalar(text) = &self.value else { return None };
        Some(unquote(text))
    }

    /// The scalar in the field `key`.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.field(key)?.scalar()
    }

    /// The children, for an edit. A node that had none becomes a collection with a child to a line.
    pub(super) fn children_mut(&mut self, indent: usize) -> &mut Vec<Node<'a>> {
        self.source = None;
        if self.items().is_empty() {
            self.value = Value::Lines { indent, children: Vec::new() };
        }
        match &mut self.value {
            Value::Flow { children, .. } | Value::Lines { children, .. } => children,
            Value::Scalar(_) => unreachable!("a scalar has no items, so it was replaced"),
        }
    }

    pub(super) fn field_mut(&mut self, key: &'a str, indent: usize) -> &mut Node<'a> {
        let children = self.children_mut(indent);
        let index = children.iter().position(|child| child.key == key).unwrap_or_else(|| {
            // The body stays last.
            let index = children.iter().position(|child| child.key == "body").unwrap_or(children.len());
            children.insert(index, Node { key, ..Node::default() });
            index
        });
        children[index].source = None;
        &mut children[index]
    }

    pub(super) fn write_lines(&self, f: &mut fmt::Formatter<'_>, indent: usize, newline: &str) -> fmt::Result {
        if let Some(source) = self.source {
            f.write_str(source)?;
            return if source.ends_with('\n') { Ok(()) } else { f.write_str(newline) };
        }
        write!(f, "{:indent$}{}{}", "", self.key, if self.key.is_empty() { "-" } else { ":" })?;
        if let Value::Lines { indent, children } = &self.value {
            f.write_str(newline)?;
            return children.iter().try_for_each(|child| child.write_lines(f, *indent, newline));
        }
        // LLVM lines values up in this column.
        let padding = if self.key.is_empty() { 1 } else { 16usize.saturating_sub(self.key.len()).max(1) };
        write!(f, "{:padding$}", "")?;
        self.write_flow(f)?;
        f.write_str(newline)
    }

    fn write_flow(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_list = match &self.value {
            Value::Scalar(text) => return f.write_str(text),
            Value::Flow { is_list, .. } => *is_list,
            Value::Lines { children, .. } => children.iter().all(|child| child.key.is_empty()),
        };
        f.write_str(if is_list { "[" } else { "{" })?;
        for (index, child) in self.items().iter().enumerate() {
            f.write_str(if index == 0 { " " } else { ", " })?;
            if !is_list {
                write!(f, "{}: ", child.key)?;
            }
            child.write_flow(f)?;
        }
        f.write_str(if is_list { " ]" } else { " }" })
    }
}

pub(super) fn unquote(text: &str) -> &str {
    ['\'', '"'].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

impl<'a> Header<'a> {
    /// The node at `path`.
    pub fn node(&self, path: &[&str]) -> Option<&Node<'a>> {
        path.iter().try_fold(&self.root, |node, key| node.field(key))
    }

    /// The scalar at `path`, without its quotes.
    pub fn get(&self, path: &[&str]) -> Option<&str> {
        self.node(path)?.scalar()
    }

    /// Whether the field at `path` is there and true.
    pub fn flag(&self, path: &[&str]) -> bool {
        self.get(path).is_some_and(|value| ["true", "yes", "on"].iter().any(|yes| value.eq_ignore_ascii_case(yes)))
    }

    /// The items of the list at `path`; none if it is missing. The items of `registers` are not kept here:
    /// see [`Function::virtual_register`](super::Function::virtual_register).
    pub fn items(&self, path: &[&str]) -> &[Node<'a>] {
        self.node(path).map_or(&[], Node::items)
    }

    /// Sets or adds the field at `path`. `yaml` is written as it is, so `'$sgpr0'` needs its quotes.
    pub fn set(&mut self, path: &[&'a str], yaml: impl Into<Cow<'a, str>>) {
        self.node_mut(path).0.value = Value::Scalar(yaml.into());
    }

    /// Sets or adds the field `key` of the item at `index` of the list at `path`.
    ///
    /// # Panics
    /// If the list has no such item.
    pub fn set_in_item(&mut self, path: &[&'a str], index: usize, key: &'a str, yaml: impl Into<Cow<'a, str>>) {
        let (list, indent) = self.node_mut(path);
        list.children_mut(indent)[index].field_mut(key, indent + 2).value = Value::Scalar(yaml.into());
    }

    /// Appends an item to the list at `path`, which is added if it is missing.
    pub fn push(&mut self, path: &[&'a str], yaml: impl Into<Cow<'a, str>>) {
        let (list, indent) = self.node_mut(path);
        list.children_mut(indent).push(Node { value: Value::Scalar(yaml.into()), ..Node::default() });
    }

    /// The node at `path`, marked as changed, and the indentation for children that it may be given.
    pub(super) fn node_mut(&mut self, path: &[&'a str]) -> (&mut Node<'a>, usize) {
        path.iter().fold((&mut self.root, 0), |(node, indent), key| {
            let indent = if let Value::Lines { indent, .. } = node.value { indent } else { indent };
            (node.field_mut(key, indent), indent + 2)
        })
    }
}
