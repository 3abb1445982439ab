__constant__ float WEIGHTS[2][3] = {{1, 2.5f}, {-1.f / 3, 4, 1 << 2}};
__device__ const unsigned char STEPS[] = {3, 1, 255};
__device__ const int2 MOVES[2] = {{1, -1}, {0, 7}};

__device__ int sum(const int* from, const int* to) { int s = 0; while (from != to) s += *from++; return s; }
__device__ const int* skip(const int* from, int count) { if (count < 0) return from; return from + count; }
__device__ void split(int v, int* low, int* high) { *low = v & 15; if (high) high[0] = v >> 4; }
__device__ int trace(int square[][3]) { return square[0][0] + square[1][1] + square[2][2]; }
__device__ int ends(const int row[4]) { row += 3; return row[-3] + *row; }

KERNEL {
    START;
    const int *row = a + i, *walker;
    walker = &row[3];  INT(*walker);  INT(walker[-2]);  INT(*--walker);  INT(walker - a);
    walker -= 2u;  INT(1[walker]);  INT(*(2 + walker));  INT(walker < row + (p & 1));
    INT(sum(row, row + (p & 3)));  INT(*skip(row, q % 4));  INT(*(p > 0 ? row : a));  INT(ends(row));
    int low, high = 0;
    split(p, &low, &high);  INT(low + high);  split(q, &low, nullptr);  INT(low);
    int square[3][3] = {1, 2, 3, 4, p};  square[2][q & 1] = q;  INT(trace(square));
    int(*line)[3] = square + 1;  INT((*line)[1] + line[1][0]);
    int zeros[100] = {0};  zeros[p & 63]++;  INT(zeros[q & 63] + zeros[99]);
    const int local_table[] = {5, 6, 7, 8};  static const int kept[2] = {4, 9};
    INT(local_table[p & 3] + kept[q & 1] + STEPS[i % 3] + MOVES[p & 1].y);
    REAL(WEIGHTS[p & 1][i % 3]);
    INT(*(int*)&y);  INT(reinterpret_cast<int&>(z));  INT(((const int*)x)[i]);  INT(a != NULL);
    INT((int&)(p > 0 ? y : z));  INT((int&)(z *= 2));  INT((int)(p > 0 ? y : z * 9));
    INT(((const unsigned*)a)[i] >> 28);
    float4 four = reinterpret_cast<const float4*>(x)[i / 4];  REAL(four.x + 2 * four.w);
}
