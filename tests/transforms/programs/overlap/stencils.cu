// Programs in many styles. Unless the tests say otherwise, each array has rows x cols elements.
#define CELL int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y
#define ITEM int i = blockIdx.x * blockDim.x + threadIdx.x
#define GRID dim3((cols + 15) / 16, (rows + 7) / 8), dim3(16, 8)
#define LINE(n) ((n) + 63) / 64, 64
#define SWAP(a, b) { float* kept = a; a = b; b = kept; }

__global__ void relax(const float* a, float* b, int rows, int cols) {
    CELL;
    if (x < 1 || y < 1 || x >= cols - 1 || y >= rows - 1) return;
    int at = y * cols + x;
    b[at] = 0.25f * (a[at - 1] + a[at + 1] + a[at - cols] + a[at + cols]);
}

// The edges of `b` reach `a`, though nothing writes them.
void copied_back(float* a, float* b, int rows, int cols, int steps) {
    for (int t = 0; t < steps; t++) {
        relax<<<GRID>>>(a, b, rows, cols);
        cudaMemcpy(a, b, sizeof(float) * rows * cols, cudaMemcpyDeviceToDevice);
    }
}

// Each buffer keeps edges of its own.
void swapped(float* a, float* b, int rows, int cols, int steps) {
    for (int left = steps; left > 0; left--) {
        relax<<<GRID>>>(a, b, rows, cols);
        SWAP(a, b);
    }
}

void there_and_back(float* a, float* b, int rows, int cols, int steps) {
    for (int t = 1; t <= steps; t += 2) {
        relax<<<GRID>>>(a, b, rows, cols);
        relax<<<GRID>>>(b, a, rows, cols);
    }
}

__global__ void damp(float* a, int n) {
    ITEM;
    if (i < n) a[i] *= 0.5f;
}

void branching(float* a, float* b, int first, int rows, int cols, int steps) {
    for (int t = first; t < first + steps; t++) {
        relax<<<GRID>>>(a, b, rows, cols);
        if (t % 2 == 0) damp<<<LINE(rows * cols)>>>(b, rows * cols);
        SWAP(a, b);
    }
}

__global__ void heat(const float* power, const float* a, float* b, float gain, int rows, int cols) {
    ITEM;
    if (i >= rows * cols) return;
    int y = i / cols, x = i % cols;
    int west = x - 1, south = min(y + 1, rows - 1);
    if (west < 0) west = 0;
    int north = y == 0 ? i : i - cols, east = x == cols - 1 ? x : x + 1;
    b[i] = 0.2f * (a[i] + a[y * cols + west] + a[y * cols + east] + a[north] + a[south * cols + x]) + gain * power[i];
}

void clamped(const float* power, float* a, float* b, int rows, int cols, int steps) {
    float gain = 1;
    for (int t = 0; t < steps; t++) {
        heat<<<LINE(rows * cols)>>>(power, a, b, gain, rows, cols);
        gain *= 0.5f;
        SWAP(a, b);
    }
}

__global__ void colour(float* a, int parity, int rows, int cols) {
    CELL;
    if (x < 1 || y < 1 || x >= cols - 1 || y >= rows - 1 || (x + y) % 2 != parity) return;
    a[y * cols + x] = 0.25f * (a[y * cols + x - 1] + a[y * cols + x + 1] + a[(y - 1) * cols + x] + a[(y + 1) * cols + x]);
}

void red_black(float* a, int rows, int cols, int steps) {
    for (int t = 0; t < steps; t++) colour<<<GRID>>>(a, t % 2, rows, cols);
}

// `ex` has a column more than `hz`, and `ey` a row.
__global__ void electric(const float* wave, float* ex, float* ey, const float* hz, int t, int rows, int cols) {
    CELL;
    if (x >= cols || y >= rows) return;
    if (y == 0) ey[x] = wave[t];
    else ey[y * cols + x] -= 0.5f * (hz[y * cols + x] - hz[(y - 1) * cols + x]);
    if (x > 0) ex[y * (cols + 1) + x] -= 0.5f * (hz[y * cols + x] - hz[y * cols + x - 1]);
}

