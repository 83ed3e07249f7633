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
//.declare V0054 (60)  rf=r size=256 type=d align=16 words (r19.0)
//.declare V0055 (61)  rf=r size=256 type=f align=16 words (r27.0)
//.declare V0056 (62)  rf=r size=4 type=d align=2 words (r3.1)
//.declare V0057 (63)  rf=r size=4 type=d align=2 words (r3.2)
//.declare V0058 (64)  rf=r size=32 type=d align=16 words (r35.0)
//.declare V0059 (65)  rf=r size=32 type=ud alias=V0058+0 align=16 words (r35.0)
//.declare V0060 (66)  rf=r size=256 type=d align=16 words (r36.0)
//.declare V0061 (67)  rf=r size=256 type=d align=16 words (r44.0)
//.declare V0062 (68)  rf=r size=32 type=ud alias=V0050+0 align=16 words (r9.0)
//.declare V0063 (69)  rf=r size=8 type=uq align=4 words (r5.0)
//.declare V0064 (70)  rf=r size=8 type=uq align=4 words (r5.1)
//.declare V0065 (71)  rf=r size=8 type=uq align=4 words (r5.2)
//.declare P1 (72)  rf=f8  size=2 type=uw align=1 words (f0.0)
//.declare P2 (73)  rf=f8  size=2 type=uw align=1 words (f0.1)
//.declare M2 (76)  rf=r size=32 type=ud align=16 words (r127.0)

// simdSize = 8

BB0	Preds: 	Succs: BB1 BB3 
_main_0:
(W) or (1)               cr0.0<1>:ud  cr0.0<0;1,0>:ud  0x4c0:uw // $1:&1:
(W) mul (1)              acc0.0<1>:d  r6.0<0;1,0>:d  r2.2<0;1,0>:uw // $2:&2:
(W) mach (1)             r3.0<1>:d  r6.0<0;1,0>:d  r2.1<0;1,0>:d // $4:&3:
    add3 (8)             r8.0<1>:d  r3.0<0;0>:d  r1.0<1;0>:uw  r4.0<0;0>:d // $5:&4: {0=OL, 1=EL, 2=EL, BC=GOOD,}
    shl (8)              r9.0<1>:d  r8.0<1;1,0>:d  0x5:w // $6:&5:
    add (8)              r10.0<1>:d  r9.0<1;1,0>:d  0x20:w // $7:&6:
    sends.ugm (8)        r11:d r10 null 0x0:ud 0x62884500:ud // $8:&7:; load.ugm.d32x8.a32.ca.ca bti[..][A]; dstLen=8, src0Len=1, src1Len=0
    sends.ugm (8)        r19:d r10 null 0x1000000:ud 0x62884500:ud // $9:&8:; load.ugm.d32x8.a32.ca.ca bti[..][A]; dstLen=8, src0Len=1, src1Len=0
    add (8)              r7.0<1>:d  r3.0<0;1,0>:d  r1.0<1;1,0>:uw // $4:&9:
    dpas.8x8 (8)         r27.0<1>:f  null:f  r19.0<1;0>:d  r11.0<1;0>:d // $10:&10:
(W) cmp (8)  (gt)f0.0    null<1>:d  r5.6<0;1,0>:d  0x0:w // $11:&11:
(!f0.0) goto.fwd (8)      _0_007  _0_007 // $12:&12:


BB1	Preds: BB0 	Succs: BB2 
_0_008:
(W) mov (1)              r3.1<1>:d  0x0:w // $14:&14:


BB2	Preds: BB2 BB1 	Succs: BB3 BB2 
_0_009:
(W) shl (1)              r3.2<1>:d  r3.1<0;1,0>:d  0x3:w // $16:&16:
    add3 (8)             r35.0<1>:d  r7.0<1;0>:d  r4.0<0;0>:d  r3.2<0;0>:d // $17:&17: {0=OL, 1=EL, 2=OL, BC=GOOD,}
    shl (8)              r35.0<1>:d  r35.0<1;1,0>:d  0x5:w // $18:&18:
    sends.ugm (8)        r36:d r35 null 0x0:ud 0x62884500:ud // $19:&19:; load.ugm.d32x8.a32.ca.ca bti[..][A]; dstLen=8, src0Len=1, src1Len=0
    sends.ugm (8)        r44:d r35 null 0x1000000:ud 0x62884500:ud // $20:&20:; load.ugm.d32x8.a32.ca.ca bti[..][A]; dstLen=8, src0Len=1, src1Len=0
    dpas.8x8 (8)         r27.0<1>:f  r27.0<1;0>:f  r44.0<1;0>:d  r36.0<1;0>:d // $21:&21:
(W) add (1)              r3.1<1>:d  r3.1<0;1,0>:d  0x1:w // $22:&22:
(W) cmp (8)  (lt)f0.1    null<1>:d  r3.1<0;1,0>:d  r5.6<0;1,0>:d // $23:&23:
(f0.1) goto.bwd (8)       _0_007  _0_009 // $24:&24:


BB3	Preds: BB2 BB0 	Succs: 
_0_007:
    join (8)            
    sends.ugm (8)        null:ud r9 r27 0x2000200:ud 0x620e4504:ud // $26:&27:; store.ugm.d32x8.a32.wb.wb bti[..][A]; dstLen=0, src0Len=1, src1Len=8
(W) mov (8)              r127.0<1>:ud  r2.0<1;1,0>:ud // $27:&28:
(W) send.gtwy (1)        null<1>:ud r127 0x2000010:ud {EOT} // $27:&29:; gateway; dstLen=0, src0Len=1, src1Len=0


