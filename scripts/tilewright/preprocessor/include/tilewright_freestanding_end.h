// Goes after the headers of libcu++, as tilewright_freestanding.h goes before them.
#undef TW_IN_LIBRARY
#ifdef TW_FRONT_END
#pragma clang force_cuda_host_device end
#endif
#pragma pop_macro("__CUDACC__")
#pragma pop_macro("__CUDA__")
#pragma pop_macro("__CUDA_ARCH__")
