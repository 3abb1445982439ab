"""Puts off the updates that a host loop makes in place, and applies those of many trips at once.

    for k { divide(k);  for i > k, j > k { a[i][j] -= a[i][k] * a[k][j] } }

becomes, with `end = first + depth`,

    for first in steps of depth {
        for k in first..end { divide(k);  the same update, where i < end or j < end }
        left[i][t] = a[i][first + t];  top[t][j] = a[first + t][j]
        for i >= end, j >= end { v = a[i][j];  for t { v -= left[i][t] * top[t][j] };  a[i][j] = v }
    }

The *core* is the elements that each of those trips updates and that nothing else in them touches.
The *frame* is the rest of the launch's work. *Panels* hold what the core's updates read. Each
element gets the same operations in the same order. Before each block the host tests all that the
proof took for granted, and where that fails it makes one trip as written.

`loop` finds the trips, `sets` their accesses, `split` the core and the frame, `update` the panels,
`launches` the new kernels, `guard` the host's test and `host` the new loop.
"""
