// Starting the runtime's own threads. There are none with BATON_BARE.
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

static inline bool baton_start_thread(pthread_t* thread, void* (*run)(void*), void* argument) {
  enum { kStackBytes = 8 << 20 };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  // Signals are for the program's own threads. A crash is the exception: blocked, it would skip its handler.
  sigset_t all, before;
  sigfillset(&all);
  static const int kCrashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
  for (size_t i = 0; i < sizeof kCrashes / sizeof *kCrashes; ++i) sigdelset(&all, kCrashes[i]);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const bool started = pthread_create(thread, &attributes, run, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_attr_destroy(&attributes);
  return started;
}
