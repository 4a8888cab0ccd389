// Puts JSON Schemas through the parser that Foxglove Studio and its fork Lichtblick share.
//
// Argument: a file with an object that maps names to schemas. It prints how many it has parsed, and
// fails on the first that the parser refuses.

import { readFileSync } from "node:fs";
import { runInNewContext } from "node:vm";

// The package is a bundle for browsers that does not export the parser, so it is cut out.
const BUNDLE = new URL(
  "node_modules/@foxglove/studio-base/assets/8790.5c6f3a8be23824eb6d67.js",
  import.meta.url,
);

function loadParser() {
  const bundle = readFileSync(BUNDLE, "utf8");
  const start = bundle.indexOf("function parseJsonSchema(");
  const end = bundle.indexOf("\n}\n", start) + 2;
  return runInNewContext(`(${bundle.slice(start, end)})`);
}

const parseJsonSchema = loadParser();
const schemas = Object.entries(JSON.parse(readFileSync(process.argv[2], "utf8")));
for (const [name, schema] of schemas) {
  parseJsonSchema(schema, name);
}
console.log(schemas.length);
