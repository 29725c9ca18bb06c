// Preloaded into a crawler with --import. It counts the steps of durable writing, and at step CUT_AT does to the job what
// a power cut may: unsynced bytes vanish, and so do files and folders whose directory was not synced. Then it dies.
// With CUT_AS=error the step fails as on a full disk instead. With CUT_AS=unsynced, syncs of pages.jsonl do nothing.
// LMDB's own transactions are trusted to be atomic and durable: each is a step before it and a step after it.
import fs from 'node:fs';
import { createRequire, syncBuiltinESMExports } from 'node:module';
import { dirname, resolve } from 'node:path';

const { CUT_AT, CUT_AS } = process.env;
const syncedBytes = new Map();
const unlisted = new Set();
/** What a rename has replaced, which comes back unless the directory was synced. */
const replaced = new Map();
let steps = 0;

function step(name) {
  if (++steps !== Number(CUT_AT)) return;
  fs.writeSync(2, `cut at ${name}\n`);
  if (CUT_AS === 'error')
    throw Object.assign(new Error('no space'), { code: 'ENOSPC', commitError: Promise.resolve({ code: 'ENOSPC' }) });
  for (const [path, bytes] of syncedBytes)
    if (fs.existsSync(path) && fs.statSync(path).size > bytes) fs.truncateSync(path, bytes);
  for (const path of unlisted) {
    if (replaced.has(path)) fs.writeFileSync(path, replaced.get(path));
    else fs.rmSync(path, { recursive: true, force: true });
  }
  process.kill(process.pid, 'SIGKILL');
}

function around(target, method, name, after = () => {}) {
  const real = target[method].bind(target);
  target[method] = async (...args) => {
    step(name);
    const value = await real(...args);
    after(value, ...args);
    return value;
  };
}

const { open } = fs.promises;
fs.promises.open = async (name, ...rest) => {
  const path = resolve(name);
  const before = fs.statSync(path, { throwIfNoEntry: false });
  const handle = await open(name, ...rest);
  if (!before) unlisted.add(path);
  if (!before?.isDirectory() && !syncedBytes.has(path)) syncedBytes.set(path, before?.size ?? 0);
  const synced = () => {
    for (const entry of unlisted) if (dirname(entry) === path) unlisted.delete(entry);
    const isLying = CUT_AS === 'unsynced' && path.endsWith('pages.jsonl');
    if (syncedBytes.has(path) && !isLying) syncedBytes.set(path, fs.fstatSync(handle.fd).size);
  };
  for (const method of ['write', 'writeFile', 'truncate']) around(handle, method, `${method} ${path}`);
  for (const method of ['sync', 'datasync']) around(handle, method, `sync ${path}`, synced);
  return handle;
};
around(fs.promises, 'mkdir', 'mkdir', (first, path) => {
  if (first)
    for (let made = resolve(path); made.length >= resolve(first).length; made = dirname(made)) unlisted.add(made);
});
const { rename } = fs.promises;
fs.promises.rename = (from, to) => {
  if (fs.existsSync(to)) replaced.set(resolve(to), fs.readFileSync(to));
  return rename(from, to);
};
around(fs.promises, 'rename', 'rename', (_, from, to) => {
  syncedBytes.set(resolve(to), syncedBytes.get(resolve(from)));
  unlisted.add(resolve(to));
});
syncBuiltinESMExports();

const lmdb = createRequire(import.meta.url)('lmdb');
const openDatabase = lmdb.open;
lmdb.open = (options) => {
  if (!fs.existsSync(options.path)) unlisted.add(resolve(options.path));
  const database = openDatabase(options);
  around(database, 'childTransaction', 'transaction', () => CUT_AS !== 'error' && step('end of transaction'));
  return database;
};
