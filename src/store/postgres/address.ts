// A `postgres://` URL, read as libpq reads it. The password goes into `configs` and nowhere else.
import { readFileSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { unescape } from 'node:querystring';
import type { ConnectionOptions } from 'node:tls';
import type { ClientConfig } from 'pg';
import { fileProblem, usageError } from '../../base/errors.js';
import { withoutBrackets } from '../../policy/identity.js';

export interface ConnectionConfig extends ClientConfig {
  requiresChannelBinding: boolean;
  /** The ways in which the server may ask who we are, by libpq's names for them. */
  authMethods: readonly string[];
}

export interface Address {
  /** Without secrets, to store and to print. */
  url: string;
  /** Host and port, for messages. */
  server: string;
  /** To try in turn: with TLS or without. */
  configs: ConnectionConfig[];
}

const FORM = /^postgres(?:ql)?:\/\/(?:([^/?]*)@)?(\[[^\]]*\]|[^:/?@,]*)(?::(\d{1,5}))?(?:\/([^?@]*))?(?:\?(.*))?$/is;
const SECRETS = new Set(['password', 'sslpassword']);
/** Parameters, and the variables that stand in for them (PostgreSQL manual, "Environment Variables"). */
const PARAMETERS: Record<string, string> = {
  host: 'PGHOST',
  port: 'PGPORT',
  user: 'PGUSER',
  dbname: 'PGDATABASE',
  password: 'PGPASSWORD',
  options: 'PGOPTIONS',
  connect_timeout: 'PGCONNECT_TIMEOUT',
  sslmode: 'PGSSLMODE',
  sslrootcert: 'PGSSLROOTCERT',
  sslcert: 'PGSSLCERT',
  sslkey: 'PGSSLKEY',
  channel_binding: 'PGCHANNELBINDING',
  require_auth: 'PGREQUIREAUTH',
};
const KNOWN = new Set([...Object.keys(PARAMETERS), ...SECRETS]);
/** libpq has these too. They guard nothing, or with these values ask for nothing, so it is safe to ignore them. */
const IGNORED =
  /^(?:(?:(?:fallback_)?application_name|client_encoding|keepalives(?:_idle|_interval|_count)?|tcp_user_timeout|sslcompression|sslsni|load_balance_hosts|target_session_attrs)=|gssencmode=(?:disable|prefer)$)/;
/** With these variables, libpq would refuse some servers. */
const UNSUPPORTED_GUARDS = ['PGREQUIRESSL', 'PGGSSENCMODE', 'PGSSLCRL', 'PGSSLCRLDIR', 'PGREQUIREPEER'];
const AUTH_METHODS = ['password', 'md5', 'gss', 'sspi', 'scram-sha-256', 'oauth', 'none'];
const CHANNEL_BINDINGS = ['disable', 'prefer', 'require'];
const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];
const CONNECT_TIMEOUT_S = 5;

type Setting = (name: string) => string | undefined;

/** The text itself is never shown: in a URL that cannot be read, the password could be anywhere. */
const notAnAddress = (): Error =>
  usageError(
    '--store must be a URL such as postgres://user@host:5432/database, with one host. ' +
      'Give the password in PGPASSWORD, or percent-encode any / ? or @ in it.',
  );

/** A later command may run in another directory. */
const isRelativeFile = (name: string, value: string): boolean =>
  /^ssl(?:rootcert|cert|key)$/.test(name) && value !== '' && value !== 'system' && !isAbsolute(value);

function readPem(setting: Setting, name: string): Buffer | undefined {
  const path = setting(name);
  if (path === undefined || (name === 'sslrootcert' && path === 'system')) return undefined;
  try {
    return readFileSync(path);
  } catch (error) {
    throw usageError(`--store: cannot read the ${name} ${path}: ${fileProblem(error)}.`);
  }
}