__global__ void magnetic(const float* ex, const float* ey, float* hz, int rows, int cols) {
    CELL;
    if (x < cols && y < rows)
        hz[y * cols + x] -= 0.7f * (ex[y * (cols + 1) + x + 1] - ex[y * (cols + 1) + x] + ey[(y + 1) * cols + x] - ey[y * cols + x]);
}

void staggered(const float* wave, float* ex, float* ey, float* hz, int rows, int cols, int steps) {
    for (int t = 0; t < steps; t++) {
        electric<<<GRID>>>(wave, ex, ey, hz, t, rows, cols);
        magnetic<<<GRID>>>(ex, ey, hz, rows, cols);
    }
}

__global__ void across(const float* in, float* out, int radius, int rows, int cols) {
    CELL;
    if (x >= cols || y >= rows) return;
    float sum = 0;
    for (int d = -radius; d <= radius; d++)
        if (x + d >= 0 && x + d < cols) sum += in[y * cols + x + d];
    out[y * cols + x] = sum;
}

__global__ void down(const float* in, float* out, int rows, int cols) {
    CELL;
    if (x >= cols || y >= rows) return;
    const float weight[5] = {1, 4, 6, 4, 1};
    float sum = 0;
    for (int d = -2; d <= 2; d++) sum += weight[d + 2] * in[max(0, min(rows - 1, y + d)) * cols + x];
    out[y * cols + x] = sum / 16;
}

void blurred(const float* image, float* out, int radius, int rows, int cols) {
    float *first, *second;
    cudaMalloc(&first, sizeof(float) * rows * cols);
    across<<<GRID>>>(image, first, radius, rows, cols);
    cudaMalloc(&second, sizeof(float) * rows * cols);
    down<<<GRID>>>(first, second, rows, cols);
    cudaFree(first);
    across<<<GRID>>>(second, out, 1, rows, cols);
    cudaFree(second);
}

__global__ void vibrate(const float* old, const float* now, float* next, int n) {
    ITEM;
    if (i > 0 && i < n - 1) next[i] = 2 * now[i] - old[i] + 0.1f * (now[i - 1] - 2 * now[i] + now[i + 1]);
}

__global__ void hold_ends(float* next, int n) {
    next[0] = next[1];
    next[n - 1] = 0;
}

__global__ void listen(const float* next, float* probe, int t, int n) { probe[t] = next[n / 2]; }

void string(float* old, float* now, float* next, float* probe, int cols, int steps) {
    for (int t = 0; t < steps; t++) {
        vibrate<<<LINE(cols)>>>(old, now, next, cols);
        hold_ends<<<1, 1>>>(next, cols);
        listen<<<1, 1>>>(next, probe, t, cols);
        float* kept = old;
        old = now, now = next, next = kept;
    }
}

__global__ void spread(const double* a, double* b, int layers, int rows, int cols) {
    CELL, z = blockIdx.z + 1;
    if (x < 1 || y < 1 || x >= cols - 1 || y >= rows - 1 || z >= layers - 1) return;
    size_t at = ((size_t)z * rows + y) * cols + x, layer = (size_t)rows * cols;
    b[at] = (a[at - 1] + a[at + 1] + a[at - cols] + a[at + cols] + a[at - layer] + a[at + layer]) / 6;
}

void solid(double* a, double* b, int layers, int rows, int cols, int steps) {
    dim3 grid((cols + 15) / 16, (rows + 7) / 8, layers), block(16, 8);
    for (int t = 0; t < steps; t++) {
        spread<<<grid, block>>>(a, b, layers, rows, cols);
        spread<<<grid, block>>>(b, a, layers, rows, cols);
    }
}

__global__ void count_changes(const float* a, const float* b, int* changes, int n) {
    ITEM;
    if (i < n && fabsf(a[i] - b[i]) > 0.05f) atomicAdd(changes, 1);
}

