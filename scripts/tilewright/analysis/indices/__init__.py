"""What is known about integers and subscripts: affine forms, ranges and boxes."""
