"""What the rewrites across launches need to know of a program.

view      a loop nest for each launch, in the forms of `plain` and `totals`
places    what is known at each access of a nest, and with `touches` its index
written   the elements that a nest surely writes
fission   a nest with only some of its stores
uses      the arrays of each host statement
order     what runs before and after it
liveness  whether anything reads what it stores
"""
