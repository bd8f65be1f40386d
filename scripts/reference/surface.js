/** What the built declarations let a user reach, as plain data. */
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import ts from "typescript";
import { byName } from "./markdown.js";

const pathOf = (relative) => fileURLToPath(new URL(`../../${relative}`, import.meta.url));

/** The entries that a program imports names from, and their declarations. */
const ENTRIES = {
  tracefn: "dist/index.d.ts",
  "tracefn/transform": "dist/autograph/transform.d.ts",
};

const program = ts.createProgram(Object.values(ENTRIES).map(pathOf), {
  module: ts.ModuleKind.NodeNext,
  strict: true,
  stableTypeOrdering: true,
  types: ["node"],
});
const checker = program.getTypeChecker();
const { Alias, Class, Interface, Optional, Prototype, TypeAlias, TypeParameter } = ts.SymbolFlags;
const { NoTruncation, InTypeAlias, UseAliasDefinedOutsideCurrentScope } = ts.TypeFormatFlags;
const FORMAT = NoTruncation | UseAliasDefinedOutsideCurrentScope;

const resolve = (symbol) => (symbol.flags & Alias ? checker.getAliasedSymbol(symbol) : symbol);
const fileOf = (symbol) => symbol.declarations?.[0].getSourceFile().fileName ?? "";
const isOurs = (symbol) => fileOf(symbol).startsWith(pathOf("dist").replaceAll("\\", "/"));
const typeText = (type, flags = 0) => checker.typeToString(type, undefined, FORMAT | flags);
const docOf = (owner) => ts.displayPartsToString(owner.getDocumentationComment(checker));

function mentionsTypeParameter(node) {
  const symbol = node.typeName && checker.getSymbolAtLocation(node.typeName);
  return Boolean(symbol?.flags & TypeParameter || ts.forEachChild(node, mentionsTypeParameter));
}

/** As the source writes it, since the compiler spells out a union such as `DType`. */
function annotationOf({ type: node } = {}, type) {
  const isWritten = node && !mentionsTypeParameter(node);
  return (isWritten ? node.getText() : typeText(type))
    .replace(/\/\*\*.*?\*\/|import\(".*?"\)\./gs, "")
    .replace(/\s+/g, " ")
    .replace(/ \| undefined(?=;)/g, "")
    .replaceAll("; }", " }");
}

const withoutUndefined = (text) => text.replace(/ \| undefined$/, "");

/** Types that are named in what has been described so far. It grows while it is walked. */
const mentioned = new Set();

function noteMentions(node) {
  const name =
    node.typeName ?? node.qualifier ?? (ts.isExpressionWithTypeArguments(node) && node.expression);
  const symbol = name && resolve(checker.getSymbolAtLocation(name));
  if (symbol && isOurs(symbol) && symbol.flags & (Class | Interface | TypeAlias))
    mentioned.add(symbol);
  ts.forEachChild(node, noteMentions);
}

function parameterOf(declaration, type) {
  const { name, dotDotDotToken, questionToken } = declaration;
  const text = annotationOf(declaration, type);
  const isOptions = name.text === "options" || ts.isObjectBindingPattern(name);
  return {
    name: isOptions ? "options" : (name.text ?? name.getText()),
    isRest: Boolean(dotDotDotToken),
    isOptional: Boolean(questionToken),
    type: questionToken ? withoutUndefined(text) : text,
    options: isOptions ? membersOf(type.getNonNullableType()) : undefined,
  };
}

/** A tensor's method takes the rest of a function's parameters, as a tuple. */
function parametersOf(symbol) {
  const [declaration, type] = [symbol.valueDeclaration, checker.getTypeOfSymbol(symbol)];
  if (!declaration.dotDotDotToken || !checker.isTupleType(type))
    return [parameterOf(declaration, type)];
  const labels = type.target.labeledElementDeclarations;
  return checker.getTypeArguments(type).map((each, i) => {
    const isOptional = type.target.elementFlags[i] & ts.ElementFlags.Optional;
    return parameterOf(
      labels?.[i] ?? { name: { text: "options" }, questionToken: isOptional },
      each,
    );
  });
}

function signatureOf(signature) {
  if (signature.declaration) noteMentions(signature.declaration);
  const generics = signature.declaration?.typeParameters?.map((each) => each.getText());
  return {
    generics: generics ? `<${generics.join(", ")}>` : "",
    parameters: signature.parameters.flatMap(parametersOf),
    result: annotationOf(signature.declaration, signature.getReturnType()),
    isDeclared: signature.declaration !== undefined,
    doc: docOf(signature),
  };
}

