import { TraceFnError } from "../../abstract/errors.js";

export function checkTrust(isTrusted: unknown, option = "{ trustedNetwork: true }"): void {
  if (isTrusted === true) return;
  throw new TraceFnError(
    "PERMISSION_DENIED",
    "TensorFlow listens on every interface and authenticates no one, so whoever reaches its port " +
      `can run code and read files as you. Pass ${option} only where you trust the whole network.`,
  );
}
