/** Reads the manual's pages, and turns their fenced blocks into files and commands. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./command.js";

export interface Block {
  language: string;
  /** The line of the page on which `code` starts, from 1. */
  line: number;
  code: string;
}

export interface Page {
  path: string;
  blocks: Block[];
  /** All but the blocks. */
  prose: string;
}

const FENCED = /^( *)```(\w*).*\n([^]*?)^\1```$/gm;

function readPage(path: string): Page {
  const text = readFileSync(join(ROOT, path), "utf8");
  const blocks = Array.from(text.matchAll(FENCED), ({ 2: language, 3: code, index }) => ({
    language,
    line: text.slice(0, index).split("\n").length + 1,
    code,
  }));
  return { path, blocks, prose: text.replace(FENCED, "") };
}

const markdownIn = (folder: string, recursive = false) =>
  readdirSync(join(ROOT, folder), { recursive, encoding: "utf8" })
    .filter((name) => name.endsWith(".md"))
    .map((name) => join(folder, name));

export const PAGES = [
  ...markdownIn("."),
  ...markdownIn("docs"),
  ...markdownIn("examples", true),
].map(readPage);

/** What running a page means. */
export interface Script {
  /** Programs by file name. Their lines have the numbers that they have on the page. */
  files: Map<string, string>;
  /** Lines for bash, in the page's order. */
  commands: string[];
  /** The lines of output that comments state, in that order. */
  results: string[];
  /** The commands that `skips` chose, and the first line of each block that is no program. */
  skipped: string[];
}

const EXTENSIONS = { ts: "ts", js: "js", python: "py" };

/** A comment states output if it follows a `console.log`, starts with "prints", or looks like a value. */
const RESULTS = [
  /\s(?:\/\/|#) prints (.+)/,
  /(?:console\.log\(.*|^\s*\)); \/\/ (.+)/,
  /; \/\/ ([[{\d].*)/,
];

function resultsOf({ code }: Block): string[] {
  return code
    .split("\n")
    .flatMap((line) => RESULTS.map((form) => form.exec(line)?.[1]).find(Boolean) ?? []);
}

/** A `ts` block that does not import tracefn goes on with the one before. Any other starts a program. */
function programsOf(blocks: Block[]): Block[][] {
  const programs: Block[][] = [];
  for (const block of blocks) {
    const goesOn = block.language === "ts" && !/from "tracefn"/.test(block.code);
    const open = goesOn && programs.findLast(([first]) => first.language === "ts");
    if (open) open.push(block);
    else programs.push([block]);
  }
  return programs;
}

function sourceOf(program: Block[]): string {
  return program.reduce(
    (source, { line, code }) => source + "\n".repeat(line - source.split("\n").length) + code,
    "",
  );
}

/** A program whose first line is a comment with a file's name is saved under it, for commands to use. */
export function scriptOf(blocks: Block[], skips: (command: string) => boolean): Script {
  const script: Script = { files: new Map(), commands: [], results: [], skipped: [] };
  for (const program of programsOf(blocks)) {
    const [{ language, line, code }] = program;
    script.results.push(...program.flatMap(resultsOf));
    if (language === "sh") {
      const commands = code.split("\n").map((text) => text.replace(/(^|\s+)# .*/, ""));
      for (const command of commands.filter(Boolean)) {
        (skips(command) ? script.skipped : script.commands).push(command);
      }
    } else if (language in EXTENSIONS) {
      const named = /^\/\/ ([\w.-]+\.m?[jt]s)\n/.exec(code)?.[1];
      const name = named ?? `line-${line}.${EXTENSIONS[language]}`;
      script.files.set(name, sourceOf(program));
      const compiled = name.replace(/ts$/, "js");
      if (!named)
        script.commands.push(language === "python" ? `"$PYTHON" ${name}` : `node ${compiled}`);
    } else {
      script.skipped.push(code.split("\n")[0]);
    }
  }
  return script;
}

/** The first of `results` that is no line of `output`, in order. `…` stands for any text. */
export function firstMissing(results: string[], output: string): string | undefined {
  const squeezed = (text: string) => text.replace(/\s+/g, " ").trim();
  const lines = output.split("\n").map(squeezed).values();
  return results.find((result) => {
    const literal = squeezed(result).replace(/[^\w …]/g, "\\$&");
    const pattern = new RegExp(`^${literal.replaceAll("…", ".*")}$`);
    for (const line of lines) if (pattern.test(line)) return false;
    return true;
  });
}
