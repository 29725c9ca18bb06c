import { type Candidate, PRIORITIES } from '../policy/candidate.js';

/** What a pending URL becomes when it is found again with more to say; nothing if it stays as it is. */
export function improved(pending: Candidate, found: Candidate): Candidate | undefined {
  const isSooner = PRIORITIES.indexOf(found.priority) < PRIORITIES.indexOf(pending.priority);
  const gainsContext = found.trail?.context !== undefined && pending.trail?.context === undefined;
  const gainsBody = pending.role === 'check' && found.role !== 'check';
  if (found.role === 'check' || !(isSooner || gainsContext || gainsBody)) return undefined;
  return {
    ...pending,
    priority: isSooner ? found.priority : pending.priority,
    role: gainsBody ? found.role : pending.role,
    trail: gainsContext ? { ...pending.trail, context: found.trail.context } : pending.trail,
  };
}
