//! The yes-or-no facts about an opcode.

macro_rules! flags {
    ($($(#[doc = $doc:literal])+ $name:ident,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bit { $($name,)* }

        bitflags::bitflags! {
            /// The yes-or-no facts about an opcode. Most are LLVM's, from `MCInstrDesc` and its `TSFlags`.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct Flags: u128 {
                $($(#[doc = $doc])+ const $name = 1 << Bit::$name as u32;)*
            }
        }
    };
}

flags! {
    /// It stands at the end of a block.
    TERMINATOR,
    /// It may jump within the function.
    BRANCH,
    /// It is a branch that may also fall through.
    CONDITIONAL,
    /// It is a branch to an address in a register.
    INDIRECT,
    /// It calls a function, or is a tail call.
    CALL,
    /// It leaves the function.
    RETURN,
    /// Control never reaches the next instruction. This is not a workgroup's barrier.
    BARRIER,
    /// It emits no code.
    META,
    /// It may have more explicit operands than the table lists.
    VARIADIC,
    /// It may read memory.
    MAY_LOAD,
    /// It may write memory.
    MAY_STORE,
    /// It has effects that no operand shows.
    SIDE_EFFECTS,
    /// It must not be moved to where other lanes are active.
    CONVERGENT,
    /// It may be repeated in place of a reload, if its sources still hold their values.
    REMATERIALIZABLE,
    /// Its first two sources can be swapped, perhaps with a change of opcode.
    COMMUTABLE,
    /// It is a comparison.
    COMPARE,
    /// It may read its vector sources in lanes that are off, or in other lanes than the one that it writes.
    READS_INACTIVE_LANES,
    /// It may write its vector result in lanes that are off.
    WRITES_INACTIVE_LANES,
    /// It adds an index to register numbers, or makes later instructions do so. MIR lists the whole range as an
    /// implicit operand, and assembly does not show it.
    INDEXED,
    /// It loads 16 bits, and its tied last operand stands for the half of the result that it leaves alone.
    KEEPS_HALF,
    /// Its 16-bit operands are halves of registers.
    TRUE16,
    /// It is the twin of a [`TRUE16`](Self::TRUE16) opcode whose 16-bit operands are whole registers.
    FAKE16,
    /// It multiplies matrices: MFMA, SMFMAC, WMMA or SWMMAC.
    MATRIX,
    /// It is two instructions that are issued together.
    VOPD,
    /// It is a [`VOPD`](Self::VOPD) instruction in the 12-byte encoding.
    VOPD3,
    /// In its short form it can be the first half of an 8-byte VOPD instruction.
    VOPD_X,
    /// In its short form it can be the second half of an 8-byte VOPD instruction.
    VOPD_Y,
    /// It can be the first half of a 12-byte VOPD instruction.
    VOPD3_X,
    /// It can be the second half of a 12-byte VOPD instruction.
    VOPD3_Y,
    /// LLVM counts it as a scalar ALU instruction.
    SALU,
    /// LLVM counts it as a vector ALU instruction, which includes copies into LDS.
    VALU,
    /// It has the scalar format with one source.
    SOP1,
    /// It has the scalar format with two sources.
    SOP2,
    /// It has the format of scalar comparisons.
    SOPC,
    /// It has the scalar format with a register and a 16-bit constant.
    SOPK,
    /// It has the format of program control.
    SOPP,
    /// It has the short vector format with one source.
    VOP1,
    /// It has the short vector format with two sources.
    VOP2,
    /// It has the short format of vector comparisons.
    VOPC,
    /// It has the long vector format.
    VOP3,
    /// It has the packed vector format.
    VOP3P,
    /// It has the long vector format, and can select the halves of its operands.
    VOP3_OPSEL,
    /// It has the interpolation format of gfx10 and before.
    VINTRP,
    /// It has the interpolation format of gfx11 and later.
    VINTERP,
    /// It selects bytes or words of its operands.
    SDWA,
    /// It takes its first source from another lane, by DPP16 or DPP8.
    DPP,
    /// It runs in the transcendental pipeline.
    TRANS,
    /// It is an untyped buffer instruction.
    MUBUF,
    /// It is a typed buffer instruction.
    MTBUF,
    /// It is a scalar memory instruction.
    SMRD,
    /// It is an image instruction of gfx11 or before.
    MIMG,
    /// It is an image instruction of gfx12 without a sampler, or a tensor instruction.
    VIMAGE,
    /// It is an image instruction of gfx12 with a sampler.
    VSAMPLE,
    /// It is an export.
    EXP,
    /// It has the flat format, as global and scratch instructions do too.
    FLAT,
    /// It is a global memory instruction.
    GLOBAL,
    /// It is a scratch memory instruction.
    SCRATCH,
    /// It is a data share instruction.
    DS,
    /// It is a parameter or direct load from LDS.
    LDSDIR,
    /// It is a global wave sync instruction.
    GWS,
    /// It is a pseudo that spills or reloads.
    SPILL,
    /// It raises a counter of vector memory.
    VM_CNT,
    /// It may raise the counter of exports.
    EXP_CNT,
    /// It raises a counter of LDS, scalar memory or messages.
    LGKM_CNT,
    /// It raises the counter of asynchronous copies.
    ASYNC_CNT,
    /// It raises the counter of tensor instructions.
    TENSOR_CNT,
    /// It needs whole quads of lanes to be active.
    WQM,
    /// It must not run in the helper lanes of a quad.
    DISABLE_WQM,
    /// It gathers four texels.
    GATHER4,
    /// It stores through the scalar cache.
    SCALAR_STORE,
    /// Its `clamp` bounds a floating-point result.
    FP_CLAMP,
    /// Its `clamp` saturates an integer result.
    INT_CLAMP,
    /// Its `clamp` applies to the low half of the result.
    CLAMP_LO,
    /// Its `clamp` applies to the high half of the result.
    CLAMP_HI,
    /// It works on two values in each operand.
    PACKED,
    /// It is a buffer instruction with 16-bit components.
    D16_BUFFER,
    /// It uses the rounding mode of double and half precision.
    FP_DP_ROUNDING,
    /// It is a floating-point atomic.
    FP_ATOMIC,
    /// It is an atomic without a result.
    ATOMIC_NO_RETURN,
    /// It is an atomic with a result.
    ATOMIC_RETURN,
    /// It is an MFMA, an SMFMAC or a move to or from an AGPR.
    MAI,
    /// It is a dot product.
    DOT,
    /// It is a dense matrix instruction of RDNA or gfx1250.
    WMMA,
    /// It is a sparse matrix instruction of RDNA or gfx1250.
    SWMMAC,
    /// Its tied source only stands for the part of the result that is kept.
    TIED_SOURCE_NOT_READ,
    /// Its result differs between lanes even if its sources do not.
    NEVER_UNIFORM,
}
