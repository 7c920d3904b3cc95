// Calls a compiled library from plain C.
//
//   baton compile classifier.relay -o classifier.so
//   cc main.c ./classifier.so -o main && ./main
#include <stdio.h>

#include "classifier.h"

int main(void) {
  const float x[4] = {1, 2, 3, 4};
  const float weight[3 * 4] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0};
  float scores[3];

  BatonError error;
  BatonContext* context = baton_open(&classifier_module, 0, &error);
  const int worked = context && classifier_main(context, x, weight, scores, &error) == kBatonOk;
  baton_close(context);
  if (!worked) {
    fprintf(stderr, "%s\n", error.message);
    return 1;
  }
  printf("%.3f %.3f %.3f\n", scores[0], scores[1], scores[2]);
  return 0;
}