function memberOf(symbol) {
  const [declaration] = symbol.declarations ?? [];
  if (declaration) noteMentions(declaration);
  const type = checker.getTypeOfSymbol(symbol);
  const text = annotationOf(declaration, type);
  const modifiers = declaration ? ts.getCombinedModifierFlags(declaration) : 0;
  const hasOnlyGetter = (symbol.flags & ts.SymbolFlags.Accessor) === ts.SymbolFlags.GetAccessor;
  const isOptional = Boolean(symbol.flags & Optional);
  return {
    name: symbol.name.replace(/^__@(\w+)@\d+$/, "[Symbol.$1]"),
    isOptional,
    isReadonly: hasOnlyGetter || Boolean(modifiers & ts.ModifierFlags.Readonly),
    type: isOptional ? withoutUndefined(text) : text,
    signatures: type.getNonNullableType().getCallSignatures().map(signatureOf),
    doc: docOf(symbol),
  };
}

const isHidden = (declaration) =>
  declaration &&
  ts.getCombinedModifierFlags(declaration) & ts.ModifierFlags.NonPublicAccessibilityModifier;

const isPublic = ({ name, flags, declarations }) =>
  !isHidden(declarations?.[0]) && !name.startsWith("#") && !(flags & Prototype);

/** Without what it has from `base`, or from the language's own types. */
function membersOf(type, base) {
  const inherited = new Set(base?.getProperties().map(({ name }) => name));
  const isOwn = (symbol) => (isOurs(symbol) || !symbol.declarations) && !inherited.has(symbol.name);
  return type.getProperties().filter(isPublic).filter(isOwn).map(memberOf);
}

function describeClass(symbol) {
  const [instance, statics] = [
    checker.getDeclaredTypeOfSymbol(symbol),
    checker.getTypeOfSymbol(symbol),
  ];
  const clause = symbol.valueDeclaration.heritageClauses?.find(
    ({ token }) => token === ts.SyntaxKind.ExtendsKeyword,
  );
  if (clause) noteMentions(clause);
  const base = clause && checker.getTypeAtLocation(clause.types[0]);
  const isAbstract =
    ts.getCombinedModifierFlags(symbol.valueDeclaration) & ts.ModifierFlags.Abstract;
  return {
    kind: isAbstract ? "abstract class" : "class",
    base: base && typeText(base),
    signatures: isAbstract
      ? []
      : statics
          .getConstructSignatures()
          .filter(({ declaration }) => !isHidden(declaration))
          .map(signatureOf),
    statics: membersOf(statics),
    members: membersOf(instance, base),
  };
}

function describeType(symbol) {
  const type = checker.getDeclaredTypeOfSymbol(symbol);
  const [declaration] = symbol.declarations;
  const parameters = declaration.typeParameters?.map((each) => each.getText());
  const generics = parameters ? `<${parameters.join(", ")}>` : "";
  if (symbol.flags & TypeAlias) {
    noteMentions(declaration);
    const members = type.isIntersection() ? membersOf(type) : [];
    const definition = typeText(type, InTypeAlias)
      .replaceAll("<ArrayBufferLike>", "")
      .replace(/ & \{.*\}$/, " & {…}");
    return { kind: "type", generics, definition, members };
  }
  const signatures = type.getCallSignatures().map(signatureOf);
  return { kind: "interface", generics, signatures, members: membersOf(type) };
}

function describeValue(symbol) {
  const type = checker.getTypeOfSymbol(symbol);
  const signatures = type.getCallSignatures().map(signatureOf);
  if (signatures.length > 0) return { kind: "function", signatures, members: membersOf(type) };
  noteMentions(symbol.valueDeclaration);
  return { kind: "const", members: membersOf(type) };
}

function describe(symbol, name, entry) {
  const isType = symbol.flags & (Interface | TypeAlias);
  const details = symbol.flags & Class ? describeClass : isType ? describeType : describeValue;
  const folder = fileOf(symbol).split("/dist/").at(-1).split("/").slice(0, -1).join("/");
  const blank = { generics: "", signatures: [], statics: [] };
  return { name, entry, folder, doc: docOf(symbol), ...blank, ...details(symbol) };
}

const exported = Object.entries(ENTRIES).flatMap(([entry, path]) => {
  const module = checker.getSymbolAtLocation(program.getSourceFile(pathOf(path)));
  return checker.getExportsOfModule(module).map((alias) => [resolve(alias), alias.name, entry]);
});

const described = exported.map((each) => describe(...each));
for (const symbol of mentioned) {
  if (!exported.some(([other]) => other === symbol)) described.push(describe(symbol, symbol.name));
}

/** Each export, and each type that those mention. The latter have no `entry`. */
export const surface = described.sort(byName);

export const manifest = JSON.parse(readFileSync(pathOf("package.json"), "utf8"));
