// The tables as they were first released.
//
// Names compare as bytes (collation "C"). JSON that only Dragline reads is kept as text, which can hold \u0000.
import type { Sql } from '../connection.js';

/** Queue heads are found by stepping over dead index entries, so those must not wait for a fifth of the table to die. */
const VACUUM_EARLY = 'autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000';

const TABLES = `
  create table dragline.jobs (
    id integer generated always as identity primary key,
    name text collate "C" unique,
    token uuid not null default gen_random_uuid(),
    saved text,
    max_depth float8,
    max_pages float8,
    budgets text not null default '""',
    blocks text not null default '[]',
    totals text,
    seeds_unread boolean not null default true,
    facts bigint not null default 0,
    generation bigint not null default 0,
    stops integer not null default 0,
    last_edits text[] not null default '{}'
  );

  create table dragline.workers (
    id integer generated always as identity primary key,
    job integer not null,
    token text not null,
    name text not null,
    holder text,
    epoch integer not null default 0,
    expires_at timestamptz,
    last_commit text,
    seeding text check (seeding in ('first', 'more')),
    queues integer not null default 0,
    reserved bigint not null default 0,
    recorded bigint not null default 0,
    last_record bigint not null default 0,
    own_edits bigint not null default 0,
    totals text,
    witnesses text[] not null default '{}',
    unique (job, token)
  ) with (fillfactor = 20);

  create table dragline.queues (
    job integer not null,
    worker integer not null default 0,
    pending bigint not null,
    spent bigint not null,
    due_at float8 not null,
    paused_until float8 not null,
    backoff_ms float8 not null,
    delay_ms float8 not null,
    slowed boolean not null,
    host text collate "C" not null,
    hold text,
    notes text,
    stage text generated always as (case when pending = 0 then 'empty' else coalesce(hold, 'open') end) stored,
    primary key (job, host)
  ) with (fillfactor = 70, ${VACUUM_EARLY});
  create index queues_due on dragline.queues (job, stage, due_at) where worker = 0 and stage <> 'empty';
  create index queues_held on dragline.queues (worker) where worker <> 0;
  create index queues_parked on dragline.queues (job, host) where stage = 'parked';
  create index queues_slowed on dragline.queues (job, host) where slowed;

  create table dragline.gains (worker integer not null, ranks json not null);
  create index on dragline.gains (worker);

  create type dragline.url_state as enum ('pending', 'done', 'deleted', 'cut');
  create sequence dragline.ordinals maxvalue ${2 ** 48 - 1};
  create table dragline.urls (
    job integer not null,
    version integer not null,
    ordinal bigint not null,
    state dragline.url_state not null,
    depth integer not null,
    rank smallint not null,
    problem boolean not null,
    host text collate "C" not null,
    key text collate "C" not null,
    url text not null,
    via text,
    rarities text,
    record bigint,
    primary key (job, host, key)
  ) with (${VACUUM_EARLY});
  create index urls_pending on dragline.urls (job, host, rank, ordinal) where state = 'pending';
  create index urls_cut on dragline.urls (job, depth) where state = 'cut';
  create index urls_problems on dragline.urls (job, host, key) where problem;

  create table dragline.edges (
    job integer not null,
    host text collate "C" not null,
    key text collate "C" not null,
    edges text not null,
    primary key (job, host, key)
  );

  create sequence dragline.record_ids;
  create table dragline.records (
    job integer not null,
    worker integer not null,
    id bigint not null,
    size integer not null,
    replaced_by_worker integer,
    replaced_by bigint,
    host text collate "C" not null,
    record json not null,
    verbatim text,
    notes text,
    primary key (job, id)
  );

  create table dragline.facts (job integer not null, fact text collate "C" not null, primary key (job, fact));

  create table dragline.archives (
    job integer not null,
    worker integer not null,
    file text not null,
    committed_bytes bigint not null,
    number bigint generated always as identity,
    primary key (job, worker, file)
  );

  create view dragline.pages as
    select j.name as job, r.host, r.record->>'url' as url, (r.record->>'depth')::integer as depth,
      r.record->>'via' as via, r.record->>'outcome' as outcome, (r.record->>'status')::integer as status,
      r.record->>'contentType' as content_type, (r.record->>'bytes')::bigint as bytes, r.record->>'title' as title,
      (r.record->>'fetchedAt')::timestamptz as fetched_at, w.name as worker, r.record::jsonb as record
    from dragline.records r join dragline.jobs j on j.id = r.job left join dragline.workers w on w.id = r.worker
    where r.replaced_by is null and j.name is not null;`;

export const FORMAT_1 = [(sql: Sql): Promise<unknown> => sql(TABLES)];
