// refused: recursion
.kernel odd
// simdSize = 16
shape_1:
call (16) shape_1
return (16) 
