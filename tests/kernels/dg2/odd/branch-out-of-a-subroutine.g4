// refused: leaves its subroutine
.kernel odd
//.declare P5 (283) rf=f16 size=2 type=uw align=1 words
// simdSize = 16
_1_010:
call (16) f_7
f_7:
(P5.0) goto.bwd (16) next _1_010
next:
return (16) 
