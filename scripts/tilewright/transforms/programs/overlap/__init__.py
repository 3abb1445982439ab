"""Replaces launches in a row, or several trips of a loop around them, by one launch.

    while (t < steps) { update_e(e, h, t);  update_h(e, h);  t++ }

becomes, at a depth of 4,

    if (t + 3 < steps) {
        allocate e_twin, h_twin
        while (t + 3 < steps) { tiles(e_in, h_in, e_out, h_out, t ...);  swap in and out;  t += 4 }
        if (the results lie in the twins) copy them back
    }
    while (t < steps) { update_e(e, h, t);  update_h(e, h);  t++ }

Each block computes a tile and, once more, the halo that the tile needs, so no block waits for
another. The parts, in the order in which they work:

    runs      the launches in the host code, and with `ahead` the test that enough trips remain
    stencils  what each of them does for one cell of a grid
    group     all of those for one run
    flow      what is loaded and stored at some depth
    tiling    regions, halos, second copies and shared memory
    kernel    the code of a block, whose indices and tests come from `frame`
    host      the code around its launch
    effort    what a cost model needs to know
"""
