// `std::vector` and the simplest algorithms, for a host function that names them.
#pragma once

namespace std {

template <class Place, class T> void fill(Place first, Place last, const T& value) {
    while (first != last) *first++ = value;
}
template <class Place, class Count, class T> void fill_n(Place first, Count count, const T& value) {
    fill(first, first + count, value);
}
template <class From, class To> To copy(From first, From last, To to) {
    while (first != last) *to++ = *first++;
    return to;
}
template <class Place, class T> T accumulate(Place first, Place last, T total) {
    while (first != last) total = total + *first++;
    return total;
}
template <class Place> Place max_element(Place first, Place last) {
    Place most = first;
    for (; first != last; first++) most = *most < *first ? first : most;
    return most;
}
template <class Place> Place min_element(Place first, Place last) {
    Place least = first;
    for (; first != last; first++) least = *first < *least ? first : least;
    return least;
}

// The front end refuses to copy one, or to resize one that has elements.
template <class T> class vector {
    T* items = nullptr;
    size_t count = 0;

public:
    using value_type = T;
    using iterator = T*;
    using size_type = size_t;

    vector() = default;
    explicit vector(size_t length, const T& value = T()) { assign(length, value); }
    vector(vector&& other) { swap(other); }
    vector& operator=(vector&& other) { return swap(other), *this; }
    ~vector() { delete[] items; }

    void swap(vector& other) {
        T* const own = items;
        const size_t length = count;
        items = other.items, count = other.count, other.items = own, other.count = length;
    }
    void assign(size_t length, T value) {
        delete[] items;
        items = new T[count = length];
        fill(begin(), end(), value);
    }
    void resize(size_t length, const T& value = T()) { assign(length, value); }
    size_t size() const { return count; }
    bool empty() const { return !count; }
    T* data() const { return items; }
    T* begin() const { return items; }
    T* end() const { return items + count; }
    T* cbegin() const { return begin(); }
    T* cend() const { return end(); }
    T& operator[](size_t index) const { return items[index]; }
    T& at(size_t index) const { return assert(index < count), items[index]; }
    T& front() const { return items[0]; }
    T& back() const { return items[count - 1]; }
};

}  // namespace std
