// The system calls of the WebAssembly build, made with Node's `fs`. This is an Emscripten library: each member is
// copied into baton.js as text, so it can refer only to the others, to process.js and to Emscripten's runtime.
//
// Emscripten's own file system hands every call to the main thread, and shows Windows's paths to a C++ library that
// knows only POSIX's. These calls run on the thread that makes them, and translate paths at the boundary.

const host = {
  /** Emscripten's constants and the layouts of its structures, as they are when baton.js is linked. */
  abi: Object.fromEntries(Object.entries({ ...cDefs }).filter(([name]) => /^(O_|AT_|E[A-Z]+$)/.test(name))),
  statFields: C_STRUCTS.stat,
  entryFields: C_STRUCTS.dirent,
  /** For each open folder, its path and the entries that are still to be listed. */
  folders: {},

  isWindows: () => process.platform === "win32",

  /** Spells `C:\a` as `/c:/a`, and `\\server\share` as `/server/share`. */
  fromWindows: (path) =>
    path
      .replaceAll("\\", "/")
      .replace(/^\/\/\?\/(UNC)?/, "")
      .replace(/^\/\//, "/")
      .replace(/^[A-Z]:/i, (drive) => `/${drive.toLowerCase()}`),

  /** A drive may come in the middle, where a path from `baton.toml` was appended to that file's folder. */
  toWindows(path) {
    const slashed = path.replaceAll("\\", "/");
    const [, drive, rest] = /^(?:.*\/)?([A-Z]:)(?:\/(.*))?$/i.exec(slashed) ?? [];
    if (drive) return `${drive}/${rest ?? ""}`.replaceAll("/", "\\");
    // Nothing lies above a drive or a share, and to ask the network about such a name takes seconds.
    if (/^\/[^/]*\/?$/.test(slashed)) throw { code: "ENOENT" };
    return slashed.replace(/^\/+/, "//").replaceAll("/", "\\");
  },

  toProgram: (path) => (Host.isWindows() ? Host.fromWindows(path) : path),
  toNode: (path) => (Host.isWindows() ? Host.toWindows(path) : path),

  /** The path at `address`, which is relative to the open folder, if there is one. */
  path(address, folder) {
    const path = UTF8ToString(address >>> 0);
    const parent = path.startsWith("/") ? undefined : Host.folders[folder]?.path;
    return Host.toNode(parent ? `${Host.toProgram(parent)}/${path}` : path);
  },

  // Another thread may have grown the memory, so no view of it is kept.
  bytes: (address, length) => Buffer.from(wasmMemory.buffer, address >>> 0, length >>> 0),
  view: (address) => new DataView(wasmMemory.buffer, address >>> 0),

  /** Gives the result of `work`, or the negated number of its error. */
  attempt(work) {
    try {
      return work() ?? 0;
    } catch (error) {
      if (typeof error.code !== "string") throw error;
      return -(Host.abi[error.code] ?? Host.abi.EIO);
    }
  },

  storeStatus(address, status) {
    const [view, at] = [Host.view(address), Host.statFields];
    Host.bytes(address, at.__size__).fill(0);
    for (const name of ["dev", "mode", "nlink", "uid", "gid"])
      view.setUint32(at[`st_${name}`], Number(BigInt.asUintN(32, status[name])), true);
    view.setBigUint64(at.st_ino, status.ino, true);
    view.setBigUint64(at.st_size, status.size, true);
    view.setBigInt64(at.st_mtim.tv_sec, status.mtimeNs / BigInt(1e9), true);
    view.setInt32(at.st_mtim.tv_nsec, Number(status.mtimeNs % BigInt(1e9)), true);
  },

  status: (read, address, path, folder) =>
    Host.attempt(() => Host.storeStatus(address, read(Host.path(path, folder), { bigint: true }))),

  /** Moves bytes between a descriptor and a list of buffers. WASI's calls give the error's number, not negated. */
  transfer(move, descriptor, buffers, count, totalAddress) {
    // Node moves less than 2 GiB in one call.
    const mostBytes = 1 << 30;
    let total = 0;
    for (let index = 0; index < count; ++index) {
      const buffer = Host.view((buffers >>> 0) + 8 * index);
      const length = buffer.getUint32(4, true);
      const bytes = Host.bytes(buffer.getUint32(0, true), Math.min(length, mostBytes));
      const moved = length === 0 ? 0 : Host.attempt(() => move(descriptor, bytes));
      if (moved < 0 && total === 0) return -moved;
      total += Math.max(moved, 0);
      if (moved < length) break;
    }
    Host.view(totalAddress).setUint32(0, total, true);
    return 0;
  },

  read(descriptor, bytes) {
    if (descriptor !== 0) return fs.readSync(descriptor, bytes);
    return askMainThread({ inputWanted: { address: bytes.byteOffset, length: bytes.length } });
  },

  write(descriptor, bytes) {
    for (;;) {
      try {
        return fs.writeSync(descriptor, bytes);
      } catch (error) {
        if (error.code === "EPIPE") askMainThread({ pipeIsClosed: true });
        // A full pipe that another process has made non-blocking. Node offers no way to wait for it but to sleep.
        if (error.code !== "EAGAIN") throw error;
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
      }
    }
  },
};

// Emscripten requires each call to declare all its parameters.
const calls = {
  baton_is_on_windows: () => Host.isWindows(),
  baton_inflate(packed, packedBytes, unpacked, unpackedBytes) {
    const target = Host.bytes(unpacked, unpackedBytes);
    const limit = { maxOutputLength: target.length + 1 };
    const bytes = Host.attempt(() => require("zlib").inflateRawSync(Host.bytes(packed, packedBytes), limit));
    return bytes.length === target.length && bytes.copy(target) === target.length;
  },

  __syscall_openat: (folder, path, flags, rest) =>
    Host.attempt(() => {
      const name = Host.path(path, folder);
      const kept = ["O_WRONLY", "O_RDWR", "O_CREAT", "O_EXCL", "O_TRUNC", "O_APPEND", "O_NOFOLLOW"];
      const nodeFlags = kept.reduce((all, flag) => (flags & Host.abi[flag] ? all | fs.constants[flag] : all), 0);
      const entries = flags & Host.abi.O_DIRECTORY ? fs.readdirSync(name) : undefined;
      const mode = flags & Host.abi.O_CREAT ? Host.view(rest).getUint32(0, true) : 0;
      const descriptor = fs.openSync(name, nodeFlags, mode);
      if (entries) Host.folders[descriptor] = { path: name, entries };
      return descriptor;
    }),
  fd_close(descriptor) {
    delete Host.folders[descriptor];
    return -Host.attempt(() => fs.closeSync(descriptor));
  },
  fd_read: (descriptor, buffers, count, total) => Host.transfer(Host.read, descriptor, buffers, count, total),
  fd_write: (descriptor, buffers, count, total) => Host.transfer(Host.write, descriptor, buffers, count, total),
  // Baton reads and writes every file from its start to its end. Where mapping fails, it reads.
  fd_seek: (_descriptor, _offset, _whence, _result) => Host.abi.ESPIPE,
  _mmap_js: (_length, _protection, _flags, _descriptor, _offset, _allocated, _address) => -Host.abi.ENODEV,
  _munmap_js: (_address, _length, _protection, _flags, _descriptor, _offset) => 0,
  // Only child processes need a pipe, and this build starts none.
  __syscall_pipe: (_ends) => -Host.abi.ENOSYS,
  __syscall_fcntl64: (_descriptor, _command, _rest) => 0,
  __syscall_ioctl: (_descriptor, _request, _rest) => -Host.abi.ENOTTY,
  /** `isatty` looks only at the first byte, for WASI's number of a character device. */
  fd_fdstat_get(descriptor, address) {
    Host.view(address).setUint8(0, require("tty").isatty(descriptor) ? 2 : 0);
    return 0;
  },

  /** Lists one entry at a time, without its type, which the C++ library then asks for. */
  __syscall_getdents64(descriptor, address, _size) {
    const name = Host.folders[descriptor].entries.pop();
    if (name === undefined) return 0;
    const at = Host.entryFields;
    const entry = Host.bytes(address, at.__size__).fill(0);
    entry.writeUInt16LE(at.__size__, at.d_reclen);
    entry.write(name, at.d_name, at.__size__ - at.d_name - 1);
    return at.__size__;
  },

  __syscall_stat64: (path, address) => Host.status(fs.statSync, address, path),
  __syscall_lstat64: (path, address) => Host.status(fs.lstatSync, address, path),
  __syscall_newfstatat: (folder, path, address, flags) =>
    Host.status(flags & Host.abi.AT_SYMLINK_NOFOLLOW ? fs.lstatSync : fs.statSync, address, path, folder),
  __syscall_fstat64: (descriptor, address) =>
    Host.attempt(() => Host.storeStatus(address, fs.fstatSync(descriptor, { bigint: true }))),
  __syscall_faccessat: (folder, path, mode, _flags) =>
    Host.attempt(() => fs.accessSync(Host.path(path, folder), mode)),

  __syscall_getcwd: (address, size) =>
    Host.attempt(() => {
      const path = Buffer.from(`${Host.toProgram(process.cwd())}\0`);
      return path.length > size ? -Host.abi.ERANGE : path.copy(Host.bytes(address, size));
    }),
  __syscall_readlinkat(folder, path, address, size) {
    // `realpath` asks about every prefix of a path, and a share's server is neither a link nor absent.
    if (Host.isWindows() && /^\/[^/]*$/.test(UTF8ToString(path >>> 0))) return -Host.abi.EINVAL;
    return Host.attempt(() => {
      const name = Host.path(path, folder);
      // Windows has other errors than EINVAL for what is no link.
      if (!fs.lstatSync(name).isSymbolicLink()) return -Host.abi.EINVAL;
      return Buffer.from(Host.toProgram(fs.readlinkSync(name))).copy(Host.bytes(address, size));
    });
  },

  __syscall_mkdirat: (folder, path, mode) => Host.attempt(() => fs.mkdirSync(Host.path(path, folder), mode)),
  __syscall_renameat: (folder, path, newFolder, newPath) =>
    Host.attempt(() => fs.renameSync(Host.path(path, folder), Host.path(newPath, newFolder))),
  __syscall_unlinkat: (folder, path, flags) =>
    Host.attempt(() => {
      const name = Host.path(path, folder);
      // `remove` expects Linux's error for a folder, where macOS and Windows give EPERM.
      if (flags & Host.abi.AT_REMOVEDIR) return fs.rmdirSync(name);
      return fs.lstatSync(name).isDirectory() ? -Host.abi.EISDIR : fs.unlinkSync(name);
    }),
  __syscall_rmdir: (path) => Host.attempt(() => fs.rmdirSync(Host.path(path))),
  __syscall_chmod: (path, mode) => Host.attempt(() => fs.chmodSync(Host.path(path), mode)),
  __syscall_fchown32: (descriptor, owner, group) => Host.attempt(() => fs.fchownSync(descriptor, owner, group)),
};

addToLibrary({
  $Host: host,
  $Host__deps: ["$UTF8ToString", "$ENV", "$flush_NO_FILESYSTEM"],
  // Emscripten calls this at exit.
  $flush_NO_FILESYSTEM: () => _fflush(0),
  $flush_NO_FILESYSTEM__deps: ["fflush"],
});
for (const [name, call] of Object.entries(calls))
  addToLibrary({ [name]: call, [`${name}__deps`]: ["$Host"], [`${name}__proxy`]: "none" });
