import { argv, exit } from "node:process";

export function fail(message: string): never {
  console.error(message);
  exit(1);
}

/** `defaults`, with each `--name value` of the command line in its place. Numbers must be counts. */
export function readFlags<Flags extends Record<string, string | number>>(defaults: Flags): Flags {
  const usage = Object.entries(defaults).map(([name, value]) => `\n  --${name} ${value}`);
  const flags: Record<string, string | number> = { ...defaults };
  for (let i = 2; i < argv.length; i += 2) {
    const [name, value] = [argv[i].replace(/^--/, ""), argv.at(i + 1)];
    if (!Object.hasOwn(defaults, name) || value === undefined) {
      fail(`The flags, with their defaults, are:${usage.join("")}`);
    }
    const isCount = typeof defaults[name] === "number";
    if (isCount && !/^[1-9]\d*$/.test(value)) fail(`--${name} takes a positive integer.`);
    flags[name] = isCount ? Number(value) : value;
  }
  return flags as Flags;
}
