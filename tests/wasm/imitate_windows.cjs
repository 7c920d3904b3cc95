// Makes Node take only Windows's spelling of paths. `C:\a` is WINDOWS_ROOT/c:/a, and `\\host\a` is WINDOWS_ROOT/host/a.
const fs = require("fs");
const path = require("path");

const CURRENT_FOLDER = "C:\\work";
Object.defineProperty(process, "platform", { value: "win32" });
process.cwd = () => CURRENT_FOLDER;

function onLinux(name) {
  // Node and Emscripten load the program itself with the same functions.
  if (/\/baton\.(js|wasm)$/.test(name)) return name;
  if (name.includes("/")) throw new Error(`${name} is not a path of Windows's`);
  const whole = path.win32.resolve(CURRENT_FOLDER, name).replace(/^[A-Z]:/, (drive) => drive.toLowerCase());
  return path.posix.join(process.env.WINDOWS_ROOT, whole.replaceAll("\\", "/"));
}

const pathCounts = { rename: 2, access: 1, chmod: 1, lstat: 1, mkdir: 1, open: 1, readdir: 1, rmdir: 1, stat: 1, unlink: 1 };
for (const [name, count] of Object.entries(pathCounts)) {
  const original = fs[`${name}Sync`];
  fs[`${name}Sync`] = (...given) => original(...given.map((each, index) => (index < count ? onLinux(each) : each)));
}
