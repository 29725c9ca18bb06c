// Which part of src/ may import which, as a rule for oxlint. docs/architecture.md says what each part is for.
import { dirname, relative, resolve, sep } from 'node:path';

const BASICS = 'kept.ts record.ts options/ policy/ base/';
/** The ways in, then what a user types and the shapes that come back. Nothing after job.ts can open a job. */
const DOOR = `tasks/ job/job.ts
  options/ job/export/formats.ts job/report/options.ts policy/seed.ts record.ts store/summary.ts base/`;

/** Each part may import its own files, and what its row lists. */
const MAY_IMPORT = {
  'index.ts': DOOR,
  'cli/': `ui/ mcp/ ${DOOR}`,
  'ui/': DOOR,
  'mcp/': DOOR,
  'tasks/': `crawl/ load/ job/ store/ page/ ${BASICS}`,
  'crawl/': `load/ job/ frontier/ store/ warc/ render/ fetch/ page/ ${BASICS}`,
  'load/': `job/ store/ warc/ render/ fetch/ page/ ${BASICS}`,
  'job/': `store/ warc/ fetch/ page/ ${BASICS}`,
  'frontier/': `store/ ${BASICS}`,
  'store/': BASICS,
  'warc/': `fetch/ page/ ${BASICS}`,
  'render/': `fetch/ page/ ${BASICS}`,
  'fetch/': `page/ ${BASICS}`,
  'kept.ts': 'record.ts page/ options/',
  'record.ts': 'page/ options/ policy/ base/',
  'page/': 'options/ policy/ base/',
  'options/': 'policy/ base/',
  'policy/': 'base/',
  'base/': '',
};

/** What only a few may import, whatever the rows above allow, and even as a type. */
const ONLY_FOR = {
  lmdb: 'store/embedded/',
  pg: 'store/postgres/',
  'store/embedded/': 'store/embedded/ store/open.ts',
  'store/postgres/': 'store/postgres/ store/open.ts',
  'job/opened-job.ts': 'tasks/ crawl/ load/ job/',
};

/** Inside crawl/, each of these may import only the later ones. */
const CRAWL_ORDER = ['crawl/engine/', 'crawl/visit/', 'crawl/hosts/'];

const SRC = resolve(import.meta.dirname, '../src');
const inSrc = (path) => relative(SRC, path).replaceAll(sep, '/').replace(/\.js$/, '.ts');
const listed = (list) => list.match(/\S+/g) ?? [];
const isUnder = (path, part) => (part.endsWith('/') ? path.startsWith(part) : path === part);
const isIn = (path, list) => listed(list).some((part) => isUnder(path, part));
const rowOf = (table, path) => Object.keys(table).find((part) => isUnder(path, part));
const isInFront = (row) => MAY_IMPORT[row]?.endsWith(DOOR);

/** Says why `file` may not import `target`, if it may not. Both are paths under src/, or `target` is a package. */
function faultOf(file, target, { isType, isPackage }) {
  const kept = rowOf(ONLY_FOR, target);
  if (kept && !isIn(file, ONLY_FOR[kept])) return `${kept} is only for ${listed(ONLY_FOR[kept]).join(', ')}`;
  if (isPackage) return undefined;
  const row = rowOf(MAY_IMPORT, file);
  if (!row) return `${file} is in no row of the table`;
  const [from, to] = [file, target].map((path) => CRAWL_ORDER.findIndex((part) => isUnder(path, part)));
  if (to >= 0 && to < from) return `${CRAWL_ORDER[from]} may not import ${CRAWL_ORDER[to]}, which calls it`;
  if (isUnder(target, row) || isIn(target, MAY_IMPORT[row])) return undefined;
  // The parts in front of the door must be able to name what comes through it.
  if (isType && isInFront(row) && !isInFront(rowOf(MAY_IMPORT, target))) return undefined;
  return `${row} may not import ${target}`;
}

function create(context) {
  const check = ({ source, importKind, exportKind, type }) => {
    const name = source?.value;
    if (typeof name !== 'string') return;
    const isPackage = !name.startsWith('.');
    const target = isPackage ? name : inSrc(resolve(dirname(context.filename), name));
    const isType = importKind === 'type' || exportKind === 'type' || type === 'TSImportType';
    const fault = faultOf(inSrc(context.filename), target, { isType, isPackage });
    if (fault) context.report({ node: source, message: `${fault}. See scripts/layers.js.` });
  };
  const nodes = 'ImportDeclaration ImportExpression TSImportType ExportNamedDeclaration ExportAllDeclaration';
  return Object.fromEntries(listed(nodes).map((node) => [node, check]));
}

export default { meta: { name: 'layers' }, rules: { imports: { create } } };
