//! Writes a `serde` value as canonical text in one pass, because a caller builds a key for every lookup.
//!
//! The shapes are serde_json's, but for MIGraphX's forms of single floats and of binary data. NaN and the
//! infinities are refused: serde_json writes them as null, which would make different problems one.

use serde::ser::{self, Error as _, Serialize, Serializer};
use serde_json::{Error, Value};

use super::input::Input;
use super::members::{self, Member};
use super::scanner::{MAX_DEPTH, Scanner, TOO_DEEP, Zero, write_float};

type Outcome<T = ()> = Result<T, Error>;

/// serde_json passes JSON text, for a `RawValue` or a long `Number`, as a struct whose name starts like this.
const RAW_TEXT: &str = "$serde_json::private::";

/// The canonical text of `value`.
#[inline]
pub(super) fn write(value: &(impl Serialize + ?Sized), zero: Zero) -> Outcome<Vec<u8>> {
    let mut writer = Writer { out: Vec::with_capacity(512), members: Vec::with_capacity(16), depth: 0, zero };
    value.serialize(&mut writer)?;
    Ok(writer.out)
}

struct Writer {
    out: Vec<u8>,
    /// The members of the objects that are open.
    members: Vec<Member>,
    /// How many arrays and objects are open.
    depth: usize,
    zero: Zero,
}

/// An array or an object that is being written.
struct Open<'a> {
    writer: &'a mut Writer,
    /// Where its first item starts in the text.
    start: usize,
    /// Where its members start in the writer's list.
    base: usize,
    /// Whether it is the content of an enum's variant, and so stands in an object of one member.
    in_variant: bool,
    is_raw_text: bool,
}

impl Writer {
    #[inline]
    fn open(&mut self, bracket: u8) -> Outcome<Open<'_>> {
        if self.depth > MAX_DEPTH {
            return Err(Error::custom(TOO_DEEP));
        }
        self.depth += 1;
        self.out.push(bracket);
        let (start, base) = (self.out.len(), self.members.len());
        Ok(Open { writer: self, start, base, in_variant: false, is_raw_text: false })
    }

    fn open_variant(&mut self, variant: &str, bracket: u8) -> Outcome<Open<'_>> {
        self.open(b'{')?;
        self.serialize_str(variant)?;
        self.out.push(b':');
        Ok(Open { in_variant: true, ..self.open(bracket)? })
    }

    #[inline]
    fn text(&mut self, text: &str) -> Outcome {
        self.out.extend_from_slice(text.as_bytes());
        Ok(())
    }

    /// A map's key that was written from `start` on and is not a string becomes one, as in serde_json.
    #[cold]
    fn quote_key(&mut self, start: usize) -> Outcome {
        let key = self.out.split_off(start);
        match serde_json::from_slice(&key)? {
            Value::Number(number) if key.contains(&b'.') || key.contains(&b'e') => self.collect_str(&number),
            Value::Number(_) | Value::Bool(_) => self.serialize_str(&String::from_utf8_lossy(&key)),
            _ => Err(Error::custom("a map's key must be a string or a number")),
        }
    }

    #[cold]
    fn raw_text(&mut self, text: &(impl Serialize + ?Sized)) -> Outcome {
        let text: String = serde_json::from_value(serde_json::to_value(text)?)?;
        let mut scanner = Scanner::new(Input::new(text.as_bytes(), None));
        scanner.whole(&mut self.out, self.zero, self.depth).map_err(|fault| Error::custom(fault.what))
    }
}

impl Open<'_> {
    /// Starts the next item, and tells where.
    #[inline]
    fn next(&mut self) -> usize {
        if self.writer.out.len() > self.start {
            self.writer.out.push(b',');
        }
        self.writer.out.len()
    }

    #[inline]
    fn element(&mut self, value: &(impl Serialize + ?Sized)) -> Outcome {
        self.next();
        value.serialize(&mut *self.writer)
    }

    #[inline]
    fn name(&mut self, name: &(impl Serialize + ?Sized)) -> Outcome {
        let start = self.next();
        name.serialize(&mut *self.writer)?;
        if self.writer.out[start] != b'"' {
            self.writer.quote_key(start)?;
        }
        let end = self.writer.out.len();
        self.writer.members.push(Member { text: start..end, name_end: end - 1 });
        self.writer.out.push(b':');
        Ok(())
    }

    #[inline]
    fn value(&mut self, value: &(impl Serialize + ?Sized)) -> Outcome {
        value.serialize(&mut *self.writer)?;
        if let Some(member) = self.writer.members[self.base..].last_mut() {
            member.text.end = self.writer.out.len();
        }
        Ok(())
    }

    #[inline]
    fn field(&mut self, name: &str, value: &(impl Serialize + ?Sized)) -> Outcome {
        if self.is_raw_text {
            return self.writer.raw_text(value);
        }
        self.name(name)?;
        self.value(value)
    }

    #[inline]
    fn close(self, bracket: u8) -> Outcome {
        let Writer { out, members, depth, .. } = self.writer;
        if self.is_raw_text {
            return Ok(());
        }
        if bracket == b'}' {
            members::sort(members, self.base, out);
            members.truncate(self.base);
        }
        out.push(bracket);
        if self.in_variant {
            out.push(b'}');
        }
        *depth -= 1 + usize::from(self.in_variant);
        Ok(())
    }
}