function tlsChoices(setting: Setting, host: string): (ConnectionOptions | false)[] {
  const mode = setting('sslmode') ?? (setting('sslrootcert') === 'system' ? 'verify-full' : 'prefer');
  if (!SSL_MODES.includes(mode)) throw usageError(`--store: sslmode must be one of ${SSL_MODES.join(', ')}.`);
  // Anyone can get a certificate from a public authority, so it proves nothing unless its name is checked.
  if (setting('sslrootcert') === 'system' && mode !== 'verify-full')
    throw usageError(`--store: sslmode=${mode} is too weak for sslrootcert=system. Use sslmode=verify-full.`);
  if (mode === 'disable' || host.startsWith('/')) return [false];
  const ca = readPem(setting, 'sslrootcert');
  if (mode === 'verify-ca' && !ca) {
    throw usageError('--store: sslmode=verify-ca needs sslrootcert=FILE. Name the file, or use verify-full.');
  }
  const tls = (): ConnectionOptions => ({
    ca,
    cert: readPem(setting, 'sslcert'),
    key: readPem(setting, 'sslkey'),
    passphrase: setting('sslpassword'),
    rejectUnauthorized: mode === 'verify-full' || ca !== undefined,
    ...(mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
  });
  if (mode === 'allow') return [false, tls()];
  return mode === 'prefer' ? [tls(), false] : [tls()];
}

/** `require_auth` lists the methods that are allowed, or, each after a `!`, those that are not. */
function authMethodsIn(list: string | undefined): readonly string[] {
  if (list === undefined) return AUTH_METHODS;
  const items = list.split(',');
  if (items.every((item) => AUTH_METHODS.includes(item))) return items;
  if (items.every((item) => item.startsWith('!') && AUTH_METHODS.includes(item.slice(1))))
    return AUTH_METHODS.filter((method) => !items.includes(`!${method}`));
  throw usageError(`--store: require_auth must list some of ${AUTH_METHODS.join(', ')}, with a ! before all or none.`);
}

/** A parameter that is mistyped, or that only libpq has, may have been meant to guard the password. */
function assertKnown(name: string, value: string): void {
  if (name === 'ssl' ? /^(?:true|false)$/.test(value) : KNOWN.has(name) || IGNORED.test(`${name}=${value}`)) return;
  throw usageError(
    `--store: Dragline cannot honour the parameter "${name}". Give --store without it, or use one of ${Object.keys(PARAMETERS).join(', ')}. ` +
      "If you gave no --store, the URL is the one saved in the directory's job.json.",
  );
}

export function parseAddress(text: string): Address {
  const parts = FORM.exec(text.trim());
  if (!parts) throw notAnAddress();
  const [, credentials = '', hostPart = '', portPart = '', database = '', query = ''] = parts;
  const [user = '', ...password] = credentials.split(':');
  const pairs = query.split('&').flatMap((pair) => {
    const [name = '', ...value] = pair.split('=');
    // What follows a stray & or ? may be the rest of a password.
    if (pair !== '' && (value.length === 0 || !/^\w+$/.test(unescape(name)))) throw notAnAddress();
    return pair === '' ? [] : [{ pair, name: unescape(name).toLowerCase(), value: value.join('=') }];
  });
  for (const { name, value } of pairs) assertKnown(name, value);
  const guard = UNSUPPORTED_GUARDS.find((name) => !/^(?:0|disable|prefer|)$/.test(process.env[name] ?? ''));
  if (guard !== undefined)
    throw usageError(`--store: Dragline cannot honour ${guard}. Unset it, and use sslmode=verify-full.`);
  const given = new Map([
    ['user', user],
    ['password', password.join(':')],
    ['host', withoutBrackets(hostPart)],
    ['port', portPart],
    ['dbname', database],
    ...pairs.map(({ name, value }) => [name, value] as const),
  ]);
  if (given.get('ssl') === 'true' && !given.has('sslmode')) given.set('sslmode', 'require');
  const setting: Setting = (name) =>
    unescape(given.get(name) ?? '') || process.env[PARAMETERS[name] ?? ''] || undefined;

  const host = setting('host') ?? 'localhost';
  const port = Number(setting('port') ?? 5432);
  if (!Number.isInteger(port) || port < 1 || port > 65_535) throw notAnAddress();
  const channelBinding = setting('channel_binding') ?? 'prefer';
  if (!CHANNEL_BINDINGS.includes(channelBinding)) {
    throw usageError(`--store: channel_binding must be one of ${CHANNEL_BINDINGS.join(', ')}.`);
  }
  const config: ConnectionConfig = {
    host,
    port,
    user: setting('user'),
    password: setting('password'),
    database: setting('dbname'),
    options: setting('options'),
    requiresChannelBinding: channelBinding === 'require',
    authMethods: authMethodsIn(setting('require_auth')),
    connectionTimeoutMillis: 1000 * (Number(setting('connect_timeout')) || CONNECT_TIMEOUT_S),
  };
  const kept = pairs
    .filter(({ name }) => !SECRETS.has(name))
    .map(({ pair, name, value }) =>
      isRelativeFile(name, unescape(value)) ? `${name}=${encodeURIComponent(resolve(unescape(value)))}` : pair,
    );
  const authority = `${user && `${user}@`}${hostPart}${portPart && `:${portPart}`}`;
  return {
    url: `postgres://${authority}/${database}${kept.length > 0 ? `?${kept.join('&')}` : ''}`,
    server: `${host.includes(':') ? `[${host}]` : host}:${port}`,
    configs: tlsChoices(setting, host).map((ssl) => ({
      ...config,
      ssl,
      enableChannelBinding: ssl !== false && channelBinding !== 'disable',
    })),
  };
}
