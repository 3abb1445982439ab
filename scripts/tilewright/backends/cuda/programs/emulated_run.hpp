// Runs an emitted program on the emulator. It has the members of `Run` in program_run.hpp.
struct tw_Emulated {
  struct Axes {
    long long x, y = 1, z = 1;
  };
  struct Held {
    const void *variable, *address;
  } held[1024];
  int count = 0;

  template <class Kernel>
  bool fits(Kernel, long long) { return true; }

  template <class Kernel, class... Arguments>
  void launch(Kernel kernel, Axes grid, Axes block, long long bytes, Arguments... arguments) {
    if (grid.x <= 0 || grid.y <= 0 || grid.z <= 0) return;
    kernel<<<dim3(grid.x, grid.y, grid.z), dim3(block.x, block.y, block.z), bytes>>>(arguments...);
  }

  template <class Element>
  void allocate_as(const char* name, Element*& array, long long elements) {
    int place = 0;
    while (place < count && held[place].variable != &array) place++;
    if (place < count) release(held[place].address);
    tw_host::allocate(name, &array, elements * sizeof(Element));
    held[place] = {&array, array};
    count += place == count;
  }

  void release(const void* array) {
    for (int place = 0; place < count; place++)
      if (held[place].address == array) held[place].address = nullptr;
    cudaFree(array);
  }

  template <class Element>
  void copy(Element* target, const Element* source, long long elements) {
    if (elements > 0) cudaMemcpy(target, source, elements * sizeof(Element), cudaMemcpyDefault);
  }

  template <class Element>
  Element read(const Element* place) { return *place; }

  template <class Element, class Value>
  void write(Element* place, Value value) { *place = value; }

  void stop(const char*) { abort(); }
};

template <auto host>
struct tw_Entry;
template <class... Parameters, void (*host)(tw_Emulated&, Parameters...)>
struct tw_Entry<host> {
  static void call(Parameters... arguments) {
    tw_Emulated run;
    host(run, arguments...);
  }
};

#define TW_KERNEL(name) [](auto... tw_arguments) { name(tw_arguments...); }
// So that a fault names the array.
#define allocate(array, elements) allocate_as("&" #array, array, elements)
#define allocate_on_host allocate
