.kernel subroutine
//.declare V0033 (39)  rf=r size=32 type=d alias=R0_Copy0+0 align=16 words (r10.0)
//.declare V0035 (41)  rf=r size=32 type=d alias=R0_Copy0+0 align=16 words (r10.0)
//.declare V0036 (42)  rf=r size=32 type=d align=16 words (r4.0)
//.declare V0037 (43)  rf=r size=12 type=d align=2 words (r5.4)
//.declare V0038 (44)  rf=r size=32 type=w align=16 words (r1.0)
//.declare V0039 (45)  rf=r size=32 type=w align=16 words (r2.0)
//.declare V0040 (46)  rf=r size=32 type=w align=16 words (r3.0)
//.declare V0043 (49)  rf=r size=4 type=d align=16 words (r2.0)
//.declare V0045 (51)  rf=r size=32 type=uw alias=V0038+0 align=16 words (r1.0)
//.declare V0046 (52)  rf=r size=64 type=d align=16 words (r8.0)
//.declare V0047 (53)  rf=r size=64 type=d align=16 words (r20.0)
//.declare V0048 (54)  rf=r size=64 type=d align=16 words (r6.0)
//.declare V0049 (55)  rf=r size=64 type=ud alias=V0048+0 align=16 words (r6.0)
//.declare V0050 (56)  rf=r size=64 type=f align=16 words (r24.0)
//.declare V0051 (57)  rf=r size=64 type=ud alias=V0047+0 align=16 words (r20.0)
//.declare V0052 (58)  rf=r size=64 type=f align=16 words (r32.0)
//.declare V0053 (59)  rf=r size=64 type=d align=16 words (r36.0)
//.declare V0054 (60)  rf=r size=64 type=f align=16 words (r22.0)
//.declare V0055 (61)  rf=r size=64 type=f align=16 words (r16.0)
//.declare V0056 (62)  rf=r size=64 type=d align=16 words (r18.0)
//.declare V0057 (63)  rf=r size=64 type=f align=16 words (r26.0)
//.declare V0058 (64)  rf=r size=64 type=d align=16 words (r4.0)
//.declare V0059 (65)  rf=r size=64 type=ud alias=V0058+0 align=16 words (r4.0)
//.declare V0060 (66)  rf=r size=64 type=d align=16 words (r34.0)
//.declare V0062 (68)  rf=r size=64 type=f align=16 words (r2.0)
//.declare V0063 (69)  rf=r size=8 type=uq align=4 words (r5.0)
//.declare V0064 (70)  rf=r size=8 type=uq align=4 words (r5.1)
//.declare V0065 (71)  rf=r size=64 type=f align=16 words (r14.0)
//.declare V0066 (72)  rf=r size=64 type=f align=16 words (r30.0)
//.declare V0067 (73)  rf=r size=4 type=f align=2 words (r2.3)
//.declare V0068 (74)  rf=r size=4 type=d align=2 words (r2.2)
//.declare V0069 (75)  rf=r size=64 type=f align=16 words (r12.0)
//.declare V0070 (76)  rf=r size=64 type=f align=16 words (r28.0)
//.declare P1 (78)  rf=f16  size=2 type=uw align=1 words (f0.1)
//.declare P2 (79)  rf=f16  size=2 type=uw align=1 words (f0.0)
//.declare P3 (80)  rf=f16  size=2 type=uw align=1 words (f1.1)
//.declare P4 (81)  rf=f16  size=2 type=uw align=1 words (f1.0)
//.declare M2 (84)  rf=r size=32 type=ud align=16 words (r112.0)
//.declare M3 (85)  rf=r size=32 type=ud align=16 words (r38.0)
//.declare TEMP_FLAG_3 (86)  rf=f16  size=2 type=uw align=1 words (f1.0)
//.declare TEMP_FLAG_4 (87)  rf=f16  size=2 type=uw align=1 words (f0.1)
//.declare TEMP_FLAG_5 (88)  rf=f16  size=2 type=uw align=1 words (f0.0)
//.declare TEMP_FLAG_6 (89)  rf=f16  size=2 type=uw align=1 words (f1.1)
//.declare TEMP_FLAG_7 (90)  rf=f16  size=2 type=uw align=1 words (f1.0)
//.declare TEMP_FLAG_8 (91)  rf=f16  size=2 type=uw align=1 words (f0.1)
//.declare TEMP_FLAG_9 (92)  rf=f16  size=2 type=uw align=1 words (f0.0)
//.declare TEMP_FLAG_10 (93)  rf=f16  size=2 type=uw align=1 words (f1.1)
//.declare TEMP_FLAG_11 (94)  rf=f16  size=2 type=uw align=1 words (f1.0)
//.declare TEMP_FLAG_12 (95)  rf=f16  size=2 type=uw align=1 words (f0.1)
//.declare TEMP_FLAG_13 (96)  rf=f16  size=2 type=uw align=1 words (f0.0)
//.declare TEMP_FLAG_14 (97)  rf=f16  size=2 type=uw align=1 words (f1.1)
//.declare TEMP_FLAG_15 (98)  rf=f16  size=2 type=uw align=1 words (f1.0)
//.declare TEMP_FLAG_16 (99)  rf=f16  size=2 type=uw align=1 words (f0.1)
//.declare TEMP_FLAG_17 (100)  rf=f16  size=2 type=uw align=1 words (f0.0)
//.declare RET__loc5 (101)  rf=r size=8 type=ud align=4 words (r2.0)
//.declare SCALL_0 (102)  rf=r size=4 type=ud align=2 words (r2.0)
//.declare SCALL_1 (103)  rf=r size=4 type=ud align=2 words (r2.0)
//.declare SCALL_0 (104)  rf=r size=4 type=ud align=16 words
//.declare SCALL_1 (105)  rf=r size=4 type=ud align=16 words

