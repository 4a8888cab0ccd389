import js from "@eslint/js";
import typescript from "typescript-eslint";

export default [
  { ignores: ["dist", "src/schema.d.ts"] },
  js.configs.recommended,
  ...typescript.configs.recommended,
  {
    files: ["src/**/*.{ts,tsx}"],
    rules: {
      curly: "error",
      "no-nested-ternary": "error",
      "@typescript-eslint/explicit-function-return-type": "error",
    },
  },
];
