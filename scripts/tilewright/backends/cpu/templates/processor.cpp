// Names this machine's processor as Tilewright did when it measured the winners.
#include <fstream>
#include <sstream>
#include <string>

#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

namespace {

#ifdef __APPLE__
std::string read_model() {
  char model[256] = "";
  size_t size = sizeof model;
  sysctlbyname("machdep.cpu.brand_string", model, &size, nullptr, 0);
  return model;
}
#else
// The first value of `key` in /proc/cpuinfo, with single spaces between its words.
std::string cpuinfo(const std::string& key) {
  std::ifstream file("/proc/cpuinfo");
  std::string line, value;
  while (value.empty() && std::getline(file, line)) {
    if (line.rfind(key, 0) != 0) continue;
    std::istringstream words(line.substr(line.find(':') + 1));
    for (std::string word; words >> word;) value += (value.empty() ? "" : " ") + word;
  }
  return value;
}

std::string read_model() {
  const std::string part = cpuinfo("CPU part");
  if (part.empty()) return cpuinfo("model name");
  return "AArch64 implementer " + cpuinfo("CPU implementer") + " part " + part;
}
#endif

}  // namespace

namespace tw {

// Weak, because the library of every tuned kernel has a copy.
__attribute__((weak)) const char* processor_model() {
  static const std::string model = read_model();
  return model.c_str();
}

}  // namespace tw
