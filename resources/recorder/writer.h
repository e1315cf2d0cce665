// Writing events: one JSON array a line, as irviz/engines/events.py describes them.
#pragma once

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <charconv>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace irviz {
using namespace mlir;

using Id = uint64_t;
using Ids = SmallVector<Id, 8>;

/// An environment variable, or nothing.
inline StringRef setting(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

class Writer {
public:
  explicit Writer(std::FILE *file) : file(file) {}

  /// Fields are numbers, strings, and vectors of those.
  template <typename... Fields>
  void emit(StringRef kind, const Fields &...fields) {
    buffer += '[';
    write(kind);
    ((buffer += ',', write(fields)), ...);
    buffer += "]\n";
  }

  /// What has been flushed survives a crash.
  void flush() {
    std::fwrite(buffer.data(), 1, buffer.size(), file);
    std::fflush(file);
    buffer.clear();
  }

  size_t position() const { return buffer.size(); }
  void rewind(size_t position) { buffer.resize(position); }

private:
  void write(Id number) {
    char digits[20];
    buffer.append(digits, std::to_chars(digits, std::end(digits), number).ptr);
  }

  void write(StringRef text) {
    buffer += '"';
    for (unsigned char c : text) {
      if (c < ' ' || c == '"' || c == '\\')
        buffer += {'\\', 'u', '0', '0', char('0' + c / 16), "0123456789abcdef"[c % 16]};
      else
        buffer += c;
    }
    buffer += '"';
  }

  template <typename Item>
  void write(const SmallVectorImpl<Item> &items) {
    buffer += '[';
    for (const Item &item : items) {
      if (&item != items.begin())
        buffer += ',';
      write(item);
    }
    buffer += ']';
  }

  std::FILE *file;
  std::string buffer;
};

} // namespace irviz
