// Two tables that cannot move take all but a few registers, so Early waits in scratch memory.
.kernel scratch_spill
//.declare First (35) rf=r size=1920 type=d align=16 words
//.declare Second (36) rf=r size=1920 type=d align=16 words
//.declare Early (37) rf=r size=64 type=d align=16 words
//.declare Found (38) rf=r size=64 type=d align=16 words
//.declare Index (39) rf=a size=32 type=uw align=1 words
//.declare End (40) rf=r size=32 type=d align=16 words
// simdSize = 16
    add (16) Early(0,0)<1>:d r2.0<1;1,0>:d 0x1:w
    add (16) Index(0,0)<1>:uw r2.0<2;1,0>:uw &First+0
    mov (16) r[Index(0,0), 0]<1>:d r2.0<1;1,0>:d
    add (16) Index(0,0)<1>:uw r2.0<2;1,0>:uw &Second+0
    mov (16) Found(0,0)<1>:d r[Index(0,0), 0]<1,0>:d
    sends.dc1 (16) null:w r2.0 Found(0,0) 0x8c:ud 0x4025e00:ud // src1Len=2
    sends.dc1 (16) null:w r2.0 Early(0,0) 0x8c:ud 0x4025e00:ud // src1Len=2
(W) mov (8) End(0,0)<1>:ud R0_Copy0(0,0)<1;1,0>:ud
(W) send.gtwy (1) null<1>:ud End(0,0) 0x2000010:ud {EOT}
