// Makes baton.js behave as a program does: its arguments, environment, standard input, signals and exit status.
// This runs at the start of baton.js, on Node's main thread and again on each of the program's threads.

const threads = require("worker_threads");

/** Blocks one of the program's threads until the main thread stores a count in `answer`. */
function askMainThread(request) {
  const answer = new Int32Array(new SharedArrayBuffer(4)).fill(-1);
  threads.parentPort.postMessage({ ...request, answer });
  Atomics.wait(answer, 0, -1);
  return answer[0];
}

let unreadInput = Buffer.alloc(0);
let inputChunks;

/** The main thread reads, because Node cannot exit while another thread waits in a system call. */
async function supplyInput({ address, length }, answer) {
  inputChunks ??= process.stdin[Symbol.asyncIterator]();
  if (unreadInput.length === 0) {
    // An input that fails has ended.
    const { value } = await inputChunks.next().catch(() => ({}));
    unreadInput = value ?? unreadInput;
  }
  const copied = unreadInput.copy(Host.bytes(address, length));
  unreadInput = unreadInput.subarray(copied);
  Atomics.store(answer, 0, copied);
  Atomics.notify(answer, 0);
}

function endAtOnce(status, message) {
  if (runtimeInitialized) _baton_prepare_to_end(false);
  if (message) require("fs").writeSync(2, message);
  process.exit(status);
}

/** Dying of the signal, rather than exiting, is what tells a shell to stop its script too. */
function endInterrupted(signal) {
  if (!_baton_prepare_to_end(true)) return void setImmediate(endInterrupted, signal);
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
}

class ProgramThread extends threads.Worker {
  constructor(script, options) {
    // Calls nest on the engine's stack as well as on the one in memory. Descriptors belong to the whole program,
    // which writes to them directly.
    const resourceLimits = { stackSizeMb: 64 };
    super(script, { ...options, resourceLimits, trackUnmanagedFds: false, stdout: true, stderr: true });
    this.on("message", ({ inputWanted, pipeIsClosed, answer }) => {
      if (inputWanted) supplyInput(inputWanted, answer);
      // Node ignores SIGPIPE, so this is the status that a shell would report for it.
      if (pipeIsClosed) endAtOnce(141);
    });
    this.on("error", (error) => endAtOnce(2, `error[internal-error]: Baton crashed: ${error?.message ?? error}\n`));
  }
}

if (threads.isMainThread) {
  globalThis.Worker = ProgramThread;
  Module.onExit = (status) => process.exit(status);
  Module.preRun = () => {
    Object.assign(ENV, process.env, { TMPDIR: Host.toProgram(require("os").tmpdir()) });
    // A path may also follow `=`, as in `--output=C:\model.onnx`.
    arguments_ = arguments_.map((word) => word.replace(/[^=]*\\.*|(?<=^|=)[A-Z]:\/.*/i, Host.toProgram));
  };
  Module.onRuntimeInitialized = () => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, endInterrupted);
  };
}
