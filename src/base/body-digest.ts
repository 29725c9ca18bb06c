import { hash } from 'node:crypto';

/** A body's digest, as a record has it. */
export const bodyDigest = (body: Uint8Array): string => `sha1:${hash('sha1', body)}`;
