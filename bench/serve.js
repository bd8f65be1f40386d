/** Answers each of the parent's requests with the function of that name. */
export function serve(requests) {
  process.on("message", async (request) => {
    try {
      process.send({ answer: await requests[request]() });
    } catch (error) {
      process.send({ error: String(error?.message ?? error).split("\n")[0] });
    }
  });
  // Some engines' threads would keep the process alive.
  process.on("disconnect", () => process.exit());
}