void converging(float* a, float* b, int* changes, int rows, int cols, int steps) {
    int found = 1;
    for (int t = 0; t < steps && found; t++) {
        cudaMemset(changes, 0, sizeof(int));
        relax<<<GRID>>>(a, b, rows, cols);
        count_changes<<<LINE(rows * cols)>>>(a, b, changes, rows * cols);
        cudaMemcpy(&found, changes, sizeof(int), cudaMemcpyDeviceToHost);
        SWAP(a, b);
    }
}

__global__ void collide(const float* pairs, float* after, int cells) {
    ITEM;
    if (i >= cells) return;
    float mean = 0.5f * (pairs[2 * i] + pairs[2 * i + 1]);
    for (int q = 0; q < 2; q++) after[2 * i + q] = 0.75f * pairs[2 * i + q] + 0.25f * mean;
}

__global__ void stream(const float* after, float* pairs, int rows, int cols) {
    CELL;
    if (x >= cols || y >= rows) return;
    for (int q = 0; q < 2; q++) {
        int from = x + 2 * q - 1;
        bool wall = from < 0 || from >= cols;
        pairs[2 * (y * cols + x) + q] = wall ? after[2 * (y * cols + x) + 1 - q] : after[2 * (y * cols + from) + q];
    }
}

void members(float* pairs, int rows, int cols, int steps) {
    float* after;
    cudaMalloc(&after, 2 * sizeof(float) * rows * cols);
    for (int t = 0; t < steps; t++) {
        collide<<<LINE(rows * cols)>>>(pairs, after, rows * cols);
        stream<<<GRID>>>(after, pairs, rows, cols);
    }
    cudaFree(after);
}

__global__ void relax_and_count(const float* a, float* b, int* changes, int rows, int cols) {
    CELL;
    if (x < 1 || y < 1 || x >= cols || y >= rows) return;
    float mean = 0.5f * (a[y * cols + x - 1] + a[(y - 1) * cols + x]);
    if (mean > a[y * cols + x]) b[y * cols + x] = mean, atomicAdd(changes, 1);
}

// Blocks compute the cells of their halos too, and must not count those.
void counting(float* a, float* b, int* changes, int rows, int cols, int steps) {
    for (int t = 0; t < steps; t++) {
        relax_and_count<<<GRID>>>(a, b, changes, rows, cols);
        SWAP(a, b);
    }
}

// The temporary is needed after the first two launches.
void used_later(const float* image, float* out, float* more, int rows, int cols) {
    float* first;
    cudaMalloc(&first, sizeof(float) * rows * cols);
    down<<<GRID>>>(image, first, rows, cols);
    down<<<GRID>>>(first, out, rows, cols);
    down<<<GRID>>>(first, more, rows, cols);
    cudaFree(first);
}

__global__ void wrap(const float* a, float* b, int rows, int cols) {
    CELL;
    if (x >= cols || y >= rows) return;
    int north = (y + rows - 1) % rows, south = y + 1 == rows ? 0 : y + 1, west = x - 1;
    if (west < 0) west += cols;
    b[y * cols + x] = 0.3f * (a[north * cols + (x + 2) % cols] + a[south * cols + x] + a[y * cols + west]);
}

void periodic(float* a, float* b, int rows, int cols, int steps) {
    for (int t = 0; t < steps; t++) {
        wrap<<<GRID>>>(a, b, rows, cols);
        SWAP(a, b);
    }
}

__global__ void ghosts(float* a, int rows, int cols) {
    ITEM;
    if (i >= cols) return;
    a[i] = a[(rows - 2) * cols + i];
    a[(rows - 1) * cols + i] = a[cols + i];
}

void ghost_rows(float* a, float* b, int rows, int cols, int steps) {
    for (int t = 0; t < steps; t++) {
        ghosts<<<LINE(cols)>>>(a, rows, cols);
        relax<<<GRID>>>(a, b, rows, cols);
        SWAP(a, b);
    }
}

