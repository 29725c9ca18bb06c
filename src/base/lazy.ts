import { createRequire } from 'node:module';

/** A package that loads on first use. It loads synchronously, so code that cannot wait may be the first to need it. */
export function lazy<Package>(name: string): () => Package {
  let loaded: Package | undefined;
  return () => (loaded ??= createRequire(import.meta.url)(name) as Package);
}
