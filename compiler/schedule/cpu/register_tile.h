// The shape of a product's register tile, and the model of its time that chooses it.
#pragma once

#include "compiler/schedule/cpu/dot.h"
#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

/// The sums that stay in registers: `rows` by `vectors` vectors. A panel is that many vectors' columns.
struct RegisterTile {
  int rows = 1;
  int vectors = 1;
  int lanes = 1;
  /// The model's cycles for one step along the depth of the whole product.
  double cycles = 0;
  int panelWidth() const { return vectors * lanes; }
  /// For remarks.
  std::string str() const;
};
/// The fewest rows that a product can have, other than none: those of one image if only the batch is open.
int64_t fewestRows(const Scalar& rows);
/// The number of rows that code is shaped for: the fewest if those are more than a handful, else many.
int64_t typicalRows(const Scalar& rows);

RegisterTile chooseRegisterTile(const ScheduleBuilder& builder, const Dot& dot, const Scalar& rows,
                                const Scalar& columns);

/// The cycles for `steps` steps of a product whose weights stream from main memory meanwhile.
double streamingCycles(const RegisterTile& tile, double steps, double columns);

/// The cycles for one step of a tile along the depth, which is bound by the slowest of four things.
double stepCycles(const Dot& dot, int64_t rows, int64_t vectors, int vectorBytes);

}  // namespace baton::schedule