__global__ void march(const float* a, float* b, int rows, int cols) {
    ITEM;
    if (i < 1 || i >= cols - 1) return;
    for (int y = 1; y < rows - 1; y++)
        b[y * cols + i] = 0.3f * (a[(y - 1) * cols + i] + a[(y + 1) * cols + i] + a[y * cols + i - 1]);
}

void marching(float* a, float* b, int rows, int cols, int steps) {
    for (int t = 0; t < steps; t++) {
        march<<<LINE(cols)>>>(a, b, rows, cols);
        SWAP(a, b);
    }
}

__global__ void mirror(const float* a, float* b, int rows, int cols) {
    CELL;
    if (x < cols && y < rows) b[y * cols + x] = a[y * cols + cols - 1 - x];
}

void mirrored(float* a, float* b, int rows, int cols, int steps) {
    relax<<<GRID>>>(a, b, rows, cols);
    mirror<<<GRID>>>(b, a, rows, cols);
}

__global__ void run_on(const float* a, float* b, int rows, int cols) {
    CELL;
    if (x < cols && y < rows - 1) b[y * cols + x] = a[y * cols + x + 1];
}

// The last cell of a row reads the first of the next.
void running_on(float* a, float* b, int rows, int cols, int steps) {
    for (int t = 0; t < steps; t++) {
        run_on<<<GRID>>>(a, b, rows, cols);
        run_on<<<GRID>>>(b, a, rows, cols);
    }
}

__global__ void trade(float* a, int rows, int cols) {
    ITEM;
    if (i >= rows) return;
    float first = a[i * cols], second = a[i * cols + 1];
    a[i * cols] = second;
    a[i * cols + 1] = first;
}

void trading(float* a, float* b, int rows, int cols, int steps) {
    for (int t = 0; t < steps; t++) {
        relax<<<GRID>>>(a, b, rows, cols);
        trade<<<LINE(rows)>>>(b, rows, cols);
    }
}

void aliased(float* a, float* b, int rows, int cols, int steps) {
    float* other = b;
    for (int t = 0; t < rows; t++)
        if (t * t == cols) other = a;
    for (int t = 0; t < steps; t++) {
        colour<<<GRID>>>(a, 0, rows, cols);
        colour<<<GRID>>>(other, 1, rows, cols);
    }
}

// Its variables outlive their use as indices, so the loops over its work-items get similar names.
__global__ void weigh(const float* a, float* b, int rows, int cols) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column < 1 || row < 1 || column >= cols - 1 || row >= rows - 1) return;
    int at = row * cols + column;
    if (a[at - 1] > 0.5f) row = 0;
    if (a[at + cols] > 0.5f) column++;
    b[at] = a[at] * row / (row + column);
}

void named_like_the_axes(float* a, float* b, int rows, int cols, int steps) {
    for (int t = 0; t < steps; t++) {
        weigh<<<GRID>>>(a, b, rows, cols);
        SWAP(a, b);
    }
}

__global__ void note(float* pairs, const float* a, int rows, int cols) {
    CELL;
    if (x >= 1 && x < cols && y < rows) pairs[2 * (y * cols + x) + 1] = a[y * cols + x - 1];
}

__global__ void couple(const float* pairs, float* b, int rows, int cols) {
    CELL;
    if (x >= 1 && x < cols && y < rows) b[y * cols + x] = pairs[2 * (y * cols + x - 1)];
}

__global__ void decay(float* pairs, float* a, const float* b, int rows, int cols) {
    CELL;
    if (x >= cols || y >= rows) return;
    int at = y * cols + x;
    pairs[2 * at] += b[at];
    a[at] *= 0.5f;
}

// Only a member that each trip overwrites reads the neighbours of `a`.
void two_twins(float* pairs, float* a, float* b, int rows, int cols, int steps) {
    for (int t = 0; t < steps; t++) {
        note<<<GRID>>>(pairs, a, rows, cols);
        couple<<<GRID>>>(pairs, b, rows, cols);
        decay<<<GRID>>>(pairs, a, b, rows, cols);
    }
}
