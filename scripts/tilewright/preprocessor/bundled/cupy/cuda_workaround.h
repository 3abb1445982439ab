// It gives NVRTC a part of C++'s library, which every kernel has here.
#pragma once
#include <limits>
#include <type_traits>
