//===- Layout.cpp - Who holds which element of a tile ---------------------===//

#include "laneflow/TileLayout/Layout.h"
#include "laneflow/TileLayout/Dialect.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/xxhash.h"
#include <numeric>

using namespace mlir;
using namespace mlir::laneflow;
using namespace mlir::laneflow::tile;

MLIR_DEFINE_EXPLICIT_TYPE_ID(mlir::laneflow::tile::Layout)

struct tile::detail::LayoutStorage : AttributeStorage {
  using KeyTy = std::tuple<ArrayRef<Dim>, Type, ArrayRef<int64_t>>;

  LayoutStorage(ArrayRef<Dim> dims, Type stored, ArrayRef<int64_t> order)
      : dims(dims), stored(stored), order(order), registers(stored ? 0 : 1) {
    for (const Dim &dim : dims)
      registers *= dim.getNumRegisters();
  }

  static StringRef getBytes(ArrayRef<Dim> dims) {
    static_assert(std::has_unique_object_representations_v<Dim>);
    return {reinterpret_cast<const char *>(dims.data()),
            dims.size() * sizeof(Dim)};
  }
  bool operator==(const KeyTy &key) const {
    return getBytes(std::get<0>(key)) == getBytes(dims) &&
           std::get<1>(key) == stored && std::get<2>(key) == order;
  }
  static llvm::hash_code hashKey(const KeyTy &key) {
    return llvm::xxh3_64bits(getBytes(std::get<0>(key)));
  }
  static LayoutStorage *construct(AttributeStorageAllocator &allocator,
                                  const KeyTy &key) {
    return new (allocator.allocate<LayoutStorage>())
        LayoutStorage(allocator.copyInto(std::get<0>(key)), std::get<1>(key),
                      allocator.copyInto(std::get<2>(key)));
  }

  ArrayRef<Dim> dims;
  Type stored;
  ArrayRef<int64_t> order;
  int64_t registers;
};

void LayoutDialect::addLayouts() { addAttributes<Layout>(); }

Dim Dim::whole(int64_t size) {
  Dim dim{int32_t(size), {1, int32_t(size), 1}, {}, 1};
  dim.resetInst();
  return dim;
}

void Dim::resetInst() {
  inst = lane.count > 1 ? lane.getPeriod()
                        : std::lcm(lane.data, std::gcd(subgroup.data, 8));
}

/// Where the first place's element number `index` is.
static int32_t deal(const Split &split, int32_t index) {
  return index / split.data * split.getPeriod() + index % split.data;
}

/// Which number element `index` has in its own place.
static int32_t undeal(const Split &split, int32_t index) {
  return index / split.getPeriod() * split.data + index % split.data;
}

int32_t Dim::getRegisterOffset(int32_t number) const {
  return deal(subgroup, deal(lane, number));
}

int32_t Dim::getRegister(int32_t index) const {
  return undeal(lane, undeal(subgroup, index));
}

static SmallVector<int64_t, 4> sortByStride(ArrayRef<Dim> dims, Level level) {
  SmallVector<int64_t, 4> order;
  for (auto [number, dim] : llvm::enumerate(dims))
    if ((dim.*level).count > 1)
      order.push_back(number);
  llvm::sort(order, [&](int64_t a, int64_t b) {
    return (dims[a].*level).stride < (dims[b].*level).stride;
  });
  return order;
}

static bool hasConsistentIds(ArrayRef<Dim> dims) {
  for (Level level : {&Dim::subgroup, &Dim::lane}) {
    int32_t span = 1;
    for (int64_t number : sortByStride(dims, level)) {
      const Dim &dim = dims[number];
      if ((dim.*level).stride % span != 0)
        return false;
      span = (dim.*level).stride * (dim.*level).count;
    }
  }
  return true;
}

bool Layout::hasOneOrder() const {
  auto getCommon = [&](Level level) {
    return llvm::filter_to_vector(getOrder(level), [&](int64_t number) {
      return getDims()[number].subgroup.count > 1 &&
             getDims()[number].lane.count > 1;
    });
  };
  return getCommon(&Dim::subgroup) == getCommon(&Dim::lane);
}

Layout Layout::get(MLIRContext *context, ArrayRef<Dim> dims) {
  Layout layout = make(context, dims);
  return layout && layout.hasOneOrder() ? layout : Layout();
}

