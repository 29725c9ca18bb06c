// The routes under /api. Reads are GETs, and every action is a POST of one JSON object.
import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { usageError } from '../base/errors.js';
import { limitsReached } from '../job/queues/frontier-limits.js';
import { addUrls, unblock, urlsOnLine } from '../job/queues/frontier.js';
import { explain } from '../job/queues/why.js';
import type { Priority } from '../policy/candidate.js';
import { type WatchedJob, resumeCommand } from './monitor.js';
import { QUEUE_FILTERS, listQueues } from './queues.js';
import {
  type UrlFilter,
  asRow,
  listPending,
  listProblems,
  listRecent,
  removeSome,
  retryOne,
  retrySome,
} from './urls.js';

const MAX_ROWS = 100;
const MAX_BODY_BYTES = 1_000_000;
const MAX_TEXT_LENGTH = 10_000;
const MAX_ADDED = 10_000;

type Fields = Record<string, unknown>;

/** An empty field counts as one that was left out. */
function text(fields: Fields, name: string): string | undefined {
  const value = fields[name] ?? '';
  if (typeof value === 'string' && value.length <= MAX_TEXT_LENGTH && !value.includes('\0')) return value || undefined;
  throw usageError(`"${name}" needs text of at most ${MAX_TEXT_LENGTH} characters.`);
}

function flag(fields: Fields, name: string): boolean {
  const value = fields[name] ?? false;
  if (typeof value === 'boolean') return value;
  throw usageError(`"${name}" needs true or false.`);
}

function limitOf(fields: Fields): number {
  const limit = Number(text(fields, 'limit') ?? MAX_ROWS);
  if (Number.isInteger(limit) && limit >= 1 && limit <= MAX_ROWS) return limit;
  throw usageError(`"limit" needs a whole number from 1 to ${MAX_ROWS}.`);
}

const filterOf = (fields: Fields): UrlFilter => ({
  match: text(fields, 'match'),
  queue: text(fields, 'queue'),
  after: text(fields, 'after'),
});

async function bodyOf(context: Context): Promise<Fields> {
  const body: unknown = await context.req.json().catch(() => undefined);
  if (typeof body === 'object' && body !== null && !Array.isArray(body)) return body as Fields;
  throw usageError('The body must be one JSON object.');
}

type Handler = (job: WatchedJob, fields: Fields) => Promise<object>;

const READS: Record<string, Handler> = {
  recent: (job, fields) => listRecent(job, limitOf(fields)),
  problems: (job, fields) => listProblems(job, filterOf(fields), limitOf(fields)),
  frontier: (job, fields) => listPending(job, filterOf(fields), limitOf(fields)),
  blocks: ({ store }) => store.blocks(),
  async resume(job) {
    const summary = await job.store.summary();
    return summary.state === 'running' ? {} : { command: resumeCommand(job, await limitsReached(job, summary)) };
  },
  queues(job, fields) {
    const filter = QUEUE_FILTERS.find((name) => name === (fields.filter ?? 'all'));
    if (!filter) throw usageError(`"filter" needs one of ${QUEUE_FILTERS.join(', ')}.`);
    return listQueues(job, {
      filter,
      name: text(fields, 'name'),
      after: text(fields, 'after'),
      limit: limitOf(fields),
    });
  },
  async why(job, fields) {
    const explanation = await explain(job, text(fields, 'url') ?? '');
    return { ...explanation, record: explanation.record && asRow(explanation.record) };
  },
};

const ACTIONS: Record<string, Handler> = {
  add(job, { urls, ...fields }) {
    if (!Array.isArray(urls) || urls.length === 0 || urls.length > MAX_ADDED)
      throw usageError(`Give 1 to ${MAX_ADDED} URLs. For more, use: dragline crawl --seeds FILE`);
    const typed = urls.flatMap((url: unknown) => urlsOnLine(text({ url }, 'url') ?? ''));
    return addUrls(job, typed, text(fields, 'priority') as Priority | undefined);
  },
  remove: (job, fields) =>
    removeSome(job, { ...filterOf(fields), block: flag(fields, 'block'), dryRun: flag(fields, 'dryRun') }),
  unblock: (job, fields) => unblock(job, { match: text(fields, 'match') ?? '', queue: text(fields, 'queue') }),
  retry: (job, fields) => retrySome(job, filterOf(fields)),
  'retry-page': (job, fields) => retryOne(job, text(fields, 'url') ?? ''),
  async stop({ store }) {
    await store.askToStop();
    return {};
  },
};

export function api(openJob: () => WatchedJob): Hono {
  const app = new Hono();
  const limited = bodyLimit({
    maxSize: MAX_BODY_BYTES,
    onError: (context) => context.json({ error: 'That is more than 1MB. Send it in parts.' }, 413),
  });
  for (const [name, read] of Object.entries(READS))
    app.get(`/${name}`, async (context) => context.json(await read(openJob(), context.req.query())));
  for (const [name, act] of Object.entries(ACTIONS)) {
    app.post(`/${name}`, limited, async (context) => {
      const fields = await bodyOf(context);
      return context.json(await act(openJob(), fields));
    });
  }
  return app;
}
