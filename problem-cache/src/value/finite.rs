//! Finds NaN and infinities in a `serde` value. serde_json writes them as null, which would make
//! different problems one.

use serde::ser::{self, Error as _, Serialize, Serializer};

type Outcome<T = ()> = Result<T, serde_json::Error>;

/// A serializer that writes nothing, and fails on a float that is not finite.
pub(super) struct Finite;

macro_rules! accept {
    ($($method:ident($($argument:ty),*);)*) => {
        $(fn $method(self, $(_: $argument),*) -> Outcome { Ok(()) })*
    };
}

macro_rules! descend {
    ($($method:ident($($argument:ty),*);)*) => {
        $(fn $method<T: Serialize + ?Sized>(self, $(_: $argument,)* value: &T) -> Outcome { value.serialize(self) })*
    };
}

macro_rules! open {
    ($($kind:ident = $method:ident($($argument:ty),*);)*) => {
        $(type $kind = Self;
        fn $method(self, $(_: $argument),*) -> Outcome<Self> { Ok(self) })*
    };
}

macro_rules! compound {
    ($($kind:ident: $($method:ident($($argument:ty)?)),*;)*) => {
        $(impl ser::$kind for Finite {
            type Ok = ();
            type Error = serde_json::Error;
            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $argument,)? value: &T) -> Outcome {
                value.serialize(Finite)
            })*
            fn end(self) -> Outcome { Ok(()) }
        })*
    };
}

impl Serializer for Finite {
    type Ok = ();
    type Error = serde_json::Error;

    fn serialize_f64(self, float: f64) -> Outcome {
        if float.is_finite() { Ok(()) } else { Err(Self::Error::custom(format_args!("JSON cannot hold {float}"))) }
    }

    fn serialize_f32(self, float: f32) -> Outcome {
        self.serialize_f64(float.into())
    }

    accept! {
        serialize_i8(i8); serialize_i16(i16); serialize_i32(i32); serialize_i64(i64); serialize_i128(i128);
        serialize_u8(u8); serialize_u16(u16); serialize_u32(u32); serialize_u64(u64); serialize_u128(u128);
        serialize_bool(bool); serialize_char(char); serialize_str(&str); serialize_bytes(&[u8]);
        serialize_none(); serialize_unit(); serialize_unit_struct(&'static str);
        serialize_unit_variant(&'static str, u32, &'static str);
    }

    descend! {
        serialize_some();
        serialize_newtype_struct(&'static str);
        serialize_newtype_variant(&'static str, u32, &'static str);
    }

    open! {
        SerializeSeq = serialize_seq(Option<usize>);
        SerializeTuple = serialize_tuple(usize);
        SerializeTupleStruct = serialize_tuple_struct(&'static str, usize);
        SerializeTupleVariant = serialize_tuple_variant(&'static str, u32, &'static str, usize);
        SerializeMap = serialize_map(Option<usize>);
        SerializeStruct = serialize_struct(&'static str, usize);
        SerializeStructVariant = serialize_struct_variant(&'static str, u32, &'static str, usize);
    }
}

compound! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key(), serialize_value();
    SerializeStruct: serialize_field(&'static str);
    SerializeStructVariant: serialize_field(&'static str);
}
