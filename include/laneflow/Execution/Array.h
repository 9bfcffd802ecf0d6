//===- Array.h - Arguments and results of a program -----------------------===//

#ifndef LANEFLOW_EXECUTION_ARRAY_H
#define LANEFLOW_EXECUTION_ARRAY_H

#include "mlir/IR/BuiltinTypes.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::laneflow {

/// A strided array of numbers in host memory. A scalar has rank 0.
class Array {
public:
  /// Larger arrays are refused.
  static constexpr int64_t kMaxBytes = int64_t(1) << 33;

  /// Whether arrays can hold this element type.
  static bool supports(Type element);

  /// A zeroed array of `shape` that can be passed as a `type`, which is a
  /// scalar, a tensor or a memref. Strides that the type leaves open are
  /// row-major.
  static llvm::Expected<Array> create(Type type, ArrayRef<int64_t> shape);
  /// A copy of what a memref descriptor of this type describes.
  static llvm::Expected<Array> copyOf(MemRefType type,
                                      ArrayRef<int64_t> descriptor);
  Array clone() const;
  /// For a clone, whether nothing has changed since.
  bool hasSameBits(const Array &other) const {
    return storage->getBuffer() == other.storage->getBuffer();
  }

  Type getElementType() const { return element; }
  ArrayRef<int64_t> getShape() const { return shape; }
  int64_t getNumElements() const;
  int64_t getElementBytes() const { return elementBytes; }

  /// Calls `visit` on the address of each element in row-major order.
  void forEach(function_ref<void(char *)> visit) const;

  /// The type of the numbers in an element. A complex one has two, of which the
  /// real part comes first.
  Type getPartType() const;
  int64_t getPartBytes() const { return partBytes; }
  /// As `forEach`, but on the address of each number.
  void forEachPart(function_ref<void(char *)> visit) const;

  /// These take the address of a number.
  double getReal(const char *address) const;
  int64_t getInteger(const char *address) const;
  void setReal(char *address, double value) const;
  void setInteger(char *address, int64_t value) const;
  /// Takes the address of an element.
  std::string format(const char *address) const;

  /// The fields of a memref descriptor for the array.
  SmallVector<int64_t> getDescriptor() const;

private:
  Array() = default;
  void allocate(size_t bytes);

  Type element;
  /// Null for integers.
  const llvm::fltSemantics *semantics = nullptr;
  int64_t elementBytes = 0, partBytes = 0, offset = 0;
  SmallVector<int64_t> shape, strides;
  std::unique_ptr<llvm::WritableMemoryBuffer> storage;
};

/// Reads a NumPy file as a value of `type`. A type that NumPy lacks is stored
/// as float32, complex64 or the next wider integer.
llvm::Expected<Array> readNpy(StringRef path, Type type);
void writeNpy(const Array &array, raw_ostream &os);

/// Reads a number, or the name of a NumPy file, as a value of `type`.
llvm::Expected<Array> parseArgument(StringRef text, Type type);

} // namespace mlir::laneflow

#endif // LANEFLOW_EXECUTION_ARRAY_H
