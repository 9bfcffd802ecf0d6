//===- SpirVSignature.h - The parameters of a SPIR-V kernel ---------------===//

#ifndef LANEFLOW_LIB_RUNTIME_SPIRVSIGNATURE_H
#define LANEFLOW_LIB_RUNTIME_SPIRVSIGNATURE_H

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace mlir::laneflow::runtime {

bool isSpirV(std::string_view image);

/// The size of each parameter in bytes, with 0 for a pointer. OpenCL needs
/// these, and `mgpuLaunchKernel` is not told them. Nothing if there is no such
/// kernel or a parameter is neither a number nor a pointer.
std::optional<std::vector<uint32_t>> getParameterSizes(std::string_view image,
                                                       std::string_view kernel);

} // namespace mlir::laneflow::runtime

#endif // LANEFLOW_LIB_RUNTIME_SPIRVSIGNATURE_H
