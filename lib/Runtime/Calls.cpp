//===- Calls.cpp - The start and the end of a call from outside -----------===//

#include "Session.h"
#include "View.h"
#include "laneflow/Runtime/Runtime.h"
#include "laneflow/Runtime/Signature.h"
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <utility>

using namespace mlir::laneflow::runtime;

namespace {
struct Argument {
  Parameter parameter;
  View view;

  bool has(Parameter::Flag flag) const { return parameter.flags & flag; }
};

/// The checks of one call. Each returns what is wrong, or nothing.
class Admission {
public:
  std::string add(const Parameter &parameter, const int64_t *expected,
                  void *&descriptor);

private:
  std::string checkApart(const Argument &next) const;
  std::string chooseDevice(const Argument &next);

  std::vector<Argument> arguments;
};
} // namespace

static std::string print(const std::vector<int64_t> &numbers) {
  std::string text;
  for (int64_t number : numbers)
    text += (text.empty() ? "" : ", ") +
            (number == Parameter::kAny ? "?" : std::to_string(number));
  return "[" + text + "]";
}

/// The stride of a dimension of size 1 may be anything, as it is in NumPy's
/// arrays. Code may still read it, so it is set to what the type says.
static std::string checkLayout(Argument &argument, const int64_t *expected) {
  View &view = argument.view;
  size_t rank = view.sizes.size();
  auto agree = [](int64_t wanted, int64_t given) {
    return wanted == Parameter::kAny || wanted == given;
  };
  std::vector<int64_t> sizes(expected + 1, expected + 1 + rank),
      strides(expected + 1 + rank, expected + 1 + 2 * rank);
  for (size_t dim = 0; dim < rank; ++dim)
    if (view.sizes[dim] < 0 || !agree(sizes[dim], view.sizes[dim]))
      return "has the sizes " + print(view.sizes) + ", not " + print(sizes);
  if (view.isEmpty())
    return {};

  for (size_t dim = rank; dim > 1 && argument.has(Parameter::kDense); --dim)
    strides[dim - 2] = strides[dim - 1] * view.sizes[dim - 1];
  for (size_t dim = 0; dim < rank; ++dim)
    if (view.sizes[dim] > 1 && !agree(strides[dim], view.strides[dim]))
      return "has the strides " + print(view.strides) + ", not " +
             print(strides) +
             "; pass a copy with those, or give the parameter a strided layout";
  for (size_t dim = 0; dim < rank; ++dim)
    if (strides[dim] != Parameter::kAny)
      view.strides[dim] = strides[dim];
  if (!agree(*expected, view.offset))
    return "has the offset " + std::to_string(view.offset) + ", not " +
           std::to_string(*expected) + "; move its aligned pointer instead";
  return {};
}

std::string Admission::checkApart(const Argument &next) const {
  for (const Argument &other : arguments)
    if ((next.has(Parameter::kNoAlias) || other.has(Parameter::kNoAlias)) &&
        !(next.has(Parameter::kReadOnly) && other.has(Parameter::kReadOnly)) &&
        next.view.meets(other.view))
      return "overlaps argument " + std::to_string(other.parameter.position) +
             ", though one is llvm.noalias; pass a copy, or drop the attribute";
  return {};
}

/// The first argument in device memory decides where the call runs.
std::string Admission::chooseDevice(const Argument &next) {
  Session *holder = findHolder(next.view.base), *&active = getState().active;
  if (!active)
    active = holder;
  if (!holder || holder == active || active->device.reaches(next.view.base))
    return {};
  return "is on another device or in another context than an argument before "
         "it; copy it there, or enable peer access";
}

std::string Admission::add(const Parameter &parameter, const int64_t *expected,
                           void *&descriptor) {
  int64_t rank = parameter.rank;
  bool isUnranked = parameter.flags & Parameter::kUnranked;
  const auto *fields = static_cast<const int64_t *>(descriptor);
  if (fields && isUnranked) {
    rank = fields[0];
    fields = static_cast<const int64_t *const *>(descriptor)[1];
  }
  if (!fields || rank < 0)
    return "is no descriptor; pass the address of one";
  Argument next{parameter, {fields, rank, parameter.elementBytes}};
  std::string wrong = isUnranked ? "" : checkLayout(next, expected);
  if (const auto &strides = next.view.strides;
      !std::equal(strides.begin(), strides.end(), fields + 3 + rank)) {
    auto &mended =
        getState().mendedDescriptors.emplace_back(fields, fields + 3 + rank);
    mended.insert(mended.end(), strides.begin(), strides.end());
    descriptor = mended.data();
  }
  if (!wrong.empty() || next.view.isEmpty())
    return wrong;
  if (!next.view.base)
    return "has elements, but its aligned pointer is null";
  wrong = checkApart(next);
  arguments.push_back(next);
  return wrong.empty() ? chooseDevice(next) : wrong;
}

int32_t laneflowEnter(const char *function, const int64_t *signature,
                      void **descriptors) {
  ++getState().depth;
  Admission admission;
  void *results = nullptr;
  size_t resultBytes = 0;
  for (int64_t count = *signature++; count > 0; --count) {
    Parameter parameter;
    std::memcpy(&parameter, signature, sizeof(parameter));
    const int64_t *expected = signature + sizeof(parameter) / sizeof(int64_t);
    signature = expected + 1 + 2 * parameter.rank;
    void *&descriptor = *descriptors++;
    if (parameter.flags & Parameter::kResults) {
      results = descriptor;
      resultBytes = parameter.elementBytes;
      if (!results)
        fail(std::string("@") + function +
             " takes the address of its results first, and that is null");
    } else if (std::string wrong =
                   admission.add(parameter, expected, descriptor);
               !wrong.empty()) {
      fail("argument " + std::to_string(parameter.position) + " of @" +
           function + " " + wrong);
    }
  }
  if (hasFailed() && results)
    std::memset(results, 0, resultBytes);
  return hasFailed();
}

void laneflowLeave(int32_t mayFree) {
  State &state = getState();
  if (--state.depth > 0)
    return;
  state.active = nullptr;
  state.mendedDescriptors.clear();
  std::unordered_set<void *> allocated = std::exchange(state.allocated, {});
  if (!hasFailed())
    return;
  laneflowRelease(nullptr, 0, kLaneflowFree);
  if (!mayFree)
    return;
  // NOLINTNEXTLINE(bugprone-nondeterministic-*): any order frees the same.
  for (void *memory : allocated)
    mgpuMemFree(memory, nullptr);
}

void *laneflowAllocate(size_t bytes) {
  void *memory = std::malloc(bytes);
  if (!memory)
    fail("out of memory: cannot allocate " + std::to_string(bytes) +
         " bytes on the host");
  else if (getState().depth > 0)
    getState().allocated.insert(memory);
  return memory;
}

/// The code that frees may know less of the allocation than its kernels used.
void laneflowFree(void *memory) {
  if (memory)
    laneflowRelease(memory, int64_t(malloc_usable_size(memory)), kLaneflowFree);
  getState().allocated.erase(memory);
  std::free(memory);
}
