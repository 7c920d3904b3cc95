// Small tables: making them from functions of one byte, and reading them from registers.
#pragma once

#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

/// Replaces each costly part of the value that maps one byte to another by a table, as suits the activations
/// of a quantised network however they are spelt.
Scalar tabulateByteFunctions(ScheduleBuilder& builder, const Scalar& value);

/// A gather from a table of 16 floats or 256 bytes, as a permutation of registers. Null for any other value,
/// or if the processor has no such instruction.
Scalar gatherByPermuting(const Scalar& value, const CpuTarget& cpu);
/// From a vector of 16 floats, the one that the lowest four bits of each lane name. It needs AVX-512.
Scalar pickFloats(const Scalar& table, const Scalar& positions);

}  // namespace baton::schedule
