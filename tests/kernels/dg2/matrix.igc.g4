.kernel matrix
//.declare V0033 (39)  rf=r size=32 type=d alias=R0_Copy0+0 align=16 words (r2.0)
//.declare V0034 (40)  rf=r size=4 type=d align=2 words (r5.6)
//.declare V0036 (42)  rf=r size=32 type=d alias=R0_Copy0+0 align=16 words (r2.0)
//.declare V0037 (43)  rf=r size=32 type=d align=16 words (r4.0)
//.declare V0038 (44)  rf=r size=12 type=d align=2 words (r6.0)
//.declare V0039 (45)  rf=r size=32 type=w align=16 words (r1.0)
//.declare V0040 (46)  rf=r size=32 type=w align=16 words (r2.0)
//.declare V0041 (47)  rf=r size=32 type=w align=16 words (r3.0)
//.declare V0045 (51)  rf=r size=4 type=d align=16 words (r3.0)
//.declare V0047 (53)  rf=r size=32 type=uw alias=V0039+0 align=16 words (r1.0)
//.declare V0048 (54)  rf=r size=32 type=d align=16 words (r7.0)
//.declare V0049 (55)  rf=r size=32 type=d align=16 words (r8.0)
//.declare V0050 (56)  rf=r size=32 type=d align=16 words (r9.0)
//.declare V0051 (57)  rf=r size=32 type=d align=16 words (r10.0)
//.declare V0052 (58)  rf=r size=32 type=ud alias=V0051+0 align=16 words (r10.0)
//.declare V0053 (59)  rf=r size=256 type=d align=16 words (r11.0)
//.declare V0054 (60)  rf=r size=32 type=ud align=16 words (r19.0)
//.declare V0055 (61)  rf=r size=256 type=d align=16 words (r20.0)
//.declare V0056 (62)  rf=r size=32 type=ud align=16 words (r28.0)
//.declare V0057 (63)  rf=r size=256 type=f align=16 words (r29.0)
//.declare V0058 (64)  rf=r size=4 type=d align=2 words (r3.1)
//.declare V0059 (65)  rf=r size=4 type=d align=2 words (r3.2)
//.declare V0060 (66)  rf=r size=32 type=d align=16 words (r37.0)
//.declare V0061 (67)  rf=r size=32 type=ud alias=V0060+0 align=16 words (r37.0)
//.declare V0062 (68)  rf=r size=256 type=d align=16 words (r38.0)
//.declare V0063 (69)  rf=r size=32 type=ud align=16 words (r46.0)
//.declare V0064 (70)  rf=r size=256 type=d align=16 words (r47.0)
//.declare V0065 (71)  rf=r size=32 type=ud align=16 words (r55.0)
//.declare V0066 (72)  rf=r size=32 type=ud alias=V0050+0 align=16 words (r9.0)
//.declare V0067 (73)  rf=r size=32 type=ud align=16 words (r56.0)
//.declare V0068 (74)  rf=r size=8 type=uq align=4 words (r5.0)
//.declare V0069 (75)  rf=r size=8 type=uq align=4 words (r5.1)
//.declare V0070 (76)  rf=r size=8 type=uq align=4 words (r5.2)
//.declare P1 (77)  rf=f8  size=2 type=uw align=1 words (f0.0)
//.declare P2 (78)  rf=f8  size=2 type=uw align=1 words (f0.1)
//.declare M2 (81)  rf=r size=32 type=ud align=16 words (r127.0)
//.declare M3 (82)  rf=r size=32 type=ud align=16 words (r57.0)
//.declare TEMP_FLAG_3 (83)  rf=f16  size=2 type=uw align=1 words (f0.1)
//.declare TEMP_FLAG_4 (84)  rf=f16  size=2 type=uw align=1 words (f0.0)
//.declare TEMP_FLAG_5 (85)  rf=f16  size=2 type=uw align=1 words (f1.1)
//.declare TEMP_FLAG_6 (86)  rf=f16  size=2 type=uw align=1 words (f1.0)

// simdSize = 8

