//! Room in a buffer, in sizes that an allocator serves cheaply.

/// Allocators keep a pool of pages for each size up to about this one.
const LARGEST_POOLED: usize = 128 << 10;

/// Gives `buffer` room for `length` items in all.
///
/// The room is rounded up to a power of two in bytes. Buffers of different types and lengths then come from the same few
/// pools, where exact sizes would each open a pool of their own, whose memory the kernel must first clear.
#[inline]
pub fn make_room<T>(buffer: &mut Vec<T>, length: usize) {
    if buffer.capacity() < length {
        let size = size_of::<T>();
        let rounded = if length <= LARGEST_POOLED / size { (length * size).next_power_of_two() / size } else { length };
        buffer.reserve_exact(rounded - buffer.len());
    }
}

/// An empty buffer with [room](make_room) for `length` items.
#[inline]
pub fn with_room<T>(length: usize) -> Vec<T> {
    let mut buffer = Vec::new();
    make_room(&mut buffer, length);
    buffer
}
