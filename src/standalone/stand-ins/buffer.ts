export const { Buffer } = globalThis;
