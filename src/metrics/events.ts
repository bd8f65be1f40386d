/** What is published on `node:diagnostics_channel`. */
import { channel } from "node:diagnostics_channel";

/** The message of each channel, by its name. */
export interface DiagnosticsEvents {
  "tracefn:trace": { function: string; location: string | undefined; durationMs: number };
  "tracefn:compile": { kind: "plan" | "kernel"; device: string; durationMs: number };
  "tracefn:call": {
    function: string;
    device: string;
    mode: "sync" | "async";
    durationMs: number;
    /** Undefined if the call succeeded. */
    error: unknown;
  };
  "tracefn:spill": { device: string; bytes: number };
}

interface Channel<Message> {
  readonly hasSubscribers: boolean;
  publish(message: Message): void;
}

function open<Name extends keyof DiagnosticsEvents>(name: Name): Channel<DiagnosticsEvents[Name]> {
  return channel(name);
}

export const channels = {
  trace: open("tracefn:trace"),
  compile: open("tracefn:compile"),
  call: open("tracefn:call"),
  spill: open("tracefn:spill"),
};
