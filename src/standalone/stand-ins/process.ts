/** What prints without a line's end. A page has only its console. */
export default globalThis.process ?? {
  stdout: { write: console.log },
  stderr: { write: console.error },
};
