//===- View.h - The elements that a memref descriptor names ---------------===//

#ifndef LANEFLOW_LIB_RUNTIME_VIEW_H
#define LANEFLOW_LIB_RUNTIME_VIEW_H

#include <cstdint>
#include <utility>

namespace mlir::laneflow::runtime {

struct View {
  /// A descriptor is two pointers, the offset, the sizes and the strides
  /// (MLIR, "LLVM IR Target").
  View(const void *descriptor, int64_t rank, int64_t elementBytes);

  bool isEmpty() const;
  char *getFirst() const { return base + offset * elementBytes; }
  /// Whether the two share a byte. Views that interleave do not. If a long
  /// search finds none, the answer is no.
  bool meets(const View &other) const;
  /// The lowest byte, and the one past the highest.
  std::pair<char *, char *> getExtent() const;

  char *base;
  int64_t rank, elementBytes, offset;
  /// In the descriptor.
  const int64_t *sizes, *strides;
};

} // namespace mlir::laneflow::runtime

#endif // LANEFLOW_LIB_RUNTIME_VIEW_H
