// Keeps a stream busy while the host queues work behind it. It ends by itself, so it can't deadlock.
extern "C" __global__ void hold(long long cycles) {
  const long long start = clock64();
  while (clock64() - start < cycles) {
  }
}
