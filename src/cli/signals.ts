import { constants } from 'node:os';

/** Takes over the signals that ask a command to end. `exitCode` is the one that a shell reports for that signal. */
export function onStopSignal(handle: (exitCode: number) => void): void {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const)
    process.on(signal, () => handle(128 + constants.signals[signal]));
}
