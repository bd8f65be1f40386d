/** docs/api.md, from the TSDoc of the public names. */
import { code, paragraphs } from "./markdown.js";
import { surface } from "./surface.js";

/** Each section, and the folders of `src/` whose names it holds. The first that fits counts. */
const SECTIONS = Object.entries({
  "Tensors and variables": ["abstract", "ops/core", "ops/state"],
  "Control flow and lists": ["tracing/control", "ops/list"],
  Tracing: ["tracing"],
  "Making and shaping tensors": ["ops/array"],
  "Elementwise math": ["ops/elementwise"],
  "Reductions and sorting": ["ops/reduction"],
  Indexing: ["ops/indexing"],
  Products: ["ops/linalg"],
  "Neural networks and images": ["ops/nn", "ops/window", "ops/image"],
  "Random numbers": ["ops/random"],
  "Gradients and vmap": ["transforms"],
  Training: ["training"],
  "Export and files": ["proto", "formats"],
  "Inspecting and debugging": ["ops/debug", "debugging", "lowering", "metrics"],
  "TensorFlow's runtime and clusters": ["libtensorflow"],
  "Source conversion": ["autograph"],
  "Devices and settings": ["ops/collective", "runtime", "kernel-ir", ""],
});

function sectionOf({ name, folder }) {
  const holds = (parent) => `${folder}/`.startsWith(`${parent}/`);
  const section = SECTIONS.find(([, folders]) => folders.some(holds));
  if (!section) throw new Error(`${name} is public, but src/${folder} has no section.`);
  return section[0];
}

const inOneLine = (text) => text.replace(/\s+/g, " ");
const bullet = (label, doc) => `- ${label}${doc ? `. ${inOneLine(doc)}` : ""}`;

/** With `isTyped`, the types stand in the call, and need no list below it. */
function usageOf(name, { parameters }, isTyped = false) {
  const list = parameters.map(({ name, type, isRest, isOptional, options }) => {
    const text = options ? `{${options.map(({ name }) => name).join(", ")}}` : name;
    const annotation = isTyped && !options && type !== "TensorLike" ? `: ${type}` : "";
    return `${isRest ? "..." : ""}${text}${isOptional ? "?" : ""}${annotation}`;
  });
  return code(`${name}(${list.join(", ")})`);
}

function parameterBullets(parameters) {
  return parameters
    .flatMap((parameter) => parameter.options ?? [parameter])
    .filter(({ type, doc }) => type !== "TensorLike" || doc)
    .map(({ name, type, doc }) => bullet(code(`${name}: ${type}`), doc));
}

function memberBullets({ name, isOptional, type, signatures, doc }, prefix = "") {
  const label = `${prefix}${name}${isOptional ? "?" : ""}`;
  if (signatures.length === 0) return [bullet(code(`${label}: ${type}`), doc)];
  return signatures.flatMap((signature, i) => {
    const usage = `${usageOf(label, signature, true)} → ${code(signature.result)}`;
    const options = parameterBullets(signature.parameters.filter(({ options }) => options));
    return [bullet(usage, signature.doc || (i === 0 && doc)), ...options.map((x) => `  ${x}`)];
  });
}

function signatureParagraphs({ kind, name, doc }, signature) {
  const usage = usageOf(kind === "class" ? `new ${name}` : name, signature);
  return [
    kind === "class" ? usage : `${usage} → ${code(signature.result)}`,
    signature.doc !== doc && signature.doc,
    parameterBullets(signature.parameters).join("\n"),
  ];
}

/** `x.add(y)` is `add(x, y)`, and is described there. */
const isFunctionOfTensor = (owner, { name, doc }) =>
  owner === "Tensor" && !doc && surface.some((item) => item.name === name);

function entryOf(item) {
  const { kind, name, entry, doc, base, definition, signatures, statics, members } = item;
  if (entry && !kind.match(/type|interface/) && !doc && !signatures.some(({ doc }) => doc)) {
    throw new Error(`${name} is public, so it needs a TSDoc comment.`);
  }
  const borrowed = members.filter((member) => isFunctionOfTensor(name, member));
  const own = members.filter((member) => !borrowed.includes(member));
  return paragraphs(
    `### ${kind === "function" ? name : `${kind} ${name}`}`,
    entry && entry !== "tracefn" && `From ${code(`"${entry}"`)}.`,
    doc,
    base && `It extends ${code(base)}.`,
    members.length === 0 && definition && code(definition),
    signatures
      .filter(({ isDeclared }) => isDeclared)
      .flatMap((signature) => signatureParagraphs(item, signature)),
    kind === "class" &&
      signatures.some(({ isDeclared }) => isDeclared) &&
      own.length > 0 &&
      "It has:",
    [
      ...statics.flatMap((member) => memberBullets(member, `${name}.`)),
      ...own.flatMap((member) => memberBullets(member)),
    ].join("\n"),
    borrowed.length > 0 &&
      `These functions are methods too: ${borrowed.map(({ name }) => code(name)).join(", ")}.`,
  );
}

/** Options are listed with the functions that take them. */
const shown = surface.filter(({ name }) => !name.endsWith("Options"));
const titles = SECTIONS.map(([title]) => title).filter((title) =>
  shown.some((x) => sectionOf(x) === title),
);
const anchorOf = (title) => title.toLowerCase().replace("'", "").replaceAll(" ", "-");
const isValue = ({ kind, entry }) => Boolean(entry) && !kind.match(/type|interface/);

function section(title) {
  const items = shown.filter((item) => sectionOf(item) === title);
  const valuesFirst = items.toSorted((a, b) => isValue(b) - isValue(a));
  return paragraphs(`## ${title}`, valuesFirst.map(entryOf));
}

export const apiPage = `${paragraphs(
  "# API",
  "`npm run docs` writes this page from the source's TSDoc. Braces stand for an object of options. A\n" +
    "parameter whose type is not given is a [`TensorLike`](#type-tensorlike).",
  titles.map((title) => `- [${title}](#${anchorOf(title)})`).join("\n"),
  titles.map(section),
)}\n`;
