/** Markup in which every value is text, unless it is markup itself. */
import { printable } from "../../abstract/text.js";

export class Markup {
  constructor(readonly text: string) {}
}

type Part = Markup | string | number | undefined | readonly Part[];

function render(part: Part): string {
  if (part instanceof Markup) return part.text;
  if (Array.isArray(part)) return part.map(render).join("");
  return printable(String(part ?? "")).replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

export function markup(strings: TemplateStringsArray, ...parts: Part[]): Markup {
  return new Markup(strings.map((text, i) => text + render(parts[i])).join(""));
}
