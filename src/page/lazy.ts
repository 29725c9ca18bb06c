import { createRequire } from 'node:module';

/** A package that loads on first use. It loads synchronously, since only a page's bytes show whether it is needed. */
export function lazy<Package>(name: string): () => Package {
  let loaded: Package | undefined;
  return () => (loaded ??= createRequire(import.meta.url)(name) as Package);
}
