//! Turns an initialiser into bytes and addresses.

use super::scanner::{Scanner, Unreadable};
use super::types::{Shape, Type, Types};
use crate::mir::address_space::{CONSTANT, FLAT, GLOBAL, LOCAL, PRIVATE, REGION};
use crate::mir::quoting::ir_bytes;

/// Fewer zeros than this are kept among the bytes around them.
const SHORTEST_RUN_OF_ZEROS: u64 = 16;

/// A stretch of a variable's first content.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    /// These bytes.
    Bytes(Vec<u8>),
    /// So many zeros.
    Zeros(u64),
    /// An address.
    Address {
        /// The function or the variable that it counts from, by its name in the IR.
        name: &'a str,
        /// The bytes that are added.
        addend: i64,
        /// Its size: 4 or 8 bytes.
        size: u64,
    },
}

/// A number, to which the address of a global may be added.
#[derive(Clone, Copy)]
struct Scalar<'a> {
    base: Option<&'a str>,
    number: i128,
}

impl Scalar<'_> {
    fn number(number: i128) -> Self {
        Self { base: None, number }
    }
}

/// The content of a constant of the type `ty`, which `scanner` is about to read.
pub(super) fn read<'a>(types: &Types<'a>, ty: &Type, scanner: &mut Scanner<'a>) -> Result<Vec<Piece<'a>>, Unreadable> {
    let mut reader = Reader { types, pieces: Vec::new(), length: 0 };
    reader.constant(ty, scanner)?;
    Ok(reader.pieces)
}

struct Reader<'a, 't> {
    types: &'t Types<'a>,
    pieces: Vec<Piece<'a>>,
    /// The bytes that the pieces stand for.
    length: u64,
}

