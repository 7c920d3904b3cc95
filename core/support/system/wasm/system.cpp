// The WebAssembly counterparts of process.cpp, processors.cpp and signals.cpp. Node handles the signals and
// reports crashes, in process.js.
#include <sys/mman.h>

#include <atomic>
#include <cerrno>

#include "core/support/system/atomic_file.h"
#include "core/support/system/process.h"
#include "core/support/system/processors.h"
#include "core/support/system/signals.h"

namespace baton {
namespace {

std::atomic<int> signalHolders = 0;

}  // namespace

Process::Process(const Launch& launch) { failTo("start", launch.words.front(), ENOSYS); }
Process::~Process() = default;
Ending Process::wait() { failTo("wait for", name_, ENOSYS); }
void Process::terminate() {}

/// A further thread takes as long to start as most commands take to run, and its stack comes out of the 4
/// GiB.
size_t processorCount() { return 1; }
void runOnThreads(size_t /*count*/, FunctionRef<void()> work) { work(); }

void handleSignals() {}
void surviveClosedPipes() {}

struct SignalsHeld::Saved {};
SignalsHeld::SignalsHeld() { ++signalHolders; }
SignalsHeld::~SignalsHeld() { --signalHolders; }

/// process.js calls this after an interruption or a crash. False means that it should try again shortly.
extern "C" bool baton_prepare_to_end(bool mayWait) {
  if (mayWait && signalHolders > 0) return false;
  removeTemporaryFiles();
  return true;
}

}  // namespace baton

/// Emscripten's C library lacks this, and only child processes need it.
extern "C" int memfd_create(const char* /*name*/, unsigned /*flags*/) {
  errno = ENOSYS;
  return -1;
}
