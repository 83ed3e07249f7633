// Two scalars share a register, the copy goes, and the last message lies at the end of the file.
.kernel scalars_and_copies
//.declare Scale (35) rf=r size=4 type=d align=2 words
//.declare Bias (36) rf=r size=4 type=d align=2 words
//.declare Loaded (37) rf=r size=64 type=d align=16 words
//.declare Copy (38) rf=r size=64 type=d align=16 words
//.declare Result (39) rf=r size=64 type=d align=16 words
//.declare End (40) rf=r size=32 type=d align=16 words
// simdSize = 16
(W) add (1) Scale(0,0)<1>:f r4.0<0;1,0>:f 0x3f800000:f
(W) add (1) Bias(0,0)<1>:f r4.1<0;1,0>:f 0x3f800000:f
    send.dc1 (16) Loaded(0,0)<1>:w r2.0 0x4205e00:ud
    mov (16) Copy(0,0)<1>:f Loaded(0,0)<1;1,0>:f
    mad (16) Result(0,0)<1>:f Bias(0,0)<0;0>:f Copy(0,0)<1;0>:f Scale(0,0)<0;0>:f
    sends.dc1 (16) null:w r2.0 Result(0,0) 0x8c:ud 0x4025e00:ud // src1Len=2
(W) mov (8) End(0,0)<1>:ud R0_Copy0(0,0)<1;1,0>:ud
(W) send.gtwy (1) null<1>:ud End(0,0) 0x2000010:ud {EOT}
