// The power at each frequency of an unevenly sampled light curve, in doubles.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

__kernel void periodogram(__global const double* times, __global const double* flux,
                          __global double* power, int n_samples, int n_freqs, double df) {
    int f = get_global_id(0);
    if (f >= n_freqs) return;
    double omega = 2.0 * 3.141592653589793 * df * (f + 1);
    double re = 0.0, im = 0.0;
    for (int s = 0; s < n_samples; s++) {
        double phase = omega * times[s];
        re += flux[s] * cos(phase);
        im += flux[s] * sin(phase);
    }
    power[f] = (re * re + im * im) / n_samples;
}