Layout Layout::make(MLIRContext *context, ArrayRef<Dim> given) {
  SmallVector<Dim, 4> dims(given);
  for (Dim &dim : dims) {
    if (dim.subgroup.count == 1)
      dim.subgroup = {1, dim.size, 1};
    if (dim.lane.count == 1)
      dim.lane.stride = 1;
    if (dim.size % dim.subgroup.getPeriod() != 0 ||
        dim.subgroup.data % dim.inst != 0 ||
        dim.inst % dim.lane.getPeriod() != 0)
      return {};
  }
  return hasConsistentIds(dims)
             ? Base::get(context, ArrayRef(dims), Type(), ArrayRef<int64_t>())
             : Layout();
}

Layout Layout::getReplicated(MLIRContext *context, ArrayRef<int64_t> shape) {
  return make(context, llvm::map_to_vector<4>(shape, Dim::whole));
}

Layout Layout::getShared(ArrayRef<int64_t> shape, Type stored,
                         ArrayRef<int64_t> order) {
  auto dims = llvm::map_to_vector<4>(shape, Dim::whole);
  return Base::get(stored.getContext(), ArrayRef(dims), stored, order);
}

Type Layout::getStoredType() const { return getImpl()->stored; }

ArrayRef<int64_t> Layout::getStoredOrder() const { return getImpl()->order; }

ArrayRef<Dim> Layout::getDims() const { return getImpl()->dims; }

int64_t Layout::getNumRegisters() const { return getImpl()->registers; }

SmallVector<int64_t, 4> Layout::getShape() const {
  return llvm::map_to_vector<4>(
      getDims(), [](const Dim &dim) { return int64_t(dim.size); });
}

SmallVector<int64_t, 4> Layout::getRegisterOffsets(int64_t number) const {
  SmallVector<int64_t, 4> offsets(getRank());
  for (auto [offset, dim] : llvm::reverse(llvm::zip(offsets, getDims()))) {
    offset = dim.getRegisterOffset(number % dim.getNumRegisters());
    number /= dim.getNumRegisters();
  }
  return offsets;
}

int64_t Layout::getRegister(ArrayRef<int64_t> element) const {
  int64_t number = 0;
  for (auto [index, dim] : llvm::zip_equal(element, getDims()))
    number = number * dim.getNumRegisters() + dim.getRegister(index);
  return number;
}

SmallVector<int64_t, 4> Layout::getElement(int32_t subgroup, int32_t lane,
                                           int64_t number) const {
  SmallVector<int64_t, 4> element = getRegisterOffsets(number);
  for (auto [index, dim] : llvm::zip(element, getDims()))
    index += dim.getThreadOffset(subgroup, lane);
  return element;
}

int32_t Layout::getNumOwners(Level level) const {
  int32_t owners = 1;
  for (const Dim &dim : getDims())
    owners *= (dim.*level).count;
  return owners;
}

int32_t Layout::getSpan(Level level) const {
  int32_t span = 1;
  for (const Dim &dim : getDims())
    span = std::max(span, (dim.*level).stride * (dim.*level).count);
  return span;
}

SmallVector<int64_t, 4> Layout::getOrder(Level level) const {
  return sortByStride(getDims(), level);
}

bool Layout::hasSameOwners(Layout other) const {
  if (isShared() || other.isShared())
    return *this == other;
  return llvm::equal(
      getDims(), other.getDims(), [](const Dim &a, const Dim &b) {
        return a.size == b.size && a.subgroup == b.subgroup &&
               (a.lane == b.lane || (a.lane.count == 1 && b.lane.count == 1));
      });
}

Layout Layout::remap(ArrayRef<int64_t> from, ArrayRef<int64_t> shape) const {
  SmallVector<Dim, 4> dims;
  for (auto [source, size] : llvm::zip_equal(from, shape)) {
    Dim &dim =
        dims.emplace_back(source < 0 ? Dim::whole(size) : getDims()[source]);
    dim.size = size;
    dim.inst = std::gcd(dim.inst, dim.size);
    if (dim.lane.count == 1)
      dim.lane.data = std::gcd(dim.lane.data, dim.size);
  }
  return make(getContext(), dims);
}

Layout Layout::permute(ArrayRef<int64_t> permutation) const {
  if (isShared())
    return getShared(applyPermutation(getShape(), permutation), getStoredType(),
                     applyPermutation(invertPermutationVector(permutation),
                                      getStoredOrder()));
  return make(getContext(), applyPermutation(getDims(), permutation));
}

Layout Layout::select(ArrayRef<int64_t> numbers) const {
  return make(getContext(),
              llvm::map_to_vector<4>(
                  numbers, [&](int64_t number) { return getDims()[number]; }));
}

