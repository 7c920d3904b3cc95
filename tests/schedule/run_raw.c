// Calls m.so on the tensors that another file defines, and writes the results, whose elements have 4 bytes,
// one after another.
#include <stdio.h>

#include "m.h"

extern DLTensor inputs[], results[];
extern const int input_count, result_count;

int main(void) {
  BatonContext* context = baton_open(&m_module, 2, NULL);
  if (!context || baton_call(context, 0, inputs, input_count, results, result_count, NULL) != kBatonOk)
    return 1;
  for (int i = 0; i < result_count; ++i) {
    size_t size = 1;
    for (int axis = 0; axis < results[i].ndim; ++axis) size *= results[i].shape[axis];
    if (fwrite(results[i].data, 4, size, stdout) != size) return 1;
  }
  baton_close(context);
  return 0;
}
