export const code = (text) => `\`${text}\``;

export const byName = (a, b) => a.name.localeCompare(b.name, "en");

export function table(header, rows) {
  const line = (cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [header, header.map(() => "---"), ...rows].map(line).join("\n");
}

/** The parts that are not empty, with a blank line between each two. */
export const paragraphs = (...parts) => parts.flat().filter(Boolean).join("\n\n");
