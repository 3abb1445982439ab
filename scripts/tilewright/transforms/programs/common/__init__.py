"""What the rewrites across launches need to know of a program.

view      a loop nest for each launch, in the forms of `plain` and `totals`
touches   a nest's accesses, and with `written` the elements that it surely writes
uses      the arrays of each host statement
order     what runs before and after it
liveness  whether anything reads what it stores
"""
