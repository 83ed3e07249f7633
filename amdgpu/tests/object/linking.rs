//! What the linker makes of functions, data and relocations, and what it refuses.

use gpu_amdgpu::object::{CodeObject, LinkError, MachineCode, ObjectFile, Pointer, RelocationKind, Version};
use gpu_targets::{DG2, GFX942, Target};

use crate::{amd_targets, function, kernel, object_with_every_reference, relocation};

#[test]
fn a_kernel_is_read_back_as_it_was_added() {
    for target in
        amd_targets().chain(["gfx942:sramecc+:xnack-", "gfx1201:cumode+"].map(|id| Target::find(id, None).unwrap()))
    {
        let code = kernel(target, "k", 60);
        let bytes = CodeObject::new(target).add(&code).finish().unwrap();
        let file = ObjectFile::parse(&bytes).unwrap();
        let ([read], header) = (file.functions(), code.kernel.unwrap()) else { panic!("{:?}", file.functions()) };
        assert_eq!(
            (file.target().id().to_string(), file.target().wave_size),
            (target.id().to_string(), target.wave_size)
        );
        assert_eq!((&*read.name, read.address % 256, read.bytes), ("k", 0, &code.bytes[..]));
        assert_eq!(read.descriptor.unwrap().to_bytes(target), header.descriptor.to_bytes(target));
        assert_eq!(file.kernel_metadata().unwrap(), [header.metadata]);
        assert!(file.bytes_at(read.address).unwrap().len() >= code.bytes.len() + 3 * 64, "code is padded");
    }
}

#[test]
fn calls_and_pointers_lead_to_their_symbols() {
    let bytes = object_with_every_reference(&GFX942);
    let file = ObjectFile::parse(&bytes).unwrap();
    let [callee, caller] = file.functions() else { panic!() };
    let word = |offset: usize| u64::from(u32::from_le_bytes(*caller.bytes[offset..].first_chunk().unwrap()));
    // `s_getpc_b64` at offset 0 gives the address of offset 4.
    assert_eq!((caller.address + 4).wrapping_add(word(16) << 32 | word(8)), callee.address);

    let references = file.references().unwrap();
    let pointer = |address| &references.iter().find(|reference| reference.address == address).unwrap().referent;
    let table = file.symbols().iter().find(|symbol| symbol.name == "table").unwrap().address;
    assert_eq!(*pointer(caller.address + 24 + word(24)), Pointer::Address(table));
    assert_eq!(*pointer(caller.address + 32 + word(32)), Pointer::External("outside".into(), 0));
    assert_eq!(*pointer(table + 8), Pointer::Address(callee.address + 4));
}

#[test]
fn what_cannot_be_linked_is_named() {
    let message = |codes: &[MachineCode]| {
        let mut object = CodeObject::new(&GFX942);
        codes.iter().for_each(|code| _ = object.add(code));
        object.finish().unwrap_err().to_string()
    };
    let referring = |offset, kind, symbol| {
        [MachineCode { relocations: vec![relocation(offset, kind, symbol, 0)], ..function("f", 2) }]
    };
    assert_eq!(message(&[function("f", 1), function("f", 1)]), "`f` is defined twice");
    assert_eq!(message(&referring(4, RelocationKind::GotPcRel32Lo, "g")), "the reference to `g` finds no definition");
    assert!(message(&referring(8, RelocationKind::Rel32Lo, "f")).ends_with("lies outside its code or data"));
    assert!(message(&referring(4, RelocationKind::Abs32Lo, "f")).contains("only the loader knows"));
    assert_eq!(CodeObject::new(&DG2).finish(), Err(LinkError::Target("dg2")));
    let generic = Target::find("gfx11-generic", None).unwrap();
    assert_eq!(CodeObject::new(generic).version(Version::V5).finish(), Err(LinkError::GenericVersion(generic.name)));
}
