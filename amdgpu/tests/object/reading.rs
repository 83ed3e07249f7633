//! Reading code objects and their metadata, whole and damaged.

use gpu_amdgpu::object::{Map, MetadataError, ObjectFile, ReadError, Value};
use gpu_targets::GFX1201;

use crate::object_with_every_reference;

fn read_all(bytes: &[u8]) -> Result<(), ReadError> {
    let file = ObjectFile::parse(bytes)?;
    file.target();
    file.references()?;
    file.kernel_metadata().map(drop)
}

#[test]
fn a_damaged_file_gives_an_error_or_a_result_and_never_a_panic() {
    let whole = object_with_every_reference(&GFX1201);
    read_all(&whole).unwrap();
    assert!((0..whole.len()).all(|length| read_all(&whole[..length]).is_err()));
    let mut refused = 0;
    for at in 0..whole.len() {
        let mut bytes = whole.clone();
        bytes[at] ^= 0xff;
        refused += usize::from(read_all(&bytes).is_err());
    }
    assert!(refused > 100);
}

#[test]
fn a_processor_that_is_not_supported_is_named() {
    let mut bytes = object_with_every_reference(&GFX1201);
    bytes[48] = 0x2f;
    assert_eq!(read_all(&bytes), Err(ReadError::Processor("gfx906".into())));
    bytes[18] = 62;
    assert_eq!(read_all(&bytes), Err(ReadError::OtherMachine));
}

#[test]
fn every_kind_of_value_survives_message_pack() {
    let items = vec![
        Value::Nil,
        true.into(),
        Value::Unsigned(1 << 40),
        (-70i64).into(),
        Value::Float(0.5),
        Value::Binary(vec![1]),
    ];
    let tree = Value::Map(Map::from([("list".into(), Value::Array(items)), ("text".into(), "é".repeat(40).into())]));
    assert_eq!(Value::from_message_pack(&tree.to_message_pack()), Ok(tree));
}

#[test]
fn deep_or_overstated_message_pack_is_refused() {
    assert_eq!(Value::from_message_pack(&[0x91; 100_000]), Err(MetadataError::Damaged));
    assert_eq!(Value::from_message_pack(&[0xdd, 0xff, 0xff, 0xff, 0xff]), Err(MetadataError::Damaged));
}
