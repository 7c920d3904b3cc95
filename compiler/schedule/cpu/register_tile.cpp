#include "compiler/schedule/cpu/register_tile.h"

#include <algorithm>
#include <cmath>

#include "compiler/schedule/cpu/tuning.h"
#include "core/support/strings.h"

namespace baton::schedule {

double stepCycles(const Dot& dot, int64_t rows, int64_t vectors, int vectorBytes) {
  const auto loads = static_cast<double>(rows + vectors);
  const double arithmetic = static_cast<double>(rows * vectors) /
                            (dot.isPaired ? tuning::kPairedTermsPerCycle : tuning::kMultiplyAddsPerCycle);
  const double traffic = static_cast<double>(vectors * vectorBytes) / tuning::kL2BytesPerCycle;
  return std::max({arithmetic, loads / tuning::kLoadsPerCycle, tuning::kMultiplyAddLatency, traffic}) +
         tuning::kCyclesAddedByLoad * loads + tuning::kCyclesAddedByLoop;
}

int64_t fewestRows(const Scalar& rows) {
  if (rows.isConstant()) return rows.integer();
  const bool isBatch = rows.op() == Opcode::Mul && rows.operand(0).op() == Opcode::Var;
  return isBatch ? rows.operand(1).known().value_or(1) : 1;
}

int64_t typicalRows(const Scalar& rows) {
  constexpr int64_t kSmallestImage = 4;
  // Every height of a register tile divides this.
  constexpr int64_t kManyRows = 840;
  return rows.isConstant() || fewestRows(rows) >= kSmallestImage ? fewestRows(rows) : kManyRows;
}

RegisterTile chooseRegisterTile(const ScheduleBuilder& builder, const Dot& dot, const Scalar& rows,
                                const Scalar& columns) {
  const int lanes = builder.lanesFor(dot.sum);
  // Beside the sums, registers hold the rows of weights in use, the inputs, and the results on their way.
  const int weightRows = dot.isPaired ? 2 : 1, spare = dot.isPaired ? 4 : dot.addsAfter ? 2 : 1;
  const int64_t m = typicalRows(rows), vectorsInRow = ceilingOf(estimate(columns), lanes);
  RegisterTile best{.cycles = HUGE_VAL};
  for (int vectors = 1; vectors <= tuning::kMostTileVectors; ++vectors) {
    for (int height = 1; height <= std::min<int64_t>(tuning::kMostTileRows, m); ++height) {
      if ((height + weightRows) * vectors + spare > builder.cpu.vectorRegisters) break;
      const auto cycles = [&](int64_t count) {
        return count ? stepCycles(dot, count, vectors, builder.cpu.vectorBytes) : 0;
      };
      const int64_t wholeTiles = m / height;
      const double total = static_cast<double>(ceilingOf(vectorsInRow, vectors)) *
                           (static_cast<double>(wholeTiles) * cycles(height) + cycles(m % height));
      if (total < best.cycles) best = {height, vectors, lanes, total};
    }
  }
  return best;
}

double streamingCycles(const RegisterTile& tile, double steps, double columns) {
  const double compute = steps * tile.cycles;
  const double memory = steps * columns * sizeof(float) / tuning::kMemoryBytesPerCycle;
  return std::max(compute, memory) + tuning::kUnoverlappedShare * std::min(compute, memory);
}

std::string RegisterTile::str() const { return strFormat("register tiles of {}x{}", rows, panelWidth()); }

}  // namespace baton::schedule