/// Seen on the row-major index, a split picks its place from the digit that
/// spans the weights from `low` to `low * count`. Reshaping joins adjacent
/// digits, and cuts them again where the new dimensions begin.
static bool reshapeLevel(ArrayRef<Dim> from, Level level,
                         MutableArrayRef<Dim> to) {
  struct Digit {
    int64_t low, high, stride;
  };
  SmallVector<Digit, 4> digits;
  int64_t weight = 1;
  for (const Dim &dim : llvm::reverse(from)) {
    const Split &split = dim.*level;
    Digit digit{weight * split.data, weight * split.getPeriod(), split.stride};
    weight *= dim.size;
    if (split.count == 1)
      continue;
    Digit *last = digits.empty() ? nullptr : &digits.back();
    if (last && last->high == digit.low &&
        last->stride * (last->high / last->low) == digit.stride)
      last->high = digit.high;
    else
      digits.push_back(digit);
  }

  weight = 1;
  for (Dim &dim : llvm::reverse(to)) {
    int64_t begin = std::exchange(weight, weight * dim.size);
    for (const Digit &digit : digits) {
      int64_t low = std::max(begin, digit.low);
      int64_t high = std::min(weight, digit.high);
      if (low >= high)
        continue;
      if ((dim.*level).count > 1 || low % begin || low % digit.low ||
          high % low || weight % high || digit.high % high)
        return false;
      dim.*level = {int32_t(high / low), int32_t(low / begin),
                    int32_t(digit.stride * (low / digit.low))};
    }
  }
  return true;
}

Layout Layout::reshape(ArrayRef<int64_t> shape) const {
  SmallVector<Dim, 4> dims = llvm::map_to_vector<4>(shape, Dim::whole);
  if (!reshapeLevel(getDims(), &Dim::subgroup, dims) ||
      !reshapeLevel(getDims(), &Dim::lane, dims))
    return {};

  // A dimension that the reshape leaves alone keeps its instruction size.
  SmallVector<int64_t> oldWeights = computeSuffixProduct(getShape());
  for (auto [dim, weight] : llvm::zip(dims, computeSuffixProduct(shape))) {
    dim.resetInst();
    for (auto [old, oldWeight] : llvm::zip(getDims(), oldWeights))
      if (old.size == dim.size && oldWeight == weight)
        dim = old;
  }
  return make(getContext(), dims);
}

Layout Layout::rescaleLast(int64_t size) const {
  SmallVector<Dim, 4> dims(getDims());
  Dim &dim = dims.back();
  for (Split *split : {&dim.subgroup, &dim.lane}) {
    if (split->data * size % dim.size == 0)
      split->data = split->data * size / dim.size;
    else if (split->count == 1)
      split->data = 1;
    else
      return {};
  }
  dim.size = size;
  dim.resetInst();
  return make(getContext(), dims);
}

bool Layout::operator<(Layout other) const {
  if (*this == other)
    return false;
  if (isShared() || other.isShared())
    return std::pair(isShared(), str()) <
           std::pair(other.isShared(), other.str());
  for (auto [a, b] : llvm::zip(getDims(), other.getDims())) {
    if (a.size != b.size)
      return a.size < b.size;
    if (!(a.subgroup == b.subgroup))
      return a.subgroup.tie() < b.subgroup.tie();
    if (!(a.lane == b.lane))
      return a.lane.tie() < b.lane.tie();
    if (a.inst != b.inst)
      return a.inst < b.inst;
  }
  return getRank() < other.getRank();
}

void Layout::describe(raw_ostream &os) const {
  if (isShared()) {
    os << "shared " << getStoredType() << " order[";
    llvm::interleave(getStoredOrder(), os, ",");
    os << ']';
    return;
  }
  auto list = [&](StringRef prefix, auto field) {
    os << prefix << '[';
    llvm::interleave(
        getDims(), os, [&](const Dim &dim) { os << field(dim); }, ",");
    os << ']';
  };
  auto describeLevel = [&](StringRef prefix, Level level) {
    list(prefix, [&](const Dim &dim) { return (dim.*level).count; });
    list("x", [&](const Dim &dim) { return (dim.*level).data; });
    SmallVector<int64_t, 4> order = getOrder(level);
    if (getSpan(level) != getNumOwners(level) ||
        !llvm::is_sorted(llvm::reverse(order)))
      list("@", [&](const Dim &dim) { return (dim.*level).stride; });
  };
  if (getNumOwners(&Dim::subgroup) > 1) {
    describeLevel("sg", &Dim::subgroup);
    os << ' ';
  }
  list("inst", [](const Dim &dim) { return dim.inst; });
  describeLevel(" lane", &Dim::lane);
}

std::string Layout::str() const {
  std::string text;
  llvm::raw_string_ostream os(text);
  describe(os);
  return text;
}
