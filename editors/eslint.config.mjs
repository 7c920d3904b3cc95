import js from "@eslint/js";
import typescript from "typescript-eslint";

export default [
  { ignores: ["vscode/dist"] },
  js.configs.recommended,
  ...typescript.configs.strictTypeChecked.map((config) => ({ ...config, files: ["vscode/src/**/*.ts"] })),
  {
    files: ["vscode/src/**/*.ts"],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] },
  },
  { files: ["vscode/package.mjs"], languageOptions: { globals: { console: "readonly" } } },
  // These become parts of baton.js, whose names they share. scripts/lint.sh checks them from the repository's root.
  {
    files: ["core/**/*.js"],
    rules: { "no-undef": "off", "no-unused-vars": ["error", { argsIgnorePattern: "^_", varsIgnorePattern: "^askMainThread$" }] },
  },
  // The graph page's scripts share one global scope, in which tsc finds undefined names.
  { files: ["graph/*.js"], languageOptions: { sourceType: "script" }, rules: { "no-undef": "off" } },
];
