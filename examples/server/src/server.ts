import { createServer, type IncomingMessage, type Server } from "node:http";
import * as tf from "tracefn";
import { IMAGE_SHAPE } from "./model.ts";

export const IMAGE_BYTES = IMAGE_SHAPE.reduce((a, b) => a * b);

export type Classify = (images: tf.Tensor, options: tf.AsyncOptions) => Promise<tf.Tensor>;

async function readImage(request: IncomingMessage): Promise<tf.Tensor> {
  const pixels = new Uint8Array(IMAGE_BYTES);
  let length = 0;
  for await (const chunk of request) {
    pixels.set(chunk, length);
    length += chunk.length;
  }
  return tf.tensor(pixels, { shape: [1, ...IMAGE_SHAPE] });
}

/** Answers a POST of one image's bytes with the probability of each class, and `GET /metrics`. */
export function classifierServer(classify: Classify): Server {
  return createServer(async (request, response) => {
    const answer = (status: number, body: object): void =>
      void response
        .writeHead(status, { "content-type": "application/json" })
        .end(JSON.stringify(body));
    if (request.method === "GET" && request.url === "/metrics") {
      response.writeHead(200, { "content-type": "text/plain; version=0.0.4; charset=utf-8" });
      return void response.end(tf.metrics.prometheus());
    }
    if (request.method !== "POST" || Number(request.headers["content-length"]) !== IMAGE_BYTES) {
      return answer(400, {
        error: `POST the ${IMAGE_BYTES} bytes of an image of ${IMAGE_SHAPE.join("×")}.`,
      });
    }
    // A client that leaves takes its call with it.
    const departure = new AbortController();
    response.on("close", () => departure.abort());
    try {
      const result = await classify(await readImage(request), { signal: departure.signal });
      answer(200, { probabilities: [...(await result.data())] });
    } catch (error) {
      if (departure.signal.aborted) return;
      const isBusy = error instanceof tf.TraceFnError && error.code === "RESOURCE_EXHAUSTED";
      if (!isBusy) console.error(error);
      answer(isBusy ? 503 : 500, { error: isBusy ? "Too many requests." : "The call failed." });
    }
  });
}
