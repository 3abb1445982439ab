// Textures and surfaces as plain arrays, sampled as the CUDA programming guide describes.
// The front end reads this, and it is also put before an original that uses them.
#ifndef TW_TEXTURES
#define TW_TEXTURES

// NVRTC has its own under these names.
#define cudaTextureObject_t tw_Texture
#define CUtexObject tw_Texture
#define cudaSurfaceObject_t tw_Surface
#define CUsurfObject tw_Surface
#define tex1Dfetch tw_tex1Dfetch
#define tex1D tw_tex1D
#define tex2D tw_tex2D
#define tex3D tw_tex3D
#define tex2DLayered tw_tex2DLayered
#define surf2Dread tw_surf2Dread
#define surf2Dwrite tw_surf2Dwrite

struct tw_Texture {
    const void* texels;  // of the type that a fetch returns
    int width, height, depth;
    int address_x, address_y, address_z;  // as in cudaTextureAddressMode
    bool is_linear, is_normalized;
};
struct tw_Surface {
    void* texels;
    int row_bytes;
};

namespace tw_sampling {
enum { wrapping, clamping, mirroring, bordering };

// The two texels along an axis, or -1 for the border, and the weight of the second.
struct Taps {
    int low, high;
    float weight;
};

__device__ inline int placed(int at, int size, int address) {
    if (address == wrapping) return at < 0 ? size - 1 : at >= size ? 0 : at;
    if (address == bordering) return at < 0 || at >= size ? -1 : at;
    return max(0, min(at, size - 1));
}

__device__ inline Taps taps(float x, int size, int address, bool is_linear, bool is_normalized) {
    if (!is_normalized && address != bordering) address = clamping;
    if (address == wrapping) x -= floorf(x);
    if (address == mirroring) x = fabsf(x - 2 * rintf(x / 2));
    if (is_normalized) x *= size;
    x = fminf(fmaxf(is_linear ? x - 0.5f : x, -2.0f), size + 1.0f);
    float first = floorf(x), weight = rintf((x - first) * 256) / 256;  // the hardware's 8 bits
    return {placed(int(first), size, address), placed(int(first) + 1, size, address), weight};
}

// Only floats are filtered.
template <class T> constexpr bool is_float = false;
template <> constexpr bool is_float<float> = true;
template <> constexpr bool is_float<float2> = true;
template <> constexpr bool is_float<float4> = true;
__device__ inline float mix(float low, float high, float weight) {
    return (1 - weight) * low + weight * high;
}
__device__ inline float2 mix(float2 a, float2 b, float weight) {
    return {mix(a.x, b.x, weight), mix(a.y, b.y, weight)};
}
__device__ inline float4 mix(float4 a, float4 b, float weight) {
    return {mix(a.x, b.x, weight), mix(a.y, b.y, weight), mix(a.z, b.z, weight),
            mix(a.w, b.w, weight)};
}

template <class T> __device__ bool filters(const tw_Texture& t) {
    if constexpr (is_float<T>) return t.is_linear;
    else return false;
}
template <class T> __device__ Taps along(const tw_Texture& t, float x, int size, int address) {
    return taps(x, size, address, filters<T>(t), t.is_normalized);
}

// A row or plane of -1 is the border.
template <class T> __device__ T texel(const tw_Texture& t, int x, int row) {
    T value = {};
    if (x >= 0 && row >= 0) value = ((const T*)t.texels)[(long long)row * t.width + x];
    return value;
}
template <class T> __device__ T in_row(const tw_Texture& t, const Taps& x, int row) {
    T value = texel<T>(t, x.low, row);
    if constexpr (is_float<T>)
        if (t.is_linear) value = mix(value, texel<T>(t, x.high, row), x.weight);
    return value;
}
__device__ inline int row_of(const tw_Texture& t, int y, int plane) {
    return y < 0 || plane < 0 ? -1 : plane * t.height + y;
}
template <class T> __device__ T in_plane(const tw_Texture& t, float x, float y, int plane) {
    Taps across = along<T>(t, x, t.width, t.address_x), up = along<T>(t, y, t.height, t.address_y);
    T value = in_row<T>(t, across, row_of(t, up.low, plane));
    if constexpr (is_float<T>)
        if (t.is_linear) value = mix(value, in_row<T>(t, across, row_of(t, up.high, plane)), up.weight);
    return value;
}
}  // namespace tw_sampling

template <class T> __device__ T tex1Dfetch(const tw_Texture& t, int x) {
    return tw_sampling::texel<T>(t, x < t.width ? x : -1, 0);
}
template <class T> __device__ T tex1D(const tw_Texture& t, float x) {
    return tw_sampling::in_row<T>(t, tw_sampling::along<T>(t, x, t.width, t.address_x), 0);
}
template <class T> __device__ T tex2D(const tw_Texture& t, float x, float y) {
    return tw_sampling::in_plane<T>(t, x, y, 0);
}
template <class T> __device__ T tex2DLayered(const tw_Texture& t, float x, float y, int layer) {
    return tw_sampling::in_plane<T>(t, x, y, max(0, min(layer, t.depth - 1)));
}
template <class T> __device__ T tex3D(const tw_Texture& t, float x, float y, float z) {
    using namespace tw_sampling;
    Taps deep = along<T>(t, z, t.depth, t.address_z);
    T value = in_plane<T>(t, x, y, deep.low);
    if constexpr (is_float<T>)
        if (t.is_linear) value = mix(value, in_plane<T>(t, x, y, deep.high), deep.weight);
    return value;
}

template <class T> __device__ void surf2Dwrite(T value, const tw_Surface& s, int byte, int y) {
    *(T*)((char*)s.texels + ((long long)y * s.row_bytes + byte)) = value;
}
template <class T> __device__ T surf2Dread(const tw_Surface& s, int byte, int y) {
    return *(const T*)((char*)s.texels + ((long long)y * s.row_bytes + byte));
}
template <class T> __device__ void surf2Dread(T* value, const tw_Surface& s, int byte, int y) {
    *value = surf2Dread<T>(s, byte, y);
}

// The references that CUDA 12 removed.
#ifdef TW_FRONT_END
#define TW_REFERENCE __attribute__((device_builtin_texture_type))
#else
#define TW_REFERENCE
#endif
#define cudaReadModeElementType 0
#define cudaTextureType1D 1
#define cudaTextureType2D 2
#define cudaTextureType3D 3
template <class T, int dimensions = 1, int mode = 0>
struct TW_REFERENCE texture { tw_Texture __bound; };
template <class T> __device__ T tex1Dfetch(const texture<T, 1, 0>& reference, int x) {
    return tex1Dfetch<T>(reference.__bound, x);
}
template <class T> __device__ T tex1D(const texture<T, 1, 0>& reference, float x) {
    return tex1D<T>(reference.__bound, x);
}
template <class T> __device__ T tex2D(const texture<T, 2, 0>& reference, float x, float y) {
    return tex2D<T>(reference.__bound, x, y);
}
template <class T> __device__ T tex3D(const texture<T, 3, 0>& reference, float x, float y, float z) {
    return tex3D<T>(reference.__bound, x, y, z);
}
#endif
