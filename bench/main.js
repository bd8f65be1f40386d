/** `npm run bench -- [--only REGEX] [--rounds N] [--threads N]`: see README.md. */
import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { arch, availableParallelism, cpus, platform } from "node:os";
import { parseArgs } from "node:util";
import { compare, ENGINES } from "./compare.js";
import { WORKLOADS } from "./workloads.js";

// A first call must compile, whatever ran before. This is set before tracefn loads.
process.env.TRACEFN_CACHE_DIR = "off";
const { STUDIES, study } = await import("./scaling.js");

const HERE = new URL(".", import.meta.url);

function fail(message) {
  console.error(message);
  process.exit(2);
}

function manifestOf(folder) {
  const file = new URL(`${folder}/package.json`, HERE);
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
}

const versionOf = (name) => manifestOf(`node_modules/${name}`).version;

function installPeers() {
  const pinned = Object.entries(manifestOf(".").dependencies);
  if (pinned.every(([name, version]) => versionOf(name) === version)) return;
  console.error("Installing the other engines into bench/node_modules");
  execSync("npm ci --ignore-scripts --no-audit --no-fund", { cwd: HERE, stdio: ["ignore", 2, 2] });
}

const { values } = parseArgs({
  options: {
    only: { type: "string", default: "" },
    rounds: { type: "string", default: "7" },
    threads: { type: "string", default: String(availableParallelism()) },
  },
});
const count = (name) =>
  /^[1-9]\d*$/.test(values[name]) ? Number(values[name]) : fail(`--${name} takes a count.`);
const options = { rounds: count("rounds"), threads: count("threads") };

const isChosen = ({ name }) => new RegExp(values.only, "i").test(name);
const [workloads, studies] = [WORKLOADS.filter(isChosen), STUDIES.filter(isChosen)];
if (workloads.length + studies.length === 0) {
  const names = [...WORKLOADS, ...STUDIES].map(({ name }) => `\n  ${name}`);
  fail(`--only ${values.only} matches none of:${names.join("")}`);
}

const runtime = globalThis.Deno ? `Deno ${process.versions.deno}` : `Node ${process.versions.node}`;
const machine = `${cpus()[0]?.model.trim()}, ${availableParallelism()} cores`;
console.log(`${machine}; ${platform()} ${arch()}; ${runtime}; ${options.threads} threads`);

if (workloads.length > 0) {
  installPeers();
  const peers = ENGINES.flatMap(({ peer }) => (peer ? `${peer} ${versionOf(peer)}` : []));
  console.log(`Peers: ${peers.join(", ")}`);
  await compare(workloads, options);
}
if (studies.length > 0) await study(studies, options);