BB0	Preds: 	Succs: BB1 BB3 
_main_0:
(W) or (1)               cr0.0<1>:ud  cr0.0<0;1,0>:ud  0x4c0:uw // $1:&1:
(W) mul (1)              acc0.0<1>:d  r6.0<0;1,0>:d  r2.2<0;1,0>:uw // $2:&2:
(W) mach (1)             r3.0<1>:d  r6.0<0;1,0>:d  r2.1<0;1,0>:d // $4:&3:
    add3 (8)             r8.0<1>:d  r3.0<0;0>:d  r1.0<1;0>:uw  r4.0<0;0>:d // $5:&4: {0=OL, 1=EL, 2=EL, BC=GOOD,}
    shl (8)              r9.0<1>:d  r8.0<1;1,0>:d  0x5:w // $6:&5:
    add (8)              r10.0<1>:d  r9.0<1;1,0>:d  0x20:w // $7:&6:
    add (8)              r19.0<1>:ud  r9.0<1;1,0>:d  0x30:w // $10:&7:
    add (8)              r28.0<1>:ud  r9.0<1;1,0>:d  0x30:w // $15:&8:
    send.dc1 (8)         r11.0<1>:d r10 0x2406000:ud // $9:&9:; untyped surface read; dstLen=4, src0Len=1, src1Len=0
    send.dc1 (8)         r15.0<1>:d r19 0x2406000:ud // $12:&10:; untyped surface read; dstLen=4, src0Len=1, src1Len=0
    send.dc1 (8)         r20.0<1>:d r10 0x2406001:ud // $14:&11:; untyped surface read; dstLen=4, src0Len=1, src1Len=0
    send.dc1 (8)         r24.0<1>:d r28 0x2406001:ud // $17:&12:; untyped surface read; dstLen=4, src0Len=1, src1Len=0
    add (8)              r7.0<1>:d  r3.0<0;1,0>:d  r1.0<1;1,0>:uw // $4:&13:
    dpas.8x8 (8)         r29.0<1>:f  null:f  r20.0<1;0>:d  r11.0<1;0>:d // $18:&14:
(W) cmp (8)  (gt)f0.0    null<1>:d  r5.6<0;1,0>:d  0x0:w // $19:&15:
(!f0.0) goto.fwd (8)      _0_007  _0_007 // $20:&16:


BB1	Preds: BB0 	Succs: BB2 
_0_008:
(W) mov (1)              r3.1<1>:d  0x0:w // $22:&18:


BB2	Preds: BB2 BB1 	Succs: BB3 BB2 
_0_009:
(W) shl (1)              r3.2<1>:d  r3.1<0;1,0>:d  0x3:w // $24:&20:
    add3 (8)             r37.0<1>:d  r7.0<1;0>:d  r4.0<0;0>:d  r3.2<0;0>:d // $25:&21: {0=OL, 1=EL, 2=OL, BC=GOOD,}
    shl (8)              r37.0<1>:d  r37.0<1;1,0>:d  0x5:w // $26:&22:
    add (8)              r46.0<1>:ud  r37.0<1;1,0>:ud  0x10:uw // $29:&23:
    add (8)              r55.0<1>:ud  r37.0<1;1,0>:ud  0x10:uw // $34:&24:
    send.dc1 (8)         r38.0<1>:d r37 0x2406000:ud // $28:&25:; untyped surface read; dstLen=4, src0Len=1, src1Len=0
    send.dc1 (8)         r42.0<1>:d r46 0x2406000:ud // $31:&26:; untyped surface read; dstLen=4, src0Len=1, src1Len=0
    send.dc1 (8)         r47.0<1>:d r37 0x2406001:ud // $33:&27:; untyped surface read; dstLen=4, src0Len=1, src1Len=0
    send.dc1 (8)         r51.0<1>:d r55 0x2406001:ud // $36:&28:; untyped surface read; dstLen=4, src0Len=1, src1Len=0
    dpas.8x8 (8)         r29.0<1>:f  r29.0<1;0>:f  r47.0<1;0>:d  r38.0<1;0>:d // $37:&29:
(W) add (1)              r3.1<1>:d  r3.1<0;1,0>:d  0x1:w // $38:&30:
(W) cmp (8)  (lt)f0.1    null<1>:d  r3.1<0;1,0>:d  r5.6<0;1,0>:d // $39:&31:
(f0.1) goto.bwd (8)       _0_007  _0_009 // $40:&32:


BB3	Preds: BB2 BB0 	Succs: 
_0_007:
    join (8)            
    sends.dc1 (8)        null:ud r9 r29 0x10c:ud 0x2026002:ud // $43:&35:; untyped surface write; dstLen=0, src0Len=1, src1Len=4
    add (8)              r56.0<1>:ud  r9.0<1;1,0>:ud  0x10:uw // $44:&36:
    sends.dc1 (8)        null:ud r56 r33 0x10c:ud 0x2026002:ud // $46:&37:; untyped surface write; dstLen=0, src0Len=1, src1Len=4
(W) mov (8)              r127.0<1>:ud  r2.0<1;1,0>:ud // $47:&38:
(W) sends.ugm (1)        r57:ud r2 null 0x0:ud 0x214021f:ud // $47:&39:; ; dstLen=1, src0Len=1, src1Len=0
(W) send.gtwy (1)        null<1>:ud r127 0x2000010:ud {EOT} // $47:&40:; gateway; dstLen=0, src0Len=1, src1Len=0