// simdSize = 16

BB0 [CALL] 	Preds: 	Succs: BB5 
_main_0:
(W) or (1)               cr0.0<1>:ud  cr0.0<0;1,0>:ud  0x4c0:uw // $1:&1:
(W) mul (1)              acc0.0<1>:d  r5.4<0;1,0>:d  r10.2<0;1,0>:uw // $2:&2:
(W) mach (1)             r2.0<1>:d  r5.4<0;1,0>:d  r10.1<0;1,0>:d // $4:&3:
    add3 (16)            r8.0<1>:d  r2.0<0;0>:d  r1.0<1;0>:uw  r4.0<0;0>:d // $4:&4: {0=OL, 1=EL, 2=EL, BC=GOOD,}
    shl (16)             r20.0<1>:d  r8.0<1;1,0>:d  0x2:w // $5:&5:
    send.dc1 (16)        r32.0<1>:w r20 0x4205e00:ud // $10:&7:; untyped surface read; dstLen=2, src0Len=2, src1Len=0
    send.dc1 (16)        r36.0<1>:w r20 0x4205e01:ud // $12:&9:; untyped surface read; dstLen=2, src0Len=2, src1Len=0
    add (16)             r6.0<1>:d  r20.0<1;1,0>:d  0x100:w // $6:&10:
    send.dc1 (16)        r24.0<1>:w r6 0x4205e00:ud // $8:&12:; untyped surface read; dstLen=2, src0Len=2, src1Len=0
    mov (16)             r16.0<1>:f  r32.0<1;1,0>:f // $13:&13:
    mov (16)             r18.0<1>:d  r36.0<1;1,0>:d // $14:&14:
    call (2)             r2.0<1>:ud  shape_1 // $15:&15:


BB1 [RETURN] 	Preds: BB14 	Succs: BB2 BB4 
_subroutine_k0_0_:
    mov (16)             r22.0<1>:f  r26.0<1;1,0>:f // $16:&17:
    cmp (16)  (gt)f0.1   null<1>:f  r22.0<1;1,0>:f  r24.0<1;1,0>:f // $17:&18:
(!f0.1) goto.fwd (16)     _0_004  _0_004 // $18:&19:


BB2 [CALL] 	Preds: BB1 	Succs: BB5 
_0_005:
    add (16)             r4.0<1>:d  r20.0<1;1,0>:d  0x4:w // $20:&21:
    send.dc1 (16)        r34.0<1>:w r4 0x4205e01:ud // $22:&23:; untyped surface read; dstLen=2, src0Len=2, src1Len=0
    mov (16)             r16.0<1>:f  r24.0<1;1,0>:f // $23:&24:
    mov (16)             r18.0<1>:d  r34.0<1;1,0>:d // $24:&25:
    call (2)             r2.0<1>:ud  shape_1 // $25:&26:


