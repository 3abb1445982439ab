// Levenshtein distance from each sequencing read to one adapter, a row of the table at a time.
#define MAX_ADAPTER 64

__kernel void editdist(__global const int* reads, __global const int* adapter,
                       __global int* distance, int n_reads, int read_length, int adapter_length) {
    int r = get_global_id(0);
    if (r >= n_reads) return;
    int row[MAX_ADAPTER + 1];
    for (int j = 0; j <= adapter_length; j++) row[j] = j;
    for (int i = 1; i <= read_length; i++) {
        int base = reads[r * read_length + i - 1];
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= adapter_length; j++) {
            int cost = base == adapter[j - 1] ? 0 : 1;
            int best = min(min(row[j] + 1, row[j - 1] + 1), diagonal + cost);
            diagonal = row[j];
            row[j] = best;
        }
    }
    distance[r] = row[adapter_length];
}
