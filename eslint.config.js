import js from "@eslint/js";

const MARKUP_SINKS = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  { ignores: ["*/", "!analyzer/", "!tests/"] },
  js.configs.recommended,
  {
    rules: {
      "no-undef": "off", // tsc checks this, and knows the browser's names
      "eqeqeq": ["error", "always", { null: "ignore" }],
      "max-lines-per-function": ["error", 50],
      "no-eval": "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": ["error",
        ...MARKUP_SINKS.map((property) => ({ property, message: "Names from a trace must stay text." }))],
    },
  },
];
