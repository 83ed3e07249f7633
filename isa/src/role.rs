//! The names of operands.

macro_rules! roles {
    ($($variant:ident = $name:literal,)*) => {
        /// What an operand is for, by the name that LLVM gives it. Operands of pseudos may be
        /// [`Unnamed`](Self::Unnamed).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Role {
            $(#[doc = concat!("`", $name, "`.")] $variant,)*
        }

        impl Role {
            /// LLVM's name.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

roles! {
    Vdst = "vdst", Vdst1 = "vdst1", Sdst = "sdst", VdstIn = "vdst_in", Old = "old", Src0 = "src0", Src1 = "src1",
    Src2 = "src2", Src3 = "src3", Src0Modifiers = "src0_modifiers", Src1Modifiers = "src1_modifiers",
    Src2Modifiers = "src2_modifiers", Src0Out = "src0_out", SrcTiedDef = "srcTiedDef", Imm = "imm", Simm16 = "simm16",
    Clamp = "clamp", Omod = "omod", OpSel = "op_sel", OpSelHi = "op_sel_hi", NegLo = "neg_lo", NegHi = "neg_hi",
    Bitop3 = "bitop3", ByteSel = "byte_sel", ScaleSel = "scale_sel", DppCtrl = "dpp_ctrl", Dpp8 = "dpp8",
    RowMask = "row_mask", BankMask = "bank_mask", BoundCtrl = "bound_ctrl", Fi = "fi", DstSel = "dst_sel",
    DstUnused = "dst_unused", Src0Sel = "src0_sel", Src1Sel = "src1_sel", Cbsz = "cbsz", Abid = "abid", Blgp = "blgp",
    Idx = "idx", ScaleSrc0 = "scale_src0", ScaleSrc1 = "scale_src1", IndexKey8bit = "index_key_8bit",
    IndexKey16bit = "index_key_16bit", IndexKey32bit = "index_key_32bit", MatrixAFmt = "matrix_a_fmt",
    MatrixBFmt = "matrix_b_fmt", MatrixAScale = "matrix_a_scale", MatrixBScale = "matrix_b_scale",
    MatrixAScaleFmt = "matrix_a_scale_fmt", MatrixBScaleFmt = "matrix_b_scale_fmt", MatrixAReuse = "matrix_a_reuse",
    MatrixBReuse = "matrix_b_reuse", VdstX = "vdstX", VdstY = "vdstY", Src0X = "src0X", Src0Y = "src0Y",
    Vsrc1X = "vsrc1X", Vsrc1Y = "vsrc1Y", Vsrc2X = "vsrc2X", Vsrc2Y = "vsrc2Y", Src2X = "src2X", Src2Y = "src2Y",
    ImmX = "immX", Src0XModifiers = "src0X_modifiers", Src0YModifiers = "src0Y_modifiers",
    Vsrc1XModifiers = "vsrc1X_modifiers", Vsrc1YModifiers = "vsrc1Y_modifiers", Vsrc2XModifiers = "vsrc2X_modifiers",
    Vsrc2YModifiers = "vsrc2Y_modifiers", Vdata = "vdata", VdataIn = "vdata_in", Vaddr = "vaddr", Saddr = "saddr",
    Srsrc = "srsrc", Soffset = "soffset", Sdata = "sdata", Sbase = "sbase", Offset = "offset", Cpol = "cpol",
    Swz = "swz", Format = "format", Addr = "addr", AddrIn = "addr_in", Data0 = "data0", Data1 = "data1",
    Offset0 = "offset0", Offset1 = "offset1", Gds = "gds", Vaddr0 = "vaddr0", Vaddr1 = "vaddr1", Vaddr2 = "vaddr2",
    Vaddr3 = "vaddr3", Vaddr4 = "vaddr4", Vaddr5 = "vaddr5", Vaddr6 = "vaddr6", Vaddr7 = "vaddr7", Vaddr8 = "vaddr8",
    Vaddr9 = "vaddr9", Vaddr10 = "vaddr10", Vaddr11 = "vaddr11", Rsrc = "rsrc", Ssamp = "ssamp", Samp = "samp",
    Dmask = "dmask", Dim = "dim", Unorm = "unorm", R128 = "r128", A16 = "a16", Tfe = "tfe", Lwe = "lwe", Da = "da",
    D16 = "d16", RayOriginOut = "ray_origin_out", RayDirOut = "ray_dir_out", Attr = "attr", Attrchan = "attrchan",
    High = "high", Waitexp = "waitexp", Waitvdst = "waitvdst", Waitvsrc = "waitvsrc", Tgt = "tgt", Vm = "vm",
    Compr = "compr", En = "en", Unnamed = "unnamed",
}
