// The endpoints under /api. Reads are GETs, and every action is a POST of one JSON object.
import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { usageError } from '../base/errors.js';
import type { AsideFilter, UrlFilter } from '../job/queues/steps.js';
import type { Priority } from '../policy/candidate.js';
import { type Monitor, resumeCommand } from './monitor.js';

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

const asideFilterOf = (fields: Fields): AsideFilter => ({
  ...filterOf(fields),
  reason: text(fields, 'reason'),
  family: text(fields, 'family'),
});

async function bodyOf(context: Context): Promise<Fields> {
  const body: unknown = await context.req.json().catch(() => undefined);
  if (typeof body === 'object' && body !== null && !Array.isArray(body)) return body as Fields;
  throw usageError('The body must be one JSON object.');
}

type Handler = (monitor: Monitor, fields: Fields) => Promise<object>;

const READS: Record<string, Handler> = {
  recent: ({ job }, fields) => job.steps.recent(limitOf(fields)),
  problems: ({ job }, fields) => job.steps.problems(filterOf(fields), limitOf(fields)),
  frontier: ({ job }, fields) => job.steps.pending(filterOf(fields), limitOf(fields)),
  pages: ({ job }, fields) =>
    job.steps.pages(
      {
        ...filterOf(fields),
        answer: text(fields, 'answer'),
        found: text(fields, 'found'),
        hasMatches: text(fields, 'hasMatches') !== undefined,
        gap: text(fields, 'gap'),
      },
      limitOf(fields),
    ),
  rows: ({ job }, fields) => job.steps.rows(filterOf(fields), limitOf(fields)),
  changes: ({ round }, fields) => round.list({ ...filterOf(fields), change: text(fields, 'change') }, limitOf(fields)),
  aside: ({ job }, fields) => job.steps.aside(asideFilterOf(fields), limitOf(fields)),
  families: ({ job }, fields) => job.steps.families(filterOf(fields), limitOf(fields)),
  async resume({ job, watched }) {
    const summary = await job.steps.totals();
    return summary.state === 'running' ? {} : { command: resumeCommand(watched, await job.limits(summary)) };
  },
  queues: ({ job }, fields) =>
    job.steps.queues({
      filter: text(fields, 'filter') ?? 'all',
      name: text(fields, 'name'),
      after: text(fields, 'after'),
      limit: limitOf(fields),
    }),
  why: ({ job }, fields) => job.steps.why(text(fields, 'url') ?? ''),
};

const ACTIONS: Record<string, Handler> = {
  add({ job }, { urls, ...fields }) {
    if (!Array.isArray(urls) || urls.length === 0 || urls.length > MAX_ADDED)
      throw usageError(`Give 1 to ${MAX_ADDED} URLs. For more, use: dragline crawl --seeds FILE`);
    const lines = urls.map((url: unknown) => text({ url }, 'url') ?? '');
    return job.addLines(lines, text(fields, 'priority') as Priority | undefined);
  },
  remove: ({ job }, fields) =>
    job.steps.remove({ ...filterOf(fields), block: flag(fields, 'block'), dryRun: flag(fields, 'dryRun') }),
  unblock: ({ job }, fields) =>
    job.steps.unblock({ pattern: text(fields, 'match') ?? '', queue: text(fields, 'queue') }),
  'add-aside': ({ job }, fields) => job.steps.addAside({ ...asideFilterOf(fields), dryRun: flag(fields, 'dryRun') }),
  retry: ({ job }, fields) => job.steps.retry(filterOf(fields)),
  'retry-page': ({ job }, fields) => job.steps.retryOne(text(fields, 'url') ?? ''),
  async stop({ job }) {
    await job.askToStop();
    return {};
  },
};

export function api(openJob: () => Monitor): Hono {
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
