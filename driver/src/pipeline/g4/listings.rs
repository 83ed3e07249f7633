//! The dumps of one stage. Kernels are compiled one by one, and an input's dump holds all of its kernels.

use std::collections::BTreeMap;

use crate::files::{Error, Input, Options, Stage};

pub(crate) struct Listings<'a> {
    options: &'a Options,
    stage: Stage,
    /// By the input's name: the input, its text so far, and the number of lines in that.
    inputs: BTreeMap<&'a str, (&'a Input, String, usize)>,
}

impl<'a> Listings<'a> {
    pub fn new(options: &'a Options, stage: Stage) -> Self {
        Self { options, stage, inputs: BTreeMap::new() }
    }

    /// Adds a kernel of `input`, and returns how many lines stand before it.
    pub fn add(&mut self, input: &'a Input, kernel: &str) -> usize {
        let (_, text, lines) = self.inputs.entry(&input.name).or_insert((input, String::new(), 0));
        if self.options.dumps.after.contains(&self.stage) {
            *text += kernel;
        }
        std::mem::replace(lines, *lines + memchr::memchr_iter(b'\n', kernel.as_bytes()).count())
    }

    pub fn save(self, extension: &str) -> Result<(), Error> {
        let dumps = &self.options.dumps;
        self.inputs.into_values().try_for_each(|(input, text, _)| dumps.save(input, self.stage, extension, text))
    }
}
