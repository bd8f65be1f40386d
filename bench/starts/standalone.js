import { pathToFileURL } from "node:url";

const [url, pixels] = [pathToFileURL(process.argv[2]), JSON.parse(process.argv[3])];
const start = performance.now();
const { default: model } = await import(url);
const { data } = model(Float32Array.from(pixels));
const ms = performance.now() - start;
console.log(JSON.stringify({ ms, data: [...data] }));
