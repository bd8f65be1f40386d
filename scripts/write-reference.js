/** Writes the files that describe the built package. With `--check`, fails if one is out of date. */
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { apiPage } from "./reference/api-page.js";
import { apiReport } from "./reference/api-report.js";
import { opsPage } from "./reference/ops-page.js";

const FILES = { "api-report.txt": apiReport, "docs/api.md": apiPage, "docs/ops.md": opsPage };

for (const [path, text] of Object.entries(FILES)) {
  const file = new URL(`../${path}`, import.meta.url);
  if (!process.argv.includes("--check")) {
    writeFileSync(file, text);
  } else if (!existsSync(file) || readFileSync(file, "utf8") !== text) {
    console.error(`${path} is out of date. Run \`npm run docs\`, and read the diff.`);
    process.exitCode = 1;
  }
}
