// One generation of Conway's Life on a torus.
__kernel void life(__global const int* grid, __global int* next, int rows, int cols) {
    int cell = get_global_id(0);
    if (cell < rows * cols) {
        int r = cell / cols;
        int c = cell - r * cols;
        int alive = 0;
        for (int dr = -1; dr <= 1; dr++)
            for (int dc = -1; dc <= 1; dc++)
                if (dr != 0 || dc != 0)
                    alive += grid[((r + dr + rows) % rows) * cols + (c + dc + cols) % cols];
        next[cell] = alive == 3 || (alive == 2 && grid[cell]);
    }
}
