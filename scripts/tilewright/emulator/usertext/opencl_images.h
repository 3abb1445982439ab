// OpenCL C's images, as arrays with four lanes a pixel. Sampling follows the specification's text.

namespace tw_cl {

// As the front end lays it out.
template <int Axes> struct Image {
    void* texels;
    int size[Axes];
};
template <int A> int get_image_width(Image<A> image) { return image.size[0]; }
template <int A> int get_image_height(Image<A> image) { return image.size[1]; }
inline int get_image_depth(Image<3> image) { return image.size[2]; }
inline Vector<int, 2> get_image_dim(Image<2> image) { return {image.size[0], image.size[1]}; }
inline Vector<int, 4> get_image_dim(Image<3> i) { return {i.size[0], i.size[1], i.size[2], 0}; }

struct Sampler {
    uint bits;
    bool is_normalized() const { return bits & 1; }
    bool is_linear() const { return bits & 0x20; }
    bool has_border() const { return (bits & 14) == 4; }
    bool repeats() const { return (bits & 14) == 6; }
    bool mirrors() const { return (bits & 14) == 8; }

    float unnormalized(float s, int size) const {
        if (repeats()) s -= floor(s);
        if (mirrors()) s = fabs(s - 2 * rint(s / 2));
        return is_normalized() ? s * size : s;
    }
    int addressed(long i, int size) const {
        if (repeats()) return (i + size) % size;
        return clamp(i, has_border() ? -1l : 0l, has_border() ? long(size) : size - 1l);
    }
};

// Null outside the image.
template <class T, int A>
Vector<T, 4>* pixel_at(Image<A> image, const int* at) {
    long index = 0;
    for (int axis = A - 1; axis >= 0; axis--) {
        if (at[axis] < 0 || at[axis] >= image.size[axis]) return nullptr;
        index = index * image.size[axis] + at[axis];
    }
    return static_cast<Vector<T, 4>*>(image.texels) + index;
}

template <class T, int A, class C, int N>
Vector<T, 4> read_image(Image<A> image, uint bits, Vector<C, N> coordinates) {
    const Sampler sampler = {bits};
    const bool blends = is_float<T> && is_float<C> && sampler.is_linear();
    Vector<T, 4> sum(0);
    for (int corner = 0; corner < (blends ? 1 << A : 1); corner++) {
        int at[A];
        float weight = 1;
        for (int axis = 0; axis < A; axis++) {
            long i = coordinates.at[axis];
            if constexpr (is_float<C>) {
                float u = sampler.unnormalized(coordinates.at[axis], image.size[axis]);
                if (blends) u -= 0.5f;
                const int is_far = corner >> axis & 1;
                i = long(saturated<int>(floor(u))) + is_far;
                weight *= is_far ? u - floor(u) : 1 - (u - floor(u));
            }
            at[axis] = sampler.addressed(i, image.size[axis]);
        }
        if (const Vector<T, 4>* pixel = pixel_at<T>(image, at))
            sum = blends ? sum + *pixel * Vector<T, 4>(weight) : *pixel;
    }
    return sum;
}
template <class T, int A, int N>
Vector<T, 4> read_image(Image<A> image, Vector<int, N> at) { return read_image<T>(image, 0x12, at); }

template <class T, int A, int N>
void write_image(Image<A> image, Vector<int, N> at, Vector<T, 4> colour) {
    if (Vector<T, 4>* pixel = pixel_at<T>(image, at.at)) *pixel = colour;
}

}  // namespace tw_cl

namespace opencl {
typedef tw_cl::Image<2> image2d_t;
typedef tw_cl::Image<3> image3d_t;
typedef unsigned sampler_t;
}  // namespace opencl
