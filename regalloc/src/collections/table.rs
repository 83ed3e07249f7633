//! Lists of items by a dense key, in two flat arrays.

/// For each key, its items in the order in which they were given.
#[derive(Clone, Debug)]
pub struct Table<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { starts: Vec::new(), items: Vec::new() }
    }
}

impl<T: Copy> Table<T> {
    /// Groups `pairs` of a key below `keys` and an item.
    pub fn of(keys: usize, pairs: &[(u32, T)]) -> Self {
        let mut table = Self::default();
        table.fill(keys, pairs);
        table
    }

    /// As [`of`](Self::of), keeping the buffers.
    pub fn fill(&mut self, keys: usize, pairs: &[(u32, T)]) {
        refill(&mut self.starts, keys + 1, 0);
        self.items.clear();
        if pairs.is_empty() {
            return;
        }
        pairs.iter().for_each(|&(key, _)| self.starts[key as usize] += 1);
        let mut end = 0;
        for start in &mut self.starts {
            end += *start;
            *start = end;
        }
        gpu_flow::make_room(&mut self.items, pairs.len());
        self.items.extend(pairs.iter().map(|pair| pair.1));
        for &(key, item) in pairs.iter().rev() {
            self.starts[key as usize] -= 1;
            self.items[self.starts[key as usize] as usize] = item;
        }
    }

    /// Where the items of `key` lie among all items, for side tables.
    #[inline]
    pub fn indices(&self, key: usize) -> std::ops::Range<usize> {
        self.starts[key] as usize..self.starts[key + 1] as usize
    }

    #[inline]
    pub fn row(&self, key: usize) -> &[T] {
        &self.items[self.indices(key)]
    }

    /// Whether `key` has no item.
    #[inline]
    pub fn is_empty_at(&self, key: usize) -> bool {
        self.starts[key + 1] == self.starts[key]
    }

    pub fn into_items(self) -> Vec<T> {
        self.items
    }

    /// All items, by rising key.
    #[inline]
    pub fn items(&self) -> &[T] {
        &self.items
    }
}

/// Makes `vector` hold `len` copies of `value`.
#[inline]
pub fn refill<T: Clone>(vector: &mut Vec<T>, len: usize, value: T) {
    vector.clear();
    gpu_flow::make_room(vector, len);
    vector.resize(len, value);
}
