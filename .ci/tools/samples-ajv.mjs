// Checks that ajv gives each sample in conformance/samples/ its verdict: one with `fault` is invalid.
import { readdirSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";

/** @param {string} path */
const read = (path) => JSON.parse(readFileSync(path, "utf8"));

let agreed = 0;
let total = 0;
for (const file of readdirSync("conformance/samples")) {
  const kind = basename(file, ".json");
  const validate = new Ajv2020().compile(read(`schemas/${kind}.schema.json`));
  for (const sample of read(`conformance/samples/${file}`)) {
    const valid = validate(sample.value);
    total += 1;
    if (valid === !("fault" in sample)) agreed += 1;
    else console.error(`${kind}/${sample.name}: ajv wrongly finds it ${valid ? "valid" : "invalid"}`);
  }
}
console.log(`ajv: ${agreed} of ${total} verdicts agree`);
process.exitCode = total > 0 && agreed === total ? 0 : 1;
