//===- SpirVSignature.cpp - The parameters of a SPIR-V kernel -------------===//
//
// The numbers are from the SPIR-V specification, "Physical Layout of a SPIR-V
// Module and Instruction" and "Instructions".
//
//===----------------------------------------------------------------------===//

#include "SpirVSignature.h"
#include <cstring>
#include <map>

using namespace mlir::laneflow;

static constexpr uint32_t kMagic = 0x07230203, kHeaderWords = 5;

namespace {
enum Opcode : uint8_t {
  EntryPoint = 15,
  TypeBool = 20,
  TypeInt = 21,
  TypeFloat = 22,
  TypePointer = 32,
  TypeFunction = 33,
  Function = 54
};
} // namespace

bool runtime::isSpirV(std::string_view image) {
  return image.size() >= kHeaderWords * sizeof(uint32_t) &&
         std::memcmp(image.data(), &kMagic, sizeof(kMagic)) == 0;
}

std::optional<std::vector<uint32_t>>
runtime::getParameterSizes(std::string_view image, std::string_view kernel) {
  // The padding lets a short instruction at the end be read like any other.
  size_t size = image.size() / sizeof(uint32_t);
  std::vector<uint32_t> words(size + kHeaderWords);
  std::memcpy(words.data(), image.data(), size * sizeof(uint32_t));

  std::map<uint32_t, uint32_t> bytes;
  std::map<uint32_t, std::vector<uint32_t>> signatures;
  uint32_t entry = 0;
  for (size_t at = kHeaderWords, length = 0; at < size; at += length) {
    const uint32_t *word = &words[at];
    uint32_t opcode = word[0] & 0xFFFF;
    length = word[0] >> 16;
    if (length == 0 || at + length > size)
      break;
    if (opcode == EntryPoint &&
        kernel == reinterpret_cast<const char *>(word + 3))
      entry = word[2];
    else if (opcode == TypeInt || opcode == TypeFloat || opcode == TypeBool)
      bytes[word[1]] = opcode == TypeBool ? 1 : word[2] / 8;
    else if (opcode == TypePointer)
      bytes[word[1]] = 0;
    else if (opcode == TypeFunction && length >= 3)
      signatures[word[1]].assign(word + 3, word + length);
    if (opcode != Function || word[2] != entry)
      continue;

    std::vector<uint32_t> sizes = signatures[word[4]];
    for (uint32_t &type : sizes) {
      if (bytes.count(type) == 0)
        return std::nullopt;
      type = bytes[type];
    }
    return sizes;
  }
  return std::nullopt;
}
