// An action that a dialog runs: one at a time, with its progress, result or error in one place.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { messageOf } from '../../base/errors.js';
import { edits } from './server.js';

export interface Task {
  isBusy: boolean;
  /** `work` returns the final message, and may `show` progress before that. */
  run(work: (show: (message: string) => void) => Promise<string>): void;
  outcome: VNode;
}

export function useTask(): Task {
  const [state, setState] = useState({ message: '', isBusy: false, isError: false });
  const show = (message: string): void => setState({ message, isBusy: true, isError: false });
  return {
    isBusy: state.isBusy,
    run(work) {
      if (state.isBusy) return;
      show('Working…');
      void work(show)
        .then(
          (message) => setState({ message, isBusy: false, isError: false }),
          (error: unknown) => setState({ message: messageOf(error), isBusy: false, isError: true }),
        )
        .then(() => edits.dispatchEvent(new Event('edit')));
    },
    outcome: (
      <p class={state.isError ? 'outcome error' : 'outcome'} role="status">
        {state.message}
      </p>
    ),
  };
}
