import { type Candidate, PRIORITIES } from '../../policy/candidate.js';

/** What a pending URL becomes when another link to it raises its priority or role, or gives it a context. Otherwise undefined. */
export function improved(pending: Candidate, found: Candidate): Candidate | undefined {
  const isSooner = PRIORITIES.indexOf(found.priority) < PRIORITIES.indexOf(pending.priority);
  const gainsContext = found.trail?.context !== undefined && pending.trail?.context === undefined;
  // An asset's redirect is followed to any host, and an asset that a link would reach is still read as a page.
  const gainsRole =
    pending.role === 'check' || (found.role === 'asset' && pending.role === 'page' && !pending.trail?.seed);
  if (found.role === 'check' || !(isSooner || gainsContext || gainsRole)) return undefined;
  return {
    ...pending,
    priority: isSooner ? found.priority : pending.priority,
    role: gainsRole ? found.role : pending.role,
    trail: gainsContext ? { ...pending.trail, context: found.trail.context } : pending.trail,
  };
}
