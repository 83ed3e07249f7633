//! Interned names.

use std::borrow::Cow;

use hashbrown::HashMap;

/// Distinct names, numbered from 0 in order of first appearance.
#[derive(Clone, Debug, Default)]
pub(super) struct Names<'a> {
    names: Vec<Cow<'a, str>>,
    numbers: HashMap<Cow<'a, str>, u32>,
}

impl<'a> Names<'a> {
    #[inline]
    pub fn intern(&mut self, name: impl Into<Cow<'a, str>>) -> u32 {
        let name = name.into();
        self.find(&name).unwrap_or_else(|| {
            let number = self.names.len() as u32;
            self.numbers.insert(name.clone(), number);
            self.names.push(name);
            number
        })
    }

    #[inline]
    pub fn find(&self, name: &str) -> Option<u32> {
        self.numbers.get(name).copied()
    }

    #[inline]
    pub fn get(&self, number: u32) -> &str {
        &self.names[number as usize]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.names.iter().map(|name| &**name)
    }
}
