import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["hubserver/internal/pages/static/xterm/"] },
  js.configs.recommended,
  {
    languageOptions: {
      globals: { ...globals.browser, Terminal: "readonly", FitAddon: "readonly", WebLinksAddon: "readonly" },
    },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
];