impl<'a> Reader<'a, '_> {
    /// Appends a constant with the padding of its type.
    fn constant(&mut self, ty: &Type, scanner: &mut Scanner<'a>) -> Result<(), Unreadable> {
        let start = self.length;
        if !["zeroinitializer", "undef", "poison"].into_iter().any(|word| scanner.eat_word(word)) {
            scanner.nested(|scanner| self.value(ty, scanner))?;
        }
        self.pad_to(start.saturating_add(ty.size));
        Ok(())
    }

    fn value(&mut self, ty: &Type, scanner: &mut Scanner<'a>) -> Result<(), Unreadable> {
        let start = self.length;
        match &ty.shape {
            Shape::Array(..) if scanner.eat("c") => self.bytes(&ir_bytes(scanner.string()?)),
            Shape::Vector(_, element) if element.bits != 8 * element.size => {
                return Err(scanner.expected("a vector whose elements fill whole bytes"));
            }
            Shape::Vector(count, _) if scanner.eat_word("splat") => {
                let element = scanner.group().unwrap_or_default();
                (0..*count).try_for_each(|_| self.typed_constant(&mut scanner.over(element)))?;
            }
            Shape::Vector(count, _) => self.list(scanner, ["<", ">"], (0..*count).map(|_| start))?,
            Shape::Array(count, _) => self.list(scanner, ["[", "]"], (0..*count).map(|_| start))?,
            Shape::Struct(members) => {
                let brackets = if scanner.peek() == Some(b'<') { ["<{", "}>"] } else { ["{", "}"] };
                self.list(scanner, brackets, members.iter().map(|(offset, _)| start.saturating_add(*offset)))?;
            }
            _ => match self.scalar(ty, scanner)? {
                Scalar { base: Some(name), number } if matches!(ty.bits, 32 | 64) => {
                    self.pieces.push(Piece::Address { name, addend: number as i64, size: ty.size });
                    self.length = start.saturating_add(ty.size);
                }
                Scalar { base: None, number } if ty.bits <= 128 => {
                    let bits = number.cast_unsigned() & u128::MAX >> (128 - ty.bits.max(1));
                    self.bytes(&bits.to_le_bytes()[..ty.bits.div_ceil(8) as usize]);
                }
                _ => return Err(Unreadable(format!("a constant of {} bits is not supported", ty.bits))),
            },
        }
        Ok(())
    }

    /// Appends the members between `brackets`, each no earlier than at its entry of `offsets`.
    fn list(
        &mut self,
        scanner: &mut Scanner<'a>,
        [open, close]: [&str; 2],
        offsets: impl Iterator<Item = u64>,
    ) -> Result<(), Unreadable> {
        scanner.expect(open)?;
        for offset in offsets {
            self.pad_to(offset);
            self.typed_constant(scanner)?;
            scanner.eat(",");
        }
        scanner.expect(close)
    }

    fn typed_constant(&mut self, scanner: &mut Scanner<'a>) -> Result<(), Unreadable> {
        let ty = self.types.read(scanner)?;
        self.constant(&ty, scanner)
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.length = self.length.saturating_add(bytes.len() as u64);
        match self.pieces.last_mut() {
            Some(Piece::Bytes(last)) => last.extend(bytes),
            _ => self.pieces.push(Piece::Bytes(bytes.into())),
        }
    }

    fn pad_to(&mut self, end: u64) {
        match end.saturating_sub(self.length) {
            0 => {}
            count @ ..SHORTEST_RUN_OF_ZEROS => self.bytes(&[0; SHORTEST_RUN_OF_ZEROS as usize][..count as usize]),
            count => {
                self.pieces.push(Piece::Zeros(count));
                self.length = end;
            }
        }
    }

    fn typed_scalar(&self, scanner: &mut Scanner<'a>) -> Result<(Type, Scalar<'a>), Unreadable> {
        let ty = self.types.read(scanner)?;
        let value = scanner.nested(|scanner| self.scalar(&ty, scanner))?;
        Ok((ty, value))
    }

    fn scalar(&self, ty: &Type, scanner: &mut Scanner<'a>) -> Result<Scalar<'a>, Unreadable> {
        if scanner.eat("@") {
            return Ok(Scalar { base: Some(scanner.name()?), number: 0 });
        }
        let start = *scanner;
        let value = match (scanner.word(), &ty.shape) {
            ("null" | "false" | "undef" | "poison", _) => Some(Scalar::number(0)),
            ("true", _) => Some(Scalar::number(1)),
            ("getelementptr", Shape::Pointer(_)) => Some(self.element_pointer(scanner)?),
            ("addrspacecast" | "ptrtoint" | "inttoptr", _) => {
                let (from, value) = self.typed_scalar(&mut { *scanner }.over(scanner.group().unwrap_or_default()))?;
                cast(value, &from, ty)
            }
            (word, &Shape::Float(name)) => float_bits(name, word).map(|bits| Scalar::number(bits.into())),
            (word, _) => word.parse().ok().map(Scalar::number),
        };
        value.ok_or_else(|| start.expected("a number, or the address of a global with an offset"))
    }

    /// Takes what follows `getelementptr`.
    fn element_pointer(&self, scanner: &mut Scanner<'a>) -> Result<Scalar<'a>, Unreadable> {
        while let flag @ ("inbounds" | "nuw" | "nusw" | "inrange") = scanner.word() {
            (flag == "inrange").then(|| scanner.group());
        }
        scanner.expect("(")?;
        let pointee = self.types.read(scanner)?;
        scanner.expect(",")?;
        let (_, mut address) = self.typed_scalar(scanner)?;
        // The first index counts whole pointees.
        let mut shape = Shape::Array(0, pointee.into());
        while scanner.eat(",") {
            let (start, (_, index)) = (*scanner, self.typed_scalar(scanner)?);
            let step = match &shape {
                _ if index.base.is_some() => None,
                Shape::Array(_, element) | Shape::Vector(_, element) => {
                    Some((index.number.wrapping_mul(element.size.into()), &**element))
                }
                Shape::Struct(members) => members.get(index.number as usize).map(|(at, ty)| ((*at).into(), ty)),
                _ => None,
            };
            let (offset, inner) = step.ok_or_else(|| start.expected("an index"))?;
            (address.number, shape) = (address.number.wrapping_add(offset), inner.shape.clone());
        }
        scanner.expect(")").map(|()| address)
    }
}

/// `value` after a cast that involves a pointer, unless only a running program could work that out.
fn cast<'a>(value: Scalar<'a>, from: &Type, to: &Type) -> Option<Scalar<'a>> {
    // In LDS, GDS and scratch memory, the null pointer is all ones.
    let null = |space| if matches!(space, REGION | LOCAL | PRIVATE) { -1 } else { 0 };
    match (&from.shape, &to.shape, value.base) {
        (Shape::Pointer(FLAT | GLOBAL | CONSTANT), Shape::Pointer(FLAT | GLOBAL | CONSTANT), _) => Some(value),
        (&Shape::Pointer(from), &Shape::Pointer(to), base) => {
            (base.is_none() && value.number == null(from)).then(|| Scalar::number(null(to)))
        }
        (.., Some(_)) => (from.bits <= to.bits).then_some(value),
        (.., None) => (from.bits < 128).then(|| Scalar::number(value.number & ((1 << from.bits) - 1))),
    }
}

/// The bits of the number `word` of the floating-point type `name`. A `float` is spelled as the equal `double`.
fn float_bits(name: &str, word: &str) -> Option<u64> {
    let hexadecimal = |prefix| u64::from_str_radix(word.strip_prefix(prefix)?, 16).ok();
    let double = || hexadecimal("0x").or_else(|| word.parse().ok().map(f64::to_bits));
    match name {
        "half" => hexadecimal("0xH"),
        "bfloat" => hexadecimal("0xR"),
        "double" => double(),
        "float" => double().map(|bits| match f64::from_bits(bits) {
            // A conversion could change the payload of a NaN.
            number if number.is_nan() => bits >> 63 << 31 | 0x7f80_0000 | bits >> 29 & 0x7f_ffff,
            number => (number as f32).to_bits().into(),
        }),
        _ => None,
    }
}
