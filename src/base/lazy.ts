import { createRequire } from 'node:module';

/** A package that loads on first use. It loads synchronously, since the need shows only in the middle of reading a page. */
export function lazy<Package>(name: string): () => Package {
  let loaded: Package | undefined;
  return () => (loaded ??= createRequire(import.meta.url)(name) as Package);
}
