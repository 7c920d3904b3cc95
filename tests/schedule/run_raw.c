// Calls m.so on the tensors of inputs.h, and writes the results, whose elements have 4 bytes, one after
// another.
#include <stdio.h>

#include "m.h"

#include "inputs.h"

int main(void) {
  const int count = sizeof inputs / sizeof *inputs;
  DLTensor results[kResults] = {0};
  BatonContext* context = baton_open(&m_module, 2, NULL);
  if (!context || baton_call(context, 0, inputs, count, results, kResults, NULL) != kBatonOk) return 1;
  for (int i = 0; i < kResults; ++i) {
    size_t size = 1;
    for (int axis = 0; axis < results[i].ndim; ++axis) size *= results[i].shape[axis];
    fwrite(results[i].data, 4, size, stdout);
  }
  baton_close(context);
  return 0;
}
