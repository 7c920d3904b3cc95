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
  // The graph page's scripts share one global scope, in which tsc finds undefined names.
  { files: ["graph/*.js"], languageOptions: { sourceType: "script" }, rules: { "no-undef": "off" } },
];
