// The same with a static library, which starts no thread and allocates nothing.
//
//   baton compile classifier.relay -o classifier.a
//   cc embedded.c classifier.a -lm -o embedded && ./embedded
#include <stdio.h>

#include "classifier.h"

static char memory[classifier_memory_bytes];

int main(void) {
  const float x[4] = {1, 2, 3, 4};
  const float weight[3 * 4] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0};
  float scores[3];

  BatonError error;
  BatonContext* context = baton_open_in(&classifier_module, memory, sizeof memory, &error);
  if (!context || classifier_main(context, x, weight, scores, &error) != kBatonOk) {
    fprintf(stderr, "%s\n", error.message);
    return 1;
  }
  printf("%.3f %.3f %.3f\n", scores[0], scores[1], scores[2]);
  return 0;
}