macro_rules! integers {
    ($($method:ident($integer:ty))*) => {
        $(#[inline]
        fn $method(self, integer: $integer) -> Outcome {
            self.text(itoa::Buffer::new().format(integer))
        })*
    };
}

impl<'a> Serializer for &'a mut Writer {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Open<'a>;
    type SerializeTuple = Open<'a>;
    type SerializeTupleStruct = Open<'a>;
    type SerializeTupleVariant = Open<'a>;
    type SerializeMap = Open<'a>;
    type SerializeStruct = Open<'a>;
    type SerializeStructVariant = Open<'a>;

    integers! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
    }

    #[inline]
    fn serialize_bool(self, value: bool) -> Outcome {
        self.text(if value { "true" } else { "false" })
    }

    fn serialize_f32(self, float: f32) -> Outcome {
        self.serialize_f64(float.into())
    }

    fn serialize_f64(self, float: f64) -> Outcome {
        if !float.is_finite() {
            return Err(Error::custom(format_args!("JSON cannot hold {float}")));
        }
        write_float(&mut self.out, float, self.zero);
        Ok(())
    }

    fn serialize_char(self, letter: char) -> Outcome {
        self.serialize_str(letter.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Outcome {
        if text.bytes().any(|byte| byte < 0x20 || byte == b'"' || byte == b'\\') {
            return serde_json::to_writer(&mut self.out, text);
        }
        self.out.push(b'"');
        self.out.extend_from_slice(text.as_bytes());
        self.out.push(b'"');
        Ok(())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Outcome {
        self.serialize_newtype_variant("", 0, "bytes", bytes)
    }

    fn serialize_none(self) -> Outcome {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Outcome {
        self.text("null")
    }

    fn serialize_unit_struct(self, _: &'static str) -> Outcome {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Outcome {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Outcome {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Outcome {
        let mut object = self.open(b'{')?;
        object.field(variant, value)?;
        object.close(b'}')
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Outcome<Open<'a>> {
        self.open(b'[')
    }

    #[inline]
    fn serialize_tuple(self, _: usize) -> Outcome<Open<'a>> {
        self.open(b'[')
    }

    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Outcome<Open<'a>> {
        self.open(b'[')
    }

    fn serialize_tuple_variant(self, _: &'static str, _: u32, variant: &'static str, _: usize) -> Outcome<Open<'a>> {
        self.open_variant(variant, b'[')
    }

    #[inline]
    fn serialize_map(self, _: Option<usize>) -> Outcome<Open<'a>> {
        self.open(b'{')
    }

    #[inline]
    fn serialize_struct(self, name: &'static str, _: usize) -> Outcome<Open<'a>> {
        if name.starts_with(RAW_TEXT) {
            return Ok(Open { writer: self, start: 0, base: 0, in_variant: false, is_raw_text: true });
        }
        self.open(b'{')
    }

    fn serialize_struct_variant(self, _: &'static str, _: u32, variant: &'static str, _: usize) -> Outcome<Open<'a>> {
        self.open_variant(variant, b'{')
    }
}

/// Implements serde's traits for the parts of a compound value: each method calls the one of `Open` that is named.
macro_rules! compound {
    ($($kind:ident, $bracket:literal: $($method:ident($($name:ident)?) = $own:ident),*;)*) => {
        $(impl ser::$kind for Open<'_> {
            type Ok = ();
            type Error = Error;

            $(#[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Outcome {
                self.$own($($name,)? value)
            })*

            #[inline]
            fn end(self) -> Outcome {
                self.close($bracket)
            }
        })*
    };
}

compound! {
    SerializeSeq, b']': serialize_element() = element;
    SerializeTuple, b']': serialize_element() = element;
    SerializeTupleStruct, b']': serialize_field() = element;
    SerializeTupleVariant, b']': serialize_field() = element;
    SerializeMap, b'}': serialize_key() = name, serialize_value() = value;
    SerializeStruct, b'}': serialize_field(name) = field;
    SerializeStructVariant, b'}': serialize_field(name) = field;
}
