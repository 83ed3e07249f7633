//! The reader of the IR's declarations. The tests of `compile --native` hold its results against `llc`'s.

use gpu_formats::mir::Ir;
use gpu_formats::mir::declarations::{Declarations, Piece, Unreadable};

const MODULE: &str = r#"%"a b" = type <{ i8, [2 x %inner] }>
%inner = type { i16, ptr addrspace(3) }
@zeros = internal addrspace(1) global { i8, [1099511627776 x i8] } { i8 1, [1099511627776 x i8] zeroinitializer }, align 2
@"é" = weak hidden addrspace(4) constant [2 x ptr] [ptr null, ptr getelementptr inbounds (%"a b", ptr @f, i64 1, i32 1, i64 1)], comdat($g)
@text = private constant { [2 x i8], <2 x half>, float } { [2 x i8] c"\FF,", <2 x half> splat (half 0xH3C00), float 1.0 }
@other = alias i8, getelementptr (i8, ptr addrspace(1) @zeros, i64 -1)
define protected amdgpu_kernel void @f(ptr addrspace(4) byref(%"a b") align 8 "k"="v)" %"x, y", i32 %0) #0 section "s" !dbg !3 {
}
"#;

/// Reads all that can be read of `text`.
fn read_all(text: &str) -> Result<Vec<Vec<Piece<'_>>>, Unreadable> {
    let declarations = Declarations::read(&Ir::new(text))?;
    declarations.functions.iter().try_for_each(|function| declarations.parameters(function).map(drop))?;
    declarations.globals.iter().map(|global| declarations.data(global)).collect()
}

#[test]
fn initialisers_become_bytes_addresses_and_runs_of_zeros_that_take_no_room() {
    let expected = [
        vec![Piece::Bytes(vec![1]), Piece::Zeros(1 << 40)],
        vec![Piece::Bytes(vec![0; 8]), Piece::Address { name: "f", addend: 17 + 1 + 8, size: 8 }],
        vec![Piece::Bytes(vec![0xff, b',', 0, 0, 0, 0x3c, 0, 0x3c, 0, 0, 0x80, 0x3f])],
        vec![Piece::Address { name: "zeros", addend: -1, size: 8 }],
    ];
    assert_eq!(read_all(MODULE).unwrap(), expected);
}

#[test]
fn a_module_that_lacks_any_one_character_is_read_or_refused_without_a_panic() {
    let without = |(at, character): (usize, char)| [&MODULE[..at], &MODULE[at + character.len_utf8()..]].concat();
    let refused = MODULE.char_indices().map(without).filter(|text| read_all(text).is_err()).count();
    assert!(refused > MODULE.len() / 3, "{refused}");
}

#[test]
fn types_that_contain_themselves_or_overflow_are_refused() {
    let error = |text| read_all(text).unwrap_err().to_string();
    assert!(error("%a = type { %a }\n@v = global %a undef").contains("nested more than"));
    assert!(error("@v = global [4294967296 x [4294967296 x i8]] undef").contains("`@v`: a type is too large"));
}
