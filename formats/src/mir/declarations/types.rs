//! The types of the IR, with their sizes and alignments.

use std::sync::{Arc, OnceLock};

use hashbrown::HashMap;

use super::scanner::{Scanner, Unreadable};
use crate::mir::address_space::{
    BUFFER, BUFFER_POINTER, CONSTANT_32_BIT, LOCAL, PRIVATE, REGION, STRIDED_BUFFER_POINTER,
};

/// The address space of LDS.
pub const LOCAL_ADDRESS_SPACE: u32 = LOCAL;

const FLOATS: [(&str, u64); 5] = [("half", 16), ("bfloat", 16), ("float", 32), ("double", 64), ("fp128", 128)];

/// A type that has a size.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Type {
    /// What it is made of.
    pub shape: Shape,
    /// The distance in bytes between two of it in an array.
    pub size: u64,
    /// Its alignment as a member or an argument.
    pub align: u64,
    /// How many named barriers it holds.
    pub named_barriers: u64,
    /// The bits of its value, without the padding after them.
    pub(super) bits: u64,
}

/// What a [`Type`] is made of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// An integer of so many bits.
    Integer(u64),
    /// The floating-point type of this name.
    Float(&'static str),
    /// A pointer into this address space.
    Pointer(u32),
    /// So many scalars with no padding between them.
    Vector(u64, Arc<Type>),
    /// So many elements.
    Array(u64, Arc<Type>),
    /// Members, each with its offset.
    Struct(Arc<[(u64, Type)]>),
    /// `target("amdgcn.named.barrier", 0)`.
    NamedBarrier,
}

impl Type {
    /// A type that is aligned to its size, rounded up to a power of two, or to `most` if that is less.
    fn of_bits(shape: Shape, bits: u64, most: u64) -> Option<Self> {
        let align = bits.div_ceil(8).checked_next_power_of_two()?.min(most);
        Some(Self { shape, size: bits.div_ceil(8).checked_next_multiple_of(align)?, align, named_barriers: 0, bits })
    }

    fn pointer(space: u32) -> Option<Self> {
        let bits = match space {
            REGION | LOCAL | PRIVATE | CONSTANT_32_BIT => 32,
            BUFFER_POINTER => 160,
            BUFFER => 128,
            STRIDED_BUFFER_POINTER => 192,
            _ => 64,
        };
        Self::of_bits(Shape::Pointer(space), bits, u64::MAX)
    }

    fn aggregate(shape: Shape, size: u64, align: u64, named_barriers: u64) -> Option<Self> {
        Some(Self { shape, size, align, named_barriers, bits: size.checked_mul(8)? })
    }

    fn array(count: u64, element: Self) -> Option<Self> {
        let Self { size, align, named_barriers, .. } = element;
        let shape = Shape::Array(count, element.into());
        Self::aggregate(shape, size.checked_mul(count)?, align, named_barriers.checked_mul(count)?)
    }

    fn structure(members: Vec<Self>, is_packed: bool) -> Option<Self> {
        let (mut end, mut align, mut barriers, mut placed) = (0u64, 1, 0u64, Vec::new());
        for member in members {
            let own_align = if is_packed { 1 } else { member.align };
            let offset = end.checked_next_multiple_of(own_align)?;
            (end, align) = (offset.checked_add(member.size)?, align.max(own_align));
            barriers = barriers.checked_add(member.named_barriers)?;
            placed.push((offset, member));
        }
        Self::aggregate(Shape::Struct(placed.into()), end.checked_next_multiple_of(align)?, align, barriers)
    }

    /// The alignment that a global variable gets where nothing asks for another.
    pub(super) fn preferred_align(&self) -> u64 {
        match &self.shape {
            Shape::Array(_, element) => element.preferred_align(),
            Shape::Struct(_) => self.align.max(8),
            _ => self.align,
        }
    }
}

/// The module's named types. Each is read when it is first used.
#[derive(Debug, Default)]
pub(super) struct Types<'a>(HashMap<&'a str, (&'a str, OnceLock<Type>)>);

impl<'a> Types<'a> {
    /// Takes `NAME = type DEFINITION`.
    pub fn define(&mut self, mut scanner: Scanner<'a>) -> Result<(), Unreadable> {
        let name = scanner.name()?;
        scanner.expect("= type")?;
        self.0.insert(name, (scanner.rest(), OnceLock::new()));
        Ok(())
    }

    /// Takes a type.
    pub fn read(&self, scanner: &mut Scanner<'a>) -> Result<Type, Unreadable> {
        let too_large = || Unreadable("a type is too large".into());
        scanner.nested(|scanner| self.read_unless_too_large(scanner))?.ok_or_else(too_large)
    }

    fn read_unless_too_large(&self, scanner: &mut Scanner<'a>) -> Result<Option<Type>, Unreadable> {
        let start = *scanner;
        Ok(if scanner.eat("%") {
            let (definition, known) = self.0.get(scanner.name()?).ok_or_else(|| start.expected("a known type"))?;
            match known.get() {
                Some(known) => Some(known.clone()),
                None => Some(self.read(&mut scanner.over(definition)).map(|it| known.get_or_init(|| it).clone())?),
            }
        } else if scanner.eat("<{") {
            Type::structure(self.members(scanner, "}>")?, true)
        } else if scanner.eat("{") {
            Type::structure(self.members(scanner, "}")?, false)
        } else if scanner.eat("[") {
            let (count, element) = self.elements(scanner, "]")?;
            Type::array(count, element)
        } else if scanner.eat("<") {
            let (count, element) = self.elements(scanner, ">")?;
            let bits = element.bits.checked_mul(count);
            bits.and_then(|bits| Type::of_bits(Shape::Vector(count, element.into()), bits, u64::MAX))
        } else {
            match scanner.word() {
                "ptr" => Type::pointer(scanner.address_space()?),
                "target" if scanner.group().is_some_and(|it| it.starts_with("\"amdgcn.named.barrier\"")) => {
                    Type::aggregate(Shape::NamedBarrier, 16, 16, 1)
                }
                word if let Some(&(name, bits)) = FLOATS.iter().find(|float| float.0 == word) => {
                    Type::of_bits(Shape::Float(name), bits, u64::MAX)
                }
                word if let Some(Ok(bits)) = word.strip_prefix('i').map(str::parse) => {
                    Type::of_bits(Shape::Integer(bits), bits, 8)
                }
                _ => return Err(start.expected("a type that has a size")),
            }
        })
    }

    fn members(&self, scanner: &mut Scanner<'a>, end: &str) -> Result<Vec<Type>, Unreadable> {
        let mut members = Vec::new();
        while !scanner.eat(end) {
            members.push(self.read(scanner)?);
            scanner.eat(",");
        }
        Ok(members)
    }

    fn elements(&self, scanner: &mut Scanner<'a>, end: &str) -> Result<(u64, Type), Unreadable> {
        let count = scanner.number()?;
        scanner.expect("x")?;
        let element = self.read(scanner)?;
        scanner.expect(end).map(|()| (count, element))
    }
}
