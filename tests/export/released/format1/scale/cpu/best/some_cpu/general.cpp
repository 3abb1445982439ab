extern "C" void scale_general(const float* x, float* y, float a, int N, const unsigned* launch) {
  for (int i = 0; i < N && i < int(launch[0] * launch[3]); ++i) y[i] = a * x[i];
}
