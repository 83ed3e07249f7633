//! Metadata as a tree, to and from MessagePack.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rmp::encode::ByteBuf;
use rmp::{Marker, decode, encode};

use super::MetadataError;

/// The entries of a map. They are sorted by key, as LLVM writes them.
pub type Map = BTreeMap<Cow<'static, str>, Value>;

/// A node of the metadata.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// No value.
    Nil,
    /// True or false.
    Boolean(bool),
    /// A number that is not negative.
    Unsigned(u64),
    /// A negative number.
    Negative(i64),
    /// A floating-point number.
    Float(f64),
    /// Text.
    String(Cow<'static, str>),
    /// Bytes that need not be text.
    Binary(Vec<u8>),
    /// A list.
    Array(Vec<Value>),
    /// Values by name.
    Map(Map),
}

impl Value {
    /// The deepest nesting that is read.
    pub const MOST_DEPTH: usize = 32;

    /// The entry `key`, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// The entries, if this is a map.
    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    /// The items, if this is a list.
    pub fn as_array(&self) -> Option<&[Value]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    /// The text, if this is text.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// The number, if this is one that fits.
    pub fn as_u32(&self) -> Option<u32> {
        if let Self::Unsigned(number) = *self { number.try_into().ok() } else { None }
    }

    /// Its MessagePack, with each number in its shortest form.
    pub fn to_message_pack(&self) -> Vec<u8> {
        let mut bytes = ByteBuf::with_capacity(1024);
        self.write(&mut bytes);
        bytes.into_vec()
    }

    /// Reads MessagePack in which the keys of maps are text. Bytes after the first value are ignored.
    pub fn from_message_pack(mut bytes: &[u8]) -> Result<Self, MetadataError> {
        read(&mut bytes, 0).ok_or(MetadataError::Damaged)
    }

    /// Writing to a `ByteBuf` cannot fail, so the results are dropped.
    fn write(&self, bytes: &mut ByteBuf) {
        match self {
            Self::Nil => _ = encode::write_nil(bytes),
            Self::Boolean(value) => _ = encode::write_bool(bytes, *value),
            Self::Unsigned(value) => _ = encode::write_uint(bytes, *value),
            Self::Negative(value) => _ = encode::write_sint(bytes, *value),
            Self::Float(value) => _ = encode::write_f64(bytes, *value),
            Self::String(text) => _ = encode::write_str(bytes, text),
            Self::Binary(data) => _ = encode::write_bin(bytes, data),
            Self::Array(items) => {
                _ = encode::write_array_len(bytes, items.len() as u32);
                items.iter().for_each(|item| item.write(bytes));
            }
            Self::Map(map) => {
                _ = encode::write_map_len(bytes, map.len() as u32);
                for (key, value) in map {
                    _ = encode::write_str(bytes, key);
                    value.write(bytes);
                }
            }
        }
    }
}

fn read(bytes: &mut &[u8], depth: usize) -> Option<Value> {
    use Marker::*;
    let inner = |bytes: &mut &[u8]| if depth < Value::MOST_DEPTH { read(bytes, depth + 1) } else { None };
    Some(match Marker::from_u8(*bytes.first()?) {
        Null => decode::read_nil(bytes).ok().map(|()| Value::Nil)?,
        True | False => Value::Boolean(decode::read_bool(bytes).ok()?),
        FixPos(_) | U8 | U16 | U32 | U64 => Value::Unsigned(decode::read_int(bytes).ok()?),
        FixNeg(_) | I8 | I16 | I32 | I64 => decode::read_int::<i64, _>(bytes).ok()?.into(),
        F32 => Value::Float(decode::read_f32(bytes).ok()?.into()),
        F64 => Value::Float(decode::read_f64(bytes).ok()?),
        FixStr(_) | Str8 | Str16 | Str32 => {
            let length = decode::read_str_len(bytes).ok()? as usize;
            String::from_utf8_lossy(bytes.split_off(..length)?).into_owned().into()
        }
        Bin8 | Bin16 | Bin32 => {
            let length = decode::read_bin_len(bytes).ok()? as usize;
            Value::Binary(bytes.split_off(..length)?.to_vec())
        }
        // Nothing is reserved for the stated length, which a damaged file may overstate.
        FixArray(_) | Array16 | Array32 => {
            Value::Array((0..decode::read_array_len(bytes).ok()?).map(|_| inner(bytes)).collect::<Option<_>>()?)
        }
        FixMap(_) | Map16 | Map32 => {
            let entries = (0..decode::read_map_len(bytes).ok()?).map(|_| match (inner(bytes)?, inner(bytes)?) {
                (Value::String(key), value) => Some((key, value)),
                _ => None,
            });
            Value::Map(entries.collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Boolean(value)
    }
}

impl From<u32> for Value {
    fn from(value: u32) -> Self {
        Self::Unsigned(value.into())
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        u64::try_from(value).map_or(Self::Negative(value), Self::Unsigned)
    }
}

impl From<&'static str> for Value {
    fn from(text: &'static str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text.into())
    }
}
