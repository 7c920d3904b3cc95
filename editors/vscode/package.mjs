// Builds baton.vsix: the bundled extension, the WebAssembly build of `baton`, and the notices of all that is in them.
import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";
import * as fs from "node:fs";
import * as path from "node:path";

const WASM = "../../build/wasm";
const NOTICES = "THIRD-PARTY-NOTICES.txt";

function noticeOf(folder) {
  const { name, version } = JSON.parse(fs.readFileSync(path.join(folder, "package.json"), "utf8"));
  const licence = fs.readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
  if (!licence) throw new Error(`${name} has no licence file`);
  const rule = "=".repeat(79);
  return `\n${rule}\n${name} ${version}\n${rule}\n\n${fs.readFileSync(path.join(folder, licence), "utf8")}\n`;
}

fs.rmSync("dist", { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: ["src/extension.ts"],
  outfile: "dist/extension.js",
  platform: "node",
  external: ["vscode"],
  bundle: true,
  minify: true,
  metafile: true,
});
const bundled = new Set(Object.keys(metafile.inputs).flatMap((file) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []));

let programNotices = "";
if (fs.existsSync(`${WASM}/baton.js`)) {
  for (const file of ["baton.js", "baton.wasm"]) fs.copyFileSync(`${WASM}/${file}`, `dist/${file}`);
  programNotices = fs.readFileSync(`${WASM}/${NOTICES}`, "utf8");
} else {
  console.warn("This extension will need a native `baton`. Run `make wasm` first to put one inside it.");
}
fs.writeFileSync(`dist/${NOTICES}`, programNotices + [...bundled].sort().map(noticeOf).join(""));
fs.copyFileSync("../../LICENSE", "LICENSE");
await createVSIX({ packagePath: "baton.vsix", dependencies: false, allowMissingRepository: true });
