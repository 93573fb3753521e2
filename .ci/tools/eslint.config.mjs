import js from "@eslint/js";
import globals from "globals";

const browser = ["crates/turnfold-kit/src/view/page/**"];

export default [
  js.configs.recommended,
  { files: browser, languageOptions: { globals: globals.browser } },
  { ignores: browser, languageOptions: { globals: globals.node } },
  {
    linterOptions: { reportUnusedDisableDirectives: "error" },
    rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" },
  },
];