BB3 [RETURN] 	Preds: BB14 	Succs: BB4 
_subroutine_k0_1_:
    add (16)             r22.0<1>:f  r22.0<1;1,0>:f  r26.0<1;1,0>:f // $27:&28:


BB4	Preds: BB3 BB1 	Succs: 
_0_004:
    join (16)           
    add (16)             r2.0<1>:f  r22.0<1;1,0>:f  r24.0<1;1,0>:f // $29:&31:
    sends.dc1 (16)       null:w r20 r2 0x8c:ud 0x4025e00:ud // $31:&32:; untyped surface write; dstLen=0, src0Len=2, src1Len=2
(W) mov (8)              r112.0<1>:ud  r10.0<1;1,0>:ud // $32:&33:
(W) sends.ugm (1)        r38:ud r10 null 0x0:ud 0x214021f:ud // $67:&35:; ; dstLen=1, src0Len=1, src1Len=0
(W) send.gtwy (1)        null<1>:ud r112 0x2000010:ud {EOT} // $32:&36:; gateway; dstLen=0, src0Len=1, src1Len=0


BB5 [INIT] 	Preds: BB2 BB0 	Succs: BB6 BB7 
shape_1:
    cmp (16)  (gt)f0.0   null<1>:d  r18.0<1;1,0>:d  0x0:w // $34:&38:
(f0.0) goto.fwd (16)      _1_010  _1_010 // $35:&39:


BB6	Preds: BB5 	Succs: BB14 
_1_011:
    mov (16)             r14.0<1>:f  r16.0<1;1,0>:f // $37:&41:
    mov (16)             r30.0<1>:f  r16.0<1;1,0>:f // $38:&42:
    goto.fwd (16)         _1_010  _1_012 // $39:&43:


BB7	Preds: BB5 	Succs: BB8 
_1_010:
    join (16)             _1_012
(W) mov (1)              r2.3<1>:f  0x3f800000:f // $41:&46:
(W) mov (1)              r2.2<1>:d  0x0:w // $42:&47:
    mov (16)             r12.0<1>:f  r16.0<1;1,0>:f // $43:&48:


BB8	Preds: BB12 BB7 	Succs: BB9 BB10 
_1_013:
    cmp (16)  (gt)f1.1   null<1>:f  r12.0<1;1,0>:f  0x42c80000:f // $45:&50:
    mov (16)             r14.0<1>:f  r12.0<1;1,0>:f // $46:&51:
(!f1.1) goto.fwd (16)     _1_014  _1_014 // $47:&52:


BB9	Preds: BB8 	Succs: BB13 
_1_015:
    mov (16)             r28.0<1>:f  0x0:f // $49:&54:
    goto.fwd (16)         _1_014  _1_016 // $50:&55:


BB10	Preds: BB8 	Succs: BB11 BB12 
_1_014:
    join (16)             _1_016
    mad (16)             r14.0<1>:f  r2.3<0;0>:f  r16.0<1;0>:f  r12.0<1;0>:f // $52:&58: {0=OL, 1=EL, EL, 2=EL, EL, BC=BAD,BAD,}
(W) add (1)              r2.2<1>:d  r2.2<0;1,0>:d  0x1:w // $53:&59:
    cmp (16)  (lt)f1.0   null<1>:d  r2.2<0;1,0>:d  r18.0<1;1,0>:d // $54:&60:
(f1.0) goto.fwd (16)      _1_017  _1_017 // $55:&61:


BB11	Preds: BB10 	Succs: BB13 
_1_018:
    mov (16)             r28.0<1>:f  r16.0<1;1,0>:f // $57:&63:
    goto.fwd (16)         _1_017  _1_016 // $58:&64:


BB12	Preds: BB10 	Succs: BB8 
_1_017:
    join (16)             _1_016
    mov (16)             r12.0<1>:f  r14.0<1;1,0>:f // $60:&67:
(W) jmpi (1)              _1_013 // $61:&68:


BB13	Preds: BB11 BB9 	Succs: BB14 
_1_016:
    join (16)             _1_012
    mov (16)             r30.0<1>:f  r28.0<1;1,0>:f // $63:&71:


BB14 [EXIT] 	Preds: BB13 BB6 	Succs: BB1 BB3 
_1_012:
    join (16)           
    add (16)             r26.0<1>:f  r14.0<1;1,0>:f  -r30.0<1;1,0>:f // $65:&74:
    return (2)           null<1>:ud  r2.0<0;2,1>:ud // $67:&75:


